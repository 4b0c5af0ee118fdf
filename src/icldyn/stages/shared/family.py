"""The family that a task names."""

from pathlib import Path

from icldyn.ode.hidden.families import FAMILIES, Family
from icldyn.ode.hidden.own_families import load_family
from icldyn.store.task import Task


def family_of(task: Task) -> Family:
    return load_family(Path(task.options["file"])) if "definition" in task.params else FAMILIES[task.params["equation"]]
