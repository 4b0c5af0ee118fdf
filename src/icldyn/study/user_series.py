"""The user's data files: which models read each one, the files that result, and the settings of each stage."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from icldyn.config.data_files import DataFile
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.store.hashes import hash_file
from icldyn.store.records import Settings
from icldyn.store.runs import UserSeriesRun
from icldyn.study.checkpoints import Checkpoints
from icldyn.study.forecasters import Forecasters, usual_baselines

if TYPE_CHECKING:
    from icldyn.user_series.column import Column

# The keys of a DataFile that are not options of `read_column`.
_NOT_READ_OPTIONS = {"file", "digits", "window", "context", "ahead", "paths"}
# These options are in a stage's settings only if they are set. Adding them otherwise would change stored cache keys.
_ONLY_IF_SET = ("time", "where", "header_line", "sheet", "time_format", "period")


@dataclass(frozen=True, kw_only=True)
class DataRun(UserSeriesRun):
    """One model on one data file: a ``UserSeriesRun``, with the further fields that its settings are made from."""

    name: str  # the file's key under dynamics.data
    states: int
    window: int  # the number of leading states, which set the scale and are not predicted
    digits: int
    prompt_format: Any  # in the form in which settings store it
    paths: str  # the file of the continuations that the model samples; empty unless it looks ahead

    def stored_fields(self) -> dict[str, Any]:
        """Return the fields of ``UserSeriesRun`` alone, which is what a table's record holds."""
        return {run_field.name: getattr(self, run_field.name) for run_field in fields(UserSeriesRun)}


class UserSeriesStudy:
    """The runs on the user's data files, and the settings of each of their stages.

    Making this object reads each data file, so that a fault in one stops the workflow before any job. With ``flat``,
    there is one data file and one model, whose files lie directly in the results folder.
    """

    def __init__(self, config: Config, checkpoints: Checkpoints, forecasters: Forecasters, flat: bool) -> None:
        self._settings = config.dynamics
        self._checkpoints = checkpoints
        self._forecasters = forecasters
        self._flat = flat
        self.notices: list[str] = []
        self.readings: dict[str, Settings] = {}  # the settings of the stage read_user_series, by the data's name
        self.runs: list[DataRun] = []
        for name, data in sorted(config.dynamics.data.items()):
            self._add_data_file(name, data)

    def file(self, name: str) -> Path:
        """Return the path of the data file of this name."""
        return Path(self._settings.data[name].file).expanduser()

    def _folder(self, *names: str) -> str:
        """Return the start of a result's path, such as ``data/co2/``."""
        return "" if self._flat else f"data/{'/'.join(names)}/"

    def _add_data_file(self, name: str, data: DataFile) -> None:
        """Read a data file, and add a run for each checkpoint that reads it. Members of sweeps read none."""
        from icldyn.user_series.future import labels_ahead

        path = self.file(name)
        options = data.model_dump(exclude=_NOT_READ_OPTIONS)
        options = {key: value for key, value in options.items() if value or key not in _ONLY_IF_SET}
        column, window = _read_and_check(path, options, data)
        self.notices += [f"{path.name}: {notice}" for notice in _describe_column(column, window)]
        self.readings[name] = {"file": path.name, "sha256": hash_file(path), "reading": options}

        checkpoints = [entry for entry in self._settings.checkpoints if entry.reads(name) and not entry.sweep]
        forecasters = self._forecasters.added_on(name)
        for checkpoint in checkpoints:
            folder = self._folder(name, checkpoint.name)
            run = DataRun(
                label=name if checkpoint is checkpoints[0] else f"{name}_{checkpoint.name}",
                model=checkpoint.name,
                observations=f"{self._folder(name)}observations.h5",
                pdfs=f"{folder}pdfs.h5",
                stretches=f"{folder}stretches.h5",  # how the series is cut into prompts, each with its own scale
                paths=f"{folder}paths.h5" if data.ahead else "",
                scores=f"{folder}scores.h5",
                forecaster_scores={forecaster: f"{folder}scores-{forecaster}.h5" for forecaster in forecasters},
                temperature=self._settings.temperature,
                temperature_form=self._settings.temperature_form,
                labels_ahead=labels_ahead(column.times, column.time_unit, column.labels[-1], data.ahead),
                variables=len(column.names),
                name=name,
                states=len(column.values),
                window=window,
                digits=self._settings.digits[0] if data.digits is None else data.digits,
                prompt_format=self._settings.first_format(checkpoint),
            )
            self.runs.append(run)

    def files(self) -> Iterator[tuple[str, Settings]]:
        """List every file that is made from the data files, with its settings."""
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
        """Find the run of a model on the data file of this name."""
        for run in self.runs:
            if run.name == name and run.model == model:
                return run
        raise InputError(f"a file of {model} on the data {name} is asked for, but this configuration does not make it")

    def extraction(self, run: DataRun) -> Settings:
        """The settings for reading the model's distribution of each state."""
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
        """The settings for sampling continuations past the end of the series."""
        data = self._settings.data[run.name]
        return {
            "checkpoint": self._checkpoints.weights[run.model].identity,
            "reading": {"digits": run.digits, "prompt_format": run.prompt_format},
            "context": data.context,
            "steps": data.ahead,
            "paths": data.paths,
            "temperature": run.temperature,
            # Raise this if the limits on a sampled value change, so that `icldyn keep` cannot accept older paths.
            "bounds_version": 2,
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
        """List the modules that the scoring script imports to run the baselines."""
        return sorted({spec["module"] for spec in usual_baselines("data", run.variables).values()})

    def forecaster_scoring(self, run: DataRun, name: str) -> Settings:
        """The settings for scoring an added forecaster.

        Its scores have a file of their own, so that an edit to the forecaster leaves the other scores alone.
        """
        return {"digits": run.digits, "name": name, "forecaster": self._forecasters.added[name].spec}


def _read_and_check(path: Path, options: dict[str, Any], data: DataFile) -> tuple["Column", int]:
    """Read the chosen columns, and check that they can be predicted. Return them, and the leading window's length."""
    from icldyn.user_series.column import read_column
    from icldyn.user_series.gaps import require_recent_values, require_scorable
    from icldyn.user_series.stretches import leading_window

    column = read_column(path, **options)
    try:
        window = leading_window(column.values, data.window, column.names)
        require_scorable(column.values, window, column.names)
        if data.ahead:
            require_recent_values(column.values, column.names)
    except InputError as error:
        raise InputError(f"{path}, {column.name}: {error}") from None
    return column, window


def _describe_column(column: "Column", window: int) -> Iterator[str]:
    """Tell the user what was read, so that a wrong column or order is noticed."""
    from icldyn.user_series.stretches import columns_of

    def place(index: int) -> str:
        line, label = column.lines[index], column.labels[index]
        return f"line {line} ({label})" if label else f"line {line}"

    missing = int(np.isnan(column.values).sum())
    yield (
        f"{len(column.values)} states of {column.name}, from {place(0)} to {place(-1)}; {missing} are missing, and the "
        f"first {window} set the scale"
    )
    for name, values in zip(column.names, columns_of(column.values), strict=True):
        if np.nanmin(values) == np.nanmax(values):
            subject = name if len(column.names) > 1 else "the series"
            yield f"{subject} is constant, so its scale and its scores are arbitrary"
    yield from column.notices
