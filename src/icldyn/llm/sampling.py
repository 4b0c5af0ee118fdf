"""Sampling continuations of a series, digit by digit, from the same distributions that extraction reads."""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy.special import softmax

from icldyn.arrays import Bools, Floats, Ints
from icldyn.dynamics.prompts import Format
from icldyn.errors import InputError
from icldyn.llm.continuations import PathReader, path_reader
from icldyn.llm.inputs import Codes, Method, chain_prompt, require_method, series_prompt
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.limits import check_context
from icldyn.llm.running import running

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
    """Draw independent continuations of a series, and return their codes, (paths, steps).

    Each state is drawn given all the states before it. As in ``extract_pdfs``, each softmax is over the digits alone,
    and commas and spaces are taken as given.

    Args:
        codes: the states so far, as integers below ``10**digits``. With (states, variables), the result is (paths,
            steps, variables).
        temperature: divides each token's logits. 0 takes the likeliest token.
        seed: the same seed gives the same paths. Asking for more paths does not change the first paths.
        n_states: for a Markov chain, its number of symbols. ``digits`` is then not used.
        method: ``auto`` draws all paths together, over one copy of the prompt's cache, wherever that is right for
            the model. ``reference`` draws each by the model's own forward pass.
        bounds: a function that takes each path's latest state, and returns the lowest and the highest code that may
            come next. Each softmax is then over the digits that can lead to a code within those bounds.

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
    require_method(method)
    if n_states is None:
        prompt = series_prompt(model, codes, digits, prompt_format)
    else:
        prompt = chain_prompt(model, np.asarray(codes), n_states, prompt_format)
    layout = prompt.layout
    check_context(model.network.config, model.name, layout, prompt.states + steps)
    # All random numbers are drawn first, so that a path does not depend on the batch that it falls in.
    uniforms = np.random.default_rng(seed).uniform(size=(paths, steps, layout.variables, layout.words_per_number))
    last_state = np.asarray(codes, int)[-1:]
    try:
        with running(model, prompt):
            reader = path_reader(model, prompt, steps, method)
            batches = np.array_split(uniforms, math.ceil(paths / reader.most_paths))
            drawn = [_draw_paths(reader, batch, temperature, n_states, last_state, bounds) for batch in batches]
            return np.concatenate(drawn)
    except torch.OutOfMemoryError as error:
        raise InputError(f"{model.name} ran out of memory on {model.device}; draw fewer paths or steps") from error


def _draw_paths(
    reader: PathReader,
    uniforms: Floats,
    temperature: float,
    n_states: int | None,
    last_state: Ints,
    bounds: Callable[[Ints], tuple[Ints, Ints]] | None,
) -> Ints:
    """Draw one batch of paths, a word at a time.

    ``uniforms`` is (paths, steps, variables, words per number): one random number for each word. ``last_state`` is the
    prompt's last state, (1,) or (1, variables). The result is (paths, steps) or (paths, steps, variables), to match.
    """
    layout = reader.layout
    paths, steps, variables, words_per_number = uniforms.shape
    codes = np.zeros((paths, steps, variables), int)
    states = codes.reshape(paths, steps, *last_state.shape[1:])  # a view, which fills up as codes does
    log_probs = reader.start(paths)
    for step, variable, place in np.ndindex(steps, variables, words_per_number):
        words_left = words_per_number - 1 - place  # in this number, after this word
        log_probs = log_probs[:, :n_states].astype(float)
        prefixes = codes[:, step, variable]  # the digits drawn so far
        if bounds:
            previous = states[:, step - 1] if step else last_state
            lowest, highest = (bound.reshape(-1, variables)[:, [variable]] for bound in bounds(previous))
            log_probs[_out_of_bounds(prefixes, log_probs.shape[1], words_left, lowest, highest)] = -np.inf
        choices = _draw_words(log_probs, uniforms[:, step, variable, place], temperature)
        codes[:, step, variable] = 10 * prefixes + choices

        if step == steps - 1 and variable == variables - 1 and words_left == 0:
            break
        following = layout.gap if words_left else layout.separator_after(variable) + layout.gap
        following_tokens = np.tile(np.array(following, int), (paths, 1))
        log_probs = reader.feed(np.column_stack([layout.words[choices], following_tokens]))
    return states


def _out_of_bounds(prefixes: Ints, choices: int, words_left: int, lowest: Ints, highest: Ints) -> Bools:
    """Mark the next words, (paths, choices), after which a number cannot end within its bounds.

    ``prefixes`` is (paths,). The bounds are (paths, 1), or (1, 1) if all paths share them.
    """
    extended = 10 * prefixes[:, None] + np.arange(choices)
    return (extended < lowest // 10**words_left) | (extended > highest // 10**words_left)


def _draw_words(log_probs: Floats, uniforms: Floats, temperature: float) -> Ints:
    """Draw a column of each row of ``log_probs``, (paths, choices), by inverting its cumulative distribution."""
    if np.isnan(log_probs).any():
        raise InputError("the model gave NaN logits; try dtype float32")
    if temperature == 0:
        return log_probs.argmax(axis=1)
    cumulative = softmax((log_probs - log_probs.max(axis=1, keepdims=True)) / temperature, axis=1).cumsum(axis=1)
    return np.count_nonzero(cumulative[:, :-1] <= uniforms[:, None], axis=1)
