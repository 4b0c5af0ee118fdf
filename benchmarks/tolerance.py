"""Measure how much each refinement tolerance changes the plotted curves.

Give it a results folder that was made with ``tolerance: 0``. No model runs: each fully refined tree of digits is pruned
to the nodes that the tolerance would have opened.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import icldyn
from icldyn.analysis.run_data import RunData
from icldyn.arrays import Floats, Ints
from icldyn.dynamics.fits import context_bins
from icldyn.dynamics.moments import moments
from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.refinement import Refinement
from icldyn.dynamics.scoring import score_pdfs

TOLERANCES = (0.001, 0.005, 0.01, 0.02)
FULL_EVERY = 50  # the default of dynamics.full_every


def pruned(full: HierarchyPDF, codes: Ints, tolerance: float) -> HierarchyPDF:
    """Replay an extraction at this tolerance, with the full tree answering in the model's place."""
    refinement = Refinement("mass", tolerance, FULL_EVERY)
    states = np.arange(len(codes))
    levels = refinement.grow(states, codes, full.digits, lambda depth, nodes: full.log_probs[depth][nodes])
    nodes, log_probs = zip(*levels, strict=True)
    return HierarchyPDF(nodes, log_probs)


def binned_means(values: Floats) -> Floats:
    """Average (seeds, states) over the bins of context length in which curves are drawn, to give (seeds, bins)."""
    return np.transpose([values[:, start:stop].mean(axis=1) for start, stop in context_bins(1, values.shape[1])])


def compare(runs: Sequence[RunData], tolerance: float) -> dict[str, float]:
    """Return a tolerance's cost on one system's runs, in branches, and the largest change to each curve, in percent."""
    trees = [pruned(run.pdfs, run.codes, tolerance) for run in runs]
    scores = [
        score_pdfs(tree, run.series, 1.0, "digits") | moments(tree.bins, tree.mass())
        for tree, run in zip(trees, runs, strict=True)
    ]

    def largest_change(name: str, pooled: bool) -> float:
        """Find the largest change in any bin: to the mean over seeds if ``pooled``, and otherwise to any one seed."""
        approximate = binned_means(np.array([score[name] for score in scores]))
        exact = binned_means(np.array([run.losses[name] for run in runs]))
        ratios = approximate.sum(axis=0) / exact.sum(axis=0) if pooled else approximate / exact
        return 100 * float(np.abs(ratios - 1).max())

    loss = runs[0].losses.attrs["loss"]
    return {
        "branches a state": float(np.mean([len(np.concatenate(tree.nodes[1:])) / len(tree) for tree in trees])),
        "loss": largest_change(loss, pooled=True),
        "a seed's loss": largest_change(loss, pooled=False),
        **{name: largest_change(name, pooled=True) for name in ("kl", "crps", "sigma", "kurtosis")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    results = icldyn.open_results(parser.parse_args().folder)
    refined = results.runs[results.runs.digits > 1]  # with one digit there is nothing to refine
    rows = {}
    for (model, system), table in refined.groupby(["model", "system"]):
        runs = [results.run(model, system, seed) for seed in table.seed]
        rows |= {(model, system, tolerance): compare(runs, tolerance) for tolerance in TOLERANCES}
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()
