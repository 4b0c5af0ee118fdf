"""Convert the first paper's published files to this project's formats: the series, and LLaMA's distributions."""

from functools import lru_cache, partial
from pathlib import Path

from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.prompts import prompt_text
from icldyn.dynamics.series import Series
from icldyn.errors import InputError
from icldyn.published.convert import convert
from icldyn.store.formats.pdfs import write_pdfs
from icldyn.store.formats.series import write_series
from icldyn.store.hashes import hash_file
from icldyn.store.job import job_of
from icldyn.store.records import Facts


@lru_cache(maxsize=1)
def convert_once(path: Path, sha256: str) -> tuple[Series, HierarchyPDF]:
    """Convert a published file. The last answer is kept, since a file's series and its PDFs are asked for in turn."""
    if hash_file(path) != sha256:
        raise InputError(f"{path} changed after the workflow started; run the workflow again")
    return convert(path)


def published(folder: Path, output: Path, *, file: str, sha256: str, part: str, states: int | None = None) -> Facts:
    """Write one ``part`` of a published file: its "series", cut to the first ``states`` if given, or its "pdfs"."""
    series, pdfs = convert_once(folder / file, sha256)
    if part == "series":
        write_series(output, series.head(states))
        return {}
    write_pdfs(output, pdfs)
    is_chain = series.transition_matrix is not None
    return {"prompt": prompt_text(series.codes, series.digits, chain=is_chain)}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        for output, settings in zip(snakemake.output, snakemake.params.settings, strict=True):
            job.make(partial(published, snakemake.params.folder), reads=[], writes=[output], settings=settings)
