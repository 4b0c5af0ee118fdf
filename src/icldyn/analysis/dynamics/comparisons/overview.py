"""A user's system at a glance: its series, one prediction, and the loss beside the baselines."""

from icldyn.analysis.dynamics.curves import ALONE, add_exponent, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.paper.baselines import against_baselines
from icldyn.analysis.dynamics.paper.predictions import AXIS, WHOLE, ExampleRun
from icldyn.analysis.dynamics.settings import Example
from icldyn.analysis.product import Product, RunNeeds
from icldyn.analysis.table import Figure, Style

# How many of the latest states the top panel shows. More symbols than this could not be told apart.
SYMBOLS_SHOWN = 100
VALUES_SHOWN = 1000


def overview(evidence: DynamicsEvidence, example: Example) -> Figure:
    """Draw one series above. Below, draw the prediction of one of its states, and the loss against context."""
    (system,) = evidence.systems()
    views = evidence.split(lambda run: run.view)
    figure = Figure((9.6, 8.0))
    shown = ExampleRun(views["joint"], system, example)
    length = SYMBOLS_SHOWN if shown.run.n_states else VALUES_SHOWN
    shown.history(figure, range(shown.state, shown.state + 1), span=2, length=length)
    _draw_prediction(figure, shown)

    loss = evidence.loss(system)
    panel = loss_panel(figure, evidence.title(system), loss, row=1, column=1, legend="below")
    if "alone" in views:
        name = "language model, alone"
        curves = evidence.curves(views["alone"].all, loss)
        mean_curve(panel, name, curves, Style("model", "--", 1.2), band=False)
        add_exponent(panel, name, curves, views["alone"].all)
        figure.remark(ALONE)
    against_baselines(panel, views["joint"], system, exponents=True)
    return evidence.annotate(figure, views["joint"].all)


def _draw_prediction(figure: Figure, shown: ExampleRun) -> None:
    """Draw the model's distribution of one state beside the true law. Of several variables, the last is drawn."""
    title = f"The model's prediction of step {shown.state}"
    if shown.run.variables > 1:
        title += f", variable {shown.run.variables - 1}"
    if shown.run.n_states:
        panel = figure.panel(title, "Next symbol", "Probability", row=1, legend="below", integer_ticks="x")
        shown.symbols(panel, shown.state)
    else:
        panel = figure.panel(title, AXIS, "Probability density", row=1, legend="below")
        shown.density(panel, shown.state, temperature=1.0, window=WHOLE, by_depth=False)
        shown.truth(panel, shown.state, WHOLE)


PRODUCTS = [
    Product(
        "system",
        "Your own system: one series, one prediction, and the loss against context length",
        "The top panel shows one series. The lower left panel compares the model's prediction of the marked step with "
        "the true law. The lower right panel shows the mean loss of the model and of the forecasters.",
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
