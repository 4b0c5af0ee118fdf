"""Which number format a model bears, found by trying it on short series whose laws are known."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from icldyn.arrays import Floats, Ints
from icldyn.llm.limits import most_states
from icldyn.llm.tokens import DigitTokens, Prompt

ALLOWED = 0.02  # the most that half precision may move a late loss
SERIES, STATES = 4, 200  # of each kind
SYMBOLS, DIGITS = 4, 2
ROUNDINGS = 4  # two runs may each be off, on branches that the prompt does not show


def half_precisions(device: torch.device) -> list[torch.dtype]:
    """Those that are worth trying, the more exact first. A CPU often emulates them, many times slower."""
    if device.type == "cpu":
        return []
    return [torch.float16, *[torch.bfloat16] * torch.cuda.is_bf16_supported(including_emulation=False)]


class _Converting(TorchFunctionMode):
    """Gives each operation a copy of the weights that it uses, in another format and on another device."""

    def __init__(self, network: Any, dtype: torch.dtype, device: torch.device | None) -> None:
        super().__init__()
        self._dtype, self._device = dtype, device
        self._weights, self._buffers = set(map(id, network.parameters())), set(map(id, network.buffers()))

    def __torch_function__(self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map_only(Tensor, self._converted, (args, kwargs or {}))
        return function(*args, **kwargs)

    def _converted(self, tensor: Tensor) -> Tensor:
        if id(tensor) in self._weights:
            return tensor.to(device=self._device).to(self._dtype)
        return tensor.to(device=self._device) if id(tensor) in self._buffers else tensor


@contextmanager
def _giving_only(network: Any, words: Ints) -> Iterator[None]:
    """Have the output layer give only the words' logits, unrounded as extraction takes them."""
    head, found = network.get_output_embeddings(), []

    def read(_: Any, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
        exact = torch.promote_types(inputs[0].dtype, torch.float32)
        bias = None if getattr(head, "bias", None) is None else head.bias[words].to(exact)
        found.append(torch.nn.functional.linear(inputs[0].to(exact), head.weight[words].to(exact), bias))
        return (inputs[0][:, :1],)  # no more of the whole vocabulary's logits are needed

    with head.register_forward_pre_hook(read), head.register_forward_hook(lambda *_: found.pop()):
        yield


@torch.no_grad()
def word_probabilities(
    network: Any, prompts: list[Prompt], dtype: torch.dtype, device: torch.device | None = None
) -> Floats:
    """(prompts, states, words, choices), by one plain pass, as if the network had been loaded so.

    Only one weight is converted at a time, so a model that fills the device in half precision can be run in float32.
    """
    ids = torch.as_tensor(np.array([prompt.tokens for prompt in prompts]), device=device or network.device)
    with _Converting(network, dtype, device), _giving_only(network, prompts[0].spelling.words):
        logits = network(input_ids=ids, use_cache=False).logits.cpu().double()
    probabilities: Floats = logits[:, prompts[0].readouts - ids.shape[1]].softmax(-1).numpy()
    return probabilities


def rounding_gap(network: Any, prompt: Prompt) -> float:
    """How far two right runs may differ in a probability, from how far the next finer format moves one."""
    finer = torch.float64 if network.dtype == torch.float32 else torch.float32
    rounded, exact = (word_probabilities(network, [prompt], dtype) for dtype in (network.dtype, finer))
    return ROUNDINGS * float(np.abs(rounded - exact).max())


def rounding_allowance(network: Any, prompt: Prompt) -> float:
    """How far two right runs in float32 may differ in a probability, up to 0.01. It is 0 in any other format.

    That is much for a model with large logits, such as Pythia.
    """
    return min(rounding_gap(network, prompt), 1e-2) if network.dtype == torch.float32 else 0.0


def try_precisions(
    network: Any, tokens: DigitTokens, device: torch.device, dtypes: list[torch.dtype]
) -> tuple[torch.dtype, dict[str, float | None]]:
    """The first that keeps the late losses to ``ALLOWED``, or else float32; and how far each that was tried moved them.

    ``network`` has its weights as they are stored. A shift is None if the format overflowed or failed.
    """
    trials, shifts = [_trial(network, tokens, chain) for chain in (True, False)], dict[str, float | None]()

    def losses(dtype: torch.dtype) -> list[Floats]:
        try:
            return [_late_losses(word_probabilities(network, prompts, dtype, device), laws) for prompts, laws in trials]
        except torch.OutOfMemoryError:
            raise
        except RuntimeError:  # such as an operation that lacks this format; what is untried is not taken
            return [np.array([np.nan])] * len(trials)

    exact = losses(torch.float32)
    for dtype in dtypes:
        shift = float(np.max(list(map(_shift, losses(dtype), exact))))
        shifts[str(dtype).removeprefix("torch.")] = shift if np.isfinite(shift) else None
        if shift <= ALLOWED:
            return dtype, shifts
    return torch.float32, shifts


def _shift(rounded: Floats, exact: Floats) -> float:
    """Of the mean, as a share of it: the far end of its 95% interval, so that no format passes by luck."""
    gaps = rounded - exact
    return float((abs(gaps.mean()) + 2 * gaps.std() / np.sqrt(gaps.size)) / exact.mean())


def _late_losses(predicted: Floats, laws: Floats) -> Floats:
    """The Bhattacharyya distances of each state's words, summed, over the second half of each series."""
    predicted = predicted * (laws > 0)  # as a chain's predictions are kept to its symbols
    overlap = np.sqrt(predicted / predicted.sum(axis=-1, keepdims=True) * laws).sum(axis=-1)
    return -np.log(overlap).sum(axis=-1)[:, laws.shape[1] // 2 :]


def _trial(network: Any, tokens: DigitTokens, chain: bool) -> tuple[list[Prompt], Floats]:
    """Prompts, and the true law of each of their words given those before it."""
    (digits, symbols), rng = (1, SYMBOLS) if chain else (DIGITS, None), np.random.default_rng(0)
    spelling = tokens.spelling(digits, "auto", symbols)
    states = min(STATES, most_states(network.config, spelling) or STATES)
    drawn = [_drawn(_chain(rng) if chain else _reverting_walk(), states, rng) for _ in range(SERIES)]
    codes, laws = (np.array(part) for part in zip(*drawn, strict=True))
    if spelling.length == 1:
        by_word = laws[:, :, None]
    else:
        by_tens = laws.reshape(SERIES, states, 10, 10)
        units = np.take_along_axis(by_tens, codes[..., None, None] // 10, axis=2)[:, :, 0]
        by_word = np.stack([by_tens.sum(axis=-1), units / units.sum(axis=-1, keepdims=True)], axis=2)
    return [tokens.prompt(series, digits, spelling.format, symbols) for series in codes], by_word


def _chain(rng: np.random.Generator) -> Floats:
    return np.pad(rng.uniform(size=(10, SYMBOLS)), ((0, 0), (0, 10 - SYMBOLS)))


def _reverting_walk() -> Floats:
    codes = np.arange(10**DIGITS)
    return np.exp(-0.5 * ((codes - (50 + 0.9 * (codes[:, None] - 50))) / 5) ** 2)


def _drawn(weights: Floats, states: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """A series whose next state has the weights in the row of its last, and the law of each state."""
    matrix, codes = weights / weights.sum(axis=1, keepdims=True), [len(weights) // 2]
    for _ in range(states):
        codes.append(int(rng.choice(len(matrix), p=matrix[codes[-1]])))
    return np.array(codes[1:]), matrix[codes[:-1]]
