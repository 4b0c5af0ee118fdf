"""A model's joint distribution of the first two variables of the next state.

Extraction gives the distribution of the second variable only after the observed value of the first. This module reads
it after every value of the first.
"""

import math

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.prompts import Format
from icldyn.dynamics.refinement import lightest
from icldyn.llm.continuations import PathReader, path_reader
from icldyn.llm.inputs import series_prompt
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.running import running


def joint_law(model: LanguageModel, codes: Ints, digits: int, prompt_format: Format, tolerance: float) -> Floats:
    """Read the joint distribution of the first two variables of the state after ``codes``, (cells, cells).

    A cell is a variable's first two digits, so there are 100 cells, or 10 with one digit. With more than two digits,
    the model is given the first variable at its cell's centre: the cell 84 is written as 845.

    At each digit, the least likely branches are not read, up to a total probability of ``tolerance``. Their
    probability is spread evenly.
    """
    prompt = series_prompt(model, codes, digits, prompt_format)
    cells = 10 ** min(digits, 2)
    codes_per_cell = 10**digits // cells
    centres = np.arange(cells) * codes_per_cell + codes_per_cell // 2
    first_tokens = np.array([prompt.layout.encode_number(code) for code in centres])  # (cells, tokens)
    with running(model, prompt):
        reader = path_reader(model, prompt, steps=1)
        no_tokens = np.empty((1, 0), int)
        (first,) = next_number(reader, no_tokens, np.ones(1), tolerance)
        second_given_first = next_number(reader, first_tokens, first, tolerance)
        return first[:, None] * second_given_first


def next_number(reader: PathReader, paths: Ints, weights: Floats, tolerance: float) -> Floats:
    """Read the distribution of the next number's first two digits, after each path. The result is (paths, cells).

    ``paths`` is (paths, tokens): each row continues the reader's prompt. ``weights`` is (paths,): the probability of
    each path, which decides the branches that fall within ``tolerance`` and are not read.
    """
    layout = reader.layout
    first = _next_word(reader, paths, weights, tolerance)  # (paths, choices)
    if layout.words_per_number == 1:
        cells = min(first.shape[1], 100)
        return first.reshape(len(paths), cells, -1).sum(axis=2)
    # Each path branches into ten, one for each first digit.
    digit_tokens = np.array([[word, *layout.gap] for word in layout.words])  # (10, tokens per word)
    branches = np.hstack([paths.repeat(10, axis=0), np.tile(digit_tokens, (len(paths), 1))])
    branch_weights = (weights[:, None] * first).ravel()
    second = _next_word(reader, branches, branch_weights, tolerance)  # (paths × 10, 10)
    return (first.reshape(-1, 1) * second).reshape(len(paths), 100)


def _next_word(reader: PathReader, paths: Ints, weights: Floats, tolerance: float) -> Floats:
    """Read the next word's probabilities after each path, (paths, choices).

    The paths of least weight, up to ``tolerance`` in all, are not read, and get a uniform distribution.
    """
    choices = len(reader.layout.words)
    probabilities = np.full((len(paths), choices), 1 / choices)
    # All the paths belong to one state, and share its budget.
    is_skipped = lightest(np.zeros(len(paths), int), weights, np.array([tolerance]))
    to_read = np.flatnonzero(~is_skipped)
    for batch in np.array_split(to_read, math.ceil(len(to_read) / reader.most_paths)):
        log_probs = reader.start(len(batch))
        if paths.size:
            log_probs = reader.feed(paths[batch])
        probabilities[batch] = np.exp(log_probs)
    return probabilities
