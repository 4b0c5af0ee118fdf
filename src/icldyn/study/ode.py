"""The second study: the solvers to train, and the evaluations of each solver and of the methods it is compared with.

A solver is trained on one of the paper's two equations, ``linear`` and ``simple``, or on a *family* of *hidden*
equations. A prompt never states a hidden equation, so the solver must infer it from example solutions.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from pathlib import Path

from icldyn.analysis.ode.control_claims import CONTROL_SUITES
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.store.records import Settings
from icldyn.store.runs import EvaluatedSolver, SuiteResult, TrainingOptions
from icldyn.store.user_code import UsersCode, hash_numbers, run_trial
from icldyn.study.suites import suites

# The methods that need no training: for the paper's equations, and for hidden equations.
CLASSICAL_METHODS = ("euler_explicit", "euler_implicit", "rk4")
RIVALS = ("interpolation", "spline", "fitted_field", "least_squares")
HIDDEN_SUITES = ("held_out", "wide_parameters", "outer_initial")


@dataclass(frozen=True)
class Training:
    """One model to train."""

    label: str  # such as linear-gpt2-4l-seed0
    solver: EvaluatedSolver
    settings: Settings
    snapshots: dict[int, str]  # by training step, the files of the weights that are saved on the way
    options: TrainingOptions


@dataclass(frozen=True)
class Evaluation:
    """One solver on one suite, which is a set of equations."""

    result: SuiteResult
    settings: Settings
    weights: str = ""  # the file of a trained solver or of its snapshot; empty for a method that needs no training

    @property
    def path(self) -> str:
        return self.result.path

    @property
    def is_example(self) -> bool:
        """Whether its suite is a short list of equations, whose solutions are drawn."""
        return "listed" in self.settings["suite"]


class OdeStudy:
    """The trainings and evaluations of the second study.

    ``trainings`` are on the paper's two equations, and ``hidden_trainings`` are on the families of hidden equations.
    ``evaluations`` covers both. ``families`` has the code of each family that the user defines.
    """

    def __init__(self, config: Config) -> None:
        self._hardware = config.hardware
        self._settings = config.ode
        own_families = sorted(config.ode.own_families.items())
        self.families = {name: _check_family(name, family.file) for name, family in own_families}
        self.trainings: list[Training] = []
        self.hidden_trainings: list[Training] = []
        self.evaluations: list[Evaluation] = []
        for equation in ("linear", "simple"):
            if equation in config.ode.equations:
                self._add_equation(equation)
        for family in config.ode.families:
            self._add_family(family)

    def files(self) -> Iterator[tuple[str, Settings]]:
        """List the file of every training and evaluation, with its settings."""
        for training in (*self.trainings, *self.hidden_trainings):
            yield training.solver.model, training.settings
        for evaluation in self.evaluations:
            yield evaluation.path, evaluation.settings

    def evaluations_of(self, training: Training, examples: bool = False) -> list[Evaluation]:
        """List a trained solver's evaluations: with ``examples`` on the suites of examples, and otherwise the rest."""
        return [
            evaluation
            for evaluation in self.evaluations
            if evaluation.result.solver is training.solver and evaluation.is_example == examples
        ]

    def classical(self) -> list[Evaluation]:
        """List the evaluations, on the paper's equations, of the methods that need no training."""
        return [evaluation for evaluation in self._untrained() if not evaluation.result.solver.hidden]

    def rivals(self, family: str) -> list[Evaluation]:
        """List the evaluations, on one hidden family, of the methods that need no training, method by method."""
        return [evaluation for evaluation in self._untrained() if evaluation.result.solver.equation == family]

    def _untrained(self) -> list[Evaluation]:
        return [evaluation for evaluation in self.evaluations if not evaluation.weights]

    def _options(self, label: str) -> TrainingOptions:
        compiling = "auto" if self._hardware.compile else "never"
        return TrainingOptions(label, self._hardware.device, compiling, self._settings.checkpoint_seconds)

    # The paper's equations

    def _add_equation(self, equation: str) -> None:
        suite_settings = {
            name: {"equation": equation, "suite": suite, "controls": name == "controls"}
            for name, suite in suites(equation, self._settings.evaluation).items()
        }
        for training in self._trainings_on(equation):
            self.trainings.append(training)
            self.evaluations += self._trained_evaluations(training, suite_settings)
        self.evaluations += _classical_evaluations(equation, suite_settings)

    def _trainings_on(self, equation: str) -> Iterator[Training]:
        """List a training for each depth and seed. ``linear`` may have three further kinds of training.

        In a *mixed* training, each example of a prompt is of a different equation. A *control* is trained by another
        recipe. The *ladder* trains the deepest model for several times as many steps.
        """
        ode = self._settings
        depths = getattr(ode.recipes[ode.recipe], equation).depths
        for layers, seed in product(depths, ode.seeds):
            yield self._training(ode.recipe, equation, layers, seed)
        if equation != "linear":
            return
        if ode.mixed_prompts:
            for layers, seed in product(depths, ode.seeds):
                yield self._training(ode.recipe, equation, layers, seed, mixed=True)
        for recipe in ode.control_recipes:
            if recipe != ode.recipe:
                yield self._training(recipe, equation, ode.recipes[recipe].linear.depths[-1], ode.seeds[0])
        for stretch in ode.ladder:
            yield self._training(ode.recipe, equation, depths[-1], ode.seeds[0], stretch=stretch)

    def _training(
        self, recipe: str, equation: str, layers: int, seed: int, mixed: bool = False, stretch: int = 1
    ) -> Training:
        """Describe one training. ``stretch`` multiplies its number of steps."""
        ode = self._settings
        is_control = recipe != ode.recipe
        training = getattr(ode.recipes[recipe], equation).training.stretched(ode.length * stretch)
        method = f"gpt2-{layers}l"
        if mixed:
            method += "-mixed"
        if is_control:
            method += f"-{recipe}"
        if stretch > 1:
            method += f"-x{stretch}"
        label = f"{equation}-{method}-seed{seed}"
        solver = EvaluatedSolver(
            method,
            equation,
            layers=layers,
            seed=seed,
            mixed=mixed,
            recipe=recipe,
            training_steps=training.steps,
            width=training.architecture.width,
            model=f"ode/models/{label}/final.safetensors",
            log=f"ode/models/{label}/log.h5",
            control=is_control,
            stretch=stretch,
        )
        snapshot_steps = training.snapshot_steps(ode.snapshots)
        settings = {
            "equation": equation,
            "layers": layers,
            "seed": seed,
            "training": asdict(training),
            "mixed": mixed,
            "snapshots": snapshot_steps,
            "recipe": recipe,
        }
        snapshots = {step: f"ode/models/{label}/step{step}.safetensors" for step in snapshot_steps}
        return Training(label, solver, settings, snapshots, self._options(label))

    def _trained_evaluations(self, training: Training, suite_settings: dict[str, Settings]) -> Iterator[Evaluation]:
        """List a trained solver's evaluations. Those of an ordinary ``linear`` model include its snapshots'."""
        solver = training.solver
        for suite in _suites_of(solver, list(suite_settings)):
            yield Evaluation(_result(solver, training.label, suite), suite_settings[suite], solver.model)
        if solver.equation != "linear" or solver.mixed or solver.control or solver.stretch > 1:
            return
        # The snapshots, and the final weights beside them, are evaluated on a smaller held-out sample.
        held_out = suite_settings["held_out"]
        settings = held_out | {"suite": held_out["suite"] | {"count": self._settings.evaluation.probes}}
        for step, weights in training.snapshots.items():
            yield Evaluation(_result(solver, f"{training.label}.step{step}", "snapshots", step), settings, weights)
        yield Evaluation(_result(solver, training.label, "snapshots", solver.training_steps), settings, solver.model)

    # Hidden equations

    def _add_family(self, family: str) -> None:
        hidden, sizes = self._settings.hidden, self._settings.evaluation
        seeds = hidden.seeds if hidden.seeds else self._settings.seeds
        counts = {suite: sizes.held_out if suite == "held_out" else sizes.probes for suite in HIDDEN_SUITES}

        def settings(suite: str, count: int) -> Settings:
            return self._family_settings(family) | {"suite": {"name": suite, "count": count}}

        for layers, seed in product(hidden.depths, seeds):
            training = self._hidden_training(family, layers, seed)
            self.hidden_trainings.append(training)
            # The first seed's models also solve one equation for a picture.
            solver_counts = counts | {"example": 1} if seed == seeds[0] else counts
            for suite, count in solver_counts.items():
                result = _result(training.solver, training.label, suite)
                self.evaluations.append(Evaluation(result, settings(suite, count), training.solver.model))
        for method in RIVALS:
            rival = {"solver": method, "examples": hidden.training.examples}
            for suite, count in counts.items():
                result = _result(EvaluatedSolver(method, family, hidden=True), f"{family}-{method}", suite)
                self.evaluations.append(Evaluation(result, settings(suite, count) | rival))

    def _hidden_training(self, family: str, layers: int, seed: int) -> Training:
        training = self._settings.hidden.training.stretched(self._settings.length)
        method = f"gpt2-{layers}l"
        label = f"{family}-{method}-seed{seed}"
        solver = EvaluatedSolver(
            method,
            family,
            layers=layers,
            seed=seed,
            recipe="hidden",
            training_steps=training.steps,
            width=training.architecture.width,
            model=f"ode/models/{label}/final.safetensors",
            log=f"ode/models/{label}/log.h5",
            hidden=True,
        )
        settings = self._family_settings(family) | {"layers": layers, "seed": seed, "training": asdict(training)}
        return Training(label, solver, settings, {}, self._options(label))

    def _family_settings(self, family: str) -> Settings:
        """Return the settings that identify a family. For a user's family they include a hash of its code."""
        if family in self.families:
            return {"equation": family, "definition": self.families[family].version}
        return {"equation": family}


def _classical_evaluations(equation: str, suite_settings: dict[str, Settings]) -> Iterator[Evaluation]:
    """List the evaluations of the methods that need no training, on one of the paper's equations."""
    suites_by_method = {method: list(suite_settings) for method in CLASSICAL_METHODS}
    if equation == "linear":
        suites_by_method["interpolation"] = ["controls"]
    for method, suite_names in suites_by_method.items():
        for suite in suite_names:
            result = _result(EvaluatedSolver(method, equation), f"{equation}-{method}", suite)
            yield Evaluation(result, suite_settings[suite] | {"solver": method})


def _suites_of(solver: EvaluatedSolver, all_suites: list[str]) -> list[str]:
    """Name the suites on which a trained solver is evaluated."""
    if solver.control:
        return list(CONTROL_SUITES)
    return ["held_out"] if solver.mixed else all_suites


def _result(solver: EvaluatedSolver, folder: str, suite: str, step: int | None = None) -> SuiteResult:
    return SuiteResult(solver, suite, f"ode/errors/{folder}/{suite}.h5", step)


def _check_family(name: str, file: str) -> UsersCode:
    """Try out a user's family, so that a mistake in it stops the workflow before any job."""
    path = Path(file).expanduser()
    try:
        _, users_code = run_trial(path, partial(_family_trial, path))
    except InputError as error:
        raise InputError(f"ode.own_families.{name}: {error}") from error
    return users_code


def _family_trial(file: Path) -> tuple[None, str]:
    from icldyn.ode.hidden.own_families import try_family  # a study otherwise needs no torch

    return None, hash_numbers(*try_family(file))
