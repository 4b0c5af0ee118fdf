"""A user's Python file, run apart from every other, with errors that point into it."""

import importlib
import os
import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from icldyn.errors import InputError
from icldyn.user_python.opened import note, reporting
from icldyn.user_python.places import is_installed


class Script:
    """``names`` are what the file defines. Use them only within ``running``.

    The user's modules that it imports are its own: they are imported afresh, and no other script sees them.
    """

    def __init__(self, file: Path) -> None:
        if not file.is_file():
            raise InputError(f"there is no file {file}")
        self.file, self._resolved = file, file.resolve()
        self._path, self._cwd = [str(self._resolved.parent), *sys.path], Path.cwd()
        self._modules, self._others = dict[str, ModuleType](), _users_modules(sys.modules)
        importlib.invalidate_caches()
        with self.running():
            self.names = runpy.run_path(str(self._resolved))

    @contextmanager
    def running(self) -> Iterator[None]:
        hidden = {name: sys.modules.pop(name) for name in (*self._others, *self._modules) if name in sys.modules}
        path, cwd, uncompiled, before = sys.path[:], Path.cwd(), sys.dont_write_bytecode, len(sys.modules)
        sys.modules.update(self._modules)
        sys.path[:], sys.dont_write_bytecode = self._path, True
        os.chdir(self._cwd)
        try:
            with reporting(self._resolved.parent):
                yield
                if len(sys.modules) != before + len(self._modules):
                    for name in _users_modules(sys.modules):  # Python does not report opening a compiled one
                        note(getattr(sys.modules[name], "__dict__", {}).get("__file__"))
        except (Exception, SystemExit) as error:  # sys.exit() would end the run as if it had succeeded
            raise self._blamed(error) from error
        finally:
            if len(sys.modules) != before + len(self._modules):
                self._modules = {name: sys.modules[name] for name in _users_modules(sys.modules)}
            for name in self._modules:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)
            self._path, self._cwd = sys.path[:], Path.cwd()
            sys.path[:], sys.dont_write_bytecode = path, uncompiled
            os.chdir(cwd)

    def _blamed(self, error: BaseException) -> InputError:
        if isinstance(error, SyntaxError):
            return InputError(f"{error.filename or self.file} is not valid Python in UTF-8: {error}")
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self._resolved)]
        line = f", line {frames[-1].lineno}" if frames else ""
        return InputError(f"{self.file}{line}: {type(error).__name__}: {error}")


def _users_modules(names: Iterable[str]) -> list[str]:
    """List the user's among these modules. A folder with no ``__init__.py`` is a module too."""

    def is_users(name: str) -> bool:
        spec = getattr(sys.modules.get(name), "__dict__", {}).get("__spec__")
        if spec is None or name == "__main__":
            return False
        places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or ())
        return bool(places) and not any(map(is_installed, places))

    names = list(names)
    tops = {name for name in names if "." not in name and is_users(name)}
    return [name for name in names if name.partition(".")[0] in tops]
