"""Which simple estimator a model's predictions are nearest to, and how its settings and the model move with context."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from icldyn.analysis.dynamics.curves import CONTEXT, INTERVAL, grid, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured, geometric_mean
from icldyn.analysis.intervals import positive_mean_interval, ratio_of_means
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.fits import bin_context
from icldyn.dynamics.inpca import embed

LABELS = {
    "truth": "the true law",
    "marginal": "density of all states",
    "successors": "density of successors",
    "lags_recency": "+ lags and recency",
    "persistence": "+ persistence",
    "unigram": "unigram",
    "bigram": "+ bigram",
    "ngrams": "+ longer n-grams",
    "recency": "+ recency",
}


def names_in(evidence: DynamicsEvidence, path: str) -> list[str]:
    """The fullest comes last."""
    return list(evidence.metadata(path, "surrogates")["surrogates"])


def _late(evidence: DynamicsEvidence, path: str, name: str) -> tuple[Floats, Trace]:
    values = evidence.arrays(path, "surrogates")[f"distance/{name}"]
    half = values.shape[1] // 2
    parts = values[:, half:].mean(axis=1)
    sources = [source(path, f"distance/{name}", f"{row},{half}:") for row in range(len(values))]
    return parts, Trace("mean Bhattacharyya distance from the model's predictions of these states", sources, parts)


def distances(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    columns = "model system surrogate distance lo hi over_truth over_truth_lo over_truth_hi seeds fitted_to"
    table = Table(columns.split(), "distance")
    for model in evidence.models:
        for system in evidence.systems(model):
            run = evidence.runs(system, model)[0]
            truth = _late(evidence, run.surrogates, "truth")[0]
            for name in ("truth", *names_in(evidence, run.surrogates)):
                parts, trace = _late(evidence, run.surrogates, name)
                ratio = ratio_of_means(np.c_[parts, truth])
                numbers = dict(zip(columns.split()[3:9], (*positive_mean_interval(parts), *ratio), strict=True))
                fitted_to = None if name == "truth" else run.control or system
                table.add(
                    trace, model=model, system=system, surrogate=name, **numbers, seeds=len(parts), fitted_to=fitted_to
                )
    return table


def nearness(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure, places = grid(len(evidence.systems()), 4.0, 2.0)
    for system, place in zip(evidence.systems(), places, strict=True):
        names = ["truth", *names_in(evidence, path := evidence.runs(system)[0].surrogates)]
        options = {"xlog": True, "legend": "none", "categories": [LABELS[name] for name in names], **place}
        panel = figure.panel(evidence.title(system), "Distance from the model", "", **options)
        for rank, name in enumerate(names):
            parts, trace = _late(evidence, path, name)
            style = Style("truth" if name == "truth" else "highlight", weight=1.3)
            panel.whiskers(name, rank, over_seeds(positive_mean_interval(parts), len(parts)), trace, style)
    return evidence.annotate(figure, evidence.all)


def _by_context(values: Floats, path: str, name: str) -> Iterator[Measured]:
    """``values`` is (series, windows)."""
    for window, parts in enumerate(values.T):
        sources = [source(path, f"by_context/{name}", f"{row},{window}") for row in range(len(parts))]
        estimate, trace = geometric_mean(parts, f"the {name} fitted to this range of context", sources)
        yield over_seeds(estimate, len(parts)), trace


def settings_by_context(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure, panels = Figure((9.6, 5.6)), dict[str, Panel]()
    for name, axis in {"bandwidth": "Bandwidth (scaled axis)", "memory": "Memory (states)"}.items():
        for system in evidence.systems():
            arrays = evidence.arrays(path := evidence.runs(system)[0].surrogates, "surrogates")
            if f"by_context/{name}" not in arrays:  # a chain has no bandwidth
                continue
            if name not in panels:
                options = {"column": len(panels), "xlog": True, "ylog": True, "legend": "below"}
                panels[name] = figure.panel(name.capitalize(), CONTEXT, axis, **options)
            estimates, traces = zip(*_by_context(arrays[f"by_context/{name}"], path, name), strict=True)
            x, style = [bin_context(*pair) for pair in arrays["windows"]], Style(evidence.colour(system))
            panels[name].band(evidence.title(system), x, estimates, traces, style, INTERVAL)
    figure.remark("The least bandwidth allowed is 0.005.", panel="Bandwidth")
    return evidence.annotate(figure, evidence.all)


def learning_paths(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure, places = grid(len(evidence.systems()), 3.7, 3.9)
    for system, place in zip(evidence.systems(), places, strict=True):
        arrays = evidence.arrays(path := evidence.runs(system)[0].surrogates, "surrogates")
        simplest, second, *_others, fullest = names_in(evidence, path)
        looks = {
            "uniform": ("uniform law", Style("context", weight=2)),
            "truth": (LABELS["truth"], Style("truth", weight=2)),
            simplest: (LABELS[simplest], Style("#999933", weight=0.7)),
            second: (LABELS[second], Style("#CC79A7", weight=0.7)),
            fullest: ("fullest surrogate", Style("highlight", weight=0.9)),
            "model": ("language model", Style("model", weight=1.2)),
        }
        rows = {
            name: range(len(arrays["profile_ranges"]))[-1 if name in ("uniform", "truth") else 0 :] for name in looks
        }
        coordinates = embed(np.concatenate([arrays[f"profile/{name}"][rows[name]] for name in looks]))
        panel = figure.panel(evidence.title(system), "First component", "Second component", legend="below", **place)
        parts = np.split(coordinates[:, :2], np.cumsum([len(each) for each in rows.values()])[:-1])
        for (name, (label, style)), part in zip(looks.items(), parts, strict=True):
            words = "InPCA of this mean prediction, together with all the others in the panel"
            traces = [Trace(words, [source(path, f"profile/{name}", row)]) for row in rows[name]]
            if len(part) > 1:
                panel.line(label, part[:, 0], part[:, 1], traces, style)
            panel.points(label, part[-1:, 0], part[-1:, 1], traces[-1:], style)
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
        "of the states. over_truth is that over the true law's.",
        _needs("all"),
        distances,
        path="surrogates.csv",
    ),
    Product(
        "surrogate_distances",
        "Which estimator is the model nearest to?",
        _HELD_OUT + "The distance is Bhattacharyya's, over the second half of the states. Each adds to the one above.",
        _needs("each"),
        nearness,
        comes_with="surrogates",
    ),
    Product(
        "surrogate_settings",
        "The fullest surrogate's settings, against context",
        "It is fitted afresh to each series in each range of context. A state's weight falls by a factor of e over "
        "the memory, so a memory well above the context means that nothing is forgotten; 10,000 is the most allowed.",
        _needs("each"),
        settings_by_context,
        comes_with="surrogates",
    ),
    Product(
        "learning_paths",
        "Learning paths of the model and its surrogates, by InPCA",
        "Each point is a mean prediction over a range of context, centred on the true mean. A path runs from the "
        "shortest context to its dot at the longest. Distances are Hellinger's, seen in the two main components.",
        _needs("each"),
        learning_paths,
        comes_with="surrogates",
    ),
]
