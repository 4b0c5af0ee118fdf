"""The check that a user's file or a pretrained model must pass: each prediction depends on its past alone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.forecaster import CDF_TOLERANCE, Forecaster

TRIAL_STATES = 40
SHORT_TRIAL_STATES = 10

# The faults that the check can find, as its errors describe them.
NOT_REPEATABLE = (
    "it gave two predictions from one past. Seed each generator inside predict, as with "
    "np.random.default_rng(len(past))"
)
SEES_LATER_STATES = "a prediction changes with a later state, which it must not see"
DEPENDS_ON_EARLIER_CALLS = (
    "a prediction depends on earlier calls. Keep nothing between calls, not even a generator; use past alone"
)
REMEMBERS_OTHER_SERIES = f"a prediction changes after it has seen another series, so {DEPENDS_ON_EARLIER_CALLS}"


def trial_series(chain: bool, states: int, seed: int = 0) -> ObservedCodes:
    """Make a series to try a forecaster on: a noisy sine wave of two digits, or random 0s and 1s of four symbols."""
    rng = np.random.default_rng(seed)
    if chain:
        return ObservedCodes(rng.integers(2, size=states), digits=1, symbols=4, chain=True)
    wave = 50 + 25 * np.sin(np.arange(states) / 2 + 2 * seed) + rng.uniform(-10, 10, states)
    return ObservedCodes(wave.astype(int), digits=2, symbols=100)


def try_forecaster(make: Callable[[], Forecaster], chain: bool) -> None:
    """Raise an ``InputError`` if a forecaster's predictions depend on anything but the past.

    ``make`` must load the forecaster afresh at each call. If the forecaster itself raises an error on the made-up
    series, a shorter series is tried. Such an error is not reported here, since a real series may not cause it. If one
    does, the forecaster's job reports it.
    """
    for states in (TRIAL_STATES, SHORT_TRIAL_STATES):
        try:
            fault = _find_fault(make, trial_series(chain, states), trial_series(chain, states, seed=1))
        except InputError:
            continue
        if fault:
            raise InputError(fault)
        return


def _find_fault(make: Callable[[], Forecaster], series: ObservedCodes, other_series: ObservedCodes) -> str | None:
    """Describe the first fault that the forecaster shows on ``series``, or give None if it shows none."""

    def fresh() -> Forecaster:
        # The last prediction seeded NumPy's global generator. Left so, a random draw on loading would repeat unnoticed.
        np.random.seed()  # noqa: NPY002
        return make()

    original = fresh()
    expected = _cdfs(original, series)

    # A fresh copy must repeat the predictions.
    if _differ(_cdfs(fresh(), series), expected):
        return NOT_REPEATABLE

    # Changing the second half of the series must not change the predictions that are made from the first half.
    middle = len(series) // 2
    mirrored_half = series.symbols - 1 - series.codes[middle:]
    altered_series = replace(series, codes=np.r_[series.codes[:middle], mirrored_half])
    if _differ(_cdfs(fresh(), altered_series)[: middle + 1], expected[: middle + 1]):
        return SEES_LATER_STATES

    # Earlier calls must not matter: neither fewer of them, nor more of them, nor calls on another series.
    used_on_other_series = fresh()
    _cdfs(used_on_other_series, other_series)
    last = len(series) - 1
    try:
        if _differ(_cdfs(fresh(), series, first=last), expected[last:], original.batch_tolerance):
            return DEPENDS_ON_EARLIER_CALLS
        if _differ(_cdfs(original, series), expected):
            return DEPENDS_ON_EARLIER_CALLS
        if _differ(_cdfs(used_on_other_series, series), expected):
            return REMEMBERS_OTHER_SERIES
    except InputError:  # these states were predicted above without an error, so the earlier calls caused this one
        return DEPENDS_ON_EARLIER_CALLS
    return None


def _cdfs(forecaster: Forecaster, series: ObservedCodes, first: int = 0) -> Floats:
    """Give the predicted CDF of each state from ``first`` on: (states, codes)."""
    return forecaster.each_state(series, first).on_codes(series.digits).cumsum(axis=1)


def _differ(cdfs: Floats, expected: Floats, tolerance: float = CDF_TOLERANCE) -> bool:
    return not np.allclose(cdfs, expected, rtol=0, atol=tolerance)
