"""``icldyn keep``: accepting model work that other code made, and refilling the cache from the plain names.

An edit to the code changes the keys of extractions and trainings, so the next workflow run would compute them again.
If the user judges that the edit cannot change their numbers, ``keep`` adds them to the cache under their new keys.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from icldyn.audit.earlier_models import EarlierModels
from icldyn.store import earlier
from icldyn.store.cache import Cache, Entry
from icldyn.store.code import changed_modules, code_hashes, module_file, script_module
from icldyn.store.hashes import hash_value, matches
from icldyn.store.lock import lock
from icldyn.store.models import codes_hash, values_hash
from icldyn.store.records import ResultsFolder, key_of, model_work, path_of
from icldyn.store.seals import VERSION, Record


@dataclass
class KeepSummary:
    """What ``keep`` did."""

    work: Counter[str] = field(default_factory=Counter)  # how many of "extraction" and of "training" were accepted
    refused: dict[str, str] = field(default_factory=dict)  # for each result that was not accepted, the reason
    modules: set[str] = field(default_factory=set)  # the modules that have changed since the accepted work was made
    cached: int = 0  # how many results the cache lacked, and were added from their plain names


def keep(outdir: Path) -> KeepSummary:
    """Add each extraction and training to the cache, under the key that it has with the installed code.

    This accepts the model work under the plain names. It also accepts what the same code made for other settings, and
    only the cache holds. The cache's work by any other code is left alone, since it had already been superseded.
    """
    folder = ResultsFolder.existing(outdir)
    with lock(outdir):
        return _Keeper(folder).keep()


class _Keeper:
    def __init__(self, folder: ResultsFolder) -> None:
        self._folder = folder
        self._cache = Cache(folder.outdir)
        self._summary = KeepSummary()
        self._earlier_models = EarlierModels(folder.outdir)
        self._entries = list(self._cache.entries())
        self._cached_files: dict[str, Path] = {}  # by their recorded hashes
        for entry in self._entries:
            self._cached_files.update(zip(entry.record["outputs"].values(), entry.files, strict=True))

    def keep(self) -> KeepSummary:
        records = list(self._folder.records.values())
        for record in records:
            self._refill_cache(record)

        by_other_code = [record for record in records if _is_model_work_by_other_code(record)]
        for record in by_other_code:
            if reason := self._accept(record):
                self._summary.refused[path_of(record)] = reason

        code_versions = {record["code"]["version"] for record in by_other_code if not earlier.is_earlier(record)}
        for entry in self._entries:
            if entry.record["code"]["version"] in code_versions and _is_model_work_by_other_code(entry.record):
                self._accept(entry.record)

        self._cache.root.mkdir(exist_ok=True)  # the workflow refuses results that have no cache, even an empty one
        return self._summary

    def _refill_cache(self, record: Record) -> None:
        """Add a result to the cache under its own key, if the cache lacks it and its files are intact."""
        # The report is never cached, and no job would look for a key of an earlier release.
        if record["stage"] == "report" or earlier.is_earlier(record):
            return
        if not self._cache.find(record["stage"], record["key"]) and self._folder.is_intact(record):
            self._cache.add(Entry(record, [self._folder.outdir / name for name in record["outputs"]]))
            self._summary.cached += 1

    def _accept(self, record: Record) -> str | None:
        """Add a result to the cache under its key for the installed code. If it cannot be kept, return the reason."""
        files = self._locate_all(record["outputs"])
        if files is None:
            return "it is missing, or was changed after it was made"
        if earlier.has_untried_precision(record):
            return f"dtype auto took {record['facts']['dtype']} without testing that the model stays accurate in it"
        input_hashes = self._input_hashes(record)
        if input_hashes is None:
            return f"its input {next(iter(record['inputs']))} is missing or has changed"
        code = code_hashes([script_module(record["stage"])])
        key = key_of(record["stage"], record["params"], code, input_hashes)
        if self._cache.find(record["stage"], key):
            return None  # it was accepted before, or has been computed again
        if reason := self._earlier_models.fault(record):
            return reason

        # A result may be kept several times. made_by stays the code that computed it.
        made_by = record["kept"]["made_by"] if "kept" in record else record["code"]
        now = datetime.now(UTC).isoformat(timespec="seconds")
        accepted = record | {
            "version": VERSION,
            "key": key,
            "settings": hash_value(record["params"]),
            "code": {"version": hash_value(code), "modules": code},
            "read": input_hashes,
            "kept": {"made_by": made_by, "key": record["key"], "accepted_under": hash_value(code), "when": now},
        }
        self._cache.add(Entry(accepted, files))
        self._summary.work[str(model_work(record["params"]))] += 1
        self._summary.modules |= set(changed_modules(made_by["modules"]))
        return None

    def _locate_all(self, hashes: dict[str, str]) -> list[Path] | None:
        """Find the file with each of these names and hashes. Returns None if any of them is not found.

        A file is looked for under its plain name, and then in the cache: a stopped job may have deleted the first.
        """
        files = []
        for name, sha256 in hashes.items():
            candidates = (self._folder.outdir / name, self._cached_files.get(sha256))
            file = next((file for file in candidates if file and matches(file, sha256)), None)
            if file is None:
                return None
            files.append(file)
        return files

    def _input_hashes(self, record: Record) -> list[str] | None:
        """Give the hashes of what the model read, as they enter a key.

        An earlier release did not record them, so they are computed from the inputs. Returns None if an input is
        missing or has changed.
        """
        if not earlier.is_earlier(record):
            return list(record["read"])
        files = self._locate_all({name: entry["sha256"] for name, entry in record["inputs"].items()})
        if files is None:
            return None
        input_hash = values_hash if record["stage"].endswith("user_series") else codes_hash
        return [input_hash(file) for file in files]


def _is_model_work_by_other_code(record: Record) -> bool:
    """Whether a result is an extraction or a training, whose stage is still installed but now has other code."""
    script = script_module(record["stage"])
    if not model_work(record["params"]) or not module_file(script).exists():
        return False
    return bool(record["code"]["modules"] != code_hashes([script]))
