"""Train a solver on a family of hidden equations, and store its weights and the log of its loss."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icldyn.ode.recipe import HiddenTraining
from icldyn.store.job import job_of
from icldyn.store.records import Facts

if TYPE_CHECKING:
    from icldyn.store.runs import TrainingOptions


def train_hidden(
    options: "TrainingOptions",
    family_file: Path | None,  # the user's file, or None for a built-in family
    weights_file: Path,
    log_file: Path,
    *,
    equation: str,
    layers: int,
    seed: int,
    training: dict[str, Any],
    definition: str = "",  # the hash of the user's file; it is a setting only so that the cache key covers it
) -> Facts:
    from icldyn.cluster.check_device import checked_device  # torch is imported only on a cache miss
    from icldyn.ode.hidden.own_families import family_of
    from icldyn.ode.hidden.trainer import HiddenTrainer
    from icldyn.store.formats.hidden_solvers import save_hidden_solver
    from icldyn.store.training import train_to_the_end

    family = family_of(equation, family_file)
    device = checked_device(options.device)
    trainer = HiddenTrainer(family, layers, HiddenTraining.from_dict(training), seed, device, options.compile)
    steps = trainer.training.steps
    save = partial(save_hidden_solver, weights_file, trainer.model, family, equation=equation, seed=seed, step=steps)
    return train_to_the_end(trainer, log_file, {steps: save}, options)


if __name__ == "__main__":
    with job_of(snakemake) as job:
        users_code = snakemake.params.users_code
        job.make(
            partial(train_hidden, snakemake.params.options, users_code.file if users_code else None),
            reads=[],
            writes=[snakemake.output.weights, snakemake.output.curve],
            settings=snakemake.params.settings,
            users_code=users_code,
        )
