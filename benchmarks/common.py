"""What the benchmarks share: timing, the machine's best rate of matrix products, and printing a result.

Neither this module nor any that gpu.py imports may need Snakemake or pydantic, which a GPU machine may lack.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import torch

T = TypeVar("T")

GPU_MATRIX_SIZE = 8192
# As (rows, inner, columns). The second product stays in the processor's cache.
CPU_PRODUCT_SHAPES = ((2048, 2048, 2048), (1024, 576, 1536))
PRODUCT_REPEATS = 15


def timed(work: Callable[[], T], device: torch.device) -> tuple[float, T]:
    """Call ``work``, and return its seconds and its result. A GPU is synchronised before and after."""
    _synchronise(device)
    started = time.perf_counter()
    result = work()
    _synchronise(device)
    return time.perf_counter() - started, result


def _synchronise(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize()


def median_seconds(work: Callable[[], object], device: torch.device, repeats: int, calls: int = 1) -> float:
    """Time one call of ``work``: the median of ``repeats`` timings of so many ``calls``, after one to warm up."""

    def call_repeatedly() -> None:
        for _ in range(calls):
            work()

    timed(call_repeatedly, device)
    return statistics.median(timed(call_repeatedly, device)[0] / calls for _ in range(repeats))


def matmul_rate(device: torch.device, dtype: torch.dtype) -> float:
    """Measure the most FLOPs a second that the device gives in large matrix products, by any of torch's libraries."""
    if device.type == "cuda":
        left, right, out = torch.randn(3, GPU_MATRIX_SIZE, GPU_MATRIX_SIZE, device=device, dtype=dtype)
        return _flops_per_second(lambda: torch.mm(left, right, out=out), GPU_MATRIX_SIZE**3, device)
    rates = []
    for rows, inner, columns in CPU_PRODUCT_SHAPES:
        left = torch.randn(rows, inner, dtype=dtype)
        right = torch.randn(columns, inner, dtype=dtype)
        products: list[Callable[[], torch.Tensor]] = [partial(torch.nn.functional.linear, left, right)]
        if packed_product := _packed_product(left, right):
            products.append(packed_product)
        rates += [_flops_per_second(product, rows * inner * columns, device) for product in products]
    return max(rates)


def _packed_product(left: torch.Tensor, right: torch.Tensor) -> Callable[[], torch.Tensor] | None:
    """Make oneDNN's product with its weights packed once, as torch.compile does. This private API may be missing."""
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(right, len(left))
    except (AttributeError, RuntimeError):
        return None
    return partial(torch.ops.mkldnn._linear_pointwise, left, packed, None, "none", [], "")


def _flops_per_second(product: Callable[[], torch.Tensor], multiply_adds: int, device: torch.device) -> float:
    return 2 * multiply_adds / median_seconds(product, device, PRODUCT_REPEATS)


def median_and_range(values: list[float], decimals: int) -> str:
    """Format measurements as "median (least-greatest)"."""
    return f"{statistics.median(values):.{decimals}f} ({min(values):.{decimals}f}-{max(values):.{decimals}f})"


def report(name: str, value: str) -> None:
    """Print one result, as a row of a table."""
    print(f"{name:<58}{value:>14}", flush=True)
