"""The test of the power law tells forms apart."""

from functools import partial

import numpy as np
import pytest
from made_up import MadeUp, any_loss, made_up_runs
from scipy.integrate import dblquad

from icldyn.analysis.dynamics.claims.harder import CLAIMS
from icldyn.analysis.verdicts import judge
from icldyn.dynamics.forms import FORMS, head_start, ideal_over_a_floor, power_law, prediction_error

CURVES = {
    "power law": lambda t: 2 * t**-0.5,
    "power law over a floor": lambda t: 2 * t**-0.9 + 0.03,
    "broken power law": lambda t: np.where(t < 40, (t / 40) ** -0.2, (t / 40) ** -0.8),
    "exponential": lambda t: np.exp(-t / 250),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_form_extends_its_own_curve(name):
    seen, further = np.geomspace(10, 200, 11), np.array([500.0, 1000.0])
    assert FORMS[name](seen, CURVES[name](seen), further) == pytest.approx(CURVES[name](further), rel=0.02)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", FORMS)
def test_the_form_that_made_a_noisy_curve_predicts_it_best(name, seed):
    noise = np.random.default_rng(seed).gamma(4, 1 / 4, (10, 1000))  # each state's loss varies by half its size
    curves = CURVES[name](np.maximum(np.arange(1000.0), 1)) * noise
    errors = {rival: prediction_error(form, curves) for rival, form in FORMS.items()}
    # Two rivals contain the power law, and may tie with it.
    assert errors[name] <= min(errors.values()) + 0.03 * (name == "power law")


def late_break(t):
    return np.minimum(t, 200) ** -0.5


@pytest.mark.parametrize("curve", [*CURVES.values(), late_break], ids=[*CURVES, "late break"])
def test_only_a_power_law_passes(curve):
    found = MadeUp(lambda _, t: any_loss(curve(t)), made_up_runs(10), noise=0.3)
    on_the_form = [claim for claim in CLAIMS if claim.number == 16]
    (row,) = judge(on_the_form, found, ["m"]).rows
    assert row["verdict"] == ("holds" if curve is CURVES["power law"] else "fails")


def test_too_short_a_curve_has_no_error():
    assert np.isnan(prediction_error(FORMS["power law"], np.ones((5, 40))))


def test_the_head_start_of_two_symbols_is_that_of_an_integral_over_the_prior():
    first_loss, _ = dblquad(lambda u, v: -np.log((u**0.5 + v**0.5) / (2 * (u + v)) ** 0.5), 0, 1, 0, 1, epsabs=1e-5)
    assert head_start(2) == pytest.approx(2 / 8 / first_loss, rel=0.02)


@pytest.mark.parametrize("floor", [0, 0.02])
def test_the_ideal_curve_finds_its_floor(floor):
    seen = np.geomspace(10, 200, 11)
    fitted = ideal_over_a_floor(seen, floor + 3 / (seen + head_start(4)), np.array([1000, np.inf]), symbols=4)
    assert fitted == pytest.approx([floor + 3 / (1000 + head_start(4)), floor], abs=1e-4)


@pytest.mark.parametrize("is_power", [True, False])
def test_a_power_law_is_told_from_the_ideal_curve_over_a_floor_either_way(is_power):
    context = np.maximum(np.arange(1000.0), 1)
    curve = 0.2 * context**-0.3 if is_power else 0.024 + 3 / (context + 29)
    curves = curve * np.random.default_rng(0).gamma(1, 1, (150, 1000))
    ideal_error = prediction_error(partial(ideal_over_a_floor, symbols=4), curves)
    assert (prediction_error(power_law, curves) < ideal_error) == is_power
