"""A model in training: one step at a time, and its whole state as tensors."""

import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from icldyn.errors import InputError, Wording
from icldyn.ode.body import BodyPass, fastest_products_in_training, in_bfloat16, plain_pass
from icldyn.ode.compiled import compiled_pass
from icldyn.ode.cuda_graph import as_cuda_graph
from icldyn.ode.muon import Muon
from icldyn.ode.recipe import HiddenTraining, Training

log = logging.getLogger(__name__)

# What repays compiling: 10 to 20 seconds once, against 10 milliseconds or more a step.
FEWEST_COMPILED_STEPS = 2000

Loss = Callable[..., Tensor]
Model = TypeVar("Model", bound=nn.Module)
Recipe = TypeVar("Recipe", bound=Training | HiddenTraining)


@contextmanager
def _tf32() -> Iterator[None]:
    usual = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(usual)


def _out_of_memory(error: BaseException | None) -> bool:
    """The compiler wraps the errors that it meets in its own."""
    return error is not None and (isinstance(error, torch.OutOfMemoryError) or _out_of_memory(error.__context__))


class Optimisation(ABC, Generic[Model, Recipe]):
    """The batch of a step depends only on the seed and the step's number, so ``step`` is all the data's state.

    ``compile`` is ``auto`` (on CUDA, if enough steps remain), ``never``, or ``always`` (on any device, for checks).
    A compiled step has one shape over the whole curriculum, and on CUDA its loss and gradients are one graph. If
    compiling fails, training goes on without it.
    """

    def __init__(
        self, build: Callable[[], Model], training: Recipe, seed: int, device: torch.device, compile: str
    ) -> None:
        if compile not in ("auto", "never", "always"):
            raise InputError(f"compile must be auto, never or always, not {compile!r}")
        self._compile = compile
        self.notices: list[str] = []
        self.compiled_steps = 0
        self._compiled: Loss | None = None
        self.training, self.device, self._seed = training, device, seed
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.model = build().to(device)
        self._weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        self._optimisers = self._make_optimisers()
        self._precision = training.precision if device.type == "cuda" else "float32"
        self.step = 0
        self.losses = torch.zeros(training.steps, device=device)  # kept on the device, so that no step waits for it

    def _make_optimisers(self) -> list[torch.optim.Optimizer]:
        decay = self.training.weight_decay
        if self.training.optimiser == "adamw":
            return [torch.optim.AdamW(self._weights, weight_decay=decay, fused=True)]
        owner = self.model.get_submodule("body.h") if self.training.optimiser == "muon" else self.model
        matrices = [weight for weight in owner.parameters() if weight.ndim == 2 and weight.requires_grad]
        rest = [weight for weight in self._weights if not any(weight is matrix for matrix in matrices)]
        return [torch.optim.AdamW(rest, betas=(0.95, 0.99), weight_decay=0, fused=True), Muon(matrices, decay)]

    @abstractmethod
    def _inputs(self) -> tuple[Tensor, ...]:
        """This step's batch, on the device. Each tensor is (prompts, examples, ...)."""

    @abstractmethod
    def _errors(self, run: BodyPass, *inputs: Tensor) -> Tensor:
        """Each example's mean squared error."""

    def _losses(self, run: BodyPass, *inputs: Tensor) -> Tensor:
        if self._precision == "bfloat16":
            run = in_bfloat16(run)
        errors = self._errors(run, *inputs)
        return errors if self.training.loss == "mse" else (errors + 1e-10) ** 0.25

    def _loss(self, *inputs: Tensor) -> Tensor:
        return self._losses(plain_pass, *inputs).mean()

    def _padded(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """Which places hold the batch, and the batch with its last prompt and example repeated to the largest shape.

        No example sees a later one or another prompt, so the repeats change no prediction.
        """
        (prompts, examples), device = inputs[0].shape[:2], inputs[0].device
        rows = torch.arange(self.training.batch(0)[0], device=device)[:, None]
        columns = torch.arange(self.training.batch(self.training.steps - 1)[1], device=device)
        places = rows.clamp(max=prompts - 1), columns.clamp(max=examples - 1)
        return (rows < prompts) & (columns < examples), *(tensor[places] for tensor in inputs)

    def _padded_loss(self, run: BodyPass, used: Tensor, *inputs: Tensor) -> Tensor:
        return torch.where(used, self._losses(run, *inputs), 0).sum() / used.sum()

    def _compiles(self) -> bool:
        """Whether this step is to run as compiled graphs."""
        if self._compile != "auto":
            return self._compile == "always"
        repaid = self.compiled_steps > 0 or self.training.steps - self.step >= FEWEST_COMPILED_STEPS
        return self.device.type == "cuda" and repaid

    def _differentiate(self, loss_of: Loss, *inputs: Tensor) -> Tensor:
        """Return the loss and set the gradients, whatever an earlier attempt left of them."""
        for weight in self._weights:
            weight.grad = None
        with _tf32() if self._precision == "tf32" else nullcontext():
            loss = loss_of(*inputs)
            loss.backward()
        return loss.detach()

    def _differentiate_compiled(self, inputs: tuple[Tensor, ...]) -> None:
        # The backward pass is compiled only when it first runs, so it too belongs inside the attempt.
        try:
            padded = self._padded(inputs)
            if self._compiled is None:
                loss_of = partial(self._padded_loss, compiled_pass(tf32=self._precision == "tf32"))
                self._compiled = as_cuda_graph(partial(self._differentiate, loss_of), *padded)
            self.losses[self.step] = self._compiled(*padded)
        except Exception as error:  # the toolchain's errors share no narrower class
            if _out_of_memory(error):
                raise
            cause = f"{type(error).__name__}: {str(error).strip()}".partition("\n\n")[0].replace("\n", " ")[:300]
        else:
            self.compiled_steps += 1
            return
        # A fault that is not the compiler's shows here.
        self.losses[self.step] = self._differentiate(self._loss, *inputs)
        self._compile = "never"
        self._tell(
            f"Training goes on uncompiled, and more slowly, from step {self.step}: torch.compile failed ({cause}). "
            "It needs a C compiler and Python's headers on the node; hardware.compile: false skips the attempt."
        )

    def _tell(self, notice: Wording) -> None:
        self.notices.append(notice)
        log.warning("%s", notice)

    def advance(self) -> None:
        """Take one step."""
        prompts, examples = self.training.batch(self.step)
        with fastest_products_in_training(self.device, 2 * prompts * examples, self.training.architecture.width):
            self._update()
        self.step += 1

    def _update(self) -> None:
        if self._compiles():
            self._differentiate_compiled(self._inputs())
        else:
            self.losses[self.step] = self._differentiate(self._loss, *self._inputs())
        if self.training.clip is not None:
            torch.nn.utils.clip_grad_norm_(self._weights, self.training.clip, foreach=True)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self.training.schedule.rate(self.step)
            optimiser.step()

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
