import pytest
from support import family_tokenizer, save_tiny_model, snakemake, tiny_config, tiny_network

from icldyn import InputError
from icldyn.config.load import load_config
from icldyn.store.runs import Run
from icldyn.study.checks import check_models, check_sweeps
from icldyn.study.model_work import WorkInventory
from icldyn.study.study import Study


def members(entry):
    checkpoints = load_config({"dynamics": {"checkpoints": [entry]}}).dynamics.checkpoints
    return [(member.sweep, member.name, member.step) for member in checkpoints]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (
            {"id": "a/py", "revision": ["step0", "stage1-step2k"]},
            [("py", "py-step0", 0), ("py", "py-stage1-step2k", 2000)],
        ),
        ({"id": "a/py", "revision": ["f" * 40], "step": [7], "name": "x"}, [("x", f"x-{'f' * 12}", 7)]),
        ({"id": ["a/py-14m", "a/py-160m"], "revision": "step9"}, [("py", "py-14m", None), ("py", "py-160m", None)]),
        (
            {"id": "a/o", "revision": ["stage1-step9", "stage2-step1"], "step": [9, 10]},
            [("o", "o-stage1-step9", 9), ("o", "o-stage2-step1", 10)],
        ),
        ({"id": "a/o", "revision": ["step1.5k", "step2M"]}, [("o", "o-step1.5k", 1500), ("o", "o-step2M", 2_000_000)]),
        ({"id": ["a/gpt2", "a/big"]}, [("models", "models-gpt2", None), ("models", "models-big", None)]),
    ],
)
def test_lists_become_members(entry, expected):
    assert members(entry) == expected


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"id": "a/py", "revision": ["main", "step1"]}, "main names no training step"),
        ({"id": ["a/b", "a/c"], "step": [1]}, "equally long"),
        ({"id": ["a/b", "a/c"], "step": 1}, "a step of its own"),
        ({"id": []}, "not empty"),
        (
            {"id": "a/olmo", "revision": ["stage1-step9000", "stage2-ingredient3-step1000"]},
            "add step",
        ),
        ({"id": ["pretraining/checkpoint-9000", "annealing/checkpoint-100"]}, "add step"),
        ({"id": "no/such/checkpoint-*"}, "no folder matches"),
    ],
)
def test_a_sweep_that_has_no_axis_is_refused(entry, message):
    with pytest.raises(InputError, match=message):
        members(entry)


@pytest.mark.parametrize("entry", ["run/checkpoint-*", {"id": "run/checkpoint-*"}, {"id": ["run/checkpoint-?*"]}])
def test_a_pattern_is_a_sweep_of_the_folders_that_it_matches(tmp_path, monkeypatch, entry):
    monkeypatch.chdir(tmp_path)
    for step in (1000, 500):
        (tmp_path / f"run/checkpoint-{step}").mkdir(parents=True)
    (tmp_path / "run/checkpoint-notes.txt").touch()
    assert members(entry) == [("checkpoint", "checkpoint-500", 500), ("checkpoint", "checkpoint-1000", 1000)]
    assert members("run/checkpoint-5*") == [("checkpoint", "checkpoint-500", 500)]
    with pytest.raises(InputError, match="a pattern has no order for step"):
        members({"id": "run/checkpoint-*", "step": [1, 2]})


def config(tmp_path, entry, **dynamics):
    return tiny_config("", tmp_path / "out", figures=["dynamics"], dynamics={"checkpoints": [entry], **dynamics})


def study(tmp_path, entry, **dynamics):
    return Study(load_config(config(tmp_path, entry, **dynamics)))


def check(study):
    inventory = WorkInventory(study)
    check_sweeps(inventory)
    check_models(list(inventory.work.values()))


def test_a_sweep_of_sizes_has_its_own_figures_and_a_length_that_all_its_members_hold(tmp_path):
    shapes = [{"num_hidden_layers": 1, "max_position_embeddings": 61}, {"num_hidden_layers": 3}]
    folders = [str(save_tiny_model(tmp_path / f"tiny-{n}", **shape)) for n, shape in enumerate(shapes)]
    with pytest.raises(InputError, match=r"at most 20 states.*Lower dynamics\.states; this is series/brownian"):
        check(study(tmp_path, {"id": folders}))
    sweep = study(tmp_path, {"id": folders}, system_states={"brownian": 20})
    check(sweep)
    assert sweep.dynamics.by_model().keys() == {"tiny-0", "tiny-1"}
    figures = {table.stem for table in sweep.products.in_report if table.is_figure}
    names = ("curves", "efficiency", "leaderboard_exponents", "leaderboard_losses", "paired", "sweep_tiny")
    assert figures == {f"figures/{name}" for name in names}
    runs = [Run(**run) for run in sweep.files["figures/sweep_tiny.csv"]["evidence"]["runs"]]
    assert {(run.system, run.states) for run in runs} == {("markov", 30), ("brownian", 20)}
    assert {run.size for run in runs} == {tiny_network(**shape).num_parameters() for shape in shapes}
    with pytest.raises(InputError, match="of one size"):
        study(tmp_path, {"id": [folders[1], str(save_tiny_model(tmp_path / "twin", seed=1, **shapes[1]))]})


def test_members_that_would_read_different_prompts_are_refused_even_with_no_hooks(tmp_path):
    kinds = enumerate(("llama2", "pythia"))
    folders = [str(save_tiny_model(tmp_path / f"step{n}", seed=n, tokenizer=family_tokenizer(k))) for n, k in kinds]
    done = snakemake(config(tmp_path, {"id": folders, "name": "run"}), "sweep", "--no-hooks", check=False)
    assert done.returncode == 1
    assert "run would read different prompts (paper and spaced). Set its prompt_format to spaced" in done.stdout
    assert not (tmp_path / "out").exists()
    check(study(tmp_path, {"id": folders, "name": "run", "prompt_format": "spaced"}))


def test_a_sweep_on_the_hub_can_be_described_with_no_network(tmp_path, hub):
    runs = study(tmp_path, {"id": "a/b", "revision": ["step1", "step2"]}).dynamics.runs
    assert {(run.sweep, run.step) for run in runs} == {("b", 1), ("b", 2)}
    assert not hub.requests
    assert not (tmp_path / "out").exists()
