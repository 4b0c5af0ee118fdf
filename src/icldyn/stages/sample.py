"""A series and a checkpoint → paths that the model draws from each of some origins."""

from pathlib import Path

import numpy as np

from icldyn.dynamics.ahead import Ahead
from icldyn.llm.sampling import sample_paths
from icldyn.stages.extract import model_of
from icldyn.store.formats import hdf5
from icldyn.store.formats.ahead import write_ahead
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    params, reading = task.params, task.params["reading"]
    codes, (model, facts) = hdf5.read(outdir / params["series"], "series")[0]["codes"], model_of(task, outdir)
    seeds = np.random.SeedSequence(params["seed"]).generate_state(len(params["origins"])).tolist()
    drawn = [
        sample_paths(model, codes[:origin], steps=params["steps"], paths=params["paths"], seed=seed, **reading)
        for origin, seed in zip(params["origins"], seeds, strict=True)
    ]
    found = [Ahead.of_paths(paths, reading.get("n_states") or 10 ** reading["digits"]) for paths in drawn]
    write_ahead(outdir / task.path, params["origins"], found, np.array(drawn))
    return facts
