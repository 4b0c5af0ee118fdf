"""For the deep check of an extraction: a few of its states again, by the reference algorithm."""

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
from icldyn.store.models import loaded
from icldyn.store.records import path_of
from icldyn.store.seals import Record
from icldyn.store.weights import fetch_recorded

# The most that a digit's probability may differ, by the number format of the run that stored it.
PROBABILITY = {"float32": 1e-4, "bfloat16": 5e-2, "float16": 1e-2}


@torch.inference_mode()
def repredict(outdir: Path, record: Record, codes: Ints, first: int, row: int) -> None:
    """``first`` is the first of the ``codes`` that was predicted, and ``row`` is its row in the stored PDFs."""
    facts, n_states = record["facts"], record["params"]["reading"].get("n_states")
    checkpoint = record["params"]["checkpoint"] | {"dtype": facts["dtype"]}
    model, stored = loaded(fetch_recorded(record), "auto", checkpoint), read_pdfs(outdir / path_of(record))
    if record["params"]["reading"].get("view") == "alone":
        variable = random.randrange(codes.shape[1])
        codes, stored = codes[:, variable], stored.variable(variable)
    first, row = first * codes[0].size, row * codes[0].size  # from here on, a state is a number of the stream
    prompt = model.tokens.prompt(codes, stored.digits, stored.prompt_format or "paper", n_states)
    refiner = reference_refiner(model, prompt, Refinement("neighbour"))
    allowed = cache(partial(rounding_allowance, model.network, prompt))  # measured, so no record can widen it
    for state in sorted(random.sample(range(first, codes.size), min(codes.size - first, 2))):
        for depth, (nodes, log_probs) in enumerate(refiner.refine(state)):
            nodes = nodes + (row - first) * 10**depth
            _, ours, theirs = np.intersect1d(nodes, stored.nodes[depth], return_indices=True)
            expected = (stored.probabilities() if n_states else np.exp(stored.log_probs[depth]))[theirs, :n_states]
            gap = np.abs(np.exp(log_softmax(log_probs[ours, :n_states])) - expected).max(initial=0)
            if not (gap <= PROBABILITY[facts["dtype"]] or gap <= allowed()):
                raise InputError(f"a probability of state {state + row - first} differs by {gap:.2g}")
