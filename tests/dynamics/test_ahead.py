import numpy as np
import pytest
from scipy import stats

from icldyn.dynamics.ahead import Ahead, cumulative_smape, divergence, valid_steps
from icldyn.dynamics.laws_ahead import law_ahead
from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import SYSTEMS
from icldyn.forecasters.baselines.ngrams import Bigram
from icldyn.forecasters.baselines.oracle import Oracle
from icldyn.forecasters.forecast import ObservedCodes

EDGES = np.linspace(0, 10, 101)


def simulated(name):
    return serialise(SYSTEMS[name]().simulate(0), 2, 200), np.random.default_rng(0)


def test_the_law_of_ornstein_uhlenbeck_k_steps_ahead_is_its_closed_form():
    series, rng = simulated("ou")
    found, decay = law_ahead(SYSTEMS["ou"](), series, 100, 12, rng), 0.9 ** np.arange(1, 13)[:, None]
    law = stats.norm(series.values[99] * decay, 0.8 * np.sqrt(0.2 * (1 - decay**2) / (1 - 0.9**2)))
    assert found.weights.cumsum(axis=1) == pytest.approx(law.cdf(series.scale.invert(EDGES[1:])), abs=0.012)


@pytest.mark.parametrize("name", ["markov", "brownian", "noisy_logistic", "uniform_noise"])
def test_one_step_ahead_is_the_transition_law_and_the_oracle_stays_near_it(name):
    series, rng = simulated(name)
    truth, observed = law_ahead(SYSTEMS[name](), series, 150, 5, rng), ObservedCodes.of(series)
    law = series.law.between(np.linspace(0, 10, 10**series.digits + 1))[150, : observed.symbols]
    assert np.abs(truth.weights[0].cumsum() - law.cumsum()).max() < 0.05
    oracle = Oracle(series, name, {}).ahead(observed.before(150), 5, 32, rng)
    assert divergence(oracle, truth, series.digits, observed.chain).max() < 0.01


@pytest.mark.parametrize(("name", "steps"), [("logistic", 2), ("lorenz", 8)])
def test_the_oracle_follows_a_chaotic_path_for_a_while(name, steps):
    series, rng = simulated(name)
    ahead = Oracle(series, name, {}).ahead(ObservedCodes.of(series).before(150), steps, 32, rng)
    assert ahead.medians(2) == pytest.approx(series.scaled[150 : 150 + steps], abs=0.3)


def test_a_rolled_out_bigram_nears_the_powers_of_the_matrix():
    series = serialise(SYSTEMS["markov"]().simulate(0), 1)
    ahead = Bigram().ahead(ObservedCodes.of(series), 3, 1500, np.random.default_rng(0))
    matrix = series.transition_matrix
    assert ahead.weights[2] == pytest.approx((matrix @ matrix @ matrix)[series.codes[-1]], abs=0.05)


@pytest.mark.parametrize("chain", [False, True])
def test_few_paths_do_not_bias_the_distance(chain):
    rng, ours, theirs = np.random.default_rng(0), *(np.diff(stats.norm(mean, 1).cdf(EDGES)) for mean in (5, 5.3))
    drawn = Ahead.of_paths(rng.choice(100, (8, 20_000), p=ours / ours.sum()), 100)  # as if each trial were a step
    exact = (
        ((ours - theirs) ** 2).sum() if chain else stats.energy_distance(EDGES[1:], EDGES[1:], ours, theirs) ** 2 / 2
    )
    assert divergence(Ahead(ours[None]), Ahead(theirs[None]), 2, chain) == pytest.approx([exact], rel=1e-3)
    assert divergence(drawn, Ahead(theirs[None]), 2, chain).mean() == pytest.approx(exact, abs=0.002)
    assert divergence(Ahead(drawn.weights), Ahead(theirs[None]), 2, chain).mean() > exact + 0.05


def test_valid_prediction_time_by_hand():
    smape = cumulative_smape(np.array([1.0, 3, 1, 1]), np.array([1.0, 2, -1, 1]))
    assert smape == pytest.approx([0, 20, 80, 60])
    assert (valid_steps(smape), valid_steps(smape[:2]), valid_steps(smape[2:])) == (2, 2, 0)
