"""The ladder of trainings: which models it trains, and what its rule says of errors that are made up."""

from dataclasses import asdict

import numpy as np
import pytest
import scipy

from icldyn.analysis.intervals import Estimate
from icldyn.analysis.ode.evidence import STEPS, OdeEvidence
from icldyn.analysis.ode.ladder import COMPARISONS, effect, ladder, ladder_table, outcome, prediction_interval
from icldyn.config.load import load_config
from icldyn.errors import InputError
from icldyn.store.runs import EvaluatedSolver, SuiteResult
from icldyn.study.study import Study

EQUATIONS = 256
USUAL = (2.0, 2.5, 3.2, 4.0, 5.0)  # each seed's error over Euler's
LONGER = {4: 2.2, 16: 0.2}


class MadeUp(OdeEvidence):
    """Each training's errors are a known multiple of Euler's, and ten times that with another equation's context."""

    def __init__(self):
        solvers = {1.0: EvaluatedSolver("euler_explicit", "linear")}
        for seed, factor in enumerate(USUAL):
            solvers[factor] = EvaluatedSolver("gpt2-4l", "linear", 4, seed, training_steps=100)
        for stretch, factor in LONGER.items():
            method, steps = f"gpt2-4l-x{stretch}", 100 * stretch
            solvers[factor] = EvaluatedSolver(method, "linear", 4, 0, training_steps=steps, stretch=stretch)
        suites = {comparison.suite for comparison in COMPARISONS}
        results = [SuiteResult(solver, suite, str(factor)) for factor, solver in solvers.items() for suite in suites]
        super().__init__(None, list(map(asdict, results)))

    def arrays(self, path, kind="errors"):
        rng, factor = np.random.default_rng(0), float(path)
        mse = factor * rng.lognormal(size=(EQUATIONS, len(STEPS)))
        return {"mse": mse, "own": mse, "other": 10 * factor * mse, "parameters": rng.uniform(-4, 4, (EQUATIONS, 6))}


def study(tmp_path, **ode):
    return Study(load_config({"outdir": str(tmp_path), "ode": {"equations": ["linear"], "seeds": [3, 4], **ode}}))


def test_a_rung_is_the_deepest_models_first_seed_trained_as_long_as_length_would_train_it(tmp_path):
    rungs = [each for each in study(tmp_path, ladder=[16, 4]).ode.trainings if each.solver.stretch > 1]
    assert [each.solver.training_steps for each in rungs] == [22_000, 88_000]
    lengthened = {each.label: each.settings for each in study(tmp_path, length=16).ode.trainings}
    assert rungs[-1].settings == lengthened["linear-gpt2-4l-seed3"]


def test_the_rungs_are_in_the_ladders_figure_and_table_alone_and_those_need_them(tmp_path):
    tables = study(tmp_path, ladder=[4]).products.tables
    showing = {stem for stem, table in tables.items() if any("-x4-" in path for path in table.inputs)}
    assert showing == {"figures/ode_ladder", "ode_ladder"}
    with pytest.raises(InputError, match=r"and ode\.ladder"):
        study(tmp_path).products.of_target("ode_ladder")


def test_the_prediction_interval_is_the_textbooks():
    values = np.random.default_rng(0).normal(size=10)
    half = scipy.stats.t.ppf(0.975, 9) * values.std(ddof=1) * np.sqrt(1 + 1 / 10)
    assert prediction_interval(values) == pytest.approx(values.mean() + np.array([0, -half, half]))
    assert effect(prediction_interval(values[:2]), -100) == "not tested"


@pytest.mark.parametrize(
    ("usual", "longer", "expected"),
    [
        (0.5, (0.2, 0.1, 0.3), "still passes"),
        (3, (0.2, 0.1, 0.3), "now passes"),
        (3, (0.9, 0.7, 1.1), "inconclusive"),
        (3, (2, 1.5, 3), "still fails"),
        (0.5, (2, 1.5, 3), "now fails"),
    ],
)
def test_a_longer_training_passes_or_fails_only_with_its_whole_interval(usual, longer, expected):
    assert outcome(usual, Estimate(*longer), 1) == expected


def test_the_table_finds_the_ratios_that_were_put_in():
    rows = ladder_table(MadeUp(), None).frame()
    for comparison in COMPARISONS:
        found = rows[rows.comparison == comparison.title]
        assert list(found.ratio / comparison.bound) == pytest.approx([scipy.stats.gmean(USUAL), *LONGER.values()])
        assert list(found.effect[1:]) == ["within the seeds' spread", "helps"]
        assert list(found.outcome[1:]) == ["still fails", "now passes"]


def test_the_figure_has_a_dot_for_each_training():
    dots = ladder(MadeUp(), None).frame().query("kind == 'points' and panel == @COMPARISONS[0].title")
    assert list(dots.x) == [1] * len(USUAL) + list(LONGER)
    assert list(dots.y) == pytest.approx([*USUAL, *LONGER.values()])
