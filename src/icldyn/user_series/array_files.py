"""Read the arrays in a NumPy, HDF5 or MATLAB file as the columns of a table. No pickle is loaded."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io

from icldyn.errors import InputError
from icldyn.user_series.cells import Row
from icldyn.user_series.grid import Grid

FEWEST_ROWS = 4  # a shorter array holds parameters
MOST_VALUES = 5_000_000  # in one array
MOST_VARIABLES_IN_ROWS = 5  # no series is this short, so a matrix with so few rows has a variable in each row
MOST_NAMES_LISTED = 20  # in a message

Arrays = dict[str, np.ndarray]  # by their paths in the file, such as first/x


def _read_numpy(path: Path) -> Arrays:
    with path.open("rb") as stream:
        return dict(_walk(np.load(stream, allow_pickle=False)))


def _read_hdf5(path: Path) -> Arrays:
    with h5py.File(path, "r") as file:
        return dict(_walk(file))


def _read_matlab(path: Path) -> Arrays:
    return dict(_walk(scipy.io.loadmat(path, simplify_cells=True)))


READERS = {".npy": _read_numpy, ".npz": _read_numpy, ".h5": _read_hdf5, ".hdf5": _read_hdf5, ".mat": _read_matlab}


def read_arrays(path: Path, wanted: Sequence[str]) -> Grid:
    """Make a table of the arrays that are as long as the ``wanted`` ones.

    The numbers are turned into text, so that they pass the same checks as those of a CSV file.
    """
    try:
        arrays = READERS[path.suffix.lower()](path)
    except InputError:
        raise
    except Exception as error:  # each library raises its own kinds
        raise InputError(
            f"it cannot be read as a {path.suffix} file ({error}). Save plain arrays of numbers, in MATLAB with -v7"
        ) from error
    columns = _choose_table(arrays, wanted)
    texts_by_row = zip(*(values.astype(str).tolist() for values in columns.values()), strict=True)
    rows = [Row(line, list(cells), len(cells)) for line, cells in enumerate(texts_by_row, 1)]
    numeric = [column for column, values in enumerate(columns.values()) if values.dtype.kind in "iuf"]
    return Grid(_headers(list(columns)), rows, numeric, width=len(columns), skipped=[], separator=",")


def _headers(paths: list[str]) -> list[Row]:
    """Make three headers, so that a column answers to /first/x, to first/x and, if no other is called so, to x."""
    last_parts = [path.rpartition("/")[2] for path in paths]
    names = [part if last_parts.count(part) == 1 else path for part, path in zip(last_parts, paths, strict=True)]
    names = [name if name else "column 1" for name in names]  # the array of an .npy file has no name
    absolute_paths = [f"/{path}" for path in paths]
    return [Row(0, cells, len(cells)) for cells in (absolute_paths, paths, names)]


def _walk(node: Any, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Walk through groups, structures and records, and yield each array with its path."""
    if isinstance(node, Mapping):
        for key in node:
            yield from _walk(node[key], f"{name}/{key}".lstrip("/"))
    elif isinstance(node, np.ndarray | h5py.Dataset) and node.shape:
        dimensions = sum(length > 1 for length in node.shape)
        if dimensions > 2 or node.size > MOST_VALUES:
            yield name, np.broadcast_to(0, node.shape)  # it gives no columns, so only its shape is needed
            return
        array = np.squeeze(node[()])
        if array.dtype.names:
            yield from _walk({field: array[field] for field in array.dtype.names}, name)
        else:
            yield name, array.astype(int) if array.dtype == bool else array


def _choose_table(arrays: Arrays, wanted: Sequence[str]) -> Arrays:
    """Choose the group of equally long columns that is the only group, or that has a ``wanted`` column."""
    tables, unread = _tables_by_length(arrays, wanted)
    chosen = [table for table in tables.values() if len(tables) == 1 or _includes_any(table, wanted)]
    if not chosen:  # case is disregarded only now, since t and T may be different arrays
        folded = [name.casefold() for name in wanted]
        chosen = [table for table in tables.values() if _includes_any(map(str.casefold, table), folded)]
    may_mean_an_unread_array = bool(unread) and not wanted
    if len(chosen) == 1 and not may_mean_an_unread_array:
        return chosen[0]

    listed = [f"{', '.join(list(table)[:MOST_NAMES_LISTED])} ({length} rows)" for length, table in tables.items()]
    contents = "; ".join(listed + unread) if listed or unread else "no series"
    advice = "Name a column with --column. " if tables else ""
    raise InputError(
        f"it holds {contents}. {advice}"
        "A series is a vector, or a column of a matrix that has a row for each time and more rows than columns"
    )


def _tables_by_length(arrays: Arrays, wanted: Sequence[str]) -> tuple[dict[int, Arrays], list[str]]:
    """Group the arrays' columns by their length. Also describe, for a message, the arrays that give no columns."""
    vector_lengths = {len(array) for array in arrays.values() if array.ndim == 1}
    wanted_matrices = [re.sub(r"_\d+$", "", column) for column in wanted]  # y_2 is a column of y
    tables: dict[int, Arrays] = {}
    unread = []
    for name, array in arrays.items():
        if array.size > MOST_VALUES and array.ndim <= 2:
            if len(arrays) == 1 or _includes_any([name], [*wanted, *wanted_matrices]):
                subject = name if name else "it"
                raise InputError(f"{subject} has {array.size:,} values, and the limit is {MOST_VALUES:,}; cut it down")
            unread.append(f"{name}, which has over {MOST_VALUES:,} values")
            continue
        columns = _split_into_columns(name, array, vector_lengths)
        if array.ndim > 1 and not columns:
            unread.append(f"{name if name else 'an array'} of shape {array.shape}")
        for path, values in columns.items():
            if len(values) >= FEWEST_ROWS:
                tables.setdefault(len(values), {})[path] = values
    return tables, unread


def _includes_any(paths: Iterable[str], wanted: Sequence[str]) -> bool:
    """Tell whether any of the paths is wanted. The path first/x answers to x, to first/x and to /first/x."""
    return any(f"/{path}".endswith(f"/{name.lstrip('/')}") for path in paths for name in wanted)


def _split_into_columns(name: str, array: np.ndarray, vector_lengths: set[int]) -> Arrays:
    """Split a matrix ``x`` into ``x_1``, ``x_2`` and so on. A vector is one column.

    Time runs along the axis that is as long as one of the file's vectors, such as ``t``. Failing that, time runs down a
    tall matrix, and across a matrix of a few rows. Either axis of an (8, 50) matrix could be time, so it gives nothing.
    """
    if array.ndim == 1:
        return {name: array}
    if array.ndim != 2:
        return {}
    rows, width = array.shape
    if rows not in vector_lengths:
        is_wide = rows < width
        if width in vector_lengths or (is_wide and rows <= MOST_VARIABLES_IN_ROWS):
            array = array.T
        elif is_wide:
            return {}
    stem = name if name else "column"
    return {f"{stem}_{number}": values for number, values in enumerate(array.T, 1)}
