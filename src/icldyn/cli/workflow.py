"""``icldyn run`` and ``plan``."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml
from typer import Option

from icldyn.config.slips import nested
from icldyn.errors import InputError
from icldyn.locations import SNAKEFILE, WORKFLOW


def run(context: typer.Context) -> None:
    """Run the workflow in this folder. All arguments go to Snakemake."""
    arguments = [
        part for word in context.args for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    settings = False  # whether the words are those after --config
    for index, word in enumerate(arguments[1:], 1):
        if (arguments[index - 1], word) == ("--profile", "slurm") and not Path(word).exists():
            arguments[index] = str(WORKFLOW / "profiles" / "slurm")
        if arguments[index - 1] in ("--config", "-C") or word.startswith("-"):
            settings = not word.startswith("-")
        if settings:
            arguments[index] = nested(word)
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE, *arguments])


def plan(
    context: typer.Context,
    config: Annotated[list[str] | None, Option(help="KEY=VALUE, one or more, as for Snakemake.")] = None,
    configfile: Annotated[list[Path] | None, Option(help="A file of overrides.")] = None,
) -> None:
    """Show what is stale for a target (by default figures), why, and the time, jobs and disk that it will need."""
    from icldyn.cli.preview import preview
    from icldyn.cluster.site import load_site
    from icldyn.config.load import load_config, merge, read_yaml
    from icldyn.planning.study import TARGETS
    from icldyn.stages.shared.stage import plan_study

    words = [*(config or []), *context.args]
    targets = [word for word in words if "=" not in word] or ["figures"]
    if len(targets) > 1 or targets[0] not in TARGETS:
        raise InputError(f"give one target, such as figures, dynamics, ode or dyn04, not {' '.join(targets)}")
    overrides: dict[str, Any] = {}
    for path in configfile or []:
        overrides = merge(overrides, read_yaml(path))
    for key, value in (nested(word).split("=", 1) for word in words if "=" in word):
        try:
            overrides = merge(overrides, {key: yaml.load(value, yaml.BaseLoader)})  # as text, like Snakemake
        except yaml.YAMLError as error:
            raise InputError(f"cannot read the value of {key}: {error}") from error
    print(preview(plan_study(load_config(overrides)), load_site(), targets[0]))
