"""What every script does around its science: check what it reads, reuse what was computed before, leave a record."""

import gc
import json
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.messages import logging_to
from icldyn.store.atomic import link
from icldyn.store.cache import Cache, Entry
from icldyn.store.code import changed_modules, code_hashes, reread_code
from icldyn.store.environment import describe_run
from icldyn.store.hashes import canonical, hash_file, hash_value
from icldyn.store.records import Facts, ResultsFolder, Settings, hash_of, key_of, model_work, path_of
from icldyn.store.seals import Record
from icldyn.store.user_code import UsersCode, outdated_by, recording
from icldyn.store.workflow_run import Claim

log = logging.getLogger(__name__)

Files = Sequence[str | Sequence[str]]  # each item is one argument of the work: a file, or a list of files
Work = Callable[..., Facts | None]  # takes the files to read, then those to write, and its settings by keyword


@contextmanager
def job_of(snakemake: Any) -> Iterator["Job"]:
    """Run a script's block as the job of a rule that has the input ``stamp``, the param ``code``, and a log."""
    gc.set_threshold(200_000)  # collecting while torch and transformers are imported would double that wait
    with logging_to(snakemake.log[0]), _offline():
        yield Job(snakemake.input.stamp, snakemake.params.code)
    gc.freeze()  # nor is there any point in collecting on the way out


@contextmanager
def _offline() -> Iterator[None]:
    """Keep the hub's client off the network. The rule fetch_weights downloads, since a node may have no network."""
    added = {name: "1" for name in ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_PROGRESS_BARS") if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


class Job:
    def __init__(self, stamp: str | Path, code: dict[str, Any]) -> None:
        self._claim = Claim(stamp)
        self._claim.confirm()
        self.outdir = self._claim.outdir
        self._stage, self._code = code["stage"], code_hashes(code["modules"])
        self._folder, self._cache = ResultsFolder(self.outdir), Cache(self.outdir)

    def make(
        self,
        work: Work,
        reads: Files,
        writes: Files,
        settings: Settings,
        *,
        input_hash: Callable[[Path], str] = hash_file,
        users_code: UsersCode | None = None,
        cached: bool = True,
    ) -> None:
        """Put one result under its plain names, with its record. It is computed only if the cache lacks it.

        Its key is a hash of the settings, the code and each input. ``input_hash`` may hash just the part of an input
        that the work uses. What ``users_code`` reads is watched, and goes into the record.
        """
        settings = json.loads(canonical(settings))
        outputs = [self._name(file) for file in _flat(writes)]
        self._refuse_edits(outputs[0], settings)
        makers = [self._checked_maker(file) for file in _flat(reads)]
        read = [input_hash(Path(file)) for file in _flat(reads)]
        key = key_of(self._stage, settings, self._code, read)
        # A stopped training goes on from its workspace, but not once the user's code gives other numbers.
        work_key = hash_value([key, users_code.gave]) if users_code else key
        workspace = self._cache.workspace(self._stage, work_key, outputs[0])
        about = {
            "stage": self._stage,
            "key": key,
            "params": settings,
            "settings": hash_value(settings),
            "code": {"version": hash_value(self._code), "modules": self._code},
            "read": read,
            "inputs": {path_of(maker): {"sha256": hash_of(maker)} for maker in makers},
        }

        entry = self._cache.find(self._stage, key)
        if entry and (self._is_forced(outputs[0], entry.record) or outdated_by(entry.record, users_code)):
            entry = None
        is_placed = entry is not None and self._place(entry, about, outputs)
        if not is_placed:
            log.log(logging.INFO if model_work(settings) else logging.DEBUG, "computing %s", outputs[0])
            arguments = [*_mapped(reads, Path), *_mapped(writes, lambda file: workspace / self._name(file))]
            files = [workspace / name for name in outputs]
            outcome = self._computed(lambda: work(*arguments, **settings), users_code)
            entry = Entry(about | {"outputs": dict(zip(outputs, map(hash_file, files), strict=True))} | outcome, files)
            if cached:
                self._cache.add(entry)
            self._place(entry, about, outputs)
        shutil.rmtree(workspace, ignore_errors=True)

    def _name(self, file: str) -> str:
        return Path(file).relative_to(self.outdir).as_posix()

    def _refuse_edits(self, output: str, settings: Settings) -> None:
        """Stop unless the settings and the code are those that Snakemake noted when the run began."""
        manifest = self._claim.manifest
        if output not in manifest["settings"]:
            raise InputError(f"{output} is not among the files that the study names")
        if manifest["settings"][output] != hash_value(settings):
            raise InputError(f"the settings of {output} changed after the run began; run the workflow again")
        if not self._code.items() <= manifest["code"].items():
            raise self._code_changed()

    def _code_changed(self) -> InputError:
        return InputError(f"the code of the stage {self._stage} changed after the run began; run the workflow again")

    def _checked_maker(self, file: str) -> Record:
        """The record of an input, which must be as that record says, and have this run's settings."""
        name = self._name(file)
        maker = self._folder.maker(name)
        if not maker:
            raise InputError(f"{file} has no sound record of how it was made. Delete it, and run again")
        if not self._folder.matches(name, maker["outputs"][name]):
            raise InputError(f"{file} was edited or damaged after it was made. Move it away, and run again")
        if self._claim.manifest["settings"].get(path_of(maker)) != maker["settings"]:
            raise InputError(f"{file} was made with other settings than this run's. Delete it, and run again")
        return maker

    def _is_forced(self, output: str, record: Record) -> bool:
        """Whether ``--forcerun`` asks for it. A retry keeps what this run has finished."""
        manifest = self._claim.manifest
        return output in manifest["forced"] and record["run"].get("started") != manifest["started"]

    def _computed(self, work: Callable[[], Facts | None], users_code: UsersCode | None) -> Record:
        """Do the work, and give the parts of its record that say what it found and where it ran."""
        self._refuse_edited_code()
        began = time.monotonic()
        with recording(users_code) as watched:
            facts = work() or {}
        self._refuse_edited_code()  # the work imports modules as it goes
        run = describe_run(time.monotonic() - began, facts.pop("device", "cpu"))
        return {"facts": facts | watched, "run": run | {"started": self._claim.manifest["started"]}}

    def _refuse_edited_code(self) -> None:
        reread_code()
        if changed_modules(self._code):
            raise self._code_changed()

    def _place(self, entry: Entry, about: Record, outputs: list[str]) -> bool:
        """Link the files under these names, which may be new: renaming a checkpoint changes no key.

        Returns whether they are those of the record. Another job may have replaced a cache entry since it was found.
        """
        self._claim.confirm()
        before = self._folder.find(outputs[0])
        for name, sha256 in before["outputs"].items() if before else ():
            if name not in outputs and self._folder.matches(name, sha256):  # it would be left with no record
                (self.outdir / name).unlink()
        hashes = dict(zip(outputs, entry.record["outputs"].values(), strict=True))
        self._folder.write_record(entry.record | about | {"outputs": hashes})
        placed = [self.outdir / name for name in outputs]
        for source, target in zip(entry.files, placed, strict=True):
            link(source, target)
        return Entry(entry.record, placed).is_intact()


def _flat(files: Files) -> list[str]:
    return [file for item in files for file in ([item] if isinstance(item, str) else item)]


def _mapped(files: Files, locate: Callable[[str], Path]) -> list[Path | list[Path]]:
    return [locate(item) if isinstance(item, str) else [*map(locate, item)] for item in files]
