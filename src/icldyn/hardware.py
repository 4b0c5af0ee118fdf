"""Choosing and describing a device."""

import logging
import os
import platform
from pathlib import Path

import psutil
import torch

from icldyn.cuda_faults import cuda_obstacle, gpu_in_sight
from icldyn.errors import InputError

log = logging.getLogger(__name__)


def choose_device(name: str = "auto") -> torch.device:
    """``auto`` is CUDA where torch can use it and the CPU otherwise; an explicit ``cuda`` never falls back."""
    kind, _, index = name.partition(":")
    if name != "auto" and (kind not in ("cpu", "cuda") or (index and not index.isdigit())):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if kind == "cpu":
        return torch.device(name)
    if (obstacle := cuda_obstacle(int(index) if index else None)) is None:
        _keep_to_built_kernels()
        return torch.device("cuda" if name == "auto" else name)
    if name != "auto":
        raise InputError(f"device {name!r} was asked for, but {obstacle}. Or set device to auto to allow the CPU.")
    if notice := fallback_notice(name):
        log.warning("%s", notice)
    return torch.device("cpu")


def fallback_notice(name: str) -> str | None:
    """The warning of ``choose_device(name)``, if it takes the CPU where a GPU was to be expected."""
    if name != "auto" or (obstacle := cuda_obstacle(None)) is None:
        return None
    if _job_was_given_a_gpu():
        return f"This job was given a GPU and runs on the CPU, because {obstacle}."
    if gpu_in_sight():
        return f"Running on the CPU, because {obstacle}."
    return None


def _job_was_given_a_gpu() -> bool:
    # The first two list indices, so there 0 is a GPU. The last is a count.
    listed = os.environ.get("SLURM_JOB_GPUS") or os.environ.get("SLURM_STEP_GPUS")
    return bool(listed) or os.environ.get("SLURM_GPUS_ON_NODE", "") not in ("", "0")


def _keep_to_built_kernels() -> None:
    """Even without ``torch.compile``, torch 2.13 sends some operations to Triton, which needs a C compiler.

    One is the batched outer product, from which transformers 5.17 makes rotary embeddings.
    """
    if triton := getattr(getattr(torch.backends, "python_native", None), "triton", None):
        triton.enabled = False


def free_bytes(device: torch.device) -> int:
    """Memory that new tensors on the device can take."""
    if device.type != "cuda":
        return int(psutil.virtual_memory().available)
    unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + unused


def describe(device: torch.device) -> str:
    """The device in words, for records and benchmarks."""
    if device.type == "cuda":
        return f"cuda: {torch.cuda.get_device_name(device)}"
    return f"cpu: {processor_name()}, {torch.get_num_threads()} threads"


def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
