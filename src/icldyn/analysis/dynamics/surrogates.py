"""Which simple estimator a model's predictions are nearest to, and how its settings and the model move with context."""

from collections.abc import Iterator
from dataclasses import replace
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

STAGES = 5  # of a learning path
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
    figure, places = grid(len(evidence.systems()), 3.7, 3.1)
    for system, place in zip(evidence.systems(), places, strict=True):
        arrays = evidence.arrays(path := evidence.runs(system)[0].surrogates, "surrogates")
        ranges = arrays["profile_ranges"]
        stages = np.array_split(np.arange(len(ranges)), min(STAGES, len(ranges)))
        looks = {
            "uniform": ("uniform law", Style("context", weight=2.4), stages[-1:]),
            "truth": (LABELS["truth"], Style("truth", weight=2.4), stages[-1:]),
            names_in(evidence, path)[-1]: ("fullest surrogate", Style("highlight"), stages),
            "model": ("language model", Style("model", weight=1.2), stages),
        }
        means = [arrays[f"profile/{name}"][rows].mean(axis=0) for name, (*_, shown) in looks.items() for rows in shown]
        parts = np.split(embed(np.array(means))[:, :2], [1, 2, 2 + len(stages)])
        legend = "below" if place == places[-1] else "none"
        panel = figure.panel(evidence.title(system), "First component", "Second component", legend=legend, **place)
        for (name, (label, style, shown)), part in zip(looks.items(), parts, strict=True):
            words = "InPCA of this mean prediction, together with all the others in the panel"
            traces = [Trace(words, [source(path, f"profile/{name}", f"{rows[0]}:{rows[-1] + 1}")]) for rows in shown]
            if len(part) > 1:
                panel.line(label, part[:, 0], part[:, 1], traces, style)
            panel.points(label, part[:, 0], part[:, 1], traces, style)
        for rows, (x, y) in ((stages[end], parts[-1][end]) for end in (0, -1)):
            trace = Trace("the longest context behind the point above", [source(path, "profile_ranges", rows[-1])])
            panel.label(x, y - 0.07 * np.ptp(np.concatenate(parts)[:, 1]), "{:g}", ranges[rows[-1], 1] - 1, trace)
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
        "Do the model and its surrogate take the same path to the true law?",
        "Each point is a mean prediction over a range of context, centred on the true mean. The numbers are "
        "the model's contexts. Distances are Hellinger's, seen in their two main components (InPCA).",
        _needs("each"),
        learning_paths,
        comes_with="surrogates",
    ),
]
