"""The work of ``icldyn pdf``: the workflow's scripts for one series, run in turn in this process with no Snakemake."""

import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from icldyn.audit.tidy import Tidying
from icldyn.config.load import load_config
from icldyn.errors import InputError
from icldyn.messages import say
from icldyn.store.environment import package_versions_notice
from icldyn.store.job import Job
from icldyn.store.records import MANIFEST, ResultsFolder
from icldyn.store.scripts import run_script, work_of
from icldyn.store.weights import Download
from icldyn.store.workflow_run import WorkflowRun, refuse_unusable_folder
from icldyn.study.checks import check_models
from icldyn.study.model_work import WorkInventory, all_model_work
from icldyn.study.start import download_what_the_study_reads
from icldyn.study.study import Study

COMMAND = "icldyn pdf"


def run_pdf(out: Path, data: dict[str, Any], checkpoint: dict[str, Any], device: str, **dynamics: Any) -> None:
    """Predict and score one series, and write its tables and figures in ``out``.

    Args:
        data: an entry of ``dynamics.data``.
        checkpoint: an entry of ``dynamics.checkpoints``. If its ``id`` is None, the default checkpoint is used.
        dynamics: further settings under ``dynamics``.
    """
    dynamics |= {"checkpoints": [_with_default_model(checkpoint)], "data": {"series": data}}
    config = load_config(
        {"hardware": {"device": device}, "dynamics": dynamics | {"systems": []}, "ode": {"equations": []}}
    )
    refuse_unusable_folder(out, COMMAND)
    download_what_the_study_reads(config)
    study = Study(config, flat=out)  # the results lie directly in out
    say(*study.notices, prefix="")
    _refuse_overwrites(study)
    _prepare_models(study)
    logging.getLogger(Job.__module__).setLevel(logging.WARNING)  # with one series, no file needs announcing
    with TemporaryDirectory() as scratch:
        workflow_run = WorkflowRun(out, Path(scratch))
        workflow_run.lock()
        description = {"config": {"command": COMMAND, **dynamics}, "runs": []}
        workflow_run.prepare(description, study.files, study.modules(), study.users_code())
        workflow_run.begin(study.files)
        _predict(workflow_run, study)
        _score(workflow_run, study)
        _tabulate_and_draw(workflow_run, study)
        for unused in Tidying(out).unnamed():  # such as the forecast of an earlier --ahead; the cache still holds it
            unused.delete()
    if notice := package_versions_notice(ResultsFolder(out).records.values()):
        say(f"{notice}. They are used as they are; a new --out makes them again")


def _with_default_model(checkpoint: dict[str, Any]) -> dict[str, Any]:
    if checkpoint["id"] is not None:
        return checkpoint
    default = load_config({}).dynamics.checkpoints[0]
    revision = checkpoint["revision"] if checkpoint["revision"] else default.revision
    return checkpoint | {"id": default.id, "revision": revision}


def _refuse_overwrites(study: Study) -> None:
    """Stop if the command would replace the data file, or any other file that icldyn did not write.

    The folder may hold other files of the user's, which are left alone.
    """
    folder = ResultsFolder(study.outdir)
    (run,) = study.data.runs
    to_write = [*study.files, run.stretches]
    to_write += [name for table in study.products.tables.values() for name in table.outputs]
    if not (folder.manifest or folder.records):  # in a folder with records, even a damaged manifest is icldyn's own
        to_write.append(MANIFEST)
    earlier_outputs = [name for record in folder.records.values() for name in record["outputs"]]  # may be deleted

    data_file = study.data.file(run.name)
    if data_file.resolve() in {(study.outdir / name).resolve() for name in (*to_write, *earlier_outputs)}:
        raise InputError(f"{data_file} would be overwritten, and this command reads it; move it out of {study.outdir}")
    for name in to_write:
        file = study.outdir / name
        record = folder.maker(name)
        if os.path.lexists(file) and not (record and folder.matches(name, record["outputs"][name])):
            raise InputError(
                f"{file} would be overwritten, and is not as icldyn left it; move it, or give another --out"
            )


def _prepare_models(study: Study) -> None:
    """Check and download the language model, unless the folder already has all its results. Download any others."""
    inventory = WorkInventory(study)
    pending = [work for work in all_model_work(study) if inventory.lacks(work)]
    check_models(pending)
    if pending and study.config.hardware.device == "cuda":
        from icldyn.hardware import choose_device

        choose_device("cuda")  # so that a missing GPU is reported before a long download
    language_models = list(study.checkpoints.weights.values())
    for weights in study.weights.values():
        is_needed = bool(pending) or weights not in language_models
        work_of("fetch_weights")(Download(weights, is_needed, language_models))


def _predict(workflow_run: WorkflowRun, study: Study) -> None:
    """Read the data file, and run the language model on it."""
    (run,) = study.data.runs
    observations = {"observations": run.observations}
    read_params = {"file": study.data.file(run.name), "settings": study.files[run.observations]}
    run_script(workflow_run, "read_user_series", {}, observations, **read_params)

    weights = study.weights[run.model]
    outputs = {"pdfs": run.pdfs, "stretches": run.stretches}
    settings = study.files[run.pdfs]
    run_script(workflow_run, "extract_user_series", observations, outputs, weights=weights, settings=settings)
    if run.paths:
        outputs = {"paths": run.paths}
        settings = study.files[run.paths]
        run_script(workflow_run, "sample_user_series", observations, outputs, weights=weights, settings=settings)


def _score(workflow_run: WorkflowRun, study: Study) -> None:
    """Score the language model and the baselines, and then each added forecaster."""
    (run,) = study.data.runs
    inputs: dict[str, Any] = {
        "observations": run.observations,
        "pdfs": run.pdfs,
        "stretches": run.stretches,
        "paths": [run.paths] if run.paths else [],
    }
    modules = study.data.baseline_modules(run)
    settings = study.files[run.scores]
    run_script(workflow_run, "score_user_series", inputs, {"scores": run.scores}, *modules, settings=settings)
    for name, path in run.forecaster_scores.items():
        module = study.forecasters.module(name)
        params = {"forecaster": study.forecasters.files(name), "settings": study.files[path]}
        run_script(workflow_run, "forecast_user_series", inputs, {"scores": path}, module, **params)


def _tabulate_and_draw(workflow_run: WorkflowRun, study: Study) -> None:
    for table in study.products.tables.values():
        stage = "figure" if table.is_figure else "tabulate"
        outputs = dict(zip(("table", "png", "pdf"), table.outputs, strict=False))  # a plain table has only the first
        params = {"settings": table.settings, "evidence": table.evidence}
        run_script(workflow_run, stage, {"arrays": table.inputs}, outputs, *table.modules, **params)
