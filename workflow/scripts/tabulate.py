"""Build a table of results from stored arrays."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.analysis.rebuild import build_table
from icldyn.store.atomic import write_text
from icldyn.store.formats.tables import VERSION
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def tabulate(outdir: Path, arrays: list[Path], table_file: Path, **settings: Any) -> Facts:
    """Write the table.

    ``arrays`` is not used. The builder opens those files by their paths in ``settings["evidence"]``, as it does in
    ``icldyn audit``, which recomputes every table.
    """
    table = build_table(settings, outdir)
    write_text(table_file, table.csv())
    return {"table_version": VERSION, "value_column": table.value}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        job.make(
            partial(tabulate, job.outdir),
            reads=[snakemake.input.arrays],
            writes=[snakemake.output.table],
            settings=snakemake.params.settings | {"evidence": snakemake.params.evidence},
        )
