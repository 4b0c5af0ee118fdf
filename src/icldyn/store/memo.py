"""Memoisation on disk, in the user's cache folder, of values that are slow to compute, such as a large file's hash."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from icldyn.store.atomic import write_text
from icldyn.store.hashes import hash_value
from icldyn.store.model_files import content_hash


def remembered(question: Any, find: Callable[[], Any]) -> Any:
    """Give the saved answer to a question. If there is none, call ``find`` and save what it returns, unless None.

    ``question`` is any JSON value that holds all that the answer depends on. The answer must be JSON too.
    """
    memo_file = user_cache_path("icldyn") / "memo" / hash_value(question)[:32]
    with suppress(OSError, ValueError):
        return json.loads(memo_file.read_bytes())
    answer = find()
    if answer is not None:
        with suppress(OSError):
            write_text(memo_file, json.dumps(answer))
    return answer


def check_once(question: Any, check: Callable[[], object]) -> None:
    """Call ``check``, which raises if it fails, unless it has already passed for this ``question``."""

    def passes() -> bool:
        check()
        return True

    remembered(question, passes)


def remembered_for_file(path: Path, version: str, compute: Callable[[Path], Any]) -> Any:
    """Remember ``compute(path)`` until the file changes. ``version`` identifies the computation.

    The file's ctime is compared as well as its size and mtime, because a program cannot set the ctime back.
    """
    status = path.stat()
    question = [str(path.resolve()), version, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return remembered(question, lambda: compute(path))


def file_hash(path: Path) -> str:
    """Give a file's SHA-256, which is computed only once for each version of the file."""
    return str(remembered_for_file(path, "sha256", content_hash))
