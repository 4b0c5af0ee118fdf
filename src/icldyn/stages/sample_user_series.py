"""A user's series and a checkpoint → paths that the model draws from the series' end."""

from dataclasses import asdict
from pathlib import Path

from icldyn.dynamics.ahead import Ahead
from icldyn.errors import InputError
from icldyn.llm.limits import most_states
from icldyn.llm.sampling import sample_paths
from icldyn.stages.extract import model_of
from icldyn.store.formats import hdf5
from icldyn.store.formats.ahead import write_ahead
from icldyn.store.task import Facts, Task
from icldyn.user_series.paths import draw_paths, history


def run(task: Task, outdir: Path) -> Facts:
    params, reading, steps = task.params, task.params["reading"], task.params["steps"]
    values = hdf5.read(outdir / params["observations"], "observations")[0]["values"]
    model, facts = model_of(task, outdir)
    held = most_states(model.network.config, model.tokens.spelling(reading["digits"], reading["prompt_format"]))
    if (context := params["context"] if held is None else min(params["context"], held - steps)) < 2:
        raise InputError(f"the context of {facts['model']} holds {held} states, too few to look {steps} ahead")
    drawing = reading | {name: params[name] for name in ("steps", "paths", "temperature")}
    stretch, paths = draw_paths(
        history(values),
        context,
        steps,
        reading["digits"],
        lambda codes, bounds: sample_paths(model, codes, **drawing, bounds=bounds),
    )
    found, about = (
        Ahead.of_paths(paths, 10 ** reading["digits"]),
        {"start": stretch.start, "scale": asdict(stretch.scale)},
    )
    write_ahead(outdir / task.path, [len(values)], [found], paths[None], about)
    return facts
