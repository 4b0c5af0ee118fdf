"""What was run, and in which files it lies. Records hold these, and the analysis reads them."""

from dataclasses import dataclass, field
from typing import Any

from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.prompts import View
from icldyn.dynamics.systems import SYSTEMS


@dataclass(frozen=True)
class Run:
    """One model on one series. Only the paths that the product declared it uses are set."""

    model: str
    system: str
    seed: int
    states: int
    digits: int
    refinement: str
    tolerance: float | None
    n_states: int | None = None  # if its states are symbols
    other_size: bool = False  # a chain that is there only to compare numbers of states
    repeat: bool = False  # one of the authors' files that repeats a series, or has another resolution
    replayed: bool = False  # our checkpoint on one of the authors' series
    variant: bool = False  # its format or digits are not the first of their list, or its past alone scales it
    format_name: str = ""  # of a prompt format of the user's
    title: str = ""  # of a user's system or a flow
    deterministic: bool = False  # likewise
    sweep: str = ""
    step: int | None = None  # of training, in a sweep by steps
    size: int | None = None  # parameters, in a sweep by size
    ablation: str = ""  # how the model's ablated heads were chosen: induction, random or listed
    ablated_heads: int | None = None
    intact: str = ""  # the same model with all its heads, if it is run too; its own name, if it is such a model
    origin: str = ""  # the authors' file
    departs: str = ""  # how its system's parameters differ from the paper's
    temperature: float | None = None  # of the stored losses
    series: str = ""
    pdfs: str = ""
    losses: str = ""
    baselines: dict[str, str] = field(default_factory=dict)
    baseline_losses: str = ""
    forecaster_losses: dict[str, str] = field(default_factory=dict)  # of those that the configuration adds
    swept: str = ""  # the parameter, in a sweep of one
    swept_value: float | None = None
    control: str = ""  # the system that this one alters up to halfway; its own name, if it is such a control
    paths: str = ""  # that the model drew
    ahead: dict[str, str] = field(default_factory=dict)  # forecasters' predictions of the same states, and the truth
    surrogates: str = ""
    joint: str = ""  # the model's joint law of two variables
    dimension: str = ""  # of a flow of dysts
    variables: int = 1
    view: View = "joint"
    scaling: str = "whole range"  # or past
    extra_stages: dict[str, str] = field(default_factory=dict)  # the files of stages that have no field above, by stage

    @property
    def numbers(self) -> int:
        return self.states * self.variables

    @property
    def headline_loss(self) -> str:
        """The one that figures and claims go by, as the paper's do."""
        deterministic = SYSTEMS[self.system].deterministic if self.system in SYSTEMS else self.deterministic
        return "absolute_error" if deterministic else "bhattacharyya"

    @property
    def system_and_size(self) -> str:
        """Such as ``markov9`` for a chain of another size, which must not be pooled with ``markov``."""
        return f"{self.system}{self.n_states}" if self.other_size else self.system


@dataclass(frozen=True)
class UserSeriesRun:
    """One model on one of the user's series."""

    label: str
    model: str
    observations: str
    pdfs: str
    stretches: str
    scores: str
    temperature: float
    temperature_form: TemperatureForm
    forecaster_scores: dict[str, str] = field(default_factory=dict)  # of those that the configuration adds
    labels_ahead: list[str] = field(default_factory=list)  # of the steps past its end, if it looks ahead
    variables: int = 1


@dataclass(frozen=True)
class EvaluatedSolver:
    """A method that needs no training, which has no ``layers``, or one trained model."""

    method: str
    equation: str
    layers: int | None = None
    seed: int | None = None
    mixed: bool = False
    recipe: str = ""
    training_steps: int = 0
    width: int = 0
    model: str = ""
    log: str = ""
    control: bool = False  # of another recipe than the run's, and shown only beside the controls
    hidden: bool = False  # its equation is known only from the examples
    stretch: int = 1  # of a model on the ladder: how many times as long as the others it was trained


@dataclass(frozen=True)
class TrainingOptions:
    """How to train a solver. None of it is in any key."""

    label: str
    device: str
    compile: Any  # auto or never
    checkpoint_seconds: float


@dataclass(frozen=True)
class SuiteResult:
    solver: EvaluatedSolver
    suite: str
    path: str
    step: int | None = None  # of a snapshot
