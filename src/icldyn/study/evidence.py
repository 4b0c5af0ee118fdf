"""What each figure and table reads. Its *evidence* lists the runs that it shows, with the paths of their files."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, get_args

from icldyn.analysis.product import RunNeeds, SolverNeeds, Stored, UserSeriesNeeds
from icldyn.dynamics.systems import PAPER_SYSTEMS
from icldyn.store.runs import EvaluatedSolver, SuiteResult
from icldyn.study.forecasters import usual_baselines
from icldyn.study.runs import StudyRun
from icldyn.study.user_series import DataRun

STORED = frozenset(get_args(Stored))
Looks = dict[str, list[str]]  # each forecaster's label and colour, and "joint" if it reads several variables together
Made = tuple[str, dict[str, Any], list[str]]  # a figure's or table's id, its evidence, and the files that it reads


def of_user_series(name: str, needs: UserSeriesNeeds, runs: list[DataRun], looks: Looks) -> Iterator[Made]:
    """Give a product's copies for the user's series: one for each file and model."""
    for run in runs:
        if run.labels_ahead or not needs.ahead:
            shown = {each: looks[each] for each in (*usual_baselines("data", run.variables), *run.forecaster_scores)}
            inputs = [run.observations, run.pdfs, run.stretches, run.scores, *run.forecaster_scores.values()]
            yield f"{name}_{run.label}", {"forecasts": run.stored_fields(), "looks": shown}, inputs


def of_runs(name: str, needs: RunNeeds, runs: list[StudyRun], temperature_form: str, looks: Looks) -> Iterator[Made]:
    """Give the copies of a product of the first study."""
    first_model = next((run.model for run in runs if not run.sweep), None)  # its figures have the plain ids
    groups: dict[str, list[StudyRun]] = defaultdict(list)
    for run in _suitable(needs, runs):
        groups[name + _suffix(needs.scope, run, first_model)].append(run)
    for identifier, group in groups.items():
        if needs.paper_shows and set(needs.paper_shows) <= {run.system for run in group}:
            group = [run for run in group if run.system in needs.paper_shows or run.system not in PAPER_SYSTEMS]
        shown = [_fields_used(run, needs) for run in group]
        evidence: dict[str, Any] = {"runs": shown}
        if "pdfs" in needs.uses:
            evidence["temperature_form"] = temperature_form
        paths, forecasters = _files_and_forecasters(shown)
        if forecasters:
            evidence["looks"] = {each: look for each, look in looks.items() if each in forecasters}
        yield identifier, evidence, paths


def _files_and_forecasters(shown: list[dict[str, Any]]) -> tuple[list[str], set[str]]:
    """List the files that these runs' fields name, and the forecasters."""
    paths: list[str] = []
    forecasters: set[str] = set()
    for fields in shown:
        for kind in STORED.intersection(fields):
            if isinstance(fields[kind], dict):  # a path for each forecaster
                forecasters.update(fields[kind])
                paths += fields[kind].values()
            else:
                paths.append(fields[kind])
        paths += fields.get("extra_stages", {}).values()
    return [path for path in paths if path], forecasters


def _suitable(needs: RunNeeds, runs: list[StudyRun]) -> list[StudyRun]:
    replayed = {run.origin for run in runs if run.replayed}
    with_baseline = {run.series for run in runs if needs.baseline in run.baselines}
    suitable = [
        run
        for run in runs
        if (not needs.systems or run.system in needs.systems)
        and (needs.sizes or not run.other_size)
        and (needs.repeats or not run.repeat)
        and (needs.variants or not run.variant)
        and (needs.variants or needs.views or run.view == "joint")
        and (needs.baseline is None or run.series in with_baseline)
        and (run.origin in replayed if needs.scope == "replay" else not run.replayed)
        and needs.accepts_sweeps_of(run)
        and all(getattr(run, name) for name in needs.having)
        and all(name in run.extra_stages for name in needs.extra_stages)
        and (needs.scope != "own" or run.system not in PAPER_SYSTEMS)
    ]
    if needs.scope == "several" and len({run.model for run in suitable}) < 2:
        return []
    if needs.scope in ("readings", "pairs"):
        suitable = [run for run in suitable if not run.origin]
    if needs.scope == "pairs":
        readings = Counter((run.system, run.swept_value, run.seed) for run in suitable)
        suitable = [run for run in suitable if readings[run.system, run.swept_value, run.seed] > 1]
    return suitable


def _suffix(scope: str, run: StudyRun, first_model: str | None) -> str:
    """What follows a product's name in the id of the copy that shows this run."""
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
    """A run's fields without what the product does not read, so that a change there does not redraw it."""
    fields = run.stored_fields() | {"extra_stages": {name: run.extra_stages[name] for name in needs.extra_stages}}
    unused = STORED.difference(needs.uses)
    fields = {name: value for name, value in fields.items() if value not in ("", {}) and name not in unused}
    if "baselines" in unused and "baseline_losses" in needs.uses and run.baselines:
        fields["baselines"] = dict.fromkeys(run.baselines, "")
    if "losses" in unused:
        fields["temperature"] = None
    return fields


def of_solvers(name: str, needs: SolverNeeds, results: list[SuiteResult]) -> Iterator[Made]:
    """Give the copies of a product of the second study."""
    groups: dict[str, list[SuiteResult]] = defaultdict(list)
    for result in results:
        if _shows(needs, result.solver):
            groups[f"{name}_{result.solver.equation}" if needs.hidden == "each" else name].append(result)
    for identifier, group in groups.items():
        logs = [result.solver.log for result in group if result.solver.log and needs.logs]
        found = [result for result in group if result.suite in needs.suites]
        has_mixed = any(result.solver.mixed for result in found)
        has_ladder = any(result.solver.stretch > 1 for result in found)
        if found and needs.mixed == has_mixed and needs.ladder == has_ladder:
            yield identifier, {"evaluations": [*map(asdict, found)]}, [result.path for result in found] + logs


def _shows(needs: SolverNeeds, solver: EvaluatedSolver) -> bool:
    return (
        solver.hidden == bool(needs.hidden)
        and (solver.hidden or solver.equation in needs.equations)
        and (needs.trained or not solver.model)
        and (needs.mixed or not solver.mixed)
        and (needs.ladder or solver.stretch == 1)
        and (needs.controls or not solver.control)
    )
