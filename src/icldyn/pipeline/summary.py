"""What a run says when it ends."""

from collections import defaultdict
from pathlib import Path

from icldyn.errors import InputError
from icldyn.pipeline.plan import JOBS, Batch
from icldyn.pipeline.study import Study
from icldyn.provenance.records import Results


def warnings(study: Study, batches: list[Batch]) -> list[str]:
    """Where the bins are too coarse for the truth, or for the temperature."""
    results, facts = Results(study.outdir), defaultdict(list)
    scored = {task.path for batch in batches for task in batch.tasks}
    for run in study.runs:
        if run.losses in scored and not run.repeat:
            try:
                facts[run.model, run.system, run.digits, run.tolerance].append(results.record(run.losses)["facts"])
            except InputError:  # the run was asked to stop short of it
                continue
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
