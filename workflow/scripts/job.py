"""``python job.py ORDERS LOG``: one job of any rule. Its work is in the modules of ``icldyn.stages``."""

import sys
from pathlib import Path

if __name__ == "__main__":
    root = Path(__file__).resolve().parents[2]
    # A conda environment has the dependencies, and not icldyn. In a wheel, the workflow lies inside the package.
    sys.path.append(str(root.parents[1] if root.name == "_workflow" else root / "src"))

    from icldyn.running.process import main

    main(*sys.argv[1:])
