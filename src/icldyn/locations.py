"""Where the package and the workflow's own files are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the workflow inside the package; in a checkout it is the repository's root.
WORKFLOW = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]
SNAKEFILE = str(WORKFLOW / "Snakefile")
SCRIPTS = WORKFLOW / "workflow" / "scripts"
