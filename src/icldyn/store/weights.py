"""Downloading a pretrained model's files, and checking that they are the files that a result's settings name.

"The hub" is the Hugging Face Hub. A *snapshot* is here the folder of one commit in the hub's local cache.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from glob import escape
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.hub import Source, commit_of, is_commit, with_hub_retries
from icldyn.model_folder import ADAPTER_CONFIG, base_of, download_adapter, local_or_cached_folder
from icldyn.store.memo import file_hash, remembered
from icldyn.store.model_files import (
    description_patterns,
    files_hash,
    files_of_model,
    folder_hash,
    loaded_weights,
    shard_names,
    unsharded_names,
)
from icldyn.store.seals import Record
from icldyn.user_python.opened import signature


@dataclass(frozen=True)
class Weights:
    """A pretrained model: where its files are, and how to run it.

    Only ``identity`` goes into a result's key. It has the ``id`` and ``revision`` of a model on the hub, or the
    ``weights_sha256`` of a local folder. An adapter's ``base`` and a separate ``tokenizer`` have identities inside it.
    """

    name: str  # in the results' paths and in figures
    id: str  # on the hub, or a local folder
    identity: dict[str, Any]
    source: Source
    sweep: str | None  # the name of the sweep of checkpoints that it belongs to
    device: str
    chunk_size: int | None  # tokens per forward pass; None fits the number to the free memory
    _fetched: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def repositories(self) -> list[tuple[dict[str, Any], str]]:
        """The identities of the model, its base and its tokenizer, where these are on the hub.

        Each comes with the name of a file that its repository must have.
        """
        parts = [
            (self.identity, "config.json"),
            (self.identity.get("base", {}), "config.json"),
            (self.identity.get("tokenizer", {}), "tokenizer_config.json"),
        ]
        return [(identity, file) for identity, file in parts if "revision" in identity]

    def require_commits(self) -> None:
        """Stop if a revision is still a branch's name, because the hub did not answer when the workflow started.

        A branch can move, so no result is computed with a branch's name in its key.
        """
        for identity, file in self.repositories:
            if not is_commit(identity["revision"]):
                commit_of(identity["id"], identity["revision"], True, file)  # if this fails again, its error says why
                raise InputError(
                    f"the hub did not say in time which commit of {identity['id']} is meant; run the workflow again"
                )

    def fetch(self) -> dict[str, Any]:
        """Find or download the model's files, once in each process. Returns what the function ``fetch`` returns."""
        if not self._fetched:
            self.require_commits()
            self._fetched.update(fetch(self.id, self.identity, self.source.tokenizer))
        return self._fetched


@dataclass(frozen=True)
class Download:
    """The task of one job of the rule ``fetch_weights``."""

    weights: Weights
    # If this is False, the job does nothing. The workflow sets it so if the model already has results in the folder.
    is_needed: bool
    checkpoints: list[Weights]  # all the study's language models, among which the job looks for duplicates


@contextmanager
def held_unchanged(weights: Weights) -> Iterator[dict[str, Any]]:
    """Yield what ``fetch`` returns, and stop if the model's files have changed, before the block or during it.

    An edit matters even once the model is loaded, because its weights may be memory-mapped from the files.
    """
    fetched = weights.fetch()
    parts = fetched["parts"]

    def files(part: dict[str, Any]) -> list[Path]:
        return files_of_model(Path(part["folder"]), part["with_code"], part["weights"])

    def signatures() -> dict[Path, tuple[int, ...]]:
        return {file: signature(file) for part in parts for file in files(part)}

    changed = InputError(f"the files of {weights.id} changed after the workflow started; run the workflow again")
    before = signatures()
    all_exist = all(before.values())  # a missing file's signature is empty
    if not all_exist or any(files_hash(files(part), file_hash) != part["sha256"] for part in parts):
        raise changed
    try:
        yield fetched
    finally:
        if signatures() != before:  # this also replaces an error that half-written weights caused in the block
            raise changed


def refuse_copies(models: list[Weights]) -> None:
    """Stop if two members of a sweep have the same weights.

    Some published revisions are copies of others, and would give a falsely flat curve. Only models that are on this
    machine, or were hashed here before, are compared.
    """
    first_with_weights: dict[tuple[str, ...], str] = {}
    for model in models:
        if not model.sweep:
            continue
        tensors_hash = remembered([model.identity, "tensors"], partial(_tensors_hash, model.source))
        if not tensors_hash:
            continue
        ablation = str(model.identity.get("ablate"))
        first = first_with_weights.setdefault((model.sweep, tensors_hash, ablation), model.name)
        if first != model.name:
            raise InputError(
                f"{first} and {model.name}, of the sweep {model.sweep}, have the same weights, so they are one "
                "measurement. Leave one of them out"
            )


def _tensors_hash(source: Source) -> str | None:
    """Hash a model's files of weights alone. Returns None if they are not on this machine."""
    folder = local_or_cached_folder(source.name, source.revision)
    files = loaded_weights(folder) if folder else []
    return files_hash(files, file_hash) if files else None


def fetch(name: str, identity: dict[str, Any], tokenizer: str | None = None) -> dict[str, Any]:
    """Find a checkpoint's files, and download those that are missing. Weights that will not be loaded are skipped.

    Returns a dictionary with:

    folder, commit, weights_sha256
        The model's folder, its commit (None for a local folder), and a hash of its files.
    base
        Only for an adapter: the same three of its base model, and the base's name as ``model``.
    tokenizer
        The folder of a separate tokenizer, or None.
    parts
        Each of those folders, with the hash that its files must keep. ``held_unchanged`` checks these.
    """
    with_code = identity.get("trust_remote_code", False)
    parts = []

    def add_part(folder: Path, weights: str, sha256: str | None) -> str:
        if not sha256:
            sha256 = folder_hash(folder, with_code, file_hash, weights)
        parts.append({"folder": str(folder), "with_code": with_code, "weights": weights, "sha256": sha256})
        return sha256

    def add_model(name: str, identity: dict[str, Any], folder: Path) -> dict[str, Any]:
        is_local = "weights_sha256" in identity
        _fetch_weights(name, folder, is_local)
        sha256 = add_part(folder, "all" if is_local else "loaded", identity.get("weights_sha256"))
        commit = None if is_local else folder.name  # the hub's cache names a snapshot's folder by its commit
        return {"folder": str(folder), "commit": commit, "weights_sha256": sha256}

    folder = _fetch_all_but_weights(name, identity, with_code)
    base = _base_name(name, identity, folder)
    fetched: dict[str, Any] = add_model(name, identity, folder) | {"tokenizer": None, "parts": parts}
    if base:
        base_folder = _fetch_all_but_weights(base, identity["base"], with_code)
        fetched["base"] = {"model": base} | add_model(base, identity["base"], base_folder)
    if tokenizer:
        tokenizer_folder = _fetch_all_but_weights(tokenizer, identity["tokenizer"], with_code)
        add_part(tokenizer_folder, "none", identity["tokenizer"].get("sha256"))
        fetched["tokenizer"] = str(tokenizer_folder)
    if with_code:
        # The model's class may be in another repository. Counting the parameters builds the model, which downloads it.
        from icldyn.llm import survey

        source = Source(str(folder), None, True, fetched["tokenizer"], base=fetched.get("base", {}).get("folder"))
        survey.parameters(source)
    return fetched


def fetch_recorded(record: Record, root: Path = Path()) -> dict[str, Any]:
    """Fetch the checkpoint that a record names, and stop unless its files are those that made the result.

    A local folder with a relative name is looked for in ``root``.
    """
    facts = record["facts"]
    identity = record["params"]["checkpoint"]
    name = facts["model"]
    if "revision" not in identity:
        name = str(root / Path(name).expanduser())
    tokenizer = facts.get("tokenizer")
    if tokenizer and "revision" not in identity["tokenizer"]:
        tokenizer = str(root / tokenizer)
    fetched = fetch(name, identity, tokenizer)
    with_code = identity.get("trust_remote_code", False)
    _require_recorded_hash(facts, Path(fetched["folder"]), with_code)
    if "base" in fetched:
        _require_recorded_hash(facts["base"], Path(fetched["base"]["folder"]), with_code)
    return fetched


def _require_recorded_hash(facts: dict[str, Any], folder: Path, with_code: bool) -> None:
    """Stop unless a model's folder has the hash in these facts, which may cover the loaded weights or all of them."""
    recorded = facts["weights_sha256"]
    if folder_hash(folder, with_code, file_hash, "loaded") == recorded:
        return
    if folder_hash(folder, with_code, file_hash, "all") != recorded:
        raise InputError(f"the weights of {facts['model']} are not the ones that made this result")


def _base_name(name: str, identity: dict[str, Any], folder: Path) -> str | None:
    """Give the id or folder of an adapter's base model. Returns None if the model is not an adapter."""
    if not (folder / ADAPTER_CONFIG).exists():
        return None
    if "revision" in identity:
        download_adapter(name, commit=folder.name)
    base, _ = base_of(folder)
    if "base" not in identity:  # so the keys would not cover the base
        raise InputError(f"{name} is an adapter, which was not known when the workflow started; run the workflow again")
    return base


def _fetch_weights(name: str, folder: Path, is_local: bool) -> None:
    """Download a model's weights, in the first format that the hub has. A local folder must have its weights."""
    formats = unsharded_names(folder)
    if not is_local:
        for unsharded in formats:
            patterns = [escape(shard) for shard in shard_names(folder, unsharded)]
            _download_snapshot(name, folder.name, patterns, ignored=None)
            if loaded_weights(folder):
                break
    if not loaded_weights(folder):
        raise InputError(f"{name} has no weights: neither {' nor '.join(formats)}, as one file or with all its shards")


def _fetch_all_but_weights(name: str, identity: dict[str, Any], with_code: bool) -> Path:
    """Give a model's folder. If the model is on the hub, first download its configuration and tokenizer."""
    if "revision" not in identity:
        return Path(name).expanduser().resolve()
    return _download_snapshot(name, identity["revision"], description_patterns(with_code), ignored=["*/*"])


def _download_snapshot(name: str, revision: str | None, patterns: list[str], ignored: list[str] | None) -> Path:
    """Download the files of a repository that match these patterns, and give their folder in the hub's cache."""
    from huggingface_hub import snapshot_download

    options: dict[str, Any] = {"allow_patterns": patterns, "ignore_patterns": ignored}
    return Path(str(with_hub_retries(name, revision, lambda: snapshot_download(name, revision=revision, **options))))
