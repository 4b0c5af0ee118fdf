import numpy as np
import pytest

from icldyn.analysis.dynamics.studies.interventions import first_cost, last_cost, time_to_adapt
from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.pdfs import Bins
from icldyn.dynamics.serialisation import grid_edges
from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import SYSTEMS
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.imitation import Predictions, fit_blur, imitate, predictions_of
from icldyn.forecasters.surrogates import surrogates

STATES = 160
KERNELS = {"bandwidth": 0.12, "shape": 1.2, "floor": 0.03, "closeness": 0.3, "lag_weight": 0.4, "memory": 40}
KERNELS |= {"persistence": 0.6, "reach": 0.6, "following": 1}
NGRAMS = {"prior": 0.5, "bigram": 3, "trigram": 0.7, "fourgram": 0.4, "memory": 60}


def by_kernels(codes, k=KERNELS):
    """The fullest surrogate of a series of values, written out plainly."""
    x, axis = np.r_[[codes[0]] * 3, codes] / 10, np.arange(100) / 10

    def kernel(centre, width):
        heights = np.exp(-(np.abs((axis - centre) / width) ** k["shape"]))
        return heights / heights.sum()

    total = np.zeros(100)
    for j in range(3, len(x)):
        distance = np.sqrt(sum(k["lag_weight"] ** (lag - 1) * (x[j - lag] - x[-lag]) ** 2 for lag in (1, 2, 3)))
        total += np.exp(-distance / k["closeness"] - (len(x) - j) / k["memory"]) * kernel(x[j], k["bandwidth"])
    steps = np.abs(np.diff(codes[-31:]))
    reach = k["reach"] * ((steps.sum() / max(len(steps), 1) + 0.5) / 3) ** k["following"]
    mixed = (total / total.sum() + k["persistence"] * kernel(x[-1], reach)) / (1 + k["persistence"])
    return (mixed + k["floor"] / 100) / (1 + k["floor"])


def by_ngrams(codes, k=NGRAMS):
    x, total = [*[codes[0]] * 3, *codes], np.zeros(10)
    for order, odds in enumerate((1, k["bigram"], k["trigram"], k["fourgram"])):
        counts = np.full(4, k["prior"], float)
        for j in range(3, len(x)):
            counts[x[j]] += np.exp(-(len(x) - j) / k["memory"]) * (x[j - order : j] == x[len(x) - order :])
        total[:4] += odds * counts / counts.sum()
    return total / total.sum()


def model_of(system, seed, estimator):
    observed = ObservedCodes.of(serialise(SYSTEMS[system]().simulate(seed), 2, STATES))
    mass = np.array([estimator(observed.codes[: max(state, 1)]) for state in range(STATES)])
    return Predictions(observed, Bins(np.arange(mass.size), np.ones(mass.size, int), observed.digits), mass.ravel())


@pytest.mark.parametrize(("system", "estimator", "known"), [("ou", by_kernels, KERNELS), ("markov", by_ngrams, NGRAMS)])
def test_the_fit_recovers_a_known_estimator(system, estimator, known):
    taught, unseen = (model_of(system, seed, estimator) for seed in (0, 1))
    *simpler, fullest = surrogates(system == "markov").values()
    assert unseen.distance(predictions_of(fullest, known, unseen.observed))[1:].max() < 1e-9

    def held_out(kind):
        settings = imitate(kind, [taught], (STATES // 2, STATES), 80)
        return settings, unseen.distance(predictions_of(kind, settings, unseen.observed))[STATES // 2 :].mean()

    settings, distance = held_out(fullest)
    assert settings == pytest.approx(known, rel=0.1)
    assert all(held_out(kind)[1] > 10 * distance for kind in simpler)


def test_the_blur_that_made_a_model_from_the_truth_is_found():
    series = serialise(SYSTEMS["noisy_logistic"]().simulate(0), 2, STATES)
    mass = on_grid(Gaussian(series.law.mean, np.hypot(series.law.sigma, 0.3)), grid_edges(2))
    model = Predictions(ObservedCodes.of(series), Bins(np.arange(mass.size), np.ones(mass.size, int), 2), mass.ravel())
    assert fit_blur([model], [series.truth], (80, STATES), 80) == pytest.approx(0.3, rel=0.02)


def test_the_time_to_adapt_is_the_half_life_of_an_extra_loss_that_decays():
    control = np.ones((3, 400))
    losses = np.stack([control + 4 * 0.5 ** (np.arange(400) / 25), control], axis=1)
    assert np.exp(time_to_adapt(losses, 30)) == pytest.approx(25, rel=0.01)
    assert np.exp([first_cost(losses, 30), last_cost(losses, 30)]) == pytest.approx([3.75, 1], rel=0.01)
    assert np.isnan(time_to_adapt(losses[:, ::-1], 30))
