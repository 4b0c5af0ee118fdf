"""``icldyn plan``: what a configuration will need, before anything is submitted."""

from collections import defaultdict

from icldyn.cluster.resources import Request
from icldyn.cluster.site import Site
from icldyn.planning.estimates import CPU_GFLOPS, METHOD, billions, disk_bytes, needs
from icldyn.planning.plan import Batch
from icldyn.planning.study import Study

SUBMITTED = ("extract", "train", "evaluate", "baseline")  # the other rules run where Snakemake does


def preview(study: Study, site: Site, target: str) -> str:
    config, needed = study.config, study.plan.needed(study.outputs(target))
    jobs: dict[tuple[str, str], list[Batch]] = defaultdict(list)
    for batch in filter(study.is_pending, needed):
        jobs[batch.rule, batch.job].append(batch)
    lines = [
        f"Preset {config.preset}, target {target}, results in {study.outdir}. What is done already is left out.",
        "",
    ]
    lines.append(f"{'job':<44}{'count':>6}{'GPUs':>6}{'GPU hours':>11}{'memory GB':>11}{'limit min':>11}")
    gpu_hours, rows = 0.0, defaultdict(list)
    for (rule, name), batches in jobs.items():
        if rule in SUBMITTED:
            rows[f"{rule} {name}" if rule in ("extract", "train") else rule].append(batches)
    for label, own in rows.items():
        asked = [Request(batches, config, site, study.outdir).resources(1) for batches in own]
        gpus = asked[0].get("gpu", 0)
        hours = gpus * needs(own[0], config, site).gpu_seconds / 3600
        gpu_hours += hours
        memory, minutes = (max(request[name] for request in asked) for name in ("mem_mb", "runtime"))
        lines.append(f"{label:<44}{len(own):>6}{gpus:>6}{hours:>11.2f}{memory / 1000:>11.1f}{minutes:>11}")
    submitted = sum(map(len, rows.values()))
    tasks = [
        task for batches in jobs.values() for batch in batches for task in batch.tasks if task.path not in study.current
    ]
    models = sum(2 * billions(own) for own in config.dynamics.checkpoints if ("extract", own.name) in jobs)
    disk = sum(disk_bytes(task, config) for task in tasks) / 1e9
    lines += [
        "",
        f"Jobs: {submitted} submitted, and {len(jobs) - submitted} short ones on the submit node.",
        f"GPU hours: {gpu_hours:.1f}. Training that outlasts its limit is resubmitted and resumes.",
        f"Disk: {disk:.2f} GB of results, and {models:.1f} GB of models.",
        "",
        "How this was estimated:",
        METHOD.format(cpu=CPU_GFLOPS),
    ]
    return "\n".join([*study.notices, *lines])
