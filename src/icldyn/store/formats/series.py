"""A series on disk."""

from dataclasses import asdict
from pathlib import Path

from icldyn.dynamics.laws import LAWS
from icldyn.dynamics.serialisation import Scale
from icldyn.dynamics.series import Series
from icldyn.store.formats import hdf5


def write_series(path: Path, series: Series) -> None:
    arrays = {"values": series.values, "codes": series.codes}
    arrays |= {f"truth/{name}": field for name, field in vars(series.law).items()}
    if series.transition_matrix is not None:
        arrays["transition_matrix"] = series.transition_matrix
    metadata = {"digits": series.digits, "scale": asdict(series.scale), "law": type(series.law).__name__}
    hdf5.write(path, "series", arrays, metadata)


def read_series(path: Path) -> Series:
    arrays, metadata = hdf5.read(path, "series")
    fields = {name.removeprefix("truth/"): array for name, array in arrays.items() if name.startswith("truth/")}
    truth, scale = LAWS[metadata["law"]](**fields), Scale(**metadata["scale"])
    return Series(arrays["values"], arrays["codes"], metadata["digits"], scale, truth, arrays.get("transition_matrix"))
