"""The model's joint density of two variables after more and more context, beside the true density."""

import numpy as np

from icldyn.analysis.dynamics.curves import grid
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.joint_laws import joint_truth
from icldyn.dynamics.losses import SMALLEST
from icldyn.dynamics.series import Series

AXIS_LENGTH = 10  # scaled values lie from 0 to 10
DRAWN_RANGE = (1, 9)  # the part of each axis that the maps show
LABEL_POSITION = (5, 8.5)
MOST_CELLS = 50  # across an axis; finer cells are merged
ELLIPSE_POINTS = 41
# A normal law of two variables has 10% of its probability outside this radius, in standard deviations.
ELLIPSE_RADIUS = (-2 * np.log(0.1)) ** 0.5


def _true_ellipse(series: Series, state: int) -> tuple[Floats, Floats]:
    """Give the x and y of the ellipse that holds 90% of the true law of ``state``, which must be the last state.

    The series stores the second variable's law given the first variable's observed value. ``series.slope`` says how
    the mean of that law moves with the first variable.
    """
    assert series.slope is not None
    mean_x, mean_y = series.law.mean[-2:]  # the law has one entry for each variable of each state
    sigma_x, sigma_y = series.law.sigma[-2:]
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS)
    x = mean_x + ELLIPSE_RADIUS * sigma_x * np.cos(angles)
    y = mean_y + series.slope[state] * (x - series.scaled[state, 0]) + ELLIPSE_RADIUS * sigma_y * np.sin(angles)
    return x, y


def _merge_cells(mass: Floats, cells: int) -> Floats:
    """Sum a square array of probabilities in blocks, so that the result is (cells, cells)."""
    block = len(mass) // cells
    return mass.reshape(cells, block, cells, block).sum(axis=(1, 3))


def _draw_density(panel: Panel, mass: Floats, sources: list[str]) -> None:
    """Draw the probabilities of square cells, (cells, cells), as a map of density."""
    cells = len(mass)
    centres = (np.arange(cells) + 0.5) * AXIS_LENGTH / cells
    low, high = DRAWN_RANGE
    drawn = np.flatnonzero((centres > low) & (centres < high))
    trace = Trace("the probability of this cell, divided by its area", sources)
    for x in drawn:
        for y in drawn:
            panel.cell(centres[x], centres[y], mass[x, y] * (cells / AXIS_LENGTH) ** 2, trace)


def joint_density_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Map the model's prediction of one series' last state at each stored context, and then the true law."""
    (run,) = evidence.all
    series = evidence.series(run)
    stored = evidence.arrays(run.joint, "joint")
    state = run.states - 1
    cells = min(stored["mass"].shape[1], MOST_CELLS)
    truth = joint_truth(series, state, cells)
    truth_sources = [source(run.series, name, state) for name in ("truth/mean", "truth/sigma", "slope", "values")]
    ellipse_x, ellipse_y = _true_ellipse(series, state)
    figure, places = grid(len(stored["contexts"]) + 1, 2.9, 2.9)

    def add_map(title: str, place: dict[str, int], mass: Floats, sources: list[str]) -> Panel:
        panel = figure.panel(
            title,
            "Variable 0 (scaled)",
            "Variable 1 (scaled)" if place["column"] == 0 else "",
            share="density",
            colourbar="Probability density",
            colour_root=True,
            legend="figure",
            **place,
        )
        _draw_density(panel, mass, sources)
        trace = Trace("the ellipse that holds the likeliest 90% of the true law", truth_sources)
        panel.line("90% of the true law lies inside", ellipse_x, ellipse_y, trace, Style("cyan", weight=0.6))
        return panel

    for row, context in enumerate(stored["contexts"]):
        mass = _merge_cells(stored["mass"][row].astype(float), cells)
        sources = [source(run.joint, "mass", row)]
        panel = add_map(f"Model, with a context of {context}", places[row], mass, sources)
        overlap = np.sqrt(mass * truth / truth.sum()).sum()
        distance = -np.log(max(overlap, SMALLEST))
        trace = Trace("Bhattacharyya distance from the true law, on these cells", sources + truth_sources)
        panel.label(*LABEL_POSITION, "loss (Bhattacharyya distance) {:.2f}", distance, trace)
    add_map("True law", places[-1], truth, truth_sources)

    evidence.annotate(figure, [run])
    figure.note(evidence.title(run.system), None, Trace("the name of the system"))
    figure.note(", state {:g}", state, Trace("the state that is predicted, counted from 0"))
    return figure


PRODUCTS = [
    Product(
        "joint_density",
        "The predicted joint density of two variables, after more and more context",
        "Every panel predicts the same state. The model reads only the given number of states before it. The loss is "
        "the Bhattacharyya distance from the true law. This is a single example; the figure curves shows the mean "
        "loss over all series.",
        RunNeeds(("series", "losses", "joint"), scope="own", having=("joint",), hint="a noisy system of two variables"),
        joint_density_figure,
    )
]
