"""The SLURM profile, as a user first meets it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from one_node import hand_over
from support import (
    ROOT,
    SMOLLM,
    SMOLLM_REVISION,
    config_file,
    icldyn,
    install,
    records,
    save_model_with_code,
    tiny_config,
)

from icldyn.store.model_files import SAFETENSORS, description_patterns

SLURM = ("--profile", "slurm")
# For the model's own class: note the job each time that the weights are loaded.
NOTE_LOADS = """
    @classmethod
    def from_pretrained(cls, *arguments, **options):
        import os
        with open("loads", "a") as loads:
            print(os.environ["SLURM_JOB_ID"], file=loads)
        return super().from_pretrained(*arguments, **options)
"""


def made_by(outdir, *stages):
    return [record for record in records(outdir).values() if record["stage"] in stages]


def test_the_unedited_profile_builds_smoke_and_the_folder_passes_the_deep_audit(account):
    cached = Path(
        snapshot_download(SMOLLM, revision=SMOLLM_REVISION, allow_patterns=[SAFETENSORS, *description_patterns(False)])
    ).parents[1]
    shutil.copytree(cached, account.home / "hub" / cached.name, ignore=shutil.ignore_patterns("blobs"))
    hand_over(account.home / "hub")
    # Every job starts Snakemake anew, so two systems and one solver stand for the rest.
    dynamics = {"systems": ["markov", "brownian"], "markov_sizes": [], "ahead": {"systems": ["brownian"]}}
    ode = {"equations": ["linear"], "snapshots": 0, "recipes": {"small": {"linear": {"depths": [2]}}}}
    figures, out = ["fits", "dyn02", "ode02", "horizon"], account.home / "smoke"
    smoke = {"preset": "smoke", "outdir": str(out), "dynamics": dynamics, "ode": ode, "figures": figures}
    foreseen = icldyn("plan", "--cluster", "--configfile", config_file(smoke)).stdout
    account.finish(account.start(smoke, *SLURM, "figures"))

    assert "The audit passed" in icldyn("audit", out, "--deep").stdout
    assert {"dyn02", "ode02", "horizon"} <= {path.stem for path in out.glob("figures/*.png")}
    assert {job.state for job in account.jobs()} == {"COMPLETED"}
    on_gpus = [job.rule for job in account.jobs() if "gpu" in account.cluster.describe(job.id)]
    assert sorted(on_gpus) == sorted(re.findall(r"^(\S+) +1 +[\d.]+ +[\d.]+ +\d+$", foreseen, re.MULTILINE))
    (extraction,) = account.jobs("extract")
    assert {record["run"]["slurm_job_id"] for record in made_by(out, "extract")} == {str(extraction.id)}
    assert "NumCPUs=4" in account.cluster.describe(extraction.id)  # however few the login node has
    for record in made_by(out, "extract", "sample", "train"):  # they find no GPU that works, and say so
        assert record["run"]["slurm_node"] == "node"
        assert record["run"]["device"].startswith("cpu")
        assert "was given a GPU and runs on the CPU" in record["facts"]["notices"][0]

    queued = account.jobs()
    assert "Nothing to be done" in account.finish(account.start(smoke, *SLURM, "figures"))
    assert account.jobs() == queued


def test_from_a_wheel_a_checkpoint_is_loaded_once_for_all_its_series_in_one_job_of_two_gpus(account):
    environment, lab = account.new_environment(account.home / "installed"), account.home / "lab"
    install(environment, account.home / "build", "wheel")
    (lab / "profile").mkdir(parents=True)
    (lab / "profile/config.yaml").write_text("set-resources: {extract_large: {runtime: 60}}")
    (lab / "site.yaml").write_text("{gpu_memory_gb: 4, cpus: 1}")
    (lab / "data.csv").write_text("".join(f"{value % 5}\n" for value in range(20)))
    shutil.copy(ROOT / "examples/double_well.py", lab)
    with (save_model_with_code(lab / "model", lab / "imported") / "own.py").open("a") as code:
        code.write(NOTE_LOADS)
    hand_over(lab)
    dynamics = {
        "checkpoints": [{"id": "./model", "name": "large", "trust_remote_code": True}],
        "own_systems": {"well": "double_well.py"},
        "data": {"mine": "data.csv"},
    }
    config = tiny_config("", lab / "out", figures=["fits", "scores"], dynamics=dynamics)
    words = ["run", "figures", *SLURM, "--profile", "profile"]
    account.finish(account.start(config, *words, program=environment / "bin/icldyn"))

    (job,), extracted = account.jobs("extract_large"), made_by(lab / "out", "extract")
    assert [record["run"]["slurm_job_id"] for record in extracted] == [str(job.id)] * 6  # 3 systems, 2 seeds
    (of_data,) = account.jobs("extract_user_series")
    assert sorted(map(int, (lab / "loads").read_text().split())) == sorted([job.id, of_data.id])
    assert job.limit == "1:00:00"
    assert re.search("gpu[:=]2", account.cluster.describe(job.id))
    assert "The audit passed" in icldyn("audit", lab / "out").stdout


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"gpu_partition": "absent"}, "Invalid partition name"), ({"cpus": 5}, "--cpus-per-task=5")],
)
def test_a_job_that_sbatch_would_refuse_is_found_before_any_work(account, settings, reason):
    out = account.home / "refused"
    run = account.start(tiny_config(account.home / "tiny", out), *SLURM, "fits", **account.site(**settings))
    said = account.fail(run)
    assert "SLURM would refuse the job extract_tiny" in said
    assert reason in said
    assert (account.jobs(), records(out), list(out.glob("[!.]*"))) == ([], {}, [])


def test_a_model_that_cannot_be_had_fails_before_anything_is_queued(account):
    said = account.fail(account.start(tiny_config("local/absent", account.home / "absent"), *SLURM, "figures"))
    assert "cannot load the model local/absent" in said
    assert not account.jobs()


def test_the_check_is_one_short_job_and_names_a_gpu_that_does_not_work(account):
    words = [account.home / "venv/bin/python", "-m", "icldyn", "check", *SLURM]
    check = account.cluster.spawn(*words, cwd=account.home, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    said, _ = check.communicate(timeout=300)
    assert check.returncode == 1
    assert "failed device: device 'cuda' was asked for, but torch" in said
    assert [job.limit for job in account.jobs()] == ["15:00"]
