"""Hashes of the code that can change a stage's numbers."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from icldyn.locations import PACKAGE
from icldyn.store.hashes import hash_value

# These report, or store without loss, so no key covers them.
PLUMBING = frozenset(
    f"icldyn.{module}"
    for module in (
        *("arrays", "cuda_faults", "errors", "hardware", "locations", "progress"),
        *("store.atomic", "store.code", "store.hashes", "store.records", "store.task", "store.user_code"),
        *("store.formats.hdf5", "store.formats.weights"),
    )
)
# What is passed to these is only ever shown to a user.
MESSENGERS = ("InputError", "Progress", "TrainingStopped", "_require", "_tell", "progress")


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


def stage_code(stage: str) -> str:
    """The installed version of a stage that imports nothing by name."""
    return code_version([f"icldyn.stages.{stage}"])


def changed_modules(recorded: dict[str, str]) -> list[str]:
    """Those that are installed with other code than a record names, or not at all."""
    keyed = {module: hashed for module, hashed in recorded.items() if module not in PLUMBING}
    return [module for module, hashed in keyed.items() if not _path(module).exists() or _scan(module)[0] != hashed]


def _path(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@cache
def _scan(module: str) -> tuple[str, list[str]]:
    hashed, imports = scan(_Silenced().visit(ast.parse(_path(module).read_bytes())))
    ours = [name for name in imports if name.startswith("icldyn.") and name not in PLUMBING]
    return hashed, [name for name in ours if _path(name).exists()]


def scan(tree: ast.AST) -> tuple[str, list[str]]:
    """A hash that ignores comments, docstrings and layout, and every name that could be an imported module."""
    return hash_value(_plain(tree))[:16], list(_imported(tree))


class _Silenced(ast.NodeTransformer):
    """Takes out logging, progress and the wording of errors."""

    def visit_Import(self, node: ast.Import) -> ast.AST | None:
        return None if ast.unparse(node) == "import logging" else node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module in PLUMBING else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        return None if _callee(node.value) == "logging.getLogger" else self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if _callee(node.value).startswith("log.") else self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise(node.exc.func if isinstance(node.exc, ast.Call) else node.exc, None)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return node.func if _callee(node).rpartition(".")[2] in MESSENGERS else self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        words_an_error = isinstance(node.returns, ast.Name) and node.returns.id in MESSENGERS
        return None if words_an_error else self.generic_visit(node)


def _callee(node: ast.AST) -> str:
    """``f`` or ``a.f`` for a call of that, and otherwise nothing."""
    match node:
        case ast.Call(ast.Name(name)):
            return name
        case ast.Call(ast.Attribute(ast.Name(owner), name)):
            return f"{owner}.{name}"
    return ""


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
