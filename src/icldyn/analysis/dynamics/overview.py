"""A user's system at a glance: its series, one prediction, and the loss beside the baselines."""

from icldyn.analysis.dynamics.curves import loss_panel
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.predictions import AXIS, WHOLE, Shown
from icldyn.analysis.dynamics.rivals import against_baselines
from icldyn.analysis.dynamics.settings import Example
from icldyn.analysis.product import Product, RunNeeds
from icldyn.analysis.table import Figure


def overview(evidence: DynamicsEvidence, example: Example) -> Figure:
    (system,), figure = evidence.systems(), Figure((9.6, 8.0))
    shown = Shown(evidence, system, example)
    shown.history(figure, range(shown.state, shown.state + 1), 2, 1000)
    panel = figure.panel(f"Step {shown.state}", AXIS, "Probability density", row=1, legend="below")
    shown.density(panel, shown.state, 1.0, WHOLE, by_depth=False)
    shown.truth(panel, shown.state, WHOLE)
    panel = loss_panel(figure, evidence.title(system), evidence.loss(system), row=1, column=1, legend="below")
    against_baselines(panel, evidence, system, exponents=True)
    return evidence.annotate(figure, evidence.all)


PRODUCTS = [
    Product(
        "system",
        "In-context learning of a user's system",
        "Above, one series. Below, the model's density at the marked step beside the true law, and each predictor's "
        "mean loss.",
        RunNeeds(("series", "pdfs", "losses", "baseline_losses", "forecaster_losses"), scope="own"),
        overview,
        Example(),
    )
]
