"""Whether a system is run as the first paper ran it."""

import math
from dataclasses import asdict
from typing import Any

from icldyn.dynamics.systems import SYSTEMS

# The paper's text and its code differ on these, or they do not touch the law.
FREE = ("horizon", "integrator", "substeps", "drift")


def departure(system: str, parameters: dict[str, Any] | None) -> str:
    """The parameters that are not the paper's, such as ``dt 0.334``. Their own Lorenz step is 0.1001, hence the 1%."""
    if parameters is None:
        return "unknown parameters"
    papers = asdict(SYSTEMS[system]())
    return ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in parameters.items()
        if name not in FREE and not _alike(value, papers[name])
    )


def _alike(value: Any, papers: Any) -> bool:
    if isinstance(value, float) and isinstance(papers, float):
        return math.isclose(value, papers, rel_tol=0.01)
    return list(value) == list(papers) if isinstance(papers, tuple) else bool(value == papers)
