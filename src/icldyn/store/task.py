"""The unit of work, and of provenance."""

from dataclasses import dataclass
from typing import Any, Generic

from typing_extensions import TypeVar

CHECKPOINTS = "ode/checkpoints"

Settings = TypeVar("Settings", default=Any)
Facts = dict[str, Any]  # what a stage found out as it ran, for its record


@dataclass(frozen=True)
class Task(Generic[Settings]):
    """One call of a stage. Paths are relative to the results folder, and a task goes by its first output.

    ``key`` is a hash of the stage, ``params``, the code and the inputs' keys. ``options`` say how and where to run,
    not what to compute, so they are no part of it. All of it is JSON.
    """

    stage: str
    key: str
    params: Settings
    inputs: dict[str, str]  # path → key
    outputs: list[str]
    modules: list[str]
    code: str
    options: dict[str, Any]

    @property
    def path(self) -> str:
        return self.outputs[0]


def checkpoint_path(training: Task) -> str:
    """Where an unfinished training keeps its state."""
    return f"{CHECKPOINTS}/{training.options['name']}-{training.key[:12]}.safetensors"
