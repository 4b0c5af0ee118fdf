"""Choosing and describing a device."""

import logging
import os
import platform
from pathlib import Path

import psutil
import torch

from icldyn.cuda_faults import cuda_obstacle, gpu_is_visible
from icldyn.errors import InputError

log = logging.getLogger(__name__)


def choose_device(name: str = "auto") -> torch.device:
    """Turn the setting ``auto``, ``cpu``, ``cuda`` or ``cuda:N`` into a device.

    ``auto`` is CUDA where torch can use it, and otherwise the CPU. An explicit ``cuda`` never falls back to the CPU.
    """
    kind, _, index = name.partition(":")
    if name != "auto" and (kind not in ("cpu", "cuda") or (index and not index.isdigit())):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if kind == "cpu":
        return torch.device(name)
    obstacle = cuda_obstacle(int(index) if index else None)
    if obstacle is None:
        _disable_eager_triton()
        return torch.device("cuda" if name == "auto" else name)
    if name != "auto":
        raise InputError(f"device {name!r} was asked for, but {obstacle}. Or set device to auto to allow the CPU.")
    if notice := fallback_notice(name):
        log.warning("%s", notice)
    return torch.device("cpu")


def fallback_notice(name: str) -> str | None:
    """Return the warning that ``choose_device(name)`` logs if it falls back to the CPU where a GPU was expected."""
    if name != "auto":
        return None
    obstacle = cuda_obstacle(None)
    if obstacle is None:
        return None
    if _job_was_given_a_gpu():
        return f"This job was given a GPU and runs on the CPU, because {obstacle}."
    if gpu_is_visible():
        return f"Running on the CPU, because {obstacle}."
    return None


def _job_was_given_a_gpu() -> bool:
    # These two variables list the indices of GPUs, so "0" means one GPU.
    if os.environ.get("SLURM_JOB_GPUS") or os.environ.get("SLURM_STEP_GPUS"):
        return True
    # This variable is a count, so "0" means none.
    return os.environ.get("SLURM_GPUS_ON_NODE", "") not in ("", "0")


def _disable_eager_triton() -> None:
    """Keep torch from sending operations to Triton, which needs a C compiler that a node may lack.

    torch 2.13 does that even without ``torch.compile``. One such operation is the batched outer product, from which
    transformers 5.17 makes rotary embeddings.
    """
    python_native = getattr(torch.backends, "python_native", None)  # earlier versions of torch have none
    if triton := getattr(python_native, "triton", None):
        triton.enabled = False


def free_bytes(device: torch.device) -> int:
    """Measure the memory that new tensors on the device can take."""
    if device.type != "cuda":
        return int(psutil.virtual_memory().available)
    reserved_but_unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    unreserved, _total = torch.cuda.mem_get_info(device)
    return unreserved + reserved_but_unused


def describe(device: torch.device) -> str:
    """Describe the device in words, for records and benchmarks."""
    if device.type == "cuda":
        return f"cuda: {torch.cuda.get_device_name(device)}"
    return f"cpu: {processor_name()}, {torch.get_num_threads()} threads"


def processor_name() -> str:
    """Return the CPU's model name where Linux gives one, and otherwise its architecture, such as ``arm64``."""
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        for line in cpuinfo.read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
