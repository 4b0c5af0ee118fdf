"""``dtype: auto`` as on a GPU: the CPU is told that half precision is worth trying, and all else is the same."""

import numpy as np
import pytest
import torch
from support import family_tokenizer, save_tiny_model, tiny_network, tiny_tokenizer

from icldyn import extract_chain_pdfs, load_model
from icldyn.dynamics.systems import SYSTEMS
from icldyn.llm import precision

CPU = torch.device("cpu")


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(precision, "half_precisions", lambda _: [torch.float16, torch.bfloat16])


def saved(folder, change):
    network = tiny_network()
    with torch.no_grad():
        change(network)
    network.save_pretrained(folder)
    tiny_tokenizer().save_pretrained(folder)
    return folder


def late_loss(model):
    """On a chain that the trial does not use."""
    chain = SYSTEMS["markov"](horizon=300).simulate(5)
    states = chain.values.astype(int)
    predicted = extract_chain_pdfs(model, states, 4).probabilities()[150:, :4]
    return -np.log(np.sqrt(predicted * chain.transition_matrix[states[149:-1]]).sum(axis=1)).mean()


def test_a_cpu_takes_float32_with_no_trial(tiny_folder):
    model = load_model(tiny_folder, "cpu")
    assert (model.network.dtype, model.precision_trial) == (torch.float32, {})


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda network: None, torch.float16),
        (lambda network: network.model.embed_tokens.weight[:, 0].fill_(1e5), torch.bfloat16),  # float16 overflows
        (lambda network: network.lm_head.weight.add_(1000), torch.float32),  # large logits, as Pythia has
    ],
    ids=["plain", "large activations", "large logits"],
)
def test_auto_takes_the_half_precision_that_a_model_bears(tmp_path, as_on_a_gpu, change, expected):
    model, exact = (load_model(saved(tmp_path, change), "cpu", dtype) for dtype in ("auto", "float32"))
    assert model.network.dtype == expected
    assert late_loss(model) == pytest.approx(late_loss(exact), rel=0.02)
    assert len(model.precision_trial) == (1 if expected == torch.float16 else 2)
    if expected == torch.float32:
        assert late_loss(load_model(tmp_path, "cpu", "bfloat16")) != pytest.approx(late_loss(exact), rel=0.02)


def test_the_trial_goes_by_the_stored_weights_whatever_the_configuration_says(tmp_path, as_on_a_gpu):
    config = saved(tmp_path, lambda network: network.lm_head.weight.add_(1000)) / "config.json"
    config.write_text(config.read_text().replace('"float32"', '"float16"'))
    assert load_model(tmp_path, "cpu").network.dtype == torch.float32


@pytest.mark.parametrize("kind", ["llama2", "llama3", "pythia", "qwen"])
def test_every_token_layout_is_tried(tmp_path, as_on_a_gpu, kind):
    model = load_model(save_tiny_model(tmp_path, tokenizer=family_tokenizer(kind)), "cpu")
    assert 0 < model.precision_trial["float16"] < precision.ALLOWED_LOSS_SHIFT


@pytest.mark.parametrize("family", ["llama", "gpt2", "gpt_neox", "gemma2", "mamba", "mixtral", "bloom"])
@pytest.mark.parametrize(("stored", "dtype"), [("bfloat16", "float32"), ("float32", "float16")])
def test_converting_one_weight_at_a_time_is_a_plain_pass_of_the_converted_model(tmp_path, family, stored, dtype):
    width = {"hidden_size": 64}  # Gemma scales by its root, which is then the same in every format
    held = load_model(save_tiny_model(tmp_path / "drawn", family, **width), "cpu", stored)
    held.network.save_pretrained(save_tiny_model(tmp_path / "stored", family, **width))
    converted = load_model(tmp_path / "stored", "cpu", dtype).network
    prompt = held.tokens.prompt(np.array([84, 20, 36]), 2)
    logits = converted(input_ids=torch.as_tensor(prompt.tokens)[None]).logits[0].float()
    expected = logits[prompt.readouts][..., prompt.layout.words].softmax(-1).numpy()
    (found,) = precision.word_probabilities(held.network, [prompt], converted.dtype, CPU)
    assert found == pytest.approx(expected, abs=1e-5 if dtype == "float32" else 2e-3)
    assert held.network.dtype == getattr(torch, stored)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_on_cuda_the_weights_go_from_the_host_as_they_are_used(tiny_folder):
    model = load_model(tiny_folder, "cuda")
    assert model.network.dtype == torch.float16
    assert late_loss(model) == pytest.approx(late_loss(load_model(tiny_folder, "cpu")), rel=0.02)


def test_a_format_that_cannot_be_tried_is_not_taken(tiny_folder, as_on_a_gpu, monkeypatch):
    silu = torch.nn.functional.silu

    def lacking_half(values, **_):
        if values.dtype != torch.float32:
            raise RuntimeError("not implemented for Half")
        return silu(values)

    monkeypatch.setattr(torch.nn.functional, "silu", lacking_half)
    model = load_model(tiny_folder, "cpu")
    assert (model.network.dtype, model.precision_trial) == (torch.float32, {"float16": None, "bfloat16": None})
