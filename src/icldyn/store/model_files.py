"""Listing and hashing the files in a checkpoint's folder, without importing torch."""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path

from safetensors import SafetensorError, safe_open

from icldyn.errors import InputError
from icldyn.model_folder import ADAPTER_CONFIG, ADAPTER_WEIGHTS, WEIGHTS
from icldyn.store.hashes import hash_file, hash_value

SAFETENSORS = "*.safetensors"
PICKLED = "pytorch_model*.bin"
_CONFIG_AND_TOKENIZER = ["*.json", "*.model", "merges.txt", "vocab.txt"]
_REMOTE_CODE = ["*.py", "*.tiktoken", "*.txt"]  # a model's own code, and the files that its own tokenizer may read
_PICKLE_BYTES_PER_PARAMETER = 2

Hasher = Callable[[Path], str]


def description_patterns(with_code: bool) -> list[str]:
    """List the glob patterns of all that a model needs but its weights. ``with_code`` adds the model's own code."""
    return [*_CONFIG_AND_TOKENIZER, *(_REMOTE_CODE if with_code else [])]


def unsharded_names(folder: Path) -> tuple[str, ...]:
    """List the names that a model's or an adapter's weights may have as one file, the preferred format first."""
    return ADAPTER_WEIGHTS if (folder / ADAPTER_CONFIG).exists() else WEIGHTS


def shard_names(folder: Path, unsharded: str) -> list[str]:
    """List the files that hold the weights in the format of ``unsharded``, such as ``model.safetensors``.

    That is the one file, unless the folder has an index of shards in its place.
    """
    index = folder / f"{unsharded}.index.json"
    if not index.exists() or (folder / unsharded).exists():
        return [unsharded]
    try:
        return sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{index} is not an index of weights: it has no readable weight_map") from error


def loaded_weights(folder: Path) -> list[Path]:
    """List the files of weights that loading the model reads. The list is empty if no format has all its files.

    A second copy of the weights, such as consolidated.safetensors, is not listed.
    """
    for unsharded in unsharded_names(folder):
        files = [folder / name for name in shard_names(folder, unsharded)]
        if all(file.exists() for file in files):
            return files
    return []


def stored_parameters(folder: Path) -> float:
    """Count a model's parameters from its files' headers. A pickle has no header, so its size gives an estimate."""
    count = 0.0
    for file in loaded_weights(folder):
        try:
            with safe_open(file, "np") as tensors:
                count += sum(math.prod(tensors.get_slice(name).get_shape()) for name in tensors.keys())  # noqa: SIM118
        except SafetensorError:
            count += file.stat().st_size / _PICKLE_BYTES_PER_PARAMETER
    return count


def content_hash(path: Path) -> str:
    """Give a file's SHA-256, without reading the file if it is in the Hugging Face cache.

    That cache links each large file to a blob whose name is its SHA-256, which saves reading up to 140 GB. Only the
    first link is followed: the blob may itself be a link, to a shared blob that is named by another kind of hash.
    """
    target = path.readlink() if path.is_symlink() else path
    if target.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", target.name):
        return target.name
    return hash_file(path)


def files_hash(files: list[Path], hasher: Hasher = content_hash) -> str:
    """Give one hash for the names and contents of these files."""
    return hash_value({path.name: hasher(path) for path in files})


def files_of_model(folder: Path, with_code: bool, weights: str) -> list[Path]:
    """List the files of a model's configuration, tokenizer and weights. A file may be listed twice.

    ``weights`` says which weights: "none", those that are "loaded", or "all", which adds any others in their format.
    """
    files = [path for pattern in description_patterns(with_code) for path in folder.glob(pattern)]
    if weights == "all":
        safetensors = list(folder.glob(SAFETENSORS))
        files += safetensors if safetensors else folder.glob(PICKLED)
    if weights != "none":
        files += loaded_weights(folder)
    return files


def folder_hash(folder: Path, with_code: bool = False, hasher: Hasher = content_hash, weights: str = "all") -> str:
    """Give one hash for the files that ``files_of_model`` lists."""
    return files_hash(files_of_model(folder, with_code, weights), hasher)
