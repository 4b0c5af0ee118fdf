"""Which files are the user's, and which belong to Python, its packages or the system."""

import sys
import sysconfig
from functools import cache
from pathlib import Path

from icldyn.locations import PACKAGE

_SYSTEM = ("/etc", "/proc", "/sys", "/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/share", "/System")
_LIBRARIES = {".snakemake", ".git", ".netrc", ".matplotlib", ".triton", "huggingface", "matplotlib", "fontconfig"}


@cache
def _installations() -> tuple[Path, ...]:
    """List the folders of Python, the system and packages, which have metadata. The working folder is never one."""
    folders = [Path(entry) for entry in sys.path if entry and any(Path(entry).glob("*.dist-info"))]
    folders += [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "scripts")]
    found = {form for folder in (*folders, *map(Path, _SYSTEM)) for form in (folder.absolute(), folder.resolve())}
    return PACKAGE, *(found - {Path.cwd()})


@cache
def is_installed(path: str) -> bool:
    file = Path(path)
    return "site-packages" in file.parts or any(map(file.is_relative_to, _installations()))


def is_users(file: Path) -> bool:
    """Whether a file is the user's. In a library's hidden folder, only the hub's models are."""
    hidden = next((file.parts[place:] for place, part in enumerate(file.parts) if part.startswith(".")), ())
    return not is_installed(str(file)) and (_LIBRARIES.isdisjoint(hidden[:2]) or "snapshots" in hidden)
