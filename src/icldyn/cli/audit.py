"""``icldyn why``, ``audit``, ``tidy`` and ``keep``."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

Folder = Annotated[Path, Argument(help="A results folder.")]


def why(
    file: Annotated[Path, Argument(help="A figure's PNG, PDF or CSV, or a table; it may be a renamed copy.")],
    row: Annotated[int | None, Option(help="The table's row.")] = None,
    series: Annotated[str | None, Option(help="With --x, in place of --row.")] = None,
    x: Annotated[float | None, Option(help="The series' point nearest to this.")] = None,
    panel: Annotated[str | None, Option(help="Where the series is in several panels.")] = None,
    results: Annotated[Path | None, Option(help="The results folder, for a copy that lies outside it.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with whole records.")] = False,
) -> None:
    """Show where a number came from, back to the seeds."""
    from icldyn.audit import why as tracing

    answer = tracing.why(file, results, row, series, x, panel)
    print(json.dumps(tracing.finite(answer), indent=1) if as_json else tracing.as_text(answer))


def audit(
    folder: Folder,
    deep: Annotated[bool, Option("--deep", help="Also regenerate series and rerun a sample of predictions.")] = False,
    trust_code: Annotated[
        bool, Option("--trust-code", help="Let --deep run the code of users' systems and models that the records name.")
    ] = False,
) -> None:
    """Check every hash and recompute every number. Exits with 0 only if everything checks out."""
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
    print("To rule out a consistent rewrite of the whole folder, compare the digest with its author's.")


def tidy(folder: Folder, delete: Annotated[bool, Option("--delete", help="Delete them.")] = False) -> None:
    """List what the latest configuration no longer uses. Edited files, and other people's, are never deleted."""
    from icldyn.audit.tidy import Tidying

    tidying = Tidying(folder)
    with tidying.locked() if delete else nullcontext():
        unused = tidying.unused()
        size = f"{sum(len(item.files) for item in unused)} files, {sum(item.size for item in unused) / 1e6:.1f} MB"
        for item in unused:
            print(f"{'Deleting' if delete else 'Unused'}: {item.description}")
            if delete:
                item.delete()
    for name, reason in tidying.left_alone.items():
        print(f"Left alone: {name} ({reason})")
    if delete:
        print(f"Deleted {size}.")
    elif unused:
        print(f"{size}. To remove them, add --delete.")
    else:
        print(f"{size}.")


def keep(folder: Folder) -> None:
    """Accept a folder's extractions and trainings under the installed code, so that no model runs again for them."""
    from icldyn.audit.keep import keep as accept

    kept = accept(folder)
    if kept.cached:
        print(f"Put {kept.cached} results back in the cache.")
    for path, reason in kept.refused.items():
        print(f"Not kept: {path}: {reason}.")
    if not kept.work:
        print("Nothing to keep: no other extraction or training here was made by other code than is installed.")
        return
    changed = f" in {', '.join(sorted(kept.modules))}" if 0 < len(kept.modules) <= 5 else ""
    print(
        f"Kept {kept.work['extraction']} extractions and {kept.work['training']} trainings across a change of "
        f"code{changed}.\nThe next run takes those whose settings and prompts are unchanged, and says in their records "
        "that they were kept."
    )
