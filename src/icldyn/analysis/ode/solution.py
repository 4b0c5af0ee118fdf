"""The plots of ``icldyn solve``."""

from typing import Any

import numpy as np

from icldyn.analysis.ode.evidence import TITLES
from icldyn.analysis.table import Figure, Style, Trace
from icldyn.arrays import Floats


def solution_figure(columns: dict[str, Floats], about: dict[str, Any], parameters: dict[str, float]) -> Figure:
    figure, trace, t = Figure((9.6, 4.8)), Trace("as in solution.csv"), columns["t"]
    values, errors = (
        figure.panel("Solution", "t", "y"),
        figure.panel("Error", "t", "Absolute error", column=1, ylog=True, legend="below"),
    )
    values.line("exact", t, columns["exact"], trace, Style("truth", weight=0.7))
    for method in sorted(columns.keys() - {"t", "exact"}, key=lambda name: (name == "model", name)):
        name = TITLES.get(method) or f"GPT-2, {about['layers']} layers"
        style = Style(f"depth:{about['layers']}") if method == "model" else Style(method, "--", 0.8)
        if method != "rk4":  # it would hide the exact line
            values.points(name, t, columns[method], trace, style)
        errors.line(name, t, np.abs(columns[method] - columns["exact"]), trace, style)
    for name, value in parameters.items():
        figure.note(f"{name} = {{:g}}", value, trace)
    figure.note(f"recipe {about['recipe']}, {{:,.0f}} training steps", about["step"], trace)
    return figure


def prediction_figure(t: Floats, examples: Floats, predictions: dict[str, Floats], about: dict[str, Any]) -> Figure:
    """``examples`` is (examples, variables, points), and each prediction (variables, points)."""
    figure, trace = Figure((2.6 + 3.8 * len(about["variables"]), 4.8)), Trace("as in solution.csv")
    for column, variable in enumerate(about["variables"]):
        panel = figure.panel(variable, "t", variable, column=column, titled=False, legend="none" if column else "below")
        for number, example in enumerate(examples[:, column], 1):
            panel.line(f"example {number}", t, example, trace, Style("context", weight=0.5, legend="examples"))
        for method, solution in predictions.items():
            if method == "model":
                style = Style(f"depth:{about['layers']}")
                panel.points(f"GPT-2, {about['layers']} layers", t, solution[column], trace, style)
            else:
                panel.line(
                    TITLES[method], t, solution[column], trace, Style(method, "--" if method == "spline" else "-")
                )
    if "model" in predictions:
        figure.note(f"hidden equation {about['equation']}, {{:,.0f}} training steps", about["step"], trace)
    else:
        figure.note("no trained model", None, trace)
    return figure
