"""``icldyn plan``: what a configuration will need, before anything is submitted."""

from collections import defaultdict

from icldyn.cluster.site import Site
from icldyn.planning.plan import Job
from icldyn.planning.study import Study
from icldyn.running.estimates import Estimator
from icldyn.running.outlook import Outlook
from icldyn.running.preparation import check_local_models
from icldyn.running.status import Status
from icldyn.stages.shared.stage import stage_named
from icldyn.store.task import Task


def preview(study: Study, site: Site, target: str) -> str:
    config, status = study.config, Status(study.plan, study.outdir)
    here, estimator = (Estimator(study.checkpoints, remote, site) for remote in (False, True))
    pending = status.pending(needed := study.plan.needed(study.outputs(target)))
    check_local_models(status.to_compute(pending), study.memo)
    lines = [
        f"Preset {config.preset}, target {target}, results in {study.outdir}. What is done already is left out.",
        *(line.removeprefix("icldyn: ") for line in Outlook(status, here).lines(pending)),
        "",
        "On a cluster:",
        f"{'job':<44}{'count':>6}{'GPUs':>6}{'GPU hours':>11}{'memory GB':>11}{'limit min':>11}",
    ]
    jobs, short = status.by_job(pending), 0
    rows: dict[str, dict[Job | str, list[list[Task]]]] = defaultdict(lambda: defaultdict(list))  # of submitted jobs
    for job, tasks in jobs.items():
        if (computed := status.may_compute(tasks)) and (job.group or not stage_named(tasks[0].stage).local):
            named = job.group or not job.wildcards
            rows[(job.group or job.rule).replace("_", " ", 1) if named else job.rule][job.group or job].append(computed)
        else:
            short += 1
    gpu_hours = 0.0
    for label, group in rows.items():
        requests = [estimator.request(members, study.outdir) for members in group.values()]
        gpus, asked = requests[0].gpus(1), [request.resources(1) for request in requests]
        gpu_hours += (hours := gpus * requests[0].needs.gpu_seconds / 3600)
        memory, minutes = (max(request[name] for request in asked) for name in ("mem_mb", "runtime"))
        lines.append(f"{label:<44}{len(group):>6}{gpus:>6}{hours:>11.2f}{memory / 1000:>11.1f}{minutes:>11}")
    names = [entry.name for entry in config.dynamics.checkpoints if f"extract {entry.name}" in rows]
    models = sum(2 * study.checkpoints.billions(name) for name in names)
    disk = sum(estimator.cost(task).disk_bytes for task in status.to_compute(pending)) / 1e9
    lines += [
        "",
        f"Jobs: {sum(map(len, rows.values()))} submitted, and {short} short ones on the submit node.",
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
