"""Systems that alter the first half of a control's series: what that costs the model, and its surrogate, afterwards."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from icldyn.analysis.dynamics.curves import INTERVAL, LOSS_LABELS, grid, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.dynamics.studies.surrogates import names_in
from icldyn.analysis.intervals import jackknife, positive_mean_interval
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Table, Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.fits import bin_context, context_bins
from icldyn.errors import InputError

PREDICTORS = {"model": "language model", "surrogate": "surrogate"}


@dataclass(frozen=True)
class Costs:
    first_states: int = 30  # after halfway; and so many at the end

    def __post_init__(self) -> None:
        if self.first_states < 1:
            raise InputError(f"first_states must be at least 1, not {self.first_states}")


@dataclass(frozen=True)
class After:
    """A predictor's losses from halfway on, (series, states)."""

    values: Floats
    sources: Callable[[int, int], list[str]]


def _after(evidence: DynamicsEvidence, system: str, predictor: str) -> After:
    runs = evidence.runs(system)
    path, half = runs[0].surrogates, runs[0].states // 2
    dataset = f"loss/{predictor if predictor == 'model' else names_in(evidence, path)[-1]}"

    def sources(start: int, stop: int) -> list[str]:
        return [source(path, dataset, f"{row},{half + start}:{half + stop}") for row in range(len(runs))]

    return After(evidence.arrays(path, "surrogates")[dataset][:, half:], sources)


def _altered(evidence: DynamicsEvidence) -> Iterator[tuple[str, str]]:
    return (
        (system, control) for system in evidence.systems() if (control := evidence.runs(system)[0].control) != system
    )


def first_cost(losses: Floats, states: int) -> float:
    """``losses`` is (series, altered and control, states). The log of their ratio just after halfway."""
    altered, control = losses[:, :, :states].mean(axis=(0, 2))
    return float(np.log(altered / control))


def last_cost(losses: Floats, states: int) -> float:
    return first_cost(losses[:, :, ::-1], states)


def time_to_adapt(losses: Floats, _: int) -> float:
    """The log of the number of states in which half of all the extra loss is paid."""
    paid = np.r_[0, (losses[:, 0] - losses[:, 1]).mean(axis=0).cumsum()]
    if not paid[-1] > 0:
        return np.nan
    state = int((paid >= paid[-1] / 2).argmax())
    return float(np.log(state - (paid[state] - paid[-1] / 2) / (paid[state] - paid[state - 1])))


QUANTITIES = {
    "first_cost": (first_cost, "the mean loss over the first {} states after halfway, over the control's"),
    "last_cost": (last_cost, "the mean loss over the last {} states, over the control's"),
    "time_to_adapt": (time_to_adapt, "the states in which half of all the loss above the control's is paid"),
}


def _measure(quantity: str, read: dict[str, list[After]], states: int) -> dict[str, Measured]:
    """``read`` has each predictor's losses on the altered system and on its control."""
    function, words = QUANTITIES[quantity][0], QUANTITIES[quantity][1].format(states)

    def statistic(kept: Floats) -> float:
        return function(kept, states)

    losses = {name: np.stack([after.values for after in pair], axis=1) for name, pair in read.items()}
    sources = {
        name: [entry for after in pair for entry in after.sources(0, after.values.shape[1])]
        for name, pair in read.items()
    }
    both = np.stack([losses["surrogate"], losses["model"]], axis=1)
    ratio = jackknife(lambda kept: statistic(kept[:, 0]) - statistic(kept[:, 1]), both).exp()
    trace = Trace(f"{words}: the surrogate's over the model's", sources["model"] + sources["surrogate"])
    found = {name: (jackknife(statistic, losses[name]).exp(), Trace(words, sources[name])) for name in read}
    return found | {"surrogate_over_model": (ratio, trace)}


def costs(evidence: DynamicsEvidence, settings: Costs) -> Table:
    table = Table(["model", "system", "control", "quantity", "predictor", "value", "lo", "hi", "seeds"], "value")
    for model, part in evidence.split(lambda run: run.model).items():
        for system, control in _altered(part):
            read = {name: [_after(part, system, name), _after(part, control, name)] for name in PREDICTORS}
            about = {"model": model, "system": system, "control": control, "seeds": len(part.runs(system))}
            for quantity in QUANTITIES:
                for predictor, ((value, lo, hi), trace) in _measure(quantity, read, settings.first_states).items():
                    table.add(trace, **about, quantity=quantity, predictor=predictor, value=value, lo=lo, hi=hi)
    return table


def recovery(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    altered = list(_altered(evidence))
    figure, places = grid(len(altered), 4.6, 4.6)
    for (system, control), place in zip(altered, places, strict=True):
        options = {"xlog": True, "ylog": True, "legend": "below", "share": "loss", **place}
        name = f"{system}, against {control}"
        panel = figure.panel(name, "States after halfway", LOSS_LABELS["bhattacharyya"], **options)
        for predictor, label in PREDICTORS.items():
            for shown, dash in ((system, "-"), (control, ":")):
                after = _after(evidence, shown, predictor)
                ranges = context_bins(1, after.values.shape[1] + 1)
                ranges = [
                    (start, stop)
                    for (start, _), (_, stop) in zip(ranges[::2], [*ranges[1::2], ranges[-1]], strict=False)
                ]
                parts = [after.values[:, start - 1 : stop - 1].mean(axis=1) for start, stop in ranges]
                traces = [
                    Trace("mean bhattacharyya over these states and seeds", after.sources(start - 1, stop - 1), part)
                    for (start, stop), part in zip(ranges, parts, strict=True)
                ]
                estimates = [over_seeds(positive_mean_interval(part), len(part) * (shown == system)) for part in parts]
                style = Style("model" if predictor == "model" else "highlight", dash)
                panel.band(
                    f"{label}, {shown}", [bin_context(*pair) for pair in ranges], estimates, traces, style, INTERVAL
                )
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
        "The loss after the first half of the prompt was altered",
        "Solid lines follow an altered first half, and dotted ones the control's. The surrogate is the fullest one, "
        "fitted only to the model's predictions of other series of the control.",
        _NEEDS,
        recovery,
    ),
    Product(
        "intervention_costs",
        "What an altered first half costs",
        "; ".join(f"{name} is {words.format('few')}" for name, (_, words) in QUANTITIES.items())
        + ". Intervals are 95%, over seeds.",
        replace(_NEEDS, scope="all"),
        costs,
        Costs(),
        path="interventions.csv",
        comes_with="interventions",
    ),
]
