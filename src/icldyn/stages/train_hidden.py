"""A family, a depth and a seed → a trained model of hidden equations, and its log."""

from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from icldyn.errors import InputError
from icldyn.ode.recipe import HiddenTraining
from icldyn.stages.shared.stage import Stage
from icldyn.stages.shared.trainings import TRAINING, training_cost, training_options
from icldyn.store.runs import EvaluatedSolver
from icldyn.store.task import Facts, Task, checkpoint_path
from icldyn.store.user_code import Dependencies, tried

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    equation: str
    definition: NotRequired[str]  # of a user's family
    layers: int
    seed: int
    training: dict[str, Any]


def plan(study: "Study") -> None:
    ode = study.config.ode
    training = ode.hidden.training.stretched(ode.length)
    for name in ode.families:
        read = _tried(name, Path(ode.own_families[name].file).expanduser()) if name in ode.own_families else None
        for layers, seed in product(ode.hidden.depths, ode.hidden.seeds or ode.seeds):
            method, label = f"gpt2-{layers}l", f"{name}-gpt2-{layers}l-seed{seed}"
            model, log = (f"ode/models/{label}/{file}" for file in ("final.safetensors", "log.h5"))
            settings = Settings(equation=name, layers=layers, seed=seed, training=asdict(training))
            options = training_options(study.config, label)
            if read:
                settings["definition"], options = read.version, options | read.options
            study.plan.add(__name__, [model, log], settings, rule=f"train_{label}", options=options)
            scale = "hidden", training.steps, training.architecture.width
            study.solvers.append(EvaluatedSolver(method, name, layers, seed, False, *scale, model, log, hidden=True))


def _tried(name: str, file: Path) -> Dependencies:
    """So that a mistake in a user's file stops the run before any job."""
    from icldyn.ode.hidden.own_families import try_family  # a plan otherwise needs no torch

    try:
        return tried(file, partial(try_family, file))[1]
    except InputError as error:
        raise InputError(f"ode.own_families.{name}: {error}") from error


def run(task: Task[Settings], outdir: Path) -> Facts:
    from icldyn.hardware import choose_device
    from icldyn.ode.hidden.trainer import HiddenTrainer
    from icldyn.stages.shared.family import family_of
    from icldyn.stages.shared.training_loop import finish, resume
    from icldyn.store.formats.hidden_solvers import save_hidden_solver

    params, training, family = task.params, HiddenTraining.from_dict(task.params["training"]), family_of(task)
    device = choose_device(task.options["device"])
    trainer = HiddenTrainer(family, params["layers"], training, params["seed"], device, task.options["compile"])
    resume(trainer, outdir / checkpoint_path(task), task.key)
    about = {"equation": params["equation"], "seed": params["seed"], "step": training.steps}
    save = partial(save_hidden_solver, outdir / task.path, trainer.model, family, **about)
    return finish(trainer, task, outdir, {training.steps: save})


STAGE = Stage(plan, run, cost=training_cost, model=TRAINING)
