"""What the second study's tables of verdicts share: the wording of their parts, and the label of a verdict."""

from typing import Any

import numpy as np

from icldyn.analysis.ode.evidence import FINEST, STEPS, TITLES, OdeEvidence
from icldyn.analysis.ode.measures import median_ratio
from icldyn.analysis.verdicts import Test
from icldyn.store.runs import EvaluatedSolver

VERDICT_CAPTION = (
    "A claim holds if the whole 95% confidence interval of every part meets the criterion. It fails if the whole "
    "interval of any part misses the criterion. MSE is the mean squared error over the points of a solution's grid."
)
PARTS_CAPTION = (
    "Each row is one measured quantity behind a verdict, with its 95% confidence interval and its criterion."
)
SUITE_TITLES = {
    "held_out": "held-out equations",
    "controls": "held-out equations",
    "easy": "easy equations",
    "outside": "equations outside the training ranges",
    "stiff": "far stiffer equations than in training",
    "long": "longer intervals than in training",
    "alpha_map": "the map of α1 and α2",
    "beta_map": "the map of β1 and β2",
    "wide_parameters": "parameters drawn more widely than in training",
    "outer_initial": "initial values outside the training range",
}
MISFIT_RATIO = "an exponential's RMS residual ÷ a power law's (below 1: the exponential fits better)"
PAPERS_LAYERS = 12
PAPERS_WIDTH = 256
PAPERS_TRAINING_STEPS = 600_000


def mse_ratio_words(rival: str, subject: str = "GPT-2") -> str:
    """Name the ratio of a solver's error to a rival method's, and say which side wins."""
    return f"MSE of {subject} ÷ MSE of {TITLES[rival]} (below 1: {subject} is better)"


def compare_with_rival(
    evidence: OdeEvidence, method: str, rival: str, suite: str, steps: int = FINEST, **bounds: Any
) -> Test:
    """Test the median ratio of a method's MSE to a rival's, on a suite and on the grid of ``steps`` points."""
    column = int(np.searchsorted(STEPS, steps))
    ratio = median_ratio(evidence.errors(method, suite), evidence.errors(rival, suite), column)
    words = mse_ratio_words(rival, TITLES.get(method, "GPT-2"))
    return Test(f"{SUITE_TITLES[suite]}, {steps} grid points: {words}", *ratio, **bounds)


def verdict_label(solver: EvaluatedSolver, verdict: str) -> str:
    """Add to a verdict how its model falls short of the paper's, in size or in training.

    A verdict on such a model neither confirms nor refutes the paper.
    """
    if verdict == "not tested":
        return verdict
    if (solver.layers or 0) < PAPERS_LAYERS or solver.width < PAPERS_WIDTH:
        return f"{verdict} on a small model; paper's scale not tested"
    if solver.training_steps < PAPERS_TRAINING_STEPS:
        trained = f"{solver.training_steps:,} of its {PAPERS_TRAINING_STEPS:,} training steps"
        return f"{verdict} at the paper's size, after {trained}"
    return verdict
