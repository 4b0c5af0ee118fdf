"""A user's Python file and all that it reads: their hashes for a key, and their content for a record.

A key covers what the file read when it was tried. A job may read more, such as a file for one seed. Its record lists
that too, and holds only while those files are unchanged. No watch sees everything, so a record also holds only while
the trial gives the same numbers.
"""

import ast
import base64
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from icldyn.errors import InputError
from icldyn.store.atomic import write_bytes
from icldyn.store.code import tree_hash
from icldyn.store.hashes import hash_value
from icldyn.store.model_files import content_hash
from icldyn.store.records import Facts
from icldyn.store.seals import Record
from icldyn.user_python.opened import Opened, Signature, signature, watching
from icldyn.user_python.places import is_users

T = TypeVar("T")
MOST_KEPT_BYTES = 256_000  # of data files, in one record
UNKNOWN = "changed as it was read"  # no file has this hash, so the result is computed again


@dataclass(frozen=True)
class UsersCode:
    """A user's file, as its trial found it.

    ``hashes`` has the file first, and then all that it read. A name is relative to the file's folder, unless it lies
    outside the project.
    """

    file: Path
    hashes: dict[str, str]
    outputs: frozenset[Path]  # what the code writes
    gave: str  # a hash of the trial's numbers
    replayable: bool  # its records keep its data files, for the deep audit

    @property
    def version(self) -> str:
        """A hash that ignores comments, docstrings, layout and where the project lies."""
        (_, main), *others = self.hashes.items()
        return hash_value([main, dict(others)])


def hash_numbers(*arrays: Any) -> str:
    """Hash arrays to six significant digits, so that another processor's rounding does not show."""
    return hash_value([f"{number:.5e}" for array in arrays for number in np.ravel(array).tolist()])


def tried(
    file: Path, trial: Callable[[], tuple[T, str]], settings: Iterable[Any] = (), replayable: bool = True
) -> tuple[T, UsersCode]:
    """Make a trial that runs the file, and see what it reads. The trial gives its answer and a hash of its numbers.

    If it touches more than Python's sources, it is made twice. What changes meanwhile is the code's own output,
    whichever program wrote it, and a cache that the first trial filled is an input, as in every later run.
    """
    with watching() as opened:
        answer, gave = trial()
    inputs, outputs = _inputs(file, opened, settings), set[Path]()
    if opened.written or any(path.suffix != ".py" for path in inputs):
        first, before = opened, {path: signature(path) for path in inputs}
        with watching() as opened:
            answer, gave = trial()
        inputs = _inputs(file, opened, settings)
        changed = {path for path in inputs if path.suffix != ".py" and not _held_still(path, opened, before)}
        outputs = changed | opened.written | (first.written - opened.read.keys())
    folder = file.resolve().parent
    hashes = {_name(path, folder): _hash(path) for path in inputs if path not in outputs}
    return answer, UsersCode(file, hashes, frozenset(outputs), gave, replayable)


def _inputs(file: Path, opened: Opened, settings: Iterable[Any] = ()) -> list[Path]:
    """List what the code read, and any file that it or its ``settings`` name: a compiled reader may open it unseen."""
    folder = file.resolve().parent
    read = [file.resolve(), *filter(Path.exists, opened.read), *sorted(opened.missing)]
    trees = filter(None, map(_tree, read))
    texts = [*settings, *(text for tree in trees for text in _constants(tree))]
    named = [_absolute(start / text) for text in texts if isinstance(text, str) for start in (folder, Path.cwd())]
    return list(dict.fromkeys([*read, *(path for path in named if _is_file(path) and is_users(path))]))


def _held_still(path: Path, opened: Opened, before: dict[Path, Signature]) -> bool:
    """Whether a file is as it was ``before``, and at each time that it was read."""
    now = signature(path)
    return before.get(path, now) == now and all(state == now for state in opened.read.get(path, ()))


@contextmanager
def recording(code: UsersCode | None) -> Iterator[Facts]:
    """Yield facts, which are filled with what the block read once it has ended. That must be what the trial read.

    A module may be edited once it is loaded, as it may well be in a long training.
    """
    if code is None:
        yield {}
        return
    file, hashes, facts = code.file, dict(code.hashes), Facts()
    folder = file.resolve().parent
    expected = {_absolute(folder / name): known for name, known in hashes.items()}
    before = {path: signature(path) for path in expected}
    sources = _sources(folder, hashes)
    if changed := changed_file(hashes, file):
        raise InputError(f"{changed} changed after the run began; run the workflow again")
    with watching() as opened:
        yield facts
    outputs = opened.written | code.outputs
    for path in expected.keys() - outputs:
        held_still = path.is_dir() or opened.read.get(path, [before[path]]) == [before[path]]
        if not held_still or (path.suffix != ".py" and _hash(path) != expected[path]):
            raise InputError(f"{path} changed while {file} was running; run the workflow again")
    further = (path for path in _inputs(file, opened) if path not in expected and path not in outputs)
    hashes |= {_name(path, folder): _hash(path) if _held_still(path, opened, {}) else UNKNOWN for path in further}
    sources |= _sources(folder, hashes.keys() - code.hashes.keys())
    facts |= {"file": file.resolve().name, "opened": hashes, "sources": sources, "gave": code.gave}
    if code.replayable:
        data = _small_files(folder, [name for name in hashes if name not in sources and (folder / name).is_file()])
        facts["replay"] = {"folder": str(folder), "cwd": str(Path.cwd()), "data": data}


def _sources(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: decode_source((folder / name).read_bytes()) for name in sorted(names) if _tree(folder / name)}


def changed_file(hashes: dict[str, str], file: Path) -> Path | None:
    """Find the first file that has lost its hash. The first hash is that of ``file``, which may have been renamed."""
    paths = [file, *(_absolute(file.resolve().parent / name) for name in list(hashes)[1:])]
    return next((path for path, known in zip(paths, hashes.values(), strict=False) if _hash(path) != known), None)


def outdated_by(record: Record, code: UsersCode | None) -> str:
    """Say what has changed since the record was made that its key does not show. Empty if nothing has."""
    facts = record["facts"]
    if code is None:
        return ""
    if file := changed_file(facts.get("opened", {}), code.file):
        return f"{file} has the hash {_hash(file)}"
    return "" if facts.get("gave", code.gave) == code.gave else f"the trial gives {code.gave}"


@contextmanager
def replaying(facts: Facts) -> Iterator[Path]:
    """Yield the recorded file, in its project, which is the working folder meanwhile.

    If the project has changed or is not here, a copy is made from the record. That lacks what no watch could see.
    """
    replay = {"folder": "/", "cwd": "/", "data": {}} | facts.get("replay", {})
    original = Path(replay["folder"], facts["file"])
    if "opened" in facts and Path(replay["cwd"]).is_dir() and not changed_file(facts["opened"], original):
        with chdir(replay["cwd"]):
            yield original
        return
    contents = {name: text.encode() for name, text in facts["sources"].items()}
    contents |= {name: base64.b64decode(data) for name, data in replay["data"].items()}
    with TemporaryDirectory() as scratch:

        def copy_of(*parts: str) -> Path:
            return Path(scratch, *_absolute(Path("/", *parts)).parts[1:])  # no name leads out of it

        for name, content in contents.items():
            write_bytes(copy_of(replay["folder"], name), content)
        for name, known in sorted(facts.get("opened", {}).items(), reverse=True):  # a folder after its files
            original, copy = _absolute(Path(replay["folder"], name)), copy_of(replay["folder"], name)
            if name in contents or _hash(copy) == known:
                continue
            if _hash(original) != known:
                raise InputError(f"it read {original}, which its record does not hold, and which is missing or changed")
            for source in original.iterdir() if original.is_dir() else [original]:
                link = copy_of(str(source))
                if not link.exists():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(source)
        cwd = copy_of(replay["cwd"])
        cwd.mkdir(parents=True, exist_ok=True)
        with chdir(cwd):
            yield copy_of(replay["folder"], facts["file"])


def _small_files(folder: Path, names: list[str]) -> dict[str, str]:
    """Encode the data files that fit in a record. Results are passed on, so hidden and outside files stay out."""
    kept, room = {}, MOST_KEPT_BYTES
    for name in names:
        private = Path(name).is_absolute() or any(part.startswith(".") and part != ".." for part in Path(name).parts)
        size = (folder / name).stat().st_size
        if not private and size <= room:
            kept[name] = base64.b64encode((folder / name).read_bytes()).decode()
            room -= size
    return kept


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link is known by its own name)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path's raises on text that is too long for a name)


def _name(path: Path, folder: Path) -> str:
    inside = path.is_relative_to(folder) or path.is_relative_to(Path.cwd())
    return os.path.relpath(path, folder) if inside else str(path)


def _hash(path: Path) -> str:
    """Hash a file, or the names in a folder. What is not there has an empty hash."""
    if path.is_dir():
        return hash_value(sorted(entry.name for entry in path.iterdir() if not entry.name.startswith((".", "__py"))))
    return _hash_of(path.absolute(), signature(path)) if path.is_file() else ""


@cache
def _hash_of(path: Path, _: Signature) -> str:
    tree = _tree(path)
    return tree_hash(tree) if tree else content_hash(path)


def _tree(path: Path) -> ast.Module | None:
    with suppress(SyntaxError, ValueError, OSError):
        return ast.parse(path.read_bytes()) if path.suffix == ".py" else None
    return None


def _constants(node: ast.AST) -> Iterator[Any]:
    if isinstance(node, ast.Constant):
        yield node.value
    elif not (isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)):
        for child in ast.iter_child_nodes(node):
            yield from _constants(child)
