"""The stored evaluations that a figure or table of the second study reads, and the solvers' names and styles."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.analysis.table import Style, Trace, source
from icldyn.arrays import Floats
from icldyn.ode.equations import EQUATIONS, RISING_STEPS
from icldyn.store.formats import hdf5
from icldyn.store.runs import EvaluatedSolver, SuiteResult

STEPS = np.array(RISING_STEPS)  # the grid points of each example in a prompt: 5, 6, ..., 45
COARSEST, FINEST = int(STEPS[0]), int(STEPS[-1])
FINEST_COLUMN = len(STEPS) - 1  # in an array of errors, whose columns are the grids
EXPLICIT_EULER, IMPLICIT_EULER = EULER = ("euler_explicit", "euler_implicit")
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


def gpt2_title(layers: int) -> str:
    """Name a GPT-2 by its depth."""
    return "GPT-2, 1 layer" if layers == 1 else f"GPT-2, {layers} layers"


@dataclass(frozen=True)
class Errors:
    """One dataset of a method's evaluations, usually its sliced MSE, with the file of each training seed.

    ``values`` is (training seeds, equations, ...). A method that needs no training has one seed. The dataset need not
    hold errors: the equations' ``parameters`` and their ``exact`` solutions are read in the same way.
    """

    values: Floats
    files: list[str]
    dataset: str

    @property
    def pooled(self) -> Floats:
        """The median over the training seeds, as (equations, ...)."""
        return np.median(self.values, axis=0)

    @property
    def equation_count(self) -> int:
        return int(self.values.shape[1])

    def of_seed(self, index: int) -> "Errors":
        """Take one training's errors. A method that needs no training has the same for every index."""
        if len(self.files) == 1:
            return self
        return Errors(self.values[index : index + 1], self.files[index : index + 1], self.dataset)

    def sources(self, index: object = ":") -> list[str]:
        """Name the entries at ``index`` in each seed's file, for a trace."""
        return [source(path, self.dataset, index) for path in self.files]

    def trace(self, words: str, index: object, parts: Floats) -> Trace:
        """Make the trace of a number that is computed from ``pooled``. ``parts`` is what each seed gives alone."""
        if len(self.files) > 1:
            words += ", where each error is the median over the training seeds"
        return Trace(words, self.sources(index), parts)


class OdeEvidence:
    """The evaluations that one product needs. Each file is read once, when it is first asked for.

    A method is an id such as ``gpt2-4l`` or ``rk4``. An equation is ``linear``, ``simple`` or a family of hidden
    equations.
    """

    def __init__(self, outdir: Path, evaluations: list[dict[str, Any]]) -> None:
        self.all = [
            SuiteResult(EvaluatedSolver(**entry["solver"]), entry["suite"], entry["path"], entry["step"])
            for entry in evaluations
        ]
        self._read = cache(lambda path, kind: hdf5.read(outdir / path, kind))

    def arrays(self, path: str, kind: str = "errors") -> dict[str, Any]:
        """Read a stored file's arrays, by name."""
        return self._read(path, kind)[0]

    def about(self, family: str) -> dict[str, Any]:
        """Give the ``title``, ``variables`` and ``noise`` of a family of hidden equations."""
        path = next(entry.path for entry in self.all if entry.solver.equation == family)
        return self._read(path, "errors")[1]

    @property
    def equations(self) -> list[str]:
        return list(dict.fromkeys(entry.solver.equation for entry in self.all))

    def solvers(self, equation: str = "linear") -> dict[str, EvaluatedSolver]:
        """Describe each method's solver, by method. A model with several training seeds is described by the first.

        Trained models come first, from the shallowest. Any other solver has None for its ``layers``.
        """
        by_method: dict[str, EvaluatedSolver] = {}
        for entry in self.all:
            if entry.solver.equation == equation:
                by_method.setdefault(entry.solver.method, entry.solver)
        return by_method

    def trained(self, equation: str = "linear", controls: bool = False) -> list[str]:
        """List the methods that are trained models. With ``controls``, the control recipes' models are included."""
        solvers = self.solvers(equation).items()
        return [method for method, solver in solvers if solver.layers and (controls or not solver.control)]

    def find(self, method: str, suite: str, equation: str = "linear") -> list[SuiteResult]:
        """List a method's evaluations on a suite: one for each training seed, and for each snapshot if it has any."""
        wanted = (method, suite, equation)
        return [entry for entry in self.all if (entry.solver.method, entry.suite, entry.solver.equation) == wanted]

    def errors(self, method: str, suite: str, dataset: str = "mse", equation: str = "linear") -> Errors:
        """Stack one dataset of a method's evaluations on a suite over the training seeds."""
        files = [entry.path for entry in self.find(method, suite, equation)]
        return Errors(np.array([self.arrays(path)[dataset] for path in files]), files, dataset)

    def parameter(self, suite: str, name: str) -> Floats:
        """Give one parameter of each equation in a suite of the equation ``linear``."""
        column = list(EQUATIONS["linear"].ranges).index(name)
        return self.errors(EXPLICIT_EULER, suite, "parameters").values[0, :, column]

    def title(self, method: str, equation: str = "linear") -> str:
        """Name a method for a reader."""
        if method in TITLES:
            return TITLES[method]
        solver = self.solvers(equation)[method]
        assert solver.layers is not None  # TITLES has every method that is not a GPT-2
        title = gpt2_title(solver.layers)
        if solver.mixed:
            title += ", mixed prompts"
        if solver.control:
            title += f", recipe {solver.recipe}"
        return title

    def style(self, method: str, equation: str = "linear") -> Style:
        """Give a method's colour and dash. The two Euler methods differ in dash, since their lines often coincide."""
        solver = self.solvers(equation)[method]
        if not solver.layers:
            return Style(method, "-." if method == IMPLICIT_EULER else "--", 0.9)
        return Style("control" if solver.control else f"depth:{solver.layers}", ":" if solver.mixed else "-")
