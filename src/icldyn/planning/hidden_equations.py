"""The tasks on hidden equations: training, and evaluating each model and rival."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.planning.ode import training_options
from icldyn.planning.plan import Plan
from icldyn.store.runs import EvaluatedSolver, SuiteResult
from icldyn.store.user_code import Dependencies, tried

RIVALS = ("interpolation", "spline", "least_squares")


def plan_hidden_equations(plan: Plan, config: Config) -> list[SuiteResult]:
    """Add every task, and return what was evaluated."""
    return [result for name in config.ode.families for result in _FamilyPlanner(plan, config, name).evaluations()]


def _tried(name: str, file: Path) -> Dependencies:
    """So that a mistake in a user's file stops the run before any job."""
    from icldyn.ode.hidden.own_families import try_family  # a plan otherwise needs no torch

    try:
        return tried(file, partial(try_family, file))[1]
    except InputError as error:
        raise InputError(f"ode.own_families.{name}: {error}") from error


class _FamilyPlanner:
    def __init__(self, plan: Plan, config: Config, name: str) -> None:
        self._plan, self._config, self._name = plan, config, name
        self._training = config.ode.hidden.training.stretched(config.ode.length)
        self._family, self._file = {"equation": name}, dict[str, Any]()
        if own := config.ode.own_families.get(name):
            dependencies = _tried(name, Path(own.file).expanduser())
            self._family["definition"], self._file = dependencies.version, dependencies.options
        sizes = config.ode.evaluation
        self._suites = {"held_out": sizes.held_out, "wide_parameters": sizes.probes, "outer_initial": sizes.probes}

    def evaluations(self) -> list[SuiteResult]:
        settings, found = self._config.ode, []
        seeds = settings.hidden.seeds or settings.seeds
        for layers in settings.hidden.depths:
            for seed in seeds:
                solver, label = self._trained(layers, seed)
                suites = self._suites | ({"example": 1} if seed == seeds[0] else {})
                found += self._evaluate(solver, ("evaluate", label), label, suites, {"weights": solver.model})
        for method in RIVALS:
            solver, job = EvaluatedSolver(method, self._name, hidden=True), ("evaluate_rivals", self._name)
            params = {"solver": method, "examples": self._training.examples}
            found += self._evaluate(solver, job, f"{self._name}-{method}", self._suites, params)
        return found

    def _trained(self, layers: int, seed: int) -> tuple[EvaluatedSolver, str]:
        training, method = self._training, f"gpt2-{layers}l"
        label = f"{self._name}-{method}-seed{seed}"
        model, log = (f"ode/models/{label}/{name}" for name in ("final.safetensors", "log.h5"))
        params = self._family | {"layers": layers, "seed": seed, "training": asdict(training)}
        options = training_options(self._config, label) | self._file
        self._plan.add("train_hidden", (f"train_{label}",), [model, log], params, options=options)
        scale = "hidden", training.steps, training.architecture.width
        return EvaluatedSolver(method, self._name, layers, seed, False, *scale, model, log, hidden=True), label

    def _evaluate(
        self, solver: EvaluatedSolver, job: tuple[str, str], folder: str, suites: dict[str, int], params: dict[str, Any]
    ) -> list[SuiteResult]:
        found, inputs = [], [solver.model] if solver.model else []
        for name, count in suites.items():
            path, whole = (
                f"ode/errors/{folder}/{name}.h5",
                self._family | params | {"suite": {"name": name, "count": count}},
            )
            self._plan.add("evaluate_hidden", job, [path], whole, inputs, options=self._file)
            found.append(SuiteResult(solver, name, path))
        return found
