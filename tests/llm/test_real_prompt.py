"""A prediction is the network's own on the prompt that is read, whatever a short prompt would show."""

from contextlib import nullcontext

import numpy as np
import peft
import pytest
import torch
from support import save_tiny_model, tiny_network, tiny_tokenizer
from torch.nn.modules.module import register_module_forward_hook
from transformers.models.llama.modeling_llama import LlamaMLP

from icldyn import InputError, extract_pdfs, load_model, sample_paths
from icldyn.llm import prompt_check
from icldyn.llm.extract import extract_stretches

CODES = np.random.default_rng(1).integers(100, size=60)  # 181 tokens, where the self-check reads 150
STATES = [3, 20, 31, 59]
TOKENIZER = tiny_tokenizer()


def plain(network, state, first=TOKENIZER.bos_token_id, codes=CODES):
    """A state's 100 probabilities, from ten whole forward passes."""
    before = [first, *TOKENIZER.convert_tokens_to_ids(list("".join(f"{code:02d}," for code in codes[:state])))]
    digits = TOKENIZER.convert_tokens_to_ids(list("0123456789"))
    with torch.no_grad():
        logits = network(input_ids=torch.tensor([[*before, digit] for digit in digits]), use_cache=False).logits
    tens, units = logits[:, -2:, digits].float().softmax(-1).unbind(1)
    return (tens[0, :, None] * units).flatten().numpy()


def assert_plain(model, **options):
    found = extract_pdfs(model, CODES, 2, 0.0, **options).probabilities()
    assert found[STATES] == pytest.approx(np.array([plain(model.network, state) for state in STATES]), abs=1e-5)


def silencing(rows):
    def hook(_module, _inputs, output):
        output = output.clone()
        output[:, rows] = 0
        return output

    return hook


@pytest.mark.parametrize("rows", [slice(90, None), slice(94, 95), slice(400, None)])
@pytest.mark.parametrize("in_memory", [True, False])
def test_a_hook_that_is_added_later_acts_where_it_would_in_a_plain_pass(tiny_folder, in_memory, rows):
    model = load_model(tiny_network(), tokenizer=TOKENIZER) if in_memory else load_model(tiny_folder, "cpu")
    extract_pdfs(model, CODES)
    model.network.model.layers[1].mlp.register_forward_hook(silencing(rows))
    assert_plain(model)


def tripling_hook(head):
    return head.register_forward_hook(lambda _module, _inputs, logits: 3 * logits)


def tripling_global_hook(head):
    return register_module_forward_hook(lambda module, _inputs, logits: 3 * logits if module is head else None)


def tripling_forward(head):
    usual = head.forward
    head.forward = lambda hidden: 3 * usual(hidden)
    return nullcontext()


@pytest.mark.parametrize("patch", [tripling_hook, tripling_global_hook, tripling_forward])
@pytest.mark.parametrize(("dtype", "gap"), [("float32", 1e-5), ("bfloat16", 0.05)])
def test_a_patch_of_the_output_layer_counts_after_a_first_use(tiny_folder, patch, dtype, gap):
    model = load_model(tiny_folder, "cpu", dtype)
    unpatched = extract_pdfs(model, CODES[:4], 2, 0.0).probabilities()[3]
    with patch(model.network.lm_head):
        expected = plain(model.network, 3)
        assert extract_pdfs(model, CODES[:4], 2, 0.0).probabilities()[3] == pytest.approx(expected, abs=gap)
    assert np.abs(unpatched - expected).max() > 0.1


def test_a_hook_that_treats_all_tokens_alike_keeps_the_fast_path():
    model = load_model(tiny_network(), tokenizer=TOKENIZER)
    model.network.model.layers[0].mlp.register_forward_hook(lambda _module, _inputs, output: output + 0.5)
    assert_plain(model)
    assert model.notices == []


@pytest.fixture
def different_late(tiny_folder, monkeypatch):
    """Loaded weights whose code departs from the shortcuts' only after 160 tokens."""
    usual = LlamaMLP.forward
    monkeypatch.setattr(LlamaMLP, "forward", lambda mlp, x: silencing(slice(160, None))(mlp, x, usual(mlp, x)))
    return load_model(tiny_folder, "cpu")


@pytest.mark.parametrize("method", ["auto", "reference"])
def test_a_network_that_changes_past_the_self_checks_length(different_late, method):
    extract_pdfs(different_late, CODES[:10], method=method)
    assert different_late.notices == []
    assert_plain(different_late, method=method)
    assert "on a prompt of 181 tokens" in different_late.notices[0]


def test_paths_are_checked_at_the_length_that_they_reach(different_late):
    (path,) = sample_paths(different_late, CODES[:50], steps=10, paths=1, temperature=0)
    codes = np.r_[CODES[:50], path]
    for state in range(50, 60):
        law = plain(different_late.network, state, codes=codes).reshape(10, 10)
        tens = law.sum(axis=1).argmax()
        assert codes[state] == 10 * tens + law[tens].argmax()


def test_loaded_weights_are_checked_again_only_on_a_longer_prompt(tiny_folder, monkeypatch):
    checked, usual = [], prompt_check.plain_logits

    def noting(network, tokens, positions):
        checked.append(len(tokens))
        return usual(network, tokens, positions)

    monkeypatch.setattr(prompt_check, "plain_logits", noting)
    model = load_model(tiny_folder, "cpu")
    for states in (20, 20, 10, 30):
        extract_pdfs(model, CODES[:states])
    assert checked == [61, 91]

    counts = []
    joined = extract_stretches(model, [(CODES[:40], 0), (CODES[:50], 40), (CODES, 50)], counts.append)
    assert checked == [61, 91, 181]
    assert counts == sorted(counts)
    assert counts[-1] == len(CODES)
    assert joined.probabilities() == pytest.approx(extract_pdfs(model, CODES).probabilities(), abs=1e-5)


def test_tokens_that_a_network_puts_before_the_prompt_are_read_past():
    network = peft.get_peft_model(tiny_network(), peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=4))
    found = extract_pdfs(load_model(network.eval(), tokenizer=TOKENIZER), CODES[:6], 2, 0.0).probabilities()
    assert found == pytest.approx(np.array([plain(network, state) for state in range(6)]), abs=1e-5)


def test_a_lora_adapter_in_memory_takes_the_fast_path():
    settings = peft.LoraConfig(task_type="CAUSAL_LM", target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    model = load_model(peft.get_peft_model(tiny_network(), settings).eval(), tokenizer=TOKENIZER)
    assert_plain(model)
    assert model.notices == []


@pytest.mark.parametrize(("named", "first"), [("<s>", "<s>"), ("7", "</s>"), (None, "</s>")])
def test_a_tokenizer_with_no_bos_takes_the_configurations_unless_that_is_a_digit(tmp_path, named, first):
    tokenizer = tiny_tokenizer()
    tokenizer.bos_token = None
    bos = named and tokenizer.convert_tokens_to_ids(named)
    model = load_model(save_tiny_model(tmp_path, tokenizer=tokenizer, bos_token_id=bos), "cpu")
    expected = plain(model.network, 2, tokenizer.convert_tokens_to_ids(first))
    assert extract_pdfs(model, CODES[:3], 2, 0.0).probabilities()[2] == pytest.approx(expected, abs=1e-5)


def test_with_no_token_to_start_from_a_model_is_refused():
    tokenizer = tiny_tokenizer()
    tokenizer.bos_token = tokenizer.eos_token = None
    with pytest.raises(InputError, match="neither a BOS nor an EOS"):
        load_model(tiny_network(bos_token_id=None), tokenizer=tokenizer)
