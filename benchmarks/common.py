"""What the benchmarks share. They import only the science, so they run where there is no Snakemake or pydantic."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import torch

T = TypeVar("T")


def timed(work: Callable[[], T], device: torch.device) -> tuple[float, T]:
    """Seconds, with the device's queue drained on both sides, and the result."""
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    wait()
    started = time.perf_counter()
    result = work()
    wait()
    return time.perf_counter() - started, result


def matmul_rate(device: torch.device, dtype: torch.dtype) -> float:
    """The most FLOPs a second that the device gives in large matrix products, by any of torch's libraries."""
    if device.type == "cuda":
        left, right, out = torch.randn(3, 8192, 8192, device=device, dtype=dtype)
        return _rate(lambda: torch.mm(left, right, out=out), 8192**3, device)
    rates = []
    for rows, inner, columns in ((2048, 2048, 2048), (1024, 576, 1536)):  # the second stays in the processor's cache
        left, right = torch.randn(rows, inner, dtype=dtype), torch.randn(columns, inner, dtype=dtype)
        products = [partial(torch.nn.functional.linear, left, right), *_packed_product(left, right)]
        rates += [_rate(product, rows * inner * columns, device) for product in products]
    return max(rates)


def _packed_product(left: torch.Tensor, right: torch.Tensor) -> list[Callable[[], torch.Tensor]]:
    """oneDNN's product with its weights packed once, as torch.compile calls it. It is private, and may be missing."""
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(right, len(left))
    except (AttributeError, RuntimeError):
        return []
    return [partial(torch.ops.mkldnn._linear_pointwise, left, packed, None, "none", [], "")]


def _rate(product: Callable[[], torch.Tensor], multiply_adds: int, device: torch.device) -> float:
    """The median of fifteen."""
    seconds = [timed(product, device)[0] for _ in range(16)]
    return 2 * multiply_adds / statistics.median(seconds[1:])


def report(name: str, value: str) -> None:
    print(f"{name:<58}{value:>14}", flush=True)
