"""Markov chains: Figures 2 and 12."""

import math

import numpy as np

from icldyn.analysis.dynamics.curves import FEWEST_FOR_A_BAND, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.settings import Example, model_label
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.arrays import Floats, Ints
from icldyn.errors import InputError
from icldyn.store.runs import Run

MOST_LABELLED_SYMBOLS = 6  # a larger matrix has no room for a number in each cell
STATES_SHOWN = 30
BAR_WIDTH = 0.7

FEWEST_SYMBOLS, MOST_SYMBOLS = 4, 10  # the paper's range, which the colour scale covers
# Before a context of 10, the loss is so noisy that it hides the later differences. Only a short series shows that part.
FIRST_CONTEXT = 10
SHORT_SERIES = 100


def chain_and_prediction(evidence: DynamicsEvidence, example: Example) -> Figure:
    """Draw one chain's transition matrix, the end of its series, and the model's prediction of the next symbol."""
    run = evidence.example("markov", example.series)
    series = evidence.series(run)
    state = example.state_in(run.states)
    if state == 0:
        raise InputError("figure_settings.dyn02.state must be at least 1: state 0 follows no other")
    matrix = np.asarray(series.transition_matrix)
    previous_symbol = int(series.codes[state - 1])

    figure = Figure((10.0, 3.6))
    _draw_matrix(figure, run, matrix)
    _draw_prompt(figure, run, series.codes, state)

    name = f"Prediction for step {state}, after symbol {previous_symbol}"
    panel = figure.panel(name, "Next symbol", "Probability", column=2, integer_ticks="x", legend="figure")
    symbols = range(len(matrix))
    predicted = evidence.pdfs(run).probabilities()[state, : len(matrix)]
    traces = [_prediction_trace(run, state, symbol) for symbol in symbols]
    style = Style("model", opacity=0.7, legend="the model's prediction")
    panel.bars("learned", symbols, predicted, np.full(len(matrix), BAR_WIDTH), traces, style)
    traces = [_transition_trace(run, previous_symbol, symbol) for symbol in symbols]
    style = Style("truth", weight=1.5, legend="true law (the matrix's row for the last symbol)")
    panel.points("true", symbols, matrix[previous_symbol], traces, style)
    return evidence.annotate(figure, [run])


def _draw_matrix(figure: Figure, run: Run, matrix: Floats) -> None:
    options = {"colourbar": "Probability", "downward": True, "integer_ticks": "xy"}
    panel = figure.panel("True transition matrix", "Next symbol", "Current symbol", **options)
    for row, column in np.ndindex(matrix.shape):
        probability = float(matrix[row, column])
        trace = _transition_trace(run, row, column)
        panel.cell(column, row, probability, trace)
        if len(matrix) <= MOST_LABELLED_SYMBOLS:
            panel.label(column, row, "{:.2f}", probability, trace)


def _draw_prompt(figure: Figure, run: Run, symbols: Ints, stop: int) -> None:
    """Draw the last states that the model read before the state ``stop``."""
    options = {"column": 1, "integer_ticks": "xy", "legend": "none"}
    panel = figure.panel("The last states that the model read", "Time step", "Symbol", **options)
    states = range(max(stop - STATES_SHOWN, 0), stop)
    traces = [Trace("the state", [source(run.series, "codes", state)]) for state in states]
    panel.line("chain", states, symbols[states], traces, Style("context", weight=0.5))
    panel.points("states", states, symbols[states], traces, Style("context"))


def _transition_trace(run: Run, symbol: int, next_symbol: int) -> Trace:
    return Trace("the transition probability", [source(run.series, "transition_matrix", f"{symbol},{next_symbol}")])


def _prediction_trace(run: Run, state: int, symbol: int) -> Trace:
    if run.digits == 1:
        stored = source(run.pdfs, "log_probs/0", f"{state},{symbol}")
    else:  # with more than ten symbols, a symbol's probability is a product over its digits
        stored = source(run.pdfs, "log_probs/*", f"states {state}:{state + 1}")
    return Trace("the softmax over the allowed symbols", [stored])


def losses_by_size(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Draw the mean loss on chains of each number of symbols, with a panel for each model."""
    models = evidence.models
    width = 7.2 if len(models) == 1 else 10.0
    figure = Figure((width, 1.4 + 3.4 * math.ceil(len(models) / 2)))
    for index, model in enumerate(models):
        place = {"row": index // 2, "column": index % 2}
        panel = loss_panel(figure, model_label(model), "bhattacharyya", share="loss", legend="figure", **place)
        _draw_sizes(panel, evidence, model)
    return evidence.annotate(figure, evidence.all)


def _draw_sizes(panel: Panel, evidence: DynamicsEvidence, model: str) -> None:
    # The panels share a legend, so the colour scale and the first context depend on all models' runs.
    most_symbols = max(MOST_SYMBOLS, *(run.n_states for run in evidence.all if run.n_states))
    start = FIRST_CONTEXT if min(run.states for run in evidence.all) >= SHORT_SERIES else 1
    chains = evidence.chains(model)
    banded = set.intersection(*(_sizes_with_band(evidence.chains(each)) for each in evidence.models))
    for size, runs in chains.items():
        shade = max(size - FEWEST_SYMBOLS, 0) / (most_symbols - FEWEST_SYMBOLS)
        curves = evidence.curves(runs, "bhattacharyya")
        has_band = size in (min(chains), max(chains))
        name = f"{size} symbols"
        legend = f"{name} (with band)" if size in banded else name
        mean_curve(panel, name, curves, Style(shade, legend=legend), band=has_band, start=start)

    label = model_label(model)
    if len(chains) > 2:
        panel.figure.remark("Only the smallest and the largest chains have a band.", panel=label, kind="band_lo")
    single = [str(size) for size, runs in chains.items() if len(runs) == 1]
    if single:
        panel.figure.remark(f"{label} has only one series for each of these numbers of symbols: {', '.join(single)}.")


def _sizes_with_band(chains: dict[int, list[Run]]) -> set[int]:
    """Give the smallest and the largest number of symbols, each if it has enough series for a band."""
    ends = sorted(chains)[:1] + sorted(chains)[-1:]
    return {size for size in ends if len(chains[size]) >= FEWEST_FOR_A_BAND}


PRODUCTS = [
    Product(
        "dyn02",
        "Markov chain: the true transition law, and the model's prediction of the next symbol",
        "A series is drawn from a random transition matrix. The model reads the series and never sees the matrix. A "
        "perfect prediction would equal the matrix's row for the last symbol that the model read.",
        RunNeeds(("series", "pdfs"), ("markov",)),
        chain_and_prediction,
        Example(),
    ),
    Product(
        "dyn12",
        "Markov chains: loss against context length, by the chain's number of symbols",
        "Each curve is one model's mean loss on chains with one number of symbols, which the paper calls the number of "
        "states. The more symbols a chain has, the more transition probabilities there are to learn.",
        RunNeeds(("losses",), ("markov",), "all", sizes=True),
        losses_by_size,
    ),
]
