"""Run a user's Python file in isolation from every other, and turn its errors into messages that point into it."""

import importlib
import os
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from icldyn.errors import InputError
from icldyn.user_python.opened import report_use, reporting
from icldyn.user_python.places import is_installed


class Script:
    """A user's Python file that has been run. ``names`` are what it defines: use them only within ``running``.

    A script has its own import path, its own working folder, and its own copies of the user's modules that it imports.
    So two scripts may each import a different ``helpers.py``, and a new script sees an edit to one. This is no
    sandbox: the script runs in this process, and shares its installed packages.
    """

    def __init__(self, file: Path) -> None:
        if not file.is_file():
            raise InputError(f"there is no file {file}")
        self.file = file
        self._resolved = file.resolve()
        self._import_path = [str(self._resolved.parent), *sys.path]
        self._working_folder = Path.cwd()
        self._own_modules: dict[str, ModuleType] = {}
        # The user's modules that are loaded already, as by a notebook. They are hidden while the script runs.
        self._outside_modules = _loaded_users_modules()
        importlib.invalidate_caches()
        with self.running():
            self.names = runpy.run_path(str(self._resolved))

    @contextmanager
    def running(self) -> Iterator[None]:
        """Switch to the script's modules, import path and working folder for this block, and report what it opens.

        An error in the block is raised as an ``InputError`` that names the script's line.
        """
        clashing = (*self._outside_modules, *self._own_modules)
        hidden_modules = {name: sys.modules.pop(name) for name in clashing if name in sys.modules}
        outer_import_path = sys.path[:]
        outer_working_folder = Path.cwd()
        outer_dont_write_bytecode = sys.dont_write_bytecode
        shared_module_count = len(sys.modules)

        def has_imported_modules() -> bool:  # counting is quick, and this block may run for every state of a series
            return len(sys.modules) != shared_module_count + len(self._own_modules)

        sys.modules.update(self._own_modules)
        sys.path[:] = self._import_path
        sys.dont_write_bytecode = True
        os.chdir(self._working_folder)
        try:
            with reporting(self._resolved.parent):
                yield
                if has_imported_modules():
                    for name in _loaded_users_modules():  # Python does not report that it opens a compiled module
                        report_use(_attribute_of_module(name, "__file__"), "name")
        except (Exception, SystemExit) as error:  # sys.exit() would end the job as if it had succeeded
            raise self._as_input_error(error) from error
        finally:
            if has_imported_modules():
                self._own_modules = {name: sys.modules[name] for name in _loaded_users_modules()}
            for name in self._own_modules:
                sys.modules.pop(name, None)
            sys.modules.update(hidden_modules)
            # The script may have changed these two, and will find them as it left them.
            self._import_path = sys.path[:]
            self._working_folder = Path.cwd()
            sys.path[:] = outer_import_path
            sys.dont_write_bytecode = outer_dont_write_bytecode
            os.chdir(outer_working_folder)

    def _as_input_error(self, error: BaseException) -> InputError:
        """Describe an error, with the last line of the script that it passed through."""
        if isinstance(error, SyntaxError):
            file = error.filename if error.filename else self.file
            return InputError(f"{file} is not valid Python in UTF-8: {error}")
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self._resolved)]
        line = f", line {frames[-1].lineno}" if frames else ""
        return InputError(f"{self.file}{line}: {type(error).__name__}: {error}")


def _loaded_users_modules() -> list[str]:
    """List the user's modules and packages in ``sys.modules``, with their submodules."""
    names = list(sys.modules)
    top_level = {name for name in names if "." not in name and _is_users_module(name)}
    return [name for name in names if name.partition(".")[0] in top_level]


def _is_users_module(name: str) -> bool:
    """Tell whether a loaded module comes from the user's files. A folder with no ``__init__.py`` is a module too."""
    spec = _attribute_of_module(name, "__spec__")
    if spec is None or name == "__main__":
        return False
    if spec.has_location:
        return not is_installed(spec.origin)
    folders = [] if spec.submodule_search_locations is None else list(spec.submodule_search_locations)
    return bool(folders) and not any(map(is_installed, folders))


def _attribute_of_module(name: str, attribute: str) -> Any:
    """Look an attribute up in a loaded module's ``__dict__``, which runs no ``__getattr__`` of a lazy module."""
    return getattr(sys.modules.get(name), "__dict__", {}).get(attribute)
