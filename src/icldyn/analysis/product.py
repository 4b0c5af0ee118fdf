"""Declaring a *product*, which is a figure or a table: what it needs, its settings, and the function that builds it.

A product may have several *copies*, such as one for each language model. A copy's *id* is the product's name with a
suffix, as in ``dyn18_SmolLM2-360M``.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from icldyn.analysis.table import Table
from icldyn.store.runs import Run

# The kinds of file that a product may read. Each is a field of ``Run``.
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
Scope = Literal["each", "all", "several", "replay", "own", "sweep", "parameter", "origin", "setups", "pairs"]


@dataclass(frozen=True)
class RunNeeds:
    """The runs of the first study that a product reads. The product is made if there is at least one such run.

    ``scope`` says which copies are made:

        each       one for each model
        all        one, of all the models
        several    the same, but only if there are two models or more
        replay     one, of the authors' series that have both their stored outputs and a run of our checkpoint
        own        one for each model and each system that the paper lacks
        sweep      one for each sweep of checkpoints
        parameter  one for each model and each system whose parameter is swept
        origin     one of our series, and one of the authors' series
        setups     one, of all our series in every setup
        pairs      one, of those of our series that are read in two setups or more
    """

    uses: tuple[Stored, ...]
    systems: tuple[str, ...] = ()  # if none is named, all the systems
    scope: Scope = "each"
    # The systems in the paper's version of the figure. If a model has run them all, the paper's other systems are left
    # out. Systems that the paper lacks stay.
    paper_shows: tuple[str, ...] = ()
    # Each of these flags adds a kind of run that is otherwise left out.
    sizes: bool = False  # the Markov chains with other numbers of symbols
    repeats: bool = False  # the authors' repeated seeds and resolutions, which their own fit pools
    sweeps: bool = False  # the members of sweeps of checkpoints
    swept: bool = False  # the systems whose parameter is swept
    # The setups whose prompt format or digits are not the first configured, or whose scaling is "past". This flag also
    # adds what ``views`` adds.
    variants: bool = False
    views: bool = False  # the setups with the view "alone", which give each variable a prompt of its own

    extra_stages: tuple[str, ...] = ()  # the keys of ``Run.extra_stages`` whose files it reads
    having: tuple[str, ...] = ()  # fields of a run that must be set
    hint: str = ""  # what a configuration needs for there to be such runs
    baseline: str | None = None  # a baseline that must have been run on the series
    # It shows only statistics over many states, and no single series or prediction. So it may be redistributed even if
    # it was computed from the authors' data, which has no licence.
    summarises: bool = False

    def accepts_sweeps_of(self, run: Run) -> bool:
        """Say whether the run is in the sweeps that the product shows, and in no others."""
        if self.scope == "sweep":
            return bool(run.sweep) and not run.swept
        if self.scope == "parameter":
            return bool(run.swept) and not run.sweep
        return (self.sweeps or not run.sweep) and (self.swept or not run.swept)

    @property
    def requirement(self) -> str:
        """Say what a configuration must have for the product to be made."""
        if self.hint:
            return self.hint
        systems = " or ".join(self.systems) if self.systems else "a system"
        model = f"a checkpoint run on {systems}"
        return f"{model}, with the baseline {self.baseline}" if self.baseline else model


@dataclass(frozen=True)
class SolverNeeds:
    """The evaluations of the second study that a product reads."""

    suites: tuple[str, ...]  # sets of test equations, such as held_out or stiff
    equations: tuple[str, ...] = ("linear",)
    logs: bool = False  # it also reads the training logs
    mixed: bool = False  # it also needs models that were trained with another equation in each example
    ladder: bool = False  # it also needs the longer trainings of ode.ladder
    trained: bool = True  # if False, it reads only the methods that need no training
    controls: bool = False  # it also reads the models of ode.control_recipes, if there are any
    hidden: Literal["", "each", "all"] = ""  # if set, it reads hidden equations: a copy for each family, or one

    @property
    def requirement(self) -> str:
        """Say what a configuration must have for the product to be made."""
        if self.hidden:
            return "a hidden equation, such as nonlinear, in ode.equations"
        equations = f"{' or '.join(self.equations)} in ode.equations"
        if self.ladder:
            return f"{equations}, and ode.ladder"
        return f"{equations}, and ode.mixed_prompts" if self.mixed else equations


@dataclass(frozen=True)
class UserSeriesNeeds:
    """What a product of the user's own series reads. It has a copy for each model on each data file."""

    ahead: bool = False  # it is made only for the files that are predicted past their end
    hint: str = ""  # what a configuration needs for there to be such a file

    @property
    def requirement(self) -> str:
        """Say what a configuration must have for the product to be made."""
        if self.hint:
            return self.hint
        return "a file under dynamics.data, and a checkpoint that is in no sweep"


@dataclass(frozen=True)
class NoSettings:
    """The settings of a product that has none."""


@dataclass(frozen=True)
class Product:
    """A figure or a table that the workflow can make.

    ``build(evidence, settings)`` gives its rows. The *evidence* is the object through which it reads the stored
    results that ``needs`` selects.

    The ``caption`` must be true under every configuration. ``build`` adds any other sentence by ``Figure.remark``.

    A product with a ``path`` is a plain table, and any other is a figure. If a table has several copies, ``{id}`` in
    its path stands for each copy's id.
    """

    name: str
    title: str
    caption: str
    needs: RunNeeds | SolverNeeds | UserSeriesNeeds
    build: Callable[[Any, Any], Table]
    settings: Any = field(default_factory=NoSettings)
    path: str | None = None
    comes_with: str = ""  # another product's name; a configuration that selects that product gets this one too

    @property
    def study(self) -> str:
        return {RunNeeds: "dynamics", UserSeriesNeeds: "data", SolverNeeds: "ode"}[type(self.needs)]

    @property
    def paper_figure(self) -> int | None:
        """The number of the paper's figure that this product redraws, if any: 18 for ``dyn18``."""
        match = re.fullmatch(r"(?:dyn|ode)(\d+)", self.name)
        return int(match[1]) if match else None

    @property
    def targets(self) -> set[str]:
        """The names by which a configuration can select it."""
        return {self.name, self.study, self.comes_with} - {""}
