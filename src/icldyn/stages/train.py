"""A recipe, a depth and a seed → a trained solver, its snapshots and its log."""

from functools import partial
from pathlib import Path

import numpy as np

from icldyn.hardware import choose_device, describe, fallback_notice
from icldyn.ode.recipe import Training
from icldyn.ode.trainer import Trainer
from icldyn.stages.training_loop import resume, train
from icldyn.store.formats import hdf5
from icldyn.store.formats.solvers import save_solver
from icldyn.store.task import Facts, Task, checkpoint_path


def run(task: Task, outdir: Path) -> Facts:
    params, training = task.params, Training.from_dict(task.params["training"])
    final, log, *earlier = (outdir / name for name in task.outputs)
    device, checkpoint = choose_device(task.options["device"]), outdir / checkpoint_path(task)
    compiling = task.options.get("compile", "auto")
    trainer = Trainer(
        params["equation"], params["layers"], training, params["seed"], device, params["mixed"], compiling
    )
    resume(trainer, checkpoint, task.key)
    resumed_at, paths = trainer.step, dict(zip([*params["snapshots"], training.steps], [*earlier, final], strict=True))
    about = {name: params[name] for name in ("recipe", "seed", "mixed")}
    snapshots = {step: partial(save_solver, path, trainer.model, step=step, **about) for step, path in paths.items()}
    if any(step <= resumed_at and not path.exists() for step, path in paths.items()):  # deleted since: start again
        checkpoint.unlink()
        return run(task, outdir)
    train(trainer, checkpoint, task.key, task.options["checkpoint_seconds"], snapshots, task.options["name"])
    rates = np.array([training.schedule.rate(step) for step in range(training.steps)])
    hdf5.write(log, "log", {"loss": trainer.losses.cpu().numpy(), "learning_rate": rates})
    checkpoint.unlink(missing_ok=True)
    weights = sum(weight.numel() for weight in trainer.model.parameters() if weight.requires_grad)
    notices = [notice for notice in (fallback_notice(task.options["device"]), *trainer.notices) if notice]
    return {"device": describe(device), "parameters": weights, "resumed_at": resumed_at, "notices": notices}
