"""Columns of a user's file → their values."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from icldyn.errors import InputError
from icldyn.stages.shared.stage import Stage
from icldyn.store.formats import hdf5
from icldyn.store.hashes import hash_file
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    file: str
    sha256: str
    reading: dict[str, Any]  # what read_column takes


def plan(study: "Study") -> None:
    """Each file is read now, so that a fault in one stops the run before any job."""
    dynamics = study.config.dynamics
    for name, data in sorted(dynamics.data.items()):
        from icldyn.planning.runs import PlannedUserRun
        from icldyn.user_series.future import labels_ahead

        path, given = (
            Path(data.file).expanduser(),
            data.model_dump(exclude={"file", "digits", "window", "context", "ahead", "paths"}),
        )
        optional = ("time", "where", "header_line", "sheet", "time_format", "period")
        reading = {key: value for key, value in given.items() if value or key not in optional}
        column, window = _read(study, path, reading, data.window, data.ahead)
        settings, outputs = (
            Settings(file=path.name, sha256=hash_file(path), reading=reading),
            [study.data_file("{name}", "observations")],
        )
        observations = study.plan.add(__name__, outputs, settings, options={"file": str(path)}, name=name)
        labels = labels_ahead(column.times, column.time_unit, column.labels[-1], data.ahead)
        shape = (len(column.values), len(column.names), window, data.digits or dynamics.digits[0])
        readers = [reader for reader in dynamics.checkpoints if reader.reads(name) and not reader.sweep]
        for reader in readers:
            label = name if reader is readers[0] else f"{name}_{reader.name}"
            study.planned_data.append(PlannedUserRun(name, reader, label, *shape, labels, observations))


def _read(study: "Study", path: Path, reading: dict[str, Any], asked: int | None, ahead: int) -> tuple[Any, int]:
    """The column, and its leading window."""
    from icldyn.user_series.column import read_column
    from icldyn.user_series.gaps import require_recent_values, require_scorable
    from icldyn.user_series.stretches import columns_of, leading_window

    column = read_column(path, **reading)
    try:
        window = leading_window(column.values, asked, column.names)
        require_scorable(column.values, window, column.names)
        if ahead:
            require_recent_values(column.values, column.names)
    except InputError as error:
        raise InputError(f"{path}, {column.name}: {error}") from None
    states, missing = len(column.values), int(np.isnan(column.values).sum())
    first, last = (f"line {column.lines[end]} ({column.labels[end]})".removesuffix(" ()") for end in (0, -1))
    read = f"{states} states of {column.name}, from {first} to {last}"
    notices = [f"{read}; {missing} are missing, and the first {window} set the scale"]
    for name, values in zip(column.names, columns_of(column.values), strict=True):
        if np.nanmin(values) == np.nanmax(values):
            which = name if len(column.names) > 1 else "the series"
            notices.append(f"{which} is constant, so its scale, and with it the scores, are arbitrary")
    study.notices += [f"{path.name}: {notice}" for notice in notices + column.notices]
    return column, window


def run(task: Task[Settings], outdir: Path) -> Facts:
    from icldyn.user_series.column import read_column

    path = Path(task.options["file"])
    column = read_column(path, **task.params["reading"])
    if hash_file(path) != task.params["sha256"]:
        raise InputError(f"{path} changed after the run began; run it again")
    labels = np.array([label[:100].encode() for label in column.labels], dtype="S")
    arrays = {"values": column.values, "lines": np.array(column.lines), "labels": labels}
    named = {"column": column.names if len(column.names) > 1 else column.name} | hdf5.variables_in(
        column.values.shape[1:]
    )
    hdf5.write(outdir / task.path, "observations", arrays, {"file": task.params["file"]} | named)
    missing = int(np.isnan(column.values).sum())
    return {"column": column.name, "states": len(column.values), "missing": missing, "notices": column.notices}


STAGE = Stage(plan, run, local=True)
