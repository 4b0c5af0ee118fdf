"""Which simple estimator a model's predictions are nearest to."""

from dataclasses import replace
from typing import Literal

import numpy as np

from icldyn.analysis.dynamics.curves import over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.intervals import positive_mean_interval, ratio_of_means
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Table, Trace, source
from icldyn.arrays import Floats

LABELS = {
    "truth": "the true law",
    "blurred_truth": "the true law, blurred",
    "marginal": "density of all states",
    "successors": "density of successors",
    "lags_recency": "+ lags and recency",
    "persistence": "+ persistence",
    "own_steps": "+ the size of its own steps",
    "unigram": "unigram",
    "bigram": "+ bigram",
    "ngrams": "+ longer n-grams",
    "recency": "+ recency",
}


def names_in(evidence: DynamicsEvidence, path: str) -> list[str]:
    """The fullest comes last."""
    return list(evidence.metadata(path, "surrogates")["surrogates"])


def _controls(evidence: DynamicsEvidence, path: str) -> list[str]:
    return [name for name in ("truth", "blurred_truth") if f"distance/{name}" in evidence.arrays(path, "surrogates")]


def _late(evidence: DynamicsEvidence, path: str, name: str) -> tuple[Floats, Trace]:
    values = evidence.arrays(path, "surrogates")[f"distance/{name}"]
    half = values.shape[1] // 2
    parts = values[:, half:].mean(axis=1)
    sources = [source(path, f"distance/{name}", f"{row},{half}:") for row in range(len(values))]
    return parts, Trace("mean Bhattacharyya distance from the model's predictions of these states", sources, parts)


def distances(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    columns = "model system surrogate distance lo hi over_truth over_truth_lo over_truth_hi seeds fitted_to"
    columns += " over_blurred over_blurred_lo over_blurred_hi"
    table = Table(columns.split(), "distance")
    for model in evidence.models:
        for system in evidence.systems(model):
            run = evidence.runs(system, model)[0]
            controls = {name: _late(evidence, run.surrogates, name)[0] for name in _controls(evidence, run.surrogates)}
            for name in (*controls, *names_in(evidence, run.surrogates)):
                parts, trace = _late(evidence, run.surrogates, name)
                numbers = dict(zip(("distance", "lo", "hi"), positive_mean_interval(parts), strict=True))
                for control, theirs in controls.items():
                    ends = (f"over_{control.removesuffix('_truth')}{end}" for end in ("", "_lo", "_hi"))
                    numbers |= dict(zip(ends, ratio_of_means(np.c_[parts, theirs]), strict=True))
                fitted_to = None if name == "truth" else run.control or system
                table.add(
                    trace, model=model, system=system, surrogate=name, **numbers, seeds=len(parts), fitted_to=fitted_to
                )
    return table


def nearness(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    systems = evidence.systems()
    figure = Figure((8.0, 2.4 + 0.36 * len(systems)))
    options = {"xlog": True, "titled": False, "legend": "below", "categories": [*map(evidence.title, systems)]}
    panel = figure.panel("distances", "Distance from the model's predictions (nearer to the left)", "", **options)
    looks = {"truth": Style("context", weight=1.3), "blurred_truth": Style("truth", weight=1.3)}
    for row, system in enumerate(systems):
        path = evidence.runs(system)[0].surrogates
        for name in (*_controls(evidence, path), names_in(evidence, path)[-1]):
            (parts, trace), label = _late(evidence, path, name), LABELS[name] if name in looks else "fullest surrogate"
            style = replace(looks.get(name, Style("highlight", weight=1.6)), legend=label)
            panel.whiskers(
                f"{label}: {system}", row, over_seeds(positive_mean_interval(parts), len(parts)), trace, style
            )
    return evidence.annotate(figure, evidence.all)


def _needs(scope: Literal["each", "all"]) -> RunNeeds:
    return RunNeeds(
        ("pdfs", "surrogates"), scope=scope, having=("surrogates",), summarises=True, hint="two seeds or more"
    )


_HELD_OUT = "Each surrogate is fitted to the model's predictions of half the series, and scored on the other half. "

PRODUCTS = [
    Product(
        "surrogates",
        "Simple estimators as surrogates of a model",
        _HELD_OUT
        + "distance is the mean Bhattacharyya distance from the model's own predictions, over the second half "
        "of the states. over_truth is that over the true law's, and over_blurred over that of the true law blurred by "
        "one fitted width.",
        _needs("all"),
        distances,
        path="surrogates.csv",
    ),
    Product(
        "surrogate_distances",
        "Is the model nearer to a simple estimator than to the true law?",
        _HELD_OUT + "The distance is Bhattacharyya's, over the second half of the states. The blurred law is the fair "
        "control, since a sharp one is easy to beat. surrogates.csv has the simpler surrogates.",
        _needs("each"),
        nearness,
        comes_with="surrogates",
    ),
]
