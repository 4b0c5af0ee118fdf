"""The ODE study on a CPU: making data against a solve_ivp loop, and a training step against the matrix-product rate."""

import statistics
from collections.abc import Callable

import numpy as np
import torch
import yaml
from common import matmul_rate, report, timed
from scipy.integrate import solve_ivp

from icldyn.hardware import describe
from icldyn.locations import WORKFLOW
from icldyn.ode.hidden.families import FAMILIES
from icldyn.ode.hidden.prompts import draw_problems, solved
from icldyn.ode.hidden.trainer import BATCHES_TOGETHER, USES, HiddenTrainer
from icldyn.ode.hidden.truth import Field, grid, vector_field
from icldyn.ode.prompts import Prompts
from icldyn.ode.recipe import HiddenTraining, Training
from icldyn.ode.streams import CPU, stream
from icldyn.ode.trainer import Trainer

ODE = yaml.safe_load((WORKFLOW / "config" / "recipes.yaml").read_text())["ode"]


def trainer_of(recipe: str, late: bool) -> Trainer:
    """The shallower model of a recipe, at its first step or once the curriculum has ended."""
    entry = ODE["recipes"][recipe]["linear"]
    trainer = Trainer("linear", entry["depths"][0], Training.from_dict(entry["training"]), 0, CPU)
    trainer.step = trainer.training.steps // 2 if late else 0
    return trainer


def loop(prompts: Prompts, **options: object) -> np.ndarray:
    solutions = np.zeros(prompts.solutions.shape)
    for index, steps in np.ndenumerate(prompts.steps.numpy()):
        a1, a2, b1, b2, y0, t_end = prompts.parameters[index].tolist()

        def slope(t: float, y: np.ndarray, c: tuple[float, ...] = (a1, a2, b1, b2)) -> np.ndarray:
            return c[2] * np.exp(c[3] * t) - (c[0] * t + c[1]) * y

        solutions[index][:steps] = solve_ivp(slope, (0, t_end), [y0], t_eval=np.linspace(0, t_end, steps), **options).y
    return solutions


def median_seconds(work: Callable[[], object], device: torch.device, repeats: int, inner: int = 1) -> float:
    def several() -> None:
        for _ in range(inner):
            work()

    return statistics.median([timed(several, device)[0] / inner for _ in range(repeats + 1)][1:])


def hidden(name: str) -> None:
    """The truth of one pool of prompts, against the steps that it feeds and against solve_ivp."""
    family, training = FAMILIES[name], HiddenTraining.from_dict(ODE["hidden"]["training"])
    generator = stream(CPU, "benchmark")
    parameters, initial = draw_problems(family, BATCHES_TOGETHER * training.prompts, training.examples, generator)
    making = median_seconds(lambda: solved(family, parameters, initial, generator), CPU, 3) / (BATCHES_TOGETHER * USES)
    trainer = HiddenTrainer(family, ODE["hidden"]["depths"][0], training, 0, CPU)
    step = median_seconds(trainer.advance, CPU, 5, 10) + making  # all of them within the first pool
    exact, t, errors = solved(family, parameters, initial, generator).exact.numpy(), grid(family).numpy(), []
    bends = np.abs(np.diff(exact, 4)).max((2, 3))
    options = {"method": "DOP853", "rtol": 1e-13, "atol": 1e-14, "max_step": t[1] / 3, "t_eval": t}
    for prompt, example in zip(*np.unravel_index(bends.argsort(None)[-20:], bends.shape), strict=True):
        f = vector_field(family, parameters[:, prompt])

        def slope(time: float, y: np.ndarray, f: Field = f) -> np.ndarray:
            return f(torch.tensor(time, dtype=torch.float64), torch.tensor(y)).numpy()

        expected = solve_ivp(slope, t[[0, -1]], initial[:, prompt, example].numpy(), **options).y
        errors.append(np.abs(exact[prompt, example] - expected).max())
    print(f"\nHidden equation {name}, one thread")
    report("steps a second", f"{1 / step:.1f}")
    report(f"the truth's share of a step, at {USES} uses a prompt", f"{making / step:.1%}")
    report("largest error against DOP853, of the 20 that bend most", f"{max(errors):.1e}")


def main() -> None:
    print(f"{describe(CPU)}, torch {torch.__version__}")
    trainer = trainer_of("paper", late=True)
    prompts, making = trainer.batch(), median_seconds(trainer.batch, CPU, 20)
    looping = timed(lambda: loop(prompts), CPU)[0]
    exact = loop(prompts, method="DOP853", rtol=1e-12, atol=1e-14)
    error = (np.abs(prompts.solutions.numpy() - exact).max(-1) / np.abs(exact).max(-1)).max()
    print("\nOne batch of 64 prompts of 41 examples")
    report(
        f"speed-up over default solve_ivp, {looping:.2f} s / {making * 1e3:.1f} ms",
        f"{looping / making:.0f}",
    )
    report("largest relative error against DOP853", f"{error:.1e}")

    architecture = trainer.training.architecture
    step = median_seconds(trainer.advance, CPU, 3)
    flops = prompts.steps.numel() * 2 * architecture.flops_per_token(trainer.model.layers) * 81 / 82
    print("\nRecipe paper, 12 layers")
    report("steps a second", f"{1 / step:.2f}")
    report("share of the matrix-product rate", f"{flops / step / matmul_rate(CPU, torch.float32):.1%}")
    report("data's share of a step", f"{making / step:.1%}")

    torch.set_num_threads(1)  # as in the workflow
    for recipe in ("small", "fast"):
        trainer = trainer_of(recipe, late=False)
        step, making = (median_seconds(work, CPU, 5, 20) for work in (trainer.advance, trainer.batch))
        print(f"\nRecipe {recipe}, {trainer.model.layers} layers, one thread")
        report("steps a second", f"{1 / step:.1f}")
        report("data's share of a step", f"{making / step:.1%}")
    for name in FAMILIES:
        hidden(name)


if __name__ == "__main__":
    main()
