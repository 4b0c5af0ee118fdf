"""A series on disk."""

from pathlib import Path

from icldyn.dynamics.laws import LAWS
from icldyn.dynamics.serialisation import Scale
from icldyn.dynamics.series import Series
from icldyn.store.formats import hdf5


def write_series(path: Path, series: Series) -> None:
    shape, optional = (
        series.codes.shape,
        {"transition_matrix": series.transition_matrix, "slope": series.slope, "prompts": series.prompts},
    )
    arrays = {"values": series.values, "codes": series.codes}
    arrays |= {f"truth/{name}": field.reshape(*shape, *field.shape[1:]) for name, field in vars(series.law).items()}
    arrays |= {name: array for name, array in optional.items() if array is not None}
    metadata = {"digits": series.digits, "scale": series.scale.ends(), "law": type(series.law).__name__}
    unlike_version_2 = series.prompts is not None or (series.symbols and series.transition_matrix is None)
    hdf5.write(path, "series", arrays, metadata | hdf5.variables_in((1,) if unlike_version_2 else shape[1:]))


def read_series(path: Path) -> Series:
    arrays, metadata = hdf5.read(path, "series")
    values, codes, matrix, slope = (
        arrays["values"],
        arrays["codes"],
        arrays.get("transition_matrix"),
        arrays.get("slope"),
    )
    fields = {
        name.removeprefix("truth/"): array.reshape(codes.size, *array.shape[codes.ndim :])
        for name, array in arrays.items()
        if name.startswith("truth/")
    }
    truth, scale = LAWS[metadata["law"]](**fields), Scale.between(**metadata["scale"])
    return Series(values, codes, metadata["digits"], scale, truth, matrix, slope, arrays.get("prompts"))
