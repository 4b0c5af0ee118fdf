import itertools
import logging

import numpy as np
import pytest
import torch
from support import SMOLLM, SMOLLM_REVISION, save_tiny_model, tiny_tokenizer

import icldyn
from icldyn import InputError, extract_chain_pdfs, extract_pdfs, load_model
from icldyn.dynamics.refinement import Refinement
from icldyn.llm import attention, batched, kernels, selfcheck
from icldyn.llm.reference import RecursiveRefiner

CODES = np.array([8421, 2036, 3670, 7, 9999, 2031, 5000, 8420])


@pytest.fixture(scope="module")
def model(tiny_folder):
    return load_model(tiny_folder, "cpu")


def plain(folder, codes, digits, **options):
    """Every state's distribution from uncached forward passes over text: no code of the project's is involved."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager", **options)
    tokenizer = AutoTokenizer.from_pretrained(folder, **options)
    first = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    ids, rows = tokenizer.convert_tokens_to_ids(list("0123456789")), []
    words = ["".join(word) for word in itertools.product("0123456789", repeat=digits)]
    for state in range(len(codes)):
        before = "".join(f"{code:0{digits}d}," for code in codes[:state])
        tokens = torch.tensor(
            [[first, *tokenizer(before + word, add_special_tokens=False).input_ids] for word in words[::10]]
        )
        with torch.no_grad():
            steps = network(tokens).logits[:, -digits - 1 : -1, ids].softmax(-1).double().numpy()
        rows.append([np.prod([steps[int(word) // 10, i, int(d)] for i, d in enumerate(word)]) for word in words])
    return np.array(rows)


@pytest.mark.parametrize("method", ["auto", "reference"])
@pytest.mark.parametrize("digits", [1, 2, 3, 4])
def test_both_paths_equal_plain_forward_passes(model, tiny_folder, digits, method):
    codes = (CODES // 10 ** (4 - digits))[: 2 if digits == 4 else None]
    found = extract_pdfs(model, codes, digits, 0.0, method=method).probabilities()
    assert found == pytest.approx(plain(tiny_folder, codes, digits), rel=1e-3, abs=1e-9)


@pytest.mark.parametrize(
    "options", [{"tolerance": 0.05}, {"tolerance": 0.95}, {"refinement": "neighbour", "full_every": 5}]
)
@pytest.mark.parametrize("digits", [2, 3])
def test_both_paths_refine_the_same_bins(model, digits, options):
    fast, slow = (
        extract_pdfs(model, CODES // 10 ** (4 - digits), digits, method=method, **options)
        for method in ("auto", "reference")
    )
    assert all(map(np.array_equal, fast.nodes, slow.nodes))
    assert len(fast.nodes[-1]) < len(CODES) * 10 ** (digits - 1)
    assert fast.probabilities() == pytest.approx(slow.probabilities(), abs=1e-6)


@pytest.mark.parametrize(("digits", "passes"), [(2, 9), (3, 108)])
def test_the_reference_makes_one_pass_per_branch(model, digits, passes):
    refiner = RecursiveRefiner(model, model.tokens.prompt(CODES // 10 ** (4 - digits), digits), Refinement(tolerance=0))
    refiner.refine(3)
    assert refiner.passes == passes


@pytest.mark.parametrize("tolerance", [0, 0.05])
def test_a_states_pdf_depends_neither_on_later_states_nor_on_the_chunk_size(model, tolerance):
    codes = CODES // 10
    expected = extract_pdfs(model, codes, 3, tolerance).probabilities()
    for chunk_size in (5, 33):
        assert extract_pdfs(model, codes, 3, tolerance, chunk_size=chunk_size).probabilities() == pytest.approx(
            expected, abs=1e-6
        )
    changed = extract_pdfs(model, [*codes[:3], 555, 111], 3, tolerance).probabilities()
    assert changed[:4] == pytest.approx(expected[:4], abs=1e-6)
    assert np.abs(changed[4] - expected[4]).max() > 1e-4


@pytest.mark.parametrize("method", ["auto", "reference"])
def test_states_before_the_first_are_context_only(model, method):
    whole, late = (extract_pdfs(model, CODES // 10, 3, 0.05, first=first, method=method) for first in (0, 5))
    assert late.probabilities() == pytest.approx(whole.probabilities()[5:], abs=1e-6)
    assert late.outside == pytest.approx(whole.outside[5:])


def test_the_prompt_is_the_same_under_every_dtype(tiny_folder):
    prompts = []
    expected = [0, *tiny_tokenizer()("123,007,099,100,127,").input_ids]
    for dtype, kind in (("float32", np.float16), ("bfloat16", np.int8), ("float16", np.float32)):
        prompts.clear()
        loaded = load_model(tiny_folder, "cpu", dtype)
        loaded.network.base_model.register_forward_pre_hook(
            lambda _, __, given: prompts.append(given["input_ids"][0].tolist()), with_kwargs=True
        )
        extract_pdfs(loaded, np.array([123, 7, 99, 100, 127], kind), 3, 0.999)
        assert expected in prompts


def test_a_chain_is_read_by_a_restricted_softmax(model):
    states = [0, 2, 1, 1, 2]
    ids = tiny_tokenizer().convert_tokens_to_ids(list("012"))
    expected = model.network(torch.tensor([[0, *(ids[state] for state in states[:-1])]])).logits[0][:, ids].softmax(-1)
    assert extract_chain_pdfs(model, states, 3).probabilities() == pytest.approx(
        np.pad(expected, ((0, 0), (0, 7))), abs=1e-6
    )


@pytest.mark.parametrize(
    ("family", "changes", "fast"),
    [
        *((family, {}, True) for family in ("qwen2", "qwen3", "phi3", "gpt2", "gpt_neox", "olmo2", "mistral")),
        ("bloom", {}, False),
        ("mamba", {}, False),
        ("openai-gpt", {}, False),
        ("rwkv", {}, False),
    ],
)
def test_other_families_are_right_by_one_path_or_the_other(tmp_path, caplog, family, changes, fast):
    save_tiny_model(tmp_path, family, **changes)
    with caplog.at_level(logging.WARNING, "icldyn"):
        found = extract_pdfs(load_model(tmp_path, "cpu"), CODES // 100, 2, 0.0).probabilities()
    assert found == pytest.approx(plain(tmp_path, CODES // 100, 2), abs=1e-5)
    assert ("reference path" not in caplog.text) == fast


@pytest.mark.parametrize("options", [{"space_first": True}, {"bos": False}])
def test_digits_line_up_whatever_comes_first(tmp_path, options):
    save_tiny_model(tmp_path, tokenizer=tiny_tokenizer(**options))
    assert extract_pdfs(load_model(tmp_path), [41, 7], 2, 0).probabilities() == pytest.approx(
        plain(tmp_path, [41, 7], 2), abs=1e-6
    )


def test_a_tokenizer_that_merges_digits_even_across_spaces_is_refused_by_name(tmp_path):
    save_tiny_model(tmp_path / "merging", tokenizer=tiny_tokenizer(merged=True))
    with pytest.raises(InputError, match=r"tokenizer of .*merging"):
        load_model(tmp_path / "merging")


def test_long_rope_is_refused_where_later_states_would_change_earlier_ones(tmp_path):
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
    save_tiny_model(tmp_path, "phi3", rope_parameters=rope, original_max_position_embeddings=20)
    with pytest.raises(InputError, match="at most 6 states"):
        extract_pdfs(load_model(tmp_path), CODES // 100)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "non-empty"),
        (([10, 100],), "state 1 is 100"),
        (([-1],), "state 0 is -1"),
        (([1.5],), "integer"),
        (([np.nan],), "state 0 is nan"),
        ((["84"],), "integers"),
        (([1], 5), "digits"),
        (([1], 2, -0.1), "tolerance"),
        (([1] * 171,), "holds 512: at most 170 states"),
    ],
)
def test_bad_input_is_named(model, arguments, message):
    with pytest.raises(InputError, match=message):
        extract_pdfs(model, *arguments)


def test_running_out_of_gpu_memory_halves_the_chunk_and_goes_on(model, monkeypatch, caplog):
    expected, attend = extract_pdfs(model, CODES // 10, 3, 0.0).probabilities(), attention.TreePass.attend

    def small_memory(self, layer, query, *rest):
        if layer.index == 1 and query.shape[2] > 20:  # after the first layer has already written its keys
            raise torch.OutOfMemoryError
        return attend(self, layer, query, *rest)

    monkeypatch.setattr(attention.TreePass, "attend", small_memory)
    assert extract_pdfs(model, CODES // 10, 3, 0.0).probabilities() == pytest.approx(expected, abs=1e-6)
    assert "going on with 16 tokens" in caplog.text


def test_the_chunk_is_fitted_to_the_free_memory(model, monkeypatch):
    sizes = []
    for free in (1e5, 4e6, 1e12):
        monkeypatch.setattr(batched, "free_bytes", lambda _, free=free: int(free))
        sizes.append(batched.fit_chunk(model, 100, kernels.attend_on_cpu))
    assert 16 == sizes[0] < sizes[1] < sizes[2] == 1024


@pytest.mark.parametrize(("dtype", "gap"), [("float32", 1e-6), ("bfloat16", 0.02), ("float16", 0.003)])
def test_the_gpus_attention_kernel_on_the_cpu(model, tiny_folder, monkeypatch, caplog, dtype, gap):
    expected = extract_pdfs(model, CODES // 10, 3, 0.0).probabilities()
    monkeypatch.setattr(selfcheck, "kernels_for", lambda _: [kernels.attend_by_products])
    assert extract_pdfs(load_model(tiny_folder, "cpu", dtype), CODES // 10, 3, 0.0).probabilities() == pytest.approx(
        expected, abs=gap
    )
    assert "reference path" not in caplog.text


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize(("dtype", "gap"), [("float32", 1e-5), ("auto", 0.02)])
def test_cuda_equals_the_cpu(model, tiny_folder, caplog, dtype, gap):
    found = extract_pdfs(load_model(tiny_folder, "cuda", dtype), CODES // 10, 3, 0.0).probabilities()
    assert found == pytest.approx(extract_pdfs(model, CODES // 10, 3, 0.0).probabilities(), abs=gap)
    assert "reference path" not in caplog.text
    assert "fused kernel" not in caplog.text


def test_the_real_model_through_the_public_interface():
    real = icldyn.load_model(SMOLLM, device="cpu", dtype="float32", revision=SMOLLM_REVISION)
    found = icldyn.extract_pdfs(real, [84, 20, 36, 70], digits=2, tolerance=0.0).probabilities(temperature=1.0)
    assert found == pytest.approx(plain(SMOLLM, [84, 20, 36, 70], 2, revision=SMOLLM_REVISION), abs=1e-5)
