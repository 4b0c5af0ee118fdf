"""Machines whose GPU torch can and cannot use, from a patched torch.cuda and a fake nvidia-smi."""

import pytest
import torch
import yaml
from support import ROOT, tiny_network, tiny_tokenizer

import icldyn
from icldyn import InputError
from icldyn.hardware import choose_device, fallback_notice
from icldyn.store import models
from icldyn.store.runs import TrainingOptions
from icldyn.store.scripts import work_of

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
CUDA_12 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"]
JOB_VARIABLES = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")


@pytest.fixture
def machine(monkeypatch, tmp_path):
    for variable in (*JOB_VARIABLES, "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))

    def build(cuda, driver=None, capability=(8, 0), starts=True, smi=True):
        if driver and smi:
            plain = f"Some Card, {driver}.54.03"
            full = "exit 2" if driver < 510 else f"echo '{plain}, {capability[0]}.{capability[1]}'"
            script = tmp_path / "nvidia-smi"
            script.write_text(f"#!/bin/sh\ncase $1 in *compute_cap) {full};; *) echo '{plain}';; esac\n")
            script.chmod(0o755)

        def init():
            raise RuntimeError("CUDA unknown error\nand more")

        monkeypatch.setattr(torch, "__version__", "2.13.0")
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "init", init)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(cuda and driver and starts))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: int(bool(cuda and driver)))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Some Card")
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: CUDA_13 if cuda == "13.0" else CUDA_12)

    return build


def wheel(variant):
    return f"pip install torch==2.13.0+{variant} --index-url https://download.pytorch.org/whl/{variant}"


@pytest.mark.parametrize(
    ("parts", "cause", "cure"),
    [
        (("13.0", 550, (8, 0), False), "needs NVIDIA driver 580 or later, and the Some Card has", wheel("cu126")),
        (("13.0", 570, (12, 0), False), "has driver 570", wheel("cu129")),
        (("13.0", 470, (8, 0), False), "has driver 470", "driver updated to 525"),
        (("13.0", 550, (8, 0), False, False), "may be older", wheel("cu126")),
        (("13.0", 580, (7, 0)), "no kernels for the Some Card (sm_70)", wheel("cu126")),
        (("12.6", 580, (10, 0)), "no kernels for the Some Card (sm_100)", wheel("cu130")),
        (("13.0", 580, (8, 0), False), "CUDA does not start (CUDA unknown error)", "another node"),
        ((None, 580, (9, 0)), "built without CUDA", wheel("cu130")),
        ((None, 580, (7, 0)), "built without CUDA", wheel("cu126")),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_named_with_its_cure(machine, caplog, parts, cause, cure):
    machine(*parts)
    with pytest.raises(InputError, match="device 'cuda' was asked for") as refusal:
        choose_device("cuda")
    assert (choose_device("cpu").type, fallback_notice("cpu"), caplog.messages) == ("cpu", None, [])
    assert choose_device("auto").type == "cpu"
    assert caplog.messages == [fallback_notice("auto")]
    assert all(words in said for words in (cause, cure) for said in (str(refusal.value), caplog.text))


@pytest.mark.parametrize(("cuda", "capability"), [("13.0", (8, 9)), ("13.0", (13, 0)), ("12.6", (7, 0))])
def test_a_gpu_that_it_can_use_is_taken(machine, caplog, cuda, capability):
    machine(cuda, 580, capability)
    assert [str(choose_device(name)) for name in ("auto", "cuda", "cuda:0")] == ["cuda", "cuda", "cuda:0"]
    assert (fallback_notice("auto"), caplog.messages) == (None, [])
    with pytest.raises(InputError, match="sees 1 CUDA devices"):
        choose_device("cuda:1")


def test_on_cuda_no_eager_operation_is_left_to_a_compiler(machine):
    triton = pytest.importorskip("torch.backends.python_native").triton
    triton.enabled = True
    machine("13.0", 580)
    choose_device("auto")
    assert not triton.enabled


def test_no_gpu_or_one_hidden_on_purpose_needs_no_warning(machine, monkeypatch, caplog):
    machine("13.0")
    monkeypatch.setenv("SLURM_GPUS_ON_NODE", "0")
    assert choose_device("auto").type == "cpu"
    machine("13.0", 580, starts=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert (choose_device("auto").type, caplog.messages) == ("cpu", [])


@pytest.mark.parametrize(("variable", "value"), list(zip(JOB_VARIABLES, ("0", "0", "1"), strict=True)))
def test_a_job_that_was_given_a_gpu_never_falls_back_in_silence(machine, monkeypatch, caplog, variable, value):
    machine("13.0")
    monkeypatch.setenv(variable, value)
    assert choose_device("auto").type == "cpu"
    assert "This job was given a GPU and runs on the CPU" in caplog.text


def test_both_kinds_of_record_say_that_a_job_fell_back(machine, monkeypatch, tiny_folder, tmp_path):
    machine(None)
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    notice = fallback_notice("auto")
    monkeypatch.setattr(models, "_loaded", {})  # or later tests would be given this model
    assert models.load_once({"folder": str(tiny_folder), "tokenizer": None}, "auto", {}).notices == [notice]

    recipe = yaml.safe_load((ROOT / "config/recipes.yaml").read_text())["ode"]["recipes"]["fast"]["linear"]["training"]
    settings = {"equation": "linear", "layers": 1, "seed": 0, "mixed": False, "snapshots": [], "recipe": "fast"}
    settings["training"] = recipe | {"steps": 2}
    options = TrainingOptions("tiny", "auto", "always", 600)
    monkeypatch.setattr(torch, "compile", None)
    facts = work_of("train")(options, tmp_path / "weights", tmp_path / "log.h5", [], **settings)
    fell_back, uncompiled = facts["notices"]
    assert fell_back == notice
    assert "torch.compile failed" in uncompiled


def test_a_network_on_apples_gpu_is_refused_with_the_way_on(monkeypatch):
    network, series = tiny_network(), icldyn.simulate("brownian", states=10)
    model = icldyn.load_model(network, tokenizer=tiny_tokenizer())
    monkeypatch.setattr(type(network), "device", torch.device("mps", 0))
    with pytest.raises(InputError, match=r'device mps:0, and icldyn runs only on the CPU and on CUDA.*to\("cpu"\)'):
        icldyn.predict(model, series)
