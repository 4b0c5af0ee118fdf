"""For deep checks: running a recorded task again, to see that it writes what is stored."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from icldyn.errors import InputError
from icldyn.stages.shared.stage import DeepCheck, stage_behind
from icldyn.store.records import Record, path_of
from icldyn.store.task import Task
from icldyn.store.user_code import replaying


def rerun(outdir: Path, record: Record, kind: str, **near: Any) -> None:
    """A user's system or equation is run from the files that the record keeps."""
    import numpy as np

    from icldyn.store.formats import hdf5

    outdir, users = outdir.resolve(), "definition" in record["params"]
    with TemporaryDirectory() as scratch, replaying(record["facts"]) if users else nullcontext() as file:
        again = Path(scratch) / "again.h5"  # an absolute output, so nothing is written into the results
        task = Task(record["stage"], record["key"], record["params"], {}, [str(again)], [], "", {"file": str(file)})
        stage_behind(record).run(task, outdir)
        (stored, metadata), (found, new_metadata) = hdf5.read(outdir / path_of(record), kind), hdf5.read(again, kind)
    for name, array in found.items():
        if name not in stored or stored[name].shape != array.shape or not np.allclose(stored[name], array, **near):
            raise InputError(f"its {name} differs")
    if metadata != new_metadata:
        raise InputError("its metadata differs")


def evaluations(holds_solutions: Callable[[dict[str, Any]], bool]) -> DeepCheck:
    """One of each trained solver. The argument is asked about a suite."""

    def verify(outdir: Path, record: Record) -> None:
        rerun(outdir, record, "errors", rtol=0.02, atol=1e-5 if holds_solutions(record["params"]["suite"]) else 1e-9)

    words = "evaluations of trained solvers, rerun (errors to 2%)"
    return DeepCheck(words, verify, lambda record: record["params"].get("weights"))


SERIES = DeepCheck(
    "series, regenerated from their seeds (codes exactly, values to 1e-9)",
    lambda outdir, record: rerun(outdir, record, "series", rtol=1e-9, atol=1e-12, equal_nan=True),
)
