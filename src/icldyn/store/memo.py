"""Answers that are slow to find, such as a large file's hash, noted in the user's cache folder."""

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
    """Call ``find``, unless this question has been answered before. An answer of None is not noted."""
    note = user_cache_path("icldyn") / "memo" / hash_value(question)[:32]
    with suppress(OSError, ValueError):
        return json.loads(note.read_bytes())
    answer = find()
    if answer is not None:
        with suppress(OSError):
            write_text(note, json.dumps(answer))
    return answer


def check_once(question: Any, check: Callable[[], object]) -> None:
    """Make a check that raises, unless it has passed before."""

    def passes() -> bool:
        check()
        return True

    remembered(question, passes)


def about_file(path: Path, version: str, compute: Callable[[Path], Any]) -> Any:
    """Remember ``compute(path)`` until the file changes. Its change time counts, since that cannot be set back."""
    status = path.stat()
    state = [str(path.resolve()), version, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return remembered(state, lambda: compute(path))


def file_hash(path: Path) -> str:
    return str(about_file(path, "sha256", content_hash))
