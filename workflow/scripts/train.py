"""Train an ODE solver, and store its final weights, its snapshots and the log of its loss."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icldyn.ode.recipe import Training
from icldyn.store.job import job_of
from icldyn.store.records import Facts

if TYPE_CHECKING:
    from icldyn.store.runs import TrainingOptions


def train(
    options: "TrainingOptions",
    weights_file: Path,
    log_file: Path,
    snapshot_files: list[Path],
    *,
    equation: str,
    layers: int,
    seed: int,
    mixed: bool,
    recipe: str,
    training: dict[str, Any],
    snapshots: list[int],
) -> Facts:
    """Train to the last step. ``snapshots`` are the earlier steps at which the weights are saved too.

    ``training`` has the recipe's settings, and ``recipe`` its name. With ``mixed``, each example in a prompt has
    its own parameters of the equation; otherwise all the examples in a prompt share them.
    """
    from icldyn.cluster.check_device import checked_device  # torch is imported only on a cache miss
    from icldyn.ode.trainer import Trainer
    from icldyn.store.formats.solvers import save_solver
    from icldyn.store.training import train_to_the_end

    device = checked_device(options.device)
    trainer = Trainer(equation, layers, Training.from_dict(training), seed, device, mixed, options.compile)
    files_by_step = dict(zip(snapshots, snapshot_files, strict=True))
    files_by_step[trainer.training.steps] = weights_file
    save = partial(save_solver, model=trainer.model, recipe=recipe, seed=seed, mixed=mixed)
    savers = {step: partial(save, file, step=step) for step, file in files_by_step.items()}
    return train_to_the_end(trainer, log_file, savers, options)


if __name__ == "__main__":
    with job_of(snakemake) as job:
        job.make(
            partial(train, snakemake.params.options),
            reads=[],
            writes=[snakemake.output.weights, snakemake.output.curve, snakemake.output.snapshots],
            settings=snakemake.params.settings,
        )
