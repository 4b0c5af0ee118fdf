"""Copies of the neural AR1, each on a longer past, trained as one batch.

Inputs are codes, so a copy's data reduces exactly to three numbers per distinct code.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import cell_width, decode
from icldyn.forecasters.forecast import VAGUE, Observed

WIDTHS = (1, 64, 32, 16, 2)
HELD_OUT_EVERY = 5
LEARNING_RATE = 0.01
ADAM: dict[str, Any] = {"lr": LEARNING_RATE, "beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "weight_decay": 0}
ADAM |= {"amsgrad": False, "maximize": False}


class Pairs(NamedTuple):
    """Each field is (copies, distinct codes): the share of pairs that start there, and their successors' moments."""

    share: Tensor
    mean: Tensor
    variance: Tensor


class Problem(NamedTuple):
    inputs: Tensor  # (distinct codes,)
    training: Pairs
    validation: Pairs
    least_sigma: float


def pose(observed: Observed, lengths: Ints) -> Problem:
    """The data of a copy for each context length. Every fifth pair, from the second, is held out for stopping."""
    distinct, source = np.unique(observed.codes[:-1], return_inverse=True)
    successor, index = observed.centres[1:], np.arange(len(source))
    held_out = index % HELD_OUT_EVERY == 1

    def summarise(role: np.ndarray) -> Pairs:
        used = (index < lengths[:, None] - 1) & role
        count, total, square = (
            np.array([np.bincount(source[row], successor[row] ** power, len(distinct)) for row in used])
            for power in range(3)
        )
        mean = total / np.maximum(count, 1)
        variance = np.maximum(square / np.maximum(count, 1) - mean**2, 0)
        return Pairs(*map(torch.from_numpy, (count / count.sum(axis=1, keepdims=True), mean, variance)))

    inputs = torch.from_numpy(decode(distinct, observed.digits))
    return Problem(inputs, summarise(~held_out), summarise(held_out), cell_width(observed.digits) / 12**0.5)


def initial_weights(lengths: Ints) -> list[Tensor]:
    """Each layer's (copies, inputs, outputs) weights and (copies, 1, outputs) biases, seeded by context length."""
    generators = [torch.Generator().manual_seed(int(length)) for length in lengths]
    return [
        torch.stack(
            [(2 * torch.rand(rows, outputs, generator=generator) - 1) / inputs**0.5 for generator in generators]
        )
        for inputs, outputs in pairwise(WIDTHS)
        for rows in (inputs, 1)
    ]


def predict(weights: list[Tensor], x: Tensor, least_sigma: float) -> tuple[Tensor, Tensor]:
    """Mean and σ, (copies, len(x))."""
    hidden = ((x - VAGUE.mean) / 2)[None, :, None].expand(len(weights[0]), -1, -1)
    for layer in range(0, len(weights), 2):
        hidden = torch.baddbmm(weights[layer + 1], hidden.relu_() if layer else hidden, weights[layer])
    return VAGUE.mean + 2 * hidden[..., 0], least_sigma + 2 * hidden[..., 1].clamp(max=3).exp()


def _nll(mean: Tensor, sigma: Tensor, pairs: Pairs) -> Tensor:
    return (pairs.share * (sigma.log() + ((mean - pairs.mean) ** 2 + pairs.variance) / (2 * sigma**2))).sum(-1)


def train(
    problem: Problem, weights: list[Tensor], steps: int, patience: int, progress: Callable[[int], None] | None = None
) -> tuple[list[Tensor], Tensor]:
    """Adam on every copy at once. Returns each one's best weights and validation loss.

    A copy stops ``patience`` steps after its best, and leaves the batch: it ends as if it had been trained alone.
    """
    dtype, sizes = weights[0].dtype, [weight[0].numel() for weight in weights]
    padding = -sum(sizes) % 64  # to whole vector registers, so that a copy is rounded alike in a batch of any size

    def unpack(flat: Tensor) -> list[Tensor]:
        *parts, _ = flat.split([*sizes, padding], 1)
        return [part.unflatten(1, like.shape[1:]) for part, like in zip(parts, weights, strict=True)]

    # Once it has freed one large block, glibc keeps the batch's activations instead of mapping them anew each step.
    torch.empty(30 << 20, dtype=torch.uint8)
    flat = torch.nn.functional.pad(torch.cat([weight.flatten(1) for weight in weights], 1), (0, padding))
    best, best_loss = flat.clone(), torch.full((len(flat),), torch.inf, dtype=dtype)
    active, best_step = torch.arange(len(flat)), torch.zeros(len(flat), dtype=torch.long)
    inputs = problem.inputs.to(dtype)
    data = [field.to(dtype) for field in (*problem.training, *problem.validation)]
    first, second = torch.zeros_like(flat), torch.zeros_like(flat)
    for step in range(1, steps + 1):
        mean, sigma = predict(unpack(flat.requires_grad_()), inputs, problem.least_sigma)
        (gradient,) = torch.autograd.grad(_nll(mean, sigma, Pairs(*data[:3])).sum(), flat)
        flat = flat.detach()
        loss = _nll(mean.detach(), sigma.detach(), Pairs(*data[3:]))
        better = loss < best_loss[active]
        improved = active[better]
        best[improved], best_loss[improved], best_step[improved] = flat[better], loss[better], step
        adam([flat], [gradient], [first], [second], [], [torch.tensor(step - 1.0)], fused=True, **ADAM)
        going = step - best_step[active] < patience
        if not going.all():
            active, flat, first, second, *data = (tensor[going] for tensor in (active, flat, first, second, *data))
            if progress:
                progress(len(best) - len(active))
            if not len(active):
                break
    return unpack(best), best_loss


def fit_rules(
    observed: Observed, lengths: Ints, steps: int, patience: int, progress: Callable[[int], None] | None = None
) -> tuple[Floats, Floats]:
    """The mean and σ after every code, (copies, symbols)."""
    problem = pose(observed, lengths)
    weights, _ = train(problem, initial_weights(lengths), steps, patience, progress)
    every_code = torch.from_numpy(decode(np.arange(observed.symbols), observed.digits)).float()
    means, sigmas = predict(weights, every_code, problem.least_sigma)
    return means.double().numpy(), sigmas.double().numpy()
