"""Which simple estimator is nearest to a model's predictions.

A *surrogate* is a simple estimator that is fitted to imitate the model. Each surrogate adds one part to the surrogate
before it. There are two *controls*: the true law, and the true law blurred by one fitted width.
"""

from typing import Literal

import numpy as np

from icldyn.analysis.dynamics.curves import over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.intervals import positive_mean_interval, ratio_of_means
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Table, Trace, source
from icldyn.arrays import Floats

# The label of each control and surrogate. A "+" marks the part that a surrogate adds to the one before it.
LABELS = {
    "truth": "the true law",
    "blurred_truth": "the true law, blurred to imitate the model",
    # for series of values
    "marginal": "density of all states",
    "successors": "density of successors",
    "lags_recency": "+ lags and recency",
    "persistence": "+ persistence",
    "own_steps": "+ the size of its own steps",
    # for series of symbols
    "unigram": "unigram",
    "bigram": "+ bigram",
    "ngrams": "+ longer n-grams",
    "recency": "+ recency",
}
# For each control, the table's column that divides a distance by that control's distance.
RATIO_COLUMNS = {"truth": "over_truth", "blurred_truth": "over_blurred"}
CONTROL_COLOURS = {"truth": "context", "blurred_truth": "truth"}
COLUMNS = [
    "model",
    "system",
    "surrogate",
    "distance",
    "lo",
    "hi",
    "over_truth",
    "over_truth_lo",
    "over_truth_hi",
    "seeds",
    "fitted_to",
    "over_blurred",
    "over_blurred_lo",
    "over_blurred_hi",
]


def surrogate_names(evidence: DynamicsEvidence, path: str) -> list[str]:
    """List the surrogates in a file, from the simplest to the one with the most parts."""
    return list(evidence.metadata(path, "surrogates")["surrogates"])


def _control_names(evidence: DynamicsEvidence, path: str) -> list[str]:
    """List the controls that a file of surrogates has."""
    return [name for name in RATIO_COLUMNS if f"distance/{name}" in evidence.arrays(path, "surrogates")]


def _late_distances(evidence: DynamicsEvidence, path: str, name: str) -> tuple[Floats, Trace]:
    """Average a surrogate's or control's distance from the model over the second half of each series, (series,)."""
    distances = evidence.arrays(path, "surrogates")[f"distance/{name}"]
    series, states = distances.shape
    halfway = states // 2
    series_means = distances[:, halfway:].mean(axis=1)
    sources = [source(path, f"distance/{name}", f"{row},{halfway}:") for row in range(series)]
    words = "mean Bhattacharyya distance from the model's predictions, over these states and seeds"
    return series_means, Trace(words, sources, series_means)


def surrogates_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate each control's and each surrogate's distance from each model, on each system."""
    table = Table(COLUMNS, "distance")
    for model in evidence.models:
        for system in evidence.systems(model):
            run = evidence.runs(system, model)[0]
            controls = _control_names(evidence, run.surrogates)
            fitted_to = run.control if run.control else system
            for name in (*controls, *surrogate_names(evidence, run.surrogates)):
                distances, trace = _late_distances(evidence, run.surrogates, name)
                mean = positive_mean_interval(distances)
                numbers = {"distance": mean.value, "lo": mean.lo, "hi": mean.hi, "seeds": len(distances)}
                for control in controls:
                    control_distances, _trace = _late_distances(evidence, run.surrogates, control)
                    ratio = ratio_of_means(np.c_[distances, control_distances])
                    column = RATIO_COLUMNS[control]
                    numbers |= {column: ratio.value, f"{column}_lo": ratio.lo, f"{column}_hi": ratio.hi}
                table.add(
                    trace,
                    model=model,
                    system=system,
                    surrogate=name,
                    fitted_to=None if name == "truth" else fitted_to,
                    **numbers,
                )
    return table


def distances_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot the model's distance from both controls and from the surrogate with the most parts, on each system."""
    systems = evidence.systems()
    figure = Figure((8.0, 2.6 + 0.36 * len(systems)))
    panel = figure.panel(
        "distances",
        "Bhattacharyya distance from the model's predictions\n(further left: more like the model)",
        "",
        xlog=True,
        titled=False,
        legend="figure",
        categories=[evidence.title(system) for system in systems],
    )
    for row, system in enumerate(systems):
        path = evidence.runs(system)[0].surrogates
        styles = {
            control: Style(CONTROL_COLOURS[control], weight=1.3, legend=LABELS[control])
            for control in _control_names(evidence, path)
        }
        most_parts = surrogate_names(evidence, path)[-1]
        styles[most_parts] = Style("highlight", weight=1.6, legend="simple estimator, fitted to imitate the model")
        for name, style in styles.items():
            distances, trace = _late_distances(evidence, path, name)
            estimate = over_seeds(positive_mean_interval(distances), len(distances))
            panel.whiskers(f"{style.legend}: {system}", row, estimate, trace, style)
    return evidence.annotate(figure, evidence.all)


def _needs(scope: Literal["each", "all"]) -> RunNeeds:
    return RunNeeds(
        ("pdfs", "surrogates"), scope=scope, having=("surrogates",), summarises=True, hint="two seeds or more"
    )


_SURROGATE = (
    "A surrogate is a simple estimator that imitates the model. It is fitted to the model's predictions on half of the "
    "series, and scored on the other series."
)

PRODUCTS = [
    Product(
        "surrogates",
        "Simple estimators as surrogates of a model",
        f"{_SURROGATE} distance is the Bhattacharyya distance from the model's own predictions, averaged over the "
        "second half of a series. over_truth divides that distance by the true law's distance. over_blurred divides it "
        "by the distance of the true law blurred by one fitted width. Below 1, the surrogate is nearer to the model.",
        _needs("all"),
        surrogates_table,
        path="surrogates.csv",
    ),
    Product(
        "surrogate_distances",
        "Is the model nearer to a simple estimator than to the true law?",
        f"{_SURROGATE} The figure shows the surrogate with the most parts, and surrogates.csv has the simpler ones. "
        "Distances are averaged over the second half of a series. The blurred law is the fair control, because a "
        "sharp law is far from any uncertain prediction.",
        _needs("each"),
        distances_figure,
        comes_with="surrogates",
    ),
]
