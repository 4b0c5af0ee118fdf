"""Each rule can give each verdict, on losses made up to deserve it."""

import numpy as np
import pytest

from icldyn.analysis.dynamics import claims as dynamics
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.intervals import Estimate
from icldyn.analysis.table import Trace
from icldyn.analysis.verdicts import Test as Part
from icldyn.analysis.verdicts import judge
from icldyn.dynamics.systems import PAPER_SYSTEMS, SYSTEMS
from icldyn.store.formats import hdf5


@pytest.mark.parametrize(
    ("estimate", "verdict"),
    [
        ((3, 2.5, 3.5), "holds"),
        ((3, 1, 3.5), "inconclusive"),
        ((5, 4.5, 6), "fails"),
        ((1, 0, 1.5), "fails"),
        ((3,), "inconclusive"),
    ],
)
def test_the_whole_interval_decides(estimate, verdict):
    assert Part("", Estimate(*estimate), Trace(""), above=2, below=4).verdict == verdict


def verdict(folder, claim, curves, seeds=5, states=1000, systems=PAPER_SYSTEMS):
    rng, t, runs = np.random.default_rng(0), np.maximum(np.arange(float(states)), 1), []
    for system, size in [*((name, 4 if name == "markov" else None) for name in systems), ("markov", 9), ("markov", 10)]:
        for seed in range(seeds):
            path = f"{system}{size}-{seed}.h5"
            hdf5.write(
                folder / path, "losses", {k: v * rng.uniform(0.9, 1.1, states) for k, v in curves(system, t).items()}
            )
            run = {
                "model": "m",
                "system": system,
                "seed": seed,
                "states": states,
                "digits": 2,
                "refinement": "full",
                "tolerance": 0,
            }
            run |= {"n_states": size, "other_size": size in (9, 10), "losses": path, "baseline_losses": path}
            runs.append(run | {"baselines": {"neural_ar1": ""}})
    return judge([dynamics.CLAIMS[claim - 1]], DynamicsEvidence(folder, runs), ["m"]).rows[0]


def both(curve):
    return {"bhattacharyya": curve, "squared_error": curve}


CASES = [
    (1, lambda _, t: both(t**-0.5), lambda _, t: both(np.exp(-t / 100))),
    (2, lambda s, t: both((t if SYSTEMS[s].stationary else np.minimum(t, 100)) ** -0.5), lambda _, t: both(t**-0.5)),
    (3, lambda _, t: both(t**0), lambda _, t: both(t**-0.3)),
    (4, lambda _, t: {"kurtosis": 3 + 100 / t}, lambda _, t: {"kurtosis": 120 * t**0}),
    (6, *(lambda _, t, k=k: both(t**-0.5) | {"neural_ar1/bhattacharyya": k * t**-0.5} for k in (2, 0.5))),
    (
        7,
        *(lambda _, t, k=k: {"squared_error": 2 + k * np.sin(t), "bhattacharyya": 2 + 0.5 * np.sin(t)} for k in (0, 1)),
    ),
]


@pytest.mark.parametrize(("claim", "true", "false"), CASES)
def test_a_rule_tells_true_from_false(tmp_path, claim, true, false):
    assert (verdict(tmp_path, claim, true)["verdict"], verdict(tmp_path, claim, false)["verdict"]) == ("holds", "fails")


@pytest.mark.parametrize(
    ("scale", "note"), [({"seeds": 4}, "fewer than 5 seeds"), ({"states": 299}, "fewer than 300 states")]
)
def test_too_little_data_is_inconclusive_whatever_it_shows(tmp_path, scale, note):
    for curves in CASES[3][1:]:
        row = verdict(tmp_path, 4, curves, **scale, systems=["brownian"])
        assert (row["verdict"], row["note"]) == ("inconclusive", note)


def test_a_claim_needs_all_its_systems(tmp_path):
    assert verdict(tmp_path, 2, CASES[1][1], systems=["brownian", "markov"])["verdict"] == "inconclusive"
    assert verdict(tmp_path, 4, CASES[3][1], systems=["ou"])["verdict"] == "not tested"
