"""Tracking a user's Python file, and every file that it reads, so that an edit to any of them makes results stale.

A user's file defines a system, a forecaster or a family of equations. Three things catch a change:

1. As the workflow starts, it runs a short *trial* of the code, and watches which files are opened. A hash of those
   files goes into the result's settings, as ``definition``, and so into the key.
2. A job is watched too, since it may read more than the trial did, such as a file for one seed. Those files go into
   the record, and the cached result is used only while they are unchanged.
3. Watching can miss an input. So the record also has a hash of the numbers that the trial gave, and the cached result
   is used only while the trial gives the same numbers.
"""

import ast
import base64
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from icldyn.errors import InputError
from icldyn.store.code import tree_hash
from icldyn.store.hashes import hash_value
from icldyn.store.model_files import content_hash
from icldyn.store.records import Facts
from icldyn.store.seals import Record
from icldyn.user_python.opened import OpenedFiles, Signature, signature, watching
from icldyn.user_python.places import is_users

T = TypeVar("T")
MOST_KEPT_BYTES = 256_000  # the most bytes of data files that one record holds copies of
# Recorded in place of a hash, for a file that changed while a job read it. No file has this hash, so the result is
# computed again.
UNKNOWN_HASH = "changed as it was read"


@dataclass(frozen=True)
class UsersCode:
    """A user's file, with what its trial read, wrote and computed.

    ``hashes`` has the hash of the file itself first, and then of each file that it read. A file in the project is
    named relative to the folder of the user's file, and any other by its absolute path.
    """

    file: Path
    hashes: dict[str, str]
    outputs: frozenset[Path]  # the files that the code writes
    trial_hash: str  # a hash of the numbers that the trial gave
    replayable: bool  # whether records hold copies of its data files, so that the deep audit can run it again

    @property
    def version(self) -> str:
        """A hash of the file and all that it read. Comments, layout and the project's location do not affect it."""
        (_, own_hash), *other_files = self.hashes.items()
        return hash_value([own_hash, dict(other_files)])


def hash_numbers(*arrays: Any) -> str:
    """Hash arrays to six significant digits, so that another processor's rounding does not change the hash."""
    return hash_value([f"{number:.5e}" for array in arrays for number in np.ravel(array).tolist()])


def run_trial(
    file: Path, trial: Callable[[], tuple[T, str]], settings: Iterable[Any] = (), replayable: bool = True
) -> tuple[T, UsersCode]:
    """Run the trial of a user's file, and find out which files it reads and writes.

    ``trial`` runs the user's code, and returns an answer of any kind and a hash of its numbers. This function returns
    that answer, and the ``UsersCode``. Any text among the ``settings`` that names a file counts as an input too.

    If the code writes a file, or reads any but Python sources, the trial runs twice. A file that changes meanwhile is
    an output of the code, whichever program wrote it. A cache that the first trial filled and the second trial read is
    an input, as it will be in every later workflow run.
    """
    with watching() as opened:
        answer, trial_hash = trial()
    inputs = _inputs(file, opened, settings)
    outputs: set[Path] = set()
    if opened.written or any(path.suffix != ".py" for path in inputs):
        first_written = opened.written
        before = {path: signature(path) for path in inputs}
        with watching() as opened:
            answer, trial_hash = trial()
        inputs = _inputs(file, opened, settings)
        changed = {path for path in inputs if path.suffix != ".py" and not _is_unchanged(path, opened, before)}
        outputs = changed | opened.written | (first_written - opened.read.keys())
    folder = file.resolve().parent
    hashes = {_recorded_name(path, folder): hash_input(path) for path in inputs if path not in outputs}
    return answer, UsersCode(file, hashes, frozenset(outputs), trial_hash, replayable)


def _inputs(file: Path, opened: OpenedFiles, settings: Iterable[Any] = ()) -> list[Path]:
    """List the user's file, the files that it read or failed to find, and the files that it may have read unseen.

    A compiled library can open a file without Python noticing. So any string in the code or in its ``settings`` that
    names one of the user's files counts as an input.
    """
    read = [file.resolve(), *filter(Path.exists, opened.read), *sorted(opened.missing)]
    values = list(settings)
    for path in read:
        if tree := _syntax_tree(path):
            values += _constants(tree)
    strings = [value for value in values if isinstance(value, str)]
    folders = (file.resolve().parent, Path.cwd())
    candidates = [absolute_path(folder / string) for string in strings for folder in folders]
    named = [path for path in candidates if _is_file(path) and is_users(path)]
    return list(dict.fromkeys([*read, *named]))


def _is_unchanged(path: Path, opened: OpenedFiles, before: dict[Path, Signature]) -> bool:
    """Whether a file is now as it was each time that it was read, and as ``before`` has it, if at all."""
    now = signature(path)
    return before.get(path, now) == now and all(state == now for state in opened.read.get(path, ()))


@contextmanager
def recording(code: UsersCode | None) -> Iterator[Facts]:
    """Watch a block that runs a user's code, and stop if the block did not read the same contents as the trial.

    Yields an empty dictionary. When the block ends, that is filled with these facts for the result's record:

    file
        The name of the user's file.
    opened
        The hash of each file that the trial or the block read.
    sources
        The text of the Python files among those.
    gave
        The hash of the trial's numbers.
    replay
        If the code is replayable: the file's ``folder``, the ``cwd``, and copies of small ``data`` files.
    """
    facts: Facts = {}
    if code is None:
        yield facts
        return
    folder = code.file.resolve().parent
    trial_inputs = {absolute_path(folder / name): expected for name, expected in code.hashes.items()}
    before = {path: signature(path) for path in trial_inputs}
    sources = _source_texts(folder, code.hashes)
    if changed := changed_file(code.hashes, code.file):
        raise InputError(f"{changed} changed after the workflow started; run the workflow again")

    with watching() as opened:
        yield facts

    outputs = opened.written | code.outputs
    for path in trial_inputs.keys() - outputs:
        if _changed_during_job(path, opened, before[path], trial_inputs[path]):
            raise InputError(f"{path} changed while {code.file} was running; run the workflow again")
    hashes = dict(code.hashes)
    for path in _inputs(code.file, opened):
        if path not in trial_inputs and path not in outputs:
            is_unchanged = _is_unchanged(path, opened, before={})
            hashes[_recorded_name(path, folder)] = hash_input(path) if is_unchanged else UNKNOWN_HASH
    sources |= _source_texts(folder, hashes.keys() - code.hashes.keys())
    facts |= {"file": code.file.resolve().name, "opened": hashes, "sources": sources, "gave": code.trial_hash}
    if code.replayable:
        data_files = [name for name in hashes if name not in sources and (folder / name).is_file()]
        facts["replay"] = {"folder": str(folder), "cwd": str(Path.cwd()), "data": _encode_data(folder, data_files)}


def _changed_during_job(path: Path, opened: OpenedFiles, before: Signature, expected_hash: str) -> bool:
    """Whether a job may have read one of the trial's inputs with other contents than the trial did.

    A Python module may be edited once the job has loaded it, as may well happen during a long training. Any other
    file must still be unchanged when the job ends.
    """
    states_read = opened.read.get(path, [before])
    if not path.is_dir() and states_read != [before]:
        return True
    return path.suffix != ".py" and hash_input(path) != expected_hash


def _source_texts(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Read the Python sources among these files."""
    return {name: decode_source((folder / name).read_bytes()) for name in sorted(names) if _syntax_tree(folder / name)}


def _encode_data(folder: Path, names: list[str]) -> dict[str, str]:
    """Encode in base64 the data files that fit in a record.

    Results are shared with others, so hidden files and files outside the project are left out.
    """
    encoded = {}
    room = MOST_KEPT_BYTES
    for name in names:
        is_outside = Path(name).is_absolute()
        is_hidden = any(part.startswith(".") and part != ".." for part in Path(name).parts)
        size = (folder / name).stat().st_size
        if not is_outside and not is_hidden and size <= room:
            encoded[name] = base64.b64encode((folder / name).read_bytes()).decode()
            room -= size
    return encoded


def changed_file(hashes: dict[str, str], file: Path) -> Path | None:
    """Find the first file that no longer has its hash in ``hashes``. Returns None if none has changed.

    The first hash is compared with ``file``, whatever its name, so the user's file may have been renamed.
    """
    folder = file.resolve().parent
    paths = [file, *(absolute_path(folder / name) for name in list(hashes)[1:])]
    for path, expected in zip(paths, hashes.values(), strict=False):
        if hash_input(path) != expected:
            return path
    return None


def outdated_by(record: Record, code: UsersCode | None) -> str:
    """Describe a change to the user's code that makes a result stale although its key is the same, or give ""."""
    if code is None:
        return ""
    facts = record["facts"]
    if file := changed_file(facts.get("opened", {}), code.file):
        return f"{file} has the hash {hash_input(file)}"
    if "gave" in facts and facts["gave"] != code.trial_hash:
        return f"the trial gives {code.trial_hash}"
    return ""


def absolute_path(path: Path) -> Path:
    """Make a path absolute. Unlike ``Path.resolve``, this keeps the name of a symbolic link."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _is_file(path: Path) -> bool:
    """Unlike ``Path.is_file``, this does not raise on a string that is too long to be a file's name."""
    return os.path.isfile(path)  # noqa: PTH113


def _recorded_name(path: Path, folder: Path) -> str:
    """Name a file relative to ``folder`` if it is in the project, which is that folder and the working folder."""
    is_in_project = path.is_relative_to(folder) or path.is_relative_to(Path.cwd())
    return os.path.relpath(path, folder) if is_in_project else str(path)


def hash_input(path: Path) -> str:
    """Hash a Python file's syntax tree, another file's bytes, or the names in a folder. A missing path gives ""."""
    if path.is_dir():
        return hash_value(sorted(entry.name for entry in path.iterdir() if not entry.name.startswith((".", "__py"))))
    return _hash_file(path.absolute(), signature(path)) if path.is_file() else ""


@cache
def _hash_file(path: Path, _: Signature) -> str:
    """The file's signature is an argument only so that a changed file is hashed again."""
    tree = _syntax_tree(path)
    return tree_hash(tree) if tree else content_hash(path)


def _syntax_tree(path: Path) -> ast.Module | None:
    """Parse a Python source. Returns None for any other file, and for one that cannot be parsed."""
    with suppress(SyntaxError, ValueError, OSError):
        return ast.parse(path.read_bytes()) if path.suffix == ".py" else None
    return None


def _constants(node: ast.AST) -> Iterator[Any]:
    """List the literal values in a syntax tree, apart from those under ``if __name__ == "__main__"``."""
    if isinstance(node, ast.Constant):
        yield node.value
    elif not (isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)):
        for child in ast.iter_child_nodes(node):
            yield from _constants(child)
