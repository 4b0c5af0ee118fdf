"""How near the standard deviation σ of the model's predictions is to the true σ, and at which temperature."""

import numpy as np

from icldyn.analysis.dynamics.curves import INTERVAL, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import TEMPERATURES, late, moment, predictions, sigma_errors
from icldyn.analysis.intervals import positive_mean_interval
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source

GROUPS = 12  # the right-hand panel sorts a system's states by their true σ into so many groups
PAPER_TEMPERATURE = 0.7  # that of the paper's Figures 6 and 11; the right-hand panel uses it


def _draw_error_by_temperature(panel: Panel, evidence: DynamicsEvidence, system: str) -> None:
    runs = evidence.runs(system)
    sources = predictions(runs, *late(runs))
    estimates, traces = [], []
    for temperature, series_errors in sigma_errors(evidence, runs, "density").items():
        words = f"mean |log(predicted σ ÷ true σ)| over these states and seeds, at temperature {temperature:g}"
        estimates.append(over_seeds(positive_mean_interval(series_errors), len(runs)))
        traces.append(Trace(words, sources, series_errors))
    panel.band(evidence.title(system), TEMPERATURES, estimates, traces, Style(system), INTERVAL)


def _draw_predicted_against_true(panel: Panel, evidence: DynamicsEvidence, system: str) -> tuple[float, float]:
    """Draw the median predicted σ of each group of late states. Return the lowest and highest true σ of the groups."""
    runs = evidence.runs(system)
    start, stop = late(runs)
    true = np.concatenate([evidence.series(run).law.sigma[start:stop] for run in runs])
    predicted = np.concatenate(
        [moment(evidence, run, "sigma", PAPER_TEMPERATURE, "density")[start:stop] for run in runs]
    )
    groups = np.array_split(np.argsort(true, kind="stable"), min(GROUPS, len(true)))
    true_medians = [float(np.median(true[group])) for group in groups]
    predicted_medians = [float(np.median(predicted[group])) for group in groups]
    sources = predictions(runs, start, stop) + [source(run.series, "truth/sigma", f"{start}:{stop}") for run in runs]
    trace = Trace("the median predicted σ in one group of these states, which are grouped by their true σ", sources)
    panel.points(evidence.title(system), true_medians, predicted_medians, trace, Style(system, weight=1.2))
    return min(true_medians), max(true_medians)


def spread_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot the error of the predicted σ against the temperature, beside the predicted σ against the true σ."""
    figure = Figure((9.6, 5.0))
    error_panel = figure.panel(
        "Error of the predicted σ at each temperature",
        "Temperature, applied to the predicted density",
        "Error of σ: mean |log(predicted σ ÷ true σ)|",
        ylog=True,
        legend="figure",
    )
    sigma_panel = figure.panel(
        f"Predicted against true σ, at temperature {PAPER_TEMPERATURE}",
        "True standard deviation σ (scaled)",
        "Median predicted σ (scaled)\n(a dot: states with a similar true σ)",
        column=1,
        xlog=True,
        ylog=True,
        legend="figure",
    )
    true_sigmas: list[float] = []
    for system in evidence.systems():
        _draw_error_by_temperature(error_panel, evidence, system)
        true_sigmas += _draw_predicted_against_true(sigma_panel, evidence, system)
    ends = [min(sigma for sigma in true_sigmas if sigma > 0), max(true_sigmas)]
    trace = Trace("an end of the range of the true σ")
    sigma_panel.line("predicted σ = true σ", ends, ends, trace, Style("truth", "--", 0.7))
    return evidence.annotate(figure, evidence.all)


PRODUCTS = [
    Product(
        "spread",
        "Does the model predict the right standard deviation σ of the next state?",
        "Both panels use the second half of each series. On the right, the states are sorted by their true σ into "
        "groups of equal size, and each dot shows one group's medians. A temperature T raises the predicted density "
        "to the power 1/T, as in the paper's code.",
        RunNeeds(("series", "pdfs"), ("noisy_logistic", "gbm", "brownian", "ou", "gaussian_noise"), summarises=True),
        spread_figure,
    )
]
