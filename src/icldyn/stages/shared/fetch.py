"""A checkpoint's id → the folder that holds it."""

from glob import escape
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from icldyn.errors import InputError
from icldyn.hub import Source, asking
from icldyn.model_folder import ADAPTER_CONFIG, base_of, download_adapter
from icldyn.store import model_files
from icldyn.store.model_files import Hasher, content_hash, folder_hash, loaded_weights, weight_kinds
from icldyn.store.records import Record
from icldyn.store.releases import params_of


def fetch(
    name: str, identity: dict[str, Any], hasher: Hasher = content_hash, tokenizer: str | None = None
) -> dict[str, Any]:
    """Downloaded if need be, so that jobs can work offline. Only the weights that will be loaded are fetched.

    Its ``parts`` are the folders that a job reads, each with the hash that it must have. An adapter has a ``base``.
    """
    with_code, parts = identity.get("trust_remote_code", False), []

    def add_part(folder: Path, weights: str, planned: str | None) -> str:
        sha256 = planned or folder_hash(folder, with_code, hasher, weights)
        parts.append({"folder": str(folder), "with_code": with_code, "weights": weights, "sha256": sha256})
        return sha256

    def with_weights(name: str, known: dict[str, Any], folder: Path) -> dict[str, Any]:
        local = "weights_sha256" in known
        _fetch_weights(name, folder, local)
        sha256 = add_part(folder, "all" if local else "loaded", known.get("weights_sha256"))
        return {"folder": str(folder), "commit": None if local else folder.name, "weights_sha256": sha256}

    folder = _described(name, identity, with_code)
    base = _base_name(name, identity, folder)
    fetched: dict[str, Any] = with_weights(name, identity, folder) | {"tokenizer": None, "parts": parts}
    if base:
        base_folder = _described(base, identity["base"], with_code)
        fetched["base"] = {"model": base} | with_weights(base, identity["base"], base_folder)
    if tokenizer:
        other_folder = _described(tokenizer, identity["tokenizer"], with_code)
        add_part(other_folder, "none", identity["tokenizer"].get("sha256"))
        fetched["tokenizer"] = str(other_folder)
    if with_code:  # its class may lie in another repository, which building the model fetches
        from icldyn.llm import survey

        source = Source(str(folder), None, True, fetched["tokenizer"], base=fetched.get("base", {}).get("folder"))
        survey.parameters(source)
    return fetched


def fetch_recorded(record: Record, hasher: Hasher = content_hash, root: Path = Path()) -> dict[str, Any]:
    """Fetch the checkpoint that a record names, whose weights must still be the same. Folders are under ``root``."""
    facts, identity = record["facts"], params_of(record)["checkpoint"]
    name, tokenizer = facts["model"], facts.get("tokenizer")
    if "revision" not in identity:
        name = str(root / Path(name).expanduser())
    if tokenizer and "revision" not in identity["tokenizer"]:
        tokenizer = str(root / tokenizer)
    fetched = fetch(name, identity, hasher, tokenizer)
    with_code = identity.get("trust_remote_code", False)
    pairs = [(facts, fetched), (facts["base"], fetched["base"])] if "base" in fetched else [(facts, fetched)]
    for recorded, found in pairs:
        hashes = (folder_hash(Path(found["folder"]), with_code, hasher, which) for which in ("loaded", "all"))
        if recorded["weights_sha256"] not in hashes:
            raise InputError(f"the weights of {recorded['model']} are not the ones that made it")
    return fetched


def _base_name(name: str, identity: dict[str, Any], folder: Path) -> str | None:
    """The id or folder of an adapter's base, which the identity must cover. None for a whole model."""
    if not (folder / ADAPTER_CONFIG).exists():
        return None
    if "revision" in identity:
        download_adapter(name, commit=folder.name)
    base, _ = base_of(folder)
    if "base" not in identity:
        raise InputError(f"{name} is an adapter, which was not known when its work was planned; run the workflow again")
    return base


def _fetch_weights(name: str, folder: Path, local: bool) -> None:
    kinds = weight_kinds(folder)
    for whole in () if local else kinds:
        if not loaded_weights(folder) or whole == kinds[0]:
            _snapshot(name, folder.name, [*map(escape, model_files.weight_names(folder, whole))], None)
    if not loaded_weights(folder):
        raise InputError(f"{name} has no weights: neither {' nor '.join(kinds)}, whole or with all its shards")


def _described(name: str, identity: dict[str, Any], with_code: bool) -> Path:
    """The folder, with all but the weights in it."""
    if "revision" not in identity:
        return Path(name).expanduser().resolve()
    return _snapshot(name, identity["revision"], model_files.description_patterns(with_code), ["*/*"])


def _snapshot(name: str, revision: str | None, files: list[str], skipped: list[str] | None) -> Path:
    patterns: dict[str, Any] = {"allow_patterns": files, "ignore_patterns": skipped}
    return Path(str(asking(name, revision, lambda: snapshot_download(name, revision=revision, **patterns))))
