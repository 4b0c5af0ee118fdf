"""The runs in the files that the first paper's authors published, and which of those files repeat a series."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.published.convert import describe
from icldyn.published.files import PUBLISHED_FILES, system_of
from icldyn.store.code import code_version
from icldyn.store.hashes import hash_file
from icldyn.store.memo import remembered_for_file
from icldyn.store.records import DOWNLOADS
from icldyn.study.departures import departure
from icldyn.study.runs import StudyRun

MAIN_CHAIN_SIZE = 4  # the number of states of the paper's main Markov chain
FileInfo = dict[str, Any]  # what ``describe`` says of one of the authors' files, with the keys file, sha256 and repeat


def published_folder(config: Config) -> Path:
    """Return the folder that holds the authors' files, or that they will be downloaded to."""
    if config.published == "download":
        return Path(config.outdir).expanduser() / DOWNLOADS / "processed_series"
    folder = Path(str(config.published)).expanduser()
    return folder / "processed_series" if (folder / "processed_series").is_dir() else folder


def published_runs(config: Config) -> tuple[list[StudyRun], list[str]]:
    """List the runs of the authors' models, and any notices for the user about missing files."""
    if not config.published:
        return [], []
    infos, missing = survey(config)
    runs = sorted(map(_run_of, infos), key=lambda run: run.model)
    notices = [_describe_missing(missing)] if missing else []
    return runs, notices


def survey(config: Config) -> tuple[list[FileInfo], list[str]]:
    """Describe the authors' files that are present, by system and number. Also name the files that are missing."""
    folder = published_folder(config)
    names = [path.name for path in folder.glob("*.pkl") if system_of(path.name)]
    if not names and config.published != "download":
        raise InputError(
            f"published: {folder} holds none of the authors' files, such as {PUBLISHED_FILES[0]}; "
            "name their folder processed_series, or set published to download"
        )
    names.sort(key=_system_and_number)
    version = code_version(["icldyn.published.convert"])
    infos = [remembered_for_file(folder / name, version, _describe_with_hash) | {"file": name} for name in names]
    _mark_repeats(infos)
    return infos, [name for name in PUBLISHED_FILES if name not in names]


def _system_and_number(file_name: str) -> tuple[str | None, int]:
    return system_of(file_name), int(re.findall(r"\d+", file_name)[-1])


def _describe_with_hash(path: Path) -> FileInfo:
    return describe(path) | {"sha256": hash_file(path)}


def _stem_and_number(file_name: str) -> tuple[str, str]:
    """Split a name such as ``brownian_motion_12.pkl`` into ``brownian_motion`` and ``12``."""
    stem, _, number = file_name.removesuffix(".pkl").rpartition("_")
    return stem, number


def _chain_size(info: FileInfo) -> int | None:
    return info["parameters"].get("n_states") if info["parameters"] else None


def _is_fully_refined(info: FileInfo) -> bool:
    return bool(info["bins"] == 10 ** info["digits"])


def _run_of(info: FileInfo) -> StudyRun:
    stem, number = _stem_and_number(info["file"])
    n_states = _chain_size(info)
    return StudyRun(
        **{name: info[name] for name in ("model", "system", "seed", "states", "digits", "refinement", "repeat")},
        tolerance=0.0 if n_states or _is_fully_refined(info) else None,
        n_states=n_states,
        other_size=n_states not in (None, MAIN_CHAIN_SIZE),
        origin=info["file"],
        departs=departure(info["system"], info["parameters"]),
        stem=stem,
        seed_suffix=f"_{number}",
        simulation={"file": info["file"], "sha256": info["sha256"], "part": "series"},
        parameters=info["parameters"],
    )


def _mark_repeats(infos: list[FileInfo]) -> None:
    """Set each file's ``repeat``, which is true if our own statistics leave the file out.

    The authors stored some series more than once, and at several resolutions. For each model and system we take the
    files of one resolution, and of those one for each trajectory and seed.
    """
    groups = defaultdict(list)
    for info in infos:
        groups[info["model"], info["system"], _chain_size(info)].append(info)
    for group in groups.values():
        chosen = _files_of_best_resolution(group)
        seeds_taken: set[int] = set()
        for info in group:
            info["repeat"] = chosen.get(info["trajectory"]) is not info or info["seed"] in seeds_taken
            if not info["repeat"]:
                seeds_taken.add(info["seed"])


def _files_of_best_resolution(infos: list[FileInfo]) -> dict[str, FileInfo]:
    """Choose one combination of digits, refinement and length, and return its first file for each trajectory.

    Fully refined files are preferred, since wide flat bins spoil σ and kurtosis. After that comes the number of
    series, and then the number of bins.
    """
    by_resolution: dict[Any, dict[str, FileInfo]] = defaultdict(dict)
    for info in infos:
        by_resolution[info["digits"], info["refinement"], info["states"]].setdefault(info["trajectory"], info)

    def preference(by_trajectory: dict[str, FileInfo]) -> tuple[bool, int, float]:
        files = by_trajectory.values()
        return all(map(_is_fully_refined, files)), len(files), sum(info["bins"] for info in files)

    return max(by_resolution.values(), key=preference)


def _describe_missing(missing: list[str]) -> str:
    """Say which files are missing. Files of one stem are abbreviated as a shell would, as in ``stem_{1,2}.pkl``."""
    numbers_by_stem = defaultdict(list)
    for name in missing:
        stem, number = _stem_and_number(name)
        numbers_by_stem[stem].append(number)
    patterns = []
    for stem, numbers in numbers_by_stem.items():
        ending = numbers[0] if len(numbers) == 1 else "{" + ",".join(numbers) + "}"
        patterns.append(f"{stem}_{ending}.pkl")
    return (
        f"{len(missing)} of the authors' {len(PUBLISHED_FILES)} files are missing, and the rest are used. "
        f"The missing files are {', '.join(patterns)}"
    )
