"""Finding a checkpoint's files and identifying their content, without importing torch."""

import re
from collections.abc import Callable
from pathlib import Path

from icldyn.store.hashes import hash_file, hash_value

SAFETENSORS, PICKLED = "*.safetensors", "pytorch_model*.bin"
_DESCRIPTION = ["*.json", "*.model", "merges.txt", "vocab.txt"]
_CODE = ["*.py", "*.tiktoken", "*.txt"]  # and what a tokenizer of the model's own may read


def patterns(weights: str, with_code: bool) -> list[str]:
    return [weights, *_DESCRIPTION, *(_CODE if with_code else [])]


def model_files(folder: Path, with_code: bool = False) -> list[Path]:
    """Weights, configuration and tokenizer. Pickled weights count only where there are no others."""
    weights = SAFETENSORS if any(folder.glob(SAFETENSORS)) else PICKLED
    return sorted({path for pattern in patterns(weights, with_code) for path in folder.glob(pattern)})


def content_hash(path: Path) -> str:
    """The hub's cache names a large file by its SHA-256, which saves reading 140 GB."""
    target = path.resolve()
    return (
        target.name if target.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", target.name) else hash_file(path)
    )


def folder_hash(folder: Path, with_code: bool = False, hasher: Callable[[Path], str] = content_hash) -> str:
    """One hash for the weights, configuration and tokenizer in a folder."""
    return hash_value({path.name: hasher(path) for path in model_files(folder, with_code)})
