"""The scaling law: Figures 1 and 18."""

from dataclasses import dataclass
from typing import Literal

from icldyn.analysis.dynamics.curves import exponent, fitted, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence, title
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style
from icldyn.dynamics.fits import AuthorsFit
from icldyn.dynamics.systems import SYSTEMS

SIX = ("markov", "brownian", "gbm", "noisy_logistic", "logistic", "lorenz")


def overview(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure = Figure((6.4, 5.6))
    panel = loss_panel(figure, "loss", "Bhattacharyya (solid) or SDM (dashed)", titled=False, legend="below")
    for system in evidence.systems():
        style = Style(system, "--" if SYSTEMS[system].deterministic else "-")
        mean_curve(panel, title(system), evidence.curves(evidence.runs(system), evidence.loss(system)), style)
    return evidence.annotate(figure, evidence.all)


@dataclass(frozen=True)
class FitSettings:
    deterministic_loss: Literal["squared_error", "absolute_error"] = "squared_error"


def power_laws(evidence: DynamicsEvidence, settings: FitSettings) -> Figure:
    figure = Figure((9.6, 5.2))
    kinds = {"Stochastic": (False, "bhattacharyya"), "Deterministic": (True, settings.deterministic_loss)}
    column = 0
    for name, (deterministic, loss) in kinds.items():
        systems = [system for system in evidence.systems() if SYSTEMS[system].deterministic == deterministic]
        if not systems:
            continue
        panel = loss_panel(figure, name, loss, column=column, legend="below")
        column += 1
        for system in systems:
            runs, pooled = evidence.runs(system), evidence.runs(system, repeats=True)
            curves = evidence.curves(runs, loss)
            mean_curve(panel, title(system), curves, Style(system))
            fitted(panel, title(system), curves, runs, system)
            theirs, trace = exponent(evidence.curves(pooled, loss), AuthorsFit(system == "markov"), pooled)
            panel.legend(title(system), "; authors’ fit {:.2f}", theirs.value, trace)
    return evidence.annotate(figure, evidence.all)


PRODUCTS = [
    Product(
        "dyn01",
        "In-context loss against context length",
        "Mean loss of the next-state prediction in log-spaced bins of context, with 95% intervals over seeds. "
        "Stochastic systems are scored by Bhattacharyya distance, deterministic ones by the squared error of the mean.",
        RunNeeds(("losses",), SIX),
        overview,
    ),
    Product(
        "dyn18",
        "Power laws fitted to the in-context loss",
        "Dashed lines are log-log fits from a context of 10 on; α is their slope, with a 95% interval over seeds. "
        "The authors' fit, a least-squares fit in linear space that weights the first few states most, is given too.",
        RunNeeds(("losses",), SIX, repeats=True),
        power_laws,
        FitSettings(),
    ),
]
