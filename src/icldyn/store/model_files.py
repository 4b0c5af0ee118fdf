"""Finding a checkpoint's files and identifying their content, without importing torch."""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path

from safetensors import SafetensorError, safe_open

from icldyn.errors import InputError
from icldyn.model_folder import ADAPTER_CONFIG, ADAPTER_WEIGHTS, WEIGHTS
from icldyn.store.hashes import hash_file, hash_value

SAFETENSORS, PICKLED = "*.safetensors", "pytorch_model*.bin"
_DESCRIPTION = ["*.json", "*.model", "merges.txt", "vocab.txt"]
_CODE = ["*.py", "*.tiktoken", "*.txt"]  # and what a tokenizer of the model's own may read

Hasher = Callable[[Path], str]


def description_patterns(with_code: bool) -> list[str]:
    return [*_DESCRIPTION, *(_CODE if with_code else [])]


def weight_names(folder: Path, whole: str) -> list[str]:
    """The shards that the folder's index of ``whole`` names, or else that one file."""
    index = folder / f"{whole}.index.json"
    if not index.exists() or (folder / whole).exists():
        return [whole]
    try:
        return sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{index} is not an index of weights") from error


def weight_kinds(folder: Path) -> tuple[str, ...]:
    """The files in which the folder may hold its weights, the preferred one first."""
    return ADAPTER_WEIGHTS if (folder / ADAPTER_CONFIG).exists() else WEIGHTS


def loaded_weights(folder: Path) -> list[Path]:
    """List the weights that are loaded, and no second copy such as consolidated.safetensors. None may be missing."""
    kinds = ([folder / name for name in weight_names(folder, whole)] for whole in weight_kinds(folder))
    return next((files for files in kinds if all(file.exists() for file in files)), [])


def stored_parameters(folder: Path) -> float:
    """Count the parameters from the files' headers. A pickle has none, and is taken to hold two bytes a parameter."""
    count = 0.0
    for file in loaded_weights(folder):
        try:
            with safe_open(file, "np") as tensors:
                count += sum(math.prod(tensors.get_slice(name).get_shape()) for name in tensors.keys())  # noqa: SIM118
        except SafetensorError:
            count += file.stat().st_size / 2
    return count


def content_hash(path: Path) -> str:
    """Give a file's SHA-256. The hub's cache links a large file to a blob of that name, which saves reading 140 GB.

    Only the first link counts: the blob may be a link itself, to a shared one that is named by another hash.
    """
    target = path.readlink() if path.is_symlink() else path
    named = target.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", target.name)
    return target.name if named else hash_file(path)


def files_hash(files: list[Path], hasher: Hasher = content_hash) -> str:
    return hash_value({path.name: hasher(path) for path in files})


def model_files(folder: Path, with_code: bool, weights: str) -> list[Path]:
    """The configuration, the tokenizer and the ``weights``: none, the loaded ones, or all of their kind too."""
    found = [path for pattern in description_patterns(with_code) for path in folder.glob(pattern)]
    if weights == "all":
        found += [*folder.glob(SAFETENSORS)] or [*folder.glob(PICKLED)]
    return found if weights == "none" else found + loaded_weights(folder)


def folder_hash(folder: Path, with_code: bool = False, hasher: Hasher = content_hash, weights: str = "all") -> str:
    return files_hash(model_files(folder, with_code, weights), hasher)
