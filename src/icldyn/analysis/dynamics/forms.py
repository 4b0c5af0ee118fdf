"""Whether the loss is a power law: four forms fitted to short contexts, beside the longer ones that they predict."""

import numpy as np

from icldyn.analysis.dynamics.curves import grid, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Trace
from icldyn.dynamics.fits import LogLogFit, context_bins
from icldyn.dynamics.forms import FORMS, binned, cuts, prediction_error
from icldyn.published.paper import SIX

DASHES = ("-", "--", "-.", ":")
REACH = 5  # how far outside the measured losses a form is drawn, as a factor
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
        start, stop = LogLogFit().window(curves.states)
        mean_curve(panel, "measured", curves, Style("truth", weight=1.1), start=start)
        context, loss = binned(curves.values)
        if not (seen := cuts(len(loss))) or not (loss > 0).all():
            panel.legend("measured", ": {:g} bins, too few to fit", len(loss), Trace("the number of bins of context"))
            continue
        cut = seen[len(seen) // 2]
        end = context_bins(start, stop)[cut][0]
        panel.rule(
            "end of the fit shown",
            Trace("the first context that these fits did not see"),
            Style("context", ":", 0.7),
            x=end,
        )
        for index, (name, form) in enumerate(FORMS.items()):
            fitted = form(context[:cut], loss[:cut], context)
            shown = (loss.min() / REACH < fitted) & (fitted < loss.max() * REACH)
            trace = Trace(
                f"the {name} fitted to the mean {curves.quantity} of these states", curves.sources(start, end)
            )
            panel.line(name, context[shown], fitted[shown], trace, Style(f"model:{index}", DASHES[index], 0.9))
            words = "exp of the RMS log error in predicting longer contexts, over fits of every length"
            miss = float(np.exp(prediction_error(form, curves.values)))
            panel.legend(
                name,
                ": misses by ×" + ("{:.2f}" if miss < 10 else "{:,.0f}"),
                miss,
                Trace(words, curves.sources(start, stop)),
            )
        figure.define("misses", "over fits of every length, though only one fit of each form is drawn")
        figure.remark(_FITS)
    return evidence.annotate(figure, evidence.all)


PRODUCTS = [
    Product(
        "forms",
        "Is the loss a power law?",
        "Mean loss in log-spaced bins of context, from 10 on.",
        RunNeeds(("losses",), paper_shows=SIX),
        forms,
    )
]
