"""Whether the loss is a power law: four forms fitted to short contexts, beside the longer ones that they predict."""

import numpy as np

from icldyn.analysis.dynamics.curves import grid, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace
from icldyn.dynamics.fits import LogLogFit, context_bins
from icldyn.dynamics.forms import FORMS, Form, binned, cuts, prediction_error
from icldyn.published.paper import SIX

DASHES = ("-", "--", "-.", ":")
REACH = 5  # how far outside the measured losses a form is drawn, as a factor
MISS = "exp of the RMS log error in predicting longer contexts, over fits of every length"
_FITS = (
    "Each form is fitted to the mean loss at short contexts, and predicts the longer ones. One fit of each is drawn. "
    "The legend gives the typical factor by which a form misses, over fits of every length; 1 is perfect."
)


def forms(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    systems = evidence.systems()
    figure, places = grid(len(systems), 3.5, 4.0)
    for system, place in zip(systems, places, strict=True):
        curves = evidence.curves(evidence.runs(system), evidence.loss(system))
        panel = loss_panel(figure, evidence.title(system), curves.quantity, legend="below", **place)
        draw_forms(panel, curves, FORMS)
    return evidence.annotate(figure, evidence.all)


def draw_forms(panel: Panel, curves: Curves, named_forms: dict[str, Form]) -> None:
    """Draw the mean loss, and one fit of each form to its shorter contexts."""
    start, stop = LogLogFit().window(curves.states)
    mean_curve(panel, "measured", curves, Style("truth", weight=1.1), start=start)
    context, loss = binned(curves.values)
    seen = cuts(len(loss))
    if not seen or not (loss > 0).all():
        panel.legend("measured", ": {:g} bins, too few to fit", len(loss), Trace("the number of bins of context"))
        return
    cut = seen[len(seen) // 2]
    end = context_bins(start, stop)[cut][0]
    panel.rule(
        "end of the fit shown",
        Trace("the first context that these fits did not see"),
        Style("context", ":", 0.7),
        x=end,
    )
    for index, (name, form) in enumerate(named_forms.items()):
        fitted = form(context[:cut], loss[:cut], context)
        shown = (loss.min() / REACH < fitted) & (fitted < loss.max() * REACH)
        trace = Trace(f"the {name} fitted to the mean {curves.quantity} of these states", curves.sources(start, end))
        panel.line(name, context[shown], fitted[shown], trace, Style(f"model:{index}", DASHES[index], 0.9))
        miss = float(np.exp(prediction_error(form, curves.values)))
        text = ": misses by ×" + ("{:.2f}" if miss < 10 else "{:,.0f}")
        panel.legend(name, text, miss, Trace(MISS, curves.sources(start, stop)))
    panel.figure.define("misses", "over fits of every length, though only one fit of each form is drawn")
    panel.figure.remark(_FITS)


PRODUCTS = [
    Product(
        "forms",
        "Is the loss a power law?",
        "Mean loss in log-spaced bins of context, from 10 on.",
        RunNeeds(("losses",), paper_shows=SIX),
        forms,
    )
]
