"""A user's Python file and all that it reads: their hashes for a key, and their content for a record.

A key covers what the file read when it was tried. A job may read more, such as a file for one seed. Its record lists
that too, and holds only while those files are unchanged.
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

from icldyn.errors import InputError
from icldyn.store.atomic import write_bytes
from icldyn.store.code import tree_hash
from icldyn.store.hashes import hash_value
from icldyn.store.model_files import content_hash
from icldyn.store.records import Record
from icldyn.store.task import Facts
from icldyn.user_python.opened import Opened, Signature, signature, watching
from icldyn.user_python.places import is_users

T = TypeVar("T")
MOST_KEPT_BYTES = 256_000  # of data files, in one record
UNKNOWN = "changed as it was read"  # no file has this hash, so the task is computed again


@dataclass(frozen=True)
class Dependencies:
    """``hashes`` has the file first. A name is relative to the file's folder, unless it lies outside the project."""

    file: Path
    hashes: dict[str, str]
    outputs: frozenset[Path]  # what the code writes

    @property
    def version(self) -> str:
        """It ignores comments, docstrings, layout and where the project lies."""
        (_, main), *others = self.hashes.items()
        return hash_value([main, dict(others)])

    @property
    def options(self) -> dict[str, Any]:
        """Of a task that runs the file."""
        return {"file": str(self.file), "opened": self.hashes, "written": sorted(map(str, self.outputs))}


def tried(file: Path, trial: Callable[[], T], settings: Iterable[Any] = ()) -> tuple[T, Dependencies]:
    """The answer of a trial that runs the file, and what it read.

    If it touches more than Python's sources, it is made twice. What changes meanwhile is the code's own output,
    whichever program wrote it, and a cache that the first trial filled is an input, as in every later run.
    """
    with watching() as opened:
        answer = trial()
    inputs, outputs = _inputs(file, opened, settings), set[Path]()
    if opened.written or any(path.suffix != ".py" for path in inputs):
        first, before = opened, {path: signature(path) for path in inputs}
        with watching() as opened:
            answer = trial()
        inputs = _inputs(file, opened, settings)
        changed = {path for path in inputs if path.suffix != ".py" and not _held_still(path, opened, before)}
        outputs = changed | opened.written | (first.written - opened.read.keys())
    folder = file.resolve().parent
    hashes = {_name(path, folder): _hash(path) for path in inputs if path not in outputs}
    return answer, Dependencies(file, hashes, frozenset(outputs))


def _inputs(file: Path, opened: Opened, settings: Iterable[Any] = ()) -> list[Path]:
    """With any file that the code or its ``settings`` spell out, which a compiled reader may open unseen."""
    folder, read = file.resolve().parent, [file.resolve(), *filter(Path.exists, opened.read), *sorted(opened.missing)]
    texts = [*settings, *(text for source in read if (tree := _tree(source)) for text in _constants(tree))]
    named = [_absolute(start / text) for text in texts if isinstance(text, str) for start in (folder, Path.cwd())]
    return list(dict.fromkeys([*read, *(path for path in named if _is_file(path) and is_users(path))]))


def _held_still(path: Path, opened: Opened, before: dict[Path, Signature]) -> bool:
    return len({signature(path), *opened.read.get(path, ()), *([before[path]] if path in before else ())}) == 1


@contextmanager
def recording(options: dict[str, Any], facts: Facts, with_data: bool) -> Iterator[None]:
    """Add to ``facts`` what the block read, which must be what the task was planned with.

    A module may be edited once it is loaded, as it may well be in a long training.
    """
    file, hashes = Path(options["file"]), dict(options["opened"])
    folder = file.resolve().parent
    planned = {_absolute(folder / name): known for name, known in hashes.items()}
    before, sources = {path: signature(path) for path in planned}, _sources(folder, hashes)
    if changed := changed_file(hashes, file):
        raise InputError(f"{changed} changed after the run began; run the workflow again")
    with watching() as opened:
        yield
    outputs = opened.written | set(map(Path, options["written"]))
    for path in planned.keys() - outputs:
        as_planned = path.is_dir() or opened.read.get(path, [before[path]]) == [before[path]]
        if not as_planned or (path.suffix != ".py" and _hash(path) != planned[path]):
            raise InputError(f"{path} changed while {file} was running; run the workflow again")
    further = (path for path in _inputs(file, opened) if path not in planned and path not in outputs)
    hashes |= {_name(path, folder): _hash(path) if _held_still(path, opened, {}) else UNKNOWN for path in further}
    sources |= _sources(folder, hashes.keys() - options["opened"].keys())
    facts |= {"file": file.resolve().name, "opened": hashes, "sources": sources}
    if with_data:
        data = _small_files(folder, [name for name in hashes if name not in sources and (folder / name).is_file()])
        facts["replay"] = {"folder": str(folder), "cwd": str(Path.cwd()), "data": data}


def _sources(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: decode_source((folder / name).read_bytes()) for name in sorted(names) if _tree(folder / name)}


def changed_file(hashes: dict[str, str], file: Path) -> Path | None:
    """The first of a user's file's dependencies that is not as it was. The file itself may have been renamed."""
    paths = [file, *(_absolute(file.resolve().parent / name) for name in list(hashes)[1:])]
    return next((path for path, known in zip(paths, hashes.values(), strict=False) if _hash(path) != known), None)


def outdated_by(record: Record, options: dict[str, Any]) -> Path | None:
    """A file that the recorded task read, and that has changed."""
    return changed_file(record["facts"].get("opened", {}), Path(options["file"])) if "opened" in options else None


@contextmanager
def replaying(facts: Facts) -> Iterator[Path]:
    """The recorded file, in a copy of its project, which is the working folder meanwhile."""
    replay = {"folder": "/", "cwd": "/", "data": {}} | facts.get("replay", {})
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
                if not (link := copy_of(str(source))).exists():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(source)
        (cwd := copy_of(replay["cwd"])).mkdir(parents=True, exist_ok=True)
        with chdir(cwd):
            yield copy_of(replay["folder"], facts["file"])


def _small_files(folder: Path, names: list[str]) -> dict[str, str]:
    """Results are passed on, so nothing hidden, or from outside the project, goes into them."""
    kept, room = {}, MOST_KEPT_BYTES
    for name in names:
        private = Path(name).is_absolute() or any(part.startswith(".") and part != ".." for part in Path(name).parts)
        if not private and (size := (folder / name).stat().st_size) <= room:
            kept[name], room = base64.b64encode((folder / name).read_bytes()).decode(), room - size
    return kept


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link is known by its own name)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path's raises on text that is too long for a name)


def _name(path: Path, folder: Path) -> str:
    inside = path.is_relative_to(folder) or path.is_relative_to(Path.cwd())
    return os.path.relpath(path, folder) if inside else str(path)


def _hash(path: Path) -> str:
    """Of a folder, that of the names in it. Nothing, for what is not there."""
    if path.is_dir():
        return hash_value(sorted(entry.name for entry in path.iterdir() if not entry.name.startswith((".", "__py"))))
    return _hash_of(path.absolute(), signature(path)) if path.is_file() else ""


@cache
def _hash_of(path: Path, _: Signature) -> str:
    return tree_hash(tree) if (tree := _tree(path)) else content_hash(path)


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
