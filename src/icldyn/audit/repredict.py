"""The deep audit's check of an extraction: a few of its states are predicted again, by the reference algorithm.

That algorithm uses only the model's own forward pass: no tree attention, and no batches of branches. The terms *refine*
and *bin* are explained in ``icldyn.dynamics.pdfs``.
"""

import random
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from icldyn.arrays import Ints
from icldyn.dynamics.pdfs import log_softmax
from icldyn.dynamics.refinement import Refinement
from icldyn.errors import InputError
from icldyn.llm.precision import rounding_allowance
from icldyn.llm.shortcuts import reference_refiner
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.models import load_once
from icldyn.store.records import path_of
from icldyn.store.seals import Record
from icldyn.store.weights import fetch_recorded

STATES_CHECKED = 2
# The most that a digit's probability may differ, by the dtype in which the stored one was computed.
TOLERANCES = {"float32": 1e-4, "bfloat16": 5e-2, "float16": 1e-2}


@torch.inference_mode()
def repredict(outdir: Path, record: Record, codes: Ints, first_predicted: int, first_row: int) -> None:
    """Predict some random states of one prompt again, and raise InputError if the stored distributions differ.

    ``codes`` is the prompt, (states,) or (states, variables). Its states from ``first_predicted`` on were predicted,
    and the first of those is state ``first_row`` of the stored file.
    """
    dtype = record["facts"]["dtype"]
    setup = record["params"]["reading"]
    n_states = setup.get("n_states")  # None unless the states are symbols
    model = load_once(fetch_recorded(record), "auto", record["params"]["checkpoint"] | {"dtype": dtype})
    stored = read_pdfs(outdir / path_of(record))
    if setup.get("view") == "alone":  # each variable had a prompt of its own
        variable = random.randrange(codes.shape[1])
        codes = codes[:, variable]
        stored = stored.variable(variable)

    # The model reads the variables of each state in turn. So from here on, positions count numbers and not states.
    variables = codes[0].size
    positions = range(first_predicted * variables, codes.size)
    row_offset = (first_row - first_predicted) * variables

    prompt_format = stored.prompt_format if stored.prompt_format else "paper"
    prompt = model.tokens.prompt(codes, stored.digits, prompt_format, n_states)
    refiner = reference_refiner(model, prompt, Refinement("neighbour"))
    # The model's own rounding error is measured here, and only if it is needed. A record could overstate it.
    rounding_error = cache(partial(rounding_allowance, model.network, prompt))

    for position in sorted(random.sample(positions, min(len(positions), STATES_CHECKED))):
        for depth, (nodes, log_probs) in enumerate(refiner.refine(position)):
            # A node is the softmax that follows a number's first `depth` digits. It is numbered position * 10**depth
            # + those digits. Compare the nodes that both the stored and the new prediction have.
            stored_numbers = nodes + row_offset * 10**depth
            _, new_indices, stored_indices = np.intersect1d(stored_numbers, stored.nodes[depth], return_indices=True)
            stored_probabilities = stored.probabilities() if n_states else np.exp(stored.log_probs[depth])
            new_probabilities = np.exp(log_softmax(log_probs[new_indices, :n_states]))
            gap = np.abs(new_probabilities - stored_probabilities[stored_indices, :n_states]).max(initial=0)
            is_close = gap <= TOLERANCES[dtype] or gap <= rounding_error()  # false if the gap is NaN
            if not is_close:
                raise InputError(
                    f"a probability of state {position + row_offset} differs from the recomputed one by {gap:.2g}, "
                    f"and at most {max(TOLERANCES[dtype], rounding_error()):.2g} is allowed"
                )
