"""How a stage is declared. All else asks its ``Stage``, and never tests its name."""

import pkgutil
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from icldyn import stages
from icldyn.store.records import Record
from icldyn.store.releases import stage_of
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:  # a job does not wait for what only planning imports
    from icldyn.config.schema import Config
    from icldyn.planning.study import Study


@dataclass(frozen=True)
class Cost:
    """Of one task. Start-up, in seconds, is paid once in a job."""

    cpu_seconds: float = 15  # on one slow core, to set a time limit by
    gpu_seconds: float = 0  # if it gets GPUs; 0 if it uses none
    start_up: float = 30
    memory_mb: float = 3000
    gpu_memory_gb: float = 0
    disk_bytes: float = 1e5
    work: float = 0  # of a model, in the units of ``ModelWork.timed``
    seconds_here: float = 0  # of a model, on this machine's CPU


class Machine(Protocol):
    """What a cost may depend on."""

    extraction_flops: float  # a GPU's, in a second
    training_flops: float
    cpu_flops: float  # of all the cores that a job gets
    on_cuda: bool  # so that it cannot fall back to the CPU

    def billions(self, checkpoint: str) -> float:
        """Its parameters."""


@dataclass(frozen=True)
class DeepCheck:
    """``audit --deep`` draws ``count`` records of each ``pool``, and ``verify`` raises if one cannot be made again.

    A record whose pool is None is passed over. ``words`` follow the number checked, in the audit's answer.
    """

    words: str
    verify: Callable[[Path, Record], None]
    pool: Callable[[Record], Hashable] = lambda record: record["key"]
    count: int = 1


def same_bytes(task: Task, record: Record, file: Path, sha256: str) -> bool:
    return [entry["sha256"] for entry in record["inputs"].values()] == [sha256]


@dataclass(frozen=True)
class ModelWork:
    """Of a stage that runs a model. Its results are dear, so one can stand for a task with another key."""

    noun: str  # for one result
    timed: Callable[[Task, Record], float]  # the work in a record whose speed bears on the task; or else 0
    read_the_same: Callable[[Task, Record, Path, str], bool] = same_bytes  # as in this input, with this hash
    label: Callable[[str], str] = lambda path: ""  # results whose paths differ in it are not worth comparing
    check: Callable[[Task], None] | None = None  # raises if the model cannot do the task, before any job starts
    saved_steps: Callable[[Task, Path], int] | None = None  # in a results folder, if it saves its state on TERM


@dataclass(frozen=True)
class Stage:
    """``plan`` adds its tasks to a study, once the stages named in ``after`` have. ``run`` does one of them.

    A key covers ``run`` and all that it uses, and nothing else in the stage's module.
    """

    plan: Callable[["Study"], None]
    run: Callable[[Task, Path], Facts]
    after: tuple[str, ...] = ()
    cost: Callable[[Task, Machine], Cost] = lambda task, machine: Cost()
    local: bool = False  # short enough for a login node
    cached: bool = True
    deep: DeepCheck | None = None
    model: ModelWork | None = None


@cache
def stage_names() -> list[str]:
    return [found.name for found in pkgutil.iter_modules(stages.__path__) if not found.ispkg]


@cache
def stage_named(name: str) -> Stage:
    """Records may come from another copy of icldyn, whose stage this one lacks."""
    if name not in stage_names():
        return Stage(lambda study: None, lambda task, outdir: {})
    stage: Stage = import_module(f"{stages.__name__}.{name}").STAGE
    return stage


def stage_behind(record: Record) -> Stage:
    return stage_named(stage_of(record))


def plan_study(config: "Config", **options: Any) -> "Study":
    """A ``Study`` with every stage's tasks."""
    from icldyn.planning.study import Study

    study = Study(config, **options)
    for name in TopologicalSorter({name: stage_named(name).after for name in stage_names()}).static_order():
        stage_named(name).plan(study)
    study.notices += study.checkpoints.notices
    return study
