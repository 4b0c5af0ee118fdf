"""The scaling law: Figures 1 and 18."""

import math
from dataclasses import dataclass
from typing import Literal

from icldyn.analysis.dynamics.curves import EITHER_LOSS, exponent, fitted, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence, title
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace
from icldyn.dynamics.fits import AuthorsFit
from icldyn.dynamics.systems import SYSTEMS
from icldyn.published.paper import EXPONENTS, LLAMA_13B, SIX

_SDM = "The paper calls its deterministic loss a squared deviation (SDM), but its curves are of the absolute error."


def overview(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure = Figure((6.4, 5.6))
    panel = loss_panel(figure, "loss", EITHER_LOSS, titled=False, legend="below")
    for system in evidence.systems():
        style = Style(system, "--" if SYSTEMS[system].deterministic else "-")
        mean_curve(panel, title(system), evidence.curves(evidence.runs(system), evidence.loss(system)), style)
        if SYSTEMS[system].deterministic:
            figure.remark(_SDM)
    return evidence.annotate(figure, evidence.all)


@dataclass(frozen=True)
class FitSettings:
    deterministic_loss: Literal["squared_error", "absolute_error"] = "absolute_error"


def _refit(panel: Panel, evidence: DynamicsEvidence, system: str, loss: str) -> bool:
    """The exponent by the authors' method and, for their model, the one that they printed.

    Returns whether their own files give another than they printed.
    """
    pooled = evidence.runs(system, repeats=True)
    refit, trace = exponent(evidence.curves(pooled, loss), AuthorsFit(system == "markov"), pooled)
    printed = EXPONENTS.get((system, loss)) if pooled[0].model in LLAMA_13B else None
    panel.legend(title(system), "; our refit " + ("{:.5f}" if printed else "{:.2f}"), refit.value, trace)
    if printed:
        panel.legend(title(system), ", published {:.5f}", printed, Trace("as printed in the paper's Figure 18"))
    return bool(printed and pooled[0].origin and not math.isclose(refit.value, printed, abs_tol=1e-5))


def power_laws(evidence: DynamicsEvidence, settings: FitSettings) -> Figure:
    figure = Figure((11.4, 5.6))
    kinds = {"Stochastic": (False, "bhattacharyya"), "Deterministic": (True, settings.deterministic_loss)}
    column, differs = 0, False
    for name, (deterministic, loss) in kinds.items():
        systems = [system for system in evidence.systems() if SYSTEMS[system].deterministic == deterministic]
        if not systems:
            continue
        panel = loss_panel(figure, name, loss, column=column, legend="below")
        column += 1
        for system in systems:
            runs = evidence.runs(system)
            curves = evidence.curves(runs, loss)
            mean_curve(panel, title(system), curves, Style(system))
            fitted(panel, title(system), curves, runs, system)
            differs |= _refit(panel, evidence, system, loss)
        if loss == "absolute_error":
            figure.remark(_SDM)
    evidence.annotate(figure, evidence.all)
    figure.note("α: slope of the dashed line [95% interval]", None, Trace("what the legend gives"))
    figure.note("our refit: these curves, fitted by the paper's method", None, Trace("what the legend gives"))
    if differs:
        figure.note(", which matches only with all the files that it pooled", None, Trace("what the legend gives"))
    return figure


PRODUCTS = [
    Product(
        "dyn01",
        "In-context loss against context length",
        "Mean loss of the next-state prediction in log-spaced bins of context.",
        RunNeeds(("losses",), SIX),
        overview,
    ),
    Product(
        "dyn18",
        "Power laws fitted to the in-context loss",
        "Dashed lines are log-log fits from a context of 10 on; α is their slope, with a 95% interval over seeds. "
        "The refit is ours, by the paper's method: least squares in linear space, which weights the first states most.",
        RunNeeds(("losses",), SIX, repeats=True),
        power_laws,
        FitSettings(),
    ),
]
