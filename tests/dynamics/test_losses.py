import numpy as np
import pytest
from scipy import stats

from icldyn import HierarchyPDF, InputError
from icldyn.dynamics.laws import Gaussian, Uniform, on_grid, point
from icldyn.dynamics.losses import Target, closed_form, score, unresolved
from icldyn.dynamics.pdfs import Bins, log_softmax
from icldyn.dynamics.refinement import Refinement
from icldyn.dynamics.serialisation import grid_edges


def mixed_bins():
    """Three digits from 3 to 7, two from 2 to 3 and 7 to 8, and one elsewhere."""
    size = np.r_[[100] * 2, [10] * 10, [1] * 400, [10] * 10, [100] * 2]
    return Bins(np.cumsum(size) - size, size, 3)


def gaussian(mean, sigma):
    return Gaussian(np.array([mean]), np.array([sigma]))


def scored(predicted, truth, code=500):
    bins = mixed_bins()
    found = score(bins.gather(on_grid(predicted, grid_edges(3))), Target(bins, truth, np.array([code])))
    return {name: value[0] for name, value in found.items()}


@pytest.mark.parametrize("seed", range(5))
def test_two_gaussians_against_closed_forms(seed):
    rng = np.random.default_rng(seed)
    (m, n), (s, t) = rng.uniform(4.7, 5.3, 2), rng.uniform(0.2, 0.35, 2)
    found, z = scored(gaussian(m, s), gaussian(n, t)), (5.005 - m) / s
    expected = {
        "bhattacharyya": (m - n) ** 2 / (4 * (s**2 + t**2)) + np.log((s**2 + t**2) / (2 * s * t)) / 2,
        "kl": np.log(s / t) + (t**2 + (m - n) ** 2) / (2 * s**2) - 0.5,
        "squared_error": (m - n) ** 2,
        "absolute_error": abs(m - n),
        "nll": -stats.norm(m, s).logpdf(5.005),
        "crps": s * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5),
        "mean": m,
        "sigma": s,
        "kurtosis": 3,
    }
    assert found == pytest.approx(expected, rel=1e-3, abs=2e-4)
    assert closed_form(gaussian(m, s), gaussian(n, t))[0] == pytest.approx(found["bhattacharyya"], rel=1e-3, abs=2e-4)


def test_a_uniform_prediction_has_the_same_moments_on_bins_of_any_width():
    found = scored(Uniform(np.array([5.0]), np.array([10 / 12**0.5])), point(np.array([0.42])), code=42)
    assert (found["sigma"], found["kurtosis"]) == pytest.approx((10 / 12**0.5, 1.8), rel=1e-5)
    assert found["nll"] == pytest.approx(np.log(10))
    assert found["bhattacharyya"] == pytest.approx(-np.log(0.1) / 2)  # Eq. 5, corrected: the bin holds a tenth


def test_far_tails_keep_their_precision_and_losses_stay_finite():
    tail = gaussian(5.0, 0.1).between(np.array([6.0, 6.1]))[0, 0]
    assert tail == pytest.approx(stats.norm.sf(10) - stats.norm.sf(11), rel=1e-9)
    assert np.isfinite(scored(point(np.array([3.5])), point(np.array([6.5])))["bhattacharyya"])


def test_a_true_sigma_under_half_a_bin_is_flagged():
    law = Gaussian(np.full(3, 5.0), np.array([0, 0.049, 0.051]))
    assert unresolved(law, 2).tolist() == [False, True, False]
    assert not unresolved(law, 3).any()


def random_tree(rule, digits=3, states=6, codes=None):
    rng = np.random.default_rng(0)
    table = [log_softmax(3 * rng.standard_normal((states * 10**depth, 10))) for depth in range(digits)]
    codes = np.zeros(states, int) if codes is None else codes
    levels = rule.grow(np.arange(states), codes, digits, lambda depth, nodes: table[depth][nodes])
    return HierarchyPDF(*zip(*levels, strict=True)), table


def test_temperature_acts_on_each_digit_or_on_the_density():
    pdfs, (first, second) = random_tree(Refinement(tolerance=0), digits=2)
    expected = np.exp(log_softmax(first / 0.5))[:, :, None] * np.exp(log_softmax(second / 0.5)).reshape(6, 10, 10)
    assert pdfs.probabilities(0.5) == pytest.approx(expected.reshape(6, 100))
    mixed = random_tree(Refinement(tolerance=0.1))[0]
    squared = mixed.probabilities() ** 2
    assert mixed.probabilities(0.5, "density") == pytest.approx(squared / squared.sum(axis=1, keepdims=True))
    assert mixed.probabilities(1e-3).sum(axis=1) == pytest.approx(1)
    with pytest.raises(InputError, match="temperature"):
        pdfs.probabilities(0)


@pytest.mark.parametrize("digits", [2, 3, 4])
@pytest.mark.parametrize("tolerance", [0.001, 0.05, 0.9])
def test_refinement_by_mass_keeps_its_tolerance_and_ignores_the_observed_value(digits, tolerance):
    pdfs, full = (random_tree(Refinement(tolerance=allowed), digits)[0] for allowed in (tolerance, 0))
    coarse = pdfs.bins.total(pdfs.mass() * (pdfs.bins.size > 1))
    assert 0 < coarse.max() <= tolerance
    assert (np.abs(pdfs.probabilities() - full.probabilities()).sum(axis=1) / 2 <= coarse + 1e-12).all()
    other = random_tree(Refinement(tolerance=tolerance), digits, codes=np.arange(6) * 17)[0]
    assert np.array_equal(pdfs.nodes[-1], other.nodes[-1])


def test_neighbour_mode_and_fully_refined_states():
    pdfs = random_tree(Refinement("neighbour", full_every=3), states=3, codes=np.array([409, 5, 0]))[0]
    assert pdfs.nodes[1].tolist() == [3, 4, 5, 10, 11, *range(20, 30)]
    assert pdfs.nodes[2].tolist() == [39, 40, 41, 100, 101, *range(200, 300)]
