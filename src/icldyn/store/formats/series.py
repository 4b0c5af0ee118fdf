"""Files of a series: its values, their codes, and the true law of each state.

A *code* is a value as the model reads it: scaled, and cut to a few digits. ``Series`` describes each array, including
the optional ``slope`` and ``prompts``.
"""

from pathlib import Path

from icldyn.dynamics.laws import LAWS
from icldyn.dynamics.serialisation import Scale
from icldyn.dynamics.series import Series
from icldyn.store.formats import hdf5


def write_series(path: Path, series: Series) -> None:
    shape = series.codes.shape
    arrays = {"values": series.values, "codes": series.codes}
    # In memory, a law has a row for each number of the series. In the file, it has the codes' shape.
    for name, field in vars(series.law).items():
        arrays[f"truth/{name}"] = field.reshape(*shape, *field.shape[1:])
    optional = {"transition_matrix": series.transition_matrix, "slope": series.slope, "prompts": series.prompts}
    arrays |= {name: array for name, array in optional.items() if array is not None}
    metadata = {"digits": series.digits, "scale": series.scale.ends(), "law": type(series.law).__name__}

    # Format version 2 has no prompts, and no symbols but a Markov chain's. Such a series is marked as having one
    # variable, which makes the file version 3, so that an earlier release refuses it.
    has_other_symbols = bool(series.symbols) and series.transition_matrix is None
    needs_version_3 = series.prompts is not None or has_other_symbols
    state_shape = (1,) if needs_version_3 else shape[1:]
    hdf5.write(path, "series", arrays, metadata | hdf5.variables_in(state_shape))


def read_series(path: Path) -> Series:
    arrays, metadata = hdf5.read(path, "series")
    codes = arrays["codes"]
    law_fields = {
        name.removeprefix("truth/"): array.reshape(codes.size, *array.shape[codes.ndim :])
        for name, array in arrays.items()
        if name.startswith("truth/")
    }
    law = LAWS[metadata["law"]](**law_fields)
    scale = Scale.between(**metadata["scale"])
    return Series(
        arrays["values"],
        codes,
        metadata["digits"],
        scale,
        law,
        arrays.get("transition_matrix"),
        arrays.get("slope"),
        arrays.get("prompts"),
    )
