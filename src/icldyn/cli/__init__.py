"""The ``icldyn`` command. Each subcommand imports what it needs when it runs, so that all of them start quickly.

A subcommand's docstring is its ``--help`` text. Typer keeps the line breaks of every paragraph after the first, so
each of those paragraphs is one line.
"""

import sys

import typer

from icldyn.cli import audit, check, curve, pdf, solve, workflow
from icldyn.cli.repeated_options import NoRepeatsCommand
from icldyn.errors import InputError

app = typer.Typer(
    help="Study in-context learning of dynamics: by language models that read time series, and by trained ODE solvers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_EXTRA_WORDS = {"allow_extra_args": True}
_PASS_THROUGH = _EXTRA_WORDS | {"ignore_unknown_options": True}

app.command(context_settings=_PASS_THROUGH, add_help_option=False)(workflow.run)  # even --help goes to Snakemake
app.command(context_settings=_EXTRA_WORDS)(workflow.plan)
app.command("config", context_settings=_EXTRA_WORDS)(workflow.show_config)
app.command(cls=NoRepeatsCommand)(curve.curve)
app.command(cls=NoRepeatsCommand)(pdf.pdf)
app.command()(audit.why)
app.command()(audit.audit)
app.command()(audit.tidy)
app.command()(audit.keep)
app.command(cls=NoRepeatsCommand)(solve.solve)
app.command()(check.check)


def main() -> None:
    """Run the command. A mistake in the input is shown as a message, with no traceback."""
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"icldyn: {error}")
