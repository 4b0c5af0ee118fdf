"""A series and a checkpoint → the model's distribution of each state."""

import random
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from icldyn.arrays import Ints
from icldyn.dynamics.prompts import Format, format_of, prompt_text, stored
from icldyn.dynamics.serialisation import stretches
from icldyn.errors import InputError
from icldyn.progress import Progress
from icldyn.stages.shared import readings
from icldyn.stages.shared.stage import ModelWork, Stage
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import write_pdfs
from icldyn.store.records import Record
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    series: str
    checkpoint: dict[str, Any]
    reading: dict[str, Any]  # what extract_pdfs or extract_chain_pdfs takes


def plan(study: "Study") -> None:
    from icldyn.planning.copies import refuse_copies

    dynamics = study.config.dynamics
    study.planned.sort(key=lambda planned: planned.place)
    for planned in study.planned:
        if not (checkpoint := planned.checkpoint):
            continue
        run, reading = planned.run, dict[str, Any](prompt_format=planned.prompt_format)
        try:
            format_of("paper" if planned.prompt_format == "auto" else planned.prompt_format).require(run.n_states)
        except InputError as error:
            raise InputError(f"dynamics.prompt_format, for {run.system}: {error}") from error
        tolerance = 0.0 if run.n_states else dynamics.tolerance if dynamics.refinement == "mass" else None
        if run.n_states:
            reading["n_states"] = run.n_states
        else:
            reading |= {"digits": run.digits, "refinement": dynamics.refinement, "full_every": dynamics.full_every}
            reading |= {"tolerance": tolerance or 0.0} | ({"view": run.view} if run.variables > 1 else {})
        settings = Settings(series=run.series, checkpoint=study.checkpoints.identity(checkpoint), reading=reading)
        how = readings.by(study, checkpoint, run.states, run.variables)
        pdfs = study.plan.add(
            __name__, planned.file("pdfs/{model}"), settings, [run.series], system=planned.system, **how
        )
        planned.update(pdfs=pdfs, refinement="full" if tolerance == 0 else dynamics.refinement, tolerance=tolerance)
    refuse_copies(study.plan.tasks.values(), study.memo)


def run(task: Task[Settings], outdir: Path) -> Facts:
    from icldyn.llm.extract import extract_chain_pdfs, extract_stretches
    from icldyn.stages.shared.models import model_of

    params, reading = task.params, task.params["reading"]
    prompts, (model, facts) = _prompts(outdir / params["series"]), model_of(task, outdir)
    options, progress = {"chunk_size": task.options["chunk_size"]}, Progress("  state", len(prompts[-1][0]), "done")
    if "n_states" in reading:
        pdfs = extract_chain_pdfs(model, prompts[0][0], **reading, **options)
    else:
        pdfs = extract_stretches(model, prompts, progress, **reading, **options)
    write_pdfs(outdir / task.path, pdfs)
    assert pdfs.prompt_format and pdfs.outside is not None
    return facts | {
        "prompt_format": stored(pdfs.prompt_format),
        "prompt": _text(prompts, reading, pdfs.prompt_format),
        "outside_digits": float(pdfs.outside.mean()),
    }


def _prompts(series: Path) -> list[tuple[Ints, int]]:
    """The codes of each, and the first state that it predicts. There are several only where the scale changes."""
    arrays, _ = hdf5.read(series, "series")
    return stretches(arrays["codes"], arrays.get("prompts"))


def _text(prompts: list[tuple[Ints, int]], reading: dict[str, Any], prompt_format: Format) -> str:
    """A line for each prompt."""
    read = [each for codes, _ in prompts for each in (codes.T if reading.get("view") == "alone" else [codes])]
    return "\n".join(prompt_text(each, reading.get("digits", 1), prompt_format, "n_states" in reading) for each in read)


def _same_prompt(task: Task[Settings], record: Record, series: Path, sha256: str) -> bool:
    facts = record["facts"]
    return bool(_text(_prompts(series), task.params["reading"], facts["prompt_format"]) == facts["prompt"])


def _any_prompt(outdir: Path, record: Record) -> tuple[Any, int, int]:
    codes, first = random.choice(_prompts(outdir / record["params"]["series"]))
    return codes, first, first


STAGE = Stage(
    plan,
    run,
    after=("simulate", "simulate_own", "simulate_flow", "published"),
    cost=readings.extraction_cost,
    deep=readings.predictions(_any_prompt),
    model=ModelWork("extraction", readings.timed, _same_prompt, readings.seed_or_label, readings.check_length),
)
