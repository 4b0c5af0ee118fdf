"""Curves, formats as data, paired comparisons, and the same numbers from Python."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from captions import unfounded_in
from scipy import stats
from support import ROOT, SMOLLM, SMOLLM_REVISION, computed, records, save_tiny_model, snakemake, tiny_config
from support import icldyn as command
from transformers import AutoTokenizer

import icldyn
from icldyn.audit.check import Audit
from icldyn.config.load import load_config, merge
from icldyn.study.study import Study

WELL = str(ROOT / "examples/double_well.py")
TOLD, LETTERS = {"prefix": "Readings: ", "after_state": ";"}, {"symbols": "ABCDEFGHIJKL", "before_digit": " "}


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """A tiny model with a real tokenizer."""
    tokenizer = AutoTokenizer.from_pretrained(SMOLLM, revision=SMOLLM_REVISION)
    return save_tiny_model(tmp_path_factory.mktemp("reader") / "reader", tokenizer=tokenizer)


@pytest.fixture(scope="module")
def compared(reader, tmp_path_factory):
    """First with one format and one number of digits, and then with lists of them."""
    out = tmp_path_factory.mktemp("compared") / "out"
    dynamics = {"systems": ["markov", "logistic"], "own_systems": {"well": WELL}, "seeds": [0, 1, 2], "states": 24}
    config = tiny_config(reader, out, dynamics=dynamics | {"prompt_format": "paper"})
    config |= {"figures": ["curves", "comparisons", "losses"], "ode": {"equations": []}}
    snakemake(config | {"figures": ["curves"]}, "curves")
    before = records(out)
    lists = {"prompt_formats": {"told": TOLD}, "prompt_format": ["paper", "told"], "digits": [2, 1]}
    snakemake(config := merge(config, {"dynamics": lists}), "figures")
    return config, before, icldyn.open_results(out)


def test_further_formats_and_digits_leave_the_first_alone(compared):
    config, before, _ = compared
    now = records(config["outdir"])
    assert all(now[path] == record for path, record in before.items() if path.endswith(".h5"))
    assert now["pdfs/tiny/well-seed0-1digits-as-told.h5"]["facts"]["prompt"].startswith("Readings: ")
    assert not Audit(compared[2]._outdir).run(deep=True, trust_code=True).problems


def test_a_formats_new_name_and_place_run_no_model(compared, tmp_path):
    out = shutil.copytree(compared[0]["outdir"], tmp_path / "out")
    renamed = {"prompt_formats": {"said": TOLD}, "prompt_format": ["said", "paper"]}
    config = merge(compared[0], {"outdir": str(out), "dynamics": renamed})
    assert computed(out, lambda: snakemake(config, "extract_tiny")) == {}
    found = records(out)
    assert found["pdfs/tiny/well-seed0.h5"]["facts"]["prompt"].startswith("Readings: ")
    assert (out / "pdfs/tiny/well-seed0-as-paper.h5").read_bytes() == compared[2]._outdir.joinpath(
        "pdfs/tiny/well-seed0.h5"
    ).read_bytes()


@pytest.mark.parametrize(("system", "given"), [("markov", "markov"), ("logistic", "logistic"), ("well", WELL)])
def test_python_gives_the_workflows_numbers(compared, reader, system, given):
    results, model, frames = compared[2], icldyn.load_model(reader), []
    for seed in range(3):
        stored, series = results.run("tiny", system, seed), icldyn.simulate(given, seed, states=24)
        assert (series.codes.tolist(), series.truth.tolist()) == (stored.codes.tolist(), stored.truth.tolist())
        predictions = icldyn.predict(model, series, "paper", full_every=20)  # as in the preset smoke
        frames.append(icldyn.score(predictions, series))
        pd.testing.assert_frame_equal(frames[-1], stored.losses, check_dtype=False, rtol=1e-4)
    fits = results.table("fits").query("system == @system and method == 'loglog' and variant == 0")
    found = icldyn.fit(frames)
    assert fits[fits.loss == found.loss][["alpha", "lo", "hi"]].to_numpy().tolist() == [
        pytest.approx(found[:3], abs=1e-4)
    ]
    assert icldyn.fit([results.run("tiny", system, seed).losses for seed in range(3)]).loss == found.loss
    rival = "bigram" if system == "markov" else "linear_ar1"
    theirs = icldyn.store.formats.hdf5.read(results._outdir / stored._run.baseline_losses, "losses")[0]
    ours = icldyn.score(icldyn.predict(rival, series), series, on=predictions)
    assert ours.bhattacharyya.to_numpy() == pytest.approx(theirs[f"{rival}/bhattacharyya"], rel=1e-5)


def test_a_comparison_is_paired_by_seed(compared):
    results = compared[2]
    table, losses, fits = (results.table(name) for name in ("comparisons", "losses", "fits"))
    assert table.system.value_counts().to_dict() == {"logistic": 6, "well": 6, "markov": 1}
    (row,) = table.query("system == 'well' and differs == 'format' and a.str.contains('2 digits')").itertuples()
    assert (row.a, row.b) == ("tiny, paper, 2 digits", "tiny, told, 2 digits")
    late = (
        losses.query("system == 'well' and digits == 2 and state >= 12")
        .groupby(["prompt_format", "seed"])
        .bhattacharyya
    )
    a, b = (late.mean()[name].to_numpy() for name in ("paper", "told"))
    left_out = np.log((a.sum() - a) / (b.sum() - b))
    half = stats.t.ppf(0.975, 2) * np.sqrt(2 * left_out.var())
    assert [row.late_ratio_lo, row.late_ratio, row.late_ratio_hi] == pytest.approx(
        a.mean() / b.mean() * np.exp([-half, 0, half])
    )
    alphas = fits.query("system == 'well' and digits == 2 and method == 'loglog' and loss == 'bhattacharyya'")
    assert alphas.prompt_format.tolist() == ["paper", "told"]
    assert row.alpha_difference == pytest.approx(-alphas.alpha.diff().iloc[1])
    assert not any(unfounded_in(results._outdir).values())
    assert (
        r"\alphaTinyWellBhattacharyyaLoglogToldDigitsOne}" in (results._outdir / "manuscript/numbers.tex").read_text()
    )


def test_a_chain_of_twelve_symbols_goes_through_every_stage(reader, tmp_path):
    dynamics = {"systems": ["markov"], "parameters": {"markov": {"n_states": 12}}, "markov_sizes": [3]}
    config = tiny_config(reader, out := tmp_path / "out", dynamics=dynamics, figures=None, ode={"equations": []})
    with pytest.raises(icldyn.InputError, match=r"dynamics.prompt_format, for markov: .*symbols: ABCDEFGHIJKL"):
        Study(load_config(config))
    config["dynamics"] |= {"prompt_formats": {"letters": LETTERS}, "prompt_format": "letters"}
    snakemake(config)
    assert not Audit(out).run(deep=True).problems
    shown = icldyn.open_results(out).table("stationarity")
    assert shown[shown.series == "first half"].y.sum() == pytest.approx(1)
    assert shown[shown.series == "first half"].x.tolist() == list(range(12))


def test_a_format_that_does_not_line_up_is_refused_before_any_job(reader, tmp_path):
    dynamics = {"prompt_formats": {"glued": {"symbols": "ABCDEFGHIJ", "after_state": ""}}, "prompt_format": "glued"}
    said = snakemake(tiny_config(reader, tmp_path / "out", dynamics=dynamics), "fits", check=False)
    assert said.returncode
    assert re.search(r"it reads '[A-J]+' as \[", said.stdout)
    assert not records(tmp_path / "out")


def test_curve_makes_a_traced_folder_of_models_and_systems(tiny_folder, tmp_path):
    other = save_tiny_model(tmp_path / "other" / "tiny", seed=1)
    words = ["curve", "--model", tiny_folder, "--model", other, "--system", "ou", "--system", WELL, "--states", 20]
    said = command(*words, "--seeds", 2, "--out", "out", cwd=tmp_path).stdout
    assert "figures/curves.png" in said
    results = icldyn.open_results(tmp_path / "out")
    lines = results.table("curves").query("kind == 'line'").groupby("panel").series.unique()
    assert set(lines.index) == {"Ornstein-Uhlenbeck", "Double well"}
    rivals = {panel: {name.split(":")[0] for name in names[2:]} for panel, names in lines.items()}
    assert rivals["Double well"] == {"best baseline"}
    assert rivals["Ornstein-Uhlenbeck"] == {"best baseline", "ideal learner (knows the family)"}
    assert len(results.table("comparisons")) == 2
    assert not Audit(tmp_path / "out").run().problems
    config = json.loads((tmp_path / "out/manifest.json").read_text())["config"] | {"outdir": str(tmp_path / "out")}
    assert computed(tmp_path / "out", lambda: snakemake(config, "curves")) == {}


def test_curve_picks_among_a_files_systems_and_auto_may_take_a_listed_format(tiny_folder, tmp_path):
    own = {"a": {"file": str(WELL), "control": "b"}, "b": str(WELL), "c": str(WELL)}
    (tmp_path / "my.yaml").write_text(yaml.safe_dump({"dynamics": {"own_systems": own, "system_digits": {"c": 1}}}))
    words = ["curve", "--model", tiny_folder, "--system", "a", "--configfile", "my.yaml", "--states", 20]
    words += ["--seeds", 2]
    command(*words, "--prompt-format", "auto", "--prompt-format", "paper", "--out", "out", cwd=tmp_path)
    table = icldyn.open_results(tmp_path / "out").table("comparisons")
    assert table[["system", "a", "b", "late_ratio"]].to_numpy().tolist() == [
        [system, "tiny, auto", "tiny, paper", pytest.approx(1)] for system in "ab"
    ]


def test_the_manuscript_keeps_a_sweeps_comparisons_apart(tiny_folder, tmp_path):
    dynamics = {"systems": ["ou"], "parameters": {"ou": {"theta": [2, 0.2]}}, "digits": [2, 1], "states": 24}
    config = tiny_config(tiny_folder, out := tmp_path / "out", dynamics=dynamics) | {"figures": ["comparisons"]}
    snakemake(config | {"ode": {"equations": []}})
    rows = (out / "manuscript/comparisons.tex").read_text()
    systems = {line.split(" & ")[0].removesuffix(".0") for line in rows.splitlines()}
    assert {"Ornstein-Uhlenbeck, theta 2", "Ornstein-Uhlenbeck, theta 0.2"} <= systems
    assert "ThetaZeropointTwoAlphaDifferenceLo}".lower() in (out / "manuscript/numbers.tex").read_text().lower()


def test_the_merged_settings_can_be_seen_and_used_again(tmp_path):
    (tmp_path / "my.yaml").write_text("preset: smoke\ndynamics: {seeds: [7], system_digits: {gbm: null, ou: 3}}")
    printed = command("config", "--configfile", tmp_path / "my.yaml", "--config", "dynamics.states=50").stdout
    dynamics = load_config(yaml.safe_load(printed)).dynamics
    assert (dynamics.seeds, dynamics.states, dynamics.full_every, dynamics.system_digits) == ([7], 50, 20, {"ou": [3]})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dynamics": {"prompt_formats": {"mine": {"symbols": 83}}}}, "mine: symbols must be text"),
        ({"dynamics": {"prompt_formats": {"mine": {"sufix": ""}}}}, "sufix is an unknown key"),
        ({"dynamics": {"prompt_formats": {"paper": {}}}}, "the name paper is taken"),
        ({"dynamics": {"prompt_format": ["paper", "mine"]}}, "no such prompt format"),
        ({"figure_style": {"rc": {"font.sise": 8}}}, "did you mean font.size"),
        ({"figure_style": {"rc": {"font": {"size": "big"}}}}, "figure_style.rc.font.size"),
        ({"figure_style": {"rc": {"font.family": "No Such Font"}}}, "no font of the family"),
        ({"figure_style": {"width": 86}}, "figure_style.width"),
    ],
)
def test_a_bad_format_or_style_is_named(settings, message, tmp_path):
    with pytest.raises(icldyn.InputError, match=message):
        Study(load_config(settings | {"outdir": str(tmp_path)}))
