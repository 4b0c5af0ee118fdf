"""A fault shows its cause, nothing finished is done again, and the numbers are those of an undisturbed run."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from one_node import GPU, wait_for
from project import contents
from support import config_file, records, snakemake, tiny_config

from icldyn.audit.check import Audit
from icldyn.store.formats.weights import read_header

SLURM = ("--profile", "slurm")
SERIES = 8
EXTRACTION, TRAINING = "extract_tiny", "train_linear-gpt2-1l-seed0"


def long_study(account, outdir):
    """One that lasts long enough to be disturbed. With one thread and one chunk size, its bytes can be compared."""
    dynamics = {"systems": ["brownian"], "seeds": list(range(SERIES)), "states": 120, "digits": 3, "tolerance": 0}
    ode = {"length": 0.05, "equations": ["linear"], "checkpoint_seconds": 1e6}  # only a signal makes a checkpoint
    changes = {"figures": ["fits", "ode02"], "dynamics": dynamics, "ode": ode, "hardware": {"chunk_size": 64}}
    return tiny_config(account.home / "tiny", outdir, **changes)


def short_study(account, outdir, **changes):
    return tiny_config(account.home / "tiny", outdir, figures=["fits"], dynamics={"systems": ["markov"]}, **changes)


def hashes(outdir):
    return {name: sha for record in records(outdir).values() for name, sha in record["outputs"].items()}


def extracted(outdir):
    """The job that computed each finished series."""
    finished = outdir.glob("records/pdfs/*/*.json")
    return {path.name: int(json.loads(path.read_text())["run"]["slurm_job_id"]) for path in finished}


def trained(outdir):
    checkpoints = outdir.glob(".icldyn-cache/train/**/checkpoint.safetensors")
    return max((read_header(file, "checkpoint")["step"] for file in checkpoints), default=0)


def next_job(account, run, rule, state, after=0):
    """Wait for the run to have a job of the rule that is later than the job ``after``, and give its id."""

    def later_jobs():
        assert run.poll() is None, run.said()
        return [job.id for job in account.jobs(rule, state) if job.id > after]

    return wait_for(later_jobs, rule, pause=0.5)[0]


def script_of(account, job):
    """The process in which a job of this test's cluster runs its script, or None."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, IndexError):
            script = process.cmdline()[-1]
            is_ours = script.startswith(f"{account.home}/.snakemake/scripts/")
            if is_ours and process.environ().get("SLURM_JOB_ID") == str(job):
                return process
    return None


def catches_term(process):
    caught = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1]
    return bool(int(caught, 16) & 1 << (signal.SIGTERM - 1))


def without_locks(account):
    """The environment of a file system that has no locks."""
    library, source = account.home / "no_locks.so", Path(__file__).with_name("no_locks.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    probe = [sys.executable, "-c", f"import fcntl; fcntl.flock(open({str(library)!r}), fcntl.LOCK_SH)"]
    tried = subprocess.run(probe, env={"LD_PRELOAD": library}, capture_output=True, text=True, check=False)
    assert "No locks available" in tried.stderr
    return {"LD_PRELOAD": str(library)}


def test_with_no_locks_an_extraction_outlasts_a_time_limit_and_a_training_outlasts_preemption(account, tmp_path):
    out = account.home / "disturbed"
    ways = {"gpu_partition": ["main", "short"], "gpu_model": GPU, "gres": True, "constraint": "new"}
    environment = account.site(**ways, sbatch_args=["--nice=7"]) | without_locks(account)
    run = account.start(long_study(account, out), *SLURM, "fits", TRAINING, **environment)
    extraction, training = (next_job(account, run, rule, "RUNNING") for rule in (EXTRACTION, TRAINING))

    # Each is paused midway, so that it is surely still there, and uses no CPU. SLURM continues a job that it ends.
    is_midway = {extraction: lambda _: extracted(out), training: catches_term}
    scripts = {job: wait_for(lambda job=job: script_of(account, job), "its script", pause=0.5) for job in is_midway}

    def pause_both():
        for job in [job for job in is_midway if is_midway[job](scripts[job])]:
            scripts[job].suspend()
            del is_midway[job]
        return not is_midway

    wait_for(pause_both, "a first series and a first step")
    finished = extracted(out)
    assert len(finished) < SERIES
    account.cluster.ask("scontrol", "update", f"job={extraction}", "TimeLimit=1")
    urgent = ["--partition=urgent", "--mem=5000", "--output=/dev/null", "--wrap=true"]  # the training has 8000 of 16000
    account.cluster.ask("sbatch", *urgent)
    saved = wait_for(lambda: trained(out), "a checkpoint", pause=0.2)
    said = account.finish(run)

    assert [job.state for job in account.jobs(EXTRACTION)] == ["TIMEOUT", "COMPLETED"]
    assert [job.state for job in account.jobs(TRAINING)] == ["PREEMPTED", "COMPLETED"]
    assert "SLURM status is: 'TIMEOUT'" in said
    assert finished.items() <= extracted(out).items()
    assert len(set(extracted(out).values())) == 2
    assert records(out)["ode/models/linear-gpt2-1l-seed0/final.safetensors"]["facts"]["resumed_at"] == saved
    for job in (account.jobs(EXTRACTION)[-1], *account.jobs(TRAINING)):
        asked = account.cluster.describe(job.id)
        assert all(words in asked for words in (f"gpu:{GPU}:1", "Features=new", "Nice=7", "TimeLimit=00:11:00"))
    snakemake(long_study(account, tmp_path / "undisturbed"), "fits", TRAINING, "--cores", 1)
    assert hashes(out) == hashes(tmp_path / "undisturbed")
    assert not Audit(out).run().problems


def test_a_failing_job_shows_its_cause_and_its_retry_asks_for_no_more_than_the_node_has(account):
    study = short_study(account, account.home / "failing", hardware={"device": "cuda"})
    study["dynamics"]["checkpoints"][0]["billions"] = 4  # which asks for 12,000 MB of the node's 16,000
    run = account.start(study, *SLURM, "fits", "--retries", 1, **account.site(gpu_memory_gb=4))
    said = account.fail(run)
    assert "icldyn: device 'cuda' was asked for, but torch" in said
    assert "the same command goes on from there" in said
    first, second = account.jobs()
    assert (first.state, first.limit, first.memory) == ("FAILED", "12:00", "12000M")
    assert (second.state, second.limit, second.memory) == ("FAILED", "24:00", "12000M")
    assert all(re.search("gpu[:=]2", account.cluster.describe(job.id)) for job in (first, second))


def test_an_edit_to_the_configuration_stops_a_job_that_waits(account):
    out = account.home / "edited"
    study = short_study(account, out)
    run = account.start(study, *SLURM, "fits", "--retries", 0, **account.site(sbatch_args=["--hold"]))
    job = next_job(account, run, EXTRACTION, "PENDING")
    study["dynamics"]["checkpoints"][0]["dtype"] = "bfloat16"
    config_file(study)
    account.cluster.ask("scontrol", "release", job)
    said = account.fail(run)
    assert re.search(r"the settings of pdfs/tiny/\S+ changed after the workflow started; run the workflow again", said)
    assert not [*out.glob("pdfs/*/*"), *out.glob(".icldyn-cache/extract/*")]


def test_ctrl_c_cancels_the_jobs_and_a_job_that_a_killed_run_left_changes_nothing(account):
    out, held = account.home / "interrupted", account.site(sbatch_args=["--hold"])
    study = short_study(account, out)
    run = account.start(study, *SLURM, "fits", **held)
    cancelled = next_job(account, run, EXTRACTION, "PENDING")
    wait_for(lambda: f"SLURM jobid {cancelled}" in run.said(), "Snakemake to know of its job")
    assert "another workflow run is using" in account.fail(account.start(study, *SLURM, "fits", **held))
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait(120) != 0
    wait_for(lambda: not account.jobs(states="PENDING"), "Ctrl-C to cancel the job", 60)

    run = account.start(study, *SLURM, "fits", **held)
    leftover = next_job(account, run, EXTRACTION, "PENDING", after=cancelled)
    run.kill()
    run.wait()
    account.finish(account.start(study, *SLURM, "fits", **account.site()))
    finished = contents(out)
    account.cluster.ask("scontrol", "release", leftover)
    wait_for(lambda: not account.jobs(states="PENDING,RUNNING,COMPLETING"), "the leftover job to end", pause=0.5)

    assert [job.state for job in account.jobs()] == ["CANCELLED", "FAILED", "COMPLETED"]
    (log,) = account.home.glob(f".snakemake/slurm_logs/*/{leftover}.log")
    assert f"a later workflow run has taken over {out}" in log.read_text()
    assert contents(out) == finished
    assert not Audit(out).run().problems
