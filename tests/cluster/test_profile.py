import re
import shutil
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from one_node import hand_over
from support import ROOT, SMOLLM, SMOLLM_REVISION, config_file, icldyn, install, records, table, tiny_config

from icldyn.store.model_files import SAFETENSORS, description_patterns


def test_the_unedited_profile_builds_smoke_with_the_numbers_of_a_local_run(account):
    cached = Path(
        snapshot_download(SMOLLM, revision=SMOLLM_REVISION, allow_patterns=[SAFETENSORS, *description_patterns(False)])
    ).parents[1]
    shutil.copytree(cached, account.home / "hub" / cached.name, ignore=shutil.ignore_patterns("blobs"))
    hand_over(account.home / "hub")
    earlier = account.cluster.jobs()
    there, here = account.home / "cluster", account.home / "local"
    # Every job starts Snakemake anew, so one system and one solver of each kind stand for the rest.
    dynamics = {"systems": ["markov", "brownian"], "markov_sizes": [], "ahead": {"systems": ["brownian"]}}
    ode = {"equations": ["linear", "nonlinear"], "snapshots": 0, "recipes": {"small": {"linear": {"depths": [2]}}}}
    tables, figures = ["fits", "losses", "ode_errors"], ["dyn02", "ode02", "horizon", "ode_hidden", "surrogates"]
    smoke = {"preset": "smoke", "dynamics": dynamics, "ode": ode, "figures": tables + figures}
    account.finish(account.start(smoke | {"outdir": str(there)}, "--profile", "slurm", "figures"))
    jobs = [job for job in account.cluster.jobs() if job not in earlier and "rule_" in job[2]]
    account.finish(account.start(smoke | {"outdir": str(here)}, *tables))

    for path in (f"{name}.csv" for name in tables):
        for ours, theirs in zip(table(there / path), table(here / path), strict=True):
            column = next(name for name in ("alpha", "bhattacharyya", "median_mse") if name in ours)
            assert float(ours[column] or 0) == pytest.approx(float(theirs[column] or 0), rel=1e-3, abs=1e-6)
    assert "The audit passed" in icldyn("audit", there).stdout
    assert {"dyn02", "ode02", "horizon", "ode_hidden_nonlinear"} <= {path.stem for path in there.glob("figures/*.png")}

    unused = config_file(smoke | {"outdir": str(account.home / "unused")})
    planned = icldyn("plan", "--cluster", "--configfile", unused).stdout
    assert f"Jobs: {len(jobs)} submitted" in planned
    for record in records(there).values():
        if record["stage"] in (
            "extract",
            "train",
            "train_hidden",
        ):  # they asked for the GPU, found none that works, and say so
            job = account.cluster.ask("scontrol", "show", "job", record["run"]["slurm_job_id"])
            assert "gpu" in job
            assert ("NumCPUs=4" in job) == (record["stage"] == "extract")
            assert record["run"]["slurm_node"] == "node"
            assert record["run"]["device"].startswith("cpu")
            assert "was given a GPU and runs on the CPU" in record["facts"]["notices"][0]


def test_a_model_that_cannot_be_had_fails_before_anything_is_queued(account):
    queued = account.cluster.jobs()
    run = account.start(tiny_config("local/gated", account.home / "gated"), "--profile", "slurm", "figures")
    assert run.wait(120) == 1
    assert "hf auth login" in run.said()
    assert account.cluster.jobs() == queued


def test_from_a_wheel_in_an_empty_folder_a_two_gpu_job_runs_once_for_the_profiles_60_minutes(account):
    environment, lab = account.new_environment(account.home / "installed"), account.home / "lab"
    install(environment, account.home / "build", "wheel")
    (lab / "profile").mkdir(parents=True)
    (lab / "profile/config.yaml").write_text("set-resources: {extract_large: {runtime: 60}}")
    (lab / "site.yaml").write_text("gpu_memory_gb: 4")
    (lab / "data.csv").write_text("".join(f"{value % 5}\n" for value in range(20)))
    shutil.copy(ROOT / "examples/double_well.py", lab)
    hand_over(lab)
    dynamics = {
        "checkpoints": [{"id": str(account.home / "tiny"), "name": "large"}],
        "systems": [],
        "own_systems": {"well": "double_well.py"},
        "data": {"mine": "data.csv"},
    }
    config = tiny_config("", lab / "out", figures=["system", "data"], dynamics=dynamics)
    words = ["run", "figures", "--profile", "slurm", "--profile", "profile"]
    account.finish(account.start(config, *words, program=environment / "bin/icldyn"))

    ran = [record for record in records(lab / "out").values() if record["stage"] in ("extract", "extract_user_series")]
    (job,) = {record["run"]["slurm_job_id"] for record in ran}
    asked = account.cluster.ask("scontrol", "show", "job", job)
    assert "TimeLimit=01:00:00" in asked
    assert re.search("gpu[:=]2", asked)
    logs = "".join(log.read_text() for log in lab.glob("out/.jobs/extract*/large/*.log"))
    started = re.findall(r"extract(?:_user_series)? \d/\d", logs)
    assert len(started) == len(set(started)) == 3
    assert "The audit passed" in icldyn("audit", lab / "out").stdout


def test_a_gpu_that_does_not_work_stops_the_run_after_one_short_job_and_before_any_download(account):
    earlier, out = account.cluster.jobs(), account.home / "unusable"
    run = account.start(
        tiny_config(account.home / "tiny", out, hardware={"device": "cuda"}), "--profile", "slurm", "fits"
    )
    assert run.wait(300) == 1
    assert "failed device: device 'cuda' was asked for, but torch" in run.said()
    assert "fetching" not in run.said()
    assert [job[2:] for job in account.cluster.jobs() if job not in earlier] == [["(null)", "15:00"]]
    assert [path.name for path in out.iterdir()] == [".jobs"]
