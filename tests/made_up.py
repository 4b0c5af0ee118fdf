"""Evidence of the first study that is made up to deserve a verdict, and held in memory."""

from dataclasses import asdict
from types import SimpleNamespace

import numpy as np

from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.dynamics.laws import Gaussian
from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.systems import PAPER_SYSTEMS
from icldyn.store.runs import Run

AXIS = np.arange(100) / 10 + 0.05
NOT_LOSSES = ("density", "sigma", "values")


def same_pdf(density, states):
    """A density on ``AXIS``: the same at every state, or a row for each."""
    cells = np.broadcast_to(np.maximum(density, 1e-300), (states, 100)).reshape(states, 10, 10)
    first, second = cells.sum(2) / cells.sum((1, 2))[:, None], cells / cells.sum(2, keepdims=True)
    nodes = np.arange(states), np.arange(10 * states)
    return HierarchyPDF(nodes, (np.log(first), np.log(second).reshape(-1, 10)))


def made_up_runs(seeds, states=1000, systems=PAPER_SYSTEMS, model="m", **fields):
    for system in systems:
        for size in range(4, 11) if system == "markov" else [None]:
            for seed in range(seeds):
                path = f"{model}/{system}{size or ''}-{seed}"
                run = Run(
                    model, system, seed, states, 3 if system == "gbm" else 2, "full", 0, size, size not in (None, 4)
                )
                files = dict.fromkeys(("series", "pdfs", "losses", "baseline_losses"), path)
                yield asdict(run) | files | {"baselines": {"neural_ar1": "", "authors_network": ""}} | fields


class MadeUp(DynamicsEvidence):
    """``world(run, t)`` gives a run's losses by name, and perhaps its ``density``, ``values`` and true ``sigma``."""

    def __init__(self, world, runs, noise=0.1):
        super().__init__(None, list(runs))
        rng, self._found = np.random.default_rng(0), {}
        for run in self.all:
            found = world(run, np.maximum(np.arange(float(run.states)), 1))
            self._found[run.losses] = {
                name: value if name in NOT_LOSSES else value * rng.gamma(noise**-2, noise**2, run.states)
                for name, value in found.items()
            }

    def arrays(self, path, kind="losses"):
        return self._found[path]

    def pdfs(self, run):
        return same_pdf(self._found[run.losses]["density"], run.states)

    def series(self, run):
        sigma = np.full(run.states, self._found[run.losses]["sigma"])
        law = Gaussian(np.full(run.states, 5.0), sigma)
        return SimpleNamespace(law=law, values=self._found[run.losses].get("values"), scale=SimpleNamespace(slope=1.0))

    def prompt_format(self, run):
        return "paper"


def any_loss(curve):
    return dict.fromkeys(("bhattacharyya", "absolute_error", "squared_error"), curve)
