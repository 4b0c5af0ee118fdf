"""Making requests to the Hugging Face hub, with retries, and explaining why a model cannot be loaded."""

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
PAUSES = (1, 4)  # seconds to wait before the second attempt at a request, and before the third
REFUSED_STATUSES = (401, 403, 404)  # HTTP: unauthorised, forbidden, not found
BUSY_STATUSES = (408, 429)  # HTTP: timed out, too many requests
FIRST_SERVER_ERROR_STATUS = 500


class Source(NamedTuple):
    """Where a checkpoint comes from. ``name``, ``tokenizer`` and ``base`` are hub ids or folders.

    ``base`` is only for a LoRA adapter. It is the full model to update, in place of the one that the adapter names.
    """

    name: str
    revision: str | None = None
    trust_remote_code: bool = False
    tokenizer: str | None = None
    tokenizer_revision: str | None = None
    base: str | None = None
    base_revision: str | None = None


def is_commit(revision: str | None) -> bool:
    """Tell whether a revision is a full commit hash, and not a branch or a tag."""
    return bool(re.fullmatch("[0-9a-f]{40}", revision or ""))


def commit_of(name: str, revision: str | None, online: bool, file: str = "config.json") -> str | None:
    """Find the commit that a branch or a tag points to. ``file`` is any file that the repository has.

    The hub is asked if ``online``. Otherwise, or if the hub does not answer, the commit comes from the local cache.
    """
    if is_commit(revision):
        return revision
    from huggingface_hub import hf_hub_download

    path = with_hub_retries(
        name, revision, lambda: hf_hub_download(name, file, revision=revision, local_files_only=not online)
    )
    return Path(path).parent.name  # the cache keeps a file as snapshots/COMMIT/FILE


def with_hub_retries(name: str, revision: str | None, request: Callable[[], T]) -> T:
    """Call ``request``, which needs the files of the model ``name``, and retry if the hub or the network fails.

    A failure to fetch or read the files becomes an ``InputError`` that says what to do.
    """
    pauses = list(PAUSES)
    while True:
        try:
            return request()
        except Exception as error:
            causes = list(_causes(error))
            if any(map(_is_full_disk, causes)):
                raise _full_disk_error(name) from error
            transient_fault = next(filter(_is_transient, causes), None)
            if transient_fault and pauses:
                time.sleep(pauses.pop(0))
            elif transient_fault:
                raise _no_answer_error(name, transient_fault) from error
            elif isinstance(error, OSError | ValueError):
                raise loading_error(name, revision, error) from error
            else:
                raise


def loading_error(name: str, revision: str | None, error: Exception) -> InputError:
    """Explain why a model cannot be loaded, given an error that a retry would not mend."""
    # The pattern is narrow because other errors, such as a kernel's, also suggest trust_remote_code, to no avail.
    if re.search(r"(contains|references) custom code.*trust_remote_code", str(error), re.DOTALL):
        return InputError(
            f"{name} comes with code of its own, which was not run. If you trust it, set trust_remote_code for this "
            "checkpoint, or pass --trust-remote-code."
        )
    reason = _first_paragraph(error)
    if isinstance(error, InputError) or Path(name).is_dir():
        return InputError(f"cannot load the model {name}: {reason}")
    if re.search(r"Should have a `model_type`|Entry Not Found for url: \S+/config\.json", str(error)):
        return InputError(
            f"{name} has no config.json of a transformers model. If it holds another format, such as GGUF, name the "
            "checkpoint that it was converted from"
        )
    model = f"{name} at revision {revision}" if revision else name
    causes = list(_causes(error))
    if any(map(_is_from_offline_mode, causes)):
        return InputError(
            f"cannot load the model {model}: it is not in {cache_folder()}, and downloads are off. Check the id or "
            "folder, and unset HF_HUB_OFFLINE. A job of the workflow never downloads: it needs the same HF_HOME as "
            "the Snakemake process that started it. `hf download` fetches a model again if it was deleted from there"
        )
    if any(_http_status(cause) in REFUSED_STATUSES for cause in causes):
        return InputError(
            f"cannot load the model {model}. Check the id or folder and the revision. If the model is gated, accept "
            f"its licence on huggingface.co and run `hf auth login` or set HF_TOKEN. The cause: {reason}"
        )
    if any(_is_a(cause, "HFValidationError") for cause in causes):
        return InputError(f"cannot load the model {model}. Check the id or folder. The cause: {reason}")
    return InputError(f"cannot load the model {model}: {reason}")


def _full_disk_error(name: str) -> InputError:
    return InputError(
        f"cannot fetch {name}: there is no room for it in {cache_folder()}. Free some space, or set HF_HOME to a "
        "folder on a larger disk"
    )


def _no_answer_error(name: str, fault: BaseException) -> InputError:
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
    """Yield an error, and then each error that led to it, as a traceback lists them."""
    while error:
        yield error
        error = error.__cause__ if error.__suppress_context__ else error.__context__


def _is_full_disk(error: BaseException) -> bool:
    """Recognise a full disk or an exceeded quota by the error's text, since Xet's errors have no errno."""
    return any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT))


def _is_transient(error: BaseException) -> bool:
    """Tell whether a retry may succeed: the network failed, or the hub is down or busy."""
    status = _http_status(error)
    if status:
        return status in BUSY_STATUSES or status >= FIRST_SERVER_ERROR_STATUS
    return _is_a(error, "TransportError") or _is_from_xet(error)


def _is_from_offline_mode(error: BaseException) -> bool:
    """Tell whether a file is missing from the cache, and the hub was never asked for it."""
    return _is_a(error, "OfflineModeIsEnabled") or (_is_a(error, "LocalEntryNotFoundError") and not error.__cause__)


def _is_from_xet(error: BaseException) -> bool:
    """Tell whether an error comes from Xet, the hub's backend for downloading large files.

    Xet raises Python's built-in exceptions, so only the traceback shows it.
    """
    return any(frame.f_code.co_name == "xet_get" for frame, _ in traceback.walk_tb(error.__traceback__))


def _is_a(error: BaseException, name: str) -> bool:
    """Check an error's class by name, as ``isinstance`` would check it by identity.

    The hub's client takes some of its classes from httpx or from httpx2, depending on its version.
    """
    return any(kind.__name__ == name for kind in type(error).__mro__)


def _http_status(error: BaseException) -> int | None:
    """Return the status of the hub's response, if there was a response."""
    return getattr(getattr(error, "response", None), "status_code", None)


def _first_paragraph(error: BaseException) -> str:
    return " ".join(str(error).strip().partition("\n\n")[0].split())


def cache_folder() -> str:
    """Return the folder in which the hub's client keeps what it downloads."""
    from huggingface_hub import constants

    return constants.HF_HUB_CACHE


def is_offline() -> bool:
    """Tell whether downloads are off, by ``HF_HUB_OFFLINE``."""
    from huggingface_hub import constants

    return constants.HF_HUB_OFFLINE
