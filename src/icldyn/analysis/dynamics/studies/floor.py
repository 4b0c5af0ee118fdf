"""Markov chains against the ideal learner: the form of the loss, its late parts, and the weight of one transition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from icldyn.analysis.dynamics.curves import INTERVAL, loss_panel, over_seeds
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.dynamics.studies.forms import MISS, draw_forms
from icldyn.analysis.intervals import Estimate, jackknife, mean_interval, ratio_of_means
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace, source
from icldyn.arrays import Floats, Ints
from icldyn.dynamics import floor
from icldyn.dynamics.fits import LONGEST_FITTED_CONTEXT, LogLogFit
from icldyn.dynamics.forms import Form, binned, cuts, ideal_over_a_floor, over_a_floor, power_law, prediction_error
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.posteriors import markov_chain
from icldyn.store.runs import Run

IDEAL = "bayes"
IDEAL_FORM = "ideal curve over a floor"
MATCHES = range(floor.LONGEST_MATCH + 1)
# What is measured on each chain's late states. All but the last are squared Hellinger distances.
LATE_PARTS = {
    "bias": "the squared Hellinger distance that the mean error after each symbol accounts for",
    "scatter": "the squared Hellinger distance that is left beside the bias",
    "blend": "the squared Hellinger distance of a blend of unigram and bigram, in the predictor's proportions",
    "way_to_bigram": "the share of the way that the predictions go from the unigram to the bigram",
}


@dataclass(frozen=True)
class Predictor:
    """A language model on its chains or, if ``ideal``, the ideal learner on the same chains."""

    evidence: DynamicsEvidence
    runs: list[Run]
    ideal: bool = False

    @property
    def label(self) -> str:
        return "ideal learner" if self.ideal else self.runs[0].model

    @property
    def colour(self) -> str:
        return self.evidence.look(IDEAL if self.ideal else self.runs[0].model)[1]

    @property
    def symbols(self) -> int:
        return int(self.runs[0].n_states or 0)

    @property
    def late(self) -> slice:
        """The second half of the states that forms are fitted to, so that longer chains can be compared."""
        stop = min(LONGEST_FITTED_CONTEXT, *(run.states for run in self.runs))
        return slice(stop // 2, stop)

    def curves(self) -> Curves:
        return self.evidence.curves(self.runs, "bhattacharyya", IDEAL if self.ideal else None)

    def forms(self) -> dict[str, Form]:
        ideal = partial(ideal_over_a_floor, symbols=self.symbols)
        return {"power law": power_law, "power law over a floor": over_a_floor, IDEAL_FORM: ideal}

    def predictions(self, run: Run, temperature: float = 1) -> Floats:
        """(states, symbols)."""
        if self.ideal:
            return _forecast(self.evidence, run, IDEAL)
        return self.evidence.pdfs(run).probabilities(temperature)[:, : self.symbols]

    def source(self, run: Run, start: int, stop: int) -> str:
        if self.ideal:
            return source(run.baselines[IDEAL], "weights", f"{start}:{stop}")
        return source(run.pdfs, "log_probs/*", f"states {start}:{stop}")


def _forecast(evidence: DynamicsEvidence, run: Run, baseline: str) -> Floats:
    weights = evidence.arrays(run.baselines[baseline], "forecast")["weights"].astype(float)
    return weights / weights.sum(axis=1, keepdims=True)


def _over_chains(values: Floats, words: str, sources: list[str]) -> Measured:
    """Take the mean of the chains that have a value. ``sources`` has one entry for each chain."""
    has_value = np.isfinite(values)
    kept = [entry for entry, keep in zip(sources, has_value, strict=True) if keep]
    estimate = mean_interval(values[has_value]) if kept else Estimate(np.nan)
    return estimate, Trace(f"mean over chains of {words}", kept, values[has_value])


def judge_form(predictor: Predictor, name: str) -> dict[str, Measured]:
    """Measure a form's miss, that miss divided by the ideal curve's, and the floor that it fits to all contexts."""
    curves, forms = predictor.curves(), predictor.forms()
    if not cuts(len(binned(curves.values)[0])):
        return {}
    form, sources = forms[name], curves.sources(*LogLogFit().window(curves.states))

    def log_ratio(losses: Floats) -> float:
        return prediction_error(form, losses) - prediction_error(forms[IDEAL_FORM], losses)

    def limit(losses: Floats) -> float:
        return float(form(*binned(losses), np.array([np.inf]))[0])

    found = {"miss": (jackknife(partial(prediction_error, form), curves.values).exp(), Trace(MISS, sources))}
    if name != IDEAL_FORM:
        words = f"this form's miss, divided by that of the {IDEAL_FORM}; above 1, the ideal curve wins"
        found["miss_ratio"] = jackknife(log_ratio, curves.values).exp(), Trace(words, sources)
    if form is not power_law:
        words = f"the floor of this form, fitted to the mean {curves.quantity} of all these states"
        found["floor"] = jackknife(limit, curves.values), Trace(words, sources)
    return found


def late_parts(predictor: Predictor) -> dict[str, Measured]:
    """Measure the late loss, its ``LATE_PARTS``, and the bias's share of it."""
    late, curves = predictor.late, predictor.curves()
    chains = [_late_parts_of(predictor, run) for run in predictor.runs]
    values = {name: np.array([chain[name] for chain in chains]) for name in LATE_PARTS}
    sources = [predictor.source(run, late.start, late.stop) for run in predictor.runs]
    losses = curves.values[:, late].mean(axis=1)
    found = {"late_loss": _over_chains(losses, curves.quantity, curves.sources(late.start, late.stop))}
    found |= {name: _over_chains(values[name], words, sources) for name, words in LATE_PARTS.items()}
    share = ratio_of_means(np.c_[values["bias"], values["bias"] + values["scatter"]])
    return found | {"bias_share": (share, Trace("the mean bias, divided by the mean of bias plus scatter", sources))}


def _late_parts_of(predictor: Predictor, run: Run) -> dict[str, float]:
    late, series = predictor.late, predictor.evidence.series(run)
    present = series.codes[late.start - 1 : late.stop - 1]
    true = np.asarray(series.transition_matrix)[present]
    predicted = predictor.predictions(run, run.temperature or 1)[late]
    unigram, bigram = (_forecast(predictor.evidence, run, name)[late] for name in ("unigram", "bigram"))
    bias, scatter = floor.bias_and_scatter(predicted, true, present)
    way = floor.way_to_bigram(predicted, unigram, bigram)
    blend = floor.blend_distance(way, unigram, bigram, true)
    return {"bias": bias, "scatter": scatter, "blend": blend, "way_to_bigram": way}


def edit_weights(predictor: Predictor) -> dict[str, Measured]:
    """Measure the edited transition's weight at each match, and its gain from a match of one to the longest.

    There is nothing to measure on chains that were not edited.
    """
    runs = [run for run in predictor.runs if run.extra_stages["edited"]]
    if not runs:
        return {}
    weights = np.array([_weights_of(predictor, run) for run in runs])  # (chains, matches)
    dataset = "codes" if predictor.ideal else "probabilities"
    edited = [source(run.extra_stages["edited"], dataset) for run in runs]
    unedited = [predictor.source(run, run.states // 2, run.states) for run in runs]

    def measured(values: Floats, words: str) -> Measured:
        estimate, trace = _over_chains(values, f"the probability that the edit moves at temperature 1, {words}", edited)
        compared = [entry for entry, value in zip(unedited, values, strict=True) if np.isfinite(value)]
        return estimate, replace(trace, sources=[*trace.sources, *compared])

    found = {f"weight_{match}": measured(weights[:, match], f"where {_matching(match)}") for match in MATCHES}
    words = f"where {_matching(MATCHES[-1])}, minus the same where {_matching(1)}"
    return found | {"weight_gain": measured(weights[:, -1] - weights[:, 1], words)}


def _matching(match: int) -> str:
    return f"the match is {match} or more" if match == MATCHES[-1] else f"the match is {match}"


def _weights_of(predictor: Predictor, run: Run) -> list[float]:
    """Give the mean probability that the edit moves at each match, or NaN where the chain has no such state."""
    codes = predictor.evidence.series(run).codes
    edited = predictor.evidence.arrays(run.extra_stages["edited"], "edited")
    state = int(np.flatnonzero(edited["codes"] != codes)[0])
    old_symbol, new_symbol = int(codes[state]), int(edited["codes"][state])
    states, matches = floor.states_after_edit(codes, state, new_symbol)
    if predictor.ideal:
        after = _ideal_predictions(edited["codes"], predictor.symbols, states)
    else:
        after = edited["probabilities"][states]
    moved = floor.probability_moved(predictor.predictions(run)[states], after, old_symbol, new_symbol)
    return [float(moved[matches == match].mean()) if match in matches else np.nan for match in MATCHES]


def _ideal_predictions(codes: Ints, symbols: int, states: Ints) -> Floats:
    chain = ObservedCodes.of_codes(codes, 1, symbols)
    return np.array([markov_chain(chain.before(state)) for state in states]).reshape(-1, symbols)


def _models(evidence: DynamicsEvidence) -> Iterator[Predictor]:
    return (Predictor(evidence, evidence.runs("markov", model)) for model in evidence.models)


def floor_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    table = Table(["model", "predictor", "form", "quantity", "value", "lo", "hi", "chains"], "value")
    for model in _models(evidence):
        for predictor in (model, replace(model, ideal=True)):
            by_form = {name: judge_form(predictor, name) for name in predictor.forms()}
            by_form[""] = late_parts(predictor) | edit_weights(predictor)
            for form, found in by_form.items():
                about = {"model": model.label, "predictor": IDEAL if predictor.ideal else "model", "form": form}
                for quantity, ((value, lo, hi), trace) in found.items():
                    chains = len(list(trace.parts)) if quantity.startswith("weight") else len(model.runs)
                    table.add(trace, **about, quantity=quantity, value=value, lo=lo, hi=hi, chains=chains)
    return table


def floor_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    models = list(_models(evidence))
    ideal = replace(models[0], ideal=True)
    predictors = [*models, ideal]
    rows = (len(predictors) + 2) // 3  # of curves
    figure = Figure((12.0, 4.4 * (rows + 1)))
    for index, predictor in enumerate(predictors):
        name = "Control: the ideal learner" if predictor.ideal else predictor.label
        place = {"row": index // 3, "column": index % 3, "share": "loss", "legend": "below"}
        draw_forms(loss_panel(figure, name, "bhattacharyya", **place), predictor.curves(), predictor.forms())
    _draw_late_parts(figure, predictors, rows)
    edited = [predictor for predictor in predictors if predictor.runs[0].extra_stages["edited"]]
    if edited:
        across = f"Symbols before it that match the\npresent context ({MATCHES[-1]} is {MATCHES[-1]} or more)"
        place = {"row": rows, "column": 2, "integer_ticks": "x", "legend": "upper left"}
        panel = figure.panel("The weight of one past transition", across, "Probability moved by editing it", **place)
        for predictor in edited:
            _draw_weights(panel, predictor)
    return evidence.annotate(figure, evidence.all)


def _draw_late_parts(figure: Figure, predictors: list[Predictor], row: int) -> None:
    names = {"scatter": "scatter", "bias": "bias", "blend": "blend's loss"}
    labels = [name for name in names.values() for _ in predictors]
    parts = figure.panel(
        "The late loss is scatter plus bias",
        "Squared Hellinger distance",
        "",
        row=row,
        xlog=True,
        categories=labels,
        legend="below",
    )
    ways = figure.panel(
        "The blend nearest to the predictions",
        "Share of the way from the\nunigram (0) to the bigram (1)",
        "",
        row=row,
        column=1,
        categories=[predictor.label for predictor in predictors],
        legend="none",
    )
    for end, name in enumerate(("unigram", "bigram")):
        ways.rule(name, Trace(f"where the {name} stands"), Style("context", ":", 0.7), x=end)
    for index, predictor in enumerate(predictors):
        found, style = late_parts(predictor), Style(predictor.colour)
        for group, name in enumerate(names):
            estimate, trace = found[name]
            category, shown = group * len(predictors) + index, over_seeds(estimate, len(predictor.runs))
            parts.whiskers(f"{predictor.label}: {name}", category, shown, trace, replace(style, legend=predictor.label))
        estimate, trace = found["way_to_bigram"]
        ways.whiskers(predictor.label, index, over_seeds(estimate, len(predictor.runs)), trace, style)


def _draw_weights(panel: Panel, predictor: Predictor) -> None:
    found = edit_weights(predictor)
    measured = [found[f"weight_{match}"] for match in MATCHES]
    estimates = [over_seeds(estimate, len(list(trace.parts))) for estimate, trace in measured]
    traces = [trace for _, trace in measured]
    panel.band(predictor.label, MATCHES, estimates, traces, Style(predictor.colour), INTERVAL)


_NEEDS = RunNeeds(
    ("series", "pdfs", "losses", "baselines", "baseline_losses"),
    ("markov",),
    scope="all",
    extra_stages=("edited",),
    baseline=IDEAL,
    summarises=True,
)

PRODUCTS = [
    Product(
        "floor",
        "Markov chains: is there a floor under the loss, and what is it made of?",
        "The ideal curve is a multiple of the ideal learner's loss. That learner is shown on the first model's "
        "chains. The late loss is the mean over the second half of the first 1,000 states, or of all if there are "
        "fewer. Bias is the part of it that is the same after every occurrence of a symbol, and scatter is the rest. "
        "The blend is the mixture of the unigram and the bigram that is nearest to the predictions.",
        _NEEDS,
        floor_figure,
    ),
    Product(
        "floor_measures",
        "Markov chains: the form of the loss, its late parts, and the weight of one transition",
        "Each model, and the ideal learner on the same chains. A weight is the probability that an edit of one past "
        "transition moves, by the number of symbols before it that match the present ones. Intervals are 95%, over "
        "chains.",
        _NEEDS,
        floor_table,
        path="floor.csv",
        comes_with="floor",
    ),
]
