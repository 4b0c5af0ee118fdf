"""Two figures of a user's series: the model's predictions of it, and each predictor's calibration and scores."""

import numpy as np

from icldyn.analysis.intervals import Estimate
from icldyn.analysis.product import NoSettings, Product, UserSeriesNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.analysis.user_series.evidence import ALONE, UserSeriesEvidence
from icldyn.analysis.user_series.offsets import offset_of
from icldyn.arrays import Floats
from icldyn.user_series.scores import limits_at_zero

MOST_SHOWN = 2500  # states, in the panel of the whole series
CLOSE_UP = 60  # states, in the panel of its end
DENSITY_REACH = 1.5  # the last prediction is drawn to this many widths of its 90% interval on each side of the middle
MOST_POINTS = 200  # on the line of a running mean
SKIPPED = 20  # a running mean is drawn from 1/20 of the way on, since it is noisy before that
NLL_REACH = 3  # the NLL axis reaches this many times as far above the median as the least value lies below it
LEAST_NLL_REACH = 2  # nats above the median that the NLL axis always shows
LEVELS = np.linspace(0, 1, 21)  # the quantiles at which calibration is checked
SCORE_NAMES = {"crps": "continuous ranked probability score", "nll": "negative log-likelihood"}


def forecast(evidence: UserSeriesEvidence, _: NoSettings) -> Figure:
    """Draw, for each column, the series with its predictions, a close-up of its end, and the last prediction."""
    figure = Figure((9.6, 0.8 + 5.6 * evidence.files.variables))
    for part in evidence.columns():
        label = offset_of(part).axis_label
        row = 2 * part.index
        name = "The series" if len(part.values) <= MOST_SHOWN else "The latest part of the series"
        whole = figure.panel(part.title(name), "Time step", label, row=row, span=2, integer_ticks="x")
        _draw_series(whole, part, MOST_SHOWN, weight=0.45)
        name = "The end of the series, enlarged"
        end = figure.panel(part.title(name), "Time step", label, row=row + 1, legend="none", integer_ticks="x")
        _draw_series(end, part, CLOSE_UP, weight=0.9)
        name = f"The prediction of the last value, at step {len(part.values) - 1}"
        _draw_last_prediction(figure.panel(part.title(name), label, "Probability density", row=row + 1, column=1), part)
    if evidence.has_several:
        figure.remark("When the model predicts a column, it has already read the earlier columns of the same row.")
    return evidence.annotate(figure)


def _draw_series(panel: Panel, evidence: UserSeriesEvidence, most_states: int, weight: float) -> None:
    """Draw the last ``most_states`` observed values, with the model's median and 90% interval for each."""
    states = np.arange(len(evidence.values))[-most_states:]
    offset = offset_of(evidence)

    predicted = states[states >= evidence.window]
    quantiles = [evidence.scores[f"model/{name}"][predicted] - offset.value for name in ("q50", "q05", "q95")]
    estimates = [Estimate(*at_state) for at_state in zip(*quantiles, strict=True)]
    words = offset.describe("the predicted median")
    traces = [Trace(words, [evidence.source("model/*", state)]) for state in predicted]
    style = Style("model", weight=weight)
    panel.band("predicted median and 90% interval", predicted, estimates, traces, style, "90% interval")

    is_outside = evidence.scores["out_of_range"][states] == 1
    for name, marked, colour in (
        ("observed", states[~is_outside], "truth"),
        ("observed, out of range", states[is_outside], "highlight"),
    ):
        traces = [Trace(offset.describe("the observed value"), [evidence.value_source(state)]) for state in marked]
        panel.points(name, marked, evidence.values[marked] - offset.value, traces, Style(colour, weight=weight))


def _draw_last_prediction(panel: Panel, evidence: UserSeriesEvidence) -> None:
    """Draw the model's density for the last state, in the user's units, and the value that was observed."""
    files = evidence.files
    offset = offset_of(evidence)
    last = len(evidence.values) - 1
    last_pdf = last - evidence.window  # the leading window has no predictions
    bins = evidence.pdfs.bins
    scale = evidence.stretches[-1].scale
    centres = scale.invert(bins.centre)
    widths = bins.width / scale.slope

    low = evidence.scores["model/q05"][last]
    high = evidence.scores["model/q95"][last]
    is_near = np.abs(centres - (low + high) / 2) - widths / 2 <= DENSITY_REACH * (high - low)
    # Each limit is infinite, or 0 if the earlier values show that the series cannot cross zero, as counts do.
    least, most = (ends[last] for ends in limits_at_zero(evidence.values))
    is_possible = (centres + widths / 2 > least) & (centres - widths / 2 < most)
    drawn = (bins.state == last_pdf) & is_near & is_possible

    density = evidence.pdfs.mass(files.temperature, files.temperature_form)[drawn] / widths[drawn]
    sources = [
        source(files.pdfs, "log_probs/*", f"state {last_pdf * files.variables + evidence.index}"),
        source(files.stretches, "ranges", -1),
    ]
    trace = Trace("the product of the probabilities of the bin's digits, divided by the bin's width", sources)
    panel.bars("prediction", centres[drawn] - offset.value, density, widths[drawn], trace, Style("model", opacity=0.8))
    trace = Trace(offset.describe("the observed value"), [evidence.value_source(last)])
    panel.reference_line("observed", trace, Style("truth"), x=evidence.values[last] - offset.value)


def calibration(evidence: UserSeriesEvidence, _: NoSettings) -> Figure:
    """Draw, for each column, every predictor's calibration and the running means of its two scores."""
    figure = Figure((10, 1.5 + 3.2 * evidence.files.variables))
    for part in evidence.columns():
        _draw_calibration(figure, part)
        _draw_running_means(figure, part, "crps", unit=part.column, column=1)
        _draw_running_means(figure, part, "nll", unit="nats", column=2)
    if evidence.has_several:
        figure.remark(ALONE)
    return evidence.annotate(figure)


def _style(evidence: UserSeriesEvidence, predictor: str) -> Style:
    return Style(evidence.predictors[predictor].colour, weight=1.4 if predictor == "model" else 0.8)


def _draw_calibration(figure: Figure, evidence: UserSeriesEvidence) -> None:
    """Draw the share of the observed values that fell below each predicted quantile.

    That is the distribution function of ``pit``, the predicted probability of a value below the observed one.
    """
    panel = figure.panel(
        evidence.title("Calibration"),
        "Level of the predicted quantile",
        "Share of observed values below it",
        row=evidence.index,
        legend="figure",
    )
    panel.line("perfect calibration", [0, 1], [0, 1], Trace("the diagonal"), Style("truth", ":", 0.8))
    for predictor in evidence.predictors:
        pit = evidence.scores[f"{predictor}/pit"]
        pit = np.sort(pit[np.isfinite(pit)])
        shares = np.searchsorted(pit, LEVELS, side="right") / len(pit)
        words = "the share of the observed values that are at or below the predicted quantile of this level"
        trace = Trace(words, [evidence.source(f"{predictor}/pit")])
        panel.line(evidence.label(predictor), LEVELS, shares, trace, _style(evidence, predictor))


def _draw_running_means(figure: Figure, evidence: UserSeriesEvidence, score: str, unit: str, column: int) -> None:
    """Draw each predictor's mean score so far. The footer gives the last mean of a line that ends above the panel."""
    scored = np.flatnonzero(np.isfinite(evidence.scores[f"model/{score}"]))
    positions = np.linspace(len(scored) // SKIPPED, len(scored) - 1, MOST_POINTS).astype(int)
    positions = np.unique(positions)[: len(scored)]  # the slice leaves none if no state has a score
    states = scored[positions]
    means = {
        predictor: evidence.scores[f"{predictor}/{score}"][scored].cumsum()[positions] / (positions + 1)
        for predictor in evidence.predictors
    }
    top = nll_axis_top(means) if score == "nll" else None
    title = evidence.title(f"Mean {score.upper()} so far")
    panel = figure.panel(
        title,
        "Time step",
        f"{score.upper()} ({unit}); lower is better",
        row=evidence.index,
        column=column,
        ylog=score == "crps",
        ytop=top,
        legend="figure",
        integer_ticks="x",
    )
    for predictor, curve in means.items():
        label = evidence.label(predictor)
        sources = [evidence.source(f"{predictor}/{score}", f"{evidence.window}:{state + 1}") for state in states]
        traces = [Trace(f"mean {SCORE_NAMES[score]} over these states", [entries]) for entries in sources]
        panel.line(label, states, curve, traces, _style(evidence, predictor))
        if top is not None and curve[-1] > top:
            figure.note(f"{title}: {label} ends above the axis", None, Trace("the predictor's name"))
            figure.note(", at {:.3g}", float(curve[-1]), traces[-1])


def nll_axis_top(means: dict[str, Floats]) -> float | None:
    """Choose where the NLL axis ends, or None if every running mean fits on it.

    One overconfident miss can cost hundreds of nats, while sound predictors differ by tenths of a nat. So the axis
    leaves out what lies far above the median predictor, but always shows the language model.
    """
    values = np.concatenate(list(means.values()))
    values = values[np.isfinite(values)]
    if not len(values):
        return None
    median = np.median(values)
    reach = max(NLL_REACH * (median - values.min()), LEAST_NLL_REACH)
    shown = values <= max(median + reach, means["model"].max())
    return None if shown.all() else float(values[shown].max())


PRODUCTS = [
    Product(
        "forecast",
        "The language model's predictions, one step ahead",
        "Each value is predicted from the values before it. The model reads the series on a scale that earlier values "
        "have set. A value is out of range if it lies outside the range of those values.",
        UserSeriesNeeds(),
        forecast,
    ),
    Product(
        "calibration",
        "Calibration and scores of the language model and the forecasters",
        "Every predictor sees the same digits. A calibrated predictor follows the diagonal: for example, 30% of the "
        "values fall below its 0.3 quantile. CRPS is the continuous ranked probability score, and NLL is the negative "
        "log-likelihood.",
        UserSeriesNeeds(),
        calibration,
    ),
]
