"""Loading the Python file that defines a user's own system, and calling its functions. See docs/extending.md."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import MOST_SYMBOLS, MOST_VARIABLES
from icldyn.errors import InputError, Wording
from icldyn.user_python.script import Script


class UserSystem:
    """A user's system: a file with ``simulate(rng, states, ...)`` and ``law(past, ...)``, and their parameters.

    The file may also have ``bayes(past, ...)``, ``TITLE``, and either ``OBSERVED`` or ``SYMBOLS``. An exception in the
    user's code becomes an ``InputError`` that names its line in the file.

    Attributes:
        title: the file's ``TITLE``, or None.
        symbols: the file's ``SYMBOLS``, or None if its states are values.
        declares_values: the file sets ``OBSERVED``, so its states are values, even if they are integers.
        has_joint_law: ``OBSERVED`` is above 1 or "all", so ``law`` gives the joint law of a vector.
        has_bayes: the file defines an ideal learner.
    """

    def __init__(self, file: Path, parameters: dict[str, Any]) -> None:
        self.file = file
        self._parameters = parameters
        self._script = Script(file)
        self._names = self._script.names
        self.title = self._names.get("TITLE")
        self.symbols = self._read_count("SYMBOLS", 2, MOST_SYMBOLS)

        observed = self._names.get("OBSERVED")
        self._observed_variables: int | None  # None stands for all of them
        if observed is None:
            self._observed_variables = 1
        elif isinstance(observed, str) and observed == "all":
            self._observed_variables = None
        else:
            self._observed_variables = self._read_count("OBSERVED", 1, MOST_VARIABLES, ', or "all"')
        self.declares_values = observed is not None
        self.has_joint_law = self._observed_variables != 1
        if self.symbols and self.declares_values:
            raise InputError(f"{file} sets both SYMBOLS and OBSERVED, but a state is either one symbol or some numbers")

        self.has_bayes = callable(self._names.get("bayes"))
        self._check_functions()

    def _read_count(self, name: str, least: int, most: int, alternative: Wording = "") -> int | None:
        """Read and check an integer constant of the file. Give None if the file does not set it."""
        count = self._names.get(name)
        if count is None:
            return None
        if isinstance(count, bool) or not isinstance(count, int | np.integer) or not least <= count <= most:
            raise InputError(
                f"{name} in {self.file} must be a number from {least} to {most}{alternative}, not {count!r}"
            )
        return int(count)

    def _check_functions(self) -> None:
        """Refuse a file that lacks a required function, and a parameter that none of its functions takes."""
        for name, signature in (("simulate", "simulate(rng, states)"), ("law", "law(past)")):
            if not callable(self._names.get(name)):
                raise InputError(f"{self.file} must define {signature}; see docs/extending.md")
        functions = ("simulate", "law", "bayes") if self.has_bayes else ("simulate", "law")
        unused = set(self._parameters)
        for function in functions:
            unused -= self._parameters_for(function).keys()
        if unused:
            raise InputError(f"neither {' nor '.join(functions)} in {self.file} takes the parameter {min(unused)}")

    def trajectory(self, seed: int, states: int) -> Floats:
        """Call the file's ``simulate``, and check what it returns: (states,) or (states, variables).

        The observed variables come first, and any others are hidden from the model. A chain is given as integers,
        unless a hidden variable has fractions.
        """
        simulate = self._names["simulate"]
        with self._script.running():
            values = np.array(simulate(np.random.default_rng(seed), states, **self._parameters_for("simulate")))
        self._check_shape(values, states)
        self._check_values(values, seed)
        if self.symbols and not (values % 1).any():
            return values.astype(int)
        return values.astype(float)

    def _check_shape(self, values: Floats, states: int) -> None:
        if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or len(values) != states or not values.size:
            wanted = "rows, with a column for each variable" if self.has_joint_law else "numbers"
            raise InputError(f"simulate in {self.file} must give {states} {wanted}, not {values.dtype} {values.shape}")
        variables = values[0].size
        if self._observed_variables is None:
            if variables > MOST_VARIABLES:
                raise InputError(
                    f"simulate in {self.file} gives {variables} variables, and at most {MOST_VARIABLES} can be "
                    "observed; set OBSERVED to a number"
                )
        elif variables < self._observed_variables:
            raise InputError(
                f"{self.file} sets OBSERVED = {self._observed_variables}, but simulate gives {variables} for each state"
            )

    def _check_values(self, values: Floats, seed: int) -> None:
        is_invalid = ~np.isfinite(values).reshape(len(values), -1).all(axis=1)
        if self.symbols:
            is_invalid |= ~np.isin(self.seen(values), range(self.symbols))
        if not is_invalid.any():
            return
        state = is_invalid.argmax()
        if self.symbols:
            raise InputError(
                f"simulate in {self.file} gave {values[state]} at state {state} of seed {seed}, but its symbols are "
                f"0 to {self.symbols - 1}"
            )
        raise InputError(
            f"simulate in {self.file} gave {values[state]} at state {state} of seed {seed}, but every value must be "
            "finite"
        )

    def seen(self, values: Floats) -> Floats:
        """Keep the observed variables of a trajectory: (states,) for one, or (states, variables) for several."""
        columns = values.reshape(len(values), -1)[:, : self._observed_variables].astype(float)
        return columns if columns.shape[1] > 1 else columns[:, 0]

    def laws(self, values: Floats) -> list[Any]:
        """Call the file's ``law`` for state 1 and each later state. Each call gets a copy of the past alone."""
        law = self._names["law"]
        parameters = self._parameters_for("law")
        with self._script.running():
            return [_snapshot(law(values[:state].copy(), **parameters)) for state in range(1, len(values))]

    def bayes(self, past: Floats | Ints) -> Any:
        """Call the file's ``bayes``, which predicts the state after ``past``."""
        with self._script.running():
            return _snapshot(self._names["bayes"](past, **self._parameters_for("bayes")))

    def _parameters_for(self, function: str) -> dict[str, Any]:
        """Select the configured parameters that this function of the file accepts."""
        accepted = inspect.signature(self._names[function]).parameters
        accepts_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
        return {name: value for name, value in self._parameters.items() if accepts_any or name in accepted}


def _snapshot(law: Any) -> Any:
    """Make a number a float, and copy an array or a list, which the user's next call might overwrite."""
    if isinstance(law, int | float | np.number):
        return float(law)
    if isinstance(law, np.ndarray | list):
        return law.copy()
    return law
