"""Every file in a results folder is current and checked, or is named as stale or not ours."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from project import LOCAL, contents
from support import ROOT, config_file, records

from icldyn import InputError, open_results
from icldyn.audit.check import Audit
from icldyn.audit.keep import keep
from icldyn.audit.tidy import Tidying
from icldyn.audit.why import as_text, why
from icldyn.config.load import merge
from icldyn.store.atomic import write_text
from icldyn.store.cache import Cache
from icldyn.store.hashes import hash_file
from icldyn.store.job import Job
from icldyn.store.lock import lock
from icldyn.store.records import MANIFEST, ResultsFolder
from icldyn.store.seals import read_sealed, write_sealed
from icldyn.store.workflow_run import WorkflowRun

LOSSES = "losses/tiny/logistic-seed0.h5"
SOLVER = "ode/models/linear-gpt2-1l-seed0/final.safetensors"


def visible(folder):
    return {path: state for path, state in contents(folder).items() if ".jobs" not in path.parts}


def score_at(project, temperature, **options):
    """Ask for one file of losses, which must then have this temperature. Returns the stages that computed something."""
    ran = project.run(f"{options.get('outdir', 'out')}/{LOSSES}", dynamics={"temperature": temperature}, **options)
    assert records(project.outdir)[LOSSES]["params"]["temperature"] == temperature
    assert ResultsFolder(project.outdir).is_intact(records(project.outdir)[LOSSES])
    return set(ran)


@pytest.mark.parametrize("lost", [".snakemake", ".snakemake/metadata", ".snakemake/icldyn"])
def test_a_change_is_seen_though_snakemakes_notes_are_lost(project, lost):
    shutil.rmtree(project.folder / lost)
    assert score_at(project, 0.5) == {"score"}
    assert project.does_nothing(f"out/{LOSSES}", dynamics={"temperature": 0.5})


def test_so_is_one_that_a_run_from_another_folder_made(project, tmp_path):
    (tmp_path / "tiny").symlink_to(project.folder / "tiny")
    assert score_at(project, 0.5, cwd=tmp_path, outdir=str(project.outdir)) == {"score"}
    assert not project.run("out/series/logistic-seed0.h5")
    assert not score_at(project, 1.0)


def test_so_is_a_restored_backup(project, tmp_path):
    shutil.copytree(project.outdir, tmp_path / "backup")
    assert score_at(project, 0.5) == {"score"}
    shutil.rmtree(project.outdir)
    shutil.copytree(tmp_path / "backup", project.outdir, copy_function=shutil.copy)
    assert score_at(project, 0.5) == {"score"}


def test_so_is_a_replaced_input_once_the_files_times_are_lost(project):
    other = {"parameters": {"logistic": {"r": 3.8}}}
    project.run("out/series/logistic-seed0.h5", dynamics=other)
    for path in sorted(project.outdir.glob("[lps]*/**/*.h5"), reverse=True):
        os.utime(path)
    assert project.run(f"out/{LOSSES}", dynamics=other).keys() == {"extract", "score"}
    assert project.does_nothing(f"out/{LOSSES}", dynamics=other)


def test_a_dry_run_a_second_run_and_a_touch_change_nothing(project):
    before, other = visible(project.outdir), {"dynamics": {"temperature": 0.5}}
    project.snakemake("--dry-run", **other)
    with lock(project.outdir):
        assert "another workflow run is using out" in project.refused(**other)
    assert "--touch would pass stale results off as current" in project.refused("--touch", **other)
    assert visible(project.outdir) == before
    assert project.does_nothing()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_refused_run_changes_nothing(project):
    before = visible(project.outdir)
    assert "device 'cuda' was asked for" in project.refused(hardware={"device": "cuda"}, dynamics={"states": 31})
    assert visible(project.outdir) == before
    assert project.icldyn("tidy", project.outdir, "--delete") == "Deleted 0 files, 0.0 MB.\n"


def test_a_failed_job_fails_again_for_a_file_below_it_and_the_way_back_is_free(project):
    """Snakemake notes a failed job's params, while the files below still have the earlier settings."""
    diverging = {"parameters": {"brownian": {"sigma": 1e308, "dt": 1e308}}}
    for _ in range(2):
        assert project.snakemake("out/losses/tiny/brownian-seed0.h5", check=False, dynamics=diverging).returncode == 1
        assert "Error in rule simulate" in project.said
    assert "series/brownian-seed0.h5 is missing" in project.problems()
    assert "so nothing is deleted" in project.icldyn("tidy", project.outdir, "--delete", check=False)
    assert project.run().keys() <= {"report"}
    assert not project.problems()


def test_an_edit_to_the_code_during_a_run_stops_it_and_leaves_nothing_behind(project):
    script = project.folder / "workflow/scripts/score.py"
    editing = f"    open({str(script)!r}, 'a').write('EDITED = 1\\n')\n    with job_of("
    project.edit("workflow/scripts/score.py", "    with job_of(", editing)
    before = set(project.outdir.glob(".icldyn-cache/score/*"))
    assert project.snakemake(f"out/{LOSSES}", check=False).returncode == 1
    assert "the code of the stage score changed after the workflow started" in project.said
    assert set(project.outdir.glob(".icldyn-cache/score/*")) == before
    shutil.copy(ROOT / "workflow/scripts/score.py", script)
    assert not score_at(project, 1.0)


def test_an_edited_file_stops_the_job_that_reads_it_and_is_made_again_once_deleted(project):
    path = project.outdir / "pdfs/tiny/logistic-seed0.h5"
    whole = path.read_bytes()
    for copy in (path, *project.outdir.glob(".icldyn-cache/extract/*/logistic-seed0.h5")):  # one file, where linked
        copy.write_bytes(whole[: len(whole) // 2])
    assert "pdfs/tiny/logistic-seed0.h5 was changed after it was made" in project.problems()
    assert "out/pdfs/tiny/logistic-seed0.h5 was edited or damaged" in project.refused(f"out/{LOSSES}")
    path.unlink()
    assert score_at(project, 1.0) == {"extract"}
    assert path.read_bytes() == whole


def test_a_damaged_record_is_written_again_from_the_cache(project):
    record = project.outdir / "records/pdfs/tiny/logistic-seed0.h5.json"
    record.write_text(record.read_text().replace('"digits": 2', '"digits": 3'))
    assert project.problems()
    assert not score_at(project, 1.0)
    assert not project.problems()


def test_a_folder_with_no_cache_is_refused_until_keep_has_filled_it(project):
    shutil.rmtree(project.outdir / ".icldyn-cache")
    shutil.rmtree(project.folder / ".snakemake")
    before = visible(project.outdir)
    assert "To fill it, run: icldyn keep out" in project.refused()
    assert visible(project.outdir) == before
    assert f"Put {len(records(project.outdir)) - 1} results back" in project.icldyn("keep", "out")  # not the report
    assert not project.run(f"out/{LOSSES}", f"out/{SOLVER}")


def test_keep_and_tidy_work_on_a_file_system_without_locks(project, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    shutil.rmtree(project.outdir / ".icldyn-cache")
    assert keep(project.outdir).cached
    with Tidying(project.outdir).locked():
        assert not Tidying(project.outdir).unused()


def test_a_folder_of_other_things_is_refused(project):
    (project.folder / "thesis/figures").mkdir(parents=True)
    (project.folder / "thesis/figures/dyn08.png").write_text("mine")
    for words in ([], ["--delete-all-output"]):
        assert "holds thesis/figures/dyn08.png, and no results" in project.refused(*words, outdir="thesis")
    assert (project.folder / "thesis/figures/dyn08.png").read_text() == "mine"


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


def test_what_a_smaller_configuration_leaves_is_called_stale_until_tidy_removes_it(project, tmp_path):
    in_paper = shutil.copy(project.outdir / "figures/dyn13.png", tmp_path / "in my paper.png")
    (project.outdir / "figures/dyn08.pdf").write_text("a drawing")
    smaller = {"dynamics": {"checkpoints": [LOCAL], "systems": ["markov"]}, "ode": {"equations": []}}
    project.snakemake(figures=["dyn02"], **smaller)
    assert "alpha" not in (project.outdir / "manuscript/numbers.tex").read_text()
    assert "does not make it" in why(in_paper, project.outdir, 0, None, None, None)["stale"]
    findings = Audit(project.outdir).run()
    assert any(notice.startswith("Stale") and "figures/dyn13.png" in notice for notice in findings.notices)
    assert any(problem.startswith("fits.csv is stale") for problem in findings.problems)

    said = project.icldyn("tidy", project.outdir, "--delete")
    assert f"Deleting: the training {SOLVER}" in said
    assert "Left alone: figures/dyn08.pdf (stale, and edited since it was made)" in said
    names = {str(path.relative_to(project.outdir)) for path in visible(project.outdir)}
    assert {name for name in names if not name.startswith((".icldyn-cache", "records"))} == {
        *("series/markov4-seed0.h5", "pdfs/tiny/markov4-seed0.h5", "losses/tiny/markov4-seed0.h5", MANIFEST),
        "fits.csv",  # which the configuration could make
        *(f"figures/{figure}.{kind}" for figure in ("dyn02", "dyn08") for kind in ("csv", "pdf", "png")),
        *("report/index.html", "report/data/figures.dyn02.js", "manuscript/numbers.tex"),
    }


def test_what_a_killed_run_left_stale_is_called_so_by_every_reader(project):
    manifest = read_sealed(project.outdir, MANIFEST)
    manifest["settings"]["losses/tiny/brownian-seed0.h5"] = "0" * 64
    del manifest["settings"]["figures/dyn13.csv"]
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
    (foreign,), (converted,) = ([n for n in findings.notices if words in n] for words in ("not made by icldyn", "CRLF"))
    assert foreign.partition(": ")[2].split(", ") == sorted(litter)
    assert "fits.csv" in converted
    assert why(out / "fits.csv", None, 0, None, None, None)["rows"]
    assert "Nothing to be done" in project.snakemake().stdout
    project.icldyn("tidy", out, "--delete")
    assert all((out / name).exists() for name in litter)


def test_a_record_cannot_have_a_file_outside_the_folder_deleted(project):
    outside = project.folder / "thesis.tex"
    outside.write_text("mine")
    record = records(project.outdir)["fits.csv"] | {"outputs": {"old.csv": "0", "../thesis.tex": hash_file(outside)}}
    write_sealed(project.outdir / "records/old.csv.json", "record", record)
    project.icldyn("tidy", project.outdir, "--delete")
    assert outside.read_text() == "mine"


def test_a_killed_training_goes_on_from_its_checkpoint_and_other_settings_do_not_take_it(project):
    ode = {"length": 0.02, "checkpoint_seconds": 0.01}
    config = config_file(merge(project.config, {"ode": ode}), project.folder)
    words = [sys.executable, "-m", "snakemake", f"out/{SOLVER}", "-s", ROOT / "Snakefile", "--configfile", config]
    options = {"cwd": project.folder, "env": os.environ | project.environment, "start_new_session": True}
    with subprocess.Popen(words, stderr=subprocess.DEVNULL, **options) as run:
        try:
            while not any(project.outdir.glob(".icldyn-cache/train/*.work-*/**/checkpoint.safetensors")):
                assert run.poll() is None
                time.sleep(0.02)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    assert not (project.outdir / SOLVER).exists()
    assert "so nothing is deleted" in project.icldyn("tidy", project.outdir, "--delete", check=False)

    assert not project.run("ode02")
    assert records(project.outdir)[SOLVER]["facts"]["resumed_at"] == 0
    assert project.run("out/figures/ode02.png", ode=ode).keys() == {"train", "evaluate", "figure"}
    assert records(project.outdir)[SOLVER]["facts"]["resumed_at"] > 0
    assert not any(project.outdir.glob(".icldyn-cache/*/*.work-*"))


def begin_run(folder):
    """Begin a run whose only file is number.txt."""
    run = WorkflowRun(folder / "out", folder / "notes")
    run.prepare({"config": {}, "runs": []}, {"number.txt": {"value": 1}}, [], {})
    run.begin(["number.txt"])
    return run


def test_a_job_that_a_killed_run_left_behind_links_nothing_once_a_later_run_has_begun(tmp_path):
    def work(file, value):
        write_text(file, str(value))
        begin_run(tmp_path)

    run, number = begin_run(tmp_path), tmp_path / "out/number.txt"
    with pytest.raises(InputError, match="a later workflow run has taken over"):
        Job(run.stamp, run.code("simulate")).make(work, reads=[], writes=[str(number)], settings={"value": 1})
    assert not number.exists()
    assert not records(tmp_path / "out")


def test_a_job_that_reads_an_edited_configuration_stops(tmp_path):
    """A cluster's job reads the configuration again when it starts."""
    run, number = begin_run(tmp_path), tmp_path / "out/number.txt"
    with pytest.raises(InputError, match=r"the settings of number\.txt changed after the workflow started"):
        Job(run.stamp, run.code("simulate")).make(pytest.fail, reads=[], writes=[str(number)], settings={"value": 2})


def write_value(file, value):
    write_text(file, str(value))


def test_a_cache_entry_that_another_job_replaces_as_it_is_linked_is_computed_again(tmp_path, monkeypatch):
    run, number, usual = begin_run(tmp_path), tmp_path / "out/number.txt", Cache.find

    def find_and_replace(cache, *key):
        entry = usual(cache, *key)
        if entry:
            write_text(entry.files[0], "another job's")
        return entry

    monkeypatch.setattr(Cache, "find", find_and_replace)
    for _ in range(2):
        Job(run.stamp, run.code("simulate")).make(write_value, reads=[], writes=[str(number)], settings={"value": 1})
    assert number.read_text() == "1"


def test_a_job_stops_at_an_input_with_other_settings_than_the_runs(tmp_path):
    run, number = begin_run(tmp_path), str(tmp_path / "out/number.txt")
    Job(run.stamp, run.code("simulate")).make(write_value, reads=[], writes=[number], settings={"value": 1})
    run.prepare({"config": {}, "runs": []}, {"number.txt": {"value": 2}, "twice.txt": {}}, [], {})
    twice = str(tmp_path / "out/twice.txt")
    with pytest.raises(InputError, match=r"number\.txt was made with other settings"):
        Job(run.stamp, run.code("simulate")).make(pytest.fail, reads=[number], writes=[twice], settings={})


def test_a_change_to_what_a_users_code_reads_is_seen_each_time(project):
    """The trial does not reach the file, so no param shows the change. The dry run notes it, and makes nothing."""
    (project.folder / "still.py").write_text(
        "import json\nfrom scipy import stats\n"
        "def predict(past):\n"
        "    late = json.load(open('late' + '.json')) if len(past) == 27 else 0\n"
        "    return stats.norm(past[-1] + late, 1)\n"
    )

    def run(late, *words):
        (project.folder / "late.json").write_text(str(late))
        return project.run(
            "out/forecasts/still/brownian-seed0.h5", *words, dynamics={"forecasters": {"still": "still.py"}}
        )

    assert run(1).keys() == {"forecast"}
    run(2, "--dry-run")
    assert not run(1)
    assert run(2).keys() == {"forecast"}
