"""Lists in the settings that stand for a sweep: of checkpoints, or of a system's parameter."""

import os
import re
from glob import glob, has_magic
from pathlib import Path, PurePath
from typing import Any

LISTS = ("id", "revision", "step", "billions")
_STEP = re.compile(r"(?:step|checkpoint|ckpt)[-_]?(\d+(?:\.\d+(?=[km]))?)(k|m(?![a-z]))?", re.IGNORECASE)


def safe_name(text: str) -> str:
    """The last part of a path or id, in characters that suit a file's name."""
    return re.sub(r"[^A-Za-z0-9_.-]", "-", PurePath(text).name).lstrip("_.-")[:64]


def default_name(model: str, entry: dict[str, Any]) -> str:
    """Name a checkpoint or a sweep. An ablated model must not pass for the intact one."""
    return f"{model[:56]}-ablated" if entry.get("ablate") else model


def expand(entries: Any) -> Any:
    if not isinstance(entries, list):
        return entries
    return [member for entry in entries for member in _members(_globbed(entry))]


def take_swept(dynamics: Any) -> Any:
    """With each list among the systems' parameters moved to ``swept``, and its first value left in its place."""
    if not isinstance(dynamics, dict) or not isinstance(dynamics.get("parameters"), dict):
        return dynamics
    parameters, swept = dict(dynamics["parameters"]), {}
    for system, given in dynamics["parameters"].items():
        lists = [name for name in given if isinstance(given[name], list)] if isinstance(given, dict) else []
        if len(lists) > 1:
            raise ValueError(f"parameters.{system} may sweep one parameter, not {' and '.join(lists)}")
        for name in (name for name in lists if given[name]):
            parameters[system], swept[system] = (
                given | {name: given[name][0]},
                {"parameter": name, "values": given[name]},
            )
    return {"swept": swept} | dynamics | {"parameters": parameters}


def _globbed(entry: Any) -> Any:
    """With the list of folders that a pattern in the id stands for."""
    entry = {"id": entry} if isinstance(entry, str) else entry
    ids = entry.get("id") if isinstance(entry, dict) else None
    given = ids if isinstance(ids, list) else [ids]
    found = [folder for name in given for folder in _folders(name)]
    if found == given:
        return entry
    if paired := [key for key in LISTS[1:] if isinstance(entry.get(key), list)]:
        raise ValueError(f"a pattern has no order for {paired[0]} to follow; list its folders in id: {found}")
    return entry | {"id": found}


def _folders(name: Any) -> list[Any]:
    if not isinstance(name, str) or not has_magic(name) or Path(pattern := os.path.expanduser(name)).is_dir():  # noqa: PTH111
        return [name]
    if not (folders := [match for match in glob(pattern) if Path(match).is_dir()]):  # noqa: PTH207
        raise ValueError(f"no folder matches {name}")
    return sorted(folders, key=lambda folder: (_step(PurePath(folder).name) or 0, folder))


def _common_words(names: list[str]) -> str:
    """The whole words that all the names start with, each with the mark that ends it."""
    starts = [names[0][: end.end()] for end in re.finditer("[-_.]", names[0])]
    return max((start for start in starts if all(name.startswith(start) for name in names)), key=len, default="")


def _members(entry: Any) -> list[Any]:
    lists = {key: entry[key] for key in LISTS if isinstance(entry, dict) and isinstance(entry.get(key), list)}
    if not lists:
        return [entry]
    if len({len(entries) for entries in lists.values()}) > 1 or not all(lists.values()):
        raise ValueError(f"the lists of a sweep must be equally long and not empty: {lists}")
    members = [entry | dict(zip(lists, items, strict=True)) for items in zip(*lists.values(), strict=True)]
    names = [safe_name(str(member.get("id", ""))) for member in members]
    if one_model := len({str(member.get("id")) for member in members}) == 1 and lists.keys() != {"id"}:
        common, labels = names[0], [_revision_label(member) for member in members]
    else:
        common = _common_words(names)
        labels = [name.removeprefix(common) + f"-{n}" * (names.count(name) > 1) for n, name in enumerate(names)]
    sweep = entry.get("sweep") or entry.get("name") or default_name(common.rstrip("-_.") or "models", entry)
    steps = [_step(text) for text in (labels if one_model else names)]
    if one_model and "step" not in entry and None in steps:
        raise ValueError(f"the revision {labels[steps.index(None)]} names no training step; add step: [...] to {sweep}")
    by_step = one_model or len(set(steps) - {None}) == len(steps)  # or else by size, perhaps all at one step
    texts = labels if one_model else [str(PurePath(str(member.get("id")))) for member in members]
    if by_step and "step" not in entry and len(counts := set(map(_count, texts))) > 1:
        raise ValueError(
            f"the names in {sweep} count their steps in {' and '.join(sorted(c or 'a first stage' for c in counts))}, "
            f"each perhaps from 0; add step: [...] with each member's steps in all"
        )
    return [
        {"step": step if by_step else None} | member | {"sweep": sweep, "name": f"{sweep}-{label}"}
        for member, label, step in zip(members, labels, steps, strict=True)
    ]


def _revision_label(member: dict[str, Any]) -> str:
    label = safe_name(str(member.get("revision") or "main"))
    return label[:12] if re.fullmatch("[0-9a-f]{40}", label) else label


def _step(text: str) -> int | None:
    found = _STEP.search(text)
    return round(float(found[1]) * {"": 1, "k": 1e3, "m": 1e6}[(found[2] or "").lower()]) if found else None


def _count(text: str) -> str:
    """What stands before the last step in a name: the stage or run that counts it."""
    starts = [found.start() for found in _STEP.finditer(text)] or [0]
    return re.sub(r"^stage[-_]?1$", "", text[: starts[-1]].rstrip("-_./"), flags=re.IGNORECASE)
