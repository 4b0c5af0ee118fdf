"""What the benchmarks share. They import only the science, so they run where there is no Snakemake or pydantic."""

import statistics
import time
from collections.abc import Callable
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
    """FLOPs a second of large square matrix products: the median of fifteen."""
    size = 8192 if device.type == "cuda" else 2048
    a, b, out = torch.randn(3, size, size, device=device, dtype=dtype)
    seconds = [timed(lambda: torch.mm(a, b, out=out), device)[0] for _ in range(16)]
    return 2 * size**3 / statistics.median(seconds[1:])


def report(name: str, value: str) -> None:
    print(f"{name:<58}{value:>14}", flush=True)
