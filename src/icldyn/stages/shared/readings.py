"""What the stages that run a language model share: their planning, cost and checks."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from icldyn.errors import InputError
from icldyn.hub import Source
from icldyn.stages.shared.stage import Cost, DeepCheck, Machine
from icldyn.store.records import Record
from icldyn.store.task import Task

if TYPE_CHECKING:
    from icldyn.config.schema import Checkpoint
    from icldyn.planning.study import Study

SLOW_CORE_FLOPS = 30e9  # low enough to set a time limit by
# Seconds on an H100 that hardly depend on a model's size: for each token, for a small forward pass, and to start.
PER_TOKEN, PER_PASS, START_UP = 4e-6, 0.03, 9
LOADING_PER_BILLION = 10  # seconds; assumed, since it depends on the file system
FLOAT32_SLOWDOWN = 12  # on a GPU, against half precision; assumed
SERIES_PER_MODEL = 3
JOINT_BRANCHES = 1000  # at most, in a joint law
# The most that a digit's probability may differ, by the number format of the run that stored it.
PROBABILITY = {"float32": 1e-4, "bfloat16": 5e-2, "float16": 1e-2}


def by(study: "Study", checkpoint: "Checkpoint", states: int, variables: int) -> dict[str, Any]:
    """What ``Plan.add`` needs of a task that this checkpoint does. A cluster gets one job for all of them."""
    options = study.checkpoints.options(checkpoint) | {"states": states, "variables": variables}
    return {"options": options, "group": f"extract_{checkpoint.name}", "model": checkpoint.name}


def _nodes(params: dict[str, Any], states: int) -> int:
    """The most nodes in an extraction's trees."""
    return int(states * (10 ** params["reading"].get("digits", 1) // 9))


def _cost(task: Task, machine: Machine, tokens: int, disk_bytes: float, small_passes: int = 0) -> Cost:
    billions = machine.billions(task.options["name"])
    in_float32 = task.params["checkpoint"]["dtype"] == "float32"
    flops = 3e9 * billions * tokens
    gpu_flops = machine.extraction_flops / (FLOAT32_SLOWDOWN if in_float32 else 1)
    weights_gb = billions * (4 if in_float32 else 2)
    # Weights stream to the GPUs, but a job that may fall back to the CPU holds them whole, in float32.
    host_gb = min(weights_gb, 48) if machine.on_cuda else 5 * billions
    return Cost(
        cpu_seconds=flops / SLOW_CORE_FLOPS,
        gpu_seconds=flops / gpu_flops + PER_TOKEN * tokens + PER_PASS * small_passes,
        start_up=START_UP + LOADING_PER_BILLION * billions,
        memory_mb=4000 + 1000 * host_gb,
        gpu_memory_gb=1.1 * weights_gb + 4,
        disk_bytes=disk_bytes,
        work=tokens,
        seconds_here=flops / machine.cpu_flops,
    )


def extraction_cost(task: Task, machine: Machine) -> Cost:
    nodes = _nodes(task.params, numbers := task.options["states"] * task.options["variables"])
    return _cost(task, machine, nodes + numbers, 48 * nodes)


def sampling_cost(task: Task, machine: Machine) -> Cost:
    params, origins = task.params, len(task.params.get("origins", [0]))
    drawn, digits = params["paths"] * params["steps"], params["reading"].get("digits", 0)
    prompts = origins * task.options["variables"]
    tokens = prompts * (task.options["states"] + drawn) * (digits + 1)
    passes = prompts * params["steps"] * max(digits, 1)
    return _cost(task, machine, tokens, 80 * prompts * drawn, passes)


def joint_cost(task: Task, machine: Machine) -> Cost:
    contexts, per_number = task.params["contexts"], task.params["reading"]["digits"] + 1
    return _cost(task, machine, (2 * sum(contexts) + JOINT_BRANCHES * len(contexts)) * per_number, 2e5)


def timed(task: Task, record: Record) -> float:
    """The tokens of an extraction of a whole series by the same checkpoint."""
    params, prompt = record["params"], record["facts"].get("prompt")
    if not prompt or "\n" in prompt or "series" not in params or params["checkpoint"] != task.params["checkpoint"]:
        return 0
    if not isinstance(params["reading"].get("prompt_format", ""), str):  # its digits do not count its states
        return 0
    states = sum(map(str.isdigit, prompt)) // params["reading"].get("digits", 1)
    return _nodes(params, states) + states


def seed_or_label(path: str) -> str:
    """Of a series. Its system may have been renamed."""
    return re.sub(r".*-(seed\d+).*|-replay.*", r"\1", PurePosixPath(path).stem)


@lru_cache(maxsize=1)
def _described(source: Source) -> Any:
    from icldyn.llm.model import load_description

    return load_description(source)


def check_spelling(task: Task) -> Any:
    """That the model's tokenizer can write the prompt."""
    reading, (_, tokens) = task.params["reading"], _described(Source(**task.options["source"]))
    variables = 1 if reading.get("view") == "alone" else task.options["variables"]
    return tokens.spelling(reading.get("digits", 1), reading["prompt_format"], reading.get("n_states"), variables)


def check_length(task: Task) -> None:
    """And that the model holds the whole series."""
    from icldyn.llm.limits import check_context

    source, spelling = Source(**task.options["source"]), check_spelling(task)
    try:
        check_context(_described(source)[0], source.name, spelling, task.options["states"])
    except InputError as error:
        raise InputError(f"{error}. Lower dynamics.states; this is {task.params['series']}.") from None


def predictions(prompt: Callable[[Path, Record], tuple[Any, int, int]]) -> DeepCheck:
    """``prompt`` picks one from a record, and gives the last three arguments of ``repredict``."""

    def verify(outdir: Path, record: Record) -> None:
        from icldyn.stages.shared.repredict import repredict

        repredict(outdir, record, *prompt(outdir, record))

    words = (
        "series' predictions, rerun at two states each by the reference algorithm (probabilities to "
        f"{PROBABILITY['float32']:g} in float32, or to the model's own rounding)"
    )
    return DeepCheck(words, verify, lambda r: (r["facts"]["weights_sha256"], r["facts"]["dtype"]), SERIES_PER_MODEL)
