"""Measuring what rounding does to a model's predictions, and choosing the dtype for ``dtype="auto"``.

The choice is made by a *trial*: the model reads short series in float32 and in half precision. The *law* of each
state, its true distribution given the states before it, is known, and a loss is a prediction's distance from the law.
The trial compares the dtypes' late losses, which are the losses averaged over the second half of each series.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from icldyn.arrays import Floats, Ints
from icldyn.llm.layout import Prompt
from icldyn.llm.limits import most_states
from icldyn.llm.tokens import DigitTokens

ALLOWED_LOSS_SHIFT = 0.02  # the most that half precision may move a late loss, as a share of that loss

# The trial has this many Markov chains, and as many mean-reverting walks.
SERIES = 4
STATES = 200  # in each series
CHAIN_SYMBOLS = 4
WALK_DIGITS = 2

# Two correct computations may differ by this many times the rounding error that is measured on a prompt. Each of the
# two has an error of its own, and the error may be larger on a branch than on the prompt.
ROUNDINGS = 4
LARGEST_ROUNDING_ALLOWANCE = 1e-2  # limits that difference in the self-check, but not on the real prompt


def half_precisions(device: torch.device) -> list[torch.dtype]:
    """List the half-precision dtypes that are worth trying on the device, the more exact first."""
    if device.type == "cpu":  # a CPU often emulates them, many times slower
        return []
    if torch.cuda.is_bf16_supported(including_emulation=False):
        return [torch.float16, torch.bfloat16]
    return [torch.float16]


class _ConvertWeightsOnUse(TorchFunctionMode):
    """A context in which each operation gets a copy of the weights that it uses, in this dtype and on this device."""

    def __init__(self, network: Any, dtype: torch.dtype, device: torch.device | None) -> None:
        super().__init__()
        self._dtype = dtype
        self._device = device
        self._weight_ids = set(map(id, network.parameters()))
        self._buffer_ids = set(map(id, network.buffers()))

    def __torch_function__(self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if kwargs is None:
            kwargs = {}
        args, kwargs = tree_map_only(Tensor, self._converted, (args, kwargs))
        return function(*args, **kwargs)

    def _converted(self, tensor: Tensor) -> Tensor:
        if id(tensor) in self._weight_ids:
            return tensor.to(device=self._device).to(self._dtype)
        if id(tensor) in self._buffer_ids:
            return tensor.to(device=self._device)
        return tensor


@contextmanager
def _word_logits_only(network: Any, words: Ints) -> Iterator[None]:
    """Have the output layer give only the words' logits, in at least float32, as extraction computes them."""
    output_layer = network.get_output_embeddings()
    word_logits: list[Tensor] = []  # passed from the first hook to the second

    def compute_word_logits(_: Any, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
        hidden = inputs[0]  # (prompts, tokens, width)
        dtype = torch.promote_types(hidden.dtype, torch.float32)
        bias = None if getattr(output_layer, "bias", None) is None else output_layer.bias[words].to(dtype)
        word_logits.append(torch.nn.functional.linear(hidden.to(dtype), output_layer.weight[words].to(dtype), bias))
        return (hidden[:, :1],)  # the layer's own output is discarded, so let it compute one token only

    def replace_output(*_: Any) -> Tensor:
        return word_logits.pop()

    with (
        output_layer.register_forward_pre_hook(compute_word_logits),
        output_layer.register_forward_hook(replace_output),
    ):
        yield


@torch.no_grad()
def word_probabilities(
    network: Any, prompts: list[Prompt], dtype: torch.dtype, device: torch.device | None = None
) -> Floats:
    """Predict the words of prompts of equal length by one plain pass, as if the network were in this dtype and device.

    The result is (prompts, states, words per number, choices). Only one tensor of weights is converted at a time, so a
    model that fills the device in half precision can still be run in float32.
    """
    tokens = np.array([prompt.tokens for prompt in prompts])
    ids = torch.as_tensor(tokens, device=network.device if device is None else device)
    with _ConvertWeightsOnUse(network, dtype, device), _word_logits_only(network, prompts[0].layout.words):
        logits = network(input_ids=ids, use_cache=False).logits.cpu().double()
    from_end = prompts[0].readouts - ids.shape[1]  # the network may put tokens of its own before the prompt
    probabilities: Floats = logits[:, from_end].softmax(-1).numpy()
    return probabilities


def rounding_gap(network: Any, prompt: Prompt) -> float:
    """Estimate how far two correct computations of a probability may differ, in the network's dtype.

    The estimate is a multiple of the most that any probability moves when the prompt is read in the next finer dtype.
    """
    finer = torch.float64 if network.dtype == torch.float32 else torch.float32
    rounded = word_probabilities(network, [prompt], network.dtype)
    exact = word_probabilities(network, [prompt], finer)
    return ROUNDINGS * float(np.abs(rounded - exact).max())


def rounding_allowance(network: Any, prompt: Prompt) -> float:
    """Return ``rounding_gap``, up to 0.01, for a network in float32. Return 0 for any other dtype.

    Even float32 rounds visibly in a model with large logits, such as Pythia.
    """
    if network.dtype != torch.float32:
        return 0.0
    return min(rounding_gap(network, prompt), LARGEST_ROUNDING_ALLOWANCE)


class _TrialSeries(NamedTuple):
    """The trial's series of one kind."""

    prompts: list[Prompt]
    laws: Floats  # (series, states, words per number, choices): each word's true distribution, given those before it


def try_precisions(
    network: Any, tokens: DigitTokens, device: torch.device, dtypes: list[torch.dtype]
) -> tuple[torch.dtype, dict[str, float | None]]:
    """Choose the first of ``dtypes`` that moves the late losses by at most ``ALLOWED_LOSS_SHIFT``, or else float32.

    ``network`` must have its weights as they are stored. The second result gives the shift of each dtype that was
    tried, by name. A shift is None if the dtype overflowed or failed.
    """
    trials = [_draw_trial(network, tokens, chain=True), _draw_trial(network, tokens, chain=False)]

    def losses_in(dtype: torch.dtype) -> list[Floats]:
        try:
            return [_late_losses(word_probabilities(network, prompts, dtype, device), laws) for prompts, laws in trials]
        except torch.OutOfMemoryError:
            raise
        except RuntimeError:  # an operation may lack this dtype. NaN then keeps the dtype from being chosen
            return [np.array([np.nan])] * len(trials)

    exact = losses_in(torch.float32)
    shifts: dict[str, float | None] = {}
    for dtype in dtypes:
        shift_of_each_trial = list(map(_relative_shift, losses_in(dtype), exact))
        shift = float(np.max(shift_of_each_trial))  # unlike max, np.max keeps a NaN
        shifts[str(dtype).removeprefix("torch.")] = shift if np.isfinite(shift) else None
        if shift <= ALLOWED_LOSS_SHIFT:
            return dtype, shifts
    return torch.float32, shifts


def _relative_shift(rounded: Floats, exact: Floats) -> float:
    """Bound the change in the mean loss, as a share of the exact mean loss.

    The bound is the far end of the change's 95% confidence interval, so that no dtype passes by luck.
    """
    changes = rounded - exact
    return float((abs(changes.mean()) + 2 * changes.std() / np.sqrt(changes.size)) / exact.mean())


def _late_losses(predicted: Floats, laws: Floats) -> Floats:
    """Compute the loss of each state in the second half of each series, (series, states / 2).

    A state's loss is the sum of its words' Bhattacharyya distances.
    """
    predicted = predicted * (laws > 0)  # as extraction restricts a chain's predictions to its symbols
    overlap = np.sqrt(predicted / predicted.sum(axis=-1, keepdims=True) * laws).sum(axis=-1)
    return -np.log(overlap).sum(axis=-1)[:, laws.shape[1] // 2 :]


def _draw_trial(network: Any, tokens: DigitTokens, chain: bool) -> _TrialSeries:
    """Draw the trial's Markov chains, or else its mean-reverting walks."""
    digits = 1 if chain else WALK_DIGITS
    symbols = CHAIN_SYMBOLS if chain else None
    layout = tokens.layout(digits, "auto", symbols)
    states = STATES
    if limit := most_states(network.config, layout):
        states = min(states, limit)

    rng = np.random.default_rng(0)
    drawn = []
    for _ in range(SERIES):
        weights = _chain_weights(rng) if chain else _walk_weights()
        drawn.append(_draw_series(weights, states, rng))
    codes = np.array([series_codes for series_codes, _ in drawn])  # (series, states)
    laws = np.array([series_laws for _, series_laws in drawn])  # (series, states, 10**digits)

    prompts = [tokens.prompt(series_codes, digits, layout.format, symbols) for series_codes in codes]
    word_laws = laws[:, :, None] if layout.words_per_number == 1 else _laws_of_digits(laws, codes)
    return _TrialSeries(prompts, word_laws)


def _laws_of_digits(laws: Floats, codes: Ints) -> Floats:
    """Split laws of two-digit codes, (series, states, 100), into laws of their digits, (series, states, 2, 10).

    The second digit's law is conditional on the observed first digit.
    """
    by_digits = laws.reshape(*codes.shape, 10, 10)
    second = np.take_along_axis(by_digits, codes[..., None, None] // 10, axis=2)[:, :, 0]
    return np.stack([by_digits.sum(axis=-1), second / second.sum(axis=-1, keepdims=True)], axis=2)


def _chain_weights(rng: np.random.Generator) -> Floats:
    """Draw a chain's transition weights, (10, 10). Only the first ``CHAIN_SYMBOLS`` digits can come next."""
    return np.pad(rng.uniform(size=(10, CHAIN_SYMBOLS)), ((0, 0), (0, 10 - CHAIN_SYMBOLS)))


def _walk_weights() -> Floats:
    """Make the transition weights, (100, 100), of a Gaussian walk that reverts to the middle code."""
    middle, persistence, sigma = 50, 0.9, 5
    codes = np.arange(10**WALK_DIGITS)
    means = middle + persistence * (codes[:, None] - middle)
    return np.exp(-0.5 * ((codes - means) / sigma) ** 2)


def _draw_series(weights: Floats, states: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Draw a series from transition weights, (codes, codes). Return it, (states,), and its laws, (states, codes)."""
    transition_matrix = weights / weights.sum(axis=1, keepdims=True)
    codes = [len(weights) // 2]  # the start, which the prompt leaves out
    for _ in range(states):
        codes.append(int(rng.choice(len(transition_matrix), p=transition_matrix[codes[-1]])))
    return np.array(codes[1:]), transition_matrix[codes[:-1]]
