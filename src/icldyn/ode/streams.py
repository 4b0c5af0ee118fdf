"""Named streams of random numbers."""

import hashlib

import torch

CPU = torch.device("cpu")


def stream(device: torch.device, name: str, *numbers: int) -> torch.Generator:
    """Streams of different names are unrelated, which keeps held-out equations out of training."""
    digest = hashlib.sha256(repr((name, numbers)).encode()).digest()
    return torch.Generator(device).manual_seed(int.from_bytes(digest[:8]) >> 1)
