"""Make a virtual environment that uses this one's packages, except for other versions of some.

    python envs/overlay.py FOLDER [REQUIREMENT ...]

The requirements are passed to pip. With none, the lowest versions that pyproject.toml allows are installed. torch keeps
its version, since another would take gigabytes.
"""

import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path


def lowest_requirements() -> list[str]:
    """Pin each dependency but torch to its lower bound, so that "pandas>=2.2,<4" becomes "pandas==2.2"."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    dependencies = [dependency for dependency in project["dependencies"] if not dependency.startswith("torch>")]
    return [dependency.split(",")[0].replace(">=", "==") for dependency in dependencies]


def overlay(folder: Path, requirements: list[str]) -> None:
    """Create the environment in ``folder``, and install the requirements there."""
    venv.create(folder, symlinks=True)
    (site_packages,) = folder.glob("lib/python*/site-packages")
    # Python runs this line as it starts. It puts the present environment's packages on the path, after the overlay's.
    (site_packages / "beneath.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    install = ["-m", "pip", "install", "--quiet", "--no-warn-conflicts", *requirements]
    subprocess.run([folder / "bin/python", *install], check=True)


if __name__ == "__main__":
    folder, *requirements = sys.argv[1:]
    overlay(Path(folder), requirements if requirements else lowest_requirements())
