"""When a step is compiled, and what happens when it cannot be. The truth is a trainer that never compiles."""

from dataclasses import replace
from functools import partial

import pytest
import torch
import yaml
from support import ROOT

from icldyn import InputError
from icldyn.ode.recipe import Training
from icldyn.ode.streams import CPU
from icldyn.ode.trainer import Trainer

RECIPES = yaml.safe_load((ROOT / "config/recipes.yaml").read_text())["ode"]["recipes"]
PAPER = Training.from_dict(RECIPES["paper"]["linear"]["training"])
SMALL = replace(PAPER, architecture=replace(PAPER.architecture, width=16, heads=1, hidden=16), prompts=4)


def trained(compile, steps=3):
    trainer = Trainer("linear", 1, SMALL, 0, CPU, compile=compile)
    for _ in range(steps):
        trainer.advance()
    return trainer


def assert_same(found, expected, tolerance=0):
    torch.testing.assert_close(found.state(), expected.state(), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", RECIPES)
def test_one_graph_serves_every_layer_and_the_whole_curriculum_with_the_plain_steps_loss_and_gradients(
    monkeypatch, name
):
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    monkeypatch.setattr(torch, "compile", partial(compile_with, torch.compile, backend))
    full = Training.from_dict(RECIPES[name]["linear"]["training"])
    training = replace(full, architecture=replace(full.architecture, width=16, heads=2, hidden=16), prompts=16)
    padded, plain = (Trainer("linear", 2, training, 0, CPU, compile=how) for how in ("always", "never"))
    curriculum = training.curriculum
    steps = [0, int(curriculum.delay + 5 * curriculum.interval), training.steps - 1]
    assert len({training.batch(step) for step in steps}) == 3
    for step in steps:
        padded.model.load_state_dict(plain.model.state_dict())
        for trainer in (padded, plain):
            trainer.step = step
            trainer.advance()
        assert padded.losses[step].item() == pytest.approx(plain.losses[step].item(), rel=1e-5)
        ours, theirs = (torch.cat([w.grad.flatten() for w in each._weights]) for each in (padded, plain))
        assert (ours - theirs).norm() < 1e-5 * theirs.norm()
    assert (len(graphs), padded.compiled_steps) == (1, 3)


def compile_with(compile, backend, block, **options):
    return compile(block, backend=backend, **options)


def test_a_node_without_a_compiler_trains_all_the_same(monkeypatch):
    """The failure is injected, as torch takes a quarter of a minute to reach the real one."""
    attempts = []

    def loss(*_):
        attempts.append(1)
        raise RuntimeError("No working C++ compiler found\n\nSet TORCHDYNAMO_VERBOSE=1")

    monkeypatch.setattr(torch, "compile", lambda *_, **__: loss)
    found = trained("always")
    assert_same(found, trained("never"))
    assert (len(attempts), found.compiled_steps, len(found.notices)) == (1, 0, 1)
    assert "(RuntimeError: No working C++ compiler found)" in found.notices[0]


def test_a_failure_halfway_through_the_backward_pass_leaves_the_step_right(monkeypatch, caplog):
    def compile_badly(block_of, **_):
        def block(layer, hidden, attend):
            def fail(_):
                assert layer.mlp.c_proj.weight.grad is not None
                raise RuntimeError("Failed to find C compiler")

            calls.append(hidden)
            if len(calls) == 2:
                hidden.register_hook(fail)
            return block_of(layer, hidden, attend)

        calls = []
        return block

    monkeypatch.setattr(torch, "compile", compile_badly)
    found = trained("always", 4)
    assert_same(found, trained("never", 4), 1e-4)  # the padded step rounds otherwise
    assert (found.compiled_steps, found.notices) == (1, caplog.messages)
    assert len(found.notices) == 1
    assert "from step 1: torch.compile failed (RuntimeError: Failed to find C compiler)" in caplog.text


@pytest.mark.parametrize("wrapped", [False, True])
def test_running_out_of_memory_is_not_a_failure_to_compile(monkeypatch, wrapped):
    def loss(*_):
        try:
            raise torch.OutOfMemoryError("out of memory")
        except torch.OutOfMemoryError as error:
            if wrapped:
                raise RuntimeError(f"the backend raised: {error}") from None
            raise

    monkeypatch.setattr(torch, "compile", lambda *_, **__: loss)
    with pytest.raises(RuntimeError, match="out of memory"):
        trained("always")


@pytest.mark.parametrize(
    ("compile", "device", "start", "compiled"),
    [
        ("auto", "cuda", 0, 4),
        ("auto", "cuda", 598_000, 4),  # once paid for, it is kept
        ("auto", "cuda", 598_001, 0),
        ("auto", "cpu", 30_000, 0),
        ("never", "cuda", 30_000, 0),
        ("always", "cpu", 0, 4),
    ],
)
def test_which_steps_are_compiled(monkeypatch, compile, device, start, compiled):
    monkeypatch.setattr(torch, "compile", lambda loss, **_: loss)
    trainer = trained(compile, 0)
    prompts = trainer.batch()
    trainer.step, trainer.device, trainer.batch = start, torch.device(device), lambda: prompts
    for _ in range(4):
        trainer.advance()
    assert (trainer.compiled_steps, trainer.notices) == (compiled, [])


def test_an_unknown_choice_is_refused():
    with pytest.raises(InputError, match="auto, never or always, not 'off'"):
        trained("off")
