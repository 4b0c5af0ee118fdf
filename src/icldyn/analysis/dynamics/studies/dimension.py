"""The exponent of the loss against the dimension of the attractor, over flows of dysts."""

from collections.abc import Iterator

import numpy as np

from icldyn.analysis.dynamics.curves import exponent, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.intervals import jackknife, mean_interval
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Table, Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.fits import LogLogFit

FEWEST_FLOWS = 4  # for a trend


def _dimension(evidence: DynamicsEvidence, system: str) -> Measured:
    parts = evidence.arrays(path := evidence.runs(system)[0].dimension, "dimension")["estimates"]
    sources = [source(path, "estimates", index) for index in range(len(parts))]
    return mean_interval(parts), Trace("mean correlation dimension over parts of a long trajectory", sources, parts)


def _exponents(evidence: DynamicsEvidence) -> Iterator[tuple[str, dict[str, Measured]]]:
    """Of the absolute error, by flow: each language model's, and then parroting's."""
    for model in (*evidence.models, None):
        found = {}
        for system in evidence.systems(model):
            runs = evidence.runs(system, model or evidence.runs(system)[0].model)
            found[system] = exponent(
                evidence.curves(runs, "absolute_error", None if model else "parroting"), LogLogFit(), runs
            )
        yield model or "parroting", found


def trend(pairs: Floats) -> float:
    """From rows of dimension and exponent: the least-squares slope of the exponent on −1/dimension."""
    return float(np.polyfit(-1 / pairs[:, 0], pairs[:, 1], 1)[0])


def _summaries(evidence: DynamicsEvidence, exponents: dict[str, Measured]) -> dict[str, Measured]:
    """Intervals leave out one flow at a time."""
    pairs = np.array([(_dimension(evidence, system)[0].value, found.value) for system, (found, _) in exponents.items()])
    if len(pairs) < FEWEST_FLOWS or not np.isfinite(pairs).all():
        return {}
    sources = [
        entry
        for system, (_, trace) in exponents.items()
        for entry in (*trace.sources, *_dimension(evidence, system)[1].sources)
    ]
    return {
        "trend": (jackknife(trend, pairs), Trace("the slope over flows of the exponent on −1/dimension", sources)),
        "product": (
            mean_interval(pairs.prod(axis=1)),
            Trace("the average over flows of exponent × dimension", sources),
        ),
    }


def dimensions(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    table = Table(["system", "forecaster", "quantity", "value", "lo", "hi"], "value")

    def add(system: str | None, forecaster: str | None, quantity: str, measured: Measured) -> None:
        (value, lo, hi), trace = measured
        table.add(trace, system=system, forecaster=forecaster, quantity=quantity, value=value, lo=lo, hi=hi)

    for system in evidence.systems():
        add(system, None, "dimension", _dimension(evidence, system))
    for name, exponents in _exponents(evidence):
        for system, measured in exponents.items():
            add(system, name, "alpha", measured)
        for quantity, measured in _summaries(evidence, exponents).items():
            add(None, name, quantity, measured)
    return table


def against_dimension(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    found = dict(_exponents(evidence))
    measured = {system: _dimension(evidence, system) for system in evidence.systems()}
    order = sorted(measured, key=lambda system: measured[system][0].value)
    figure = Figure((11.0, 5.8))
    panel = figure.panel("Exponent", "Correlation dimension d", "Exponent α of the absolute error", legend="below")
    flows = figure.panel("The flows", "Correlation dimension d", "", column=1, legend="none", categories=order)
    for rank, system in enumerate(order):
        flows.whiskers(system, rank, *measured[system], Style("truth"))
    span = np.linspace(measured[order[0]][0].value * 0.95, measured[order[-1]][0].value * 1.05, 40)
    panel.line("−1/d", span, -1 / span, Trace("what parroting predicts"), Style("truth", "--", 0.8))
    for name, exponents in found.items():
        (label, colour), x = evidence.look(name), [measured[system][0].value for system in exponents]
        estimates, traces = zip(*exponents.values(), strict=True)
        panel.points(label, x, [estimate.value for estimate in estimates], traces, Style(colour, weight=1.4))
        for at, (system, (estimate, trace)) in zip(x, exponents.items(), strict=True):
            shown = over_seeds(estimate, len({run.seed for run in evidence.runs(system)}))
            panel.interval(f"{label}: {system}", shown, at, trace, Style(colour, opacity=0.5))
        if summary := _summaries(evidence, exponents):
            panel.legend_estimate(label, "slope on −1/d", *summary["trend"])
    figure.remark("If α were −1/d, its slope on −1/d would be 1.", kind="legend")
    return evidence.annotate(figure, evidence.all)


_NEEDS = RunNeeds(
    ("losses", "baseline_losses", "dimension"), scope="all", having=("dimension",), hint="a flow in dynamics.dysts"
)

PRODUCTS = [
    Product(
        "dimension",
        "The exponent against the attractor's dimension",
        "Each dot is a flow of dysts, of which only the first variable is seen. α is the log-log slope from a context "
        "of 10 on.",
        _NEEDS,
        against_dimension,
    ),
    Product(
        "dimensions",
        "Dimensions and exponents of the flows",
        "trend is the slope over flows of the exponent alpha on −1/dimension, and product is the mean of alpha × "
        "dimension. Parroting predicts 1 and −1.",
        _NEEDS,
        dimensions,
        path="dimensions.csv",
        comes_with="dimension",
    ),
]
