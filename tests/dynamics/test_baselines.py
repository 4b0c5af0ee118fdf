from dataclasses import replace

import numpy as np
import pytest
import torch

from icldyn.dynamics.losses import Target, score
from icldyn.dynamics.pdfs import Bins
from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import SYSTEMS, WhiteNoise
from icldyn.forecasters import network_batch as neural
from icldyn.forecasters.baselines.oracle import has_oracle
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.registry import baselines

SETTINGS = {"neural_ar1": {"per_decade": 4, "steps": 60, "patience": 20}}
FAIR = [name for name, kind in baselines().items() if not kind.privileged]


def made(name, **settings):
    return baselines()[name](**settings or SETTINGS.get(name, {}))


def case(name, states, digits=2):
    parameters = {"horizon": max(states, 200)}
    series = serialise(SYSTEMS[name](**parameters).simulate(0), digits, states)
    return (
        series,
        ObservedCodes.of(series),
        made("oracle", series=series, system=name, parameters=parameters).each_state,
    )


def losses(forecast, series):
    cells = len(series) * 10**series.digits
    target = Target(Bins(np.arange(cells), np.ones(cells, int), series.digits), series.law, series.codes)
    return score(forecast.on_codes(series.digits).ravel(), target)


@pytest.mark.parametrize(
    ("name", "method"),
    [("markov" if "chains" in baselines()[method].runs_on else "noisy_logistic", method) for method in FAIR]
    + [(name, None) for name, kind in SYSTEMS.items() if has_oracle(kind())],
)
@pytest.mark.parametrize("state", [18, 25])  # at 18 a neural copy is trained, and settings are chosen
def test_a_prediction_sees_only_the_digits_before_its_state(name, method, state):
    series, observed, knowing = case(name, 40)
    changed = observed.codes.copy()
    changed[state:] = (changed[state:] + observed.symbols // 2) % observed.symbols
    predictor = made(method).each_state if method else knowing  # one for both, so that its memory is tested too
    before, after = (
        predictor(replace(observed, codes=codes)).on_codes(series.digits) for codes in (observed.codes, changed)
    )
    assert after[: state + 1] == pytest.approx(before[: state + 1], abs=1e-4 if method == "neural_ar1" else 1e-12)
    assert issubclass(SYSTEMS[name], WhiteNoise) or np.abs(after - before)[state + 1 :].max() > 1e-3


@pytest.mark.parametrize("method", FAIR)
@pytest.mark.parametrize("codes", [[50] * 30, [0, 99] * 15, [*[15] * 29, 99], list(range(70, 100))])
def test_any_series_gets_a_distribution_at_every_state_and_step(method, codes):
    observed, forecaster = ObservedCodes(np.array(codes), 2, 100), made(method)
    whole = forecaster.each_state(observed).on_codes(2)
    ahead = forecaster.ahead(observed, 3, 4, np.random.default_rng(0)).weights
    assert np.r_[whole, ahead].min() >= 0
    assert np.r_[whole, ahead].sum(axis=1) == pytest.approx(np.ones(33))
    assert forecaster.each_state(observed, first=12).on_codes(2) == pytest.approx(whole[12:])


def test_each_baseline_has_a_look_of_its_own():
    kinds = baselines().values()
    assert len({kind.label for kind in kinds}) == len(kinds)
    for series in ("chains", "values", "data"):
        together = [kind for kind in kinds if series in kind.runs_on or not kind.runs_on]
        assert len({kind.colour for kind in together}) == len(together)


def test_ngrams_by_hand():
    observed = ObservedCodes(np.array([0, 1, 0, 1, 1]), 1, 3)
    assert made("unigram").each_state(observed).on_codes(1)[3, :4] == pytest.approx([3 / 6, 2 / 6, 1 / 6, 0])
    assert made("bigram", prior=0.5).each_state(observed).on_codes(1)[3, :3] == pytest.approx([0.2, 0.6, 0.2])


def test_the_level_ar1_finds_how_sigma_grows_on_gbm():
    series, observed, _ = case("gbm", 200, digits=4)
    found = made("level_ar1").each_state(observed, 100).distribution
    assert np.median(np.abs(np.log(found.sigma / series.law.sigma[100:]))) < 0.15


def test_increments_find_the_law_of_brownian_motion():
    series, observed, _ = case("brownian", 400)
    assert losses(made("increments").each_state(observed), series)["bhattacharyya"][200:].mean() < 0.02


def test_several_lags_see_what_one_state_hides():
    series, observed, _ = case("lorenz", 400)
    methods = ("local_linear", "lagged_neighbours", "parroting", "neighbours")
    *several, one = (losses(made(name).each_state(observed), series)["squared_error"][200:].mean() for name in methods)
    assert max(several) < one / 4
    assert several[0] == min(several)


def test_parroting_repeats_the_sequel_of_a_match_that_one_state_cannot_tell():
    cycle = [20, 50, 80, 50, 30, 60]
    ahead = made("parroting").ahead(
        ObservedCodes(np.array(cycle * 6 + cycle[:2]), 2, 100), 8, 5, np.random.default_rng(0)
    )
    assert ahead.weights.argmax(axis=1).tolist() == (cycle * 2)[2:10]


def test_linear_ar1_learns_a_linear_system():
    series, observed, _ = case("ou", 600)
    found = made("linear_ar1").each_state(observed).distribution
    assert found.mean[-50:] == pytest.approx(series.law.mean[-50:], abs=0.2)
    assert found.sigma[-1] == pytest.approx(series.law.sigma[-1], rel=0.1)


def test_neighbours_predict_what_followed_before():
    assert made("neighbours").each_state(ObservedCodes(np.tile([20, 50, 80], 30), 2, 100)).on_codes(2)[-3:].argmax(
        axis=1
    ).tolist() == [
        20,
        50,
        80,
    ]


def test_the_neural_ar1_learns_the_map_and_the_oracle_stays_below_everything():
    series, observed, knowing = case("noisy_logistic", 500)
    methods = (
        knowing,
        *(each.each_state for each in (made("neural_ar1", per_decade=2), made("neighbours"), made("linear_ar1"))),
    )
    late = [losses(method(observed), series)["bhattacharyya"][320:].mean() for method in methods]
    assert late == sorted(late)
    assert late[1] < 0.1


@pytest.mark.parametrize("name", ["logistic", "lorenz"])
def test_the_oracle_of_a_deterministic_system_is_within_a_bin_and_never_rules_out_the_truth(name):
    series, observed, knowing = case(name, 300)
    found = losses(knowing(observed), series)
    assert found["absolute_error"][1:].mean() < 0.05
    assert found["bhattacharyya"][1:].max() < 5


def test_the_oracles_brownian_prediction_is_the_law_widened_by_rounding():
    series, observed, knowing = case("brownian", 50)
    # The unknown place in the last bin adds a twelfth of a bin squared, and so does binning the prediction.
    assert losses(knowing(observed), series)["sigma"][10] ** 2 == pytest.approx(
        series.law.sigma[10] ** 2 + 0.01 / 6, rel=0.01
    )


def test_the_batch_equals_plain_torch_on_the_raw_pairs():
    observed, lengths, steps = case("noisy_logistic", 60)[1], np.array([12, 31, 59]), 40
    problem, weights = (
        neural.prepare_training_data(observed, lengths),
        [weight.double() for weight in neural.initial_weights(lengths)],
    )
    _, batched = neural.train(problem, weights, steps, patience=8)
    for copy, length in enumerate(lengths):
        copy_weights = [weight[[copy]].clone().requires_grad_() for weight in weights]
        x, held_out = torch.tensor(observed.centres[:length]), torch.arange(length - 1) % 5 == 1
        adam, seen = torch.optim.Adam(copy_weights, neural.LEARNING_RATE, betas=(0.9, 0.99)), []
        while len(seen) < steps and (not seen or len(seen) - 1 - np.argmin(seen) < 8):
            mean, sigma = (rule[0] for rule in neural.predict(copy_weights, x[:-1], problem.least_sigma))
            nll = -torch.distributions.Normal(mean, sigma).log_prob(x[1:]) - np.log(2 * np.pi) / 2
            seen.append(nll[held_out].mean().item())
            adam.zero_grad()
            nll[~held_out].mean().backward()
            adam.step()
        assert batched[copy].item() == pytest.approx(min(seen), abs=1e-7)
