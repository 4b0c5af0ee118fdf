"""What jobs ask a cluster for, against stand-ins for SLURM's commands. tests/cluster has a real one."""

import asyncio
import os
import re
import shlex
import time
from functools import cache
from types import SimpleNamespace

import pytest
import snakemake_executor_plugin_slurm as plugin
from snakemake.iocontainers import ResourceList
from snakemake.scheduling.job_scheduler import JobRateLimiter
from snakemake.settings.types import MaxJobsPerTimespan
from snakemake.utils import available_cpu_count
from support import ROOT, records, snakemake, tiny_config

from icldyn import InputError
from icldyn.cli.plan import describe_plan
from icldyn.cluster import checks, site, slurm
from icldyn.cluster.resources import SLURM_NAMES, Requests, sbatch_options
from icldyn.config.load import load_config
from icldyn.store.records import ResultsFolder
from icldyn.store.workflow_run import Claim, WorkflowRun
from icldyn.study.estimates import SHORT_WORK, Estimator
from icldyn.study.study import Study
from icldyn.workarounds import count_cancelled_jobs_as_failed, remove_default_rate_limit

PARTITIONS = """\
PartitionName=short AllowQos=ALL Default=YES QoS=N/A DefaultTime=NONE MaxTime=04:00:00
PartitionName=long AllowQos=ALL Default=NO QoS=N/A DefaultTime=NONE MaxTime=1-12:00:00
PartitionName=open AllowQos=ALL Default=NO QoS=N/A DefaultTime=NONE MaxTime=UNLIMITED
PartitionName=capped AllowQos=ALL Default=NO QoS=partition DefaultTime=NONE MaxTime=UNLIMITED
"""
ACCOUNTING = {"name=debug": "00:30:00", "name=partition": "02:00:00", "name=usual": "12:00:00", "account=lab": "usual|"}
SMALL, LARGE, TRAINING = "extract_Llama-2-13b-hf", "extract_Llama-2-70b-hf", "train_linear-gpt2-24l-seed0"


@cache
def study_of(preset, *systems):
    dynamics = {"systems": list(systems)} if systems else {}
    return Study(load_config({"preset": preset, "outdir": "unused", "dynamics": dynamics}))


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cluster(monkeypatch):
    """What sinfo lists as ``nodes``, and the most memory and time that sbatch accepts."""
    state = SimpleNamespace(nodes="", mem=10**9, time=10**9)

    def ask(program, *words):
        accounting = "".join(ACCOUNTING.get(word, "") for word in words)
        return {"scontrol": PARTITIONS, "sinfo": state.nodes, "sacctmgr": accounting}[program]

    def refusal(*options):
        asked = dict(re.findall(r"--(mem|time)=(\d+)", " ".join(options)))
        return "too much" if int(asked["mem"]) > state.mem or int(asked["time"]) > state.time else ""

    monkeypatch.setattr(slurm, "ask", ask)
    monkeypatch.setattr(slurm, "refusal", refusal)
    return state


@pytest.fixture
def asked(cluster):
    """The resources of one attempt at a job of the preset paper, or else at short work on a CPU."""

    def resources(job=None, attempt=1, **settings):
        place = checks.checked_site(site_with(**settings))
        needs = needs_of(Estimator(study_of("paper"), place, remote=True), job) if job else SHORT_WORK
        return Requests(place, "cuda", on_slurm=True).of(needs, attempt)

    return resources


def work_of(estimator, job):
    return [work for work in estimator.work.values() if work.job == job]


def needs_of(estimator, job):
    return estimator.of_files(work.path for work in work_of(estimator, job))


def site_with(**settings):
    return site.Site.model_validate(site.load_site().model_dump() | settings)


def sbatch(resources):
    """The options that the plugin's own code makes of them, as a shell splits them."""
    job = SimpleNamespace(resources=ResourceList(fromdict=resources), threads=1)
    plugin.validate_slurm_extra(job)
    fixed = dict.fromkeys(("run_uuid", "slurm_logfile", "comment_str", "account", "partition", "workdir"), "")
    return " ".join(shlex.split(plugin.get_submit_command(job, fixed) + plugin.set_gres_string(job))) + " "


def test_resources_follow_the_model(asked):
    small, large = (asked(job, gpu_partition="long") for job in (SMALL, LARGE))
    for name in ("gpu", "mem_mb", "runtime"):
        assert small[name] < large[name]
    assert asked(LARGE, gpu_memory_gb=80)["gpu"] == 2


def test_a_retry_has_more_time_and_memory_and_never_more_gpus(asked, cluster):
    cluster.nodes = "long|gpu:4|(null)"
    first, second, third = (asked(LARGE, attempt, gpu_partition="long") for attempt in (1, 2, 3))
    assert [each["gpu"] for each in (first, second, third)] == [4, 4, 4]
    assert second["runtime"] == pytest.approx(2 * first["runtime"], abs=1)
    assert third["runtime"] == pytest.approx(4 * first["runtime"], abs=3)
    assert first["mem_mb"] < second["mem_mb"] < third["mem_mb"]


def test_a_retry_never_asks_for_what_the_site_would_refuse(asked, cluster):
    first = asked(SMALL)
    cluster.mem = first["mem_mb"]
    second = asked(SMALL, 2)
    assert second == first | {"runtime": second["runtime"]}
    assert second["runtime"] > first["runtime"]
    cluster.time = second["runtime"]
    assert asked(SMALL, 3) == second


@pytest.mark.parametrize(
    ("nodes", "settings", "memory_gb", "most"),
    [
        ("", {}, 40, 4),
        ("short*|gpu:a100-80gb:4(S:0-1)|(null)", {}, 80, 4),
        ("short*|gpu:nvidia_h100_80gb_hbm3:8|(null)", {}, 80, 8),
        ("short*|gpu:h200:8(S:0-1),shard:h200:64|(null)", {}, 141, 8),
        ("short*|gpu:4|amd,a100,gpu80g", {}, 80, 4),
        ("short*|gpu:a100:4|mem512g,256gb,ib100g", {}, 40, 4),
        ("short*|gpu:a100_3g.20gb:6|(null)", {}, 20, 6),
        ("short*|(null)|(null)\nlong|gpu:h100:8|(null)", {"gpu_partition": "long"}, 80, 8),
        ("short*|gpu:v100:2|old\nshort*|gpu:h100:8|new", {}, 16, 8),
        ("short*|gpu:2|old\nshort*|gpu:h100:8|new", {}, 40, 8),
        ("short*|gpu:v100:2|old\nshort*|gpu:h100:8|new", {"constraint": "new"}, 80, 8),
        ("short*|gpu:v100:2|old\nshort*|gpu:h100:8|new", {"gpu_model": "v100"}, 16, 2),
        ("short*|gpu:v100:2|old\nshort*|gpu:h100:8|new", {"gres": "gpu:h100:1"}, 80, 8),
        ("", {"gpu_model": "a100-80gb"}, 80, 4),
        ("short*|gpu:h100:8|(null)", {"gpu_memory_gb": 94, "gpus_per_node": 2}, 94, 2),
    ],
)
def test_the_gpus_memory_and_number_are_read_from_sinfo(cluster, nodes, settings, memory_gb, most):
    cluster.nodes = nodes
    place = site_with(**settings)
    assert (place.memory_of_gpu(), place.most_gpus()) == (memory_gb, most)


def test_the_70b_model_is_one_job_that_loads_it_once_on_two_cards_of_80_gb(cluster):
    cluster.nodes = "short*|gpu:a100-80gb:4|(null)"
    estimator = Estimator(study_of("paper"), site_with(), remote=True)
    its_work = work_of(estimator, LARGE)
    assert len(its_work) == sum(run.model == "Llama-2-70b-hf" for run in study_of("paper").dynamics.runs) > 1
    assert needs_of(estimator, LARGE).start_up == estimator.of_work(its_work[0]).start_up
    rows = [line.split() for line in describe_plan(study_of("paper"), ["figures"], cluster=True)]
    assert [row[1] for row in rows if row[0] == LARGE] == ["2"]


def test_a_training_has_the_memory_of_the_check_and_an_evaluations_time_follows_its_model(asked):
    assert asked(TRAINING)["mem_mb"] >= checks.MEMORY_MB
    study = study_of("paper")
    estimator, trainings = Estimator(study, site_with(), remote=True), {t.label: t for t in study.ode.trainings}
    shallow, deep = (trainings[f"linear-gpt2-{layers}l-seed0"] for layers in (12, 24))
    suites = study.ode.evaluations_of(deep)
    ratio = estimator.of_evaluations(suites, deep).cpu_seconds / estimator.of_evaluations(suites, shallow).cpu_seconds
    assert ratio == pytest.approx(2, rel=0.2)


def test_a_sites_settings_reach_sbatch(asked):
    settings = {"account": "lab", "gpu_partition": ["long", "open"], "cpu_partition": "short", "qos": "high"}
    settings |= {"constraint": "a100|h100", "cpu_qos": "low", "sbatch_args": "--exclude=node7 '--wckey=a b; c'"}
    on_gpu, on_cpu = asked(TRAINING, **settings), asked(**settings)
    assert on_gpu["slurm_account"] == "lab"
    assert (on_gpu["slurm_partition"], on_cpu["slurm_partition"]) == ("long,open", "short")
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
def test_gpus_are_asked_for_once_and_in_the_sites_way(asked, settings, option):
    resources = asked(LARGE, gpu_memory_gb=40, **settings)
    for options in (sbatch(resources), " ".join(sbatch_options(resources, 1))):  # the job's, and its trial's
        assert re.findall(r"--g\S+", options) == [option]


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
def test_time_is_capped_by_every_partition_and_qos(asked, settings, minutes):
    assert asked(TRAINING, 4, **settings)["runtime"] == minutes


def test_what_the_check_measured_sizes_the_jobs(asked):
    assumed = asked(SMALL, gpu_partition="open")
    gpu = {"extraction_tflops": 6, "training_tflops": 1, "memory_gb": 23.6}
    checks.store_check({"verdicts": {}, "gpu": gpu}, site_with(gpu_partition="open"))
    measured = asked(SMALL, gpu_partition="open")
    assert (assumed["gpu"], measured["gpu"]) == (1, 2)
    assert measured["runtime"] > 3 * assumed["runtime"]  # a hundredth of the rate, but loading takes as long
    assert asked(SMALL, gpu_partition="long") == assumed | {"slurm_partition": "long"}


def test_setting_the_clock_stops_no_job_and_a_later_run_still_takes_over(tmp_path, monkeypatch):
    def claim_of_new_run():
        run = WorkflowRun(tmp_path / "out", tmp_path / "notes")
        run.prepare({"config": {}}, {}, [], {})
        run.begin([])
        return Claim(run.stamp)

    monkeypatch.setattr(os, "environ", os.environ.copy())
    first, now = claim_of_new_run(), time.time_ns()
    for hours in (1, -1):
        monkeypatch.setattr(time, "time_ns", lambda hours=hours: now + hours * 3600 * 10**9)
        first.confirm()
    claim_of_new_run()
    with pytest.raises(InputError, match="a later workflow run has taken over"):
        first.confirm()


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """SLURM's commands, which note each call and fail."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("squeue", "sinfo", "scontrol", "sacctmgr", "sbatch", "scancel", "sacct"):
        (folder / name).write_text(
            f"#!/bin/sh\necho {name} $1 $2 >> {folder}/calls\necho Socket timed out >&2\nexit 1\n"
        )
        (folder / name).chmod(0o755)
    (folder / "calls").touch()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder / "calls"


def test_a_failed_squeue_is_not_an_empty_queue(programs, monkeypatch):
    monkeypatch.setattr(slurm, "PAUSE_SECONDS", 0)
    with pytest.raises(InputError, match=r"squeue failed \(Socket timed out\).*may still be running"):
        slurm.queued("icldyn-check")
    assert programs.read_text().split()[::3] == ["squeue"] * 3


def test_the_plugin_is_told_that_a_preempted_or_cancelled_job_has_ended():
    count_cancelled_jobs_as_failed()
    states, _ = asyncio.run(plugin.query_job_status("printf '7|PREEMPTED\\n8|RUNNING\\n9|CANCELLED by 1000'", None))
    assert states == {"7": "CANCELLED", "8": "RUNNING", "9": "CANCELLED"}


def test_the_usual_limit_on_jobs_a_second_is_lifted_and_a_lower_one_stays():
    usual, lower = (
        SimpleNamespace(job_rate_limiter=JobRateLimiter(MaxJobsPerTimespan(jobs, "1s"))) for jobs in (100, 5)
    )
    for scheduler in (usual, lower, None):
        remove_default_rate_limit(scheduler)
    assert (usual.job_rate_limiter, lower.job_rate_limiter.max_jobs) == (None, 5)


@pytest.mark.parametrize(
    ("words", "environment", "threads"),
    [
        ([], {}, -(-available_cpu_count() // 2)),
        (["--cores", 1], {}, 1),
        (["--cores", 6], {}, 3),
        (["--profile", ROOT / "profiles/slurm"], {"ICLDYN_SITE": "site.yaml"}, 999),
    ],
)
def test_a_model_has_its_share_of_the_cores_here_and_all_its_cpus_on_a_cluster(
    programs, tiny_folder, tmp_path, words, environment, threads
):
    (tmp_path / "site.yaml").write_text("cpus: 999")
    config = tiny_config(tiny_folder, tmp_path / "out", hardware={"device": "cpu"})
    said = snakemake(config, "extract_tiny", "--dry-run", *words, environment=environment, warm=True).stdout
    assert max(map(int, re.findall(r"threads: (\d+)", said)), default=1) == threads


def test_another_executor_gets_generic_resources_and_slurm_is_not_called(programs, tiny_folder, tmp_path):
    (tmp_path / "snakemake_executor_plugin_other").mkdir()
    (tmp_path / "snakemake_executor_plugin_other/__init__.py").write_text(
        "from snakemake.executors import local\n"
        "from snakemake_interface_executor_plugins.settings import CommonSettings\n"
        "common_settings = CommonSettings(non_local_exec=True, implies_no_shared_fs=False, job_deploy_sources=False)\n"
        "class Executor(local.Executor):\n"
        "    run_uuid = 'as the plugin for LSF has'\n"
        "    def run_job(self, job):\n"
        "        print('asked:', job.name, job.threads, *sorted(job.resources.keys()))\n"
        "        super().run_job(job)\n"
    )
    config = tiny_config(tiny_folder, tmp_path / "out", dynamics={"seeds": [0]})
    (tmp_path / "site.yaml").write_text("cpus: 999")
    environment = {"PYTHONPATH": f"{tmp_path}:{ROOT / 'src'}", "ICLDYN_CLUSTER": "other"}
    words = ["extract_tiny", "--executor", "other", "--jobs", 1]
    said = snakemake(config, *words, environment=environment).stdout
    (asked,) = re.findall("asked: extract_tiny 999 (.*)", said)
    assert {"gpu", "mem_mb", "runtime"} <= set(asked.split())
    assert not set(asked.split()) & set(SLURM_NAMES)
    assert "pdfs/tiny/markov4-seed0.h5" in records(tmp_path / "out")
    assert set(programs.read_text().splitlines()) <= {"scontrol show config"}  # as the SLURM plugin is imported


@pytest.mark.parametrize(
    ("text", "message"),
    [("acount: lab", "acount"), ("sbatch_args: [--time=5]", "time limit cannot be set here"), ("gres: $(id)", "gres")],
)
def test_a_mistake_in_the_site_file_is_named(tmp_path, text, message):
    (tmp_path / "site.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        site.load_site()


def test_one_speed_of_core_explains_the_measured_times_of_the_four_trainings(tmp_path, monkeypatch):
    minutes = {"linear-gpt2-4l": 4.8, "linear-gpt2-2l": 2.9, "simple-gpt2-2l": 1.4, "nonlinear-gpt2-4l": 6.7}
    monkeypatch.setattr("icldyn.study.training_costs.slowness", lambda: 1.85)  # docs/benchmarks.md's slow machine
    study = Study(load_config({"outdir": str(tmp_path), "hardware": {"device": "cpu"}}))
    estimator = Estimator(study, site_with(), remote=False)
    for name, measured in minutes.items():
        seconds, _ = estimator.seconds(work_of(estimator, f"train_{name}-seed0"), ResultsFolder(tmp_path))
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
def test_an_extractions_estimate_is_near_its_time_on_an_h100(preset, job, digits, tokens_a_second):
    """The rates are those of docs/benchmarks.md."""
    estimator = Estimator(study_of(preset, "ou"), site_with(), remote=True)
    work, *_ = work_of(estimator, job)
    tokens = 1000 * {2: 12, 3: 112}[digits]
    assert estimator.of_work(work).gpu_seconds == pytest.approx(tokens / tokens_a_second, rel=0.25)


@pytest.mark.parametrize(("layers", "steps_a_second"), [(12, 179), (24, 94.7)])
def test_a_trainings_estimate_is_near_its_time_on_an_h100(layers, steps_a_second):
    needs = needs_of(Estimator(study_of("paper"), site_with(), remote=True), f"train_linear-gpt2-{layers}l-seed0")
    assert needs.gpu_seconds == pytest.approx(600_000 / steps_a_second, rel=0.1)
