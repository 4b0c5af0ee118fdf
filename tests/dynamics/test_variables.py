"""The truth and the rivals of several variables and of symbols, against closed forms."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from support import ROOT

import icldyn
from icldyn.dynamics.joint_laws import conditionals, joint_truth
from icldyn.store.formats.series import read_series, write_series

OU, MARKOV = ROOT / "examples/ou_variables.py", ROOT / "examples/hidden_markov.py"
PAIR = """
import numpy as np
from scipy import stats
OBSERVED = 2
def simulate(rng, states):
    return rng.standard_normal((states, 3))
def law(past):
    return stats.multivariate_normal([0, 0], [[1, 0], [0, 1]])
"""
COIN = """
SYMBOLS = 2
def simulate(rng, states):
    return rng.uniform(size=states) < 0.2
def law(past):
    return [0.8, 0.2]
"""
pytestmark = pytest.mark.filterwarnings("error:the trajectory")


def test_the_truth_is_the_conditional_normal_law_on_each_variables_own_scale(tmp_path):
    series = icldyn.simulate(OU, 1, 50, pull=0.5, correlation=0.8, horizon=50)
    (x, y), sigma = series.values.T, 0.8 * 0.2**0.5
    means = 0.9 * x[:-1], 0.45 * (x + y)[:-1] + 0.8 * (x[1:] - 0.9 * x[:-1])
    for index, (column, mean, spread) in enumerate(zip((x, y), means, (sigma, 0.6 * sigma), strict=True)):
        edges = column.min() + (np.arange(101) - 15) / 70 * np.ptp(column)
        mass = np.diff(stats.norm.cdf(edges, mean[:, None], spread))
        assert series.truth[1:, index] == pytest.approx(mass / mass.sum(axis=1, keepdims=True), abs=1e-9)
        assert (series.codes[:, index].min(), series.codes[:, index].max()) == (15, 85)

    slopes = 7 / np.ptp(series.values, axis=0)
    centre = 1.5 + slopes * (np.array([0.9 * x[-2], 0.45 * (x + y)[-2]]) - series.values.min(axis=0))
    law = stats.multivariate_normal(centre, sigma**2 * np.array([[1, 0.8], [0.8, 1]]) * np.outer(slopes, slopes))
    grid = np.dstack(np.meshgrid(*[np.arange(0.05, 10, 0.1)] * 2, indexing="ij"))
    write_series(tmp_path / "series.h5", series)
    assert np.abs(joint_truth(read_series(tmp_path / "series.h5"), 49, 100) - law.pdf(grid) / 100).sum() < 0.01


def test_the_conditionals_multiply_to_the_joint_density_and_a_copy_is_a_point():
    rng = np.random.default_rng(0)
    root, mean, value = rng.normal(size=(16, 16)), *rng.normal(size=(2, 1, 16))
    joint = stats.multivariate_normal(mean[0], root @ root.T)
    assert stats.norm(*conditionals(mean, joint.cov[None], value)).logpdf(value).sum() == pytest.approx(
        joint.logpdf(value)
    )
    means, sigmas = conditionals(
        np.zeros((1, 3)), np.array([[[1, 2, 0], [2, 4, 0], [0, 0, 9.0]]]), np.array([[1, 2, 5.0]])
    )
    assert (means.tolist(), sigmas.tolist()) == ([[0, 2, 0]], [[1, 0, 3]])


def test_the_forward_algorithm_is_the_sum_over_hidden_paths():
    series = icldyn.simulate(MARKOV, 0, 6, step=1, horizon=20)

    def chance(symbols):
        return sum(
            np.prod([0.6 if h == s else 0.4 / 3 for h, s in zip(path, symbols, strict=True)])
            * np.prod(np.where(np.diff(path) % 4 == 1, 0.9, 0.1 / 3))
            for path in product(range(4), repeat=len(symbols))
        )

    joint = np.array([chance([*series.codes[:4], symbol]) for symbol in range(4)])
    assert series.truth[4] == pytest.approx(np.r_[joint / joint.sum(), np.zeros(6)])


def test_the_other_examples_follow_their_laws():
    lorenz, built_in = icldyn.simulate(ROOT / "examples/lorenz_xyz.py", states=30), icldyn.simulate("lorenz").system
    assert lorenz.deterministic
    assert lorenz.values[1:] == pytest.approx(built_in.advance(lorenz.values[:-1].T).T)
    cooling = icldyn.simulate(ROOT / "examples/heat.py", states=200, noise=0, horizon=200).values
    assert cooling[-1] / cooling[-2] == pytest.approx([1 - 0.8 * np.sin(np.pi / 12) ** 2] * 5)  # the slowest mode
    assert icldyn.simulate(ROOT / "examples/heat.py", states=30, points=16).truth.shape == (30, 16, 100)
    x = icldyn.simulate(ROOT / "examples/ar2.py", states=300).values
    assert np.linalg.lstsq(np.c_[x[1:-1], x[:-2]], x[2:])[0] == pytest.approx([1.5, -0.9], abs=0.07)


def late(name, series, **options):
    losses = icldyn.score(icldyn.predict(name, series, **options), series)
    return losses[losses.state >= len(series) // 2].filter(["variable", "bhattacharyya"])


def test_joint_rivals_gain_what_the_closed_form_allows_and_never_see_ahead():
    series = icldyn.simulate(OU, 0, 300, correlation=0.9)
    joint, alone = (
        late("vector_ar", series, view=view).groupby("variable").mean().bhattacharyya for view in (None, "alone")
    )
    left = 1 - 0.9**2  # of the second variable's variance
    assert joint.max() < 0.02
    assert alone[1] == pytest.approx(0.9**2 / (4 * (1 + left)) + np.log((1 + left) / (2 * left**0.5)) / 2, rel=0.2)
    assert late("state_neighbours", series).bhattacharyya.mean() < late("neighbours", series).bhattacharyya.mean()
    for name in ("vector_ar", "state_neighbours", "linear_extrapolation"):
        before = icldyn.predict(name, short := series.head(30)).probabilities().reshape(60, 100)
        short.codes[20, 0] += 9  # number 40 of the stream
        after = icldyn.predict(name, short).probabilities().reshape(60, 100)
        assert np.abs(before - after).max(axis=1).nonzero()[0][0] == (42 if name == "linear_extrapolation" else 41)


def test_extrapolation_goes_on_in_a_line():
    series = icldyn.simulate(ROOT / "examples/lorenz_xyz.py", states=20)
    x = (series.codes + 0.5) / 10
    means = icldyn.predict("linear_extrapolation", series).distribution.mean.reshape(20, 3)
    assert means[3:] == pytest.approx(np.clip(2 * x[2:-1] - x[1:-2], 0, 10))


def test_rivals_with_a_longer_memory_find_a_hidden_cycle(tmp_path):
    (tmp_path / "cycle.py").write_text(
        "SYMBOLS = 2\n"
        "def simulate(rng, states): return [t % 3 == 2 for t in range(states)]\n"
        "def law(past): return [len(past) % 3 < 2, len(past) % 3 == 2]\n"
    )
    with pytest.warns(UserWarning, match="ignores its rng"):
        series = icldyn.simulate(tmp_path / "cycle.py", states=120)
    assert late("bigram", series).bhattacharyya.mean() == pytest.approx(np.log(2) / 3, rel=0.05)  # half, twice in three
    for name in ("backoff_ngram", "baum_welch"):
        assert late(name, series).bhattacharyya.mean() < 0.02


def test_a_fit_is_of_the_mean_over_the_variables_that_it_is_given():
    series = icldyn.simulate(OU, 0, 100)
    losses = icldyn.score(icldyn.predict("increments", series), series)
    losses["bhattacharyya"] = np.maximum(losses.state, 1.0) ** -losses.variable
    assert icldyn.fit(losses[losses.variable == 1]).alpha == pytest.approx(-1, abs=0.01)
    assert icldyn.fit(losses[losses.variable == 0]).alpha == pytest.approx(0, abs=1e-9)
    assert -0.1 < icldyn.fit(losses).alpha < -0.01


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (PAIR, "OBSERVED = 2", "OBSERVED = 17", "from 1 to 16"),
        (PAIR.replace("3))", "17))"), "OBSERVED = 2", "OBSERVED = 'all'", "17 variables, and at most 16"),
        (PAIR, "OBSERVED = 2", "OBSERVED = 3", "is of 2 numbers, but 3 variables"),
        (PAIR, "OBSERVED = 2", "", "Set OBSERVED"),
        (PAIR, "OBSERVED = 2", "OBSERVED = SYMBOLS = 2", "both"),
        (PAIR, "(states, 3)", "(3, states)", "1000 rows"),
        (PAIR, "(states, 3))", "(states, 3)) * [1, 0, 1]", "variable 1 is constant"),
        (PAIR, "multivariate_normal(", "norm(", "must be scipy.stats.multivariate_normal"),
        (PAIR, "[[1, 0]", "[[1, 0.5]", "not symmetric"),
        (PAIR, "stats.multivariate_normal(", "(", "must be scipy.stats.multivariate_normal"),
        (COIN, "SYMBOLS = 2", "SYMBOLS = 3", "vector of 3 probabilities"),
        (COIN, "0.8,", "0.9,", "sum to 1"),
        (COIN, "rng.uniform(size=states) < 0.2", "rng.integers(1, 3, states)", "symbols are 0 to 1"),
        (COIN, "SYMBOLS = 2", "", "OBSERVED = 1.*SYMBOLS = 2"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, old, new, message):
    (tmp_path / "mine.py").write_text(text.replace(old, new))
    with pytest.raises(icldyn.InputError, match=message):
        icldyn.simulate(tmp_path / "mine.py")


@pytest.mark.parametrize(
    ("text", "old", "new"), [(PAIR, "0], [0, 1]", "0.95], [0.95, 1]"), (COIN, "0.8, 0.2", "0.2, 0.8")]
)
def test_a_law_that_the_trajectory_does_not_follow_is_noticed(tmp_path, text, old, new):
    (tmp_path / "right.py").write_text(text)
    (tmp_path / "wrong.py").write_text(text.replace(old, new))
    icldyn.simulate(tmp_path / "right.py")
    with pytest.warns(UserWarning, match="does not follow its law"):
        icldyn.simulate(tmp_path / "wrong.py")
