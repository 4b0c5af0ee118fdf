"""Asking the Hugging Face hub, and saying why a model cannot be had."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from icldyn.errors import InputError

T = TypeVar("T")
PAUSES = (1, 4)  # seconds before each further attempt


class Source(NamedTuple):
    """Where a checkpoint comes from. ``name``, ``tokenizer`` and an adapter's ``base`` are hub ids or folders."""

    name: str
    revision: str | None = None
    trust_remote_code: bool = False
    tokenizer: str | None = None
    tokenizer_revision: str | None = None
    base: str | None = None
    base_revision: str | None = None


def is_commit(revision: str | None) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}", revision or ""))


def commit_of(name: str, revision: str | None, online: bool, file: str = "config.json") -> str | None:
    """The commit that a branch or tag points to: on the hub if ``online`` and it answers, and else in its cache."""
    if is_commit(revision):
        return revision
    from huggingface_hub import hf_hub_download

    found = asking(name, revision, lambda: hf_hub_download(name, file, revision=revision, local_files_only=not online))
    return Path(found).parent.name


def asking(name: str, revision: str | None, request: Callable[[], T]) -> T:
    """The answer to a request about a model, which is made again if the network fails."""
    for pause in (*PAUSES, None):
        try:
            return request()
        except Exception as error:
            if not (fault := _network_fault(error)):
                if isinstance(error, OSError | ValueError):
                    raise unavailable(name, revision, error) from error
                raise
            if pause is None:
                raise InputError(
                    f"cannot fetch {name}: the hub did not answer in {len(PAUSES) + 1} attempts "
                    f"({type(fault).__name__}: {fault}). Run again to resume; HF_HUB_DOWNLOAD_TIMEOUT sets the wait."
                ) from error
            time.sleep(pause)
    raise AssertionError


def _network_fault(error: BaseException | None) -> BaseException | None:
    """By name, since the hub's client takes these classes from httpx or httpx2, by its version."""
    while error and not any(kind.__name__ == "TransportError" for kind in type(error).__mro__):
        error = error.__cause__
    return error


def unavailable(name: str, revision: str | None, error: Exception) -> InputError:
    # Other failures, such as a kernel's, also suggest trust_remote_code, which would not help with them.
    if re.search(r"(contains|references) custom code.*trust_remote_code", str(error), re.DOTALL):
        return InputError(
            f"{name} comes with code of its own, which was not run. If you trust it, set trust_remote_code for this "
            "checkpoint, or pass --trust-remote-code."
        )
    cause = " ".join(str(error).strip().partition("\n\n")[0].split())
    if isinstance(error, InputError) or Path(name).is_dir():
        return InputError(f"cannot load the model {name}: {cause}")
    if re.search(r"Should have a `model_type`|Entry Not Found for url: \S+/config\.json", str(error)):
        return InputError(
            f"{name} has no config.json of a transformers model. If it holds another format, such as GGUF, name the "
            "checkpoint that it was converted from"
        )
    return InputError(
        f"cannot load the model {name}{f' at revision {revision}' if revision else ''}. Check the id or folder and the "
        "revision. If the model is gated, accept its licence on huggingface.co and run `hf auth login` or set "
        f"HF_TOKEN. The cause: {cause}"
    )
