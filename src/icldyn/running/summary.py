"""What a run says when it ends."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.dynamics.scale import MUCH_OUTSIDE
from icldyn.dynamics.own_laws import UNLIKELY
from icldyn.dynamics.prompts import named
from icldyn.planning.study import Study
from icldyn.store.formats.tables import Shown
from icldyn.store.records import ResultsFolder
from icldyn.store.runs import Run, UserSeriesRun
from icldyn.store.task import Facts, Task


def failures(logs: list[Path], since: float) -> Iterator[str]:
    """``logs`` are those of the jobs that did not finish, in a run that began at the time ``since``."""
    for log in sorted(logs):
        if log.exists() and log.stat().st_mtime >= since:  # on a cluster, only its log has a job's last words
            yield f"icldyn: a job did not finish; see {log}\n  {''.join(log.read_text().splitlines()[-1:])}"
    yield "icldyn: the run stopped. What was finished is kept, and the same command goes on from there."


def closing_lines(study: Study, needed: list[Task], folder: ResultsFolder) -> Iterator[str]:
    yield from remarks(study, {task.path: record["facts"] for task in needed if (record := folder.find(task.path))})
    report = f"; open {study.outdir / study.report}" * any(task.path == study.report for task in needed)
    yield from left_to_own_targets(study, needed)
    yield f"icldyn: preset {study.config.preset} is done. The results are in {study.outdir}{report}"


def left_to_own_targets(study: Study, needed: list[Task]) -> Iterator[str]:
    """Name what the report leaves out, if the report is among the ``needed`` tasks."""
    if not any(task.path == study.report for task in needed):
        return
    left = {target for name in study.on_request() for target in catalogue()[name][1].targets}
    if names := [name for name in study.config.on_request if name in left]:
        yield f"icldyn: left to their own targets: {', '.join(names)}. With on_request: [] the report has them too"


def remarks(study: Study, facts: dict[str, Facts]) -> list[str]:
    """What the tasks found that a user should know."""
    wrong = {run.system for run in study.runs if facts.get(run.series, {}).get("law_p_value", 1) < UNLIKELY}
    return [
        *_readings([*study.runs, *study.user_runs], facts),
        *_notices(facts),
        *_resolution(study.runs, facts),
        *(
            f"Warning: {name}: its trajectories do not follow its law. Check simulate against law."
            for name in sorted(wrong)
        ),
    ]


def _notices(facts: dict[str, Facts]) -> list[str]:
    """Slow paths and fall-backs. On a cluster, only the jobs' logs have them otherwise."""
    ran = (found for found in facts.values() if "weights_sha256" in found or "resumed_at" in found)
    notices = {
        f"Warning: {found.get('model', 'training')}: {notice}" for found in ran for notice in found.get("notices", ())
    }
    return sorted(notices)


def _readings(runs: list[Run | UserSeriesRun], facts: dict[str, Facts]) -> Iterator[str]:
    """Each model's prompt formats, and how much of its probability went to other tokens."""
    by_model, first = defaultdict[str, list[Facts]](list), defaultdict(set)
    for run in runs:
        if "outside_digits" in (read := facts.get(run.pdfs, {})):
            name = getattr(run, "format_name", "") or str(named(read["prompt_format"]))
            by_model[run.model].append(read | {"name": name})
            if isinstance(run, Run) and not run.variant:
                first[run.system_and_size].add(name)
    for model, found in by_model.items():
        outside = sum(entry["outside_digits"] for entry in found) / len(found)
        formats = " and ".join(sorted({entry["name"] for entry in found}))
        yield f"icldyn: {model} read the format {formats}; {Shown(outside):.1%} of its probability was not on digits"
        if (most := max(entry["outside_digits"] for entry in found)) > MUCH_OUTSIDE:
            yield (
                f"Warning: {model} put a mean of {most:.0%} of its probability outside the digits on one series. "
                "Its losses describe only the rest."
            )
    if any(len(names) > 1 for names in first.values()):
        yield "Warning: the models read different prompts. To compare them, set dynamics.prompt_format to spaced."


def _resolution(runs: list[Run], by_path: dict[str, Facts]) -> list[str]:
    """Where the bins are too coarse for the truth, or for the temperature."""
    facts = defaultdict(list)
    for run in runs:
        if run.losses in by_path and not run.repeat:
            facts[run.model, run.system, run.digits, run.tolerance].append(by_path[run.losses])
    lines = []
    for (model, system, digits, tolerance), found in facts.items():
        if narrow := sum(entry["unresolved"] for entry in found):
            lines.append(
                f"Warning: {model}, {system}: the true σ is under half a bin at {narrow} of "
                f"{sum(entry['states'] for entry in found)} states with {digits} digits, whose loss is mostly rounding."
            )
        if tolerance and (coarse := max(entry["largest_coarse_mass"] for entry in found)) > 1.01 * tolerance:
            lines.append(
                f"Warning: {model}, {system}: at this temperature up to {coarse:.2g} of a state's probability is in "
                f"coarse bins, past the tolerance of {tolerance:g}. Set dynamics.tolerance to 0."
            )
    return lines
