"""Two tables of a user's series: the prediction of each value, and each predictor's mean scores."""

from itertools import product

import numpy as np

from icldyn.analysis.product import NoSettings, Product, UserSeriesNeeds
from icldyn.analysis.table import Table, Trace
from icldyn.analysis.user_series.evidence import UserSeriesEvidence
from icldyn.user_series.scores import QUANTILES

# The columns that give the share of values inside a central interval, each with that interval's two quantiles.
INTERVALS = {"coverage_50": ("q25", "q75"), "coverage_90": ("q05", "q95")}


def exact(value: float) -> str | None:
    """Write a value with all its digits, since a series near 1e9 may vary only in its tenth digit. NaN gives None."""
    return None if np.isnan(value) else repr(float(value))


def with_column(evidence: UserSeriesEvidence, when: list[str], values: list[str]) -> list[str]:
    """List a table's columns. The one called ``column`` comes before the values only if the series has several."""
    return [*when, "column", *values] if evidence.has_several else [*when, *values, "column"]


def predictions(evidence: UserSeriesEvidence, _: NoSettings) -> Table:
    """Tabulate each value with the model's prediction of it, and every predictor's scores.

    A value is ``out_of_range`` if it lies outside the range of the values that set its scale. The scale is wider than
    that range. A value is ``off_scale`` if it lies outside the scale too, and so in no bin.
    """
    # The dataset behind each column. The moments and quantiles are written with all their digits.
    prediction = {name: f"model/{name}" for name in ("mean", "std", *QUANTILES)}
    scoring = {name: f"model/{name}" for name in ("nll", "crps", "pit")}
    scoring |= {name: name for name in ("out_of_range", "off_scale", "outside_digits")}
    _model, *forecasters = evidence.predictors
    for forecaster in forecasters:
        scoring |= {f"{forecaster}_{name}": f"{forecaster}/{name}" for name in ("nll", "crps")}
    columns = with_column(evidence, ["state", "line", "label"], ["observed", *prediction, *scoring, "missing"])
    table = Table(columns, "mean")
    for state, part in product(range(len(evidence.values)), evidence.columns()):
        value = part.values[state]
        sources = [part.value_source(state), part.source("*", state)]
        sources += [part.source(f"{name}/*", state) for name in evidence.files.forecaster_scores]
        table.add(
            Trace("as stored", sources),
            state=state,
            line=evidence.observations["lines"][state],
            label=evidence.observations["labels"][state].decode(),
            column=part.column,
            observed=exact(value),
            **{name: exact(part.scores[dataset][state]) for name, dataset in prediction.items()},
            **{name: part.scores[dataset][state] for name, dataset in scoring.items()},
            missing=int(np.isnan(value)),
        )
    return table


def scores(evidence: UserSeriesEvidence, _: NoSettings) -> Table:
    """Tabulate each predictor's mean scores, and how often its intervals held the observed value."""
    counts = ["states", "off_scale", "outside_digits"]
    table = Table(["predictor", "model", "nll", "crps", *INTERVALS, *counts, "column", "view"], "crps")
    for part in evidence.columns():
        _add_scores(table, part)
    return table


def _add_scores(table: Table, evidence: UserSeriesEvidence) -> None:
    """Add a row for each predictor of one column."""
    stored = evidence.scores
    scored = np.isfinite(stored["model/crps"])  # the values that were both predicted and observed
    on_scale = np.isfinite(stored["model/nll"])  # those of them that fall in some bin, and so have a likelihood
    observed = evidence.values[scored]
    words = "means over the values that were predicted and observed; nll leaves out those that fall in no bin"
    for predictor in evidence.predictors:
        covered = {}
        for name, ends in INTERVALS.items():
            lower, upper = (stored[f"{predictor}/{quantile}"][scored] for quantile in ends)
            covered[name] = np.mean((lower <= observed) & (observed <= upper))
        table.add(
            Trace(words, [evidence.source(f"{predictor}/*")]),
            predictor=predictor,
            model=evidence.files.model if predictor == "model" else None,
            nll=stored[f"{predictor}/nll"][on_scale].mean() if on_scale.any() else None,
            crps=stored[f"{predictor}/crps"][scored].mean(),
            **covered,
            states=scored.sum(),
            off_scale=(scored & ~on_scale).sum(),
            outside_digits=np.nanmean(stored["outside_digits"]) if predictor == "model" else None,
            column=evidence.column,
            view="alone" if evidence.predictors[predictor].alone else "joint",
        )


PRODUCTS = [
    Product(
        "predictions",
        "The prediction of each value of your series",
        "Each row is one value of one column of your file, in that column's units. The first values, which the model "
        "reads before it predicts any, have no prediction. Nor do the first values after a long gap.",
        UserSeriesNeeds(),
        predictions,
        path="data/{id}.csv",
    ),
    Product(
        "scores",
        "Scores on your series",
        "nll is the mean negative log-likelihood, and crps is the mean continuous ranked probability score. Lower is "
        "better. coverage_50 and coverage_90 are the shares of values inside the central 50% and 90% intervals.",
        UserSeriesNeeds(),
        scores,
        path="data/{id}.csv",
    ),
]
