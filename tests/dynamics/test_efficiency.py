"""Equivalent contexts, of made-up losses whose answer is known."""

import numpy as np
import pytest
from captions import unfounded
from made_up import MadeUp, any_loss, made_up_runs

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.dynamics.studies.efficiency import BETTER, WORSE, efficiency_figure, efficiency_table
from icldyn.dynamics.equivalent_context import equivalent_contexts
from icldyn.dynamics.fits import bin_context, context_bins
from icldyn.store.formats.tables import from_csv

CONTEXT = np.maximum(np.arange(1000.0), 1)
BINS = context_bins(1, 1000)
CENTRES = np.array([bin_context(*pair) for pair in BINS])


def test_the_ideal_learner_is_its_own_equal():
    ideal = np.outer([1, 2, 4], 1 / (CONTEXT + 5))
    assert equivalent_contexts(ideal, ideal, BINS) == pytest.approx(np.tile(CENTRES, (3, 1)).T)


def test_a_floor_above_one_over_n_limits_the_equivalent_context():
    found = equivalent_contexts(1 / CONTEXT[None] + 0.01, 1 / CONTEXT[None], BINS)
    assert found[1:, 0] == pytest.approx(1 / (1 / CENTRES[1:] + 0.01), rel=0.01)
    assert np.isnan(found[:, 1:]).all()  # one series has no interval


def test_nothing_is_extrapolated_past_either_end_of_the_ideal_learners_curve():
    ideal = np.outer([1, 1.1, 0.9], 1 / CONTEXT)
    worse, better = (equivalent_contexts(factor * ideal, ideal, BINS)[:, 0] for factor in (9, 1 / 9))
    assert (worse == 0).tolist() == (CENTRES < 9).tolist()
    assert np.isinf(better).tolist() == (CENTRES[-1] < 9 * CENTRES).tolist()


def test_a_lucky_dip_in_the_ideal_learners_curve_is_not_taken_for_the_crossing():
    ideal = np.where(CONTEXT == 6, 1 / 110, 1 / CONTEXT)[None]
    assert equivalent_contexts(np.full_like(ideal, 1 / 100), ideal, [(500, 1000)])[0, 0] == pytest.approx(100, rel=0.01)


def test_the_interval_covers_the_truth_and_is_paired():
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        difficulty = rng.lognormal(0, 0.5, (8, 1))  # of each series, for both
        model, ideal = difficulty * rng.gamma(25, 1 / 25, (2, 8, 1))
        found.append(equivalent_contexts(model * np.full(1000, 0.01), ideal / CONTEXT, [(500, 1000)])[0])
    value, lo, hi = np.transpose(found)
    assert ((lo < value) & (value < hi)).all()
    assert 0.9 < np.mean((lo < 100) & (hi > 100)) < 0.99
    assert np.median(hi / lo) < 2  # unpaired, it would be about 3.5


def built(name, factor, seeds=3):
    runs = made_up_runs(seeds, systems=["ou"], baselines={"bayes": ""})
    evidence = MadeUp(lambda _, t: any_loss(factor / t) | {"bayes/bhattacharyya": 1 / t}, runs, noise=0.01)
    product = catalogue()[name][1]
    return product, product.build(evidence, product.settings)


@pytest.mark.parametrize(("factor", "row", "cell", "note"), [(9, 0, "0", WORSE), (1 / 9, -1, "", BETTER)])
def test_the_table_says_where_there_is_no_equivalent_context(factor, row, cell, note):
    rows = from_csv(built("efficiency_table", factor)[1].csv())
    assert list(rows[0])[:6] == ["model", "system", "context", "equivalent_context", "lo", "hi"]
    assert (rows[row]["equivalent_context"], rows[row]["hi"], rows[row]["note"]) == (cell, cell, note)
    assert float(rows[12]["equivalent_context"]) == pytest.approx(float(rows[12]["context"]) / factor, rel=0.03)
    assert not rows[12]["note"]


@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.parametrize("factor", [1 / 9, 9, 1e4])
def test_the_figure_marks_what_is_out_of_range_and_its_words_are_true(factor, seeds):
    product, figure = built("efficiency", factor, seeds)
    rows = from_csv(figure.csv())
    assert unfounded(product.caption, rows, figure.layout()) == []
    dots = [float(row["x"]) for row in rows if row["kind"] == "points"]
    assert dots == pytest.approx([each for each in CENTRES if not 1 <= each / factor <= CENTRES[-1]])
    late = [float(row["value"]) for row in rows if "late loss" in row["text"]]
    assert late == pytest.approx([500 / np.log(2) / 9] if factor == 9 else [], rel=0.03)


def test_the_values_of_a_swept_parameter_and_their_digits_are_never_pooled():
    runs = [
        run | {"model": "m", "digits": digits, "swept": "theta", "swept_value": theta}
        for theta in (2, 4)
        for digits in (2, 3)
        for run in made_up_runs(2, systems=["ou"], model=f"{theta}-{digits}", baselines={"bayes": ""})
    ]
    evidence = MadeUp(lambda run, t: any_loss(run.swept_value * run.digits / t) | {"bayes/bhattacharyya": 1 / t}, runs)
    last = {(row["swept_value"], row["digits"]): row for row in efficiency_table(evidence, None).rows}
    assert {key: row["context"] / row["equivalent_context"] for key, row in last.items()} == pytest.approx(
        {(2, 2): 4, (2, 3): 6, (4, 2): 8, (4, 3): 12}, rel=0.05
    )
    assert efficiency_figure(evidence, None).layout()["panels"][3]["name"] == "Ornstein-Uhlenbeck, theta 4, 3 digits"
