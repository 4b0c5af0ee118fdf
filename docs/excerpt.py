"""Copy a results folder's tables and the manual's figures to a folder that is committed.

Usage: python docs/excerpt.py RESULTS_FOLDER TARGET_FOLDER. ``make reference`` calls it.
"""

import re
import sys
from pathlib import Path

from icldyn.audit.excerpt import write_excerpt
from icldyn.errors import InputError


def linked_pictures() -> set[Path]:
    """Find every picture that the README or a page of the manual shows or links to."""
    pages = [Path("README.md"), *Path("docs").glob("*.md")]
    return {
        (page.parent / link).resolve()
        for page in pages
        for link in re.findall(r"\]\(([^)]+\.png)\)", page.read_text(encoding="utf-8"))
    }


if __name__ == "__main__":
    outdir, target = map(Path, sys.argv[1:])
    try:
        size = write_excerpt(outdir, target, linked_pictures())
    except InputError as error:
        sys.exit(f"icldyn: {error}")
    print(f"Wrote {size / 1e6:.1f} MB in {target}.")
