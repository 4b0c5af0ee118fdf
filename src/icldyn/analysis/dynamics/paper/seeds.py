"""Each seed's loss and the mean: Figures 4, 5, 9, 10, 14 and 15."""

from icldyn.analysis.dynamics.curves import CONTEXT, LOSS_LABELS, floor, loss_panel, mean_curve, seed_curves
from icldyn.analysis.dynamics.evidence import DynamicsEvidence, title
from icldyn.analysis.dynamics.measures import YARDSTICKS
from icldyn.analysis.dynamics.settings import SMOOTHING
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Trace


def _product(name: str, system: str) -> Product:
    def build(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
        figure, runs, loss = Figure((5.8, 4.2)), evidence.runs(system), evidence.loss(system)
        panel, curves = loss_panel(figure, loss, loss, titled=False), evidence.curves(runs, loss)
        seed_curves(panel, runs, curves, system)
        mean_curve(panel, "mean", curves, Style(system, weight=1.4))
        floor(panel, evidence, runs, loss)
        return evidence.annotate(figure, runs)

    caption = "Loss in log-spaced bins of context, for each seed and as their mean."
    needs = RunNeeds(("losses", "baseline_losses"), (system,))
    return Product(name, f"{title(system)}: in-context loss", caption, needs, build)


def fluctuations(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure, runs = Figure((8.0, 4.4)), evidence.runs("logistic")
    panel = figure.panel(
        "losses", CONTEXT, "Loss, as a share of its curve's height", titled=False, legend="upper right"
    )
    for loss, colour in (("bhattacharyya", "context"), ("absolute_error", "model")):
        curves, name = evidence.curves(runs, loss), LOSS_LABELS[loss]
        shares, half = curves.values / YARDSTICKS["its curve's height"](curves.values)[:, None], curves.states // 2
        words, states = f"{loss} over the greatest mean of {SMOOTHING} states in a row", range(curves.states)
        traces = [Trace(words, curves.sources(state, state + 1)[:1]) for state in states]
        panel.line(name, states, shares[0], traces, Style(colour, weight=0.5))
        spreads = shares[:, half:].std(axis=1)
        trace = Trace(
            f"mean over seeds of the standard deviation of the {words}", curves.sources(half, curves.states), spreads
        )
        panel.legend(name, ": late standard deviation {:.3f}", float(spreads.mean()), trace)
    figure.note("lines: seed {:g}", runs[0].seed, Trace("the series that is drawn"))
    return evidence.annotate(figure, runs)


PRODUCTS = [
    _product("dyn04", "markov"),
    _product("dyn05", "noisy_logistic"),
    _product("dyn09", "brownian"),
    _product("dyn10", "gbm"),
    _product("dyn15", "lorenz"),
    Product(
        "dyn14",
        "Logistic map: which loss fluctuates less?",
        "The paper gives each loss a linear axis of its own, and so here each is a share of its curve's height. Its "
        "SDM curve is the absolute error of the predicted mean.",
        RunNeeds(("losses",), ("logistic",)),
        fluctuations,
    ),
]
