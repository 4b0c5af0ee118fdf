"""The files that the authors published, and how to read one safely.

The files are pickles, and loading a pickle can run any code. So we load them with an unpickler that allows only the
few classes and functions that the authors' files need.
"""

import io
import pickle
import re
from collections import OrderedDict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy._core.multiarray import _reconstruct

from icldyn.errors import InputError


class FileGroup(NamedTuple):
    """The authors' files of one system. They are numbered from 0, as in markov_chain_0.pkl."""

    system: str  # our name for it
    files: int


# By the part of a file's name before its number.
FILE_GROUPS = {
    "markov_chain": FileGroup("markov", 18),
    "brownian_motion": FileGroup("brownian", 20),
    "geometric_brownian_motion": FileGroup("gbm", 22),
    "noisy_logistic_map": FileGroup("noisy_logistic", 12),
    "logistic_map": FileGroup("logistic", 15),
    "lorenz_system": FileGroup("lorenz", 30),
    "correlated_gaussian": FileGroup("ou", 10),
    "uncorrelated_gaussian": FileGroup("gaussian_noise", 12),
    "uncorrelated_uniform": FileGroup("uniform_noise", 4),
}
# The name of every file in the authors' folder.
PUBLISHED_FILES = [f"{stem}_{number}.pkl" for stem, group in FILE_GROUPS.items() for number in range(group.files)]


def system_of(name: str) -> str | None:
    """Give our name for the system in the file of this name, or None if the authors' files are not named so."""
    match = re.fullmatch(r"([a-z_]+)_\d+\.pkl", name)
    if match and match[1] in FILE_GROUPS:
        return FILE_GROUPS[match[1]].system
    return None


class _StoredPDF:
    """Stands in for the authors' class ``MultiResolutionPDF``. Unpickling only sets its attributes."""


class StoredTensor:
    """A tensor that stays as bytes until it is needed, so that reading the rest of a file does not import torch."""

    def __init__(self, storage: bytes, offset: int, shape: tuple[int, ...], stride: tuple[int, ...], *_: Any) -> None:
        """Take the arguments of torch's ``_rebuild_tensor_v2``, which the pickle means to call."""
        self._storage = storage
        self._offset = offset
        self._shape = shape
        self._stride = stride

    def numpy(self) -> np.ndarray:
        """Decode the tensor, as an array of float64."""
        import torch

        storage = torch.load(io.BytesIO(self._storage), weights_only=True, map_location="cpu")
        flat = torch.empty(0, dtype=storage.dtype).set_(storage._untyped_storage)
        return flat.as_strided(self._shape, self._stride, self._offset).double().numpy()


def _keep_as_bytes(content: bytes) -> bytes:
    """Stands in for torch's ``_load_from_bytes``, which would unpickle its argument with no restrictions."""
    return content


# Each (module, name) that a file may refer to, and what the file is given for it.
_ALLOWED = {
    ("numpy.core.multiarray", "_reconstruct"): _reconstruct,
    ("numpy._core.multiarray", "_reconstruct"): _reconstruct,  # the same function, as NumPy 2 names it
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): StoredTensor,
    ("torch.storage", "_load_from_bytes"): _keep_as_bytes,
    ("ICL", "MultiResolutionPDF"): _StoredPDF,
    ("models.ICL", "MultiResolutionPDF"): _StoredPDF,
}


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which is not on the allowed list")
        return _ALLOWED[module, name]


def refusal(path: Path, error: Exception) -> InputError:
    """Make the error that tells a user why one of the authors' files cannot be used, and what to do."""
    if isinstance(error, KeyError):
        cause = f"it has no entry {error}"
    elif str(error):
        cause = str(error)
    else:
        cause = type(error).__name__
    return InputError(f"refused {path}: {cause}. Fetch the file again, or move it away to go on with the rest.")


def read_pickle(path: Path) -> dict[str, Any]:
    """Read the dictionary in one of the authors' files. Raise an ``InputError`` if the file is damaged or unsafe."""
    try:
        with path.open("rb") as stream:
            content = _RestrictedUnpickler(stream).load()
    except Exception as error:  # a damaged pickle can raise anything
        raise refusal(path, error) from error
    if not isinstance(content, dict):
        raise refusal(path, TypeError(f"it holds a {type(content).__name__}, not a dictionary"))
    return content
