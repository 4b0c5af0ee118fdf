"""How much time, memory and disk a job will take, from the model's size and the work."""

import math
import re
from dataclasses import dataclass

from icldyn.cluster.site import Site
from icldyn.config.schema import Checkpoint, Config
from icldyn.ode.recipe import Training
from icldyn.planning.checkpoints import local_folder
from icldyn.planning.plan import Batch
from icldyn.store.model_files import model_files
from icldyn.store.task import Task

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
CPU_GFLOPS = 30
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


def _nodes(task: Task) -> int:
    """The most nodes in an extraction's trees."""
    return int(task.options["states"] * (10 ** task.params["reading"].get("digits", 1) // 9))


def training_flops(task: Task) -> float:
    training = Training.from_dict(task.params["training"])
    prompts, examples = training.batch(training.steps)
    return training.steps * 2 * prompts * examples * training.architecture.flops_per_token(task.params["layers"])


def needs(batches: list[Batch], config: Config, site: Site) -> Needs:
    """Of the job that runs these batches."""
    tasks = [task for batch in batches for task in batch.tasks]
    first, rate = tasks[0], site.gpu_tflops * 1e12
    if batches[0].rule == "extract":
        checkpoint = next(own for own in config.dynamics.checkpoints if own.name == first.options["name"])
        size = billions(checkpoint)
        flops = 3e9 * size * sum(_nodes(task) + task.options["states"] for task in tasks)
        weights_gb, loading = size * (4 if checkpoint.dtype == "float32" else 2), 30 + 10 * size
        # Weights stream to the GPUs, but a job that may fall back to the CPU holds them whole, in float32.
        host_gb = min(weights_gb, 48) if config.hardware.device == "cuda" else 5 * size
        return Needs(
            loading + flops / rate, loading + flops / CPU_GFLOPS / 1e9, 4000 + 1000 * host_gb, 1.1 * weights_gb + 4
        )
    if first.stage == "train":
        flops, steps = training_flops(first), first.params["training"]["steps"]
        return Needs(30 + max(6 * flops / rate, 0.005 * steps), 30 + 2 * flops / CPU_GFLOPS / 1e9, 4000, 4)
    return Needs(0, 30 + (120 if first.stage == "evaluate" else 15) * len(tasks), 3000)


def disk_bytes(task: Task, config: Config) -> float:
    states = max([config.dynamics.states, *config.dynamics.system_states.values()])
    if "checkpoint" in task.params:
        return 48 * _nodes(task)
    if task.stage == "train":
        architecture = Training.from_dict(task.params["training"]).architecture
        return 4 * architecture.flops_per_token(task.params["layers"]) / 6 * (len(task.outputs) - 1)
    if task.stage == "evaluate":
        return 8 * 41 * task.params["suite"].get("count", config.ode.evaluation.map_points**2)
    per_state = {"baseline": 4 * 10**config.dynamics.digits, "score_baselines": 160}.get(task.stage, 80)
    return 5e5 if task.stage in ("figure", "tabulate", "report", "published") else per_state * states
