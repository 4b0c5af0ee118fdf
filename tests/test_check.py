"""icldyn check, with the CPU in the place of a GPU."""

from itertools import cycle

import pytest
import torch
from support import icldyn

from icldyn import InputError, load_model
from icldyn.cluster import check_device


def test_with_no_compiler_it_passes_and_says_what_will_be_slow(tmp_path):
    environment = {"CXX": str(tmp_path / "missing"), "TORCHINDUCTOR_CACHE_DIR": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    said = icldyn("check", "--device", "cpu", cwd=tmp_path, environment=environment).stdout
    assert f"torch {torch.__version__}" in said
    for line in ("ok     extraction in float32", "ok     training", "slow   compiled training", "TFLOPS in extraction"):
        assert line in said
    assert said.endswith("The check passed, on the CPU alone.\n")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_cuda_that_is_not_there_fails_with_the_cause():
    done = icldyn("check", "--device", "cuda", check=False)
    assert done.returncode == 1
    assert "failed device: device 'cuda' was asked for" in done.stdout


def test_away_from_a_cluster_it_says_where_to_run(tmp_path):
    environment = {"PATH": str(tmp_path)}
    done = icldyn("check", "--profile", "slurm", cwd=tmp_path, environment=environment, warm=True, check=False)
    assert done.returncode == 1
    assert "Run this on a login node" in done.stdout


def test_a_device_that_gives_other_numbers_fails(monkeypatch):
    loss, trainers = check_device._SameBatches._loss, []

    def load(folder, *options):
        model = load_model(folder, *options)
        if len(options) > 1:  # the one on the device
            model.network.lm_head.weight.mul_(1.01)
        return model

    def wrong_for_the_first(trainer, *given):
        trainers.append(trainer)
        return loss(trainer, *given) * (1.1 if trainer is trainers[0] else 1)

    monkeypatch.setattr(check_device._SameBatches, "_loss", wrong_for_the_first)
    monkeypatch.setattr(check_device, "load_model", load)
    found = check_device.check_device("cpu", compiling=False)
    assert {name: outcome for name, (outcome, _) in found["verdicts"].items()} == {
        "device": "ok",
        "extraction in float32": "failed",
        "training": "failed",
    }
    assert "total variation" in found["verdicts"]["extraction in float32"][1]
    assert found["rates"] is None


def test_a_trainings_gpu_must_first_step_as_the_cpu_does(monkeypatch):
    gpu, trial, loss = torch.device("cuda"), check_device._training, check_device._SameBatches._loss
    monkeypatch.setattr(check_device, "STEPS", 2)
    monkeypatch.setattr(check_device, "choose_device", lambda _: gpu)
    monkeypatch.setattr(check_device, "describe", lambda _: "cuda: Some Card")
    monkeypatch.setattr(check_device, "_training", lambda _, mode: trial(check_device.CPU, mode))
    assert check_device.checked_device("auto") is gpu

    factors = cycle([1.1, 1])  # the GPU and the CPU take turns
    monkeypatch.setattr(check_device._SameBatches, "_loss", lambda *given: loss(*given) * next(factors))
    with pytest.raises(InputError, match=r"cuda: Some Card failed its check, on .*: losses within 1.0e-01"):
        check_device.checked_device("auto")


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_real_gpu_passes():
    found = check_device.check_device("cuda", compiling=True)
    print(found)
    assert {outcome for outcome, _ in found["verdicts"].values()} <= {"ok", "slow"}
    assert found["gpu"]["memory_gb"] > 1
    assert check_device.checked_device("cuda").type == "cuda"
