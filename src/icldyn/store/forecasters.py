"""Building a forecaster from its description in a job's settings.

A description has the forecaster's ``module`` and ``class`` and, for a baseline, its ``settings``. The module is
imported by name, so that a result's key covers the code of its own forecaster and of no other.
"""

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
    """A forecaster's name, and its files: a user's code, a time-series model's weights, or none if it is built in."""

    name: str
    users_code: UsersCode | None = None
    weights: Weights | None = None


def build_baseline(description: dict[str, Any], series: Series | None = None, **arguments: Any) -> Forecaster:
    """Build a baseline. Only a privileged baseline, such as the oracle, is given the series with its true law."""
    baseline_class = _class_of(description)
    if baseline_class.privileged:
        arguments["series"] = series
    forecaster: Forecaster = baseline_class(**description["settings"], **arguments)
    return forecaster


@contextmanager
def open_forecaster(
    description: dict[str, Any], files: ForecasterFiles, series: Series | None = None
) -> Iterator[tuple[Forecaster, Facts]]:
    """Yield a forecaster of any kind, and the facts about it for the result's record."""
    if files.users_code and "settings" in description:  # a baseline that the file of a user's system defines
        yield build_baseline(description, series, file=files.users_code.file), {}
    elif files.users_code:  # a user's forecaster
        yield _class_of(description)(files.users_code.file), {}
    elif files.weights:  # a pretrained time-series model
        from icldyn.hardware import describe

        weights = files.weights
        with held_unchanged(weights) as fetched:
            model = _load_once(_class_of(description), fetched["folder"], weights.device, fetched["weights_sha256"])
            facts = {
                "model": weights.id,
                "commit": fetched["commit"],
                "weights_sha256": fetched["weights_sha256"],
                "dtype": "float32",
                "device": describe(model.device),
            }
            yield model, facts
    else:
        yield build_baseline(description, series), {}


def _class_of(description: dict[str, Any]) -> Any:
    return getattr(import_module(description["module"]), description["class"])


@lru_cache(maxsize=1)
def _load_once(model_class: Any, folder: str, device: str, weights_sha256: str) -> Any:
    """Load a time-series model once for all of a job's series. It is loaded again if ``weights_sha256`` changes."""
    return model_class(folder, device)
