"""The parts of a chain's late loss, and the weight of an edited transition, on predictors whose answers are known."""

import numpy as np
import pytest
from captions import unfounded_in
from support import snakemake, tiny_config
from traces import untraced_in

import icldyn
from icldyn.audit.check import Audit
from icldyn.dynamics import floor
from icldyn.dynamics.edits import edit_transition
from icldyn.store.formats import hdf5


def counting(codes, order):
    """Predict each state by what followed its last few symbols, with one more count for each symbol."""
    counts, predictions = {}, []
    for state, symbol in enumerate(codes):
        seen = counts.setdefault(tuple(codes[max(state - order, 0) : state]), np.ones(4))
        predictions.append(seen / seen.sum())
        seen[symbol] += 1
    return np.array(predictions)


def chain(seed, states=1000):
    return icldyn.simulate("markov", seed, states)


def test_bias_and_scatter_add_up_to_the_hellinger_distance_and_each_can_be_alone():
    rng = np.random.default_rng(0)
    present, matrix, other = rng.integers(4, size=4000), rng.dirichlet([3] * 4, 4), rng.dirichlet([3] * 4, 4)
    true = matrix[present]

    def distance(predicted):
        return 1 - np.sqrt(predicted * true).sum(axis=1).mean()

    assert floor.bias_and_scatter(other[present], true, present) == pytest.approx((distance(other[present]), 0))
    unbiased = np.array([rng.dirichlet(300 * row) for row in true])
    bias, scatter = floor.bias_and_scatter(unbiased, true, present)
    assert bias + scatter == pytest.approx(distance(unbiased))
    assert bias < 0.01 * scatter


def test_a_blend_gives_back_its_proportions_and_its_loss():
    series = chain(0)
    unigram, bigram = counting(series.codes, 0)[1:], counting(series.codes, 1)[1:]
    blend, true = 0.3 * unigram + 0.7 * bigram, series.transition_matrix[series.codes[:-1]]
    assert floor.way_to_bigram(blend, unigram, bigram) == pytest.approx(0.7)
    assert floor.blend_distance(0.7, unigram, bigram, true) == pytest.approx(1 - np.sqrt(blend * true).sum(1).mean())


@pytest.mark.parametrize("seed", range(10))
def test_an_edit_changes_one_outcome_of_its_symbol_and_not_how_often_that_symbol_occurs(seed):
    codes = chain(seed, 100).codes
    edited = edit_transition(codes, 4, 50, seed)
    (state,) = np.flatnonzero(edited != codes)
    assert len(set(codes[49:state])) == 1
    assert len({codes[state - 1], codes[state], edited[state]}) == 3


def test_matches_are_counted_back_from_each_state():
    codes = np.array([int(symbol) for symbol in "310320" + "1" + "033320" + "110320" + "23"])
    states, matches = floor.states_after_edit(codes, 6, new_symbol=2)
    assert dict(zip(states.tolist(), matches.tolist(), strict=True)) == {13: 3, 16: 1, 17: 0, 19: 5}


def weights(order, seed):
    """The probability that the edit moves for a counting predictor, at each later state, with the state's match."""
    codes = chain(seed).codes
    edited = edit_transition(codes, 4, 500, seed)
    (state,) = np.flatnonzero(edited != codes)
    states, matches = floor.states_after_edit(codes, state, edited[state])
    before, after = counting(codes, order)[states], counting(edited, order)[states]
    visits = np.cumsum(codes == codes[state - 1])[states - 2]
    return floor.probability_moved(before, after, codes[state], edited[state]), matches, visits


@pytest.mark.parametrize("seed", range(3))
def test_a_bigram_gives_a_transition_one_over_its_count_at_any_match(seed):
    moved, matches, visits = weights(1, seed)
    assert moved == pytest.approx(np.where(matches > 0, 1 / (visits + 4), 0))


def test_a_count_of_longer_contexts_gives_weight_only_to_long_matches():
    moved, matches, _ = map(np.concatenate, zip(*(weights(3, seed) for seed in range(10)), strict=True))
    assert moved[matches >= 3].min() > 0
    assert np.abs(moved[matches < 3]).mean() < 0.05 * moved[matches >= 3].mean()


def test_the_target_reads_each_edited_chain_and_traces_every_number(tiny_folder, tmp_path):
    dynamics = {"systems": ["markov"], "seeds": [0, 1, 2], "states": 120}
    out = tmp_path / "out"
    snakemake(tiny_config(tiny_folder, out, dynamics=dynamics, figures=["floor"]), "figures")
    assert not Audit(out).run().problems
    assert untraced_in(out) == {"figures/floor.csv": {}}
    assert unfounded_in(out) == {"figures/floor.csv": []}

    model, by_hand = icldyn.load_model(tiny_folder), []
    for seed in dynamics["seeds"]:
        codes = chain(seed, 120).codes
        edited = hdf5.read(out / f"edited/tiny/markov4-seed{seed}.h5", "edited")[0]["codes"]
        (at,) = np.flatnonzero(edited != codes)
        before, after = (icldyn.extract_chain_pdfs(model, each, 4).probabilities() for each in (codes, edited))
        gains = (after - before)[:, edited[at]] + (before - after)[:, codes[at]]
        one_matches = [t for t in range(at + 6, 120) if codes[t - 1] == codes[at - 1] and codes[t - 2] != codes[at - 2]]
        by_hand.append(gains[one_matches].mean() / 2)
    results = icldyn.open_results(out)
    values = results.table("floor_measures").set_index(["predictor", "quantity"]).value.sort_index()
    assert values["model", "weight_1"].item() == pytest.approx(np.mean(by_hand), rel=0.01)
    assert values["bayes", "weight_0"].item() == pytest.approx(0, abs=1e-6)
    assert values["bayes", "weight_1"].item() > 0.01
    hellinger = values["model", "bias"].item() + values["model", "scatter"].item()
    losses = np.array([results.run("tiny", "markov", seed).losses.bhattacharyya[60:] for seed in dynamics["seeds"]])
    assert hellinger == pytest.approx(np.mean(1 - np.exp(-losses)), rel=1e-4)
