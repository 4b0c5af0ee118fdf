"""The width and the shape of the predicted distributions: Figures 6, 7, 11, 23, 24 and 25."""

import math
from dataclasses import dataclass

import numpy as np

from icldyn.analysis.dynamics.claims.variance import half_a_bin, log_moments, slope
from icldyn.analysis.dynamics.curves import CONTEXT, INTERVAL, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence, title
from icldyn.analysis.dynamics.measures import kurtoses, late, moment, predictions
from icldyn.analysis.dynamics.paper.predictions import temperature_title
from icldyn.analysis.dynamics.settings import TEMPERATURE_REMARKS, check_temperatures
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.dynamics.fits import bin_context, context_bins
from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.serialisation import cell_width
from icldyn.dynamics.series import Series
from icldyn.store.runs import Run

KURTOSIS_PANELS: dict[TemperatureForm, str] = {
    "density": "Temperature applied to the density, as in the paper's code",
    "digits": "Temperature applied to each digit, as in sampling",
}
FIRST_KURTOSIS_CONTEXT = 10
GAUSSIAN_KURTOSIS = 3.0
SIGMA_LEVELS = 40  # the number of points on the cumulative distribution of σ


@dataclass(frozen=True)
class Temperatures:
    temperatures: tuple[float, ...]

    def __post_init__(self) -> None:
        check_temperatures(self.temperatures)


@dataclass(frozen=True)
class SigmaSettings(Temperatures):
    series: int = 0
    temperature_form: TemperatureForm = "density"  # as in the paper's code, and in the claims that these figures show


def _sigma_figure(name: str, system: str, *temperatures: float) -> Product:
    """Declare a figure of the predicted and the true σ against the current value, with a panel for each temperature."""

    def build(evidence: DynamicsEvidence, settings: SigmaSettings) -> Figure:
        run = evidence.example(system, settings.series)
        count = len(settings.temperatures)
        figure = Figure((6.4, 5.0) if count == 1 else (9.6, 1.2 + 3.0 * math.ceil(count / 2)))
        log_axes = system == "gbm"  # whose values span orders of magnitude
        for index, temperature in enumerate(settings.temperatures):
            panel = figure.panel(
                temperature_title(temperature, settings.temperature_form),
                "Current value (in the system's own units)",
                "Standard deviation σ of the next value",
                row=index // 2,
                column=index % 2,
                xlog=log_axes,
                ylog=log_axes,
                share="sigma",
                legend="below" if count == 1 else "figure",
            )
            # Several panels share one legend, which has no place for each panel's slope.
            _draw_sigmas(panel, evidence, run, temperature, settings.temperature_form, with_slope=count == 1)
        figure.remark(TEMPERATURE_REMARKS[settings.temperature_form])
        return evidence.annotate(figure, [run])

    return Product(
        name,
        f"{title(system)}: predicted and true standard deviation",
        "Each dot is one prediction in the second half of a series, in the system's own units. If the model had "
        "learned how the noise depends on the current value, the dots would lie on the true law's line. A bin is "
        "the range of values that are written with the same digits, so rounding hides a true σ below half a bin.",
        RunNeeds(("series", "pdfs"), (system,)),
        build,
        SigmaSettings(temperatures),
    )


def _draw_sigmas(
    panel: Panel, evidence: DynamicsEvidence, run: Run, temperature: float, form: TemperatureForm, with_slope: bool
) -> None:
    """Draw the predicted and the true σ of each state in the second half of a series, against the value before it."""
    series = evidence.series(run)
    start, stop = late([run])
    states = np.arange(start, stop)
    states = states[np.argsort(series.values[states - 1], kind="stable")]  # so that the true σ is one line
    current = series.values[states - 1]
    predicted = moment(evidence, run, "sigma", temperature, form)[states]
    true = series.law.sigma[states]
    scale = series.scale.slope  # both σ are on the scaled axis; dividing by this gives the system's units

    words = f"standard deviation of this state's prediction at temperature {temperature:g}, in the system's units"
    traces = [Trace(words, [source(run.pdfs, "log_probs/*", f"state {state}")]) for state in states]
    style = Style(run.system, weight=0.8, opacity=0.6, legend="the model's σ at one step")
    panel.points("predicted", current, predicted / scale, traces, style)

    words = "the true standard deviation, in the system's units"
    traces = [Trace(words, [source(run.series, "truth/sigma", state)]) for state in states]
    panel.line("truth", current, true / scale, traces, Style("truth", weight=0.8, legend="true law"))

    trace = Trace("half the width of the finest bin, in the system's units")
    style = Style("truth", ":", 0.7, legend="half a bin (rounding hides a smaller true σ)")
    panel.reference_line("half a bin", trace, style, y=half_a_bin(run) / scale)

    if with_slope:
        sums = np.array([log_moments(predicted, true, half_a_bin(run))])
        words = (
            "least-squares slope of log predicted σ against log true σ, at the states whose true σ exceeds half a bin"
        )
        sources = [*predictions([run], start, stop), source(run.series, "truth/sigma", f"{start}:{stop}")]
        text = " (log-log slope against the true σ: {:.2f}; the ideal is one)"
        panel.legend("predicted", text, slope(sums), Trace(words, sources))
        panel.figure.remark(
            "The slope is 1 if the predicted σ is proportional to the true σ, and 0 if it ignores the current value. "
            "It is fitted to the states whose true σ exceeds half a bin.",
            kind="legend",
        )


def kurtosis(evidence: DynamicsEvidence, settings: Temperatures) -> Figure:
    """Draw the predictions' kurtosis against context length, with a panel for each way to apply a temperature."""
    runs = evidence.runs("brownian")
    ranges = context_bins(FIRST_KURTOSIS_CONTEXT, min(run.states for run in runs))
    contexts = [bin_context(start, stop) for start, stop in ranges]
    figure = Figure((9.6, 4.4))
    for column, (form, panel_title) in enumerate(KURTOSIS_PANELS.items()):
        options = {"column": column, "share": "kurtosis", "legend": "figure", "xlog": True, "ylog": True}
        panel = figure.panel(panel_title, CONTEXT, "Median kurtosis (higher: heavier tails)", **options)
        for index, temperature in enumerate(settings.temperatures):
            measured = kurtoses(evidence, runs, temperature, form, ranges)
            estimates = [over_seeds(estimate, len(runs)) for estimate, _ in measured]
            traces = [trace for _, trace in measured]
            style = Style(index / max(len(settings.temperatures) - 1, 1))
            panel.band(f"predictions at temperature {temperature:g}", contexts, estimates, traces, style, INTERVAL)
        trace = Trace("the kurtosis of any Gaussian")
        panel.reference_line("true law (Gaussian, kurtosis 3)", trace, Style("truth", "--", 0.8), y=GAUSSIAN_KURTOSIS)
    return evidence.annotate(figure, runs)


def low_variance(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Draw where and how often the true σ of geometric Brownian motion is too small for the digits to show."""
    runs = evidence.runs("gbm")
    all_series = [evidence.series(run) for run in runs]
    figure = Figure((9.6, 4.6))
    _draw_unresolved_states(figure, runs[0], all_series[0])
    _draw_sigma_distribution(figure, runs, all_series)
    return evidence.annotate(figure, runs)


def _draw_unresolved_states(figure: Figure, run: Run, series: Series) -> None:
    """Draw one series, and mark the states whose true σ is below half a bin."""
    panel = figure.panel("The first series", "Time step", "Value (scaled to 0–10)", legend="below")
    states = np.arange(run.states)
    traces = [Trace("the state, scaled", [source(run.series, "values", state)]) for state in states]
    panel.line("series", states, series.scaled, traces, Style("gbm", weight=0.6, legend="the series"))
    # State 0 is given, so its σ is 0 at any value.
    unresolved = states[1:][series.law.sigma[1:] < half_a_bin(run)]
    name = f"states whose σ is below half a bin at {run.digits} digits"
    panel.points(name, unresolved, series.scaled[unresolved], [traces[state] for state in unresolved], Style("truth"))


def _draw_sigma_distribution(figure: Figure, runs: list[Run], all_series: list[Series]) -> None:
    """Draw the cumulative distribution of the true σ, and mark half a bin at two and at three digits."""
    xlabel = "True standard deviation σ of a step (scaled)"
    panel = figure.panel("All series", xlabel, "Share of states with a smaller σ", column=1, xlog=True, legend="below")
    sigmas = [series.law.sigma[1:] for series in all_series]
    sources = [source(run.series, "truth/sigma", "1:") for run in runs]

    def share_below(level: float) -> tuple[float, Trace]:
        shares = [float((sigma < level).mean()) for sigma in sigmas]
        return float(np.mean(shares)), Trace("mean over seeds of the share of states with a smaller σ", sources, shares)

    pooled = np.concatenate(sigmas)
    levels = np.geomspace(pooled[pooled > 0].min(), pooled.max(), SIGMA_LEVELS)
    shares, traces = zip(*map(share_below, levels), strict=True)
    panel.line("states", levels, shares, traces, Style("gbm", legend="cumulative distribution of the true σ"))
    for digits, dash in ((2, "--"), (3, ":")):
        name = f"half a bin at {digits} digits"
        half_width = cell_width(digits) / 2
        panel.reference_line(name, Trace("half the width of the finest bin"), Style("truth", dash, 0.7), x=half_width)
        panel.legend(name, ": {:.0%} of states have a smaller σ", *share_below(half_width))


PRODUCTS = [
    _sigma_figure("dyn06", "noisy_logistic", 0.7),
    _sigma_figure("dyn11", "gbm", 0.7),
    _sigma_figure("dyn24", "gbm", 0.3, 0.5, 0.7, 1.0),
    _sigma_figure("dyn25", "noisy_logistic", 0.3, 0.5, 0.7, 1.0),
    Product(
        "dyn07",
        "Brownian motion: kurtosis of the predicted distribution against context length",
        "The true law of each step is a Gaussian, whose kurtosis is 3. A higher kurtosis means that a prediction has "
        "heavier tails. Each point is a series' median in a log-spaced bin of context length, averaged geometrically "
        "over the series. The paper does not state its temperature; its code uses 0.2.",
        RunNeeds(("pdfs",), ("brownian",), summarises=True),
        kurtosis,
        Temperatures((1.0, 0.7, 0.2)),
    ),
    Product(
        "dyn23",
        "Geometric Brownian motion: at low values, a step is too small for the digits to show",
        "The standard deviation σ of a step is proportional to the current value. A bin is the range of values that "
        "are written with the same digits, and the digits cannot show a σ below half a bin. So this system needs more "
        "digits than the others.",
        RunNeeds(("series",), ("gbm",)),
        low_variance,
    ),
]
