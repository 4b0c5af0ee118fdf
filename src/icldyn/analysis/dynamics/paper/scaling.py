"""The scaling law, which is how the loss falls as the context grows: Figures 1 and 18."""

from dataclasses import dataclass
from typing import Literal

from icldyn.analysis.dynamics.curves import add_exponent, either_loss, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style
from icldyn.published.paper import FIGURE_1_SYSTEMS

_ABOUT_SDM = (
    "For deterministic systems the paper names its loss the squared deviation from the mean (SDM), but its curves show "
    "the absolute error."
)
_ABOUT_AUTHORS_FIT = (
    "The paper's exponents come from another kind of fit, which weights the first states most. The table fits.csv has "
    "the exponents by both methods."
)


def overview(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Draw every system's mean loss in one panel."""
    figure = Figure((7.2, 5.8))
    axis_label, styles = either_loss(evidence)
    panel = loss_panel(figure, "loss", axis_label, titled=False, legend="below")
    for system, style in styles.items():
        loss = evidence.loss(system)
        mean_curve(panel, evidence.title(system), evidence.curves(evidence.runs(system), loss), style)
        if loss == "absolute_error":
            figure.remark(_ABOUT_SDM)
    return evidence.annotate(figure, evidence.all)


@dataclass(frozen=True)
class FitSettings:
    deterministic_loss: Literal["squared_error", "absolute_error"] = "absolute_error"


def power_laws(evidence: DynamicsEvidence, settings: FitSettings) -> Figure:
    """Draw each system's mean loss and its fitted power law, with a panel for each kind of loss."""
    parts = evidence.split(lambda run: run.headline_loss != "bhattacharyya")
    figure = Figure((9.6 if len(parts) > 1 else 7.2, 5.2))
    for column, is_deterministic in enumerate(sorted(parts)):
        panel_title = "Deterministic systems" if is_deterministic else "Stochastic systems"
        loss = settings.deterministic_loss if is_deterministic else "bhattacharyya"
        panel = loss_panel(figure, panel_title, loss, column=column, legend="below")
        for system in parts[is_deterministic].systems():
            runs = evidence.runs(system)
            curves = evidence.curves(runs, loss)
            mean_curve(panel, evidence.title(system), curves, Style(evidence.colour(system)))
            add_exponent(panel, evidence.title(system), curves, runs, evidence.colour(system))
        if loss == "absolute_error":
            figure.remark(_ABOUT_SDM)
    figure.remark(_ABOUT_AUTHORS_FIT, kind="legend")
    return evidence.annotate(figure, evidence.all)


_CAPTION = (
    "The loss measures how far the model's prediction of the next state is from the true law. Each curve is averaged "
    "over a system's series, in log-spaced bins of context length."
)

PRODUCTS = [
    Product(
        "dyn01",
        "Loss of the model's next-state prediction against context length",
        _CAPTION,
        RunNeeds(("losses",), paper_shows=FIGURE_1_SYSTEMS),
        overview,
    ),
    Product(
        "dyn18",
        "Loss against context length, with fitted power laws of exponent α (dashed)",
        _CAPTION,
        RunNeeds(("losses",), paper_shows=FIGURE_1_SYSTEMS),
        power_laws,
        FitSettings(),
    ),
]
