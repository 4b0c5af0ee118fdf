"""The model's joint density of two variables after more and more context, beside the true one."""

import numpy as np

from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Trace, source
from icldyn.dynamics.joint_laws import joint_truth
from icldyn.dynamics.losses import SMALLEST

MOST_CELLS, SHOWN = 50, (1, 9)  # across an axis; and the part of it that is drawn
ELLIPSE = (-2 * np.log(0.1)) ** 0.5  # in standard deviations, for 90% of a normal law of two variables


def joint_density(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    (run,) = evidence.all
    series, stored, state = evidence.series(run), evidence.arrays(run.joint, "joint"), run.states - 1
    cells = min(fine := stored["mass"].shape[1], MOST_CELLS)
    block, centres, truth = fine // cells, (np.arange(cells) + 0.5) * 10 / cells, joint_truth(series, state, cells)
    true = [source(run.series, name, state) for name in ("truth/mean", "truth/sigma", "slope", "values")]
    maps = {
        f"Context {context}": (
            mass.reshape(cells, block, cells, block).sum(axis=(1, 3)),
            [source(run.joint, "mass", row)],
        )
        for row, (context, mass) in enumerate(zip(stored["contexts"], stored["mass"].astype(float), strict=True))
    } | {"True law": (truth, true)}

    assert series.slope is not None
    mean, sigma, angles = series.law.mean[-2:], series.law.sigma[-2:], np.linspace(0, 2 * np.pi, 41)
    across = mean[0] + ELLIPSE * sigma[0] * np.cos(angles)
    up = mean[1] + series.slope[state] * (across - series.scaled[state, 0]) + ELLIPSE * sigma[1] * np.sin(angles)

    figure, shown = Figure((1.4 + 2.5 * len(maps), 3.6)), np.flatnonzero((centres > SHOWN[0]) & (centres < SHOWN[1]))
    for column, (name, (mass, sources)) in enumerate(maps.items()):
        options = {"column": column, "share": "density", "colourbar": "Probability density", "legend": "none"}
        panel = figure.panel(
            name, "Variable 0 (scaled)", "Variable 1 (scaled)" * (column == 0), colour_root=True, **options
        )
        trace = Trace("the probability of this cell, over its area", sources)
        for x, y in ((x, y) for x in shown for y in shown):
            panel.cell(centres[x], centres[y], mass[x, y] * (cells / 10) ** 2, trace)
        panel.line(
            "true 90%", across, up, Trace("the edge of the true law's likeliest 90%", true), Style("cyan", weight=0.6)
        )
        if mass is not truth:
            distance = -np.log(max(np.sqrt(mass * truth / truth.sum()).sum(), SMALLEST))
            panel.label(
                5, 8.5, "distance {:.2f}", distance, Trace("Bhattacharyya distance on the cells", sources + true)
            )
    evidence.annotate(figure, [run])
    figure.note(evidence.title(run.system), None, Trace("by name"))
    figure.note(", step {:g}", state, Trace("the state shown"))
    figure.define("ellipses", "the true law's likeliest 90%")
    return figure


PRODUCTS = [
    Product(
        "joint_density",
        "The joint density of two variables, after more and more context",
        "Every panel is of the same state, and the model reads only so many states before it. The distance is "
        "Bhattacharyya's, from the true law. It is one example, so the figure curves is the evidence.",
        RunNeeds(("series", "losses", "joint"), scope="own", having=("joint",), hint="a noisy system of two variables"),
        joint_density,
    )
]
