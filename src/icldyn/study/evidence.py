"""What each figure and table reads. Its *evidence* lists the runs that it shows, with the paths of their files.

A ``Product`` declares a kind of figure or table. It may have several *instances*, such as one for each model.
``analysis.product`` calls those *copies*, and explains each scope and flag of a product's ``needs``.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple, get_args

from icldyn.analysis.product import RunNeeds, SolverNeeds, Stored, UserSeriesNeeds
from icldyn.dynamics.systems import PAPER_SYSTEMS
from icldyn.store.runs import EvaluatedSolver, SuiteResult
from icldyn.study.forecasters import ForecasterLooks, usual_baselines
from icldyn.study.runs import StudyRun
from icldyn.study.user_series import DataRun

FILE_FIELDS = frozenset(get_args(Stored))  # the fields of a Run that hold paths


class ProductInstance(NamedTuple):
    """One figure or table."""

    id: str  # such as dyn04, or dyn04_SmolLM2-360M
    evidence: dict[str, Any]
    inputs: list[str]  # the files that it reads


def user_series_instances(
    name: str, needs: UserSeriesNeeds, runs: list[DataRun], looks: ForecasterLooks
) -> Iterator[ProductInstance]:
    """List the instances of a product of the user's series: one for each data file and model."""
    for run in runs:
        if needs.ahead and not run.labels_ahead:
            continue
        forecasters = [*usual_baselines("data", run.variables), *run.forecaster_scores]
        evidence = {
            "forecasts": run.stored_fields(),
            "looks": {forecaster: looks[forecaster] for forecaster in forecasters},
        }
        inputs = [run.observations, run.pdfs, run.stretches, run.scores, *run.forecaster_scores.values()]
        yield ProductInstance(f"{name}_{run.label}", evidence, inputs)


def dynamics_instances(
    name: str, needs: RunNeeds, runs: list[StudyRun], temperature_form: str, looks: ForecasterLooks
) -> Iterator[ProductInstance]:
    """List the instances of a product of the first study. ``needs.scope`` says which runs share an instance."""
    first_model = next((run.model for run in runs if not run.sweep), None)
    groups: dict[str, list[StudyRun]] = defaultdict(list)
    for run in _select_runs(needs, runs):
        groups[name + _id_suffix(needs.scope, run, first_model)].append(run)
    for identifier, group in groups.items():
        run_fields = [_fields_used(run, needs) for run in _as_in_the_paper(needs, group)]
        evidence: dict[str, Any] = {"runs": run_fields}
        if "pdfs" in needs.uses:
            evidence["temperature_form"] = temperature_form
        paths, forecasters = _files_and_forecasters(run_fields)
        if forecasters:
            evidence["looks"] = {forecaster: look for forecaster, look in looks.items() if forecaster in forecasters}
        yield ProductInstance(identifier, evidence, paths)


def _select_runs(needs: RunNeeds, runs: list[StudyRun]) -> list[StudyRun]:
    """List the runs that any instance of the product shows."""
    selected = [run for run in runs if _is_wanted(needs, run) and _has_required_fields(needs, run)]
    if needs.baseline is not None:
        series_with_baseline = {run.series for run in runs if needs.baseline in run.baselines}
        selected = [run for run in selected if run.series in series_with_baseline]

    if needs.scope == "replay":  # our runs on the authors' series, and the authors' own runs on the same series
        replayed_files = {run.origin for run in runs if run.replayed}
        return [run for run in selected if run.origin in replayed_files]
    selected = [run for run in selected if not run.replayed]
    match needs.scope:
        case "own":
            return [run for run in selected if run.system not in PAPER_SYSTEMS]
        case "several":
            return selected if len({run.model for run in selected}) > 1 else []
        case "setups":
            return [run for run in selected if not run.origin]
        case "pairs":
            return _with_several_setups([run for run in selected if not run.origin])
    return selected


def _is_wanted(needs: RunNeeds, run: StudyRun) -> bool:
    """Say whether the product shows this kind of run. Each unusual kind is shown only if the product asks for it."""
    if needs.systems and run.system not in needs.systems:
        return False
    if run.other_size and not needs.sizes:
        return False
    if run.repeat and not needs.repeats:
        return False
    if run.variant and not needs.variants:
        return False
    if run.view != "joint" and not (needs.variants or needs.views):
        return False
    return needs.accepts_sweeps_of(run)


def _has_required_fields(needs: RunNeeds, run: StudyRun) -> bool:
    has_fields = all(getattr(run, name) for name in needs.having)
    return has_fields and all(stage in run.extra_stages for stage in needs.extra_stages)


def _with_several_setups(runs: list[StudyRun]) -> list[StudyRun]:
    """Keep the runs whose trajectory is read in more than one setup, so that they can be compared in pairs."""
    setups = Counter((run.system, run.swept_value, run.seed) for run in runs)
    return [run for run in runs if setups[run.system, run.swept_value, run.seed] > 1]


def _as_in_the_paper(needs: RunNeeds, runs: list[StudyRun]) -> list[StudyRun]:
    """If the runs cover every system in the paper's version of the figure, leave out the paper's other systems."""
    if not needs.paper_shows or not set(needs.paper_shows) <= {run.system for run in runs}:
        return runs
    return [run for run in runs if run.system in needs.paper_shows or run.system not in PAPER_SYSTEMS]


def _id_suffix(scope: str, run: StudyRun, first_model: str | None) -> str:
    """Return what follows the product's name in the id of the instance that shows this run.

    The first model is not named in ids, so its figures are plain ``dyn04`` and so on.
    """
    model = "" if run.model == first_model else f"_{run.model}"
    match scope:
        case "each":
            return model
        case "own" | "parameter":
            return f"_{run.system}{model}"
        case "sweep":
            return f"_{run.sweep}"
        case "origin" if run.origin:
            return "_published"
    return ""


def _fields_used(run: StudyRun, needs: RunNeeds) -> dict[str, Any]:
    """Return a run's fields without those that the product does not read, so that a change there does not redraw it."""
    fields = run.stored_fields() | {"extra_stages": {stage: run.extra_stages[stage] for stage in needs.extra_stages}}
    unused = FILE_FIELDS.difference(needs.uses)
    fields = {name: value for name, value in fields.items() if value not in ("", {}) and name not in unused}
    if "baselines" in unused and "baseline_losses" in needs.uses and run.baselines:
        fields["baselines"] = dict.fromkeys(run.baselines, "")  # the product needs their names, but not their files
    if "losses" in unused:
        fields["temperature"] = None  # it applies only to the stored losses
    return fields


def _files_and_forecasters(run_fields: list[dict[str, Any]]) -> tuple[list[str], set[str]]:
    """List the files and the forecasters that are named in the fields of some runs."""
    paths: list[str] = []
    forecasters: set[str] = set()
    for fields in run_fields:
        for name in FILE_FIELDS.intersection(fields):
            if isinstance(fields[name], dict):  # a path for each forecaster
                forecasters.update(fields[name])
                paths += fields[name].values()
            else:
                paths.append(fields[name])
        paths += fields.get("extra_stages", {}).values()
    return [path for path in paths if path], forecasters


def ode_instances(name: str, needs: SolverNeeds, results: list[SuiteResult]) -> Iterator[ProductInstance]:
    """List the instances of a product of the second study: a single one, or one for each hidden family."""
    groups: dict[str, list[SuiteResult]] = defaultdict(list)
    for result in results:
        if _shows_solver(needs, result.solver):
            identifier = f"{name}_{result.solver.equation}" if needs.hidden == "each" else name
            groups[identifier].append(result)
    for identifier, group in groups.items():
        shown = [result for result in group if result.suite in needs.suites]
        lacks_mixed = needs.mixed and not any(result.solver.mixed for result in shown)
        lacks_ladder = needs.ladder and not any(result.solver.stretch > 1 for result in shown)
        if not shown or lacks_mixed or lacks_ladder:
            continue
        inputs = [result.path for result in shown]
        if needs.logs:
            inputs += [result.solver.log for result in group if result.solver.log]
        yield ProductInstance(identifier, {"evaluations": [asdict(result) for result in shown]}, inputs)


def _shows_solver(needs: SolverNeeds, solver: EvaluatedSolver) -> bool:
    """Say whether the product shows this solver. Each unusual kind is shown only if the product asks for it."""
    if solver.hidden != bool(needs.hidden):
        return False
    if not solver.hidden and solver.equation not in needs.equations:
        return False
    if solver.model and not needs.trained:
        return False
    if solver.mixed and not needs.mixed:
        return False
    if solver.stretch > 1 and not needs.ladder:
        return False
    return needs.controls or not solver.control
