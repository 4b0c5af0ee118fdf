"""A solver and a suite of equations → its errors."""

from pathlib import Path

from icldyn.ode.evaluation import controls, evaluate
from icldyn.ode.suites import suite_parameters
from icldyn.store.formats import hdf5
from icldyn.store.formats.weights import read_header
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    params = task.params
    equation, listed = params["equation"], "listed" in params["suite"]
    parameters = suite_parameters(equation, params["suite"])
    if "solver" in params:
        arrays = evaluate(params["solver"], equation, parameters, keep_solutions=listed)
    else:
        from icldyn.store.formats.solvers import load_solver  # the classical solvers need not wait for transformers

        weights = outdir / params["weights"]
        model, mixed = load_solver(weights), read_header(weights, "solver")["mixed"]
        arrays = (
            controls(model, parameters) if params["controls"] else evaluate(model, equation, parameters, mixed, listed)
        )
    hdf5.write(outdir / task.path, "errors", arrays)
    return {}
