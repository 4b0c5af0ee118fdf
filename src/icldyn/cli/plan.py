"""The text that ``icldyn plan`` prints: what the models must still do for a configuration, before anything runs."""

import shutil
from collections.abc import Iterator

from icldyn.cluster.checks import checked_site
from icldyn.cluster.resources import Requests
from icldyn.cluster.site import load_site
from icldyn.store.environment import package_versions_notice
from icldyn.store.formats.tables import DisplayedNumber
from icldyn.store.workflow_run import refuse_unusable_folder
from icldyn.study.checks import check_models
from icldyn.study.estimates import METHOD, SLOW_CORE_FLOPS, Estimator
from icldyn.study.model_work import ModelWork, WorkInventory, work_behind
from icldyn.study.products import REPORT_TARGETS
from icldyn.study.remaining_work import describe_remaining_work, group_by_job
from icldyn.study.study import Study
from icldyn.study.summary import left_out_of_report

# Sizes on disk, as METHOD states them.
BYTES_PER_TABLE = 5e5
BYTES_PER_OTHER_FILE = 1e5
DOWNLOAD_BYTES_PER_PARAMETER = 2


def describe_plan(study: Study, targets: list[str], cluster: bool | None = None) -> Iterator[str]:
    """Describe the model work that the targets still need, and its cost on this machine.

    With ``cluster``, also list that work as a cluster's jobs. If it is None, do so if a cluster seems to be meant.
    """
    refuse_unusable_folder(study.outdir)
    tables = [table for target in targets for table in study.products.of_target(target)]
    inputs = {path for table in tables for path in table.inputs}
    inventory = WorkInventory(study)
    estimator = Estimator(study, load_site(), remote=False)
    pending = [work for work in work_behind(study, inputs) if inventory.lacks(work)]
    # A plan uses no network, so only the models in local folders can be checked.
    check_models([work for work in pending if work.weights and not work.weights.repositories])

    yield from study.notices
    if notice := package_versions_notice(inventory.folder.ancestry(sorted(inputs)).values()):
        yield f"{notice}. They are used as they are; --forceall makes them again"
    yield f"Preset {study.config.preset}, for {', '.join(targets)}, with results in {study.outdir}."
    if any(target in REPORT_TARGETS for target in targets):
        yield from left_out_of_report(study)
    yield from describe_remaining_work(pending, inventory, estimator)
    if pending:
        other_bytes = BYTES_PER_TABLE * len(tables) + BYTES_PER_OTHER_FILE * len(inputs)
        yield _describe_disk(study, pending, estimator, other_bytes)
    if cluster is None:
        cluster = _is_meant_for_a_cluster(study)
    if pending and cluster:
        yield from _describe_cluster_jobs(study, pending)
    for name in sorted(study.checkpoints.guessed_sizes):
        yield f"The size of {name} is guessed from its name; a workflow run counts its parameters."


def _describe_disk(study: Study, pending: list[ModelWork], estimator: Estimator, other_bytes: float) -> str:
    results_gb = (sum(estimator.of_work(work).disk_bytes for work in pending) + other_bytes) / 1e9
    models = {work.weights.name for work in pending if work.weights}
    models_gb = sum(DOWNLOAD_BYTES_PER_PARAMETER * study.checkpoints.billions(name) for name in models)
    return f"Disk: {DisplayedNumber(results_gb):.2f} GB of results, and {DisplayedNumber(models_gb):.1f} GB of models."


def _is_meant_for_a_cluster(study: Study) -> bool:
    """Say whether SLURM is here, a site.yaml describes a cluster, or the settings need a GPU that is missing."""
    has_slurm = shutil.which("sbatch") is not None
    has_site = load_site() != load_site(overridden=False)
    lacks_gpu = study.config.hardware.device == "cuda" and not shutil.which("nvidia-smi")
    return has_slurm or has_site or lacks_gpu


def _describe_cluster_jobs(study: Study, pending: list[ModelWork]) -> Iterator[str]:
    """Tabulate what each model's job would ask a cluster for, and say how that was estimated."""
    site = checked_site(load_site())
    estimator = Estimator(study, site, remote=True)
    requests = Requests(site, study.config.hardware.device, on_slurm=True)
    yield "\nThe models' jobs on a cluster:"
    yield f"{'job':<50}{'GPUs':>6}{'GPU hours':>11}{'RAM (GB)':>10}{'time limit (min)':>18}"
    total_gpu_hours = 0.0
    for job, job_work in group_by_job(pending).items():
        needs = estimator.of_files(work.path for work in job_work)
        gpus = requests.gpus(needs)
        resources = requests.of(needs)
        gpu_hours = gpus * (needs.start_up + needs.gpu_seconds) / 3600
        total_gpu_hours += gpu_hours
        yield f"{job:<50}{gpus:>6}{gpu_hours:>11.2f}{resources['mem_mb'] / 1000:>10.1f}{resources['runtime']:>18}"
    yield (
        f"\nGPU hours: {DisplayedNumber(total_gpu_hours):.1f} in all. "
        "A job that reaches its time limit is retried up to twice, and goes on from where it stopped."
    )
    yield "\nHow this was estimated:"
    yield METHOD.format(rates=estimator.rates, cpu=SLOW_CORE_FLOPS / 1e9, memory=site.memory_of_gpu())
