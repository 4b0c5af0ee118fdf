"""One workflow run, and the checks that Snakemake cannot make by itself.

Snakemake decides what to rerun from the files' times and from its metadata in ``.snakemake/``. That misses four cases:

- The metadata is lost, or describes other results than the folder now holds.
- A file that a user's code reads has changed, or an input was replaced and a copy has since reset the files' times.
- A killed workflow run has left a job behind, which would overwrite a later workflow run's results.
- The settings or the code were edited while a job waited in a queue.

For the first two, ``WorkflowRun`` renews the *stamp*, a file that is an input of every rule. All jobs then run again,
and those whose results are up to date find them in the cache. For the last two, each job holds a ``Claim``.

The stamp lies in a folder of *notes* under ``.snakemake/``, so a new one is made if that folder is lost. The notes
also hold a *draft* of the manifest, from which jobs learn about their workflow run. A workflow run is identified by the
time at which it started, in nanoseconds.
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

NOTES = Path(".snakemake/icldyn")  # has a folder of notes for each results folder
# This file has the start time of the workflow run that last wrote the results. There is one copy in the notes, and
# one in the results' folder of jobs.
_LAST_WRITER = "last_run"
# This file, in the notes, lists the changes that Snakemake cannot see, once the stamp has been renewed for them.
_HIDDEN_CHANGES = "hidden_changes"


def refuse_unusable_folder(outdir: Path, command: str | None = None) -> None:
    """Stop if writing results to this folder could destroy something.

    Snakemake deletes a job's outputs before the job starts. So the folder must not hold other people's files, another
    command's results, or results that the cache has no copy of. ``command`` is the command that is about to write the
    folder, such as "icldyn pdf", or None for the workflow.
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
    if manifest or command or folder.records:
        return
    if file := _first_visible_file(outdir):
        raise InputError(f"outdir: {outdir} holds {file}, and no results. Choose an empty or a new folder")


def _first_visible_file(outdir: Path) -> Path | None:
    """Find any file in a folder or below it, apart from hidden files and the downloads of the authors' files."""
    for entry in outdir.glob("[!.]*"):
        if entry.name == DOWNLOADS:
            continue
        for path in (entry, *entry.rglob("[!.]*")):
            if not path.is_dir():
                return path
    return None


class WorkflowRun:
    """One call of Snakemake on one results folder. The rules know it as ``RUN``.

    Snakemake's main process calls ``prepare`` as it reads the Snakefile, and ``lock`` and ``begin`` before the first
    job. A dry run only prepares.
    """

    def __init__(self, outdir: Path, notes: Path = NOTES) -> None:
        self.outdir = outdir
        self._notes = notes / hash_value(str(outdir))[:12]
        self.stamp = self._notes / "stamp"
        # The output of the rule write_manifest. Its name is random, so a file from another workflow run cannot make
        # Snakemake skip the rule.
        self.manifest_written = self._notes / f"manifest_written-{secrets.token_hex(4)}"
        self._folder = ResultsFolder(outdir)
        self._manifest: Record = {}

    @staticmethod
    def code(stage: str, *modules: str) -> dict[str, Any]:
        """Make a rule's param ``code``, which changes when the stage's script or anything that it imports changes.

        ``modules`` are those that the script imports by a name in its settings, which its source does not show.
        """
        names = [script_module(stage), *modules]
        return {"stage": stage, "modules": names, "version": code_version(names)[:16]}

    def prepare(
        self, about: Record, files: dict[str, Settings], modules: list[str], users_code: dict[str, UsersCode]
    ) -> None:
        """Draft this workflow run's manifest, and renew the stamp if need be. This changes no result.

        ``about`` has the manifest's fields ``config`` and ``runs``. ``files`` has the settings of every result that the
        configuration names, and ``users_code`` has the user's code behind each result that has any. ``modules`` are
        those that scripts import by name.
        """
        previous_start = self._folder.manifest["started"] if self._folder.manifest else 0
        # Later than every earlier workflow run, even if this machine's clock is behind.
        started = max(time.time_ns(), previous_start + 1, _last_writer(self.outdir / JOBS) + 1)
        self._manifest = about | {
            "started": started,
            "settings": {path: hash_value(settings) for path, settings in files.items()},
            "code": code_hashes([*all_scripts(), *modules]),
            "requested": [],  # ``begin`` fills in these two
            "forced": [],
        }
        self._write_draft()
        atexit.register(_draft_file(self._notes).absolute().unlink, missing_ok=True)

        notes_match_results = previous_start != 0 and previous_start == _last_writer(self._notes)
        hidden_changes = self._hidden_changes(users_code)
        known_changes = set(_read_if_exists(self._notes / _HIDDEN_CHANGES).split())
        if not notes_match_results or not self.stamp.exists() or hidden_changes - known_changes:
            write_text(self.stamp, secrets.token_hex(8))
        write_text(self._notes / _HIDDEN_CHANGES, "\n".join(sorted(hidden_changes)))

    def _write_draft(self) -> None:
        os.environ[_draft_variable(self._notes)] = str(self._manifest["started"])
        write_text(_draft_file(self._notes), json.dumps({"outdir": str(self.outdir), "manifest": self._manifest}))

    def _hidden_changes(self, users_code: dict[str, UsersCode]) -> set[str]:
        """Give a hash for each result that must be made again for a reason that Snakemake cannot see."""
        hashes = set()
        for path in self._manifest["settings"]:
            if change := self._hidden_change(path, users_code.get(path)):
                hashes.add(hash_value([path, self._modified_at(path), change]))
        return hashes

    def _hidden_change(self, path: str, users_code: UsersCode | None) -> str:
        """Say why a result must be made again, if neither its params nor the files' times show it. Else give ""."""
        record = self._folder.find(path)
        modified_at = self._modified_at(path)
        if not record:
            return "it has no sound record" if modified_at else ""
        if record["settings"] != self._manifest["settings"][path]:
            return ""  # Snakemake sees that the params have changed
        for name in self._folder.replaced_inputs(record):
            if 0 < self._modified_at(name) <= modified_at:
                return f"{name} was replaced, and is no newer"
        return outdated_by(record, users_code)

    def _modified_at(self, path: str) -> int:
        """Give a file's modification time in nanoseconds, or 0 if the file is missing."""
        try:
            return (self.outdir / path).stat().st_mtime_ns
        except FileNotFoundError:
            return 0

    def is_configured(self, files: Iterable[str]) -> bool:
        """Whether the configuration names any of these files."""
        return any(name in self._manifest["settings"] for name in self.names(files))

    def version(self) -> str:
        """Hash the settings and code of every result that the configuration names."""
        return _version(self._manifest)

    def lock(self) -> None:
        """Lock the results folder until this process ends."""
        self._lock = lock(self.outdir)

    def begin(self, requested: Iterable[str], forced: Iterable[str] = ()) -> None:
        """Write the manifest to the results folder.

        ``requested`` are the files that this workflow run is to make. ``forced`` are the files that it must compute
        even if the cache has them.
        """
        configured = self._manifest["settings"]
        self._manifest["requested"] = [path for path in requested if path in configured]
        self._manifest["forced"] = list(forced)
        self._write_draft()
        Claim(self.stamp).confirm()

    def names(self, files: Iterable[str]) -> list[str]:
        """Make these paths relative to the results folder, as records have them. Paths outside it are dropped."""
        paths = [Path(file) for file in files]
        return [path.relative_to(self.outdir).as_posix() for path in paths if path.is_relative_to(self.outdir)]

    def inputs_of_target(self, paths: list[str]) -> list[Path]:
        """List the inputs of a target's rule: these results, and the output of ``write_manifest`` if it is needed.

        That rule is needed when the folder's manifest has other settings or code. The results may all be up to date,
        and with no job to run, Snakemake would leave the old manifest in place.
        """
        files = [self.outdir / path for path in paths]
        if self._folder.manifest and _version(self._folder.manifest) == self.version():
            return files
        return [*files, self.manifest_written]


class Claim:
    """A job's right to write the results folder. It lasts until a later workflow run takes the folder over.

    ``manifest`` is the manifest of the job's own workflow run, which is read from the draft beside the ``stamp``.
    """

    def __init__(self, stamp: str | Path) -> None:
        self._notes = Path(stamp).parent
        try:
            draft = json.loads(_draft_file(self._notes).read_bytes())
        except (KeyError, FileNotFoundError):
            raise InputError(
                "the workflow run that started this job has ended, or did not pass its environment variables to the job"
            ) from None
        self.outdir = Path(draft["outdir"])
        self.manifest = draft["manifest"]

    def confirm(self) -> None:
        """Stop if a later workflow run has taken the folder over.

        The first call in a workflow run takes the folder over from earlier ones, and writes the manifest.
        """
        started = self.manifest["started"]
        last_writer = _last_writer(self.outdir / JOBS)
        if last_writer > started:
            raise InputError(f"a later workflow run has taken over {self.outdir}")
        if last_writer < started:
            (self.outdir / CACHE).mkdir(parents=True, exist_ok=True)
            write_sealed(self.outdir / MANIFEST, "manifest", self.manifest)
            write_text(self._notes / _LAST_WRITER, str(started))
            write_text(self.outdir / JOBS / _LAST_WRITER, str(started))


def _version(manifest: Record) -> str:
    return hash_value([manifest.get("settings"), manifest.get("code")])


def _draft_variable(notes: Path) -> str:
    """Name the environment variable that holds the start time of a job's workflow run.

    A cluster's job reads the Snakefile again, perhaps hours later, when another workflow run may have started. Only
    its environment can tell it which one it belongs to.
    """
    return f"ICLDYN_RUN_{notes.name}"


def _draft_file(notes: Path) -> Path:
    started = os.environ[_draft_variable(notes)]
    return notes / f"{started}.json"


def _last_writer(folder: Path) -> int:
    """Read when the workflow run started that last wrote the results, according to this folder. 0 means never."""
    text = _read_if_exists(folder / _LAST_WRITER)
    return int(text) if text else 0


def _read_if_exists(file: Path) -> str:
    return file.read_text() if file.exists() else ""
