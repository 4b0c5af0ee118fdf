"""Checkpoints as the plan sees them: what identifies each, and what a sweep's members have in common."""

import re
from contextlib import suppress
from importlib import import_module
from typing import Any

from icldyn.config.schema import Checkpoint, Config
from icldyn.errors import InputError
from icldyn.hub import Source, commit_of
from icldyn.model_folder import adapter_folder, base_of, local_folder, require_base
from icldyn.store.code import code_version
from icldyn.store.memo import Memo
from icldyn.store.model_files import folder_hash, stored_parameters
from icldyn.store.records import JOBS

SURVEY = "icldyn.llm.survey"  # imported only when an answer is not on file, since it needs torch
UNKNOWN_BILLIONS = 7.0


def _billions_in_name(name: str) -> float:
    """Such as 13b, 135M or 8x7B."""
    if not (size := re.search(r"(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z])", name.lower())):
        return UNKNOWN_BILLIONS
    return int(size[1] or 1) * float(size[2]) / (1000 if size[3] == "m" else 1)


class Checkpoints:
    """Unless ``online``, the hub is not asked anything: a dry run needs no network."""

    def __init__(self, config: Config, memo: Memo, online: bool) -> None:
        self.config, self.memo, self._online = config, memo, online
        self._sources: dict[str, Source] = {}
        self._identities: dict[str, dict[str, Any]] = {}
        self._billions: dict[str, float] = {}
        self.guessed: set[str] = set()  # those whose size came from their name
        self.notices: dict[str, None] = {}  # in order, each once

    def source(self, checkpoint: Checkpoint) -> Source:
        """With each branch or tag replaced by the commit that it points to."""
        if checkpoint.name not in self._sources:
            model = self._pinned(checkpoint.id, checkpoint.revision, "config.json")
            other = self._pinned(checkpoint.tokenizer, None, "tokenizer_config.json") if checkpoint.tokenizer else ()
            self._sources[checkpoint.name] = self._with_base(Source(*model, checkpoint.trust_remote_code, *other))
        return self._sources[checkpoint.name]

    def _with_base(self, source: Source) -> Source:
        """If it is an adapter, with the model that it was trained on."""
        adapter = None
        with suppress(InputError):  # if the model is needed, the preflight says why it cannot be had
            adapter = adapter_folder(source.name, source.revision, self._online)
        if adapter is None:
            return source
        base, base_revision = base_of(adapter)
        require_base(adapter, base, base_revision, online=False)
        base, base_revision = self._pinned(base, base_revision, "config.json")
        commit = None if local_folder(source.name) else adapter.name
        return source._replace(revision=commit, base=base, base_revision=base_revision)

    def _pinned(self, name: str, revision: str | None, file: str) -> tuple[str, str | None]:
        if folder := local_folder(name):
            return str(folder), None
        with suppress(InputError):  # if the model is needed, the preflight says why it cannot be had
            revision = commit_of(name, revision, self._online, file)
        return name, revision

    def identity(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """A local model is known by its content, wherever it lies, and one on the hub by its commit."""
        if checkpoint.name not in self._identities:
            source = self.source(checkpoint)

            def known(name: str, revision: str | None, key: str, weights: str) -> dict[str, Any]:
                if folder := local_folder(name):
                    return {key: folder_hash(folder, source.trust_remote_code, self.memo.file_hash, weights)}
                return {"id": name, "revision": revision}

            identity = known(source.name, source.revision, "weights_sha256", "all")
            if source.base:
                identity["base"] = known(source.base, source.base_revision, "weights_sha256", "all")
            if source.tokenizer:
                identity["tokenizer"] = known(source.tokenizer, source.tokenizer_revision, "sha256", "none")
            self._identities[checkpoint.name] = identity | checkpoint.model_dump(include={"dtype", "trust_remote_code"})
        return self._identities[checkpoint.name]

    def options(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """Of a task that runs the checkpoint."""
        fetched = f"{JOBS}/models/{checkpoint.name}.json"
        options = {"id": checkpoint.id, "name": checkpoint.name, "sweep": checkpoint.sweep, "fetched": fetched}
        identity, source = self.identity(checkpoint), self.source(checkpoint)
        known = {"identity": identity, "source": source._asdict()}
        local = {"file": source.name} if "weights_sha256" in identity else {}
        return self.config.hardware.model_dump() | options | known | local

    def billions(self, name: str) -> float:
        """Parameters: as configured, or else counted in the model. Only where it cannot be asked, from its name."""
        checkpoint = next(entry for entry in self.config.dynamics.checkpoints if entry.name == name)
        if name not in self._billions:
            whole = self.source(checkpoint).base or checkpoint.id
            if checkpoint.billions:
                self._billions[name] = checkpoint.billions
            elif folder := local_folder(whole):
                self._billions[name] = stored_parameters(folder) / 1e9
            else:
                counted = None
                with suppress(InputError):  # the preflight says why it cannot be had
                    counted = self._ask(checkpoint, "parameters")
                self._billions[name] = counted / 1e9 if counted else _billions_in_name(whole)
                self.guessed |= set() if counted else {name}
        return self._billions[name]

    def reading(self, checkpoint: Checkpoint, system: str, asked: Any, spelled: tuple[Any, ...]) -> tuple[Any, int]:
        """The prompt's format and the number of states. A sweep's members all get the same.

        ``spelled`` is a state's digits, symbols and variables.
        """
        settings, sweep = self.config.dynamics, checkpoint.sweep
        states = settings.states_of(system)
        if sweep is None:
            return asked, states

        def reaches(prompt_format: Any) -> list[Any]:
            answers = [self._ask(member, "reach", prompt_format, *spelled) for member in settings.sweeps[sweep]]
            return [answer for answer in answers if answer]

        if len({found for found, _ in reaches(asked)}) > 1:
            asked = "spaced"
            self.notices[f"sweep {sweep} reads {system} in the format spaced, which suits all its tokenizers"] = None
        held = min([states, *(most for _, most in reaches(asked) if most is not None)])
        if held < 5:
            raise InputError(f"a member of the sweep {sweep} holds only {held} states of {system}")
        if held < states:
            self.notices[f"sweep {sweep} reads the first {held} states of {system}, which all its members hold"] = None
        return asked, held

    def place(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """Where a checkpoint stands in its sweep."""
        if checkpoint.sweep is None:
            return {}
        if checkpoint.step is not None:
            return {"sweep": checkpoint.sweep, "step": checkpoint.step}
        members = self.config.dynamics.sweeps[checkpoint.sweep]
        sizes = {member.name: self._ask(member, "parameters") for member in members}
        if sizes[checkpoint.name] and list(sizes.values()).count(sizes[checkpoint.name]) > 1:
            raise InputError(f"members of the sweep {checkpoint.sweep} are of one size; give each its training step")
        return {"sweep": checkpoint.sweep, "size": sizes[checkpoint.name]}

    def _ask(self, checkpoint: Checkpoint, question: str, *details: Any) -> Any:
        """The answer is noted, so that a cluster job with no network arrives at the same plan."""

        def find() -> Any:
            source = self.source(checkpoint)
            local = local_folder(source.name) and local_folder(source.base or source.name)
            if not local and not self._online:
                notice = f"a real run first asks the members of {checkpoint.sweep} for their sizes and contexts"
                self.notices |= {notice: None} if checkpoint.sweep else {}
                return None
            return getattr(import_module(SURVEY), question)(source, *details)

        return self.memo.answer([self.identity(checkpoint), code_version([SURVEY]), question, details], find)
