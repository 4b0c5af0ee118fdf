"""Telling what a checkpoint's folder holds: a full model, a LoRA adapter, or neither.

An adapter holds only small updates to the weights of a full model, which is its *base*. This module needs no torch.
"""

import json
from contextlib import suppress
from pathlib import Path

from icldyn.errors import InputError
from icldyn.hub import Source, is_commit, with_hub_retries

# transformers and peft load the first of these files that exists, either as one file or through an index of shards.
WEIGHTS = ("model.safetensors", "pytorch_model.bin")
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
ADAPTER_CONFIG = "adapter_config.json"
TOKENIZER_FILES = ("tokenizer.json", "*.model", "vocab.*", "*.tiktoken", "tokenization*.py")
_WEIGHTS_OR_INDEXES = (*WEIGHTS, *(f"{name}.index.json" for name in WEIGHTS))
_MOST_NAMES_SHOWN = 3  # in a message
_GGUF = (
    "in the format GGUF, which is llama.cpp's and usually quantised. Name the transformers checkpoint that it was "
    "converted from"
)


def local_folder(name: str) -> Path | None:
    """Return the folder of this name, or None if the name is a hub id. Refuse any other path."""
    path = Path(name).expanduser()
    if path.is_dir():
        return path
    if path.suffix == ".gguf":
        raise InputError(f"{name} is {_GGUF}")
    if path.is_file():
        raise InputError(f"{name} is a file. Name the model's folder, as save_pretrained writes it")
    if name.startswith(("/", ".", "~")):
        raise InputError(f"there is no model folder {name}")
    return None


def local_or_cached_folder(name: str, revision: str | None) -> Path | None:
    """Find a checkpoint's folder without the network: a local folder, or a snapshot in the hub's cache.

    The snapshot may lack the weights.
    """
    if folder := local_folder(name):
        return folder
    from huggingface_hub import try_to_load_from_cache

    for file in ("config.json", ADAPTER_CONFIG, "tokenizer_config.json"):
        with suppress(ValueError):  # the name is not a valid hub id
            cached = try_to_load_from_cache(name, file, revision=revision)
            if isinstance(cached, str):
                return Path(cached).parent
    return None


def has_tokenizer(folder: Path) -> bool:
    return any(file for pattern in TOKENIZER_FILES for file in folder.glob(pattern))


def require_model(folder: Path) -> None:
    """Refuse a folder that holds no full model, and say what it holds instead."""
    for file in WEIGHTS:
        shards = folder.glob(file.replace(".", "-*-of-*."))  # such as model-00001-of-00002.safetensors
        if (folder / file).exists() and (folder / f"{file}.index.json").exists() and any(shards):
            raise InputError(f"{folder} holds weights both as {file} and in shards. Delete those of the older model")
    has_config = (folder / "config.json").exists()
    if has_config and _has_full_weights(folder):
        return
    if subfolders := _models_below(folder):
        raise InputError(f"{folder} is not a model, but holds some. Name one of them: {abridged(subfolders)}")
    if any(folder.glob("*.gguf")):
        raise InputError(f"the model in {folder} is {_GGUF}")
    lacking = f"weights ({' or '.join(WEIGHTS)})" if has_config else "config.json"
    raise InputError(f"the folder {folder} has no {lacking}. Save the model there with save_pretrained")


def _models_below(folder: Path) -> list[str]:
    """List the folders of models and adapters that lie one or two levels down, as a training's checkpoints do."""
    patterns = ("*/config.json", "*/*/config.json", f"*/{ADAPTER_CONFIG}", f"*/*/{ADAPTER_CONFIG}")
    return sorted({str(file.parent) for pattern in patterns for file in folder.glob(pattern)})


def _has_full_weights(folder: Path) -> bool:
    return any((folder / name).exists() for name in _WEIGHTS_OR_INDEXES)


def abridged(names: list[str]) -> str:
    """Shorten a list for a message, as in ``a, b, c and 2 more``."""
    shown = ", ".join(names[:_MOST_NAMES_SHOWN])
    left_out = len(names) - _MOST_NAMES_SHOWN
    return f"{shown} and {left_out} more" if left_out > 0 else shown


def adapter_folder(name: str, revision: str | None, online: bool = True) -> Path | None:
    """Return the checkpoint's folder if the checkpoint is an adapter, and otherwise None.

    For a hub id, only ``adapter_config.json`` is downloaded.
    """
    if folder := local_folder(name):
        return folder if (folder / ADAPTER_CONFIG).exists() else None
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    def in_cache(file: str) -> object:
        """Return the file's path; or None if it was never requested; or a sentinel if the commit lacks the file."""
        return try_to_load_from_cache(name, file, revision=revision)

    def download() -> Path | None:
        cached = in_cache(ADAPTER_CONFIG)
        # A commit never changes, so the cache can answer for a commit that was checked or fetched before.
        seen_before = cached is not None or any(isinstance(in_cache(file), str) for file in _WEIGHTS_OR_INDEXES)
        if not online or (is_commit(revision) and seen_before):
            return Path(cached).parent if isinstance(cached, str) else None
        try:
            return Path(hf_hub_download(name, ADAPTER_CONFIG, revision=revision)).parent
        except EntryNotFoundError:
            return None

    return with_hub_retries(name, revision, download)


def adapter_and_weights_error(name: str | Path) -> InputError:
    """Make the error for a checkpoint that has both an adapter and full weights."""
    return InputError(
        f"{name} holds both an adapter and full weights, and nothing in it says whether the adapter is merged into "
        f"them. If it is, take {ADAPTER_CONFIG} and adapter_model.* out of the folder. If it is not, move them to a "
        "folder of their own, and name that"
    )


def base_of(adapter: Path) -> tuple[str, str | None]:
    """Read the id or folder of an adapter's base, and the base's revision. The id is empty if the adapter names none.

    Anything but a LoRA adapter of a causal language model is refused.
    """
    if _has_full_weights(adapter):
        raise adapter_and_weights_error(adapter)
    try:
        settings = dict(json.loads((adapter / ADAPTER_CONFIG).read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{adapter / ADAPTER_CONFIG} is not an adapter's configuration: {error}") from error
    kind = settings.get("peft_type")
    task = settings.get("task_type")
    if kind != "LORA":
        raise InputError(
            f"{adapter} is an adapter of the type {kind}, and only LoRA is loaded from a folder. Merge it with peft "
            "and save the result, or give load_model the network in memory"
        )
    if task not in (None, "CAUSAL_LM"):
        raise InputError(f"{adapter} is an adapter for the task {task}, not for a causal language model")
    base = settings.get("base_model_name_or_path")
    return str(base) if base else "", settings.get("revision")


def require_base(adapter: Path, base: str, revision: str | None, online: bool = True) -> None:
    """Refuse a base that cannot be found, or that is an adapter itself."""
    try:
        if not base:
            raise InputError("it names none")
        if adapter_folder(base, revision, online):
            raise InputError(f"{base} holds an adapter itself")
    except InputError as error:
        raise InputError(
            f"the adapter {adapter} needs its base model, but {str(error).rstrip('.')}. Set base_model_name_or_path "
            f"in its {ADAPTER_CONFIG} to the base's id or folder"
        ) from error


def split_adapter(source: Source) -> tuple[Source, Path | None]:
    """Split a checkpoint into the source of a full model, and the folder of an adapter to merge into that model.

    A full model gives ``(source, None)``. If an adapter has a tokenizer of its own, the source names that tokenizer.
    """
    adapter = adapter_folder(source.name, source.revision)
    if adapter is None:
        if source.base:
            raise InputError(f"{source.name} is not an adapter, so it takes no base")
        return source, None
    if not local_folder(source.name):
        download_adapter(source.name, commit=adapter.name)
    base, revision = base_of(adapter)
    if source.base:
        base, revision = source.base, source.base_revision
    require_base(adapter, base, revision)
    if not any((adapter / name).exists() for name in ADAPTER_WEIGHTS):
        raise InputError(f"the adapter {source.name} has no weights: neither {' nor '.join(ADAPTER_WEIGHTS)}")
    if base_folder := local_folder(base):
        base = str(base_folder)
    full_model = source._replace(name=base, revision=revision, base=None, base_revision=None)
    if not source.tokenizer and has_tokenizer(adapter):
        full_model = full_model._replace(tokenizer=str(adapter))
    return full_model, adapter


def download_adapter(name: str, commit: str) -> None:
    """Fetch an adapter with its tokenizer. Any full weights come too, so that ``base_of`` can refuse the mixture."""
    from huggingface_hub import snapshot_download

    files = ["*.json", "*.txt", *TOKENIZER_FILES, *ADAPTER_WEIGHTS, *WEIGHTS]
    with_hub_retries(
        name, commit, lambda: snapshot_download(name, revision=commit, allow_patterns=files, ignore_patterns="*/*")
    )
