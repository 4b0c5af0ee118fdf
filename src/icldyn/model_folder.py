"""What a checkpoint's folder holds: a whole model, a LoRA adapter of another, or neither. It needs no torch."""

import json
from contextlib import suppress
from pathlib import Path

from icldyn.errors import InputError
from icldyn.hub import Source, asking, is_commit

# What transformers and peft load: the first of these that is there, whole or through its index of shards.
WEIGHTS = ("model.safetensors", "pytorch_model.bin")
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
ADAPTER_CONFIG = "adapter_config.json"
TOKENIZER_FILES = ("tokenizer.json", "*.model", "vocab.*", "*.tiktoken", "tokenization*.py")
_SIGNS_OF_WEIGHTS = (*WEIGHTS, *(f"{name}.index.json" for name in WEIGHTS))
_GGUF = (
    "in the format GGUF, which is llama.cpp's and usually quantised. Name the transformers checkpoint that it was "
    "converted from"
)


def local_folder(name: str) -> Path | None:
    """The folder of this name, or None if the name is a hub id."""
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


def folder_at_hand(name: str, revision: str | None) -> Path | None:
    """The folder of this name, or else that of the hub's commit in the local cache. It may lack the weights."""
    if folder := local_folder(name):
        return folder
    from huggingface_hub import try_to_load_from_cache

    for file in ("config.json", ADAPTER_CONFIG, "tokenizer_config.json"):
        with suppress(ValueError):  # a name that the hub cannot have
            cached = try_to_load_from_cache(name, file, revision=revision)
            if isinstance(cached, str):
                return Path(cached).parent
    return None


def has_tokenizer(folder: Path) -> bool:
    return any(file for pattern in TOKENIZER_FILES for file in folder.glob(pattern))


def require_model(folder: Path) -> None:
    """Refuse a folder that holds no whole model, saying what it holds instead."""
    for whole in WEIGHTS:
        shards = folder.glob(whole.replace(".", "-*-of-*."))
        if (folder / whole).exists() and (folder / f"{whole}.index.json").exists() and any(shards):
            raise InputError(f"{folder} holds weights both as {whole} and in shards. Delete those of the older model")
    if (folder / "config.json").exists() and _has_full_weights(folder):
        return
    patterns = [f"{depth}/{name}" for depth in ("*", "*/*") for name in ("config.json", ADAPTER_CONFIG)]
    inside = sorted({str(file.parent) for pattern in patterns for file in folder.glob(pattern)})
    if inside:
        raise InputError(f"{folder} is not a model, but holds some. Name one of them: {abridged(inside)}")
    if any(folder.glob("*.gguf")):
        raise InputError(f"the model in {folder} is {_GGUF}")
    lacking = f"weights ({' or '.join(WEIGHTS)})" if (folder / "config.json").exists() else "config.json"
    raise InputError(f"the folder {folder} has no {lacking}. Save the model there with save_pretrained")


def _has_full_weights(folder: Path) -> bool:
    return any((folder / name).exists() for name in _SIGNS_OF_WEIGHTS)


def abridged(names: list[str]) -> str:
    """The first three names, and how many more there are."""
    shown = ", ".join(names[:3])
    return f"{shown} and {len(names) - 3} more" if len(names) > 3 else shown


def adapter_folder(name: str, revision: str | None, online: bool = True) -> Path | None:
    """The folder with the checkpoint's ``adapter_config.json``, if it has one. Only that file is downloaded."""
    if folder := local_folder(name):
        return folder if (folder / ADAPTER_CONFIG).exists() else None
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    def in_cache(file: str) -> object:
        """The file's path; None if it was never asked for; or a mark that the commit lacks it."""
        return try_to_load_from_cache(name, file, revision=revision)

    def download() -> Path | None:
        cached = in_cache(ADAPTER_CONFIG)
        # A commit that has been looked at or fetched before needs no network.
        known = cached is not None or any(isinstance(in_cache(file), str) for file in _SIGNS_OF_WEIGHTS)
        if not online or (is_commit(revision) and known):
            return Path(cached).parent if isinstance(cached, str) else None
        try:
            return Path(hf_hub_download(name, ADAPTER_CONFIG, revision=revision)).parent
        except EntryNotFoundError:
            return None

    return asking(name, revision, download)


def adapter_beside_weights(name: str | Path) -> InputError:
    return InputError(
        f"{name} holds both an adapter and full weights, and nothing in it says whether the adapter is merged into "
        f"them. If it is, take {ADAPTER_CONFIG} and adapter_model.* out of the folder. If it is not, move them to a "
        "folder of their own, and name that"
    )


def base_of(adapter: Path) -> tuple[str, str | None]:
    """The id or folder, and the revision, of the model that an adapter was trained on."""
    if _has_full_weights(adapter):
        raise adapter_beside_weights(adapter)
    try:
        settings = dict(json.loads((adapter / ADAPTER_CONFIG).read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{adapter / ADAPTER_CONFIG} is not an adapter's configuration: {error}") from error
    kind, task = settings.get("peft_type"), settings.get("task_type")
    if kind != "LORA":
        raise InputError(
            f"{adapter} is an adapter of the type {kind}, and only LoRA is loaded from a folder. Merge it with peft "
            "and save the result, or give load_model the network in memory"
        )
    if task not in (None, "CAUSAL_LM"):
        raise InputError(f"{adapter} is an adapter for the task {task}, not for a causal language model")
    return str(settings.get("base_model_name_or_path") or ""), settings.get("revision")


def require_base(adapter: Path, base: str, revision: str | None, online: bool = True) -> None:
    """Refuse a base that cannot be had, or that has an adapter itself."""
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
    """Where the whole network and the tokenizer come from, and the folder of an adapter to merge, if there is one."""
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
    whole = source._replace(name=str(local_folder(base) or base), revision=revision, base=None, base_revision=None)
    if not source.tokenizer and has_tokenizer(adapter):
        whole = whole._replace(tokenizer=str(adapter))
    return whole, adapter


def download_adapter(name: str, commit: str) -> None:
    """Fetch an adapter with its tokenizer. Any full weights come too, so that ``base_of`` sees them."""
    from huggingface_hub import snapshot_download

    files = ["*.json", "*.txt", *TOKENIZER_FILES, *ADAPTER_WEIGHTS, *WEIGHTS]
    asking(name, commit, lambda: snapshot_download(name, revision=commit, allow_patterns=files, ignore_patterns="*/*"))
