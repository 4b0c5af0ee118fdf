"""The figures that ``icldyn solve`` draws."""

from typing import Any

import numpy as np

from icldyn.analysis.ode.evidence import TITLES, gpt2_title
from icldyn.analysis.ode.labels import SOLUTION_AXIS, TIME_AXIS
from icldyn.analysis.table import Figure, Style, Trace
from icldyn.arrays import Floats

_TRACE = Trace("as in solution.csv")


def _model_title_and_style(about: dict[str, Any]) -> tuple[str, Style]:
    return gpt2_title(about["layers"]), Style(f"depth:{about['layers']}")


def solution_figure(columns: dict[str, Floats], about: dict[str, Any], parameters: dict[str, float]) -> Figure:
    """Draw each method's solution of a stated equation, and its error.

    ``columns`` holds ``t``, ``exact`` and each method's solution. ``about`` describes the trained model.
    """
    figure = Figure((9.6, 4.8))
    t = columns["t"]
    solutions = figure.panel("Solution", TIME_AXIS, SOLUTION_AXIS)
    errors = figure.panel("Error", TIME_AXIS, "Absolute error", column=1, ylog=True, legend="below")
    solutions.line("exact", t, columns["exact"], _TRACE, Style("truth", weight=0.7))
    methods = sorted(columns.keys() - {"t", "exact"}, key=lambda name: (name == "model", name))  # the model on top
    for method in methods:
        if method == "model":
            title, style = _model_title_and_style(about)
        else:
            title, style = TITLES[method], Style(method, "--", 0.8)
        if method != "rk4":  # its dots would hide the exact line
            solutions.points(title, t, columns[method], _TRACE, style)
        errors.line(title, t, np.abs(columns[method] - columns["exact"]), _TRACE, style)
    for name, value in parameters.items():
        figure.note(f"{name} = {{:g}}", value, _TRACE)
    figure.note(f"recipe {about['recipe']}, {{:,.0f}} training steps", about["step"], _TRACE)
    return figure


def prediction_figure(t: Floats, examples: Floats, predictions: dict[str, Floats], about: dict[str, Any]) -> Figure:
    """Draw the examples of a hidden equation and each method's prediction, with a panel for each variable.

    ``examples`` is (examples, variables, points), and each prediction is (variables, points).
    """
    variables = about["variables"]
    figure = Figure((min(2.6 + 3.8 * len(variables), 9.9), 4.8))
    for column, variable in enumerate(variables):
        panel = figure.panel(variable, TIME_AXIS, variable, column=column, titled=False, legend="figure")
        for number, example in enumerate(examples[:, column], 1):
            panel.line(f"example {number}", t, example, _TRACE, Style("context", weight=0.5, legend="examples"))
        for method, solution in predictions.items():
            if method == "model":
                title, style = _model_title_and_style(about)
                panel.points(title, t, solution[column], _TRACE, style)
            else:
                style = Style(method, "--" if method == "spline" else "-")
                panel.line(TITLES[method], t, solution[column], _TRACE, style)
    if "model" in predictions:
        figure.note(f"hidden equation {about['equation']}, {{:,.0f}} training steps", about["step"], _TRACE)
    else:
        figure.note("no trained model", None, _TRACE)
    return figure
