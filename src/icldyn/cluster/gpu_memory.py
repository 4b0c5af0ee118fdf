"""Guessing a GPU's memory from the names that SLURM gives it, since SLURM does not report that memory."""

import re

# The least memory that each card is sold with, in GB.
CARD_MEMORY_GB = {
    "v100": 16,
    "t4": 16,
    "l4": 24,
    "a10": 24,
    "a30": 24,
    "a100": 40,
    "a40": 48,
    "a6000": 48,
    "l40": 48,
    "l40s": 48,
    "h100": 80,
    "h800": 80,
    "gh200": 96,
    "h200": 141,
    "b200": 180,
}
# A size in GB, as in a100-80gb or gpu80g. One digit counts only after a dot: a100_1g.5gb is one slice, of 5 GB.
STATED_SIZE = re.compile(r"(?<!\d)(\d{2,3}|(?<=\.)\d)gb?(?![a-z])")


def memory_in_names(gpu_type: str, features: set[str], default: float) -> float:
    """Read a GPU's memory, in GB, from its type and its node's features. If they tell nothing, return ``default``.

    A stated size, as in a100-80gb, comes before what a card such as h100 is known to have. Of several sizes, the least
    counts. A feature that names no GPU is ignored, since 512gb or ib100g may describe the node's memory or its network.
    """
    gpu_features = [name for name in map(str.lower, features) if _cards_in(name) or re.search("gpu|vram", name)]
    names = " ".join([gpu_type.lower(), *gpu_features])
    sizes = [int(size) for size in STATED_SIZE.findall(names)]
    if not sizes:
        sizes = [CARD_MEMORY_GB[card] for card in _cards_in(names)]
    least = min(sizes, default=0)
    return least if least > 0 else default


def _cards_in(names: str) -> list[str]:
    return [word for word in re.findall(r"[a-z0-9]+", names) if word in CARD_MEMORY_GB]
