"""Held-out errors, and the controls that tell learning from copying."""

import numpy as np

from icldyn.analysis.ode.curves import ERROR, error_panel, median_curve, quartiles
from icldyn.analysis.ode.evidence import EULER, STEPS, Errors, OdeEvidence
from icldyn.analysis.ode.measures import LAST, hardness
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Style, Trace

CONTROLS = {
    "none": ("no context", Style("context", "-.")),
    "other": ("another equation's solutions", Style("highlight", ":")),
    "linear": ("no model: linear interpolation", Style("interpolation", "--")),
}


def _count(figure: Figure, evidence: OdeEvidence, suite: str, dataset: str) -> Figure:
    equation = evidence.equations[0]
    errors = evidence.errors(evidence.trained(equation)[0], suite, dataset, equation)
    figure.note("{:,.0f} held-out equations", len(errors.pooled), Trace("the number of equations", errors.sources()))
    for equation in evidence.equations:
        evidence.annotate(figure, equation)
    return figure


def held_out(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure = Figure((2.0 + 4.2 * len(evidence.equations), 6.0))
    for column, equation in enumerate(evidence.equations):
        panel = error_panel(figure, equation, column=column, legend="below")
        for method in evidence.solvers(equation):
            errors = evidence.errors(method, "held_out", equation=equation)
            median_curve(panel, evidence.title(method, equation), errors, evidence.style(method, equation))
    return _count(figure, evidence, "held_out", "mse")


def fixed_grid(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure = Figure()
    panel = figure.panel("fixed grid", "Examples in the context, on random grids", ERROR, ylog=True, titled=False)
    for method in evidence.trained(controls=True):
        contexts = evidence.errors(method, "controls", "contexts").values[0]
        errors = evidence.errors(method, "controls", "fixed_grid")
        median_curve(panel, evidence.title(method), errors, evidence.style(method), contexts)
    return _count(figure, evidence, "controls", "own")


def contexts(evidence: OdeEvidence, _: NoSettings) -> Figure:
    models = evidence.trained(controls=True)
    figure = Figure((2.8 + 3.3 * len(models), 5.8))
    for column, method in enumerate(models):
        legend = "none" if column else "below"
        panel = error_panel(figure, evidence.title(method), column=column, share="error", legend=legend)
        own = evidence.errors(method, "controls", "own")
        median_curve(panel, "its own examples (the paper)", own, Style("truth"))
        for dataset, (series, style) in CONTROLS.items():
            median_curve(panel, series, evidence.errors(method, "controls", dataset), style)
        median_curve(panel, evidence.title(EULER[0]), evidence.errors(EULER[0], "controls"), evidence.style(EULER[0]))
    spline, trace = quartiles(evidence.errors(models[0], "controls", "cubic"), LAST)
    figure.note(
        "not drawn: a cubic spline, whose MSE on the finest grid is ten to the {:.0f}",
        np.log10(spline.value),
        Trace(f"log₁₀ of the {trace.reduction}", trace.sources, np.log10(list(trace.parts))),
    )
    return _count(figure, evidence, "controls", "own")


def by_hardness(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure, labels = Figure((9.6, 4.6)), ("Stiffness: the largest |α₁·t + α₂|", "Length of the interval, tₑ")
    for column, (label, values) in enumerate(zip(labels, hardness(evidence).values(), strict=True)):
        options = {"column": column, "share": "error", "titled": False, "legend": "none" if column else "best"}
        panel = figure.panel(label, label, f"{ERROR} at {STEPS[LAST]} steps", ylog=True, **options)
        eighths = np.array_split(np.argsort(values), 8)
        for method in (*evidence.trained(), *EULER):
            errors = evidence.errors(method, "held_out")
            found = (quartiles(Errors(errors.values[:, rows], errors.files, "mse"), LAST) for rows in eighths)
            estimates, traces = zip(*found, strict=True)
            x, traces = (
                [float(np.median(values[rows])) for rows in eighths],
                tuple(t.about("in one eighth") for t in traces),
            )
            panel.band(evidence.title(method), x, estimates, traces, evidence.style(method), "interquartile range")
    return _count(figure, evidence, "held_out", "mse")


_QUARTILES = " Lines are medians over equations, and bands their quartiles."

PRODUCTS = [
    Product(
        "ode_held_out",
        "Error on held-out equations",
        "Every solver, with RK4 as the one that a practitioner would use." + _QUARTILES,
        SolverNeeds(("held_out",), ("linear", "simple"), controls=True),
        held_out,
    ),
    Product(
        "ode_mixed",
        "One equation in a prompt, or another in each example",
        "Models trained and evaluated on mixed prompts cannot copy from their context." + _QUARTILES,
        SolverNeeds(("held_out",), mixed=True),
        held_out,
    ),
    Product(
        "ode_hardness",
        "Stiff equations and long intervals, within the training ranges",
        "Held-out equations in eighths, by stiffness and by length." + _QUARTILES,
        SolverNeeds(("held_out",)),
        by_hardness,
    ),
    Product(
        "ode_fixed_grid",
        "Control: context length with the query held at 45 steps",
        "The paper lengthens the context and refines the grid together. Here only the context grows." + _QUARTILES,
        SolverNeeds(("controls",), controls=True),
        fixed_grid,
    ),
    Product(
        "ode_controls",
        "Controls: what the context is used for",
        "The same queries with the paper's context, with none, and with another equation's solutions in place of "
        "their own; and plain interpolation of the previous example." + _QUARTILES,
        SolverNeeds(("controls",), controls=True),
        contexts,
    ),
]
