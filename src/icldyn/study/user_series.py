"""The user's data files: which model reads each, its files, and the settings of each stage."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.config.data_files import DataFile
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.store.hashes import hash_file
from icldyn.store.records import Settings
from icldyn.store.runs import UserSeriesRun
from icldyn.study.checkpoints import Checkpoints
from icldyn.study.forecasters import Forecasters, usual_baselines

_NOT_FOR_THE_READER = {"file", "digits", "window", "context", "ahead", "paths"}
_ONLY_IF_GIVEN = ("time", "where", "header_line", "sheet", "time_format", "period")


@dataclass(frozen=True, kw_only=True)
class DataRun(UserSeriesRun):
    """One model on one data file, with what its settings are made from."""

    name: str
    states: int
    window: int  # the leading states, which set the scale
    digits: int
    prompt_format: Any
    paths: str  # that the model drew, if it looks ahead

    def stored_fields(self) -> dict[str, Any]:
        """What a table's record says of it."""
        return {each.name: getattr(self, each.name) for each in fields(UserSeriesRun)}


class UserSeriesStudy:
    """Each file is read here, so that a fault in one stops the run before any job.

    With ``flat``, there is one data file and one model, whose files need no folders of their own.
    """

    def __init__(self, config: Config, checkpoints: Checkpoints, forecasters: Forecasters, flat: bool) -> None:
        self._settings, self._checkpoints, self._forecasters = config.dynamics, checkpoints, forecasters
        self._flat = flat
        self.notices: list[str] = []
        self.readings: dict[str, Settings] = {}  # the settings of read_user_series, by the data's name
        self.runs: list[DataRun] = []
        for name, data in sorted(config.dynamics.data.items()):
            self._add(name, data)

    def file(self, name: str) -> Path:
        return Path(self._settings.data[name].file).expanduser()

    def _folder(self, *names: str) -> str:
        return "" if self._flat else "/".join(["data", *names, ""])

    def _add(self, name: str, data: DataFile) -> None:
        from icldyn.user_series.future import labels_ahead

        given = data.model_dump(exclude=_NOT_FOR_THE_READER)
        reading = {key: value for key, value in given.items() if value or key not in _ONLY_IF_GIVEN}
        path = self.file(name)
        column, window = _read(path, reading, data)
        self.notices += [f"{path.name}: {notice}" for notice in _notices(column, window)]
        self.readings[name] = {"file": path.name, "sha256": hash_file(path), "reading": reading}
        readers = [reader for reader in self._settings.checkpoints if reader.reads(name) and not reader.sweep]
        for reader in readers:
            folder = self._folder(name, reader.name)
            run = DataRun(
                label=name if reader is readers[0] else f"{name}_{reader.name}",
                model=reader.name,
                observations=f"{self._folder(name)}observations.h5",
                pdfs=f"{folder}pdfs.h5",
                stretches=f"{folder}stretches.h5",
                paths=f"{folder}paths.h5" if data.ahead else "",
                scores=f"{folder}scores.h5",
                forecaster_scores={each: f"{folder}scores-{each}.h5" for each in self._forecasters.added_on(name)},
                temperature=self._settings.temperature,
                temperature_form=self._settings.temperature_form,
                labels_ahead=labels_ahead(column.times, column.time_unit, column.labels[-1], data.ahead),
                variables=len(column.names),
                name=name,
                states=len(column.values),
                window=window,
                digits=data.digits or self._settings.digits[0],
                prompt_format=self._settings.first_format(reader),
            )
            self.runs.append(run)

    def files(self) -> Iterator[tuple[str, Settings]]:
        """List every file, with its settings."""
        for name, settings in self.readings.items():
            yield f"{self._folder(name)}observations.h5", settings
        for run in self.runs:
            yield run.pdfs, self.extraction(run)
            yield run.scores, self.scoring(run)
            if run.paths:
                yield run.paths, self.sampling(run)
            for name, path in run.forecaster_scores.items():
                yield path, self.forecaster_scoring(run, name)

    def run(self, name: str, model: str) -> DataRun:
        for run in self.runs:
            if (run.name, run.model) == (name, model):
                return run
        raise InputError(f"a file of {model} on the data {name} is asked for, but this configuration does not make it")

    def extraction(self, run: DataRun) -> Settings:
        return {
            "checkpoint": self._checkpoints.weights[run.model].identity,
            "reading": {
                "digits": run.digits,
                "tolerance": self._settings.tolerance,
                "prompt_format": run.prompt_format,
            },
            "window": run.window,
            "context": self._settings.data[run.name].context,
        }

    def sampling(self, run: DataRun) -> Settings:
        data = self._settings.data[run.name]
        return {
            "checkpoint": self._checkpoints.weights[run.model].identity,
            "reading": {"digits": run.digits, "prompt_format": run.prompt_format},
            "context": data.context,
            "steps": data.ahead,
            "paths": data.paths,
            "temperature": run.temperature,
            "bounds_version": 2,  # so that `icldyn keep` never lets paths drawn within other bounds stand for these
        }

    def scoring(self, run: DataRun) -> Settings:
        """The settings for scoring the model and the baselines."""
        return {
            "digits": run.digits,
            "forecasters": usual_baselines("data", run.variables),
            "temperature": run.temperature,
            "temperature_form": run.temperature_form,
        }

    def baseline_modules(self, run: DataRun) -> list[str]:
        return sorted({described["module"] for described in usual_baselines("data", run.variables).values()})

    def forecaster_scoring(self, run: DataRun, name: str) -> Settings:
        """An added forecaster has a file of its own, so that an edit to it leaves the others' scores alone."""
        return {"digits": run.digits, "name": name, "forecaster": self._forecasters.added[name].described}


def _read(path: Path, reading: dict[str, Any], data: DataFile) -> tuple[Any, int]:
    """Read the column, and choose its leading window."""
    from icldyn.user_series.column import read_column
    from icldyn.user_series.gaps import require_recent_values, require_scorable
    from icldyn.user_series.stretches import leading_window

    column = read_column(path, **reading)
    try:
        window = leading_window(column.values, data.window, column.names)
        require_scorable(column.values, window, column.names)
        if data.ahead:
            require_recent_values(column.values, column.names)
    except InputError as error:
        raise InputError(f"{path}, {column.name}: {error}") from None
    return column, window


def _notices(column: Any, window: int) -> Iterator[str]:
    """Say what was read."""
    from icldyn.user_series.stretches import columns_of

    states, missing = len(column.values), int(np.isnan(column.values).sum())
    first, last = (f"line {column.lines[end]} ({column.labels[end]})".removesuffix(" ()") for end in (0, -1))
    yield (
        f"{states} states of {column.name}, from {first} to {last}; {missing} are missing, and the first {window} set "
        "the scale"
    )
    for name, values in zip(column.names, columns_of(column.values), strict=True):
        if np.nanmin(values) == np.nanmax(values):
            which = name if len(column.names) > 1 else "the series"
            yield f"{which} is constant, so its scale, and with it the scores, are arbitrary"
    yield from column.notices
