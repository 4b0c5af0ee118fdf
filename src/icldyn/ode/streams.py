"""Named streams of random numbers."""

import hashlib

import torch

CPU = torch.device("cpu")


def stream(device: torch.device, name: str, *numbers: int) -> torch.Generator:
    """Make a generator whose seed is a hash of a name and some numbers, such as ``("training", seed, step)``.

    Streams of different names are unrelated, which keeps the held-out equations out of training.
    """
    digest = hashlib.sha256(repr((name, numbers)).encode()).digest()
    seed = int.from_bytes(digest[:8]) >> 1  # 63 bits, so that it fits a signed integer
    return torch.Generator(device).manual_seed(seed)
