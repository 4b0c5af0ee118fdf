"""How far each tolerance moves what is plotted, from a results folder that was made with ``tolerance: 0``.

No model runs: each fully refined tree is cut back to the nodes that the tolerance would have opened.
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
FULL_EVERY = 50


def cut_back(full: HierarchyPDF, codes: Ints, tolerance: float) -> HierarchyPDF:
    rule = Refinement("mass", tolerance, FULL_EVERY)
    levels = rule.grow(np.arange(len(codes)), codes, full.digits, lambda depth, nodes: full.log_probs[depth][nodes])
    nodes, log_probs = zip(*levels, strict=True)
    return HierarchyPDF(nodes, log_probs)


def in_bins(values: Floats) -> Floats:
    """(seeds, bins): the means over the bins of context in which curves are drawn."""
    return np.transpose([values[:, start:stop].mean(axis=1) for start, stop in context_bins(1, values.shape[1])])


def compare(runs: Sequence[RunData], tolerance: float) -> dict[str, float]:
    """Give the cost of a tolerance on one system's series, and the largest change that it makes in any bin."""
    trees = [cut_back(run.pdfs, run.codes, tolerance) for run in runs]
    scores = [
        score_pdfs(tree, run.series, 1.0, "digits") | moments(tree.bins, tree.mass())
        for tree, run in zip(trees, runs, strict=True)
    ]

    def change(name: str, pooled: bool) -> float:
        """In percent: of the mean over seeds if ``pooled``, and otherwise of any one seed."""
        found = in_bins(np.array([score[name] for score in scores]))
        exact = in_bins(np.array([run.losses[name] for run in runs]))
        ratios = found.sum(axis=0) / exact.sum(axis=0) if pooled else found / exact
        return 100 * float(np.abs(ratios - 1).max())

    loss = runs[0].losses.attrs["loss"]
    return {
        "branches a state": float(np.mean([len(np.concatenate(tree.nodes[1:])) / len(tree) for tree in trees])),
        "loss": change(loss, pooled=True),
        "a seed's loss": change(loss, pooled=False),
        **{name: change(name, pooled=True) for name in ("kl", "crps", "sigma", "kurtosis")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    results = icldyn.open_results(parser.parse_args().folder)
    refined = results.runs[results.runs.digits > 1]
    rows = {}
    for (model, system), table in refined.groupby(["model", "system"]):
        runs = [results.run(model, system, seed) for seed in table.seed]
        rows |= {(model, system, tolerance): compare(runs, tolerance) for tolerance in TOLERANCES}
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()
