"""The suites of the paper's two equations. A suite is a set of equations on which solvers are evaluated."""

from typing import Any

from icldyn.config.ode import EvaluationSettings
from icldyn.ode.equations import EQUATIONS

# The ranges of the paper's maps of the error, which reach beyond the training ranges.
MAP_RANGES = {"alpha1": (-2, 2), "alpha2": (-3, 3), "beta1": (-3, 3), "beta2": (-5, 5)}


def suites(equation: str, settings: EvaluationSettings) -> dict[str, dict[str, Any]]:
    """Describe each suite of ``linear`` or ``simple``, by name, in the form that ``ode.suites`` reads."""
    training_ranges = EQUATIONS[equation].ranges

    def sample(name: str, **changed_ranges: tuple[float, float]) -> dict[str, Any]:
        """A random sample from the training ranges, with some of them changed. ``name`` seeds the sample.

        In the sample ``outside``, every equation has a parameter outside its training range.
        """
        count = settings.held_out if name == "held_out" else settings.probes
        ranges = training_ranges | changed_ranges
        return {"stream": name, "count": count, "ranges": ranges, "outside": name == "outside"}

    def listed(*equations: Any) -> dict[str, Any]:
        return {"listed": [parameters.model_dump() for parameters in equations]}

    def grid(*parameters: str) -> dict[str, Any]:
        """A grid over these parameters, with the others as in ``map_base``."""
        return {
            "base": settings.map_base.model_dump(),
            "axes": [(name, *MAP_RANGES[name], settings.map_points) for name in parameters],
        }

    if equation == "simple":
        return {"held_out": sample("held_out"), "example": listed(settings.simple_example)}
    easy_ranges = {name: (low / 10, high / 10) for name, (low, high) in training_ranges.items() if name in MAP_RANGES}
    return {
        "held_out": sample("held_out"),
        # For the tests that remove or replace a prompt's examples. It has nothing to do with ode.control_recipes.
        "controls": sample("controls"),
        "outside": sample("outside", **MAP_RANGES),
        "easy": sample("easy", **easy_ranges),
        "stiff": sample("stiff", alpha2=(10, 50)),
        "long": sample("long", t_end=(2, 4)),
        "pair": listed(*settings.pair),
        "easy_pair": listed(*settings.easy_pair),
        "alpha1_line": grid("alpha1"),
        "alpha_map": grid("alpha1", "alpha2"),
        "beta_map": grid("beta1", "beta2"),
    }
