"""Single equations: Figures 1, 2, 7 and 8."""

import numpy as np

from icldyn.analysis.ode.curves import (
    equation_curves,
    equation_name,
    error_panel,
    explain_slopes,
    explain_whole_slopes,
    median_curve,
    solution,
)
from icldyn.analysis.ode.evidence import EULER, STEPS, OdeEvidence
from icldyn.analysis.ode.heat import parameter_map
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Style, Trace

FINEST, COARSE = int(STEPS[-1]), 10
_SEEDS = "errors are their median, and solutions the first one's"
_SEEDS_AND_SLOPES = "errors are their median, slopes their mean, and solutions the first one's"
_SLOPES = " Slopes are of the MSE as drawn, leaving out the coarsest grids, where implicit Euler is nearly singular."


def overview(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure, best = Figure((9.6, 8.0)), evidence.trained()[-1]
    options = {"legend": "below", "categories": [str(number) for number in range(1, 9)]}
    prompt = figure.panel("A prompt: one equation on finer and finer grids", "t", "Example", **options)
    parameters = evidence.errors(best, "pair", "parameters")
    for example, steps in enumerate(STEPS[:8]):
        trace = Trace(f"one of {steps} evenly spaced times from 0 to this", parameters.sources("0,-1")[:1])
        style = Style("context", legend="context") if example < 7 else Style("model", legend="query")
        times = np.linspace(0, parameters.values[0, 0, -1], steps)
        prompt.points(f"example {example + 1}", times, [example] * steps, trace, style)
    errors = error_panel(figure, "Held-out equations: median and quartiles", column=1, legend="below")
    for method in (*evidence.trained(), *EULER):
        median_curve(errors, evidence.title(method), evidence.errors(method, "held_out"), evidence.style(method))
    beside = figure.panel(f"One equation at {COARSE} steps", "t", "y", row=1)
    solution(beside, evidence, "exact", "pair", 0, FINEST, "linear")
    for method in (*EULER, best):
        solution(beside, evidence, method, "pair", 0, COARSE, "linear")
    parameter_map(figure, evidence, best, "alpha_map", False, evidence.title(best), row=1, column=1, legend="below")
    return evidence.annotate(figure, drawn=_SEEDS)


def _count(evidence: OdeEvidence, suite: str, equation: str = "linear") -> int:
    return len(evidence.errors(EULER[0], suite, equation=equation).pooled)


def _name(evidence: OdeEvidence, suite: str, index: int, equation: str = "linear") -> str:
    return f"({'abcd'[index]}) {equation_name(evidence, suite, index, equation)}"


def pair(evidence: OdeEvidence, _: NoSettings) -> Figure:
    count = _count(evidence, "pair")
    figure = Figure((1.0 + 4.3 * count, 4.4))
    for index in range(count):
        panel = error_panel(figure, _name(evidence, "pair", index), column=index)
        equation_curves(panel, evidence, [*evidence.trained(), *EULER], "pair", index, "linear")
    explain_slopes(figure)
    return evidence.annotate(figure)


def _solved(name: str, title: str, caption: str, equation: str, suite: str, whole: bool = False) -> Product:
    def build(evidence: OdeEvidence, _: NoSettings) -> Figure:
        count, trained = _count(evidence, suite, equation), evidence.trained(equation)
        figure = Figure((9.6, 0.8 + 3.3 * count))
        for index in range(count):
            panel = figure.panel(_name(evidence, suite, index, equation), "t", "y", row=index)
            for method in ("exact", *trained):
                solution(panel, evidence, method, suite, index, FINEST, equation)
            errors = error_panel(figure, f"({'abcd'[index]}) error", row=index, column=1)
            equation_curves(errors, evidence, [*trained, *EULER], suite, index, equation, whole)
        if whole:
            explain_whole_slopes(figure)
            return evidence.annotate(figure, equation, _SEEDS_AND_SLOPES)
        explain_slopes(figure)
        return evidence.annotate(figure, equation, _SEEDS)

    return Product(name, title, caption, SolverNeeds((suite,), (equation,)), build)


PRODUCTS = [
    Product(
        "ode01",
        "GPT-2 as an in-context ODE solver",
        "The grids of a prompt's first examples, error against context, one solution beside Euler's, and an error map.",
        SolverNeeds(("pair", "held_out", "alpha_map")),
        overview,
    ),
    Product(
        "ode02",
        "GPT-2 and Euler's methods on fixed equations",
        "The context and the grid grow together, as in the paper." + _SLOPES,
        SolverNeeds(("pair",)),
        pair,
    ),
    _solved(
        "ode07",
        "The simple equation, y′ = a·y + b",
        "The solution after 40 examples, and the error. As in the paper, slopes are fitted to all the grids. Implicit "
        "Euler's is steeper than its order, since it is nearly singular on the coarsest.",
        "simple",
        "example",
        whole=True,
    ),
    _solved(
        "ode08",
        "Easy equations",
        "The solution after 40 examples, and the error." + _SLOPES,
        "linear",
        "easy_pair",
    ),
]
