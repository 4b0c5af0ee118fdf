"""Copy results folders' figures and tables to a folder that can be committed. ``make reference`` calls it."""

import sys
from pathlib import Path

from icldyn.audit.excerpt import write_excerpt
from icldyn.errors import InputError

if __name__ == "__main__":
    outdir, target, *further = map(Path, sys.argv[1:])
    try:
        print(f"Wrote {write_excerpt(outdir, target, further) / 1e6:.1f} MB in {target}.")
    except InputError as error:
        sys.exit(f"icldyn: {error}")
