"""The question of the hole: its series, the references' answers, and the share of skill that is kept."""

import numpy as np
import pytest
from support import ROOT

import icldyn
from icldyn.analysis.dynamics.studies.hole import Answers, skill_kept, widest_gap
from icldyn.forecasters.answers import Questions, fit_lookup, histogram_answers, lookup_answers, smooth_map_answers
from icldyn.forecasters.forecast import ObservedCodes

pytestmark = pytest.mark.filterwarnings("error:the trajectory")
HALF = 150
SHARP = {"bandwidth": 0.15, "shape": 2, "floor": 1e-3, "closeness": 0.02}


@pytest.fixture(scope="module")
def series():
    file = ROOT / "examples/questions/hole.py"
    return [icldyn.simulate(file, 0, 2 * HALF, width=width, half=HALF) for width in (0, 0.2)]


def questions_of(series):
    return Questions(ObservedCodes.of(series).before(HALF), series.codes[HALF:-1])


def test_only_the_first_half_keeps_out_of_the_hole(series):
    whole, holed = series
    assert widest_gap(holed.values[:HALF]) == pytest.approx([0.25, 0.45], abs=0.03)
    assert np.abs(holed.values[:HALF] - 0.35).min() >= 0.1 > np.abs(whole.values[:HALF] - 0.35).min()
    assert np.array_equal(holed.codes[HALF:], whole.codes[HALF:])
    assert np.array_equal(holed.truth[HALF + 1 :], whole.truth[HALF + 1 :])


def test_the_smooth_map_crosses_the_hole_and_the_lookup_falls_back_on_its_edges(series):
    _, holed = series
    questions, asked = questions_of(holed), holed.values[HALF:-1]
    values, middle = holed.scale.invert((np.arange(100) + 0.5) / 10), np.abs(asked - 0.35) < 0.03
    parabola = 3.8 * asked * (1 - asked)
    smooth, lookup = smooth_map_answers(questions) @ values, lookup_answers(questions, SHARP) @ values
    assert smooth[middle] == pytest.approx(parabola[middle], abs=0.015)
    assert np.abs(lookup - parabola)[middle].mean() > 0.05
    assert np.abs(lookup - parabola)[(asked > 0.5) & (asked < 0.7)].mean() < 0.025


@pytest.mark.parametrize("seed", range(5))
def test_the_smooth_map_does_not_depend_on_the_processors_rounding(seed, monkeypatch):
    holed = icldyn.simulate(ROOT / "examples/questions/hole.py", seed, 2 * HALF, width=0.2, half=HALF)
    pinv = np.linalg.pinv

    def answers_with(rounding):
        monkeypatch.setattr(np.linalg, "pinv", lambda matrices: pinv(matrices) * (1 + rounding))
        return smooth_map_answers(questions_of(holed))

    assert answers_with(1e-12) == pytest.approx(answers_with(-1e-12))


@pytest.mark.parametrize("answer", [histogram_answers, smooth_map_answers, lambda asked: lookup_answers(asked, SHARP)])
def test_no_answer_depends_on_another_question(series, answer):
    questions = questions_of(series[1])
    alone = Questions(questions.context, questions.codes[[40]])
    assert answer(questions)[40] == pytest.approx(answer(alone)[0])


def test_a_lookup_that_is_fitted_to_a_lookup_gives_its_answers(series):
    questions = questions_of(series[0])
    given = lookup_answers(questions, SHARP | {"bandwidth": 0.4})
    found = lookup_answers(questions, fit_lookup([questions], [given]))
    assert np.sqrt(found * given).sum(axis=1).mean() > 0.99


def test_the_skill_kept_counts_only_the_middle_half_of_each_hole():
    asked, edges = np.array([[0.25, 0.45, 0.55], [0.45, 0.7, 0.1]]), np.array([[0.2, 0.6], [0.4, 1.0]])
    losses = {
        "control/histogram": np.full((2, 3), 1.0),
        "control/model": np.full((2, 3), 0.2),
        "altered/histogram": np.full((2, 3), 1.1),
        "altered/model": np.array([[9, 0.8, 9], [9, 1.0, 9]]),
    }
    estimate, _ = skill_kept(Answers(losses, asked, edges, "losses.h5", []), "model")
    assert estimate.value == pytest.approx((0.3 + 0.1) / (0.8 + 0.8))
