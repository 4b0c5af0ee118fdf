"""The width and shape of the predictions: Figures 6, 7, 11, 23, 24 and 25."""

from dataclasses import dataclass

import numpy as np

from icldyn.analysis.dynamics.claims.variance import half_a_bin, log_moments, slope
from icldyn.analysis.dynamics.curves import CONTEXT, INTERVAL, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence, title
from icldyn.analysis.dynamics.measures import kurtoses, late, moment, predictions
from icldyn.analysis.dynamics.settings import FORM_NAMES, check_temperatures
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.dynamics.fits import bin_context, context_bins
from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.serialisation import cell_width
from icldyn.store.runs import Run

FORMS: dict[TemperatureForm, str] = {"density": "as in the paper's code", "digits": "as a model samples"}


@dataclass(frozen=True)
class Temperatures:
    temperatures: tuple[float, ...]

    def __post_init__(self) -> None:
        check_temperatures(self.temperatures)


@dataclass(frozen=True)
class SigmaSettings(Temperatures):
    series: int = 0
    temperature_form: TemperatureForm = "density"  # as in the paper's code, and in the claims that these figures show


def _sigma_panel(panel: Panel, evidence: DynamicsEvidence, run: Run, temperature: float, form: TemperatureForm) -> None:
    """Draw one series' late σ, predicted and true, against the current value and in the system's units."""
    series, (start, stop) = evidence.series(run), late([run])
    states = np.arange(start, stop)
    states = states[np.argsort(series.values[states - 1], kind="stable")]
    x, scale = series.values[states - 1], series.scale.slope
    predicted, true = moment(evidence, run, "sigma", temperature, form)[states], series.law.sigma[states]

    words = f"σ of this state's prediction at temperature {temperature:g}, in the system's units"
    traces = [Trace(words, [source(run.pdfs, "log_probs/*", f"state {t}")]) for t in states]
    panel.points("predicted", x, predicted / scale, traces, Style(run.system, weight=0.8, opacity=0.6))
    traces = [Trace("the true σ, in the system's units", [source(run.series, "truth/sigma", t)]) for t in states]
    panel.line("truth", x, true / scale, traces, Style("truth", weight=0.8))
    trace = Trace("half the width of the finest bin, in the system's units")
    panel.rule("half a bin", trace, Style("truth", ":", 0.7), y=half_a_bin(run) / scale)

    sums = np.array([log_moments(predicted, true, half_a_bin(run))])
    words = (
        "least-squares slope of log predicted σ on log true σ, at those of these states whose true σ is over half a bin"
    )
    sources = [*predictions([run], start, stop), source(run.series, "truth/sigma", f"{start}:{stop}")]
    panel.legend("predicted", ", with a slope of {:.2f} on the truth", slope(sums), Trace(words, sources))
    if np.isfinite(slope(sums)):
        panel.figure.define("slope", "of log predicted σ on log true σ, where the true σ is over half a bin; ideally 1")


def _sigma(name: str, system: str, *temperatures: float) -> Product:
    def build(evidence: DynamicsEvidence, settings: SigmaSettings) -> Figure:
        run, count = evidence.example(system, settings.series), len(settings.temperatures)
        figure = Figure((6.4, 4.8) if count == 1 else (9.6, 0.8 + 3.4 * ((count + 1) // 2)))
        log = system == "gbm"
        for index, temperature in enumerate(settings.temperatures):
            options = {"row": index // 2, "column": index % 2, "share": "sigma", "legend": "below"}
            panel = figure.panel(
                f"Temperature T = {temperature:g}",
                "Current value",
                "σ of the next value",
                xlog=log,
                ylog=log,
                **options,
            )
            _sigma_panel(panel, evidence, run, temperature, settings.temperature_form)
        evidence.annotate(figure, [run])
        figure.note(f"T {FORM_NAMES[settings.temperature_form]}", None, Trace("the figure's setting temperature_form"))
        return figure

    caption = "The σ of each prediction in the second half of one series, against the value before it, unscaled."
    needs = RunNeeds(("series", "pdfs"), (system,))
    return Product(name, f"{title(system)}: predicted and true σ", caption, needs, build, SigmaSettings(temperatures))


def kurtosis(evidence: DynamicsEvidence, settings: Temperatures) -> Figure:
    figure, runs = Figure((9.6, 4.6)), evidence.runs("brownian")
    ranges = context_bins(10, min(run.states for run in runs))
    for column, (form, whose) in enumerate(FORMS.items()):
        options = {"column": column, "share": "kurtosis", "legend": "below", "xlog": True, "ylog": True}
        panel = figure.panel(f"Temperature {FORM_NAMES[form]}, {whose}", CONTEXT, "Median kurtosis", **options)
        for index, temperature in enumerate(settings.temperatures):
            found = kurtoses(evidence, runs, temperature, form, ranges)
            estimates, traces = [over_seeds(estimate, len(runs)) for estimate, _ in found], [t for _, t in found]
            x, style = [bin_context(*pair) for pair in ranges], Style(index / max(len(settings.temperatures) - 1, 1))
            panel.band(f"T = {temperature:g}", x, estimates, traces, style, INTERVAL)
        panel.rule("truth (Gaussian)", Trace("the kurtosis of any Gaussian"), Style("truth", "--", 0.8), y=3.0)
    return evidence.annotate(figure, runs)


def low_variance(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure, runs = Figure((9.0, 4.4)), evidence.runs("gbm")
    series = [evidence.series(run) for run in runs]
    path = figure.panel("The first series", "Time step", "Value (scaled)", legend="none")
    traces = [Trace("the state, scaled", [source(runs[0].series, "values", t)]) for t in range(runs[0].states)]
    path.line("series", range(len(traces)), series[0].scaled, traces, Style("gbm", weight=0.6))
    options = {"column": 1, "xlog": True, "legend": "below"}
    panel = figure.panel("All series", "True σ (scaled)", "Share of states with a smaller σ", **options)
    sigmas = [trajectory.law.sigma[1:] for trajectory in series]
    pooled = np.concatenate(sigmas)
    levels = np.geomspace(pooled[pooled > 0].min(), pooled.max(), 40)
    sources = [source(run.series, "truth/sigma", "1:") for run in runs]

    def share(level: float) -> tuple[float, Trace]:
        parts = [float((sigma < level).mean()) for sigma in sigmas]
        return float(np.mean(parts)), Trace("mean over seeds of the share of states with a smaller σ", sources, parts)

    shares, about = zip(*map(share, levels), strict=True)
    panel.line("states", levels, shares, about, Style("gbm", legend=False))
    for digits, dash in ((2, "--"), (3, ":")):
        name, half = f"half a bin at {digits} digits", cell_width(digits) / 2
        panel.rule(name, Trace("half the width of the finest bin"), Style("truth", dash, 0.7), x=half)
        panel.legend(name, ": {:.0%} below", *share(half))
    return evidence.annotate(figure, runs)


PRODUCTS = [
    _sigma("dyn06", "noisy_logistic", 0.7),
    _sigma("dyn11", "gbm", 0.7),
    _sigma("dyn24", "gbm", 0.3, 0.5, 0.7, 1.0),
    _sigma("dyn25", "noisy_logistic", 0.3, 0.5, 0.7, 1.0),
    Product(
        "dyn07",
        "Brownian motion: kurtosis of the prediction",
        "Median kurtosis in log-spaced bins of context from 10 on, as a geometric mean over seeds. The "
        "paper does not give its temperature; its code's is 0.2.",
        RunNeeds(("pdfs",), ("brownian",), summarises=True),
        kurtosis,
        Temperatures((1.0, 0.7, 0.2)),
    ),
    Product(
        "dyn23",
        "Geometric Brownian motion: the low-variance region",
        "σ is proportional to the value, so a series' low stretches need fine bins. The right panel shows how many "
        "states have a σ under half a bin.",
        RunNeeds(("series",), ("gbm",)),
        low_variance,
    ),
]
