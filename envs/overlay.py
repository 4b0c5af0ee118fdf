"""Make an environment that has this one's packages, but for other versions of some.

    python envs/overlay.py FOLDER [REQUIREMENT ...]

With no requirements, these are the lowest that pyproject.toml allows. torch stays, as its other builds are gigabytes.
"""

import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path


def lowest() -> list[str]:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    return [re.sub(",.*", "", bound).replace(">=", "==") for bound in project["dependencies"] if bound[:6] != "torch>"]


def overlay(folder: Path, requirements: list[str]) -> None:
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/python*/site-packages")
    (site / "beneath.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    install = ["-m", "pip", "install", "--quiet", "--no-warn-conflicts", *requirements]
    subprocess.run([folder / "bin/python", *install], check=True)


if __name__ == "__main__":
    overlay(Path(sys.argv[1]), sys.argv[2:] or lowest())
