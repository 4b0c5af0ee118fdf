"""What earlier releases stored opens whole. Each archive holds a tiny model, and that release's results for it."""

import json
import random
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest
from support import config_file, icldyn, records, snakemake, table, tiny_config

from icldyn import open_results
from icldyn.audit.check import Audit
from icldyn.audit.deep import rerun_samples
from icldyn.audit.why import why
from icldyn.config.load import merge
from icldyn.store.records import ResultsFolder

ARCHIVES = sorted(Path(__file__).parent.glob("version*.tar.xz"))
# The tables in each archive whose rows or numbers have changed since. The audit recomputes all the others, however
# their wording has changed.
REBUILT_SINCE = {
    "version1.tar.xz": ["claims/dynamics.csv", "figures/dyn08.csv"],
    "version2.tar.xz": ["figures/ode02.csv", "figures/system_well.csv"],
    "version3.tar.xz": ["figures/horizon.csv", "figures/ode02.csv", "figures/system_well.csv"],
    "version4.tar.xz": ["figures/ode02.csv"],
}
EARLIER_REFINEMENT = {"tolerance": 0.001, "fully_refined": []}  # as CHANGELOG.md says
KEY = "-[0-9a-f]{12}"
SOLVER, HIDDEN_SOLVER = (f"ode/models/{name}-gpt2-1l-seed0/final.safetensors" for name in ("linear", "pendulum"))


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
    (path,) = (path for path, record in records(out).items() if record["stage"] == "predict")
    record = ResultsFolder(out).record(path)
    for seed in range(10):
        random.seed(seed)
        assert rerun_samples(out, {path: record}, lambda _, fault: faults.append(fault))
    assert not faults


def test_it_opens_as_it_is(stored):
    opened = open_results(stored)
    assert {"markov4-seed0", "brownian-seed0"} <= set(opened.runs.label)
    run, losses = opened.run("tiny", "markov", 0), opened.table("losses")
    tabled = losses[losses.n_states == 4].bhattacharyya.to_numpy()
    assert run.losses.bhattacharyya.to_numpy() == pytest.approx(tabled)
    assert -np.log(np.sqrt(run.pdfs.probabilities() * run.truth).sum(axis=1)) == pytest.approx(tabled)


def model_work(out):
    """The hashes and the time of each extraction and training that the latest configuration names."""
    folder = ResultsFolder(out)
    current = [record for path, record in folder.records.items() if folder.is_configured(path)]
    done = [record for record in current if record["params"].keys() & {"checkpoint", "training"}]
    return sorted((list(record["outputs"].values()), record["run"]["finished"]) for record in done)


def exponents(out):
    return [float(row["alpha"] or 0) for row in table(out / "fits.csv")]


def config_of(out):
    """The first archive has no file of its settings, and the second names no recipe, since ``fast`` was the default."""
    file = out.with_name("config.json")
    if not file.exists():
        return tiny_config("./tiny", "out", dynamics={"seeds": [0]} | EARLIER_REFINEMENT, ode={"equations": ["linear"]})
    return merge(json.loads(file.read_text()), {"dynamics": EARLIER_REFINEMENT, "ode": {"recipe": "fast"}})


def test_once_kept_a_folder_of_the_last_release_is_upgraded_with_no_model(tmp_path):
    out = unpack(ARCHIVES[-1], tmp_path)
    before, fitted = model_work(out), exponents(out)
    settings = config_file(config_of(out), tmp_path)
    assert "exist, made by other code" in icldyn("plan", "--configfile", settings, cwd=tmp_path).stdout
    assert "Kept 8 extractions and 2 trainings" in icldyn("keep", out).stdout
    assert "no model will run" in snakemake(config_of(out), "figures", cwd=tmp_path).stdout
    assert model_work(out) == before
    assert exponents(out) == pytest.approx(fitted, abs=1e-6)  # another processor rounds the ninth digit differently
    assert open_results(out).run("tiny", "pair", 0).codes.shape == (30, 2)
    icldyn("tidy", out, "--delete")
    assert len(list(out.glob(".icldyn-cache/*/*"))) == len(records(out)) - 1  # the report is not cached
    said = icldyn("audit", out, "--deep", "--trust-code", cwd=tmp_path).stdout
    assert "10 extractions and trainings were kept across a change of code" in said


@pytest.mark.parametrize(
    ("archive", "others"),
    [
        (ARCHIVES[0], []),
        (ARCHIVES[1], ["data/river/tiny/pdfs.h5"]),
        (ARCHIVES[2], ["data/river/tiny/pdfs.h5", "paths/tiny/brownian-seed0.h5", HIDDEN_SOLVER]),
    ],
    ids=["version1", "version2", "version3"],
)
def test_so_is_a_folder_of_each_release_before(tmp_path, archive, others):
    """In the first two, files have keys in their names."""
    out = unpack(archive, tmp_path)
    before, fitted = model_work(out), exponents(out)
    icldyn("keep", out)
    assert not Audit(out).run().problems
    wanted = ["fits.csv", SOLVER, *others, *(re.sub(KEY, "", path) for path in open_results(out).runs.pdfs)]
    snakemake(config_of(out), *(f"out/{path}" for path in wanted), cwd=tmp_path)
    assert model_work(out) == before
    assert exponents(out) == pytest.approx(fitted, abs=1e-6)
    icldyn("tidy", out, "--delete")
    assert not [path for path in out.glob("[!.]*/**/*") if re.search(KEY, path.name)]


@pytest.mark.parametrize("archive", ARCHIVES[1:], ids=lambda path: path.name)
def test_a_folder_of_the_pdf_command_is_kept_too(tmp_path, archive):
    out = unpack(archive, tmp_path).with_name("river")
    before = records(out)["pdfs.h5"]
    assert not Audit(out).run().problems
    assert len(open_results(out).table("predictions")) == 30
    icldyn("keep", out)
    icldyn("pdf", "river.csv", "--model", "./tiny", "--tolerance", 0.001, "--out", out, cwd=tmp_path)
    assert [records(out)["pdfs.h5"][name] for name in ("outputs", "run")] == [before["outputs"], before["run"]]
    assert not Audit(out).run().problems
