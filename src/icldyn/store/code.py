"""Hashes of code that ignore comments, docstrings and layout."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from icldyn.locations import PACKAGE
from icldyn.store.hashes import hash_value


def code_hashes(modules: Iterable[str]) -> dict[str, str]:
    """A hash of each of these modules and of every module of this package that they import, at any depth."""
    found: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found[module], imports = _scan(module)
            waiting += imports
    return dict(sorted(found.items()))


def code_version(modules: Iterable[str]) -> str:
    return hash_value(code_hashes(modules))


def module_hash(module: str) -> str | None:
    """The hash of one installed module, or None if there is no such module."""
    return _scan(module)[0] if _path(module).exists() else None


def _path(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@cache
def _scan(module: str) -> tuple[str, list[str]]:
    hashed, imports = scan(_path(module).read_bytes())
    return hashed, [name for name in imports if name.startswith("icldyn.") and _path(name).exists()]


def scan(source: str | bytes) -> tuple[str, list[str]]:
    """The hash of some code, and every name in it that could be an imported module."""
    tree = ast.parse(source)
    return hash_value(_plain(tree))[:16], list(_imported(tree))


def _imported(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names)


def _plain(node: Any) -> Any:
    """A syntax tree as JSON. Empty fields are left out, because each Python version adds some."""
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if isinstance(node, ast.AST):
        fields = {name: _plain(value) for name, value in ast.iter_fields(node)}
        return [type(node).__name__, {name: value for name, value in fields.items() if value not in (None, [])}]
    if isinstance(node, list):
        return [_plain(item) for item in node if not _is_docstring(item)]
    return node


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
