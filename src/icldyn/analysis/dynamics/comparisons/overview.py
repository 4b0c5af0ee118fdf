"""A user's system at a glance: its series, one prediction, and the loss beside the baselines."""

from icldyn.analysis.dynamics.curves import ALONE, fitted, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.paper.baselines import against_baselines
from icldyn.analysis.dynamics.paper.predictions import AXIS, WHOLE, Shown
from icldyn.analysis.dynamics.settings import Example
from icldyn.analysis.product import Product, RunNeeds
from icldyn.analysis.table import Figure, Style


def overview(evidence: DynamicsEvidence, example: Example) -> Figure:
    (system,), figure, views = evidence.systems(), Figure((9.6, 8.0)), evidence.split(lambda run: run.view)
    shown = Shown(views["joint"], system, example)
    shown.history(figure, range(shown.state, shown.state + 1), 2, 100 if shown.run.n_states else 1000)
    name = f"Step {shown.state}" + f", variable {shown.run.variables - 1}" * (shown.run.variables > 1)
    if shown.run.n_states:
        panel = figure.panel(name, "Next symbol", "Probability", row=1, legend="below", integer_ticks="x")
        shown.symbols(panel, shown.state)
    else:
        panel = figure.panel(name, AXIS, "Probability density", row=1, legend="below")
        shown.density(panel, shown.state, 1.0, WHOLE, by_depth=False)
        shown.truth(panel, shown.state, WHOLE)
    panel = loss_panel(figure, evidence.title(system), loss := evidence.loss(system), row=1, column=1, legend="below")
    if "alone" in views:
        name, curves = "language model, alone", evidence.curves(views["alone"].all, loss)
        mean_curve(panel, name, curves, Style("model", "--", 1.2), band=False)
        fitted(panel, name, curves, views["alone"].all)
        figure.remark(ALONE)
    against_baselines(panel, views["joint"], system, exponents=True)
    return evidence.annotate(figure, views["joint"].all)


PRODUCTS = [
    Product(
        "system",
        "In-context learning of a user's system",
        "Above, one series. Below, the model's density at the marked step beside the true law, and each predictor's "
        "mean loss.",
        RunNeeds(
            ("series", "pdfs", "losses", "baseline_losses", "forecaster_losses"),
            scope="own",
            views=True,
            hint="a system in dynamics.own_systems or dynamics.dysts",
        ),
        overview,
        Example(),
    )
]
