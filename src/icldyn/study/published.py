"""Which of the authors' files are at hand, and which of them are independent series."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.published.convert import describe
from icldyn.published.files import EXPECTED, system_of
from icldyn.store.code import code_version
from icldyn.store.hashes import hash_file
from icldyn.store.memo import about_file
from icldyn.store.records import DOWNLOADS
from icldyn.study.departures import departure
from icldyn.study.runs import StudyRun

Entry = dict[str, Any]  # what ``describe`` gives, with file, sha256 and repeat


def published_folder(config: Config) -> Path:
    if config.published == "download":
        return Path(config.outdir).expanduser() / DOWNLOADS / "processed_series"
    folder = Path(str(config.published)).expanduser()
    return folder / "processed_series" if (folder / "processed_series").is_dir() else folder


def published_runs(config: Config) -> tuple[list[StudyRun], list[str]]:
    """List the runs of the authors' models, and a notice if some of their files are missing."""
    entries, missing = survey(config) if config.published else ([], [])
    runs = sorted(map(_run, entries), key=lambda run: run.model)
    return runs, [describe_missing(missing)] if missing else []


def _run(entry: Entry) -> StudyRun:
    stem, _, number = entry["file"].removesuffix(".pkl").rpartition("_")
    n_states = (entry["parameters"] or {}).get("n_states")
    return StudyRun(
        **{name: entry[name] for name in ("model", "system", "seed", "states", "digits", "refinement", "repeat")},
        tolerance=0.0 if n_states or entry["bins"] == 10 ** entry["digits"] else None,
        n_states=n_states,
        other_size=n_states not in (None, 4),
        origin=entry["file"],
        departs=departure(entry["system"], entry["parameters"]),
        stem=stem,
        draw=f"_{number}",
        simulation={"file": entry["file"], "sha256": entry["sha256"], "part": "series"},
        parameters=entry["parameters"],
    )


def survey(config: Config) -> tuple[list[Entry], list[str]]:
    """List the files that are there, in the authors' order, and the names of those that are not."""
    folder = published_folder(config)
    names = [path.name for path in folder.glob("*.pkl") if system_of(path.name)]
    if not names and config.published != "download":
        raise InputError(f"published: {folder} holds none of the authors' files, such as {EXPECTED[0]}")
    names.sort(key=lambda name: (system_of(name), int(re.findall(r"\d+", name)[-1])))
    version = code_version(["icldyn.published.convert"])
    entries = [
        about_file(folder / name, version, lambda path: describe(path) | {"sha256": hash_file(path)}) | {"file": name}
        for name in names
    ]
    _mark_repeats(entries)
    return entries, [name for name in EXPECTED if name not in names]


def _mark_repeats(entries: list[Entry]) -> None:
    """Mark the files that our own statistics leave out: they take each series once, at one resolution.

    A fully refined one comes first, since wide flat bins spoil σ and kurtosis; then the most series, then the finest.
    """
    groups = defaultdict(list)
    for entry in entries:
        groups[entry["model"], entry["system"], (entry["parameters"] or {}).get("n_states")].append(entry)
    for group in groups.values():
        kinds: dict[Any, dict[str, Entry]] = defaultdict(dict)
        for entry in group:
            kinds[entry["digits"], entry["refinement"], entry["states"]].setdefault(entry["trajectory"], entry)
        best = max(kinds.values(), key=_preference)
        seeds_taken: set[int] = set()
        for entry in group:
            entry["repeat"] = best.get(entry["trajectory"]) is not entry or entry["seed"] in seeds_taken
            if not entry["repeat"]:
                seeds_taken.add(entry["seed"])


def _preference(kind: dict[str, Entry]) -> tuple[bool, int, float]:
    full = all(entry["bins"] == 10 ** entry["digits"] for entry in kind.values())
    return full, len(kind), sum(entry["bins"] for entry in kind.values())


def describe_missing(missing: list[str]) -> str:
    numbers = defaultdict(list)
    for name in missing:
        stem, _, number = name.removesuffix(".pkl").rpartition("_")
        numbers[stem].append(number)
    listed = [
        f"{stem}_{ends[0] if len(ends) == 1 else '{' + ','.join(ends) + '}'}.pkl" for stem, ends in numbers.items()
    ]
    return (
        f"{len(missing)} of the authors' {len(EXPECTED)} files are missing, and the rest are used: {', '.join(listed)}"
    )
