"""A user's series and a checkpoint → the model's distribution of each state past the leading window."""

import random
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from icldyn.dynamics.prompts import prompt_text, stored
from icldyn.errors import InputError
from icldyn.progress import Progress
from icldyn.stages.shared import readings
from icldyn.stages.shared.stage import ModelWork, Stage
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import write_pdfs
from icldyn.store.formats.stretches import read_stretches, write_stretches
from icldyn.store.records import Record
from icldyn.store.task import Facts, Task
from icldyn.user_series.stretches import cut

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    observations: str
    checkpoint: dict[str, Any]
    reading: dict[str, Any]
    window: int
    context: int


def plan(study: "Study") -> None:
    dynamics = study.config.dynamics
    for planned in study.planned_data:
        prompt_format = dynamics.first_format(planned.checkpoint)
        settings = Settings(
            observations=planned.observations,
            checkpoint=study.checkpoints.identity(planned.checkpoint),
            reading={"digits": planned.digits, "tolerance": dynamics.tolerance, "prompt_format": prompt_format},
            window=planned.window,
            context=dynamics.data[planned.name].context,
        )
        outputs = [study.data_file("{name}/{model}", kind) for kind in ("pdfs", "stretches")]
        how = readings.by(study, planned.checkpoint, planned.states, planned.variables)
        path = study.plan.add(__name__, outputs, settings, [planned.observations], name=planned.name, **how)
        planned.files["pdfs"], planned.files["stretches"] = study.plan.tasks[path].outputs


def run(task: Task[Settings], outdir: Path) -> Facts:
    from icldyn.llm.extract import extract_stretches
    from icldyn.llm.limits import most_states
    from icldyn.stages.shared.models import model_of

    params, reading = task.params, task.params["reading"]
    values = hdf5.read(outdir / params["observations"], "observations")[0]["values"]
    model, facts = model_of(task, outdir)
    spelling = model.tokens.spelling(reading["digits"], reading["prompt_format"], variables=values[0].size)
    held = most_states(model.network.config, spelling)
    if (context := params["context"] if held is None else min(params["context"], held)) < 2:
        raise InputError(f"the context of {facts['model']} holds {context} states, too few to predict from")
    stretches = cut(values, params["window"], context)
    prompts = [(stretch.codes(values, reading["digits"]), stretch.first - stretch.start) for stretch in stretches]
    progress = Progress("  state", sum(len(codes) - first for codes, first in prompts), "done")
    pdfs = extract_stretches(model, prompts, progress, **reading, chunk_size=task.options["chunk_size"])
    write_pdfs(outdir / task.path, pdfs)
    write_stretches(outdir / task.outputs[1], stretches)
    assert pdfs.outside is not None
    return facts | {
        "prompt_format": stored(spelling.format),
        "prompt": prompt_text(stretches[0].codes(values, spelling.digits), spelling.digits, spelling.format),
        "outside_digits": float(pdfs.outside.mean()),
        "longest_context": context,
        "stretches": len(stretches),
    }


def _any_stretch(outdir: Path, record: Record) -> tuple[Any, int, int]:
    params, (_, stretches) = record["params"], record["outputs"]
    values = hdf5.read(outdir / params["observations"], "observations")[0]["values"]
    stretch = random.choice(read_stretches(outdir / stretches))  # as stored: releases have cut in other places
    codes = stretch.codes(values, params["reading"]["digits"])
    return codes, stretch.first - stretch.start, stretch.first - params["window"]


STAGE = Stage(
    plan,
    run,
    after=("read_user_series", "extract"),
    cost=readings.extraction_cost,
    deep=readings.predictions(_any_stretch),
    model=ModelWork("extraction", readings.timed, check=readings.check_spelling),
)
