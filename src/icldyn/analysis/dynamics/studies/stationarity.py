"""Whether each system settles into a stationary distribution, or drifts.

The paper gives drift as the reason why some losses level off. If a system has settled, the two halves of a series have
nearly the same histogram.
"""

import numpy as np

from icldyn.analysis.dynamics.curves import grid
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.serialisation import HIGH, LOW
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import PAPER_SYSTEMS, SYSTEMS, stationary_distribution
from icldyn.store.runs import Run

HISTOGRAM_BINS = 10  # for a series of values; a series of symbols has one bin for each symbol
BAR_WIDTH = 0.9  # as a share of a bin's width


def _histogram_bins(series: Series) -> tuple[Floats, Floats]:
    """Give the bins' edges on the scaled axis, and the x at which each bin's bar is drawn."""
    if series.symbols:
        edges = series.scale.apply(np.arange(series.symbols + 1) - 0.5)
        return edges, np.arange(series.symbols, dtype=float)
    edges = np.linspace(LOW, HIGH, HISTOGRAM_BINS + 1)
    return edges, (edges[1:] + edges[:-1]) / 2


def _histogram(series: Series, start: int, stop: int, edges: Floats) -> Floats:
    """Give the share of a range of states that lies in each bin. Only the first variable counts."""
    first_variable = series.scaled[start:stop].reshape(stop - start, -1)[:, 0]
    counts, _ = np.histogram(first_variable, edges)
    return counts / (stop - start)


def _draw_halves(panel: Panel, evidence: DynamicsEvidence, runs: list[Run]) -> None:
    """Draw the histograms of the first series' two halves. The legend says how much they differ, over all series."""
    run = runs[0]
    all_series = [evidence.series(seed_run) for seed_run in runs]
    edges, centres = _histogram_bins(all_series[0])
    widths = np.full(len(centres), BAR_WIDTH * (centres[1] - centres[0]))
    middle = run.states // 2

    def draw_half(name: str, start: int, stop: int, colour: str) -> Floats:
        """Draw one half of the first series, and return that half's histogram for all series, (series, bins)."""
        shares = np.array([_histogram(series, start, stop, edges) for series in all_series])
        sources = [source(run.series, "values", f"{start}:{stop}")]
        trace = Trace("the share of these states that lie in this bin", sources)
        panel.bars(name, centres, shares[0], widths, trace, Style(colour, opacity=0.55))
        return shares

    first_halves = draw_half("first half", 0, middle, "context")
    second_halves = draw_half("second half", middle, run.states, evidence.colour(run.system))
    distances = np.abs(first_halves - second_halves).sum(axis=1) / 2
    words = "mean over series of the total variation distance between the histograms of the two halves"
    trace = Trace(words, [source(seed_run.series, "values") for seed_run in runs], distances)
    panel.legend(
        "second half",
        " (overlap is darker)\nmean of all series: halves differ by {:.0%}",
        float(distances.mean()),
        trace,
    )

    matrix = all_series[0].transition_matrix
    if matrix is not None:
        words = "the stationary distribution: the transition matrix's left eigenvector for the eigenvalue 1"
        trace = Trace(words, [source(run.series, "transition_matrix")])
        panel.points(
            "stationary distribution", centres, stationary_distribution(matrix), trace, Style("truth", weight=1.3)
        )


def stationarity_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot the histograms of the two halves of a series, with a panel for each system."""
    systems = evidence.systems()
    figure, places = grid(len(systems), 3.3, 3.1)
    for system, place in zip(systems, places, strict=True):
        runs = evidence.runs(system)
        title = evidence.title(system)
        if system in PAPER_SYSTEMS and not SYSTEMS[system].stationary:
            title += " (drifts)"
        has_symbols = bool(evidence.series(runs[0]).symbols)
        if has_symbols:
            axis = "Symbol"
        elif runs[0].variables > 1:
            axis = "Variable 0 (scaled)"
        else:
            axis = "Value (scaled)"
        integer_ticks = "x" if has_symbols else ""
        panel = figure.panel(title, axis, "Share of states", integer_ticks=integer_ticks, legend="below", **place)
        _draw_halves(panel, evidence, runs)
    return evidence.annotate(figure, evidence.all)


PRODUCTS = [
    Product(
        "stationarity",
        "Does a system settle or drift? Histograms of the two halves of one series",
        "The bars are of each system's first series. The two halves agree if the system has settled into a stationary "
        "law. The legend says how much the halves differ: it gives their total variation distance, averaged over all "
        "series. A system is marked “drifts” if the paper says that it has no stationary distribution.",
        RunNeeds(("series",)),
        stationarity_figure,
    )
]
