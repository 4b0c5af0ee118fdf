"""From what a task says of a forecaster to the forecaster. Its module is imported by name, so a key covers no other."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from icldyn.dynamics.series import Series
from icldyn.errors import InputError
from icldyn.forecasters.forecaster import Forecaster
from icldyn.store.task import Facts, Task


@lru_cache(maxsize=1)
def _loaded(kind: Any, folder: str, device: str, weights_sha256: str) -> Any:
    """A job belongs to one checkpoint, and loads it once."""
    return kind(folder, device)


def build(
    described: dict[str, Any], task: Task, outdir: Path, series: Series | None = None
) -> tuple[Forecaster, Facts]:
    """The forecaster, and what a record says of it."""
    kind = getattr(import_module(described["module"]), described["class"])
    if "definition" in described:
        return kind(Path(task.options["file"])), {}
    if "checkpoint" in described:
        from icldyn.hardware import describe

        fetched = json.loads((outdir / task.options["fetched"]).read_bytes())
        model = _loaded(kind, fetched["folder"], task.options["device"], fetched["weights_sha256"])
        facts = {"model": task.options["id"], "commit": fetched["commit"], "weights_sha256": fetched["weights_sha256"]}
        return model, facts | {"dtype": "float32", "device": describe(model.device)}
    return kind(**described["settings"], **({"series": series} if kind.privileged else {})), {}


@contextmanager
def named(forecaster: str, series: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"the forecaster {forecaster} failed on {series}, {error}") from error
