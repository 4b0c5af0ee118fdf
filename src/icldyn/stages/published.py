"""One of the authors' files → its series, or its model's distributions, in this project's formats."""

from functools import lru_cache
from pathlib import Path

from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.prompts import prompt_text
from icldyn.dynamics.series import Series
from icldyn.errors import InputError
from icldyn.published.convert import convert
from icldyn.store.formats.pdfs import write_pdfs
from icldyn.store.formats.series import write_series
from icldyn.store.hashes import hash_file
from icldyn.store.task import Facts, Task


@lru_cache(maxsize=1)
def _converted(path: Path, sha256: str) -> tuple[Series, HierarchyPDF]:
    if hash_file(path) != sha256:
        raise InputError(f"{path} changed after the run began; run the workflow again")
    return convert(path)


def run(task: Task, outdir: Path) -> Facts:
    series, pdfs = _converted(Path(task.options["file"]), task.params["sha256"])
    if task.params["part"] == "series":
        write_series(outdir / task.path, series.head(task.params.get("states")))
        return {}
    write_pdfs(outdir / task.path, pdfs)
    return {"prompt": prompt_text(series.codes, series.digits, chain=series.transition_matrix is not None)}
