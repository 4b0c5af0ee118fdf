"""What it costs a model, and its surrogate, if the first half of a series is altered.

An *altered* system changes the first half of another system's series, for example by shuffling it. That other system
is its *control*. The loss on the second half is compared between the two. A *surrogate* is a simple estimator that is
fitted to imitate the model (see ``surrogates``).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from icldyn.analysis.dynamics.curves import INTERVAL, grid, loss_axis, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.dynamics.studies.surrogates import surrogate_names
from icldyn.analysis.intervals import jackknife, positive_mean_interval
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.fits import bin_context, context_bins
from icldyn.errors import InputError

# The label and the colour of each predictor.
PREDICTORS = {"model": ("language model", "model"), "surrogate": ("surrogate of the model", "highlight")}


@dataclass(frozen=True)
class CostSettings:
    """The settings of the table ``intervention_costs``."""

    first_states: int = 30  # first_cost averages over so many states after halfway, and last_cost over so many last

    def __post_init__(self) -> None:
        if self.first_states < 1:
            raise InputError(f"first_states must be at least 1, not {self.first_states}")


@dataclass(frozen=True)
class SecondHalf:
    """One predictor's losses on the second half of each series of one system."""

    values: Floats  # (series, states from halfway on)
    file: str
    dataset: str
    halfway: int  # the state that the values start at

    @property
    def states(self) -> int:
        return self.values.shape[1]

    def sources(self, start: int, stop: int) -> list[str]:
        """List the stored losses of a range of states, counted from halfway, for a trace."""
        states = f"{self.halfway + start}:{self.halfway + stop}"
        return [source(self.file, self.dataset, f"{row},{states}") for row in range(len(self.values))]


def _second_half(evidence: DynamicsEvidence, system: str, predictor: str) -> SecondHalf:
    """Read the losses of the model, or of its surrogate with the most parts."""
    run = evidence.runs(system)[0]
    name = "model" if predictor == "model" else surrogate_names(evidence, run.surrogates)[-1]
    dataset = f"loss/{name}"
    halfway = run.states // 2
    losses = evidence.arrays(run.surrogates, "surrogates")[dataset]
    return SecondHalf(losses[:, halfway:], run.surrogates, dataset, halfway)


def _controls(evidence: DynamicsEvidence) -> dict[str, str]:
    """Give the control of each altered system. A control is marked by being its own control."""
    controls = {system: evidence.runs(system)[0].control for system in evidence.systems()}
    return {system: control for system, control in controls.items() if control != system}


# Each of the three costs below takes losses of shape (series, 2, states from halfway on): first on the altered system,
# and then on its control. Each returns a logarithm, so that its confidence interval is taken on the log scale.
# The second argument is the number of states to average over, which ``time_to_adapt`` does not need.


def first_cost(losses: Floats, states: int) -> float:
    """Give the log of the altered loss divided by the control's loss, over the first states after halfway."""
    altered, control = losses[:, :, :states].mean(axis=(0, 2))
    return float(np.log(altered / control))


def last_cost(losses: Floats, states: int) -> float:
    """Give the log of the altered loss divided by the control's loss, over the last states."""
    return first_cost(losses[:, :, ::-1], states)


def time_to_adapt(losses: Floats, _: int) -> float:
    """Give the log of the number of states in which half of the total extra loss arises.

    The extra loss is the altered loss minus the control's. The result is NaN if its total is not positive.
    """
    extra_loss = (losses[:, 0] - losses[:, 1]).mean(axis=0)
    running_total = np.r_[0, extra_loss.cumsum()]
    if not running_total[-1] > 0:
        return np.nan
    half_total = running_total[-1] / 2
    state = int((running_total >= half_total).argmax())
    # The running total passes the half somewhere within that state, so interpolate.
    overshoot = (running_total[state] - half_total) / (running_total[state] - running_total[state - 1])
    return float(np.log(state - overshoot))


# Each cost's function, and the words for its trace, in which {} stands for the number of states.
COSTS: dict[str, tuple[Callable[[Floats, int], float], str]] = {
    "first_cost": (first_cost, "the mean loss over the first {} states after halfway, divided by the control's"),
    "last_cost": (last_cost, "the mean loss over the last {} states, divided by the control's"),
    "time_to_adapt": (time_to_adapt, "the number of states in which half of all the loss above the control's arises"),
}


def _measure_cost(cost: str, pairs: dict[str, tuple[SecondHalf, SecondHalf]], states: int) -> dict[str, Measured]:
    """Measure one cost for each predictor, and divide the surrogate's cost by the model's.

    ``pairs`` holds each predictor's losses on the altered system and on its control.
    """
    log_cost, template = COSTS[cost]
    words = template.format(states)
    losses, sources, measured = {}, {}, {}
    for predictor, (altered, control) in pairs.items():
        losses[predictor] = np.stack([altered.values, control.values], axis=1)
        sources[predictor] = altered.sources(0, altered.states) + control.sources(0, control.states)
        estimate = jackknife(lambda kept: log_cost(kept, states), losses[predictor]).exp()
        measured[predictor] = estimate, Trace(words, sources[predictor])
    both = np.stack([losses["surrogate"], losses["model"]], axis=1)
    ratio = jackknife(lambda kept: log_cost(kept[:, 0], states) - log_cost(kept[:, 1], states), both).exp()
    ratio_words = f"the surrogate's {cost} divided by the model's, where {cost} is {words}"
    measured["surrogate_over_model"] = ratio, Trace(ratio_words, sources["model"] + sources["surrogate"])
    return measured


def costs_table(evidence: DynamicsEvidence, settings: CostSettings) -> Table:
    """Tabulate the three costs of each alteration, for each model and its surrogate."""
    table = Table(["model", "system", "control", "quantity", "predictor", "value", "lo", "hi", "seeds"], "value")
    for model, model_evidence in evidence.split(lambda run: run.model).items():
        for system, control in _controls(model_evidence).items():
            pairs = {
                name: (_second_half(model_evidence, system, name), _second_half(model_evidence, control, name))
                for name in PREDICTORS
            }
            cells = {"model": model, "system": system, "control": control, "seeds": len(model_evidence.runs(system))}
            for cost in COSTS:
                for predictor, (estimate, trace) in _measure_cost(cost, pairs, settings.first_states).items():
                    table.add(trace, **cells, quantity=cost, predictor=predictor, **estimate._asdict())
    return table


def _wide_bins(states: int) -> list[tuple[int, int]]:
    """Split the states after halfway, counted from 1, into bins that each join two of the usual log-spaced bins."""
    bins = context_bins(1, states + 1)
    pairs = [bins[index : index + 2] for index in range(0, len(bins), 2)]
    return [(pair[0][0], pair[-1][1]) for pair in pairs]


def _draw_losses(panel: Panel, label: str, losses: SecondHalf, style: Style, band: bool) -> None:
    centres, estimates, traces = [], [], []
    for start, stop in _wide_bins(losses.states):
        series_means = losses.values[:, start - 1 : stop - 1].mean(axis=1)
        sources = losses.sources(start - 1, stop - 1)
        centres.append(bin_context(start, stop))
        estimates.append(over_seeds(positive_mean_interval(series_means), len(series_means)))
        traces.append(Trace("mean Bhattacharyya distance over these states and seeds", sources, series_means))
    if band:
        panel.band(label, centres, estimates, traces, style, INTERVAL)
    else:
        panel.line(label, centres, [estimate.value for estimate in estimates], traces, style)


def interventions_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot the loss on the second half, with a panel for each altered system and its control."""
    controls = _controls(evidence)
    figure, places = grid(len(controls), 4.8, 4.2)
    for (system, control), place in zip(controls.items(), places, strict=True):
        panel = figure.panel(
            f"{system} (control: {control})",
            "States after halfway",
            loss_axis("bhattacharyya"),
            xlog=True,
            ylog=True,
            legend="figure",
            share="loss",
            **place,
        )
        for predictor, (label, colour) in PREDICTORS.items():
            altered = _second_half(evidence, system, predictor)
            unaltered = _second_half(evidence, control, predictor)
            _draw_losses(panel, f"{label}, first half altered", altered, Style(colour), band=True)
            _draw_losses(panel, f"{label}, control", unaltered, Style(colour, ":"), band=False)
    return evidence.annotate(figure, evidence.all)


_NEEDS = RunNeeds(
    ("pdfs", "surrogates"),
    having=("surrogates", "control"),
    summarises=True,
    hint="a system with a control, and two seeds",
)

PRODUCTS = [
    Product(
        "interventions",
        "The loss after the first half of a series was altered",
        "Solid lines show the loss after an altered first half. Dotted lines show the control, whose first half is not "
        "altered. The surrogate is a simple estimator that imitates the model; the one with the most parts is shown. "
        "It is fitted only to the model's predictions of other series of the control.",
        _NEEDS,
        interventions_figure,
    ),
    Product(
        "intervention_costs",
        "What an altered first half costs",
        "first_cost is the mean loss over the first few states after halfway, divided by the control's loss on those "
        "states. last_cost is the same ratio over the last few states. Above 1, the alteration does harm. "
        "time_to_adapt is the number of states in which half of all the loss above the control's arises. The predictor "
        "surrogate_over_model is the surrogate's number divided by the model's. lo and hi bound a 95% confidence "
        "interval over seeds.",
        replace(_NEEDS, scope="all"),
        costs_table,
        CostSettings(),
        path="interventions.csv",
        comes_with="interventions",
    ),
]
