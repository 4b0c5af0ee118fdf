"""Tell the user's files from those that belong to Python, its packages or the system."""

import sys
import sysconfig
from functools import cache
from pathlib import Path

from icldyn.locations import PACKAGE

_SYSTEM_FOLDERS = (
    *("/etc", "/proc", "/sys", "/System"),
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/share"),
)
# Where tools keep their own state: a hidden file or folder, or a folder just inside one, as in .cache/matplotlib.
_TOOLS_STATE = {".snakemake", ".git", ".netrc", ".matplotlib", ".triton", "huggingface", "matplotlib", "fontconfig"}


@cache
def _installation_folders() -> tuple[Path, ...]:
    """List the folders of icldyn, Python, installed packages and the system. The working folder is never one."""
    of_packages = [Path(entry) for entry in sys.path if entry and any(Path(entry).glob("*.dist-info"))]
    of_python = [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "scripts")]
    folders = set[Path]()
    for folder in (*of_packages, *of_python, *map(Path, _SYSTEM_FOLDERS)):
        folders |= {folder.absolute(), folder.resolve()}  # a file may be reached through a link, or not
    return PACKAGE, *(folders - {Path.cwd()})


@cache
def is_installed(path: str) -> bool:
    """Tell whether a file belongs to icldyn, Python, an installed package or the system."""
    file = Path(path)
    return "site-packages" in file.parts or any(map(file.is_relative_to, _installation_folders()))


def is_users(file: Path) -> bool:
    """Tell whether a file is the user's: it is neither installed nor part of a tool's own state.

    A model in the Hugging Face cache counts as the user's, because it is an input of the code that loads it.
    """
    from_hidden = next((file.parts[index:] for index, part in enumerate(file.parts) if part.startswith(".")), ())
    is_tools_state = not _TOOLS_STATE.isdisjoint(from_hidden[:2])
    is_cached_model = "snapshots" in from_hidden
    return not is_installed(str(file)) and (not is_tools_state or is_cached_model)
