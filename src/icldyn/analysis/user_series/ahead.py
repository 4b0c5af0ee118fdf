"""Predictions of several steps past the end of a user's series: the table, and a fan chart for each predictor."""

import math
from itertools import product

import numpy as np

from icldyn.analysis.intervals import Estimate
from icldyn.analysis.product import NoSettings, Product, UserSeriesNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace
from icldyn.analysis.user_series.evidence import ALONE, UserSeriesEvidence
from icldyn.analysis.user_series.offsets import offset_of
from icldyn.analysis.user_series.tables import exact, with_column
from icldyn.arrays import Ints
from icldyn.user_series.scores import QUANTILES

PANELS_PER_ROW = 3
FEWEST_SHOWN = 20  # observed values before the predictions
LONGEST_LABEL = 19  # characters of a tick's label, which is enough for a date and a time
CROWDED = 4  # with over this many observed values to each predicted step, the last two ticks would overlap
BANDS = {"90% interval": ("q05", "q95"), "50% interval": ("q25", "q75")}


def ahead_table(evidence: UserSeriesEvidence, _: NoSettings) -> Table:
    """Tabulate each predictor's mean and quantiles at each step, in columns such as ``q50`` and ``unigram_q50``."""
    datasets: dict[str, str] = {}
    for predictor in evidence.predictors:
        prefix = "" if predictor == "model" else f"{predictor}_"
        datasets |= {prefix + name: f"ahead/{predictor}/{name}" for name in ("mean", *QUANTILES)}
    table = Table(with_column(evidence, ["step", "label"], list(datasets)), "mean")
    for (step, label), part in product(enumerate(evidence.files.labels_ahead), evidence.columns()):
        sources = [part.source(f"ahead/{predictor}/*", step) for predictor in evidence.predictors]
        values = {column: exact(part.scores[dataset][step]) for column, dataset in datasets.items()}
        table.add(Trace("as stored", sources), step=step + 1, label=label, column=part.column, **values)
    return table


def fan_charts(evidence: UserSeriesEvidence, _: NoSettings) -> Figure:
    """Draw a panel for each predictor. With several columns, each column has one row, of the model and two others."""
    rows = evidence.files.variables if evidence.has_several else math.ceil(len(evidence.predictors) / PANELS_PER_ROW)
    figure = Figure((10, 0.9 + 2.5 * rows))
    for part in evidence.columns():
        model, *forecasters = part.predictors
        if evidence.has_several:
            mean_crps = {name: np.nanmean(part.scores[f"{name}/crps"]) for name in forecasters}
            forecasters = sorted(forecasters, key=mean_crps.__getitem__)[: PANELS_PER_ROW - 1]
        _add_panels(figure, part, [model, *forecasters])
    if evidence.has_several:
        figure.remark("Beside the model are the two forecasters with the lowest CRPS on that column, one step ahead.")
        figure.remark(ALONE)
    return evidence.annotate(figure)


def _add_panels(figure: Figure, evidence: UserSeriesEvidence, predictors: list[str]) -> None:
    """Add the panels of one column of the file. On their x axis, 0 is the last observed state."""
    last = len(evidence.values) - 1
    states = np.arange(last + 1)[-max(2 * len(evidence.files.labels_ahead), FEWEST_SHOWN) :]
    offset = offset_of(evidence)
    ticks = _time_ticks(evidence, states)
    for index, predictor in enumerate(predictors):
        row, column = divmod(index, PANELS_PER_ROW)
        panel = figure.panel(
            evidence.title(evidence.label(predictor)),
            "" if ticks else "Steps after the last observed value",
            offset.axis_label if column == 0 else "",
            row=evidence.index + row,
            column=column,
            share=f"column {evidence.index}",
            legend="none",
            integer_ticks="x",
            xticks=ticks,
        )
        traces = [Trace(offset.describe("the observed value"), [evidence.value_source(state)]) for state in states]
        observed = evidence.values[states] - offset.value
        panel.line("observed", states - last, observed, traces, Style("truth", weight=0.7))
        _draw_fan(panel, evidence, predictor)


def _draw_fan(panel: Panel, evidence: UserSeriesEvidence, predictor: str) -> None:
    steps = len(evidence.files.labels_ahead)
    offset = offset_of(evidence)
    words = offset.describe("the predicted median")
    traces = [Trace(words, [evidence.source(f"ahead/{predictor}/*", step)]) for step in range(steps)]
    style = Style(evidence.predictors[predictor].colour)
    for name, ends in BANDS.items():
        quantiles = [evidence.scores[f"ahead/{predictor}/{quantile}"] - offset.value for quantile in ("q50", *ends)]
        estimates = [Estimate(*at_step) for at_step in zip(*quantiles, strict=True)]
        panel.band(f"median and {name}", range(1, steps + 1), estimates, traces, style, name)


def _time_ticks(evidence: UserSeriesEvidence, states: Ints) -> list[tuple[float, str]]:
    """Label the first state shown, the last observed state and the last predicted step with the user's own times.

    There are no such ticks if the file has no times that can be continued.
    """
    labels_ahead = evidence.files.labels_ahead
    if not labels_ahead[-1]:
        return []
    last = len(evidence.values) - 1
    labels = {state - last: evidence.observations["labels"][state].decode() for state in (states[0], last)}
    if len(states) > CROWDED * len(labels_ahead):
        del labels[0]
    labels[len(labels_ahead)] = labels_ahead[-1]
    return [(float(x), label[:LONGEST_LABEL]) for x, label in labels.items()]


_NEEDS = UserSeriesNeeds(ahead=True, hint="a data file with ahead set")

PRODUCTS = [
    Product(
        "ahead",
        "Predictions past the end of your series",
        "Each row is one step of one column of your file, in that column's units. The columns mean and q05 to q95 are "
        "the language model's mean and quantiles. Each forecaster has the same columns, with its name in front.",
        _NEEDS,
        ahead_table,
        path="data/{id}.csv",
    ),
    Product(
        "fan_chart",
        "Predictions past the end of the series: median and central intervals",
        "The black line is the end of the observed series, from which every predictor continues. The coloured line is "
        "the predicted median. The darker band holds the central 50% of each prediction, and the lighter band 90%.",
        _NEEDS,
        fan_charts,
        comes_with="ahead",
    ),
]
