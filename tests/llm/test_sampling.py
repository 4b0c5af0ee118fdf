import numpy as np
import pytest
import torch
from scipy import stats
from support import family_tokenizer, save_tiny_model

from icldyn import InputError, extract_chain_pdfs, extract_pdfs, load_model, sample_paths

CODES = [84, 20, 36, 70, 15]


@pytest.fixture(scope="module")
def tiny(tiny_folder):
    return load_model(tiny_folder, "cpu")


def fits(drawn, probabilities):
    """The p-value of a chi-squared test, with the rare outcomes pooled."""
    counts, expected = np.bincount(drawn, minlength=len(probabilities)), len(drawn) * probabilities
    common = expected >= 5
    observed, expected = (np.r_[values[common], values[~common].sum()] for values in (counts, expected))
    return stats.chi2.sf(((observed - expected) ** 2 / np.maximum(expected, 1e-9)).sum(), common.sum())


@pytest.mark.parametrize("temperature", [1.0, 0.6])
@pytest.mark.parametrize(
    ("kind", "prompt_format"),
    [("llama2", "paper"), ("qwen", "spaced"), ("llama3", "paper"), ("llama3", "spaced"), ("pythia", "auto")],
)
def test_paths_follow_the_models_own_pdfs_in_every_token_layout(tmp_path, kind, prompt_format, temperature):
    model = load_model(save_tiny_model(tmp_path, tokenizer=family_tokenizer(kind)), "cpu")

    def after(codes):
        return extract_pdfs(model, [*codes, 0], 2, 0.0, prompt_format=prompt_format).probabilities(temperature)[-1]

    paths = sample_paths(model, CODES, 2, 2, 6000, temperature, prompt_format=prompt_format)
    assert fits(paths[:, 0], after(CODES)) > 1e-3
    first = np.bincount(paths[:, 0]).argmax()
    assert fits(paths[paths[:, 0] == first, 1], after([*CODES, first])) > 1e-3
    assert fits(paths[:, 0], after(CODES[:-1])) < 1e-6  # so the test can fail
    options = {"steps": 6, "paths": 5, "temperature": temperature, "prompt_format": prompt_format}
    together, apart = (sample_paths(model, CODES, **options, method=method) for method in ("auto", "reference"))
    assert together.tolist() == apart.tolist()
    assert not model.notices


@pytest.mark.parametrize(
    ("family", "changes", "slow"),
    [("llama", {}, False), ("gpt2", {}, False), ("mistral", {"sliding_window": 20}, False), ("mamba", {}, True)],
)
def test_at_temperature_zero_a_path_is_that_of_plain_forward_passes(tmp_path, family, changes, slow):
    model = load_model(save_tiny_model(tmp_path, family, **changes), "cpu")
    layout = model.tokens.layout(2)
    tokens, digits = layout.encode(np.array(CODES)), []
    for place in range(8):
        digits.append(int(model.network(torch.tensor([tokens])).logits[0, -1, layout.words].argmax()))
        tokens += [layout.words[digits[-1]], *layout.separator * (place % 2)]
    expected = (np.reshape(digits, (4, 2)) @ [10, 1]).tolist()
    assert sample_paths(model, CODES, steps=4, paths=2, temperature=0).tolist() == [expected] * 2
    assert bool(model.notices) == slow


@pytest.mark.parametrize("kind", ["llama2", "llama3"])
def test_paths_keep_to_their_bounds_with_the_models_own_odds_between_them(tmp_path, kind):
    model = load_model(save_tiny_model(tmp_path, tokenizer=family_tokenizer(kind)), "cpu")
    paths = sample_paths(model, CODES, 2, 4, 3000, bounds=lambda last: (np.maximum(last - 3, 11), last + 4))
    steps = np.diff(paths, prepend=CODES[-1])
    assert (steps.min(), steps.max(), paths.min()) == (-3, 4, 11)
    between = extract_pdfs(model, [*CODES, 0], 2, 0.0).probabilities()[-1, 12:20]
    assert fits(paths[:, 0] - 12, between / between.sum()) > 1e-3


def test_a_chain_keeps_to_its_symbols(tiny):
    paths = sample_paths(tiny, [0, 2, 1, 1], steps=3, paths=3000, n_states=3)
    assert paths.max() == 2
    assert fits(paths[:, 0], extract_chain_pdfs(tiny, [0, 2, 1, 1, 0], 3).probabilities()[-1, :3]) > 1e-3


def test_the_seed_decides_and_more_paths_keep_the_first(tiny):
    few, many, other = (sample_paths(tiny, CODES, 3, 4, paths, seed=seed) for paths, seed in ((3, 1), (300, 1), (3, 2)))
    assert few.tolist() == many[:3].tolist() != other.tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": 0}, "steps must be"),
        ({"paths": 2.5}, "paths must be"),
        ({"paths": 10**9}, "at most 100,000"),
        ({"temperature": -1}, "temperature"),
        ({"steps": 200}, "at most 170 states"),
        ({"digits": 1}, "state 0 is 84"),
    ],
)
def test_what_cannot_be_drawn_is_refused(tiny, change, message):
    with pytest.raises(InputError, match=message):
        sample_paths(tiny, CODES, **change)
