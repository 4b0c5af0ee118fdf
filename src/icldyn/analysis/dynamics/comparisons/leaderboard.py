"""Language models, baselines and other forecasters side by side, on the same series."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count, product

import numpy as np

from icldyn.analysis.dynamics.comparisons.models import comparable
from icldyn.analysis.dynamics.curves import (
    ALONE,
    ALPHA,
    IDEAL_LEARNER,
    LOSS_LABELS,
    ORACLE,
    exponent,
    grid,
    late_mean,
    over_seeds,
    with_baseline,
)
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured, loss_ratio
from icldyn.analysis.intervals import Estimate
from icldyn.analysis.product import NoSettings, Product, RunNeeds, Stored
from icldyn.analysis.run_data import ORDERED
from icldyn.analysis.table import Figure, Style, Table
from icldyn.dynamics.fits import LogLogFit
from icldyn.dynamics.losses import LOSSES
from icldyn.forecasters.registry import YARDSTICKS
from icldyn.store.runs import Run

NOTHING = 1e-9  # a loss below this is the rounding of floats
ROW_INCHES = 0.17  # of a forecaster in a panel
COLUMNS = ["system", "forecaster", "series", "loss", "late", "lo", "hi", "alpha", "alpha_lo", "alpha_hi"]
COLUMNS += [
    "against",
    "ratio",
    "ratio_lo",
    "ratio_hi",
    "seeds",
    "states",
    "digits",
    "departs",
    "variable",
    "view",
    "rank",
]


@dataclass(frozen=True)
class Standing:
    name: str
    runs: list[Run]
    curves: Curves
    view: str
    rival: Curves | None  # the first language model's on the same series, if it read them

    @cached_property
    def late(self) -> Measured:
        estimate, trace = late_mean(self.curves, self.name)
        return estimate if estimate.value > NOTHING else Estimate(0.0, 0.0, 0.0), trace

    @property
    def alpha(self) -> Measured:
        estimate, trace = exponent(self.curves, LogLogFit(), self.runs)
        return estimate if self.late[0].value else Estimate(np.nan), trace

    @property
    def ratio(self) -> Estimate:
        if not (self.rival and self.late[0].value):
            return Estimate(np.nan)
        return loss_ratio(self.curves, self.rival, self.curves.states // 2, self.curves.states)[0]


def _standings(evidence: DynamicsEvidence, models: list[list[Run]], loss: str) -> Iterator[Standing]:
    """The first language model comes first, and the other forecasters are scored on its bins."""
    first = models[0]
    for runs in models:
        rival = evidence.curves(first, loss) if [*map(_label, runs)] == [*map(_label, first)] else None
        yield Standing(runs[0].model, runs, evidence.curves(runs, loss), runs[0].view, rival)
    for name in evidence.forecasters(first):
        runs = with_baseline(first, name)
        yield Standing(
            name, runs, evidence.curves(runs, loss, name), evidence.view(runs[0], name), evidence.curves(runs, loss)
        )


def _ranked(evidence: DynamicsEvidence, models: list[list[Run]], loss: str) -> list[Standing]:
    return sorted(_standings(evidence, models, loss), key=lambda standing: standing.late[0].value)


def _contests(evidence: DynamicsEvidence) -> dict[str, list[list[Run]]]:
    """The language models' runs that can be ranked together, by title.

    A sweep may have read only the start of each series. It is then ranked apart from the models that read more.
    """
    contests: dict[str, list[list[Run]]] = defaultdict(list)
    for part in evidence.split(lambda run: run.view).values():
        for system in part.systems():
            for name, models in comparable(part, system).items():
                longest = max(runs[0].states for runs in models)
                for runs in models:
                    shortened = runs[0].sweep and runs[0].states < longest
                    contests[f"{name}, first {runs[0].states} states" if shortened else name].append(runs)
    return contests


def _label(run: Run) -> tuple[int, str]:
    return run.seed, run.origin


def leaderboard(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    table = Table(COLUMNS, "late")
    for published, part in evidence.split(lambda run: bool(run.origin)).items():
        for models in _contests(part).values():
            first = models[0][0]
            losses = [loss for loss in LOSSES if loss != "nll" and not (first.n_states and loss in ORDERED)]
            for of_variable, loss in product(part.by_variable(first), losses):
                ranks = count(1)
                for standing in _ranked(of_variable, models, loss):
                    (late, trace), against = standing.late, first.model if standing.rival else None
                    cells: list[object] = [first.system, standing.name, "published" if published else "ours", loss]
                    cells += [*late, *standing.alpha[0], against, *standing.ratio]
                    cells += [len(standing.runs), standing.curves.states, first.digits, first.departs]
                    cells += [of_variable.variable, standing.view, None if standing.name in YARDSTICKS else next(ranks)]
                    table.add(trace, **dict(zip(COLUMNS, cells, strict=True)))
    return table


def ranking(evidence: DynamicsEvidence, _: NoSettings, exponents: bool) -> Figure:
    contests = _contests(evidence)
    most_rows = max(len(models) + len(evidence.forecasters(models[0])) for models in contests.values())
    figure, places = grid(len(contests), 4.7 if exponents else 4.2, max(2.9, ROW_INCHES * most_rows))
    for (name, models), place in zip(contests.items(), places, strict=True):
        loss = models[0][0].headline_loss
        standings = _ranked(evidence, models, loss)
        perfect = [standing.name for standing in standings if not standing.late[0].value]
        standings = [standing for standing in standings if standing.late[0].value]
        looks, axis = [evidence.look(standing.name) for standing in standings], LOSS_LABELS[loss]
        looks = [
            (label + ", alone" * (each.view == "alone"), colour)
            for each, (label, colour) in zip(standings, looks, strict=True)
        ]
        coarse = {evidence.look(runs[0].model)[0] for runs in models if runs[0].tolerance is None}
        labels = [label + " (partly refined)" * (label in coarse) for label, _ in looks]
        options = {"xlog": not exponents, "legend": "none", "categories": labels, **place}
        panel = figure.panel(name, f"Exponent α: {axis}" if exponents else axis, "", **options)
        for rank, (standing, (label, colour)) in enumerate(zip(standings, looks, strict=True)):
            style = Style(colour, weight=1.9 if standing.name in evidence.models else 1.3)
            estimate, trace = standing.alpha if exponents else standing.late
            panel.whiskers(label, rank, over_seeds(estimate, len(standing.runs)), trace, style)
        if "oracle" in perfect:
            figure.remark("Where the digits hide nothing, the oracle's loss is zero, and is not drawn.")
    if any(run.variables > 1 for run in evidence.all):
        figure.remark(ALONE)
    figure.remark(f"{ORACLE} It is no rival, and has no rank.", series=evidence.look("oracle")[0])
    figure.remark(f"{IDEAL_LEARNER} It has no rank.", series=evidence.look("bayes")[0])
    if exponents:
        figure.remark(ALPHA, kind="points")
    figure.remark("The authors' neural AR1 alone sees unrounded values.", series=evidence.look("authors_network")[0])
    if len(contests) > len(evidence.systems()):
        figure.remark("Runs with other digits, parameters or lengths are not comparable, and are ranked apart.")
    return evidence.annotate(figure, evidence.all, departures=False)


_USES: tuple[Stored, ...] = ("losses", "baseline_losses", "forecaster_losses")
_SAME = "In each system, all read the same series. "

PRODUCTS = [
    Product(
        "leaderboard",
        "Every forecaster's rank and losses",
        _SAME + "The oracle knows the law, and bayes, the ideal learner, knows its family. Neither has a rank. late is "
        "the mean loss over the second half of the states, and ratio is that over the first language model's, paired "
        "by series. Intervals are 95%, over seeds. A blank variable is the mean over several.",
        RunNeeds(_USES, scope="all", sweeps=True, views=True),
        leaderboard,
        path="leaderboard.csv",
    ),
    Product(
        "leaderboard_losses",
        "Leaderboard",
        _SAME + "Each dot is a mean loss over the second half of the states. The best is at the top, and "
        "language models have the larger dots.",
        RunNeeds(_USES, scope="origin", sweeps=True, views=True),
        partial(ranking, exponents=False),
        comes_with="leaderboard",
    ),
    Product(
        "leaderboard_exponents",
        "How fast each forecaster's loss falls with context",
        "The forecasters are in the order of their late loss.",
        RunNeeds(_USES, scope="origin", sweeps=True, views=True),
        partial(ranking, exponents=True),
        comes_with="leaderboard",
    ),
]
