"""The evaluations that a figure or table of the second study may read."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.analysis.table import Figure, Style, Trace, source
from icldyn.arrays import Floats
from icldyn.ode.equations import EQUATIONS, RISING_STEPS
from icldyn.store.formats import hdf5
from icldyn.store.runs import EvaluatedSolver, SuiteResult

STEPS = np.array(RISING_STEPS)
EULER = ("euler_explicit", "euler_implicit")
# On coarser grids implicit Euler is at or near its singularities, which would make its error seem to fall faster.
SLOPES_FROM = 15
SLOPE = f"log-log slope of the sliced MSE against steps, from {SLOPES_FROM} steps on"
NO_MODEL = "no model"
TITLES = {
    "euler_explicit": "explicit Euler",
    "euler_implicit": "implicit Euler",
    "rk4": "RK4",
    "interpolation": "linear interpolation",
    "spline": "smoothing spline",
    "fitted_field": "fitted vector field",
    "least_squares": "least squares on the true form",
}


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

    def of_seed(self, index: int) -> "Errors":
        """Take one training's errors. A method that needs no training has the same for every index."""
        if len(self.files) == 1:
            return self
        return Errors(self.values[index : index + 1], self.files[index : index + 1], self.dataset)

    def sources(self, index: object = ":") -> list[str]:
        return [source(path, self.dataset, index) for path in self.files]

    def trace(self, words: str, index: object, parts: Floats) -> Trace:
        """Of a number that is computed from ``pooled``."""
        pooling = ", with each error the median over training seeds" * (len(self.files) > 1)
        return Trace(words + pooling, self.sources(index), parts)


class OdeEvidence:
    def __init__(self, outdir: Path, evaluations: list[dict[str, Any]]) -> None:
        self.all = [SuiteResult(EvaluatedSolver(**e["solver"]), e["suite"], e["path"], e["step"]) for e in evaluations]
        self._read = cache(lambda path, kind: hdf5.read(outdir / path, kind))

    def arrays(self, path: str, kind: str = "errors") -> dict[str, Any]:
        return self._read(path, kind)[0]

    def about(self, family: str) -> dict[str, Any]:
        """A family of hidden equations: its ``title``, ``variables`` and ``noise``."""
        return self._read(next(entry.path for entry in self.all if entry.solver.equation == family), "errors")[1]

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

    def trained(self, equation: str = "linear", controls: bool = False) -> list[str]:
        solvers = self.solvers(equation).items()
        return [method for method, solver in solvers if solver.layers and (controls or not solver.control)]

    def find(self, method: str, suite: str, equation: str = "linear") -> list[SuiteResult]:
        return [e for e in self.all if (e.solver.method, e.suite, e.solver.equation) == (method, suite, equation)]

    def errors(self, method: str, suite: str, dataset: str = "mse", equation: str = "linear") -> Errors:
        files = [entry.path for entry in self.find(method, suite, equation)]
        return Errors(np.array([self.arrays(path)[dataset] for path in files]), files, dataset)

    def parameter(self, suite: str, name: str) -> Floats:
        """Of each ``linear`` equation of a suite."""
        return self.errors(EULER[0], suite, "parameters").values[0, :, list(EQUATIONS["linear"].ranges).index(name)]

    def title(self, method: str, equation: str = "linear") -> str:
        solver = self.solvers(equation)[method]
        kind = ", mixed prompts" * solver.mixed + f", recipe {solver.recipe}" * solver.control
        return TITLES.get(method) or f"GPT-2, {solver.layers} layers{kind}"

    def style(self, method: str, equation: str = "linear") -> Style:
        solver = self.solvers(equation)[method]
        if not solver.layers:
            return Style(method, "--", 0.9)
        return Style("control" if solver.control else f"depth:{solver.layers}", ":" if solver.mixed else "-")

    def annotate(self, figure: Figure, equation: str = "linear", drawn: str = "median") -> Figure:
        """Name each recipe and scale behind a figure. ``drawn`` says what it shows of several training seeds."""
        trained = [entry.solver for entry in self.all if entry.solver.layers and entry.solver.equation == equation]
        record = Trace("as the training's record gives it")
        for recipe in dict.fromkeys(solver.recipe for solver in trained):
            first, *_ = alike = [solver for solver in trained if solver.recipe == recipe]
            named = f"hidden equation {equation}" if first.hidden else f"equation {equation} · recipe {recipe}"
            figure.note(f"recipe {recipe}" if first.control else named, None, record)
            figure.note("width {:g}", first.width, record)
            figure.note("{:,.0f} training steps", first.training_steps, record)
            seeds = len({solver.seed for solver in alike})
            figure.note("{:g} training seed" + f"s ({drawn})" * (seeds > 1), seeds, record)
        return figure


def slopes(mse: Floats, first: int = SLOPES_FROM) -> Floats:
    """The log-log slope of the MSE against steps, along the last axis: about −2p for a method of order p."""
    x = np.log(STEPS[first <= STEPS])
    x -= x.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = (np.log(mse[..., first <= STEPS]) * x).sum(axis=-1) / (x @ x)
    return np.where(np.isfinite(slope), slope, np.nan)
