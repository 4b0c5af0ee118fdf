"""The language model compared with the baselines: Figures 19 and 20, and the same comparison on every system."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icldyn.analysis.dynamics.curves import (
    OTHERS,
    RIVAL,
    add_exponent,
    always_shown_forecasters,
    best_rival,
    draw_oracle,
    explain_forecasters,
    grid,
    loss_panel,
    mean_curve,
    with_baseline,
)
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.intervals import Estimate
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.serialisation import decode
from icldyn.dynamics.series import Series
from icldyn.store.runs import Run

# The paper's four baselines, and nearest neighbours, which is the closest to what a language model may do.
IN_FIGURE_19 = ("unigram", "bigram", "linear_ar1", "neural_ar1", "neighbours")
# With less context, the authors' network fits its few points exactly, and its loss is off any scale.
NETWORKS_FIRST_CONTEXT = 10
BASELINE_WEIGHT, MODEL_WEIGHT = 0.9, 1.6  # the widths of their lines

# Figure 20 shows this many networks, trained on log-spaced numbers of states from about FEWEST_TRAINING_STATES on.
SNAPSHOTS = 5
FEWEST_TRAINING_STATES = 5
TWO_SIGMA = "range of 2σ about the mean"


def against_baselines(
    panel: Panel, evidence: DynamicsEvidence, system: str, exponents: bool, methods: Sequence[str] = ()
) -> None:
    """Draw the model's loss and the oracle's beside the losses of these methods, each with a confidence band.

    With no ``methods``, draw every forecaster that sees only the digits, without bands. Most are then grey.
    With ``exponents``, the legend gives the exponent of each coloured line.
    """
    runs = evidence.runs(system)
    loss = evidence.loss(system)
    if methods:
        for method in methods:
            _draw_forecaster(panel, evidence, system, method, exponents, band=True)
    else:
        _draw_all_forecasters(panel, evidence, system, exponents)

    curves = evidence.curves(runs, loss)
    _, colour = evidence.look(runs[0].model)
    mean_curve(panel, "language model", curves, Style(colour, weight=MODEL_WEIGHT))
    if exponents:
        add_exponent(panel, "language model", curves, runs)
    draw_oracle(panel, evidence, runs, loss)


def _draw_all_forecasters(panel: Panel, evidence: DynamicsEvidence, system: str, exponents: bool) -> None:
    """Draw the best forecaster, the ideal learner and any added forecasters in colour, on top of the rest in grey."""
    runs = evidence.runs(system)
    loss = evidence.loss(system)
    forecasters = [name for name in evidence.forecasters(runs) if name not in ("oracle", "authors_network")]
    always_shown = always_shown_forecasters(evidence, runs)
    best = best_rival(evidence, runs, loss, forecasters)
    coloured = [name for name in forecasters if name == best or name in always_shown]
    for name in forecasters:
        if name not in coloured:
            curves = evidence.curves(with_baseline(runs, name), loss, name)
            mean_curve(panel, _line_name(evidence, runs[0], name), curves, OTHERS, band=False)
    for name in coloured:
        _draw_forecaster(panel, evidence, system, name, exponents, band=False, is_best=name == best)
    if best:
        panel.figure.remark(
            "The best forecaster has the lowest loss over the second half of the series, among the baselines and added "
            "forecasters that are told nothing about the system."
        )
    explain_forecasters(panel.figure, always_shown)


def _draw_forecaster(
    panel: Panel,
    evidence: DynamicsEvidence,
    system: str,
    forecaster: str,
    exponents: bool,
    *,
    band: bool,
    is_best: bool = False,
) -> None:
    """Draw one forecaster's mean loss in its own colour, if it was scored on this system."""
    runs = with_baseline(evidence.runs(system), forecaster)
    if not runs:
        return
    curves = evidence.curves(runs, evidence.loss(system), forecaster)
    name = _line_name(evidence, runs[0], forecaster)
    _, colour = evidence.look(forecaster)
    dash = RIVAL.dash if forecaster == "bayes" else "-"
    style = Style(colour, dash, BASELINE_WEIGHT, legend=f"best forecaster: {name}" if is_best else name)
    mean_curve(panel, name, curves, style, band=band)
    if exponents:
        add_exponent(panel, name, curves, runs)


def _line_name(evidence: DynamicsEvidence, run: Run, forecaster: str) -> str:
    """Label a forecaster, adding "alone" if it read each variable of a state without the others."""
    label, _ = evidence.look(forecaster)
    return f"{label}, alone" if evidence.view(run, forecaster) == "alone" else label


def paper_baselines(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Draw the model beside the paper's baselines, with a panel for each of the paper's two systems."""
    systems = evidence.systems()
    figure = Figure((9.6 if len(systems) > 1 else 6.4, 5.2))
    for column, system in enumerate(systems):
        panel = loss_panel(figure, evidence.title(system), "bhattacharyya", column=column, legend="below")
        against_baselines(panel, evidence, system, exponents=True, methods=IN_FIGURE_19)
        if runs := with_baseline(evidence.runs(system), "authors_network"):
            _draw_authors_network(panel, evidence, runs)
    linear_ar1 = evidence.look("linear_ar1")[0]
    figure.remark("An AR1 baseline predicts the next state from the current state only.", series=linear_ar1)
    return evidence.annotate(figure, evidence.all)


def _draw_authors_network(panel: Panel, evidence: DynamicsEvidence, runs: list[Run]) -> None:
    """Draw the loss of the authors' network as the paper scores it, which is without bins."""
    name, colour = evidence.look("authors_network")
    curves = evidence.curves(runs, "closed_form", "authors_network")
    style = Style(colour, "--", BASELINE_WEIGHT, legend=f"{name} (without bins)")
    mean_curve(panel, name, curves, style, start=NETWORKS_FIRST_CONTEXT)
    add_exponent(panel, name, curves, runs)
    panel.figure.remark(
        "The exception is the authors' neural AR1. As in the paper, it sees unrounded values, and its loss is the "
        "exact distance between two Gaussians.",
        series=name,
    )


def all_baselines(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Draw the model beside every forecaster, with a panel for each system."""
    systems = evidence.systems()
    figure, places = grid(len(systems), 3.3 if len(systems) > 2 else 4.4, 3.7)
    for system, place in zip(systems, places, strict=True):
        panel = loss_panel(figure, evidence.title(system), evidence.loss(system), legend="below", **place)
        against_baselines(panel, evidence, system, exponents=False)
    return evidence.annotate(figure, evidence.all)


@dataclass(frozen=True)
class LearnedLawSettings:
    series: int = 0


def learned_laws(evidence: DynamicsEvidence, settings: LearnedLawSettings) -> Figure:
    """Draw the law that our neural AR1 has learned from more and more of one series, and then the true law."""
    run = evidence.example("noisy_logistic", settings.series)
    series = evidence.series(run)
    # The datasets under rule/ hold the transition law that each network learned.
    # The baseline trains a new network at each of these contexts. Take those nearest to a log-spaced few.
    contexts = evidence.arrays(run.baselines["neural_ar1"], "forecast")["rule/context"]
    wanted = np.geomspace(min(FEWEST_TRAINING_STATES, contexts[-1]), contexts[-1], SNAPSHOTS)
    networks = np.unique(np.abs(np.log(contexts[:, None] / wanted)).argmin(axis=0))

    figure = Figure((9.6, 6.2))
    for index, network in enumerate(networks):
        panel = _law_panel(figure, f"Network trained on {contexts[network]} states", index)
        _draw_training_data(panel, run, series, contexts[network])
        _draw_learned_law(panel, evidence, run, series, network)
    _draw_true_law(_law_panel(figure, "True law", len(networks)), run, series)
    return evidence.annotate(figure, [run])


def _law_panel(figure: Figure, name: str, index: int) -> Panel:
    row, column = divmod(index, 3)
    ylabel = "Next value (scaled to 0–10)" if column == 0 else ""
    return figure.panel(
        name, "Current value (scaled to 0–10)", ylabel, row=row, column=column, share="law", legend="figure"
    )


def _draw_training_data(panel: Panel, run: Run, series: Series, context: int) -> None:
    """Draw each pair of consecutive values among the first ``context`` states."""
    states = np.arange(1, context)
    traces = [
        Trace("a pair of consecutive values, scaled", [source(run.series, "values", f"{state - 1}:{state + 1}")])
        for state in states
    ]
    style = Style("context", weight=0.6, opacity=0.7, legend="training data")
    panel.points("data", series.scaled[states - 1], series.scaled[states], traces, style)


def _draw_learned_law(panel: Panel, evidence: DynamicsEvidence, run: Run, series: Series, network: int) -> None:
    """Draw the Gaussian that one network predicts after each code in the series' range."""
    path = run.baselines["neural_ar1"]
    stored = evidence.arrays(path, "forecast")
    codes = np.arange(series.codes.min(), series.codes.max() + 1)
    traces = []
    for code in codes:
        sources = [source(path, dataset, f"{network},{code}") for dataset in ("rule/mean", "rule/sigma")]
        traces.append(Trace("the network's mean for the value that follows this one", sources))
    bands = _two_sigma_bands(stored["rule/mean"][network, codes], stored["rule/sigma"][network, codes])
    style = Style(evidence.look("neural_ar1")[1], legend="mean predicted by the network (our neural AR1)")
    panel.band("neural AR1", decode(codes, run.digits), bands, traces, style, TWO_SIGMA)


def _draw_true_law(panel: Panel, run: Run, series: Series) -> None:
    """Draw the true law of the state that follows each code's first occurrence."""
    _, first_occurrences = np.unique(series.codes[:-1], return_index=True)
    states = first_occurrences + 1
    traces = []
    for state in states:
        sources = [source(run.series, dataset, state) for dataset in ("truth/mean", "truth/sigma")]
        traces.append(Trace("the true mean", sources))
    bands = _two_sigma_bands(series.law.mean[states], series.law.sigma[states])
    panel.band("truth", series.scaled[states - 1], bands, traces, Style("truth", legend="true mean"), TWO_SIGMA)


def _two_sigma_bands(means: Floats, sigmas: Floats) -> list[Estimate]:
    return [Estimate(mean, mean - 2 * sigma, mean + 2 * sigma) for mean, sigma in zip(means, sigmas, strict=True)]


_CAPTION = "The language model and the baselines see the same digits, and are scored on the same bins."

PRODUCTS = [
    Product(
        "dyn19",
        "Loss of the language model and of baselines (α: log-log slope)",
        _CAPTION,
        RunNeeds(("losses", "baseline_losses"), ("markov", "noisy_logistic")),
        paper_baselines,
    ),
    Product(
        "dyn20",
        "Noisy logistic map: the transition law that a small neural network learns",
        "The network is our baseline “neural AR1”, which predicts a Gaussian for the next value from the current "
        "value. Each network was trained from scratch on the first states of the same series.",
        RunNeeds(("series", "baselines"), ("noisy_logistic",), baseline="neural_ar1"),
        learned_laws,
        LearnedLawSettings(),
    ),
    Product(
        "baselines",
        "Loss of the language model and of every baseline",
        _CAPTION,
        RunNeeds(("losses", "baseline_losses", "forecaster_losses")),
        all_baselines,
    ),
]
