"""Expanding an entry of ``dynamics.checkpoints`` that stands for a sweep into one entry for each member.

For example, ``{id: org/model, revision: [step1000, step2000]}`` becomes two checkpoints. They are named
``model-step1000`` and ``model-step2000``, belong to the sweep ``model``, and have the training steps 1000 and 2000.

This happens before validation, so an entry may be of any type. What is malformed is passed on for pydantic to report.
"""

import os
import re
from glob import glob, has_magic
from pathlib import Path, PurePath
from typing import Any

Entry = dict[str, Any]  # one entry of dynamics.checkpoints

# A list under one of these keys makes an entry a sweep. Several lists are paired item by item.
SWEEP_KEYS = ("id", "revision", "step", "billions")
LONGEST_NAME = 64  # characters, as fields.ModelName allows
SHORT_COMMIT = 12  # the characters of a commit's hash that go into a name
# A training step in a name, such as step1000, checkpoint-500 or ckpt_1.5k. The groups are the number and its suffix.
_STEP_PATTERN = re.compile(r"(?:step|checkpoint|ckpt)[-_]?(\d+(?:\.\d+(?=[km]))?)(k|m(?![a-z]))?", re.IGNORECASE)
_STEP_MULTIPLIERS = {"k": 1e3, "m": 1e6}


def safe_name(text: str) -> str:
    """Return the last part of a path or a hub id, in characters that suit a file's name."""
    return re.sub(r"[^A-Za-z0-9_.-]", "-", PurePath(text).name).lstrip("_.-")[:LONGEST_NAME]


def default_name(model: str, entry: Entry) -> str:
    """Name a checkpoint or a sweep after its model. An ablated model gets a suffix, to tell it from the intact one."""
    if not entry.get("ablate"):
        return model
    suffix = "-ablated"
    return model[: LONGEST_NAME - len(suffix)] + suffix


def expand_sweeps(entries: Any) -> Any:
    """Replace each sweep in the list of checkpoints by its members."""
    if not isinstance(entries, list):
        return entries
    expanded: list[Any] = []
    for entry in entries:
        if isinstance(entry, str):
            entry = {"id": entry}
        expanded += _sweep_members(_expand_globs(entry)) if isinstance(entry, dict) else [entry]
    return expanded


def _expand_globs(entry: Entry) -> Entry:
    """Replace each glob pattern in an entry's id, such as ``out/checkpoint-*``, by the folders that match it."""
    ids = entry["id"] if isinstance(entry.get("id"), list) else [entry.get("id")]
    expanded = [folder for model in ids for folder in _matching_folders(model)]
    if expanded == ids:
        return entry
    for key in SWEEP_KEYS:
        if key != "id" and isinstance(entry.get(key), list):
            raise ValueError(f"a pattern has no order for {key} to follow; list its folders in id: {expanded}")
    return entry | {"id": expanded}


def _matching_folders(model: Any) -> list[Any]:
    """List the folders that a pattern matches, by training step. An id that is no pattern stands for itself."""
    if not isinstance(model, str) or not has_magic(model):
        return [model]
    pattern = os.path.expanduser(model)  # noqa: PTH111 (Path's own may raise)
    if Path(pattern).is_dir():  # a folder whose name only looks like a pattern
        return [model]
    folders = [match for match in glob(pattern) if Path(match).is_dir()]  # noqa: PTH207
    if not folders:
        raise ValueError(f"no folder matches {model}")

    def order(folder: str) -> tuple[int, str]:
        step = _step_in(PurePath(folder).name)
        return 0 if step is None else step, folder

    return sorted(folders, key=order)


def _sweep_members(entry: Entry) -> list[Entry]:
    """Give each member of a sweep an entry with its ``name``, ``sweep`` and ``step``. Other entries stay as given."""
    lists = {key: entry[key] for key in SWEEP_KEYS if isinstance(entry.get(key), list)}
    if not lists:
        return [entry]
    lengths = {len(values) for values in lists.values()}
    if len(lengths) > 1 or 0 in lengths:
        raise ValueError(f"the lists of a sweep must be equally long and not empty: {lists}")
    members = [entry | dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]

    ids = [str(member.get("id", "")) for member in members]
    model_names = [safe_name(model) for model in ids]
    # The members are revisions of one model, or else different models. A list of ids alone is always of models, even
    # if it has one item, as when a pattern matches one folder.
    is_one_model = len(set(ids)) == 1 and lists.keys() != {"id"}
    if is_one_model:
        prefix = model_names[0]
        labels = [_revision_label(member) for member in members]
    else:
        prefix = _common_prefix(model_names)
        labels = _model_labels(model_names, prefix)
    sweep = _sweep_name(entry, prefix)

    if "step" not in entry:
        steps = _steps_of_revisions(labels, sweep) if is_one_model else _steps_of_models(ids, sweep)
        members = [member | {"step": step} for member, step in zip(members, steps, strict=True)]
    return [
        member | {"sweep": sweep, "name": f"{sweep}-{label}"} for member, label in zip(members, labels, strict=True)
    ]


def _sweep_name(entry: Entry, prefix: str) -> Any:
    """Return the name that the entry gives its sweep, or else make one from the ``prefix`` that the models share."""
    for key in ("sweep", "name"):
        if entry.get(key):
            return entry[key]
    model = prefix.rstrip("-_.")
    return default_name(model if model else "models", entry)


def _common_prefix(names: list[str]) -> str:
    """Find the whole words that all the names start with: ``pythia-`` for ``pythia-14m`` and ``pythia-160m``."""
    candidates = [names[0][: separator.end()] for separator in re.finditer("[-_.]", names[0])]
    shared = [prefix for prefix in candidates if all(name.startswith(prefix) for name in names)]
    return max(shared, key=len, default="")


def _model_labels(names: list[str], prefix: str) -> list[str]:
    """Label each model by its name without the common prefix. Equal names also get their position in the sweep."""
    labels = []
    for position, name in enumerate(names):
        label = name.removeprefix(prefix)
        labels.append(f"{label}-{position}" if names.count(name) > 1 else label)
    return labels


def _revision_label(member: Entry) -> str:
    label = safe_name(str(member["revision"])) if member.get("revision") else "main"
    return label[:SHORT_COMMIT] if re.fullmatch("[0-9a-f]{40}", label) else label


def _steps_of_revisions(labels: list[str], sweep: str) -> list[int | None]:
    """Read the training steps from the revisions of one model. Each revision must name its step."""
    steps = [_step_in(label) for label in labels]
    if None in steps:
        raise ValueError(
            f"the revision {labels[steps.index(None)]} names no training step; add step: [...] to the sweep {sweep}"
        )
    _require_one_stage(labels, sweep)
    return steps


def _steps_of_models(ids: list[str], sweep: str) -> list[int | None]:
    """Read the training steps from the ids of several models, if each id names a different step.

    Otherwise no member has a step, and the sweep is one of model sizes.
    """
    steps = [_step_in(safe_name(model)) for model in ids]
    if None in steps or len(set(steps)) < len(steps):
        return [None for _ in ids]
    _require_one_stage([str(PurePath(model)) for model in ids], sweep)
    return steps


def _step_in(name: str) -> int | None:
    """Read the training step in a name, such as 1500 in ``ckpt_1.5k``."""
    match = _STEP_PATTERN.search(name)
    if not match:
        return None
    number, suffix = match.groups()
    multiplier = _STEP_MULTIPLIERS[suffix.lower()] if suffix else 1
    return round(float(number) * multiplier)


def _require_one_stage(names: list[str], sweep: str) -> None:
    """Refuse names such as ``stage1-step900`` and ``stage2-step100``, whose steps may not be on one axis."""
    stages = {_training_stage(name) for name in names}
    if len(stages) > 1:
        described = sorted(stage if stage else "a first stage" for stage in stages)
        raise ValueError(
            f"the names in the sweep {sweep} count their steps in {' and '.join(described)}, and each count may start "
            "from 0; add step: [...] with the total number of steps that each member was trained for"
        )


def _training_stage(name: str) -> str:
    """Return the text before the last step in a name, which says what the step was counted in.

    It is empty for ``stage1``, because the names of a first stage often leave that word out.
    """
    step_starts = [match.start() for match in _STEP_PATTERN.finditer(name)]
    if not step_starts:
        return ""
    stage = name[: step_starts[-1]].rstrip("-_./")
    return re.sub(r"^stage[-_]?1$", "", stage, flags=re.IGNORECASE)
