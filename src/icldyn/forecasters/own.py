"""A user's own forecaster: calling its file or function, and putting its answers on the cells. See docs/forecasters.md.

An *answer* is whatever the user's function returns: a SciPy distribution, probabilities, samples or one number.
"""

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
from icldyn.forecasters.forecast import Forecast, ObservedCodes, weights_of
from icldyn.forecasters.forecaster import CDF_TOLERANCE, Forecaster
from icldyn.forecasters.trial import DEPENDS_ON_EARLIER_CALLS, NOT_REPEATABLE, TRIAL_STATES
from icldyn.user_python.script import Script

# An answer that lies wholly off the axis counts for the nearest cell. If it is more than this many lengths of the axis
# away, it is taken for a mistake.
FARTHEST_OFF_AXIS = 1000
SUM_TOLERANCE = 1e-3  # floats are read as probabilities if their sum is this near to 1
CDF_ROUNDING = 1e-9  # how far a valid CDF may fall, or pass 1, through the rounding of floats
SHOWN_CHARACTERS = 60  # of an answer, in an error


class _UsersForecaster(Forecaster):
    """A forecaster that gets its answers from a user's code."""

    def _answer(self, past: Floats | Ints) -> Any:
        """Call the user's code, with a chain's symbols or else the centres of the cells."""
        raise NotImplementedError

    def predict(self, past: ObservedCodes) -> Floats:
        np.random.seed(len(past))  # noqa: NPY002 (so that samples from NumPy's or SciPy's global generator repeat)
        try:
            answer = self._answer(past.codes if past.chain else past.centres)
            probabilities = _as_probabilities(answer, past)
            if probabilities is not None:
                return probabilities
            return on_bins(
                answer, _edges(past), "predict must give a SciPy distribution, probabilities, or samples of one number"
            )
        except InputError as error:
            raise InputError(f"state {len(past)}: {error}") from error


class OwnForecaster(_UsersForecaster):
    """A user's file, which defines ``predict(past)`` and may set ``LABEL`` and ``COLOUR``."""

    def __init__(self, file: Path) -> None:
        self._script = Script(file)
        names = self._script.names
        self._predict: Any = names.get("predict")
        self.label = names.get("LABEL")
        self.colour = names.get("COLOUR")
        if not callable(self._predict):
            raise InputError(f"{file} must define predict(past); see docs/forecasters.md")
        if self.label is not None and not (isinstance(self.label, str) and re.fullmatch(r"\w.{0,39}", self.label)):
            raise InputError(
                f"LABEL in {file} must be a line of up to 40 characters that starts with a letter, not {self.label!r}"
            )
        if self.colour is not None and not re.fullmatch("#[0-9a-fA-F]{6}", str(self.colour)):
            raise InputError(f"COLOUR in {file} must be written like #117733, not {self.colour!r}")

    def each_state(self, observed: ObservedCodes, first: int = 0) -> Forecast:
        forecast = super().each_state(observed, first)
        self._require_no_memory(observed.before(len(observed) - 1))
        return forecast

    def ahead(self, past: ObservedCodes, steps: int, paths: int, rng: Generator) -> Ahead:
        distributions = super().ahead(past, steps, paths, rng)
        self._require_no_memory(past)
        return distributions

    def _require_no_memory(self, past: ObservedCodes) -> None:
        """Check that this forecaster, after all its calls so far, answers as a freshly loaded copy of its file does.

        ``trial.try_forecaster`` has checked that on short series. Some files only start to keep state on longer ones.
        """
        if len(past) < TRIAL_STATES:
            return
        fresh = OwnForecaster(self._script.file)
        # Each gets a copy of the past, since the user's code may write into it.
        used_answer = self.predict(past.before(len(past)))
        fresh_answer = fresh.predict(past.before(len(past)))
        if not np.allclose(used_answer, fresh_answer, rtol=0, atol=CDF_TOLERANCE):
            raise InputError(f"state {len(past)}: {DEPENDS_ON_EARLIER_CALLS}")

    def _answer(self, past: Floats | Ints) -> Any:
        with self._script.running():
            return self._predict(past)


class FunctionForecaster(_UsersForecaster):
    """A function that a user passes in Python.

    Unlike a file, a function cannot be loaded afresh, so it cannot go through ``trial.try_forecaster``.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def each_state(self, observed: ObservedCodes, first: int = 0) -> Forecast:
        """Predict every state, and then check that predicting the middle state again gives the same answer."""
        forecast = super().each_state(observed, first)
        state = (first + len(observed)) // 2
        repeated_cdf = weights_of(self.predict(observed.before(state)), observed.digits).cumsum()
        original_cdf = forecast.on_codes(observed.digits)[state - first, : observed.symbols].cumsum()
        if not np.allclose(repeated_cdf, original_cdf, rtol=0, atol=CDF_TOLERANCE):
            raise InputError(f"state {state}: {NOT_REPEATABLE}, and keep nothing between calls")
        return forecast

    def _answer(self, past: Floats | Ints) -> Any:
        try:
            return self._function(past)
        except Exception as error:
            raise InputError(f"the function of the past raised {type(error).__name__}: {error}") from error


def _edges(past: ObservedCodes) -> Floats:
    """Give the edges between codes, in the units of a user's answer."""
    if past.chain:
        return np.arange(past.symbols + 1) - 0.5
    return np.nextafter(grid_edges(past.digits), -1)  # so that a value on an edge goes to the cell above, as in encode


def _as_probabilities(answer: Any, past: ObservedCodes) -> Floats | None:
    """Read an answer as a probability for each code. Give None if it is a distribution, samples or anything else.

    Probabilities are a vector of floats that are at least 0 and sum to 1. A vector such as [0.0, 1.0, 0.0] could be
    samples too, and counts as probabilities only if it has an entry for each code. For a chain, a vector of another
    length is padded with zeros, or cut.
    """
    try:
        vector = np.squeeze(answer)
    except (TypeError, ValueError):
        return None
    if vector.dtype.kind != "f" or vector.ndim != 1:
        return None
    if (vector < 0).any() or not abs(vector.sum() - 1) < SUM_TOLERANCE:
        return None
    if len(vector) != past.symbols:
        has_fractions = (vector % 1).any()
        if not has_fractions:
            return None
        if not past.chain:
            raise InputError(f"it gave {len(vector)} probabilities, but {past.digits} digits make {past.symbols} bins")
    probabilities = np.pad(vector.astype(float), (0, past.symbols))[: past.symbols]
    if not probabilities.any():
        raise InputError(f"it gave no probability to any of the chain's {past.symbols} symbols")
    return probabilities


def on_bins(answer: Any, edges: Floats, requirement: Wording) -> Floats:
    """Give the probability of each bin between ``edges``, under a user's distribution or samples.

    Probability off the axis is left out, as it is of the true law, so the result may sum to less than 1. If the answer
    cannot be read, the error starts with ``requirement``.
    """
    # One more bin at each end catches the probability that is off the axis, but not far off.
    margin = FARTHEST_OFF_AXIS * (edges[-1] - edges[0])
    wider_edges = np.r_[edges[0] - margin, edges, edges[-1] + margin]
    read = _read_distribution if hasattr(answer, "cdf") else _read_samples
    try:
        with warnings.catch_warnings(action="ignore"):
            cdf, mass = read(answer, wider_edges)
    except (TypeError, ValueError) as error:
        one_line = " ".join(repr(answer).split())
        raise InputError(f"{requirement}, not {one_line[:SHOWN_CHARACTERS]}: {error}") from None
    if not mass.any():
        low, high = edges[[0, -1]].round(12) + 0  # adding 0 turns −0.0 into 0.0
        raise InputError(f"its prediction lies far off the axis, which runs from {low:.3g} to {high:.3g}")

    on_axis = mass[1:-1]
    if not on_axis.any():
        lies_below_axis = cdf[1] > 0.5
        on_axis[0 if lies_below_axis else -1] = 1
    return on_axis


def _read_distribution(distribution: Any, edges: Floats) -> tuple[Floats, Floats]:
    """Give a SciPy distribution's CDF at each edge, and its probability in each bin."""
    if type(distribution).__module__.endswith("_multivariate") or np.size(distribution.cdf(edges[1])) != 1:
        raise ValueError("it is a distribution of several numbers")
    cdf = np.asarray(distribution.cdf(edges), float)
    is_valid = (
        cdf.shape == edges.shape
        and (np.diff(cdf) >= -CDF_ROUNDING).all()
        and cdf[0] >= 0
        and cdf[-1] <= 1 + CDF_ROUNDING
    )
    if not is_valid:
        raise ValueError("its CDF is not valid; is its scale 0, negative or NaN?")
    # Above the median, use the survival function 1 − CDF, which keeps its precision where the CDF rounds to 1.
    if hasattr(distribution, "sf"):
        survival = distribution.sf(edges)
    elif hasattr(distribution, "ccdf"):  # its name in SciPy's newer interface
        survival = distribution.ccdf(edges)
    else:
        survival = 1 - cdf
    mass = np.where(cdf[:-1] < 0.5, np.diff(cdf), -np.diff(survival))
    return cdf, np.maximum(mass, 0)


def _read_samples(answer: Any, edges: Floats) -> tuple[Floats, Floats]:
    """Give the samples' empirical CDF at each edge, and their share in each bin. One number is one sample."""
    samples = np.atleast_1d(np.squeeze(answer))
    if samples.dtype.kind not in "iuf":
        raise TypeError("these are not numbers")
    if samples.ndim > 1 or not len(samples) or not np.isfinite(samples).all():
        raise ValueError("samples must be one row of finite numbers, with at least one number in it")
    cdf = np.searchsorted(np.sort(samples), edges, side="right") / len(samples)
    return cdf, np.diff(cdf)
