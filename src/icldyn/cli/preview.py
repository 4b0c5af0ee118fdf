"""``icldyn plan``: what a configuration will need, before anything is submitted."""

from collections import defaultdict

from icldyn.cluster.resources import Request
from icldyn.cluster.site import Site
from icldyn.planning.estimates import Estimator
from icldyn.planning.launch import check_local_models
from icldyn.planning.outlook import Outlook
from icldyn.planning.status import Status
from icldyn.planning.study import Study

NAMED = ("extract_", "forecast_", "train_")  # rules of one model or forecaster
SUBMITTED = (
    *NAMED,
    "evaluate",
    "baseline",
    "fit_surrogates",
    "measure_dimension",
)  # the others run where Snakemake does


def preview(study: Study, site: Site, target: str) -> str:
    config, status = study.config, Status(study.plan, study.outdir)
    here, estimator = (Estimator(study.checkpoints, site, remote) for remote in (False, True))
    pending = status.pending(needed := study.plan.needed(study.outputs(target)))
    check_local_models(status.to_compute(pending), study.checkpoints.memo)
    paths = {task.path for task in pending}
    jobs = {job: [task for task in tasks if task.path in paths] for job, tasks in study.plan.jobs.items()}
    jobs = {job: tasks for job, tasks in jobs.items() if tasks}
    lines = [
        f"Preset {config.preset}, target {target}, results in {study.outdir}. What is done already is left out.",
        *(line.removeprefix("icldyn: ") for line in Outlook(status, here).lines(pending)),
        "",
        "On a cluster:",
        f"{'job':<44}{'count':>6}{'GPUs':>6}{'GPU hours':>11}{'memory GB':>11}{'limit min':>11}",
    ]
    gpu_hours, rows = 0.0, defaultdict(list)
    for (rule, *_), tasks in jobs.items():
        if rule.startswith(SUBMITTED) and (computed := status.may_compute(tasks)):
            rows[rule.replace("_", " ", 1) if rule.startswith(NAMED) else rule].append(computed)
    for label, group in rows.items():
        requests = [Request(tasks, estimator, study.outdir) for tasks in group]
        gpus, asked = requests[0].gpus(1), [request.resources(1) for request in requests]
        hours = gpus * estimator.needs(group[0]).gpu_seconds / 3600
        gpu_hours += hours
        memory, minutes = (max(request[name] for request in asked) for name in ("mem_mb", "runtime"))
        lines.append(f"{label:<44}{len(group):>6}{gpus:>6}{hours:>11.2f}{memory / 1000:>11.1f}{minutes:>11}")
    submitted = sum(map(len, rows.values()))
    models = sum(
        2 * study.checkpoints.billions(entry.name)
        for entry in config.dynamics.checkpoints
        if f"extract {entry.name}" in rows
    )
    disk = sum(estimator.disk_bytes(task) for task in status.to_compute(pending)) / 1e9
    lines += [
        "",
        f"Jobs: {submitted} submitted, and {len(jobs) - submitted} short ones on the submit node.",
        f"GPU hours: {gpu_hours:.1f}. Training that outlasts its limit is resubmitted and resumes.",
        f"Disk: {disk:.2f} GB of results, and {models:.1f} GB of models.",
        "",
        "How this was estimated:",
        estimator.method,
        *(
            f"The size of {name} is guessed from its name; a real run counts it."
            for name in sorted(study.checkpoints.guessed)
        ),
    ]
    return "\n".join([*study.notices, *status.other_versions(needed), *lines])
