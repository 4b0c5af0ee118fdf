"""What a run says when it ends."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from icldyn.errors import InputError
from icldyn.planning.plan import JOBS, Batch
from icldyn.planning.study import Study
from icldyn.store.records import ResultsFolder
from icldyn.store.runs import Run, UserSeriesRun
from icldyn.store.task import Facts

# A right law gives a p-value below this for one series in a million.
UNLIKELY = 1e-6


def remarks(study: Study, batches: list[Batch]) -> list[str]:
    """What the records of these batches' tasks say that a user should know."""
    results, facts = ResultsFolder(study.outdir), {}
    for task in (task for batch in batches for task in batch.tasks):
        with suppress(InputError):  # the run was asked to stop short of it
            facts[task.path] = results.record(task.path)["facts"]
    wrong = {run.system for run in study.runs if facts.get(run.series, {}).get("law_p_value", 1) < UNLIKELY}
    return [
        *_readings([*study.runs, *study.forecasts], facts),
        *_resolution(study.runs, facts),
        *(
            f"Warning: {name}: its trajectories do not follow its law. Check simulate against law."
            for name in sorted(wrong)
        ),
    ]


def _readings(runs: list[Run | UserSeriesRun], facts: dict[str, Facts]) -> Iterator[str]:
    """Each model's prompt formats, and how much of its probability went to other tokens."""
    by_model = defaultdict(list)
    for run in runs:
        if "outside_digits" in facts.get(run.pdfs, {}):
            by_model[run.model].append(facts[run.pdfs])
    formats = {model: " and ".join(sorted({f["prompt_format"] for f in own})) for model, own in by_model.items()}
    for model, own in by_model.items():
        outside = sum(entry["outside_digits"] for entry in own) / len(own)
        yield f"icldyn: {model} read the format {formats[model]}; {outside:.1%} of its probability was not on digits"
    if len(set(formats.values())) > 1:
        yield "Warning: the models read different prompts. To compare them, set dynamics.prompt_format to spaced."


def _resolution(runs: list[Run], by_path: dict[str, Facts]) -> list[str]:
    """Where the bins are too coarse for the truth, or for the temperature."""
    facts = defaultdict(list)
    for run in runs:
        if run.losses in by_path and not run.repeat:
            facts[run.model, run.system, run.digits, run.tolerance].append(by_path[run.losses])
    lines = []
    for (model, system, digits, tolerance), own in facts.items():
        if narrow := sum(entry["unresolved"] for entry in own):
            lines.append(
                f"Warning: {model}, {system}: the true σ is under half a bin at {narrow} of "
                f"{sum(entry['states'] for entry in own)} states with {digits} digits, whose loss is mostly rounding."
            )
        if tolerance and (coarse := max(entry["largest_coarse_mass"] for entry in own)) > 1.01 * tolerance:
            lines.append(
                f"Warning: {model}, {system}: at this temperature up to {coarse:.2g} of a state's probability is in "
                f"coarse bins, past the tolerance of {tolerance:g}. Set dynamics.tolerance to 0."
            )
    return lines


def unfinished(outdir: Path, batches: list[Batch], since: float) -> list[str]:
    """The last words of each job begun after ``since`` that did not end well. On a cluster, only its log has them."""
    logs = set()
    for batch in batches:
        marker = outdir / batch.marker
        if not marker.exists():
            logs |= {marker.with_suffix(".log"), outdir / JOBS / batch.rule / f"{batch.job}.log"}
    recent = {log: log.read_text().splitlines() for log in logs if log.exists() and log.stat().st_mtime >= since}
    return [f"icldyn: a job did not finish; see {log}\n  {''.join(recent[log][-1:])}" for log in sorted(recent)]
