"""Whether the loss is a power law of the context.

Each *form*, such as a power law or an exponential, is fitted to the loss at short contexts, and then predicts the loss
at longer contexts. A form's *miss* is the typical factor by which that prediction is wrong, so a perfect form has 1.
"""

import numpy as np

from icldyn.analysis.dynamics.curves import grid, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace
from icldyn.dynamics.fits import LogLogFit, context_bins
from icldyn.dynamics.forms import FORMS, Form, binned, cuts, prediction_error
from icldyn.published.paper import FIGURE_1_SYSTEMS

# The colour and the dash of each form in turn. The figure floor shows models too, so these are not the first models'.
FORM_LINES = (("#AA4499", "-"), ("#44AA99", "--"), ("#999933", "-."), ("#CC6677", ":"))
REACH = 5  # a fit is drawn only where it is within this factor of the range of the measured losses
MISS = (
    "the typical factor by which this form misses the loss at contexts longer than those it was fitted to: the "
    "exponential of the root mean square (RMS) log error, over fits of several lengths"
)
_FITS = (
    "Each form is fitted to the mean loss at short contexts, and predicts the loss at longer contexts. The legend "
    "gives the typical factor by which that prediction misses; ×1 would be perfect. The factor is averaged over fits "
    "of several lengths, although only one fit of each form is drawn. A floor is a constant at which a curve "
    "levels off."
)


def forms_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot each system's mean loss with a fit of each form."""
    systems = evidence.systems()
    figure, places = grid(len(systems), 3.3, 3.9)
    for system, place in zip(systems, places, strict=True):
        curves = evidence.curves(evidence.runs(system), evidence.loss(system))
        panel = loss_panel(figure, evidence.title(system), curves.quantity, legend="below", **place)
        draw_forms(panel, curves, FORMS)
    return evidence.annotate(figure, evidence.all)


def draw_forms(panel: Panel, curves: Curves, forms: dict[str, Form]) -> None:
    """Draw the mean loss, and one fit of each form to the shorter contexts. The legend gives each form's miss."""
    start, stop = LogLogFit().window(curves.states)
    mean_curve(panel, "measured", curves, Style("truth", weight=1.1), start=start)
    contexts, losses = binned(curves.values)
    fit_lengths = cuts(len(losses))  # how many of the first bins each fit sees: half of them, two more, and so on
    if not fit_lengths or not (losses > 0).all():
        panel.legend("measured", ": {:g} bins, too few to fit", len(losses), Trace("the number of bins of context"))
        return
    fit_length = fit_lengths[len(fit_lengths) // 2]
    fit_end, _ = context_bins(start, stop)[fit_length]
    end_trace = Trace("the first context that the drawn fits did not see")
    end_style = Style(
        "context", ":", 0.7, legend="fitted up to here, then extrapolated\n(misses average several such cuts)"
    )
    panel.reference_line("fitted up to here, then extrapolated", end_trace, end_style, x=fit_end)
    for (name, form), (colour, dash) in zip(forms.items(), FORM_LINES, strict=False):
        fitted = form(contexts[:fit_length], losses[:fit_length], contexts)
        is_shown = (losses.min() / REACH < fitted) & (fitted < losses.max() * REACH)
        label = name.replace("over a floor", "+ floor")  # the name itself is too long for a panel's legend
        words = f"the {name}, fitted to the mean {curves.description} at these states"
        trace = Trace(words, curves.sources(start, fit_end))
        panel.line(name, contexts[is_shown], fitted[is_shown], trace, Style(colour, dash, legend=label))
        miss = float(np.exp(prediction_error(form, curves.values)))
        text = ": misses by ×{:.2f}" if miss < 10 else ": misses by ×{:,.0f}"
        panel.legend(name, text, miss, Trace(MISS, curves.sources(start, stop)))
    panel.figure.remark(_FITS)


PRODUCTS = [
    Product(
        "forms",
        "Is the loss a power law? Four curves fitted to short contexts",
        "The measured loss is the mean over series, in log-spaced bins of context from 10 states on.",
        RunNeeds(("losses",), paper_shows=FIGURE_1_SYSTEMS),
        forms_figure,
    )
]
