"""The claims on a variance that depends on the state, on predictions whose σ is known."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import AXIS, MadeUp, made_up_runs
from scipy import stats

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.dynamics.claims import variance
from icldyn.dynamics.systems import SYSTEMS


def gaussians(sigma):
    """Densities whose σ is this at a temperature of 0.7 on the density."""
    return np.exp(-0.7 * ((AXIS - 5) / sigma[:, None]) ** 2 / 2)


def on_the_map(noise):
    """The predicted σ is the noisy map's true one, blurred by so much in each system."""

    def world(run, t):
        rng = np.random.default_rng([run.seed, len(run.system)])
        values = rng.uniform(size=len(t))
        sigma = 0.1 + 0.6 * np.abs(1 - 2 * np.roll(values, 1))
        predicted = sigma * np.exp(noise[run.system] * rng.uniform(-1, 1, len(t)))
        return {"values": values, "density": gaussians(predicted), "sigma": sigma * (run.system == "noisy_logistic")}

    return world


@pytest.mark.parametrize(("in_control", "verdict"), [(0.1, "fails"), (1.0, "holds")])
def test_a_correlation_counts_only_if_the_map_with_no_noise_has_less(in_control, verdict):
    noise = {"noisy_logistic": 0.4, "logistic": in_control}
    evidence = MadeUp(on_the_map(noise), made_up_runs(5, 300, noise))
    tested, control, excess = variance.follows_truth(evidence, "m", "noisy_logistic")
    assert (tested.verdict, control.decides, excess.verdict) == ("holds", False, verdict)
    assert excess.estimate.value == pytest.approx(tested.estimate.value - control.estimate.value)


@pytest.mark.parametrize(("seeds", "reason"), [(0, "not run"), (3, "3 series, where 5 are needed")])
def test_without_enough_of_its_control_the_claim_is_not_tested(seeds, reason):
    runs = [*made_up_runs(5, 300, ["noisy_logistic"]), *made_up_runs(seeds, 300, ["logistic"])]
    evidence = MadeUp(on_the_map({"noisy_logistic": 0.1, "logistic": 1.0}), runs)
    *_, excess = variance.follows_truth(evidence, "m", "noisy_logistic")
    assert (excess.verdict, excess.note) == ("not tested", f"in its control logistic, {reason}")


@pytest.mark.parametrize("system", variance.CONTROLS)
def test_a_controls_pattern_ranks_states_as_the_tested_systems_true_sigma_does(system):
    values, control = np.random.default_rng(0).uniform(size=50), variance.CONTROLS[system]
    assert (
        np.argsort(control.pattern(values)).tolist() == np.argsort(SYSTEMS[system]().transition(values).sigma).tolist()
    )
    assert np.ptp(SYSTEMS[control.system]().simulate(0).law.sigma[1:]) == 0


def test_the_difference_of_means_has_welchs_interval():
    first, second = np.random.default_rng(0).normal(size=5), np.random.default_rng(1).normal(scale=3, size=12)
    _, *ends = variance.difference_of_means(first, second)
    assert ends == pytest.approx(list(stats.ttest_ind(first, second, equal_var=False).confidence_interval()))


def square_root(run, t):
    """The predicted σ goes as the root of the true one, with a factor for each series, but not under half a bin."""
    true = np.exp(2 * np.sin(t) - 2.5) * 1.2**run.seed
    predicted = np.sqrt(np.maximum(true, 0.05)) * 0.7**run.seed
    return {"values": true, "density": gaussians(predicted), "sigma": true}


def test_the_slope_is_fitted_within_series_and_where_the_digits_resolve_the_truth():
    resolved, everywhere = variance.proportional(
        MadeUp(square_root, made_up_runs(5, 300, ["gbm"], digits=2)), "m", "gbm"
    )
    assert (resolved.estimate.value, resolved.verdict) == (pytest.approx(0.5, abs=0.01), "fails")
    assert everywhere.estimate.value < 0.45


@pytest.mark.parametrize(("name", "system"), [("dyn06", "noisy_logistic"), ("dyn11", "gbm")])
def test_a_figure_prints_the_slope_of_its_claim_at_the_same_temperature(name, system):
    evidence = MadeUp(square_root, made_up_runs(1, 300, [system], losses=""))
    product = catalogue()[name][1]

    def printed(settings):
        (row,) = (row for row in product.build(evidence, settings).rows if row["kind"] == "legend")
        return row["value"]

    claimed = next(variance.proportional(evidence, "m", system)).estimate.value
    assert printed(product.settings) == pytest.approx(claimed)
    assert printed(replace(product.settings, temperature_form="digits")) != pytest.approx(claimed)
