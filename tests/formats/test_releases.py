"""What earlier releases stored opens whole. Each archive holds a tiny model, and that release's results for it."""

import random
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest
from support import icldyn, records, table

from icldyn import open_results
from icldyn.audit.check import Audit
from icldyn.audit.deep import rerun_samples
from icldyn.audit.why import why

ARCHIVES = sorted(Path(__file__).parent.glob("version*.tar.xz"))
# The tables in each archive whose rules, marks or labels have been corrected since.
REBUILT_SINCE = {
    "version1.tar.xz": ["claims/dynamics.csv", "figures/dyn04.csv", "figures/dyn08.csv"],
    "version2.tar.xz": ["figures/dyn04.csv", "figures/ode02.csv", "figures/system_well.csv", "losses.csv"],
    "version3.tar.xz": [
        f"figures/{name}.csv"
        for name in ("dyn04", "horizon", "leaderboard_exponents", "leaderboard_losses", "system_well")
    ],
}
MODEL_STAGES = ("extract", "predict", "extract_user_series", "sample", "train", "train_hidden")


def unpack(archive, folder):
    with tarfile.open(archive) as opened:
        for member in filter(lambda member: not member.isdir(), opened):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(opened.extractfile(member).read())
    return folder / "out"


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return unpack(request.param, tmp_path)


def test_every_number_is_recomputed_and_traced_and_the_solver_runs(stored, request):
    findings = Audit(stored).run(deep=True, trust_code=True)
    assert not findings.problems
    (notice,) = (notice for notice in findings.notices if "not recomputed" in notice)
    changed = notice.rpartition(": ")[2].split(", ")
    assert changed == REBUILT_SINCE[request.node.callspec.id]
    assert f"in {sum(path.endswith('.csv') for path in records(stored)) - len(changed)} tables" in findings.checked[1]
    answer = why(stored / "fits.csv", None, 0, None, None, None)
    assert answer["value"] == float(table(stored / "fits.csv")[0]["alpha"])
    linear = ["--alpha1", 0, "--alpha2", 1, "--beta1", 0, "--beta2", 0, "--y0", 1, "--t-end", 1]
    assert "sliced MSE" in icldyn("solve", *linear, "--model", stored, "--out", stored.parent / "solved").stdout


def test_a_users_series_is_rerun_in_the_stretches_that_its_release_cut(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out, faults = unpack(ARCHIVES[1], tmp_path), []
    ((path, record),) = ((path, found) for path, found in records(out).items() if found["stage"] == "predict")
    for seed in range(10):
        random.seed(seed)
        rerun_samples(out, {path: record}, lambda _, fault: faults.append(fault))
    assert not faults


def test_it_opens_as_it_is(stored):
    opened = open_results(stored)
    assert {"markov4-seed0", "brownian-seed0"} <= set(opened.runs.label)
    run, losses = opened.run("tiny", "markov", 0), opened.table("losses")
    tabled = losses[losses.n_states == 4].bhattacharyya.to_numpy()
    assert run.losses.bhattacharyya.to_numpy() == pytest.approx(tabled)
    assert -np.log(np.sqrt(run.pdfs.probabilities() * run.truth).sum(axis=1)) == pytest.approx(tabled)


def model_work(out):
    done = [record for record in records(out).values() if record["stage"] in MODEL_STAGES]
    return sorted((list(record["outputs"].values()), record["run"]["finished"]) for record in done)


def test_once_kept_a_folder_of_the_last_release_is_upgraded_with_no_model(tmp_path):
    out = unpack(ARCHIVES[-1], tmp_path)

    def exponents():
        return [float(row["alpha"] or 0) for row in table(out / "fits.csv")]

    before, fitted = model_work(out), exponents()
    assert "Kept 6 extractions and 2 trainings" in icldyn("keep", out).stdout
    said = icldyn("run", "figures", "--configfile", "config.json", cwd=tmp_path).stdout
    assert "no model will run" in said
    assert "digits changed" not in said
    assert model_work(out) == before
    assert exponents() == pytest.approx(fitted, abs=1e-6)
    icldyn("tidy", out, "--delete")
    icldyn("audit", out, "--deep", "--trust-code", cwd=tmp_path)


def test_so_is_a_folder_whose_files_have_keys_in_their_names(tmp_path):
    out = unpack(ARCHIVES[1], tmp_path)
    words = ["run", "figures", "--configfile", "config.json", "--config", "ode.recipe=fast"]

    def numbers():
        paths = ["fits.csv", "figures/dyn04.csv", "figures/ode02.csv", "data/scores_river.csv"]
        rows = [row for path in paths for row in table(out / path) if row.get("kind") != "note"]
        rows = [
            row for row in rows if row.get("predictor", "model") in ("model", "linear_ar1", "neighbours", "unigram")
        ]
        return [float(row.get("alpha") or row.get("y") or row.get("nll") or 0) for row in rows]

    before, tabled = model_work(out), numbers()
    (out / "manuscript/ode_errors.tex").write_text("% Made by icldyn from ode_errors.csv")
    notices = "\n".join(Audit(out).run().notices)
    assert re.search("Stale.*losses/tiny/markov4-seed0-", notices)
    assert "from an earlier report): manuscript/ode_errors.tex" in notices
    assert "exist, made by other code" in icldyn(*words, "--dry-run", cwd=tmp_path).stdout
    assert "Kept 5 extractions and 1 trainings" in icldyn("keep", out).stdout
    assert not Audit(out).run().problems

    assert "no model will run" in icldyn(*words, cwd=tmp_path).stdout
    assert model_work(out) == before
    assert numbers() == pytest.approx(tabled, rel=1e-3)
    assert not [path for path in out.glob("[!.]*/**/*") if re.search("-[0-9a-f]{12}", path.name)]
    assert not (out / "manuscript/ode_errors.tex").exists()
    icldyn("tidy", out, "--delete")
    said = icldyn("audit", out, "--deep", "--trust-code", cwd=tmp_path).stdout
    assert "6 extractions and trainings were kept across a change of code" in said


@pytest.mark.parametrize("archive", ARCHIVES[1:], ids=lambda path: path.name)
def test_a_folder_of_the_pdf_command_is_kept_too(tmp_path, archive):
    out = unpack(archive, tmp_path).with_name("river")
    before = records(out)["pdfs.h5"]
    assert not Audit(out).run().problems
    assert len(open_results(out).table("predictions")) == 30
    icldyn("keep", out)
    icldyn("pdf", "river.csv", "--model", "./tiny", "--out", out, cwd=tmp_path)
    assert [records(out)["pdfs.h5"][name] for name in ("outputs", "run")] == [before["outputs"], before["run"]]
    assert not Audit(out).run().problems
