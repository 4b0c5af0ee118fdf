"""How much time, memory and disk a job will take, from the model's size and the work."""

import math
import platform
import re
import shutil
from dataclasses import dataclass
from typing import Any

import psutil

from icldyn.cluster.site import Site, load_site
from icldyn.config.schema import Checkpoint, Config
from icldyn.ode.recipe import Training
from icldyn.planning.checkpoints import local_folder
from icldyn.store.model_files import model_files
from icldyn.store.records import Record
from icldyn.store.task import EXTRACTIONS, Task

METHOD = """\
Extraction: 2 FLOPs a parameter for each token, and half as much again for attention. A state takes its own digits
  and comma and, at most, every branch; refining by mass takes fewer. Loading reads 2 bytes a parameter at 200 MB/s.
Training: 6 FLOPs a parameter for each token, at a sixth of the GPU's rate since the matrices are small, and at least
  5 ms a step.
Rates: gpu_tflops in site.yaml, and {cpu} GFLOPS a CPU core. These are assumptions, not measurements of your cluster.
GPUs: 2 bytes a parameter (4 in float32), a tenth more, and 4 GB, over gpu_memory_gb.
Disk: 48 bytes a refined node, 4 a baseline's weight, 80 a state of losses, 4 a parameter of each snapshot, 0.5 MB a
  figure. Downloaded models take 2 bytes a parameter more, in the Hugging Face cache.\
"""
CPU_GFLOPS = 30  # of a core, low enough to set a time limit by
LOCAL_GFLOPS = 80  # and what a recent core reaches, counting work in this way
LEAST_TIMED_SECONDS = 30  # shorter work is mostly start-up
UNKNOWN_BILLIONS = 7.0


@dataclass(frozen=True)
class Needs:
    gpu_seconds: float  # if it gets GPUs; 0 for a job that uses none
    cpu_seconds: float  # on one core
    memory_mb: float
    gpu_memory_gb: float = 0

    def gpus(self, site: Site, margin: float = 1) -> int:
        return min(math.ceil(self.gpu_memory_gb * margin / site.gpu_memory_gb), site.gpus_per_node)


def billions(checkpoint: Checkpoint) -> float:
    """Parameters, as configured, from a folder's size, or from a name such as ``13b`` or ``135M``."""
    if checkpoint.billions:
        return checkpoint.billions
    if folder := local_folder(checkpoint):
        return sum(path.stat().st_size for path in model_files(folder)) / 2e9
    size = re.search(r"(\d+(?:\.\d+)?)([bm])(?![a-z])", checkpoint.id.lower())
    return float(size[1]) / (1000 if size[2] == "m" else 1) if size else UNKNOWN_BILLIONS


def _nodes(params: dict[str, Any], states: int) -> int:
    """The most nodes in an extraction's trees."""
    return int(states * (10 ** params["reading"].get("digits", 1) // 9))


def _tokens(params: dict[str, Any], states: int) -> int:
    return _nodes(params, states) + states


def training_flops(params: dict[str, Any]) -> float:
    training = Training.from_dict(params["training"])
    prompts, examples = training.batch(training.steps)
    return training.steps * 2 * prompts * examples * training.architecture.flops_per_token(params["layers"])


def _checkpoint(task: Task, config: Config) -> Checkpoint:
    return next(entry for entry in config.dynamics.checkpoints if entry.name == task.options["name"])


def local_seconds(tasks: list[Task], config: Config, earlier: list[Record]) -> tuple[float, str]:
    """How long one job's model will take on this machine, and on what that rests."""
    first, timed = tasks[0], [record for record in earlier if record["run"]["host"] == platform.node()]
    if first.stage == "train":
        work, cores = training_flops(first.params), 1
        timed = [record for record in timed if record["stage"] == "train" and not record["facts"]["resumed_at"]]
        done, flops = sum(training_flops(record["params"]) for record in timed), 2 * work
    else:
        work, cores = sum(_tokens(task.params, task.options["states"]) for task in tasks), psutil.cpu_count() or 1
        timed = [
            r for r in timed if r["stage"] == "extract" and r["params"]["checkpoint"] == first.params["checkpoint"]
        ]
        done = sum(_tokens(record["params"], _prompt_states(record)) for record in timed)
        flops = 3e9 * billions(_checkpoint(first, config)) * work
    if (seconds := sum(record["run"]["seconds"] for record in timed)) >= LEAST_TIMED_SECONDS:
        return seconds * work / done, "as timed on this machine"
    if config.hardware.device == "cuda" or (config.hardware.device == "auto" and shutil.which("nvidia-smi")):
        site = load_site()
        return needs(tasks, config, site).gpu_seconds, f"assuming a GPU of {site.gpu_tflops:g} TFLOPS"
    return 5 + flops / cores / LOCAL_GFLOPS / 1e9, f"assuming {cores} × {LOCAL_GFLOPS} GFLOPS on the CPU"


def _prompt_states(record: Record) -> int:
    return int(sum(map(str.isdigit, record["facts"]["prompt"])) // record["params"]["reading"].get("digits", 1))


def needs(tasks: list[Task], config: Config, site: Site) -> Needs:
    """Of the job that runs these tasks."""
    first, rate = tasks[0], site.gpu_tflops * 1e12
    if first.stage in EXTRACTIONS:
        checkpoint = _checkpoint(first, config)
        size = billions(checkpoint)
        flops = 3e9 * size * sum(_tokens(task.params, task.options["states"]) for task in tasks)
        weights_gb, loading = size * (4 if checkpoint.dtype == "float32" else 2), 30 + 10 * size
        # Weights stream to the GPUs, but a job that may fall back to the CPU holds them whole, in float32.
        host_gb = min(weights_gb, 48) if config.hardware.device == "cuda" else 5 * size
        return Needs(
            loading + flops / rate, loading + flops / CPU_GFLOPS / 1e9, 4000 + 1000 * host_gb, 1.1 * weights_gb + 4
        )
    if first.stage == "train":
        flops, steps = training_flops(first.params), first.params["training"]["steps"]
        return Needs(30 + max(6 * flops / rate, 0.005 * steps), 30 + 2 * flops / CPU_GFLOPS / 1e9, 4000, 4)
    return Needs(0, 30 + (120 if first.stage == "evaluate" else 15) * len(tasks), 3000)


def disk_bytes(task: Task, config: Config) -> float:
    states = max([config.dynamics.states, *config.dynamics.system_states.values()])
    if "checkpoint" in task.params:
        return 48 * _nodes(task.params, task.options["states"])
    if task.stage == "train":
        architecture = Training.from_dict(task.params["training"]).architecture
        return 4 * architecture.flops_per_token(task.params["layers"]) / 6 * (len(task.outputs) - 1)
    if task.stage == "evaluate":
        return 8 * 41 * task.params["suite"].get("count", config.ode.evaluation.map_points**2)
    per_state = {"baseline": 4 * 10**config.dynamics.digits, "score_baselines": 160}.get(task.stage, 80)
    return 5e5 if task.stage in ("figure", "tabulate", "report", "published") else per_state * states
