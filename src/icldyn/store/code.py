"""Hashes of the code that can change a stage's numbers: its script, and all that the script imports."""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source, resolve_name
from pathlib import Path
from typing import Any

from icldyn.locations import PACKAGE, SCRIPTS
from icldyn.store.atomic import write_text
from icldyn.store.hashes import hash_value

# No number passes through these but as a file's bytes or a hash, so no key covers them.
PLUMBING = frozenset(
    {
        "icldyn",
        "icldyn.cluster.check_device",
        "icldyn.cuda_faults",
        "icldyn.errors",
        "icldyn.hub",
        "icldyn.locations",
        "icldyn.messages",
        "icldyn.progress",
        "icldyn.store.atomic",
        "icldyn.store.code",
        "icldyn.store.hashes",
        "icldyn.store.job",
        "icldyn.store.records",
        "icldyn.store.user_code",
        "icldyn.store.weights",
    }
)
_MESSENGERS = ("icldyn.errors", "icldyn.progress")  # what is passed to their classes is only ever shown
_SCANNER = Path(__file__).read_bytes()
_LOG_LEVELS = ("debug", "info", "warning", "error", "exception")


def script_module(stage: str) -> str:
    """The name under which a stage's script is hashed."""
    return f"scripts.{stage}"


def all_scripts() -> list[str]:
    return [script_module(file.stem) for file in SCRIPTS.glob("[a-z]*.py")]


def code_hashes(modules: Iterable[str]) -> dict[str, str]:
    """Hash these modules, and every module of this package that importing them runs. Empty ones are left out."""
    found: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in found:
            found[module], imports = _scan(module)
            waiting += imports
    return {module: hashed for module, hashed in sorted(found.items()) if hashed}


def code_version(modules: Iterable[str]) -> str:
    return hash_value(code_hashes(modules))


def changed_modules(recorded: dict[str, str]) -> list[str]:
    """List those that are installed with other code than a record names, or not at all."""
    return [module for module, hashed in recorded.items() if not _exists(module) or _scan(module)[0] != hashed]


def reread_code() -> None:
    """Forget the hashes that this process has taken, so that a later edit shows."""
    _scan.cache_clear()
    _exists.cache_clear()


def module_file(module: str) -> Path:
    top, *parts = module.split(".")
    stem = (SCRIPTS if top == "scripts" else PACKAGE).joinpath(*parts)
    return stem / "__init__.py" if (stem / "__init__.py").exists() else stem.with_suffix(".py")


def tree_hash(tree: ast.AST) -> str:
    """It ignores comments, docstrings and layout."""
    return hash_value(_plain(tree))[:16]


@cache
def _scan(module: str) -> tuple[str, list[str]]:
    """The module's hash, and the modules that importing it runs: its package too.

    Parsing would take much of a short job's time, so the answer is noted beside the bytecode, under the text's hash.
    """
    file = module_file(module)
    source = file.read_bytes()
    note = Path(cache_from_source(str(file))).with_suffix(".json")
    text = hashlib.sha256(_SCANNER + source).hexdigest()
    try:
        hashed, names = json.loads(note.read_bytes())[text]
    except (OSError, ValueError, KeyError):
        hashed, names = _parse(source, module, file.name == "__init__.py")
        with suppress(OSError):
            write_text(note, json.dumps({text: [hashed, names]}))
    return hashed, [name for name in names if _exists(name)]


@cache
def _exists(module: str) -> bool:
    return module_file(module).exists()


def _parse(source: bytes, module: str, is_package: bool) -> tuple[str, list[str]]:
    """Hash a module's text, and name what it may import. A module with only a docstring has no hash."""
    tree = ast.parse(source)
    tree = _Silenced(tree).visit(tree)
    parent = module.rpartition(".")[0]
    names = {parent, *_imported(tree, module if is_package else parent)} - PLUMBING
    hashed = "" if all(map(_is_docstring, tree.body)) else tree_hash(tree)
    return hashed, sorted(name for name in names if name.startswith("icldyn."))


class _Silenced(ast.NodeTransformer):
    """Takes out what never runs, and wording: of errors, logs, progress, and parameters of the type ``Wording``.

    A call inside such wording stays, since it may do more than give a word.
    """

    def __init__(self, module: ast.Module) -> None:
        self._loggers, self._messengers, self._wording = set[str](), set[str](), dict[str, list[bool]]()
        for node in ast.walk(module):
            match node:
                case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(ast.Name("logging"), "getLogger"))):
                    self._loggers.add(name)
                case ast.ImportFrom(source, names) if source in _MESSENGERS:
                    self._messengers |= {alias.asname or alias.name for alias in names}
                case ast.FunctionDef(name, ast.arguments(args=parameters)):
                    kinds = [getattr(each.annotation, "id", "") == "Wording" for each in parameters]
                    if parameters and parameters[0].arg == "self":
                        name, kinds = f"self.{name}", kinds[1:]
                    self._wording[name] = [] if name in self._wording else kinds  # of two, either may be meant

    def visit_If(self, node: ast.If) -> Any:
        unrun = isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING" and not node.orelse
        return None if unrun else self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> ast.AST | None:
        return None if ast.unparse(node) == "import logging" else node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module in _MESSENGERS else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        return None if _callee(node.value) == "logging.getLogger" else self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        owner, _, level = _callee(node.value).partition(".")
        if owner in self._loggers and level in _LOG_LEVELS:
            calls = _effects(*ast.iter_child_nodes(node.value))
            return ast.Expr(calls) if calls.elts else None
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise(_unworded(node.exc) if isinstance(node.exc, ast.Call) else node.exc, None)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (callee := _callee(node)) in self._messengers:
            return _unworded(node)
        if not any(isinstance(argument, ast.Starred) for argument in node.args):
            for place, is_wording in enumerate(self._wording.get(callee, [])[: len(node.args)]):
                node.args[place] = _effects(node.args[place]) if is_wording else node.args[place]
        return self.generic_visit(node)


def _unworded(call: ast.Call) -> ast.Call:
    return ast.Call(call.func, [_effects(*call.args, *call.keywords)], [])


def _effects(*nodes: ast.AST) -> ast.Tuple:
    """The calls and assignments in these expressions."""
    found: list[ast.expr] = []
    for node in nodes:
        found += [node] if isinstance(node, ast.Call | ast.NamedExpr) else _effects(*ast.iter_child_nodes(node)).elts
    return ast.Tuple(found, ast.Load())


def _callee(node: ast.AST) -> str:
    """``f`` or ``a.f`` for a call of that, and otherwise nothing."""
    match node:
        case ast.Call(ast.Name(name)):
            return name
        case ast.Call(ast.Attribute(ast.Name(owner), name)):
            return f"{owner}.{name}"
    return ""


def _imported(tree: ast.AST, package: str) -> Iterator[str]:
    """Every name that could be a module."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                yield (source := resolve_name("." * level + (module or ""), package))
                yield from (f"{source}.{alias.name}" for alias in names)
            case ast.Call(function, [ast.Constant(str(name)), *_]) if ast.unparse(function).endswith("import_module"):
                yield resolve_name(name, package)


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
