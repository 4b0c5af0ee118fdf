"""How near the predicted σ comes to the true one, over all seeds, and at which temperature."""

import numpy as np

from icldyn.analysis.dynamics.curves import INTERVAL, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import TEMPERATURES, late, moment, predictions, sigma_errors
from icldyn.analysis.dynamics.settings import FORM_NAMES
from icldyn.analysis.intervals import positive_mean_interval
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source

GROUPS = 12


def _by_temperature(panel: Panel, evidence: DynamicsEvidence, system: str) -> None:
    runs, name = evidence.runs(system), evidence.title(system)
    errors, sources = sigma_errors(evidence, runs, "density"), predictions(runs, *late(runs))
    traces = [
        Trace(f"mean |log(σ / true σ)| over these states and seeds at T = {t:g}", sources, errors[t]) for t in errors
    ]
    estimates = [over_seeds(positive_mean_interval(parts), len(runs)) for parts in errors.values()]
    panel.band(name, TEMPERATURES, estimates, traces, Style(system), INTERVAL)


def _against_truth(panel: Panel, evidence: DynamicsEvidence, system: str) -> tuple[float, float]:
    """Returns the range of the true σ that it shows."""
    runs = evidence.runs(system)
    start, stop = late(runs)
    true = np.concatenate([evidence.series(run).law.sigma[start:stop] for run in runs])
    predicted = np.concatenate([moment(evidence, run, "sigma", 0.7, "density")[start:stop] for run in runs])
    groups = np.array_split(np.argsort(true, kind="stable"), min(GROUPS, len(true)))
    x, y = ([float(np.median(sigma[group])) for group in groups] for sigma in (true, predicted))
    sources = predictions(runs, start, stop) + [source(run.series, "truth/sigma", f"{start}:{stop}") for run in runs]
    trace = Trace("the median predicted σ of one group of these states, sorted by their true σ", sources)
    panel.points(evidence.title(system), x, y, trace, Style(system, weight=1.2))
    return min(x), max(x)


def spread(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure = Figure((9.6, 5.2))
    errors = figure.panel("Error of σ", "Temperature T", "Mean |log(σ / true σ)|", ylog=True, legend="below")
    options = {"column": 1, "xlog": True, "ylog": True, "legend": "below"}
    sigmas = figure.panel("σ at T = 0.7", "True σ (scaled)", "Median predicted σ (scaled)", **options)
    ends: list[float] = []
    for system in evidence.systems():
        _by_temperature(errors, evidence, system)
        ends += _against_truth(sigmas, evidence, system)
    ends = [min(end for end in ends if end > 0), max(ends)]
    sigmas.line("equal", ends, ends, Trace("an end of the range of the true σ"), Style("truth", "--", 0.7))
    evidence.annotate(figure, evidence.all).note(f"T {FORM_NAMES['density']}", None, Trace("as in the paper's code"))
    return figure


PRODUCTS = [
    Product(
        "spread",
        "The predicted σ and the temperature",
        "Over the second half of each series. On the right, states are sorted by their true σ into groups of one size, "
        "and a dot is a group's median. The temperature raises the density to the power 1/T, as in the paper's code.",
        RunNeeds(("series", "pdfs"), ("noisy_logistic", "gbm", "brownian", "ou", "gaussian_noise"), summarises=True),
        spread,
    )
]
