"""The message that says what the models still have to do. ``icldyn plan`` and each workflow run print it."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from icldyn.study.estimates import Estimator
from icldyn.study.model_work import ModelWork, WorkInventory


def describe_remaining_work(pending: list[ModelWork], inventory: WorkInventory, estimator: Estimator) -> Iterator[str]:
    """Say how long each job's pending work will take, and how much of that work ``icldyn keep`` would save."""
    if not pending:
        yield "no model will run."
        return
    lines = ["the models will take at most these times (× the number of files to make):"]
    for job, job_work in group_by_job(pending).items():
        seconds, basis = estimator.seconds(job_work, inventory.folder)
        lines.append(f"  {job} × {len(job_work)}: about {_duration(seconds)}, {basis}")
    yield "\n".join(lines)
    keepable = [work for work in pending if inventory.could_keep(work)]
    if keepable:
        yield (
            f"{len(keepable)} of those extractions and trainings exist, made by other code. If the change of code "
            f"cannot alter their numbers, stop and run: icldyn keep {shlex.quote(str(inventory.folder.outdir))}"
        )


def group_by_job(pending: list[ModelWork]) -> dict[str, list[ModelWork]]:
    jobs = defaultdict(list)
    for work in pending:
        jobs[work.job].append(work)
    return jobs


def _duration(seconds: float) -> str:
    minutes = seconds / 60
    if minutes > 90:
        return f"{minutes / 60:.1f} hours"
    return f"{max(minutes, 0.1):.1f} minutes"
