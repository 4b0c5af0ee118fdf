"""Record the files that a user's code reads and writes, so that its results can depend on them.

Two context managers work together. ``reporting`` surrounds each call into the user's code, and ``watching`` surrounds
any longer piece of work. Whatever is opened inside both is recorded. So the files that icldyn itself opens between
those calls are left out.

Python reports each file that it opens to an audit hook. Compiled readers, such as HDF5's, report nothing. But their
Python wrappers pass the path through ``os.fspath``, so that function is replaced while the user's code runs.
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
# How a path was used. "name" means that it was handed to something that does not say what it does with it.
Use = Literal["read", "write", "list", "name"]

_WRITING_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_CREAT
_original_fspath = os.fspath


def signature(file: Path) -> Signature:
    """Describe a file's state so that any write changes the description. A missing file's signature is empty.

    Even a write that is undone shows, because the change time cannot be set back.
    """
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@dataclass
class OpenedFiles:
    """The user's files that some code used. A folder that the code listed counts as read.

    A file that was read with several signatures has changed while the code ran.
    """

    read: dict[Path, list[Signature]] = field(default_factory=dict)  # with each state that the file was found in
    missing: set[Path] = field(default_factory=set)  # files that the code tried to read, and that were not there
    written: set[Path] = field(default_factory=set)


_watchers: list[OpenedFiles] = []  # one for each open ``watching`` block
_code_folders: list[Path] = []  # one for each open ``reporting`` block. If there is none, no user's code is running
_this_thread = threading.local()


@contextmanager
def watching() -> Iterator[OpenedFiles]:
    """Collect the files that any user's code opens during this block."""
    opened = OpenedFiles()
    _watchers.append(opened)
    try:
        yield opened
    finally:
        _watchers.pop()


@contextmanager
def reporting(folder: Path) -> Iterator[None]:
    """Mark a block in which a user's code runs, so that the watchers hear what it opens. The code is in ``folder``."""
    _install_audit_hook()
    previous_fspath = os.fspath
    os.fspath = _reporting_fspath
    _code_folders.append(folder)
    try:
        yield
    finally:
        _code_folders.pop()
        os.fspath = previous_fspath


@cache
def _install_audit_hook() -> None:
    """Install the hook once, since Python cannot remove one."""
    sys.addaudithook(_on_audit_event)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    """Report the path in one of Python's audit events. Python's "Audit events table" lists their arguments."""
    if not _code_folders:
        return
    if event == "open":
        path, flags = arguments[0], arguments[2]
        if _is_users_bytecode(str(path)):
            # Python then reads the source. Cached bytecode would hide an edit that was made within a second.
            raise FileNotFoundError(str(path))
        report_use(path, "write" if flags & _WRITING_FLAGS else "read")
    elif event == "os.rename":
        destination = arguments[1]
        report_use(destination, "write")
    elif event in ("os.listdir", "os.scandir"):
        report_use(arguments[0], "list")
    elif event in ("sqlite3.connect", "ctypes.dlopen"):
        report_use(arguments[0], "name")
    elif event == "subprocess.Popen":
        command = arguments[1]
        for word in command:
            report_use(word, "name")


def _is_users_bytecode(path: str) -> bool:
    return ".cpython-" in path and path.endswith(".pyc") and not is_installed(path)


def _reporting_fspath(path: Any) -> Any:
    """Do what ``os.fspath`` does, and report the path unless it is Python code, which the audit hook covers."""
    plain = _original_fspath(path)
    if _code_folders and isinstance(plain, str) and not plain.endswith((".py", ".pyc")):
        report_use(plain, "name")
    return plain


def report_use(path: Any, use: Use) -> None:
    """Tell the watchers how the running code used a path. An existing file that it only names counts as read."""
    is_reporting_already = getattr(_this_thread, "is_reporting", False)  # looking at a path calls os.fspath again
    if not _watchers or is_reporting_already or not isinstance(path, str | bytes | os.PathLike):
        return
    _this_thread.is_reporting = True
    try:
        with suppress(OSError, ValueError):
            file = Path(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100 (a link is known by its own name)
            _record(file, use)
    finally:
        _this_thread.is_reporting = False


def _record(file: Path, use: Use) -> None:
    """Add a file to every watcher's record, if it is the user's and the user's code asked for it."""
    is_present = _is_folder_of_inputs(file) if use == "list" else file.is_file()
    was_opened = use in ("read", "write")
    if not (is_present or was_opened) or not is_users(file) or _is_librarys_own_use(use):
        return
    for opened in _watchers:
        if use == "write":
            opened.written.add(file)
        elif not is_present:
            opened.missing.add(file)
        else:
            states = opened.read.setdefault(file, [])
            state = signature(file)
            if state not in states:
                states.append(state)


def _is_folder_of_inputs(folder: Path) -> bool:
    """Tell whether a folder's listing counts as an input.

    The code's own folder and the working folder do not count, because unrelated files come and go there.
    """
    return folder.is_dir() and folder not in (_code_folders[-1], Path.cwd())


def _is_librarys_own_use(use: Use) -> bool:
    """Tell whether a library is using the path for itself: as it is imported, to find a module, or to quote a line.

    Such uses differ from one process to the next, so a result must not depend on them. The call stack is searched from
    here outwards, as far as the user's code or the ``Script`` that runs it.
    """
    searchers = ["linecache", "inspect"]
    if use == "list":
        searchers.append("importlib")
    frame = inspect.currentframe()
    while frame and (frame.f_code.co_filename.startswith("<") or is_installed(frame.f_code.co_filename)):
        module = str(frame.f_globals.get("__name__"))
        if module == "icldyn.user_python.script":
            return False
        is_being_imported = frame.f_code.co_name == "<module>"
        if is_being_imported or module.partition(".")[0] in searchers:
            return True
        frame = frame.f_back
    return False
