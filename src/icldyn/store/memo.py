"""Facts that are slow to find, such as a large file's hash, noted so that planning stays quick."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from icldyn.store.atomic import write_text
from icldyn.store.hashes import hash_value
from icldyn.store.model_files import content_hash
from icldyn.store.records import JOBS

SCRATCH = Path(".snakemake/icldyn")


class Memo:
    """Unless ``in_results``, notes go beside Snakemake's own, since a dry run must leave the results alone."""

    def __init__(self, outdir: Path, in_results: bool) -> None:
        self._folders = [outdir / JOBS / "memo", SCRATCH]
        self._written = self._folders[0 if in_results else 1]

    def answer(self, question: Any, find: Callable[[], Any]) -> Any:
        """An answer of None is not noted."""
        name = hash_value(question)[:32]
        for folder in self._folders:
            with suppress(OSError, ValueError):
                found = json.loads((folder / name).read_bytes())
                if folder in (self._folders[0], self._written):
                    return found
                break
        else:
            found = find()
        if found is not None:
            with suppress(OSError):
                write_text(self._written / name, json.dumps(found))
        return found

    def passes(self, question: Any, check: Callable[[], None]) -> None:
        """Make a check that raises, unless it has passed before."""

        def passed() -> bool:
            check()
            return True

        self.answer(question, passed)

    def about_file(self, path: Path, version: str, compute: Callable[[Path], Any]) -> Any:
        """``compute(path)``, until the file changes. The change time is part of the match: it cannot be set back."""
        status = path.stat()
        state = [str(path.resolve()), version, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        return self.answer(state, lambda: compute(path))

    def file_hash(self, path: Path) -> str:
        return str(self.about_file(path, "sha256", content_hash))
