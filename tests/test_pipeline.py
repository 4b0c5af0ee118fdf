"""simulate, predict, score, fit and plot, against closed forms and plain passes."""

import doctest
import inspect
import re

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from matplotlib.figure import Figure
from scipy import stats
from support import ROOT, tiny_network, tiny_tokenizer

import icldyn
from icldyn import InputError, PromptFormat

WELL = ROOT / "examples/double_well.py"


@pytest.fixture(scope="module")
def model(tiny_folder):
    return icldyn.load_model(tiny_folder)


def test_a_file_takes_parameters_and_its_truth_is_its_law_on_the_bins():
    series = icldyn.simulate(WELL, seed=np.int64(3), states=30, sigma=0.4)
    x = series.values[10]
    law = stats.norm(x + (x - x**3) * 0.1, 0.4 * np.sqrt(0.1))
    assert series.truth[11] == pytest.approx(np.diff(law.cdf(series.scale.invert(np.arange(101) / 10))), abs=1e-6)
    assert icldyn.simulate(str(WELL), 3, 60, sigma=0.4).codes[:30].tolist() == series.codes.tolist()


def test_a_function_of_the_past_is_scored_as_the_closed_form_has_it():
    series = icldyn.simulate("gaussian_noise", states=20, digits=3)
    mean, sigma = series.law.mean[0], series.law.sigma[0]
    np.random.seed(5)  # noqa: NPY002
    losses = icldyn.score(icldyn.predict(lambda past: stats.norm(mean + sigma / 2, sigma), series), series)
    assert losses.bhattacharyya[1:].tolist() == pytest.approx([1 / 32] * 19, rel=0.01)
    assert np.random.random() == np.random.RandomState(5).random()  # noqa: NPY002


def test_a_function_that_keeps_state_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="two predictions from one past"):
        icldyn.predict(lambda past: rng.normal(5, 1, 50), icldyn.simulate("ou", states=20))


def test_a_chain_of_many_symbols_has_the_losses_of_its_counts():
    series = icldyn.simulate("markov", states=80, n_states=12)
    losses, codes = icldyn.score(icldyn.predict("unigram", series, prior=2), series), series.codes
    counted = (np.bincount(codes[:-1], minlength=12) + 2) / (79 + 24)
    row = series.transition_matrix[codes[-2]]
    assert codes.tolist() == series.values.tolist()
    assert losses.bhattacharyya[79] == pytest.approx(-np.log(np.sqrt(counted * row).sum()))
    assert losses.nll[79] == pytest.approx(-np.log(counted[codes[-1]]))
    assert losses.crps.isna().all()


def test_a_fit_and_a_plot_go_by_the_systems_own_loss():
    series = icldyn.simulate("logistic", states=300)
    losses = icldyn.score(icldyn.predict("linear_ar1", series), series)
    frames = [losses.assign(absolute_error=2**seed * (losses.state + 1e-9) ** -0.5, seed=seed) for seed in range(3)]
    found = icldyn.fit(frames)
    assert (found.loss, [found.alpha, found.lo, found.hi]) == ("absolute_error", pytest.approx([-0.5] * 3, abs=0.002))
    assert np.isnan(icldyn.fit(frames[0]).lo)
    given = Figure().subplots()
    assert icldyn.plot({"=mine $": frames}, ax=given) is given
    x, y = given.lines[0].get_data()
    assert y == pytest.approx(7 / 3 * x**-0.5, rel=0.01)
    assert given.get_legend().get_texts()[0].get_text().startswith("=mine $, α = −0.50")
    icldyn.plot({"later": frames}, ax=given)
    assert [text.get_text()[:5] for text in given.get_legend().get_texts()] == ["=mine", "later"]
    assert len({line.get_color() for line in given.get_legend().get_lines()}) == 2


def test_a_vector_of_probabilities_is_not_taken_for_samples():
    chain = icldyn.simulate("markov", states=40)
    counted = icldyn.predict(lambda past: (np.bincount(past, minlength=4) + 1) / (len(past) + 4), chain)
    assert counted.probabilities() == pytest.approx(icldyn.predict("unigram", chain, prior=1).probabilities())
    short = icldyn.predict(lambda past: [0.25, 0.75], chain).probabilities()
    assert short[5, :4] == pytest.approx([0.25, 0.75, 0, 0])
    ramp = np.arange(100) / 4950
    assert icldyn.predict(lambda past: ramp, icldyn.simulate("ou", states=9)).probabilities()[5] == pytest.approx(ramp)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_a_network_in_training_is_measured_by_its_present_weights_and_left_as_it_was(family):
    network, series = tiny_network(family, attention_dropout=0.5).train(), icldyn.simulate("ou", states=12, digits=1)
    network.get_input_embeddings().eval()
    tokenizer, optimiser = tiny_tokenizer(), torch.optim.SGD(network.parameters(), 0.1)
    model = icldyn.load_model(network, network.device, network.dtype, tokenizer=tokenizer)
    ids = torch.tensor([[0, *tokenizer(PromptFormat().text(series.codes)).input_ids]])

    def found():
        kinds = [(weight.dtype, weight.requires_grad) for weight in network.parameters()]
        modes = [module.training for module in network.modules()]
        return modes, kinds, network.config._attn_implementation, torch.get_rng_state().tolist()

    for _ in range(2):
        before = found()
        with torch.autocast("cpu"):
            predicted = icldyn.predict(model, series).probabilities()
        icldyn.sample_paths(model, series.codes, 1, steps=2, paths=2)
        assert found() == before
        plain = network.eval()(ids).logits[0, :-1:2, tokenizer.convert_tokens_to_ids([*"0123456789"])].softmax(-1)
        assert predicted == pytest.approx(plain.detach().numpy(), abs=1e-5)
        network.train()(ids, labels=ids).loss.backward()
        optimiser.step()


def test_long_work_shows_a_bar_that_moves(model, capsys, monkeypatch):
    series, done = icldyn.simulate("ou", states=40), []
    icldyn.extract_pdfs(model, series.codes, chunk_size=100, progress=done.append)
    assert done == sorted(done)
    assert len(set(done)) > 3
    monkeypatch.setattr("icldyn.pipeline.predicting.QUIET_SECONDS", 0)
    for progress in (True, False):
        icldyn.predict(model, series, progress=progress)
        assert ("/40" in capsys.readouterr().err) == progress
    icldyn.predict("neural_ar1", series)
    assert re.search(r"[1-9]\d*/40", capsys.readouterr().err)


OU, CHAIN = icldyn.simulate("ou", states=30), icldyn.simulate("markov", states=30, n_states=12)
LOSSES = icldyn.score(icldyn.predict("linear_ar1", OU), OU)
MISTAKES = {
    "one of markov": lambda _: icldyn.simulate("brownain"),
    "no parameter thta; it has .*theta": lambda _: icldyn.simulate("ou", thta=1),
    "theta must be above 0": lambda _: icldyn.simulate("ou", theta=-1),
    "ou.theta: .*number": lambda _: icldyn.simulate("ou", theta=[1, 2]),
    "Give horizon=2000": lambda _: icldyn.simulate("ou", states=2000),
    "^seed: ": lambda _: icldyn.simulate("ou", seed=-1),
    "^digits: ": lambda _: icldyn.simulate("ou", digits=2.5),
    "no file gone.py": lambda _: icldyn.simulate("gone.py"),
    "takes the parameter beta": lambda _: icldyn.simulate(WELL, beta=1),
    r"icldyn.load_model\('a/b'\)": lambda _: icldyn.predict("a/b", OU),
    "no baseline of a series of values": lambda _: icldyn.predict("bigram", OU),
    "tokenizer=tokenizer": lambda model: icldyn.predict(model.network, OU),
    "icldyn.extract_pdfs": lambda model: icldyn.predict(model, [1, 2, 3]),
    "no setting tolerence": lambda model: icldyn.predict(model, OU, tolerence=0),
    "cannot write a chain of 12 symbols": lambda model: icldyn.predict(model, CHAIN),
    "leave out prompt_format": lambda _: icldyn.predict("linear_ar1", OU, "spaced"),
    "state 1: .*ZeroDivisionError": lambda _: icldyn.predict(lambda past: 1 / 0, OU),
    "the series that they were made from": lambda _: icldyn.score(icldyn.predict("linear_ar1", OU), OU.head(9)),
    "of another series": lambda model: icldyn.score(icldyn.predict(model, OU), icldyn.simulate("ou", 1, states=30)),
    "take a temperature": lambda _: icldyn.predict("linear_ar1", OU).probabilities(0.7),
    "10 probabilities, but 2 digits make 100": lambda _: icldyn.predict(lambda past: np.full(10, 0.1), OU),
    "what icldyn.load_model gives": lambda model: icldyn.sample_paths(model.network, [1, 2]),
    "tolerance must be": lambda model: icldyn.extract_pdfs(model, [1, 2], tolerance="a"),
    "chunk_size must be": lambda model: icldyn.extract_pdfs(model, [1, 2], chunk_size="a"),
    "progress must be": lambda model: icldyn.extract_pdfs(model, [1, 2], progress=True),
    "as tokenizer=": lambda model: icldyn.load_model(model.network, tiny_tokenizer()),
    "path of a results folder": lambda _: icldyn.open_results(None),
    "from 0 to 9, not -1": lambda _: PromptFormat().text([-1], chain=True),
    "a user that does not exist": lambda _: icldyn.simulate("~nobody-here/a.py"),
    "not 'words'": lambda _: icldyn.fit(LOSSES.assign(words="a"), "words"),
    "series must come from": lambda _: icldyn.score(OU, icldyn.predict("linear_ar1", OU)),
    "a list of frames": lambda _: icldyn.fit([]),
    "too few for the fit": lambda _: icldyn.fit(LOSSES[:12]),
    "running from 0": lambda _: icldyn.fit(pd.concat([LOSSES, LOSSES])),
    "loss='bhattacharyya'": lambda _: icldyn.fit(pd.DataFrame(LOSSES.to_dict())),
    "loss must be one of": lambda _: icldyn.fit(LOSSES, "mse"),
    "give each line a name": lambda _: icldyn.plot([LOSSES]),
    "needs tokenizer=": lambda model: icldyn.load_model(model.network),
    "stays on cpu": lambda model: icldyn.load_model(model.network, dtype="float16", tokenizer=tiny_tokenizer()),
    "with its output layer": lambda model: icldyn.load_model(model.network.base_model, tokenizer=tiny_tokenizer()),
    "has 8 tokens": lambda _: icldyn.predict(
        icldyn.load_model(tiny_network(vocab_size=8), tokenizer=tiny_tokenizer()), OU
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named_with_its_mend(model, message):
    with pytest.raises(InputError, match=message):
        MISTAKES[message](model)


@pytest.mark.parametrize(
    "name", [name for name in icldyn.__all__ if inspect.isfunction(getattr(icldyn, name))] + ["PromptFormat"]
)
def test_every_public_function_has_an_example_that_runs(name):
    names = {"icldyn": icldyn, "PromptFormat": PromptFormat, "transformers": transformers}
    example = doctest.DocTestParser().get_doctest(getattr(icldyn, name).__doc__, names, name, None, None)
    assert example.examples
    assert not doctest.DocTestRunner().run(example).failed
