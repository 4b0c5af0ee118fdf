"""Every file in a results folder is current and checked, or is named as stale or not ours."""

import json
import shutil
import subprocess
import sys
import time

import psutil
import pytest
import torch
from project import LOCAL, contents
from support import config_file, records

from icldyn import InputError, open_results
from icldyn.audit.check import Audit
from icldyn.audit.why import as_text, why
from icldyn.config.load import merge
from icldyn.store.formats.weights import saved_step
from icldyn.store.records import MANIFEST, read_sealed, write_sealed


def visible(folder):
    return {path: state for path, state in contents(folder).items() if ".jobs" not in path.parts}


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_refused_run_changes_nothing(project):
    before = visible(project.outdir)
    assert "device 'cuda' was asked for" in project.refused(hardware={"device": "cuda"}, dynamics={"states": 31})
    assert visible(project.outdir) == before
    assert project.icldyn("tidy", project.outdir, "--delete") == "Deleted 0 files, 0.0 MB.\n"


def test_after_a_run_that_failed_tidy_deletes_nothing_and_the_way_back_is_free(project):
    diverging = {"systems": ["noisy_logistic"], "parameters": {"noisy_logistic": {"sigma": 0.5}}}
    assert project.snakemake("stationarity", check=False, figures=None, dynamics=diverging).returncode == 1
    (problem,) = project.problems()
    assert "the latest run did not finish" in problem
    assert "so nothing is deleted" in project.icldyn("tidy", project.outdir, "--delete", check=False)
    assert project.run().keys() == {"report"}


def test_a_users_file_at_one_of_our_paths_stops_the_run(project):
    mine = project.outdir / "figures/dyn04.png"
    mine.write_text("mine")
    for words in (["dyn04"], ["dyn04", "--dry-run"], ["dyn04", "--delete-all-output"]):
        assert f"{mine} would be overwritten" in project.refused(*words)
    assert mine.read_text() == "mine"
    data = {"data": {"fits": {"file": "out/fits.csv", "column": "window_stop"}}}
    assert "out/fits.csv would be overwritten, and this run reads it" in project.refused(dynamics=data)

    (other := project.folder / "other").mkdir()
    (other / MANIFEST).write_text("{}")
    assert f"{other / MANIFEST} would be overwritten" in project.refused(outdir=str(other))


def test_edited_files_are_set_aside_and_never_deleted(project):
    edited = {"fits.csv": "a row more", "manuscript/numbers.tex": "% mine", "figures/dyn13.png": "a drawing"}
    for name, text in edited.items():
        (project.outdir / name).write_text(text)
    (project.outdir / "records/figures/dyn08.csv.json").write_text("{")
    (project.outdir / MANIFEST).write_text("{")
    project.snakemake(figures=["dyn08", "fits"], dynamics={"systems": ["markov", "brownian"]})
    assert "fits.csv was changed after it was made, so it was moved to" in project.said
    said = project.icldyn("tidy", project.outdir, "--delete")
    assert "Deleting: the extraction pdfs/tiny/logistic-seed0.h5" in said
    assert "Left alone: set_aside/1/fits.csv" in said
    assert {name: (project.outdir / "set_aside/1" / name).read_text() for name in edited} == edited
    assert not project.problems()


def test_a_trained_model_outlives_the_loss_of_a_file_beside_it(project):
    shutil.rmtree(project.outdir / ".icldyn-cache")
    (final,) = project.outdir.glob("ode/models/*/final.safetensors")
    weights = final.read_bytes()
    next(final.parent.glob("*.h5")).unlink()
    project.snakemake(project.outdir / "series/brownian-seed0.h5", ode={"seeds": [1]})
    assert (project.outdir / "set_aside/1" / final.relative_to(project.outdir)).read_bytes() == weights


def test_results_that_are_open_follow_a_run(project):
    opened = open_results(project.outdir)
    assert set(opened.table("fits").temperature) == set(opened.runs.temperature) == {1}
    project.snakemake("fits", dynamics={"temperature": 0.5})
    assert set(opened.table("fits").temperature) == set(opened.runs.temperature) == {0.5}


def test_a_later_releases_folder_is_refused_by_name(project):
    write_sealed(project.outdir / MANIFEST, "manifest", read_sealed(project.outdir, MANIFEST) | {"version": 99})
    for read in (open_results, lambda outdir: why(outdir / "fits.csv", None, 0, None, None, None)):
        with pytest.raises(InputError, match=r"from a later release.*version 99"):
            read(project.outdir)


def test_a_smaller_configuration_leaves_nothing_stale_in_sight(project, tmp_path):
    shutil.copy(project.outdir / "figures/dyn13.png", tmp_path / "in my paper.png")
    smaller = {"dynamics": {"checkpoints": [LOCAL], "systems": ["markov"]}, "ode": {"equations": []}}
    project.snakemake(figures=["dyn02"], **smaller)
    names = {str(path.relative_to(project.outdir)) for path in visible(project.outdir)}
    assert {name for name in names if not name.startswith((".icldyn-cache", "records"))} == {
        *("series/markov4-seed0.h5", "pdfs/tiny/markov4-seed0.h5", "losses/tiny/markov4-seed0.h5", MANIFEST),
        *(f"figures/dyn02.{kind}" for kind in ("csv", "pdf", "png")),
        *("report/index.html", "report/data/figures.dyn02.js", "manuscript/numbers.tex"),
    }
    assert "alpha" not in (project.outdir / "manuscript/numbers.tex").read_text()
    assert not project.problems()
    for file in (tmp_path / "in my paper.png", project.outdir / "fits.csv"):
        with pytest.raises(InputError, match="is stale"):
            why(file, project.outdir, 0, None, None, None)
    said = project.icldyn("tidy", project.outdir)
    assert "Unused: the training ode/models/linear-gpt2-1l-seed0/final.safetensors" in said
    assert "Unused: fits.csv" in said


def test_what_a_killed_run_left_stale_is_called_so_by_every_reader(project):
    manifest = read_sealed(project.outdir, MANIFEST)
    manifest["keys"]["losses/tiny/brownian-seed0.h5"] = "0" * 64
    del manifest["keys"]["figures/dyn13.csv"]
    manifest["requested"].remove("figures/dyn13.csv")
    write_sealed(project.outdir / MANIFEST, "manifest", manifest)
    assert as_text(why(project.outdir / "fits.csv", None, 0, None, None, None)).startswith("Warning: fits.csv is stale")
    assert not why(project.outdir / "figures/dyn08.png", None, 0, None, None, None)["stale"]
    with pytest.warns(UserWarning, match="fits.csv is stale"):
        open_results(project.outdir).table("fits")
    findings = Audit(project.outdir).run()
    assert "fits.csv is stale: it was made from losses/tiny/brownian-seed0.h5, which is stale" in findings.problems
    assert any(notice.startswith("Stale") and "figures/dyn13.png" in notice for notice in findings.notices)


def test_what_finders_notebooks_and_git_add_is_named_and_harmless(project):
    out = project.outdir
    litter = ["records/._fits.csv.json", "figures/._dyn08.png", "records/fits.csv (1).json", "figures/notes.txt"]
    litter += ["records/.ipynb_checkpoints/fits.csv-checkpoint.json", ".DS_Store"]
    for name in litter:
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_bytes(b"\0\5\26\7" if "._" in name else (out / "records/fits.csv.json").read_bytes())
    before = Audit(out).run()
    for path in (path for suffix in ("csv", "json", "tex", "js", "html") for path in out.rglob(f"*.{suffix}")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    findings = Audit(out).run()
    assert (findings.problems, findings.digest, findings.checked) == ({}, before.digest, before.checked)
    (foreign,), (converted,) = ([n for n in findings.notices if words in n] for words in ("not ours", "CRLF"))
    assert foreign.partition(": ")[2].split(", ") == sorted(litter)
    assert "fits.csv" in converted
    assert why(out / "fits.csv", None, 0, None, None, None)["rows"]
    assert "Nothing to be done" in project.snakemake().stdout
    project.icldyn("tidy", out, "--delete")
    assert all((out / name).exists() for name in litter)


def test_a_record_cannot_have_a_file_outside_the_folder_moved(project):
    (outside := project.folder / "thesis.tex").write_text("mine")
    record = records(project.outdir)["fits.csv"] | {"outputs": {"old.csv": "0", "../thesis.tex": "0"}}
    write_sealed(project.outdir / "records/old.csv.json", "record", record)
    assert project.does_nothing()
    assert outside.read_text() == "mine"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_a_job_ends_with_a_killed_snakemake_or_else_is_stopped_by_the_next_run(project, monkeypatch):
    config = config_file(merge(project.config, {"ode": {"length": 1000, "checkpoint_seconds": 0.2}}))
    for name, value in project.environment.items():
        monkeypatch.setenv(name, value)

    def step():
        return max(map(saved_step, project.outdir.glob("ode/checkpoints/*.safetensors")), default=0)

    def has_ended(job):
        return not job.is_running() or job.status() == psutil.STATUS_ZOMBIE

    jobs = []
    try:
        for suspended in (True, False):
            reached, words = step(), ["train_linear-gpt2-1l-seed0", "--configfile", config]
            with (project.folder / "said").open("w") as said:
                run = subprocess.Popen([sys.executable, "-m", "snakemake", *words], cwd=project.folder, stderr=said)
            if jobs:
                wait_for(lambda: has_ended(jobs[0]))
                reached = step()
            wait_for(lambda reached=reached: step() > reached)
            (note,) = project.outdir.glob(".jobs/running/[!.]*")
            jobs.append(psutil.Process(json.loads(note.read_text())["pid"]))
            if suspended:  # so that it cannot see Snakemake go
                jobs[0].suspend()
            run.kill()
            run.wait()
        assert (
            f"stopped the jobs that a killed run left running: process {jobs[0].pid}"
            in (project.folder / "said").read_text()
        )
        wait_for(lambda: has_ended(jobs[1]))
        assert "Resuming at step" in (project.outdir / ".jobs/train/linear-gpt2-1l-seed0.log").read_text()
    finally:
        for job in (job for job in jobs if not has_ended(job)):
            job.kill()
