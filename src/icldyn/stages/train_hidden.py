"""A family, a depth and a seed → a trained model of hidden equations, and its log."""

from functools import partial
from pathlib import Path

from icldyn.hardware import choose_device
from icldyn.ode.hidden.trainer import HiddenTrainer
from icldyn.ode.recipe import HiddenTraining
from icldyn.stages.family import family_of
from icldyn.stages.training_loop import finish, resume
from icldyn.store.formats.hidden_solvers import save_hidden_solver
from icldyn.store.task import Facts, Task, checkpoint_path


def run(task: Task, outdir: Path) -> Facts:
    params, training, family = task.params, HiddenTraining.from_dict(task.params["training"]), family_of(task)
    device = choose_device(task.options["device"])
    trainer = HiddenTrainer(family, params["layers"], training, params["seed"], device, task.options["compile"])
    resume(trainer, outdir / checkpoint_path(task), task.key)
    about = {"equation": params["equation"], "seed": params["seed"], "step": training.steps}
    save = partial(save_hidden_solver, outdir / task.path, trainer.model, family, **about)
    return finish(trainer, task, outdir, {training.steps: save})
