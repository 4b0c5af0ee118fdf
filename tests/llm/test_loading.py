"""What a checkpoint may and may not do as it is loaded."""

import json
import logging

import pytest
import torch
from safetensors.torch import load_file
from support import save_model_with_code, save_tiny_model

from icldyn import InputError, extract_pdfs, load_model


def pickled(folder, extra=None):
    weights = load_file(folder / "model.safetensors")
    torch.save(weights | (extra or {}), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    return folder


def test_a_pickle_of_tensors_gives_the_same_model(tmp_path, tiny_folder):
    found, expected = (load_model(folder) for folder in (pickled(save_tiny_model(tmp_path)), tiny_folder))
    assert (extract_pdfs(found, [84, 20]).probabilities() == extract_pdfs(expected, [84, 20]).probabilities()).all()


def test_a_pickle_of_anything_else_is_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(InputError, match="pickle of more than tensors"):
        load_model(pickled(save_tiny_model(tmp_path), {"extra": Touch()}))
    assert not (tmp_path / "ran").exists()


def test_damaged_weights_are_named(tmp_path):
    (save_tiny_model(tmp_path) / "model.safetensors").write_bytes(b"\x10" * 100)
    with pytest.raises(InputError, match="cannot load the model"):
        load_model(tmp_path)


def test_a_checkpoints_own_code_runs_only_when_asked(tmp_path, tiny_folder, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    folder = save_model_with_code(tmp_path / "own", tmp_path / "ran")
    with pytest.raises(InputError, match="code of its own, which was not run"):
        load_model(folder)
    assert not (tmp_path / "ran").exists()
    found, expected = (extract_pdfs(load_model(path, trust_remote_code=True), [84]) for path in (folder, tiny_folder))
    assert (tmp_path / "ran").exists()
    assert found.probabilities() == pytest.approx(expected.probabilities(), abs=1e-6)


def test_a_model_that_sees_later_tokens_is_refused(tmp_path):
    save_tiny_model(tmp_path, "bert", intermediate_size=32)
    assert not json.loads((tmp_path / "config.json").read_text()).get("is_decoder")
    with pytest.raises(InputError, match="not a causal model"):
        extract_pdfs(load_model(tmp_path), [84, 20])


def test_a_slow_path_is_announced_once(tmp_path, caplog):
    model = load_model(save_tiny_model(tmp_path, "mamba"))
    with caplog.at_level(logging.WARNING, "icldyn"):
        for _ in range(2):
            extract_pdfs(model, [84])
    assert caplog.text.count("reference path") == 1


@pytest.fixture
def hub_requests(monkeypatch):
    """What is asked of the hub on a node that seems to have CUDA, and has no network."""
    import huggingface_hub
    from huggingface_hub.utils import _http

    asked = []

    def refuse(request):
        asked.append(str(request.url))
        raise OSError("Network is unreachable")

    usual = _http._GLOBAL_CLIENT_FACTORY

    def offline():
        client = usual()
        client.send = lambda request, **_: refuse(request)
        return client

    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    monkeypatch.setattr("transformers.integrations.hub_kernels.get_device_type", lambda *_: "cuda", raising=False)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: (9, 0))
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    huggingface_hub.set_client_factory(offline)
    yield asked
    huggingface_hub.set_client_factory(usual)


@pytest.mark.parametrize("attention", [None, "flash_attention_2", "kernels-community/flash-attn2"])
def test_loading_on_cuda_asks_the_hub_for_no_kernel(tmp_path, hub_requests, attention):
    config = save_tiny_model(tmp_path) / "config.json"
    if attention:
        config.write_text(json.dumps(json.loads(config.read_text()) | {"attn_implementation": attention}))
    model = load_model(tmp_path, "cpu")
    extract_pdfs(model, [84, 20])
    assert (hub_requests, model.notices, model.network.use_kernels) == ([], [], False)


def test_a_layer_that_fetches_a_kernel_by_itself_is_refused(tiny_folder, hub_requests, monkeypatch):
    """Some quantised layers do, as they are built or as they first run."""
    pytest.importorskip("kernels")
    from transformers.integrations.hub_kernels import get_kernel
    from transformers.models.llama.modeling_llama import LlamaMLP

    model = load_model(tiny_folder, "cpu")
    for method, work in (("forward", lambda: extract_pdfs(model, [84])), ("__init__", lambda: load_model(tiny_folder))):
        monkeypatch.setattr(LlamaMLP, method, lambda *_: get_kernel("kernels-community/fp8-fbgemm", version=1))
        with pytest.raises(InputError, match="needs the kernel kernels-community/fp8-fbgemm"):
            work()
    assert not hub_requests


def test_trust_remote_code_is_not_blamed_for_another_failure(tiny_folder, monkeypatch):
    def fail(*_, **__):
        raise ValueError("Could not verify the publisher of a kernel. Set trust_remote_code=True to skip this check.")

    monkeypatch.setattr("transformers.AutoModelForCausalLM.from_pretrained", fail)
    with pytest.raises(InputError, match=r"cannot load the model.*Could not verify the publisher"):
        load_model(tiny_folder)
