"""Choosing the faster of torch's two CPU libraries, MKL and oneDNN, for float32 matrix products.

torch's default, MKL, leaves AVX-512 unused on AMD's processors, where oneDNN is twice as fast. The choice depends only
on the processor and on the size of a product. The two libraries round differently, so a choice made by timing them
would not give the same bytes each time.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from icldyn.hardware import processor_name

# The fewest multiply-adds in a product that goes to oneDNN. Below this, oneDNN's overhead per call outweighs its speed.
SMALLEST_PRODUCT = 2**20


@contextmanager
def fastest_products(device: torch.device, size: int) -> Iterator[bool]:
    """Use the faster library within a ``with`` block whose products each take about ``size`` multiply-adds.

    Yields whether that library is oneDNN. An inner block overrides an outer block.
    """
    if device.type != "cpu" or not prefers_onednn():
        yield False
        return
    is_large = size >= SMALLEST_PRODUCT
    with _onednn(is_large):
        yield is_large


def store_weights_by_column(network: torch.nn.Module, skip: torch.nn.Module) -> None:
    """Store the weights of all linear layers but ``skip`` in column-major order, if oneDNN will multiply them.

    That saves oneDNN a transposition in each product. The weights keep their shapes and values. For a language model,
    ``skip`` is the output layer.
    """
    if not all(weight.is_cpu for weight in network.parameters()) or not prefers_onednn():
        return
    layers = [layer for layer in network.modules() if isinstance(layer, torch.nn.Linear) and layer is not skip]
    weights_in_storage = Counter(weight.untyped_storage().data_ptr() for weight in network.parameters())
    for weight in {layer.weight for layer in layers}:
        if weight.dtype != torch.float32 or not weight.is_contiguous():
            continue
        by_column = weight.data.T.contiguous()
        if weights_in_storage[weight.untyped_storage().data_ptr()] == 1:
            # No other weight uses this storage. Overwrite it, since memory that is freed often stays with the process.
            by_column = weight.data.view_as(by_column).copy_(by_column)
        weight.data = by_column.T


@cache
def prefers_onednn() -> bool:
    """Tell whether oneDNN is faster than MKL on this processor, and no less exact."""
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return "AMD" in processor_name() and has_avx512 and torch.backends.mkl.is_available() and _onednn_is_exact()


@contextmanager
def _onednn(enabled: bool) -> Iterator[None]:
    """Send float32 products to oneDNN, or to MKL if not ``enabled``.

    torch's only public switch for this is the precision ``bf16``. Despite that name, oneDNN computes in float32 unless
    the processor has Intel's AMX instructions.
    """
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    previous = matmul.fp32_precision
    matmul.fp32_precision = "bf16" if enabled else "ieee"
    try:
        yield
    finally:
        matmul.fp32_precision = previous


def _onednn_is_exact() -> bool:
    """Check that oneDNN really computes in float32, since a later processor might round to bfloat16.

    The test multiplies the identity matrix by numbers that need every digit of float32.
    """
    identity = torch.eye(512, dtype=torch.float32, device="cpu")
    matrix = torch.full_like(identity, 1 + torch.finfo(torch.float32).eps)
    with _onednn(True), torch.autocast("cpu", enabled=False):
        return torch.equal(matrix @ identity, matrix)
