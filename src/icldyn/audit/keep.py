"""``icldyn keep``: filling the cache from the plain names, and accepting model work that other code made."""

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
class Kept:
    work: Counter[str] = field(default_factory=Counter)  # extractions and trainings that were accepted
    refused: dict[str, str] = field(default_factory=dict)  # why each other file was not
    modules: set[str] = field(default_factory=set)  # that have changed
    cached: int = 0  # results that were put back in the cache


def keep(outdir: Path) -> Kept:
    """Put each extraction and training in the cache under the key that it has with the installed code.

    It takes those under plain names, and what the cache holds by the same code for other settings. Older code was
    already replaced.
    """
    folder = ResultsFolder.existing(outdir)
    with lock(outdir):
        return _Keeper(folder).keep()


class _Keeper:
    def __init__(self, folder: ResultsFolder) -> None:
        self._folder, self._cache, self._kept = folder, Cache(folder.outdir), Kept()
        self._earlier_models = EarlierModels(folder.outdir)
        self._entries = list(self._cache.entries())
        self._cached_files = {
            sha256: file
            for entry in self._entries
            for file, sha256 in zip(entry.files, entry.record["outputs"].values(), strict=True)
        }

    def keep(self) -> Kept:
        in_place = list(self._folder.records.values())
        for record in in_place:
            self._fill_cache(record)
        by_other_code = [record for record in in_place if _is_by_other_code(record)]
        for record in by_other_code:
            if fault := self._accept(record):
                self._kept.refused[path_of(record)] = fault
        versions = {record["code"]["version"] for record in by_other_code if not earlier.is_earlier(record)}
        for entry in self._entries:
            if entry.record["code"]["version"] in versions and _is_by_other_code(entry.record):
                self._accept(entry.record)
        self._cache.root.mkdir(exist_ok=True)
        return self._kept

    def _fill_cache(self, record: Record) -> None:
        is_cached = record["stage"] != "report" and not earlier.is_earlier(record)
        if is_cached and not self._cache.find(record["stage"], record["key"]) and self._folder.is_intact(record):
            self._cache.add(Entry(record, [self._folder.outdir / name for name in record["outputs"]]))
            self._kept.cached += 1

    def _accept(self, record: Record) -> str | None:
        """Add a record's files to the cache under today's key, or say why they cannot be kept."""
        files = [self._locate(name, sha256) for name, sha256 in record["outputs"].items()]
        if None in files:
            return "it is missing, or was changed after it was made"
        if earlier.has_untried_precision(record):
            return f"dtype auto took {record['facts']['dtype']} without trying whether the model bears it"
        read = self._prompt_hashes(record) if earlier.is_earlier(record) else record["read"]
        if read is None:
            return f"its input {next(iter(record['inputs']))} is missing or has changed"
        code = code_hashes([script_module(record["stage"])])
        key = key_of(record["stage"], record["params"], code, read)
        if self._cache.find(record["stage"], key):
            return None
        if fault := self._earlier_models.fault(record):
            return fault
        made_by = record.get("kept", {}).get("made_by", record["code"])
        now = datetime.now(UTC).isoformat(timespec="seconds")
        accepted = record | {
            "version": VERSION,
            "key": key,
            "settings": hash_value(record["params"]),
            "code": {"version": hash_value(code), "modules": code},
            "read": read,
            "kept": {"made_by": made_by, "key": record["key"], "accepted_under": hash_value(code), "when": now},
        }
        self._cache.add(Entry(accepted, [file for file in files if file]))
        self._kept.work[str(model_work(record["params"]))] += 1
        self._kept.modules |= set(changed_modules(made_by["modules"]))
        return None

    def _locate(self, name: str, sha256: str) -> Path | None:
        """Find a file with this hash: under its plain name or, if a stopped run has deleted that, in the cache."""
        places = (self._folder.outdir / name, self._cached_files.get(sha256))
        return next((file for file in places if file and matches(file, sha256)), None)

    def _prompt_hashes(self, record: Record) -> list[str] | None:
        """Hash what the model read, which an earlier release's record does not say."""
        files = [self._locate(name, entry["sha256"]) for name, entry in record["inputs"].items()]
        prompt_hash = values_hash if record["stage"].endswith("user_series") else codes_hash
        return None if None in files else [prompt_hash(file) for file in files if file]


def _is_by_other_code(record: Record) -> bool:
    """Whether it is model work, of a stage that is installed, and by other code than that stage has now."""
    script = script_module(record["stage"])
    if not model_work(record["params"]) or not module_file(script).exists():
        return False
    return bool(record["code"]["modules"] != code_hashes([script]))
