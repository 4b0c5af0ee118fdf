"""A series and a checkpoint → the model's distribution of each state."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from icldyn.arrays import Ints
from icldyn.dynamics.prompts import Format, format_of, prompt_text, stored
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
    from icldyn.llm.extract import extract_chain_pdfs, extract_pdfs
    from icldyn.stages.shared.models import model_of

    params, reading = task.params, task.params["reading"]
    codes, chain = hdf5.read(outdir / params["series"], "series")[0]["codes"], "n_states" in reading
    (model, facts), chunk_size = model_of(task, outdir), task.options["chunk_size"]
    if chain:
        pdfs = extract_chain_pdfs(model, codes, **reading, chunk_size=chunk_size)
    else:
        progress = Progress("  state", len(codes), "done")
        pdfs = extract_pdfs(model, codes, **reading, chunk_size=chunk_size, progress=progress)
    write_pdfs(outdir / task.path, pdfs)
    assert pdfs.prompt_format and pdfs.outside is not None
    return facts | {
        "prompt_format": stored(pdfs.prompt_format),
        "prompt": _prompts(codes, reading, pdfs.prompt_format),
        "outside_digits": float(pdfs.outside.mean()),
    }


def _prompts(codes: Ints, reading: dict[str, Any], prompt_format: Format) -> str:
    """A line for each."""
    read = codes.T if reading.get("view") == "alone" else [codes]
    return "\n".join(prompt_text(each, reading.get("digits", 1), prompt_format, "n_states" in reading) for each in read)


def _same_prompt(task: Task[Settings], record: Record, series: Path, sha256: str) -> bool:
    reading, facts, codes = task.params["reading"], record["facts"], hdf5.read(series, "series")[0]["codes"]
    return bool(_prompts(codes, reading, facts["prompt_format"]) == facts["prompt"])


def _whole_prompt(outdir: Path, record: Record) -> tuple[Any, int, int]:
    return hdf5.read(outdir / record["params"]["series"], "series")[0]["codes"], 0, 0


STAGE = Stage(
    plan,
    run,
    after=("simulate", "simulate_own", "simulate_flow", "published"),
    cost=readings.extraction_cost,
    deep=readings.predictions(_whole_prompt),
    model=ModelWork("extraction", readings.timed, _same_prompt, readings.seed_or_label, readings.check_length),
)
