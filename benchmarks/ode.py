"""Time the second study on a CPU.

The exact solutions are compared with a loop of SciPy's solve_ivp, in speed and accuracy. A training step is compared
with the machine's rate of matrix products.
"""

from functools import partial

import numpy as np
import torch
import yaml
from common import matmul_rate, median_seconds, report, timed
from scipy.integrate import solve_ivp

from icldyn.arrays import Floats
from icldyn.hardware import describe
from icldyn.locations import WORKFLOW
from icldyn.ode.hidden.families import FAMILIES, Family
from icldyn.ode.hidden.prompts import draw_problems, solved_prompts
from icldyn.ode.hidden.trainer import BATCHES_TOGETHER, USES, HiddenTrainer
from icldyn.ode.hidden.truth import grid, vector_field
from icldyn.ode.prompts import Prompts
from icldyn.ode.recipe import HiddenTraining, Training
from icldyn.ode.streams import CPU, stream
from icldyn.ode.trainer import Trainer

ODE_CONFIG = yaml.safe_load((WORKFLOW / "config" / "recipes.yaml").read_text())["ode"]
CHECKED_SOLUTIONS = 20  # of hidden equations: the roughest of a pool are compared with solve_ivp


def trainer_of(recipe: str) -> Trainer:
    """Make the trainer of a recipe's shallower model of the equation linear."""
    entry = ODE_CONFIG["recipes"][recipe]["linear"]
    return Trainer("linear", entry["depths"][0], Training.from_dict(entry["training"]), seed=0, device=CPU)


def linear_slope(alpha1: float, alpha2: float, beta1: float, beta2: float, t: float, y: Floats) -> Floats:
    return beta1 * np.exp(beta2 * t) - (alpha1 * t + alpha2) * y


def solve_one_by_one(prompts: Prompts, **options: object) -> Floats:
    """Solve each example by its own call of solve_ivp, as (prompts, examples, padded)."""
    solutions = np.zeros(prompts.solutions.shape)
    for index, steps in np.ndenumerate(prompts.steps.numpy()):
        *coefficients, y0, t_end = prompts.parameters[index].tolist()
        slope = partial(linear_slope, *coefficients)
        solutions[index][:steps] = solve_ivp(slope, (0, t_end), [y0], t_eval=np.linspace(0, t_end, steps), **options).y
    return solutions


def paper_recipe() -> None:
    """Time the making of a batch and a training step of the recipe paper, after its curriculum has ended."""
    trainer = trainer_of("paper")
    trainer.step = trainer.training.steps // 2
    prompts = trainer.batch()
    batch_seconds = median_seconds(trainer.batch, CPU, repeats=20)
    loop_seconds, _ = timed(lambda: solve_one_by_one(prompts), CPU)
    accurate = solve_one_by_one(prompts, method="DOP853", rtol=1e-12, atol=1e-14)
    relative_errors = np.abs(prompts.solutions.numpy() - accurate).max(-1) / np.abs(accurate).max(-1)
    print("\nOne batch of 64 prompts of 41 examples")
    report(
        f"speed-up over default solve_ivp, {loop_seconds:.2f} s / {batch_seconds * 1e3:.1f} ms",
        f"{loop_seconds / batch_seconds:.0f}",
    )
    report("largest relative error against DOP853", f"{relative_errors.max():.1e}")

    step_seconds = median_seconds(trainer.advance, CPU, repeats=3)
    prompt_count, examples = prompts.steps.shape
    tokens = prompt_count * (2 * examples - 1)  # the last y of a prompt is not read
    flops = tokens * trainer.training.architecture.flops_per_token(trainer.model.layers)
    print("\nRecipe paper, 12 layers")
    report("steps a second", f"{1 / step_seconds:.2f}")
    report("share of the matrix-product rate", f"{flops / step_seconds / matmul_rate(CPU, torch.float32):.1%}")
    report("share of a step that makes its batch", f"{batch_seconds / step_seconds:.1%}")


def cpu_recipe(recipe: str) -> None:
    """Time the first steps of a recipe that is meant for a CPU."""
    trainer = trainer_of(recipe)
    step_seconds = median_seconds(trainer.advance, CPU, repeats=5, calls=20)
    batch_seconds = median_seconds(trainer.batch, CPU, repeats=5, calls=20)
    print(f"\nRecipe {recipe}, {trainer.model.layers} layers, one thread")
    report("steps a second", f"{1 / step_seconds:.1f}")
    report("share of a step that makes its batch", f"{batch_seconds / step_seconds:.1%}")


def solve_accurately(family: Family, parameters: torch.Tensor, initial: torch.Tensor) -> Floats:
    """Solve one problem of a family by solve_ivp, at very tight tolerances, as (variables, points)."""
    field = vector_field(family, parameters)
    times = grid(family).numpy()

    def slope(t: float, y: Floats) -> Floats:
        return field(torch.tensor(t, dtype=torch.float64), torch.tensor(y)).numpy()

    options = {"method": "DOP853", "rtol": 1e-13, "atol": 1e-14, "max_step": times[1] / 3, "t_eval": times}
    return solve_ivp(slope, times[[0, -1]], initial.numpy(), **options).y


def hidden_family(name: str) -> None:
    """Time the solving of one pool of prompts against the training steps that it serves, and check its accuracy."""
    family = FAMILIES[name]
    training = HiddenTraining.from_dict(ODE_CONFIG["hidden"]["training"])
    generator = stream(CPU, "benchmark")
    parameters, initial = draw_problems(family, BATCHES_TOGETHER * training.prompts, training.examples, generator)
    solve_pool = partial(solved_prompts, family, parameters, initial, generator)
    solving_seconds = median_seconds(solve_pool, CPU, repeats=3) / (BATCHES_TOGETHER * USES)  # for each step
    trainer = HiddenTrainer(family, ODE_CONFIG["hidden"]["depths"][0], training, seed=0, device=CPU)
    # The timed steps all use the first pool, which is solved during the warm-up. So its time is added here.
    step_seconds = median_seconds(trainer.advance, CPU, repeats=5, calls=10) + solving_seconds

    exact = solve_pool().exact.numpy()
    roughness = np.abs(np.diff(exact, 4)).max((2, 3))  # each solution's largest fourth difference
    roughest = np.unravel_index(roughness.argsort(axis=None)[-CHECKED_SOLUTIONS:], roughness.shape)
    errors = []
    for prompt, example in zip(*roughest, strict=True):
        accurate = solve_accurately(family, parameters[:, prompt], initial[:, prompt, example])
        errors.append(np.abs(exact[prompt, example] - accurate).max())
    print(f"\nHidden equation {name}, one thread")
    report("steps a second", f"{1 / step_seconds:.1f}")
    report(f"share of a step that solves, at {USES} uses a prompt", f"{solving_seconds / step_seconds:.1%}")
    report(f"largest error against DOP853, of the {CHECKED_SOLUTIONS} roughest", f"{max(errors):.1e}")


def main() -> None:
    print(f"{describe(CPU)}, torch {torch.__version__}")
    paper_recipe()
    torch.set_num_threads(1)  # as in the workflow
    for recipe in ("small", "fast"):
        cpu_recipe(recipe)
    for name in FAMILIES:
        hidden_family(name)


if __name__ == "__main__":
    main()
