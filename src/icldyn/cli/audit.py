"""The commands that work on a finished results folder: ``icldyn why``, ``audit``, ``tidy`` and ``keep``."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

Folder = Annotated[Path, Argument(help="A results folder, such as results/quick.")]
MOST_MODULES_NAMED = 5  # `keep` names the changed modules only if there are this few


def why(
    file: Annotated[
        Path, Argument(help="A figure's PNG, PDF or CSV file, or a table's CSV file. A renamed copy will do.")
    ],
    row: Annotated[int | None, Option(help="The row of the table to trace, counted from 0.")] = None,
    series: Annotated[
        str | None, Option(help="The name of a line or other series in the figure. Give --x with it.")
    ] = None,
    x: Annotated[float | None, Option(help="Trace the point of --series whose x is nearest to this value.")] = None,
    panel: Annotated[str | None, Option(help="The name of the panel, if --series appears in several.")] = None,
    results: Annotated[
        Path | None, Option(help="The results folder that the file came from, if the file is a copy outside it.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, which includes each stage's whole record.")] = False,
) -> None:
    """Trace a number in a figure or table back to the series, seeds and code that made it.

    Choose the number with --row, or with --series and --x. With neither, the whole figure or table is traced.
    """
    from icldyn.audit import why as tracing

    lineage = tracing.why(file, results, row, series, x, panel)
    print(json.dumps(tracing.finite(lineage), indent=1) if as_json else tracing.as_text(lineage))


def audit(
    folder: Folder,
    deep: Annotated[
        bool, Option("--deep", help="Also simulate the series again, and rerun a sample of the predictions.")
    ] = False,
    trust_code: Annotated[
        bool,
        Option("--trust-code", help="Let --deep run the code of the users' systems and models that the records name."),
    ] = False,
) -> None:
    """Check the hash of every file in a results folder, and recompute every number in its figures and tables.

    The exit status is 0 if the audit passes, and 1 if it finds a problem.
    """
    from icldyn.audit.check import Audit

    findings = Audit(folder).run(deep, trust_code)
    for line in findings.checked:
        print(f"Checked {line}.")
    for notice in findings.notices:
        print(f"Note: {notice}.")
    for problem, affected in findings.problems.items():
        print(f"FAILED: {problem}.")
        if affected:
            print(f"  It affects {', '.join(affected)}.")
    if findings.problems:
        noun = "problem" if len(findings.problems) == 1 else "problems"
        print(f"The audit failed: {len(findings.problems)} {noun}.")
        raise typer.Exit(1)
    print(f"The audit passed. The folder's digest is {findings.digest}.")
    print("A folder whose files and records were all rewritten to agree would pass too.")
    print("To rule that out, compare the digest with the one that the folder's author gives.")


def tidy(
    folder: Folder, delete: Annotated[bool, Option("--delete", help="Delete the unused files that are listed.")] = False
) -> None:
    """List the files in a results folder that its latest configuration no longer uses.

    Nothing is deleted without --delete. Files that were edited, or that icldyn did not write, are never deleted.
    """
    from icldyn.audit.tidy import Tidying

    tidying = Tidying(folder)
    with tidying.locked() if delete else nullcontext():
        unused = tidying.unused()
        files = sum(len(item.files) for item in unused)
        megabytes = sum(item.size for item in unused) / 1e6
        for item in unused:
            print(f"{'Deleting' if delete else 'Unused'}: {item.description}")
            if delete:
                item.delete()
    for name, reason in tidying.left_alone.items():
        print(f"Left alone: {name} ({reason})")
    total = f"{files} files, {megabytes:.1f} MB"
    if delete:
        print(f"Deleted {total}.")
    elif unused:
        print(f"{total}. To remove them, add --delete.")
    else:
        print(f"{total}.")


def keep(folder: Folder) -> None:
    """Keep a folder's extractions and trainings after a change of code, so that no model has to run again.

    An extraction is a language model's predictions of one series.

    Use this only if the change cannot alter their numbers. Their records will say that they were kept.
    """
    from icldyn.audit.keep import keep as keep_results

    kept = keep_results(folder)
    if kept.cached:
        print(f"Put {kept.cached} results back in the cache.")
    for path, reason in kept.refused.items():
        print(f"Not kept: {path}: {reason}.")
    if not kept.work:
        print("Nothing to keep: no further extraction or training here needs accepting under the installed code.")
        return
    changed = f" in {', '.join(sorted(kept.modules))}" if 0 < len(kept.modules) <= MOST_MODULES_NAMED else ""
    print(
        f"Kept {kept.work['extraction']} extractions and {kept.work['training']} trainings across a change of "
        f"code{changed}.\nThe next workflow run reuses those whose settings and prompts are unchanged, and notes in "
        "their records that they were kept."
    )
