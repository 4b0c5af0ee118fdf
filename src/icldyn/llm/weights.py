"""Finding a checkpoint's files and identifying their content, without importing torch."""

import re
from collections.abc import Callable
from pathlib import Path

from icldyn.provenance.hashes import hash_file, hash_value

# Weights, configuration and tokenizer. Pickled weights are never fetched or read.
PATTERNS = ["*.safetensors", "*.json", "*.model", "merges.txt", "vocab.txt"]


def model_files(folder: Path) -> list[Path]:
    return sorted({path for pattern in PATTERNS for path in folder.glob(pattern)})


def content_hash(path: Path) -> str:
    """The hub's cache names a large file by its SHA-256, which saves reading 140 GB."""
    target = path.resolve()
    return (
        target.name if target.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", target.name) else hash_file(path)
    )


def folder_hash(folder: Path, hasher: Callable[[Path], str] = content_hash) -> str:
    """One hash for the weights, configuration and tokenizer in a folder."""
    return hash_value({path.name: hasher(path) for path in model_files(folder)})
