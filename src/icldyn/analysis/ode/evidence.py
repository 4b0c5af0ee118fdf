"""The evaluations that a figure or table of the second study may read."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.analysis.table import Figure, Style, Trace, source
from icldyn.arrays import Floats
from icldyn.ode.equations import RISING_STEPS
from icldyn.store.formats import hdf5
from icldyn.store.runs import EvaluatedSolver, SuiteResult

STEPS = np.array(RISING_STEPS)
EULER = ("euler_explicit", "euler_implicit")
CLASSICAL_TITLES = {"euler_explicit": "explicit Euler", "euler_implicit": "implicit Euler", "rk4": "RK4"}


@dataclass(frozen=True)
class Errors:
    """One dataset of a method's evaluations, (training seeds, equations, ...), with the file of each seed."""

    values: Floats
    files: list[str]
    dataset: str

    @property
    def pooled(self) -> Floats:
        """(equations, ...): the median over training seeds."""
        return np.median(self.values, axis=0)

    def sources(self, index: object = ":") -> list[str]:
        return [source(path, self.dataset, index) for path in self.files]


class OdeEvidence:
    def __init__(self, outdir: Path, evaluations: list[dict[str, Any]]) -> None:
        self.all = [SuiteResult(EvaluatedSolver(**e["solver"]), e["suite"], e["path"], e["step"]) for e in evaluations]
        self.arrays = cache(lambda path, kind="errors": hdf5.read(outdir / path, kind)[0])

    @property
    def equations(self) -> list[str]:
        return list(dict.fromkeys(entry.solver.equation for entry in self.all))

    def solvers(self, equation: str = "linear") -> dict[str, EvaluatedSolver]:
        """By method: the trained ones first, shallowest first."""
        found: dict[str, EvaluatedSolver] = {}
        for entry in self.all:
            if entry.solver.equation == equation:
                found.setdefault(entry.solver.method, entry.solver)
        return found

    def trained(self, equation: str = "linear") -> list[str]:
        return [method for method, solver in self.solvers(equation).items() if solver.layers]

    def find(self, method: str, suite: str, equation: str = "linear") -> list[SuiteResult]:
        return [e for e in self.all if (e.solver.method, e.suite, e.solver.equation) == (method, suite, equation)]

    def errors(self, method: str, suite: str, dataset: str = "mse", equation: str = "linear") -> Errors:
        files = [entry.path for entry in self.find(method, suite, equation)]
        return Errors(np.array([self.arrays(path)[dataset] for path in files]), files, dataset)

    def title(self, method: str, equation: str = "linear") -> str:
        solver = self.solvers(equation)[method]
        return CLASSICAL_TITLES.get(method) or f"GPT-2, {solver.layers} layers{', mixed prompts' * solver.mixed}"

    def style(self, method: str, equation: str = "linear") -> Style:
        solvers = self.solvers(equation)
        if not solvers[method].layers:
            return Style(method, "--", 0.9)
        deepest = solvers[method].layers == max(solver.layers or 0 for solver in solvers.values())
        return Style("gpt2" if deepest else "gpt2_shallow", ":" if solvers[method].mixed else "-")

    def annotate(self, figure: Figure, equation: str = "linear") -> Figure:
        """Name the recipe and the scale behind a figure."""
        trained = [entry.solver for entry in self.all if entry.solver.layers and entry.solver.equation == equation]
        first, recipe = trained[0], Trace("as the training's record gives it")
        figure.note(f"equation {equation} · recipe {first.recipe}", None, recipe)
        figure.note("width {:g}", first.width, recipe)
        figure.note("{:,.0f} training steps", first.training_steps, recipe)
        seeds = len({solver.seed for solver in trained})
        figure.note("{:g} training seed" + "s (median)" * (seeds > 1), seeds, recipe)
        return figure


def slopes(mse: Floats) -> Floats:
    """The log-log slope of the RMS error against steps, along the last axis: about −p for a method of order p."""
    x = np.log(STEPS) - np.log(STEPS).mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = (np.log(mse) / 2 * x).sum(axis=-1) / (x @ x)
    return np.where(np.isfinite(slope), slope, np.nan)
