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
from typing import Any, Literal

from icldyn.user_python.places import is_installed, is_users

Signature = tuple[int, ...]

_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_CREAT
_fspath = os.fspath


def signature(file: Path) -> Signature:
    """Describe a file so that any write shows, even one that is undone: the change time cannot be set back."""
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@dataclass
class Opened:
    """Files, and folders that were listed."""

    read: dict[Path, list[Signature]] = field(default_factory=dict)  # with each state that it was found in
    missing: set[Path] = field(default_factory=set)  # that the code tried to read
    written: set[Path] = field(default_factory=set)


_watchers: list[Opened] = []
_folders: list[Path] = []  # of the code that is running
_busy = threading.local()


@contextmanager
def watching() -> Iterator[Opened]:
    """Collect what users' code opens in this block."""
    opened = Opened()
    _watchers.append(opened)
    try:
        yield opened
    finally:
        _watchers.pop()


@contextmanager
def reporting(folder: Path) -> Iterator[None]:
    """Tell the watchers what is opened in this block, in which the user's code in this folder runs."""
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
        name = str(details[0])
        if ".cpython-" in name and name.endswith(".pyc") and not is_installed(name):
            raise FileNotFoundError(name)  # so Python reads the source, and misses no edit made within a second
        note(details[0], "write" if details[2] & _WRITING else "read")
    elif event == "os.rename":
        note(details[1], "write")
    elif event in ("os.listdir", "os.scandir"):
        note(details[0], "list")
    elif event in ("sqlite3.connect", "ctypes.dlopen"):
        note(details[0])
    elif event == "subprocess.Popen":
        for word in details[1]:
            note(word)


def _reporting_fspath(path: Any) -> Any:
    plain = _fspath(path)
    if _folders and isinstance(plain, str) and not plain.endswith((".py", ".pyc")):
        note(plain)
    return plain


def note(path: Any, use: Literal["read", "write", "list", "name"] = "name") -> None:
    """Tell the watchers how the running code used a path. A file that it only names counts as read."""
    if not _watchers or getattr(_busy, "noting", False) or not isinstance(path, str | bytes | os.PathLike):
        return
    _busy.noting = True
    try:
        with suppress(OSError, ValueError):
            file = Path(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100 (a link is known by its own name)
            # Where a user works, unrelated files come and go.
            there = file.is_dir() and file not in (_folders[-1], Path.cwd()) if use == "list" else file.is_file()
            if (there or use in ("read", "write")) and is_users(file) and not _for_a_library(use):
                for opened in _watchers:
                    if use == "write":
                        opened.written.add(file)
                    elif not there:
                        opened.missing.add(file)
                    else:
                        states, state = opened.read.setdefault(file, []), signature(file)
                        if state not in states:
                            states.append(state)
    finally:
        _busy.noting = False


def _for_a_library(use: str) -> bool:
    """Whether a library does this as it is imported, to find a module or to quote a line. Processes differ in that."""
    searchers = ["linecache", "inspect"]
    if use == "list":
        searchers.append("importlib")
    frame = inspect.currentframe()
    while frame and (frame.f_code.co_filename.startswith("<") or is_installed(frame.f_code.co_filename)):
        module = str(frame.f_globals.get("__name__"))
        if module == "icldyn.user_python.script":
            return False
        if module.partition(".")[0] in searchers or frame.f_code.co_name == "<module>":
            return True
        frame = frame.f_back
    return False
