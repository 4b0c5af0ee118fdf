"""Running a user's Python file, with errors that point into it."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from icldyn.errors import InputError


@contextmanager
def blamed(file: Path) -> Iterator[None]:
    """For code that was loaded from ``file.resolve()``."""
    try:
        yield
    except (Exception, SystemExit) as error:  # sys.exit() would end the run as if it had succeeded
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file.resolve())]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise InputError(f"{file}{line}: {type(error).__name__}: {error}") from error


@contextmanager
def running(file: Path) -> Iterator[None]:
    """With the file's folder importable, and its modules forgotten afterwards: another's may share a name."""
    folder, before, cached = file.resolve().parent, set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # Python would miss an edit of the same length within the same second
    try:
        with blamed(file):
            yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = cached
        for name in set(sys.modules) - before:
            top = folder / name.partition(".")[0]
            if top.with_suffix(".py").is_file() or (top / "__init__.py").is_file():
                del sys.modules[name]
