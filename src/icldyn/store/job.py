"""What every script does around its own work: check the inputs, look in the cache, and write the result's record."""

import gc
import json
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.messages import logging_to
from icldyn.store.atomic import link
from icldyn.store.cache import Cache, Entry
from icldyn.store.code import changed_modules, code_hashes, reread_code
from icldyn.store.environment import describe_job
from icldyn.store.hashes import canonical, hash_file, hash_value
from icldyn.store.records import Facts, ResultsFolder, Settings, hash_of, key_of, model_work, path_of
from icldyn.store.seals import Record
from icldyn.store.user_code import UsersCode, outdated_by, recording
from icldyn.store.workflow_run import Claim

log = logging.getLogger(__name__)

Files = Sequence[str | Sequence[str]]  # each item becomes one argument of the work: a path, or a list of paths
Work = Callable[..., Facts | None]  # takes the files to read, then the files to write, then the settings by keyword


@contextmanager
def job_of(snakemake: Any) -> Iterator["Job"]:
    """Yield the ``Job`` of a script. Its rule must have the input ``stamp``, the param ``code``, and a log."""
    # Collect garbage rarely. At the usual threshold, importing torch and transformers takes twice as long.
    gc.set_threshold(200_000)
    with logging_to(snakemake.log[0]), _offline():
        yield Job(snakemake.input.stamp, snakemake.params.code)
    gc.freeze()  # the process is about to end, so a last collection would be wasted


@contextmanager
def _offline() -> Iterator[None]:
    """Keep the Hugging Face client off the network.

    A cluster's node may have no network, so the rule ``fetch_weights`` downloads beforehand.
    """
    added = {name: "1" for name in ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_PROGRESS_BARS") if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


class Job:
    """One job of a rule. It makes one result for each call of ``make``, usually one for each seed.

    ``stamp`` and ``code`` are the rule's ``RUN.stamp`` and ``RUN.code(...)``.
    """

    def __init__(self, stamp: str | Path, code: dict[str, Any]) -> None:
        self._claim = Claim(stamp)
        self._claim.confirm()
        self.outdir = self._claim.outdir
        self._stage = code["stage"]
        self._code = code_hashes(code["modules"])
        self._folder = ResultsFolder(self.outdir)
        self._cache = Cache(self.outdir)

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
        """Put one result under its plain names, and write its record. It is computed only if the cache lacks it.

        To compute the result, this calls ``work(*reads, *writes, **settings)``, with the paths of ``writes`` moved
        into a workspace. What ``work`` returns becomes the record's facts.

        The result's key is a hash of the settings, the code, and the ``input_hash`` of each input. ``input_hash`` may
        hash only the part of an input that the work uses. If the work runs ``users_code``, the files that this code
        reads go into the record. With ``cached=False``, the result is not added to the cache.
        """
        settings = json.loads(canonical(settings))  # as the record will hold them: a tuple becomes a list
        outputs = [self._plain_name(file) for file in _flatten(writes)]
        self._check_against_manifest(outputs[0], settings)
        description = self._describe_result(_flatten(reads), settings, input_hash)
        key = description["key"]
        # A stopped training resumes from its workspace, but must start afresh if the user's code gives other numbers.
        workspace_key = hash_value([key, users_code.trial_hash]) if users_code else key
        workspace = self._cache.workspace(self._stage, workspace_key, outputs[0])

        entry = self._cache.find(self._stage, key)
        if entry and (self._is_forced(outputs[0], entry.record) or outdated_by(entry.record, users_code)):
            entry = None
        is_cache_hit = entry is not None and self._place(entry, description, outputs)
        if not is_cache_hit:
            level = logging.INFO if model_work(settings) else logging.DEBUG
            log.log(level, "computing %s", outputs[0])
            read_arguments = _as_arguments(reads, Path)
            write_arguments = _as_arguments(writes, lambda file: workspace / self._plain_name(file))
            outcome = self._compute(partial(work, *read_arguments, *write_arguments, **settings), users_code)
            hashes = {name: hash_file(workspace / name) for name in outputs}
            entry = Entry(description | {"outputs": hashes} | outcome, [workspace / name for name in outputs])
            if cached:
                self._cache.add(entry)
            self._place(entry, description, outputs)
        shutil.rmtree(workspace, ignore_errors=True)

    def _plain_name(self, file: str) -> str:
        return Path(file).relative_to(self.outdir).as_posix()

    def _check_against_manifest(self, output: str, settings: Settings) -> None:
        """Stop if the settings or the code have been edited since the workflow started.

        Snakemake would otherwise note the old settings and code for a result that was made with the new ones.
        """
        manifest = self._claim.manifest
        if output not in manifest["settings"]:
            raise InputError(f"{output} is not among the files that the study names")
        if manifest["settings"][output] != hash_value(settings):
            raise InputError(f"the settings of {output} changed after the workflow started; run the workflow again")
        if not self._code.items() <= manifest["code"].items():
            raise self._code_changed_error()

    def _code_changed_error(self) -> InputError:
        return InputError(
            f"the code of the stage {self._stage} changed after the workflow started; run the workflow again"
        )

    def _describe_result(self, inputs: list[str], settings: Settings, input_hash: Callable[[Path], str]) -> Record:
        """Check a result's inputs, and give the fields of its record that are known before it is computed."""
        input_records = [self._checked_record(file) for file in inputs]
        input_hashes = [input_hash(Path(file)) for file in inputs]
        return {
            "stage": self._stage,
            "key": key_of(self._stage, settings, self._code, input_hashes),
            "params": settings,
            "settings": hash_value(settings),
            "code": {"version": hash_value(self._code), "modules": self._code},
            "read": input_hashes,
            "inputs": {path_of(record): {"sha256": hash_of(record)} for record in input_records},
        }

    def _checked_record(self, file: str) -> Record:
        """Give an input's record. Stop unless the file matches the record, and has the settings in the manifest."""
        name = self._plain_name(file)
        record = self._folder.maker(name)
        if not record:
            raise InputError(f"{file} has no valid record of how it was made. Delete it, and run the workflow again")
        if not self._folder.matches(name, record["outputs"][name]):
            raise InputError(
                f"{file} was edited or damaged after it was made. Move it away, and run the workflow again"
            )
        if self._claim.manifest["settings"].get(path_of(record)) != record["settings"]:
            raise InputError(
                f"{file} was made with other settings than the configuration gives it. Delete it, and run the "
                "workflow again"
            )
        return record

    def _is_forced(self, output: str, record: Record) -> bool:
        """Whether ``--forcerun`` asks for a cached result to be computed again.

        A result that this workflow run has already computed is not forced, so a retried job keeps what it finished.
        """
        manifest = self._claim.manifest
        return output in manifest["forced"] and record["run"].get("started") != manifest["started"]

    def _compute(self, work: Callable[[], Facts | None], users_code: UsersCode | None) -> Record:
        """Do the work, and give the remaining fields of its record: the facts, and where and when it ran."""
        self._refuse_edited_code()
        began = time.monotonic()
        with recording(users_code) as users_code_facts:
            facts = work() or {}
        self._refuse_edited_code()  # again, because the work imports modules as it goes
        device = facts.pop("device", "cpu")
        job = describe_job(time.monotonic() - began, device)
        return {"facts": facts | users_code_facts, "run": job | {"started": self._claim.manifest["started"]}}

    def _refuse_edited_code(self) -> None:
        reread_code()
        if changed_modules(self._code):
            raise self._code_changed_error()

    def _place(self, entry: Entry, description: Record, outputs: list[str]) -> bool:
        """Link an entry's files under the plain names ``outputs``, and write their record.

        The entry may have been computed under other names: renaming a checkpoint, for example, changes no key.

        Returns whether the linked files match the record. They may not, if another job has replaced the cache's entry
        since it was found.
        """
        self._claim.confirm()
        self._delete_dropped_outputs(outputs)
        hashes = dict(zip(outputs, entry.record["outputs"].values(), strict=True))
        self._folder.write_record(entry.record | description | {"outputs": hashes})
        placed = [self.outdir / name for name in outputs]
        for source, target in zip(entry.files, placed, strict=True):
            link(source, target)
        return Entry(entry.record, placed).is_intact()

    def _delete_dropped_outputs(self, outputs: list[str]) -> None:
        """Delete the files that a result's previous record lists and ``outputs`` does not, unless they were edited.

        An example is a training's snapshot that is no longer asked for. It would be left with no record.
        """
        previous = self._folder.find(outputs[0])
        if not previous:
            return
        for name, sha256 in previous["outputs"].items():
            if name not in outputs and self._folder.matches(name, sha256):
                (self.outdir / name).unlink()


def _flatten(files: Files) -> list[str]:
    flat = []
    for item in files:
        flat += [item] if isinstance(item, str) else list(item)
    return flat


def _as_arguments(files: Files, locate: Callable[[str], Path]) -> list[Path | list[Path]]:
    """Apply ``locate`` to each file, and keep the lists as lists."""
    return [locate(item) if isinstance(item, str) else [locate(file) for file in item] for item in files]
