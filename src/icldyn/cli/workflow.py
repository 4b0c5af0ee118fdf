"""``icldyn run``, ``plan`` and ``config``."""

import difflib
import json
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

Settings = Annotated[list[str] | None, Option(help="KEY=VALUE, one or more, as for Snakemake.")]
Files = Annotated[list[Path] | None, Option(help="A file of overrides.")]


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
    os.execv(sys.executable, snakemake_command(*arguments))


def snakemake_command(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE, *arguments]


def plan(
    context: typer.Context,
    config: Settings = None,
    configfile: Files = None,
    cluster: Annotated[
        bool | None,
        Option(help="List a cluster's jobs. By default, with SLURM, a site.yaml, or a GPU that is not here."),
    ] = None,
) -> None:
    """Show what the models must still do for some targets (by default figures), and the time and disk for that."""
    from icldyn.cli.preview import preview
    from icldyn.config.load import load_config
    from icldyn.study.products import TARGETS
    from icldyn.study.study import Study

    words = [*(config or []), *context.args]
    targets = [word for word in words if "=" not in word] or ["figures"]
    for target in targets:
        if target not in TARGETS:
            suggested = difflib.get_close_matches(target, TARGETS) or ["figures", "dynamics", "ode", "dyn04"]
            raise InputError(f"{target} is not the name of a figure, table or study; try {' or '.join(suggested)}")
    study = Study(load_config(_overrides(words, configfile)))
    print("\n".join(preview(study, targets, cluster)))


def show_config(context: typer.Context, config: Settings = None, configfile: Files = None) -> None:
    """Check the settings, and print them as merged with the defaults and the preset. It can serve as a config file."""
    from icldyn.config.load import load_config, merged_config

    words = [*(config or []), *context.args]
    if strays := [word for word in words if "=" not in word]:
        raise InputError(f"give a file as --configfile {strays[0]}, and a setting as --config KEY=VALUE")
    overrides = _overrides(words, configfile)
    load_config(overrides)
    merged = json.loads(json.dumps(merged_config(overrides)))  # without tuples, or YAML's anchors
    print(yaml.safe_dump(merged, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120), end="")


def _overrides(words: list[str], configfile: list[Path] | None) -> dict[str, Any]:
    from icldyn.config.load import merge, read_yaml

    overrides: dict[str, Any] = {}
    for path in configfile or []:
        overrides = merge(overrides, read_yaml(path))
    for key, value in (nested(word).split("=", 1) for word in words if "=" in word):
        try:
            overrides = merge(overrides, {key: yaml.load(value, yaml.BaseLoader)})  # as text, like Snakemake
        except yaml.YAMLError as error:
            raise InputError(f"cannot read the value of {key}: {error}") from error
    return overrides
