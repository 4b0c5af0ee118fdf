"""The files that a user's code reads, as a compiler's dependency file has them.

Python reports each file that it opens. Compiled readers, such as HDF5's, report nothing, but their wrappers pass the
path through ``os.fspath``.
"""

import inspect
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from icldyn.user_python.places import is_installed, is_users

Signature = tuple[int, ...]

_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_CREAT
_fspath = os.fspath


def signature(file: Path) -> Signature:
    """It differs after any write, even one that is undone: the change time cannot be set back."""
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@dataclass
class Opened:
    read: dict[Path, Signature] = field(default_factory=dict)  # as each was when it was first read
    written: set[Path] = field(default_factory=set)


_watchers: list[Opened] = []
_folders: list[Path] = []  # of the code that is running
_busy = threading.local()


@contextmanager
def watching() -> Iterator[Opened]:
    """What users' code opens in this block."""
    _watchers.append(opened := Opened())
    try:
        yield opened
    finally:
        _watchers.pop()


@contextmanager
def reporting(folder: Path) -> Iterator[None]:
    """While the user's code in this folder runs."""
    _listen()
    usual, os.fspath = os.fspath, _reporting_fspath
    _folders.append(folder)
    try:
        yield
    finally:
        _folders.pop()
        os.fspath = usual


@cache
def _listen() -> None:
    sys.addaudithook(_heard)


def _heard(event: str, details: tuple[Any, ...]) -> None:
    if not _folders:
        return
    if event == "open":
        if ".cpython-" in (name := str(details[0])) and name.endswith(".pyc") and not is_installed(name):
            raise FileNotFoundError(name)  # so Python reads the source, and misses no edit made within a second
        _note(details[0], writing=bool(details[2] & _WRITING))
    elif event in ("sqlite3.connect", "ctypes.dlopen"):
        _note(details[0])
    elif event == "subprocess.Popen":
        for word in details[1]:
            _note(word)


def _reporting_fspath(path: Any) -> Any:
    plain = _fspath(path)
    if _folders and isinstance(plain, str) and not plain.endswith((".py", ".pyc")):
        _note(plain)
    return plain


def _note(path: Any, writing: bool = False) -> None:
    if not _watchers or getattr(_busy, "noting", False) or not isinstance(path, str | bytes | os.PathLike):
        return
    _busy.noting = True
    try:
        with suppress(OSError, ValueError):
            file = Path(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100 (a link is known by its own name)
            if (writing or file.is_file()) and is_users(file, _folders[-1]) and not _for_a_library():
                for opened in _watchers:
                    if writing:
                        opened.written.add(file)
                    else:
                        opened.read.setdefault(file, signature(file))
    finally:
        _busy.noting = False


def _for_a_library() -> bool:
    """Whether a library reads the file as it is imported, or to quote a line. That differs from process to process."""
    frame = inspect.currentframe()
    while frame and ((name := frame.f_code.co_filename).startswith("<") or is_installed(name)):
        if frame.f_globals.get("__name__") == "icldyn.user_python.script":
            return False
        if frame.f_globals.get("__name__") in ("linecache", "inspect") or frame.f_code.co_name == "<module>":
            return True
        frame = frame.f_back
    return False
