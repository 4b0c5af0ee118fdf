"""How a figure or table is declared: what it needs, its settings, and the function that builds its rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from icldyn.analysis.table import Table
from icldyn.store.runs import Run

Stored = Literal[
    "series",
    "pdfs",
    "losses",
    "baselines",
    "baseline_losses",
    "forecaster_losses",
    "paths",
    "ahead",
    "surrogates",
    "joint",
    "dimension",
]


@dataclass(frozen=True)
class RunNeeds:
    """The runs of the first study that a product reads. It is made if there is at least one.

    ``scope`` is ``each`` for one product per model, ``all`` for one of all models, ``several`` for the same only if
    there are two or more, ``replay`` for the authors' series under their model and ours, ``own`` for one per model
    and system that the paper lacks, ``sweep`` for one per sweep of checkpoints, ``parameter`` for one per model and
    swept system, and ``origin`` for one of our series and one of the authors'. ``readings`` is one of all our series,
    and ``pairs`` of those that are read in more than one way.
    """

    uses: tuple[Stored, ...]
    systems: tuple[str, ...] = ()  # none named: all
    scope: Literal["each", "all", "several", "replay", "own", "sweep", "parameter", "origin", "readings", "pairs"] = (
        "each"
    )
    paper_shows: tuple[str, ...] = ()  # where a model has run all of these, the paper's other systems are left out
    sizes: bool = False  # also the Markov chains with other numbers of states
    repeats: bool = False  # also the authors' repeated seeds and resolutions, which their own fit pools
    sweeps: bool = False  # also the members of sweeps of checkpoints
    swept: bool = False  # also the systems whose parameter is swept
    variants: bool = False  # also the further formats and digits of a list, and the view alone
    views: bool = False  # also the view alone
    extra_stages: tuple[str, ...] = ()  # those of a run's extra stages whose files it reads
    having: tuple[str, ...] = ()  # fields of a run that must be set
    hint: str = ""  # what a configuration needs for there to be such runs
    baseline: str | None = None  # one that must have been run
    summarises: bool = False  # it shows only statistics over many states, and no series or PDF

    def accepts_sweeps_of(self, run: Run) -> bool:
        """Say whether the run is in the sweeps that the product shows, and in no others."""
        if self.scope == "sweep":
            return bool(run.sweep) and not run.swept
        if self.scope == "parameter":
            return bool(run.swept) and not run.sweep
        return (self.sweeps or not run.sweep) and (self.swept or not run.swept)

    @property
    def requirement(self) -> str:
        """What a configuration must have for the product to be made."""
        if self.hint:
            return self.hint
        model = f"a checkpoint run on {' or '.join(self.systems) or 'a system'}"
        return f"{model}, with the baseline {self.baseline}" if self.baseline else model


@dataclass(frozen=True)
class SolverNeeds:
    """The evaluations of the second study that a product reads."""

    suites: tuple[str, ...]
    equations: tuple[str, ...] = ("linear",)
    logs: bool = False  # also the training logs
    mixed: bool = False  # also, and only if there are, models trained with another equation in each example
    ladder: bool = False  # also, and only if there are, the longer trainings of the ladder
    trained: bool = True  # or only the methods that need no training
    controls: bool = False  # also the models of the control recipes
    hidden: Literal["", "each", "all"] = ""  # hidden equations instead: a product for each family, or one for all

    @property
    def requirement(self) -> str:
        """What a configuration must have for the product to be made."""
        if self.hidden:
            return "a hidden equation, such as nonlinear, in ode.equations"
        equations = f"{' or '.join(self.equations)} in ode.equations"
        if self.ladder:
            return f"{equations}, and ode.ladder"
        return f"{equations}, and ode.mixed_prompts" if self.mixed else equations


@dataclass(frozen=True)
class UserSeriesNeeds:
    """A product of each model on each of the user's data files."""

    ahead: bool = False  # only of those that look ahead
    hint: str = ""

    @property
    def requirement(self) -> str:
        """What a configuration must have for the product to be made."""
        return self.hint or "a file under dynamics.data, and a checkpoint that is in no sweep"


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class Product:
    """``build(evidence, settings)`` gives the rows. A product with a ``path`` is a plain table, not a figure.

    The ``caption`` holds what is true of every run. A figure's marks add the rest, by ``Figure.remark``.
    Where there are several of one product, ``{id}`` in the path stands for each one's id.
    """

    name: str
    title: str
    caption: str
    needs: RunNeeds | SolverNeeds | UserSeriesNeeds
    build: Callable[[Any, Any], Table]
    settings: Any = field(default_factory=NoSettings)
    path: str | None = None
    comes_with: str = ""  # another product, whose target makes this one too

    @property
    def study(self) -> str:
        return {RunNeeds: "dynamics", UserSeriesNeeds: "data", SolverNeeds: "ode"}[type(self.needs)]

    @property
    def targets(self) -> set[str]:
        """The names by which a configuration can select it."""
        return {self.name, self.study, self.comes_with} - {""}
