"""Every token layout and prompt format, against plain forward passes over text."""

import itertools
import logging

import numpy as np
import pytest
import torch
from support import GPT2, GPT2_REVISION, SMOLLM, SMOLLM_REVISION, family_tokenizer, save_tiny_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from icldyn import InputError, extract_chain_pdfs, extract_pdfs, load_model

CODES = [150, 362, 850]
NETWORKS = {"llama2": "llama", "qwen": "qwen3", "llama3": "olmo2", "pythia": "gpt_neox"}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("families")
    return {
        kind: save_tiny_model(root / kind, network, tokenizer=family_tokenizer(kind))
        for kind, network in NETWORKS.items()
    }


class Plain:
    """Asks the network for one continuation at a time, through the tokenizer alone."""

    def __init__(self, folder, **options):
        self.network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, **options)
        self.tokenizer = AutoTokenizer.from_pretrained(folder, **options)

    def encode(self, text):
        first = self.tokenizer.bos_token_id
        ids = self.tokenizer(text, add_special_tokens=False).input_ids
        return [self.tokenizer.eos_token_id if first is None else first, *ids]

    def next(self, text, words):
        """The probability of each word after the text, out of the whole vocabulary."""
        continued = [self.encode(text + word) for word in words]
        assert all(ids[:-1] == continued[0][:-1] for ids in continued)
        with torch.no_grad():
            logits = self.network(torch.tensor([continued[0][:-1]])).logits[0, -1]
        return logits.double().softmax(-1)[[ids[-1] for ids in continued]].numpy()

    def by_digit(self, codes, digits, space):
        """Each state's distribution, and its probability outside the digits."""
        rows, outside = [], []
        for state, code in enumerate(codes):
            before = "".join("".join(space + d for d in f"{earlier:0{digits}d}") + "," for earlier in codes[:state])
            prefixes = ["".join(prefix) for n in range(digits) for prefix in itertools.product("0123456789", repeat=n)]
            steps = {
                prefix: self.next(before + "".join(space + d for d in prefix), [space + d for d in "0123456789"])
                for prefix in prefixes
            }
            words = [f"{number:0{digits}d}" for number in range(10**digits)]
            rows.append([np.prod([steps[w[:i]][int(d)] / steps[w[:i]].sum() for i, d in enumerate(w)]) for w in words])
            outside.append(1 - np.prod([steps[words[code][:i]].sum() for i in range(digits)]))
        return np.array(rows), np.array(outside)


@pytest.mark.parametrize(
    ("kind", "layout", "formats"),
    [
        ("llama2", "digit", ["paper", "paper", "paper"]),
        ("qwen", "digit", ["paper", "paper", "paper"]),
        ("llama3", "grouped", ["paper", "spaced", "commas"]),
        ("pythia", "merged", ["spaced", "spaced", "spaced"]),
    ],
)
def test_the_layout_is_detected_and_the_format_recorded(folders, kind, layout, formats):
    model = load_model(folders[kind])
    found = [extract_pdfs(model, CODES, 3), extract_pdfs(model, [8420], 4, 0.5), extract_chain_pdfs(model, [0, 1], 2)]
    assert (model.tokens.digit_style, [pdfs.prompt_format for pdfs in found]) == (layout, formats)


@pytest.mark.parametrize(
    ("kind", "prompt_format"), [*((kind, "spaced") for kind in NETWORKS), ("llama2", "paper"), ("qwen", "paper")]
)
def test_digit_by_digit_equals_plain_forward_passes(folders, caplog, kind, prompt_format):
    model = load_model(folders[kind])
    expected, outside = Plain(folders[kind]).by_digit(CODES, 3, " " * (prompt_format == "spaced"))
    for options in ({}, {"chunk_size": 7}, {"method": "reference"}):
        with caplog.at_level(logging.WARNING, "icldyn"):
            found = extract_pdfs(model, CODES, 3, 0.0, prompt_format=prompt_format, **options)
        assert found.probabilities() == pytest.approx(expected, rel=1e-3, abs=1e-9)
        assert found.outside == pytest.approx(outside, abs=1e-5)
    assert not caplog.text


def test_refining_by_mass_across_a_gap_equals_the_reference(folders):
    model = load_model(folders["qwen"])
    fast, slow = (
        extract_pdfs(model, [8420, 1503], 4, 0.3, prompt_format="spaced", method=method)
        for method in ("auto", "reference")
    )
    assert len(fast.nodes[-1]) < 2000
    assert fast.probabilities() == pytest.approx(slow.probabilities(), abs=1e-6)


@pytest.mark.parametrize("family", ["mamba", "mistral"])
def test_a_gap_is_fed_rightly_to_caches_that_cannot_be_cut(tmp_path, family):
    save_tiny_model(tmp_path, family, tokenizer=family_tokenizer("llama2"), sliding_window=8)
    codes = [15, 36, 85, 20, 7, 99, 41, 41]  # 42 tokens
    found = extract_pdfs(load_model(tmp_path), codes, 2, 0.0, prompt_format="spaced")
    assert found.probabilities() == pytest.approx(Plain(tmp_path).by_digit(codes, 2, " ")[0], abs=1e-5)


@pytest.mark.parametrize("digits", [2, 3])
def test_a_token_for_each_number_gives_every_bin_in_one_pass(folders, digits):
    codes, plain = [code // 10 ** (3 - digits) for code in CODES], Plain(folders["llama3"])
    words = [f"{number:0{digits}d}" for number in range(10**digits)]
    raw = np.array([plain.next("".join(f"{code}," for code in codes[:state]), words) for state in range(3)])
    found = extract_pdfs(load_model(folders["llama3"]), codes, digits, 0.5)
    assert found.outside == pytest.approx(1 - raw.sum(axis=1), abs=1e-5)
    for temperature in (1.0, 0.5):
        expected = raw ** (1 / temperature) / (raw ** (1 / temperature)).sum(axis=1, keepdims=True)
        assert found.probabilities(temperature) == pytest.approx(expected, rel=1e-3, abs=1e-9)


@pytest.mark.parametrize(
    ("kind", "prompt_format", "word"),
    [("llama2", "paper", "{}"), ("llama3", "commas", "{},"), *((kind, "spaced", " {}") for kind in NETWORKS)],
)
def test_a_chain_in_each_format(folders, kind, prompt_format, word):
    states, plain = [0, 2, 1, 1, 2], Plain(folders[kind])
    words = [word.format(state).rstrip(",") for state in range(3)]
    raw = np.array([plain.next("".join(map(word.format, states[:index])), words) for index in range(5)])
    found = extract_chain_pdfs(load_model(folders[kind]), states, 3, prompt_format=prompt_format)
    assert found.probabilities()[:, :3] == pytest.approx(raw / raw.sum(axis=1, keepdims=True), abs=1e-5)
    assert found.outside == pytest.approx(1 - raw.sum(axis=1), abs=1e-5)


def test_a_format_that_does_not_line_up_is_refused_by_name(folders):
    with pytest.raises(InputError, match=r"tokenizer of .*pythia.*format paper.*auto or spaced"):
        extract_pdfs(load_model(folders["pythia"]), CODES, 3, prompt_format="paper")
    with pytest.raises(InputError, match=r"tokenizer of .*llama3"):
        extract_chain_pdfs(load_model(folders["llama3"]), [0, 1], 2, prompt_format="paper")
    with pytest.raises(InputError, match="prompt_format must be"):
        extract_pdfs(load_model(folders["qwen"]), CODES, 3, prompt_format="json")


def test_the_real_gpt2(caplog):
    model = load_model(GPT2, "cpu", revision=GPT2_REVISION)
    with caplog.at_level(logging.WARNING, "icldyn"):
        found = extract_pdfs(model, [15, 36], 2, 0.0)
    expected, outside = Plain(GPT2, revision=GPT2_REVISION).by_digit([15, 36], 2, " ")
    assert (model.tokens.digit_style, found.prompt_format, model.notices) == ("merged", "spaced", [])
    assert found.probabilities() == pytest.approx(expected, abs=1e-4)
    assert found.outside == pytest.approx(outside, abs=1e-4)
    with pytest.raises(InputError, match="holds 1024: at most 255 states"):
        extract_pdfs(model, [150] * 256, 3)


def test_the_real_smollm_reads_the_format_that_suits_every_family():
    found = extract_pdfs(load_model(SMOLLM, "cpu", revision=SMOLLM_REVISION), [15, 36], 2, 0.0, prompt_format="spaced")
    expected, outside = Plain(SMOLLM, revision=SMOLLM_REVISION).by_digit([15, 36], 2, " ")
    assert found.probabilities() == pytest.approx(expected, abs=1e-5)
    assert found.outside == pytest.approx(outside, abs=1e-4)
