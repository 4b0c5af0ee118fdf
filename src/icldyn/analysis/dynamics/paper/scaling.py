"""The scaling law: Figures 1 and 18."""

import math
from dataclasses import dataclass
from typing import Literal

from icldyn.analysis.dynamics.curves import either_loss, exponent, fitted, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace
from icldyn.dynamics.fits import AuthorsFit
from icldyn.dynamics.systems import is_chain
from icldyn.published.paper import EXPONENTS, LLAMA_13B, SIX

_SDM = "The paper calls its deterministic loss a squared deviation (SDM), but its curves are of the absolute error."
_REFIT = "The refit is ours, by the paper's method: least squares in linear space, which weights the first states most."


def overview(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure, (axis, styles) = Figure((6.4, 5.6)), either_loss(evidence)
    panel = loss_panel(figure, "loss", axis, titled=False, legend="below")
    for system, style in styles.items():
        mean_curve(panel, evidence.title(system), evidence.curves(evidence.runs(system), evidence.loss(system)), style)
        if evidence.loss(system) == "absolute_error":
            figure.remark(_SDM)
    return evidence.annotate(figure, evidence.all)


@dataclass(frozen=True)
class FitSettings:
    deterministic_loss: Literal["squared_error", "absolute_error"] = "absolute_error"


def _refit(panel: Panel, evidence: DynamicsEvidence, system: str, loss: str) -> None:
    """The exponent by the authors' method and, for their model, the one that they printed."""
    pooled, name = evidence.runs(system, repeats=True), evidence.title(system)
    refit, trace = exponent(evidence.curves(pooled, loss), AuthorsFit(is_chain(system)), pooled)
    printed = EXPONENTS.get((system, loss)) if pooled[0].model in LLAMA_13B else None
    if not math.isfinite(refit.value):
        return
    panel.legend(name, "; our refit " + ("{:.5f}" if printed else "{:.2f}"), refit.value, trace)
    panel.figure.define("refits", "ours, of these curves by the paper's method")
    panel.figure.remark(_REFIT)
    if printed:
        panel.legend(name, ", published {:.5f}", printed, Trace("as printed in the paper's Figure 18"))
        if pooled[0].origin and not math.isclose(refit.value, printed, abs_tol=1e-5):
            panel.figure.define("published exponents", "matched only with all the files that the paper pooled")


def power_laws(evidence: DynamicsEvidence, settings: FitSettings) -> Figure:
    parts = evidence.split(lambda run: run.headline_loss != "bhattacharyya")
    figure = Figure((11.4 if len(parts) > 1 else 7.0, 5.6))
    for column, deterministic in enumerate(sorted(parts)):
        loss = settings.deterministic_loss if deterministic else "bhattacharyya"
        panel = loss_panel(figure, ("Stochastic", "Deterministic")[deterministic], loss, column=column, legend="below")
        for system in parts[deterministic].systems():
            runs, name, colour = evidence.runs(system), evidence.title(system), evidence.colour(system)
            curves = evidence.curves(runs, loss)
            mean_curve(panel, name, curves, Style(colour))
            fitted(panel, name, curves, runs, colour)
            _refit(panel, evidence, system, loss)
        if loss == "absolute_error":
            figure.remark(_SDM)
    return evidence.annotate(figure, evidence.all)


PRODUCTS = [
    Product(
        "dyn01",
        "In-context loss against context length",
        "Mean loss of the next-state prediction in log-spaced bins of context.",
        RunNeeds(("losses",), paper_shows=SIX),
        overview,
    ),
    Product(
        "dyn18",
        "Power laws fitted to the in-context loss",
        "Mean loss over seeds, in log-spaced bins of context.",
        RunNeeds(("losses",), paper_shows=SIX, repeats=True),
        power_laws,
        FitSettings(),
    ),
]
