"""The unit of work, and of provenance."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Task:
    """One call of a stage. Paths are relative to the results folder, and a task goes by its first output.

    ``key`` is a hash of the stage, ``params``, the code and the inputs' keys. ``options`` say how and where to run,
    not what to compute, so they are no part of it.
    """

    stage: str
    key: str
    params: dict[str, Any]
    inputs: dict[str, str]  # path → key
    outputs: list[str]
    modules: list[str]
    code: str
    options: dict[str, Any]

    @property
    def path(self) -> str:
        return self.outputs[0]


Facts = dict[str, Any]  # what a stage found out as it ran, for its record
