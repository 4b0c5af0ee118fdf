"""Hashes of the code that can change a stage's numbers: its script, and every module of ours that the script imports.

A module's hash is that of its syntax tree, without docstrings and without the wording of messages. So an edit to a
comment, a docstring, the layout or a message makes no result stale.

Records hold these hashes. A change to how they are computed would make every stored result stale.
"""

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

# These modules move files, take hashes or print, and cannot change a stored number. No key covers them, and their
# imports are not followed.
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
# The classes of these modules only print their arguments, so the arguments are left out of a hash.
_MESSAGE_MODULES = ("icldyn.errors", "icldyn.progress")
_LOG_LEVELS = ("debug", "info", "warning", "error", "exception")
_OWN_SOURCE = Path(__file__).read_bytes()


def script_module(stage: str) -> str:
    """Give the module name under which a stage's script is hashed, such as ``scripts.extract``."""
    return f"scripts.{stage}"


def all_scripts() -> list[str]:
    """List the module names of all the stages' scripts."""
    return [script_module(file.stem) for file in SCRIPTS.glob("[a-z]*.py")]


def code_hashes(modules: Iterable[str]) -> dict[str, str]:
    """Hash these modules, and every module of icldyn that they import, directly or not.

    Returns each hash by its module's name. Modules that hold only a docstring are left out.
    """
    hashes: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in hashes:
            hashes[module], imports = _scan(module)
            waiting += imports
    return {module: module_hash for module, module_hash in sorted(hashes.items()) if module_hash}


def code_version(modules: Iterable[str]) -> str:
    """Give one hash for these modules and all that they import."""
    return hash_value(code_hashes(modules))


def changed_modules(recorded: dict[str, str]) -> list[str]:
    """List the modules, among a record's hashes, that have changed or are no longer installed."""
    return [
        module for module, module_hash in recorded.items() if not _exists(module) or _scan(module)[0] != module_hash
    ]


def reread_code() -> None:
    """Forget the hashes that this process has computed, so that an edit since then is noticed."""
    _scan.cache_clear()
    _exists.cache_clear()


def module_file(module: str) -> Path:
    """Give the source file of a script or of a module of icldyn. The file may not exist."""
    top, *parts = module.split(".")
    root = SCRIPTS if top == "scripts" else PACKAGE
    stem = root.joinpath(*parts)
    package_file = stem / "__init__.py"
    return package_file if package_file.exists() else stem.with_suffix(".py")


def tree_hash(tree: ast.AST) -> str:
    """Hash a syntax tree. Comments, docstrings and layout do not affect the hash."""
    return hash_value(_as_json(tree))[:16]


@cache
def _scan(module: str) -> tuple[str, list[str]]:
    """Give a module's hash, and the modules that importing it runs, its parent package among them.

    Parsing would take much of a short job's time, so the answer is saved beside the module's bytecode. It is used
    again until the module's text, or the text of this file, changes.
    """
    file = module_file(module)
    source = file.read_bytes()
    saved = Path(cache_from_source(str(file))).with_suffix(".json")
    source_hash = hashlib.sha256(_OWN_SOURCE + source).hexdigest()
    try:
        module_hash, imports = json.loads(saved.read_bytes())[source_hash]
    except (OSError, ValueError, KeyError):
        module_hash, imports = _parse(source, module, is_package=file.name == "__init__.py")
        with suppress(OSError):
            write_text(saved, json.dumps({source_hash: [module_hash, imports]}))
    return module_hash, [name for name in imports if _exists(name)]


@cache
def _exists(module: str) -> bool:
    return module_file(module).exists()


def _parse(source: bytes, module: str, is_package: bool) -> tuple[str, list[str]]:
    """Hash a module's source, and list the names in icldyn that it imports. Not all of those names are modules.

    The hash is empty if the module holds only a docstring.
    """
    tree = ast.parse(source)
    tree = _WordingRemover(tree).visit(tree)
    parent = module.rpartition(".")[0]
    package = module if is_package else parent
    imports = {parent, *_imported_names(tree, package)} - PLUMBING
    module_hash = "" if all(map(_is_docstring, tree.body)) else tree_hash(tree)
    return module_hash, sorted(name for name in imports if name.startswith("icldyn."))


class _WordingRemover(ast.NodeTransformer):
    """Removes from a module's syntax tree what cannot change a number.

    That is the ``if TYPE_CHECKING`` blocks, the setting up of loggers, and the wording of messages: the arguments of
    raised errors, of log calls and of ``Progress``, and any argument whose parameter is annotated ``Wording``, which is
    the alias of ``str`` for text that is only shown to a user.

    A call inside such wording stays, since it may have a side effect. In ``log.info("drew %s", rng.normal())``, the
    text goes and ``rng.normal()`` stays.
    """

    def __init__(self, module: ast.Module) -> None:
        self._loggers: set[str] = set()  # the variables that hold a logger
        self._message_classes: set[str] = set()  # the names that are imported from _MESSAGE_MODULES
        self._wording_flags: dict[str, list[bool]] = {}  # for each function, which of its parameters are Wording
        for node in ast.walk(module):
            match node:
                case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(ast.Name("logging"), "getLogger"))):
                    self._loggers.add(name)
                case ast.ImportFrom(source, names) if source in _MESSAGE_MODULES:
                    self._message_classes |= {alias.asname or alias.name for alias in names}
                case ast.FunctionDef(name, ast.arguments(args=parameters)):
                    self._add_function(name, parameters)

    def _add_function(self, name: str, parameters: list[ast.arg]) -> None:
        """Note which of a function's parameters are wording, under the name by which the function is called."""
        if parameters and parameters[0].arg == "self":
            name = f"self.{name}"
            parameters = parameters[1:]
        if name in self._wording_flags:
            self._wording_flags[name] = []  # a call could mean either of two functions, so all its arguments stay
        else:
            self._wording_flags[name] = [_is_wording(parameter) for parameter in parameters]

    def visit_If(self, node: ast.If) -> Any:
        never_runs = isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING" and not node.orelse
        return None if never_runs else self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> ast.AST | None:
        return None if ast.unparse(node) == "import logging" else node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module in _MESSAGE_MODULES else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        return None if _callee(node.value) == "logging.getLogger" else self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        owner, _, method = _callee(node.value).partition(".")
        if owner in self._loggers and method in _LOG_LEVELS:
            side_effects = _side_effects(*ast.iter_child_nodes(node.value))
            return ast.Expr(side_effects) if side_effects.elts else None
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        error = _without_wording(node.exc) if isinstance(node.exc, ast.Call) else node.exc
        return ast.Raise(error, None)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee = _callee(node)
        if callee in self._message_classes:
            return _without_wording(node)
        # With *arguments, it is not known which argument goes to which parameter.
        if not any(isinstance(argument, ast.Starred) for argument in node.args):
            flags = self._wording_flags.get(callee, [])
            for position, is_wording in enumerate(flags[: len(node.args)]):
                if is_wording:
                    node.args[position] = _side_effects(node.args[position])
        return self.generic_visit(node)


def _is_wording(parameter: ast.arg) -> bool:
    return isinstance(parameter.annotation, ast.Name) and parameter.annotation.id == "Wording"


def _without_wording(call: ast.Call) -> ast.Call:
    """Reduce a call's arguments to their side effects."""
    return ast.Call(call.func, [_side_effects(*call.args, *call.keywords)], [])


def _side_effects(*nodes: ast.AST) -> ast.Tuple:
    """Collect the outermost calls and ``:=`` assignments in these expressions."""
    effects: list[ast.expr] = []
    for node in nodes:
        if isinstance(node, ast.Call | ast.NamedExpr):
            effects.append(node)
        else:
            effects += _side_effects(*ast.iter_child_nodes(node)).elts
    return ast.Tuple(effects, ast.Load())


def _callee(node: ast.AST) -> str:
    """Give "f" for the call ``f(...)``, "a.f" for the call ``a.f(...)``, and "" for any other node."""
    match node:
        case ast.Call(ast.Name(name)):
            return name
        case ast.Call(ast.Attribute(ast.Name(owner), name)):
            return f"{owner}.{name}"
    return ""


def _imported_names(tree: ast.AST, package: str) -> Iterator[str]:
    """List every imported name that could be a module: ``from a import b`` gives both ``a`` and ``a.b``."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                source = resolve_name("." * level + (module or ""), package)
                yield source
                yield from (f"{source}.{alias.name}" for alias in names)
            case ast.Call(function, [ast.Constant(str(name)), *_]) if ast.unparse(function).endswith("import_module"):
                yield resolve_name(name, package)


def _as_json(node: Any) -> Any:
    """Turn a syntax tree into a JSON value, without its docstrings.

    Empty fields are left out, because each version of Python adds some.
    """
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if isinstance(node, ast.AST):
        fields = {name: _as_json(value) for name, value in ast.iter_fields(node)}
        return [type(node).__name__, {name: value for name, value in fields.items() if value not in (None, [])}]
    if isinstance(node, list):
        return [_as_json(item) for item in node if not _is_docstring(item)]
    return node


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
