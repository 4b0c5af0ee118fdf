"""What ``Trainer`` and ``HiddenTrainer`` share: the optimisers, a training step, compiling it, and checkpoints."""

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

# Compiling takes 10 to 20 seconds, and saves 10 milliseconds or more a step. So it pays from this many steps on.
FEWEST_COMPILED_STEPS = 2000
ROOT_LOSS_OFFSET = 1e-10  # keeps the gradient of the fourth root finite at an error of zero
LONGEST_ERROR_SUMMARY = 300  # characters

LossFunction = Callable[..., Tensor]  # from a batch's tensors to a scalar
Model = TypeVar("Model", bound=nn.Module)
Settings = TypeVar("Settings", bound=Training | HiddenTraining)


class BaseTrainer(ABC, Generic[Model, Settings]):
    """The base of the trainers. It holds a model and its optimisers, and ``advance`` trains the model for one step.

    A subclass supplies the batch and each example's error. A batch depends only on the seed and the step's number, so a
    checkpoint needs no state of a random generator.

    ``compile`` is ``never``, ``auto`` (on CUDA, if enough steps remain) or ``always`` (on any device, for checks). A
    compiled step pads every batch to one shape, so it is compiled only once. On CUDA, its loss and gradients are
    replayed as one graph. If compiling fails, the training goes on uncompiled, and ``notices`` says so.
    """

    def __init__(
        self, build_model: Callable[[], Model], training: Settings, seed: int, device: torch.device, compile: str
    ) -> None:
        if compile not in ("auto", "never", "always"):
            raise InputError(f"compile must be auto, never or always, not {compile!r}")
        self.training = training
        self.device = device
        self._seed = seed
        self._precision = training.precision if device.type == "cuda" else "float32"

        self._compile = compile
        self._compiled: LossFunction | None = None
        self.compiled_steps = 0
        self.notices: list[str] = []

        # The weights are drawn on the CPU, so they are the same on every device. The caller's generator is restored.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.model = build_model().to(device)
        self._weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        self._optimisers = self._make_optimisers()

        self.step = 0  # the number of steps taken
        self.losses = torch.zeros(training.steps, device=device)  # on the device, so that no step waits for a copy

    @abstractmethod
    def _inputs(self) -> tuple[Tensor, ...]:
        """Make this step's batch, on the device. Each tensor is (prompts, examples, ...)."""

    @abstractmethod
    def _errors(self, body_pass: BodyPass, *inputs: Tensor) -> Tensor:
        """Compute each example's mean squared error, as (prompts, examples)."""

    def advance(self) -> None:
        """Take one step of training."""
        prompts, examples = self.training.batch(self.step)
        tokens = 2 * prompts * examples  # an x and a y for each example
        with fastest_products_in_training(self.device, tokens, self.training.architecture.width):
            inputs = self._inputs()
            if self._should_compile():
                self._compiled_forward_backward(inputs)
            else:
                self.losses[self.step] = self._forward_backward(self._loss, *inputs)
            self._update_weights()
        self.step += 1

    def first_bad_step(self) -> int | None:
        """Find the first step whose loss was not finite. If only the weights are not finite, it is the present step."""
        bad_steps = (~self.losses.isfinite()).nonzero()
        if len(bad_steps):
            return int(bad_steps[0])
        weights_are_finite = torch.stack([weight.isfinite().all() for weight in self._weights]).all()
        return None if weights_are_finite else self.step

    def state(self) -> dict[str, Tensor]:
        """Collect the tensors of a checkpoint.

        Their keys are ``model/NAME``, ``optimiser0/INDEX/NAME`` and so on, and ``losses``, whose length is the step.
        """
        tensors = {f"model/{name}": tensor for name, tensor in self.model.state_dict().items()}
        for number, optimiser in enumerate(self._optimisers):
            for index, entries in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser{number}/{index}/{name}": tensor for name, tensor in entries.items()}
        return tensors | {"losses": self.losses[: self.step].clone()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Resume from the tensors that ``state`` gave."""
        by_owner: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            owner, _, name = key.partition("/")
            # A tensor from a file may have another alignment in memory, which would change the rounding.
            by_owner[owner][name] = tensor.clone()
        self.model.load_state_dict(by_owner["model"])
        for number, optimiser in enumerate(self._optimisers):
            state: dict[int, dict[str, Tensor]] = defaultdict(dict)
            for key, tensor in by_owner[f"optimiser{number}"].items():
                index, name = key.split("/")
                state[int(index)][name] = tensor
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        self.step = len(tensors["losses"])
        self.losses[: self.step] = tensors["losses"]

    def _make_optimisers(self) -> list[torch.optim.Optimizer]:
        """Make AdamW for all the weights, or else Muon for the matrices and Adam for the rest."""
        weight_decay = self.training.weight_decay
        if self.training.optimiser == "adamw":
            return [torch.optim.AdamW(self._weights, weight_decay=weight_decay, fused=True)]
        blocks_only = self.training.optimiser == "muon"
        module = self.model.get_submodule("body.h") if blocks_only else self.model
        matrices = [weight for weight in module.parameters() if weight.ndim == 2 and weight.requires_grad]
        matrix_ids = {id(matrix) for matrix in matrices}
        other_weights = [weight for weight in self._weights if id(weight) not in matrix_ids]
        adam = torch.optim.AdamW(other_weights, betas=(0.95, 0.99), weight_decay=0, fused=True)
        return [adam, Muon(matrices, weight_decay)]

    def _update_weights(self) -> None:
        if self.training.clip is not None:
            torch.nn.utils.clip_grad_norm_(self._weights, self.training.clip, foreach=True)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self.training.schedule.rate(self.step)
            optimiser.step()

    def _example_losses(self, body_pass: BodyPass, *inputs: Tensor) -> Tensor:
        """Compute each example's loss, as (prompts, examples): its mean squared error, or the fourth root of that."""
        if self._precision == "bfloat16":
            body_pass = in_bfloat16(body_pass)
        errors = self._errors(body_pass, *inputs)
        if self.training.loss == "mse":
            return errors
        return (errors + ROOT_LOSS_OFFSET) ** 0.25

    def _loss(self, *inputs: Tensor) -> Tensor:
        """Compute a batch's mean loss, uncompiled."""
        return self._example_losses(plain_pass, *inputs).mean()

    def _forward_backward(self, loss_function: LossFunction, *inputs: Tensor) -> Tensor:
        """Compute the loss and the weights' gradients, and return the loss."""
        for weight in self._weights:
            weight.grad = None  # left by the last step, or by a compiled attempt at this one that failed halfway
        with _tf32_products() if self._precision == "tf32" else nullcontext():
            loss = loss_function(*inputs)
            loss.backward()
        return loss.detach()

    def _should_compile(self) -> bool:
        """Tell whether this step is to run compiled."""
        if self._compile != "auto":
            return self._compile == "always"
        is_compiled_already = self.compiled_steps > 0
        enough_steps_remain = self.training.steps - self.step >= FEWEST_COMPILED_STEPS
        return self.device.type == "cuda" and (is_compiled_already or enough_steps_remain)

    def _compiled_forward_backward(self, inputs: tuple[Tensor, ...]) -> None:
        """Record this step's loss and set the gradients, by compiled kernels. If they fail, stop using them."""
        # torch compiles the backward pass only when it first runs, so the whole step is inside the try.
        try:
            padded = self._pad_batch(inputs)
            if self._compiled is None:
                loss_function = partial(self._padded_loss, compiled_pass(tf32=self._precision == "tf32"))
                self._compiled = as_cuda_graph(partial(self._forward_backward, loss_function), *padded)
            self.losses[self.step] = self._compiled(*padded)
        except Exception as error:  # the compiler's errors have no narrower class in common
            if _is_out_of_memory(error):
                raise
            cause = _summary(error)
        else:
            self.compiled_steps += 1
            return
        # If the compiler was not at fault, the uncompiled step raises the error again.
        self.losses[self.step] = self._forward_backward(self._loss, *inputs)
        self._compile = "never"
        self._warn(
            f"Training goes on uncompiled, and more slowly, from step {self.step}: torch.compile failed ({cause}). "
            "It needs a C compiler and Python's headers on the node; hardware.compile: false skips the attempt."
        )

    def _pad_batch(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """Pad a batch to the training's largest shape, by repeating its last prompt and its last example.

        Returns a mask of the real examples, (most prompts, most examples), followed by the padded inputs. No example
        attends to a later one or to another prompt, so the padding changes no prediction.
        """
        prompts, examples = inputs[0].shape[:2]
        device = inputs[0].device
        # Over a training, a batch never gains prompts, and a prompt never loses examples.
        most_prompts, _ = self.training.batch(0)
        _, most_examples = self.training.batch(self.training.steps - 1)
        rows = torch.arange(most_prompts, device=device)[:, None]
        columns = torch.arange(most_examples, device=device)
        is_real = (rows < prompts) & (columns < examples)
        source_rows = rows.clamp(max=prompts - 1)
        source_columns = columns.clamp(max=examples - 1)
        return is_real, *(tensor[source_rows, source_columns] for tensor in inputs)

    def _padded_loss(self, body_pass: BodyPass, is_real: Tensor, *inputs: Tensor) -> Tensor:
        """Compute the mean loss over the real examples of a padded batch."""
        return torch.where(is_real, self._example_losses(body_pass, *inputs), 0).sum() / is_real.sum()

    def _warn(self, notice: Wording) -> None:
        self.notices.append(notice)
        log.warning("%s", notice)


@contextmanager
def _tf32_products() -> Iterator[None]:
    """Let float32 matrix products use a GPU's TF32 tensor cores."""
    previous = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(previous)


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Look for an out-of-memory error along the chain of exceptions, since the compiler wraps errors in its own."""
    if error is None:
        return False
    return isinstance(error, torch.OutOfMemoryError) or _is_out_of_memory(error.__context__)


def _summary(error: Exception) -> str:
    """Shorten an error to its type and its first paragraph, on one line."""
    first_paragraph, _, _ = f"{type(error).__name__}: {str(error).strip()}".partition("\n\n")
    return first_paragraph.replace("\n", " ")[:LONGEST_ERROR_SUMMARY]
