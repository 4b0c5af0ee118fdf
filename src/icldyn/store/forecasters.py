"""From a forecaster's settings to the forecaster. Its module is imported by name, so a key covers no other's."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any

from icldyn.dynamics.series import Series
from icldyn.forecasters.forecaster import Forecaster
from icldyn.store.records import Facts
from icldyn.store.user_code import UsersCode
from icldyn.store.weights import Weights, held_unchanged


@dataclass(frozen=True)
class ForecasterFiles:
    """A forecaster's name and, unless it is built in, the user's file or the time-series model that it is."""

    name: str
    users_code: UsersCode | None = None
    weights: Weights | None = None


def _class_of(described: dict[str, Any]) -> Any:
    return getattr(import_module(described["module"]), described["class"])


def baseline(described: dict[str, Any], series: Series | None = None, **further: Any) -> Forecaster:
    """Build a built-in baseline. Only a privileged one, such as the oracle, is given the series."""
    kind = _class_of(described)
    if kind.privileged:
        further["series"] = series
    forecaster: Forecaster = kind(**described["settings"], **further)
    return forecaster


@lru_cache(maxsize=1)
def _loaded(kind: Any, folder: str, device: str, weights_sha256: str) -> Any:
    """A job belongs to one model, and loads it once."""
    return kind(folder, device)


@contextmanager
def built(
    described: dict[str, Any], files: ForecasterFiles, series: Series | None = None
) -> Iterator[tuple[Forecaster, Facts]]:
    """Yield the forecaster, and the facts about it for a record."""
    if files.users_code and "settings" in described:  # a baseline that a user's system defines
        yield baseline(described, series, file=files.users_code.file), {}
    elif files.users_code:
        yield _class_of(described)(files.users_code.file), {}
    elif files.weights:
        from icldyn.hardware import describe

        with held_unchanged(files.weights) as fetched:
            model = _loaded(_class_of(described), fetched["folder"], files.weights.device, fetched["weights_sha256"])
            facts = {
                "model": files.weights.id,
                "commit": fetched["commit"],
                "weights_sha256": fetched["weights_sha256"],
            }
            yield model, facts | {"dtype": "float32", "device": describe(model.device)}
    else:
        yield baseline(described, series), {}
