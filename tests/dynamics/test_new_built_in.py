"""One definition adds a built-in system, and nothing takes it for one of the paper's."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from icldyn import InputError
from icldyn.analysis.dynamics.claims import harder
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.studies.stationarity import stationarity_figure
from icldyn.analysis.product import NoSettings
from icldyn.dynamics.laws import Gaussian, point
from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import PAPER_SYSTEMS, SYSTEMS, Iterated, MarkovChain, System, Trajectory, built_in
from icldyn.figures.palette import COLOURS, OWN_SYSTEMS, colour
from icldyn.forecasters.baselines.oracle import Oracle, has_oracle
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.store.formats.series import write_series


@pytest.fixture(autouse=True)
def further_systems():
    @built_in("test_sine")
    @dataclass(frozen=True)
    class Sine(System):
        title = "Sine"
        deterministic = True

        def draw(self, rng):
            values = np.sin(rng.uniform() + np.arange(self.horizon))
            return Trajectory(values, point(values))

    @built_in("test_ramp")
    @dataclass(frozen=True)
    class Ramp(Iterated):
        title = "Ramp"
        stationary = False

        def first(self, rng):
            return 0.0

        def step(self, x, z):
            return x + 0.5 + z

        def transition(self, x):
            return Gaussian(x + 0.5, np.ones_like(x))

    @built_in("test_chain")
    @dataclass(frozen=True)
    class Chain(MarkovChain):
        title = "Another chain"

    yield
    for name in ("test_sine", "test_ramp", "test_chain"):
        del SYSTEMS[name]


def test_a_name_is_given_once():
    with pytest.raises(ValueError, match="ou is taken by OrnsteinUhlenbeck"):
        built_in("ou")(SYSTEMS["test_ramp"])


def test_a_system_of_an_unknown_kind_has_no_oracle():
    system = SYSTEMS["test_sine"]()
    series = serialise(system.simulate(0), 2, 20)
    assert not has_oracle(system)
    with pytest.raises(InputError, match="no filter for Sine"):
        Oracle(series, "test_sine", {})


def test_each_of_the_papers_systems_has_an_oracle():
    assert all(has_oracle(SYSTEMS[name]()) for name in PAPER_SYSTEMS)


def test_an_iterated_system_gets_its_law_as_its_oracle():
    system = SYSTEMS["test_ramp"](horizon=30)
    series = serialise(system.simulate(0), 3)
    assert has_oracle(system)
    found = (
        Oracle(series, "test_ramp", {"horizon": 30}).each_state(ObservedCodes(series.codes, 3, 1000)).on_codes(3)[1:]
    )
    edges = series.scale.invert(np.linspace(0, 10, 1001))
    exact = np.diff(stats.norm.cdf(edges, loc=series.values[:-1, None] + 0.5))
    # Rounding hides half a bin of the last state, and σ is some 50 bins.
    assert np.abs(found - exact).sum(axis=1).max() < 0.02


def test_asking_for_the_baselines_loads_no_learning_library():
    script = "import sys, icldyn.forecasters.registry as r; r.baselines(); "
    script += "sys.exit(bool({'torch', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_claim_2_is_about_the_papers_systems_alone(tmp_path):
    parts = harder.CLAIMS[1].tests(DynamicsEvidence(tmp_path, []), "m")
    named = [part.quantity.partition(":")[0] for part in parts]
    systems = ["markov", "brownian", "gbm", "noisy_logistic", "logistic", "lorenz", "ou"]
    assert named == [SYSTEMS[system].title for system in (*systems, "gaussian_noise", "uniform_noise")]


def test_only_the_papers_systems_are_said_to_drift(tmp_path):
    runs = []
    for name in ("brownian", "test_ramp", "test_chain"):
        write_series(tmp_path / f"{name}.h5", serialise(SYSTEMS[name]().simulate(0), 2, 40))
        run = {"model": "m", "system": name, "seed": 0, "states": 40, "digits": 2, "refinement": "full", "tolerance": 0}
        runs.append(run | {"series": f"{name}.h5"})
    panels = stationarity_figure(DynamicsEvidence(tmp_path, runs), NoSettings()).layout()["panels"]
    assert [(panel["name"], panel["xlabel"]) for panel in panels] == [
        ("Brownian motion (drifts)", "Value (scaled)"),
        ("Ramp", "Value (scaled)"),
        ("Another chain", "Symbol"),
    ]


# Settings and products are built on import, so only a fresh interpreter can define a system before them.
DEFINED_FIRST = """
from icldyn.dynamics.systems import MarkovChain, built_in

@built_in("other_chain")
class OtherChain(MarkovChain):
    title = "Another chain"

from icldyn.analysis.dynamics.claims.stated import PRODUCTS
from icldyn.analysis.dynamics.claims.harder import PRODUCTS as EXTENDED
from icldyn.config.load import load_config

settings = load_config({"dynamics": {"systems": ["other_chain"], "digits": 3}}).dynamics
assert settings.all_systems == ["other_chain"]
assert settings.digits_of("other_chain") == 1
assert [len(product.needs.systems) for product in PRODUCTS + EXTENDED] == [6, 6, 9, 9]
"""


def test_the_settings_take_a_new_system_and_the_claims_do_not_ask_for_it():
    subprocess.run([sys.executable, "-c", DEFINED_FIRST], check=True)


def test_each_gets_a_colour_that_nothing_else_has():
    colours = {colour(name) for name in ("test_sine", "test_ramp", "test_chain")}
    assert len(colours - {*COLOURS.values(), *OWN_SYSTEMS}) == 3
