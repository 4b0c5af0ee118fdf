"""Systems of several variables and of symbols, from the file to the audit."""

import numpy as np
import pytest
from support import ROOT, family_tokenizer, save_tiny_model, snakemake, tiny_config

import icldyn
from icldyn.audit.check import Audit
from icldyn.config.load import load_config
from icldyn.store.formats import hdf5
from icldyn.study.study import Study

OU, MARKOV = str(ROOT / "examples/ou_variables.py"), str(ROOT / "examples/hidden_markov.py")


def test_they_go_through_every_stage(tmp_path):
    model = save_tiny_model(tmp_path / "tiny", tokenizer=family_tokenizer("llama2", ";"))
    own = {
        "pair": {"file": OU, "parameters": {"correlation": 0.9}},
        "many": {"file": OU, "sweep": {"variables": [1, 3]}},
        "hidden": {"file": MARKOV, "horizon": 40},
    }
    dynamics = {"systems": [], "own_systems": own, "states": 16, "ahead": {"systems": ["pair", "hidden"]}}
    dynamics["tolerance"] = 0.001  # the losses are compared with those on the finest bins
    figures = [
        "system",
        "curves",
        "losses",
        "leaderboard",
        "comparisons",
        "horizon",
        "joint_density",
        "parameter_sweep",
    ]
    config = tiny_config(model, out := tmp_path / "out", dynamics=dynamics, figures=figures)
    snakemake(config, "figures")
    assert "Nothing to be done" in snakemake(config, "figures", "--dry-run").stdout
    assert not Audit(out).run(deep=True, trust_code=True).problems

    results, series = icldyn.open_results(out), icldyn.simulate(OU, 1, 16, correlation=0.9)
    losses, board = results.table("losses"), results.table("leaderboard").query("loss == 'bhattacharyya'")
    for view in ("joint", "alone"):
        run, predicted = (
            results.run("tiny", "pair", 1, view=view),
            icldyn.predict(icldyn.load_model(model), series, view=view, tolerance=0.001),
        )
        assert run.pdfs.probabilities() == pytest.approx(predicted.probabilities(), abs=1e-3)
        tabled = losses.query("system == 'pair' and view == @view")
        by_hand = -np.log(np.sqrt(run.pdfs.probabilities() * series.truth).sum(axis=2))
        assert tabled[tabled.seed == 1].bhattacharyya.to_numpy()[2:] == pytest.approx(by_hand.ravel()[2:], abs=0.02)
        late = tabled[tabled.state >= 8].groupby("variable").bhattacharyya.mean().tolist()
        rows = board.query("system == 'pair' and forecaster == 'tiny' and view == @view")
        assert rows.late.tolist() == pytest.approx([np.mean(late), *late])
        assert rows.variable.fillna(-1).tolist() == [-1, 0, 1]
    (paired,) = results.table("comparisons").itertuples()
    assert (paired.differs, paired.b, 1 / paired.late_ratio) == (
        "view",
        "tiny, alone",
        pytest.approx(rows.ratio.iloc[0]),
    )
    assert set(board[board.system == "hidden"].forecaster) == {
        "tiny",
        "unigram",
        "bigram",
        "backoff_ngram",
        "baum_welch",
    }
    assert set(results.table("fits").query("system == 'many' and swept_value == 3").variable.dropna()) == {0, 1, 2}
    assert results.table("parameter_changes_many").late_ratio[0] == 1

    drawn = hdf5.read(out / "paths/tiny/pair-seed1.h5", "ahead")[0]
    paths, came = drawn["codes"][0, :, 0] / 10, series.codes[drawn["origins"][0]] / 10  # of the first step
    crps = np.abs(paths - came).mean() - np.abs(paths[:, None] - paths).mean() / 2 * len(paths) / (len(paths) - 1)
    row = results.table("horizon_errors").query("system == 'pair' and forecaster == 'tiny' and step == 1").iloc[0]
    assert float(row.parts.strip("[]").split(";")[1]) == pytest.approx(crps, abs=1e-5)


def test_two_systems_of_one_file_are_each_held_to_their_own_trial(tmp_path, tiny_folder):
    own = {name: {"file": OU, "parameters": {"correlation": value}} for name, value in (("loose", 0.1), ("tight", 0.9))}
    codes = Study(load_config(tiny_config(tiny_folder, tmp_path, dynamics={"own_systems": own}))).users_code()
    loose, tight = codes["series/loose-seed0.h5"], codes["series/tight-seed0.h5"]
    assert loose.version == tight.version
    assert loose.trial_hash != tight.trial_hash


def test_two_systems_of_one_file_get_titles_of_their_own(tmp_path, tiny_folder):
    own = dict.fromkeys(("a", "b"), str(ROOT / "examples/ar2.py"))
    study = Study(load_config(tiny_config(tiny_folder, tmp_path, dynamics={"own_systems": own})))
    assert {run.title for run in study.dynamics.runs} == {"", "AR(2) process (a)", "AR(2) process (b)"}
