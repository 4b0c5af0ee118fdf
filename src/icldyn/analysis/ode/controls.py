"""Held-out errors, and the controls that tell learning from copying."""

from icldyn.analysis.ode.curves import ERROR, error_panel, median_curve
from icldyn.analysis.ode.evidence import OdeEvidence
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Style, Trace

CONTROLS = {
    "own": ("its own examples (the paper)", Style("gpt2")),
    "none": ("no context", Style("context", "-.")),
    "other": ("another equation's solutions", Style("highlight", ":")),
    "linear": ("no model: linear interpolation", Style("interpolation", "--")),
    "cubic": ("no model: cubic spline", Style("interpolation")),
}


def _count(figure: Figure, evidence: OdeEvidence, suite: str, dataset: str) -> Figure:
    equation = evidence.equations[0]
    errors = evidence.errors(evidence.trained(equation)[0], suite, dataset, equation)
    figure.note("{:,.0f} held-out equations", len(errors.pooled), Trace("the number of equations", errors.sources()))
    for equation in evidence.equations:
        evidence.annotate(figure, equation)
    return figure


def held_out(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure = Figure((2.0 + 4.2 * len(evidence.equations), 4.6))
    for column, equation in enumerate(evidence.equations):
        panel = error_panel(figure, equation, column=column, legend="lower left")
        for method in evidence.solvers(equation):
            errors = evidence.errors(method, "held_out", equation=equation)
            median_curve(panel, evidence.title(method, equation), errors, evidence.style(method, equation))
    return _count(figure, evidence, "held_out", "mse")


def fixed_grid(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure = Figure()
    panel = figure.panel("fixed grid", "Examples in the context, on random grids", ERROR, ylog=True, titled=False)
    for method in evidence.trained():
        contexts = evidence.errors(method, "controls", "contexts").values[0]
        errors = evidence.errors(method, "controls", "fixed_grid")
        median_curve(panel, evidence.title(method), errors, evidence.style(method), contexts)
    return _count(figure, evidence, "controls", "own")


def contexts(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure = Figure((2.0 + 3.9 * len(evidence.trained()), 4.8))
    for column, method in enumerate(evidence.trained()):
        legend = "none" if column else "lower left"
        panel = error_panel(figure, evidence.title(method), column=column, share="error", legend=legend)
        for dataset, (series, style) in CONTROLS.items():
            median_curve(panel, series, evidence.errors(method, "controls", dataset), style)
    return _count(figure, evidence, "controls", "own")


_QUARTILES = " Lines are medians over equations, and bands their quartiles."

PRODUCTS = [
    Product(
        "ode_held_out",
        "Error on held-out equations",
        "Every solver, with RK4 as the one that a practitioner would use." + _QUARTILES,
        SolverNeeds(("held_out",), ("linear", "simple")),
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
        "ode_fixed_grid",
        "Control: context length with the query held at 45 steps",
        "The paper lengthens the context and refines the grid together. Here only the context grows." + _QUARTILES,
        SolverNeeds(("controls",)),
        fixed_grid,
    ),
    Product(
        "ode_controls",
        "Controls: what the context is used for",
        "The same queries with the paper's context, with none, and with another equation's solutions in place of "
        "their own; and plain interpolation of the previous example." + _QUARTILES,
        SolverNeeds(("controls",)),
        contexts,
    ),
]
