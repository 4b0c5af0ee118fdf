"""The runs of a study while they are planned. Each stage that has a part in one adds its files to it."""

from dataclasses import dataclass, field, replace
from typing import Any

from icldyn.config.schema import Checkpoint
from icldyn.dynamics.ahead import has_law_ahead
from icldyn.dynamics.systems import SYSTEMS
from icldyn.store.runs import Run


@dataclass
class PlannedRun:
    """One model on one series, whose label is ``system`` and then ``draw``. A job takes all of a system's draws."""

    run: Run
    system: str  # such as ou, markov4, ou-theta0.1, or the stem of the authors' files
    draw: str  # such as -seed0, or _12 for one of the authors' files
    place: tuple[int, int]  # of its checkpoint and system in the configuration
    checkpoint: Checkpoint | None = None  # none for the authors' models
    prompt_format: Any = ""  # as keys have it
    mark: str = ""  # after the label, in the files of a model that read a further format
    leads_sweep: bool = False
    parameters: dict[str, Any] | None = None  # of its system, if the oracle may know them
    forecasts: dict[str, str] = field(default_factory=dict)  # by the forecasters that the configuration adds

    def file(self, folder: str) -> list[str]:
        return [f"{folder}/{{system}}{self.draw}{self.mark * ('{model}' in folder)}.h5"]

    def update(self, **fields: Any) -> None:
        self.run = replace(self.run, **fields)

    @property
    def has_law_ahead(self) -> bool:
        return self.parameters is not None and has_law_ahead(SYSTEMS[self.run.system](**self.parameters))

    @property
    def is_compared(self) -> bool:
        """Whether it is held against forecasters and surrogates. A swept parameter is held against the oracle alone."""
        run = self.run
        return not (run.other_size or run.repeat or run.replayed or run.sweep or run.variant)

    @property
    def has_baselines(self) -> bool:
        """A sweep's first member has them too, for the figure of curves."""
        return self.is_compared or (self.leads_sweep and not self.run.variant)


@dataclass
class PlannedUserRun:
    """One model on one of the user's series."""

    name: str
    checkpoint: Checkpoint
    label: str
    states: int
    window: int  # the leading states, which set the scale
    digits: int
    labels_ahead: list[str]
    observations: str
    files: dict[str, str] = field(default_factory=dict)  # the model's pdfs, stretches and paths
