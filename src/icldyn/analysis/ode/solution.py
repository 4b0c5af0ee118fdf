"""The plot of ``icldyn solve``."""

from typing import Any

import numpy as np

from icldyn.analysis.ode.evidence import CLASSICAL_TITLES
from icldyn.analysis.table import Figure, Style, Trace
from icldyn.arrays import Floats


def solution_figure(columns: dict[str, Floats], about: dict[str, Any], parameters: dict[str, float]) -> Figure:
    figure, trace, t = Figure((9.6, 4.8)), Trace("as in solution.csv"), columns["t"]
    values, errors = (
        figure.panel("Solution", "t", "y"),
        figure.panel("Error", "t", "Absolute error", column=1, ylog=True, legend="below"),
    )
    values.line("exact", t, columns["exact"], trace, Style("truth", weight=0.7))
    for method, name in {**CLASSICAL_TITLES, "model": f"GPT-2, {about['layers']} layers"}.items():
        style = Style("gpt2") if method == "model" else Style(method, "--", 0.8)
        if method != "rk4":  # it would hide the exact line
            values.points(name, t, columns[method], trace, style)
        errors.line(name, t, np.abs(columns[method] - columns["exact"]), trace, style)
    for name, value in parameters.items():
        figure.note(f"{name} = {{:g}}", value, trace)
    figure.note(f"recipe {about['recipe']}, {{:,.0f}} training steps", about["step"], trace)
    return figure
