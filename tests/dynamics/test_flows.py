import numpy as np
import pytest
from scipy.integrate import solve_ivp

from icldyn import InputError
from icldyn.analysis.dynamics.studies.dimension import trend
from icldyn.dynamics.dimension import correlation_dimension
from icldyn.dynamics.flows import describe_flow, flow_trajectory


@pytest.mark.parametrize("dimension", [1, 2, 3, 5])
def test_the_estimate_is_within_a_tenth_on_cubes_however_they_lie(dimension):
    rng = np.random.default_rng(0)
    cube = rng.uniform(size=(2000, dimension))
    turned = cube @ np.linalg.qr(rng.standard_normal((6, 6)))[0][:dimension] * [1, 10, 100, 1, 1, 1]
    assert [correlation_dimension(cube), correlation_dimension(turned)] == pytest.approx([dimension] * 2, rel=0.1)


def test_a_flow_follows_its_equations_by_its_seed_and_has_its_known_dimension():
    points = flow_trajectory("Lorenz", 0, 8000, 9.4)

    def lorenz(_, s):
        return [10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 2.667 * s[2]]

    step = solve_ivp(lorenz, (0, describe_flow("Lorenz")["period"] / 9.4), points[50], rtol=1e-9).y[:, -1]
    assert points[51] == pytest.approx(step, abs=0.05)
    estimates = [correlation_dimension(part, 19) for part in np.split(points, 4)]
    assert np.mean(estimates) == pytest.approx(2.05, abs=0.15)  # Grassberger and Procaccia's
    first, again, other = (flow_trajectory("Lorenz", seed, 20, 10)[:, 0] for seed in (1, 1, 2))
    assert (first == again).all()
    assert np.abs(first - other).mean() > 2


def test_an_unknown_flow_is_refused_with_a_hint():
    with pytest.raises(InputError, match=r"no flow rossler.*such as Rossler"):
        describe_flow("rossler")


def test_exponents_of_minus_one_over_d_have_a_trend_of_one():
    assert trend(np.array([(d, -1 / d) for d in (1, 2, 3.5)])) == pytest.approx(1)
