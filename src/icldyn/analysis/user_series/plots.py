"""A user's series with its predictions, and how well calibrated they are."""

import numpy as np

from icldyn.analysis.intervals import Estimate
from icldyn.analysis.product import NoSettings, Product, UserSeriesNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.analysis.user_series.evidence import UserSeriesEvidence
from icldyn.arrays import Floats
from icldyn.user_series.scores import signs_kept

MOST_SHOWN, CLOSE_UP, MOST_POINTS = 2500, 60, 200
LEAST_NLL_REACH = 2  # nats above the median predictor that the NLL axis always shows
LEVELS = np.linspace(0, 1, 21)


def offset_of(evidence: UserSeriesEvidence) -> tuple[float, str]:
    """What to take from a series that varies only in its late digits, and the axis' label."""
    lowest, spread = float(np.nanmin(evidence.values)), np.nanmax(evidence.values) - np.nanmin(evidence.values)
    if not 0 < 1e4 * spread < abs(lowest):
        return 0.0, evidence.column
    offset = round(lowest, -int(np.ceil(np.log10(spread))) - 1)
    return offset, f"{evidence.column} {'−' if offset > 0 else '+'} {abs(offset):.15g}"


def _series(panel: Panel, evidence: UserSeriesEvidence, shown: int, offset: float, weight: float) -> None:
    states, stored = np.arange(len(evidence.values))[-shown:], evidence.scores
    less = f", less {offset:.15g}" * bool(offset)
    predicted = states[states >= evidence.window]
    estimates = [
        Estimate(*(stored[f"model/{n}"][state] - offset for n in ("q50", "q05", "q95"))) for state in predicted
    ]
    traces = [Trace(f"the predicted median{less}", [evidence.source("model/*", state)]) for state in predicted]
    panel.band("median and 90% interval", predicted, estimates, traces, Style("model", weight=weight), "90% interval")
    outside = stored["out_of_range"][states] == 1
    for name, marked, colour in (
        ("observed", states[~outside], "truth"),
        ("out of range", states[outside], "highlight"),
    ):
        traces = [Trace(f"the value{less}", [evidence.value_source(state)]) for state in marked]
        panel.points(name, marked, evidence.values[marked] - offset, traces, Style(colour, weight=weight))


def forecast(evidence: UserSeriesEvidence, _: NoSettings) -> Figure:
    figure = Figure((9.6, 0.8 + 5.6 * evidence.files.variables))
    for part in evidence.columns():
        _forecast(figure, part)
    if evidence.files.variables > 1:
        figure.remark("A column's prediction also follows the columns before it in the same row.")
    return evidence.annotate(figure)


def _forecast(figure: Figure, evidence: UserSeriesEvidence) -> None:
    (offset, label), last, row = offset_of(evidence), len(evidence.values) - 1, 2 * evidence.index
    name = "The series" if last < MOST_SHOWN else "The latest part of the series"
    whole = figure.panel(evidence.title(name), "Time step", label, row=row, span=2, integer_ticks="x")
    _series(whole, evidence, MOST_SHOWN, offset, 0.45)
    close = figure.panel(evidence.title("Its end"), "Time step", label, row=row + 1, legend="none", integer_ticks="x")
    _series(close, evidence, CLOSE_UP, offset, 0.9)

    files, bins, scale = evidence.files, evidence.pdfs.bins, evidence.stretches[-1].scale
    centres, widths = scale.invert(bins.centre), bins.width / scale.slope
    low, high = (evidence.scores[f"model/{name}"][last] for name in ("q05", "q95"))
    near = np.abs(centres - (low + high) / 2) - widths / 2 <= 1.5 * (high - low)
    least, most = (ends[last] for ends in signs_kept(evidence.values))
    drawn = (
        (bins.state == last - evidence.window) & near & (centres + widths / 2 > least) & (centres - widths / 2 < most)
    )
    density = evidence.pdfs.mass(files.temperature, files.temperature_form)[drawn] / widths[drawn]
    sources = [
        source(files.pdfs, "log_probs/*", f"state {(last - evidence.window) * files.variables + evidence.index}"),
        source(files.stretches, "ranges", -1),
    ]
    panel = figure.panel(evidence.title(f"Step {last}"), label, "Probability density", row=row + 1, column=1)
    trace = Trace("the product of the digits' probabilities, over the bin's width", sources)
    panel.bars("prediction", centres[drawn] - offset, density, widths[drawn], trace, Style("model", opacity=0.8))
    trace = Trace("the value", [evidence.value_source(last)])
    panel.rule("observed", trace, Style("truth"), x=evidence.values[last] - offset)


def calibration(evidence: UserSeriesEvidence, _: NoSettings) -> Figure:
    figure = Figure((11.4, 5.4 + 3.8 * (evidence.files.variables - 1)))
    for part in evidence.columns():
        _calibration(figure, part)
    return evidence.annotate(figure)


def _calibration(figure: Figure, evidence: UserSeriesEvidence) -> None:
    stored, row = evidence.scores, evidence.index
    legend = "below" if row == evidence.files.variables - 1 else "none"
    axes = "Predicted quantile", "Share of values below it"
    panel = figure.panel(evidence.title("Calibration"), *axes, row=row, legend=legend)
    panel.line("calibrated", [0, 1], [0, 1], Trace("the diagonal"), Style("truth", ":", 0.8))
    styles = {
        predictor: Style(colour, weight=1.4 if predictor == "model" else 0.8)
        for predictor, (_name, colour) in evidence.predictors.items()
    }
    for predictor in evidence.predictors:
        pit = np.sort(stored[f"{predictor}/pit"][np.isfinite(stored[f"{predictor}/pit"])])
        trace = Trace("the share of states whose PIT is at most this", [evidence.source(f"{predictor}/pit")])
        shares = np.searchsorted(pit, LEVELS, side="right") / len(pit)
        panel.line(evidence.label(predictor), LEVELS, shares, trace, styles[predictor])
    _running_means(figure, evidence, "crps", evidence.column, styles, column=1)
    _running_means(figure, evidence, "nll", "nats", styles, column=2)


def _running_means(
    figure: Figure, evidence: UserSeriesEvidence, score: str, unit: str, styles: dict[str, Style], column: int
) -> None:
    """Draw each predictor's mean score so far. A note gives the last mean of a line that ends above the panel."""
    states = np.flatnonzero(np.isfinite(evidence.scores[f"model/{score}"]))
    kept = np.unique(np.linspace(len(states) // 20, len(states) - 1, MOST_POINTS).astype(int))[: len(states)]
    means = {
        predictor: evidence.scores[f"{predictor}/{score}"][states].cumsum()[kept] / (kept + 1)
        for predictor in evidence.predictors
    }
    top = nll_axis_top(means) if score == "nll" else None
    title = evidence.title(f"Mean {score.upper()} so far")
    options = {"row": evidence.index, "column": column, "legend": "none", "integer_ticks": "x"}
    panel = figure.panel(title, "Time step", f"{score.upper()} ({unit})", ylog=score == "crps", ytop=top, **options)
    for predictor, curve in means.items():
        label = evidence.label(predictor)
        sources = [evidence.source(f"{predictor}/{score}", f"{evidence.window}:{end + 1}") for end in states[kept]]
        traces = [Trace(f"mean {score} of these states", [entry]) for entry in sources]
        panel.line(label, states[kept], curve, traces, styles[predictor])
        if top is not None and curve[-1] > top:
            figure.note(f"{title}: {label} ends above the axis", None, Trace("by name"))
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
    reach = max(3 * (median - values.min()), LEAST_NLL_REACH)
    shown = values <= max(median + reach, means["model"].max())
    return None if shown.all() else float(values[shown].max())


PRODUCTS = [
    Product(
        "forecast",
        "One-step predictions",
        "Each state is predicted from those before it. A value is out of range if it lies outside the values that set "
        "its scale.",
        UserSeriesNeeds(),
        forecast,
    ),
    Product(
        "calibration",
        "Calibration and scores, beside the baselines",
        "Every predictor sees the same digits. A calibrated one follows the diagonal, and lower scores are better.",
        UserSeriesNeeds(),
        calibration,
    ),
]
