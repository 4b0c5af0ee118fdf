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
    mark: str = ""  # after the label, in the files of a model that read a further format or view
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

    def at_value(self, parameter: str, value: float, several_digits: bool) -> "PlannedRun":
        """As one of a sweep of its system's parameter."""
        mark = f"-{parameter}{value}" + f"-{self.run.digits}digits" * several_digits
        return replace(self, run=replace(self.run, swept=parameter, swept_value=value), system=self.system + mark)

    @property
    def _is_first(self) -> bool:
        return not self.run.variant and self.run.view == "joint"

    @property
    def is_compared(self) -> bool:
        """Whether it is held against forecasters and surrogates."""
        run = self.run
        return self._is_first and not (run.other_size or run.repeat or run.replayed or run.sweep)

    @property
    def has_baselines(self) -> bool:
        """A sweep's first member has them too, for the figure of curves and the leaderboard."""
        return self.is_compared or (self.leads_sweep and self._is_first)


@dataclass
class PlannedUserRun:
    """One model on one of the user's series."""

    name: str
    checkpoint: Checkpoint
    label: str
    states: int
    variables: int
    window: int  # the leading states, which set the scale
    digits: int
    labels_ahead: list[str]
    observations: str
    files: dict[str, str] = field(default_factory=dict)  # the model's pdfs, stretches and paths
