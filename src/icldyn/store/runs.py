"""Descriptions of the runs and the ODE solvers: what each one is, and which files hold its results.

The study fills these in, a table's record stores them by their fields' names, and the analysis reads them back. Paths
are relative to the results folder, and are empty where there is no such file.
"""

from dataclasses import dataclass, field
from typing import Any

from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.prompts import View
from icldyn.dynamics.systems import SYSTEMS


@dataclass(frozen=True)
class Run:
    """One model on one series.

    A figure or table declares which kinds of file it uses. In the runs that it is given, only those paths are set.
    """

    model: str
    system: str
    seed: int
    states: int  # the length of the series
    digits: int  # of each number in the prompt
    refinement: str  # how the model's distributions were refined to their later digits
    tolerance: float | None  # the most probability that may stay in unrefined bins; None for refinement by neighbours
    n_states: int | None = None  # the number of symbols, if the states are symbols, as in a Markov chain

    # Marks of the runs that are not a system's main ones.
    other_size: bool = False  # a Markov chain that is run only to compare numbers of symbols
    repeat: bool = False  # one of the authors' files that repeats a series, or has another resolution
    replayed: bool = False  # one of our checkpoints on one of the authors' series
    variant: bool = False  # its prompt format or digits are not the first configured, or its scaling is "past"

    format_name: str = ""  # the name of the prompt format, if the user defined it
    title: str = ""  # the system's title, for a user's system or a flow of dysts
    deterministic: bool = False  # set only for a user's system or a flow; for a built-in system, see SYSTEMS

    # Sweeps and ablations of the model.
    sweep: str = ""  # the name of the sweep of checkpoints that the model belongs to
    step: int | None = None  # the checkpoint's training step, in a sweep by steps
    size: int | None = None  # the checkpoint's number of parameters, in a sweep by size
    ablation: str = ""  # how the ablated attention heads were chosen: induction, random or listed
    ablated_heads: int | None = None  # how many heads were ablated
    # The name of the same model with no head ablated, if that is run too. That model's runs have its own name here.
    intact: str = ""

    origin: str = ""  # the name of the authors' file that the series comes from
    departs: str = ""  # how the system's parameters differ from the paper's, in words
    temperature: float | None = None  # at which the stored losses were computed

    # The main files.
    series: str = ""
    pdfs: str = ""  # the model's distribution of each state
    losses: str = ""
    baselines: dict[str, str] = field(default_factory=dict)  # each baseline's predictions, by its name
    baseline_losses: str = ""
    forecaster_losses: dict[str, str] = field(default_factory=dict)  # the losses of each added forecaster, by its name

    # Variations of the system.
    swept: str = ""  # the name of the system's parameter, in a sweep of that parameter
    swept_value: float | None = None
    # If this system is another with the first half of its series altered, the name of that other, unaltered system.
    # The unaltered system's runs have its own name here.
    control: str = ""

    # The files of further stages.
    paths: str = ""  # the paths that the model sampled, several states ahead
    ahead: dict[str, str] = field(default_factory=dict)  # predictions of those states, by forecaster or "truth"
    surrogates: str = ""  # the simple estimators that were fitted to the model's predictions
    joint: str = ""  # the model's joint distribution of two variables
    dimension: str = ""  # estimates of the attractor's dimension, for a flow of dysts

    variables: int = 1  # in each state
    view: View = "joint"  # whether the model reads the variables together, or each one alone
    scaling: str = "whole range"  # what sets the scale of the digits: the series' "whole range", or only its "past"
    extra_stages: dict[str, str] = field(default_factory=dict)  # the files of stages that have no field above, by stage

    @property
    def numbers(self) -> int:
        """How many numbers the series has in all."""
        return self.states * self.variables

    @property
    def headline_loss(self) -> str:
        """The name of the loss that figures and claims use for this system, as the paper's do."""
        deterministic = SYSTEMS[self.system].deterministic if self.system in SYSTEMS else self.deterministic
        return "absolute_error" if deterministic else "bhattacharyya"

    @property
    def system_and_size(self) -> str:
        """The system's name, with its size for a chain of another size: ``markov9`` is not pooled with ``markov``."""
        return f"{self.system}{self.n_states}" if self.other_size else self.system


@dataclass(frozen=True)
class UserSeriesRun:
    """One model on one series from a user's data file."""

    label: str
    model: str
    observations: str  # the file of the series' values
    pdfs: str  # the file of the model's distribution of each state
    stretches: str  # the file that says how the series was cut into prompts
    scores: str  # the file of the model's and the baselines' scores
    temperature: float
    temperature_form: TemperatureForm
    forecaster_scores: dict[str, str] = field(default_factory=dict)  # the file of each added forecaster, by its name
    labels_ahead: list[str] = field(default_factory=list)  # the label, such as a date, of each step past the end
    variables: int = 1


@dataclass(frozen=True)
class EvaluatedSolver:
    """An ODE solver: one trained GPT-2, or a method that needs no training, whose ``layers`` is None."""

    method: str  # such as rk4 or gpt2-4l
    equation: str
    layers: int | None = None
    seed: int | None = None
    mixed: bool = False  # it was trained on prompts with another equation in each example
    recipe: str = ""
    training_steps: int = 0
    width: int = 0  # of the network's hidden states
    model: str = ""  # the file of its weights
    log: str = ""  # the file of its training loss
    control: bool = False  # it was trained by one of ode.control_recipes, to be compared with the main ode.recipe
    hidden: bool = False  # it knows its equation only from the example solutions in its context
    stretch: int = 1  # for a solver of ode.ladder, its training steps divided by those of the usual solver


@dataclass(frozen=True)
class TrainingOptions:
    """How a training is carried out. These options are not part of the training's key."""

    label: str  # the training's name in messages
    device: str
    compile: Any  # whether to use torch.compile: "auto" or "never"
    checkpoint_seconds: float  # the time between checkpoints


@dataclass(frozen=True)
class SuiteResult:
    """The file of one solver's errors on one suite of equations."""

    solver: EvaluatedSolver
    suite: str
    path: str
    step: int | None = None  # the training step, if a snapshot of the solver was evaluated
