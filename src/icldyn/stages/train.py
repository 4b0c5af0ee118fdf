"""A recipe, a depth and a seed → a trained solver, its snapshots and its log."""

from functools import partial
from pathlib import Path

from icldyn.hardware import choose_device
from icldyn.ode.recipe import Training
from icldyn.ode.trainer import Trainer
from icldyn.stages.training_loop import finish, resume
from icldyn.store.formats.solvers import save_solver
from icldyn.store.task import Facts, Task, checkpoint_path


def run(task: Task, outdir: Path) -> Facts:
    params, training = task.params, Training.from_dict(task.params["training"])
    final, _, *earlier = (outdir / name for name in task.outputs)
    device, checkpoint = choose_device(task.options["device"]), outdir / checkpoint_path(task)
    compiling = task.options["compile"]
    trainer = Trainer(
        params["equation"], params["layers"], training, params["seed"], device, params["mixed"], compiling
    )
    resume(trainer, checkpoint, task.key)
    paths = dict(zip([*params["snapshots"], training.steps], [*earlier, final], strict=True))
    about = {name: params[name] for name in ("recipe", "seed", "mixed")}
    snapshots = {step: partial(save_solver, path, trainer.model, step=step, **about) for step, path in paths.items()}
    if any(step <= trainer.step and not path.exists() for step, path in paths.items()):  # deleted since: start again
        checkpoint.unlink()
        return run(task, outdir)
    return finish(trainer, task, outdir, snapshots)
