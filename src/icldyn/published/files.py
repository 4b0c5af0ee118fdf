"""Which files the authors published, and reading one without running anything in it."""

import io
import pickle
import re
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
from numpy._core.multiarray import _reconstruct

from icldyn.errors import InputError

# A file name's stem, the system it holds, and how many such files the authors' folder has.
STEMS = {
    "markov_chain": ("markov", 18),
    "brownian_motion": ("brownian", 20),
    "geometric_brownian_motion": ("gbm", 22),
    "noisy_logistic_map": ("noisy_logistic", 12),
    "logistic_map": ("logistic", 15),
    "lorenz_system": ("lorenz", 30),
    "correlated_gaussian": ("ou", 10),
    "uncorrelated_gaussian": ("gaussian_noise", 12),
    "uncorrelated_uniform": ("uniform_noise", 4),
}
EXPECTED = [f"{stem}_{number}.pkl" for stem, (_, count) in STEMS.items() for number in range(count)]


def system_of(name: str) -> str | None:
    match = re.fullmatch(r"([a-z_]+)_\d+\.pkl", name)
    return STEMS[match[1]][0] if match and match[1] in STEMS else None


class _Attributes:
    """Stands in for the authors' ``MultiResolutionPDF``."""


class StoredTensor:
    """A tensor left as its bytes, so that reading the rest of a file does not import torch."""

    def __init__(self, storage: bytes, offset: int, shape: tuple[int, ...], stride: tuple[int, ...], *_: Any) -> None:
        self._storage, self._view = storage, (shape, stride, offset)

    def numpy(self) -> np.ndarray:
        import torch

        storage = torch.load(io.BytesIO(self._storage), weights_only=True, map_location="cpu")
        flat = torch.empty(0, dtype=storage.dtype).set_(storage._untyped_storage)
        return flat.as_strided(*self._view).double().numpy()


def _storage_bytes(content: bytes) -> bytes:
    return content


_ALLOWED = {
    ("numpy.core.multiarray", "_reconstruct"): _reconstruct,
    ("numpy._core.multiarray", "_reconstruct"): _reconstruct,  # the same function, as NumPy 2 names it
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): StoredTensor,
    ("torch.storage", "_load_from_bytes"): _storage_bytes,
    ("ICL", "MultiResolutionPDF"): _Attributes,
    ("models.ICL", "MultiResolutionPDF"): _Attributes,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which is not on the allowed list")
        return _ALLOWED[module, name]


def refusal(path: Path, error: Exception) -> InputError:
    cause = f"it has no entry {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
    return InputError(f"refused {path}: {cause}. Fetch the file again, or move it away to go on with the rest.")


def read_pickle(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            content = _Unpickler(stream).load()
    except Exception as error:  # a damaged pickle can raise anything
        raise refusal(path, error) from error
    if not isinstance(content, dict):
        raise refusal(path, TypeError(f"it holds a {type(content).__name__}, not a dictionary"))
    return content
