"""A user's file, its parameters and a seed → a series."""

from pathlib import Path

from icldyn.dynamics.own_laws import agreement, serialise_own
from icldyn.dynamics.own_systems import Definition
from icldyn.dynamics.serialisation import Scale
from icldyn.errors import InputError
from icldyn.store.formats.series import write_series
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    params, file = task.params, Path(task.options["file"])
    definition = Definition(file, params["parameters"])
    whole = definition.trajectory(params["seed"], params["horizon"])
    laws, observed = definition.laws(whole[: params["states"]]), whole.reshape(len(whole), -1)[:, 0]
    values = observed[: params["states"]]
    try:
        series = serialise_own(values, laws, Scale.of(observed), params["digits"])
    except InputError as error:
        raise InputError(f"{file}, seed {params['seed']}: {error}") from error
    write_series(outdir / task.path, series)
    return {"law_p_value": agreement(values, laws)}
