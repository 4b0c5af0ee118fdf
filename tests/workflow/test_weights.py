"""Finding, fetching and sizing checkpoints."""

import hashlib
import shutil

import pytest
import torch
from huggingface_hub.utils import filter_repo_objects
from support import save_tiny_model, tiny_config, tiny_network, tiny_tokenizer

from icldyn import load_model
from icldyn.config.load import load_config
from icldyn.planning.preflight import preflight
from icldyn.planning.study import Study
from icldyn.stages import fetch
from icldyn.store import model_files


def test_a_blob_that_links_on_to_a_shared_one_is_not_read(tmp_path, monkeypatch):
    sha256 = hashlib.sha256(b"weights").hexdigest()
    shared = tmp_path / "blobs/ab" / ("ab" * 32)  # named by another hash, as huggingface_hub 2.8 lays it out
    blob, file = tmp_path / "models--a/blobs" / sha256, tmp_path / "models--a/snapshots/main/model.safetensors"
    for path in (shared, blob, file):
        path.parent.mkdir(parents=True)
    shared.write_bytes(b"weights")
    blob.symlink_to(f"../../blobs/ab/{shared.name}")
    file.symlink_to(f"../../blobs/{sha256}")
    assert model_files.content_hash(blob) == sha256
    monkeypatch.setattr(model_files, "hash_file", None)
    assert model_files.content_hash(file) == sha256


@pytest.mark.parametrize("kind", ["whole", "sharded", "pickled"])
def test_only_the_weights_that_are_loaded_are_fetched(tmp_path, monkeypatch, kind):
    repository, snapshot = tmp_path / "repository", tmp_path / ("c" * 40)
    tiny_network().save_pretrained(repository, max_shard_size="40KB" if kind == "sharded" else "1GB")
    tiny_tokenizer().save_pretrained(repository)
    if kind == "pickled":
        (repository / "model.safetensors").unlink()
    wanted = {path.name for path in repository.iterdir()} | ({"pytorch_model.bin"} if kind == "pickled" else set())
    torch.save(tiny_network().state_dict(), repository / "pytorch_model.bin")
    for name in (
        "consolidated.safetensors",
        "model.fp16.safetensors",
        "original/model.safetensors",
        "onnx/config.json",
    ):
        (repository / name).parent.mkdir(exist_ok=True)
        (repository / name).write_text("a second copy")

    def download(name, revision, **patterns):
        names = [str(path.relative_to(repository)) for path in repository.rglob("*.*")]
        for chosen in filter_repo_objects(names, **patterns):
            (snapshot / chosen).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(repository / chosen, snapshot / chosen)
        return snapshot

    monkeypatch.setattr(fetch, "snapshot_download", download)
    fetched = fetch.fetch("a/b", {"revision": None})
    assert {str(path.relative_to(snapshot)) for path in snapshot.rglob("*")} == wanted
    assert len(wanted) > 6 or kind != "sharded"
    assert load_model(fetched["folder"]).network.num_parameters() == tiny_network().num_parameters()
    shutil.copy(repository / "consolidated.safetensors", snapshot)  # what else the cache holds makes no difference
    assert fetch.fetch("a/b", {"revision": None}) == fetched


def study(tmp_path, *checkpoints, online=False):
    config = tiny_config("", tmp_path / "out", figures=None, dynamics={"checkpoints": list(checkpoints)})
    return Study(load_config(config), online)


def test_members_with_the_same_weights_are_named_and_no_file_is_read_twice(tmp_path, monkeypatch, capsys):
    folders = [save_tiny_model(tmp_path / f"step{step}", seed=step // 2) for step in range(3)]
    (folders[1] / "generation_config.json").write_text("{}")
    tasks = list(study(tmp_path, {"id": list(map(str, folders)), "name": "run"}, online=True).plan.tasks.values())
    monkeypatch.setattr(model_files, "hash_file", None)
    preflight([task for task in tasks if task.stage == "extract"], tmp_path / "out", lambda *_: None)
    warnings = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Warning")]
    assert warnings == ["Warning: run-step0 and run-step1, of the sweep run, have the same weights."]


def test_a_size_is_counted_in_the_model_whatever_its_name_says(tmp_path, monkeypatch):
    size = tiny_network().num_parameters() / 1e9
    local = {"id": str(save_tiny_model(tmp_path / "mine-70b"))}
    assert study(tmp_path, local).checkpoints.billions("mine-70b") == size

    hub = {"id": "local/mixture-8x7B", "revision": "a" * 40}
    offline = study(tmp_path, hub).checkpoints
    assert (offline.billions("mixture-8x7B"), offline.guessed) == (56, {"mixture-8x7B"})
    save_tiny_model(tmp_path / "hub/models--local--mixture-8x7B/snapshots" / hub["revision"])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for online in (True, False):  # a dry run then finds the real run's note
        assert study(tmp_path, hub, online=online).checkpoints.billions("mixture-8x7B") == size


def test_the_paper_runs_llama_in_float16():
    assert {entry.dtype for entry in load_config({"preset": "paper"}).dynamics.checkpoints} == {"float16"}
