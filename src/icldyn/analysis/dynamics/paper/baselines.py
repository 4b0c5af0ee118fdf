"""The model against the baselines: Figures 19 and 20, and the same for every system."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icldyn.analysis.dynamics.curves import (
    OTHERS,
    RIVAL,
    best_rival,
    explain_forecasters,
    fitted,
    floor,
    grid,
    loss_panel,
    mean_curve,
    standing_forecasters,
    with_baseline,
)
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.intervals import Estimate
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.dynamics.serialisation import decode

# The paper's own, and the one that is most like what a language model may do.
IN_FIGURE_19 = ("unigram", "bigram", "linear_ar1", "neural_ar1", "neighbours")
SNAPSHOTS = 5
TWO_SIGMA = "range of 2σ about the mean"
FIRST_FAIR = 10  # before it, a network that has fitted a few points exactly has a loss off any scale


def against_baselines(
    panel: Panel, evidence: DynamicsEvidence, system: str, exponents: bool, methods: Sequence[str] = ()
) -> None:
    """Draw the model beside these methods, or by default beside every forecaster that sees only the digits.

    By default all are grey but the standing forecasters, and the one with the least late loss.
    """
    runs, loss = evidence.runs(system), evidence.loss(system)
    every = methods or [name for name in evidence.forecasters(runs) if name not in ("oracle", "authors_network")]
    standing = {} if methods else standing_forecasters(evidence, runs)
    shown = methods or {best_rival(evidence, runs, loss, every), *standing}
    for method in (*sorted(every, key=lambda name: name in shown), None):
        if method_runs := with_baseline(runs, method) if method else runs:
            curves, (name, colour) = evidence.curves(method_runs, loss, method), evidence.look(method or runs[0].model)
            name = name + ", alone" * (evidence.view(runs[0], method) == "alone") if method else "language model"
            if method and method not in shown:
                mean_curve(panel, name, curves, OTHERS, band=False)
                continue
            dash = RIVAL.dash if method == "bayes" else "-"
            style = Style(colour, dash, weight=0.9 if method else 1.6)
            mean_curve(panel, name, curves, style, band=bool(methods or not method))
            if exponents:
                fitted(panel, name, curves, method_runs)
    if not methods:
        panel.figure.remark("In colour are the forecaster with the least late loss, and any that were added.")
        explain_forecasters(panel.figure, standing)
    floor(panel, evidence, runs, loss)


def paper_baselines(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure = Figure((1.2 + 4.2 * len(evidence.systems()), 5.2))
    for column, system in enumerate(evidence.systems()):
        panel = loss_panel(figure, evidence.title(system), "bhattacharyya", column=column, legend="below")
        against_baselines(panel, evidence, system, exponents=True, methods=IN_FIGURE_19)
        if runs := with_baseline(evidence.runs(system), "authors_network"):
            name, colour = evidence.look("authors_network")
            curves = evidence.curves(runs, "closed_form", "authors_network")
            mean_curve(panel, name, curves, Style(colour, "--", 0.9), start=FIRST_FAIR)
            fitted(panel, name, curves, runs)
    if figure.shows(series=(name := evidence.look("authors_network")[0])):
        text = f"{name} is scored by the closed form for two Gaussians, and the others on bins"
        figure.note(text, None, Trace("how the losses are scored"))
        figure.remark(
            "The exception is the authors' neural AR1, which as in the paper sees unrounded values and is scored by "
            "the closed form for two Gaussians."
        )
    return evidence.annotate(figure, evidence.all)


def all_baselines(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    systems = evidence.systems()
    figure, places = grid(len(systems), 4.0, 3.7)
    for system, place in zip(systems, places, strict=True):
        panel = loss_panel(figure, evidence.title(system), evidence.loss(system), legend="below", **place)
        against_baselines(panel, evidence, system, exponents=False)
    return evidence.annotate(figure, evidence.all)


@dataclass(frozen=True)
class RuleSettings:
    series: int = 0


def learned_rules(evidence: DynamicsEvidence, settings: RuleSettings) -> Figure:
    run, figure = evidence.example("noisy_logistic", settings.series), Figure((9.6, 6.0))
    series, path = evidence.series(run), run.baselines["neural_ar1"]
    rule = evidence.arrays(path, "forecast")
    contexts, codes = rule["rule/context"], np.arange(series.codes.min(), series.codes.max() + 1)
    wanted = np.geomspace(min(5, contexts[-1]), contexts[-1], SNAPSHOTS)
    copies = np.unique(np.abs(np.log(contexts[:, None] / wanted)).argmin(axis=0))

    def panel(name: str, index: int) -> Panel:
        place = {"row": index // 3, "column": index % 3, "share": "rule"}
        place["legend"] = "lower center" if index >= len(copies) - 1 else "none"
        return figure.panel(name, "Current value (scaled)", "Next value (scaled)" * (index % 3 == 0), **place)

    def bands(mean: np.ndarray, sigma: np.ndarray) -> list[Estimate]:
        return [Estimate(m, m - 2 * s, m + 2 * s) for m, s in zip(mean, sigma, strict=True)]

    scaled = series.scaled
    for index, copy in enumerate(copies):
        snapshot = panel(f"Context {contexts[copy]}", index)
        seen = range(1, contexts[copy])
        traces = [Trace("an observed step, scaled", [source(run.series, "values", f"{t - 1}:{t + 1}")]) for t in seen]
        snapshot.points(
            "data", scaled[: len(seen)], scaled[seen], traces, Style("context", "-", 0.6, 0.7, "steps seen")
        )
        traces = [
            Trace(
                "the network's mean after this code",
                [source(path, f"rule/{n}", f"{copy},{c}") for n in ("mean", "sigma")],
            )
            for c in codes
        ]
        estimates = bands(rule["rule/mean"][copy, codes], rule["rule/sigma"][copy, codes])
        style = Style(evidence.look("neural_ar1")[1])
        snapshot.band("neural AR1", decode(codes, run.digits), estimates, traces, style, TWO_SIGMA)
    states = 1 + np.unique(series.codes[:-1], return_index=True)[1]
    traces = [Trace("the true mean", [source(run.series, f"truth/{n}", t) for n in ("mean", "sigma")]) for t in states]
    estimates = bands(series.law.mean[states], series.law.sigma[states])
    panel("Truth", len(copies)).band("truth", scaled[states - 1], estimates, traces, Style("truth"), TWO_SIGMA)
    return evidence.annotate(figure, [run])


_CAPTION = "Every predictor sees the same digits and is scored on the same bins."

PRODUCTS = [
    Product(
        "dyn19",
        "The language model against baselines",
        _CAPTION,
        RunNeeds(("losses", "baseline_losses"), ("markov", "noisy_logistic")),
        paper_baselines,
    ),
    Product(
        "dyn20",
        "Noisy logistic map: the rule that our neural AR1 learns",
        "Our networks, each trained afresh on more of one series, and the true law.",
        RunNeeds(("series", "baselines"), ("noisy_logistic",), baseline="neural_ar1"),
        learned_rules,
        RuleSettings(),
    ),
    Product(
        "baselines",
        "Does a simple method beat the language model?",
        _CAPTION,
        RunNeeds(("losses", "baseline_losses", "forecaster_losses")),
        all_baselines,
    ),
]
