"""A user's ``bayes(past)``, from Python."""

import numpy as np
import pytest
from scipy import stats
from support import ROOT

import icldyn
from icldyn import InputError

# Noise far from the scaled axis, beside a hidden variable.
NOISE = """
import numpy as np
from scipy import stats
def simulate(rng, states, level=5e6):
    return np.column_stack([rng.normal(level, 3e4, states), np.arange(states)])
def law(past, level=5e6):
    return stats.norm(level, 3e4)
"""
STUDENT = """
def bayes(past):
    assert past.ndim == 1
    if len(past) > 1:
        return stats.t(len(past) - 1, past.mean(), past.std(ddof=1) * np.sqrt(1 + 1 / len(past)))
"""
DIE = """
import numpy as np
SYMBOLS = 3
def simulate(rng, states):
    return rng.integers(3, size=(states, 2))
def law(past):
    return np.ones(3) / 3
"""
PAIR = """
import numpy as np
from scipy import stats
OBSERVED = 2
SHAPE = np.array([[1, 60], [60, 1e4]])
def simulate(rng, states):
    return np.column_stack([rng.multivariate_normal([0, 500], SHAPE, states), np.arange(states)])
def law(past):
    return stats.multivariate_normal([0, 500], SHAPE)
"""
COUNTS = """
from scipy import stats
OBSERVED = 1
def simulate(rng, states):
    return rng.integers(8, size=states)
def law(past):
    return stats.randint(0, 8)
bayes = law
"""


def simulated(folder, text, states=30, **parameters):
    (folder / "system.py").write_text(text)
    return icldyn.simulate(folder / "system.py", states=states, **parameters)


def predicted(series):
    return icldyn.predict("bayes", series).probabilities()


def test_it_sees_the_rounded_observed_values_in_its_own_units(tmp_path):
    """The same posterior on the scaled axis, from the digits alone, is then the same prediction."""
    series = simulated(tmp_path, NOISE + STUDENT, level=-7e6)
    found, centres = predicted(series), (series.codes + 0.5) / 10
    assert found[:2] == pytest.approx(np.full((2, 100), 0.01))
    for state in (2, 9, 29):
        past = centres[:state]
        law = stats.t(state - 1, past.mean(), past.std(ddof=1) * np.sqrt(1 + 1 / state))
        mass = np.diff(law.cdf(np.linspace(0, 10, 101)))
        assert found[state] == pytest.approx(mass / mass.sum(), abs=1e-9)


def test_it_gets_the_parameters_that_it_names_and_no_others(tmp_path):
    series = simulated(tmp_path, NOISE + "def bayes(past, guess=0):\n    return guess", level=5e6, guess=5.01e6)
    assert predicted(series)[1:].argmax(axis=1).tolist() == [int(10 * series.scale.apply(5.01e6))] * 29
    with pytest.raises(InputError, match=r"neither simulate nor law nor bayes in .* takes the parameter guest"):
        icldyn.simulate(tmp_path / "system.py", guest=1)


@pytest.mark.parametrize("answer", ["stats.t(1, past[-1], 0.0)", "stats.norm(loc=past[-1], scale=0)", "past[-1:]"])
def test_a_prediction_with_no_spread_is_a_point(tmp_path, answer):
    series = simulated(tmp_path, NOISE + f"def bayes(past):\n    return {answer}")
    assert predicted(series)[np.arange(1, 30), series.codes[:-1]].tolist() == [1] * 29


def test_atoms_on_the_edges_of_bins_fall_where_the_truths_do(tmp_path):
    series = simulated(tmp_path, COUNTS)
    assert predicted(series)[1:] == pytest.approx(series.truth[1:])


def test_symbols_come_as_integers_without_the_hidden_ones(tmp_path):
    series = simulated(
        tmp_path, DIE + "def bayes(past):\n    return (np.bincount(past, minlength=3) + 1) / (len(past) + 3)"
    )
    assert predicted(series) == pytest.approx(icldyn.predict("unigram", series).probabilities())


@pytest.mark.parametrize(
    "law", ["multivariate_normal(past.mean(axis=0), SHAPE)", "multivariate_t(past.mean(axis=0), SHAPE, 3)"]
)
def test_of_several_variables_each_is_predicted_given_those_before_it(tmp_path, law):
    """The reference sums the joint density over a fine grid."""
    series = simulated(tmp_path, PAIR + f"def bayes(past):\n    return stats.{law}")
    found, rounded = predicted(series), series.scale.invert((series.codes + 0.5) / 10)
    names = {"past": rounded[:20], "stats": stats, "SHAPE": np.array([[1, 60], [60, 1e4]])}
    joint = eval(f"stats.{law}", names)
    first, second = series.scale.invert((np.arange(2000)[:, None] + 0.5) / 200).T
    conditional = joint.pdf(np.column_stack([np.full(2000, rounded[20, 0]), second]))
    wide = 500 + 100 * np.sinh(np.linspace(-9, 9, 601))
    marginal = joint.pdf(np.stack(np.meshgrid(first, wide, indexing="ij"), axis=-1)) @ np.gradient(wide)
    for variable, density in enumerate((marginal, conditional)):
        assert found[20, variable] == pytest.approx(density.reshape(100, -1).sum(axis=1) / density.sum(), abs=1e-6)
    with pytest.raises(InputError, match="together; leave out view"):
        icldyn.predict("bayes", series, view="alone")


def test_the_example_is_the_integral_over_its_parameters():
    series = icldyn.simulate(ROOT / "examples/ar2.py", states=31)
    x, edges = series.scale.invert((series.codes[:30] + 0.5) / 10), series.scale.invert(np.linspace(0, 10, 101))
    grids = np.meshgrid(np.linspace(0.2, 2.6, 71), np.linspace(-2, 0.4, 71), np.geomspace(0.3, 4, 31))
    a, b, sigma = (grid.ravel() for grid in grids)
    log_likelihood = stats.norm.logpdf(x[2:, None], a * x[1:-1, None] + b * x[:-2, None], sigma).sum(axis=0)
    posterior = np.exp(log_likelihood - log_likelihood.max())
    kept = posterior > 1e-9
    mass = np.diff(stats.norm.cdf(edges[:, None], (a * x[-1] + b * x[-2])[kept], sigma[kept]) @ posterior[kept])
    assert predicted(series)[30] == pytest.approx(mass / mass.sum(), abs=1e-5)


@pytest.mark.parametrize(
    ("system", "body", "message"),
    [
        (NOISE, None, r"system\.py has no ideal learner; define bayes\(past\)"),
        (NOISE, "return past[24]", r"state 1: .*system\.py, line 9: IndexError"),
        (NOISE, "return 'wide'", "state 1: bayes must give a SciPy distribution"),
        (NOISE, "return stats.norm(past[-1], -1)", "CDF is not valid"),
        (NOISE, "return stats.norm(1e12, 1)", r"far off the axis, which runs from 4\.\d+e\+06 to 5\.\d+e\+06"),
        (NOISE, "return np.random.default_rng().normal(past[-1], 3e4, 99)", "two predictions for one past"),
        (DIE, "return [1, 1, 1]", "3 probabilities that sum to 1"),
        (PAIR, "return stats.norm(0, 1)", "multivariate_normal.*multivariate_t"),
        (PAIR, "return stats.multivariate_t([0, 0, 0])", "is of 3 numbers, but 2 variables are observed"),
    ],
    ids=range(9),
)
def test_a_missing_or_faulty_one_is_refused(tmp_path, system, body, message):
    series = simulated(tmp_path, system + (f"def bayes(past):\n    {body}" if body else ""))
    with pytest.raises(InputError, match=message):
        predicted(series)
