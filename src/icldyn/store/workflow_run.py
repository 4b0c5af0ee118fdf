"""One run of the workflow, and what Snakemake cannot see by itself.

Snakemake compares each job's params with its notes in the working folder. It cannot tell that those notes are lost or
belong to other results, that a killed run has left a job behind, or that a file was edited while a job waited. Nor
does it see what a user's code reads, or a replaced input once a copy has changed the files' times.
"""

import atexit
import json
import os
import secrets
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.store.atomic import write_text
from icldyn.store.cache import CACHE
from icldyn.store.code import all_scripts, code_hashes, code_version, script_module
from icldyn.store.hashes import hash_value
from icldyn.store.lock import lock
from icldyn.store.records import DOWNLOADS, JOBS, MANIFEST, ResultsFolder, Settings
from icldyn.store.seals import Record, write_sealed
from icldyn.store.user_code import UsersCode, outdated_by

NOTES = Path(".snakemake/icldyn")
_LAST_WRITER = "last_run"  # in a folder of notes or of jobs: when the run began that last wrote the results
_HIDDEN_CHANGES = "hidden_changes"  # in a folder of notes: those for which the stamp has been renewed


def refuse_unusable_folder(outdir: Path, command: str | None = None) -> None:
    """Stop if a run would destroy something: Snakemake deletes a job's outputs before the job starts.

    ``command`` is the command that writes the folder, or None for the workflow.
    """
    if outdir.exists() and not outdir.is_dir():
        raise InputError(f"outdir: {outdir} is a file, not a folder")
    folder = ResultsFolder(outdir)
    manifest = folder.manifest
    if manifest and manifest["config"].get("command") != command:
        owner = manifest["config"].get("command", "the workflow")
        raise InputError(f"{outdir} holds the results of {owner}; choose another folder")
    if not (outdir / CACHE).is_dir() and folder.records:
        raise InputError(f"{outdir} has results, but not their cache {CACHE}. To fill it, run: icldyn keep {outdir}")
    if not (manifest or command or folder.records):
        entries = (entry for entry in outdir.glob("[!.]*") if entry.name != DOWNLOADS)
        foreign = (file for entry in entries for file in (entry, *entry.rglob("[!.]*")) if not file.is_dir())
        file = next(foreign, None)
        if file:
            raise InputError(f"outdir: {outdir} holds {file}, and no results. Choose an empty or a new folder")


class WorkflowRun:
    """Every rule reads its ``stamp``. Renewing that makes all jobs run once more, and find their work in the cache."""

    def __init__(self, outdir: Path, notes: Path = NOTES) -> None:
        self.outdir = outdir
        self._notes = notes / hash_value(str(outdir))[:12]
        self.stamp = self._notes / "stamp"
        # The output of the rule write_manifest. Its name is new each time, so that no other run's stands for it.
        self.manifest_written = self._notes / f"manifest_written-{secrets.token_hex(4)}"
        self._folder = ResultsFolder(outdir)
        self._manifest: Record = {}

    @staticmethod
    def code(stage: str, *modules: str) -> dict[str, Any]:
        """A rule's param for its script, what that imports, and the ``modules`` that it imports by name."""
        names = [script_module(stage), *modules]
        return {"stage": stage, "modules": names, "version": code_version(names)[:16]}

    def prepare(
        self, about: Record, files: dict[str, Settings], modules: list[str], users_code: dict[str, UsersCode]
    ) -> None:
        """In Snakemake's main process, fix the manifest that this run's jobs are held to. It changes no result.

        ``files`` has the settings of every file that the configuration names, and ``modules`` are those that scripts
        import by name. ``users_code`` has the user's code behind each file that has any.
        """
        last = self._folder.manifest["started"] if self._folder.manifest else 0
        started = max(time.time_ns(), last + 1, _last_writer(self.outdir / JOBS) + 1)  # even if this clock is behind
        self._manifest = about | {
            "started": started,
            "settings": {path: hash_value(settings) for path, settings in files.items()},
            "code": code_hashes([*all_scripts(), *modules]),
            "requested": [],
            "forced": [],
        }
        self._write_draft()
        atexit.register(_draft_file(self._notes).absolute().unlink, missing_ok=True)
        knows_these_results = last and last == _last_writer(self._notes) and self.stamp.exists()
        hidden, noted = self._hidden_changes(users_code), self._notes / _HIDDEN_CHANGES
        if not knows_these_results or not hidden <= set(_read(noted).split()):
            write_text(self.stamp, secrets.token_hex(8))
        write_text(noted, "\n".join(sorted(hidden)))

    def _write_draft(self) -> None:
        os.environ[_draft_variable(self._notes)] = str(self._manifest["started"])
        write_text(_draft_file(self._notes), json.dumps({"outdir": str(self.outdir), "manifest": self._manifest}))

    def _hidden_changes(self, users_code: dict[str, UsersCode]) -> set[str]:
        """Give a hash for each file that must be made again, though neither its params nor the files' times show it."""
        changes = {path: self._hidden_change(path, users_code.get(path)) for path in self._manifest["settings"]}
        return {hash_value([path, self._time_of(path), change]) for path, change in changes.items() if change}

    def _hidden_change(self, path: str, users_code: UsersCode | None) -> str:
        record, made = self._folder.find(path), self._time_of(path)
        if not record:
            return "it has no sound record" if made else ""
        if record["settings"] != self._manifest["settings"][path]:
            return ""
        for name in self._folder.replaced_inputs(record):
            if 0 < self._time_of(name) <= made:
                return f"{name} was replaced, and is no newer"
        return outdated_by(record, users_code)

    def _time_of(self, path: str) -> int:
        """When a file was last changed, or 0 if it is missing."""
        try:
            return (self.outdir / path).stat().st_mtime_ns
        except FileNotFoundError:
            return 0

    def is_configured(self, files: Iterable[str]) -> bool:
        """Whether the configuration names any of these files."""
        return any(name in self._manifest["settings"] for name in self.names(files))

    def version(self) -> str:
        """Hash the settings and code of every file that the configuration names."""
        return _version(self._manifest)

    def lock(self) -> None:
        """Hold the results folder until this process ends."""
        self._lock = lock(self.outdir)

    def begin(self, requested: Iterable[str], forced: Iterable[str] = ()) -> None:
        """Write the manifest, with the files that this run is to make, and those that it must compute afresh."""
        named = self._manifest["settings"]
        self._manifest["requested"] = [path for path in requested if path in named]
        self._manifest["forced"] = list(forced)
        self._write_draft()
        Claim(self.stamp).confirm()

    def names(self, files: Iterable[str]) -> list[str]:
        """Name the files of the results among these as records do: from the results folder."""
        paths = [Path(file) for file in files]
        return [path.relative_to(self.outdir).as_posix() for path in paths if path.is_relative_to(self.outdir)]

    def inputs_of_target(self, paths: list[str]) -> list[Path]:
        """List a target's files, and the rule ``write_manifest`` if the folder's manifest has other settings."""
        files = [self.outdir / path for path in paths]
        is_written = self._folder.manifest and _version(self._folder.manifest) == self.version()
        return files if is_written else [*files, self.manifest_written]


class Claim:
    """A job's right to write the results folder, which lasts until a later run takes the folder over."""

    def __init__(self, stamp: str | Path) -> None:
        self._notes = Path(stamp).parent
        try:
            draft = json.loads(_draft_file(self._notes).read_bytes())
        except (KeyError, FileNotFoundError):
            raise InputError("the run that started this job has ended, or did not pass on its environment") from None
        self.outdir, self.manifest = Path(draft["outdir"]), draft["manifest"]

    def confirm(self) -> None:
        """Stop if a later run has taken over. The first to call this in a run writes the manifest."""
        started, last = self.manifest["started"], _last_writer(self.outdir / JOBS)
        if last > started:
            raise InputError(f"a later run has taken over {self.outdir}")
        if last < started:
            (self.outdir / CACHE).mkdir(parents=True, exist_ok=True)
            write_sealed(self.outdir / MANIFEST, "manifest", self.manifest)
            write_text(self._notes / _LAST_WRITER, str(started))
            write_text(self.outdir / JOBS / _LAST_WRITER, str(started))


def _version(manifest: Record) -> str:
    return hash_value([manifest.get("settings"), manifest.get("code")])


def _draft_variable(notes: Path) -> str:
    """A cluster's job reads the Snakefile again, perhaps hours later, so it learns its run from the environment."""
    return f"ICLDYN_RUN_{notes.name}"


def _draft_file(notes: Path) -> Path:
    return notes / f"{os.environ[_draft_variable(notes)]}.json"


def _last_writer(folder: Path) -> int:
    return int(_read(folder / _LAST_WRITER) or 0)


def _read(note: Path) -> str:
    return note.read_text() if note.exists() else ""
