"""How much time, memory and disk a job will take, from the model's size and the work."""

import math
import platform
import shutil
from dataclasses import dataclass
from typing import Any

import psutil

from icldyn.cluster.checks import stored_check
from icldyn.cluster.site import Site
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.training_time import reference_seconds, slowness, training_flops, training_of
from icldyn.store.records import Record
from icldyn.store.task import EVALUATIONS, READINGS, TRAININGS, Task

METHOD = """\
Extraction: 2 FLOPs a parameter for each token, and half as much again for attention. A state takes its own digits
  and comma and, at most, every branch; refining by mass takes fewer. Loading reads 2 bytes a parameter at 200 MB/s.
Training: 6 FLOPs a parameter for each token, and at least 5 ms a step. A CPU also pays for each step, layer and
  activation.
Rates: {rates}. A CPU core is assumed to reach {cpu} GFLOPS.
GPUs: 2 bytes a parameter (4 in float32), a tenth more, and 4 GB, over {memory:g} GB a GPU.
Disk: 48 bytes a refined node, 4 a baseline's weight, 80 a state of losses, 4 a parameter of each snapshot, 0.5 MB a
  figure. Downloaded models take 2 bytes a parameter more, in the Hugging Face cache.\
"""
CPU_GFLOPS = 30  # of a core, low enough to set a time limit by
SLOW_CORE = 3  # its time for a training, over that of the core that the costs were fitted on
LOCAL_GFLOPS = 80  # and what a recent core reaches, counting work in this way
GPU_TFLOPS = 60
TRAINING_SHARE = 1 / 6  # of a GPU's rate, since the solver's matrices are small
TIME_SERIES_SECONDS = 0.3  # a state, for Chronos-2 on one slow core
SLOW = (*EVALUATIONS, "fit_surrogates", "measure_dimension")
LEAST_TIMED_SECONDS = 30  # shorter work is mostly start-up


@dataclass(frozen=True)
class Needs:
    gpu_seconds: float  # if it gets GPUs; 0 for a job that uses none
    cpu_seconds: float  # on one core
    memory_mb: float
    gpu_memory_gb: float = 0


def _nodes(params: dict[str, Any], states: int) -> int:
    """The most nodes in an extraction's trees."""
    return int(states * (10 ** params["reading"].get("digits", 1) // 9))


def _tokens(params: dict[str, Any], states: int) -> int:
    if "paths" in params:
        drawn = len(params.get("origins", [0])) * (states + params["paths"] * params["steps"])
        return int(drawn * (params["reading"].get("digits", 0) + 1))
    return _nodes(params, states) + states


def _prompt_states(record: Record) -> int:
    return int(sum(map(str.isdigit, record["facts"]["prompt"])) // record["params"]["reading"].get("digits", 1))


class Estimator:
    """With the GPU that ``icldyn check`` measured: on this site's nodes if ``remote``, and otherwise here."""

    def __init__(self, checkpoints: Checkpoints, site: Site, remote: bool) -> None:
        self._checkpoints, self.config, self.site, self.remote = checkpoints, checkpoints.config, site, remote
        check = stored_check(site if remote else None)
        self._gpu = check["gpu"] if check else None
        self.gpu_memory_gb = min(site.gpu_memory_gb, math.ceil(self._gpu["memory_gb"]) if self._gpu else math.inf)
        if self._gpu and not site.gpu_tflops:
            self._rates, source = (
                (self._gpu["extraction_tflops"], self._gpu["training_tflops"]),
                "as icldyn check measured",
            )
        else:
            rate = site.gpu_tflops or GPU_TFLOPS
            self._rates, source = (rate, rate * TRAINING_SHARE), "assumed" if not site.gpu_tflops else "from site.yaml"
        self.rates = f"{self._rates[0]:.3g} TFLOPS in extraction and {self._rates[1]:.3g} in training, {source}"

    @property
    def method(self) -> str:
        return METHOD.format(rates=self.rates, cpu=CPU_GFLOPS, memory=self.gpu_memory_gb)

    def gpus(self, memory_gb: float) -> int:
        return min(math.ceil(memory_gb / self.gpu_memory_gb), self.site.gpus_per_node)

    def needs(self, tasks: list[Task]) -> Needs:
        """Of the job that runs these tasks."""
        first = tasks[0]
        if first.stage in READINGS:
            size, flops = self._checkpoints.billions(first.options["name"]), self._flops(tasks)
            weights_gb, loading = size * (4 if first.params["checkpoint"]["dtype"] == "float32" else 2), 30 + 10 * size
            # Weights stream to the GPUs, but a job that may fall back to the CPU holds them whole, in float32.
            host_gb = min(weights_gb, 48) if self.config.hardware.device == "cuda" else 5 * size
            on_gpu, on_cpu = (loading + flops / rate for rate in (self._rates[0] * 1e12, CPU_GFLOPS * 1e9))
            return Needs(on_gpu, on_cpu, 4000 + 1000 * host_gb, 1.1 * weights_gb + 4)
        if first.stage in TRAININGS:
            flops, steps = self._flops(tasks), first.params["training"]["steps"]
            on_gpu = max(flops / self._rates[1] / 1e12, 0.005 * steps)
            return Needs(30 + on_gpu, 30 + SLOW_CORE * reference_seconds(first.params), 4000, 4)
        if "fetched" in first.options:
            on_cpu = 60 + TIME_SERIES_SECONDS * sum(task.options["states"] for task in tasks)
            return Needs(60 + on_cpu / 20, on_cpu, 5000, 4)
        slow = sum(
            task.stage in SLOW or task.options.get("name") == "authors_network" or "file" in task.options
            for task in tasks
        )
        return Needs(0, 30 + 120 * slow + 15 * (len(tasks) - slow), 3000)

    def _flops(self, tasks: list[Task]) -> float:
        if tasks[0].stage in TRAININGS:
            return training_flops(tasks[0].params)
        tokens = sum(_tokens(task.params, task.options["states"]) for task in tasks)
        return 3e9 * self._checkpoints.billions(tasks[0].options["name"]) * tokens

    def seconds(self, tasks: list[Task], earlier: list[Record]) -> tuple[float, str]:
        """How long one job's model will take, and on what that rests."""
        first, device = tasks[0], self.config.hardware.device
        timed = [record for record in earlier if record["run"]["host"] == platform.node() and not self.remote]
        if first.stage in TRAININGS:
            timed = [record for record in timed if record["stage"] in TRAININGS and not record["facts"]["resumed_at"]]
            work, done = reference_seconds(first.params), sum(reference_seconds(record["params"]) for record in timed)
        else:
            timed = [
                r for r in timed if r["stage"] == "extract" and r["params"]["checkpoint"] == first.params["checkpoint"]
            ]
            work = sum(_tokens(task.params, task.options["states"]) for task in tasks)
            done = sum(_tokens(record["params"], _prompt_states(record)) for record in timed)
        if (seconds := sum(record["run"]["seconds"] for record in timed)) >= LEAST_TIMED_SECONDS:
            return seconds * work / done, "as timed on this machine"
        if device == "cuda" or (device == "auto" and (self.remote or shutil.which("nvidia-smi"))):
            return self.needs(tasks).gpu_seconds, f"on a GPU of {self.rates}"
        if first.stage in TRAININGS:
            return 2 + work * slowness(), "from the speed of one of this machine's cores"
        rate = LOCAL_GFLOPS * (self.site.cpus if self.remote else psutil.cpu_count() or 1)
        return 5 + self._flops(tasks) / rate / 1e9, f"assuming {rate:g} GFLOPS on the CPU"

    def disk_bytes(self, task: Task) -> float:
        config = self.config
        states = max([config.dynamics.states, *config.dynamics.system_states.values()])
        if "checkpoint" in task.params:
            return 48 * _nodes(task.params, task.options["states"])
        if task.stage in TRAININGS:
            architecture = training_of(task.params).architecture
            return 4 * architecture.flops_per_token(task.params["layers"]) / 6 * (len(task.outputs) - 1)
        if task.stage in EVALUATIONS:
            return 8 * 41 * task.params["suite"].get("count", config.ode.evaluation.map_points**2)
        per_state = {"forecast": 4 * 10**config.dynamics.digits, "score_baselines": 500}.get(task.stage, 80)
        return 5e5 if task.stage in ("figure", "tabulate", "report", "published") else per_state * states
