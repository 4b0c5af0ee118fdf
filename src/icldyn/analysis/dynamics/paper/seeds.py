"""The loss on single series of one system: Figures 4, 5, 9, 10, 14 and 15."""

from icldyn.analysis.dynamics.curves import (
    CONTEXT,
    LOSS_LABELS,
    ORACLE_LINE,
    draw_oracle,
    loss_panel,
    mean_curve,
    seed_curves,
)
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence, title
from icldyn.analysis.dynamics.measures import curve_heights
from icldyn.analysis.dynamics.settings import SMOOTHING
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace

_ABOUT_GBM = (
    "The quantisation error grows when a series falls to low values, because there its steps are about as small as "
    "the last digit."
)


def _loss_figure(name: str, system: str) -> Product:
    """Declare the figure of one system's loss: on each series, their mean, and the oracle's."""

    def build(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
        runs = evidence.runs(system)
        loss = evidence.loss(system)
        curves = evidence.curves(runs, loss)
        figure = Figure((6.4, 4.4))
        panel = loss_panel(figure, loss, loss, titled=False)
        seed_curves(panel, runs, curves, system)
        mean_curve(panel, "mean", curves, Style(system, weight=1.4, legend="mean of all series"))
        draw_oracle(panel, evidence, runs, loss)
        if system == "gbm":
            figure.remark(_ABOUT_GBM, series=ORACLE_LINE)
        return evidence.annotate(figure, runs)

    return Product(
        name,
        f"{title(system)}: the model's loss against context length",
        "The loss measures how far the model's prediction of the next state is from the true law. It is averaged in "
        "log-spaced bins of context length.",
        RunNeeds(("losses", "baseline_losses"), (system,)),
        build,
    )


def fluctuations(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Draw two losses at every state of one series of the logistic map, one above the other."""
    runs = evidence.runs("logistic")
    figure = Figure((8.0, 6.0))
    for row, loss in enumerate(("bhattacharyya", "absolute_error")):
        axis_label = "Loss ÷ the peak of\nits moving average"
        panel = figure.panel(LOSS_LABELS[loss], CONTEXT, axis_label, row=row, share="loss", legend="below")
        _draw_fluctuations(panel, LOSS_LABELS[loss], evidence.curves(runs, loss))
    return evidence.annotate(figure, runs)


def _draw_fluctuations(panel: Panel, series: str, curves: Curves) -> None:
    """Draw the first run's scaled loss, and give all runs' mean standard deviation in the legend."""
    scaled = curves.values / curve_heights(curves.values)[:, None]
    words = f"{curves.label}, divided by its highest average over {SMOOTHING} consecutive states"
    states = range(curves.states)
    first_run = curves.of_rows(slice(1))
    traces = [Trace(words, first_run.sources(state, state + 1)) for state in states]
    panel.line(series, states, scaled[0], traces, Style("logistic", weight=0.5, legend="one series"))

    half = curves.states // 2
    deviations = scaled[:, half:].std(axis=1)
    sources = curves.sources(half, curves.states)
    trace = Trace(f"mean over seeds of the standard deviation of the {words}", sources, deviations)
    text = " (standard deviation in the second half, mean of all series: {:.3f}; lower is steadier)"
    panel.legend(series, text, float(deviations.mean()), trace)


PRODUCTS = [
    _loss_figure("dyn04", "markov"),
    _loss_figure("dyn05", "noisy_logistic"),
    _loss_figure("dyn09", "brownian"),
    _loss_figure("dyn10", "gbm"),
    _loss_figure("dyn15", "lorenz"),
    Product(
        "dyn14",
        "Logistic map: how much two losses fluctuate from state to state",
        "Both losses score the same predictions. They have different units, so each is divided by its own highest "
        f"average over {SMOOTHING} consecutive states. The paper gives each loss an axis of its own instead, and the "
        "curve that it names SDM is the absolute error of the predicted mean.",
        RunNeeds(("losses",), ("logistic",)),
        fluctuations,
    ),
]
