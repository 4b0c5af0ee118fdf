"""The second study: the solvers to train, and the evaluations of each solver and of its rivals."""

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
from icldyn.store.user_code import UsersCode, hash_numbers, tried
from icldyn.study.suites import suites

CLASSICAL = ("euler_explicit", "euler_implicit", "rk4")
RIVALS = ("interpolation", "spline", "fitted_field", "least_squares")
HIDDEN_SUITES = ("held_out", "wide_parameters", "outer_initial")


@dataclass(frozen=True)
class Training:
    """One model to train. ``snapshots`` are the files of its earlier copies, by step."""

    label: str
    solver: EvaluatedSolver
    settings: Settings
    snapshots: dict[int, str]
    options: TrainingOptions


@dataclass(frozen=True)
class Evaluation:
    """One solver on one suite of equations. ``weights`` is the file of a trained one, or of its snapshot."""

    result: SuiteResult
    settings: Settings
    weights: str = ""

    @property
    def path(self) -> str:
        return self.result.path

    @property
    def is_example(self) -> bool:
        """Whether its suite is a short list of equations, whose solutions are drawn."""
        return "listed" in self.settings["suite"]


class OdeStudy:
    """``trainings`` are on the paper's equations, and ``hidden_trainings`` on the families."""

    def __init__(self, config: Config) -> None:
        self._config, self._ode = config, config.ode
        self.families = {name: _tried(name, family.file) for name, family in sorted(config.ode.own_families.items())}
        equations = [name for name in ("linear", "simple") if name in config.ode.equations]
        self.trainings = [training for equation in equations for training in self._trainings(equation)]
        self.hidden_trainings = [training for name in config.ode.families for training in self._hidden_trainings(name)]
        self.evaluations = [
            *(evaluation for equation in equations for evaluation in self._evaluations(equation)),
            *(evaluation for family in config.ode.families for evaluation in self._hidden_evaluations(family)),
        ]

    def files(self) -> Iterator[tuple[str, Settings]]:
        """List every training's and evaluation's file, with its settings."""
        for training in (*self.trainings, *self.hidden_trainings):
            yield training.solver.model, training.settings
        for evaluation in self.evaluations:
            yield evaluation.path, evaluation.settings

    def evaluations_of(self, training: Training, examples: bool = False) -> list[Evaluation]:
        """A trained solver's evaluations on the suites of examples, or else on all the others."""
        of_solver = (each for each in self.evaluations if each.result.solver is training.solver)
        return [each for each in of_solver if each.is_example == examples]

    def classical(self) -> list[Evaluation]:
        return [each for each in self.evaluations if not each.weights and not each.result.solver.hidden]

    def rivals(self, family: str) -> list[Evaluation]:
        """The evaluations of the methods that need no training on a family, method by method."""
        return [each for each in self.evaluations if not each.weights and each.result.solver.equation == family]

    def _options(self, label: str) -> TrainingOptions:
        hardware = self._config.hardware
        compiling = "auto" if hardware.compile else "never"
        return TrainingOptions(label, hardware.device, compiling, self._ode.checkpoint_seconds)

    def _trainings(self, equation: str) -> Iterator[Training]:
        ode = self._ode
        depths = getattr(ode.recipes[ode.recipe], equation).depths
        protocols = (False, True) if ode.mixed_prompts and equation == "linear" else (False,)
        for mixed, layers, seed in product(protocols, depths, ode.seeds):
            yield self._training(ode.recipe, equation, layers, seed, mixed)
        if equation != "linear":
            return
        for recipe in ode.control_recipes:
            if recipe != ode.recipe:
                yield self._training(recipe, equation, ode.recipes[recipe].linear.depths[-1], ode.seeds[0])
        for stretch in ode.ladder:
            yield self._training(ode.recipe, equation, depths[-1], ode.seeds[0], stretch=stretch)

    def _training(
        self, recipe: str, equation: str, layers: int, seed: int, mixed: bool = False, stretch: int = 1
    ) -> Training:
        is_control = recipe != self._ode.recipe
        training = getattr(self._ode.recipes[recipe], equation).training.stretched(self._ode.length * stretch)
        method = f"gpt2-{layers}l"
        if mixed:
            method += "-mixed"
        if is_control:
            method += f"-{recipe}"
        if stretch > 1:
            method += f"-x{stretch}"
        label, steps = f"{equation}-{method}-seed{seed}", training.snapshot_steps(self._ode.snapshots)
        scale = recipe, training.steps, training.architecture.width
        solver = EvaluatedSolver(
            method, equation, layers, seed, mixed, *scale, *_files(label), control=is_control, stretch=stretch
        )
        settings = {"equation": equation, "layers": layers, "seed": seed, "training": asdict(training)}
        settings |= {"mixed": mixed, "snapshots": steps, "recipe": recipe}
        snapshots = {step: f"ode/models/{label}/step{step}.safetensors" for step in steps}
        return Training(label, solver, settings, snapshots, self._options(label))

    def _hidden_trainings(self, family: str) -> Iterator[Training]:
        hidden = self._ode.hidden
        training = hidden.training.stretched(self._ode.length)
        for layers, seed in product(hidden.depths, hidden.seeds or self._ode.seeds):
            method, label = f"gpt2-{layers}l", f"{family}-gpt2-{layers}l-seed{seed}"
            scale = "hidden", training.steps, training.architecture.width
            solver = EvaluatedSolver(method, family, layers, seed, False, *scale, *_files(label), hidden=True)
            settings = self._family(family) | {"layers": layers, "seed": seed, "training": asdict(training)}
            yield Training(label, solver, settings, {}, self._options(label))

    def _family(self, name: str) -> Settings:
        """A family's part of the settings."""
        own = self.families.get(name)
        return {"equation": name, "definition": own.version} if own else {"equation": name}

    def _evaluations(self, equation: str) -> Iterator[Evaluation]:
        sets = suites(equation, self._ode.evaluation)

        def settings(name: str) -> Settings:
            return {"equation": equation, "suite": sets[name], "controls": name == "controls"}

        for training in self.trainings:
            solver = training.solver
            if solver.equation != equation:
                continue
            for name in _suites_of(solver, list(sets)):
                yield Evaluation(_result(solver, training.label, name), settings(name), solver.model)
            if equation == "linear" and not solver.mixed and not solver.control and solver.stretch == 1:
                probes = settings("held_out") | {"suite": sets["held_out"] | {"count": self._ode.evaluation.probes}}
                for step, weights in (training.snapshots | {solver.training_steps: solver.model}).items():
                    folder = training.label if weights == solver.model else f"{training.label}.step{step}"
                    yield Evaluation(_result(solver, folder, "snapshots", step), probes, weights)

        methods = {method: list(sets) for method in CLASSICAL}
        if equation == "linear":
            methods["interpolation"] = ["controls"]
        for method, names in methods.items():
            for name in names:
                result = _result(EvaluatedSolver(method, equation), f"{equation}-{method}", name)
                yield Evaluation(result, settings(name) | {"solver": method})

    def _hidden_evaluations(self, family: str) -> Iterator[Evaluation]:
        sizes = self._ode.evaluation
        counts = {name: sizes.held_out if name == "held_out" else sizes.probes for name in HIDDEN_SUITES}
        trainings = [training for training in self.hidden_trainings if training.solver.equation == family]

        def settings(name: str, count: int) -> Settings:
            return self._family(family) | {"suite": {"name": name, "count": count}}

        for training in trainings:
            solver = training.solver
            has_example = solver.seed == trainings[0].solver.seed
            solver_counts = counts | {"example": 1} if has_example else counts
            for name, count in solver_counts.items():
                yield Evaluation(_result(solver, training.label, name), settings(name, count), solver.model)
        for method, (name, count) in product(RIVALS, counts.items()):
            result = _result(EvaluatedSolver(method, family, hidden=True), f"{family}-{method}", name)
            rival = {"solver": method, "examples": self._ode.hidden.training.examples}
            yield Evaluation(result, settings(name, count) | rival)


def _suites_of(solver: EvaluatedSolver, all_suites: list[str]) -> list[str]:
    """Name the suites on which a trained solver is evaluated."""
    if solver.control:
        return list(CONTROL_SUITES)
    return ["held_out"] if solver.mixed else all_suites


def _files(label: str) -> tuple[str, str]:
    """A trained solver's weights, and its log."""
    return f"ode/models/{label}/final.safetensors", f"ode/models/{label}/log.h5"


def _result(solver: EvaluatedSolver, folder: str, suite: str, step: int | None = None) -> SuiteResult:
    return SuiteResult(solver, suite, f"ode/errors/{folder}/{suite}.h5", step)


def _tried(name: str, file: str) -> UsersCode:
    """Try a user's family, so that a mistake in it stops the run before any job."""
    path = Path(file).expanduser()
    try:
        return tried(path, partial(_trial, path))[1]
    except InputError as error:
        raise InputError(f"ode.own_families.{name}: {error}") from error


def _trial(file: Path) -> tuple[None, str]:
    from icldyn.ode.hidden.own_families import try_family  # a study otherwise needs no torch

    return None, hash_numbers(*try_family(file))
