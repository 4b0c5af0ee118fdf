"""Keeping transformers from fetching kernels from the hub.

Such a kernel is code with no pinned version, and a compute node often cannot reach the hub.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn
from unittest.mock import patch

from transformers.integrations import hub_kernels

from icldyn.errors import InputError


@contextmanager
def refusing_hub_kernels() -> Iterator[None]:
    """Within the block, raise ``InputError`` if a layer tries to fetch a kernel.

    Some layers, such as RWKV's, ignore ``use_kernels=False``. All of them fetch through the function that is patched
    here. The variable ``USE_HUB_KERNELS`` does not cover that function, and transformers 5.17 reads it only on import.
    """
    with patch.object(hub_kernels, "get_kernel_hub", _refuse, create=True):
        yield


def _refuse(repository: str, *_: Any, **__: Any) -> NoReturn:
    raise InputError(f"this model needs the kernel {repository}, which is code from the hub and is never fetched")
