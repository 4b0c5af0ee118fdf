"""Figures at other numbers of seeds and states, and of other systems, than the preset smoke has."""

import numpy as np
import pytest
from captions import unfounded
from made_up import MadeUp, any_loss, made_up_runs
from support import ROOT
from traces import disagreement

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.ode.curves import error_panel, median_curve
from icldyn.analysis.ode.evidence import STEPS, Errors
from icldyn.analysis.table import Figure, Style
from icldyn.config.load import load_config
from icldyn.published.paper import FIGURE_1_SYSTEMS
from icldyn.store.formats.tables import from_csv
from icldyn.store.lineage import sources_of
from icldyn.store.naming import named
from icldyn.study.study import Study

OF_LOSSES = (
    "dyn01",
    "dyn12",
    "dyn18",
    "dyn19",
    "baselines",
    "forms",
    "leaderboard_losses",
    "leaderboard_exponents",
    "sweep",
)


def disagreements(figure, stored):
    record, rows = {"facts": {"layout": figure.layout()}}, from_csv(figure.csv())
    found = (disagreement(named(row, record).value, row["reduction"], sources_of(row), stored) for row in rows)
    return list(filter(None, found))


@pytest.mark.parametrize("name", OF_LOSSES)
@pytest.mark.parametrize(
    ("seeds", "states", "system"), [(1, 100, "ou"), (2, 100, "lorenz"), (3, 300, "noisy_logistic"), (3, 8, "ou")]
)
def test_words_and_numbers_follow_the_run(name, seeds, states, system):
    product = catalogue()[name][1]
    runs = made_up_runs(seeds, states, product.needs.systems or [system], baselines={})
    evidence = MadeUp(lambda _, t: any_loss(t**-0.5), runs)
    figure = product.build(evidence, product.settings)
    assert unfounded(product.caption, from_csv(figure.csv()), figure.layout()) == []
    assert disagreements(figure, lambda file, dataset: evidence.arrays(file)[dataset]) == []


def test_each_training_seed_gives_its_own_quartiles():
    mse, figure = np.random.default_rng(0).lognormal(size=(3, 20, len(STEPS))), Figure()
    median_curve(error_panel(figure, "errors"), "model", Errors(mse, ["0", "1", "2"], "mse"), Style())
    assert figure.shows(kind="band_lo")
    assert disagreements(figure, lambda file, _: mse[int(file)]) == []


@pytest.mark.parametrize("name", ["dyn01", "dyn18"])
@pytest.mark.parametrize(
    ("dynamics", "shown"),
    [
        ({}, FIGURE_1_SYSTEMS),
        ({"systems": ["ou"]}, ["ou"]),
        ({"systems": ["markov", "uniform_noise"]}, ["markov", "uniform_noise"]),
        ({"own_systems": {"well": str(ROOT / "examples/double_well.py")}}, [*FIGURE_1_SYSTEMS, "well"]),
    ],
)
def test_the_scaling_figures_show_the_papers_six_or_whatever_was_run(name, dynamics, shown, tiny_folder, tmp_path):
    changes = dynamics | {"checkpoints": [str(tiny_folder)]}
    study = Study(load_config({"preset": "smoke", "outdir": str(tmp_path), "dynamics": changes}))
    (figure,) = study.products.of_target(name)
    assert {run["system"] for run in figure.evidence["runs"]} == set(shown)
