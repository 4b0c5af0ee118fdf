"""Copy a results folder's tables, and the manual's figures, to be committed. ``make reference`` calls it."""

import re
import sys
from pathlib import Path

from icldyn.audit.excerpt import write_excerpt
from icldyn.errors import InputError

if __name__ == "__main__":
    outdir, target = map(Path, sys.argv[1:])
    shown = {
        (page.parent / link).resolve()
        for page in (Path("README.md"), *Path("docs").glob("*.md"))
        for link in re.findall(r"\]\(([^)]+\.png)\)", page.read_text(encoding="utf-8"))
    }
    try:
        print(f"Wrote {write_excerpt(outdir, target, shown) / 1e6:.1f} MB in {target}.")
    except InputError as error:
        sys.exit(f"icldyn: {error}")
