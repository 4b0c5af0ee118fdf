"""A recipe, a depth and a seed → a trained solver, its snapshots and its log."""

from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from icldyn.ode.recipe import Training
from icldyn.stages.shared.stage import Stage
from icldyn.stages.shared.trainings import TRAINING, training_cost, training_options
from icldyn.store.runs import EvaluatedSolver
from icldyn.store.task import Facts, Task, checkpoint_path

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    equation: str
    layers: int
    seed: int
    mixed: bool
    snapshots: list[int]
    recipe: str
    training: dict[str, Any]


def plan(study: "Study") -> None:
    ode = study.config.ode
    for equation in (name for name in ("linear", "simple") if name in ode.equations):
        depths = getattr(ode.recipes[ode.recipe], equation).depths
        protocols = (False, True) if ode.mixed_prompts and equation == "linear" else (False,)
        for mixed, layers, seed in product(protocols, depths, ode.seeds):
            _add(study, ode.recipe, equation, layers, seed, mixed)
        for recipe in ode.control_recipes if equation == "linear" else ():
            if recipe != ode.recipe:
                _add(study, recipe, equation, ode.recipes[recipe].linear.depths[-1], ode.seeds[0], False)


def _add(study: "Study", recipe: str, equation: str, layers: int, seed: int, mixed: bool) -> None:
    ode, control = study.config.ode, recipe != study.config.ode.recipe
    training = getattr(ode.recipes[recipe], equation).training.stretched(ode.length)
    method = f"gpt2-{layers}l{'-mixed' * mixed}" + f"-{recipe}" * control
    label, steps = f"{equation}-{method}-seed{seed}", training.snapshot_steps(ode.snapshots)
    names = ["final.safetensors", "log.h5", *(f"step{step}.safetensors" for step in steps)]
    outputs = [f"ode/models/{label}/{name}" for name in names]
    settings = Settings(
        equation=equation,
        layers=layers,
        seed=seed,
        mixed=mixed,
        snapshots=steps,
        recipe=recipe,
        training=asdict(training),
    )
    study.plan.add(__name__, outputs, settings, rule=f"train_{label}", options=training_options(study.config, label))
    scale = recipe, training.steps, training.architecture.width
    study.solvers.append(
        EvaluatedSolver(method, equation, layers, seed, mixed, *scale, outputs[0], outputs[1], control)
    )


def run(task: Task[Settings], outdir: Path) -> Facts:
    from icldyn.hardware import choose_device
    from icldyn.ode.trainer import Trainer
    from icldyn.stages.shared.training_loop import finish, resume
    from icldyn.store.formats.solvers import save_solver

    params, training = task.params, Training.from_dict(task.params["training"])
    final, _, *earlier = (outdir / name for name in task.outputs)
    device, checkpoint = choose_device(task.options["device"]), outdir / checkpoint_path(task)
    compiling = task.options["compile"]
    trainer = Trainer(
        params["equation"], params["layers"], training, params["seed"], device, params["mixed"], compiling
    )
    resume(trainer, checkpoint, task.key)
    paths = dict(zip([*params["snapshots"], training.steps], [*earlier, final], strict=True))
    about = {"recipe": params["recipe"], "seed": params["seed"], "mixed": params["mixed"]}
    snapshots = {step: partial(save_solver, path, trainer.model, step=step, **about) for step, path in paths.items()}
    if any(step <= trainer.step and not path.exists() for step, path in paths.items()):  # deleted since: start again
        checkpoint.unlink()
        return run(task, outdir)
    return finish(trainer, task, outdir, snapshots)


STAGE = Stage(plan, run, cost=training_cost, model=TRAINING)
