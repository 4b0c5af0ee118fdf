"""``icldyn plan``: what a configuration will need, before anything runs."""

import shutil
from collections import defaultdict
from collections.abc import Iterator

from icldyn.cluster.site import load_site
from icldyn.planning.plan import Job
from icldyn.planning.study import Study
from icldyn.running.estimates import Estimator
from icldyn.running.outlook import Outlook
from icldyn.running.preparation import check_local_models
from icldyn.running.status import Status
from icldyn.running.summary import left_to_own_targets
from icldyn.stages.shared.stage import stage_named
from icldyn.store.formats.tables import Shown
from icldyn.store.task import Task


def preview(study: Study, targets: list[str], cluster: bool | None = None) -> str:
    """Describe the work that the targets still need, here and, with ``cluster``, as a cluster's jobs."""
    status, here = Status(study.plan, study.outdir), Estimator(study.checkpoints, False, load_site())
    needed = study.plan.needed(path for target in targets for path in study.outputs(target))
    pending = status.pending(needed)
    check_local_models(status.to_compute(pending), study.memo)
    lines = [
        *study.notices,
        *status.other_versions(needed),
        f"Preset {study.config.preset}, for {', '.join(targets)}, with results in {study.outdir}.",
        *left_to_own_targets(study, needed),
        *Outlook(status, here).lines(pending),
        _disk(study, status.to_compute(pending), here) if pending else "Everything is up to date: no model will run.",
    ]
    if cluster is None:
        cluster = _is_for_a_cluster(study)
    if cluster:
        lines += _cluster_jobs(study, status, pending)
    lines += [
        f"The size of {name} is guessed from its name; a real run counts it."
        for name in sorted(study.checkpoints.guessed)
    ]
    return "\n".join(line.removeprefix("icldyn: ") for line in lines)


def _is_for_a_cluster(study: Study) -> bool:
    """Say whether SLURM is here, a site is described, or the run insists on a GPU that this machine lacks."""
    lacks_gpu = study.config.hardware.device == "cuda" and not shutil.which("nvidia-smi")
    return bool(shutil.which("sbatch")) or load_site() != load_site(overridden=False) or lacks_gpu


def _disk(study: Study, computed: list[Task], estimator: Estimator) -> str:
    results = sum(estimator.cost(task).disk_bytes for task in computed) / 1e9
    groups = {study.plan.job_of[task.path].group for task in computed}
    names = [entry.name for entry in study.config.dynamics.checkpoints if f"extract_{entry.name}" in groups]
    models = sum(2 * study.checkpoints.billions(name) for name in names)
    return f"Disk: {Shown(results):.2f} GB of results, and {Shown(models):.1f} GB of models."


def _cluster_jobs(study: Study, status: Status, pending: list[Task]) -> Iterator[str]:
    """Tabulate the jobs that would be submitted, and say how they were estimated."""
    estimator, short = Estimator(study.checkpoints, True), 0
    rows: dict[str, dict[Job | str, list[list[Task]]]] = defaultdict(lambda: defaultdict(list))  # of submitted jobs
    for job, tasks in status.by_job(pending).items():
        if (computed := status.may_compute(tasks)) and (job.group or not stage_named(tasks[0].stage).local):
            named = job.group or not job.wildcards
            rows[(job.group or job.rule).replace("_", " ", 1) if named else job.rule][job.group or job].append(computed)
        else:
            short += 1
    yield "\nOn a cluster:"
    yield f"{'job':<44}{'count':>6}{'GPUs':>6}{'GPU hours':>11}{'memory GB':>11}{'limit min':>11}"
    gpu_hours = 0.0
    for label, group in rows.items():
        requests = [estimator.request(members, study.outdir) for members in group.values()]
        gpus, asked = requests[0].gpus(1), [request.resources(1) for request in requests]
        hours = gpus * requests[0].needs.gpu_seconds / 3600
        gpu_hours += hours
        memory, minutes = (max(request[name] for request in asked) for name in ("mem_mb", "runtime"))
        yield f"{label:<44}{len(group):>6}{gpus:>6}{hours:>11.2f}{memory / 1000:>11.1f}{minutes:>11}"
    yield f"\nJobs: {sum(map(len, rows.values()))} submitted, and {short} short ones on the submit node."
    yield f"GPU hours: {Shown(gpu_hours):.1f}. Training that outlasts its limit is resubmitted and resumes."
    yield "\nHow this was estimated:"
    yield estimator.method
