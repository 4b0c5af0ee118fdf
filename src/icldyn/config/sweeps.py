"""An entry of ``dynamics.checkpoints`` that holds lists stands for one checkpoint per item."""

import re
from pathlib import PurePath
from typing import Any

LISTS = ("id", "revision", "step", "billions")
_STEP = re.compile(r"(?:step|checkpoint|ckpt)[-_]?(\d+)(k?)", re.IGNORECASE)


def safe_name(text: str) -> str:
    """The last part of a path or id, in characters that suit a file's name."""
    return re.sub(r"[^A-Za-z0-9_.-]", "-", PurePath(text).name).lstrip("_.-")[:64]


def expand(entries: Any) -> Any:
    if not isinstance(entries, list):
        return entries
    return [member for entry in entries for member in _members(entry)]


def _common_words(names: list[str]) -> str:
    """The whole words that all the names start with, each with the mark that ends it."""
    starts = [names[0][: end.end()] for end in re.finditer("[-_.]", names[0])]
    return max((start for start in starts if all(name.startswith(start) for name in names)), key=len, default="")


def _members(entry: Any) -> list[Any]:
    lists = {key: entry[key] for key in LISTS if isinstance(entry, dict) and isinstance(entry.get(key), list)}
    if not lists:
        return [entry]
    if len({len(own) for own in lists.values()}) > 1 or not all(lists.values()):
        raise ValueError(f"the lists of a sweep must be equally long and not empty: {lists}")
    members = [entry | dict(zip(lists, items, strict=True)) for items in zip(*lists.values(), strict=True)]
    ids = [str(member.get("id", "")) for member in members]
    names, revisions = [safe_name(own) for own in ids], len(set(ids)) == 1
    common = names[0] if revisions else _common_words(names)
    sweep = entry.get("sweep") or entry.get("name") or common.rstrip("-_.") or "models"
    for number, (member, name) in enumerate(zip(members, names, strict=True)):
        label = safe_name(str(member.get("revision") or "main")) if revisions else name.removeprefix(common)
        if "step" not in entry and (found := _STEP.search(label if revisions else name)):
            member["step"] = int(found[1]) * (1000 if found[2] else 1)
        if revisions and "step" not in member:
            raise ValueError(f"the revision {label} names no training step; add step: [...] to the sweep {sweep}")
        if not revisions and names.count(name) > 1:
            label = f"{label}-{number}"
        member |= {"sweep": sweep, "name": f"{sweep}-{label[:12] if re.fullmatch('[0-9a-f]{40}', label) else label}"}
    if (
        "step" not in entry
        and len({member.get("step") for member in members} - {None}) < len(members)
        and not revisions
    ):
        members = [member | {"step": None} for member in members]  # several sizes, perhaps at one step
    return members
