"""A training step's shapes, dtypes and devices off the CPU, on tensors that hold no numbers.

A CPU build of torch can neither index nor differentiate fake CUDA tensors, so these are on the meta device. That
leaves out drawing the batch, autocast, TF32 and compiling.
"""

import sys
from dataclasses import replace

import pytest
import torch
import yaml
from support import ROOT
from torch._subclasses.fake_tensor import FakeTensorMode

from icldyn.ode.prompts import solved_prompts
from icldyn.ode.recipe import Training
from icldyn.ode.trainer import Trainer

RECIPES = yaml.safe_load((ROOT / "config/recipes.yaml").read_text())["ode"]["recipes"]


@pytest.mark.parametrize("compile", ["never", "always"])
@pytest.mark.parametrize("name", RECIPES)
def test_a_step_stays_on_its_device_and_reads_nothing_back(monkeypatch, name, compile):
    monkeypatch.setattr(torch, "compile", lambda loss, **_: loss)
    # torch lists the devices that have fused and foreach kernels, and meta stands in for one of them.
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda *_, **__: None)
    monkeypatch.setattr("torch.nn.utils.clip_grad._device_has_foreach_support", lambda _: True)
    training, device = Training.from_dict(RECIPES[name]["linear"]["training"]), torch.device("meta")
    trainer = Trainer("linear", 1, replace(training, steps=2), 0, device, compile=compile)
    with FakeTensorMode(allow_non_fake_inputs=True):
        parameters = torch.empty(4, 1, 6, dtype=torch.float64, device=device)
        steps = torch.empty(4, 3, dtype=torch.long, device=device)
        # The meta device has no generator.
        trainer.batch = lambda: solved_prompts("linear", parameters, steps, training.architecture.padded)
        trainer.advance()
    assert not trainer.notices
    for weight in trainer.model.parameters():
        if weight.requires_grad:
            assert (weight.grad.shape, weight.grad.dtype, weight.grad.device) == (weight.shape, torch.float32, device)
