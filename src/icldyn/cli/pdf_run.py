"""``icldyn pdf``: the workflow's scripts for one series, one after another in this process."""

import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from icldyn.audit.tidy import Tidying
from icldyn.config.load import load_config
from icldyn.errors import InputError
from icldyn.messages import say
from icldyn.store.environment import other_versions
from icldyn.store.job import Job
from icldyn.store.records import MANIFEST, ResultsFolder
from icldyn.store.scripts import run_script, work_of
from icldyn.store.weights import Download
from icldyn.store.workflow_run import WorkflowRun, refuse_unusable_folder
from icldyn.study.checks import check_models
from icldyn.study.model_work import Holdings, all_model_work
from icldyn.study.start import download_what_the_study_reads
from icldyn.study.study import Study

COMMAND = "icldyn pdf"


def run_pdf(out: Path, data: dict[str, Any], checkpoint: dict[str, Any], device: str, **dynamics: Any) -> None:
    """Predict and score one series, and write its tables and figures in ``out``.

    ``checkpoint`` and ``data`` are as in the configuration. With no ``id``, the checkpoint is the default one.
    """
    if checkpoint["id"] is None:
        default = load_config({}).dynamics.checkpoints[0]
        checkpoint = checkpoint | {"id": default.id, "revision": checkpoint["revision"] or default.revision}
    dynamics |= {"checkpoints": [checkpoint], "data": {"series": data}}
    config = load_config(
        {"hardware": {"device": device}, "dynamics": dynamics | {"systems": []}, "ode": {"equations": []}}
    )
    refuse_unusable_folder(out, COMMAND)
    download_what_the_study_reads(config)
    study = Study(config, flat=out)
    say(*study.notices, prefix="")
    _refuse_overwrites(study)
    _prepare_models(study)
    logging.getLogger(Job.__module__).setLevel(logging.WARNING)  # with one series, no file needs announcing
    with TemporaryDirectory() as notes:
        run = WorkflowRun(out, Path(notes))
        run.lock()
        about = {"config": {"command": COMMAND, **dynamics}, "runs": []}
        run.prepare(about, study.files, study.modules(), study.users_code())
        run.begin(study.files)
        _predict_and_score(run, study)
        _tabulate_and_draw(run, study)
        for unused in Tidying(out).unnamed():  # such as an earlier run's forecast, which the cache still holds
            unused.delete()
    if notice := other_versions(ResultsFolder(out).records.values()):
        say(f"{notice}. They are used as they are; a new --out makes them again")


def _refuse_overwrites(study: Study) -> None:
    """Stop if this run would replace a file of the user's, or the one that it reads. The folder may hold others."""
    folder = ResultsFolder(study.outdir)
    (data,) = study.data.runs
    written = [*study.files, data.stretches]
    written += [name for table in study.products.tables.values() for name in table.outputs]
    if not (folder.manifest or folder.records):  # or else the manifest is ours, even if it is damaged
        written.append(MANIFEST)
    earlier = [name for record in folder.records.values() for name in record["outputs"]]  # replaced or deleted

    source = study.data.file(data.name)
    if source.resolve() in {(study.outdir / name).resolve() for name in (*written, *earlier)}:
        raise InputError(f"{source} would be overwritten, and this run reads it; move it out of {study.outdir}")
    for name in written:
        file, maker = study.outdir / name, folder.maker(name)
        if os.path.lexists(file) and not (maker and folder.matches(name, maker["outputs"][name])):
            raise InputError(
                f"{file} would be overwritten, and is not as icldyn left it; move it, or give another --out"
            )


def _prepare_models(study: Study) -> None:
    """Check and download the models, unless the folder holds all that they would make."""
    lacking = list(filter(Holdings(study).lacks, all_model_work(study)))
    check_models(lacking)
    if lacking and study.config.hardware.device == "cuda":
        from icldyn.hardware import choose_device

        choose_device("cuda")  # so that the lack of one is found before a download
    checkpoints = list(study.checkpoints.weights.values())
    for weights in study.weights.values():
        is_needed = bool(lacking) or weights not in checkpoints
        work_of("fetch_weights")(Download(weights, is_needed, checkpoints))


def _predict_and_score(run: WorkflowRun, study: Study) -> None:
    (data,), settings = study.data.runs, study.files
    series, weights = {"observations": data.observations}, study.weights[data.model]
    run_script(
        run, "read_user_series", {}, series, file=study.data.file(data.name), settings=settings[data.observations]
    )
    predicted = {"pdfs": data.pdfs, "stretches": data.stretches}
    run_script(run, "extract_user_series", series, predicted, weights=weights, settings=settings[data.pdfs])
    if data.paths:
        run_script(
            run, "sample_user_series", series, {"paths": data.paths}, weights=weights, settings=settings[data.paths]
        )

    inputs = series | predicted | {"paths": [data.paths] if data.paths else []}
    modules = study.data.baseline_modules(data)
    run_script(run, "score_user_series", inputs, {"scores": data.scores}, *modules, settings=settings[data.scores])
    for name, path in data.forecaster_scores.items():
        params = {"forecaster": study.forecasters.files(name), "settings": settings[path]}
        run_script(run, "forecast_user_series", inputs, {"scores": path}, study.forecasters.module(name), **params)


def _tabulate_and_draw(run: WorkflowRun, study: Study) -> None:
    for table in study.products.tables.values():
        stage = "figure" if table.is_figure else "tabulate"
        outputs = dict(zip(("table", "png", "pdf"), table.outputs, strict=False))
        params = {"settings": table.settings, "evidence": table.evidence}
        run_script(run, stage, {"arrays": table.inputs}, outputs, *table.modules, **params)
