"""After each fault, nothing finished is done again, and the numbers are those of an undisturbed run."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from one_node import GPU, USER, wait_for
from support import records, tiny_config

from icldyn.audit.check import Audit
from icldyn.store.formats.weights import saved_step

SLURM = ("--profile", "slurm")
SERIES = 12


def config(account, name, checkpoint_seconds=1):
    dynamics = {"systems": ["brownian"], "seeds": list(range(SERIES)), "states": 120, "digits": 3, "tolerance": 0}
    ode = {"length": 0.25, "equations": ["linear"], "checkpoint_seconds": checkpoint_seconds}
    # One thread and one chunk size, so that the results can be compared byte for byte.
    return tiny_config(
        account.home / "tiny",
        account.home / name,
        figures=["fits", "ode02"],
        dynamics=dynamics,
        ode=ode,
        hardware={"chunk_size": 64},
    )


def site(account, name, **settings):
    path = account.home / f"{name}.site.yaml"
    path.write_text(repr({"cpus": 1} | settings))
    return {"ICLDYN_SITE": str(path)}


@pytest.fixture(scope="module")
def undisturbed(_account):
    study = config(_account, "undisturbed")
    _account.finish(_account.start(study, "fits", "ode02", "--max-threads", 1))
    return hashes(study)


def hashes(config):
    return {name: sha for record in records(config["outdir"]).values() for name, sha in record["outputs"].items()}


def assert_as_undisturbed(config, undisturbed, output):
    found = hashes(config)
    assert output in found
    assert found == {name: undisturbed[name] for name in found}
    assert not Audit(Path(config["outdir"])).run().problems


def extracted(config):
    """The finished series, with the time at which each was written."""
    return {path: path.stat().st_mtime_ns for path in Path(config["outdir"]).glob("records/pdfs/*/*.json")}


def midway(config, beyond=0):
    found = wait_for(lambda: len(done := extracted(config)) > beyond and done, "another series", pause=0.01)
    assert len(found) < SERIES
    return found


def running(account, rule):
    return wait_for(lambda: [job[0] for job in account.cluster.jobs("RUNNING") if rule in job[2]], rule)[0]


def worker(config, rule):
    """The process that does this test's job."""
    for note in Path(config["outdir"]).glob(".jobs/running/[!.]*"):
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            process = psutil.Process(json.loads(note.read_text())["pid"])
            if f"/.jobs/{rule}/" in " ".join(process.cmdline()):  # one that is ending has no command line
                return process
    return None


def trained(config):
    return max(map(saved_step, Path(config["outdir"]).glob("ode/checkpoints/*.safetensors")), default=0)


def resumed_at(config):
    (record,) = (study for study in records(config["outdir"]).values() if study["stage"] == "train")
    return record["facts"]["resumed_at"]


def test_scancel_and_then_kill_9_during_extraction(account, undisturbed):
    study = config(account, "cancelled")
    run = account.start(study, *SLURM, "fits", **site(account, "cancelled"))
    first = running(account, "extract")
    before = midway(study)
    account.cluster.ask("scancel", first)
    wait_for(lambda: not worker(study, "extract"), "the job to end")
    before |= midway(study, len(extracted(study)))
    worker(study, "extract").kill()
    account.finish(run)
    assert before.items() <= extracted(study).items()
    assert len({r["run"]["slurm_job_id"] for r in records(study["outdir"]).values() if r["stage"] == "extract"}) == 3
    assert_as_undisturbed(study, undisturbed, "fits.csv")


def test_training_outlasts_a_time_limit_and_more_stops_than_there_are_retries(account, undisturbed):
    study = config(account, "limited", checkpoint_seconds=1e6)  # so every checkpoint is the answer to a signal
    run = account.start(study, *SLURM, "ode02", **site(account, "limited", max_minutes=1))
    steps, jobs = [0], []

    def training():
        process = worker(study, "train")
        caught = process and int(re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1], 16)
        return caught and caught >> (signal.SIGTERM - 1) & 1 and process

    for stop in range(3):
        process = wait_for(training, "training", pause=0.1)
        jobs.append(running(account, "train"))
        if stop == 0:
            process.suspend()  # the minute passes without using the CPU; SLURM continues a job that it ends
        else:
            account.cluster.ask("scancel", "--signal=TERM", jobs[-1])  # what --signal sends ahead of a limit
        wait_for(lambda: not worker(study, "train"), "the job to end", pause=0.2)
        steps.append(trained(study))
    account.finish(run)
    assert steps == sorted(set(steps))
    assert [job[1::2] for job in account.cluster.jobs() if job[0] == jobs[0]] == [["TIMEOUT", "1:00"]]
    assert resumed_at(study) >= steps[-1]
    assert_as_undisturbed(study, undisturbed, "figures/ode02.csv")


def test_a_checkpoints_one_job_outlasts_a_time_limit_and_goes_on_from_its_last_series(account, undisturbed):
    study, earlier = config(account, "slow"), account.cluster.jobs()
    study["dynamics"]["systems"].append("markov")
    run = account.start(study, *SLURM, "fits", **site(account, "slow", max_minutes=1))
    wait_for(lambda: any("brownian" in path.name for path in extracted(study)), "a series", pause=0.01)
    worker(study, "extract").suspend()  # the minute passes without using the CPU
    before = extracted(study)
    account.finish(run)
    states = [job[1] for job in account.cluster.jobs() if job not in earlier and "extract" in job[2]]
    assert (states[0], states[-1]) == ("TIMEOUT", "COMPLETED")
    assert before.items() <= extracted(study).items()
    ran = [
        record["run"]["slurm_job_id"] for record in records(study["outdir"]).values() if record["stage"] == "extract"
    ]
    assert len(set(ran)) <= len(states) < 4 < len(ran)
    assert {name: sha for name, sha in hashes(study).items() if "brownian" in name}.items() <= undisturbed.items()
    assert not Audit(Path(study["outdir"])).run().problems


def test_ctrl_c_and_then_kill_9_of_snakemake(account, undisturbed):
    study, settings = config(account, "interrupted"), site(account, "interrupted")
    run = account.start(study, *SLURM, "ode02", **settings)
    wait_for(lambda: trained(study), "a checkpoint")
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait(120) != 0
    wait_for(lambda: not account.cluster.jobs("PENDING,RUNNING,COMPLETING"), "Ctrl-C to cancel the jobs", 60)
    assert "same command" in run.said()

    reached, run = trained(study), account.start(study, *SLURM, "ode02", **settings)
    wait_for(lambda: trained(study) > reached, "a later checkpoint")
    worker(study, "train").suspend()  # so that it is surely still there when the next run starts
    orphan, reached = running(account, "train"), trained(study)
    run.kill()
    run.wait()
    said = account.finish(account.start(study, *SLURM, "ode02", **settings))
    assert re.search(rf"cancelled the jobs .*\b{orphan}\b", said)
    assert resumed_at(study) >= reached
    assert_as_undisturbed(study, undisturbed, "figures/ode02.csv")


def test_a_full_disk_and_a_second_run_in_the_folder(account, undisturbed):
    study = config(account, "small")
    disk = Path(study["outdir"])
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size=2m,uid={USER.pw_uid}", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        run = account.start(study, "fits", "--cores", 1)
        assert run.wait(300) == 1
        assert re.search(r"No space left on device: '.*/small/", run.said())
        before = midway(study)
        assert not list(disk.rglob("*.partial"))
        subprocess.run(["mount", "-o", "remount,size=100m", disk], check=True)
        run = account.start(study, "fits", "--cores", 1)
        wait_for((disk / ".jobs/lock").exists, "the lock")
        second = account.start(study, *SLURM, "fits")
        assert second.wait(60) == 1
        assert f"another run is using this results folder: process {run.pid}" in second.said()
        account.finish(run)
        assert before.items() <= extracted(study).items()
        assert_as_undisturbed(study, undisturbed, "fits.csv")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_file_system_without_locks(account, undisturbed):
    study, library = config(account, "unlocked"), account.home / "no_locks.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("no_locks.c"), "-ldl"], check=True
    )
    probe = [sys.executable, "-c", f"import h5py; h5py.File({str(account.home / 'probe.h5')!r}, 'w')"]
    assert (
        b"No locks available"
        in subprocess.run(probe, env={"LD_PRELOAD": library}, capture_output=True, check=False).stderr
    )
    account.finish(account.start(study, *SLURM, "fits", LD_PRELOAD=str(library), **site(account, "unlocked")))
    assert_as_undisturbed(study, undisturbed, "fits.csv")


def test_a_site_of_its_own_ways_is_checked_once_and_a_preempted_job_is_resubmitted(account, undisturbed):
    study, earlier = config(account, "preempted"), account.cluster.jobs()
    ways = {"gpu_partition": ["main", "short"], "gpu_model": GPU, "gres": True, "constraint": "new"}
    settings = site(account, "preempted", **ways, sbatch_args=["--nice=7"], cpus=1)
    run = account.start(study, *SLURM, "fits", **settings)
    first, before = running(account, "extract"), midway(study)
    worker(study, "extract").suspend()  # so that it is surely still there
    account.cluster.ask(
        "sbatch", "--partition=urgent", "--cpus-per-task=4", "--mem=10", "--output=/dev/null", "--wrap=true"
    )
    said = account.finish(run)
    assert [job[1] for job in account.cluster.jobs() if job[0] == first] == ["PREEMPTED"]
    assert before.items() <= extracted(study).items()
    assert_as_undisturbed(study, undisturbed, "fits.csv")
    check = next(job[0] for job in account.cluster.jobs() if job not in earlier)
    for job in (check, first):
        asked = account.cluster.ask("scontrol", "show", "job", job)
        assert all(words in asked for words in (f"gpu:{GPU}:1", "Features=new", "Nice=7", "TimeLimit=00:11:00"))
    assert "slow   device: This job was given a GPU and runs on the CPU" in said

    study["dynamics"]["seeds"].append(SERIES)
    said = account.finish(account.start(study, *SLURM, "fits", **settings))
    assert "checks a GPU node" not in said
    assert "when it was checked, This job was given a GPU" in said

    queued = account.cluster.jobs()  # going back needs only links, and so no job in the queue
    Path(study["outdir"], "pdfs/tiny/brownian-seed0.h5").unlink()
    account.finish(account.start(study, *SLURM, "fits", **settings))
    assert account.cluster.jobs() == queued
