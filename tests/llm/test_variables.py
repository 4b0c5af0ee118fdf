"""Several variables in one prompt, against plain forward passes over text."""

from functools import cache

import numpy as np
import pytest
import torch
from support import family_tokenizer, tiny_network

from icldyn import InputError, PromptFormat, extract_pdfs, load_model, sample_paths
from icldyn.llm.joint import joint_law

CODES = np.array([[12, 34, 5], [56, 78, 90], [7, 41, 66]])
NETWORKS = {"llama2": "llama", "qwen": "qwen3", "llama3": "olmo2", "pythia": "gpt_neox"}


@cache
def tiny(kind, further=";|"):
    tokenizer = family_tokenizer(kind, further)
    network = tiny_network(NETWORKS[kind], vocab_size=len(tokenizer), bos_token_id=tokenizer.bos_token_id)
    return load_model(network, tokenizer=tokenizer), network, tokenizer


def plain(kind, text, space=""):
    """The law of the two-digit number after the text."""
    _, network, tokenizer = tiny(kind)

    def choose(start, words):
        first = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        ids = [[first, *tokenizer(start + word, add_special_tokens=False).input_ids] for word in words]
        with torch.no_grad():
            logits = network(torch.tensor([ids[0][:-1]])).logits[0, -1]
        return logits[[each[-1] for each in ids]].double().softmax(-1).numpy()

    if kind == "llama3" and not space:
        return choose(text, [f"{number:02d}" for number in range(100)])
    digits = [space + digit for digit in "0123456789"]
    return np.concatenate([p * choose(text + d, digits) for d, p in zip(digits, choose(text, digits), strict=True)])


@pytest.mark.parametrize(
    ("kind", "prompt_format", "text", "method"),
    [
        ("llama2", "auto", "12,34,05;56,78,90;07,41,66;", "auto"),
        ("llama2", "auto", "12,34,05;56,78,90;07,41,66;", "reference"),
        ("llama3", "auto", "12,34,05;56,78,90;07,41,66;", "auto"),
        ("pythia", "auto", " 1 2, 3 4, 0 5; 5 6, 7 8, 9 0; 0 7, 4 1, 6 6;", "auto"),
        ("qwen", "spaced", " 1 2, 3 4, 0 5; 5 6, 7 8, 9 0; 0 7, 4 1, 6 6;", "auto"),
        ("qwen", PromptFormat("|", "", ".", ";||"), "|12.34.05;||56.78.90;||07.41.66;||", "auto"),
    ],
)
def test_each_variable_is_predicted_from_all_that_stands_before_it(kind, prompt_format, text, method):
    space = " " * (text[0] == " ")
    starts = [place - len(space) for place, letter in enumerate(text) if letter.isdigit()][::2]
    expected = np.reshape([plain(kind, text[:start], space) for start in starts], (3, 3, 100))
    options = {"prompt_format": prompt_format, "method": method}
    pdfs = extract_pdfs(tiny(kind)[0], CODES, 2, 0, **options)
    assert len(pdfs) == 3
    assert pdfs.probabilities() == pytest.approx(expected, abs=2e-5)
    later = extract_pdfs(tiny(kind)[0], CODES, 2, 0, first=1, **options)
    assert later.probabilities(0.5, "density") == pytest.approx(pdfs.probabilities(0.5, "density")[1:], abs=2e-5)


def test_alone_is_each_variable_in_a_prompt_of_its_own_and_full_states_are_whole():
    model = tiny("llama2")[0]
    alone = extract_pdfs(model, CODES, 2, 0.2, view="alone")
    for index, column in enumerate(CODES.T):
        expected = extract_pdfs(model, column, 2, 0.2)
        assert np.array_equal(alone.probabilities()[:, index], expected.probabilities())
        assert np.array_equal(alone.variable(index).outside, expected.outside)
    bins = np.bincount(extract_pdfs(model, CODES, 2, 0.5, full_every=2).bins.state).reshape(3, 3)
    assert (bins == 100).tolist() == [[False] * 3, [True] * 3, [False] * 3]


@pytest.mark.parametrize("kind", ["llama2", "llama3", "pythia"])
def test_the_joint_law_is_the_product_after_every_first_value(kind):
    space, written = " " * (kind == "pythia"), " 1 2, 3 4;" if kind == "pythia" else "12,34;"
    law, first = joint_law(tiny(kind)[0], CODES[:1, :2], 2, "auto", 0), plain(kind, written, space)
    assert law.sum(axis=1) == pytest.approx(first, abs=2e-5)
    for value in ("03", "58", "99"):
        second = plain(kind, written + "".join(space + digit for digit in value) + ",", space)
        assert law[int(value)] / first[int(value)] == pytest.approx(second, abs=1e-4)
    assert np.abs(joint_law(tiny(kind)[0], CODES[:1, :2], 2, "auto", 0.01) - law).sum() / 2 < 0.03


@pytest.mark.parametrize("method", ["auto", "reference"])
def test_the_likeliest_path_is_the_one_that_plain_passes_give(method):
    text, expected = "12,34,05;56,78,90;07,41,66;", []
    for end in ",,;,,;":
        law = plain("llama2", text).reshape(10, 10)
        expected.append(10 * (first := law.sum(axis=1).argmax()) + law[first].argmax())
        text += f"{expected[-1]:02d}{end}"
    drawn = sample_paths(tiny("llama2")[0], CODES, 2, steps=2, paths=2, temperature=0, method=method)
    assert drawn.tolist() == [[expected[:3], expected[3:]]] * 2


def test_each_variable_keeps_to_its_own_bounds():
    drawn = sample_paths(tiny("llama2")[0], CODES, steps=3, paths=20, bounds=lambda last: (last - 1, last + 1))
    steps = np.diff(drawn, axis=1, prepend=np.tile(CODES[-1], (20, 1, 1)))
    assert set(steps.ravel()) == {-1, 0, 1}


@pytest.mark.parametrize(
    ("codes", "further", "message"),
    [
        (np.ones((2, 17), int), ";", "at most 16 variables, not 17"),
        ([[1, 2], [3]], ";", "same number of variables"),
        ([[1, 2], [3, 100]], ";", "state 1 is"),
        (np.ones((57, 3), int), ";", "at most 56 states of 9 tokens"),
        (CODES, "", "has no token for"),
    ],
)
def test_what_cannot_be_read_is_refused(codes, further, message):
    with pytest.raises(InputError, match=message):
        extract_pdfs(tiny("llama2", further)[0], codes)
