"""Error against the number of steps ahead."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from icldyn.analysis.dynamics.curves import INTERVAL, OTHERS, grid, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.intervals import Estimate, mean_interval
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style, Table, Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.ahead import VALID_SMAPE, Ahead, cumulative_smape, divergence, valid_steps
from icldyn.forecasters.registry import baselines
from icldyn.store.runs import Run

MOST_SMAPE = 200
AXES = {
    "cramer": "Cramér distance from the true law",
    "brier": "Squared distance from the true law",
    "crps": "CRPS of what came",
    "brier_score": "Brier score of what came",
    "smape": "Cumulative sMAPE",
}
_NOISY = (
    "On a noisy system, each prediction is held against the true law so many steps ahead. The bias of drawing few "
    "paths is taken off, which can leave a value below zero."
)
_OWN = "On a user's noisy system the law so far ahead is not known, so each prediction is scored by what came."
_CHAOTIC = (
    "On a chaotic system, each prediction's median is held against what came, and is valid until the cumulative sMAPE "
    f"(0 to {MOST_SMAPE}) passes {VALID_SMAPE} or the steps end."
)


@dataclass(frozen=True)
class Errors:
    """One forecaster's on one system: (series, origins, steps)."""

    name: str
    measure: str
    values: Floats
    files: list[str]
    against: list[str]  # the sources of the truth
    variables: int = 1

    def at(self, step: int) -> Measured:
        parts = self.values[:, :, step].mean(axis=1)
        rows = f"{step * self.variables}:{(step + 1) * self.variables}" if self.variables > 1 else step
        sources = [source(path, "weights", f":,{rows}") for path in self.files] + self.against
        estimate = _within(parts, MOST_SMAPE) if self.measure == "smape" else mean_interval(parts)
        return estimate, Trace(f"mean over series and origins of the {AXES[self.measure]}", sources, parts)

    def valid_time(self) -> Measured:
        parts = np.apply_along_axis(valid_steps, 2, self.values).mean(axis=1)
        words = f"mean over series and origins of the steps before the median's cumulative sMAPE passes {VALID_SMAPE}"
        sources = [source(path, "weights") for path in self.files] + self.against
        return _within(parts, self.values.shape[2]), Trace(words, sources, parts)


def _within(parts: Floats, most: float) -> Estimate:
    """The mean, with its interval cut to the values that are possible, which leaves its coverage as it was."""
    return Estimate(*np.clip(mean_interval(parts), 0, most))


def _measure(run: Run) -> str:
    if "truth" in run.ahead:
        return "brier" if run.n_states else "cramer"
    return "smape" if run.headline_loss == "absolute_error" else "brier_score" if run.n_states else "crps"


def _errors_in(evidence: DynamicsEvidence, run: Run, path: str) -> Iterator[Floats]:
    """(steps,) from each origin, as a mean over the variables."""
    series, laws = evidence.series(run), evidence.ahead(run.ahead["truth"]) if "truth" in run.ahead else {}
    centre = series.scaled.mean(axis=0)  # sMAPE takes no notice of the unit, so centring is all that standardising does
    for origin, ahead in evidence.ahead(path).items():
        came = slice(origin, origin + len(ahead.weights) // run.variables)
        if _measure(run) == "smape":
            actual = series.scaled[came]
            yield cumulative_smape(ahead.medians(run.digits).reshape(actual.shape) - centre, actual - centre)
        else:
            truth = laws.get(origin) or Ahead.of_paths(series.codes[None, came], ahead.weights.shape[1])
            yield divergence(ahead, truth, run.digits, bool(run.n_states)).reshape(-1, run.variables).mean(axis=1)


def _errors(evidence: DynamicsEvidence, system: str) -> Iterator[Errors]:
    models = evidence.runs_of_each_model(system)
    first, paths = models[0], {runs[0].model: [run.paths for run in runs] for runs in models}
    paths |= {name: [run.ahead[name] for run in first] for name in sorted(first[0].ahead, key="oracle".__eq__)}
    measure = _measure(first[0])
    against = [
        source(run.ahead["truth"], "weights") if "truth" in paths else source(run.series, "values") for run in first
    ]
    for name, files in paths.items():
        if name != "truth":
            values = np.array([[*_errors_in(evidence, run, path)] for run, path in zip(first, files, strict=True)])
            yield Errors(name, measure, values, files, against, first[0].variables)


def horizon(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure, places = grid(len(evidence.systems()), 4.0, 3.9)
    for system, place in zip(evidence.systems(), places, strict=True):
        found = list(_errors(evidence, system))
        measure, (_series, origins, steps) = found[0].measure, found[0].values.shape
        options = {"legend": "below", "integer_ticks": "x", **place}
        panel = figure.panel(evidence.title(system), "Steps ahead", AXES[measure], **options)
        known = baselines().keys() - {"oracle"}
        best = min((each for each in found if each.name in known), key=lambda each: each.values.mean()).name
        for errors in sorted(found, key=lambda each: each.name not in known - {best}):
            (label, colour), modelled = evidence.look(errors.name), errors.name in evidence.models
            estimates, traces = zip(*map(errors.at, range(steps)), strict=True)
            shown = [
                over_seeds(estimate, len(errors.files) * (modelled and measure == "smape")) for estimate in estimates
            ]
            style = Style(colour, ":" if errors.name == "oracle" else "-", 1.6 if modelled else 0.8)
            style = OTHERS if errors.name in known - {best} else style
            panel.band(label, range(1, steps + 1), shown, traces, style, INTERVAL)
            if measure == "smape" and style is not OTHERS:
                valid, trace = errors.valid_time()
                panel.legend(label, ": valid for {:.1f} steps", valid.value, trace)
        if measure == "smape":
            style = Style("context", "--", 0.5, legend=False)
            panel.rule("threshold", Trace("the end of valid prediction"), style, y=VALID_SMAPE)
        figure.remark(_CHAOTIC if measure == "smape" else _NOISY if measure in ("cramer", "brier") else _OWN)
    evidence.annotate(figure, evidence.all)
    first = evidence.all[0].paths
    figure.note("origins in a series: {:g}", origins, Trace("the number of origins", [source(first, "origins")]))
    paths = next(iter(evidence.ahead(first).values())).paths
    figure.note("{:g} paths", paths, Trace("as drawn", [source(first, "paths")]))
    return figure


def horizon_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    table = Table(["system", "forecaster", "measure", "step", "value", "lo", "hi", "seeds", "origins"], "value")
    for system in evidence.systems():
        for errors in _errors(evidence, system):
            seeds, origins, steps = errors.values.shape
            rows = [(errors.measure, step + 1, *errors.at(step)) for step in range(steps)]
            if errors.measure == "smape":
                rows.append(("valid_steps", steps, *errors.valid_time()))
            for measure, step, (value, lo, hi), trace in rows:
                about = {"system": system, "forecaster": errors.name, "measure": measure, "step": step}
                table.add(trace, **about, value=value, lo=lo, hi=hi, seeds=seeds, origins=origins)
    return table


_NEEDS = RunNeeds(
    ("series", "pdfs", "paths", "ahead"),
    scope="all",
    having=("paths",),
    summarises=True,
    hint="a system in dynamics.ahead.systems",
)

PRODUCTS = [
    Product(
        "horizon",
        "Does the model look further ahead than the best baseline?",
        "Each forecaster's error, as a mean over series and over the origins that it looks ahead from. The baseline "
        "in colour has the least mean error over all steps.",
        _NEEDS,
        horizon,
    ),
    Product(
        "horizon_errors",
        "Errors several steps ahead",
        "The numbers of the figure horizon, with 95% intervals over seeds. valid_steps is at most its row's step.",
        _NEEDS,
        horizon_table,
        path="horizon.csv",
        comes_with="horizon",
    ),
]
