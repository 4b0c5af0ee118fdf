"""The family that a task names."""

from pathlib import Path

from icldyn.ode.hidden.families import FAMILIES, Family
from icldyn.ode.hidden.own_families import load_family
from icldyn.store.task import Facts, Task
from icldyn.store.user_code import recorded


def family_of(task: Task) -> tuple[Family, Facts]:
    """With the text of a user's file, for the record."""
    if "definition" not in task.params:
        return FAMILIES[task.params["equation"]], {}
    file = Path(task.options["file"])
    facts = recorded(file, task.params["definition"])
    return load_family(file), facts
