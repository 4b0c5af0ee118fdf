"""The question of the circle: its two walks, and slopes that leave out the states at the seam."""

import numpy as np
import pytest
from support import ROOT

import icldyn
from icldyn.analysis.dynamics.studies.circle import Losses, away_from_seam, late_slope, slope_difference

pytestmark = pytest.mark.filterwarnings("error:the trajectory")


@pytest.fixture(scope="module")
def walks():
    file = ROOT / "examples/questions/circle.py"
    return [icldyn.simulate(file, 0, 200, circumference=circumference, horizon=202) for circumference in (0, 8)]


def test_the_circle_has_the_lines_steps_in_the_lines_bins(walks):
    line, circle = walks
    assert line.scale == circle.scale
    assert np.exp(2j * np.pi * line.values / 8) == pytest.approx(np.exp(2j * np.pi * circle.values / 8))
    assert np.ptp(circle.values) < 8 < np.ptp(line.values)


def test_away_from_the_seam_the_circle_has_the_lines_spread(walks):
    line, circle = walks
    (away,) = away_from_seam(circle.values[None], 8)
    assert away.sum() > 20
    assert circle.law.sigma[away] == pytest.approx(line.law.sigma[away], rel=0.05)
    assert (circle.law.sigma[1:] / line.law.sigma[1:]).max() > 3


def test_a_cost_of_wrapping_that_dies_away_does_not_pass_for_a_steeper_slope():
    rng, context = np.random.default_rng(0), np.arange(600).clip(1)
    away = away_from_seam(rng.uniform(-6, 6, (20, 600)), 12)
    power_law = np.tile(context**-0.2, (20, 1))
    with_wrapping = power_law + np.where(away, 0, 100 / context)

    def read(counted):
        return [Losses(values, counted, [], "", []) for values in (power_law, with_wrapping)]

    assert late_slope(read(away)[1])[0].value == pytest.approx(-0.2, abs=0.005)
    assert slope_difference(*read(away))[0].value == pytest.approx(0, abs=1e-9)
    assert slope_difference(*read(np.ones_like(away)))[0].hi < -0.2
