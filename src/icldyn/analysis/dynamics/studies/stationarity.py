"""Whether each system settles into a stationary law or drifts: the paper's reason why some losses level off."""

import numpy as np

from icldyn.analysis.dynamics.curves import grid
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.dynamics.serialisation import HIGH, LOW
from icldyn.dynamics.systems import PAPER_SYSTEMS, SYSTEMS, stationary_distribution
from icldyn.store.runs import Run


def _halves(panel: Panel, evidence: DynamicsEvidence, runs: list[Run]) -> None:
    """Where the first series spends each half of its length, and how far apart the halves are over all seeds."""
    series = [evidence.series(run) for run in runs]
    matrix, middle = series[0].transition_matrix, runs[0].states // 2
    symbols = series[0].symbols
    edges = series[0].scale.apply(np.arange(symbols + 1) - 0.5) if symbols else np.linspace(LOW, HIGH, 11)
    centres = np.arange(symbols, dtype=float) if symbols else (edges[1:] + edges[:-1]) / 2
    halves = {"first half": (0, middle), "second half": (middle, runs[0].states)}
    shares = np.array(
        [
            [
                np.histogram(trajectory.scaled[a:b].reshape(b - a, -1)[:, 0], edges)[0] / (b - a)
                for a, b in halves.values()
            ]
            for trajectory in series
        ]
    )
    for (name, (start, stop)), share, colour in zip(
        halves.items(), shares[0], ("context", evidence.colour(runs[0].system)), strict=True
    ):
        trace = Trace("the share of these states in this bin", [source(runs[0].series, "values", f"{start}:{stop}")])
        panel.bars(
            name,
            centres,
            share,
            np.full(len(centres), 0.9 * (centres[1] - centres[0])),
            trace,
            Style(colour, opacity=0.55),
        )
    apart = np.abs(shares[:, 0] - shares[:, 1]).sum(axis=1) / 2
    words = "mean over seeds of the total variation between the two halves' histograms"
    trace = Trace(words, [source(run.series, "values") for run in runs], apart)
    panel.legend("second half", " (mean distance {:.2f})", float(apart.mean()), trace)
    if matrix is not None:
        trace = Trace("the left eigenvector for eigenvalue 1", [source(runs[0].series, "transition_matrix")])
        panel.points("stationary law", centres, stationary_distribution(matrix), trace, Style("truth", weight=1.3))


def stationarity(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    systems = evidence.systems()
    figure, places = grid(len(systems), 3.2, 3.1)
    for system, place in zip(systems, places, strict=True):
        said_to_drift = system in PAPER_SYSTEMS and not SYSTEMS[system].stationary
        name = evidence.title(system) + " (said to drift)" * said_to_drift
        run = evidence.runs(system)[0]
        axis, ticks = (
            ("Symbol", "x")
            if evidence.series(run).symbols
            else (f"{'Variable 0' if run.variables > 1 else 'Value'} (scaled)", "")
        )
        panel = figure.panel(name, axis, "Share of time steps", integer_ticks=ticks, legend="below", **place)
        _halves(panel, evidence, evidence.runs(system))
    text = "bars: the first series · distance: total variation between the halves, over all seeds"
    figure.note(text, None, Trace("what the bars and distances are"))
    return evidence.annotate(figure, evidence.all)


PRODUCTS = [
    Product(
        "stationarity",
        "Stationary laws and drift",
        "Histograms of the two halves of each system's first series. They agree where there is a stationary law. The "
        "distance is their total variation, averaged over seeds.",
        RunNeeds(("series",)),
        stationarity,
    )
]
