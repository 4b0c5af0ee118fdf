from functools import partial

import numpy as np
import pytest
import torch
from icldyn.forecasters.linear import linear_ar1
from icldyn.forecasters.neighbours import neighbours
from icldyn.forecasters.ngrams import bigram, unigram
from icldyn.forecasters.oracle import has_oracle, oracle

from icldyn.dynamics.losses import Target, score
from icldyn.dynamics.pdfs import Bins
from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import SYSTEMS, WhiteNoise, is_chain
from icldyn.forecasters import neural
from icldyn.forecasters.forecast import Observed

QUICK_NEURAL = partial(neural.neural_ar1, per_decade=4, steps=60, patience=20)


def case(name, states):
    system = SYSTEMS[name](horizon=max(states, 200))
    series = serialise(system.simulate(0), 2, states)
    knowing = partial(oracle, system=system, scale=series.scale, transition_matrix=series.transition_matrix)
    return series, Observed(series.codes, series.digits, system.n_states if is_chain(name) else 100), knowing


def losses(forecast, series):
    cells = len(series) * 10**series.digits
    target = Target(Bins(np.arange(cells), np.ones(cells, int), series.digits), series.truth, series.codes)
    return score(forecast.probabilities(series.digits).ravel(), target)


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("markov", unigram),
        ("markov", bigram),
        *(("noisy_logistic", method) for method in (linear_ar1, neighbours, QUICK_NEURAL)),
    ]
    + [(name, None) for name, kind in SYSTEMS.items() if has_oracle(kind())],
)
@pytest.mark.parametrize("state", [18, 25])  # a neural copy is trained on exactly 18 states
def test_a_prediction_sees_only_the_digits_before_its_state(name, method, state):
    series, observed, knowing = case(name, 40)
    changed = observed.codes.copy()
    changed[state:] = (changed[state:] + observed.symbols // 2) % observed.symbols
    before, after = (
        (method or knowing)(Observed(codes, observed.digits, observed.symbols)).probabilities(series.digits)
        for codes in (observed.codes, changed)
    )
    assert after[: state + 1] == pytest.approx(before[: state + 1], abs=1e-4 if method is QUICK_NEURAL else 1e-12)
    assert issubclass(SYSTEMS[name], WhiteNoise) or np.abs(after - before)[state + 1 :].max() > 1e-3


def test_ngrams_by_hand():
    observed = Observed(np.array([0, 1, 0, 1, 1]), 1, 3)
    assert unigram(observed).probabilities(1)[3, :4] == pytest.approx([3 / 6, 2 / 6, 1 / 6, 0])
    assert bigram(observed, prior=0.5).probabilities(1)[3, :3] == pytest.approx([0.2, 0.6, 0.2])


def test_linear_ar1_learns_a_linear_system():
    series, observed, _ = case("ou", 600)
    found = linear_ar1(observed).distribution
    assert found.mean[-50:] == pytest.approx(series.truth.mean[-50:], abs=0.2)
    assert found.sigma[-1] == pytest.approx(series.truth.sigma[-1], rel=0.1)


def test_neighbours_predict_what_followed_before():
    assert neighbours(Observed(np.tile([20, 50, 80], 30), 2, 100)).probabilities(2)[-3:].argmax(axis=1).tolist() == [
        20,
        50,
        80,
    ]


def test_the_neural_ar1_learns_the_map_and_the_oracle_stays_below_everything():
    series, observed, knowing = case("noisy_logistic", 500)
    methods = (knowing, partial(neural.neural_ar1, per_decade=2), neighbours, linear_ar1)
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
        series.truth.sigma[10] ** 2 + 0.01 / 6, rel=0.01
    )


def test_the_batch_equals_plain_torch_on_the_raw_pairs():
    observed, lengths, steps = case("noisy_logistic", 60)[1], np.array([12, 31, 59]), 40
    problem, weights = neural.pose(observed, lengths), [weight.double() for weight in neural.initial_weights(lengths)]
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
