"""Users' systems, tried out as the plan is made so that a mistake in one stops the run before any job."""

import re
from dataclasses import dataclass
from pathlib import Path

from icldyn.config.schema import OwnSystem
from icldyn.dynamics.own_laws import serialise_own
from icldyn.dynamics.own_systems import Definition
from icldyn.dynamics.serialisation import Scale
from icldyn.errors import InputError
from icldyn.store.user_code import sources, version

TRIAL_STATES = 20


@dataclass(frozen=True)
class Inspected:
    file: Path
    version: str
    title: str
    deterministic: bool
    notices: list[str]


def inspect_system(name: str, system: OwnSystem) -> Inspected:
    file = Path(system.file).expanduser()
    try:
        hashed, definition = version(sources(file)), Definition(file, system.parameters)
        values, again = (definition.trajectory(0, system.horizon) for _ in range(2))
        if (values != again).any():
            raise InputError(f"simulate in {file} gave two trajectories for one seed; draw from its rng alone")
        alike = (values == definition.trajectory(1, system.horizon)).all()
        laws = definition.laws(values := values[:TRIAL_STATES])
        serialise_own(values.reshape(len(values), -1)[:, 0], laws, Scale(0, 1), 1)
        title = name if definition.title is None else definition.title
        if not isinstance(title, str) or not re.fullmatch(r"\w.{0,59}", title):
            raise InputError(f"TITLE in {file} must be a line of up to 60 characters that starts with a letter")
    except InputError as error:
        raise InputError(f"dynamics.own_systems.{name}: {error}") from error
    notices = [f"warning: simulate in {file} ignores its rng, so the seeds of {name} are all alike"] if alike else []
    return Inspected(file, hashed, title, all(isinstance(law, float) for law in laws), notices)
