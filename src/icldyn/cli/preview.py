"""``icldyn plan``: what the models must still do for a configuration, before anything runs."""

import shutil
from collections.abc import Iterator

from icldyn.cluster.checks import checked_site
from icldyn.cluster.resources import Requests
from icldyn.cluster.site import load_site
from icldyn.store.environment import other_versions
from icldyn.store.formats.tables import Shown
from icldyn.store.workflow_run import refuse_unusable_folder
from icldyn.study.checks import check_models
from icldyn.study.estimates import METHOD, SLOW_CORE_FLOPS, Estimator
from icldyn.study.model_work import Holdings, ModelWork, work_behind
from icldyn.study.outlook import by_job, outlook
from icldyn.study.products import EVERYTHING
from icldyn.study.study import Study
from icldyn.study.summary import left_to_own_targets

TABLE_BYTES, OTHER_BYTES = 5e5, 1e5


def preview(study: Study, targets: list[str], cluster: bool | None = None) -> Iterator[str]:
    """Describe the model work that the targets still need, here and, with ``cluster``, as a cluster's jobs."""
    refuse_unusable_folder(study.outdir)
    tables = [table for target in targets for table in study.products.of_target(target)]
    read = {path for table in tables for path in table.inputs}
    holdings, here = Holdings(study), Estimator(study, load_site(), remote=False)
    lacking = list(filter(holdings.lacks, work_behind(study, read)))
    check_models([work for work in lacking if work.weights and not work.weights.repositories])  # with no network

    yield from study.notices
    notice = other_versions(holdings.folder.ancestry(sorted(read)).values())
    if notice:
        yield f"{notice}. They are used as they are; --forceall makes them again"
    yield f"Preset {study.config.preset}, for {', '.join(targets)}, with results in {study.outdir}."
    if not set(targets).isdisjoint(EVERYTHING):
        yield from left_to_own_targets(study)
    yield from outlook(lacking, holdings, here)
    if lacking:
        results = sum(here.of_work(work).disk_bytes for work in lacking)
        results += TABLE_BYTES * len(tables) + OTHER_BYTES * len(read)
        models = {work.weights.name for work in lacking if work.weights}
        models_gb = sum(2 * study.checkpoints.billions(name) for name in models)
        yield f"Disk: {Shown(results / 1e9):.2f} GB of results, and {Shown(models_gb):.1f} GB of models."
    if cluster is None:
        cluster = _is_for_a_cluster(study)
    if lacking and cluster:
        yield from _cluster_jobs(study, lacking)
    for name in sorted(study.checkpoints.guessed):
        yield f"The size of {name} is guessed from its name; a real run counts it."


def _is_for_a_cluster(study: Study) -> bool:
    """Say whether SLURM is here, a site is described, or the run insists on a GPU that this machine lacks."""
    lacks_gpu = study.config.hardware.device == "cuda" and not shutil.which("nvidia-smi")
    return bool(shutil.which("sbatch")) or load_site() != load_site(overridden=False) or lacks_gpu


def _cluster_jobs(study: Study, lacking: list[ModelWork]) -> Iterator[str]:
    """Tabulate the models' jobs, and say how they were estimated."""
    site = checked_site(load_site())
    estimator = Estimator(study, site, remote=True)
    requests = Requests(site, study.config.hardware.device, on_slurm=True)
    yield "\nThe models' jobs on a cluster:"
    yield f"{'job':<50}{'GPUs':>6}{'GPU hours':>11}{'memory GB':>11}{'limit min':>11}"
    gpu_hours = 0.0
    for job, work in by_job(lacking).items():
        needs = estimator.of_files(each.path for each in work)
        gpus, asked = requests.gpus(needs), requests.of(needs)
        hours = gpus * (needs.start_up + needs.gpu_seconds) / 3600
        gpu_hours += hours
        yield f"{job:<50}{gpus:>6}{hours:>11.2f}{asked['mem_mb'] / 1000:>11.1f}{asked['runtime']:>11}"
    yield f"\nGPU hours: {Shown(gpu_hours):.1f}. A job that outlasts its limit is retried twice, and goes on."
    yield "\nHow this was estimated:"
    yield METHOD.format(rates=estimator.rates, cpu=SLOW_CORE_FLOPS / 1e9, memory=site.memory_of_gpu())
