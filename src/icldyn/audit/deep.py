"""``icldyn audit --deep``: running stages again, to check that the stored arrays are what the seeds and models give."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from icldyn.audit.replay import replaying
from icldyn.dynamics.serialisation import stretches
from icldyn.errors import InputError
from icldyn.store.formats import hdf5
from icldyn.store.formats.stretches import read_stretches
from icldyn.store.records import path_of
from icldyn.store.scripts import work_of
from icldyn.store.seals import Record

# The work of these stages takes the path of a user's file, or None, as its first argument.
_STAGES_WITH_USERS_FILE = ("simulate_own", "evaluate_hidden")


@dataclass(frozen=True)
class DeepCheck:
    """How the deep audit checks one kind of result.

    The results are grouped by ``group_of``, such as by their model, and ``per_group`` of each group are drawn at
    random. A result whose group is None is not checked.
    """

    summary: str  # follows the number of results that agreed, as in "Checked 20 series, ..."
    verify: Callable[[Path, Record], None]  # raises InputError if the result does not come out the same again
    group_of: Callable[[Record], Hashable]
    per_group: int = 1


def rerun_samples(
    outdir: Path, records: dict[str, Record], report_fault: Callable[[str, str], None], trust_code: bool = False
) -> list[str]:
    """Compute a random sample of these results again. Returns phrases that say how many of each kind agreed.

    ``report_fault`` is called with the path of each result that does not agree, and a message. The sample is drawn
    anew each time, so nobody can know beforehand which results will be checked.

    Somebody else may have written the records, so a user's or a model's own code is run only with ``trust_code``.
    """
    groups: dict[tuple[DeepCheck, Hashable], list[str]] = defaultdict(list)
    for path, record in records.items():
        check = CHECKS.get(record["stage"])
        if check and check.group_of(record) is not None:
            groups[check, check.group_of(record)].append(path)
    agreed = Counter[str]()
    for (check, _), paths in groups.items():
        for path in random.sample(paths, min(len(paths), check.per_group)):
            if _runs_foreign_code(records[path]) and not trust_code:
                report_fault(
                    path,
                    f"{path} was not rerun, since that runs code from outside icldyn. Allow that with --trust-code",
                )
                continue
            try:
                check.verify(outdir, records[path])
            except InputError as error:
                report_fault(path, f"{path} could not be reproduced: {error}")
            else:
                agreed[check.summary] += 1
    return [f"{count} {summary}" for summary, count in agreed.items()]


def _has_users_code(record: Record) -> bool:
    return "definition" in record["params"]  # this setting is the hash of a user's file, and of all that it reads


def _runs_foreign_code(record: Record) -> bool:
    return _has_users_code(record) or bool(record["params"].get("checkpoint", {}).get("trust_remote_code"))


def _simulate_again(outdir: Path, record: Record) -> None:
    _rerun_and_compare(outdir, record, [], "series", rtol=1e-9, atol=1e-12, equal_nan=True)


def _evaluate_again(outdir: Path, record: Record) -> None:
    suite = record["params"]["suite"]
    # A suite is a set of test equations. One that lists its equations, or is named "example", stores the solutions
    # beside their errors. Solutions are far larger than errors, and may cross zero.
    holds_solutions = "listed" in suite or suite.get("name") == "example"
    weights = _only_input(outdir.resolve(), record).with_name(record["facts"]["snapshot"])
    _rerun_and_compare(outdir, record, [[weights]], "errors", rtol=0.02, atol=1e-5 if holds_solutions else 1e-9)


def _rerun_and_compare(outdir: Path, record: Record, reads: list[Any], kind: str, **tolerances: Any) -> None:
    """Do a result's work again in a temporary folder, and compare the new HDF5 file with the stored one.

    ``reads`` are the work's input arguments, and ``tolerances`` go to ``np.allclose``. A user's file is run in the
    version that the record holds.
    """
    stored, stored_metadata = hdf5.read(outdir / path_of(record), kind)
    replay = replaying(record["facts"]) if _has_users_code(record) else nullcontext()
    with TemporaryDirectory() as scratch, replay as users_file:
        arguments = [users_file, *reads] if record["stage"] in _STAGES_WITH_USERS_FILE else reads
        new_file = Path(scratch) / "again.h5"
        work_of(record["stage"])(*arguments, new_file, **record["params"])
        recomputed, recomputed_metadata = hdf5.read(new_file, kind)
    for name, array in recomputed.items():
        has_same_shape = name in stored and stored[name].shape == array.shape
        if not has_same_shape or not np.allclose(stored[name], array, **tolerances):
            raise InputError(f"its dataset {name} differs from the recomputed one")
    if stored_metadata != recomputed_metadata:
        raise InputError("its metadata differs from the recomputed metadata")


def _predict_again(outdir: Path, record: Record) -> None:
    """Choose one of the prompts behind a model's predictions, and predict a few of its states again."""
    from icldyn.audit.repredict import repredict

    params = record["params"]
    if record["stage"] == "extract":
        arrays, _ = hdf5.read(_only_input(outdir, record), "series")
        codes, first_predicted = random.choice(stretches(arrays["codes"], arrays.get("prompts")))
        first_row = first_predicted
    else:
        arrays, _ = hdf5.read(_only_input(outdir, record), "observations")
        _, stretches_file = record["outputs"]
        # A stretch is the part of a user's series that one prompt holds. The stretches are read and not cut again,
        # because earlier releases cut a series at other places.
        stretch = random.choice(read_stretches(outdir / stretches_file))
        codes = stretch.codes(arrays["values"], params["reading"]["digits"])
        first_predicted = stretch.first - stretch.start
        first_row = stretch.first - params["window"]  # the first states only set the scale, and have no rows
    repredict(outdir, record, codes, first_predicted, first_row)


def _model_of(record: Record) -> Hashable:
    facts = record["facts"]
    return facts["weights_sha256"], facts["dtype"], str(facts.get("ablated_heads"))


def _solver_of(record: Record) -> Hashable:
    """Identify the trained solver, or the snapshot, that was evaluated. A method that needs no training gives None."""
    if not record["inputs"]:
        return None
    return *record["inputs"], record["facts"]["snapshot"]


def _only_input(outdir: Path, record: Record) -> Path:
    (name,) = record["inputs"]
    return outdir / str(name)


_SERIES = DeepCheck(
    "series, regenerated from their seeds. The digits agree exactly, and the values to a relative 1e-9",
    _simulate_again,
    group_of=path_of,  # each series is a group of its own, so all are checked
)
_PREDICTIONS = DeepCheck(
    "series' predictions, by running the model again on two states of each with the reference algorithm. In float32 "
    "the probabilities agree to 0.0001, or to the model's own rounding error if that is larger",
    _predict_again,
    group_of=_model_of,
    per_group=3,
)
_EVALUATIONS = DeepCheck(
    "evaluations of trained solvers, by running each again. The errors agree to 2%",
    _evaluate_again,
    group_of=_solver_of,
)
CHECKS = {  # by stage
    "simulate": _SERIES,
    "simulate_own": _SERIES,
    "simulate_flow": _SERIES,
    "extract": _PREDICTIONS,
    "extract_user_series": _PREDICTIONS,
    "evaluate": _EVALUATIONS,
    "evaluate_hidden": _EVALUATIONS,
}
