"""How a solver is built and trained. The named recipes are in ``config/recipes.yaml``."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from icldyn.errors import InputError
from icldyn.ode.equations import FEWEST_STEPS, RISING_STEPS

MOST_EXAMPLES = len(RISING_STEPS)
FEWEST_HIDDEN_EXAMPLES = 17  # the claims compare contexts of up to 16


def _at_least(owner: object, **bounds: float) -> None:
    for name, bound in bounds.items():
        if getattr(owner, name) < bound:
            raise InputError(f"{name} must be at least {bound}, not {getattr(owner, name)}")


@dataclass(frozen=True)
class Blocks:
    """Of a GPT-2. ``hidden`` is the width inside a block's MLP."""

    width: int
    heads: int
    hidden: int

    def __post_init__(self) -> None:
        _at_least(self, width=1, heads=1, hidden=1)
        if self.width % self.heads:
            raise InputError(f"width {self.width} must be a multiple of heads {self.heads}")

    def flops_per_token(self, layers: int) -> int:
        """Of the blocks' matrix products, forward and backward."""
        return 6 * layers * self.width * (4 * self.width + 2 * self.hidden)


@dataclass(frozen=True)
class Architecture(Blocks):
    padded: int  # the length of a solution vector
    positions: bool  # learned position embeddings
    standardised: bool  # standardised parameters, embedded step counts, and asinh of solutions

    def __post_init__(self) -> None:
        super().__post_init__()
        _at_least(self, padded=RISING_STEPS[-1])


@dataclass(frozen=True)
class Schedule:
    """The learning rate: a linear warm-up, a plateau, a cosine decay, and then ``final``. Phases are in steps."""

    initial: float
    peak: float
    final: float
    warmup: int
    plateau: int
    decay: int

    def __post_init__(self) -> None:
        _at_least(self, initial=0, peak=1e-12, final=0, warmup=0, plateau=0, decay=0)

    def rate(self, step: int) -> float:
        if step < self.warmup:
            return self.initial + (self.peak - self.initial) * step / self.warmup
        decayed = step - self.warmup - self.plateau
        if decayed >= self.decay:
            return self.final
        return (
            self.final + (self.peak - self.final) * (1 + math.cos(math.pi * max(decayed, 0) / max(self.decay, 1))) / 2
        )


@dataclass(frozen=True)
class Curriculum:
    """After ``delay`` steps, a prompt's examples grow from ``first`` to 41, by ``increment`` every ``interval``.

    The finest grid in a prompt grows to the padded length over the first ``grid_ramp`` steps.
    """

    first: int
    increment: int
    interval: float
    delay: int
    grid_ramp: int

    def __post_init__(self) -> None:
        _at_least(self, first=1, increment=0, interval=1e-9, delay=0, grid_ramp=0)

    def examples(self, step: int) -> int:
        return min(self.first + self.increment * int(max(step - self.delay, 0) // self.interval), MOST_EXAMPLES)

    def most_steps(self, step: int, padded: int) -> int:
        return padded if step >= self.grid_ramp else FEWEST_STEPS + (padded - FEWEST_STEPS) * step // self.grid_ramp


def _scaled(owner: Any, factor: float, *names: str) -> Any:
    return replace(owner, **{name: round(getattr(owner, name) * factor) for name in names})


@dataclass(frozen=True)
class Descent:
    """What every training has."""

    steps: int
    prompts: int  # in a batch
    loss: Literal["mse", "root"]  # each example's sliced MSE, or its fourth root, which lets no equation dominate
    # Muon takes the blocks' matrices, or with muon_all the read-ins' and the read-out's too; Adam takes the rest.
    optimiser: Literal["adamw", "muon", "muon_all"]
    weight_decay: float
    clip: float | None  # of the gradient's norm
    precision: Literal["float32", "tf32", "bfloat16"]  # of the blocks' matrix products, on CUDA
    schedule: Schedule

    def __post_init__(self) -> None:
        _at_least(self, steps=1, prompts=1, weight_decay=0, **({} if self.clip is None else {"clip": 1e-12}))

    def stretched(self, factor: float) -> Self:
        """The same training with every count of steps multiplied."""
        schedule = _scaled(self.schedule, factor, "warmup", "plateau", "decay")
        return replace(self, steps=max(round(self.steps * factor), 1), schedule=schedule)


@dataclass(frozen=True)
class Training(Descent):
    """On the paper's prompts."""

    architecture: Architecture
    constant_tokens: bool  # the batch loses prompts as they gain examples
    curriculum: Curriculum

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Training":
        parts = {"architecture": Architecture, "schedule": Schedule, "curriculum": Curriculum}
        return cls(**values | {name: kind(**values[name]) for name, kind in parts.items()})

    def batch(self, step: int) -> tuple[int, int]:
        """Prompts, and examples in each."""
        examples = self.curriculum.examples(step)
        shrunk = max(self.prompts * self.curriculum.examples(0) // examples, 1)
        return shrunk if self.constant_tokens else self.prompts, examples

    def stretched(self, factor: float) -> Self:
        curriculum = _scaled(self.curriculum, factor, "delay", "grid_ramp")
        return replace(super().stretched(factor), curriculum=replace(curriculum, interval=curriculum.interval * factor))

    def snapshot_steps(self, count: int) -> list[int]:
        """Steps before the last at which to keep the weights: a half of the training, a quarter, and so on."""
        return sorted({self.steps >> halvings for halvings in range(1, count + 1)} - {0})


@dataclass(frozen=True)
class HiddenTraining(Descent):
    """On hidden equations. A prompt's last example is its longest context's query."""

    architecture: Blocks
    examples: int  # in a prompt

    def __post_init__(self) -> None:
        super().__post_init__()
        _at_least(self, examples=FEWEST_HIDDEN_EXAMPLES)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "HiddenTraining":
        parts = {"architecture": Blocks, "schedule": Schedule}
        return cls(**values | {name: kind(**values[name]) for name, kind in parts.items()})

    def batch(self, step: int) -> tuple[int, int]:
        return self.prompts, self.examples
