"""``icldyn keep``: accepting extractions and trainings that other code made."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from icldyn.audit.earlier_models import EarlierModels
from icldyn.stages.shared.reuse import is_accepted, model_work
from icldyn.stages.shared.stage import stage_named
from icldyn.store.cache import RECORD, Cache, Stored
from icldyn.store.code import changed_modules, stage_code
from icldyn.store.lock import locked
from icldyn.store.records import VERSION, ResultsFolder, path_of, write_sealed
from icldyn.store.releases import has_untried_precision, plain_path, stage_of


@dataclass
class Kept:
    nouns: dict[str, str] = field(default_factory=dict)  # for each accepted task, by its key
    refused: dict[str, str] = field(default_factory=dict)  # and why each other was not
    modules: set[str] = field(default_factory=set)  # that have changed


def keep(outdir: Path) -> Kept:
    """Note the acceptance in each record. A run then takes the files wherever settings and prompts are the same.

    Of what is only in the cache, just the work of the last code before this is accepted, since older code was already
    replaced. Once this code has done some of a stage's work, that holds only for what the folder still lacks.
    """
    folder = ResultsFolder.existing(outdir)
    with locked(outdir):
        return _accept(folder)


def _accept(folder: ResultsFolder) -> Kept:
    outdir, cache, kept = folder.outdir, Cache(folder.outdir), Kept()
    now, previous, begun = datetime.now(UTC).isoformat(timespec="seconds"), dict[str, str](), set[str]()
    earlier_models = EarlierModels(outdir)
    for stored in model_work(folder):
        record, stage, path = stored.record, stage_of(stored.record), path_of(stored.record)
        made_by, code = record.get("kept", {}).get("made_by", record["code"]), stage_code(stage)
        in_place = stored == Stored.in_place(outdir, record)
        if made_by["version"] == code:
            begun |= {stage} - previous.keys()
            continue
        replaced = previous.setdefault(stage, made_by["version"]) != made_by["version"]
        replaced |= stage in begun and plain_path(record) not in folder.lacking
        if is_accepted(record, code) or (replaced and not in_place):
            continue
        if fault := _fault(folder, stored, in_place) or earlier_models.fault(record):
            if in_place:
                kept.refused[path] = fault
            continue
        accepted = record | {"version": VERSION, "kept": {"made_by": made_by, "accepted_under": code, "when": now}}
        if in_place:
            folder.write_record(accepted)
        else:
            write_sealed(cache.folder(record["stage"], record["key"]) / RECORD, "record", accepted)
        kept.nouns[record["key"]] = getattr(stage_named(stage).model, "noun", "")
        kept.modules |= set(changed_modules(made_by["modules"]))
    return kept


def _fault(folder: ResultsFolder, stored: Stored, in_place: bool) -> str | None:
    if not stored.is_intact():
        return "it is missing, or was changed after it was made"
    if has_untried_precision(stored.record):
        return f"dtype auto took {stored.record['facts']['dtype']} without trying whether the model bears it"
    for name, entry in stored.record["inputs"].items() if in_place else ():
        if (folder.outdir / name).exists() and not folder.matches(name, entry["sha256"]):
            return f"its input {name} has changed"
    return None
