"""A series → one forecaster's prediction of the states after each of some origins."""

from pathlib import Path

import numpy as np

from icldyn.stages.forecasters import build, named, observed_in
from icldyn.store.formats.ahead import write_ahead
from icldyn.store.formats.series import read_series
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    params, series = task.params, read_series(outdir / task.params["series"])
    (forecaster, facts), rng = build(params["forecaster"], task, outdir, series), np.random.default_rng(params["seed"])
    with named(task.options["name"], params["series"]):
        pasts = map(observed_in(series).before, params["origins"])
        found = [forecaster.ahead(past, params["steps"], params["paths"], rng) for past in pasts]
    write_ahead(outdir / task.path, params["origins"], found)
    return facts
