"""Which files are the user's, and which belong to Python, its packages or the system."""

import sys
import sysconfig
from functools import cache
from pathlib import Path

from icldyn.locations import PACKAGE

_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/share", "/System")


@cache
def _installations() -> tuple[Path, ...]:
    """A folder of packages has their metadata, wherever it lies. The folder that the user works in is never one."""
    folders = [Path(entry) for entry in sys.path if entry and any(Path(entry).glob("*.dist-info"))]
    folders += [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "scripts")]
    found = {form for folder in (*folders, *map(Path, _SYSTEM)) for form in (folder.absolute(), folder.resolve())}
    return PACKAGE, *(found - {Path.cwd()})


@cache
def is_installed(path: str) -> bool:
    file = Path(path)
    return "site-packages" in file.parts or any(map(file.is_relative_to, _installations()))


def is_users(file: Path, folder: Path) -> bool:
    """For the code in ``folder``. Hidden folders at home hold libraries' caches and keys, but also the hub's models."""
    if is_installed(str(file)) or ".snakemake" in file.parts:
        return False
    if file.is_relative_to(home := Path.home()) and file != home and "snapshots" not in file.parts:
        top = file.relative_to(home).parts[0]
        return not top.startswith(".") or any(place.is_relative_to(home / top) for place in (folder, Path.cwd()))
    return True
