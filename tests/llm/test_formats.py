"""Prompt formats of a user's own, against plain forward passes over their text."""

import string

import numpy as np
import pytest
import torch
from support import SMOLLM, SMOLLM_REVISION, tiny_network, tiny_tokenizer
from tokenizers import Tokenizer, models
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from icldyn import InputError, PromptFormat, extract_chain_pdfs, extract_pdfs, load_model, sample_paths

LETTERS = string.ascii_uppercase


@pytest.fixture(scope="module")
def characters():
    vocabulary = {word: token for token, word in enumerate(["<s>", *string.printable])}
    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE(vocabulary, [])), bos_token="<s>")


@pytest.fixture(scope="module")
def smollms():
    return AutoTokenizer.from_pretrained(SMOLLM, revision=SMOLLM_REVISION)


def model_for(tokenizer):
    return load_model(tiny_network(vocab_size=len(tokenizer)), tokenizer=tokenizer)


def after(model, tokenizer, text, words):
    """The share of each word among these, after the text."""
    continued = [
        [tokenizer.bos_token_id, *tokenizer(text + word, add_special_tokens=False).input_ids] for word in words
    ]
    assert all(ids[:-1] == continued[0][:-1] for ids in continued)
    with torch.no_grad():
        logits = model.network(torch.tensor([continued[0][:-1]])).logits[0, -1]
    return logits[[ids[-1] for ids in continued]].softmax(-1).numpy()


@pytest.mark.parametrize("method", ["auto", "reference"])
@pytest.mark.parametrize(
    ("fields", "text", "digit"),
    [
        ({"prefix": "Run 12 of 2024: ", "after_state": ";"}, "Run 12 of 2024: 84;20;", "{}"),
        ({"after_state": " mV\n"}, "84 mV\n20 mV\n", "{}"),
        ({"after_state": ""}, "8420", "{}"),
        ({"before_digit": " ", "symbols": LETTERS, "prefix": "x ="}, "x = I E, C A,", " {}"),
    ],
)
def test_values(smollms, method, fields, text, digit):
    model, words = model_for(smollms), [digit.format(each) for each in fields.get("symbols", string.digits)[:10]]
    first = after(model, smollms, text, words)
    expected = np.concatenate(
        [first[place] * after(model, smollms, text + word, words) for place, word in enumerate(words)]
    )
    found = extract_pdfs(model, [84, 20, 36], 2, 0.0, prompt_format=PromptFormat(**fields), method=method)
    assert found.probabilities()[2] == pytest.approx(expected, abs=1e-5)
    assert found.prompt_format == PromptFormat(**fields)


@pytest.mark.parametrize(("n_states", "symbols"), [(3, "xyz"), (3, LETTERS), (10, LETTERS[:10]), (12, LETTERS)])
def test_a_chain_and_its_paths(characters, n_states, symbols):
    model, states, given = model_for(characters), [0, n_states - 1, 1], PromptFormat("Go: ", symbols=symbols)
    expected = after(model, characters, "Go: " + "".join(symbols[state] + "," for state in states), symbols[:n_states])
    found = extract_chain_pdfs(model, [*states, 0], n_states, prompt_format=given)
    assert found.probabilities()[3, :n_states] == pytest.approx(expected, abs=1e-5)
    assert found.probabilities(0.5)[3, :n_states] == pytest.approx(expected**2 / (expected**2).sum(), abs=1e-5)
    paths = sample_paths(model, states, steps=2, paths=3000, n_states=n_states, prompt_format=given)
    assert np.bincount(paths[:, 0], minlength=n_states) / 3000 == pytest.approx(expected, abs=0.03)
    alone = sample_paths(model, states, steps=2, paths=5, n_states=n_states, prompt_format=given, method="reference")
    assert alone.tolist() == paths[:5].tolist()


def test_symbols_may_be_words(smollms):
    model, given = model_for(smollms), PromptFormat("Weather:", " ", after_state="", symbols=["sun", "rain", "fog"])
    expected = after(model, smollms, "Weather: fog sun", [" sun", " rain", " fog"])
    found = extract_chain_pdfs(model, [2, 0, 1], 3, prompt_format=given)
    assert found.probabilities()[2, :3] == pytest.approx(expected, abs=1e-5)


def test_what_a_tokenizer_cannot_keep_apart_is_refused_with_its_tokens(smollms):
    with pytest.raises(InputError, match=r"reads '[A-D]+' as \[.*'[A-D]{2,}'.*before_digit"):
        extract_chain_pdfs(model_for(smollms), [0, 1], 4, prompt_format=PromptFormat(after_state="", symbols="ABCD"))
    with pytest.raises(InputError, match=r"no token for part of .* reads 'Readings:'"):
        extract_pdfs(model_for(tiny_tokenizer()), [84], prompt_format=PromptFormat("Readings: "))


@pytest.mark.parametrize(
    "fields", [{"prefix": 1}, {"symbols": "AAB"}, {"symbols": "A B"}, {"symbols": 123}, {"after_state": None}]
)
def test_a_bad_format_names_its_field(fields):
    with pytest.raises(InputError, match=next(iter(fields))):
        PromptFormat(**fields)
