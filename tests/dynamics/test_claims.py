"""Each rule can give each verdict, on losses and predictions made up to deserve it."""

import re
from dataclasses import asdict

import numpy as np
import pytest
from made_up import AXIS, MadeUp, any_loss, made_up_runs

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.dynamics.claims import harder, stated
from icldyn.analysis.intervals import Estimate
from icldyn.analysis.table import Trace
from icldyn.analysis.verdicts import Test as Part
from icldyn.analysis.verdicts import itemise, judge
from icldyn.dynamics.systems import SYSTEMS
from icldyn.study.departures import departure

PAPERS, OURS = ({claim.number: claim for claim in module.CLAIMS} for module in (stated, harder))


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


def wavy(run, t, k):
    return any_loss(t**-0.5 * np.exp(k * np.sin(3 * np.log(t))))


def late_slope(run, t, k):
    return any_loss((t / 100) ** np.where((t > 100) & (run.system in ("brownian", "gbm")), k, -0.5))


def chain_slope(run, t, k):
    return any_loss((t / 100) ** (k if (run.n_states or 0) >= 9 else -0.5))


def tails(run, t, k):
    """Gaussian at 2, and Laplace at 1, at any temperature."""
    return {"density": np.exp(-(np.abs((AXIS - 5) / 0.7) ** k))}


def best_at(run, t, k):
    return {"density": np.exp(-(((AXIS - 5) / 0.8) ** 2) / 2), "sigma": 0.8 * k**0.5}


def network_worse_by(run, t, k):
    names = (f"{net}/{way}" for net in ("neural_ar1", "authors_network") for way in ("bhattacharyya", "closed_form"))
    return any_loss(t**-0.5) | dict.fromkeys(names, k * t**-0.5)


def swinging(run, t, k):
    return any_loss(2 + k * np.sin(t)) | {"bhattacharyya": 2 + 0.5 * np.sin(t)}


def following(run, t, k):
    """The predicted σ is the true one to the power 1/k. In the controls it has nothing to do with the state."""
    width = 0.5 + 0.25 * np.sin(t)
    values = np.random.default_rng(run.seed).uniform(size=len(t))
    return {"density": np.exp(-(((AXIS - 5) / width[:, None]) ** 2)), "sigma": width**k, "values": values}


def floored(run, t, k):
    return any_loss(t**-0.5 + k)


# A world, and its parameter where the claim is true, where it is false, and for each seed where they disagree.
WORLDS = {
    1: (wavy, 0, 1.5, [0, 0, 0.6, 1, 1.2]),
    2: (late_slope, 0, -0.5, [0.2, -0.3, 0.1, -0.4, -0.1]),
    3: (chain_slope, 0, -0.3, [0.2, -0.3, 0.1, -0.4, -0.1]),
    4: (tails, 2, 1, [2, 2, 1, 1, 1.4]),
    5: (best_at, 0.7, 0.3, [0.5, 0.5, 0.7, 0.7, 0.6]),
    6: (network_worse_by, 2, 0.5, [2, 0.5, 1, 2, 0.5]),
    7: (swinging, 0.1, 1.5, [0.1, 1.5, 0.5, 0.1, 1.5]),
    8: (following, 1, -1, [1, -1, 1, -1, 1]),
    16: (floored, 0, 0.1, [0, 0, 0, 0, 0.15]),
    17: (following, 1, 2, [0.7, 1.5, 1, 0.7, 1.5]),
}
HARDER = {number: number + 8 for number in range(1, 8)}
WORLDS |= {ours: WORLDS[number] for number, ours in HARDER.items()}


def evidence(number, parameters, **scale):
    world, scale = WORLDS[number][0], {"states": 300 if number in (4, 5, 8, 12, 13, 17) else 1000} | scale
    return MadeUp(lambda run, t: world(run, t, parameters[run.seed]), made_up_runs(len(parameters), **scale))


def row(claim, found, model="m"):
    return judge([claim], found, [model], stated.verdict_label).rows[0]


@pytest.mark.parametrize("claim", [*PAPERS.values(), *OURS.values()], ids=lambda claim: claim.tests.__name__)
def test_every_rule_can_give_every_verdict(claim):
    _, true, false, mixed = WORLDS[claim.number]
    found = [row(claim, evidence(claim.number, seeds))["verdict"] for seeds in ([true] * 5, [false] * 5, mixed, [true])]
    assert found == ["holds", "fails", "inconclusive", "not tested"]


@pytest.mark.parametrize(
    ("number", "seeds", "changes", "reason"),
    [
        (4, 4, {}, "4 series, where 5 are needed"),
        (4, 5, {"states": 299}, "299 states, where 300 are needed"),
        (4, 5, {"systems": ["ou"]}, "not run"),
        (4, 5, {"departs": "sigma 0.5"}, "run with sigma 0.5, unlike the paper"),
        (1, 5, {"temperature": 0.7}, "losses at T = 0.7, where the paper's are at 1"),
        (6, 5, {"states": 500}, "500 states, where 1000 are needed"),
        (6, 5, {"baselines": {}}, "the authors' network was not run; see dynamics.baselines.authors_network"),
    ],
)
def test_what_the_data_cannot_decide_is_not_tested_whatever_it_shows(number, seeds, changes, reason):
    for parameter in WORLDS[number][1:3]:
        found = row(PAPERS[number], evidence(number, [parameter] * seeds, **changes))
        assert (found["verdict"], found["note"]) == ("not tested", reason)


def test_a_claim_needs_all_its_systems_to_hold_and_one_to_fail():
    held, failed = (row(PAPERS[2], evidence(2, [k] * 5, systems=["brownian", "markov"])) for k in (0, -0.5))
    assert (held["verdict"], held["parts_held"], failed["verdict"]) == ("not tested", 2, "fails")
    assert held["note"].startswith("Geometric Brownian motion: not run; ")


def test_levelling_off_reads_gbm_at_the_papers_three_digits():
    def world(run, t):
        return late_slope(run, t, -0.5 if (run.system, run.digits) == ("gbm", 2) else 0)

    coarse = list(made_up_runs(5, digits=2))
    fine = [run | {"losses": f"fine{run['seed']}"} for run in made_up_runs(5, systems=["gbm"], repeat=True)]
    found = row(PAPERS[2], MadeUp(world, coarse))
    reason = "Geometric Brownian motion: 2 digits, where the paper has 3"
    assert (found["verdict"], found["note"]) == ("not tested", reason)
    assert row(PAPERS[2], MadeUp(world, coarse + fine))["verdict"] == "holds"


def test_the_authors_fit_of_gbm_takes_only_its_finest_files():
    coarse = list(made_up_runs(3, systems=["gbm", "brownian"], digits=2, origin="file"))
    found = MadeUp(lambda run, t: {}, coarse + [run | {"digits": 3, "repeat": True} for run in coarse])
    digits = [[run.digits for run in found.runs(system, repeats=True)] for system in ("gbm", "brownian")]
    assert digits == [[3, 3, 3], [2, 2, 2, 3, 3, 3]]


def test_levelling_off_comes_with_the_floor_and_the_slope_above_it():
    def world(run, t):
        return any_loss(t**-0.5 + 0.04) | {"oracle/bhattacharyya": np.full_like(t, 0.04)}

    runs = made_up_runs(5, systems=["brownian"], baselines={"oracle": ""})
    _, share, slope = (row["measured"] for row in itemise([PAPERS[2]], MadeUp(world, runs, 0.01), ["m"]).rows[1:4])
    assert (share, slope) == pytest.approx((0.04 / (0.04 + 4 * (1000**0.5 - 500**0.5) / 1000), -0.5), abs=0.01)


def test_a_prediction_in_one_bin_has_no_shape_to_test():
    found = row(
        PAPERS[4],
        MadeUp(lambda run, t: {"density": np.exp(-5 * np.abs(AXIS - 5.05))}, made_up_runs(5, 300, ["brownian"])),
    )
    assert (found["verdict"], found["note"]) == ("not tested", "a typical prediction has 85% of its mass in one bin")


def squared_is_wavy(run, t):
    return any_loss(t**-0.5) | {"squared_error": wavy(run, t, 1.5)["squared_error"]}


def our_network_is_better(run, t):
    return network_worse_by(run, t, 0.5) | {"authors_network/closed_form": 2 * t**-0.5}


@pytest.mark.parametrize(
    ("number", "world"),
    [
        (1, squared_is_wavy),
        (2, lambda run, t: any_loss(t**0) if run.system == "ou" else late_slope(run, t, 0)),
        (3, lambda run, t: any_loss(t**0)),
        (4, lambda run, t: {"density": tails(run, t, 2)["density"] + 1e-3}),
        (5, lambda run, t: best_at(run, t, 0.9 if run.system == "brownian" else 0.7)),
        (6, our_network_is_better),
        (7, lambda run, t: swinging(run, t, 1.5 if run.system == "lorenz" else 0.1)),
    ],
)
def test_what_only_we_added_fails_only_our_version(number, world):
    found = MadeUp(world, made_up_runs(5, states=300 if number in (4, 5) else 1000))
    assert [row(claim, found)["verdict"] for claim in (PAPERS[number], OURS[HARDER[number]])] == ["holds", "fails"]


def test_the_numbers_run_on_and_each_of_ours_names_a_claim_of_the_papers():
    numbers = [claim.number for claim in (*stated.CLAIMS, *harder.CLAIMS)]
    assert numbers == list(range(1, len(numbers) + 1))
    assert all(int(re.match(r"Harder than claim (\d+): ", claim.statement)[1]) in PAPERS for claim in OURS.values())


def test_another_setting_is_shown_and_does_not_decide():
    found = MadeUp(squared_is_wavy, made_up_runs(5))
    verdict, parts = row(PAPERS[1], found), itemise([PAPERS[1]], found, ["m"]).rows
    assert (verdict["parts_held"], verdict["parts_in_all"]) == (8, 8)
    quantity = "Lorenz system: typical factor between the squared error and its fitted power law (1 is a perfect fit)"
    assert f"{quantity} = 2." in verdict["depends"]
    assert {part["decides"] for part in parts if part["verdict"] == "fails"} == {0}


@pytest.mark.parametrize(
    ("model", "readings"),
    [
        ("published-llama2-13b", ["reproduced", "not reproduced"]),
        ("SmolLM2-135M", ["carries over", "does not carry over"]),
    ],
)
def test_only_the_papers_model_can_reproduce_it(model, readings):
    assert [row(PAPERS[6], evidence(6, [k] * 5, model=model), model)["reading"] for k in (2, 0.5)] == readings


def test_parameters_that_are_not_the_papers_are_named():
    lorenz = asdict(SYSTEMS["lorenz"]())
    assert departure("lorenz", lorenz | {"dt": 100 / 999, "integrator": "adaptive", "horizon": 2000}) == ""
    assert departure("lorenz", lorenz | {"dt": 100 / 299}) == "dt 0.334"
    assert departure("markov", {"n_states": 6}) == "n_states 6"


def test_each_claims_evidence_is_a_product():
    every = [*PAPERS.values(), *OURS.values()]
    assert {name for claim in every for name in claim.figures} <= catalogue().keys()
