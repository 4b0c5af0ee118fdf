"""The titles, labels and width that the figures of comparisons share."""

from icldyn.analysis.dynamics.evidence import QUANTITY_NAMES, DynamicsEvidence
from icldyn.store.runs import Run

# In inches. Only two panels fit in a row, since they have long names beside them or in their legends.
PANEL_WIDTH = 4.9


def system_title(evidence: DynamicsEvidence, runs: list[Run]) -> str:
    """Name the system of these runs. A Markov chain has its number of symbols, on which a comparison can depend."""
    system = runs[0].system
    if system == "markov" and len({run.n_states for run in runs}) == 1:
        return f"{evidence.title(system)} of {runs[0].n_states} symbols"
    return evidence.title(system)


def model_label_with_refinement(evidence: DynamicsEvidence, run: Run) -> str:
    """Name a run's language model, with a warning if only some of the bins of its predictions were refined.

    A run with no tolerance refined only the bins near the observed value, however probable the others were.
    """
    label, _ = evidence.look(run.model)
    return f"{label} (partly refined)" if run.tolerance is None else label


def late_loss_axis(loss: str) -> str:
    return f"Late loss ({QUANTITY_NAMES[loss]})"
