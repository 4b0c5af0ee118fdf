import numpy as np
import pytest
from scipy import stats

from icldyn.analysis.intervals import jackknife, mean_interval, median_interval
from icldyn.dynamics.fits import AuthorsFit, LogLogFit, context_bins

CONTEXT = np.maximum(np.arange(1000.0), 1)


@pytest.mark.parametrize("alpha", [-1.2, -0.5, 0.0])
def test_the_log_log_fit_recovers_a_power_law(alpha):
    assert LogLogFit()(3 * CONTEXT[None] ** alpha) == pytest.approx((alpha, 3), rel=0.01, abs=1e-3)


def test_early_and_late_slopes_see_a_plateau():
    curve = np.minimum(CONTEXT, 100)[None] ** -0.5
    assert (LogLogFit(10, 100)(curve).alpha, LogLogFit(100)(curve).alpha) == pytest.approx((-0.5, 0), abs=1e-3)


def test_too_few_states_give_no_exponent():
    assert np.isnan([LogLogFit()(np.ones((2, 12))).alpha, AuthorsFit(chain=True)(np.ones((2, 15))).alpha]).all()


@pytest.mark.parametrize("stop", [2, 11, 40, 300, 1000, 1500])
def test_bins_cover_every_state_once(stop):
    assert [t for a, b in context_bins(1, stop) for t in range(a, b)] == list(range(1, stop))


def test_the_jackknife_of_a_mean_is_students_interval():
    values = np.array([1.0, 4.0, 2.5, 7.0, 3.0])
    assert mean_interval(values)[1:] == pytest.approx(stats.t.interval(0.95, 4, values.mean(), stats.sem(values)))
    assert np.isnan(mean_interval(values[:1]).lo)


def test_repeated_seeds_do_not_narrow_an_interval():
    values = np.array([1.0, 4.0, 2.5])
    assert jackknife(np.mean, np.tile(values, 2), np.tile(np.arange(3), 2)) == pytest.approx(mean_interval(values))


def test_the_exponents_interval_covers_the_truth_at_three_seeds():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        curves = CONTEXT[:300] ** -0.5 * rng.exponential(size=(3, 300))
        _, lo, hi = jackknife(lambda kept: LogLogFit()(kept).alpha, curves)
        covered += lo < -0.5 < hi
    assert 180 <= covered < 200


def test_the_medians_interval_is_the_tabulated_one():
    assert median_interval(np.arange(1.0, 101)) == (50.5, 40, 61)
