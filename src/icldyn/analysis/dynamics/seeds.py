"""Each seed's loss and the mean: Figures 4, 5, 9, 10, 14 and 15."""

import numpy as np

from icldyn.analysis.dynamics.curves import CONTEXT, LOSS_LABELS, floor, loss_panel, mean_curve, seed_curves
from icldyn.analysis.dynamics.evidence import DynamicsEvidence, title
from icldyn.analysis.dynamics.settings import SMOOTHING
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Trace


def _product(name: str, system: str) -> Product:
    def build(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
        figure, runs, loss = Figure((5.8, 4.2)), evidence.runs(system), evidence.loss(system)
        panel, curves = loss_panel(figure, loss, loss, titled=False), evidence.curves(runs, loss)
        seed_curves(panel, runs, curves, system)
        mean_curve(panel, "mean", curves, Style(system, weight=1.4))
        floor(panel, evidence, runs, loss)
        return evidence.annotate(figure, runs)

    caption = "Loss in log-spaced bins of context, for each seed and as their mean."
    needs = RunNeeds(("losses", "baseline_losses"), (system,))
    return Product(name, f"{title(system)}: in-context loss", caption, needs, build)


def fluctuations(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure, runs = Figure((9.6, 5.6)), evidence.runs("logistic")
    for row, loss in enumerate(("bhattacharyya", "absolute_error")):
        curves = evidence.curves(runs, loss)
        options = {"row": row, "titled": False, "legend": "upper right" if row else "none"}
        panel = figure.panel(loss, CONTEXT, LOSS_LABELS[loss], **options)
        states = range(curves.states)
        traces = [Trace(f"the {loss} of this state", curves.sources(t, t + 1)[:1]) for t in states]
        panel.line(
            f"every state of seed {runs[0].seed}", states, curves.values[0], traces, Style("context", weight=0.4)
        )
        ranges = [(start, min(start + SMOOTHING, curves.states)) for start in states[::SMOOTHING]]
        parts = [curves.values[:, start:stop].mean(axis=1) for start, stop in ranges]
        words = f"mean {loss} over these states and seeds"
        traces = [Trace(words, curves.sources(*pair), part) for pair, part in zip(ranges, parts, strict=True)]
        x, style = np.mean(ranges, axis=1) - 0.5, Style("logistic", weight=1.3, legend="mean over seeds and ten states")
        panel.line("mean", x, np.mean(parts, axis=1), traces, style)
    return evidence.annotate(figure, runs)


PRODUCTS = [
    _product("dyn04", "markov"),
    _product("dyn05", "noisy_logistic"),
    _product("dyn09", "brownian"),
    _product("dyn10", "gbm"),
    _product("dyn15", "lorenz"),
    Product(
        "dyn14",
        "Logistic map: how much each loss fluctuates",
        "Both losses on linear axes, as in the paper, whose SDM curve is the absolute error of the predicted mean.",
        RunNeeds(("losses",), ("logistic",)),
        fluctuations,
    ),
]
