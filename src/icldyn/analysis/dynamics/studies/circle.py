"""Whether a stationary law keeps a random walk's loss falling: the same steps on a line and on a circle.

The system is that of ``examples/questions/circle.yaml``. The circle's *seam* is where its two ends meet.
"""

from dataclasses import dataclass, replace

import numpy as np

from icldyn.analysis.dynamics.curves import INTERVAL, loss_panel, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.intervals import jackknife, ratio_of_means
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace, source
from icldyn.arrays import Bools, Floats
from icldyn.dynamics.fits import bin_context, context_bins
from icldyn.errors import InputError
from icldyn.store.runs import Run

SYSTEM, LOSS = "wrapped_walk", "bhattacharyya"
MARGIN = 3  # in standard deviations of a step: so far from the seam, about one step in 700 crosses it
LATE = 100  # the context from which the late slope is fitted
FEWEST_STATES = 150  # which leave two ranges of late states to fit
THRESHOLD = -0.1  # a stationary law matters if it changes the late slope by more than this
LOOKUP, STEPS = "neighbours", "increments"  # the baselines that are shown


@dataclass(frozen=True)
class Losses:
    """One forecaster's losses on one of the two walks, (series, states), and which of those states count."""

    values: Floats
    counted: Bools
    files: list[str]
    dataset: str
    chosen_by: list[str]  # the sources that say which states count; none if all do

    def totals(self, start: int, stop: int) -> Floats:
        """Sum each series' counted losses in a range of states, and count them, (series, 2)."""
        counted = self.counted[:, start:stop]
        return np.c_[(self.values[:, start:stop] * counted).sum(axis=1), counted.sum(axis=1)]

    def late_totals(self) -> Floats:
        """Give the totals of each log-spaced range of the late states, (series, ranges, 2)."""
        return np.stack([self.totals(*states) for states in self.late_ranges], axis=1)

    @property
    def late_ranges(self) -> list[tuple[int, int]]:
        return context_bins(LATE, self.values.shape[1])

    def trace(self, words: str, start: int, stop: int | None = None) -> Trace:
        losses = [source(path, self.dataset, f"{start}:{stop or self.values.shape[1]}") for path in self.files]
        if not self.chosen_by:
            return Trace(words, losses)
        which = f"counting only the states that follow one at least {MARGIN} standard deviations from the circle's seam"
        return Trace(f"{words}, {which}", losses + self.chosen_by)


def _walks(evidence: DynamicsEvidence) -> tuple[list[Run], list[Run]]:
    """Split the runs into those on the line and those on the circle."""
    by_circumference = {value: part.all for value, part in evidence.split(lambda run: run.swept_value).items()}
    line = by_circumference.pop(0, None)
    circles = [runs for circumference, runs in by_circumference.items() if circumference > 2 * MARGIN]
    if not line or len(by_circumference) != 1 or not circles:
        raise InputError(f"the figure circle needs {SYSTEM} at two circumferences: 0, and one above {2 * MARGIN}")
    if line[0].states < FEWEST_STATES:
        raise InputError(f"the figure circle needs at least {FEWEST_STATES} states, not {line[0].states}")
    return line, circles[0]


def away_from_seam(positions: Floats, circumference: float) -> Bools:
    """Say which states follow one that is far from the seam. ``positions`` is (series, states), centred on 0."""
    is_far = np.abs(positions) <= circumference / 2 - MARGIN
    return np.pad(is_far[:, :-1], ((0, 0), (1, 0)))


def _read(evidence: DynamicsEvidence, baseline: str | None, seam: bool) -> tuple[Losses, Losses]:
    """Read the model's losses, or a baseline's, on the line and on the circle. The same states count on both."""
    line, circle = _walks(evidence)
    counted, chosen_by = np.ones((len(circle), circle[0].states), bool), []
    if not seam:
        positions = np.array([evidence.arrays(run.series, "series")["values"] for run in circle])
        counted = away_from_seam(positions, circle[0].swept_value or 0)
        chosen_by = [source(run.series, "values") for run in circle]

    def losses(runs: list[Run]) -> Losses:
        curves = evidence.curves(runs, LOSS, baseline)
        return Losses(curves.values, counted, curves.files, curves.dataset, chosen_by)

    return losses(line), losses(circle)


def mean_loss(losses: Losses, start: int, stop: int) -> Measured:
    with np.errstate(invalid="ignore"):  # no state may count
        estimate = ratio_of_means(losses.totals(start, stop))
    return estimate, losses.trace("Bhattacharyya distance, averaged over these states and seeds", start, stop)


def _slope(totals: Floats, ranges: list[tuple[int, int]]) -> float:
    """Fit a line, on log-log axes, to the mean loss of each range. ``totals`` is (series, ranges, 2)."""
    sums, counts = totals.sum(axis=0).T
    if not counts.all():
        return np.nan
    return float(np.polyfit(np.log([bin_context(*states) for states in ranges]), np.log(sums / counts), 1)[0])


def late_slope(losses: Losses) -> Measured:
    estimate = jackknife(lambda kept: _slope(kept, losses.late_ranges), losses.late_totals())
    return estimate, losses.trace("log-log slope of the mean loss against the context", LATE)


def slope_difference(line: Losses, circle: Losses) -> Measured:
    """Subtract the line's late slope from the circle's. The interval leaves out one pair of walks at a time."""
    paired, ranges = np.stack([circle.late_totals(), line.late_totals()], axis=1), line.late_ranges
    estimate = jackknife(lambda kept: _slope(kept[:, 0], ranges) - _slope(kept[:, 1], ranges), paired)
    trace = circle.trace("log-log slope of the mean loss against the context, on the circle minus on the line", LATE)
    return estimate, replace(trace, sources=[*dict.fromkeys([*trace.sources, *line.trace("", LATE).sources])])


def _curve(panel: Panel, label: str, losses: Losses, style: Style, band: bool = True) -> None:
    ranges = context_bins(10, losses.values.shape[1])
    estimates, traces = zip(*(mean_loss(losses, *states) for states in ranges), strict=True)
    shown = [over_seeds(estimate, len(losses.files) if band else 1) for estimate in estimates]
    panel.band(label, [bin_context(*states) for states in ranges], shown, traces, style, INTERVAL)


def _losses_panel(figure: Figure, evidence: DynamicsEvidence) -> None:
    panel = loss_panel(figure, "Loss, away from where the circle's ends meet", LOSS, legend="below")
    line, circle = _read(evidence, None, seam=False)
    _curve(panel, "language model on the line (no stationary law)", line, Style("brownian"))
    _curve(panel, "language model on the circle (stationary law)", circle, Style("model"))
    steps, _ = _read(evidence, STEPS, seam=False)
    _curve(panel, "histogram of past steps, on the line", steps, Style("context", "--"), band=False)


def _slopes_panel(figure: Figure, evidence: DynamicsEvidence) -> None:
    rows = {
        "language model": (_read(evidence, None, seam=False), "model"),
        "language model, also\nwhere the ends meet": (_read(evidence, None, seam=True), "model"),
        "nearest neighbours\n(a lookup)": (_read(evidence, LOOKUP, seam=False), "highlight"),
        "histogram of\npast steps": (_read(evidence, STEPS, seam=False), "context"),
    }
    panel = figure.panel(
        f"Log-log slope from a context of {LATE} on",
        "Slope on the circle minus slope on the line",
        "",
        column=1,
        categories=list(rows),
        legend="below",
    )
    for row, (label, (walks, colour)) in enumerate(rows.items()):
        style = Style(colour, weight=1.3, legend=False)
        panel.whiskers(label.replace("\n", " "), row, *slope_difference(*walks), style)
    panel.rule("no difference", Trace("by definition"), Style("context", weight=0.6), x=0)
    threshold = Trace("the threshold that was fixed beforehand")
    panel.rule("left of this, the stationary law speeds the fall", threshold, Style("truth", ":", 0.8), x=THRESHOLD)


def circle(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure = Figure((10, 5))
    _losses_panel(figure, evidence)
    _slopes_panel(figure, evidence)
    return evidence.annotate(figure, evidence.all)


def _quantities(line: Losses, circle: Losses) -> dict[str, Measured]:
    states = line.values.shape[1]
    return {
        "late_loss_line": mean_loss(line, states // 2, states),
        "late_loss_circle": mean_loss(circle, states // 2, states),
        "late_slope_line": late_slope(line),
        "late_slope_circle": late_slope(circle),
        "slope_difference": slope_difference(line, circle),
    }


def circle_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    table = Table(["model", "predictor", "states", "quantity", "value", "lo", "hi", "seeds"], "value")
    for model, part in evidence.split(lambda run: run.model).items():
        for baseline in (None, LOOKUP, STEPS):
            for states, seam in (("away from the seam", False), ("all", True)):
                line, circle = _read(part, baseline, seam)
                about = {"model": model, "predictor": baseline or "model", "states": states, "seeds": len(line.files)}
                for quantity, (estimate, trace) in _quantities(line, circle).items():
                    table.add(trace, **about, quantity=quantity, **estimate._asdict())
    return table


_NEEDS = RunNeeds(
    ("series", "losses", "baseline_losses"),
    systems=(SYSTEM,),
    swept=True,
    having=("swept", "baseline_losses"),
    hint="the system of examples/questions/circle.yaml",
)
_SEAM = (
    f"Away from the seam, where the circle's ends meet, means after a state at least {MARGIN} standard deviations "
    "of a step from it. There both walks have the same law."
)

PRODUCTS = [
    Product(
        "circle",
        "Does a stationary law keep the loss on a random walk falling?",
        f"The same steps are taken on a line and on a circle, in the same bins. {_SEAM}",
        _NEEDS,
        circle,
    ),
    Product(
        "circle_slopes",
        "A random walk's loss on a line and on a circle",
        f"The late loss is the mean over the second half of the states, and the late slope starts at a context of "
        f"{LATE}. slope_difference is the circle's minus the line's. {_SEAM} Intervals are 95%, paired by seed.",
        replace(_NEEDS, scope="all"),
        circle_table,
        path="circle.csv",
        comes_with="circle",
    ),
]
