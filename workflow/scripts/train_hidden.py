"""A family, a depth and a seed → a trained model of hidden equations, and its log."""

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
    family_file: Path | None,  # of a user's family
    weights_file: Path,
    log_file: Path,
    *,
    equation: str,
    layers: int,
    seed: int,
    training: dict[str, Any],
    definition: str = "",  # that file's hash, which is only for the key
) -> Facts:
    from icldyn.cluster.check_device import checked_device  # torch is imported only if the cache lacks the solver
    from icldyn.ode.hidden.own_families import family_of
    from icldyn.ode.hidden.trainer import HiddenTrainer
    from icldyn.store.formats.hidden_solvers import save_hidden_solver
    from icldyn.store.training import train_to_the_end

    family, device = family_of(equation, family_file), checked_device(options.device)
    trainer = HiddenTrainer(family, layers, HiddenTraining.from_dict(training), seed, device, options.compile)
    steps = trainer.training.steps
    save = partial(save_hidden_solver, weights_file, trainer.model, family, equation=equation, seed=seed, step=steps)
    return train_to_the_end(trainer, log_file, {steps: save}, options)


if __name__ == "__main__":
    with job_of(snakemake) as job:
        code = snakemake.params.users_code
        job.make(
            partial(train_hidden, snakemake.params.options, code.file if code else None),
            reads=[],
            writes=[snakemake.output.weights, snakemake.output.curve],
            settings=snakemake.params.settings,
            users_code=code,
        )
