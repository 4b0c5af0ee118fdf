"""A solver in training: one step at a time, and its whole state as tensors."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

import torch
from torch import Tensor

from icldyn.ode.model import InContextSolver
from icldyn.ode.muon import Muon
from icldyn.ode.prompts import Prompts, draw_prompts, stream
from icldyn.ode.recipe import MOST_EXAMPLES, Training
from icldyn.ode.solutions import sliced_mse


@contextmanager
def _tf32(enabled: bool) -> Iterator[None]:
    usual = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high" if enabled else usual)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(usual)


class Trainer:
    """The batch of a step depends only on the seed and the step's number, so ``step`` is all the data's state."""

    def __init__(
        self, equation: str, layers: int, training: Training, seed: int, device: torch.device, mixed: bool = False
    ) -> None:
        self.training, self.device, self._seed, self._mixed = training, device, seed, mixed
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.model = InContextSolver(equation, layers, training.architecture).to(device)
        self._weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        self._optimisers = self._make_optimisers()
        self._precision = training.precision if device.type == "cuda" else "float32"
        self.step = 0
        self.losses = torch.zeros(training.steps, device=device)  # kept on the device, so that no step waits for it

    def _make_optimisers(self) -> list[torch.optim.Optimizer]:
        decay = self.training.weight_decay
        if self.training.optimiser == "adamw":
            return [torch.optim.AdamW(self._weights, weight_decay=decay, fused=True)]
        matrices = [weight for weight in self.model.body.h.parameters() if weight.ndim == 2]
        rest = [weight for weight in self._weights if not any(weight is matrix for matrix in matrices)]
        return [torch.optim.AdamW(rest, betas=(0.95, 0.99), weight_decay=0, fused=True), Muon(matrices, decay)]

    def batch(self) -> Prompts:
        training, padded = self.training, self.training.architecture.padded
        most, generator = (
            training.curriculum.most_steps(self.step, padded),
            stream(self.device, "training", self._seed, self.step),
        )
        return draw_prompts(self.model.equation, *training.batch(self.step), most, padded, self._mixed, generator)

    def _loss(self, parameters: Tensor, steps: Tensor, encoded: Tensor) -> Tensor:
        errors = sliced_mse(self.model(parameters, steps, encoded, self._precision == "bfloat16"), encoded, steps)
        return (errors if self.training.loss == "mse" else (errors + 1e-10) ** 0.25).mean()

    @cached_property
    def _compiled_loss(self) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
        return torch.compile(self._loss, mode="reduce-overhead", dynamic=False)

    def advance(self) -> None:
        """One step. On CUDA, once the curriculum has reached its last shape, the loss runs as compiled graphs."""
        prompts = self.batch()
        compiled = self.device.type == "cuda" and prompts.steps.shape[1] == MOST_EXAMPLES
        for weight in self._weights:
            weight.grad = None
        with _tf32(self._precision == "tf32"):
            if compiled:
                torch.compiler.cudagraph_mark_step_begin()
            loss_of = self._compiled_loss if compiled else self._loss
            loss = loss_of(prompts.parameters, prompts.steps, self.model.encode(prompts.solutions))
            self.losses[self.step] = loss.detach()
            loss.backward()
        if self.training.clip is not None:
            torch.nn.utils.clip_grad_norm_(self._weights, self.training.clip, foreach=True)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self.training.schedule.rate(self.step)
            optimiser.step()
        self.step += 1

    def first_bad_step(self) -> int | None:
        """Where the loss, or failing that the weights, stopped being finite."""
        bad = (~self.losses.isfinite()).nonzero()
        if len(bad):
            return int(bad[0])
        return None if torch.stack([weight.isfinite().all() for weight in self._weights]).all() else self.step

    def state(self) -> dict[str, Tensor]:
        tensors = {f"model/{name}": tensor for name, tensor in self.model.state_dict().items()}
        for number, optimiser in enumerate(self._optimisers):
            for index, entries in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser{number}/{index}/{name}": tensor for name, tensor in entries.items()}
        return tensors | {"losses": self.losses[: self.step].clone()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for path, tensor in tensors.items():
            owner, _, name = path.partition("/")
            parts[owner][name] = tensor.clone()  # a file's tensors may be aligned otherwise, which changes rounding
        self.model.load_state_dict(parts["model"])
        for number, optimiser in enumerate(self._optimisers):
            state: dict[int, dict[str, Tensor]] = defaultdict(dict)
            for path, tensor in parts[f"optimiser{number}"].items():
                index, name = path.split("/")
                state[int(index)][name] = tensor
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        self.step = len(tensors["losses"])
        self.losses[: self.step] = tensors["losses"]
