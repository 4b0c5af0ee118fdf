"""A download that fails says why, and only a refusal is taken for a gated model."""

import errno
import os
from pathlib import Path

import pytest
from huggingface_hub import file_download, hf_hub_download
from huggingface_hub.utils import XetFileData
from support import save_tiny_model

from icldyn import InputError, load_model
from icldyn.store.weights import fetch


@pytest.fixture(params=["fetch", "load_model"])
def download(request, hub, tiny_folder, monkeypatch):
    """Get a model from the hub, as the workflow or the library does. No wait is sat out."""
    monkeypatch.setattr("time.sleep", lambda _: None)
    commit = hub.publish("a/b", "main", tiny_folder)
    if request.param == "fetch":
        return lambda: fetch("a/b", {"revision": commit})
    return lambda: load_model("a/b", "cpu")


def refusal(download):
    with pytest.raises(InputError) as raised:
        download()
    return str(raised.value)


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [(503, "", "did not answer in 3 attempts"), (429, "", "did not answer"), (401, "GatedRepo", "hf auth login")],
)
def test_a_hub_that_is_down_or_busy_is_told_from_one_that_refuses(hub, download, status, code, words):
    hub.answer = lambda _: (status, {"X-Error-Code": code}, b"")
    said = refusal(download)
    assert words in said
    assert ("gated" in said) == (status == 401)
    assert status == 401 or str(status) in said


def test_a_hub_that_comes_back_is_asked_again(hub, download, monkeypatch):
    hub.answer = lambda _: (503, {}, b"")
    monkeypatch.setattr("icldyn.hub.time", type("Clock", (), {"sleep": lambda _: vars(hub).pop("answer")}))
    assert download()
    assert "answer" not in vars(hub)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (RuntimeError("Data processing error: CAS service error"), "Xet failed in 3 attempts (RuntimeError: Data"),
        (ConnectionError("Network error: Request middleware error"), "HF_HUB_DISABLE_XET=1"),
        (RuntimeError("IO Error: No space left on device (os error 28)"), "there is no room for it in"),
    ],
)
def test_a_fault_in_xet_is_named(download, monkeypatch, error, words):
    def connect(*_, **__):
        raise error.with_traceback(None)

    def through_xet(_url, _file, **_):
        file_download.xet_get(incomplete_path=Path("weights"), xet_file_data=XetFileData("hash", ""), headers={})

    monkeypatch.setattr("huggingface_hub.utils._xet.refresh_xet_connection_info", connect)
    monkeypatch.setattr(file_download, "http_get", through_xet)
    said = refusal(download)
    assert words in said
    assert "gated" not in said


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT])
def test_a_full_disk_is_named_with_its_folder(download, monkeypatch, tmp_path, number):
    def write(*_, **__):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(file_download, "http_get", write)
    assert f"no room for it in {tmp_path / 'hub'}. Free some space, or set HF_HOME" in refusal(download)


def test_offline_a_model_that_is_not_at_hand_says_so_and_how_to_fetch_it(hub, download, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    said = refusal(download)
    assert f"it is not in {tmp_path / 'hub'}, and downloads are off" in said
    assert "`hf download` fetches a model again" in said
    assert "gated" not in said
    assert not hub.requests


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_offline_a_tokenizer_that_is_missing_from_the_cache_is_named(hub, monkeypatch, tmp_path, family):
    commit = hub.publish("a/b", "main", save_tiny_model(tmp_path / "model", family))
    for file in ("config.json", "model.safetensors"):
        hf_hub_download("a/b", file, revision=commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    said = refusal(lambda: load_model("a/b", "cpu", revision=commit))
    assert f"the tokenizer of a/b: its files are not in {tmp_path / 'hub'}, and downloads are off" in said
