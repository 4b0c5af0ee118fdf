"""A user's system: calling its file, with errors that point into it."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import MOST_SYMBOLS, MOST_VARIABLES
from icldyn.errors import InputError
from icldyn.user_python.script import Script


class Definition:
    """A file with ``simulate(rng, states, ...)`` and ``law(past, ...)``.

    It may also have ``bayes(past, ...)``, ``TITLE``, and ``OBSERVED`` or ``SYMBOLS``.
    """

    def __init__(self, file: Path, parameters: dict[str, Any]) -> None:
        self.file, self._parameters = file, parameters
        self._script = Script(file)
        self._names = self._script.names
        self.title = self._names.get("TITLE")
        self.symbols = self._count("SYMBOLS", 2, MOST_SYMBOLS)
        self._all = isinstance(observed := self._names.get("OBSERVED"), str) and observed == "all"
        self._observed = None if self._all else self._count("OBSERVED", 1, MOST_VARIABLES, ', or "all"')
        self.on_a_scale = self._all or bool(self._observed)
        self.of_vectors = self._all or (self._observed or 1) > 1  # so that its law is a joint one
        if self.symbols and self.on_a_scale:
            raise InputError(f"{file} sets both SYMBOLS and OBSERVED, but a state is either one symbol or some numbers")
        for name, signature in (("simulate", "simulate(rng, states)"), ("law", "law(past)")):
            if not callable(self._names.get(name)):
                raise InputError(f"{file} must define {signature}; see docs/extending.md")
        self.has_bayes = callable(self._names.get("bayes"))
        functions = ("simulate", "law", "bayes") if self.has_bayes else ("simulate", "law")
        if unknown := set(parameters).difference(*map(self._taken, functions)):
            raise InputError(f"neither {' nor '.join(functions)} in {file} takes the parameter {min(unknown)}")

    def _count(self, name: str, least: int, most: int, otherwise: str = "") -> int | None:
        if (count := self._names.get(name)) is None:
            return None
        if isinstance(count, bool) or not isinstance(count, int | np.integer) or not least <= count <= most:
            raise InputError(f"{name} in {self.file} must be a number from {least} to {most}{otherwise}, not {count!r}")
        return int(count)

    def trajectory(self, seed: int, states: int) -> Floats:
        """(states,), or (states, variables) of which the first are observed."""
        with self._script.running():
            values = np.array(self._names["simulate"](np.random.default_rng(seed), states, **self._taken("simulate")))
        if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or len(values) != states or not values.size:
            wanted = "rows, with a column for each variable" if self.of_vectors else "numbers"
            raise InputError(f"simulate in {self.file} must give {states} {wanted}, not {values.dtype} {values.shape}")
        if (given := values[0].size) < (self._observed or 1):
            raise InputError(f"{self.file} sets OBSERVED = {self._observed}, but simulate gives {given} to a state")
        if self._all and given > MOST_VARIABLES:
            raise InputError(f"simulate in {self.file} gives {given} variables, and at most {MOST_VARIABLES} are read")
        wrong = ~np.isfinite(values).reshape(states, -1).all(axis=1)
        if self.symbols:
            wrong |= ~np.isin(self.seen(values), range(self.symbols))
        if wrong.any():
            raise InputError(
                f"simulate in {self.file} gave {values[wrong.argmax()]} at state {wrong.argmax()} of seed {seed}"
                + (f", but its symbols are 0 to {self.symbols - 1}" if self.symbols else "")
            )
        return values.astype(int if self.symbols and not (values % 1).any() else float)

    def seen(self, values: Floats) -> Floats:
        """The observed part of a trajectory: (states,), or (states, variables) if there are several."""
        columns = values.reshape(len(values), -1)[:, : None if self._all else self._observed or 1].astype(float)
        return columns if columns.shape[1] > 1 else columns[:, 0]

    def laws(self, values: Floats) -> list[Any]:
        """What ``law`` gives of each state after the first. It is shown nothing but the past."""
        law, parameters = self._names["law"], self._taken("law")
        with self._script.running():
            return [_kept(law(values[:state].copy(), **parameters)) for state in range(1, len(values))]

    def bayes(self, past: Floats | Ints) -> Any:
        """What ``bayes`` gives of the state after ``past``."""
        with self._script.running():
            return _kept(self._names["bayes"](past, **self._taken("bayes")))

    def _taken(self, function: str) -> dict[str, Any]:
        accepted = inspect.signature(self._names[function]).parameters
        any_name = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
        return {name: value for name, value in self._parameters.items() if any_name or name in accepted}


def _kept(law: Any) -> Any:
    """An array may be written to again by the next call."""
    if isinstance(law, int | float | np.number):
        return float(law)
    return law.copy() if isinstance(law, np.ndarray | list) else law
