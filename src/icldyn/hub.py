"""Asking the Hugging Face hub, and saying why a model cannot be had."""

import errno
import os
import re
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from icldyn.errors import InputError

T = TypeVar("T")
PAUSES = (1, 4)  # seconds before each further attempt
REFUSALS, BUSY = (401, 403, 404), (408, 429)  # HTTP statuses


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
    """Make a request about a model, and again if the hub or the network fails. Any failure is put in plain words."""
    pauses = list(PAUSES)
    while True:
        try:
            return request()
        except Exception as error:
            causes = list(_causes(error))
            if any(map(_is_full_disk, causes)):
                raise _no_room(name) from error
            passing_fault = next(filter(_may_pass, causes), None)
            if passing_fault and pauses:
                time.sleep(pauses.pop(0))
            elif passing_fault:
                raise _unanswered(name, passing_fault) from error
            elif isinstance(error, OSError | ValueError):
                raise unavailable(name, revision, error) from error
            else:
                raise


def unavailable(name: str, revision: str | None, error: Exception) -> InputError:
    """Say why a model cannot be loaded, for an error that asking again would not mend."""
    # Other failures, such as a kernel's, also suggest trust_remote_code, which would not help with them.
    if re.search(r"(contains|references) custom code.*trust_remote_code", str(error), re.DOTALL):
        return InputError(
            f"{name} comes with code of its own, which was not run. If you trust it, set trust_remote_code for this "
            "checkpoint, or pass --trust-remote-code."
        )
    cause = _first_paragraph(error)
    if isinstance(error, InputError) or Path(name).is_dir():
        return InputError(f"cannot load the model {name}: {cause}")
    if re.search(r"Should have a `model_type`|Entry Not Found for url: \S+/config\.json", str(error)):
        return InputError(
            f"{name} has no config.json of a transformers model. If it holds another format, such as GGUF, name the "
            "checkpoint that it was converted from"
        )
    model = f"{name} at revision {revision}" if revision else name
    causes = list(_causes(error))
    if any(map(_is_from_offline_mode, causes)):
        return InputError(
            f"cannot load the model {model}: it is not in {_cache_folder()}, and downloads are off. Check the id or "
            "folder, and unset HF_HUB_OFFLINE. A job of the workflow never downloads: it needs the same HF_HOME as "
            "the run, and `hf download` fetches a model again that has been deleted from there"
        )
    if any(_status(each) in REFUSALS for each in causes):
        return InputError(
            f"cannot load the model {model}. Check the id or folder and the revision. If the model is gated, accept "
            f"its licence on huggingface.co and run `hf auth login` or set HF_TOKEN. The cause: {cause}"
        )
    if any(_is_a(each, "HFValidationError") for each in causes):
        return InputError(f"cannot load the model {model}. Check the id or folder. The cause: {cause}")
    return InputError(f"cannot load the model {model}: {cause}")


def _no_room(name: str) -> InputError:
    return InputError(
        f"cannot fetch {name}: there is no room for it in {_cache_folder()}. Free some space, or set HF_HOME to a "
        "folder on a larger disk"
    )


def _unanswered(name: str, fault: BaseException) -> InputError:
    attempts = f"{len(PAUSES) + 1} attempts ({type(fault).__name__}: {_first_paragraph(fault)})"
    if _is_from_xet(fault):
        return InputError(
            f"cannot fetch {name}: the download through Xet failed in {attempts}. Run again; HF_HUB_DISABLE_XET=1 "
            "downloads without Xet."
        )
    return InputError(
        f"cannot fetch {name}: the hub did not answer in {attempts}. Run again to resume; HF_HUB_DOWNLOAD_TIMEOUT "
        "sets the wait."
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """List an error, and then each one that led to it, as a traceback does."""
    while error:
        yield error
        error = error.__cause__ if error.__suppress_context__ else error.__context__


def _is_full_disk(error: BaseException) -> bool:
    """Go by the system's words, since Xet's errors have no errno."""
    return any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT))


def _may_pass(error: BaseException) -> bool:
    """Whether it is the fault of the network, or of a hub that is down or busy."""
    status = _status(error)
    if status:
        return status in BUSY or status >= 500
    return _is_a(error, "TransportError") or _is_from_xet(error)


def _is_from_offline_mode(error: BaseException) -> bool:
    """Whether a file is missing from the cache, and the hub was never asked."""
    return _is_a(error, "OfflineModeIsEnabled") or (_is_a(error, "LocalEntryNotFoundError") and not error.__cause__)


def _is_from_xet(error: BaseException) -> bool:
    """Go by where it was raised, since Xet raises Python's own kinds of error."""
    return any(frame.f_code.co_name == "xet_get" for frame, _ in traceback.walk_tb(error.__traceback__))


def _is_a(error: BaseException, name: str) -> bool:
    """Go by names, since the hub's client takes some classes from httpx or httpx2, by its version."""
    return any(kind.__name__ == name for kind in type(error).__mro__)


def _status(error: BaseException) -> int | None:
    """The HTTP status of the hub's answer, if there was one."""
    return getattr(getattr(error, "response", None), "status_code", None)


def _first_paragraph(error: BaseException) -> str:
    return " ".join(str(error).strip().partition("\n\n")[0].split())


def _cache_folder() -> str:
    from huggingface_hub import constants

    return constants.HF_HUB_CACHE
