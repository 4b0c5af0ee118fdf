"""The model's joint law of the first two variables of the next state.

Extraction gives the second variable's law after the value of the first that came. This asks after every value.
"""

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.prompts import Format
from icldyn.dynamics.refinement import lightest
from icldyn.llm.continuations import Apart, Together
from icldyn.llm.extract import series_prompt
from icldyn.llm.model import LanguageModel
from icldyn.llm.running import running
from icldyn.llm.sampling import reader_after


def joint_law(model: LanguageModel, codes: Ints, digits: int, prompt_format: Format, tolerance: float) -> Floats:
    """(cells, cells), by the first two digits of each. With more digits, the first is taken at its cell's centre.

    At each digit the least likely branches, up to ``tolerance`` in all, are spread evenly instead of being read.
    """
    prompt, cells = series_prompt(model, codes, digits, prompt_format), 10 ** min(digits, 2)
    spelling, width = prompt.spelling, 10**digits // cells
    written = (spelling.spell(np.array([cell * width + width // 2]))[len(spelling.lead) :] for cell in range(cells))
    given = np.array([tokens + spelling.gap for tokens in written])
    with running(model, prompt):
        reader = reader_after(model, prompt, 1, "auto")
        (first,) = next_number(reader, np.empty((1, 0), int), np.ones(1), tolerance)
        return first[:, None] * next_number(reader, given, first, tolerance)


def next_number(reader: Together | Apart, given: Ints, weights: Floats, tolerance: float) -> Floats:
    """Read the law of the number that follows each row of tokens, (rows, cells)."""
    spelling, first = reader.spelling, _next_word(reader, given, weights, tolerance)
    if spelling.length == 1:
        return first.reshape(len(given), min(first.shape[1], 100), -1).sum(axis=2)
    digit = np.tile(np.c_[spelling.words, np.tile(spelling.gap, (10, 1))].astype(int), (len(given), 1))
    second = _next_word(reader, np.c_[given.repeat(10, axis=0), digit], (weights[:, None] * first).ravel(), tolerance)
    return (first.reshape(-1, 1) * second).reshape(len(given), 100)


def _next_word(reader: Together | Apart, given: Ints, weights: Floats, tolerance: float) -> Floats:
    found = np.full((len(given), words := len(reader.spelling.words)), 1 / words)
    read = np.flatnonzero(~lightest(np.zeros(len(given), int), weights, np.array([tolerance])))
    for rows in np.array_split(read, -(-len(read) // reader.most_paths)):
        log_probs = reader.start(len(rows))
        found[rows] = np.exp(reader.feed(given[rows]) if given.size else log_probs)
    return found
