"""What figures, tables and commands say is true of what was run."""

import re
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from artists import untabled
from made_up import MadeUp, any_loss, made_up_runs
from support import ROOT, records, save_tiny_model, snakemake, table, tiny_config
from typer.testing import CliRunner

from icldyn import InputError
from icldyn.analysis.dynamics.comparisons.leaderboard import leaderboard, ranking
from icldyn.analysis.table import Figure, Style, Trace
from icldyn.analysis.user_series.plots import nll_axis_top
from icldyn.audit.deep import rerun_samples
from icldyn.cli import app
from icldyn.config.load import load_config
from icldyn.dynamics.losses import LOSSES
from icldyn.figures import draw
from icldyn.forecasters.registry import baselines
from icldyn.ode.hidden.families import FAMILIES
from icldyn.report.manuscript import tex
from icldyn.store.formats.tables import displayed_text, from_csv
from icldyn.study.study import Study

STILL = """from scipy import stats

LABEL = "Stay put, σ = 1"


def predict(past):
    return stats.norm(past[-1], 1)
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A finished sweep of two checkpoints on a system of one's own, beside a forecaster of one's own."""
    folder = tmp_path_factory.mktemp("swept")
    (folder / "still.py").write_text(STILL, encoding="utf-8")
    members = [str(save_tiny_model(folder / f"checkpoint-{step}", seed=step)) for step in (1, 2)]
    dynamics = {
        "checkpoints": [{"id": members}],
        "systems": ["ou"],
        "own_systems": {"well": str(ROOT / "examples/double_well.py")},
        "forecasters": {"still": str(folder / "still.py")},
        "states": 24,
    }
    config = tiny_config("", folder / "out", dynamics=dynamics, figures=["curves", "leaderboard"])
    snakemake(config, "manuscript")
    return SimpleNamespace(out=folder / "out", study=Study(load_config(config)))


def stored(out, pattern, dataset):
    """One dataset of each seed's file, (seeds, states)."""
    rows = []
    for path in sorted(out.glob(pattern)):
        with h5py.File(path) as file:
            rows.append(file[dataset][:])
    return np.array(rows)


def test_the_leaderboard_ranks_a_sweeps_members_beside_the_forecasters(swept):
    rows = [row for row in table(swept.out / "leaderboard.csv") if (row["system"], row["loss"]) == ("ou", "crps")]
    late = {row["forecaster"]: float(row["late"]) for row in rows}
    assert {"checkpoint-1", "checkpoint-2", "still", "linear_ar1"} <= late.keys()
    expected = stored(swept.out, "losses/checkpoint-2/ou-*.h5", "crps")[:, 12:].mean()
    assert late["checkpoint-2"] == pytest.approx(expected)


def test_curves_has_a_users_forecaster_beside_the_best_baseline(swept):
    rows = [row for row in table(swept.out / "figures/curves.csv") if row["panel"] == "Double well"]
    assert any(row["series"].startswith("best baseline") for row in rows)
    first = next(row for row in rows if (row["series"], row["kind"]) == ("Stay put, σ = 1", "line"))
    losses = stored(swept.out, "forecast_losses/checkpoint-1/still/well-*.h5", "still/bhattacharyya")
    assert (float(first["x"]), float(first["y"])) == pytest.approx((1, losses[:, 1].mean()))


def test_the_footer_has_the_highest_mean_share_outside_the_digits_of_any_curve(swept):
    rows = table(swept.out / "figures/curves.csv")
    (note,) = (row for row in rows if "non-digits" in row["text"])
    curves = [f"losses/checkpoint-{step}/{system}-*.h5" for step in (1, 2) for system in ("ou", "well")]
    highest = max(stored(swept.out, files, "outside_digits").mean() for files in curves)
    assert float(note["value"]) == pytest.approx(highest)
    assert displayed_text(note) == f"up to {highest:.0%} of probability on non-digits"
    remarks = records(swept.out)["figures/curves.csv"]["facts"]["layout"]["remarks"]
    assert any("where its mean is highest" in remark for remark in remarks)


def test_printed_tables_have_the_figures_labels(swept):
    board = (swept.out / "manuscript/leaderboard.tex").read_text()
    assert r"simulated & Double well & Stay put, \ensuremath{\sigma} = 1 &" in board
    assert "simulated & Ornstein-Uhlenbeck & linear AR1 &" in board
    assert r"\_" not in board
    assert board.isascii()
    assert "Double well & Bhattacharyya distance & log-log fit" in (swept.out / "manuscript/fits.tex").read_text()


@pytest.mark.parametrize(("trusted", "regenerated", "refused"), [(False, 2, 2), (True, 4, 0)])
def test_a_deep_audit_counts_only_what_it_ran_again(swept, trusted, regenerated, refused):
    series = {path: record for path, record in records(swept.out).items() if path.startswith("series/")}
    faults = []
    (checked,) = rerun_samples(swept.out, series, lambda path, _: faults.append(path), trusted)
    assert checked.startswith(f"{regenerated} series, regenerated")
    assert len(faults) == refused


def test_every_built_in_label_is_plain_latex():
    labels = [family.title for family in FAMILIES.values()] + [kind.label for kind in baselines().values()]
    assert [label for label in labels if not tex(label).isascii()] == []


def test_a_sweep_that_read_less_is_ranked_apart():
    whole = made_up_runs(3, 40, ["ou"], "whole")
    member = made_up_runs(3, 20, ["ou"], "member", sweep="short")
    runs = [run | {"baselines": {}} for run in (*member, *whole)]
    figure = ranking(MadeUp(lambda run, t: any_loss(1 / t), runs), None, exponents=False)
    assert {panel["name"]: panel["categories"] for panel in figure.layout()["panels"]} == {
        "Ornstein-Uhlenbeck, first 20 states": ["member"],
        "Ornstein-Uhlenbeck": ["whole"],
    }


def test_a_late_loss_that_is_not_a_number_is_not_zero_and_ranks_last():
    runs = [run | {"baselines": {}} for model in ("broken", "sound") for run in made_up_runs(3, 40, ["ou"], model)]

    def world(run, t):
        return dict.fromkeys(LOSSES, np.nan * t if run.model == "broken" else 1 / t)

    rows = leaderboard(MadeUp(world, runs), None).frame().query("loss == 'bhattacharyya'")
    assert rows.forecaster.tolist() == ["sound", "broken"]
    assert np.isnan(rows.late.iloc[1])


def smoke_study(tmp_path, **settings):
    return Study(load_config({"preset": "smoke", "outdir": str(tmp_path / "out")} | settings))


def test_a_product_that_cannot_be_made_names_the_cause(swept, tmp_path):
    with pytest.raises(InputError, match=r"dyn01 .* leaves out sweeps of checkpoints"):
        swept.study.products.outputs("dyn01")
    dynamics = {"systems": ["ou"], "parameters": {"ou": {"theta": [0.1, 2]}}}
    dynamics["forecasters"] = {"drift": str(ROOT / "examples/drift.py")}
    study = smoke_study(tmp_path, dynamics=dynamics)
    with pytest.raises(InputError, match=r"leaderboard .* swept parameter.* parameter_sweep"):
        study.products.outputs("leaderboard")
    with pytest.raises(InputError, match="it needs a list of ids or revisions"):
        study.products.outputs("sweep")
    for name in ("curves", "parameter_sweep"):
        assert any("/drift/" in path for path in study.products.of_target(name)[0].inputs)


@pytest.mark.parametrize(
    ("settings", "studies"),
    [
        ({"dynamics": {"systems": ["ou"]}}, {"dynamics"}),
        ({"ode": {"equations": ["linear"]}}, {"ode"}),
        ({"dynamics": {"systems": []}}, {"ode"}),
        ({"dynamics": {"systems": ["ou"]}, "ode": {"seeds": [1]}}, {"dynamics", "ode"}),
        ({"dynamics": {"systems": ["ou"]}, "on_request": []}, {"dynamics", "ode"}),
    ],
)
def test_the_manuscript_leaves_out_a_study_that_a_narrowed_configuration_never_mentions(tmp_path, settings, studies):
    study = smoke_study(tmp_path, **settings)
    assert {each.product.study for each in study.products.of_target("manuscript")} == studies
    assert study.products.outputs("ode")


def test_plan_takes_several_targets_and_lists_a_clusters_jobs_only_for_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))  # which has no sbatch

    def plan(*words):
        return CliRunner().invoke(app, ["plan", *words, "--config", "preset=smoke"], catch_exceptions=False).stdout

    here = plan("dyn04", "dyn09")
    assert "extract_SmolLM2-135M × 4" in here  # two systems, and two seeds
    assert not re.search("cluster|GPU|submit", here)
    assert "jobs on a cluster" in plan("dyn04", "--cluster")
    (tmp_path / "site.yaml").write_text("gpu_memory_gb: 24")
    assert "jobs on a cluster" in plan("dyn04")
    with pytest.raises(InputError, match=r"leaderbord is not.*try leaderboard"):
        plan("dyn04", "leaderbord")


@pytest.mark.parametrize(
    ("text", "value", "words"),
    [
        ("α = {:.2f}", "-0.0017", "α = −0.0017"),
        ("α = {:.2f}", "-0.4817", "α = −0.48"),
        ("α = {:.2f}", "-3e-17", "α = 0.00"),
        ("{:.3f}", "4.2e-05", "4.2e-05"),
        ("{:.0%} below", "0.003", "0.3% below"),
        ("{:,.0f}", "0", "0"),
    ],
)
def test_only_zero_is_shown_as_zero(text, value, words):
    assert displayed_text({"text": text, "value": value}) == words


def test_an_overconfident_predictor_does_not_flatten_the_others():
    means = {name: np.full(5, level) for name, level in {"model": 4.3, "a": 4.1, "b": 4.8, "c": 5.2}.items()}
    assert nll_axis_top(means) is None
    means["point"] = np.array([250, 170, np.inf, 90, 80])
    top = nll_axis_top(means)
    assert top == 5.2
    assert nll_axis_top(means | {"model": np.full(5, 30.0)}) == 30

    figure = Figure()
    panel = figure.panel("NLL", "x", "y", ytop=top)
    for name, curve in means.items():
        panel.line(name, range(5), curve, Trace("made up"), Style())
    rows = from_csv(figure.csv())
    with draw.style():
        drawn = draw.draw("", rows, figure.layout())
    low, high = drawn.axes[0].get_ylim()
    assert 3.5 < low < 4.1 < top < high < 5.5
    assert not untabled(drawn, rows)
