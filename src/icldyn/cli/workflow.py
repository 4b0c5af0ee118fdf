"""The commands that take the workflow's own settings: ``icldyn run``, ``plan`` and ``config``."""

import difflib
import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml
from typer import Option

from icldyn.errors import InputError
from icldyn.locations import SNAKEFILE, WORKFLOW

ConfigOption = Annotated[
    list[str] | None,
    Option(
        help="One or more settings as KEY=VALUE, such as preset=smoke dynamics.states=100. They override the files."
    ),
]
ConfigfileOption = Annotated[
    list[Path] | None, Option(help="A YAML file of settings that override the preset. Repeat it for several.")
]


def run(context: typer.Context) -> None:
    """Run the Snakemake workflow from any folder. All arguments go to Snakemake, and --config takes dotted keys."""
    arguments = _nest_config_arguments(_locate_slurm_profile(context.args))
    os.execv(sys.executable, snakemake_command(*arguments))


def plan(
    context: typer.Context,
    config: ConfigOption = None,
    configfile: ConfigfileOption = None,
    cluster: Annotated[
        bool | None,
        Option(
            help="Also list the jobs that a cluster would run. By default they are listed if SLURM is installed, if "
            "there is a site.yaml, or if the settings need a GPU that this machine lacks."
        ),
    ] = None,
) -> None:
    """Estimate the time and disk that the models still need for some targets, without running anything.

    Name the targets first, as in: icldyn plan dyn04 leaderboard. The default target is figures, the whole report.
    """
    from icldyn.cli.plan import describe_plan
    from icldyn.config.load import load_config
    from icldyn.study.products import TARGETS
    from icldyn.study.study import Study

    settings, targets = _settings_and_other_words(context, config)
    for target in targets:
        if target not in TARGETS:
            suggestions = difflib.get_close_matches(target, TARGETS)
            if not suggestions:
                suggestions = ["figures", "dynamics", "ode", "dyn04"]
            raise InputError(f"{target} is not the name of a figure, table or study; try {' or '.join(suggestions)}")
    study = Study(load_config(_overrides(settings, configfile)))
    print("\n".join(describe_plan(study, targets if targets else ["figures"], cluster)))


def show_config(context: typer.Context, config: ConfigOption = None, configfile: ConfigfileOption = None) -> None:
    """Check your settings, and print them merged with the preset and the defaults.

    The output is YAML, which can be saved and given as a --configfile.
    """
    from icldyn.config.load import load_config, merged_config

    settings, other_words = _settings_and_other_words(context, config)
    if other_words:
        raise InputError(f"give a file as --configfile {other_words[0]}, and a setting as --config KEY=VALUE")
    overrides = _overrides(settings, configfile)
    load_config(overrides)
    # A round trip through JSON turns tuples into lists, and copies shared values, which YAML would write as anchors.
    merged = json.loads(json.dumps(merged_config(overrides)))
    print(yaml.safe_dump(merged, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120), end="")


def snakemake_command(*arguments: str) -> list[str]:
    """Return the command that runs the installed workflow with these arguments."""
    return [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE, *arguments]


def _locate_slurm_profile(arguments: list[str]) -> list[str]:
    """Make ``--profile slurm`` mean the workflow's own profile, unless the current folder has one of that name."""
    words: list[str] = []
    for argument in arguments:
        words += argument.split("=", 1) if argument.startswith("--profile=") else [argument]
        if words[-2:] == ["--profile", "slurm"] and not Path("slurm").exists():
            words[-1] = str(WORKFLOW / "profiles" / "slurm")
    return words


def _nest_config_arguments(arguments: list[str]) -> list[str]:
    """Rewrite the dotted keys among the words that follow ``--config``, since Snakemake takes none."""
    words = []
    option = ""  # the latest one
    for argument in arguments:
        if argument.startswith("-"):
            option = argument
        elif option in ("--config", "-C"):
            argument = _nest_dotted_key(argument)
        words.append(argument)
    return words


def _nest_dotted_key(setting: str) -> str:
    """Rewrite ``a.b.c=1`` as ``a={b: {c: 1}}``."""
    key, equals_sign, value = setting.partition("=")
    if not equals_sign:
        return setting
    top_key, *inner_keys = key.split(".")
    for inner_key in reversed(inner_keys):
        value = f"{{{inner_key}: {value}}}"
    return f"{top_key}={value}"


def _settings_and_other_words(context: typer.Context, config: list[str] | None) -> tuple[list[str], list[str]]:
    """Sort a command's words into those of the form KEY=VALUE and the rest.

    Typer gives ``--config`` only the first word after it, so further settings arrive among the extra arguments.
    """
    words = [*config, *context.args] if config else context.args
    return [word for word in words if "=" in word], [word for word in words if "=" not in word]


def _overrides(settings: list[str], configfiles: list[Path] | None) -> dict[str, Any]:
    """Merge the files in order, and then the KEY=VALUE settings, as Snakemake does."""
    from icldyn.config.load import merge, read_yaml

    overrides: dict[str, Any] = {}
    if configfiles:
        for path in configfiles:
            overrides = merge(overrides, read_yaml(path))
    for setting in settings:
        key, value = _nest_dotted_key(setting).split("=", 1)
        try:
            overrides = merge(overrides, {key: yaml.load(value, yaml.BaseLoader)})  # as text, like Snakemake
        except yaml.YAMLError as error:
            raise InputError(f"cannot read the value of {key}: {error}") from error
    return overrides
