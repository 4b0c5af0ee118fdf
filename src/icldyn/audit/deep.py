"""``icldyn audit --deep``: running stages again, to see that the stored arrays are what the seeds and models give."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable
from pathlib import Path

from icldyn.errors import InputError
from icldyn.stages.shared.stage import DeepCheck, stage_behind
from icldyn.store.records import Record


def rerun_samples(
    outdir: Path, records: dict[str, Record], fault: Callable[[str, str], None], trusted: bool = False
) -> list[str]:
    """Report each disagreement to ``fault``, and say in words how many records were run again and agreed.

    The sample is drawn anew each time, so that nobody can know beforehand what will be looked at. Unless
    ``trusted``, no code that a record names is run: somebody else may have written the records.
    """
    pools: dict[tuple[str, Hashable], list[tuple[str, DeepCheck]]] = defaultdict(list)
    for path, record in records.items():
        if (check := stage_behind(record).deep) and (pool := check.pool(record)) is not None:
            pools[check.words, pool].append((path, check))
    counts: dict[str, int] = defaultdict(int)
    for (words, _), members in pools.items():
        for path, check in random.sample(members, min(len(members), members[0][1].count)):
            if _runs_foreign_code(records[path]) and not trusted:
                fault(path, f"{path} was not rerun: it takes code from outside icldyn. Allow that with --trust-code")
                continue
            try:
                check.verify(outdir, records[path])
            except InputError as error:
                fault(path, f"{path} could not be reproduced: {error}")
            else:
                counts[words] += 1
    return [f"{count} {words}" for words, count in counts.items()]


def _runs_foreign_code(record: Record) -> bool:
    params = record["params"]
    return "definition" in params or bool(params.get("checkpoint", {}).get("trust_remote_code"))
