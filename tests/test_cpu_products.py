"""oneDNN's products are as exact as the default ones, and leave torch and a caller's network as they were."""

import numpy as np
import pytest
import torch
from support import save_tiny_model, tiny_network, tiny_tokenizer

from icldyn import cpu_products, extract_pdfs, load_model
from icldyn.cpu_products import SMALLEST_PRODUCT, fastest_products, prefers_onednn, store_weights_by_column

CPU = torch.device("cpu")
CODES = np.random.default_rng(0).integers(100, size=120)


@pytest.fixture
def processor(monkeypatch):
    def pretend(name, instructions="AVX512"):
        monkeypatch.setattr(cpu_products, "processor_name", lambda: name)
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instructions)
        prefers_onednn.cache_clear()

    yield pretend
    prefers_onednn.cache_clear()


def setting():
    return torch.backends.mkldnn.matmul.fp32_precision


def test_a_product_has_float32s_error(processor):
    processor("AMD EPYC")
    left, right = torch.randn(2, 600, 600, generator=torch.Generator().manual_seed(0))
    with fastest_products(CPU, 600**3):
        found = left @ right
    assert (found - left.double() @ right.double()).abs().max() < 1e-3  # bfloat16's would be about 0.3


@pytest.mark.parametrize(("name", "instructions"), [("Intel Xeon Gold 6338", "AVX512"), ("AMD EPYC 7763", "AVX2")])
def test_other_processors_keep_the_default_library(processor, name, instructions):
    processor(name, instructions)
    before = setting()
    with fastest_products(CPU, 10**12) as by_onednn:
        assert (by_onednn, setting()) == (False, before)


def test_a_processor_on_which_onednn_would_round_keeps_the_default_library(processor, monkeypatch):
    processor("AMD of the future")
    monkeypatch.setattr(torch.Tensor, "__matmul__", lambda left, right: left.bfloat16().mm(right.bfloat16()).float())
    assert not prefers_onednn()


def test_small_products_keep_the_default_library_even_inside_large_ones(monkeypatch):
    monkeypatch.setattr(cpu_products, "prefers_onednn", lambda: True)
    before = setting()
    with fastest_products(CPU, SMALLEST_PRODUCT):
        with fastest_products(CPU, SMALLEST_PRODUCT - 1):
            assert setting() == "ieee"
        assert setting() == "bf16"
    assert setting() == before


def test_extraction_gives_the_default_librarys_probabilities_and_the_same_bytes_each_time(tmp_path, processor):
    folder, found = save_tiny_model(tmp_path, hidden_size=64), []
    for name in ("Intel", "AMD", "AMD"):
        processor(name)
        found.append(extract_pdfs(load_model(folder, "cpu"), CODES, 2, 0.0).probabilities())
    assert found[1] == pytest.approx(found[0], abs=1e-5)
    assert found[1].tobytes() == found[2].tobytes()


def test_a_network_in_memory_and_torchs_settings_are_left_as_they_were(processor):
    processor("AMD")
    network, before = tiny_network(hidden_size=64), setting()
    places = [(weight.data_ptr(), weight.stride()) for weight in network.parameters()]
    extract_pdfs(load_model(network, tokenizer=tiny_tokenizer()), CODES, 2, 0.0)
    assert [(weight.data_ptr(), weight.stride()) for weight in network.parameters()] == places
    assert (setting(), torch.get_float32_matmul_precision()) == (before, "highest")


def test_weights_that_share_memory_keep_their_values(processor):
    processor("AMD")
    layers = torch.nn.ModuleList(torch.nn.Linear(3, 5) for _ in range(5))
    layers[1].weight = layers[0].weight
    layers[3].weight.data = layers[2].weight.data
    before = [layer.weight.clone() for layer in layers]
    store_weights_by_column(layers, skip=layers)
    assert all(torch.equal(layer.weight, weight) for layer, weight in zip(layers, before, strict=True))


@pytest.mark.parametrize("pickled", [False, True])
def test_loading_leaves_the_checkpoints_file_as_it_was(tmp_path, processor, pickled):
    """transformers maps the file into memory, where the weights are then laid out anew."""
    processor("AMD")
    file = save_tiny_model(tmp_path) / "model.safetensors"
    if pickled:
        torch.save(tiny_network().state_dict(), file.with_name("pytorch_model.bin"))
        file.unlink()
        file = file.with_name("pytorch_model.bin")
    before = file.read_bytes()
    load_model(tmp_path, "cpu")
    assert file.read_bytes() == before


def test_a_loaded_network_can_be_saved_again(tiny_folder, tmp_path, processor):
    processor("AMD")
    model = load_model(tiny_folder, "cpu")
    model.network.save_pretrained(tmp_path)
    again = load_model(tmp_path, "cpu", tokenizer=tiny_folder)
    assert all(map(torch.equal, model.network.parameters(), again.network.parameters()))
