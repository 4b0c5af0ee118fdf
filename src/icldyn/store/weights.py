"""A pretrained model's files: fetching them, and holding them to the hashes that its settings name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from glob import escape
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.hub import Source, asking, commit_of, is_commit
from icldyn.model_folder import ADAPTER_CONFIG, base_of, download_adapter, folder_at_hand
from icldyn.store import model_files
from icldyn.store.memo import file_hash, remembered
from icldyn.store.model_files import files_hash, folder_hash, loaded_weights, weight_kinds
from icldyn.store.seals import Record
from icldyn.user_python.opened import signature


@dataclass(frozen=True)
class Weights:
    """A pretrained model, and how to run it. Only its ``identity``, a commit or a folder's hash, is in any key."""

    name: str
    id: str
    identity: dict[str, Any]
    source: Source
    sweep: str | None
    device: str
    chunk_size: int | None
    _fetched: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def repositories(self) -> list[tuple[dict[str, Any], str]]:
        """Its parts that are on the hub, each with a file that it must have."""
        parts = [
            (self.identity, "config.json"),
            (self.identity.get("base", {}), "config.json"),
            (self.identity.get("tokenizer", {}), "tokenizer_config.json"),
        ]
        return [(part, file) for part, file in parts if "revision" in part]

    def require_commits(self) -> None:
        """Stop if a branch could not be resolved when the run began, since nothing is computed under its name."""
        for part, file in self.repositories:
            if not is_commit(part["revision"]):
                commit_of(part["id"], part["revision"], True, file)  # which says why, if it fails again
                raise InputError(f"the hub did not say in time which commit of {part['id']} is meant; run again")

    def fetch(self) -> dict[str, Any]:
        """Find its folders, downloading what is not at hand. A process asks the hub only once."""
        if not self._fetched:
            self.require_commits()
            self._fetched.update(fetch(self.id, self.identity, self.source.tokenizer))
        return self._fetched


@dataclass(frozen=True)
class Download:
    """What the rule ``fetch_weights`` is told."""

    weights: Weights
    is_needed: bool
    checkpoints: list[Weights]  # all the language models


@contextmanager
def held_unchanged(weights: Weights) -> Iterator[dict[str, Any]]:
    """Yield what ``fetch`` gives, and stop if the files change. Loaded weights may still be mapped from them."""
    fetched = weights.fetch()
    parts = fetched["parts"]

    def files(part: dict[str, Any]) -> list[Path]:
        return model_files.model_files(Path(part["folder"]), part["with_code"], part["weights"])

    def state() -> dict[Path, tuple[int, ...]]:
        return {file: signature(file) for part in parts for file in files(part)}

    changed = InputError(f"the files of {weights.id} changed after the run began; run the workflow again")
    before = state()
    if not all(before.values()) or any(files_hash(files(part), file_hash) != part["sha256"] for part in parts):
        raise changed
    try:
        yield fetched
    finally:
        if state() != before:  # also if half-written weights made the work fail
            raise changed


def refuse_copies(models: list[Weights]) -> None:
    """Stop if two members of a sweep have the same weights, among those that are at hand or once were.

    Some published revisions are copies, and would draw a flat curve.
    """
    firsts: dict[tuple[str, ...], str] = {}
    for model in models:
        if not model.sweep:
            continue
        tensors = remembered([model.identity, "tensors"], partial(_tensors_hash, model.source))
        if not tensors:
            continue
        first = firsts.setdefault((model.sweep, tensors, str(model.identity.get("ablate"))), model.name)
        if first != model.name:
            raise InputError(
                f"{first} and {model.name}, of the sweep {model.sweep}, have the same weights, so they are one "
                "measurement. Leave one of them out"
            )


def _tensors_hash(source: Source) -> str | None:
    folder = folder_at_hand(source.name, source.revision)
    files = loaded_weights(folder) if folder else []
    return files_hash(files, file_hash) if files else None


def fetch(name: str, identity: dict[str, Any], tokenizer: str | None = None) -> dict[str, Any]:
    """Find a checkpoint's folder, and download what is not at hand. Only the weights that will be loaded are fetched.

    Its ``parts`` are the folders that a job reads, each with the hash that it must have. An adapter has a ``base``.
    """
    with_code, parts = identity.get("trust_remote_code", False), []

    def add_part(folder: Path, weights: str, expected: str | None) -> str:
        sha256 = expected or folder_hash(folder, with_code, file_hash, weights)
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


def fetch_recorded(record: Record, root: Path = Path()) -> dict[str, Any]:
    """Fetch the checkpoint that a record names, whose weights must still be the same. Folders are under ``root``."""
    facts, identity = record["facts"], record["params"]["checkpoint"]
    name, tokenizer = facts["model"], facts.get("tokenizer")
    if "revision" not in identity:
        name = str(root / Path(name).expanduser())
    if tokenizer and "revision" not in identity["tokenizer"]:
        tokenizer = str(root / tokenizer)
    fetched = fetch(name, identity, tokenizer)
    with_code = identity.get("trust_remote_code", False)
    pairs = [(facts, fetched), (facts["base"], fetched["base"])] if "base" in fetched else [(facts, fetched)]
    for recorded, found in pairs:
        hashes = (folder_hash(Path(found["folder"]), with_code, file_hash, which) for which in ("loaded", "all"))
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
        raise InputError(f"{name} is an adapter, which was not known when the run began; run the workflow again")
    return base


def _fetch_weights(name: str, folder: Path, local: bool) -> None:
    """Download the preferred kind of weights, or else the next. A local folder must have some."""
    kinds = weight_kinds(folder)
    if not local:
        for whole in kinds:
            _snapshot(name, folder.name, [*map(escape, model_files.weight_names(folder, whole))], None)
            if loaded_weights(folder):
                break
    if not loaded_weights(folder):
        raise InputError(f"{name} has no weights: neither {' nor '.join(kinds)}, whole or with all its shards")


def _described(name: str, identity: dict[str, Any], with_code: bool) -> Path:
    """Find a model's folder, and download all but its weights."""
    if "revision" not in identity:
        return Path(name).expanduser().resolve()
    return _snapshot(name, identity["revision"], model_files.description_patterns(with_code), ["*/*"])


def _snapshot(name: str, revision: str | None, files: list[str], skipped: list[str] | None) -> Path:
    from huggingface_hub import snapshot_download

    patterns: dict[str, Any] = {"allow_patterns": files, "ignore_patterns": skipped}
    return Path(str(asking(name, revision, lambda: snapshot_download(name, revision=revision, **patterns))))
