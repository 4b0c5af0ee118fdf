"""The unit of work, and of provenance."""

from dataclasses import dataclass
from typing import Any

EXTRACTIONS = ("extract", "extract_user_series")
SAMPLINGS = ("sample", "sample_user_series")
READINGS = (*EXTRACTIONS, *SAMPLINGS)  # by a language model
TRAININGS = ("train", "train_hidden")
EVALUATIONS = ("evaluate", "evaluate_hidden")
# The stages whose work can be kept across a change of code.
MODEL_STAGES = (*READINGS, *TRAININGS)
TABLE_STAGES = ("figure", "tabulate")
CHECKPOINTS = "ode/checkpoints"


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


def checkpoint_path(training: Task) -> str:
    """Where an unfinished training keeps its state."""
    return f"{CHECKPOINTS}/{training.options['name']}-{training.key[:12]}.safetensors"
