"""Hierarchy-PDF: the batched path against the paper's recursion and the machine's matrix-product rate.

It uses SmolLM2-135M in float32, on the CPU.
"""

import argparse
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import torch
from common import matmul_rate, report, timed
from transformers.utils import logging

from icldyn.arrays import Ints
from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.refinement import Refinement
from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import BrownianMotion
from icldyn.hardware import describe
from icldyn.llm.extract import extract_pdfs
from icldyn.llm.model import LanguageModel, load_model
from icldyn.llm.reference import RecursiveRefiner

MODEL, REVISION = "HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
STREAM = 480
STATUS = Path("/proc/self/status")


def brownian(seed: int, digits: int, states: int) -> Ints:
    return serialise(BrownianMotion(horizon=max(states, 1000)).simulate(seed), digits, states).codes


@torch.inference_mode()
def reference(model: LanguageModel, codes: Ints, digits: int, samples: int) -> tuple[float, dict[int, np.ndarray]]:
    """Seconds for the whole series, from its first pass and evenly spaced states; and those states' probabilities."""
    prompt, rule = model.tokens.prompt(codes, digits), Refinement(tolerance=0)
    first_pass, refiner = timed(lambda: RecursiveRefiner(model, prompt, rule), model.device)
    seconds, found = [], {}
    for state in ((np.arange(samples) + 0.5) * len(codes) / samples).astype(int).tolist():
        taken, levels = timed(lambda state=state: refiner.refine(state), model.device)
        nodes = tuple(level_nodes - state * 10**depth for depth, (level_nodes, _) in enumerate(levels))
        found[state] = HierarchyPDF(nodes, tuple(log_probs for _, log_probs in levels)).probabilities()[0]
        seconds.append(taken)
    return first_pass + statistics.mean(seconds) * len(codes), found


def keys_seen(model: LanguageModel, states: int, digits: int) -> Ints:
    """How many keys each token of a full refinement attends to: the prompt's tokens, and then the branches'."""
    spelling = model.tokens.spelling(digits)
    starts = spelling.start(np.arange(states))
    branches = [np.repeat(starts + depth, 10**depth - 1) for depth in range(1, digits)]
    return np.concatenate([np.arange(spelling.size(states)) + 1, *branches])


def useful_flops(model: LanguageModel, seen: Ints) -> float:
    """The blocks' matrix products, and attention over only the keys that each token sees."""
    config = model.network.config
    weights = sum(weight.numel() for weight in model.network.base_model.layers.parameters() if weight.ndim == 2)
    return float(2 * weights * len(seen) + 4 * config.hidden_size * config.num_hidden_layers * seen.sum())


def full_refinement(model: LanguageModel, repeats: int) -> None:
    """The rate is measured before and after each run, since a shared machine's speed drifts."""
    codes, dtype = brownian(0, 2, 1000), model.network.dtype
    extract_pdfs(model, codes, 2, 0.0, first=len(codes) - 1)  # the once-only check on a prompt of this length
    rates, fast, slow = [matmul_rate(model.device, dtype)], [], []
    for _ in range(repeats):
        seconds, pdfs = timed(lambda: extract_pdfs(model, codes, 2, 0.0), model.device)
        fast.append(seconds)
        rates.append(matmul_rate(model.device, dtype))
        seconds, expected = reference(model, codes, 2, 6)
        slow.append(seconds)
    seconds, rate, probabilities = statistics.median(fast), statistics.median(rates), pdfs.probabilities()
    gap = max(np.abs(probabilities[state] - row).max() for state, row in expected.items())
    speedup = statistics.median(slow) / seconds
    share = useful_flops(model, keys_seen(model, 1000, 2)) / seconds / rate
    print(f"\n1,000 states, two digits, full refinement (medians of {repeats})")
    report("matrix-product rate, GFLOPS", f"{rate / 1e9:.0f} ({min(rates) / 1e9:.0f}-{max(rates) / 1e9:.0f})")
    report("the same in bfloat16", f"{matmul_rate(model.device, torch.bfloat16) / 1e9:.0f}")
    report("reference, s", f"{statistics.median(slow):.0f}")
    report("batched, s", f"{seconds:.1f} ({min(fast):.1f}-{max(fast):.1f})")
    report("speed-up", f"{speedup:.1f}")
    report("share of the matrix-product rate", f"{share:.1%}")
    report("largest difference in a probability", f"{gap:.1e}")


def by_mass(model: LanguageModel) -> None:
    """The reference would take an hour a series, so every state is compared with the batched full refinement."""
    print("\n500 Brownian states, three digits, tolerance 0.01")
    speedups, distances, gaps = [], [], []
    for seed in range(3):
        codes = brownian(seed, 3, 500)
        seconds, pdfs = timed(lambda codes=codes: extract_pdfs(model, codes, 3, 0.01), model.device)
        slow, expected = reference(model, codes, 3, 2)
        full = extract_pdfs(model, codes, 3, 0.0).probabilities()
        speedups.append(slow / seconds)
        distances.append(np.abs(pdfs.probabilities() - full).sum(axis=1).max() / 2)
        gaps += [np.abs(full[state] - row).max() for state, row in expected.items()]
        nodes = sum(map(len, pdfs.nodes)) / len(codes)
        report(f"seed {seed}: {nodes:.0f} nodes a state, {slow:.0f} s / {seconds:.1f} s", f"{speedups[-1]:.1f}")
    report("median speed-up", f"{statistics.median(speedups):.1f}")
    report("largest total variation from full refinement", f"{max(distances):.4f}")
    report("full refinement against the reference, sampled states", f"{max(gaps):.1e}")


def peak_since_last_call() -> int:
    """Resident bytes. Starting afresh keeps the peak of loading from hiding that of a short series."""
    peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", STATUS.read_text())[0])
    STATUS.with_name("clear_refs").write_text("5")
    return peak


def memory(model: LanguageModel) -> None:
    """Each length runs in a process of its own, so that its peak is its own."""
    command = [sys.executable, __file__, "--peak-of"]
    said = {n: subprocess.run([*command, str(n)], capture_output=True, check=True).stdout for n in (200, 2000)}
    loading, peaks = float(said[2000].split()[0]), {n: float(words.split()[1]) for n, words in said.items()}
    config = model.network.config
    per_token = 2 * config.num_hidden_layers * config.num_key_value_heads * config.head_dim * 4
    cache = per_token * 3 * (2000 - 200)
    whole, after = (max(peaks[2000], loading) - max(peaks[200], loading)) / cache, (peaks[2000] - peaks[200]) / cache
    print("\nPeak resident memory, two digits, full refinement")
    report("while loading, GB", f"{loading / 1e9:.2f}")
    report("200 states, GB", f"{peaks[200] / 1e9:.2f}")
    report("2,000 states, GB", f"{peaks[2000] / 1e9:.2f}")
    for name, growth in (("whole process", whole), ("after loading", after)):
        report(f"growth over the key-value cache's, {name}", f"{growth:.2f}")


def several_variables(repeats: int) -> None:
    """The same numbers as one variable and as several, each run in a process of its own."""
    command, found = [sys.executable, __file__, "--peak-of", str(STREAM), "--variables"], defaultdict(list)
    for _, variables in product(range(repeats), (1, 2, 16)):
        said = subprocess.run([*command, str(variables)], capture_output=True, check=True).stdout
        found[variables].append([float(word) for word in said.split()[1:]])
    peak, seconds = np.median(found[1], axis=0)
    print(
        f"\n{STREAM} numbers, two digits, full refinement (medians of {repeats}): {seconds:.1f} s, {peak / 1e9:.2f} GB"
    )
    for variables in (2, 16):
        ratios = np.median(found[variables], axis=0) / (peak, seconds)
        report(f"as {variables} variables: time and peak memory over one's", f"{ratios[1]:.2f}, {ratios[0]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("full", "mass", "memory", "variables"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peak-of", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--variables", type=int, default=1, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    logging.disable_progress_bar()
    model = load_model(MODEL, "cpu", "float32", revision=REVISION)
    extract_pdfs(model, [84, 20, 36], 2, 0.0)  # the once-only self-check
    if arguments.peak_of:
        print(peak_since_last_call())
        codes = brownian(0, 2, arguments.peak_of).reshape(-1, arguments.variables).squeeze()
        seconds, _ = timed(lambda: extract_pdfs(model, codes, 2, 0.0), model.device)
        print(peak_since_last_call(), seconds)
        return
    print(f"{model.name}, {model.network.dtype}, {describe(model.device)}, torch {torch.__version__}")
    if arguments.only in (None, "full"):
        full_refinement(model, arguments.repeats)
    if arguments.only in (None, "mass"):
        by_mass(model)
    if arguments.only in (None, "memory") and STATUS.exists():
        memory(model)
    if arguments.only in (None, "variables") and STATUS.exists():
        several_variables(arguments.repeats)


if __name__ == "__main__":
    main()
