"""Choosing and describing a device."""

import platform
from pathlib import Path

import psutil
import torch

from icldyn.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    """``auto`` is CUDA where there is one and the CPU otherwise; an explicit ``cuda`` never falls back."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdigit()):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device {name!r} was asked for, but torch {torch.__version__} sees {torch.cuda.device_count()} CUDA "
            "devices here. Run on a machine with a GPU, or set device to auto to allow the CPU."
        )
    return torch.device(name)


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
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    return f"cpu: {name}, {torch.get_num_threads()} threads"
