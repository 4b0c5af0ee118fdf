"""Facts about large files outside the results folder, kept until a file changes so that planning stays quick."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from icldyn.store.atomic import write_text
from icldyn.store.hashes import hash_value


def remembered(folder: Path, path: Path, version: str, compute: Callable[[Path], Any]) -> Any:
    """``compute(path)``, noted in ``folder``. The change time is part of the match, since it cannot be set back."""
    status = path.stat()
    state = [version, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    note = folder / hash_value(str(path.resolve()))[:32]
    with suppress(OSError, ValueError):
        earlier, value = json.loads(note.read_bytes())
        if earlier == state:
            return value
    value = compute(path)
    with suppress(OSError):
        write_text(note, json.dumps([state, value]))
    return value
