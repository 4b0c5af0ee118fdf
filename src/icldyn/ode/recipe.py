"""The settings by which a solver is built and trained. The named recipes are in ``config/recipes.yaml``."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from icldyn.errors import InputError
from icldyn.ode.equations import FEWEST_STEPS, RISING_STEPS

MOST_EXAMPLES = len(RISING_STEPS)  # in one of the paper's prompts
FEWEST_HIDDEN_EXAMPLES = 17  # our claims on hidden equations are tested on a query after 16 examples


def _require_at_least(settings: object, **minimums: float) -> None:
    for name, minimum in minimums.items():
        if getattr(settings, name) < minimum:
            raise InputError(f"{name} must be at least {minimum}, not {getattr(settings, name)}")


def _scaled(settings: Any, factor: float, *names: str) -> Any:
    """Copy a dataclass, with the named fields multiplied by ``factor`` and rounded."""
    return replace(settings, **{name: round(getattr(settings, name) * factor) for name in names})


@dataclass(frozen=True)
class BlockShape:
    """The shape of a GPT-2's transformer blocks."""

    width: int  # of a token's hidden state
    heads: int
    hidden: int  # the width inside the MLP

    def __post_init__(self) -> None:
        _require_at_least(self, width=1, heads=1, hidden=1)
        if self.width % self.heads:
            raise InputError(f"width {self.width} must be a multiple of heads {self.heads}")

    def flops_per_token(self, layers: int) -> int:
        """Count the FLOPs of the blocks' matrix products in training: for each weight, 2 forward and 4 backward."""
        attention_weights = 4 * self.width * self.width
        mlp_weights = 2 * self.width * self.hidden
        return 6 * layers * (attention_weights + mlp_weights)


@dataclass(frozen=True)
class Architecture(BlockShape):
    """The shape of the paper's model, apart from its number of layers."""

    padded: int  # the length to which every solution is padded
    positions: bool  # whether the model learns position embeddings
    standardised: bool  # whether it reads standardised parameters, features of the grid, and asinh of the solutions

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_at_least(self, padded=RISING_STEPS[-1])


@dataclass(frozen=True)
class Schedule:
    """The learning rate over a training.

    It rises linearly from ``initial`` to ``peak`` over ``warmup`` steps, and stays there for ``plateau`` steps. It then
    falls along half a cosine over ``decay`` steps, and stays at ``final``.
    """

    initial: float
    peak: float
    final: float
    warmup: int
    plateau: int
    decay: int

    def __post_init__(self) -> None:
        _require_at_least(self, initial=0, peak=1e-12, final=0, warmup=0, plateau=0, decay=0)

    def rate(self, step: int) -> float:
        """Return the learning rate at a training step."""
        if step < self.warmup:
            return self.initial + (self.peak - self.initial) * step / self.warmup
        steps_of_decay = step - self.warmup - self.plateau  # negative on the plateau
        if steps_of_decay >= self.decay:
            return self.final
        angle = math.pi * max(steps_of_decay, 0) / max(self.decay, 1)
        return self.final + (self.peak - self.final) * (1 + math.cos(angle)) / 2


@dataclass(frozen=True)
class Curriculum:
    """How the prompts grow over a training.

    A prompt starts with ``first`` examples. After ``delay`` training steps, it gains ``increment`` more every
    ``interval`` steps, up to 41. The finest grid that an example may have grows from 5 points to the padded length over
    the first ``grid_ramp`` training steps.
    """

    first: int
    increment: int
    interval: float
    delay: int
    grid_ramp: int

    def __post_init__(self) -> None:
        _require_at_least(self, first=1, increment=0, interval=1e-9, delay=0, grid_ramp=0)

    def examples(self, step: int) -> int:
        """Return the number of examples in a prompt at a training step."""
        increments = int(max(step - self.delay, 0) // self.interval)
        return min(self.first + self.increment * increments, MOST_EXAMPLES)

    def most_steps(self, step: int, padded: int) -> int:
        """Return the number of points of the finest grid at a training step."""
        if step >= self.grid_ramp:
            return padded
        return FEWEST_STEPS + (padded - FEWEST_STEPS) * step // self.grid_ramp


@dataclass(frozen=True)
class BaseTraining:
    """The settings that ``Training`` and ``HiddenTraining`` share."""

    steps: int
    prompts: int  # in a batch; with ``Training.constant_tokens``, in the first batch
    # mse is each example's mean squared error. root is its fourth root, so that no equation dominates a batch.
    loss: Literal["mse", "root"]
    # muon updates the blocks' matrices by Muon, and muon_all the model's other matrices too. Adam updates the rest.
    optimiser: Literal["adamw", "muon", "muon_all"]
    weight_decay: float
    clip: float | None  # the largest norm of the gradient
    precision: Literal["float32", "tf32", "bfloat16"]  # of the blocks' matrix products on CUDA; a CPU uses float32
    schedule: Schedule

    def __post_init__(self) -> None:
        _require_at_least(self, steps=1, prompts=1, weight_decay=0)
        if self.clip is not None:
            _require_at_least(self, clip=1e-12)

    def stretched(self, factor: float) -> Self:
        """Make the same training ``factor`` times as long, with every phase stretched in proportion."""
        schedule = _scaled(self.schedule, factor, "warmup", "plateau", "decay")
        return replace(self, steps=max(round(self.steps * factor), 1), schedule=schedule)


@dataclass(frozen=True)
class Training(BaseTraining):
    """The settings of a training on the paper's prompts."""

    architecture: Architecture
    constant_tokens: bool  # whether a batch has fewer prompts as they grow longer, so that each step costs the same
    curriculum: Curriculum

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Training":
        """Read the entry ``training`` of a recipe."""
        sections: dict[str, Any] = {
            "architecture": Architecture(**values["architecture"]),
            "schedule": Schedule(**values["schedule"]),
            "curriculum": Curriculum(**values["curriculum"]),
        }
        return cls(**values | sections)

    def batch(self, step: int) -> tuple[int, int]:
        """Return the number of prompts in a step's batch, and the number of examples in each."""
        examples = self.curriculum.examples(step)
        if not self.constant_tokens:
            return self.prompts, examples
        examples_in_first_batch = self.prompts * self.curriculum.examples(0)
        return max(examples_in_first_batch // examples, 1), examples

    def stretched(self, factor: float) -> Self:
        curriculum = _scaled(self.curriculum, factor, "delay", "grid_ramp")
        curriculum = replace(curriculum, interval=curriculum.interval * factor)  # the interval is not rounded
        return replace(super().stretched(factor), curriculum=curriculum)

    def snapshot_steps(self, count: int) -> list[int]:
        """List up to ``count`` earlier steps at which to save the weights: after ½ of the training, ¼, and so on."""
        steps = {self.steps // 2**halvings for halvings in range(1, count + 1)}
        return sorted(steps - {0})


@dataclass(frozen=True)
class HiddenTraining(BaseTraining):
    """The settings of a training on hidden equations, which the prompts do not state. It has no curriculum."""

    architecture: BlockShape
    examples: int  # in a prompt. The last is only ever a query, so the longest context has one fewer

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_at_least(self, examples=FEWEST_HIDDEN_EXAMPLES)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "HiddenTraining":
        """Read the configuration's entry ``ode.hidden.training``."""
        sections: dict[str, Any] = {
            "architecture": BlockShape(**values["architecture"]),
            "schedule": Schedule(**values["schedule"]),
        }
        return cls(**values | sections)

    def batch(self, step: int) -> tuple[int, int]:
        """Return the number of prompts in a step's batch, and the number of examples in each."""
        return self.prompts, self.examples
