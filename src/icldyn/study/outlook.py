"""What the models still have to do, in words. ``icldyn plan`` prints it, and so does a run as it starts."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from icldyn.study.estimates import Estimator
from icldyn.study.model_work import Holdings, ModelWork


def by_job(work: list[ModelWork]) -> dict[str, list[ModelWork]]:
    jobs = defaultdict(list)
    for each in work:
        jobs[each.job].append(each)
    return jobs


def outlook(lacking: list[ModelWork], holdings: Holdings, estimator: Estimator) -> Iterator[str]:
    """Say how long each job's lacking work will take, and how much of it ``icldyn keep`` would save."""
    if not lacking:
        yield "no model will run."
        return
    lines = ["the models will take at most:"]
    for job, work in by_job(lacking).items():
        seconds, basis = estimator.seconds(work, holdings.folder)
        amount = f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{max(seconds / 60, 0.1):.1f} minutes"
        lines.append(f"  {job} × {len(work)}: about {amount}, {basis}")
    yield "\n".join(lines)
    keepable = sum(map(holdings.could_keep, lacking))
    if keepable:
        yield (
            f"{keepable} of those extractions and trainings exist, made by other code. If the change cannot alter "
            f"them, stop and run: icldyn keep {shlex.quote(str(holdings.folder.outdir))}"
        )
