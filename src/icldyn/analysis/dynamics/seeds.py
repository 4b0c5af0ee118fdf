"""Each seed's loss and the mean: Figures 4, 5, 9, 10, 14 and 15."""

from icldyn.analysis.dynamics.curves import floor, loss_panel, mean_curve, seed_curves
from icldyn.analysis.dynamics.evidence import DynamicsEvidence, title
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style


def _product(name: str, system: str, *losses: str, remark: str = "") -> Product:
    def build(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
        shown = losses or (evidence.loss(system),)
        figure, runs = Figure((1.6 + 4.2 * len(shown), 4.2)), evidence.runs(system)
        for column, loss in enumerate(shown):
            panel, curves = loss_panel(figure, loss, loss, column=column, titled=False), evidence.curves(runs, loss)
            seed_curves(panel, runs, curves, system)
            mean_curve(panel, "mean", curves, Style(system, weight=1.4))
            floor(panel, evidence, runs, loss)
        return evidence.annotate(figure, runs)

    caption = "Loss in log-spaced bins of context, for each seed and as a mean with its 95% interval. " + (
        remark or "The oracle knows the law but sees only the digits, so its loss is what rounding alone costs."
    )
    needs = RunNeeds(("losses", "baseline_losses"), (system,))
    return Product(name, f"{title(system)}: in-context loss", caption, needs, build)


PRODUCTS = [
    _product("dyn04", "markov", remark="The digits hide nothing of a chain, so an oracle's loss is zero."),
    _product("dyn05", "noisy_logistic"),
    _product("dyn09", "brownian"),
    _product("dyn10", "gbm"),
    _product("dyn14", "logistic", "bhattacharyya", "squared_error"),
    _product("dyn15", "lorenz"),
]
