"""Whether the dimension d of a chaotic attractor sets the exponent α of the loss.

*Context parroting* copies what followed the most similar stretch of the context, and its theory predicts α = −1/d.
The attractors are flows from the library dysts.
"""

import numpy as np

from icldyn.analysis.dynamics.curves import exponent, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.intervals import jackknife, mean_interval
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.fits import LogLogFit

FEWEST_FLOWS = 4  # with fewer flows, no trend is fitted
DIMENSION_AXIS = "Correlation dimension d of the attractor"


def _dimension(evidence: DynamicsEvidence, system: str) -> Measured:
    """Average the stored estimates of a flow's dimension."""
    path = evidence.runs(system)[0].dimension
    estimates = evidence.arrays(path, "dimension")["estimates"]
    sources = [source(path, "estimates", index) for index in range(len(estimates))]
    trace = Trace("mean correlation dimension over the parts of one long trajectory", sources, estimates)
    return mean_interval(estimates), trace


def _exponents(evidence: DynamicsEvidence) -> dict[str, dict[str, Measured]]:
    """Fit the exponent of the absolute error, by forecaster and then by flow. Parroting comes after the models."""

    def fit(system: str, model: str, baseline: str | None = None) -> Measured:
        runs = evidence.runs(system, model)
        return exponent(evidence.curves(runs, "absolute_error", baseline), LogLogFit(), runs)

    exponents = {}
    for model in evidence.models:
        exponents[model] = {system: fit(system, model) for system in evidence.systems(model)}
    exponents["parroting"] = {}
    for system in evidence.systems():
        first_model = evidence.runs(system)[0].model  # parroting is scored on this model's series
        exponents["parroting"][system] = fit(system, first_model, "parroting")
    return exponents


def trend(pairs: Floats) -> float:
    """Fit the least-squares slope of the exponent against −1/dimension. Each row is a dimension and an exponent."""
    dimensions, exponents = pairs.T
    slope, _ = np.polyfit(-1 / dimensions, exponents, 1)
    return float(slope)


def _summaries(evidence: DynamicsEvidence, exponents: dict[str, Measured]) -> dict[str, Measured]:
    """Measure one forecaster's trend over the flows, and its mean of exponent × dimension.

    The intervals leave out one flow at a time. Nothing is measured if the flows are too few, or a fit has failed.
    """
    rows = []
    sources: list[str] = []
    for system, (alpha, alpha_trace) in exponents.items():
        dimension, dimension_trace = _dimension(evidence, system)
        rows.append((dimension.value, alpha.value))
        sources += [*alpha_trace.sources, *dimension_trace.sources]
    pairs = np.array(rows)
    if len(pairs) < FEWEST_FLOWS or not np.isfinite(pairs).all():
        return {}
    trend_trace = Trace("the least-squares slope of the exponent against −1/dimension, over the flows", sources)
    product_trace = Trace("exponent × dimension, averaged over the flows", sources)
    return {
        "trend": (jackknife(trend, pairs), trend_trace),
        "product": (mean_interval(pairs.prod(axis=1)), product_trace),
    }


def dimension_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate each flow's dimension, and each forecaster's exponents and their summaries."""
    table = Table(["system", "forecaster", "quantity", "value", "lo", "hi"], "value")

    def add(system: str | None, forecaster: str | None, quantity: str, measured: Measured) -> None:
        estimate, trace = measured
        table.add(trace, system=system, forecaster=forecaster, quantity=quantity, **estimate._asdict())

    for system in evidence.systems():
        add(system, None, "dimension", _dimension(evidence, system))
    for forecaster, exponents in _exponents(evidence).items():
        for system, measured in exponents.items():
            add(system, forecaster, "alpha", measured)
        for quantity, measured in _summaries(evidence, exponents).items():
            add(None, forecaster, quantity, measured)
    return table


def _draw_exponents(panel: Panel, evidence: DynamicsEvidence, forecaster: str, exponents: dict[str, Measured]) -> None:
    """Draw one forecaster's exponent on each flow, and put its trend in the legend."""
    label, colour = evidence.look(forecaster)
    for system, (alpha, trace) in exponents.items():
        dimension, _ = _dimension(evidence, system)
        seeds = len({run.seed for run in evidence.runs(system)})
        panel.points(label, [dimension.value], [alpha.value], trace, Style(colour, weight=1.4))
        faint = Style(colour, opacity=0.5)
        panel.interval(f"{label}: {system}", over_seeds(alpha, seeds), dimension.value, trace, faint)
    if summaries := _summaries(evidence, exponents):
        panel.legend_estimate(label, "slope against −1/d", *summaries["trend"])


def dimension_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot the exponent against the dimension, beside a panel that says which flow has which dimension."""
    dimensions = {system: _dimension(evidence, system) for system in evidence.systems()}
    values = {system: estimate.value for system, (estimate, _) in dimensions.items()}
    flows = sorted(values, key=values.__getitem__)
    figure = Figure((10.0, 5.6))
    exponent_panel = figure.panel(
        "The exponent on each flow",
        DIMENSION_AXIS,
        "Exponent α of the absolute error\n(lower: the error falls faster)",
        legend="below",
    )
    flow_panel = figure.panel(
        "The dimension of each flow", DIMENSION_AXIS, "", column=1, legend="none", categories=flows
    )
    for row, system in enumerate(flows):
        flow_panel.whiskers(system, row, *dimensions[system], Style("truth"))
    span = np.linspace(values[flows[0]] * 0.95, values[flows[-1]] * 1.05, 40)  # a little past the outermost flows
    theory = Trace("−1/d, the exponent that the theory of parroting predicts")
    exponent_panel.line("theory of parroting: α = −1/d", span, -1 / span, theory, Style("truth", "--", 0.8))
    for forecaster, exponents in _exponents(evidence).items():
        _draw_exponents(exponent_panel, evidence, forecaster, exponents)
    figure.remark("If α were −1/d, its slope against −1/d would be 1.", kind="legend")
    return evidence.annotate(figure, evidence.all)


_NEEDS = RunNeeds(
    ("losses", "baseline_losses", "dimension"), scope="all", having=("dimension",), hint="a flow in dynamics.dysts"
)

PRODUCTS = [
    Product(
        "dimension",
        "Does the dimension of a chaotic attractor set how fast the error falls with context?",
        "Each dot is a chaotic flow from the library dysts, of which the forecaster sees only the first variable. α is "
        "the log-log slope of the error, from a context of 10 states on. Parroting copies what followed the most "
        "similar stretch of the context.",
        _NEEDS,
        dimension_figure,
    ),
    Product(
        "dimensions",
        "Dimensions and exponents of the chaotic flows",
        "dimension is a flow's correlation dimension, and alpha is the exponent of a forecaster's absolute error on "
        "that flow. Over all flows, trend is the slope of alpha against −1/dimension, and product is the mean of "
        "alpha × dimension. The theory of parroting predicts a trend of 1 and a product of −1.",
        _NEEDS,
        dimension_table,
        path="dimensions.csv",
        comes_with="dimension",
    ),
]
