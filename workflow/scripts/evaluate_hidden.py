"""Measure the errors of a trained solver, or of a rival, on a suite of hidden equations.

An equation is *hidden* if the solver knows it only from example solutions. A *rival* is a method that needs no
training, such as interpolation between those examples.
"""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.store.formats import hdf5
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def evaluate_hidden(
    family_file: Path | None,  # the user's file, or None for a built-in family
    weights_files: list[Path],  # one file, or none if ``solver`` names a rival
    errors_file: Path,
    *,
    equation: str,
    suite: dict[str, Any],
    solver: str = "",
    examples: int = 0,  # how many example solutions a rival is given
    definition: str = "",  # the hash of the user's file; it is a setting only so that the cache key covers it
) -> Facts:
    from icldyn.ode.hidden.evaluation import evaluate, sharpening  # torch is imported only on a cache miss
    from icldyn.ode.hidden.own_families import family_of

    family = family_of(equation, family_file)
    metadata = {"title": family.title, "variables": list(family.initial), "noise": family.noise}
    if solver:
        hdf5.write(errors_file, "errors", evaluate(solver, family, suite["name"], suite["count"], examples), metadata)
        return {}

    from icldyn.store.formats.hidden_solvers import load_hidden_solver  # only a trained solver needs transformers

    (weights,) = weights_files
    model = load_hidden_solver(weights)
    if suite["name"] == "example":  # one equation, solved after each number of examples in turn
        arrays = sharpening(model, family)
    else:
        arrays = evaluate(model, family, suite["name"], suite["count"], model.examples)
    hdf5.write(errors_file, "errors", arrays, metadata)
    return {"snapshot": weights.name}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        users_code = snakemake.params.users_code
        work = partial(evaluate_hidden, users_code.file if users_code else None)
        for errors, settings in zip(snakemake.output.errors, snakemake.params.settings, strict=True):
            weights = [] if "solver" in settings else [snakemake.input.weights]
            job.make(work, reads=[weights], writes=[errors], settings=settings, users_code=users_code)
