"""What a workflow run does before its first job."""

from pathlib import Path
from shlex import quote
from typing import Any

from icldyn.cluster.resources import cluster, refuse_unsubmittable
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.messages import logging_to, say
from icldyn.store.lock import lock
from icldyn.store.records import JOBS
from icldyn.store.weights import Download
from icldyn.store.workflow_run import WorkflowRun
from icldyn.study.checkpoints import download_descriptions
from icldyn.study.checks import check_models
from icldyn.study.estimates import Estimator
from icldyn.study.forecasters import time_series_models
from icldyn.study.model_work import WorkInventory
from icldyn.study.published import published_folder
from icldyn.study.remaining_work import describe_remaining_work
from icldyn.study.study import Study

FETCHED_MARKER = JOBS + "/fetched/{model}"  # the output of the rule fetch_weights


def download_of(model: str, study: Study, inventory: WorkInventory) -> Download:
    """Tell the rule ``fetch_weights`` whether to download a model. It does if the model has not run for this folder.

    So a copy of the results can be redrawn with no download. If a model that has run before gets new work, ``start``
    downloads it.
    """
    weights = study.weights[model]
    is_needed = not inventory.has_run(weights)
    return Download(weights, is_needed, list(study.checkpoints.weights.values()))


def download_what_the_study_reads(config: Config) -> None:
    """Download the models' descriptions and the authors' files, where they are missing. A dry run leaves this out."""
    download_descriptions([*config.dynamics.checkpoints, *time_series_models(config)])
    if config.published == "download":
        from icldyn.store.downloads import download

        options = config.published_options
        with lock(Path(config.outdir).expanduser()), logging_to(None):
            download(published_folder(config), options.tree_url, options.files_url)


def start(
    workflow_run: WorkflowRun, study: Study, inventory: WorkInventory, estimator: Estimator, workflow: Any
) -> None:
    """Refuse what cannot succeed, before any result changes. Then write the manifest, and say how long the models take.

    This is Snakemake's ``onstart`` hook, and ``workflow`` is Snakemake's own object. Snakemake runs no hook if the
    workflow is used as a ``module``, so no result may depend on this function to be right.
    """
    if workflow.touch:
        raise InputError(
            "--touch would pass stale results off as current. To accept extractions and trainings across a change of "
            f"code, run: icldyn keep {quote(str(study.outdir))}"
        )
    workflow_run.lock()
    jobs = list(workflow.dag.needrun_jobs())
    forced_jobs = [job for job in jobs if _is_forced(job, workflow.dag_settings)]
    due_files = workflow_run.names(file for job in jobs for file in job.output)
    forced_files = workflow_run.names(file for job in forced_jobs for file in job.output)

    due_work = [inventory.work[path] for path in due_files if path in inventory.work]
    pending = [work for work in due_work if work.path in forced_files or inventory.lacks(work)]
    check_models(pending)
    if cluster() == "slurm":
        refuse_unsubmittable(job for job in jobs if not job.is_local)
    elif pending and study.config.hardware.device == "cuda" and workflow.local_exec:
        from icldyn.hardware import choose_device

        choose_device("cuda")  # which stops if there is no GPU
    for weights in study.weights.values():
        # The rule fetch_weights skips a model that has run before; see download_of.
        if any(work.weights == weights for work in pending) and inventory.has_run(weights):
            weights.fetch()

    workflow_run.begin(due_files, forced_files)
    say(*describe_remaining_work(pending, inventory, estimator))


def _is_forced(job: Any, dag_settings: Any) -> bool:
    """Say whether the user forces the job, with ``--forceall``, ``--forcerun`` or ``--force``.

    Snakemake's own answer will not do: it also counts a job that a killed workflow run left incomplete.
    """
    if dag_settings.forceall:
        return True
    forced_names = {str(name) for name in dag_settings.forcerun}
    if dag_settings.forcetargets:
        forced_names |= {str(name) for name in dag_settings.targets}
    return not forced_names.isdisjoint([job.rule.name, *job.output])
