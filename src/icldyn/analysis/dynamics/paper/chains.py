"""Markov chains: Figures 2 and 12."""

import numpy as np

from icldyn.analysis.dynamics.curves import count_seeds, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.settings import Example
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Trace, source
from icldyn.errors import InputError


def method(evidence: DynamicsEvidence, example: Example) -> Figure:
    run, figure = evidence.example("markov", example.series), Figure((10.0, 3.4))
    series, state = evidence.series(run), example.state_in(run.states)
    if state == 0:
        raise InputError("figure_settings.dyn02.state must be at least 1: state 0 follows no other")
    matrix, last = np.asarray(series.transition_matrix), int(series.codes[state - 1])

    def entry(i: int, j: int) -> Trace:
        return Trace("the transition probability", [source(run.series, "transition_matrix", f"{i},{j}")])

    def stored(symbol: int) -> tuple[str, str]:
        return (
            ("log_probs/0", f"{state},{symbol}") if run.digits == 1 else ("log_probs/*", f"states {state}:{state + 1}")
        )

    rules = figure.panel("Transition matrix", "To", "From", colourbar="Probability", downward=True, integer_ticks="xy")
    for (i, j), probability in np.ndenumerate(matrix):
        rules.cell(j, i, probability, entry(i, j))
        if len(matrix) <= 6:
            rules.label(j, i, "{:.2f}", probability, entry(i, j))

    chain = figure.panel("The end of the prompt", "Time step", "Symbol", column=1, integer_ticks="xy", legend="none")
    shown = range(max(state - 30, 0), state)
    traces = [Trace("the state", [source(run.series, "codes", t)]) for t in shown]
    chain.line("chain", shown, series.codes[shown], traces, Style("context", weight=0.5))
    chain.points("states", shown, series.codes[shown], traces, Style("markov"))

    row = figure.panel(f"Step {state}, after symbol {last}", "Next symbol", "Probability", column=2, integer_ticks="x")
    symbols, widths = np.arange(len(matrix)), np.full(len(matrix), 0.7)
    words = "the softmax over the allowed symbols"
    traces = [Trace(words, [source(run.pdfs, *stored(int(j)))]) for j in symbols]
    learned = evidence.pdfs(run).probabilities()[state, : len(matrix)]
    row.bars("learned", symbols, learned, widths, traces, Style("model", opacity=0.7))
    row.points("true", symbols, matrix[last], [entry(last, int(j)) for j in symbols], Style("truth", weight=1.5))
    return evidence.annotate(figure, [run])


def sizes(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    models = evidence.models
    figure = Figure((1.6 + 4.2 * min(len(models), 2), 0.8 + 4.2 * ((len(models) + 1) // 2)))
    for index, model in enumerate(models):
        place = {"row": index // 2, "column": index % 2, "share": "loss", "legend": "below"}
        panel = loss_panel(figure, model, "bhattacharyya", **place)
        chains = evidence.chains(model)
        for size, runs in chains.items():
            curves, style = evidence.curves(runs, "bhattacharyya"), Style(max(size - 4, 0) / max(max(chains) - 4, 6))
            mean_curve(panel, f"{size} symbols", curves, style, band=size in (min(chains), max(chains)))
            count_seeds(panel, f"{size} symbols", curves)
        if len(chains) > 2:
            figure.remark("Only the fewest and the most symbols are given a band.", panel=model, kind="band_lo")
    return evidence.annotate(figure, evidence.all)


PRODUCTS = [
    Product(
        "dyn02",
        "Reading a Markov chain's transition rule out of the model",
        "A random transition matrix, the chain drawn from it, and the row that the model predicts after that chain.",
        RunNeeds(("series", "pdfs"), ("markov",)),
        method,
        Example(),
    ),
    Product(
        "dyn12",
        "Markov chains: loss by the number of symbols",
        "Mean loss by the number of symbols that a chain has, which the paper calls its number of states.",
        RunNeeds(("losses",), ("markov",), "all", sizes=True),
        sizes,
    ),
]
