"""The tasks that read users' series, predict them and score the predictions."""

from pathlib import Path
from typing import Any

import numpy as np

from icldyn.config.schema import Checkpoint, Config
from icldyn.errors import InputError
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.forecasters import Forecasters, usual_baselines
from icldyn.planning.plan import Plan
from icldyn.store.hashes import hash_file
from icldyn.store.runs import UserSeriesRun
from icldyn.user_series.column import read_column
from icldyn.user_series.future import labels_ahead
from icldyn.user_series.stretches import leading_window


class UserSeriesPlanner:
    """Each file is read as the plan is made, so that a fault in one stops the run before any job.

    If ``alone``, there is one series and one model, whose files need no folders.
    """

    def __init__(
        self, plan: Plan, config: Config, checkpoints: Checkpoints, forecasters: Forecasters, alone: bool = False
    ) -> None:
        self._plan, self._settings, self._checkpoints, self._alone = plan, config.dynamics, checkpoints, alone
        self._forecasters, self.notices = forecasters, list[str]()

    def runs(self) -> list[UserSeriesRun]:
        found = []
        for name in sorted(self._settings.data):
            read = self._read(name)
            readers = [reader for reader in self._settings.checkpoints if reader.reads(name) and not reader.sweep]
            found += [self._extract_and_score(name, *read, reader, reader is readers[0]) for reader in readers]
        return found

    def _path(self, folder: str, kind: str) -> str:
        return f"{kind}.h5" if self._alone else f"data/{folder}/{kind}.h5"

    def _read(self, name: str) -> tuple[str, int, int, list[str]]:
        """The task, the number of states, the leading window, and the labels of the steps ahead."""
        data = self._settings.data[name]
        path, reading = (
            Path(data.file).expanduser(),
            data.model_dump(exclude={"file", "digits", "window", "context", "ahead", "paths"}),
        )
        reading = {
            key: value
            for key, value in reading.items()
            if value or key not in ("time", "where", "header_line", "sheet", "time_format", "period")
        }
        column = read_column(path, **reading)
        try:
            window = leading_window(column.values, data.window)
        except InputError as error:
            raise InputError(f"{path}, {column.name}: {error}") from None
        states, missing = len(column.values), int(np.isnan(column.values).sum())
        first, last = (f"line {column.lines[end]} ({column.labels[end]})".removesuffix(" ()") for end in (0, -1))
        read = f"{states} states of {column.name}, from {first} to {last}"
        notices = [f"{read}; {missing} are missing, and the first {window} set the scale"]
        if np.nanmin(column.values) == np.nanmax(column.values):
            notices.append("the series is constant, so its scale, and with it the scores, are arbitrary")
        self.notices += [f"{path.name}: {notice}" for notice in notices + column.notices]
        params = {"file": path.name, "sha256": hash_file(path), "reading": reading}
        outputs, job = [self._path(name, "observations")], ("read_user_series", name)
        task = self._plan.add("read_user_series", job, outputs, params, options={"file": str(path)})
        return task, states, window, labels_ahead(column.times, column.time_unit, column.labels[-1], data.ahead)

    def _extract_and_score(
        self,
        name: str,
        observations: str,
        states: int,
        window: int,
        labels: list[str],
        checkpoint: Checkpoint,
        first: bool,
    ) -> UserSeriesRun:
        settings, data, model = self._settings, self._settings.data[name], checkpoint.name
        pdfs, stretches, scores = (self._path(f"{name}/{model}", kind) for kind in ("pdfs", "stretches", "scores"))
        reading = {"digits": data.digits or settings.digits, "tolerance": settings.tolerance}
        params: dict[str, Any] = {
            "observations": observations,
            "checkpoint": self._checkpoints.identity(checkpoint),
            "reading": reading | {"prompt_format": self._checkpoints.prompt_format(checkpoint)},
            "window": window,
            "context": data.context,
        }
        job, options = (f"extract_{model}",), self._checkpoints.options(checkpoint) | {"states": states}
        self._plan.add("extract_user_series", job, [pdfs, stretches], params, [observations], options=options)
        shared = {"observations": observations, "stretches": stretches, "digits": reading["digits"]}
        inputs, paths = [observations, pdfs], self._path(f"{name}/{model}", "paths")
        if data.ahead:
            del params["window"], params["reading"]["tolerance"]
            params |= {"steps": data.ahead, "paths": data.paths, "temperature": settings.temperature}
            params["bounded"] = True  # so that paths that could wrap round the axis never stand for these
            options = options | {"states": min(states, data.context)}
            inputs.append(self._plan.add("sample_user_series", job, [paths], params, [observations], options=options))
            shared["paths"] = paths

        usual, added = usual_baselines("data").values(), {}
        own: dict[str, Any] = {"pdfs": pdfs} | settings.model_dump(include={"temperature", "temperature_form"})
        params = shared | own | {"forecasters": {each.name: each.described for each in usual}}
        modules = sorted({module for each in usual for module in each.modules})
        self._plan.add(
            "score_user_series", ("score_user_series", name, model), [scores], params, inputs, modules=modules
        )
        for each in self._forecasters.added(name):
            outputs, params = (
                [self._path(f"{name}/{model}", f"scores-{each.name}")],
                shared | {"forecasters": {each.name: each.described}},
            )
            how: dict[str, Any] = {"modules": each.modules, "options": each.options | {"states": states}}
            added[each.name] = self._plan.add(
                "score_user_series", (f"forecast_{each.name}",), outputs, params, inputs, **how
            )
        label = name if first else f"{name}_{model}"
        return UserSeriesRun(
            label,
            model,
            observations,
            stretches=stretches,
            scores=scores,
            **own,
            forecaster_scores=added,
            labels_ahead=labels,
        )
