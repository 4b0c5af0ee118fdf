from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import solve_ivp

from icldyn import InputError
from icldyn.dynamics import systems
from icldyn.dynamics.laws import on_grid
from icldyn.dynamics.prompts import prompt_text
from icldyn.dynamics.serialisation import Scale, decode, encode, grid_edges
from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import PAPER_SYSTEMS, SYSTEMS


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_series_depends_only_on_its_seed_and_a_short_one_is_a_prefix(name):
    system = replace(SYSTEMS[name](), horizon=200)
    long, short = serialise(system.simulate(3), 2, 200), serialise(system.simulate(3), 2, 20)
    assert np.array_equal(long.codes[:20], short.codes)
    assert np.array_equal(long.law.mean[:20], short.law.mean)
    assert not np.array_equal(long.values, system.simulate(4).values)
    span = (0, system.n_states - 1) if systems.is_chain(name) else (15, 85)
    assert (long.codes.min(), long.codes.max()) == span


def test_the_papers_systems_keep_their_order_and_the_class_names_that_seed_them():
    assert tuple(name for name in SYSTEMS if name in PAPER_SYSTEMS) == PAPER_SYSTEMS
    assert [(name, SYSTEMS[name].__name__) for name in PAPER_SYSTEMS] == [
        ("markov", "MarkovChain"),
        ("brownian", "BrownianMotion"),
        ("gbm", "GeometricBrownianMotion"),
        ("noisy_logistic", "NoisyLogisticMap"),
        ("logistic", "LogisticMap"),
        ("lorenz", "Lorenz"),
        ("ou", "OrnsteinUhlenbeck"),
        ("gaussian_noise", "GaussianNoise"),
        ("uniform_noise", "UniformNoise"),
    ]


@pytest.mark.parametrize(
    "system",
    [
        systems.BrownianMotion(mu=0.7),
        systems.GeometricBrownianMotion(),
        systems.GeometricBrownianMotion(drift="text"),
        systems.OrnsteinUhlenbeck(),
        systems.NoisyLogisticMap(),
    ],
    ids=repr,
)
@pytest.mark.parametrize("x", [0.1, 0.9])  # away from 0.5, where Eq. 1's linearisation fails
def test_the_law_matches_simulated_steps(system, x):
    steps = [system.step(x, z) for z in np.random.default_rng(0).standard_normal(5000)]
    law = system.transition(np.array([x]))
    assert stats.kstest(steps, stats.norm(law.mean[0], law.sigma[0]).cdf).pvalue > 0.01


@pytest.mark.parametrize("name", ["brownian", "gbm", "ou", "gaussian_noise", "uniform_noise"])
def test_scaled_states_are_uniform_under_their_own_scaled_law(name):
    series = serialise(SYSTEMS[name]().simulate(0), 2)
    value = series.scale.apply(series.values)
    below = [series.law.between(np.array([-1e9, value[t]]))[t, 0] for t in range(1, len(series))]
    assert stats.kstest(below, "uniform").pvalue > 0.01


def test_the_papers_parameters():
    assert systems.BrownianMotion().transition(np.array([1.0])).sigma == pytest.approx(0.8 * 0.2**0.5)
    assert systems.GeometricBrownianMotion().transition(np.array([10.0])).mean == pytest.approx(10 + 0.18 * 0.2)
    assert systems.GeometricBrownianMotion(drift="text").transition(np.array([10.0])).mean == pytest.approx(10.36)
    assert systems.OrnsteinUhlenbeck().transition(np.array([2.0])).mean == pytest.approx(1.8)


def test_a_chain_follows_its_matrix_and_settles_to_its_left_eigenvector():
    chain = systems.MarkovChain(horizon=40_000, n_states=5).simulate(0)
    states, counts = chain.values.astype(int), np.zeros((5, 5))
    np.add.at(counts, (states[:-1], states[1:]), 1)
    assert counts / counts.sum(axis=1, keepdims=True) == pytest.approx(chain.transition_matrix, abs=0.02)
    assert np.bincount(states) / len(states) == pytest.approx(
        systems.stationary_distribution(chain.transition_matrix), abs=0.01
    )
    assert states[0] == 0
    assert np.array_equal(chain.law.probabilities[7], chain.transition_matrix[states[6]])


@pytest.mark.parametrize("name", ["logistic", "lorenz"])
def test_a_deterministic_truth_is_all_in_the_observed_bin(name):
    series = serialise(SYSTEMS[name](horizon=200).simulate(1), 3)
    assert (on_grid(series.law, grid_edges(3))[np.arange(200), series.codes] == 1).all()


def test_lorenz_converges_to_the_equations_solution():
    def flow(_, s):
        return [10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]]

    adaptive = systems.Lorenz(horizon=6, integrator="adaptive").simulate(0).values
    exact = solve_ivp(
        flow, (0, 0.5), [adaptive[0], 2.01, 23.02], t_eval=np.linspace(0, 0.5, 6), rtol=1e-11, atol=1e-11
    ).y[0]
    coarse, fine = (np.abs(systems.Lorenz(horizon=6, substeps=n).simulate(0).values - exact).max() for n in (100, 200))
    assert adaptive == pytest.approx(exact, abs=1e-6)
    assert coarse / fine == pytest.approx(2, rel=0.05)


def test_diverging_draws_are_redrawn_counted_and_bounded():
    drawn = [systems.NoisyLogisticMap().simulate(seed) for seed in range(10)]
    assert all(((trajectory.values > 0) & (trajectory.values < 1)).all() for trajectory in drawn)
    assert 4 < np.mean([trajectory.attempts for trajectory in drawn]) < 40  # about 93% diverge
    assert all((systems.GeometricBrownianMotion().simulate(seed).law.sigma[1:] > 0).all() for seed in range(30))
    with pytest.raises(InputError, match="diverged in all"):
        systems.NoisyLogisticMap(sigma=0.5).simulate(0)


def test_digits_are_truncated():
    scaled = Scale(-1, 1).apply(np.array([-1, 0.9999, 1, 0.03]))
    assert prompt_text(encode(scaled, 2), 2) == "15,84,85,51,"
    assert prompt_text(encode(scaled, 3), 3) == "150,849,850,510,"
    assert decode(np.array([84]), 2) == pytest.approx(8.45)


def test_a_constant_series_is_refused():
    with pytest.raises(InputError, match="constant"):
        Scale.of(np.full(5, 7.0))
