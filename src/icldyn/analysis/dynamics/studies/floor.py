"""Why a model's loss on Markov chains stays above the ideal learner's.

The *ideal learner*, the baseline ``bayes``, knows that the series is a Markov chain, and infers its transition matrix.
The *ideal curve* is a multiple of that learner's expected loss. A *floor* is a constant at which a curve levels off.

Three things are measured, for each model and, as a control, for the ideal learner on the same chains:

- which form of curve best extrapolates the loss (see ``forms``);
- the parts of the late loss: a bias and a scatter;
- the *weight* of one past transition, which is the probability that moves in a later prediction if that transition is
  edited. The *match* is how many consecutive symbols agree, counting back from the edit and from the prediction.

``icldyn.dynamics.floor`` defines the last two. The experiment is ``examples/questions/floor.yaml``.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from icldyn.analysis.dynamics.curves import IDEAL_LEARNER, INTERVAL, loss_panel, over_seeds
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.dynamics.settings import model_label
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

IDEAL = "bayes"  # the ideal learner's name as a baseline
IDEAL_FORM = "ideal curve over a floor"
MATCHES = range(floor.LONGEST_MATCH + 1)
COLUMNS = 3  # of panels in the figure
GROUP_WIDTH = 0.8  # the width of a group of bars, where neighbouring groups are 1 apart

# What is measured on each chain's late states, with the words for its trace.
LATE_PARTS = {
    "bias": "the bias: the part of the squared Hellinger distance that is the same after each occurrence of a symbol",
    "scatter": "the scatter: the squared Hellinger distance minus the bias",
    "blend": "the squared Hellinger distance of the blend of unigram and bigram that is nearest to the predictions",
    "way_to_bigram": "the bigram's weight in the blend of unigram and bigram that is nearest to the predictions",
}


@dataclass(frozen=True)
class Predictor:
    """A language model on its chains or, if ``is_ideal``, the ideal learner on the same chains."""

    evidence: DynamicsEvidence
    runs: list[Run]
    is_ideal: bool = False

    @property
    def label(self) -> str:
        return "ideal learner" if self.is_ideal else model_label(self.runs[0].model)

    @property
    def colour(self) -> str:
        _, colour = self.evidence.look(IDEAL if self.is_ideal else self.runs[0].model)
        return colour

    @property
    def symbols(self) -> int:
        return int(self.runs[0].n_states or 0)

    @property
    def late_states(self) -> slice:
        """The second half of the states that forms are fitted to. Longer chains are cut, so that all compare."""
        stop = min(LONGEST_FITTED_CONTEXT, *(run.states for run in self.runs))
        return slice(stop // 2, stop)

    @property
    def edited_runs(self) -> list[Run]:
        """The runs whose chain was read again with one transition edited. The authors' runs never were."""
        return [run for run in self.runs if run.extra_stages["edited"]]

    def curves(self) -> Curves:
        """Read the predictor's loss at every state of each chain."""
        return self.evidence.curves(self.runs, "bhattacharyya", IDEAL if self.is_ideal else None)

    def forms(self) -> dict[str, Form]:
        """Give the forms that are compared, by their names in the table."""
        return {
            "power law": power_law,
            "power law over a floor": over_a_floor,
            IDEAL_FORM: partial(ideal_over_a_floor, symbols=self.symbols),
        }

    def predictions(self, run: Run, temperature: float = 1) -> Floats:
        """Read the predicted probability of each symbol at each state of one chain, (states, symbols)."""
        if self.is_ideal:
            return _baseline_predictions(self.evidence, run, IDEAL)
        return self.evidence.pdfs(run).probabilities(temperature)[:, : self.symbols]

    def source(self, run: Run, start: int, stop: int) -> str:
        """Name the stored predictions of a range of states, for a trace."""
        if self.is_ideal:
            return source(run.baselines[IDEAL], "weights", f"{start}:{stop}")
        return source(run.pdfs, "log_probs/*", f"states {start}:{stop}")


def _models(evidence: DynamicsEvidence) -> list[Predictor]:
    return [Predictor(evidence, evidence.runs("markov", model)) for model in evidence.models]


def _baseline_predictions(evidence: DynamicsEvidence, run: Run, baseline: str) -> Floats:
    """Read a baseline's probability of each symbol at each state, (states, symbols)."""
    weights = evidence.arrays(run.baselines[baseline], "forecast")["weights"].astype(float)
    return weights / weights.sum(axis=1, keepdims=True)


def _mean_over_chains(values: Floats, words: str, sources: list[str]) -> Measured:
    """Average over the chains whose value is finite. ``values`` and ``sources`` have one entry for each chain."""
    has_value = np.isfinite(values)
    kept_sources = [entry for entry, is_kept in zip(sources, has_value, strict=True) if is_kept]
    estimate = mean_interval(values[has_value]) if kept_sources else Estimate(np.nan)
    return estimate, Trace(f"mean over chains of {words}", kept_sources, values[has_value])


def _chains_behind(trace: Trace) -> int:
    """Count the chains that a result of ``_mean_over_chains`` averages. Its trace has one part for each chain."""
    return len(list(trace.parts))


# The form of the loss.


def judge_form(predictor: Predictor, name: str) -> dict[str, Measured]:
    """Measure a form's miss, that miss divided by the ideal curve's miss, and the form's floor.

    The floor is that of a fit to all contexts. Nothing is measured on chains that are too short to fit.
    """
    curves = predictor.curves()
    contexts, _ = binned(curves.values)
    if not cuts(len(contexts)):
        return {}
    forms = predictor.forms()
    form = forms[name]
    sources = curves.sources(*LogLogFit().window(curves.states))

    def log_miss_ratio(losses: Floats) -> float:
        return prediction_error(form, losses) - prediction_error(forms[IDEAL_FORM], losses)

    def fitted_floor(losses: Floats) -> float:
        (at_infinite_context,) = form(*binned(losses), np.array([np.inf]))
        return float(at_infinite_context)

    miss = jackknife(partial(prediction_error, form), curves.values).exp()
    quantities = {"miss": (miss, Trace(MISS, sources))}
    if name != IDEAL_FORM:
        words = f"this form's miss divided by the miss of the {IDEAL_FORM} (above 1: the ideal curve is better)"
        quantities["miss_ratio"] = jackknife(log_miss_ratio, curves.values).exp(), Trace(words, sources)
    if form is not power_law:
        words = f"the floor of this form, fitted to the mean {curves.description} at all these states"
        quantities["floor"] = jackknife(fitted_floor, curves.values), Trace(words, sources)
    return quantities


# The parts of the late loss.


def late_parts(predictor: Predictor) -> dict[str, Measured]:
    """Measure the late loss, each of the ``LATE_PARTS``, and the bias's share of bias plus scatter."""
    late = predictor.late_states
    curves = predictor.curves()
    late_losses = curves.values[:, late].mean(axis=1)
    loss_sources = curves.sources(late.start, late.stop)
    quantities = {"late_loss": _mean_over_chains(late_losses, f"the mean {curves.description}", loss_sources)}

    by_chain = [_late_parts_of_chain(predictor, run) for run in predictor.runs]
    values = {name: np.array([parts[name] for parts in by_chain]) for name in LATE_PARTS}
    sources = [predictor.source(run, late.start, late.stop) for run in predictor.runs]
    for name, words in LATE_PARTS.items():
        quantities[name] = _mean_over_chains(values[name], words, sources)
    bias_share = ratio_of_means(np.c_[values["bias"], values["bias"] + values["scatter"]])
    quantities["bias_share"] = bias_share, Trace("the mean bias, divided by the mean of bias plus scatter", sources)
    return quantities


def _late_parts_of_chain(predictor: Predictor, run: Run) -> dict[str, float]:
    late = predictor.late_states
    series = predictor.evidence.series(run)
    present = series.codes[late.start - 1 : late.stop - 1]  # the symbol before each late state
    true = np.asarray(series.transition_matrix)[present]
    predicted = predictor.predictions(run, run.temperature or 1)[late]
    unigram = _baseline_predictions(predictor.evidence, run, "unigram")[late]
    bigram = _baseline_predictions(predictor.evidence, run, "bigram")[late]
    bias, scatter = floor.bias_and_scatter(predicted, true, present)
    bigram_weight = floor.way_to_bigram(predicted, unigram, bigram)
    blend = floor.blend_distance(bigram_weight, unigram, bigram, true)
    return {"bias": bias, "scatter": scatter, "blend": blend, "way_to_bigram": bigram_weight}


# The weight of one transition.


def edit_weights(predictor: Predictor) -> dict[str, Measured]:
    """Measure the edited transition's weight at each match, and its gain from a match of one to the longest match.

    Nothing is measured if no chain was edited.
    """
    runs = predictor.edited_runs
    if not runs:
        return {}
    weights = np.array([_edit_weights_of_chain(predictor, run) for run in runs])  # (chains, matches)
    dataset = "codes" if predictor.is_ideal else "probabilities"
    edited_sources = [source(run.extra_stages["edited"], dataset) for run in runs]
    unedited_sources = [predictor.source(run, run.states // 2, run.states) for run in runs]

    def mean_weight(values: Floats, where: str) -> Measured:
        words = f"the probability that editing one past transition moves, at temperature 1, {where}"
        estimate, trace = _mean_over_chains(values, words, edited_sources)
        compared_with = [entry for entry, value in zip(unedited_sources, values, strict=True) if np.isfinite(value)]
        return estimate, replace(trace, sources=[*trace.sources, *compared_with])

    quantities = {f"weight_{match}": mean_weight(weights[:, match], _where_match_is(match)) for match in MATCHES}
    where = f"{_where_match_is(floor.LONGEST_MATCH)}, minus the same {_where_match_is(1)}"
    quantities["weight_gain"] = mean_weight(weights[:, floor.LONGEST_MATCH] - weights[:, 1], where)
    return quantities


def _where_match_is(match: int) -> str:
    length = f"{match} or more" if match == floor.LONGEST_MATCH else match
    return f"where the symbols before the edit match the latest symbols for a length of {length}"


def _edit_weights_of_chain(predictor: Predictor, run: Run) -> list[float]:
    """Give the mean probability that the edit moves at each match. It is NaN if the chain has no such match."""
    codes = predictor.evidence.series(run).codes
    edited = predictor.evidence.arrays(run.extra_stages["edited"], "edited")
    edited_state = int(np.flatnonzero(edited["codes"] != codes)[0])
    old_symbol = int(codes[edited_state])
    new_symbol = int(edited["codes"][edited_state])
    states, matches = floor.states_after_edit(codes, edited_state, new_symbol)
    before = predictor.predictions(run)[states]
    if predictor.is_ideal:
        after = _ideal_predictions(edited["codes"], predictor.symbols, states)
    else:
        after = edited["probabilities"][states]
    moved = floor.probability_moved(before, after, old_symbol, new_symbol)
    return [float(moved[matches == match].mean()) if match in matches else np.nan for match in MATCHES]


def _ideal_predictions(codes: Ints, symbols: int, states: Ints) -> Floats:
    """Compute the ideal learner's predictions of some states of an edited chain, (states, symbols)."""
    chain = ObservedCodes.of_codes(codes, 1, symbols)
    return np.array([markov_chain(chain.before(state)) for state in states]).reshape(-1, symbols)


# The table and the figure.


def floor_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate all three kinds of measure for each model, and for the ideal learner on that model's chains."""
    table = Table(["model", "predictor", "form", "quantity", "value", "lo", "hi", "chains"], "value")
    for model in _models(evidence):
        for name, predictor in {"model": model, IDEAL: replace(model, is_ideal=True)}.items():
            by_form = {form: judge_form(predictor, form) for form in predictor.forms()}
            by_form[""] = late_parts(predictor) | edit_weights(predictor)  # these belong to no form
            for form, quantities in by_form.items():
                cells = {"model": model.runs[0].model, "predictor": name, "form": form}
                for quantity, (estimate, trace) in quantities.items():
                    chains = _chains_behind(trace) if quantity.startswith("weight") else len(model.runs)
                    table.add(trace, **cells, quantity=quantity, **estimate._asdict(), chains=chains)
    return table


def floor_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot each predictor's loss with its fits, above a row of panels that say where a model's loss comes from."""
    models = _models(evidence)
    predictors = [*models, replace(models[0], is_ideal=True)]
    last_row = math.ceil(len(predictors) / COLUMNS)
    figure = Figure((10.0, 4.0 * (last_row + 1)))
    for index, predictor in enumerate(predictors):
        title = "Ideal Bayesian learner (control)" if predictor.is_ideal else predictor.label
        row, column = divmod(index, COLUMNS)
        panel = loss_panel(figure, title, "bhattacharyya", row=row, column=column, share="loss", legend="below")
        draw_forms(panel, predictor.curves(), predictor.forms())
    parts = [late_parts(predictor) for predictor in predictors]
    _add_parts_panel(figure, last_row, predictors, parts)
    _add_blend_panel(figure, last_row, predictors, parts)
    if edited := [predictor for predictor in predictors if predictor.edited_runs]:
        _add_weights_panel(figure, last_row, edited)
    return evidence.annotate(figure, evidence.all)


def _draw_bar(panel: Panel, name: str, predictor: Predictor, measured: Measured, x: float, width: float) -> None:
    """Draw one of a predictor's late parts as a bar, with its confidence interval."""
    estimate, trace = measured
    style = Style(predictor.colour, opacity=0.85, legend=predictor.label)
    panel.bars(name, [x], [estimate.value], [width], trace, style)
    panel.interval(f"{name}: interval", over_seeds(estimate, len(predictor.runs)), x, trace, Style("truth"))


def _add_parts_panel(figure: Figure, row: int, predictors: list[Predictor], parts: list[dict[str, Measured]]) -> None:
    """Draw a group of bars for each kind of error. ``parts`` holds each predictor's ``late_parts``."""
    labels = {"scatter": "scatter (random)", "bias": "bias (systematic)", "blend": "for comparison:\nthe nearest blend"}
    panel = figure.panel(
        "Loss on the second half: scatter + bias",
        "",
        "Loss (squared Hellinger distance)",
        row=row,
        xticks=list(enumerate(labels.values())),
        legend="figure",
    )
    width = GROUP_WIDTH / len(predictors)
    for index, (predictor, measured) in enumerate(zip(predictors, parts, strict=True)):
        offset = (index + 0.5) * width - GROUP_WIDTH / 2
        for group, name in enumerate(labels):
            _draw_bar(panel, f"{predictor.label}: {name}", predictor, measured[name], group + offset, width)


def _add_blend_panel(figure: Figure, row: int, predictors: list[Predictor], parts: list[dict[str, Measured]]) -> None:
    """Draw how far each predictor goes from the unigram, which ignores the present symbol, towards the bigram."""
    panel = figure.panel(
        "Use of the present symbol",
        "",
        "Bigram's weight in the nearest\nblend of a unigram and a bigram",
        row=row,
        column=1,
        xticks=list(enumerate(predictor.label for predictor in predictors)),
        legend="figure",
    )
    for index, (predictor, measured) in enumerate(zip(predictors, parts, strict=True)):
        _draw_bar(panel, predictor.label, predictor, measured["way_to_bigram"], index, GROUP_WIDTH)
    panel.reference_line("pure bigram", Trace("1, by definition"), Style("context", "--", 0.7), y=1)


def _add_weights_panel(figure: Figure, row: int, predictors: list[Predictor]) -> None:
    """Draw the edited transition's weight against the match."""
    longest = floor.LONGEST_MATCH
    panel = figure.panel(
        "Influence of one past transition",
        f"Symbols before the edit that match\nthe latest ones ({longest} means {longest} or more)",
        "Probability moved by editing\nthat transition",
        row=row,
        column=2,
        integer_ticks="x",
        legend="figure",
    )
    for predictor in predictors:
        weights = edit_weights(predictor)
        estimates, traces = [], []
        for match in MATCHES:
            estimate, trace = weights[f"weight_{match}"]
            estimates.append(over_seeds(estimate, _chains_behind(trace)))
            traces.append(trace)
        panel.band(predictor.label, MATCHES, estimates, traces, Style(predictor.colour), INTERVAL)


_NEEDS = RunNeeds(
    ("series", "pdfs", "losses", "baselines", "baseline_losses"),
    ("markov",),
    scope="all",
    extra_stages=("edited",),
    baseline=IDEAL,
    summarises=True,
)
_PARTS = (
    f"The late loss is the loss averaged over the second half of a chain, or of its first {LONGEST_FITTED_CONTEXT:,} "
    "states if it is longer. Its bias is the error that is the same after every occurrence of a symbol, and its "
    "scatter is the rest. The blend is the mixture of a unigram, which counts symbols, and a bigram, which counts "
    "transitions, that is nearest to the predictions."
)

PRODUCTS = [
    Product(
        "floor",
        "Markov chains: does the loss level off at a floor (top), and what causes the loss (bottom)?",
        f"{IDEAL_LEARNER} It is shown on the first model's chains. The ideal curve is a multiple of the ideal "
        f"learner's expected loss. {_PARTS}",
        _NEEDS,
        floor_figure,
    ),
    Product(
        "floor_measures",
        "Markov chains: the form of the loss, the parts of the late loss, and the weight of one transition",
        "The predictor is a model, or the ideal learner (bayes) on the same chains. miss is the typical factor by "
        "which a form mispredicts the loss at longer contexts, and miss_ratio divides it by the ideal curve's miss. "
        f"{_PARTS} way_to_bigram is the bigram's weight in that blend. weight_N is the probability that moves in a "
        "prediction when one past transition is edited, if the N symbols before the edit match the latest symbols. "
        "lo and hi bound a 95% confidence interval over chains.",
        _NEEDS,
        floor_table,
        path="floor.csv",
        comes_with="floor",
    ),
]
