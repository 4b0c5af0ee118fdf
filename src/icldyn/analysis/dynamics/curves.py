"""Loss against context length: the panels, lines and labels that many figures share."""

import math
from collections.abc import Sequence

import numpy as np

from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.dynamics.settings import model_label
from icldyn.analysis.intervals import Estimate, jackknife, positive_mean_interval
from icldyn.analysis.table import Figure, Panel, Style, Trace
from icldyn.dynamics.fits import Fit, LogLogFit, bin_context, context_bins
from icldyn.forecasters.registry import YARDSTICKS
from icldyn.store.runs import Run

# The name of each loss, as a table's cell or a legend gives it. For an axis, see loss_axis.
LOSS_LABELS = {
    "bhattacharyya": "Bhattacharyya distance",
    "squared_error": "Squared error of the mean",
    "absolute_error": "Absolute error of the mean",
    "crps": "CRPS",
}
LOSS_NAMES = {"squared_error": "squared error", "absolute_error": "absolute error"}
_LOSS_AXES = {
    "bhattacharyya": "Loss (Bhattacharyya distance)",
    "squared_error": "Loss (squared error of the mean)",
    "absolute_error": "Loss (absolute error of the mean)",
    "crps": "Loss (CRPS)",
}
CONTEXT = "Context length (states)"
INTERVAL = "95% interval over seeds"
ORACLE_LINE = "oracle (quantisation error)"

FEWEST_FOR_A_BAND = 3  # seeds; with two, the interval reaches 12.7 standard errors to each side
NEGLIGIBLE_LOSS = 1e-6
WIDEST_FIGURE = 10.0  # inches; the report would shrink a wider figure until its text is hard to read
MOST_COLUMNS = 3

# A style starts with the name of a colour in the palette, where "truth" is black.
ORACLE_STYLE = Style("truth", ":", 0.9)
RIVAL = Style("truth", "--", 0.8)  # the best baseline
ADDED_DASH = "-."  # a forecaster that the configuration adds, since a model may have the same colour
OTHERS = Style("context", weight=0.45, opacity=0.45, legend="other baselines")

# Sentences for captions.
ALPHA = "α is the exponent of a fitted power law: the slope on log-log axes, from a context of 10 states on."
ALONE = (
    "A predictor marked “alone” reads each variable by itself. It is still scored against the true law, which depends "
    "on all the variables."
)
ORACLE = (
    "The oracle knows the law but sees only the digits. Its loss is the quantisation error: what rounding to those "
    "digits costs."
)
BEST_BASELINE = (
    "The best baseline has the lowest loss over the second half of the series, among the baselines that are told "
    "nothing about the system."
)
IDEAL_LEARNER = "The ideal learner knows the system's family but not its parameters, and sees only the digits."

Lines = dict[str, tuple[str, Style]]  # each forecaster's label and style, by its name


def grid(panels: int, width: float, height: float) -> tuple[Figure, list[dict[str, int]]]:
    """Make a figure for panels of about this size in inches, and give each panel's row and column.

    A row has three panels if they are at most 3.3 inches wide, and otherwise as many as fit.
    """
    columns = max(min(panels, MOST_COLUMNS, int(WIDEST_FIGURE // width)), 1)
    rows = math.ceil(panels / columns)
    figure = Figure((min(1.2 + width * columns, WIDEST_FIGURE), 0.8 + height * rows))
    return figure, [{"row": index // columns, "column": index % columns} for index in range(panels)]


def over_seeds(estimate: Estimate, seeds: int) -> Estimate:
    """Drop an estimate's interval if there are so few seeds that it would be too wide to draw."""
    return estimate if seeds >= FEWEST_FOR_A_BAND else Estimate(estimate.value)


def loss_axis(loss: str) -> str:
    """Give the label of an axis that shows this loss. Any other text is its own label."""
    return _LOSS_AXES.get(loss, loss)


def loss_panel(figure: Figure, name: str, loss: str, **options: object) -> Panel:
    """Add a panel of loss against context length, on log-log axes."""
    return figure.panel(name, CONTEXT, loss_axis(loss), xlog=True, ylog=True, **options)


def either_loss(evidence: DynamicsEvidence) -> tuple[str, dict[str, Style]]:
    """Give the label of a loss axis that all systems share, and each system's style.

    Stochastic and deterministic systems have different losses. If both kinds are shown, the deterministic are dashed.
    """
    losses = {system: evidence.loss(system) for system in evidence.systems()}
    first_loss, *other_losses = set(losses.values())
    styles = {}
    for system, loss in losses.items():
        dash = "--" if other_losses and loss == "absolute_error" else "-"
        styles[system] = Style(evidence.colour(system), dash)
    if other_losses:
        return "Loss (solid: Bhattacharyya distance; dashed: absolute error)", styles
    return loss_axis(first_loss), styles


def mean_curve(panel: Panel, series: str, curves: Curves, style: Style, band: bool = True, start: int = 1) -> None:
    """Draw the mean over seeds, in log-spaced bins of context from ``start`` on, with its confidence interval.

    ``series`` is the line's name in the panel, here and in the functions below. It is not a time series.

    State 0 has no context, so a log axis has no place for it.
    """
    words = f"mean {curves.description} over these states and seeds"
    contexts, estimates, traces = [], [], []
    for first, stop in context_bins(start, curves.states):
        seed_means = curves.values[:, first:stop].mean(axis=1)
        if band:
            estimates.append(over_seeds(positive_mean_interval(seed_means), len(seed_means)))
        else:
            estimates.append(Estimate(seed_means.mean()))
        contexts.append(bin_context(first, stop))
        traces.append(Trace(words, curves.sources(first, stop), seed_means))
    panel.band(series, contexts, estimates, traces, style, INTERVAL)


def count_seeds(panel: Panel, series: str, curves: Curves) -> None:
    """Add to a line's legend entry how many series it averages."""
    trace = Trace("the number of series, one for each seed", curves.sources(0, 1))
    panel.legend(series, ", {:g} series", len(curves.files), trace)


def seed_curves(panel: Panel, runs: list[Run], curves: Curves, colour: str) -> None:
    """Draw each run's own curve as a thin line."""
    style = Style(colour, weight=0.4, opacity=0.5, legend="each series")
    for index, run in enumerate(runs):
        mean_curve(panel, f"seed {run.seed}", curves.of_rows(slice(index, index + 1)), style, band=False)


def with_baseline(runs: list[Run], method: str) -> list[Run]:
    """Keep the runs on whose series this baseline or forecaster was scored."""
    return [run for run in runs if method in run.baselines or method in run.forecaster_losses]


def draw_oracle(panel: Panel, evidence: DynamicsEvidence, runs: list[Run], loss: str, start: int = 1) -> None:
    """Draw the oracle's loss, which is the quantisation error.

    On Markov chains and white noise, rounding hides nothing about the next state. The loss is then 0, and is not drawn.
    """
    oracle_runs = with_baseline(runs, "oracle")
    if not oracle_runs:
        return
    curves = evidence.curves(oracle_runs, loss, "oracle")
    if curves.values[:, 1:].mean() > NEGLIGIBLE_LOSS:
        mean_curve(panel, ORACLE_LINE, curves, ORACLE_STYLE, band=False, start=start)
        panel.figure.remark(ORACLE, series=ORACLE_LINE)


def late_mean(curves: Curves, whose: str) -> tuple[Estimate, Trace]:
    """Compute the late loss: the mean over the second half of the states, and then over seeds."""
    start = curves.states // 2
    seed_means = curves.values[:, start:].mean(axis=1)
    words = f"mean {curves.label} of {model_label(whose)} over these states and seeds"
    return positive_mean_interval(seed_means), Trace(words, curves.sources(start, curves.states), seed_means)


def best_rival(evidence: DynamicsEvidence, runs: list[Run], loss: str, among: Sequence[str] = ()) -> str | None:
    """Name the forecaster with the lowest late loss, among these or by default among all.

    The oracle and the ideal learner are told about the system, so they never count.
    """
    late_losses = {}
    for name in among if among else evidence.forecasters(runs):
        if name not in YARDSTICKS:
            estimate, _ = late_mean(evidence.curves(with_baseline(runs, name), loss, name), name)
            late_losses[name] = estimate.value
    return min(late_losses, key=late_losses.__getitem__, default=None)


def always_shown_forecasters(evidence: DynamicsEvidence, runs: list[Run]) -> Lines:
    """List what is always drawn beside a model's runs: the ideal learner, and each forecaster that a user adds."""
    lines = {}
    for name in evidence.forecasters(runs):
        label, colour = evidence.look(name)
        if name in runs[0].forecaster_losses:
            lines[name] = label, Style(colour, ADDED_DASH)
        elif name == "bayes":
            lines[name] = label, Style(colour, RIVAL.dash, 1.4)  # wide enough to show under a baseline that equals it
    return lines


def compared_forecasters(evidence: DynamicsEvidence, runs: list[Run], loss: str) -> Lines:
    """List the forecasters that are always drawn, and the best of the other baselines."""
    lines = always_shown_forecasters(evidence, runs)
    if best := best_rival(evidence, runs, loss, among=list(runs[0].baselines)):
        lines[best] = f"best baseline: {evidence.look(best)[0]}", RIVAL
    return lines


def explain_forecasters(figure: Figure, lines: Lines) -> None:
    """Say in the caption what these forecasters' lines are."""
    if "bayes" in lines:
        figure.remark(IDEAL_LEARNER)
    if any(style == RIVAL for _, style in lines.values()):
        figure.remark(BEST_BASELINE)


def exponent(curves: Curves, fit: Fit, runs: list[Run] | None = None) -> tuple[Estimate, Trace]:
    """Fit a power law to the mean curve, and give its exponent with a jackknife interval.

    The jackknife leaves out one row at a time. Given the ``runs``, it leaves out all the rows of one seed at a time,
    because the authors' files repeat some seeds.
    """
    seeds = np.array([run.seed for run in runs]) if runs else None
    estimate = jackknife(lambda kept: fit(kept).alpha, curves.values, seeds)
    seed_exponents = [fit(row[None]).alpha for row in curves.values]
    method = (
        "on log-log axes, in log-spaced bins of context," if isinstance(fit, LogLogFit) else "by the authors' method"
    )
    words = f"exponent of a power law fitted {method} to the mean over seeds of the {curves.description}"
    return estimate, Trace(words, curves.sources(*fit.window(curves.states)), seed_exponents)


def add_exponent(panel: Panel, series: str, curves: Curves, runs: list[Run] | None, colour: str | None = None) -> None:
    """Add a line's log-log exponent to its legend entry. Given a colour, also draw the fitted power law, dashed."""
    fit = LogLogFit()
    estimate, trace = exponent(curves, fit, runs)
    panel.legend_estimate(series, "α", estimate, trace)
    panel.figure.remark(ALPHA, series=series, kind="legend")
    if colour and np.isfinite(estimate.value):
        law = fit(curves.values)
        start, stop = fit.window(curves.states)
        ends = np.array([start, stop - 1], dtype=float)
        line_trace = Trace("the fitted power law at this context", trace.sources)
        style = Style(colour, "--", 0.7, legend=False)
        panel.line(f"{series} fit", ends, law.amplitude * ends**law.alpha, line_trace, style)
        panel.figure.remark("The dashed lines are the fitted power laws.")
