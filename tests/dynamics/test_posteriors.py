"""The built-in ideal learners, each against an integration over its parameters that shares no code with it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import icldyn
from icldyn.errors import InputError
from icldyn.forecasters.baselines.bayes import Bayes
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.posteriors import POSTERIORS, next_symbol


def over_the_cube(counts, nodes=150):
    """The posterior mean of u / sum(u), by a product rule over the simulator's own uniforms."""
    points, weights = np.polynomial.legendre.leggauss(nodes)
    uniforms = np.array(np.meshgrid(*[(points + 1) / 2] * len(counts))).reshape(len(counts), -1)
    volumes = np.prod(np.meshgrid(*[weights] * len(counts)), axis=0).ravel()
    rows = uniforms / uniforms.sum(axis=0)
    log_likelihood = np.asarray(counts) @ np.log(rows)
    posterior = volumes * np.exp(log_likelihood - log_likelihood.max())
    return rows @ posterior / posterior.sum()


@pytest.mark.parametrize("counts", [(0, 0), (1, 0), (7, 3), (40, 0), (300, 500), (0, 0, 1), (5, 2, 0), (60, 55, 9)])
def test_a_row_of_a_chain_is_the_integral_over_the_simulators_uniforms(counts):
    assert next_symbol(np.array(counts)) == pytest.approx(over_the_cube(counts, 600 // len(counts) // 2), rel=1e-5)


@pytest.mark.parametrize("symbols", [4, 10])
def test_a_chains_predictions_are_those_of_the_simulators_rows_weighted_by_their_likelihood(symbols):
    series = icldyn.simulate("markov", seed=1, states=60, n_states=symbols)
    found, codes = icldyn.predict("bayes", series).probabilities(), series.codes
    uniforms = np.random.default_rng(0).uniform(size=(400_000, symbols))
    rows = uniforms / uniforms.sum(axis=1, keepdims=True)
    for state in (1, 12, 35, 59):
        followed = [codes[t + 1] for t in range(state - 1) if codes[t] == codes[state - 1]]
        likelihood = rows[:, followed].prod(axis=1)
        assert found[state, :symbols] == pytest.approx(likelihood @ rows / likelihood.sum(), abs=1.5e-3)
    assert not found[:, symbols:].any()
    assert np.abs(found - icldyn.predict("bigram", series).probabilities()).max() > 0.03  # the flat Dirichlet's


@pytest.mark.parametrize("symbols", [2, 10, 100])
@pytest.mark.parametrize("total", [1, 150, 10**6])
def test_the_order_of_two_symbols_does_not_change_their_probability(symbols, total):
    """That holds of the predictions of any one prior, and fails if the quadrature is off for some counts."""
    rng = np.random.default_rng(0)
    for counts in (total * np.eye(symbols, dtype=int)[0], rng.multinomial(total, rng.dirichlet(np.ones(symbols)))):
        first, second = np.eye(symbols, dtype=int)[:2]
        one_way = next_symbol(counts)[0] * next_symbol(counts + first)[1]
        assert one_way > 0
        assert one_way == pytest.approx(next_symbol(counts)[1] * next_symbol(counts + second)[0], rel=1e-6)


def test_a_chains_late_loss_is_that_of_counting_its_free_parameters():
    """Each of the k(k − 1) parameters costs 1/8n of Bhattacharyya distance."""
    chains = [icldyn.simulate("markov", seed, states=700) for seed in range(16)]
    losses = np.mean([icldyn.score(icldyn.predict("bayes", chain), chain).bhattacharyya for chain in chains], axis=0)
    assert np.mean((losses * np.arange(700))[200:]) == pytest.approx(4 * 3 / 8, rel=0.2)


def over_a_grid(system, values, edges):
    """Weight each Gaussian on a grid of the family's parameters by its likelihood. The grid is even in log σ."""
    before, after = values[:-1], values[1:]
    slopes = {"gaussian_noise": [0.0], "brownian": [1.0], "ou": np.linspace(-1.6, 2.6, 61)}[system]
    if system == "gaussian_noise":
        before, after = np.zeros(len(values)), values
    centre, rough = before.mean(), np.std(after - np.mean(slopes) * before)
    levels = after.mean() + rough * np.linspace(-3, 3, 61)
    slope, level, sigma = (each.ravel() for each in np.meshgrid(slopes, levels, rough * np.geomspace(0.15, 6, 31)))
    log_likelihood = stats.norm.logpdf(after[:, None], level + slope * (before[:, None] - centre), sigma).sum(axis=0)
    posterior = np.exp(log_likelihood - log_likelihood.max())
    kept = posterior > 1e-9
    means = level[kept] + slope[kept] * (values[-1] - centre)
    mass = np.diff(stats.norm.cdf(edges[:, None], means, sigma[kept]) @ posterior[kept])
    return mass / mass.sum()


@pytest.mark.parametrize("system", ["gaussian_noise", "brownian", "ou"])
@pytest.mark.parametrize("state", [12, 30])
def test_a_gaussian_family_is_the_integral_over_its_parameters(system, state):
    series = icldyn.simulate(system, seed=2, states=31)
    expected = over_a_grid(system, (series.codes[:state] + 0.5) / 10, np.linspace(0, 10, 101))
    assert icldyn.predict("bayes", series).probabilities()[state] == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize(("system", "first_proper"), [("gaussian_noise", 2), ("brownian", 3), ("ou", 4)])
def test_while_the_posterior_is_improper_every_code_is_as_likely(system, first_proper):
    found = icldyn.predict("bayes", icldyn.simulate(system, states=10)).probabilities()
    assert (np.ptp(found, axis=1) > 0).tolist() == [state >= first_proper for state in range(10)]


@pytest.mark.parametrize("system", ["gaussian_noise", "brownian", "ou"])
@pytest.mark.parametrize("codes", [[50] * 30, [0, 99] * 15, [*[15] * 29, 99], list(range(70, 100))])
def test_values_that_fit_exactly_still_give_a_distribution(system, codes):
    found = Bayes(None, system).each_state(ObservedCodes(np.array(codes), 2, 100)).on_codes(2)
    assert found.min() > 0
    assert found.sum(axis=1) == pytest.approx(np.ones(30))


@pytest.mark.parametrize("system", POSTERIORS)
def test_it_reads_the_earlier_digits_and_neither_the_parameters_nor_the_values(system):
    series = icldyn.simulate(system, seed=0, states=40)
    other = icldyn.simulate(system, seed=1, states=40, **{"sigma": 5.0} if system in ("brownian", "ou") else {})
    spliced = replace(other, codes=np.r_[series.codes[:25], other.codes[25:]])
    expected, found = (icldyn.predict("bayes", each).probabilities() for each in (series, spliced))
    assert np.array_equal(found[:26], expected[:26])
    assert not np.allclose(found[26:], expected[26:])


@pytest.mark.parametrize("system", ["gbm", "noisy_logistic", "logistic", "lorenz", "uniform_noise"])
def test_a_system_without_an_ideal_learner_is_refused(system):
    with pytest.raises(InputError, match=f"{system} has no ideal learner.* markov, brownian, ou, gaussian_noise"):
        icldyn.predict("bayes", icldyn.simulate(system, states=10, horizon=20))
