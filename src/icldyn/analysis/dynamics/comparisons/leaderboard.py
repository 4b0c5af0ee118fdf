"""The leaderboard: language models, baselines and other forecasters, ranked by their late loss on the same series."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count, product
from typing import Any

import numpy as np

from icldyn.analysis.dynamics.comparisons.labels import PANEL_WIDTH, late_loss_axis, model_label_with_refinement
from icldyn.analysis.dynamics.comparisons.models import comparable
from icldyn.analysis.dynamics.curves import (
    ALONE,
    ALPHA,
    IDEAL_LEARNER,
    ORACLE,
    exponent,
    grid,
    late_mean,
    over_seeds,
    with_baseline,
)
from icldyn.analysis.dynamics.evidence import QUANTITY_NAMES, Curves, DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured, loss_ratio
from icldyn.analysis.intervals import Estimate
from icldyn.analysis.product import NoSettings, Product, RunNeeds, Stored
from icldyn.analysis.run_data import ORDERED
from icldyn.analysis.table import Figure, Style, Table
from icldyn.dynamics.fits import LogLogFit
from icldyn.dynamics.losses import LOSSES
from icldyn.forecasters.registry import FURTHER_COLOURS, YARDSTICKS
from icldyn.store.runs import Run

FLOAT_ERROR = 1e-9  # a loss below this is only the rounding of floats, and counts as 0
ROW_INCHES = 0.16  # the height of a forecaster's row in a panel

# Each row of a figure is named on its axis, so a dot's colour says only what kind of forecaster it is.
LANGUAGE_MODEL = Style("model", weight=1.9, legend="language model")
BASELINE = Style("context", weight=1.3, legend="baseline (a simple method)")
ADDED_FORECASTER = Style(FURTHER_COLOURS[0], weight=1.3, legend="other forecaster")
YARDSTICK = Style("truth", weight=1.3, legend="knows the law or its family")


@dataclass(frozen=True)
class LeaderboardEntry:
    """One language model or forecaster, and its losses on one system."""

    name: str
    runs: list[Run]  # a forecaster has the runs of the language model whose series it read
    curves: Curves
    view: str
    reference: Curves | None  # the first language model's losses, if that model read the same series

    @cached_property
    def late_loss(self) -> Measured:
        estimate, trace = late_mean(self.curves, self.name)
        if estimate.value <= FLOAT_ERROR:
            return Estimate(0.0, 0.0, 0.0), trace
        return estimate, trace

    @property
    def has_loss(self) -> bool:
        """Say whether the late loss is above 0. A loss of 0 has no exponent, no ratio and no place on a log axis."""
        return self.late_loss[0].value > 0

    @property
    def alpha(self) -> Measured:
        estimate, trace = exponent(self.curves, LogLogFit(), self.runs)
        if not self.has_loss:
            estimate = Estimate(np.nan)
        return estimate, trace

    @property
    def ratio(self) -> Estimate:
        """Give the late loss divided by the first language model's."""
        if self.reference is None or not self.has_loss:
            return Estimate(np.nan)
        estimate, _ = loss_ratio(self.curves, self.reference, self.curves.states // 2, self.curves.states)
        return estimate


def _series_of(runs: list[Run]) -> list[tuple[int, str]]:
    """Identify the series that some runs read: each by its seed, and by the authors' file if it came from one."""
    return [(run.seed, run.origin) for run in runs]


def _entries(evidence: DynamicsEvidence, models: list[list[Run]], loss: str) -> Iterator[LeaderboardEntry]:
    """List the language models, and then the forecasters that were scored on the first model's series and bins."""
    first = models[0]
    for runs in models:
        reference = evidence.curves(first, loss) if _series_of(runs) == _series_of(first) else None
        yield LeaderboardEntry(runs[0].model, runs, evidence.curves(runs, loss), runs[0].view, reference)
    for name in evidence.forecasters(first):
        runs = with_baseline(first, name)
        curves = evidence.curves(runs, loss, name)
        yield LeaderboardEntry(name, runs, curves, evidence.view(runs[0], name), evidence.curves(runs, loss))


def _ranked(evidence: DynamicsEvidence, models: list[list[Run]], loss: str) -> list[LeaderboardEntry]:
    """Sort the entries from the lowest late loss to the highest. An entry with no late loss (NaN) comes last."""
    entries = list(_entries(evidence, models, loss))
    late_losses = [entry.late_loss[0].value for entry in entries]
    return [entries[index] for index in np.argsort(late_losses, kind="stable")]


def _ranking_groups(evidence: DynamicsEvidence) -> dict[str, list[list[Run]]]:
    """Group the language models that can be ranked together. Each group lists each model's runs, under a title.

    A sweep may have read only the start of each series. Its members are then ranked apart from models that read more.
    """
    groups: dict[str, list[list[Run]]] = defaultdict(list)
    for of_view in evidence.split(lambda run: run.view).values():
        for system in of_view.systems():
            for title, models in comparable(of_view, system).items():
                longest = max(runs[0].states for runs in models)
                for runs in models:
                    if runs[0].sweep and runs[0].states < longest:
                        groups[f"{title}, first {runs[0].states} states"].append(runs)
                    else:
                        groups[title].append(runs)
    return groups


def _ranked_losses(run: Run) -> list[str]:
    """Name the losses that the table ranks by. A system of symbols has none of those that need ordered values.

    The negative log-likelihood is left out. It can be negative, and then has no ratio and no exponent.
    """
    losses = [loss for loss in LOSSES if loss != "nll"]
    if run.n_states:
        return [loss for loss in losses if loss not in ORDERED]
    return losses


def leaderboard(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate every forecaster's late loss, exponent and rank, for each system, variable and loss.

    A system of several variables also has rows for their mean. The ``YARDSTICKS``, which are the oracle and the ideal
    learner, are told about the system and so have no rank.
    """
    columns = (
        "system forecaster series loss late lo hi alpha alpha_lo alpha_hi against ratio ratio_lo ratio_hi "
        "seeds states digits departs variable view rank"
    )
    table = Table(columns.split(), "late")
    for of_origin in evidence.split(lambda run: bool(run.origin)).values():
        for models in _ranking_groups(of_origin).values():
            first = models[0][0]
            for of_variable, loss in product(of_origin.by_variable(first), _ranked_losses(first)):
                ranks = count(1)
                for entry in _ranked(of_variable, models, loss):
                    rank = None if entry.name in YARDSTICKS else next(ranks)
                    trace = entry.late_loss[1]
                    table.add(trace, loss=loss, variable=of_variable.variable, rank=rank, **_cells(entry, first))
    return table


def _cells(entry: LeaderboardEntry, first: Run) -> dict[str, Any]:
    """Give an entry's cells of the table. ``first`` is a run of the first language model in its group."""
    late, _ = entry.late_loss
    alpha, _ = entry.alpha
    ratio = entry.ratio
    return {
        "system": first.system,
        "forecaster": entry.name,
        "series": "published" if first.origin else "ours",
        "late": late.value,
        "lo": late.lo,
        "hi": late.hi,
        "alpha": alpha.value,
        "alpha_lo": alpha.lo,
        "alpha_hi": alpha.hi,
        "against": None if entry.reference is None else first.model,
        "ratio": ratio.value,
        "ratio_lo": ratio.lo,
        "ratio_hi": ratio.hi,
        "seeds": len(entry.runs),
        "states": entry.curves.states,
        "digits": first.digits,
        "departs": first.departs,
        "view": entry.view,
    }


def ranking(evidence: DynamicsEvidence, _: NoSettings, exponents: bool) -> Figure:
    """Draw each forecaster's late loss, or with ``exponents`` its exponent, in the order of the late losses."""
    groups = _ranking_groups(evidence)
    most_rows = max(len(models) + len(evidence.forecasters(models[0])) for models in groups.values())
    figure, places = grid(len(groups), PANEL_WIDTH, height=max(2.4, 0.7 + ROW_INCHES * most_rows))
    for (title, models), place in zip(groups.items(), places, strict=True):
        loss = models[0][0].headline_loss
        entries = _ranked(evidence, models, loss)
        if any(entry.name == "oracle" and not entry.has_loss for entry in entries):
            figure.remark("Where rounding to digits hides nothing, the oracle's loss is zero, and is not drawn.")
        entries = [entry for entry in entries if entry.has_loss]
        axis = f"Exponent α of the {QUANTITY_NAMES[loss]}" if exponents else late_loss_axis(loss)
        labels = [_row_label(evidence, entry) for entry in entries]
        panel = figure.panel(title, axis, "", xlog=not exponents, legend="figure", categories=labels, **place)
        for row, (entry, label) in enumerate(zip(entries, labels, strict=True)):
            estimate, trace = entry.alpha if exponents else entry.late_loss
            panel.whiskers(label, row, over_seeds(estimate, len(entry.runs)), trace, _style(evidence, entry))

    if any(run.variables > 1 for run in evidence.all):
        figure.remark(ALONE)
    figure.remark(f"{ORACLE} It is not ranked.", series=evidence.look("oracle")[0])
    figure.remark(f"{IDEAL_LEARNER} It is not ranked.", series=evidence.look("bayes")[0])
    if exponents:
        figure.remark(ALPHA, kind="points")
    figure.remark("Only the authors' neural AR1 sees unrounded values.", series=evidence.look("authors_network")[0])
    if len(groups) > len(evidence.systems()):
        figure.remark("Runs with different digits, parameters or lengths are not comparable, and are ranked apart.")
    return evidence.annotate(figure, evidence.all, departures=False)


def _row_label(evidence: DynamicsEvidence, entry: LeaderboardEntry) -> str:
    if entry.name in evidence.models:
        label = model_label_with_refinement(evidence, entry.runs[0])
    else:
        label, _ = evidence.look(entry.name)
    return f"{label}, alone" if entry.view == "alone" else label


def _style(evidence: DynamicsEvidence, entry: LeaderboardEntry) -> Style:
    if entry.name in evidence.models:
        return LANGUAGE_MODEL
    if entry.name in YARDSTICKS:
        return YARDSTICK
    return ADDED_FORECASTER if entry.name in entry.runs[0].forecaster_losses else BASELINE


_USES: tuple[Stored, ...] = ("losses", "baseline_losses", "forecaster_losses")

PRODUCTS = [
    Product(
        "leaderboard",
        "Every forecaster's rank and losses",
        "On each system, the language models and the forecasters read the same series. The column late is the late "
        "loss: the loss averaged over the second half of a series. Rank 1 has the lowest late loss. The column ratio "
        "is the row's late loss divided by the late loss of the language model in the column against, so below 1 the "
        "row's forecaster is better. The column alpha is the exponent of a power law fitted to the loss against "
        "context. The oracle knows the law, and the ideal learner (bayes) knows the law's family, so neither is "
        "ranked. Intervals are 95% confidence intervals over seeds, and ratios are paired by series. A blank variable "
        "means the mean over all the system's variables.",
        RunNeeds(_USES, scope="all", sweeps=True, views=True),
        leaderboard,
        path="leaderboard.csv",
    ),
    Product(
        "leaderboard_losses",
        "Leaderboard: loss over the second half of a series (lower is better)",
        "Each dot is a late loss: the loss averaged over the second half of a series, and over seeds. Within a panel, "
        "all the forecasters read the same series, and the best is at the top.",
        RunNeeds(_USES, scope="origin", sweeps=True, views=True),
        partial(ranking, exponents=False),
        comes_with="leaderboard",
    ),
    Product(
        "leaderboard_exponents",
        "How fast each forecaster's loss falls with context (more negative is faster)",
        "Each dot is the exponent of a power law fitted to the loss against context. The forecasters are in the order "
        "of their late loss, which is the loss averaged over the second half of a series. The lowest is at the top.",
        RunNeeds(_USES, scope="origin", sweeps=True, views=True),
        partial(ranking, exponents=True),
        comes_with="leaderboard",
    ),
]
