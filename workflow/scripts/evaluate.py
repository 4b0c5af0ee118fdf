"""Measure the errors of an ODE solver, trained or classical, on a suite of equations."""

from pathlib import Path
from typing import Any

from icldyn.store.formats import hdf5
from icldyn.store.formats.weights import read_header
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def evaluate(
    weights_files: list[Path],  # one file, or none if ``solver`` names a classical method
    errors_file: Path,
    *,
    equation: str,
    suite: dict[str, Any],
    controls: bool,
    solver: str = "",
) -> Facts:
    """Evaluate one solver on one suite.

    With ``controls``, measure instead whether a trained solver solves its query or copies from its context. For that,
    the solver is also given no context, and a context with another equation's solutions.
    """
    from icldyn.ode import evaluation  # torch is imported only on a cache miss
    from icldyn.ode.suites import suite_parameters

    parameters = suite_parameters(equation, suite)
    keep_solutions = "listed" in suite  # a suite that lists its few equations is one whose solutions are drawn
    if solver:
        hdf5.write(errors_file, "errors", evaluation.evaluate(solver, equation, parameters, False, keep_solutions))
        return {}

    from icldyn.store.formats.solvers import load_solver  # only a trained solver needs transformers

    (weights,) = weights_files
    model = load_solver(weights)
    mixed = read_header(weights, "solver")["mixed"]  # whether each training example had its own equation
    if controls:
        arrays = evaluation.controls(model, parameters)
    else:
        arrays = evaluation.evaluate(model, equation, parameters, mixed, keep_solutions)
    hdf5.write(errors_file, "errors", arrays)
    return {"snapshot": weights.name}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        per_suite = zip(snakemake.output.errors, snakemake.params.settings, strict=True)
        for index, (errors, settings) in enumerate(per_suite):
            weights = [] if "solver" in settings else [snakemake.input.weights[index]]
            job.make(evaluate, reads=[weights], writes=[errors], settings=settings)
