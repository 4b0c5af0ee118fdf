import asyncio
import os
import re
import shlex
from types import SimpleNamespace

import pytest
import snakemake_executor_plugin_slurm as plugin
from snakemake.iocontainers import ResourceList
from snakemake.settings.types import MaxJobsPerTimespan, SchedulingSettings
from support import records, snakemake, tiny_config

from icldyn import InputError
from icldyn.cluster import checks, leftovers, site, slurm
from icldyn.cluster.resources import Request
from icldyn.config.load import load_config
from icldyn.running.estimates import Estimator
from icldyn.running.workarounds import count_cancelled_jobs_as_failed, lift_the_idle_rate_limit
from icldyn.stages.shared.stage import plan_study

PARTITIONS = """\
PartitionName=short AllowQos=ALL Default=YES QoS=N/A DefaultTime=NONE MaxTime=04:00:00
PartitionName=long AllowQos=ALL Default=NO QoS=N/A DefaultTime=NONE MaxTime=1-12:00:00
PartitionName=open AllowQos=ALL Default=NO QoS=N/A DefaultTime=NONE MaxTime=UNLIMITED
PartitionName=capped AllowQos=ALL Default=NO QoS=partition DefaultTime=NONE MaxTime=UNLIMITED
"""
ACCOUNTING = {"name=debug": "00:30:00", "name=partition": "02:00:00", "name=usual": "12:00:00", "account=lab": "usual|"}
TRAINING = ("train", "linear-gpt2-24l-seed0")


@pytest.fixture
def request_of(tmp_path, monkeypatch):
    study = plan_study(load_config({"preset": "paper", "outdir": str(tmp_path)}))

    def answer(program, *words):
        return PARTITIONS if program == "scontrol" else "".join(ACCOUNTING.get(word, "") for word in words)

    monkeypatch.setattr(slurm, "ask", answer)

    def make(rule, job, **settings):
        return Estimator(study.checkpoints, True, site_with(**settings)).request(
            jobs_of(study, f"{rule}_{job}"), tmp_path
        )

    return make


def jobs_of(study, name):
    return [tasks for job, tasks in study.plan.jobs.items() if name in (job.group, job.rule)]


def site_with(**settings):
    return site.Site.model_validate(site.load_site().model_dump() | settings)


def sbatch(resources):
    """The options that the plugin's own code makes of them, as a shell splits them."""
    job = SimpleNamespace(resources=ResourceList(fromdict=resources), threads=1)
    plugin.validate_slurm_extra(job)
    fixed = dict.fromkeys(("run_uuid", "slurm_logfile", "comment_str", "account", "partition", "workdir"), "")
    return " ".join(shlex.split(plugin.get_submit_command(job, fixed) + plugin.set_gres_string(job))) + " "


def test_resources_follow_the_model_and_grow_on_retry(request_of):
    small, large = (request_of("extract", f"Llama-2-{size}-hf", gpu_partition="long") for size in ("13b", "70b"))
    for name in ("gpu", "mem_mb", "runtime"):
        assert small.resources(1)[name] < large.resources(1)[name] < large.resources(2)[name]
    assert request_of("extract", "Llama-2-70b-hf", gpu_memory_gb=80).resources(1)["gpu"] == 2


def test_a_sites_settings_reach_sbatch(request_of):
    settings = {"account": "lab", "gpu_partition": ["long", "open"], "cpu_partition": "short", "qos": "high"}
    settings |= {"constraint": "a100|h100", "cpu_qos": "low", "sbatch_args": "--exclude=node7 '--wckey=a b; c'"}
    on_gpu, on_cpu = (request_of(*job, **settings).resources(1) for job in (TRAINING, ("baseline", "gbm")))
    assert (on_gpu["slurm_account"], on_gpu["slurm_partition"], on_cpu["slurm_partition"]) == (
        "lab",
        "long,open",
        "short",
    )
    for words in ("-C a100|h100 ", "--qos=high ", "--signal=TERM@60 --exclude=node7 --wckey=a b; c ", "--gpus=1 "):
        assert words in sbatch(on_gpu)
    assert re.findall(r"-C |gpu|--qos=\w+|--exclude", sbatch(on_cpu)) == ["--qos=low", "--exclude"]


@pytest.mark.parametrize(
    ("settings", "option"),
    [
        ({"gpu_model": "a100"}, "--gpus=a100:4"),
        ({"gpu_model": "a100-80gb"}, "--gpus=a100-80gb:4"),
        ({"gres": True}, "--gres=gpu:4"),
        ({"gres": True, "gpu_model": "a100-80gb"}, "--gres=gpu:a100-80gb:4"),
        ({"gres": "gpu:v100"}, "--gres=gpu:v100:4"),
        ({"gres": "gpu:1"}, "--gres=gpu:4"),
    ],
)
def test_gpus_are_asked_for_once_and_in_the_sites_way(request_of, settings, option):
    asked = sbatch(request_of("extract", "Llama-2-70b-hf", **settings).resources(1))
    assert re.findall(r"--g\S+", asked) == [option]


@pytest.mark.parametrize(
    ("settings", "minutes"),
    [
        ({}, 240),
        ({"gpu_partition": "long"}, 24 * 60),
        ({"gpu_partition": "open, short"}, 240),
        ({"gpu_partition": "capped"}, 120),
        ({"qos": "debug"}, 30),
        ({"gpu_partition": "open", "account": "lab"}, 720),
        ({"qos": "debug", "max_minutes": 45}, 45),
    ],
)
def test_time_is_capped_by_every_partition_and_qos(request_of, settings, minutes):
    assert request_of(*TRAINING, **settings).resources(4)["runtime"] == minutes


def test_what_the_check_measured_sizes_the_jobs(request_of):
    assumed = request_of("extract", "Llama-2-13b-hf", gpu_partition="open").resources(1)
    gpu = {"extraction_tflops": 6, "training_tflops": 1, "memory_gb": 23.6}
    checks.store_check({"verdicts": {}, "gpu": gpu}, site_with(gpu_partition="open"))
    measured = request_of("extract", "Llama-2-13b-hf", gpu_partition="open").resources(1)
    assert (assumed["gpu"], measured["gpu"]) == (1, 2)
    assert measured["runtime"] > 3 * assumed["runtime"]  # a hundredth of the rate, but loading takes as long
    assert request_of("extract", "Llama-2-13b-hf", gpu_partition="long").resources(1) == assumed | {
        "slurm_partition": "long"
    }


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """SLURM's commands, which note each call and fail."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("squeue", "sinfo", "scontrol", "sacctmgr", "sbatch", "scancel", "sacct"):
        (folder / name).write_text(
            f"#!/bin/sh\necho {name} $1 $2 >> {folder}/calls\necho Socket timed out >&2\nexit 1\n"
        )
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder / "calls"


def test_a_failed_squeue_is_not_an_empty_queue(programs, tmp_path, monkeypatch):
    monkeypatch.setattr(slurm, "PAUSE_SECONDS", 0)
    leftovers.remember_run("earlier", tmp_path)
    with pytest.raises(InputError, match=r"squeue failed \(Socket timed out\).*may still be running"):
        leftovers.cancel_leftovers(tmp_path, wait=True)
    assert programs.read_text().split()[::3] == ["squeue"] * 3


def test_the_plugin_is_told_that_a_preempted_or_cancelled_job_has_ended():
    count_cancelled_jobs_as_failed()
    states, _ = asyncio.run(plugin.query_job_status("printf '7|PREEMPTED\\n8|RUNNING\\n9|CANCELLED by 1000'", None))
    assert states == {"7": "CANCELLED", "8": "RUNNING", "9": "CANCELLED"}


def test_the_usual_limit_on_jobs_a_second_is_lifted_and_a_lower_one_stays():
    usual, lower = (SchedulingSettings(max_jobs_per_timespan=MaxJobsPerTimespan(jobs, "1s")) for jobs in (100, 5))
    for settings in (usual, lower, None):
        lift_the_idle_rate_limit(settings)
    assert (usual.max_jobs_per_timespan, lower.max_jobs_per_timespan.max_jobs) == (None, 5)


def test_another_executor_gets_generic_resources_and_slurm_is_not_called(programs, tiny_folder, tmp_path):
    (tmp_path / "snakemake_executor_plugin_other").mkdir()
    (tmp_path / "snakemake_executor_plugin_other/__init__.py").write_text(
        "from snakemake.executors import local\n"
        "from snakemake_interface_executor_plugins.settings import CommonSettings\n"
        "common_settings = CommonSettings(non_local_exec=True, implies_no_shared_fs=False, job_deploy_sources=False)\n"
        "class Executor(local.Executor):\n"
        "    run_uuid = 'as the plugin for LSF has'\n"
        "    def run_job(self, job):\n"
        "        print('asked:', job.name, *sorted(job.resources.keys()))\n"
        "        super().run_job(job)\n"
    )
    config = tiny_config(tiny_folder, tmp_path / "out", dynamics={"seeds": [0]})
    words = [tmp_path / "out/pdfs/tiny/markov4-seed0.h5", "--executor", "other", "--jobs", 1]
    said = snakemake(config, *words, environment={"PYTHONPATH": str(tmp_path)}).stdout
    (asked,) = re.findall("asked: extract_tiny\\S* (.*)", said)
    assert {"gpu", "mem_mb", "runtime"} <= set(asked.split())
    assert not set(asked.split()) & set(Request.SLURM_NAMES)
    assert "pdfs/tiny/markov4-seed0.h5" in records(tmp_path / "out")
    assert set(programs.read_text().splitlines()) == {"scontrol show config"}  # as the SLURM plugin is imported


@pytest.mark.parametrize(
    ("text", "message"),
    [("acount: lab", "acount"), ("sbatch_args: [--time=5]", "time limit cannot be set here"), ("gres: $(id)", "gres")],
)
def test_a_mistake_in_the_site_file_is_named(tmp_path, monkeypatch, text, message):
    (tmp_path / "site.yaml").write_text(text)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        site.load_site()


def test_one_speed_of_core_explains_the_measured_times_of_the_four_trainings(tmp_path, monkeypatch):
    minutes = {"linear-gpt2-4l": 4.8, "linear-gpt2-2l": 2.9, "simple-gpt2-2l": 1.4, "nonlinear-gpt2-4l": 6.7}
    monkeypatch.setattr("icldyn.stages.shared.trainings.slowness", lambda: 1.85)  # docs/benchmarks.md's slow machine
    study = plan_study(load_config({"outdir": str(tmp_path), "hardware": {"device": "cpu"}}))
    estimator = Estimator(study.checkpoints, False, site_with())
    for name, measured in minutes.items():
        seconds, _ = estimator.seconds(jobs_of(study, f"train_{name}-seed0"), [])
        assert seconds / 60 == pytest.approx(measured, rel=0.2)


@pytest.mark.parametrize(
    ("preset", "job", "digits", "tokens_a_second"),
    [
        ("gpu", "extract_SmolLM2-135M", 3, 273_000),
        ("gpu", "extract_SmolLM2-360M", 3, 176_000),
        ("gpu", "extract_SmolLM2-1.7B", 3, 85_800),
        ("paper", "extract_Llama-2-13b-hf", 2, 17_200),
        ("paper", "extract_Llama-2-70b-hf", 2, 31_000 / 8),
    ],
)
def test_an_extractions_estimate_is_near_its_time_on_an_h100(tmp_path, preset, job, digits, tokens_a_second):
    """The rates are those of docs/benchmarks.md."""
    study = plan_study(load_config({"preset": preset, "outdir": str(tmp_path), "dynamics": {"systems": ["ou"]}}))
    (task, *_), *_ = jobs_of(study, job)
    tokens = 1000 * {2: 12, 3: 112}[digits]
    estimate = Estimator(study.checkpoints, True, site_with()).cost(task).gpu_seconds
    assert estimate == pytest.approx(tokens / tokens_a_second, rel=0.25)


@pytest.mark.parametrize(("layers", "steps_a_second"), [(12, 179), (24, 94.7)])
def test_a_trainings_estimate_is_near_its_time_on_an_h100(request_of, layers, steps_a_second):
    estimate = request_of("train", f"linear-gpt2-{layers}l-seed0").needs.gpu_seconds
    assert estimate == pytest.approx(600_000 / steps_a_second, rel=0.1)
