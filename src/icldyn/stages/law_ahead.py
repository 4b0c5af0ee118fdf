"""A series and its system → the true law of the states after each of some origins."""

from pathlib import Path

import numpy as np

from icldyn.dynamics.ahead import law_ahead
from icldyn.dynamics.systems import SYSTEMS
from icldyn.store.formats.ahead import write_ahead
from icldyn.store.formats.series import read_series
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    params, series = task.params, read_series(outdir / task.params["series"])
    system, rng = SYSTEMS[params["system"]](**params["parameters"]), np.random.default_rng([1, params["seed"]])
    found = [law_ahead(system, series, origin, params["steps"], rng) for origin in params["origins"]]
    write_ahead(outdir / task.path, params["origins"], found)
    return {}
