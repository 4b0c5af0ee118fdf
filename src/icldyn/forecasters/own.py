"""A user's forecaster: calling its file or function, with errors that point into it."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.serialisation import grid_edges
from icldyn.errors import InputError, Wording
from icldyn.forecasters.forecast import Forecast, Observed, weights_of
from icldyn.forecasters.forecaster import Forecaster
from icldyn.forecasters.trial import EARLIER_CALL, STATES, UNSEEDED
from icldyn.user_python.script import Script

FAR = 1000  # a prediction off the axis falls in the nearest bin, but one so many lengths of it away is a mistake


class _UsersForecaster(Forecaster):
    def _answer(self, past: Floats | Ints) -> Any:
        raise NotImplementedError

    def predict(self, past: Observed) -> Floats:
        np.random.seed(len(past))  # noqa: NPY002 (so that samples from NumPy's or SciPy's default stream repeat)
        edges = np.arange(past.symbols + 1) - 0.5 if past.chain else np.nextafter(grid_edges(past.digits), -1)
        try:
            answer = self._answer(past.codes if past.chain else past.centres)
            weights = _probabilities(answer, past)
            wanted = "predict must give a SciPy distribution, probabilities, or samples of one number"
            return on_bins(answer, edges, wanted) if weights is None else weights
        except InputError as error:
            raise InputError(f"state {len(past)}: {error}") from error


class OwnForecaster(_UsersForecaster):
    """``predict(past)`` and, if it has them, ``LABEL`` and ``COLOUR``."""

    def __init__(self, file: Path) -> None:
        self._script = Script(file)
        names = self._script.names
        self._predict: Any = names.get("predict")
        self.label, self.colour = names.get("LABEL"), names.get("COLOUR")
        if not callable(self._predict):
            raise InputError(f"{file} must define predict(past); see docs/forecasters.md")
        if self.label is not None and not (isinstance(self.label, str) and re.fullmatch(r"\w.{0,39}", self.label)):
            raise InputError(f"LABEL in {file} must be a line of up to 40 characters that starts with a letter")
        if self.colour is not None and not re.fullmatch("#[0-9a-fA-F]{6}", str(self.colour)):
            raise InputError(f"COLOUR in {file} must be written like #117733, not {self.colour!r}")

    def each_state(self, observed: Observed, first: int = 0) -> Forecast:
        forecast = super().each_state(observed, first)
        self._ask_again(observed.before(len(observed) - 1))
        return forecast

    def ahead(self, past: Observed, steps: int, paths: int, rng: Generator) -> Ahead:
        found = super().ahead(past, steps, paths, rng)
        self._ask_again(past.before(len(past)))
        return found

    def _ask_again(self, past: Observed) -> None:
        """Its trial was short. After a longer series, it must still answer as it does when it is loaded anew."""
        if len(past) >= STATES:
            answers = [own.predict(past.before(len(past))) for own in (self, OwnForecaster(self._script.file))]
            if not np.allclose(answers[0], answers[1], rtol=0, atol=self.rounding):
                raise InputError(f"state {len(past)}: {EARLIER_CALL}")

    def _answer(self, past: Floats | Ints) -> Any:
        with self._script.running():
            return self._predict(past)


class FunctionForecaster(_UsersForecaster):
    """A function in the caller's own process, which cannot be loaded anew to be tried."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def each_state(self, observed: Observed, first: int = 0) -> Forecast:
        """Once it has seen the whole series, it must answer an earlier past as it did."""
        forecast, state = super().each_state(observed, first), (first + len(observed)) // 2
        again = weights_of(self.predict(observed.before(state)), observed.digits).cumsum()
        earlier = forecast.on_codes(observed.digits)[state - first, : observed.symbols].cumsum()
        if not np.allclose(again, earlier, rtol=0, atol=self.rounding):
            raise InputError(f"state {state}: {UNSEEDED}, and keep nothing between calls")
        return forecast

    def _answer(self, past: Floats | Ints) -> Any:
        try:
            return self._function(past)
        except Exception as error:
            raise InputError(f"the function of the past raised {type(error).__name__}: {error}") from error


def _probabilities(answer: Any, past: Observed) -> Floats | None:
    """Floats that sum to 1 are no samples, unless they are all whole and not one for each code."""
    try:
        vector = np.squeeze(answer)
    except (TypeError, ValueError):
        return None
    if vector.dtype.kind != "f" or vector.ndim != 1 or (vector < 0).any() or not abs(vector.sum() - 1) < 1e-3:
        return None
    if len(vector) != past.symbols and not (vector % 1).any():
        return None
    if not past.chain and len(vector) != past.symbols:
        raise InputError(f"it gave {len(vector)} probabilities, but {past.digits} digits make {past.symbols} bins")
    if not (weights := np.pad(vector.astype(float), (0, past.symbols))[: past.symbols]).any():
        raise InputError(f"its probabilities all lie past the chain's {past.symbols} symbols")
    return weights


def on_bins(answer: Any, edges: Floats, wanted: Wording) -> Floats:
    """Put the distribution or the samples that a user's function gave on bins. ``wanted`` starts an error.

    What lies off the axis is left out, as it is of the true law.
    """
    reach = FAR * (edges[-1] - edges[0])
    widened = np.r_[edges[0] - reach, edges, edges[-1] + reach]
    try:
        with warnings.catch_warnings(action="ignore"):
            below, weights = (_by_cdf if hasattr(answer, "cdf") else _by_counting)(answer, widened)
    except (TypeError, ValueError) as error:
        shown = " ".join(repr(answer).split())[:60]
        raise InputError(f"{wanted}, not {shown}: {error}") from None
    if not weights.any():
        low, high = edges[[0, -1]].round(12) + 0  # with no sign on a zero
        raise InputError(f"its prediction lies far off the axis, which runs from {low:.3g} to {high:.3g}")
    if not (inside := weights[1:-1]).any():
        inside[0 if below[1] > 0.5 else -1] = 1
    return inside


def _by_cdf(law: Any, edges: Floats) -> tuple[Floats, Floats]:
    if type(law).__module__.endswith("_multivariate") or np.size(law.cdf(edges[1])) != 1:
        raise ValueError("it is of several numbers")
    below = np.asarray(law.cdf(edges), float)
    if below.shape != edges.shape or not ((np.diff(below) >= -1e-9).all() and below[0] >= 0 and below[-1] <= 1 + 1e-9):
        raise ValueError("its CDF is not valid; is its scale 0, negative or NaN?")
    upper = getattr(law, "sf", None) or getattr(law, "ccdf", None)  # which keeps its precision where the CDF is 1
    above = upper(edges) if upper else 1 - below
    return below, np.maximum(np.where(below[:-1] < 0.5, np.diff(below), -np.diff(above)), 0)


def _by_counting(answer: Any, edges: Floats) -> tuple[Floats, Floats]:
    samples = np.atleast_1d(np.squeeze(answer))
    if samples.dtype.kind not in "iuf":
        raise TypeError("these are not numbers")
    if samples.ndim > 1 or not len(samples) or not np.isfinite(samples).all():
        raise ValueError("they must be one row of finite numbers, with at least one in it")
    below = np.searchsorted(np.sort(samples), edges, side="right") / len(samples)
    return below, np.diff(below)
