"""A user's system: calling its file, with errors that point into it."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.user_python.script import Script


class Definition:
    """``simulate(rng, states, **parameters)``, ``law(past, **parameters)`` and perhaps ``TITLE`` and ``OBSERVED``."""

    def __init__(self, file: Path, parameters: dict[str, Any]) -> None:
        self.file, self._parameters = file, parameters
        self._script = Script(file)
        self._names = self._script.names
        self.title, self.on_a_scale = self._names.get("TITLE"), "OBSERVED" in self._names
        if "SYMBOLS" in self._names or self._names.get("OBSERVED", 1) != 1:
            raise InputError(f"{file} sets SYMBOLS, or OBSERVED other than 1, but only one variable on a scale is read")
        for name, signature in (("simulate", "simulate(rng, states)"), ("law", "law(past)")):
            if not callable(self._names.get(name)):
                raise InputError(f"{file} must define {signature}; see docs/extending.md")
        if unknown := parameters.keys() - self._taken("simulate").keys() - self._taken("law").keys():
            raise InputError(f"neither simulate nor law in {file} takes the parameter {min(unknown)}")

    def trajectory(self, seed: int, states: int) -> Floats:
        """(states,), or (states, variables) of which the first is observed."""
        with self._script.running():
            values = np.array(self._names["simulate"](np.random.default_rng(seed), states, **self._taken("simulate")))
        if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or len(values) != states:
            raise InputError(f"simulate in {self.file} must give {states} numbers, not {values.dtype} {values.shape}")
        if not np.isfinite(values).all():
            state = np.argwhere(~np.isfinite(values))[0, 0]
            raise InputError(f"simulate in {self.file} gave {values[state]} at state {state} of seed {seed}")
        return values.astype(float)

    def laws(self, values: Floats) -> list[Any]:
        """Of each state after the first: a float, or a distribution. ``law`` is shown nothing but the past."""
        law, parameters = self._names["law"], self._taken("law")
        with self._script.running():
            laws = [law(values[:state].copy(), **parameters) for state in range(1, len(values))]
        for state_law in laws:
            number = isinstance(state_law, int | float | np.number) and np.isfinite(state_law)
            if not number and not hasattr(state_law, "cdf"):
                raise InputError(f"law in {self.file} must give a number or a SciPy distribution, not {state_law!r}")
        return [state_law if hasattr(state_law, "cdf") else float(state_law) for state_law in laws]

    def _taken(self, function: str) -> dict[str, Any]:
        accepted = inspect.signature(self._names[function]).parameters
        any_name = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
        return {name: value for name, value in self._parameters.items() if any_name or name in accepted}
