"""Float32 matrix products by the faster of torch's two CPU libraries.

torch's default, MKL, leaves AVX-512 unused on AMD's processors, where oneDNN is twice as fast. The library is chosen by
the processor and by a product's size. A choice by timing would not give the same bytes each time.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from icldyn.hardware import processor_name

# Multiply-adds in one product. Below this, oneDNN's cost for each call outweighs its speed.
SMALLEST_PRODUCT = 2**20


@contextmanager
def fastest_products(device: torch.device, size: int) -> Iterator[bool]:
    """Choose the library for a block whose products each take about ``size`` multiply-adds.

    Yields whether it is oneDNN. An inner block overrides an outer one.
    """
    if device.type != "cpu" or not prefers_onednn():
        yield False
        return
    is_large = size >= SMALLEST_PRODUCT
    with _onednn(is_large):
        yield is_large


def store_weights_by_column(network: torch.nn.Module, skip: torch.nn.Module) -> None:
    """Lay the linear layers' weights out as oneDNN reads them, which saves it a transposition in each product."""
    if not all(weight.is_cpu for weight in network.parameters()) or not prefers_onednn():
        return
    linear = (layer for layer in network.modules() if isinstance(layer, torch.nn.Linear) and layer is not skip)
    owners = Counter(weight.untyped_storage().data_ptr() for weight in network.parameters())
    for weight in {layer.weight for layer in linear}:
        if weight.dtype != torch.float32 or not weight.is_contiguous():
            continue
        by_column = weight.data.T.contiguous()
        if owners[weight.untyped_storage().data_ptr()] == 1:  # freed memory often stays with the process, so reuse it
            by_column = weight.data.view_as(by_column).copy_(by_column)
        weight.data = by_column.T


@cache
def prefers_onednn() -> bool:
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return "AMD" in processor_name() and has_avx512 and torch.backends.mkl.is_available() and _onednn_is_exact()


@contextmanager
def _onednn(enabled: bool) -> Iterator[None]:
    """Set torch's one public switch to oneDNN. It is named bf16, but without Intel's AMX it computes in float32."""
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    usual = matmul.fp32_precision
    matmul.fp32_precision = "bf16" if enabled else "ieee"
    try:
        yield
    finally:
        matmul.fp32_precision = usual


def _onednn_is_exact() -> bool:
    """Multiply numbers that need all of float32's digits by one, in case a later processor would round them."""
    identity = torch.eye(512, dtype=torch.float32, device="cpu")
    matrix = torch.full_like(identity, 1 + torch.finfo(torch.float32).eps)
    with _onednn(True), torch.autocast("cpu", enabled=False):
        return torch.equal(matrix @ identity, matrix)
