"""Holding a running task to the files that its key names: a user's code with all that it reads, and a model's."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from icldyn.errors import InputError
from icldyn.store.memo import Memo
from icldyn.store.model_files import files_hash, model_files
from icldyn.store.task import Facts, Task
from icldyn.store.user_code import recording
from icldyn.user_python.opened import signature


@contextmanager
def watched(task: Task, outdir: Path, with_data: bool) -> Iterator[Facts]:
    """Yields more facts for the record, which are there once the block has ended."""
    facts: Facts = {}
    with ExitStack() as stack:
        if "opened" in task.options:
            stack.enter_context(recording(task.options, facts, with_data))
        if "fetched" in task.options:
            for part in json.loads((outdir / task.options["fetched"]).read_bytes())["parts"]:
                stack.enter_context(_unchanged(Memo(outdir, in_results=True), **part))
        yield facts


@contextmanager
def _unchanged(memo: Memo, folder: str, with_code: bool, weights: str, sha256: str) -> Iterator[None]:
    """To the end, since loaded weights may still be mapped from their files."""

    def state() -> dict[Path, tuple[int, ...]]:
        return {file: signature(file) for file in model_files(Path(folder), with_code, weights)}

    changed = InputError(f"the model's files in {folder} changed after the run began; run the workflow again")
    if not all((before := state()).values()) or files_hash(list(before), memo.file_hash) != sha256:
        raise changed
    try:
        yield
    finally:
        if state() != before:  # also if half-written weights made the task fail
            raise changed
