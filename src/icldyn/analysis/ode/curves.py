"""Curves of error against the grid's size, and solutions against time: the marks that several figures share."""

from dataclasses import replace

import numpy as np

from icldyn.analysis.intervals import Estimate
from icldyn.analysis.ode.evidence import EULER, STEPS, Errors, OdeEvidence
from icldyn.analysis.ode.labels import ERROR_AXIS, GRID_AXIS
from icldyn.analysis.ode.measures import mean_all_grid_slope
from icldyn.analysis.ode.slopes import ALL_GRID_SLOPE, FINE_GRID_SLOPE, Slope
from icldyn.analysis.table import Figure, Panel, Style, Trace
from icldyn.arrays import Floats
from icldyn.ode.equations import EQUATIONS


def error_panel(figure: Figure, name: str, ylabel: str = ERROR_AXIS, **options: object) -> Panel:
    """Add a panel of error against grid points, on log-log axes."""
    return figure.panel(name, GRID_AXIS, ylabel, xlog=True, ylog=True, **options)


def quartiles(errors: Errors, column: int) -> tuple[Estimate, Trace]:
    """Give the median over equations of one column of errors, with the lower and upper quartiles as its bounds."""

    def median_and_quartiles(mse: Floats) -> Floats:
        return np.array([np.median(mse, axis=-1), *np.quantile(mse, (0.25, 0.75), axis=-1, method="inverted_cdf")])

    by_seed = median_and_quartiles(errors.values[:, :, column])
    median_trace, *quartile_traces = (
        errors.trace(f"{name} over equations of the sliced MSE", f":,{column}", parts)
        for name, parts in zip(("median", "lower quartile", "upper quartile"), by_seed, strict=True)
    )
    estimate = Estimate(*median_and_quartiles(errors.pooled[:, column]).tolist())
    return estimate, replace(median_trace, ends=quartile_traces)


def median_curve(panel: Panel, series: str, errors: Errors, style: Style, x: np.ndarray = STEPS) -> None:
    """Draw the median error over equations, in a band between its quartiles. ``x`` has a value for each column."""
    estimates, traces = zip(*(quartiles(errors, column) for column in range(len(x))), strict=True)
    panel.band(series, x, estimates, traces, style, "interquartile range")


def draw_equation_errors(
    panel: Panel, evidence: OdeEvidence, equation: str, suite: str, index: int, slope: Slope
) -> None:
    """Draw the error of each model and each Euler method on one equation of a suite, with its slope in the legend.

    The fine-grid slope is that of the curve as drawn. The all-grid slope is the mean of each training seed's own
    slope, which is the number that claim 10 tests.
    """
    for method in (*evidence.trained(equation), *EULER):
        errors = evidence.errors(method, suite, equation=equation)
        series = evidence.title(method, equation)
        mse, by_seed = errors.pooled[index], errors.values[:, index]
        traces = [errors.trace("the sliced MSE", f"{index},{grid}", by_seed[:, grid]) for grid in range(len(STEPS))]
        panel.line(series, STEPS, mse, traces, evidence.style(method, equation))
        if slope == ALL_GRID_SLOPE:
            panel.legend_estimate(series, slope.name, *mean_all_grid_slope(errors, index))
        else:
            trace = errors.trace(slope.trace_words, index, slope.fit(by_seed))
            panel.legend(series, f", {slope.name} = {{:.2f}}", float(slope.fit(mse)), trace)
        if zeros := int((mse == 0).sum()):
            trace = Trace("the number of grids on which the error is zero", errors.sources(index))
            panel.legend(series, ": error is zero on {:g} grids", zeros, trace)
            panel.figure.remark("A log axis cannot show an error of zero, so the legend counts such grids.")
    if slope == FINE_GRID_SLOPE:
        trace = Trace("the coarsest grid that the fit uses")
        panel.reference_line("slopes are fitted from here on", trace, Style("context", ":", 0.7), x=slope.first)


def draw_solution(
    panel: Panel, evidence: OdeEvidence, method: str, equation: str, suite: str, index: int, steps: int
) -> None:
    """Draw one equation's solution on a grid of ``steps`` points. A model's is that of its first training seed.

    The method "exact" gives the true solution.
    """
    if method == "exact":
        any_method = next(iter(evidence.solvers(equation)))  # every method's file holds the exact solutions
        stored = evidence.errors(any_method, suite, "exact", equation)
    else:
        stored = evidence.errors(method, suite, "predicted", equation)
    grid = int(np.searchsorted(STEPS, steps))
    t = np.linspace(0, equation_parameters(evidence, equation, suite, index)["t_end"], steps)
    y = stored.values[0, index, grid, :steps]
    first_seed = stored.of_seed(0)
    traces = [Trace("the solution at this time", first_seed.sources(f"{index},{grid},{i}")) for i in range(steps)]
    if method == "exact":
        panel.line("exact", t, y, traces, Style("truth", weight=0.7, legend="exact solution"))
    else:
        style = replace(evidence.style(method, equation), weight=0.9)
        panel.points(evidence.title(method, equation), t, y, traces, style)


def equation_parameters(evidence: OdeEvidence, equation: str, suite: str, index: int) -> dict[str, float]:
    """Give the parameters of one equation of a suite, by name."""
    any_method = next(iter(evidence.solvers(equation)))
    values = evidence.errors(any_method, suite, "parameters", equation).values[0, index]
    return dict(zip(EQUATIONS[equation].ranges, values, strict=True))
