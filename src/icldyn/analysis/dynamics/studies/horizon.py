"""The error of a forecast against the number of steps that it looks ahead.

A forecast starts from an *origin*, a state in the second half of a series. A language model's forecast is the
distribution of some paths that were sampled from it.
"""

from dataclasses import dataclass

import numpy as np

from icldyn.analysis.dynamics.curves import INTERVAL, OTHERS, grid, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.intervals import Estimate, mean_interval
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.ahead import VALID_SMAPE, Ahead, cumulative_smape, divergence, valid_steps
from icldyn.forecasters.registry import baselines
from icldyn.store.runs import Run

MOST_SMAPE = 200  # the highest sMAPE that is possible

# Each measure of error in words, by its name in the table.
MEASURES = {
    "cramer": "Cramér distance from the true law",
    "brier": "squared distance from the true law",
    "crps": "CRPS of the observed value",
    "brier_score": "Brier score of the observed symbol",
    "smape": "cumulative sMAPE, in per cent",
}
_AGAINST_LAW = (
    "On a noisy system, each forecast is compared with the true law of the state so many steps ahead. The bias that "
    "comes from sampling few paths is subtracted, which can leave an error below zero."
)
_AGAINST_OUTCOME = (
    "On a user's stochastic system, the law several steps ahead is not known. So each forecast is scored against the "
    "state that was observed, by the continuous ranked probability score (CRPS) or, for symbols, the Brier score."
)
_CHAOTIC = (
    "On a chaotic system, each forecast's median is compared with the observed state. The error is the symmetric mean "
    f"absolute percentage error (sMAPE) of all steps so far, which runs from 0 to {MOST_SMAPE}. A forecast is valid "
    f"until that error passes {VALID_SMAPE}, or until the steps end."
)
REMARKS = {
    "cramer": _AGAINST_LAW,
    "brier": _AGAINST_LAW,
    "crps": _AGAINST_OUTCOME,
    "brier_score": _AGAINST_OUTCOME,
    "smape": _CHAOTIC,
}


@dataclass(frozen=True)
class Errors:
    """The errors of one model or baseline on one system."""

    forecaster: str
    measure: str  # a key of MEASURES
    values: Floats  # (series, origins, steps)
    files: list[str]  # the file of each series' forecasts
    truth_sources: list[str]  # what the forecasts were compared with
    variables: int = 1

    @property
    def steps(self) -> int:
        return self.values.shape[2]

    def at(self, step: int) -> Measured:
        """Average the error at one step, counted from 0, over the origins and then over the series."""
        series_means = self.values[:, :, step].mean(axis=1)
        estimate = _bounded_mean(series_means, MOST_SMAPE) if self.measure == "smape" else mean_interval(series_means)
        # A stored forecast has one row for each variable of each step.
        rows = f"{step * self.variables}:{(step + 1) * self.variables}" if self.variables > 1 else step
        sources = [source(path, "weights", f":,{rows}") for path in self.files] + self.truth_sources
        return estimate, Trace(f"mean over series and origins of the {MEASURES[self.measure]}", sources, series_means)

    def valid_time(self) -> Measured:
        """Average the number of steps for which a forecast is valid. The measure must be the sMAPE."""
        series_means = np.apply_along_axis(valid_steps, 2, self.values).mean(axis=1)
        words = (
            "mean over series and origins of the number of steps before the cumulative sMAPE of the forecast's median "
            f"passes {VALID_SMAPE}"
        )
        sources = [source(path, "weights") for path in self.files] + self.truth_sources
        return _bounded_mean(series_means, self.steps), Trace(words, sources, series_means)


def _bounded_mean(values: Floats, most: float) -> Estimate:
    """Average values that lie from 0 to ``most``, and clip the interval to that range. Its coverage stays the same."""
    return Estimate(*np.clip(mean_interval(values), 0, most))


def _measure_for(run: Run) -> str:
    """Choose the measure of error that suits the run's system."""
    has_symbols = bool(run.n_states)
    if "truth" in run.ahead:  # the law several steps ahead is known
        return "brier" if has_symbols else "cramer"
    if run.headline_loss == "absolute_error":  # the system has no noise
        return "smape"
    return "brier_score" if has_symbols else "crps"


def _errors_on_series(evidence: DynamicsEvidence, run: Run, path: str) -> list[Floats]:
    """Score one file of forecasts of the run's series: (origins, steps). Several variables are averaged."""
    series = evidence.series(run)
    true_laws = evidence.ahead(run.ahead["truth"]) if "truth" in run.ahead else {}
    # The sMAPE is usually taken of standardised values. It does not depend on their unit, so centring is enough.
    centre = series.scaled.mean(axis=0)
    errors = []
    for origin, forecast in evidence.ahead(path).items():
        rows, codes = forecast.weights.shape
        future = slice(origin, origin + rows // run.variables)
        if _measure_for(run) == "smape":
            observed = series.scaled[future]
            medians = forecast.medians(run.digits).reshape(observed.shape)
            errors.append(cumulative_smape(medians - centre, observed - centre))
        else:
            # If the law is not known, the observed path stands for it, and the divergence is a CRPS or a Brier score.
            truth = true_laws[origin] if origin in true_laws else Ahead.of_paths(series.codes[None, future], codes)
            by_row = divergence(forecast, truth, run.digits, bool(run.n_states))
            errors.append(by_row.reshape(-1, run.variables).mean(axis=1))
    return errors


def _errors_on_system(evidence: DynamicsEvidence, system: str) -> list[Errors]:
    """Score the forecasts of each model and then of each baseline, with the oracle last."""
    runs_by_model = evidence.runs_of_each_model(system)
    runs = runs_by_model[0]  # every model read these series
    files = {model_runs[0].model: [run.paths for run in model_runs] for model_runs in runs_by_model}
    for name in sorted(runs[0].ahead, key=lambda name: name == "oracle"):
        files[name] = [run.ahead[name] for run in runs]
    if "truth" in files:  # these files hold the true law, and are not a forecaster's
        truth_sources = [source(path, "weights") for path in files.pop("truth")]
    else:
        truth_sources = [source(run.series, "values") for run in runs]
    scored = []
    for forecaster, paths in files.items():
        values = np.array([_errors_on_series(evidence, run, path) for run, path in zip(runs, paths, strict=True)])
        scored.append(Errors(forecaster, _measure_for(runs[0]), values, paths, truth_sources, runs[0].variables))
    return scored


def _draw_errors(panel: Panel, label: str, errors: Errors, style: Style, band: bool = False) -> None:
    steps = range(1, errors.steps + 1)
    estimates, traces = zip(*(errors.at(step) for step in range(errors.steps)), strict=True)
    if band:
        shown = [over_seeds(estimate, len(errors.files)) for estimate in estimates]
        panel.band(label, steps, shown, traces, style, INTERVAL)
    else:
        panel.line(label, steps, [estimate.value for estimate in estimates], traces, style)


def _draw_forecasters(panel: Panel, evidence: DynamicsEvidence, scored: list[Errors]) -> None:
    """Draw all the baselines but the best in grey. On top, draw the other forecasters in their own colours."""
    rivals = [errors for errors in scored if errors.forecaster in baselines() and errors.forecaster != "oracle"]
    best = min(rivals, key=lambda errors: errors.values.mean()).forecaster
    in_grey = {errors.forecaster for errors in rivals} - {best}
    for errors in scored:
        if errors.forecaster in in_grey:
            label, _ = evidence.look(errors.forecaster)
            _draw_errors(panel, label, errors, OTHERS)
    for errors in scored:
        if errors.forecaster in in_grey:
            continue
        label, colour = evidence.look(errors.forecaster)
        if errors.forecaster in evidence.models:
            _draw_errors(panel, label, errors, Style(colour, weight=1.6), band=errors.measure == "smape")
        elif errors.forecaster == best:
            _draw_errors(panel, label, errors, Style(colour, weight=0.8, legend=f"best baseline: {label}"))
        else:
            _draw_errors(panel, label, errors, Style(colour, ":" if errors.forecaster == "oracle" else "-", 0.8))
        if errors.measure == "smape":
            valid, trace = errors.valid_time()
            panel.legend(label, ", valid for {:.1f} steps", valid.value, trace)


def horizon_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot each forecaster's error against the number of steps ahead, with a panel for each system."""
    figure, places = grid(len(evidence.systems()), 4.8, 3.9)
    for system, place in zip(evidence.systems(), places, strict=True):
        scored = _errors_on_system(evidence, system)
        measure = scored[0].measure
        error_axis = f"Forecast error\n({MEASURES[measure]})"
        if REMARKS[measure] == _AGAINST_LAW:
            error_axis = f"Debiased error, which can be negative\n({MEASURES[measure]})"
        panel = figure.panel(
            evidence.title(system), "Steps ahead", error_axis, legend="below", integer_ticks="x", **place
        )
        _draw_forecasters(panel, evidence, scored)
        if measure == "smape":
            trace = Trace("the cumulative sMAPE at which a forecast stops being valid")
            panel.reference_line(
                "a forecast is valid below this line", trace, Style("context", "--", 0.5), y=VALID_SMAPE
            )
        figure.remark(REMARKS[measure])
    evidence.annotate(figure, evidence.all)
    _note_sampling(figure, evidence)
    return figure


def _note_sampling(figure: Figure, evidence: DynamicsEvidence) -> None:
    """Add to the footer how many forecasts a model made of each series, and how many paths it sampled for each."""
    path = evidence.all[0].paths
    forecasts = list(evidence.ahead(path).values())
    noun = "forecast" if len(forecasts) == 1 else "forecasts"
    origins_trace = Trace("the number of origins in a series", [source(path, "origins")])
    paths_trace = Trace("the number of paths that were sampled from each origin", [source(path, "paths")])
    figure.note(f"{{:g}} {noun}", len(forecasts), origins_trace)
    figure.note(" of {:g} paths per series", forecasts[0].paths, paths_trace)


def horizon_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate each forecaster's error at each step and, on systems with no noise, its number of valid steps."""
    table = Table(["system", "forecaster", "measure", "step", "value", "lo", "hi", "seeds", "origins"], "value")
    for system in evidence.systems():
        for errors in _errors_on_system(evidence, system):
            seeds, origins, steps = errors.values.shape
            cells = {"system": system, "forecaster": errors.forecaster, "seeds": seeds, "origins": origins}
            for step in range(steps):
                estimate, trace = errors.at(step)
                table.add(trace, **cells, measure=errors.measure, step=step + 1, **estimate._asdict())
            if errors.measure == "smape":
                estimate, trace = errors.valid_time()
                table.add(trace, **cells, measure="valid_steps", step=steps, **estimate._asdict())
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
        "Does the model forecast further ahead than the best baseline?",
        "Each forecaster's error is averaged over the series, and over the origins, which are the states that its "
        "forecasts start from. The best baseline has the lowest mean error over all steps.",
        _NEEDS,
        horizon_figure,
    ),
    Product(
        "horizon_errors",
        "Errors of forecasts several steps ahead",
        "These are the numbers of the figure horizon. The measure valid_steps is the mean number of steps before the "
        f"cumulative sMAPE passes {VALID_SMAPE}. It cannot exceed the length of a forecast, which is its row's step. "
        "lo and hi bound a 95% confidence interval over seeds.",
        _NEEDS,
        horizon_table,
        path="horizon.csv",
        comes_with="horizon",
    ),
]
