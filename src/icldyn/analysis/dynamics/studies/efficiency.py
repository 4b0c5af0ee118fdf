"""How much context the ideal learner needs to match a model's loss.

The *ideal learner*, the baseline ``bayes``, knows the system's family and infers its parameters from the series.

The *equivalent context* of a loss is the context at which the ideal learner has that loss on the same series. It is 0
if the ideal learner is always better, and infinite if the ideal learner never does as well.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from icldyn.analysis.dynamics.comparisons.models import comparable
from icldyn.analysis.dynamics.curves import FEWEST_FOR_A_BAND, IDEAL_LEARNER, INTERVAL, grid, with_baseline
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.dynamics.settings import model_label
from icldyn.analysis.intervals import Estimate
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import CONFIDENCE, Figure, Panel, Style, Table, Trace
from icldyn.dynamics.equivalent_context import equivalent_contexts
from icldyn.dynamics.fits import bin_context, context_bins
from icldyn.store.runs import Run

COLUMNS = [
    "model",
    "system",
    "context",
    "equivalent_context",
    "lo",
    "hi",
    "note",
    "loss",
    "seeds",
    "digits",
    "swept",
    "swept_value",
]
# The table's notes, for a model that is worse or better than the ideal learner ever is.
WORSE = "the ideal learner does better from its first prediction on"
BETTER = "the ideal learner does not do as well within these series"

MODEL_AXIS = "The model's context (states)"
IDEAL_AXIS = "Context at which the ideal learner\nhas the same loss (states)"
MOST_COLOURS = 9  # more models than this take their colours from an ordered scale
MOST_BANDS = 4  # a panel of more models than this has no bands, since they would hide each other
LEGEND_LINE = 0.17  # inches of height for each model's legend entry


@dataclass(frozen=True)
class LossPair:
    """One model's losses on some series, and the ideal learner's losses on the same series."""

    run: Run  # the model's first run, which stands for all of them in everything but the seed
    model: Curves
    ideal: Curves

    @property
    def label(self) -> str:
        return model_label(self.run.model)

    @property
    def seeds(self) -> int:
        return len(self.model.files)

    @property
    def bins(self) -> list[tuple[int, int]]:
        """The log-spaced ranges of states in which the model's loss is averaged."""
        return context_bins(1, self.model.states)

    @property
    def contexts(self) -> list[float]:
        """The context that stands for each bin."""
        return [bin_context(start, stop) for start, stop in self.bins]

    def equivalents(self, bins: list[tuple[int, int]]) -> list[Measured]:
        """Give the equivalent context of the model's mean loss in each range of states."""
        estimates = equivalent_contexts(self.model.values, self.ideal.values, bins)
        words = (
            f"the context at which the ideal learner's mean {self.model.label} equals the mean that {self.label} has "
            "over these states and seeds"
        )
        ideal_sources = self.ideal.sources(1, self.ideal.states)
        return [
            (Estimate(*estimate), Trace(words, self.model.sources(start, stop) + ideal_sources))
            for estimate, (start, stop) in zip(estimates, bins, strict=True)
        ]


def _pairs_by_panel(evidence: DynamicsEvidence) -> Iterator[tuple[str, list[LossPair]]]:
    """Give each panel's title, and a pair of losses for each model in that panel.

    The authors' series have their own panels. So does each value of a swept parameter, at each number of digits.
    """
    parts = evidence.split(lambda run: (bool(run.origin), run.swept_value, run.digits if run.swept else None))
    for system in evidence.systems():
        for part in parts.values():
            for title, runs_by_model in comparable(part, system).items():
                pairs = [_loss_pair(part, runs, runs_by_model) for runs in runs_by_model]
                yield title + _sweep_suffix(evidence, pairs[0].run), pairs


def _sweep_suffix(evidence: DynamicsEvidence, run: Run) -> str:
    """Give the end of a panel's title that names a swept parameter's value, such as ", theta 4, 3 digits"."""
    if not run.swept:
        return ""
    suffix = f", {run.swept} {run.swept_value:g}"
    if any(other.digits != run.digits for other in evidence.runs(run.system)):
        suffix += f", {run.digits} digits"
    return suffix


def _loss_pair(evidence: DynamicsEvidence, runs: list[Run], runs_by_model: list[list[Run]]) -> LossPair:
    """Read one model's losses and the ideal learner's.

    In a sweep of checkpoints, only the first checkpoint's runs have baselines. All the checkpoints read the same
    series, so the ideal learner's losses may come from another model's runs.
    """
    ideal_runs = next(candidate for candidate in (runs, *runs_by_model) if with_baseline(candidate, "bayes"))
    loss = runs[0].headline_loss
    return LossPair(runs[0], evidence.curves(runs, loss), evidence.curves(ideal_runs, loss, "bayes"))


def efficiency_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate the equivalent context of each model's loss at each context. What is not finite is left blank."""
    table = Table(COLUMNS, "equivalent_context")
    for _title, pairs in _pairs_by_panel(evidence):
        for pair in pairs:
            for context, (estimate, trace) in zip(pair.contexts, pair.equivalents(pair.bins), strict=True):
                value, lo, hi = (number if np.isfinite(number) else None for number in estimate)
                table.add(
                    trace,
                    model=pair.run.model,
                    system=pair.run.system,
                    context=context,
                    equivalent_context=value,
                    lo=lo,
                    hi=hi,
                    note={0: WORSE, np.inf: BETTER}.get(estimate.value),
                    loss=pair.run.headline_loss,
                    seeds=pair.seeds,
                    digits=pair.run.digits,
                    swept=pair.run.swept,
                    swept_value=pair.run.swept_value,
                )
    return table


def efficiency_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot the equivalent context against the model's context, with a panel for each system."""
    pairs_by_panel = dict(_pairs_by_panel(evidence))
    models = evidence.models
    figure, places = grid(len(pairs_by_panel), 4.8, 3.9 + LEGEND_LINE * len(models))
    for (title, pairs), place in zip(pairs_by_panel.items(), places, strict=True):
        panel = figure.panel(title, MODEL_AXIS, IDEAL_AXIS, xlog=True, ylog=True, legend="below", **place)
        ends = [1, max(pair.contexts[-1] for pair in pairs)]
        diagonal = Style("context", ":", 0.9, legend="equal contexts (below this line, the ideal learner is better)")
        panel.line("equal", ends, ends, Trace("the model's own context"), diagonal)
        for pair in pairs:
            index = models.index(pair.run.model)
            colour = f"model:{index}" if len(models) <= MOST_COLOURS else index / (len(models) - 1)
            _draw_equivalents(panel, pair, colour, band=len(pairs) <= MOST_BANDS)
            _add_late_equivalent(panel, pair)
    figure.remark(IDEAL_LEARNER)
    return evidence.annotate(figure, evidence.all, departures=False)


def _draw_equivalents(panel: Panel, pair: LossPair, colour: str | float, band: bool) -> None:
    """Draw a model's equivalent contexts. Those that are 0 or infinite become dots at the edge of the range."""
    contexts = np.array(pair.contexts)
    estimates, traces = zip(*pair.equivalents(pair.bins), strict=True)
    equivalents = np.array(estimates)  # (contexts, 3): the value and its two bounds
    if not band or pair.seeds < FEWEST_FOR_A_BAND:
        equivalents[:, 1:] = np.nan
    clipped = np.clip(equivalents, contexts[0], contexts[-1])
    clipped_traces = [
        Trace(f"{trace.reduction}, clipped to the range of the series' contexts", trace.sources) for trace in traces
    ]
    panel.band(pair.label, contexts, [Estimate(*row) for row in clipped], clipped_traces, Style(colour), INTERVAL)
    off_scale = np.flatnonzero((equivalents[:, 0] == 0) | np.isinf(equivalents[:, 0]))
    if len(off_scale):
        meaning = "off the scale: worse (bottom) or better (top)\nthan the ideal learner ever is"
        dots = Style(colour, weight=1.3, legend=meaning)
        dot_traces = [clipped_traces[index] for index in off_scale]
        panel.points(f"{pair.label}: off the scale", contexts[off_scale], clipped[off_scale, 0], dot_traces, dots)
        panel.figure.remark(
            "At a dot on the lower edge, the model is worse than the ideal learner ever is. At a dot on the upper "
            "edge, the model is better than the ideal learner ever is."
        )


def _add_late_equivalent(panel: Panel, pair: LossPair) -> None:
    """Add the equivalent context of the model's late loss to the model's legend entry, unless it is off the scale."""
    states = pair.model.states
    ((estimate, trace),) = pair.equivalents([(states // 2, states)])
    if not 0 < estimate.value < np.inf:
        return
    panel.legend(pair.label, ": its late loss is matched after {:.0f} states", estimate.value, trace)
    panel.figure.remark(
        "The legend gives the context at which the ideal learner matches the model's late loss, which is the model's "
        "loss averaged over the second half of a series."
    )
    if np.isfinite(estimate).all():
        lower, upper = trace.bounds(CONFIDENCE)
        panel.legend(pair.label, " [{:.0f}", estimate.lo, lower)
        panel.legend(pair.label, ", {:.0f}]", estimate.hi, upper)
        panel.figure.define("brackets", CONFIDENCE)


def _needs(scope: Literal["all", "origin"]) -> RunNeeds:
    hint = "a system with an ideal learner: markov, brownian, ou, gaussian_noise, or your own that defines bayes(past)"
    return RunNeeds(("losses", "baseline_losses"), scope=scope, sweeps=True, swept=True, baseline="bayes", hint=hint)


PRODUCTS = [
    Product(
        "efficiency",
        "How much context does the ideal learner need to match a model?",
        "For each of the model's contexts, the line gives the context at which the ideal learner has the same mean "
        "loss on the same series. A model may be ahead over the first few states, while the ideal learner has too "
        "little data to fit.",
        _needs("origin"),
        efficiency_figure,
    ),
    Product(
        "efficiency_table",
        "The context that the ideal learner needs to match a model",
        "After context states, the model has some mean loss. equivalent_context is the number of states after which "
        "the ideal learner has the same loss. It is 0 if the ideal learner is always better, and blank if the ideal "
        "learner is never as good. lo and hi bound a 95% confidence interval, paired by seed.",
        _needs("all"),
        efficiency_table,
        path="efficiency.csv",
        comes_with="efficiency",
    ),
]
