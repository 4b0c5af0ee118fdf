"""Whether a random walk's loss levels off because the walk has no stationary distribution.

The model reads the same steps twice: on a line, and wrapped round a circle, where the walk has a stationary
distribution. The circle's *seam* is where its two ends meet. Away from the seam both walks have the same transition
law, so by default only the states there count. The experiment is ``examples/questions/circle.yaml``.
"""

from dataclasses import dataclass, replace

import numpy as np

from icldyn.analysis.dynamics.curves import INTERVAL, loss_panel, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.dynamics.studies.selection import selected_mean, selected_totals
from icldyn.analysis.intervals import jackknife
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace, source
from icldyn.arrays import Bools, Floats
from icldyn.dynamics.fits import bin_context, context_bins
from icldyn.errors import InputError
from icldyn.store.runs import Run

SYSTEM = "wrapped_walk"
LOSS = "bhattacharyya"
LOOKUP = "neighbours"  # the baseline that needs the walk to return to earlier states
STEP_HISTOGRAM = "increments"  # the baseline that does not

# The distance from the seam at which a state counts, in standard deviations of a step. From there, about one step in
# 700 crosses the seam.
MARGIN = 3
FIRST_DRAWN_CONTEXT = 10
FIRST_LATE_CONTEXT = 100  # the late slope is fitted from this context on
FEWEST_STATES = 150  # fewer states leave less than two bins of context to fit the late slope to
THRESHOLD = -0.1  # the stationary distribution matters if the circle's late slope minus the line's is below this


@dataclass(frozen=True)
class Losses:
    """One predictor's losses on one of the two walks, and which states count towards its means."""

    values: Floats  # (series, states)
    counted: Bools  # (series, states)
    files: list[str]  # the file of each series' losses
    dataset: str
    position_sources: list[str]  # the stored positions that decide which states count; empty if all states count

    @property
    def states(self) -> int:
        return self.values.shape[1]

    @property
    def late_bins(self) -> list[tuple[int, int]]:
        """The log-spaced ranges of states that the late slope is fitted to."""
        return context_bins(FIRST_LATE_CONTEXT, self.states)

    def late_totals(self) -> Floats:
        """Give the sum and the number of the counted losses in each late bin, (series, bins, 2)."""
        totals = [
            selected_totals(self.values[:, start:stop], self.counted[:, start:stop]) for start, stop in self.late_bins
        ]
        return np.stack(totals, axis=1)

    def trace(self, words: str, start: int, stop: int) -> Trace:
        """Trace a number to the losses in a range of states, and to the positions that selected them."""
        sources = [source(path, self.dataset, f"{start}:{stop}") for path in self.files]
        if self.position_sources:
            words += (
                f", counting a state only if the state before it is at least {MARGIN} standard deviations of a step "
                "from the circle's seam"
            )
        return Trace(words, sources + self.position_sources)


def _line_and_circle_runs(evidence: DynamicsEvidence) -> tuple[list[Run], list[Run]]:
    """Split the runs into those on the line, which has a circumference of 0, and those on the circle."""
    parts = evidence.split(lambda run: run.swept_value)
    circumferences = sorted(parts)
    if len(circumferences) != 2 or circumferences[0] != 0 or circumferences[1] <= 2 * MARGIN:
        raise InputError(
            f"the figure circle needs {SYSTEM} at two circumferences: 0, and one above {2 * MARGIN}. "
            f"Change the sweep of circumference, which is {circumferences}"
        )
    line, circle = (parts[circumference].all for circumference in circumferences)
    if line[0].states < FEWEST_STATES:
        raise InputError(
            f"the figure circle needs at least {FEWEST_STATES} states, not {line[0].states}. Raise dynamics.states"
        )
    return line, circle


def away_from_seam(positions: Floats, circumference: float) -> Bools:
    """Say which states follow a state that is far from the seam. ``positions`` is (series, states), centred on 0."""
    is_far = np.abs(positions) <= circumference / 2 - MARGIN
    return np.pad(is_far[:, :-1], ((0, 0), (1, 0)))  # state 0 follows nothing


def _read_losses(evidence: DynamicsEvidence, baseline: str | None, all_states: bool = False) -> tuple[Losses, Losses]:
    """Read the model's losses, or a baseline's, on the line and on the circle.

    The same states count on both walks: all of them, or by default those that are away from the circle's seam.
    """
    line_runs, circle_runs = _line_and_circle_runs(evidence)
    if all_states:
        counted = np.ones((len(circle_runs), circle_runs[0].states), bool)
        position_sources = []
    else:
        positions = np.array([evidence.arrays(run.series, "series")["values"] for run in circle_runs])
        counted = away_from_seam(positions, circle_runs[0].swept_value or 0)
        position_sources = [source(run.series, "values") for run in circle_runs]

    def losses_of(runs: list[Run]) -> Losses:
        curves = evidence.curves(runs, LOSS, baseline)
        return Losses(curves.values, counted, curves.files, curves.dataset, position_sources)

    return losses_of(line_runs), losses_of(circle_runs)


def mean_loss(losses: Losses, start: int, stop: int) -> Measured:
    """Average the counted losses in a range of states, over all series."""
    estimate = selected_mean(losses.values[:, start:stop], losses.counted[:, start:stop])
    return estimate, losses.trace("Bhattacharyya distance, averaged over these states and seeds", start, stop)


def _slope(totals: Floats, bins: list[tuple[int, int]]) -> float:
    """Fit a line, on log-log axes, to each bin's mean loss. ``totals`` is as ``Losses.late_totals`` gives it."""
    sums, counts = totals.sum(axis=0).T
    if not counts.all():
        return np.nan
    contexts = [bin_context(start, stop) for start, stop in bins]
    slope, _ = np.polyfit(np.log(contexts), np.log(sums / counts), 1)
    return float(slope)


def late_slope(losses: Losses) -> Measured:
    """Fit the log-log slope of the mean loss against the context, from ``FIRST_LATE_CONTEXT`` on."""
    estimate = jackknife(lambda kept: _slope(kept, losses.late_bins), losses.late_totals())
    words = "log-log slope of the mean loss against the context"
    return estimate, losses.trace(words, FIRST_LATE_CONTEXT, losses.states)


def slope_difference(line: Losses, circle: Losses) -> Measured:
    """Subtract the line's late slope from the circle's. The interval leaves out one pair of walks at a time."""
    bins = line.late_bins
    pairs = np.stack([circle.late_totals(), line.late_totals()], axis=1)  # (series, circle and line, bins, 2)
    estimate = jackknife(lambda kept: _slope(kept[:, 0], bins) - _slope(kept[:, 1], bins), pairs)
    words = "log-log slope of the mean loss against the context on the circle, minus the same slope on the line"
    circle_trace = circle.trace(words, FIRST_LATE_CONTEXT, circle.states)
    line_trace = line.trace(words, FIRST_LATE_CONTEXT, line.states)
    distinct_sources = list(dict.fromkeys([*circle_trace.sources, *line_trace.sources]))
    return estimate, replace(circle_trace, sources=distinct_sources)


def _draw_curve(panel: Panel, label: str, losses: Losses, style: Style, band: bool = True) -> None:
    contexts, estimates, traces = [], [], []
    for start, stop in context_bins(FIRST_DRAWN_CONTEXT, losses.states):
        estimate, trace = mean_loss(losses, start, stop)
        contexts.append(bin_context(start, stop))
        estimates.append(over_seeds(estimate, len(losses.files)))
        traces.append(trace)
    if band:
        panel.band(label, contexts, estimates, traces, style, INTERVAL)
    else:
        panel.line(label, contexts, [estimate.value for estimate in estimates], traces, style)


def _add_loss_panel(figure: Figure, evidence: DynamicsEvidence) -> None:
    panel = loss_panel(figure, "Loss, away from where the circle's ends meet", LOSS, legend="below")
    line, circle = _read_losses(evidence, None)
    _draw_curve(panel, "language model, walk on a line (no stationary distribution)", line, Style("brownian"))
    _draw_curve(panel, "language model, walk on a circle (stationary distribution)", circle, Style("model"))
    histogram_on_line, _ = _read_losses(evidence, STEP_HISTOGRAM)
    label = "histogram of past steps, walk on a line"
    _draw_curve(panel, label, histogram_on_line, Style("context", "--"), band=False)


def _add_slope_panel(figure: Figure, evidence: DynamicsEvidence) -> None:
    predictors = {
        "language model": (_read_losses(evidence, None), "model"),
        "language model,\ncounting all states": (_read_losses(evidence, None, all_states=True), "model"),
        "nearest neighbours\n(a lookup)": (_read_losses(evidence, LOOKUP), "highlight"),
        "histogram of\npast steps": (_read_losses(evidence, STEP_HISTOGRAM), "context"),
    }
    panel = figure.panel(
        f"Log-log slope of the loss, from context {FIRST_LATE_CONTEXT} on",
        "Circle minus line (below 0: faster fall on the circle)",
        "",
        column=1,
        categories=list(predictors),
        legend="below",
    )
    for row, (label, ((line, circle), colour)) in enumerate(predictors.items()):
        estimate, trace = slope_difference(line, circle)
        panel.whiskers(label.replace("\n", " "), row, estimate, trace, Style(colour, weight=1.3, legend=False))
    panel.reference_line("no difference", Trace("0, by definition"), Style("context", weight=0.6), x=0)
    threshold = Trace("the criterion's threshold, which was fixed before the experiment")
    panel.reference_line(
        "threshold: left of it, the stationary distribution matters", threshold, Style("truth", ":", 0.8), x=THRESHOLD
    )


def circle_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot the loss on both walks, beside each predictor's difference of late slopes."""
    figure = Figure((10, 5))
    _add_loss_panel(figure, evidence)
    _add_slope_panel(figure, evidence)
    return evidence.annotate(figure, evidence.all)


def _quantities(line: Losses, circle: Losses) -> dict[str, Measured]:
    """Measure what the table reports of one predictor, by the names in its column ``quantity``."""
    return {
        "late_loss_line": mean_loss(line, line.states // 2, line.states),
        "late_loss_circle": mean_loss(circle, line.states // 2, line.states),
        "late_slope_line": late_slope(line),
        "late_slope_circle": late_slope(circle),
        "slope_difference": slope_difference(line, circle),
    }


def circle_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate the late losses and late slopes of each model and of the two baselines."""
    table = Table(["model", "predictor", "states", "quantity", "value", "lo", "hi", "seeds"], "value")
    for model, model_evidence in evidence.split(lambda run: run.model).items():
        for predictor, baseline in {"model": None, LOOKUP: LOOKUP, STEP_HISTOGRAM: STEP_HISTOGRAM}.items():
            for states in ("away from the seam", "all"):
                line, circle = _read_losses(model_evidence, baseline, all_states=states == "all")
                cells = {"model": model, "predictor": predictor, "states": states, "seeds": len(line.files)}
                for quantity, (estimate, trace) in _quantities(line, circle).items():
                    table.add(trace, **cells, quantity=quantity, **estimate._asdict())
    return table


_NEEDS = RunNeeds(
    ("series", "losses", "baseline_losses"),
    systems=(SYSTEM,),
    swept=True,
    having=("swept", "baseline_losses"),
    hint="the system of examples/questions/circle.yaml",
)
_SEAM = (
    "The seam is where the circle's ends meet. A state is away from the seam if the state before it is at least "
    f"{MARGIN} standard deviations of a step from the seam. There both walks have the same transition law."
)

PRODUCTS = [
    Product(
        "circle",
        "Does a stationary distribution keep the loss on a random walk falling?",
        "The model reads the same steps twice, in the same bins: on a line, and wrapped round a circle. Only the walk "
        f"on the circle has a stationary distribution. {_SEAM} Only those states count, except in the row that "
        "counts all.",
        _NEEDS,
        circle_figure,
    ),
    Product(
        "circle_slopes",
        "A random walk's loss on a line and on a circle",
        "The late loss is the loss averaged over the second half of a series. The late slope is the log-log slope of "
        f"the loss from a context of {FIRST_LATE_CONTEXT} on. slope_difference is the circle's late slope minus the "
        f"line's: below 0, the loss falls faster on the circle. {_SEAM} lo and hi bound a 95% confidence interval, "
        "paired by seed.",
        replace(_NEEDS, scope="all"),
        circle_table,
        path="circle.csv",
        comes_with="circle",
    ),
]
