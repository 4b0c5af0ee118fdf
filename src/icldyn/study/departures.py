"""How a system's parameters depart from those of the first paper."""

import math
from dataclasses import asdict
from typing import Any

from icldyn.dynamics.systems import SYSTEMS

# These are not compared: either the paper's text and its code differ on them, or they do not affect the transition law.
IGNORED_PARAMETERS = ("horizon", "integrator", "substeps", "drift")
RELATIVE_TOLERANCE = 0.01  # the authors' own Lorenz series has a step of 0.1001, where ours has 0.1


def departure(system: str, parameters: dict[str, Any] | None) -> str:
    """Describe the parameters that are not the paper's, such as ``dt 0.334``. The text is empty if there are none."""
    if parameters is None:
        return "unknown parameters"
    paper_values = asdict(SYSTEMS[system]())
    differences = []
    for name, value in parameters.items():
        if name not in IGNORED_PARAMETERS and not _matches(value, paper_values[name]):
            differences.append(f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}")
    return ", ".join(differences)


def _matches(value: Any, paper_value: Any) -> bool:
    if isinstance(value, float) and isinstance(paper_value, float):
        return math.isclose(value, paper_value, rel_tol=RELATIVE_TOLERANCE)
    if isinstance(paper_value, tuple):  # JSON and YAML give a list
        return list(value) == list(paper_value)
    return bool(value == paper_value)
