"""A solver and a suite of equations → its errors."""

from pathlib import Path
from typing import Any

from icldyn.store.formats import hdf5
from icldyn.store.formats.weights import read_header
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def evaluate(
    weights_files: list[Path],  # one, unless ``solver`` names a classical method
    errors_file: Path,
    *,
    equation: str,
    suite: dict[str, Any],
    controls: bool,
    solver: str = "",
) -> Facts:
    from icldyn.ode import evaluation  # torch is imported only if the cache lacks something
    from icldyn.ode.suites import suite_parameters

    parameters, keep_solutions = suite_parameters(equation, suite), "listed" in suite
    if solver:
        hdf5.write(errors_file, "errors", evaluation.evaluate(solver, equation, parameters, False, keep_solutions))
        return {}

    from icldyn.store.formats.solvers import load_solver  # the classical methods need not wait for transformers

    (weights,) = weights_files
    model, mixed = load_solver(weights), read_header(weights, "solver")["mixed"]
    if controls:
        arrays = evaluation.controls(model, parameters)
    else:
        arrays = evaluation.evaluate(model, equation, parameters, mixed, keep_solutions)
    hdf5.write(errors_file, "errors", arrays)
    return {"snapshot": weights.name}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        units = zip(snakemake.output.errors, snakemake.params.settings, strict=True)
        for index, (errors, settings) in enumerate(units):
            weights = [] if "solver" in settings else [snakemake.input.weights[index]]
            job.make(evaluate, reads=[weights], writes=[errors], settings=settings)
