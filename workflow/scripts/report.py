"""Write the HTML report, and the LaTeX macros and tables for a manuscript."""

from functools import partial
from pathlib import Path

from icldyn.analysis.rebuild import open_evidence
from icldyn.report import manuscript
from icldyn.report.page import PAGE, data_path, is_traced, page
from icldyn.report.rows import data_script
from icldyn.store.atomic import write_text
from icldyn.store.formats.tables import read_table
from icldyn.store.job import job_of
from icldyn.store.records import ResultsFolder


def report(
    outdir: Path,
    table_files: list[Path],
    page_file: Path,
    other_files: list[Path],
    *,
    preset: str,
    tables: list[str],
    templates: dict[str, str],  # the templates' hashes; they are settings only so that the cache key covers them
) -> None:
    """Write the page and ``other_files``: a script with each table's rows, and the manuscript's files."""
    results = ResultsFolder(outdir)
    workspace = page_file.parents[PAGE.count("/")]  # all the outputs have their plain names under this folder
    rows = {table: read_table(file) for table, file in zip(tables, table_files, strict=True) if is_traced(table)}
    for table, table_rows in rows.items():
        write_text(workspace / data_path(table), data_script(results, table, table_rows))
        if table in manuscript.TABLES:
            evidence = open_evidence(results.record(table)["params"], outdir)
            printed = manuscript.printed_rows(table, table_rows, evidence)
            write_text(workspace / manuscript.tex_path(table), manuscript.booktabs(table, printed))
    write_text(workspace / manuscript.NUMBERS, manuscript.numbers(rows))
    write_text(page_file, page(results, preset, tables, rows))


if __name__ == "__main__":
    with job_of(snakemake) as job:
        job.make(
            partial(report, job.outdir),
            reads=[snakemake.input.tables],
            writes=[snakemake.output.page, [*snakemake.output.manuscript, *snakemake.output.rows]],
            settings=snakemake.params.settings,
            cached=False,  # the report quotes other results' records, which its key does not cover
        )
