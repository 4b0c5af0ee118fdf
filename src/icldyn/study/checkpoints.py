"""The configured checkpoints: where each comes from, what identifies it, and how large it is.

It reads only what is on disk. ``download_descriptions`` comes first in a real run.
"""

import re
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from icldyn.config.schema import Checkpoint, Config
from icldyn.errors import InputError
from icldyn.hub import Source, commit_of, is_commit
from icldyn.llm.ablation import Ablation
from icldyn.model_folder import adapter_folder, base_of, folder_at_hand, local_folder, require_base
from icldyn.store.code import code_version
from icldyn.store.memo import file_hash, remembered
from icldyn.store.model_files import folder_hash, stored_parameters
from icldyn.store.weights import Weights

SURVEY = "icldyn.llm.survey"  # imported only when an answer is not remembered, since it needs torch
UNKNOWN_BILLIONS = 7.0


def download_descriptions(checkpoints: list[Checkpoint]) -> None:
    """Ask the hub for what the local cache lacks: a branch's commit, an adapter's base, and a sweep's sizes.

    If a model that cannot be had is needed, the run says why before any work.
    """
    for checkpoint in checkpoints:
        with suppress(InputError):
            source = _source(checkpoint, online=True)
            if checkpoint.sweep and checkpoint.step is None:
                _parameters(source, _identity(checkpoint, source))


def _source(checkpoint: Checkpoint, online: bool = False) -> Source:
    """Say where a checkpoint comes from, with each branch or tag replaced by its commit."""
    name, revision = _pinned(checkpoint.id, checkpoint.revision, "config.json", online)
    source = Source(name, revision, checkpoint.trust_remote_code)
    if checkpoint.tokenizer:
        tokenizer, commit = _pinned(checkpoint.tokenizer, None, "tokenizer_config.json", online)
        source = source._replace(tokenizer=tokenizer, tokenizer_revision=commit)
    adapter = None
    with suppress(InputError):
        adapter = adapter_folder(name, revision, online)
    if adapter is None:
        return source
    base, base_revision = base_of(adapter)
    require_base(adapter, base, base_revision, online=False)
    base, base_revision = _pinned(base, base_revision, "config.json", online)
    commit = None if local_folder(name) else adapter.name
    return source._replace(revision=commit, base=base, base_revision=base_revision)


def _pinned(name: str, revision: str | None, file: str, online: bool) -> tuple[str, str | None]:
    """Replace a branch by its commit in the local cache. Only if there is none is the hub asked."""
    if folder := local_folder(name):
        return str(folder), None
    if not is_commit(revision) and (folder := folder_at_hand(name, revision)):
        return name, folder.name
    if online:
        with suppress(InputError):
            revision = commit_of(name, revision, online, file)
    return name, revision


def _identity(checkpoint: Checkpoint, source: Source) -> dict[str, Any]:
    """Identify a local model by its content, wherever it lies, and one on the hub by its commit."""

    def known(name: str, revision: str | None, key: str, weights: str) -> dict[str, Any]:
        if folder := local_folder(name):
            return {key: folder_hash(folder, source.trust_remote_code, file_hash, weights)}
        return {"id": name, "revision": revision}

    identity = known(source.name, source.revision, "weights_sha256", "all")
    if source.base:
        identity["base"] = known(source.base, source.base_revision, "weights_sha256", "all")
    if source.tokenizer:
        identity["tokenizer"] = known(source.tokenizer, source.tokenizer_revision, "sha256", "none")
    return identity | checkpoint.model_dump(include={"dtype", "trust_remote_code", "ablate"}, exclude_none=True)


def _parameters(source: Source, identity: dict[str, Any], online: bool = True) -> int | None:
    """Count a checkpoint's parameters. Unless ``online``, None if its description is not at hand."""

    def count() -> int | None:
        at_hand = folder_at_hand(source.base, source.base_revision) if source.base else folder_at_hand(*source[:2])
        return import_module(SURVEY).parameters(source) if online or at_hand else None

    answer: int | None = remembered([identity, code_version([SURVEY]), "parameters"], count)
    return answer


def _billions_in_name(name: str) -> float:
    """Read a size such as 13b, 135M or 8x7B."""
    size = re.search(r"(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z])", name.lower())
    if not size:
        return UNKNOWN_BILLIONS
    return int(size[1] or 1) * float(size[2]) / (1000 if size[3] == "m" else 1)


def weights_of(checkpoint: Checkpoint, config: Config) -> Weights:
    source, hardware = _source(checkpoint), config.hardware
    identity = _identity(checkpoint, source)
    return Weights(
        checkpoint.name, checkpoint.id, identity, source, checkpoint.sweep, hardware.device, hardware.chunk_size
    )


class Checkpoints:
    """The language models, by name."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._entries = {checkpoint.name: checkpoint for checkpoint in config.dynamics.checkpoints}
        self.weights = {name: weights_of(checkpoint, config) for name, checkpoint in self._entries.items()}
        self.size = cache(self._size)
        self.guessed: set[str] = set()  # those whose size came from their name

    def billions(self, name: str) -> float:
        """Its billions of parameters: as configured, or else counted, or else guessed from its name."""
        checkpoint, source = self._entries[name], self.weights[name].source
        whole = source.base or checkpoint.id
        if checkpoint.billions:
            return checkpoint.billions
        if folder := local_folder(whole):
            return stored_parameters(folder) / 1e9
        with suppress(InputError):
            if size := self.size(name):
                return size / 1e9
        self.guessed.add(name)
        return _billions_in_name(whole)

    def place_in_sweep(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """The fields of a run that say where its checkpoint stands in a sweep."""
        if checkpoint.sweep is None:
            return {}
        if checkpoint.step is not None:
            return {"sweep": checkpoint.sweep, "step": checkpoint.step}
        size = self.size(checkpoint.name)
        sizes = [self.size(member.name) for member in self._config.dynamics.sweeps[checkpoint.sweep]]
        if size and sizes.count(size) > 1:
            raise InputError(f"members of the sweep {checkpoint.sweep} are of one size; give each its training step")
        return {"sweep": checkpoint.sweep, "size": size}

    def ablation(self, checkpoint: Checkpoint, system: str) -> dict[str, Any]:
        """The fields of a run that say which heads its checkpoint lacks, and which checkpoint has them all."""
        if checkpoint.ablate:
            ablation = Ablation.parse(checkpoint.ablate)
            intact = self._intact(checkpoint, system)
            return {"ablation": ablation.kind, "ablated_heads": ablation.count, "intact": intact}
        ablated = [each for each in self._entries.values() if each.ablate and each.reads(system)]
        is_compared = any(self._intact(each, system) == checkpoint.name for each in ablated)
        return {"intact": checkpoint.name} if is_compared else {}

    def _intact(self, ablated: Checkpoint, system: str) -> str:
        """Name the checkpoint that has the same weights and all its heads, and reads the same prompts, if any does."""

        def reading(checkpoint: Checkpoint) -> tuple[Any, ...]:
            identity = self.weights[checkpoint.name].identity | {"ablate": None}
            return identity, self._config.dynamics.first_format(checkpoint), checkpoint.sweep

        intact = (each for each in self._entries.values() if not each.ablate and each.reads(system))
        return next((each.name for each in intact if reading(each) == reading(ablated)), "")

    def _size(self, name: str) -> int | None:
        return _parameters(self.weights[name].source, self.weights[name].identity, online=False)
