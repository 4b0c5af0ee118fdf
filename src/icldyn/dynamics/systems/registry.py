"""The built-in systems by name, and the decorator that registers one."""

from collections.abc import Callable
from typing import TypeVar

from icldyn.dynamics.systems.base import System

# In the order of their definitions, which is their order in figures and tables.
SYSTEMS: dict[str, type[System]] = {}

# The systems that the first paper studies. Its claims are tested on these alone, whatever else is built in.
PAPER_SYSTEMS = (
    "markov",
    "brownian",
    "gbm",
    "noisy_logistic",
    "logistic",
    "lorenz",
    "ou",
    "gaussian_noise",
    "uniform_noise",
)

SystemClass = TypeVar("SystemClass", bound=type[System])


def built_in(name: str) -> Callable[[SystemClass], SystemClass]:
    """Register the decorated class in ``SYSTEMS``, under the name that a configuration uses for it.

    Every field of the class must have a default. The class's name seeds its random numbers, so renaming the class
    changes its series.
    """

    def register(system_class: SystemClass) -> SystemClass:
        if name in SYSTEMS:
            raise ValueError(
                f"the name {name} is taken by {SYSTEMS[name].__name__}; give {system_class.__name__} another name"
            )
        SYSTEMS[name] = system_class
        return system_class

    return register
