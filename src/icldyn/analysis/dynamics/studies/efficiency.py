"""How much context the ideal learner needs to equal a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from icldyn.analysis.dynamics.comparisons.models import comparable
from icldyn.analysis.dynamics.curves import FEWEST_FOR_A_BAND, IDEAL_LEARNER, INTERVAL, grid, with_baseline
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.intervals import Estimate
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import CONFIDENCE, Figure, Panel, Style, Table, Trace
from icldyn.dynamics.equivalent_context import equivalent_contexts
from icldyn.dynamics.fits import bin_context, context_bins
from icldyn.store.runs import Run

COLUMNS = ["model", "system", "context", "equivalent_context", "lo", "hi", "note"]
COLUMNS += ["loss", "seeds", "digits", "swept", "swept_value"]
WORSE = "the ideal learner does better from its first prediction on"
BETTER = "the ideal learner does not do as well within these series"
MODEL_AXIS = "The model's context (states)"
IDEAL_AXIS = "The ideal learner's context at that loss"
MOST_COLOURS = 9  # more models than this are coloured in order


@dataclass(frozen=True)
class Contest:
    """One model's losses on some series, and the ideal learner's on the same."""

    run: Run  # the first of them
    model: Curves
    ideal: Curves

    @property
    def ranges(self) -> list[tuple[int, int]]:
        return context_bins(1, self.model.states)

    @property
    def contexts(self) -> list[float]:
        return [bin_context(*pair) for pair in self.ranges]

    def equivalents(self, ranges: list[tuple[int, int]]) -> list[Measured]:
        """Give the equivalent context of the model's mean loss in each range of states."""
        found = equivalent_contexts(self.model.values, self.ideal.values, ranges)
        words = (
            f"the context at which the ideal learner's mean {self.model.quantity} equals that of {self.run.model} "
            "over these states and seeds"
        )
        of_ideal = self.ideal.sources(1, self.ideal.states)
        return [
            (Estimate(*row), Trace(words, self.model.sources(*pair) + of_ideal))
            for row, pair in zip(found, ranges, strict=True)
        ]


def _contests(evidence: DynamicsEvidence) -> Iterator[tuple[str, list[Contest]]]:
    """List the models' contests under their panels' titles. A swept parameter has one for each value and digits."""
    parts = evidence.split(lambda run: (bool(run.origin), run.swept_value, run.digits if run.swept else None))
    for system, part in product(evidence.systems(), parts.values()):
        for title, models in comparable(part, system).items():
            yield title + _swept_to(evidence, models[0][0]), [_contest(part, runs, models) for runs in models]


def _swept_to(evidence: DynamicsEvidence, run: Run) -> str:
    if not run.swept:
        return ""
    value = f", {run.swept} {run.swept_value:g}"
    has_other_digits = any(other.digits != run.digits for other in evidence.runs(run.system))
    return f"{value}, {run.digits} digits" if has_other_digits else value


def _contest(evidence: DynamicsEvidence, runs: list[Run], models: list[list[Run]]) -> Contest:
    """Of a sweep of checkpoints, only the first member is scored beside forecasters. All read the same series."""
    scored = next(each for each in (runs, *models) if with_baseline(each, "bayes"))
    loss = runs[0].headline_loss
    return Contest(runs[0], evidence.curves(runs, loss), evidence.curves(scored, loss, "bayes"))


def table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    rows = Table(COLUMNS, "equivalent_context")
    for _title, contests in _contests(evidence):
        for contest in contests:
            run = contest.run
            for context, (estimate, trace) in zip(contest.contexts, contest.equivalents(contest.ranges), strict=True):
                note = {0: WORSE, np.inf: BETTER}.get(estimate.value)
                known = [number if np.isfinite(number) else None for number in estimate]
                cells = [run.model, run.system, context, *known, note]
                cells += [run.headline_loss, len(contest.model.files), run.digits, run.swept, run.swept_value]
                rows.add(trace, **dict(zip(COLUMNS, cells, strict=True)))
    return rows


def efficiency(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    panels, models = dict(_contests(evidence)), evidence.models
    figure, places = grid(len(panels), 4.4, 3.9 + 0.17 * len(models))
    for (title, contests), place in zip(panels.items(), places, strict=True):
        panel = figure.panel(title, MODEL_AXIS, IDEAL_AXIS, xlog=True, ylog=True, legend="below", **place)
        ends = [1, max(contest.contexts[-1] for contest in contests)]
        equal = Style("context", ":", 0.9, legend="equal to the ideal learner, which wins below this line")
        panel.line("equal", ends, ends, Trace("the model's own context"), equal)
        for contest in contests:
            index = models.index(contest.run.model)
            colour = f"model:{index}" if len(models) <= MOST_COLOURS else index / (len(models) - 1)
            _curve(panel, contest, colour, band=len(contests) <= 4)
            _late(panel, contest)
    figure.remark(IDEAL_LEARNER)
    return evidence.annotate(figure, evidence.all, departures=False)


def _curve(panel: Panel, contest: Contest, colour: str | float, band: bool) -> None:
    """Draw a model's equivalent contexts. What lies outside the ideal learner's contexts is drawn at their edge."""
    estimates, traces = zip(*contest.equivalents(contest.ranges), strict=True)
    contexts, name, found = np.array(contest.contexts), contest.run.model, np.array(estimates)
    if not band or len(contest.model.files) < FEWEST_FOR_A_BAND:
        found[:, 1:] = np.nan
    shown = np.clip(found, contexts[0], contexts[-1])
    limited = [
        Trace(f"{trace.reduction}, limited to the contexts that the series have", trace.sources) for trace in traces
    ]
    panel.band(name, contexts, [Estimate(*row) for row in shown], limited, Style(colour), INTERVAL)
    outside = np.flatnonzero((found[:, 0] == 0) | np.isinf(found[:, 0]))
    if len(outside):
        dots = Style(colour, weight=1.3, legend=False)
        panel.points(f"{name}: outside", contexts[outside], shown[outside, 0], [limited[i] for i in outside], dots)
        panel.figure.define("dots", "the model is worse than the ideal learner ever is (below), or better (above)")


def _late(panel: Panel, contest: Contest) -> None:
    """Put the equivalent context of the model's late loss in the legend."""
    states, name = contest.model.states, contest.run.model
    ((estimate, trace),) = contest.equivalents([(states // 2, states)])
    if not 0 < estimate.value < np.inf:
        return
    panel.legend(name, ", late loss matched after {:.0f} states", estimate.value, trace)
    panel.figure.remark("The late loss is the model's mean over the second half of the states.")
    if np.isfinite(estimate).all():
        lower, upper = trace.bounds(CONFIDENCE)
        panel.legend(name, " [{:.0f}", estimate.lo, lower)
        panel.legend(name, ", {:.0f}]", estimate.hi, upper)
        panel.figure.define("brackets", CONFIDENCE)


def _needs(scope: Literal["all", "origin"]) -> RunNeeds:
    hint = "a system with an ideal learner: markov, brownian, ou, gaussian_noise, or your own that defines bayes(past)"
    return RunNeeds(("losses", "baseline_losses"), scope=scope, sweeps=True, swept=True, baseline="bayes", hint=hint)


PRODUCTS = [
    Product(
        "efficiency",
        "How much context does the ideal learner need?",
        "At each context, the context at which the ideal learner has the same mean loss on the same series. A model "
        "may be ahead over the first few states, while the ideal learner has too little to fit.",
        _needs("origin"),
        efficiency,
    ),
    Product(
        "efficiency_table",
        "The ideal learner's equivalent context",
        "equivalent_context is the context at which the ideal learner has the mean loss that the model has at context. "
        "It is 0 if the ideal learner is always better, and blank if it is never as good. Intervals are 95%, paired "
        "by seed.",
        _needs("all"),
        table,
        path="efficiency.csv",
        comes_with="efficiency",
    ),
]
