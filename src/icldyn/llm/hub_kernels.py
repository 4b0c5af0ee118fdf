"""Keeping transformers from fetching kernels: unpinned code, from a hub that a compute node often cannot reach."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn
from unittest.mock import patch

from transformers.integrations import hub_kernels

from icldyn.errors import InputError


@contextmanager
def refusing_hub_kernels() -> Iterator[None]:
    """For the layers that ignore ``use_kernels=False``, such as RWKV's.

    All of them fetch through one function. ``USE_HUB_KERNELS`` does not cover it, and 5.17 reads that only on import.
    """
    with patch.object(hub_kernels, "get_kernel_hub", _refuse, create=True):
        yield


def _refuse(repository: str, *_: Any, **__: Any) -> NoReturn:
    raise InputError(f"this model needs the kernel {repository}, which is code from the hub and is never fetched")
