"""Each prediction of a user's series, and each predictor's scores."""

from itertools import product

import numpy as np

from icldyn.analysis.product import NoSettings, Product, UserSeriesNeeds
from icldyn.analysis.table import Table, Trace
from icldyn.analysis.user_series.evidence import UserSeriesEvidence
from icldyn.user_series.scores import QUANTILES

INTERVALS = {"coverage_50": ("q25", "q75"), "coverage_90": ("q05", "q95")}


def exact(value: float) -> str | None:
    """With all its digits: a series near 1e9 may vary only in the tenth."""
    return None if np.isnan(value) else repr(float(value))


def with_column(evidence: UserSeriesEvidence, when: list[str], values: list[str]) -> list[str]:
    """A table's heads. ``column`` comes early only where it tells rows apart."""
    return [*when, "column", *values] if evidence.files.variables > 1 else [*when, *values, "column"]


def predictions(evidence: UserSeriesEvidence, _: NoSettings) -> Table:
    places = {name: f"model/{name}" for name in ("mean", "std", *QUANTILES)}
    others = {name: f"model/{name}" for name in ("nll", "crps", "pit")}
    others |= {name: name for name in ("out_of_range", "off_scale", "outside_digits")}
    others |= {
        f"{baseline}_{name}": f"{baseline}/{name}"
        for baseline in list(evidence.predictors)[1:]
        for name in ("nll", "crps")
    }
    table = Table(with_column(evidence, ["state", "line", "label"], ["observed", *places, *others, "missing"]), "mean")
    for state, part in product(range(len(evidence.values)), evidence.columns()):
        value, stored, sources = part.values[state], part.scores, [part.value_source(state), part.source("*", state)]
        sources += [part.source(f"{name}/*", state) for name in evidence.files.forecaster_scores]
        table.add(
            Trace("as stored", sources),
            state=state,
            line=evidence.observations["lines"][state],
            label=evidence.observations["labels"][state].decode(),
            column=part.column,
            observed=exact(value),
            **{name: exact(stored[dataset][state]) for name, dataset in places.items()},
            **{name: stored[dataset][state] for name, dataset in others.items()},
            missing=int(np.isnan(value)),
        )
    return table


def scores(evidence: UserSeriesEvidence, _: NoSettings) -> Table:
    counts = ["states", "off_scale", "outside_digits"]
    table = Table(["predictor", "model", "nll", "crps", *INTERVALS, *counts, "column", "view"], "crps")
    for part in evidence.columns():
        _add_scores(table, part)
    return table


def _add_scores(table: Table, evidence: UserSeriesEvidence) -> None:
    stored, scored = evidence.scores, np.isfinite(evidence.scores["model/crps"])
    on_scale, observed = np.isfinite(stored["model/nll"]), evidence.values[scored]
    for predictor in evidence.predictors:
        covered = {
            name: np.mean(
                (stored[f"{predictor}/{lo}"][scored] <= observed) & (observed <= stored[f"{predictor}/{hi}"][scored])
            )
            for name, (lo, hi) in INTERVALS.items()
        }
        words = "means over the predicted states that were observed; for nll, over those on the scale"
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
            view="alone" if predictor in evidence.alone else "joint",
        )


PRODUCTS = [
    Product(
        "predictions",
        "Each prediction of a user's series",
        "One row per state and column, in its units. Predictions are blank in the leading window and after long gaps.",
        UserSeriesNeeds(),
        predictions,
        path="data/{id}.csv",
    ),
    Product(
        "scores",
        "Scores on a user's series",
        "Mean NLL and CRPS, and the share of values inside the central 50% and 90% intervals. Lower scores are better.",
        UserSeriesNeeds(),
        scores,
        path="data/{id}.csv",
    ),
]
