"""Why torch cannot use a GPU, and the cure."""

import os
import re
import subprocess
from typing import NamedTuple

import torch

# The oldest NVIDIA driver that runs each major version of CUDA.
OLDEST_DRIVER = {12: 525, 13: 580}


class Card(NamedTuple):
    """A GPU as the driver sees it, whether or not torch can use it."""

    name: str
    driver: int | None  # the major version
    capability: int | None  # 70 for compute capability 7.0


def gpu_in_sight() -> bool:
    """Whether or not torch can use it."""
    return not _hidden() and bool(torch.cuda.device_count() or _cards())


def _hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles")


def cuda_obstacle(index: int | None) -> str | None:
    """Why torch cannot use this GPU, or all that are visible, and the cure."""
    # device_count() will not do: it asks NVML, which also counts the GPUs of a driver that is too old.
    if not torch.cuda.is_available():
        return _why_unavailable()
    count = torch.cuda.device_count()
    if index is not None and index >= count:
        return f"torch {torch.__version__} sees {count} CUDA devices here, numbered from 0. Choose one of them"
    if torch.version.cuda is None:  # ROCm names its architectures otherwise
        return None
    for number in range(count) if index is None else [index]:
        try:
            (major, minor), name = torch.cuda.get_device_capability(number), torch.cuda.get_device_name(number)
        except RuntimeError as error:
            return _failed_start(error)
        if not _has_kernels(capability := 10 * major + minor):
            card = Card(name, next((seen.driver for seen in _cards()), None), capability)
            return f"torch {torch.__version__} has no kernels for the {name} (sm_{capability}). {_cure(card)}"
    return None


def _why_unavailable() -> str:
    if _hidden():
        return "CUDA_VISIBLE_DEVICES hides every GPU. Unset it, or name a GPU in it"
    cards = _cards()
    if not cards and not torch.cuda.device_count():
        return (
            f"torch {torch.__version__} sees 0 CUDA devices here, and nvidia-smi lists none. Run on a machine with "
            "a GPU and a working NVIDIA driver; a container must be given them, as by apptainer's --nv"
        )
    card = cards[0] if cards else Card("GPU", None, None)
    if torch.version.cuda is None:
        return f"torch {torch.__version__} is built without CUDA, and cannot use the {card.name}. {_cure(card)}"
    needed = OLDEST_DRIVER.get(int(torch.version.cuda.partition(".")[0]), max(OLDEST_DRIVER.values()))
    built = f"torch {torch.__version__} is built for CUDA {torch.version.cuda}, which needs NVIDIA driver {needed}"
    if card.driver is None:
        return f"CUDA does not start: {built} or later, and this one may be older. {_cure(card)}"
    if card.driver < needed:
        return f"{built} or later, and the {card.name} has driver {card.driver}. {_cure(card)}"
    try:
        torch.cuda.init()
    except RuntimeError as error:
        return _failed_start(error)
    return _failed_start("torch finds no device")


def _failed_start(error: object) -> str:
    cause = str(error).strip().partition("\n")[0]
    return f"CUDA does not start ({cause}). Check nvidia-smi and CUDA_VISIBLE_DEVICES, or try another node"


def _has_kernels(capability: int) -> bool:
    """Machine code runs on later cards of its own generation, and PTX (``compute_``) on all later ones."""
    built = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    return not built or any(
        int(target) <= capability and (kind == "compute" or int(target) // 10 == capability // 10)
        for kind, target in built
    )


def _cure(card: Card) -> str:
    """The build of this version of torch that suits the card. CUDA 12.6 covers sm_50 to sm_90, and 13 from sm_75."""
    version, capability = torch.__version__.partition("+")[0], card.capability or 0
    if 0 < capability < 50:
        return "No build of torch supports a card so old: use another"
    if card.driver and card.driver >= OLDEST_DRIVER[13] and capability >= 75:
        variant = "cu130"
    elif capability >= 100:
        variant = "cu128" if version.startswith("2.11.") else "cu129"
    else:
        variant = "cu126"
    if torch.version.cuda and variant == "cu" + torch.version.cuda.replace(".", "") and card.capability:
        command = "install a later torch from https://pytorch.org/get-started/locally/"
    else:
        # With the variant in the version, pip does not take the installed build as good enough.
        command = f"run `pip install torch=={version}+{variant} --index-url https://download.pytorch.org/whl/{variant}`"
    if card.driver and card.driver < OLDEST_DRIVER[12]:
        return f"Have the driver updated to {OLDEST_DRIVER[12]} or later, and if that is not enough, {command}"
    return f"To use it, {command}"


def _cards() -> list[Card]:
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):  # an old driver refuses the last field
        command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
        try:
            listed = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True).stdout
        except subprocess.CalledProcessError:
            continue
        except (OSError, subprocess.TimeoutExpired):
            break
        rows = re.findall(r"^(.+?), (\d+)\.[\d.]+(?:, (\d+)\.(\d))?", listed, re.MULTILINE)
        return [Card(name, int(driver), int(major + minor) if major else None) for name, driver, major, minor in rows]
    return []
