"""Held-out errors, and the controls that tell learning from copying."""

from dataclasses import replace

import numpy as np

from icldyn.analysis.ode.curves import CONTEXT, ERROR, median_curve, quartiles
from icldyn.analysis.ode.evidence import EULER, STEPS, TITLES, OdeEvidence
from icldyn.analysis.ode.measures import LAST, ratio, stiffness
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import CONFIDENCE, Figure, Panel, Style, Trace

CONTEXTS = {"own": "its own examples (the paper)", "none": "no context", "other": "another equation's solutions"}


def _against_euler(figure: Figure, evidence: OdeEvidence, name: str, xlabel: str, **options: object) -> Panel:
    panel = figure.panel(name, xlabel, "MSE over explicit Euler's (below 1 wins)", ylog=True, share="ratio", **options)
    panel.rule(TITLES[EULER[0]], Trace("the yardstick"), evidence.style(EULER[0], evidence.equations[0]), y=1)
    return panel


def _count(figure: Figure, evidence: OdeEvidence, suite: str, dataset: str) -> Figure:
    equation = evidence.equations[0]
    errors = evidence.errors(evidence.trained(equation)[0], suite, dataset, equation)
    figure.note("{:,.0f} held-out equations", len(errors.pooled), Trace("the number of equations", errors.sources()))
    for equation in evidence.equations:
        evidence.annotate(figure, equation)
    return figure


def held_out(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure = Figure((2.0 + 4.2 * len(evidence.equations), 5.4))
    for column, equation in enumerate(evidence.equations):
        panel = _against_euler(figure, evidence, equation, CONTEXT, column=column, legend="below")
        euler = evidence.errors(EULER[0], "held_out", equation=equation)
        for method in (*evidence.trained(equation, controls=True), EULER[1]):
            errors, style = evidence.errors(method, "held_out", equation=equation), evidence.style(method, equation)
            estimates, traces = zip(*(ratio(errors, euler, step) for step in range(len(STEPS))), strict=True)
            panel.band(evidence.title(method, equation), STEPS, estimates, traces, style, CONFIDENCE)
        rk4, trace = ratio(evidence.errors("rk4", "held_out", equation=equation), euler, LAST)
        figure.note(f"not drawn: RK4, at {{:.0e}} on the finest grid of {equation}", rk4.value, trace)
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
    figure, models = Figure((8.4, 4.6)), evidence.trained(controls=True)
    options = {"xlog": True, "titled": False, "legend": "below", "categories": [*CONTEXTS.values()]}
    panel = figure.panel("contexts", f"Median sliced MSE at {STEPS[LAST]} steps", "", **options)
    for method in models:
        medians, traces = zip(
            *(quartiles(evidence.errors(method, "controls", name), LAST) for name in CONTEXTS), strict=True
        )
        style = replace(evidence.style(method), weight=1.8, opacity=0.85)
        panel.points(evidence.title(method), [each.value for each in medians], range(len(CONTEXTS)), traces, style)
    rivals = {
        TITLES[EULER[0]]: (evidence.errors(EULER[0], "controls"), evidence.style(EULER[0])),
        "no model: linear interpolation": (
            evidence.errors(models[0], "controls", "linear"),
            Style("interpolation", "--"),
        ),
    }
    for name, (errors, style) in rivals.items():
        median, trace = quartiles(errors, LAST)
        panel.rule(name, trace, style, x=median.value)
    spline, trace = quartiles(evidence.errors(models[0], "controls", "cubic"), LAST)
    figure.note("not drawn: a cubic spline, at {:.0e}", spline.value, trace)
    return _count(figure, evidence, "controls", "own")


def by_hardness(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure, euler = Figure((9.6, 4.6)), evidence.errors(EULER[0], "held_out")
    hardness = {
        "Fastest decay, α₁·t + α₂ (stiffer to the right)": stiffness(evidence, "held_out"),
        "Length of the interval, tₑ": evidence.parameter("held_out", "t_end"),
    }
    for column, (label, values) in enumerate(hardness.items()):
        options = {"column": column, "titled": False, "legend": "none" if column else "best"}
        panel, eighths = (
            _against_euler(figure, evidence, label, label, **options),
            np.array_split(np.argsort(values), 8),
        )
        for method in (*evidence.trained(), EULER[1]):
            found = (ratio(evidence.errors(method, "held_out"), euler, LAST, rows=rows) for rows in eighths)
            (estimates, traces), x = zip(*found, strict=True), [float(np.median(values[rows])) for rows in eighths]
            panel.band(evidence.title(method), x, estimates, traces, evidence.style(method), CONFIDENCE)
    figure.note("{:g} steps", STEPS[LAST], Trace("the finest grid"))
    return _count(figure, evidence, "held_out", "mse")


_RATIOS = " Lines are medians over equations of the ratio of MSEs."
_QUARTILES = " Lines are medians over equations, and bands their quartiles."

PRODUCTS = [
    Product(
        "ode_held_out",
        "Does the model beat Euler's methods on held-out equations?",
        "RK4, which a practitioner would use, lies far below the axis." + _RATIOS,
        SolverNeeds(("held_out",), ("linear", "simple"), controls=True),
        held_out,
    ),
    Product(
        "ode_mixed",
        "One equation in a prompt, or another in each example",
        "Models trained and evaluated on mixed prompts cannot copy from their context." + _RATIOS,
        SolverNeeds(("held_out",), mixed=True),
        held_out,
    ),
    Product(
        "ode_hardness",
        "Does it cope better than Euler with stiff equations and long intervals?",
        "Held-out equations in eighths, by stiffness and by length, within the training ranges." + _RATIOS,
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
        "Does the model solve the equation, or copy from its context?",
        "The same queries with the paper's context, with none, and with another equation's solutions in place of "
        "their own. A model that solves the query's equation would have one error in all three rows.",
        SolverNeeds(("controls",), controls=True),
        contexts,
    ),
]
