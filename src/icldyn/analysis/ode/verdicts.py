"""What the tables of verdicts on the second study share."""

from typing import Any

import numpy as np

from icldyn.analysis.ode.evidence import STEPS, TITLES, OdeEvidence
from icldyn.analysis.ode.measures import ratio
from icldyn.analysis.verdicts import Test
from icldyn.store.runs import EvaluatedSolver

RULE = "A claim holds if the 95% interval of each of its parts meets the rule, and fails if one lies wholly outside it."
PAPERS_LAYERS, PAPERS_WIDTH, PAPERS_STEPS = 12, 256, 600_000


def against(evidence: OdeEvidence, model: str, rival: str, suite: str, steps: int = 45, **bounds: Any) -> Test:
    column = int(np.searchsorted(STEPS, steps))
    measured = ratio(evidence.errors(model, suite), evidence.errors(rival, suite), column)
    return Test(f"{suite}, {steps} steps: MSE over that of {TITLES[rival]}", *measured, **bounds)


def at_its_scale(solver: EvaluatedSolver, verdict: str) -> str:
    """Add to a verdict how its model falls short of the paper's, which it then neither confirms nor refutes."""
    if verdict == "not tested":
        return verdict
    if (solver.layers or 0) < PAPERS_LAYERS or solver.width < PAPERS_WIDTH:
        return f"{verdict} on a small model; paper's scale not tested"
    if solver.training_steps < PAPERS_STEPS:
        return f"{verdict} at the paper's size, after {solver.training_steps:,} of its {PAPERS_STEPS:,} steps"
    return verdict
