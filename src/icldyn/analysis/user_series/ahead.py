"""Several steps past the end of a user's series: the table, and a fan chart for each predictor."""

from itertools import product

import numpy as np

from icldyn.analysis.intervals import Estimate
from icldyn.analysis.product import NoSettings, Product, UserSeriesNeeds
from icldyn.analysis.table import Figure, Style, Table, Trace
from icldyn.analysis.user_series.evidence import UserSeriesEvidence
from icldyn.analysis.user_series.plots import offset_of
from icldyn.analysis.user_series.tables import exact, with_column
from icldyn.user_series.scores import QUANTILES

FEWEST_SHOWN, LONGEST_LABEL = 20, 19


def ahead_table(evidence: UserSeriesEvidence, _: NoSettings) -> Table:
    columns = {
        f"{predictor}_{name}".removeprefix("model_" * (predictor == "model")): f"ahead/{predictor}/{name}"
        for predictor in evidence.predictors
        for name in ("mean", *QUANTILES)
    }
    table = Table(with_column(evidence, ["step", "label"], [*columns]), "mean")
    for (step, label), part in product(enumerate(evidence.files.labels_ahead), evidence.columns()):
        sources = [part.source(f"ahead/{name}/*", step) for name in evidence.predictors]
        values = {column: exact(part.scores[dataset][step]) for column, dataset in columns.items()}
        table.add(Trace("as stored", sources), step=step + 1, label=label, column=part.column, **values)
    return table


def _ticks(evidence: UserSeriesEvidence, shown: np.ndarray) -> list[tuple[float, str]]:
    """The user's own times, if there are any."""
    later, last = evidence.files.labels_ahead, len(evidence.values) - 1
    labels = {state - last: evidence.observations["labels"][state].decode() for state in (shown[0], last)}
    if 4 * len(later) < len(shown):  # two would overlap
        del labels[0]
    return [(float(x), label[:LONGEST_LABEL]) for x, label in (labels | {len(later): later[-1]}).items() if later[-1]]


def fan_charts(evidence: UserSeriesEvidence, _: NoSettings) -> Figure:
    several = evidence.files.variables > 1
    figure = Figure((11.4, 0.9 + 2.6 * (evidence.files.variables if several else (len(evidence.predictors) + 2) // 3)))
    for part in evidence.columns():
        model, *rivals = part.predictors
        best = sorted(rivals, key=lambda name: np.nanmean(part.scores[f"{name}/crps"]))[:2]
        _fan_charts(figure, part, [model, *(best if several else rivals)])
    if several:
        figure.remark("Beside the model are the two others with the least CRPS one step ahead on that column.")
    return evidence.annotate(figure)


def _fan_charts(figure: Figure, evidence: UserSeriesEvidence, predictors: list[str]) -> None:
    steps, last, (offset, axis) = len(evidence.files.labels_ahead), len(evidence.values) - 1, offset_of(evidence)
    shown, less = np.arange(last + 1)[-max(2 * steps, FEWEST_SHOWN) :], f", less {offset:.15g}" * bool(offset)
    ticks, share = _ticks(evidence, shown), f"column {evidence.index}"
    for index, predictor in enumerate(predictors):
        label, colour = evidence.title(evidence.label(predictor)), evidence.predictors[predictor][1]
        place = {
            "row": evidence.index + index // 3,
            "column": index % 3,
            "share": share,
            "legend": "none",
            "xticks": ticks,
        }
        panel = figure.panel(
            label, "" if ticks else "Steps after the last", axis * (index % 3 == 0), integer_ticks="x", **place
        )
        traces = [Trace(f"the value{less}", [evidence.value_source(state)]) for state in shown]
        panel.line("observed", shown - last, evidence.values[shown] - offset, traces, Style("truth", weight=0.7))
        traces = [
            Trace(f"the predicted median{less}", [evidence.source(f"ahead/{predictor}/*", step)])
            for step in range(steps)
        ]
        for name, ends in {"90% interval": ("q05", "q95"), "50% interval": ("q25", "q75")}.items():
            columns = [evidence.scores[f"ahead/{predictor}/{quantile}"] - offset for quantile in ("q50", *ends)]
            estimates = [Estimate(*row) for row in zip(*columns, strict=True)]
            panel.band(f"median and {name}", range(1, steps + 1), estimates, traces, Style(colour), name)


_NEEDS = UserSeriesNeeds(ahead=True, hint="a data file with ahead set")

PRODUCTS = [
    Product(
        "ahead",
        "Predictions past the end of a user's series",
        "One row per step and column, in its units. The first columns are the language model's.",
        _NEEDS,
        ahead_table,
        path="data/{id}.csv",
    ),
    Product(
        "fan_chart",
        "Predictions past the end of the series",
        "The median and the central 50% and 90% intervals of each step. All predictors go on from the same values.",
        _NEEDS,
        fan_charts,
        comes_with="ahead",
    ),
]
