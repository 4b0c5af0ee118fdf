"""Finding, fetching and sizing checkpoints."""

import hashlib
import json
import shutil
from contextlib import nullcontext

import pytest
import torch
from huggingface_hub.utils import filter_repo_objects, httpx
from project import run
from safetensors.torch import load_file, save_file
from support import (
    records,
    save_adapter,
    save_model_with_code,
    save_tiny_model,
    tiny_config,
    tiny_network,
    tiny_tokenizer,
)

from icldyn import InputError, load_model
from icldyn.audit.check import Audit
from icldyn.audit.keep import keep
from icldyn.audit.why import as_text, why
from icldyn.config.load import load_config
from icldyn.running.preparation import check_device, fetch_weights
from icldyn.stages.shared import fetch, models
from icldyn.stages.shared.stage import plan_study
from icldyn.store import model_files
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.hashes import hash_file
from icldyn.store.records import ResultsFolder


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


def study(tmp_path, *checkpoints, online=False, **dynamics):
    dynamics["checkpoints"] = list(checkpoints)
    config = tiny_config("", tmp_path / "out", figures=None, dynamics=dynamics)
    return plan_study(load_config(config), online=online)


def test_members_with_the_same_weights_are_refused_and_no_file_is_read_twice(tmp_path, monkeypatch):
    folders = [str(save_tiny_model(tmp_path / f"step{step}", seed=step // 2)) for step in range(3)]
    (tmp_path / "step1/generation_config.json").write_text("{}")
    with pytest.raises(InputError, match="run-step0 and run-step1, of the sweep run, have the same weights"):
        study(tmp_path, {"id": folders, "name": "run"}, online=True)
    monkeypatch.setattr(model_files, "hash_file", None)
    tasks = study(tmp_path, {"id": folders[1:], "name": "run"}, online=True).plan.tasks.values()
    for prepare in (check_device, fetch_weights):
        prepare(tmp_path / "out", [task for task in tasks if task.stage == "extract"])


def test_copies_on_the_hub_are_refused_once_they_are_fetched(tmp_path, hub):
    for step in (0, 1):
        hub.publish("a/b", f"step{step}", save_tiny_model(tmp_path / f"step{step}"))
    with pytest.raises(InputError, match="b-step0 and b-step1, of the sweep b, have the same weights"):
        run(study(tmp_path, {"id": "a/b", "revision": ["step0", "step1"]}, online=True))
    assert not (tmp_path / "out/manifest.json").exists()


def test_a_branch_that_moves_is_followed_and_no_result_pools_two_commits(tmp_path, hub):
    def commits(seeds):
        run(study(tmp_path, {"id": "a/b", "systems": ["markov"]}, online=True, seeds=seeds), "fits")
        return {
            record["facts"]["commit"] for record in records(tmp_path / "out").values() if "commit" in record["facts"]
        }

    first = hub.publish("a/b", "main", save_tiny_model(tmp_path / "first"))
    assert commits([0]) == {first}
    second = hub.publish("a/b", "main", save_tiny_model(tmp_path / "second", seed=1))
    assert commits([0, 1]) == {second}
    hub.requests.clear()
    dry = study(tmp_path, {"id": "a/b"})
    assert (dry.plan.tasks["pdfs/b/markov4-seed0.h5"].params["checkpoint"]["revision"], hub.requests) == (second, [])


def test_an_earlier_releases_extraction_of_a_branch_stands_for_the_commit_that_it_read(tmp_path, hub):
    hub.publish("a/b", "main", save_tiny_model(tmp_path / "first"))
    run(study(tmp_path, "a/b", online=True), paths=[path := "pdfs/b/markov4-seed0.h5"])
    shutil.rmtree(tmp_path / "out/.icldyn-cache")
    record = ResultsFolder(tmp_path / "out").record(path)
    record["params"]["checkpoint"]["revision"] = None
    ResultsFolder(tmp_path / "out").write_record(record | {"key": "0" * 64})
    assert not run(study(tmp_path, "a/b", online=True), paths=[path])
    hub.publish("a/b", "main", save_tiny_model(tmp_path / "second", seed=1))
    assert run(study(tmp_path, "a/b", online=True), paths=[path]) == {path, "pdfs/b/markov4-seed1.h5"}  # one job


@pytest.mark.parametrize("when", ["before it is loaded", "and restored while it runs"])
def test_weights_that_are_overwritten_after_planning_stop_the_job(tmp_path, monkeypatch, when):
    weights = save_tiny_model(tmp_path / "model") / "model.safetensors"
    own, other = weights.read_bytes(), (save_tiny_model(tmp_path / "other", seed=1) / weights.name).read_bytes()
    planned, load = study(tmp_path, str(weights.parent), online=True), models.load_model

    def load_other(*arguments, **options):
        weights.write_bytes(other)
        model = load(*arguments, **options)
        weights.write_bytes(own)
        return model

    with monkeypatch.context() as patched:
        if when == "before it is loaded":
            weights.write_bytes(other)
        else:
            patched.setattr(models, "load_model", load_other)
        with pytest.raises(InputError, match=r"model's files in .* changed after the run began"):
            run(planned, "dyn04")
    assert not list((tmp_path / "out").glob(".icldyn-cache/extract/*/record.json"))


def test_the_weights_that_are_loaded_are_in_the_key_whatever_lies_beside_them(tmp_path):
    folder = save_tiny_model(tmp_path / "model")
    (folder / "model.safetensors").rename(folder / "adapter.safetensors")
    hashes = set()
    for seed in (0, 1):
        torch.save(tiny_network(seed=seed).state_dict(), folder / "pytorch_model.bin")
        hashes.add(model_files.folder_hash(folder))
    assert len(hashes) == 2


@pytest.mark.parametrize(("timeouts", "message"), [(2, None), (3, "did not answer in 3 attempts .ReadTimeout")])
def test_a_hub_that_times_out_is_asked_again(tmp_path, monkeypatch, timeouts, message):
    folder, failures = save_tiny_model(tmp_path / ("c" * 40)), [httpx.ReadTimeout("timed out")] * timeouts

    def download(*_, **__):
        if failures:
            raise failures.pop()
        return folder

    monkeypatch.setattr(fetch, "snapshot_download", download)
    monkeypatch.setattr("icldyn.hub.PAUSES", (0, 0))
    with pytest.raises(InputError, match=message) if message else nullcontext():
        assert fetch.fetch("a/b", {"revision": folder.name})["commit"] == folder.name


def test_a_quantised_checkpoint_is_refused_before_its_weights_are_fetched(tmp_path, hub):
    config = save_tiny_model(tmp_path / "model") / "config.json"
    quantised = {"quantization_config": {"quant_method": "bitsandbytes", "load_in_4bit": True}}
    config.write_text(json.dumps(json.loads(config.read_text()) | quantised))
    hub.publish("a/b", "main", config.parent)
    with pytest.raises(InputError, match="a/b is quantised"):
        run(study(tmp_path, "a/b", online=True))
    assert not [path for path in hub.requests if path.endswith("safetensors")]


@pytest.mark.parametrize("place", ["folder", "hub"])
def test_a_checkpoint_with_no_tokenizer_says_so_and_can_take_anothers(tmp_path, tiny_folder, hub, place):
    tiny_network().save_pretrained(bare := tmp_path / "bare")
    with pytest.raises(InputError, match=r"has no tokenizer.*set this checkpoint's tokenizer") as refusal:
        run(study(tmp_path, str(bare), online=True))
    assert "login" not in str(refusal.value)
    hub.publish("a/b", "main", tiny_folder)
    tokenizer = "a/b" if place == "hub" else str(tiny_folder)
    checkpoints = {"id": str(bare), "tokenizer": tokenizer}, {"id": str(tiny_folder)}
    run(study(tmp_path, *checkpoints, online=True), "fits")
    found, expected = (hash_file(tmp_path / f"out/pdfs/{name}/brownian-seed0.h5") for name in ("bare", "tiny"))
    assert found == expected
    assert not Audit(tmp_path / "out").run(deep=True).problems


PDFS = "pdfs/mine/markov4-seed0.h5"


@pytest.mark.parametrize("adapter_place", ["folder", "hub"])
@pytest.mark.parametrize("base_place", ["folder", "hub"])
def test_an_adapter_is_known_by_its_base_too(tmp_path, hub, monkeypatch, adapter_place, base_place):
    base = "a/b" if base_place == "hub" else str(tmp_path / "base")
    adapter = "a/c" if adapter_place == "hub" else str(tmp_path / "adapter")
    hub.publish("a/b", "main", save_tiny_model(tmp_path / "base"))
    merged = save_adapter(tmp_path / "adapter", tmp_path / "base", named=base).merge_and_unload()
    hub.publish("a/c", "main", tmp_path / "adapter")
    merged.save_pretrained(save_tiny_model(tmp_path / "merged"))
    checkpoints = {"id": adapter, "name": "mine"}, str(tmp_path / "merged")

    def planned(online):
        return study(tmp_path, *checkpoints, online=online, systems=["markov"])

    def load_offline(*arguments, **options):
        hub.requests.clear()
        model = load_model(*arguments, **options)
        assert not hub.requests
        return model

    monkeypatch.setattr(models, "load_model", load_offline)
    first, out = planned(online=True), tmp_path / "out"
    run(first, "fits")
    found, expected = (read_pdfs(out / PDFS.replace("mine", name)).probabilities() for name in ("mine", "merged"))
    assert found == pytest.approx(expected, abs=1e-5)
    assert planned(online=False).plan.tasks[PDFS].key == first.plan.tasks[PDFS].key
    assert first.checkpoints.billions("mine") == merged.num_parameters() / 1e9
    assert torch.equal(value_weights(load_model(adapter).network), value_weights(merged))
    said = as_text(why(out / "fits.csv", None, None, None, None, None))
    assert f"model: {adapter}" in said
    assert f"base: model={base}" in said

    hub.publish("a/b", "main", save_tiny_model(tmp_path / "base", seed=1))
    problems = "".join(Audit(out).run(deep=True).problems)
    assert (f"the weights of {base} are not the ones" in problems) if base_place == "folder" else not problems
    assert planned(online=True).plan.tasks[PDFS].key != first.plan.tasks[PDFS].key


def value_weights(network):
    return network.model.layers[0].self_attn.v_proj.weight


def test_a_training_runs_adapters_are_a_sweep_and_copies_are_refused(tmp_path, tiny_folder):
    for step in range(3):
        save_adapter(tmp_path / f"run/checkpoint-{step}", tiny_folder, seed=step // 2)
    with pytest.raises(InputError, match="mine-0 and mine-1, of the sweep mine, have the same weights"):
        study(tmp_path, {"id": str(tmp_path / "run/checkpoint-*"), "name": "mine"})
    assert study(tmp_path, {"id": str(tmp_path / "run/checkpoint-[12]*"), "name": "mine"}).planned


def test_an_adapter_beside_full_weights_on_the_hub_is_refused(tmp_path, hub, tiny_folder):
    save_adapter(save_tiny_model(tmp_path / "both"), tiny_folder)
    hub.publish("a/b", "main", tmp_path / "both")
    for use in (lambda: run(study(tmp_path, "a/b", online=True)), lambda: load_model("a/b")):
        with pytest.raises(InputError, match="both an adapter and full weights"):
            use()


def test_a_repository_of_gguf_files_is_not_taken_for_a_gated_one(tmp_path, hub):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/tiny.gguf").write_bytes(b"GGUF")
    hub.publish("a/b", "main", tmp_path / "files")
    for use in (lambda: run(study(tmp_path, "a/b", online=True)), lambda: load_model("a/b")):
        with pytest.raises(InputError, match=r"a/b has no config\.json .* GGUF"):
            use()


def with_unused_tensor(folder):
    weights = save_tiny_model(folder) / "model.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(weights).items()}
    save_file(tensors | {"lm_head.lora_A.weight": torch.ones(2, 32)}, weights, {"format": "pt"})


def with_pickled_weights(folder):
    (save_tiny_model(folder) / "model.safetensors").unlink()
    torch.save(tiny_network().state_dict(), folder / "pytorch_model.bin")


# How to save each checkpoint, and why an earlier release's extraction by it is not kept.
EARLIER_CHECKPOINTS = {
    "plain": (save_tiny_model, None),
    "mixture of experts": (lambda at: save_tiny_model(at, "mixtral"), None),
    "pickled": (with_pickled_weights, None),
    "its BOS is its EOS": (lambda at: save_tiny_model(at, tokenizer=tiny_tokenizer(bos=False), bos_token_id=1), None),
    "no BOS anywhere": (lambda at: save_tiny_model(at, tokenizer=tiny_tokenizer(bos=False), bos_token_id=None), None),
    "BOS in the config": (
        lambda at: save_tiny_model(at, tokenizer=tiny_tokenizer(bos=False), bos_token_id=0),
        "began with the",
    ),
    "unused tensors": (with_unused_tensor, "does not use"),
    "adapter beside": (lambda at: save_adapter(at, save_tiny_model(at)), "both an adapter and full weights"),
    "own code": (lambda at: save_model_with_code(at, at.with_name("ran")), "fast path was not checked"),
    "gone": (lambda at: None, "there is no folder"),
}


@pytest.mark.parametrize("kind", EARLIER_CHECKPOINTS)
def test_what_an_earlier_release_may_have_spoilt_is_not_kept(tmp_path, tiny_folder, kind):
    (save, reason), folder = EARLIER_CHECKPOINTS[kind], tmp_path / "model"
    run(study(tmp_path, {"id": str(tiny_folder), "name": "mine"}, online=True), paths=[PDFS])
    save(folder)
    results, sha256 = ResultsFolder(tmp_path / "out"), model_files.folder_hash(folder)
    record = results.record(PDFS)
    del record["facts"]["architecture"]
    record["facts"] |= {"model": str(folder), "weights_sha256": sha256}
    record["params"]["checkpoint"] |= {"weights_sha256": sha256, "trust_remote_code": kind == "own code"}
    results.write_record(record | {"code": record["code"] | {"version": "earlier"}})
    shutil.rmtree(tmp_path / "out/.icldyn-cache")
    (tmp_path / "out/records" / f"{PDFS.replace('seed0', 'seed1')}.json").unlink()
    kept = keep(tmp_path / "out")
    if reason:
        assert reason in kept.refused[PDFS]
    assert len(kept.nouns) == (0 if reason else 1)
    assert not (tmp_path / "ran").exists()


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
