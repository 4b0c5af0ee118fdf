"""Time the batched extraction of PDFs against the paper's recursion and the machine's rate of matrix products.

It also measures peak memory. The model is SmolLM2-135M in float32, on the CPU.
"""

import argparse
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from common import matmul_rate, median_and_range, report, timed
from transformers.utils import logging

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.refinement import Refinement
from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import BrownianMotion
from icldyn.hardware import describe
from icldyn.llm.extract import extract_pdfs
from icldyn.llm.model import LanguageModel, load_model
from icldyn.llm.reference import RecursiveRefiner

MODEL = "HuggingFaceTB/SmolLM2-135M"
REVISION = "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
NUMBERS = 480  # that are read as one variable, and as several
PROCESS_STATUS = Path("/proc/self/status")  # only Linux has it


class ProcessUsage(NamedTuple):
    """What one extraction took, in a process of its own."""

    loading_peak: float  # resident bytes, while the model was loaded
    extraction_peak: float  # resident bytes, after that
    seconds: float


def brownian(seed: int, digits: int, states: int) -> Ints:
    """Simulate Brownian motion, and return its states as whole numbers of so many digits."""
    return serialise(BrownianMotion(horizon=max(states, 1000)).simulate(seed), digits, states).codes


def warm_up(model: LanguageModel, digits: int) -> None:
    """Extract three states, so that the self-check of a model's first extraction is not timed."""
    extract_pdfs(model, [84, 20, 36], digits, tolerance=0.0)


@torch.inference_mode()
def time_recursion(model: LanguageModel, codes: Ints, digits: int, samples: int) -> tuple[float, dict[int, Floats]]:
    """Estimate the seconds that the paper's recursion takes on a series, from ``samples`` evenly spaced states.

    Also returns the probabilities of those states, by their index.
    """
    prompt = model.tokens.prompt(codes, digits)
    first_pass, refiner = timed(lambda: RecursiveRefiner(model, prompt, Refinement(tolerance=0)), model.device)
    sampled_states = ((np.arange(samples) + 0.5) * len(codes) / samples).astype(int).tolist()
    times, probabilities = [], {}
    for state in sampled_states:
        seconds, levels = timed(partial(refiner.refine, state), model.device)
        times.append(seconds)
        # The nodes are numbered through the whole series. Renumber them as if this state were the first.
        nodes = tuple(level_nodes - state * 10**depth for depth, (level_nodes, _) in enumerate(levels))
        log_probs = tuple(level_log_probs for _, level_log_probs in levels)
        probabilities[state] = HierarchyPDF(nodes, log_probs).probabilities()[0]
    return first_pass + statistics.mean(times) * len(codes), probabilities


def largest_difference(probabilities: Floats, by_recursion: dict[int, Floats]) -> float:
    """Compare probabilities, (states, bins), with those that ``time_recursion`` gave for some of the states."""
    return max(np.abs(probabilities[state] - expected).max() for state, expected in by_recursion.items())


def keys_per_token(model: LanguageModel, states: int, digits: int) -> Ints:
    """Count the keys that each token of a full refinement attends to: the prompt's tokens, and then the branches'."""
    layout = model.tokens.layout(digits)
    starts = layout.start(np.arange(states))
    # Of the 10**depth prefixes of a state, one is in the prompt. Each of the others is a branch.
    branches = [np.repeat(starts + depth, 10**depth - 1) for depth in range(1, digits)]
    return np.concatenate([np.arange(layout.size(states)) + 1, *branches])


def useful_flops(model: LanguageModel, keys: Ints) -> float:
    """Count the FLOPs of the blocks' matrix products, and of attention over only the ``keys`` that each token sees."""
    config = model.network.config
    weights = sum(weight.numel() for weight in model.network.base_model.layers.parameters() if weight.ndim == 2)
    product_flops = 2 * weights * len(keys)
    attention_flops = 4 * config.hidden_size * config.num_hidden_layers * keys.sum()  # 2 for scores, and 2 for values
    return float(product_flops + attention_flops)


def full_refinement(model: LanguageModel, repeats: int) -> None:
    """Time an extraction of every branch of 1,000 states.

    The rate of matrix products is measured before and after each repeat, since a shared machine's speed drifts.
    """
    states, digits = 1000, 2
    codes = brownian(0, digits, states)
    dtype = model.network.dtype
    extract_pdfs(model, codes, digits, tolerance=0.0, first=states - 1)  # so that the check of this prompt is not timed
    rates = [matmul_rate(model.device, dtype)]
    batched_times, recursion_times = [], []
    for _ in range(repeats):
        seconds, pdfs = timed(lambda: extract_pdfs(model, codes, digits, tolerance=0.0), model.device)
        batched_times.append(seconds)
        rates.append(matmul_rate(model.device, dtype))
        seconds, by_recursion = time_recursion(model, codes, digits, samples=6)
        recursion_times.append(seconds)

    batched_seconds = statistics.median(batched_times)
    recursion_seconds = statistics.median(recursion_times)
    useful_rate = useful_flops(model, keys_per_token(model, states, digits)) / batched_seconds
    print(f"\n1,000 states, two digits, full refinement (medians of {repeats})")
    report("matrix-product rate, GFLOPS", median_and_range([rate / 1e9 for rate in rates], decimals=0))
    report("the same in bfloat16", f"{matmul_rate(model.device, torch.bfloat16) / 1e9:.0f}")
    report("the paper's recursion, s", f"{recursion_seconds:.0f}")
    report("batched, s", median_and_range(batched_times, decimals=1))
    report("speed-up", f"{recursion_seconds / batched_seconds:.1f}")
    report("share of the matrix-product rate", f"{useful_rate / statistics.median(rates):.1%}")
    report("largest difference in a probability", f"{largest_difference(pdfs.probabilities(), by_recursion):.1e}")


def refinement_by_mass(model: LanguageModel) -> None:
    """Time an extraction that skips improbable branches, and measure what that changes.

    The recursion would take an hour for each series. So all states are compared with the batched full refinement, and
    two of those with the recursion.
    """
    states, digits, tolerance = 500, 3, 0.01
    print(f"\n{states} Brownian states, three digits, tolerance {tolerance}")
    speedups, total_variations, differences = [], [], []
    for seed in range(3):
        codes = brownian(seed, digits, states)
        seconds, pdfs = timed(partial(extract_pdfs, model, codes, digits, tolerance), model.device)
        recursion_seconds, by_recursion = time_recursion(model, codes, digits, samples=2)
        fully_refined = extract_pdfs(model, codes, digits, tolerance=0.0).probabilities()
        speedups.append(recursion_seconds / seconds)
        total_variations.append(np.abs(pdfs.probabilities() - fully_refined).sum(axis=1).max() / 2)
        differences.append(largest_difference(fully_refined, by_recursion))
        nodes_per_state = sum(map(len, pdfs.nodes)) / states
        name = f"seed {seed}: {nodes_per_state:.0f} nodes a state, {recursion_seconds:.0f} s / {seconds:.1f} s"
        report(name, f"{speedups[-1]:.1f}")
    report("median speed-up", f"{statistics.median(speedups):.1f}")
    report("largest total variation from full refinement", f"{max(total_variations):.4f}")
    report("full refinement against the recursion, sampled states", f"{max(differences):.1e}")


def peak_since_last_call() -> int:
    """Return this process's peak resident bytes, and reset the peak, so that loading does not hide a short series."""
    peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", PROCESS_STATUS.read_text())[0])
    PROCESS_STATUS.with_name("clear_refs").write_text("5")  # Linux's code for resetting the peak
    return peak


def print_usage(model: LanguageModel, numbers: int, variables: int) -> None:
    """Extract one series, and print its ``ProcessUsage``. This is what ``usage_in_new_process`` runs."""
    loading_peak = peak_since_last_call()
    codes = brownian(0, 2, numbers).reshape(-1, variables).squeeze()
    seconds, _ = timed(lambda: extract_pdfs(model, codes, 2, tolerance=0.0), model.device)
    print(loading_peak, peak_since_last_call(), seconds)


def usage_in_new_process(numbers: int, variables: int = 1) -> ProcessUsage:
    """Measure one extraction in a process of its own, so that no other extraction affects its peak."""
    command = [sys.executable, __file__, "--peak-of", str(numbers), "--variables", str(variables)]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return ProcessUsage(*map(float, output.split()))


def memory(model: LanguageModel) -> None:
    """Compare the growth of peak memory, from 200 states to 2,000, with the growth of the key-value cache."""
    short = usage_in_new_process(200)
    long = usage_in_new_process(2000)
    config = model.network.config
    floats_per_token = 2 * config.num_hidden_layers * config.num_key_value_heads * config.head_dim  # keys and values
    added_tokens = 3 * (2000 - 200)  # a state is two digits and a comma
    cache_growth = added_tokens * floats_per_token * torch.float32.itemsize
    whole_growth = max(long.extraction_peak, long.loading_peak) - max(short.extraction_peak, long.loading_peak)
    growth_after_loading = long.extraction_peak - short.extraction_peak
    print("\nPeak resident memory, two digits, full refinement")
    report("while loading, GB", f"{long.loading_peak / 1e9:.2f}")
    report("200 states, GB", f"{short.extraction_peak / 1e9:.2f}")
    report("2,000 states, GB", f"{long.extraction_peak / 1e9:.2f}")
    report("growth ÷ the key-value cache's, whole process", f"{whole_growth / cache_growth:.2f}")
    report("growth ÷ the key-value cache's, after loading", f"{growth_after_loading / cache_growth:.2f}")


def several_variables(repeats: int) -> None:
    """Compare the time and memory of reading the same numbers as one variable, as 2 and as 16."""
    usages = defaultdict(list)
    for _ in range(repeats):
        for variables in (1, 2, 16):
            usages[variables].append(usage_in_new_process(NUMBERS, variables))
    medians = {variables: ProcessUsage(*np.median(repeated, axis=0)) for variables, repeated in usages.items()}
    single = medians.pop(1)
    print(
        f"\n{NUMBERS} numbers, two digits, full refinement (medians of {repeats}): "
        f"{single.seconds:.1f} s, {single.extraction_peak / 1e9:.2f} GB"
    )
    for variables, usage in medians.items():
        ratios = f"{usage.seconds / single.seconds:.2f}, {usage.extraction_peak / single.extraction_peak:.2f}"
        report(f"as {variables} variables: time and peak memory ÷ one variable's", ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("full", "mass", "memory", "variables"))
    parser.add_argument("--repeats", type=int, default=3)
    # These two are for usage_in_new_process.
    parser.add_argument("--peak-of", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--variables", type=int, default=1, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    logging.disable_progress_bar()
    model = load_model(MODEL, "cpu", "float32", revision=REVISION)
    warm_up(model, digits=2)
    if arguments.peak_of:
        print_usage(model, arguments.peak_of, arguments.variables)
        return
    print(f"{model.name}, {model.network.dtype}, {describe(model.device)}, torch {torch.__version__}")
    if arguments.only in (None, "full"):
        full_refinement(model, arguments.repeats)
    if arguments.only in (None, "mass"):
        refinement_by_mass(model)
    if arguments.only in (None, "memory") and PROCESS_STATUS.exists():
        memory(model)
    if arguments.only in (None, "variables") and PROCESS_STATUS.exists():
        several_variables(arguments.repeats)


if __name__ == "__main__":
    main()
