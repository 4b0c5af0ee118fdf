"""The sets of equations that solvers are evaluated on."""

from typing import Any

from icldyn.config.schema import Evaluation
from icldyn.ode.equations import EQUATIONS

# The ranges of the paper's maps.
WIDE = {"alpha1": (-2, 2), "alpha2": (-3, 3), "beta1": (-3, 3), "beta2": (-5, 5)}


def suites(equation: str, settings: Evaluation) -> dict[str, dict[str, Any]]:
    """By name, as ``ode.suites.suite_parameters`` reads them."""
    ranges = EQUATIONS[equation].ranges

    def sample(name: str, **changed: tuple[float, float]) -> dict[str, Any]:
        count = settings.held_out if name == "held_out" else settings.probes
        return {"stream": name, "count": count, "ranges": ranges | changed, "outside": name == "outside"}

    def listed(*equations: Any) -> dict[str, Any]:
        return {"listed": [equation.model_dump() for equation in equations]}

    def grid(*names: str) -> dict[str, Any]:
        return {
            "base": settings.map_base.model_dump(),
            "axes": [(name, *WIDE[name], settings.map_points) for name in names],
        }

    held_out = {"held_out": sample("held_out")}
    if equation == "simple":
        return held_out | {"example": listed(settings.simple_example)}
    return held_out | {
        "controls": sample("controls"),
        "outside": sample("outside", **WIDE),
        "easy": sample("easy", **{name: (ranges[name][0] / 10, ranges[name][1] / 10) for name in WIDE}),
        "stiff": sample("stiff", alpha2=(10, 50)),
        "long": sample("long", t_end=(2, 4)),
        "pair": listed(*settings.pair),
        "easy_pair": listed(*settings.easy_pair),
        "alpha1_line": grid("alpha1"),
        "alpha_map": grid("alpha1", "alpha2"),
        "beta_map": grid("beta1", "beta2"),
    }
