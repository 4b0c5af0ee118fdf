"""Finding, fetching and sizing checkpoints."""

import hashlib
import json
import shutil
from contextlib import nullcontext

import pytest
import torch
from huggingface_hub import constants, snapshot_download
from huggingface_hub.utils import filter_repo_objects, httpx
from safetensors.torch import load_file, save_file
from support import (
    computed,
    records,
    save_adapter,
    save_model_with_code,
    save_tiny_model,
    snakemake,
    tiny_config,
    tiny_network,
    tiny_tokenizer,
)

from icldyn import InputError, load_model
from icldyn.audit.check import Audit
from icldyn.audit.deep import CHECKS
from icldyn.audit.keep import keep
from icldyn.audit.why import as_text, why
from icldyn.config.load import load_config
from icldyn.store import model_files
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.hashes import hash_file
from icldyn.store.records import ResultsFolder, key_of
from icldyn.store.scripts import work_of
from icldyn.store.weights import fetch, held_unchanged
from icldyn.study.checks import check_models
from icldyn.study.model_work import WorkInventory, all_model_work
from icldyn.study.start import download_of, download_what_the_study_reads
from icldyn.study.study import Study

PDFS = "pdfs/mine/markov4-seed0.h5"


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

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    fetched = fetch("a/b", {"revision": None})
    assert {str(path.relative_to(snapshot)) for path in snapshot.rglob("*")} == wanted
    assert len(wanted) > 6 or kind != "sharded"
    assert load_model(fetched["folder"]).network.num_parameters() == tiny_network().num_parameters()
    shutil.copy(repository / "consolidated.safetensors", snapshot)  # what else the cache holds makes no difference
    assert fetch("a/b", {"revision": None}) == fetched


def config_of(tmp_path, *checkpoints, **dynamics):
    dynamics = {"checkpoints": list(checkpoints), "systems": ["markov"], "seeds": [0]} | dynamics
    return tiny_config("", tmp_path / "out", figures=None, dynamics=dynamics)


def study(tmp_path, *checkpoints):
    """The study as a dry run has it."""
    return Study(load_config(config_of(tmp_path, *checkpoints)))


def prepare(tmp_path, *checkpoints):
    """Do in this process what a run does before a model is loaded, and give its study."""
    download_what_the_study_reads(load_config(config_of(tmp_path, *checkpoints)))
    prepared = study(tmp_path, *checkpoints)
    work = list(all_model_work(prepared))
    check_models(work)
    for name in prepared.weights:
        work_of("fetch_weights")(download_of(name, prepared, WorkInventory(prepared)))
    return prepared


def run(config, *words, **options):
    """Run the workflow against the fixture's hub and its cache."""
    environment = {"HF_ENDPOINT": constants.ENDPOINT, "HF_HUB_CACHE": constants.HF_HUB_CACHE}
    environment["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1"
    return snakemake(config, *words, environment=environment, warm=True, **options).stdout


def fetched_weights(hub):
    return [path for path in hub.requests if path.endswith("safetensors")]


def test_members_with_the_same_weights_are_refused_and_no_file_is_read_twice(tmp_path, monkeypatch):
    folders = [str(save_tiny_model(tmp_path / f"step{step}", seed=step // 2)) for step in range(3)]
    (tmp_path / "step1/generation_config.json").write_text("{}")
    with pytest.raises(InputError, match="run-step0 and run-step1, of the sweep run, have the same weights"):
        study(tmp_path, {"id": folders, "name": "run"})
    monkeypatch.setattr(model_files, "hash_file", None)
    prepare(tmp_path, {"id": folders[1:], "name": "run"})


def test_copies_on_the_hub_are_refused_once_they_are_fetched(tmp_path, hub):
    for step in (0, 1):
        hub.publish("a/b", f"step{step}", save_tiny_model(tmp_path / f"step{step}"))
    said = run(config_of(tmp_path, {"id": "a/b", "revision": ["step0", "step1"]}), "sweep", check=False)
    assert "b-step0 and b-step1, of the sweep b, have the same weights" in said
    assert not (tmp_path / "out/figures/sweep_b.csv").exists()


def test_a_branch_stands_for_its_commit_in_the_cache_and_no_result_pools_two_commits(tmp_path, hub):
    def commits(seeds):
        run(config_of(tmp_path, "a/b", seeds=seeds), "fits")
        facts = [record["facts"] for record in records(tmp_path / "out").values()]
        return [each["commit"] for each in facts if "commit" in each]

    first = hub.publish("a/b", "main", save_tiny_model(tmp_path / "first"))
    assert commits([0]) == [first]
    second = hub.publish("a/b", "main", save_tiny_model(tmp_path / "second", seed=1))
    hub.requests.clear()
    assert "Nothing to be done" in run(config_of(tmp_path, "a/b"), "fits")
    assert not hub.requests
    snapshot_download("a/b")  # as `hf download` does
    assert commits([0, 1]) == [second, second]


def test_a_copy_of_the_results_is_redrawn_with_no_weights_and_fetches_them_for_new_work(tmp_path, hub, tiny_folder):
    checkpoint = {"id": "a/b", "revision": hub.publish("a/b", "main", tiny_folder)}
    run(config_of(tmp_path, checkpoint), "dyn04")
    elsewhere = tmp_path / "elsewhere"
    shutil.copytree(tmp_path / "out", elsewhere / "out")
    shutil.rmtree(tmp_path / "hub")
    hub.requests.clear()

    def run_there(target, *words, **dynamics):
        return computed(elsewhere / "out", lambda: run(config_of(elsewhere, checkpoint, **dynamics), target, *words))

    assert run_there("dyn04", temperature=0.5).keys() == {"score", "figure"}
    assert not fetched_weights(hub)
    assert run_there("fits", seeds=[0, 1])["extract"] == {"pdfs/b/markov4-seed1.h5"}
    shutil.rmtree(tmp_path / "hub")
    assert len(run_there("fits", "--forcerun", "extract", seeds=[0, 1])["extract"]) == 2


def test_weights_that_are_overwritten_after_the_run_began_stop_the_job(tmp_path):
    file = save_tiny_model(tmp_path / "model") / "model.safetensors"
    own, other = file.read_bytes(), (save_tiny_model(tmp_path / "other", seed=1) / file.name).read_bytes()
    weights = study(tmp_path, str(file.parent)).weights["model"]

    def overwrite_and_restore():
        file.write_bytes(other)
        file.write_bytes(own)

    with pytest.raises(InputError, match="changed after the workflow started"), held_unchanged(weights):
        overwrite_and_restore()
    file.write_bytes(other)
    with pytest.raises(InputError, match="changed after the workflow started"), held_unchanged(weights):
        pytest.fail("the other weights would be loaded")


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

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setattr("icldyn.hub.PAUSES", (0, 0))
    with pytest.raises(InputError, match=message) if message else nullcontext():
        assert fetch("a/b", {"revision": folder.name})["commit"] == folder.name


def test_a_quantised_checkpoint_is_refused_before_its_weights_are_fetched(tmp_path, hub):
    config = save_tiny_model(tmp_path / "model") / "config.json"
    quantised = {"quantization_config": {"quant_method": "bitsandbytes", "load_in_4bit": True}}
    config.write_text(json.dumps(json.loads(config.read_text()) | quantised))
    hub.publish("a/b", "main", config.parent)
    with pytest.raises(InputError, match="a/b is quantised"):
        prepare(tmp_path, "a/b")
    assert not fetched_weights(hub)


def test_a_checkpoint_with_no_tokenizer_says_so_and_can_take_anothers(tmp_path, tiny_folder, hub):
    bare = str(tmp_path / "bare")
    tiny_network().save_pretrained(bare)
    with pytest.raises(InputError, match=r"has no tokenizer.*set this checkpoint's tokenizer") as refusal:
        prepare(tmp_path, bare)
    assert "login" not in str(refusal.value)
    hub.publish("a/b", "main", tiny_folder)
    tokenizers = {"from-hub": "a/b", "from-folder": str(tiny_folder)}
    checkpoints = [{"id": bare, "name": name, "tokenizer": tokenizer} for name, tokenizer in tokenizers.items()]
    run(config_of(tmp_path, *checkpoints, str(tiny_folder)), "fits")
    hashes = [hash_file(tmp_path / f"out/pdfs/{name}/markov4-seed0.h5") for name in (*tokenizers, "tiny")]
    assert len(set(hashes)) == 1
    assert not Audit(tmp_path / "out").run(deep=True).problems


def test_an_adapter_is_known_by_its_base_too_whether_each_is_a_folder_or_on_the_hub(tmp_path, hub):
    bases, out = {"folder": str(tmp_path / "base"), "hub": "a/b"}, tmp_path / "out"
    hub.publish("a/b", "main", save_tiny_model(tmp_path / "base"))
    adapters = {}
    for letter, (place, base) in zip("cd", bases.items(), strict=True):
        merged = save_adapter(tmp_path / f"on-{place}", tmp_path / "base", named=base).merge_and_unload()
        hub.publish(f"a/{letter}", "main", tmp_path / f"on-{place}")
        adapters |= {f"folder-on-{place}": str(tmp_path / f"on-{place}"), f"hub-on-{place}": f"a/{letter}"}
    merged.save_pretrained(save_tiny_model(tmp_path / "merged"))
    checkpoints = [*({"id": each, "name": name} for name, each in adapters.items()), str(tmp_path / "merged")]
    run(config_of(tmp_path, *checkpoints), "fits")
    hub.requests.clear()
    assert "Nothing to be done" in run(config_of(tmp_path, *checkpoints), "fits")
    assert not hub.requests

    first = study(tmp_path, *checkpoints)
    expected = read_pdfs(out / PDFS.replace("mine", "merged")).probabilities()
    said = as_text(why(out / "fits.csv", None, None, None, None, None))
    for name, adapter in adapters.items():
        assert read_pdfs(out / PDFS.replace("mine", name)).probabilities() == pytest.approx(expected, abs=1e-5)
        assert first.checkpoints.billions(name) == merged.num_parameters() / 1e9
        assert torch.equal(value_weights(load_model(adapter).network), value_weights(merged))
        assert f"model: {adapter}" in said
    assert all(f"base: model={base}" in said for base in bases.values())

    hub.publish("a/b", "main", save_tiny_model(tmp_path / "base", seed=1))
    for name in adapters:
        record = records(out)[PDFS.replace("mine", name)]
        refusal = pytest.raises(InputError, match=f"the weights of {bases['folder']} are not the ones")
        with refusal if name.endswith("folder") else nullcontext():
            CHECKS["extract"].verify(out, record)
    snapshot_download("a/b")
    second = study(tmp_path, *checkpoints)
    assert [name for name in first.weights if first.weights[name].identity == second.weights[name].identity] == [
        "merged"
    ]


def value_weights(network):
    return network.model.layers[0].self_attn.v_proj.weight


def test_a_training_runs_adapters_are_a_sweep_and_copies_are_refused(tmp_path, tiny_folder):
    for step in range(3):
        save_adapter(tmp_path / f"run/checkpoint-{step}", tiny_folder, seed=step // 2)
    with pytest.raises(InputError, match="mine-0 and mine-1, of the sweep mine, have the same weights"):
        study(tmp_path, {"id": str(tmp_path / "run/checkpoint-*"), "name": "mine"})
    assert study(tmp_path, {"id": str(tmp_path / "run/checkpoint-[12]*"), "name": "mine"}).dynamics.runs


def test_an_adapter_beside_full_weights_on_the_hub_is_refused(tmp_path, hub, tiny_folder):
    save_adapter(save_tiny_model(tmp_path / "both"), tiny_folder)
    hub.publish("a/b", "main", tmp_path / "both")
    for use in (lambda: prepare(tmp_path, "a/b"), lambda: load_model("a/b")):
        with pytest.raises(InputError, match="both an adapter and full weights"):
            use()


def test_a_repository_of_gguf_files_is_not_taken_for_a_gated_one(tmp_path, hub):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/tiny.gguf").write_bytes(b"GGUF")
    hub.publish("a/b", "main", tmp_path / "files")
    for use in (lambda: prepare(tmp_path, "a/b"), lambda: load_model("a/b")):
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


@pytest.fixture(scope="module")
def extracted(tmp_path_factory, tiny_folder):
    folder = tmp_path_factory.mktemp("extracted")
    snakemake(config_of(folder, {"id": str(tiny_folder), "name": "mine"}), folder / "out" / PDFS)
    return folder / "out"


@pytest.mark.parametrize("kind", EARLIER_CHECKPOINTS)
def test_what_an_earlier_release_may_have_spoilt_is_not_kept(tmp_path, extracted, kind):
    (save, reason), folder = EARLIER_CHECKPOINTS[kind], tmp_path / "model"
    shutil.copytree(extracted, tmp_path / "out")
    save(folder)
    results, sha256 = ResultsFolder(tmp_path / "out"), model_files.folder_hash(folder)
    record = records(tmp_path / "out")[PDFS]
    del record["facts"]["architecture"]
    record["facts"] |= {"model": str(folder), "weights_sha256": sha256}
    record["params"]["checkpoint"] |= {"weights_sha256": sha256, "trust_remote_code": kind == "own code"}
    record["code"] = {"version": "earlier", "modules": {"scripts.extract": "earlier"}}
    key = key_of("extract", record["params"], record["code"]["modules"], record["read"])
    results.write_record(record | {"key": key})
    shutil.rmtree(tmp_path / "out/.icldyn-cache")
    kept = keep(tmp_path / "out")
    if reason:
        assert reason in kept.refused[PDFS]
    assert kept.work.total() == (0 if reason else 1)
    assert not (tmp_path / "ran").exists()


def test_a_size_is_counted_in_the_model_whatever_its_name_says(tmp_path, monkeypatch):
    size = tiny_network().num_parameters() / 1e9
    local = {"id": str(save_tiny_model(tmp_path / "mine-70b"))}
    assert study(tmp_path, local).checkpoints.billions("mine-70b") == size

    hub = {"id": "local/mixture-8x7B", "revision": "a" * 40}
    offline = study(tmp_path, hub).checkpoints
    assert (offline.billions("mixture-8x7B"), offline.guessed_sizes) == (56, {"mixture-8x7B"})
    save_tiny_model(tmp_path / "hub/models--local--mixture-8x7B/snapshots" / hub["revision"])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert study(tmp_path, hub).checkpoints.billions("mixture-8x7B") == size


def test_the_paper_runs_llama_in_float16():
    assert {entry.dtype for entry in load_config({"preset": "paper"}).dynamics.checkpoints} == {"float16"}
