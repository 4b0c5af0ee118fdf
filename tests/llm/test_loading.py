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
