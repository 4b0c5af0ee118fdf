"""Heat maps of a solver's error or slope: the cells, contours and marks that several figures share."""

from typing import Any

import numpy as np

from icldyn.analysis.ode.evidence import FINEST, FINEST_COLUMN, OdeEvidence
from icldyn.analysis.ode.slopes import FINE_GRID_SLOPE
from icldyn.analysis.table import Figure, Panel, Style, Trace
from icldyn.arrays import Bools, Floats
from icldyn.ode.equations import EQUATIONS

TRAINING_RANGES = EQUATIONS["linear"].ranges
MAP_PARAMETERS = {"alpha_map": ("alpha1", "alpha2"), "beta_map": ("beta1", "beta2")}  # along x and y, by suite
PARAMETER_AXES = {
    "alpha1": "Change in the decay rate, α₁",
    "alpha2": "Initial decay rate, α₂",
    "beta1": "Size of the forcing, β₁",
    "beta2": "Growth rate of the forcing, β₂",
}
COLOUR_TRIM = 0.02  # the share of the cells that a colour scale leaves out at each end
TRAINING_RANGE_STYLE = Style("#009E73", "--", 0.9)
# The paper's two contours, by their place in a panel's range. Both colours show on the darkest and the palest cells.
CONTOUR_COLOURS = {0.5: "#00E0E0", 0.7: "#3D85FF"}
MISSING_CELL_STYLE = Style("#999999", weight=4)


def _has_colour(values: Floats, log: bool) -> Bools:
    """Mark the values that a linear or a logarithmic colour scale can show."""
    finite = np.isfinite(values)
    return finite & (values > 0) if log else finite


def contour_level(values: Floats, share: float, log: bool) -> float:
    """Give the value that lies ``share`` of the way from a map's least value to its greatest.

    With ``log`` the way is measured on a logarithmic scale, so that halfway from 1 to 100 is 10.
    """
    shown = values[_has_colour(values, log)]
    if not len(shown):
        return np.nan
    low, high = shown.min(), shown.max()
    return float(low * (high / low) ** share if log else low + share * (high - low))


def draw_contours(panel: Panel, values: Floats, log: bool, sources: list[str]) -> None:
    """Draw the paper's contours, at 50% and 70% of the panel's own range."""
    quantity = "log error" if log else "slope"
    way = f"of the way from the panel's lowest {quantity} to its highest"
    for share, colour in CONTOUR_COLOURS.items():
        level = contour_level(values, share, log)
        if np.isfinite(level):
            series = f"contour at {share:.0%} of the panel's range"
            panel.contour(series, level, Trace(f"{share:.0%} {way}", sources), Style(colour))
            panel.figure.remark(f"As in the paper, the contours of {quantity} lie 50% and 70% {way}.")


def count_missing_cells(panel: Panel, name: str, values: Floats, log: bool, sources: list[str]) -> None:
    """Count in the legend the cells of the panel ``name`` that are grey, since the colour scale cannot show them."""
    count = int((~_has_colour(values, log)).sum())
    if not count:
        return
    series = f"grey in “{name}”"
    cells = "cell" if count == 1 else "cells"
    trace = Trace("the number of cells whose value the colour scale cannot show", sources)
    panel.line(series, [], [], trace, MISSING_CELL_STYLE)  # no points: it only gives the legend's entry its colour
    panel.legend(series, f": {{:g}} {cells} with a zero or infinite error", count, trace)


def cell_centres(evidence: OdeEvidence, suite: str, parameter: str) -> Floats:
    """Give one parameter of each cell, rounded so that 1e-17 reads as 0. Adding zero turns −0 into 0."""
    return evidence.parameter(suite, parameter).round(12) + 0.0


def draw_parameter_map(
    figure: Figure, evidence: OdeEvidence, method: str, suite: str, quantity: str, name: str, **options: Any
) -> None:
    """Add a panel that maps a method over a suite's two parameters.

    ``quantity`` is "error", for the MSE on the finest grid, or "slope", for the fine-grid slope.
    """
    errors = evidence.errors(method, suite)
    is_error = quantity == "error"
    if is_error:
        colourbar = f"MSE at {FINEST} grid points (lower is better)"
        values, by_seed = errors.pooled[:, FINEST_COLUMN], errors.values[..., FINEST_COLUMN]
    else:
        colourbar = "Fine-grid slope (lower: error falls faster)"
        values, by_seed = FINE_GRID_SLOPE.fit(errors.pooled), FINE_GRID_SLOPE.fit(errors.values)

    x_name, y_name = MAP_PARAMETERS[suite]
    colours = {"colourbar": colourbar, "colour_log": is_error, "share": quantity, "colour_trim": COLOUR_TRIM}
    ylabel = options.pop("ylabel", PARAMETER_AXES[y_name])  # a panel may leave this label to its neighbour
    panel = figure.panel(name, PARAMETER_AXES[x_name], ylabel, **colours, **options)
    x, y = cell_centres(evidence, suite, x_name), cell_centres(evidence, suite, y_name)
    for index, value in enumerate(values):
        if is_error:
            trace = errors.trace("the sliced MSE", f"{index},{FINEST_COLUMN}", by_seed[:, index])
        else:
            trace = errors.trace(FINE_GRID_SLOPE.trace_words, index, by_seed[:, index])
        panel.cell(x[index], y[index], value, trace)
    draw_contours(panel, values, is_error, errors.sources())
    count_missing_cells(panel, name, values, is_error, errors.sources())

    left, right = TRAINING_RANGES[x_name]
    low, high = TRAINING_RANGES[y_name]
    corners_x, corners_y = [left, right, right, left, left], [low, low, high, high, low]
    corner = Trace("a corner of the training range")
    panel.line("edge of the training range", corners_x, corners_y, corner, TRAINING_RANGE_STYLE)
