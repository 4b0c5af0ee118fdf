import re

import pytest
from support import ROOT, icldyn

from icldyn import InputError
from icldyn.config.load import load_config, read_yaml
from icldyn.study.model_work import work_behind
from icldyn.study.study import Study


def showing(study, part):
    """The tables that read a file with this in its name."""
    return {table.outputs[0] for table in study.products.tables.values() if part in "".join(table.inputs)}


def model_work(study, target):
    return work_behind(study, [path for table in study.products.of_target(target) for path in table.inputs])


def nested(key, value):
    for part in reversed(key.split(".")):
        value = {part: value}
    return value


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("sedes", [0]),
        ("preset", "fast"),
        ("outdir", "a{b}"),
        ("figures", ["dyn26"]),
        ("dynamics.sedes", [0]),
        ("dynamics.seeds", []),
        ("dynamics.seeds", [1, 1]),
        ("dynamics.seeds", [-1]),
        ("dynamics.seeds", list(range(10**6))),
        ("outdir", "~nobody_here/x"),
        ("dynamics.states", True),
        ("dynamics.digits", 5),
        ("dynamics.tolerance", 1),
        ("dynamics.temperature", 0),
        ("dynamics.temperature", float("nan")),
        ("dynamics.systems", ["brownain"]),
        ("dynamics.system_digits.gmb", 3),
        ("dynamics.parameters.brownian.sgima", 1),
        ("dynamics.parameters.brownian.mu", float("inf")),
        ("dynamics.parameters.gbm.drift", "other"),
        ("figure_settings.dyn06.temperature", 1),
        ("figure_settings.dyn08.series", "first"),
        ("hardware.device", "gpu"),
        ("ode.length", 0),
        ("ode.recipes.fast.linear.training.optimiser", "sgd"),
        ("ode.evaluation.map_base.t_end", 0),
    ],
)
def test_a_bad_key_or_value_is_named(key, value):
    with pytest.raises(InputError, match=re.escape(key)):
        load_config(nested(key, value))


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("dynamics.sedes", [0], "did you mean seeds"),
        ("dynamics.states", 1001, "states is 1001 for brownian, past dynamics.parameters.brownian.horizon"),
        ("dynamics.parameters.brownian.sigma", -1, "brownian: sigma must be above 0"),
        ("dynamics.parameters.markov.n_states", 101, "n_states must be 2 to 100"),
        ("dynamics.checkpoints", ["a/model", "b/model"], "name of its own"),
        ("figure_settings.dyn24.temperatures", [2], "dyn24: temperatures must be at most 1"),
        ("dynamics.parameters.ou.horizon", 10**9, "horizon must be 2 to 1,000,000"),
        ("dynamics.parameters.ou.theta", [1, -1], "parameters.ou.theta: theta must be above 0"),
        ("dynamics.parameters.ou.theta", [1, 1], "1 is listed twice"),
        ("dynamics.parameters.ou", {"theta": [1, 2], "sigma": [1, 2]}, "may sweep one parameter"),
        ("dynamics.forecasters.oracle", "mine.py", "the name oracle is taken"),
        ("dynamics.forecasters.mine", {"file": "mine.py", "id": "a/b"}, "either a file, or"),
        ("dynamics.own_systems.mine", {"file": "mine.py", "control": "gbm"}, "the control of mine must"),
        ("ode.recipe", "slow", "recipe must be one of"),
        ("ode.control_recipes", ["slow"], "each of control_recipes must be one of"),
        ("ode.equations", ["lotka"], "choose from simple, linear, nonlinear"),
        ("ode.own_families", {"nonlinear": "mine.py"}, "the name nonlinear is taken"),
        ("ode.hidden.training.examples", 8, "examples must be at least 17"),
        ("published_options.replay", True, "needs published"),
    ],
)
def test_settings_that_do_not_fit_together_are_explained(key, value, message):
    with pytest.raises(InputError, match=message):
        load_config(nested(key, value))


def test_changing_a_recipe_does_not_choose_it():
    assert load_config({"ode": {"recipes": {"fast": {"linear": {"depths": [3]}}}}}).ode.recipe == "small"


def test_reference_shows_fast_beside_the_controls_and_nowhere_else(tmp_path):
    study = Study(load_config({"preset": "reference", "outdir": str(tmp_path)}))
    assert showing(study, "-fast-") == {
        *(f"figures/ode_{name}.csv" for name in ("held_out", "fixed_grid", "controls")),
        *("ode_errors.csv", "claims/ode_controls.csv", "claims/ode_parts.csv"),
    }
    assert not [path for path in study.products.tables["claims/ode_model_free"].inputs if "gpt2" in path]


def test_numbers_that_arrive_as_text_are_numbers():
    assert load_config({"dynamics": {"tolerance": "1e-4", "seeds": ["2", 1], "full_every": "null"}}) == load_config(
        {"dynamics": {"tolerance": 0.0001, "seeds": [1, 2], "full_every": None}}
    )


@pytest.mark.parametrize("preset", ["smoke", "quick", "gpu", "paper"])
def test_every_preset_has_every_figure_of_both_papers(tmp_path, preset):
    study = Study(load_config({"preset": preset, "outdir": str(tmp_path)}))
    ids = [f"dyn{n:02d}" for n in range(1, 26)] + [f"ode{n:02d}" for n in range(1, 10)]
    assert {f"figures/{name}.csv" for name in ids} <= set(study.products.report()["tables"])
    assert ("figures/checkpoints.csv" in study.files) == (preset != "smoke")


def test_a_second_checkpoint_gets_its_own_figures_of_its_own_systems(tmp_path):
    files = Study(load_config({"outdir": str(tmp_path)})).files
    assert "figures/dyn04_SmolLM2-360M.csv" in files
    assert "figures/dyn05_SmolLM2-360M.csv" not in files
    assert {run["model"] for run in files["figures/dyn04.csv"]["evidence"]["runs"]} == {"SmolLM2-135M"}


def test_a_target_needs_only_its_own_systems(tmp_path):
    study = Study(load_config({"outdir": str(tmp_path), "dynamics": {"systems": ["markov", "ou"]}}))
    assert {study.files[work.series]["system"] for work in model_work(study, "dyn04")} == {"markov"}
    with pytest.raises(InputError, match=r"dyn05 cannot be made.*noisy_logistic"):
        study.products.outputs("dyn05")


def test_plan_shows_jobs_gpus_and_disk_for_the_paper(tmp_path):
    said = icldyn("plan", "--cluster", "--config", "preset=paper", f"outdir={tmp_path / 'out'}").stdout
    gpus = {name: int(re.search(rf"\nextract_Llama-2-{name}-hf +(\d+)", said)[1]) for name in ("13b", "70b")}
    assert gpus["13b"] == 1
    assert gpus["70b"] * 40 >= 140
    assert all(word in said for word in ("GPU hours", "Disk", "How this was estimated"))
    assert not (tmp_path / "out").exists()


def test_the_conda_environment_has_the_locks_pins():
    pins = [line for line in (ROOT / "envs/requirements.lock").read_text().splitlines() if not line.startswith("#")]
    assert re.findall(r"^      - (.+)$", (ROOT / "envs/icldyn.yaml").read_text(), re.MULTILINE) == pins
    assert "torch==2.13.0" in pins


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dynamics:\n  states: 50\ndynamics:\n  seeds: [0]\n", "line 3: dynamics is given twice, first on line 1"),
        ("dynamics:\n  checkpoints:\n  - {id: a/b, id: a/c}\n", "line 3: dynamics.checkpoints.id is given twice"),
        ("dynamics:\n  checkpoints: [{id: a/b, revision: 1.10}]\n", "line 2: revision 1.10 would be read as 1.1"),
        ("dynamics:\n  checkpoints: [{id: a/b, revision: [1, 0123456]}]\n", "0123456 would be read as 42798"),
        ("dynamics:\n  data: {a: {file: a.csv, where: {shop: 007}}}\n", "shop 007 would be read as 7"),
    ],
)
def test_what_yaml_would_change_silently_is_refused(tmp_path, text, message):
    (tmp_path / "my.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "my.yaml")


def test_snakemake_refuses_a_repeated_key_and_run_and_plan_take_dotted_ones(tmp_path):
    (tmp_path / "my.yaml").write_text("preset: smoke\npreset: quick\n")
    assert "preset is given twice" in icldyn("run", "-n", "--configfile", "my.yaml", cwd=tmp_path, check=False).stdout
    settings = ["dynamics.seeds=[0,1]", "dynamics.parameters.ou.theta=[1,2,3]", "dynamics.systems=[ou]"]
    words = ["parameter_sweep", "--config", *settings]
    assert "extract_SmolLM2-135M × 6" in icldyn("plan", *words, cwd=tmp_path).stdout
    said = icldyn("run", "-n", *words, cwd=tmp_path).stdout
    assert len(set(re.findall(r"pdfs/SmolLM2-135M/ou-theta[\d.]+-seed\d", said))) == 6


def test_a_list_of_values_is_a_sweep_that_joins_the_fits_and_the_comparisons_alone(tmp_path):
    dynamics = {"parameters": {"ou": {"theta": [0.05, 2]}}, "system_digits": {"ou": [2, 3]}, "seeds": [0]}
    study = Study(load_config({"outdir": str(tmp_path), "dynamics": dynamics}))
    series = {path: settings for path, settings in study.files.items() if path.startswith("series/ou")}
    assert {path: (params["parameters"]["theta"], params["digits"]) for path, params in series.items()} == {
        f"series/ou-theta{theta}-{digits}digits-seed0.h5": (theta, digits) for theta in (0.05, 2.0) for digits in (2, 3)
    }
    figures = {f"figures/{name}.csv" for name in ("parameter_sweep_ou", "curves", "paired", "efficiency")}
    tables = {f"{name}.csv" for name in ("fits", "losses", "comparisons", "parameter_changes_ou", "efficiency")}
    assert showing(study, "/ou-") == tables | figures


@pytest.mark.parametrize("name", ["interventions", "circle", "dimension", "models"])
def test_each_questions_file_asks_for_figures_and_tables_and_no_training(name, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    study = Study(load_config(read_yaml(ROOT / f"examples/questions/{name}.yaml") | {"outdir": str(tmp_path)}))
    assert {table.is_figure for table in study.products.of_target("figures")} == {True, False}
    stages = {work.stage for work in model_work(study, "figures")}
    assert "extract" in stages
    assert "train" not in stages
