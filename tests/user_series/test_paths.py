"""The scale and the bounds of paths, with a stand-in for the model that goes on as far as it is let."""

import numpy as np
import pytest

from icldyn.dynamics.serialisation import decode
from icldyn.user_series.paths import draw_paths, limits, unwrapped


def drawn(past, steps, growth):
    """Each step is ``growth`` times the one before. As a model does, it writes 103 as 10, and 8 as 80."""

    def sample(codes, bounds):
        path, step = [codes[-1]], (codes[-1] - codes[-5]) / 4
        for count in range(1, steps + 1):
            wanted = round(codes[-1] + sum(step * growth**power for power in range(count)))
            low, high = bounds(np.array(path[-1:]))
            allowed = np.arange(low[0], high[0] + 1)
            written = wanted // 10 if wanted > 99 else 10 * wanted if 0 < wanted < 10 else wanted
            path.append(written if written in allowed else allowed[np.abs(allowed - wanted).argmin()])
        return np.array([path[1:]])

    stretch, paths = draw_paths(np.array(past, float), 1000, steps, 2, sample)
    return stretch.scale.invert(decode(paths[0], 2))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_path_that_outruns_its_scale_gets_a_wider_one(sign):
    past = sign * (np.arange(30.0) - 5 + np.arange(30) % 2 * 1.5)
    truth = past[-1] + sign * np.cumsum(1.3 ** np.arange(10))
    assert drawn(past, 10, 1.3) == pytest.approx(truth, rel=0.15)


def test_a_path_that_outruns_every_scale_stays_at_its_end():
    assert (np.diff(drawn(np.arange(30.0) + np.arange(30) % 2 * 1.5, 10, 3)) >= 0).all()


def test_a_falling_count_stops_at_zero():
    assert drawn([41, 44, 38, 30, 31, 22, 15, 9, 4], 6, 1)[2:] == pytest.approx([0] * 4, abs=0.7)


@pytest.mark.parametrize(
    ("past", "expected"),
    [
        ([3, 0, 2], (0, np.inf)),
        ([20.1, 9.7, 0.6], (-np.inf, np.inf)),
        ([0, 1.5, 0, 0], (0, np.inf)),
        ([-3, -1, -2], (-np.inf, np.inf)),
        ([3, -1, 2], (-np.inf, np.inf)),
        ([1, 2, 3, 4], (0, np.inf)),
        ([*range(22), 21], (21, np.inf)),
        ([31, 31, 31, *range(31, 8, -1)], (0, 9)),
        (np.sin(np.linspace(-1.5, 1.5, 40)), (-np.inf, np.inf)),
    ],
)
def test_the_limits_are_those_that_the_series_has_kept(past, expected):
    assert limits(np.array(past, float)) == expected


@pytest.mark.parametrize(
    ("codes", "written", "meant"),
    [([20, 16, 12, 0], 83, 8), ([85, 90, 96, 0], 10, 99), ([85, 15, 15, 0], 85, 85), ([50, 45, 40, 0], 83, 83)],
)
def test_a_leap_across_the_axis_is_a_step_past_its_end_unless_the_series_leaps(codes, written, meant):
    assert unwrapped(np.eye(100)[[written]], np.array(codes), 2).tolist() == np.eye(100)[[meant]].tolist()
