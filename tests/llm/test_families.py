"""Windows, caps, scaled logits, attention sinks and recurrent layers, against plain forward passes."""

import numpy as np
import pytest
import torch
from support import family_tokenizer, save_tiny_model, tiny_network, tiny_tokenizer
from transformers import AutoModelForCausalLM

from icldyn import extract_pdfs, load_model, sample_paths
from icldyn.dynamics.refinement import Refinement
from icldyn.llm import reference
from icldyn.llm.precision import word_probabilities
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.windows import window_starts

CODES = np.array([842, 203, 367, 0, 999, 203, 500, 842, 71, 655])
MIXED = ["sliding_attention", "full_attention"]
EXPERTS = {"num_local_experts": 2, "num_experts_per_tok": 1}
STATE_SPACE = {"mamba_n_heads": 4, "mamba_d_head": 16, "mamba_d_state": 4, "mamba_chunk_size": 8}

# Windows of 2 and chunks of 3 leave some branch tokens no trunk at all, and hide some of their own branch.
BY_TREE_ATTENTION = [
    ("mistral", {"sliding_window": 2}),
    ("mistral", {"sliding_window": 16}),
    ("gemma2", {"sliding_window": 9, "attn_logit_softcapping": 0.05, "final_logit_softcapping": 1.0}),
    ("gemma3_text", {"sliding_window": 9, "layer_types": MIXED}),
    ("granite", {"logits_scaling": 0.4, "attention_multiplier": 0.7}),
    ("cohere", {"logit_scale": 2.0}),
    ("cohere2", {"logit_scale": 2.0, "sliding_window": 9, "layer_types": MIXED}),
    ("gpt_oss", {"sliding_window": 9, "initializer_range": 2.0, **EXPERTS}),  # the range is that of its sinks
    *(("llama4_text", {"attention_chunk_size": size, "intermediate_size_mlp": 64, **EXPERTS}) for size in (3, 14)),
]
BY_BATCHES = [
    ("mamba", {}),
    ("lfm2", {"layer_types": ["conv", "full_attention"]}),
    ("falcon_h1", {"mamba_d_ssm": 64, **STATE_SPACE}),
    ("bloom", {}),
]


def plain(folder, model, codes, digits, prompt_format):
    """Each state's distribution, by eager attention over each whole prefix."""
    network = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
    layout, laws = model.tokens.layout(digits, prompt_format), []
    numbers = np.arange(10**digits)
    for state in range(len(codes)):
        prompts = [layout.prompt(np.r_[codes[:state], number]) for number in numbers[::10]]
        with torch.no_grad():
            logits = network(torch.tensor(np.array([prompt.tokens for prompt in prompts]))).logits
        steps = logits[:, prompts[0].readouts[-1]][..., layout.words].double().softmax(-1).numpy()
        places = [steps[numbers // 10, place, numbers // 10 ** (digits - 1 - place) % 10] for place in range(digits)]
        laws.append(np.prod(places, axis=0))
    return np.array(laws)


@pytest.mark.parametrize(("family", "changes"), BY_TREE_ATTENTION)
def test_tree_attention_equals_plain_forward_passes(tmp_path, family, changes):
    model = load_model(save_tiny_model(tmp_path, family, tokenizer=family_tokenizer("llama2"), **changes), "cpu")
    for prompt_format, chunk_size in (("paper", None), ("spaced", 23)):
        codes = CODES[: 10 if prompt_format == "paper" else 4]
        found = extract_pdfs(model, codes, 3, 0.0, prompt_format=prompt_format, chunk_size=chunk_size)
        expected = plain(tmp_path, model, codes, 3, prompt_format)
        assert found.probabilities() == pytest.approx(expected, rel=2e-3, abs=1e-8)
    together, apart = (sample_paths(model, CODES, 3, 5, 3, method=method) for method in ("auto", "reference"))
    assert together.tolist() == apart.tolist()
    assert model.notices == []


@pytest.mark.parametrize(("family", "changes"), BY_BATCHES)
def test_branches_in_batches_equal_plain_forward_passes(tmp_path, monkeypatch, family, changes):
    model = load_model(save_tiny_model(tmp_path, family, **changes), "cpu")
    extract_pdfs(model, CODES[:3], 3, 0.5)  # the checks
    batches, step = [], RecursiveRefiner._step

    def counting(refiner, tokens, cache):
        batches.append(len(tokens))
        return step(refiner, tokens, cache)

    monkeypatch.setattr(RecursiveRefiner, "_step", counting)
    found = extract_pdfs(model, CODES[:3], 3, 0.0).probabilities()
    assert found == pytest.approx(plain(tmp_path, model, CODES[:3], 3, "paper"), rel=2e-3, abs=1e-8)
    assert batches == [9, 90, 9] * 3


def test_a_batch_is_cut_to_fit_the_memory(tmp_path, monkeypatch):
    model = load_model(save_tiny_model(tmp_path, "bloom"), "cpu")
    prompt, rule = model.tokens.prompt(CODES[:3], 3), Refinement(tolerance=0)
    cache_bytes = 2 * 2 * 32 * 4 * len(prompt.tokens)  # keys and values, layers, width and float32
    monkeypatch.setattr(reference, "free_bytes", lambda _: 4 * 7 * cache_bytes)
    by_sevens, one_by_one = (RecursiveRefiner(model, prompt, rule, in_batches=choice) for choice in (True, False))
    for (_, found), (_, expected) in zip(by_sevens.refine(2), one_by_one.refine(2), strict=True):
        assert found == pytest.approx(expected, abs=1e-5)
    assert by_sevens.passes == 2 + 10 + 3 + 2  # 9 branches, the 70 and the 20 below them, and the observed digit's 9


def test_running_out_of_gpu_memory_halves_the_batch(tmp_path, monkeypatch):
    model = load_model(save_tiny_model(tmp_path, "mamba"), "cpu")
    expected, step = extract_pdfs(model, CODES[:2], 3, 0.0).probabilities(), RecursiveRefiner._step

    def small_memory(refiner, tokens, cache):
        if len(tokens) > 20:
            raise torch.OutOfMemoryError
        return step(refiner, tokens, cache)

    monkeypatch.setattr(RecursiveRefiner, "_step", small_memory)
    assert extract_pdfs(model, CODES[:2], 3, 0.0).probabilities() == pytest.approx(expected, abs=1e-6)


def test_llama_4_leaves_the_batched_path_where_it_scales_queries_by_position(tmp_path):
    changes = {"floor_scale": 200, "attn_scale": 1e-4, "intermediate_size_mlp": 64, **EXPERTS}
    model = load_model(save_tiny_model(tmp_path, "llama4_text", **changes), "cpu")
    codes = np.resize(CODES, 50)
    extract_pdfs(model, codes[:49], 3, 0.9, first=48)
    assert model.notices == []
    extract_pdfs(model, codes, 3, 0.9, first=49)
    assert "from 200 tokens on" in model.notices[0]


def test_a_mask_that_is_no_window_is_refused():
    with pytest.raises(ValueError, match="other keys"):
        window_starts(np.arange(9), torch.device("cpu"), lambda _, __, query, key: (key <= query) & (key % 2 == 0))


@pytest.mark.parametrize(("family", "changes"), [("granite", {"logits_scaling": 0.4}), BY_BATCHES[2]])
def test_the_trial_of_precisions_reads_the_networks_own_logits(tmp_path, family, changes):
    model = load_model(save_tiny_model(tmp_path, family, lm_head_multiplier=3.0, **changes), "cpu")
    prompt = model.tokens.prompt(CODES, 3)
    logits = model.network(torch.tensor(prompt.tokens)[None]).logits[0, prompt.readouts]
    (found,) = word_probabilities(model.network, [prompt], torch.float32)
    assert found == pytest.approx(logits[..., prompt.layout.words].softmax(-1).numpy(), abs=1e-5)


@pytest.mark.parametrize("row", [0, -1])
def test_a_hook_on_one_row_of_a_batch_acts_on_every_branch(row):
    def steer(_module, _inputs, output):
        output = output.clone()
        output[row] += 0.5
        return output

    model = load_model(tiny_network("mamba"), tokenizer=tiny_tokenizer())
    model.network.backbone.layers[0].mixer.register_forward_hook(steer)
    found, expected = (extract_pdfs(model, CODES[:3] // 10, 2, 0.0, method=way) for way in ("auto", "reference"))
    assert found.probabilities() == pytest.approx(expected.probabilities(), abs=1e-6)
