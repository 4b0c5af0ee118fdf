"""``icldyn audit --deep``: running stages again, to see that the stored arrays are what the seeds and models give."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from icldyn.dynamics.serialisation import stretches
from icldyn.errors import InputError
from icldyn.store.formats import hdf5
from icldyn.store.formats.stretches import read_stretches
from icldyn.store.records import path_of
from icldyn.store.scripts import work_of
from icldyn.store.seals import Record
from icldyn.store.user_code import replaying


@dataclass(frozen=True)
class DeepCheck:
    """The audit draws ``count`` records of each ``pool``, and ``verify`` raises if one cannot be made again.

    A record whose pool is None is passed over. ``words`` follow the number checked, in the audit's answer.
    """

    words: str
    verify: Callable[[Path, Record], None]
    pool: Callable[[Record], Hashable]
    count: int = 1


def rerun_samples(
    outdir: Path, records: dict[str, Record], fault: Callable[[str, str], None], trusted: bool = False
) -> list[str]:
    """Report each disagreement to ``fault``, and say in words how many records were run again and agreed.

    The sample is drawn anew each time, so that nobody can know beforehand what will be looked at. Unless
    ``trusted``, no code that a record names is run: somebody else may have written the records.
    """
    pools: dict[tuple[DeepCheck, Hashable], list[str]] = defaultdict(list)
    for path, record in records.items():
        check = CHECKS.get(record["stage"])
        if check and check.pool(record) is not None:
            pools[check, check.pool(record)].append(path)
    agreed = Counter[str]()
    for (check, _), paths in pools.items():
        for path in random.sample(paths, min(len(paths), check.count)):
            if _runs_foreign_code(records[path]) and not trusted:
                fault(path, f"{path} was not rerun: it takes code from outside icldyn. Allow that with --trust-code")
                continue
            try:
                check.verify(outdir, records[path])
            except InputError as error:
                fault(path, f"{path} could not be reproduced: {error}")
            else:
                agreed[check.words] += 1
    return [f"{count} {words}" for words, count in agreed.items()]


def _runs_foreign_code(record: Record) -> bool:
    params = record["params"]
    return "definition" in params or bool(params.get("checkpoint", {}).get("trust_remote_code"))


def _simulate_again(outdir: Path, record: Record) -> None:
    _rerun(outdir, record, [], "series", rtol=1e-9, atol=1e-12, equal_nan=True)


def _evaluate_again(outdir: Path, record: Record) -> None:
    suite = record["params"]["suite"]
    holds_solutions = "listed" in suite or suite.get("name") == "example"
    weights = _input_of(outdir.resolve(), record).with_name(record["facts"]["snapshot"])
    _rerun(outdir, record, [[weights]], "errors", rtol=0.02, atol=1e-5 if holds_solutions else 1e-9)


def _rerun(outdir: Path, record: Record, reads: list[Any], kind: str, **tolerances: Any) -> None:
    """Do a record's work again, outside the results folder, and compare. A user's file is run as it was recorded."""
    stored, metadata = hdf5.read(outdir / path_of(record), kind)
    users_file = replaying(record["facts"]) if "definition" in record["params"] else nullcontext()
    with TemporaryDirectory() as scratch, users_file as file:
        first = [file] if record["stage"] in ("simulate_own", "evaluate_hidden") else []
        again = Path(scratch) / "again.h5"
        work_of(record["stage"])(*first, *reads, again, **record["params"])
        found, new_metadata = hdf5.read(again, kind)
    for name, array in found.items():
        if (
            name not in stored
            or stored[name].shape != array.shape
            or not np.allclose(stored[name], array, **tolerances)
        ):
            raise InputError(f"its {name} differs")
    if metadata != new_metadata:
        raise InputError("its metadata differs")


def _predict_again(outdir: Path, record: Record) -> None:
    """Rerun some states of one of the prompts behind a model's predictions."""
    from icldyn.audit.repredict import repredict

    params = record["params"]
    if record["stage"] == "extract":
        arrays, _ = hdf5.read(_input_of(outdir, record), "series")
        codes, first = random.choice(stretches(arrays["codes"], arrays.get("prompts")))
        repredict(outdir, record, codes, first, first)
    else:
        arrays, _ = hdf5.read(_input_of(outdir, record), "observations")
        _, stretches_file = record["outputs"]
        stretch = random.choice(read_stretches(outdir / stretches_file))  # as stored: releases have cut elsewhere
        codes = stretch.codes(arrays["values"], params["reading"]["digits"])
        repredict(outdir, record, codes, stretch.first - stretch.start, stretch.first - params["window"])


def _model_of(record: Record) -> Hashable:
    facts = record["facts"]
    return facts["weights_sha256"], facts["dtype"], str(facts.get("ablated_heads"))


def _input_of(outdir: Path, record: Record) -> Path:
    (name,) = record["inputs"]
    return outdir / str(name)


_SERIES = DeepCheck("series, regenerated from their seeds (codes exactly, values to 1e-9)", _simulate_again, path_of)
_PREDICTIONS = DeepCheck(
    "series' predictions, rerun at two states each by the reference algorithm (probabilities to 0.0001 in float32, or "
    "to the model's own rounding)",
    _predict_again,
    pool=_model_of,
    count=3,
)
_EVALUATIONS = DeepCheck(
    "evaluations of trained solvers, rerun (errors to 2%)",
    _evaluate_again,
    pool=lambda record: (*record["inputs"], record["facts"]["snapshot"]) if record["inputs"] else None,
)
CHECKS = {
    "simulate": _SERIES,
    "simulate_own": _SERIES,
    "simulate_flow": _SERIES,
    "extract": _PREDICTIONS,
    "extract_user_series": _PREDICTIONS,
    "evaluate": _EVALUATIONS,
    "evaluate_hidden": _EVALUATIONS,
}
