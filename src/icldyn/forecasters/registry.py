"""The built-in baselines by name."""

import pkgutil
from functools import cache
from importlib import import_module

from icldyn.forecasters import baselines as baselines_package
from icldyn.forecasters.forecaster import Baseline

# The forecasters that a configuration adds get these colours in turn, unless they name a colour of their own.
FURTHER_COLOURS = ("#EE3377", "#225555", "#997700", "#6699CC", "#663333", "#AAAA00")
# The ideal learner is told the system's family, and the oracle is told its law. So these two show what is possible,
# and do not compete with the forecasters that learn from the codes alone.
YARDSTICKS = ("bayes", "oracle")


@cache
def baselines() -> dict[str, type[Baseline]]:
    """Find every ``Baseline`` with a name in the package ``baselines``, and list them in alphabetical order.

    This imports all that package's modules. So they must import torch and scikit-learn only when they predict.
    """
    by_name = {}
    for module_info in pkgutil.iter_modules(baselines_package.__path__):
        module = import_module(f"{baselines_package.__name__}.{module_info.name}")
        for member in vars(module).values():
            if isinstance(member, type) and issubclass(member, Baseline) and hasattr(member, "name"):
                by_name[member.name] = member
    return {name: by_name[name] for name in sorted(by_name)}
