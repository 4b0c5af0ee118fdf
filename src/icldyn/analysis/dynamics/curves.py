"""Loss against context length: the marks that many figures share."""

from collections.abc import Sequence

import numpy as np

from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.intervals import Estimate, jackknife, positive_mean_interval
from icldyn.analysis.table import Figure, Panel, Style, Trace
from icldyn.dynamics.fits import Fit, LogLogFit, bin_context, context_bins
from icldyn.forecasters.registry import YARDSTICKS
from icldyn.store.runs import Run

LOSS_LABELS = {
    "bhattacharyya": "Bhattacharyya distance",
    "squared_error": "Squared error of the mean",
    "absolute_error": "Absolute error of the mean",
    "crps": "CRPS",
}
LOSS_NAMES = {"squared_error": "squared error", "absolute_error": "absolute error"}
CONTEXT = "Context length (states)"
INTERVAL = "95% interval over seeds"
FEWEST_FOR_A_BAND = 3  # with two seeds, the interval is 12.7 standard errors to each side
FLOOR = Style("truth", ":", 0.9)
RIVAL = Style("truth", "--", 0.8)
ADDED_DASH = "-."  # of a forecaster that the configuration adds, whose colour a model may have too
OTHERS = Style("context", weight=0.45, opacity=0.45, legend="other baselines")
ALPHA = "α is the log-log slope from a context of 10 on."
ALONE = "What reads each variable alone is scored against the same truth, which knows the other variables."
ORACLE = "The oracle knows the law but sees only the digits, so its loss is what rounding costs."
BEST_BASELINE = (
    "Of the baselines that are told nothing about the system, the best has the least loss over the second half of the "
    "states."
)
IDEAL_LEARNER = "The ideal learner knows the system's family but not its parameters, and sees only the digits."

Lines = dict[str, tuple[str, Style]]  # each forecaster's label and style, by its name


def grid(panels: int, width: float, height: float) -> tuple[Figure, list[dict[str, int]]]:
    """A figure with three panels of this size to a row, and their places."""
    figure = Figure((1.2 + width * min(panels, 3), 0.8 + height * ((panels + 2) // 3)))
    return figure, [{"row": index // 3, "column": index % 3} for index in range(panels)]


def over_seeds(estimate: Estimate, seeds: int) -> Estimate:
    """Without its interval, if that would be too wide to draw."""
    return estimate if seeds >= FEWEST_FOR_A_BAND else Estimate(estimate.value)


def loss_panel(figure: Figure, name: str, loss: str, **options: object) -> Panel:
    return figure.panel(name, CONTEXT, LOSS_LABELS.get(loss, loss), xlog=True, ylog=True, **options)


def either_loss(evidence: DynamicsEvidence) -> tuple[str, dict[str, Style]]:
    """The label of an axis that all systems share, and their styles, which tell the losses apart if there are two."""
    losses = {system: evidence.loss(system) for system in evidence.systems()}
    first, *others = set(losses.values())
    styles = {
        system: Style(evidence.colour(system), "--" if others and loss == "absolute_error" else "-")
        for system, loss in losses.items()
    }
    return "Bhattacharyya distance (solid) or absolute error (dashed)" if others else LOSS_LABELS[first], styles


def mean_curve(panel: Panel, series: str, curves: Curves, style: Style, band: bool = True, start: int = 1) -> None:
    """The mean over seeds in log-spaced bins of context. State 0 has no context, so a log axis has no place for it."""
    ranges = context_bins(start, curves.states)
    parts = [curves.values[:, a:b].mean(axis=1) for a, b in ranges]
    traces = [
        Trace(f"mean {curves.quantity} over these states and seeds", curves.sources(*pair), part)
        for pair, part in zip(ranges, parts, strict=True)
    ]
    estimates = [
        over_seeds(positive_mean_interval(part), len(part)) if band else Estimate(part.mean()) for part in parts
    ]
    panel.band(series, [bin_context(*pair) for pair in ranges], estimates, traces, style, INTERVAL)


def count_seeds(panel: Panel, series: str, curves: Curves) -> None:
    seeds = len(curves.files)
    panel.legend(series, f", {{:g}} seed{'s' * (seeds > 1)}", seeds, Trace("the number of seeds", curves.sources(0, 1)))


def seed_curves(panel: Panel, runs: list[Run], curves: Curves, colour: str) -> None:
    for index, run in enumerate(runs):
        curve = curves.of_rows(slice(index, index + 1))
        mean_curve(panel, f"seed {run.seed}", curve, Style(colour, "-", 0.4, 0.5, "each seed"), band=False)


def with_baseline(runs: list[Run], method: str) -> list[Run]:
    return [run for run in runs if method in run.baselines or method in run.forecaster_losses]


def floor(panel: Panel, evidence: DynamicsEvidence, runs: list[Run], loss: str, start: int = 1) -> None:
    """The oracle's loss. Where the digits hide nothing, in chains and white noise, it is zero and is not drawn."""
    if known := with_baseline(runs, "oracle"):
        curves = evidence.curves(known, loss, "oracle")
        if curves.values[:, 1:].mean() > 1e-6:
            mean_curve(panel, name := "oracle (rounding floor)", curves, FLOOR, band=False, start=start)
            panel.figure.remark(ORACLE, series=name)


def late_mean(curves: Curves, whose: str) -> tuple[Estimate, Trace]:
    """Over the second half of the states, and over seeds."""
    start = curves.states // 2
    parts = curves.values[:, start:].mean(axis=1)
    trace = Trace(
        f"mean {curves.quantity} of {whose} over these states and seeds", curves.sources(start, curves.states), parts
    )
    return positive_mean_interval(parts), trace


def best_rival(evidence: DynamicsEvidence, runs: list[Run], loss: str, among: Sequence[str] = ()) -> str | None:
    """Of the forecasters that are told nothing of the system, the one with the least late loss."""
    rivals = [name for name in among or evidence.forecasters(runs) if name not in YARDSTICKS]
    losses = {name: late_mean(evidence.curves(with_baseline(runs, name), loss, name), name)[0].value for name in rivals}
    return min(losses, key=losses.__getitem__, default=None)


def standing_forecasters(evidence: DynamicsEvidence, runs: list[Run]) -> Lines:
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
    """List the standing forecasters, and the best of the other baselines."""
    lines = standing_forecasters(evidence, runs)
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
    """The exponent of the mean curve. Its interval leaves out one seed at a time, with any repeats of that seed."""
    estimate = jackknife(
        lambda kept: fit(kept).alpha, curves.values, np.array([run.seed for run in runs]) if runs else None
    )
    how = "on log-log axes over log-spaced bins" if isinstance(fit, LogLogFit) else "by the authors' method"
    exponents = [fit(row[None]).alpha for row in curves.values]
    words = f"exponent of a power law fitted {how} to the mean {curves.quantity} over seeds"
    return estimate, Trace(words, curves.sources(*fit.window(curves.states)), exponents)


def fitted(panel: Panel, series: str, curves: Curves, runs: list[Run] | None, colour: str | None = None) -> None:
    """Put a series' log-log exponent in its legend entry and, given a colour, draw the fitted line."""
    fit = LogLogFit()
    estimate, trace = exponent(curves, fit, runs)
    panel.legend_estimate(series, "α", estimate, trace)
    panel.figure.remark(ALPHA, series=series, kind="legend")
    if colour and np.isfinite(estimate.value):
        law, (start, stop) = fit(curves.values), fit.window(curves.states)
        ends = np.array([start, stop - 1], dtype=float)
        line = Trace("the fitted power law at this context", trace.sources)
        panel.line(f"{series} fit", ends, law.amplitude * ends**law.alpha, line, Style(colour, "--", 0.7, legend=False))
        panel.figure.define("dashed lines", "fits of slope α")
