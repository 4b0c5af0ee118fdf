"""A model or a rival, and a suite of hidden equations → its errors."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.store.formats import hdf5
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def evaluate_hidden(
    family_file: Path | None,  # of a user's family
    weights_files: list[Path],  # one, unless ``solver`` names a rival
    errors_file: Path,
    *,
    equation: str,
    suite: dict[str, Any],
    solver: str = "",
    examples: int = 0,  # that the rival sees
    definition: str = "",  # the hash of the user's file, which is only for the key
) -> Facts:
    from icldyn.ode.hidden.evaluation import evaluate, sharpening  # torch is imported only if the cache lacks something
    from icldyn.ode.hidden.own_families import family_of

    family = family_of(equation, family_file)
    about = {"title": family.title, "variables": list(family.initial), "noise": family.noise}
    if solver:
        hdf5.write(errors_file, "errors", evaluate(solver, family, suite["name"], suite["count"], examples), about)
        return {}

    from icldyn.store.formats.hidden_solvers import load_hidden_solver  # the rivals need not wait for transformers

    (weights,) = weights_files
    model = load_hidden_solver(weights)
    if suite["name"] == "example":
        arrays = sharpening(model, family)
    else:
        arrays = evaluate(model, family, suite["name"], suite["count"], model.examples)
    hdf5.write(errors_file, "errors", arrays, about)
    return {"snapshot": weights.name}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        code = snakemake.params.users_code
        work = partial(evaluate_hidden, code.file if code else None)
        for errors, settings in zip(snakemake.output.errors, snakemake.params.settings, strict=True):
            weights = [] if "solver" in settings else [snakemake.input.weights]
            job.make(work, reads=[weights], writes=[errors], settings=settings, users_code=code)
