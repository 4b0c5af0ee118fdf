"""Hashes of the code that can change a stage's numbers."""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source, resolve_name
from pathlib import Path
from typing import Any

from icldyn.locations import PACKAGE
from icldyn.store.atomic import write_text
from icldyn.store.hashes import hash_value

# No number passes through these but as a file's bytes or a hash, so no key covers them.
PLUMBING = frozenset(
    f"icldyn.{module}"
    for module in (
        *("cuda_faults", "errors", "hub", "locations", "progress"),
        *("store.atomic", "store.code", "store.hashes", "store.records", "store.task"),
    )
)
STAGES = "icldyn.stages"  # of each module in it, only ``run`` counts: planning, costs and checks make no result
# Its built-in systems count only where they are named, as module:Class, or all as module:*. What is made from a
# system's series need not name it, since the series' key is in its own.
SYSTEMS = "icldyn.dynamics.systems"
_MESSENGERS = ("icldyn.errors", "icldyn.progress")  # what is passed to their classes is only ever shown
_SCANNER = Path(__file__).read_bytes()
_LOG_LEVELS = ("debug", "info", "warning", "error", "exception")


def code_hashes(modules: Iterable[str]) -> dict[str, str]:
    """A hash of each of these modules and of every module of this package that importing them runs."""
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
    return code_version([f"{STAGES}.{stage}"])


def changed_modules(recorded: dict[str, str]) -> list[str]:
    """Those that are installed with other code than a record names, or not at all."""
    keyed = {module: hashed for module, hashed in recorded.items() if module not in PLUMBING}
    return [
        module for module, hashed in keyed.items() if not module_file(module).exists() or _scan(module)[0] != hashed
    ]


def module_file(module: str) -> Path:
    stem = PACKAGE.joinpath(*module.partition(":")[0].split(".")[1:])
    return stem / "__init__.py" if (stem / "__init__.py").exists() else stem.with_suffix(".py")


def tree_hash(tree: ast.AST) -> str:
    """It ignores comments, docstrings and layout."""
    return hash_value(_plain(tree))[:16]


@cache
def _scan(module: str) -> tuple[str, list[str]]:
    """The module's hash, and the modules that importing it runs: its package too.

    Parsing would take much of a short job's time, so the answer is noted beside the bytecode, under the text's hash.
    """
    source = (file := module_file(module)).read_bytes()
    note = Path(cache_from_source(str(file))).with_suffix(f".{hash_value(module)[:8]}.json")
    text = hashlib.sha256(_SCANNER + source).hexdigest()
    try:
        hashed, names = json.loads(note.read_bytes())[text]
    except (OSError, ValueError, KeyError):
        hashed, names = _parse(source, module, file.name == "__init__.py")
        with suppress(OSError):
            write_text(note, json.dumps({text: [hashed, names]}))
    return hashed, [name for name in names if _is_module(PACKAGE, name)]


@cache
def _is_module(package: Path, name: str) -> bool:
    return module_file(name).exists()


def _parse(source: bytes, module: str, is_package: bool) -> tuple[str, list[str]]:
    module, _, system = module.partition(":")
    tree, parent = ast.parse(source), module.rpartition(".")[0]
    tree = _Silenced(tree).visit(tree)
    if module == SYSTEMS and system != "*":
        tree.body = _without_other_systems(tree.body, system)
    if parent == STAGES and not is_package:
        tree.body = _without_declaration(tree.body)
    names = {parent, *_imported(tree, module if is_package else parent)}
    return tree_hash(tree), sorted(
        name for name in names if name.partition(".")[0] == "icldyn" and name not in PLUMBING
    )


def _without_declaration(body: list[ast.stmt]) -> list[ast.stmt]:
    """A stage's statements, without those that only its ``STAGE`` leads to, and not its ``run``."""
    statements: list[tuple[ast.stmt, str | None]] = []  # with the name that each defines
    for node in body:
        match node:
            case ast.ImportFrom(source, names, level):
                statements += [(ast.ImportFrom(source, [each], level), each.asname or each.name) for each in names]
            case ast.Import([each]):
                statements.append((node, each.asname or each.name.partition(".")[0]))
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]):
                statements.append((node, name))
            case _:
                statements.append((node, None))

    def led_to(names: set[str | None]) -> set[str | None]:
        nodes = (inner for node, defined in statements if defined in names for inner in ast.walk(node))
        named = {node.id for node in nodes if isinstance(node, ast.Name)}
        return names if named <= names else led_to(names | named)

    used = led_to({"run"} | ({defined for _, defined in statements} - led_to({"STAGE"})))
    return [node for node, defined in statements if defined in used]


def _without_other_systems(body: list[ast.stmt], name: str) -> list[ast.stmt]:
    """The built-in systems go, but for the class of this name and any whose code what stays refers to."""
    classes = (node for node in body if isinstance(node, ast.ClassDef) and node.name != name)
    others = {node for node in classes if "built_in" in map(_callee, node.decorator_list)}
    while True:
        kept = [node for node in body if node not in others]
        named = {inner.id for node in kept for inner in ast.walk(node) if isinstance(inner, ast.Name)}
        if not (wanted := {node for node in others if node.name in named}):
            return kept
        others -= wanted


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
