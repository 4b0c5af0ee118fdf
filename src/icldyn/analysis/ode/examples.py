"""The overview, and solutions and errors on single equations: the paper's Figures 1, 2, 7 and 8."""

from functools import partial
from string import ascii_lowercase

import numpy as np

from icldyn.analysis.ode.curves import draw_equation_errors, draw_solution, equation_parameters, error_panel, quartiles
from icldyn.analysis.ode.evidence import EULER, EXPLICIT_EULER, FINEST, STEPS, OdeEvidence
from icldyn.analysis.ode.heat import draw_parameter_map
from icldyn.analysis.ode.labels import FORMULAS, MEDIAN_OF_SEEDS, SOLUTION_AXIS, TIME_AXIS, add_footer, parameter_text
from icldyn.analysis.ode.slopes import ALL_GRID_SLOPE, FINE_GRID_SLOPE, Slope
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Style, Trace

SKETCHED_EXAMPLES = 8  # in the overview's picture of a prompt
COARSE = 10  # grid points: few enough for Euler's errors to show beside the exact solution
_SEEDS_REMARK = f"{MEDIAN_OF_SEEDS} The solutions that are drawn are the first seed's."


def _draw_prompt(figure: Figure, evidence: OdeEvidence, model: str) -> None:
    """Add a panel with a row of dots for the grid of each of a prompt's first examples."""
    grids = STEPS[:SKETCHED_EXAMPLES]
    panel = figure.panel(
        "(a) A prompt: one solution on finer and finer grids",
        TIME_AXIS,
        "Examples, in the prompt's order",
        categories=[f"{steps} points" for steps in grids],
        legend="below",
    )
    parameters = evidence.errors(model, "pair", "parameters").of_seed(0)
    t_end = parameters.values[0, 0, -1]
    context = Style("context", legend="context: the model is given the solution at these times")
    query = Style("model", legend="query: the model predicts the solution at these times")
    for example, steps in enumerate(grids):
        trace = Trace(f"one of {steps} evenly spaced times from 0 to the equation's t_end", parameters.sources("0,-1"))
        style = query if steps == grids[-1] else context
        panel.points(f"example {example + 1}", np.linspace(0, t_end, steps), [example] * steps, trace, style)


def _draw_median_errors(figure: Figure, evidence: OdeEvidence) -> None:
    """Add a panel of each method's median error. It has no quartiles, whose bands span decades and hide each other."""
    panel = error_panel(figure, "(b) Median error on held-out equations", column=1, legend="below")
    for method in (*evidence.trained(), *EULER):
        errors = evidence.errors(method, "held_out")
        medians, traces = zip(*(quartiles(errors, grid) for grid in range(len(STEPS))), strict=True)
        panel.line(evidence.title(method), STEPS, [median.value for median in medians], traces, evidence.style(method))


def overview(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw Figure 1: a prompt, error against grid points, one solution, and a map of the deepest model's error."""
    figure = Figure((9.6, 8.2))
    deepest = evidence.trained()[-1]
    _draw_prompt(figure, evidence, deepest)
    _draw_median_errors(figure, evidence)

    name = f"(c) One equation, solved on a grid of {COARSE} points"
    panel = figure.panel(name, TIME_AXIS, SOLUTION_AXIS, row=1, legend="below")
    draw_solution(panel, evidence, "exact", "linear", "pair", 0, FINEST)
    for method in (*EULER, deepest):
        draw_solution(panel, evidence, method, "linear", "pair", 0, COARSE)

    name = f"(d) Error of {evidence.title(deepest)}, by α₁ and α₂"
    draw_parameter_map(figure, evidence, deepest, "alpha_map", "error", name, row=1, column=1, legend="below")
    add_footer(figure, evidence, _SEEDS_REMARK)
    return figure


def errors_on_fixed_equations(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw Figure 2: each method's error on each equation of the suite ``pair``, which the configuration lists."""
    count = evidence.errors(EXPLICIT_EULER, "pair").equation_count
    rows = (count + 1) // 2
    figure = Figure((9.6, 0.7 + 4.3 * rows))
    for index in range(count):
        row, column = divmod(index, 2)
        parameters = parameter_text(equation_parameters(evidence, "linear", "pair", index))
        panel = error_panel(figure, f"({ascii_lowercase[index]}) {parameters}", row=row, column=column, legend="below")
        draw_equation_errors(panel, evidence, "linear", "pair", index, FINE_GRID_SLOPE)
    add_footer(figure, evidence)
    return figure


def solutions_and_errors(evidence: OdeEvidence, _: NoSettings, equation: str, suite: str, slope: Slope) -> Figure:
    """Draw Figure 7 or 8. Each equation of the suite has a row, with the models' solutions and each method's error."""
    count = evidence.errors(EXPLICIT_EULER, suite, equation=equation).equation_count
    figure = Figure((9.6, 0.8 + 3.9 * count))
    for index in range(count):
        letter = f"({ascii_lowercase[index]}) " if count > 1 else ""
        parameters = parameter_text(equation_parameters(evidence, equation, suite, index))
        panel = figure.panel(f"{letter}Solution for {parameters}", TIME_AXIS, SOLUTION_AXIS, row=index, legend="below")
        for method in ("exact", *evidence.trained(equation)):
            draw_solution(panel, evidence, method, equation, suite, index, FINEST)
        name = f"{letter}Error on that equation, and its slope from {slope.first} to {FINEST} points"
        panel = error_panel(figure, name, row=index, column=1, legend="below")
        draw_equation_errors(panel, evidence, equation, suite, index, slope)
    add_footer(figure, evidence, _SEEDS_REMARK)
    return figure


_LINEAR = FORMULAS["linear"]
_INTERVAL = "Each solution starts at y(0) = y₀, and ends at t = tₑ."
_SOLUTIONS = f"The dots are a model's prediction on a grid of {FINEST} points, after {len(STEPS) - 1} examples."
_FINE_GRID_SLOPE = (
    f"The fine-grid slope is {FINE_GRID_SLOPE.definition}. It leaves out the coarse grids, where implicit Euler is "
    "nearly singular. A method of first order has a slope near −2, and one of second order near −4."
)

PRODUCTS = [
    Product(
        "ode01",
        f"GPT-2 as an in-context solver of the ODE {_LINEAR}",
        "(a) Every example of a prompt is the same solution, on a grid with one more point than the one before. "
        "(b) So the context and the grid grow together. The table ode_errors.csv gives the spread of the errors around "
        "these medians. (c) The deepest model beside Euler's methods. (d) That model's error, where each cell is one "
        "equation.",
        SolverNeeds(("pair", "held_out", "alpha_map")),
        overview,
    ),
    Product(
        "ode02",
        f"Error of GPT-2 and Euler's methods on single cases of {_LINEAR}",
        f"{_INTERVAL} As in the paper, the context and the grid grow together. {_FINE_GRID_SLOPE}",
        SolverNeeds(("pair",)),
        errors_on_fixed_equations,
    ),
    Product(
        "ode07",
        f"GPT-2's solution and error on the simple equation {FORMULAS['simple']}",
        f"{_INTERVAL} {_SOLUTIONS} The all-grid slope is {ALL_GRID_SLOPE.definition}, as in the paper. A model's is "
        "the mean over its training seeds, which claim 10 tests. Implicit Euler's is steeper than the −2 of a method "
        "of first order, because it is nearly singular on the coarsest grids.",
        SolverNeeds(("example",), ("simple",)),
        partial(solutions_and_errors, equation="simple", suite="example", slope=ALL_GRID_SLOPE),
    ),
    Product(
        "ode08",
        f"GPT-2's solutions and errors on easy cases of {_LINEAR}",
        f"{_INTERVAL} {_SOLUTIONS} {_FINE_GRID_SLOPE}",
        SolverNeeds(("easy_pair",)),
        partial(solutions_and_errors, equation="linear", suite="easy_pair", slope=FINE_GRID_SLOPE),
    ),
]
