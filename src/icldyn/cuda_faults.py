"""Explaining why torch cannot use a GPU, and what to do about it.

A compute capability is written here as in CUDA's names of architectures: 7.5 is 75, as in ``sm_75``.
"""

import os
import re
import subprocess
from typing import NamedTuple

import torch

# The oldest NVIDIA driver that runs each major version of CUDA.
OLDEST_DRIVER = {12: 525, 13: 580}

# The compute capabilities that torch's builds cover.
OLDEST_FOR_CUDA_12_6 = 50
TOO_NEW_FOR_CUDA_12_6 = 100
OLDEST_FOR_CUDA_13 = 75


class Card(NamedTuple):
    """A GPU as the driver sees it, whether or not torch can use it."""

    name: str
    driver: int | None  # the major version
    capability: int | None  # None if the driver is too old to report it


def gpu_is_visible() -> bool:
    """Tell whether this process can see a GPU, even one that torch cannot use."""
    return not _gpus_are_hidden() and bool(torch.cuda.device_count() or _cards())


def _gpus_are_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles")


def cuda_obstacle(index: int | None) -> str | None:
    """Say why torch cannot use a GPU, and what to do about it. Return None if torch can use it.

    With no ``index``, every visible GPU is checked.
    """
    # device_count() will not do: it asks NVML, which also counts the GPUs of a driver that is too old.
    if not torch.cuda.is_available():
        return _why_unavailable()
    count = torch.cuda.device_count()
    if index is not None and index >= count:
        return f"torch {torch.__version__} sees {count} CUDA devices here, numbered from 0. Choose one of them"
    if torch.version.cuda is None:  # a build for AMD's ROCm, whose architectures have other names
        return None
    numbers = range(count) if index is None else [index]
    for number in numbers:
        try:
            major, minor = torch.cuda.get_device_capability(number)
            name = torch.cuda.get_device_name(number)
        except RuntimeError as error:
            return _failed_start(error)
        capability = 10 * major + minor
        if not _has_kernels(capability):
            cards = _cards()
            card = Card(name, cards[0].driver if cards else None, capability)
            return f"torch {torch.__version__} has no kernels for the {name} (sm_{capability}). {_advice(card)}"
    return None


def _why_unavailable() -> str:
    """Find the reason why ``torch.cuda.is_available()`` is false."""
    if _gpus_are_hidden():
        return "CUDA_VISIBLE_DEVICES hides every GPU. Unset it, or name a GPU in it"
    cards = _cards()
    if not cards and not torch.cuda.device_count():
        return (
            f"torch {torch.__version__} sees 0 CUDA devices here, and nvidia-smi lists none. Run on a machine with "
            "a GPU and a working NVIDIA driver; a container must be given them, as by apptainer's --nv"
        )
    card = cards[0] if cards else Card("GPU", None, None)
    if torch.version.cuda is None:
        return f"torch {torch.__version__} is built without CUDA, and cannot use the {card.name}. {_advice(card)}"
    cuda_major = int(torch.version.cuda.partition(".")[0])
    needed = OLDEST_DRIVER.get(cuda_major, max(OLDEST_DRIVER.values()))
    built = f"torch {torch.__version__} is built for CUDA {torch.version.cuda}, which needs NVIDIA driver {needed}"
    if card.driver is None:
        return f"CUDA does not start: {built} or later, and this one may be older. {_advice(card)}"
    if card.driver < needed:
        return f"{built} or later, and the {card.name} has driver {card.driver}. {_advice(card)}"
    try:
        torch.cuda.init()
    except RuntimeError as error:
        return _failed_start(error)
    return _failed_start("torch finds no device")


def _failed_start(error: object) -> str:
    cause = str(error).strip().partition("\n")[0]
    return f"CUDA does not start ({cause}). Check nvidia-smi and CUDA_VISIBLE_DEVICES, or try another node"


def _has_kernels(capability: int) -> bool:
    """Tell whether this build of torch has kernels that run on a card of this compute capability.

    Machine code (``sm_80``) also runs on later cards of the same generation. PTX (``compute_80``) runs on every later
    card.
    """
    architectures = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if not architectures:
        return True
    for kind, target in architectures:
        same_generation = int(target) // 10 == capability // 10
        if int(target) <= capability and (kind == "compute" or same_generation):
            return True
    return False


def _advice(card: Card) -> str:
    """Say which build of torch to install for the card, and whether its driver must be updated first."""
    if card.capability and card.capability < OLDEST_FOR_CUDA_12_6:
        return "No build of torch supports a card so old: use another"
    version = torch.__version__.partition("+")[0]
    variant = _torch_variant(card, version)
    is_installed = torch.version.cuda and variant == "cu" + torch.version.cuda.replace(".", "")
    if is_installed and card.capability:  # the best build of this version is there already
        command = "install a later torch from https://pytorch.org/get-started/locally/"
    else:
        # With the variant in the version, pip does not take the installed build as good enough.
        command = f"run `pip install torch=={version}+{variant} --index-url https://download.pytorch.org/whl/{variant}`"
    if card.driver and card.driver < OLDEST_DRIVER[12]:
        return f"Have the driver updated to {OLDEST_DRIVER[12]} or later, and if that is not enough, {command}"
    return f"To use it, {command}"


def _torch_variant(card: Card, torch_version: str) -> str:
    """Choose the build of this version of torch that suits the card, such as ``cu126`` for CUDA 12.6."""
    if card.capability is None:
        return "cu126"
    if card.driver and card.driver >= OLDEST_DRIVER[13] and card.capability >= OLDEST_FOR_CUDA_13:
        return "cu130"
    if card.capability >= TOO_NEW_FOR_CUDA_12_6:
        return "cu128" if torch_version.startswith("2.11.") else "cu129"
    return "cu126"


def _cards() -> list[Card]:
    """List the GPUs that nvidia-smi reports. The list is empty if nvidia-smi is missing or fails."""
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):  # an old driver refuses compute_cap
        command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
        try:
            output = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True).stdout
        except subprocess.CalledProcessError:
            continue
        except (OSError, subprocess.TimeoutExpired):
            break
        # A row looks like "Tesla T4, 550.54.03, 7.5".
        rows = re.findall(r"^(.+?), (\d+)\.[\d.]+(?:, (\d+)\.(\d))?", output, re.MULTILINE)
        return [Card(name, int(driver), int(major + minor) if major else None) for name, driver, major, minor in rows]
    return []
