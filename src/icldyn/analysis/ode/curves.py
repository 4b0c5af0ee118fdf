"""Error against steps: the marks that many figures share."""

from dataclasses import replace

import numpy as np

from icldyn.analysis.intervals import Estimate
from icldyn.analysis.ode.evidence import SLOPE, SLOPES_FROM, STEPS, Errors, OdeEvidence, slopes
from icldyn.analysis.ode.measures import whole_slope
from icldyn.analysis.table import Figure, Panel, Style, Trace
from icldyn.arrays import Floats

ERROR = "Sliced MSE"
CONTEXT = "Steps (context length + 5)"


def error_panel(figure: Figure, name: str, ylabel: str = ERROR, **options: object) -> Panel:
    return figure.panel(name, CONTEXT, ylabel, xlog=True, ylog=True, **options)


def quartiles(errors: Errors, column: int) -> tuple[Estimate, Trace]:
    """The median over equations, between its quartiles."""

    def levels(mse: Floats) -> Floats:
        return np.array([np.median(mse, axis=-1), *np.quantile(mse, (0.25, 0.75), axis=-1, method="inverted_cdf")])

    names, each_seeds = ("median", "lower quartile", "upper quartile"), levels(errors.values[:, :, column])
    median, *ends = (
        errors.trace(f"{name} over equations of the sliced MSE", f":,{column}", parts)
        for name, parts in zip(names, each_seeds, strict=True)
    )
    return Estimate(*levels(errors.pooled[:, column]).tolist()), replace(median, ends=ends)


def median_curve(panel: Panel, series: str, errors: Errors, style: Style, x: np.ndarray = STEPS) -> None:
    estimates, traces = zip(*(quartiles(errors, column) for column in range(len(x))), strict=True)
    panel.band(series, x, estimates, traces, style, "interquartile range")


def equation_curves(
    panel: Panel, evidence: OdeEvidence, methods: list[str], suite: str, index: int, equation: str, whole: bool = False
) -> None:
    """Draw one equation's error under each method, with its slope in the legend.

    The slope is that of the drawn curve, without its coarsest grids. With ``whole`` it is ``whole_slope``.
    """
    for method in methods:
        errors, series = evidence.errors(method, suite, equation=equation), evidence.title(method, equation)
        pooled, values = errors.pooled[index], errors.values[:, index]
        traces = [errors.trace("the sliced MSE", f"{index},{i}", values[:, i]) for i in range(len(STEPS))]
        panel.line(series, STEPS, pooled, traces, evidence.style(method, equation))
        if whole:
            panel.legend_estimate(series, "slope", *whole_slope(errors, index))
        else:
            panel.legend(series, ", slope {:.2f}", float(slopes(pooled)), errors.trace(SLOPE, index, slopes(values)))
        if zeros := int((pooled == 0).sum()):
            trace = Trace("a count of zeros", errors.sources(index))
            panel.legend(series, ": error is zero on {:g} grids", zeros, trace)
            panel.figure.remark("A log axis cannot show an error of zero, so the legend counts those.")


def explain_whole_slopes(figure: Figure) -> None:
    figure.note("slopes are of the MSE, from {:g} steps on", STEPS[0], Trace("where the fit starts"))
    figure.note(", where implicit Euler is nearly singular", None, Trace("why its slope does not give its order"))


def explain_slopes(figure: Figure) -> None:
    trace = Trace("a method of order p has an MSE that falls as steps to the power −2p")
    figure.note("slopes are of the MSE, from {:g} steps on", SLOPES_FROM, Trace("where the fit starts"))
    figure.note(", so first order is {:g}", -2, trace)
    figure.note(" and second order {:g}", -4, trace)


def solution(
    panel: Panel, evidence: OdeEvidence, method: str, suite: str, index: int, steps: int, equation: str
) -> None:
    """One equation's solution on one grid, by a method or, for ``exact``, in truth. Models show their first seed."""
    exact, column = method == "exact", int(np.searchsorted(STEPS, steps))
    reader = next(iter(evidence.solvers(equation))) if exact else method
    stored = evidence.errors(reader, suite, "exact" if exact else "predicted", equation)
    t_end = evidence.errors(reader, suite, "parameters", equation).values[0, index, -1]
    traces = [Trace("the solution at this time", stored.sources(f"{index},{column},{i}")[:1]) for i in range(steps)]
    t, y = np.linspace(0, t_end, steps), stored.values[0, index, column, :steps]
    if exact:
        panel.line("exact", t, y, traces, Style("truth", weight=0.7))
    else:
        panel.points(
            evidence.title(method, equation), t, y, traces, replace(evidence.style(method, equation), weight=0.9)
        )


def equation_name(evidence: OdeEvidence, suite: str, index: int, equation: str = "linear") -> str:
    """An equation's parameters, as a panel's name."""
    values = evidence.errors(next(iter(evidence.solvers(equation))), suite, "parameters", equation).values[0, index]
    symbols = ("α₁", "α₂", "β₁", "β₂", "y₀", "tₑ") if equation == "linear" else ("a", "b", "y₀", "tₑ")
    return ", ".join(f"{symbol} = {value:g}" for symbol, value in zip(symbols, values, strict=True))
