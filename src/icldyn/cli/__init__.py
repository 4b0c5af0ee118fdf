"""The ``icldyn`` command. Each subcommand imports what it needs when it runs, so that all start quickly."""

import sys

import typer

from icldyn.cli import audit, check, curve, pdf, solve, workflow
from icldyn.cli.repeats import OnceEach
from icldyn.errors import InputError

app = typer.Typer(
    help="In-context learning of dynamics.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
_PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True}
app.command(context_settings=_PASS_THROUGH, add_help_option=False)(workflow.run)
app.command(context_settings={"allow_extra_args": True})(workflow.plan)
app.command("config", context_settings={"allow_extra_args": True})(workflow.show_config)
for command in (curve.curve, pdf.pdf, audit.why, audit.audit, audit.tidy, audit.keep, solve.solve, check.check):
    app.command(cls=OnceEach if command in (curve.curve, pdf.pdf, solve.solve) else None)(command)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"icldyn: {error}")
