"""A series → one baseline's prediction of each state."""

from importlib import import_module
from pathlib import Path

from icldyn.dynamics.systems import SYSTEMS
from icldyn.forecasters.forecast import Observed
from icldyn.store.formats.forecasts import write_forecast
from icldyn.store.formats.series import read_series
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    params, series = task.params, read_series(outdir / task.params["series"])
    matrix, settings = series.transition_matrix, dict(params["settings"])
    observed = Observed(series.codes, series.digits, 10**series.digits if matrix is None else len(matrix))
    if "parameters" in params:  # only the oracle is told the law
        system = SYSTEMS[params["system"]](**params["parameters"])
        settings |= {"system": system, "scale": series.scale, "transition_matrix": matrix}
    if params["method"] == "authors_network":  # and only this sees more than the digits
        settings |= {"values": series.values, "scale": series.scale}
    write_forecast(outdir / task.path, getattr(import_module(params["module"]), params["method"])(observed, **settings))
    return {}
