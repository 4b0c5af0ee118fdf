"""The configured checkpoints: where each comes from, what identifies it, and how large it is.

A model's *description* is its small files, such as ``config.json``, without its weights.
Only ``download_descriptions`` uses the network. A workflow run calls it first, and a dry run leaves it out.
"""

import re
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from icldyn.config.models import Checkpoint
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.hub import Source, commit_of, is_commit
from icldyn.llm.ablation import Ablation
from icldyn.model_folder import adapter_folder, base_of, local_folder, local_or_cached_folder, require_base
from icldyn.store.code import code_version
from icldyn.store.memo import file_hash, remembered
from icldyn.store.model_files import folder_hash, stored_parameters
from icldyn.store.weights import Weights

# It counts parameters and checks ablations. It needs torch, so it is imported only if an answer is not remembered.
SURVEY_MODULE = "icldyn.llm.survey"
ASSUMED_BILLIONS = 7.0  # of parameters, for a model whose size cannot be counted or read from its name


class Checkpoints:
    """The configured language models. ``weights`` maps each checkpoint's name to its ``Weights``."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._entries = {checkpoint.name: checkpoint for checkpoint in config.dynamics.checkpoints}
        self.weights = {name: weights_of(checkpoint, config) for name, checkpoint in self._entries.items()}
        self.guessed_sizes: set[str] = set()  # the checkpoints whose size `billions` had to guess from their id
        self._parameter_count = cache(self._count_offline)

    def billions(self, name: str) -> float:
        """Return a checkpoint's size in billions of parameters: as configured, or else counted, or else guessed."""
        checkpoint = self._entries[name]
        if checkpoint.billions:
            return checkpoint.billions
        base = self.weights[name].source.base
        model_id = base if base else checkpoint.id  # an adapter is as large as its base model
        if folder := local_folder(model_id):
            return stored_parameters(folder) / 1e9
        with suppress(InputError):
            if count := self._parameter_count(name):
                return count / 1e9
        self.guessed_sizes.add(name)
        return _billions_in_name(model_id)

    def sweep_fields(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """Return the fields of a ``Run`` that place its checkpoint in a sweep, by training step or else by size."""
        if checkpoint.sweep is None:
            return {}
        if checkpoint.step is not None:
            return {"sweep": checkpoint.sweep, "step": checkpoint.step}
        size = self._parameter_count(checkpoint.name)
        sizes = [self._parameter_count(member.name) for member in self._config.dynamics.sweeps[checkpoint.sweep]]
        if size and sizes.count(size) > 1:
            raise InputError(
                f"several members of the sweep {checkpoint.sweep} are of one size, so size cannot order them; "
                "give each member its training step, with step: [...]"
            )
        return {"sweep": checkpoint.sweep, "size": size}

    def ablation_fields(self, checkpoint: Checkpoint, system: str) -> dict[str, Any]:
        """Return the fields of a ``Run`` that pair an ablated checkpoint with the intact one, on this system."""
        if checkpoint.ablate:
            ablation = Ablation.parse(checkpoint.ablate)
            intact = self._intact_version(checkpoint, system)
            return {"ablation": ablation.kind, "ablated_heads": ablation.count, "intact": intact}
        for other in self._entries.values():
            if other.ablate and other.reads(system) and self._intact_version(other, system) == checkpoint.name:
                return {"intact": checkpoint.name}
        return {}

    def _intact_version(self, ablated: Checkpoint, system: str) -> str:
        """Name the checkpoint that differs from an ablated one only in having all its heads, or return ``""``."""

        def apart_from_ablation(checkpoint: Checkpoint) -> tuple[Any, ...]:
            identity = self.weights[checkpoint.name].identity | {"ablate": None}
            return identity, self._config.dynamics.first_format(checkpoint), checkpoint.sweep

        for other in self._entries.values():
            if not other.ablate and other.reads(system) and apart_from_ablation(other) == apart_from_ablation(ablated):
                return other.name
        return ""

    def _count_offline(self, name: str) -> int | None:
        weights = self.weights[name]
        return _count_parameters(weights.source, weights.identity, online=False)


def weights_of(checkpoint: Checkpoint, config: Config) -> Weights:
    """Describe a checkpoint as the jobs that run it are given it."""
    source = _resolve_source(checkpoint)
    return Weights(
        name=checkpoint.name,
        id=checkpoint.id,
        identity=_identity(checkpoint, source),
        source=source,
        sweep=checkpoint.sweep,
        device=config.hardware.device,
        chunk_size=config.hardware.chunk_size,
    )


def download_descriptions(checkpoints: list[Checkpoint]) -> None:
    """Ask the hub for what the local cache lacks: a branch's commit, an adapter's base, and a sweep's sizes.

    A failure is ignored here, since the model may have no work to do. If it has some, ``check_models`` reports the
    failure before the first job.
    """
    for checkpoint in checkpoints:
        with suppress(InputError):
            source = _resolve_source(checkpoint, online=True)
            if checkpoint.sweep and checkpoint.step is None:
                _count_parameters(source, _identity(checkpoint, source), online=True)


def _resolve_source(checkpoint: Checkpoint, online: bool = False) -> Source:
    """Say where a checkpoint's model, tokenizer and base model come from, with each branch replaced by its commit."""
    name, revision = _pin(checkpoint.id, checkpoint.revision, "config.json", online)
    source = Source(name, revision, checkpoint.trust_remote_code)
    if checkpoint.tokenizer:
        tokenizer, tokenizer_revision = _pin(checkpoint.tokenizer, None, "tokenizer_config.json", online)
        source = source._replace(tokenizer=tokenizer, tokenizer_revision=tokenizer_revision)
    adapter = None
    with suppress(InputError):
        adapter = adapter_folder(name, revision, online)
    if adapter is None:
        return source
    base, base_revision = base_of(adapter)
    require_base(adapter, base, base_revision, online=False)
    base, base_revision = _pin(base, base_revision, "config.json", online)
    commit = None if local_folder(name) else adapter.name  # the hub's cache names each folder after its commit
    return source._replace(revision=commit, base=base, base_revision=base_revision)


def _pin(name: str, revision: str | None, required_file: str, online: bool) -> tuple[str, str | None]:
    """Return a model's name and commit. A local folder has no commit.

    A branch stands for its commit in the local cache. The hub is asked only if the cache has none. If that fails too,
    the revision is returned as it was given.
    """
    if folder := local_folder(name):
        return str(folder), None
    if not is_commit(revision):
        cached = local_or_cached_folder(name, revision)
        if cached:
            return name, cached.name
    if online:
        with suppress(InputError):
            revision = commit_of(name, revision, online, required_file)
    return name, revision


def _identity(checkpoint: Checkpoint, source: Source) -> dict[str, Any]:
    """Return what cache keys hold of a checkpoint.

    A model on the hub is identified by its commit. A local model is identified by its content, so that it can be moved.
    """

    def identify(name: str, revision: str | None, with_weights: bool = True) -> dict[str, Any]:
        folder = local_folder(name)
        if not folder:
            return {"id": name, "revision": revision}
        if with_weights:
            return {"weights_sha256": folder_hash(folder, source.trust_remote_code, file_hash, "all")}
        return {"sha256": folder_hash(folder, source.trust_remote_code, file_hash, "none")}

    identity = identify(source.name, source.revision)
    if source.base:
        identity["base"] = identify(source.base, source.base_revision)
    if source.tokenizer:
        identity["tokenizer"] = identify(source.tokenizer, source.tokenizer_revision, with_weights=False)
    return identity | checkpoint.model_dump(include={"dtype", "trust_remote_code", "ablate"}, exclude_none=True)


def _count_parameters(source: Source, identity: dict[str, Any], online: bool) -> int | None:
    """Count a checkpoint's parameters. Offline, return None if the model's description is not on this machine."""

    def count() -> int | None:
        if source.base:
            folder = local_or_cached_folder(source.base, source.base_revision)
        else:
            folder = local_or_cached_folder(source.name, source.revision)
        return import_module(SURVEY_MODULE).parameters(source) if online or folder else None

    parameters: int | None = remembered([identity, code_version([SURVEY_MODULE]), "parameters"], count)
    return parameters


def _billions_in_name(name: str) -> float:
    """Read a size such as 13b, 135M or 8x7B from a model's name, in billions of parameters."""
    match = re.search(r"(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z])", name.lower())
    if not match:
        return ASSUMED_BILLIONS
    experts, number, unit = match.groups(default="1")
    size = int(experts) * float(number)
    return size / 1000 if unit == "m" else size
