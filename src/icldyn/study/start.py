"""What a run of the workflow does before its first job."""

from collections.abc import Iterable
from pathlib import Path
from shlex import quote
from typing import Any

from icldyn.cluster.resources import cluster, refuse_unsubmittable
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.messages import logging_to, say
from icldyn.store.code import changed_modules
from icldyn.store.hashes import hash_value
from icldyn.store.lock import lock
from icldyn.store.records import JOBS, ResultsFolder
from icldyn.store.weights import Download, Weights
from icldyn.store.workflow_run import WorkflowRun
from icldyn.study.checkpoints import download_descriptions
from icldyn.study.checks import check_models, check_sweeps
from icldyn.study.estimates import Estimator
from icldyn.study.forecasters import time_series_models
from icldyn.study.model_work import Holdings, ModelWork
from icldyn.study.outlook import outlook
from icldyn.study.published import published_folder
from icldyn.study.study import Study

FETCHED = JOBS + "/fetched/{model}"  # the output of the rule fetch_weights


def download_of(model: str, study: Study, all_work: Iterable[ModelWork], holdings: Holdings) -> Download:
    """Tell the rule ``fetch_weights`` what to fetch, and for which files."""
    weights, checkpoints = study.weights[model], list(study.checkpoints.weights.values())
    if weights in checkpoints:
        needed_for = [work.path for work in all_work if holdings.may_need(weights, [work])]
    else:
        needed_for = [path for path in _files_by(weights, study) if not _is_current(path, study, holdings.folder)]
    return Download(weights, needed_for, checkpoints)


def _files_by(weights: Weights, study: Study) -> list[str]:
    """List the files that a pretrained model makes, as a language model or as a forecaster."""
    makers = {path: settings.get("forecaster", settings) for path, settings in study.files.items()}
    return [path for path, maker in makers.items() if maker.get("checkpoint") == weights.identity]


def _is_current(path: str, study: Study, folder: ResultsFolder) -> bool:
    """Whether this file and all above it were made with the study's settings and the installed code."""
    records = folder.ancestry([path])
    has_settings = all(record["settings"] == hash_value(study.files.get(name)) for name, record in records.items())
    has_other_code = any(changed_modules(record["code"]["modules"]) for record in records.values())
    return path in records and has_settings and not has_other_code


def download_what_the_study_reads(config: Config) -> None:
    """Fetch what is not at hand of the models' descriptions and of the authors' files. A dry run does without."""
    download_descriptions([*config.dynamics.checkpoints, *time_series_models(config)])
    if config.published == "download":
        from icldyn.store.downloads import download

        options = config.published_options
        with lock(Path(config.outdir).expanduser()), logging_to(None):
            download(published_folder(config), options.tree_url, options.files_url)


def prepare_models(study: Study, all_work: list[ModelWork], holdings: Holdings) -> None:
    """Refuse a sweep of mixed prompts, and have missing weights fetched again if a job may need them.

    This is done as the Snakefile is read, since ``start`` does not run under ``module``.
    """
    of_sweeps = [work for work in all_work if work.weights and work.weights.sweep]
    check_sweeps(list(filter(holdings.lacks, of_sweeps)), of_sweeps)
    for model, weights in study.weights.items():
        if not weights.is_at_hand() and download_of(model, study, all_work, holdings).needed_for:
            (study.outdir / FETCHED.format(model=model)).unlink(missing_ok=True)


def start(run: WorkflowRun, study: Study, estimator: Estimator, workflow: Any) -> None:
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

    holdings = Holdings(study)
    work = [estimator.work[path] for path in due if path in estimator.work]
    lacking = [each for each in work if each.path in forced or holdings.lacks(each)]
    check_models(lacking, list(estimator.work.values()))
    if cluster() == "slurm":
        refuse_unsubmittable(job for job in jobs if not job.is_local)
    elif lacking and study.config.hardware.device == "cuda" and workflow.local_exec:
        from icldyn.hardware import choose_device

        choose_device("cuda")
    for weights in study.weights.values():
        if not set(forced).isdisjoint(_files_by(weights, study)):  # the rule fetch_weights takes these for done
            weights.fetch()

    run.begin(due, forced)
    say(*outlook(lacking, holdings, estimator))


def _is_forced(job: Any, asked: Any) -> bool:
    """Whether the user forces the job. Snakemake also calls it forced if a killed run left it incomplete."""
    named = {*asked.forcerun, *(asked.targets if asked.forcetargets else ())}
    return bool(asked.forceall) or not {job.rule.name, *job.output}.isdisjoint(map(str, named))
