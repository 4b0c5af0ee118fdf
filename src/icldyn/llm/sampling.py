"""Paths that go on from a series, drawn digit by digit from the distributions that extraction reads."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from scipy.special import softmax

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.prompts import Format
from icldyn.errors import InputError
from icldyn.llm.continuations import Apart, Together
from icldyn.llm.extract import Codes, Method, chain_prompt, series_prompt
from icldyn.llm.limits import check_context
from icldyn.llm.model import LanguageModel
from icldyn.llm.running import running
from icldyn.llm.selfcheck import self_check
from icldyn.llm.shortcuts import can_batch, can_use_cache
from icldyn.llm.tokens import Prompt, Spelling

MOST_PATHS = 100_000


def sample_paths(
    model: LanguageModel,
    codes: Codes,
    digits: int = 2,
    steps: int = 20,
    paths: int = 32,
    temperature: float = 1.0,
    seed: int = 0,
    *,
    prompt_format: Format = "auto",
    n_states: int | None = None,
    method: Method = "auto",
    bounds: Callable[[Ints], tuple[Ints, Ints]] | None = None,
) -> Ints:
    """Codes, (paths, steps): independent continuations of the series. Each state is drawn given all before it.

    As in ``extract_pdfs``, each softmax is over the digits alone, and commas and spaces are taken as given.

    Args:
        codes: the states so far, as integers below ``10**digits``. With (states, variables), the result is (paths,
            steps, variables).
        temperature: divides each token's logits. 0 takes the likeliest token.
        seed: the same one gives the same paths, and asking for more paths keeps the first ones.
        n_states: for a Markov chain, its number of symbols. ``digits`` is then not used.
        method: ``auto`` draws all paths together, over one copy of the prompt's cache, wherever that is right for
            the model. ``reference`` draws each by the model's own forward pass.
        bounds: from the paths' last states, the lowest and highest that each may take next. Each softmax is then over
            the digits that can lead between them.

    >>> model = icldyn.load_model("HuggingFaceTB/SmolLM2-135M")
    >>> icldyn.sample_paths(model, [84, 20, 36], digits=2, steps=5, paths=3).shape
    (3, 5)
    """
    for name, value, least in (("steps", steps, 1), ("paths", paths, 1), ("seed", seed, 0)):
        if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if paths > MOST_PATHS:
        raise InputError(f"paths must be at most {MOST_PATHS:,}, not {paths:,}")
    if not (isinstance(temperature, int | float | np.number) and 0 <= temperature < np.inf):
        raise InputError(f"temperature must be at least 0 and finite, not {temperature!r}")
    if method not in ("auto", "reference"):
        raise InputError(f"method must be 'auto' or 'reference', not {method!r}")
    if n_states is None:
        prompt = series_prompt(model, codes, digits, prompt_format)
    else:
        prompt = chain_prompt(model, np.asarray(codes), n_states, prompt_format)
    check_context(model.network.config, model.name, prompt.spelling, prompt.states + steps)
    uniforms = np.random.default_rng(seed).uniform(
        size=(paths, steps, prompt.spelling.variables, prompt.spelling.length)
    )
    last = np.asarray(codes, int)[-1:]
    try:
        with running(model, prompt):
            reader = reader_after(model, prompt, steps, method)
            groups = np.array_split(uniforms, -(-paths // reader.most_paths))
            drawn = [_draw(reader, group, temperature, n_states, last, bounds) for group in groups]
            return np.concatenate(drawn)
    except torch.OutOfMemoryError as error:
        raise InputError(f"{model.name} ran out of memory on {model.device}; draw fewer paths or steps") from error


def reader_after(model: LanguageModel, prompt: Prompt, steps: int, method: Method) -> Together | Apart:
    spelling = prompt.spelling
    faults = self_check(model, _as_digits(spelling.within or spelling) if spelling.whole else spelling)
    # The shortcuts are checked at the length that the paths will reach, with the series repeated in their place.
    codes = np.resize(prompt.codes, len(prompt.codes) + steps * spelling.variables)
    with_path = spelling.prompt(codes)
    prompt = replace(prompt, tokens=np.r_[prompt.tokens, spelling.gap].astype(int))  # up to the first word to draw
    if method == "auto" and can_batch(model, with_path, faults):
        return Together(model, prompt, steps, faults.kernels[0])
    return Apart(model, prompt, cached=can_use_cache(model, with_path, faults))


@cache
def _as_digits(spelling: Spelling) -> Spelling:
    """The shortcuts are checked on a tree of digits, and any ten tokens make one."""
    return replace(spelling, digits=2, chain=False, words=np.resize(spelling.words, 10))


def _draw(
    reader: Together | Apart,
    uniforms: Floats,
    temperature: float,
    n_states: int | None,
    last: Ints,
    bounds: Callable[[Ints], tuple[Ints, Ints]] | None,
) -> Ints:
    """``uniforms`` is (paths, steps, variables, words to a number), and ``last`` holds the prompt's last state."""
    spelling, (paths, steps, variables, length) = reader.spelling, uniforms.shape
    codes, log_probs = np.zeros((paths, steps, variables), int), reader.start(paths)
    states = codes.reshape(paths, steps, *last.shape[1:])
    for step, variable, place in np.ndindex(steps, variables, length):
        log_probs, number = log_probs[:, :n_states].astype(float), codes[:, step, variable]
        if bounds:
            ends = bounds(states[:, step - 1] if step else last)
            low, high = (end.reshape(-1, variables)[:, [variable]] // 10 ** (length - 1 - place) for end in ends)
            prefixes = 10 * number[:, None] + np.arange(log_probs.shape[1])
            log_probs[(prefixes < low) | (prefixes > high)] = -np.inf
        words = _choose(log_probs, uniforms[:, step, variable, place], temperature)
        number[:] = 10 * number + words
        if (step, variable, place) != (steps - 1, variables - 1, length - 1):
            given = np.array(spelling.after(variable) * (place == length - 1) + spelling.gap, int)
            log_probs = reader.feed(np.column_stack([spelling.words[words], np.tile(given, (paths, 1))]))
    return states


def _choose(log_probs: Floats, uniforms: Floats, temperature: float) -> Ints:
    if np.isnan(log_probs).any():
        raise InputError("the model gave NaN logits; try dtype float32")
    if temperature == 0:
        return log_probs.argmax(axis=1)
    below = softmax((log_probs - log_probs.max(axis=1, keepdims=True)) / temperature, axis=1).cumsum(axis=1)
    return (below[:, :-1] <= uniforms[:, None]).sum(axis=1)
