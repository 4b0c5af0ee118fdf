"""The tasks that read users' series, predict them and score the predictions."""

from pathlib import Path

import numpy as np

from icldyn.config.schema import Checkpoint, Config
from icldyn.errors import InputError
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.plan import Plan
from icldyn.store.hashes import hash_file
from icldyn.store.runs import UserSeriesRun
from icldyn.user_series.column import read_column
from icldyn.user_series.stretches import leading_window

PATHS = {
    "observations": "series/data/{name}-{{key}}.h5",
    "pdfs": "pdfs/{model}/data/{name}-{{key}}.h5",
    "stretches": "series/data/{name}-{model}-stretches-{{key}}.h5",
    "scores": "losses/{model}/data/{name}-{{key}}.h5",
}


class UserSeriesPlanner:
    """Each file is read as the plan is made, so that a fault in one stops the run before any job."""

    def __init__(self, plan: Plan, config: Config, checkpoints: Checkpoints, paths: dict[str, str] = PATHS) -> None:
        self._plan, self._settings, self._checkpoints, self._paths = plan, config.dynamics, checkpoints, paths
        self.notices: list[str] = []

    def forecasts(self) -> list[UserSeriesRun]:
        found = []
        for name in sorted(self._settings.data):
            observed = self._observe(name)
            readers = [own for own in self._settings.checkpoints if own.reads(name) and not own.sweep]
            found += [self._predict(name, *observed, own, first=own is readers[0]) for own in readers]
        return found

    def _observe(self, name: str) -> tuple[str, int, int]:
        """The task, the number of states and the leading window."""
        data = self._settings.data[name]
        path, reading = Path(data.file).expanduser(), data.model_dump(exclude={"file", "digits", "window", "context"})
        column = read_column(path, **reading)
        try:
            window = leading_window(column.values, data.window)
        except InputError as error:
            raise InputError(f"{path}, {column.name}: {error}") from None
        states, missing = len(column.values), int(np.isnan(column.values).sum())
        read = f"{states} states of {column.name}, from line {column.lines[0]} to {column.lines[-1]}"
        notices = [f"{read}; {missing} are missing, and the first {window} set the scale"]
        if np.nanmin(column.values) == np.nanmax(column.values):
            notices.append("the series is constant, so its scale, and with it the scores, are arbitrary")
        self.notices += [f"{path.name}: {notice}" for notice in notices + column.notices]
        params = {"file": path.name, "sha256": hash_file(path), "reading": reading}
        output, options = self._paths["observations"].format(name=name), {"file": str(path)}
        return (
            self._plan.add("read_user_series", name, [output], params, rule="simulate", options=options),
            states,
            window,
        )

    def _predict(
        self, name: str, observations: str, states: int, window: int, checkpoint: Checkpoint, first: bool
    ) -> UserSeriesRun:
        settings, data, model = self._settings, self._settings.data[name], checkpoint.name
        paths = {kind: path.format(name=name, model=model) for kind, path in self._paths.items()}
        reading = {"digits": data.digits or settings.digits, "tolerance": settings.tolerance}
        params = {
            "observations": observations,
            "checkpoint": self._checkpoints.identity(checkpoint),
            "reading": reading | {"prompt_format": self._checkpoints.prompt_format(checkpoint)},
            "window": window,
            "context": data.context,
        }
        batch, options = f"{model}.{name}", self._checkpoints.options(checkpoint) | {"states": states}
        outputs = [paths["pdfs"], paths["stretches"]]
        pdfs = self._plan.add(
            "extract_user_series", batch, outputs, params, [observations], rule="extract", options=options
        )
        files = {"observations": observations, "pdfs": pdfs, "stretches": self._plan.tasks[pdfs].outputs[1]}
        tempering = {"temperature": settings.temperature, "temperature_form": settings.temperature_form}
        scores = self._plan.add(
            "score_user_series", batch, [paths["scores"]], files | tempering, [observations, pdfs], rule="score"
        )
        label = name if first else f"{name}_{model}"
        return UserSeriesRun(
            label,
            model,
            **files,
            scores=scores,
            temperature=settings.temperature,
            temperature_form=settings.temperature_form,
        )
