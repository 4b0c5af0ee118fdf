"""The ideal learner in the workflow: a built-in one and a user's, beside a sweep and a user's forecaster."""

import shutil

import h5py
import numpy as np
import pytest
from captions import unfounded_in
from support import computed, records, save_tiny_model, snakemake, table, tiny_config
from traces import untraced_in

import icldyn
from icldyn import InputError
from icldyn.audit.check import Audit
from icldyn.config.load import load_config
from icldyn.dynamics.equivalent_context import equivalent_contexts
from icldyn.dynamics.fits import context_bins
from icldyn.study.study import Study

DIE = """
from pathlib import Path
import numpy as np
SYMBOLS, TITLE = 3, "Die"
def simulate(rng, states):
    return rng.choice(3, states, p=[0.8, 0.1, 0.1])
def law(past):
    return np.array([0.8, 0.1, 0.1])
"""
BAYES = """
def bayes(past):
    prior = float(next(Path(__file__).parent.glob("prior.*")).read_text())
    counts = np.bincount(past, minlength=3) + prior
    return counts / counts.sum()
"""
IDEAL = "ideal learner (knows the family)"
CONFIG = tiny_config(
    "",
    "out",
    figures=["curves", "sweep", "leaderboard", "efficiency"],
    dynamics={
        "checkpoints": [{"id": ["./step1", "./step2"], "name": "run"}],
        "systems": ["markov"],
        "own_systems": {"die": "die.py"},
        "forecasters": {"recent": {"file": "recent.py", "systems": ["die"]}},
        "seeds": [0, 1, 2],
    },
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ideal")
    for step in (1, 2):
        save_tiny_model(folder / f"step{step}", seed=step)
    (folder / "die.py").write_text(DIE + BAYES)
    (folder / "prior.txt").write_text("0.5")
    (folder / "recent.py").write_text("def predict(past):\n    return [*past[-3:], 0, 1, 2]")
    snakemake(CONFIG, "figures", cwd=folder)
    return folder


def ideal_losses(system):
    """From Python, with no results folder: (seeds, states)."""
    series = [icldyn.simulate(system, seed, states=30) for seed in range(3)]
    return np.array([icldyn.score(icldyn.predict("bayes", each), each).bhattacharyya for each in series])


@pytest.mark.parametrize(("system", "title"), [("markov", "Markov chain of 4 symbols"), ("die", "Die")])
def test_curves_the_sweep_and_the_leaderboard_have_its_losses(folder, system, title):
    out, losses = folder / "out", ideal_losses(folder / "die.py" if system == "die" else system)
    curves = [row for row in table(out / "figures/curves.csv") if row["panel"] == title]
    second = [row for row in curves if (row["series"], row["kind"]) == (IDEAL, "line")][1]
    assert (float(second["x"]), float(second["y"])) == pytest.approx((2, losses[:, 2].mean()), rel=1e-4)

    sweep = [row for row in table(out / "figures/sweep_run.csv") if row["panel"] == f"{title}: late loss"]
    levels = {row["series"]: float(row["y"]) for row in sweep if row["kind"] == "hline"}
    assert levels[IDEAL] == pytest.approx(losses[:, 15:].mean(), rel=1e-4)
    assert ("recent" in levels) == (system == "die")
    assert levels.keys() < {row["series"] for row in curves}
    (best,) = (name for name in levels if name.startswith("best baseline"))
    assert "ideal" not in best

    board = [row for row in table(out / "leaderboard.csv") if (row["system"], row["loss"]) == (system, "bhattacharyya")]
    (ours,) = (row for row in board if row["forecaster"] == "bayes")
    assert (float(ours["late"]), ours["rank"]) == (pytest.approx(levels[IDEAL]), "")


def test_every_member_of_the_sweep_has_its_efficiency(folder):
    rows = table(folder / "out/efficiency.csv")
    assert {(row["model"], row["system"]) for row in rows} == {
        (model, system) for model in ("run-step1", "run-step2") for system in ("markov", "die")
    }
    opened = icldyn.open_results(folder / "out")
    model = np.array([opened.run("run-step2", "die", seed).losses.bhattacharyya for seed in range(3)])
    expected = equivalent_contexts(model, ideal_losses(folder / "die.py"), context_bins(1, 30))
    ours = [row for row in rows if (row["model"], row["system"]) == ("run-step2", "die")]
    found = [[float(row[name] or "inf") for name in ("equivalent_context", "lo", "hi")] for row in ours]
    assert found == pytest.approx(expected, rel=1e-3)


def test_all_of_it_is_audited_and_traced(folder):
    assert not Audit(folder / "out").run().problems
    assert not any(untraced_in(folder / "out").values())
    assert not any(unfounded_in(folder / "out").values())


def test_a_results_folders_series_has_a_built_in_ideal_learner_and_not_a_users(folder):
    opened = icldyn.open_results(folder / "out")
    found = icldyn.predict("bayes", opened.run("run-step1", "markov", 1).series).probabilities()
    with h5py.File(folder / "out/baselines/bayes/markov4-seed1.h5") as stored:
        assert found[1:, :4] == pytest.approx(stored["weights"][1:], rel=1e-6)
    with pytest.raises(InputError, match=r"icldyn.simulate\(file, seed=1\)"):
        icldyn.predict("bayes", opened.run("run-step1", "die", 1).series)


@pytest.mark.parametrize(
    ("file", "text", "also"),
    [("die.py", DIE + BAYES.replace("+ prior", "+ 2 * prior"), {"simulate_own"}), ("prior.txt", "1", set())],
    ids=["its code", "what it reads"],
)
def test_an_edit_reruns_it_and_no_model_or_other_forecaster(folder, tmp_path, file, text, also):
    copy = shutil.copytree(folder, tmp_path / "copy", symlinks=True)
    (copy / file).write_text(text)
    found = computed(copy / "out", lambda: snakemake(CONFIG, "out/efficiency.csv", cwd=copy))
    assert found.keys() == {"forecast", "score_baselines", "tabulate", *also}
    assert found["forecast"] == {f"baselines/bayes/die-seed{seed}.h5" for seed in range(3)}
    with h5py.File(copy / "out/baseline_losses/run-step1/die-seed0.h5") as stored:
        assert stored["bayes/kl"][:] == pytest.approx(stored["unigram/kl"][:], abs=1e-6)  # both now add one
    assert "def bayes" in records(copy / "out")["baselines/bayes/die-seed0.h5"]["facts"]["sources"]["die.py"]


def study(tmp_path, **dynamics):
    return Study(load_config({"outdir": str(tmp_path / "out"), "dynamics": dynamics}))


def test_systems_without_one_are_left_out(tmp_path):
    (tmp_path / "die.py").write_text(DIE)
    everything = study(tmp_path, own_systems={"die": str(tmp_path / "die.py")})
    shown = {run["system"] for run in everything.files["efficiency.csv"]["evidence"]["runs"]}
    assert shown == {run.system for run in everything.dynamics.runs if "bayes" in run.baselines}
    assert shown == {"markov", "brownian", "ou", "gaussian_noise"}
    with pytest.raises(InputError, match=r"efficiency cannot be made .* a system with an ideal learner"):
        study(tmp_path, systems=["gbm"]).products.outputs("efficiency")


def test_a_faulty_one_stops_the_run_before_any_job(tmp_path):
    (tmp_path / "die.py").write_text(DIE + "def bayes(past):\n    return past[5]")
    with pytest.raises(InputError, match=r"own_systems\.die: .* state 1: .*die\.py, line 10: IndexError"):
        study(tmp_path, own_systems={"die": str(tmp_path / "die.py")})
