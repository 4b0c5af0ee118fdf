import numpy as np
import pytest
from scipy import integrate, stats

from icldyn import InputError
from icldyn.dynamics.serialisation import Scale, grid_edges
from icldyn.user_series.scores import assess, limits_at_zero
from icldyn.user_series.stretches import cut, leading_window

SCALE = Scale(100.0, 170.0)  # ten units to one of the scaled axis, which runs from 85 to 185


def test_a_gaussians_summaries_and_scores_are_its_closed_forms():
    law, y = stats.norm(130, 6), np.array([118.0, 130.5, 141.0])
    found = assess(np.tile(np.diff(law.cdf(SCALE.invert(grid_edges(4)))), (3, 1)), 4, SCALE, y)
    z = (y - 130) / 6
    crps = 6 * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    expected = {"mean": 130, "std": 6, "q05": law.ppf(0.05), "q75": law.ppf(0.75), "crps": crps, "pit": law.cdf(y)}
    for name, value in expected.items():
        assert found[name] == pytest.approx(value, rel=1e-4), name
    assert found["nll"] == pytest.approx(-law.logpdf(y), abs=2e-3)


@pytest.mark.parametrize("y", [40.0, 85.0, 103.3, 184.9, 400.0])
def test_crps_is_its_integral_on_coarse_bins_and_off_the_scale(y):
    mass, edges = np.random.default_rng(0).dirichlet(np.ones(10)), SCALE.invert(grid_edges(1))
    found = assess(mass[None], 1, SCALE, np.array([y]))

    def squared(x):
        return (np.interp(x, edges, np.r_[0, mass.cumsum()]) - (x >= y)) ** 2

    assert found["crps"][0] == pytest.approx(integrate.quad(squared, 0, 500, points=[*edges, y])[0])
    assert np.isnan(found["nll"][0]) == (not 85 <= y < 185)


@pytest.mark.parametrize("y", [90.0, 123.0, 128.0, 160.0])
def test_probability_past_a_limit_lies_on_it(y):
    mass, edges = np.random.default_rng(0).dirichlet(np.ones(10)), SCALE.invert(grid_edges(1))
    found = assess(mass[None], 1, SCALE, np.array([y]), limits=(123.0, 151.0))
    draws = np.interp((np.arange(10**5) + 0.5) / 10**5, np.r_[0, mass.cumsum()], edges).clip(123, 151)
    crps = np.abs(draws - y).mean() - (draws * np.linspace(-1, 1, len(draws))).mean()
    expected = {"mean": draws.mean(), "std": draws.std(), "q05": 123, "q50": np.median(draws), "q95": 151, "crps": crps}
    assert {name: found[name][0] for name in expected} == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("values", "floors", "ceilings"),
    [
        ([3, np.nan, 1, 0.5, 2], [0, 1, 2, 3], []),
        ([0.5, 0, 0, 0, 2.5, -1, 3], [0, 4, 5], []),
        ([-0.5, 0, 0, 0, -2, 1, -3], [0], [4, 5]),
    ],
)
def test_zero_is_a_limit_of_counts_or_where_values_have_rested_until_it_is_crossed(values, floors, ceilings):
    assert [np.flatnonzero(ends == 0).tolist() for ends in limits_at_zero(np.array(values))] == [floors, ceilings]


@pytest.mark.parametrize("seed", range(20))
def test_stretches_cover_each_state_once_from_its_past_alone(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_cauchy(200).cumsum()
    values[rng.random(200) < 0.1] = np.nan
    context, changed_at = int(rng.integers(4, 120)), int(rng.integers(30, 200))
    changed = np.r_[values[:changed_at], rng.normal(0, 1e6, 200 - changed_at)]

    def prompts(series):
        stretches = cut(series, 30, context)
        assert all(stretch.start < stretch.first < stretch.stop <= stretch.start + context for stretch in stretches)
        return [
            (state, stretch.scale, stretch.codes(series, 2)[: state - stretch.start].tolist())
            for stretch in stretches
            for state in range(stretch.first, stretch.stop)
        ]

    found = prompts(values)
    assert [state for state, *_ in found] == list(range(30, 200))
    assert all(5 <= code <= 95 for *_, codes in found for code in codes)  # nothing that a model reads was clipped
    assert prompts(changed)[: changed_at - 29] == found[: changed_at - 29]


def test_the_leading_window():
    assert [leading_window(np.ones(states), None) for states in (6, 100, 5000)] == [2, 33, 200]
    assert leading_window(np.r_[np.full(500, np.nan), np.ones(4500)], None) == 700
    with pytest.raises(InputError, match="first 5 values are missing"):
        leading_window(np.r_[np.full(5, np.nan), np.ones(4)], None)
    with pytest.raises(InputError, match="nothing to score"):
        leading_window(np.ones(9), 9)


@pytest.mark.parametrize("growth", [1.1, 1.5, 3])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_growing_series_always_has_room_for_its_next_value(growth, sign):
    values = sign * growth ** np.arange(60.0)
    for stretch in cut(values, 20, 1000):
        came = stretch.scale.apply(values[stretch.first : stretch.stop])
        assert 0.49 < came.min() <= came.max() < 9.51


@pytest.mark.parametrize("repeated", [100.0, 133.3, 170.0])
def test_a_value_that_keeps_coming_lies_inside_its_intervals_once_it_has_been_seen(repeated):
    probabilities = np.full((6, 100), 0.001)
    probabilities[:, int(10 * SCALE.apply(repeated))] += 0.9
    found = assess(probabilities, 2, SCALE, np.full(6, repeated), earlier=np.array([repeated, 110, np.nan]))
    assert (found["q25"][2:] == repeated).all()
    assert (found["q75"][2:] == repeated).all()
    assert found["q25"][1] < found["q75"][1]  # twice proves nothing, and later values play no part
    assert 0.4 < found["pit"][-1] < 0.6
