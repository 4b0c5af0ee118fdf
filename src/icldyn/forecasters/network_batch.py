"""Training many copies of the neural AR1 as one batch. Each copy learns from a longer context of the same series.

The neural AR1 is the network of ``baselines.neural``, which maps a state to the mean and σ of the next state.

A copy's data are the pairs (state, next state) in its context. The first state of a pair is one of only a few distinct
codes. So the Gaussian negative log-likelihood needs just three numbers for each code, however many pairs there are:
the share of the pairs that start at that code, and the mean and variance of their next states.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from icldyn.arrays import Bools, Floats, Ints
from icldyn.dynamics.serialisation import decode, rounding_sigma
from icldyn.forecasters.forecast import VAGUE, ObservedCodes

WIDTHS = (1, 64, 32, 16, 2)  # from the state, through three hidden layers, to the mean and log σ
AXIS_PER_UNIT = 2  # one unit of the network's input or output is this long on the scaled axis
LARGEST_LOG_SIGMA = 3
HELD_OUT_EVERY = 5  # every fifth pair, from the second on, is held out for early stopping
VECTOR_FLOATS = 64  # a multiple of the number of floats in any processor's vector register
LEARNING_RATE = 0.01
ADAM: dict[str, Any] = {
    "lr": LEARNING_RATE,
    "beta1": 0.9,
    "beta2": 0.99,
    "eps": 1e-8,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
}


class PairSummary(NamedTuple):
    """Each copy's pairs (state, next state), grouped by the first state's code. Fields are (copies, distinct codes)."""

    share: Tensor  # of the copy's pairs
    mean: Tensor  # of the next states
    variance: Tensor  # of the next states

    def to(self, dtype: torch.dtype) -> "PairSummary":
        return PairSummary(*(field.to(dtype) for field in self))

    def of_copies(self, kept: Tensor) -> "PairSummary":
        return PairSummary(*(field[kept] for field in self))


class TrainingData(NamedTuple):
    """What all the copies are trained on."""

    inputs: Tensor  # the cell centre of each distinct code
    training: PairSummary
    validation: PairSummary
    least_sigma: float


def prepare_training_data(observed: ObservedCodes, lengths: Ints) -> TrainingData:
    """Prepare the training data of one copy for each of the context ``lengths``."""
    distinct_codes, code_index = np.unique(observed.codes[:-1], return_inverse=True)
    successors = observed.centres[1:]
    pair_index = np.arange(len(successors))
    in_context = pair_index < lengths[:, None] - 1  # (copies, pairs)
    is_held_out = pair_index % HELD_OUT_EVERY == 1

    def sum_by_code(values: Floats, used: Bools) -> Floats:
        """Sum a value of each pair, over the pairs that each copy uses: (copies, distinct codes)."""
        return np.array([np.bincount(code_index[pairs], values[pairs], len(distinct_codes)) for pairs in used])

    def summarise(used: Bools) -> PairSummary:
        count = sum_by_code(np.ones(len(successors)), used)
        mean = sum_by_code(successors, used) / np.maximum(count, 1)
        mean_square = sum_by_code(successors**2, used) / np.maximum(count, 1)
        variance = np.maximum(mean_square - mean**2, 0)
        share = count / count.sum(axis=1, keepdims=True)
        return PairSummary(torch.from_numpy(share), torch.from_numpy(mean), torch.from_numpy(variance))

    return TrainingData(
        inputs=torch.from_numpy(decode(distinct_codes, observed.digits)),
        training=summarise(in_context & ~is_held_out),
        validation=summarise(in_context & is_held_out),
        least_sigma=rounding_sigma(observed.digits),
    )


def initial_weights(lengths: Ints) -> list[Tensor]:
    """Draw each layer's weights, (copies, inputs, outputs), and then its biases, (copies, 1, outputs).

    A copy is seeded by its context length, so its start does not depend on the other copies.
    """
    generators = [torch.Generator().manual_seed(int(length)) for length in lengths]
    weights = []
    for inputs, outputs in pairwise(WIDTHS):
        for shape in ((inputs, outputs), (1, outputs)):
            draws = [(2 * torch.rand(shape, generator=generator) - 1) / inputs**0.5 for generator in generators]
            weights.append(torch.stack(draws))
    return weights


def predict(weights: list[Tensor], x: Tensor, least_sigma: float) -> tuple[Tensor, Tensor]:
    """Give every copy's mean and σ of the state after each of ``x``. Both are (copies, len(x))."""
    copies = len(weights[0])
    hidden = ((x - VAGUE.mean) / AXIS_PER_UNIT)[None, :, None].expand(copies, -1, -1)
    for layer, (weight, bias) in enumerate(zip(weights[::2], weights[1::2], strict=True)):
        if layer > 0:
            hidden = hidden.relu_()
        hidden = torch.baddbmm(bias, hidden, weight)
    mean = VAGUE.mean + AXIS_PER_UNIT * hidden[..., 0]
    sigma = least_sigma + AXIS_PER_UNIT * hidden[..., 1].clamp(max=LARGEST_LOG_SIGMA).exp()
    return mean, sigma


def _nll(mean: Tensor, sigma: Tensor, pairs: PairSummary) -> Tensor:
    """Give each copy's mean Gaussian negative log-likelihood of its pairs, without the constant term: (copies,)."""
    return (pairs.share * (sigma.log() + ((mean - pairs.mean) ** 2 + pairs.variance) / (2 * sigma**2))).sum(-1)


def train(
    data: TrainingData, weights: list[Tensor], steps: int, patience: int, progress: Callable[[int], None] | None = None
) -> tuple[list[Tensor], Tensor]:
    """Train all the copies at once with Adam. Give each copy's best weights, and its validation loss with them.

    A copy stops ``patience`` steps after its best validation loss, and leaves the batch. So it ends as if it had been
    trained alone. ``progress`` is called with the number of copies that have stopped.
    """
    copies = len(weights[0])
    dtype = weights[0].dtype
    # All of a copy's parameters are one row of a matrix. Padding the row to whole vector registers makes the copy's
    # arithmetic round in the same way, in a batch of any size.
    sizes = [weight[0].numel() for weight in weights]
    padding = -sum(sizes) % VECTOR_FLOATS

    def as_layers(rows: Tensor) -> list[Tensor]:
        *parts, _ = rows.split([*sizes, padding], 1)
        return [part.unflatten(1, weight.shape[1:]) for part, weight in zip(parts, weights, strict=True)]

    # Allocate 30 MiB and free it at once. After that, glibc keeps the memory of the batch's activations from step to
    # step, instead of mapping it anew each time.
    torch.empty(30 * 2**20, dtype=torch.uint8)

    parameters = torch.nn.functional.pad(torch.cat([weight.flatten(1) for weight in weights], 1), (0, padding))
    best_parameters = parameters.clone()
    best_loss = torch.full((copies,), torch.inf, dtype=dtype)
    best_step = torch.zeros(copies, dtype=torch.long)
    inputs = data.inputs.to(dtype)
    # Like ``parameters``, these have a row only for each copy that is still training.
    active = torch.arange(copies)
    training = data.training.to(dtype)
    validation = data.validation.to(dtype)
    first_moment = torch.zeros_like(parameters)
    second_moment = torch.zeros_like(parameters)

    for step in range(1, steps + 1):
        mean, sigma = predict(as_layers(parameters.requires_grad_()), inputs, data.least_sigma)
        (gradient,) = torch.autograd.grad(_nll(mean, sigma, training).sum(), parameters)
        parameters = parameters.detach()

        loss = _nll(mean.detach(), sigma.detach(), validation)
        is_better = loss < best_loss[active]
        improved = active[is_better]
        best_parameters[improved] = parameters[is_better]
        best_loss[improved] = loss[is_better]
        best_step[improved] = step

        steps_taken = torch.tensor(step - 1.0)
        adam([parameters], [gradient], [first_moment], [second_moment], [], [steps_taken], fused=True, **ADAM)

        continues = step - best_step[active] < patience
        if not continues.all():
            active = active[continues]
            parameters = parameters[continues]
            training = training.of_copies(continues)
            validation = validation.of_copies(continues)
            first_moment = first_moment[continues]
            second_moment = second_moment[continues]
            if progress:
                progress(copies - len(active))
            if not len(active):
                break
    return as_layers(best_parameters), best_loss


def fit_transitions(
    observed: ObservedCodes, lengths: Ints, steps: int, patience: int, progress: Callable[[int], None] | None = None
) -> tuple[Floats, Floats]:
    """Train a copy for each context length, and give its mean and σ after every code. Both are (copies, codes)."""
    data = prepare_training_data(observed, lengths)
    weights, _ = train(data, initial_weights(lengths), steps, patience, progress)
    every_centre = torch.from_numpy(decode(np.arange(observed.symbols), observed.digits)).float()
    means, sigmas = predict(weights, every_centre, data.least_sigma)
    return means.double().numpy(), sigmas.double().numpy()
