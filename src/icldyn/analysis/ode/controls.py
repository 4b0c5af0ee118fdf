"""Figures of the errors on held-out equations, and of the controls that tell solving from copying."""

from dataclasses import replace

import numpy as np

from icldyn.analysis.ode.curves import median_curve, quartiles
from icldyn.analysis.ode.evidence import (
    EXPLICIT_EULER,
    FINEST,
    FINEST_COLUMN,
    IMPLICIT_EULER,
    STEPS,
    TITLES,
    OdeEvidence,
)
from icldyn.analysis.ode.labels import FORMULAS, GRID_AXIS, add_footer, label_control
from icldyn.analysis.ode.measures import median_ratio, stiffness
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import CONFIDENCE, Figure, Panel, Style, Trace

# What a query's context holds, by the dataset of its errors.
CONTEXTS = {
    "own": "this equation's solutions, as in the paper",
    "none": "nothing",
    "other": "another equation's solutions",
}
HARDNESS_GROUPS = 8
_MEDIAN_AXIS = f"Median of the mean squared error at {FINEST} grid points (lower is better)"
_RATIO_AXIS = "Mean squared error ÷ explicit Euler's,\nmedian over equations (below 1: beats Euler)"


def _ratio_panel(figure: Figure, evidence: OdeEvidence, name: str, xlabel: str, column: int) -> Panel:
    """Add a panel for ratios to explicit Euler's error, in which that method is the line at 1."""
    ylabel = _RATIO_AXIS if column == 0 else ""
    panel = figure.panel(name, xlabel, ylabel, column=column, ylog=True, share="ratio", legend="figure")
    style = evidence.style(EXPLICIT_EULER, evidence.equations[0])
    panel.reference_line(TITLES[EXPLICIT_EULER], Trace("explicit Euler's error divided by itself"), style, y=1)
    return panel


def _add_footer_with_count(figure: Figure, evidence: OdeEvidence, suite: str, dataset: str) -> None:
    add_footer(figure, evidence)
    equation = evidence.equations[0]
    errors = evidence.errors(evidence.trained(equation)[0], suite, dataset, equation)
    figure.note("{:,.0f} equations", errors.equation_count, Trace("the number of equations", errors.sources()))


def held_out_ratios(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw each method's error divided by explicit Euler's, against grid points, with a panel for each equation."""
    figure = Figure((9.9, 5.4))
    for column, equation in enumerate(evidence.equations):
        panel = _ratio_panel(figure, evidence, f"The {equation} equation, {FORMULAS[equation]}", GRID_AXIS, column)
        euler = evidence.errors(EXPLICIT_EULER, "held_out", equation=equation)
        for method in (IMPLICIT_EULER, *evidence.trained(equation, controls=True)):
            errors = evidence.errors(method, "held_out", equation=equation)
            estimates, traces = zip(*(median_ratio(errors, euler, grid) for grid in range(len(STEPS))), strict=True)
            style = evidence.style(method, equation)
            panel.band(evidence.title(method, equation), STEPS, estimates, traces, style, CONFIDENCE)
            label_control(panel, evidence, method, equation)
        rk4, _trace = median_ratio(evidence.errors("rk4", "held_out", equation=equation), euler, FINEST_COLUMN)
        figure.remark(f"On the {equation} equation, RK4's ratio at {FINEST} grid points is {rk4.value:.0e}.")
    _add_footer_with_count(figure, evidence, "held_out", "mse")
    return figure


def ratios_by_hardness(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw each method's error divided by explicit Euler's, against the equations' stiffness and their length."""
    figure = Figure((9.6, 5.2))
    euler = evidence.errors(EXPLICIT_EULER, "held_out")
    measures_of_hardness = (
        ("By stiffness", "Fastest decay rate, α₁t + α₂ (stiffer to the right)", stiffness(evidence, "held_out")),
        ("By the interval's length", "End of the time interval, tₑ", evidence.parameter("held_out", "t_end")),
    )
    for column, (name, xlabel, hardness) in enumerate(measures_of_hardness):
        panel = _ratio_panel(figure, evidence, f"{name}, at {FINEST} grid points", xlabel, column)
        groups = np.array_split(np.argsort(hardness), HARDNESS_GROUPS)
        x = [float(np.median(hardness[rows])) for rows in groups]
        for method in (IMPLICIT_EULER, *evidence.trained()):
            errors = evidence.errors(method, "held_out")
            ratios = [median_ratio(errors, euler, FINEST_COLUMN, rows=rows) for rows in groups]
            estimates, traces = zip(*ratios, strict=True)
            panel.band(evidence.title(method), x, estimates, traces, evidence.style(method), CONFIDENCE)
    _add_footer_with_count(figure, evidence, "held_out", "mse")
    return figure


def errors_on_a_fixed_grid(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw each model's error on the finest grid, against the number of examples in its context."""
    figure = Figure((9.6, 5.0))
    xlabel = "Examples in the context: solutions of the query's equation, each on a random grid"
    ylabel = f"Mean squared error at {FINEST} grid points,\nmedian over equations"
    panel = figure.panel("fixed grid", xlabel, ylabel, ylog=True, titled=False, legend="figure")
    for method in evidence.trained(controls=True):
        context_lengths = evidence.errors(method, "controls", "contexts").values[0]
        errors = evidence.errors(method, "controls", "fixed_grid")
        median_curve(panel, evidence.title(method), errors, evidence.style(method), context_lengths)
        label_control(panel, evidence, method)
    _add_footer_with_count(figure, evidence, "controls", "own")
    return figure


def errors_by_context(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw each model's median error with the right context, with none and with a wrong one."""
    figure = Figure((9.6, 4.2))
    models = evidence.trained(controls=True)
    options = {"xlog": True, "titled": False, "legend": "figure", "categories": [*CONTEXTS.values()]}
    panel = figure.panel("contexts", _MEDIAN_AXIS, "What the context holds", **options)
    for method in models:
        by_context = [quartiles(evidence.errors(method, "controls", dataset), FINEST_COLUMN) for dataset in CONTEXTS]
        medians, traces = zip(*by_context, strict=True)
        style = replace(evidence.style(method), weight=1.8, opacity=0.85)
        panel.points(evidence.title(method), [median.value for median in medians], range(len(CONTEXTS)), traces, style)
        label_control(panel, evidence, method)

    euler, trace = quartiles(evidence.errors(EXPLICIT_EULER, "controls"), FINEST_COLUMN)
    panel.reference_line("explicit Euler, which reads no context", trace, evidence.style(EXPLICIT_EULER), x=euler.value)
    # Interpolation needs no model, but its errors are stored in every model's file.
    linear, trace = quartiles(evidence.errors(models[0], "controls", "linear"), FINEST_COLUMN)
    series = "no model: linear interpolation of the previous example"
    panel.reference_line(series, trace, Style("interpolation", "--"), x=linear.value)
    spline, _trace = quartiles(evidence.errors(models[0], "controls", "cubic"), FINEST_COLUMN)
    figure.remark(f"A cubic spline through the last example is not drawn. Its median error is {spline.value:.0e}.")
    _add_footer_with_count(figure, evidence, "controls", "own")
    return figure


_RATIOS = "Each equation's error is divided by explicit Euler's on the same grid, and a line is the median ratio."
_RK4 = "RK4, which a practitioner would use, lies far below the axis."

PRODUCTS = [
    Product(
        "ode_held_out",
        "Does GPT-2 beat Euler's methods on held-out equations?",
        f"Held-out equations are new draws from the training ranges. {_RATIOS} {_RK4}",
        SolverNeeds(("held_out",), ("linear", "simple"), controls=True),
        held_out_ratios,
    ),
    Product(
        "ode_mixed",
        "Does GPT-2 beat Euler's methods if each example is of a different equation?",
        "In the paper's prompts all the examples solve one equation. In a mixed prompt each solves a different one, so "
        f"a model that is trained and evaluated on mixed prompts has nothing to copy. {_RATIOS} {_RK4}",
        SolverNeeds(("held_out",), mixed=True),
        held_out_ratios,
    ),
    Product(
        "ode_hardness",
        "Does GPT-2 cope better than Euler with stiff equations and long intervals?",
        f"The held-out equations {FORMULAS['linear']} are sorted into {HARDNESS_GROUPS} equal groups, by stiffness or "
        f"by the interval's length. All lie within the training ranges. {_RATIOS}",
        SolverNeeds(("held_out",)),
        ratios_by_hardness,
    ),
    Product(
        "ode_fixed_grid",
        "Does a longer context lower GPT-2's error, if the query's grid stays the same?",
        "The paper lengthens the context and refines the grid together. Here only the context grows. Lines are "
        "medians over held-out equations, and bands lie between the quartiles.",
        SolverNeeds(("controls",), controls=True),
        errors_on_a_fixed_grid,
    ),
    Product(
        "ode_controls",
        "Does GPT-2 solve the equation, or copy from its context?",
        "Each model answers the same queries three times, with different contexts. Every query states its equation, "
        "so a model that solves it would have the same error in all three rows. A model that copies has a far larger "
        "error in the last row.",
        SolverNeeds(("controls",), controls=True),
        errors_by_context,
    ),
]
