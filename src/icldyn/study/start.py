"""What a run of the workflow does before its first job."""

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
from icldyn.study.model_work import Holdings
from icldyn.study.outlook import outlook
from icldyn.study.published import published_folder
from icldyn.study.study import Study

FETCHED = JOBS + "/fetched/{model}"  # the output of the rule fetch_weights


def download_of(model: str, study: Study, holdings: Holdings) -> Download:
    """Tell the rule ``fetch_weights`` what to fetch: any model that has not yet run for this folder.

    So a copy of the results can be redrawn with no download. If it has new work for a model, ``start`` fetches that.
    """
    weights = study.weights[model]
    return Download(weights, not holdings.has_run(weights), list(study.checkpoints.weights.values()))


def download_what_the_study_reads(config: Config) -> None:
    """Fetch what is not at hand of the models' descriptions and of the authors' files. A dry run does without."""
    download_descriptions([*config.dynamics.checkpoints, *time_series_models(config)])
    if config.published == "download":
        from icldyn.store.downloads import download

        options = config.published_options
        with lock(Path(config.outdir).expanduser()), logging_to(None):
            download(published_folder(config), options.tree_url, options.files_url)


def start(run: WorkflowRun, study: Study, holdings: Holdings, estimator: Estimator, workflow: Any) -> None:
    """Refuse what cannot succeed, with no result changed. Then write the manifest, and say what the models will take.

    This is Snakemake's ``onstart``, which does not run under ``module``. So no right result may depend on it.
    """
    if workflow.touch:
        raise InputError(
            "--touch would pass stale results off as current. To accept extractions and trainings across a change of "
            f"code, run: icldyn keep {quote(str(study.outdir))}"
        )
    run.lock()
    jobs = list(workflow.dag.needrun_jobs())
    due = run.names(file for job in jobs for file in job.output)
    forced = run.names(file for job in jobs if _is_forced(job, workflow.dag_settings) for file in job.output)

    work = [holdings.work[path] for path in due if path in holdings.work]
    lacking = [each for each in work if each.path in forced or holdings.lacks(each)]
    check_models(lacking)
    if cluster() == "slurm":
        refuse_unsubmittable(job for job in jobs if not job.is_local)
    elif lacking and study.config.hardware.device == "cuda" and workflow.local_exec:
        from icldyn.hardware import choose_device

        choose_device("cuda")
    for weights in study.weights.values():
        if any(each.weights == weights for each in lacking) and holdings.has_run(weights):
            weights.fetch()

    run.begin(due, forced)
    say(*outlook(lacking, holdings, estimator))


def _is_forced(job: Any, asked: Any) -> bool:
    """Whether the user forces the job. Snakemake also calls it forced if a killed run left it incomplete."""
    named = {*asked.forcerun, *(asked.targets if asked.forcetargets else ())}
    return bool(asked.forceall) or not {job.rule.name, *job.output}.isdisjoint(map(str, named))
