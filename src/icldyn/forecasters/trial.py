"""The one check of every added forecaster: a prediction follows from the past that it is given, and nothing else."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.forecaster import ROUNDING, Forecaster

STATES = 40
UNSEEDED = (
    "it gave two predictions from one past. Seed each generator inside predict, as with "
    "np.random.default_rng(len(past))"
)
LATER_STATE = "a prediction changes with a later state"
EARLIER_CALL = "a prediction depends on earlier calls. Keep nothing between calls, not even a generator; use past alone"
OTHER_SERIES = f"a prediction changes after it has seen another series, so {EARLIER_CALL}"


def made_up(chain: bool, states: int, seed: int = 0) -> Observed:
    rng = np.random.default_rng(seed)
    if chain:
        return Observed(rng.integers(2, size=states), 1, 4, chain=True)
    wave = 50 + 25 * np.sin(np.arange(states) / 2 + 2 * seed) + rng.uniform(-10, 10, states)
    return Observed(wave.astype(int), 2, 100)


def try_forecaster(make: Callable[[], Forecaster], chain: bool) -> None:
    """``make`` gives a new one each time. If it raises late in a made-up series, the part before that is tried."""
    for states in (STATES, STATES // 4):
        try:
            fault = _fault(make, made_up(chain, states), made_up(chain, states, seed=1))
        except InputError:
            continue  # its job says so, if it fails on a real series too
        if fault:
            raise InputError(fault)
        return


def _fault(make: Callable[[], Forecaster], series: Observed, other: Observed) -> str | None:
    def fresh() -> Forecaster:
        np.random.seed()  # noqa: NPY002 (or a draw from NumPy's global stream on loading could repeat by chance)
        return make()

    def cdfs(forecaster: Forecaster, observed: Observed, first: int = 0) -> Floats:
        return forecaster.each_state(observed, first).on_codes(observed.digits).cumsum(axis=1)

    used, middle, last = fresh(), len(series) // 2, len(series) - 1
    expected = cdfs(used, series)

    def differs(found: Floats, rows: slice = slice(None), allowed: float = ROUNDING) -> bool:
        return not np.allclose(found, expected[rows], rtol=0, atol=allowed)

    if differs(cdfs(fresh(), series)):
        return UNSEEDED
    turned = replace(series, codes=np.r_[series.codes[:middle], series.symbols - 1 - series.codes[middle:]])
    if differs(cdfs(fresh(), turned)[: middle + 1], slice(middle + 1)):
        return LATER_STATE
    cdfs(second := fresh(), other)
    try:  # these states were predicted once, so an error now comes of the calls before
        if differs(cdfs(fresh(), series, last), slice(last, None), used.rounding) or differs(cdfs(used, series)):
            return EARLIER_CALL
        return OTHER_SERIES if differs(cdfs(second, series)) else None
    except InputError:
        return EARLIER_CALL
