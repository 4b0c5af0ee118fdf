"""A user's series and a checkpoint → the model's distribution of each state past the leading window."""

from pathlib import Path

from icldyn.dynamics.pdfs import join
from icldyn.dynamics.prompts import prompt_text
from icldyn.errors import InputError
from icldyn.llm.extract import extract_pdfs
from icldyn.llm.limits import most_states
from icldyn.progress import Progress
from icldyn.stages.extract import model_of
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import write_pdfs
from icldyn.store.formats.stretches import write_stretches
from icldyn.store.task import Facts, Task
from icldyn.user_series.stretches import cut


def run(task: Task, outdir: Path) -> Facts:
    params, reading = task.params, task.params["reading"]
    values = hdf5.read(outdir / params["observations"], "observations")[0]["values"]
    model, facts = model_of(task, outdir)
    spelling = model.tokens.spelling(reading["digits"], reading["prompt_format"])
    held = most_states(model.network.config, spelling)
    if (context := params["context"] if held is None else min(params["context"], held)) < 2:
        raise InputError(f"the context of {facts['model']} holds {context} states, too few to predict from")
    stretches, progress = cut(values, params["window"], context), Progress("  state", len(values), "done")
    parts = []
    for stretch in stretches:
        options = {"first": stretch.first - stretch.start, "chunk_size": task.options["chunk_size"]}
        options["progress"] = lambda done, start=stretch.start: progress(start + done)
        parts.append(extract_pdfs(model, stretch.codes(values, reading["digits"]), **reading, **options))
    write_pdfs(outdir / task.path, pdfs := join(parts))
    write_stretches(outdir / task.outputs[1], stretches)
    assert pdfs.outside is not None
    return facts | {
        "prompt_format": spelling.format,
        "prompt": prompt_text(stretches[0].codes(values, spelling.digits), spelling.digits, spelling.format),
        "outside_digits": float(pdfs.outside.mean()),
        "longest_context": context,
        "stretches": len(stretches),
    }
