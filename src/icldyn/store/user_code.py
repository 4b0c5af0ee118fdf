"""The text of a user's Python file and its helpers, and their hash."""

import ast
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.store.code import scan
from icldyn.store.hashes import hash_value


def sources(file: Path) -> dict[str, str]:
    """The text of the file and then of every module in its folder that it imports, at any depth, by relative path."""
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    found: dict[str, str] = {}
    waiting = [file.name]
    while waiting:
        if (name := waiting.pop()) not in found and (file.parent / name).is_file():
            try:
                found[name] = (file.parent / name).read_text(encoding="utf-8-sig")
                imports = scan(ast.parse(found[name]))[1]
            except (SyntaxError, ValueError) as error:
                raise InputError(f"{file.parent / name} is not valid Python in UTF-8: {error}") from error
            package = "".join(f"{part}/" for part in Path(name).parent.parts)  # for relative imports
            stems = [start + module.replace(".", "/") for module in imports for start in {"", package}]
            waiting += [stem + end for stem in stems for end in (".py", "/__init__.py")]
    return found


def version(texts: dict[str, str]) -> str:
    """It ignores comments, docstrings, layout and where the file lies."""
    (_, main), *helpers = texts.items()
    return hash_value([scan(ast.parse(main))[0], {name: scan(ast.parse(text))[0] for name, text in helpers}])


def recorded(file: Path, planned: str) -> dict[str, Any]:
    """What a record says of the file, which must still have the version that its task was planned with."""
    if version(texts := sources(file)) != planned:
        raise InputError(f"{file} changed after the run began; run the workflow again")
    return {"file": file.name, "sources": texts}
