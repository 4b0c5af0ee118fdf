"""Maps of error and slope, inside and outside the training ranges: the paper's Figures 3, 4, 5 and 9."""

import math
from functools import partial

import numpy as np

from icldyn.analysis.ode.evidence import EULER, FINEST, STEPS, OdeEvidence
from icldyn.analysis.ode.heat import (
    COLOUR_TRIM,
    MAP_PARAMETERS,
    PARAMETER_AXES,
    TRAINING_RANGE_STYLE,
    TRAINING_RANGES,
    cell_centres,
    count_missing_cells,
    draw_contours,
    draw_parameter_map,
)
from icldyn.analysis.ode.labels import ERROR_AXIS, FORMULAS, GRID_AXIS, add_footer, parameter_text
from icldyn.analysis.ode.slopes import FINE_GRID_SLOPE
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Trace

# An implicit step that divides by zero, but for rounding, gives an error of about 1e32 in place of infinity.
SINGULAR = 1e24


def _methods(evidence: OdeEvidence) -> list[str]:
    return [*evidence.trained(), *EULER]


def _remark_fixed_parameters(figure: Figure, evidence: OdeEvidence, suite: str, varied: tuple[str, ...]) -> None:
    fixed = {name: float(evidence.parameter(suite, name)[0]) for name in TRAINING_RANGES if name not in varied}
    figure.remark(f"The other parameters are {parameter_text(fixed)}, where y₀ = y(0) and t runs from 0 to tₑ.")


def error_by_grid_and_alpha1(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw Figure 3: a map of each method's error, over α1 and the number of grid points."""
    methods = _methods(evidence)
    figure = Figure((8.6, 1.2 + 3.1 * math.ceil(len(methods) / 2)))
    alpha1 = cell_centres(evidence, "alpha1_line", "alpha1")
    for place, method in enumerate(methods):
        row, column = divmod(place, 2)
        panel = figure.panel(
            evidence.title(method),
            PARAMETER_AXES["alpha1"],
            GRID_AXIS if column == 0 else "",
            row=row,
            column=column,
            colourbar=f"{ERROR_AXIS}; lower is better",
            colour_log=True,
            colour_trim=COLOUR_TRIM,
            share="error",
            legend="figure",
        )
        errors = evidence.errors(method, "alpha1_line")
        mse = errors.pooled
        for (equation, grid), value in np.ndenumerate(mse):
            trace = errors.trace("the sliced MSE", f"{equation},{grid}", errors.values[:, equation, grid])
            panel.cell(float(alpha1[equation]), STEPS[grid], float(value), trace)
        singular = mse > SINGULAR
        draw_contours(panel, mse[~singular], True, errors.sources())
        if singular.any():
            figure.remark("That range leaves out any cell where an implicit step divides by zero.", kind="contour")
        count_missing_cells(panel, evidence.title(method), mse, True, errors.sources())
        for edge in TRAINING_RANGES["alpha1"]:
            trace = Trace("an end of the training range")
            panel.reference_line("edge of the training range", trace, TRAINING_RANGE_STYLE, x=edge)
    _remark_fixed_parameters(figure, evidence, "alpha1_line", ("alpha1",))
    add_footer(figure, evidence)
    return figure


def parameter_maps(evidence: OdeEvidence, _: NoSettings, suite: str, quantities: tuple[str, ...]) -> Figure:
    """Draw a map of each method over a suite's two parameters, for each of the quantities "error" and "slope"."""
    methods = _methods(evidence)
    # The usual four methods make a square if there is one quantity, and a row for each if there are two.
    columns, width = (2, 8.6) if len(quantities) == 1 else (4, 9.9)
    rows_per_quantity = math.ceil(len(methods) / columns)
    figure = Figure((width, 1.2 + 3.1 * rows_per_quantity * len(quantities)))
    for block, quantity in enumerate(quantities):
        for place, method in enumerate(methods):
            row, column = divmod(place, columns)
            options = {"row": block * rows_per_quantity + row, "column": column, "legend": "figure"}
            if column > 0:
                options["ylabel"] = ""
            name = f"{evidence.title(method)}: {quantity}"
            draw_parameter_map(figure, evidence, method, suite, quantity, name, **options)
    _remark_fixed_parameters(figure, evidence, suite, MAP_PARAMETERS[suite])
    add_footer(figure, evidence)
    return figure


_LINEAR = FORMULAS["linear"]
_ERROR = f"A cell's error is the mean squared error (MSE) of one equation's solution on a grid of {FINEST} points."
_SLOPE = (
    f"A cell's fine-grid slope is {FINE_GRID_SLOPE.definition}, for one equation. A method of first order has a slope "
    "near −2, and 0 means that finer grids do not help."
)
_COLOURS = (
    "The models were trained between the dashed lines. The colour scale leaves out the most extreme "
    f"{COLOUR_TRIM:.0%} of the cells at each end, which take its end colours."
)

PRODUCTS = [
    Product(
        "ode03",
        f"Error by grid size and α₁, for {_LINEAR}",
        f"Each column of cells is one equation. As in the paper, the context and the grid grow together. {_COLOURS}",
        SolverNeeds(("alpha1_line",)),
        error_by_grid_and_alpha1,
    ),
    Product(
        "ode04",
        f"Mean squared error (MSE) by α₁ and α₂, for {_LINEAR}",
        f"{_ERROR} Solutions grow fastest at the lower left, and decay fastest at the upper right. {_COLOURS}",
        SolverNeeds(("alpha_map",)),
        partial(parameter_maps, suite="alpha_map", quantities=("error",)),
    ),
    Product(
        "ode05",
        f"Log-log slope of the error from {FINE_GRID_SLOPE.first} to {FINEST} grid points, for {_LINEAR}",
        f"{_SLOPE} {_COLOURS}",
        SolverNeeds(("alpha_map",)),
        partial(parameter_maps, suite="alpha_map", quantities=("slope",)),
    ),
    Product(
        "ode09",
        f"Mean squared error (MSE) and its log-log slope by β₁ and β₂, for {_LINEAR}",
        f"{_ERROR} {_SLOPE} {_COLOURS}",
        SolverNeeds(("beta_map",)),
        partial(parameter_maps, suite="beta_map", quantities=("error", "slope")),
    ),
]
