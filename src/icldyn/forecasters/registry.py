"""The baselines by name, and the look of every forecaster."""

import pkgutil
from functools import cache
from importlib import import_module

from icldyn.forecasters import baselines as package
from icldyn.forecasters.forecaster import Baseline

# For the forecasters that a configuration adds, in turn, unless they name a colour.
FURTHER_COLOURS = ("#EE3377", "#225555", "#997700", "#6699CC", "#663333", "#AAAA00")
# The ideal learner is told the system's family, and the oracle its law. Neither is a rival of what learns unaided.
YARDSTICKS = ("bayes", "oracle")


@cache
def baselines() -> dict[str, type[Baseline]]:
    """In the order of their names. No module may import torch or scikit-learn until it predicts."""
    modules = [import_module(f"{package.__name__}.{found.name}") for found in pkgutil.iter_modules(package.__path__)]
    kinds = [kind for module in modules for kind in vars(module).values() if isinstance(kind, type)]
    return dict(
        sorted({kind.name: kind for kind in kinds if issubclass(kind, Baseline) and hasattr(kind, "name")}.items())
    )
