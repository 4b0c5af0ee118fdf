"""The arrays in a NumPy, HDF5 or MATLAB file, as the columns of a table. No pickle is loaded."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io

from icldyn.errors import InputError
from icldyn.user_series.cells import Row

FEWEST_ROWS = 4  # a shorter array holds parameters
MOST_VALUES = 5_000_000
Columns = dict[str, np.ndarray]


def _numpy(path: Path) -> Columns:
    with path.open("rb") as stream:
        return dict(_arrays(np.load(stream, allow_pickle=False)))


def _hdf5(path: Path) -> Columns:
    with h5py.File(path, "r") as file:
        return dict(_arrays(file))


def _matlab(path: Path) -> Columns:
    return dict(_arrays(scipy.io.loadmat(path, simplify_cells=True)))


READERS = {".npy": _numpy, ".npz": _numpy, ".h5": _hdf5, ".hdf5": _hdf5, ".mat": _matlab}


def read_arrays(path: Path, wanted: Sequence[str]) -> tuple[list[Row], list[Row], list[int]]:
    """Return the headers, the rows and the numeric columns. The table is of the arrays as long as the wanted ones."""
    try:
        arrays = READERS[path.suffix.lower()](path)
    except InputError:
        raise
    except Exception as error:  # each library has its own
        raise InputError(
            f"it cannot be read as a {path.suffix} file ({error}). Save plain arrays of numbers, in MATLAB with -v7"
        ) from error
    columns = _table(arrays, wanted)
    paths, names = list(columns), [name.rpartition("/")[2] for name in columns]
    names = [name if names.count(name) == 1 else full for name, full in zip(names, paths, strict=True)]
    names = [name or "column 1" for name in names]
    headers = [Row(0, cells, len(cells)) for cells in ([f"/{full}" for full in paths], paths, names)]
    texts = zip(*(values.astype(str).tolist() for values in columns.values()), strict=True)
    rows = [Row(line, list(cells), len(cells)) for line, cells in enumerate(texts, 1)]
    return headers, rows, [place for place, values in enumerate(columns.values()) if values.dtype.kind in "iuf"]


def _arrays(node: Any, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Walk through groups, structures and records, and give each array with its path."""
    if isinstance(node, Mapping):
        for key in node:
            yield from _arrays(node[key], f"{name}/{key}".lstrip("/"))
    elif isinstance(node, np.ndarray | h5py.Dataset) and node.shape:
        if sum(length > 1 for length in node.shape) > 2 or node.size > MOST_VALUES:
            yield name, np.broadcast_to(0, node.shape)  # it gives no columns, so only its shape is needed
            return
        array = np.squeeze(node[()])
        if array.dtype.names:
            yield from _arrays({field: array[field] for field in array.dtype.names}, name)
        else:
            yield name, array.astype(int) if array.dtype == bool else array


def _table(arrays: Columns, wanted: Sequence[str]) -> Columns:
    """Group the arrays' columns by length, and choose one group."""
    lengths = {len(array) for array in arrays.values() if array.ndim == 1}
    tables: dict[int, Columns] = {}
    unread = []
    for name, array in arrays.items():
        if array.size > MOST_VALUES and array.ndim <= 2:
            stems = [re.sub(r"_\d+$", "", column) for column in wanted]
            if len(arrays) == 1 or _holds([name], [*wanted, *stems]):
                raise InputError(
                    f"{name or 'it'} has {array.size:,} values, and the limit is {MOST_VALUES:,}; cut it down"
                )
            unread.append(f"{name}, which has over {MOST_VALUES:,} values")
            continue
        columns = _columns(name, array, lengths)
        if array.ndim > 1 and not columns:
            unread.append(f"{name or 'an array'} of shape {array.shape}")
        for label, values in columns.items():
            if len(values) >= FEWEST_ROWS:
                tables.setdefault(len(values), {})[label] = values
    chosen = [table for table in tables.values() if len(tables) == 1 or _holds(table, wanted)]
    if not chosen:
        folded = [name.casefold() for name in wanted]
        chosen = [table for table in tables.values() if _holds(map(str.casefold, table), folded)]
    if len(chosen) == 1 and (wanted or not unread):
        return chosen[0]
    listed = [f"{', '.join(list(table)[:20])} ({length} rows)" for length, table in tables.items()]
    advice = "Name a column with --column. " if tables else ""
    raise InputError(
        f"it holds {'; '.join(listed + unread) or 'no series'}. {advice}"
        "A series is a vector, or a column of a matrix that has a row for each time and more rows than columns"
    )


def _holds(labels: Iterable[str], wanted: Sequence[str]) -> bool:
    return any(f"/{label}".endswith(f"/{name.lstrip('/')}") for label in labels for name in wanted)


def _columns(name: str, array: np.ndarray, lengths: set[int]) -> Columns:
    """Split a matrix into ``x_1``, ``x_2`` and so on. It gives no columns if either axis could be the time."""
    if array.ndim != 2:
        return {name: array} if array.ndim == 1 else {}
    rows, width = array.shape
    across = rows < width
    if rows not in lengths and (width in lengths or (across and rows < 6)):  # no series is as short as five rows
        array = array.T
    elif rows not in lengths and across:
        return {}
    return {f"{name or 'column'}_{place}": values for place, values in enumerate(array.T, 1)}
