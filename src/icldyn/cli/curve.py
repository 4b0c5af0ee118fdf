"""``icldyn curve``: it turns its options into settings, runs the workflow on them, and prints the fitted exponents."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from icldyn.cli.workflow import snakemake_command
from icldyn.errors import InputError
from icldyn.locations import WORKFLOW
from icldyn.store.formats.tables import DisplayedNumber

if TYPE_CHECKING:
    import pandas as pd

# These defaults give each exponent to within 0.15, in under a minute on two cores.
DEFAULT_SYSTEMS = ["markov", "noisy_logistic"]
DEFAULT_SEEDS = 10
DEFAULT_STATES = 150
# The columns of fits.csv that tell apart a model's fits on one system. The second group is printed only if it varies.
MAIN_SETUP_COLUMNS = ("prompt_format", "digits")
OTHER_SETUP_COLUMNS = ("swept_value", "view", "scaling")
# The lines that Snakemake prints even with --quiet, and our own about the preset, whose sizes this command replaces.
ROUTINE_LINES = re.compile(
    "Using workflow specific profile|Assuming unrestricted shared filesystem|Building DAG of jobs|Using shell:"
    r"|Provided cores:|Rules claiming more threads|Select jobs to execute|Execute \d+ jobs|Nothing to be done"
    "|Conda environments: ignored|Touching output file|Elapsed time:|Complete log|icldyn: preset "
)


def _repeatable(help_text: str) -> Any:
    return Option(help=f"{help_text} Repeat the option for several.", show_default=False)


def curve(
    model: Annotated[
        list[str] | None, _repeatable("A language model's Hugging Face id or folder. By default SmolLM2-135M.")
    ] = None,
    system: Annotated[
        list[str] | None,
        _repeatable(f"A system's name, or a Python file that defines one. By default {' and '.join(DEFAULT_SYSTEMS)}."),
    ] = None,
    seeds: Annotated[
        int | None, Option(min=1, max=1000, help=f"The number of series of each system. By default {DEFAULT_SEEDS}.")
    ] = None,
    states: Annotated[int | None, Option(help=f"The length of each series. By default {DEFAULT_STATES}.")] = None,
    digits: Annotated[
        list[int] | None, _repeatable("The number of digits that each value is written with. By default 2; 3 for gbm.")
    ] = None,
    prompt_format: Annotated[
        list[str] | None,
        _repeatable("How a series is written: auto (the default), paper, commas, spaced, or a format in --configfile."),
    ] = None,
    configfile: Annotated[
        Path | None, Option(help="A YAML file of further settings, as for the workflow. Other options override it.")
    ] = None,
    out: Annotated[Path | None, Option(help="The folder to write the results in. By default results/curve.")] = None,
) -> None:
    """Plot a language model's loss against the length of its context, and fit a power law to it.

    Each system gets a panel, with a line for each model and one for the best baseline.

    Several models, prompt formats or numbers of digits are also compared in pairs, on the same series.
    """
    from icldyn.config.load import load_config, merge, read_yaml
    from icldyn.store.workflow_run import refuse_unusable_folder
    from icldyn.study.start import download_what_the_study_reads
    from icldyn.study.study import Study

    default_checkpoint = load_config({}).dynamics.checkpoints[0].model_dump(include={"id", "revision"})
    settings = _default_settings(default_checkpoint)
    if configfile:
        settings = merge(settings, read_yaml(configfile))
    _require_mapping(settings["dynamics"], settings)
    settings = _with_options(settings, seeds, states, digits, prompt_format)
    if model:
        configured = settings["dynamics"]["checkpoints"]
        settings["dynamics"]["checkpoints"] = _checkpoint_entries(model, configured, default_checkpoint)
    if out:
        settings["outdir"] = str(out)
    if system:
        settings = _with_systems(settings, system)

    config = load_config(settings)
    refuse_unusable_folder(Path(config.outdir).expanduser())
    download_what_the_study_reads(config)
    study = Study(config)
    has_comparisons = study.products.has("comparisons")
    _run_workflow(settings, ["curves", "comparisons"] if has_comparisons else ["curves"])
    _print_results(study.outdir, {run.system: run.headline_loss for run in study.dynamics.runs}, has_comparisons)


# From the options to the settings


def _default_settings(checkpoint: dict[str, Any]) -> dict[str, Any]:
    dynamics = {
        "checkpoints": [checkpoint],
        "systems": DEFAULT_SYSTEMS,
        "seeds": list(range(DEFAULT_SEEDS)),
        "states": DEFAULT_STATES,
        "markov_sizes": [],
    }
    return {"outdir": "results/curve", "dynamics": dynamics, "ode": {"equations": []}}


def _require_mapping(section: Any, settings: dict[str, Any]) -> None:
    """Stop if a section that is about to be edited is no mapping. Validating the settings gives the usual message."""
    from icldyn.config.load import load_config

    if not isinstance(section, dict):
        load_config(settings)


def _with_options(
    settings: dict[str, Any],
    seeds: int | None,
    states: int | None,
    digits: list[int] | None,
    prompt_format: list[str] | None,
) -> dict[str, Any]:
    """Return the settings with those of these options that were given."""
    from icldyn.config.load import merged_config

    dynamics = dict(settings["dynamics"])
    if seeds is not None:
        dynamics["seeds"] = list(range(seeds))
    for key, value in (("states", states), ("digits", digits), ("prompt_format", prompt_format)):
        if value is not None:
            dynamics[key] = value
    # --states and --digits hold for every system, so each exception in the defaults and the preset is set to null.
    for key, value in (("system_states", states), ("system_digits", digits)):
        if value:
            exceptions = merged_config(settings | {"dynamics": {}})["dynamics"][key]
            dynamics[key] = dict.fromkeys(exceptions)
    return settings | {"dynamics": dynamics}


def _checkpoint_entries(models: list[str], configured: Any, default: dict[str, Any]) -> list[dict[str, Any]]:
    """Make the entries of ``dynamics.checkpoints`` for ``--model``.

    A model that is already among the ``configured`` entries, such as those of ``--configfile``, keeps its entries.
    Models whose ids end alike, such as ``a/tiny`` and ``b/tiny``, are named after their whole ids.
    """
    from icldyn.config.sweeps import LONGEST_NAME, safe_name

    known_entries = [entry for entry in configured if isinstance(entry, dict)] if isinstance(configured, list) else []
    names = [safe_name(model).lower() for model in models]
    checkpoints = []
    for model, name in zip(models, names, strict=True):
        entries = [entry for entry in known_entries if _is_same_path(entry.get("id"), model)]
        if not entries:
            entries = [default if model == default["id"] else {"id": model}]
        if names.count(name) > 1:
            full_name = safe_name(model.replace("/", "-")[-LONGEST_NAME:])
            entries = [{"name": full_name} | entry for entry in entries]
        checkpoints += entries
    return checkpoints


def _is_same_path(configured: Any, given: str) -> bool:
    if not isinstance(configured, str):
        return False
    first, second = (os.path.expanduser(path) for path in (configured, given))  # noqa: PTH111 (Path's own may raise)
    return os.path.realpath(first) == os.path.realpath(second)


def _with_systems(settings: dict[str, Any], systems: list[str]) -> dict[str, Any]:
    """Return the settings with every checkpoint limited to the values of ``--system``, and their controls.

    A user's system that alters the first half of its series may name the unaltered system as its *control*.
    The other systems in the settings stay defined, since other keys may refer to them.
    """
    from icldyn.config.load import load_config, merge

    settings, names = _add_systems(settings, systems)
    dynamics = load_config(settings).dynamics
    controls = [dynamics.own_systems[name].control for name in names if name in dynamics.own_systems]
    wanted = [name for name in dynamics.all_systems if name in (*names, *controls)]
    checkpoints = []
    for checkpoint in dynamics.checkpoints:
        entry = checkpoint.model_dump(mode="json", exclude_defaults=True)
        checkpoints.append(entry | {"systems": [name for name in wanted if checkpoint.reads(name)]})
    return merge(settings, {"dynamics": {"checkpoints": checkpoints}})


def _add_systems(settings: dict[str, Any], systems: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Add each value of ``--system`` to ``own_systems``, ``systems`` or ``dysts``. Return the settings and names."""
    from icldyn.config.load import merge

    dynamics = settings["dynamics"]
    own_systems = dynamics["own_systems"] if dynamics.get("own_systems") else {}
    _require_mapping(own_systems, settings)
    names = []
    for system in systems:
        if system.endswith(".py"):
            names_of_file = _names_of_file(system, own_systems)
            own_systems = merge(own_systems, {name: {"file": system} for name in names_of_file})
            names += names_of_file
        else:
            names.append(system)

    others = [name for name in names if name not in own_systems]
    flows = [name for name in others if name[:1].isupper()]  # the flows of dysts are capitalised, as Rossler is
    built_in = [name for name in others if name not in flows]
    changes: dict[str, Any] = {"own_systems": own_systems}
    for key, added in (("systems", built_in), ("dysts", flows)):
        configured = dynamics[key] if dynamics.get(key) else []
        changes[key] = list(dict.fromkeys([*added, *configured]))
    return merge(settings, {"dynamics": changes}), names


def _names_of_file(file: str, own_systems: dict[str, Any]) -> list[str]:
    """List the names that ``own_systems`` gives to a system's file. If there are none, name it after the file."""
    from icldyn.dynamics.systems import SYSTEMS

    files = {name: entry.get("file") if isinstance(entry, dict) else entry for name, entry in own_systems.items()}
    if names := [name for name in files if _is_same_path(files[name], file)]:
        return names
    name = re.sub("[^a-z0-9]+", "_", Path(file).stem.lower())[:32]  # short enough for a system's name, with a prefix
    if name in SYSTEMS or not name[:1].isalpha():
        name = f"own_{name}"
    if files.get(name):
        raise InputError(f"two systems would be named {name}, {files[name]} and {file}; rename one of the files")
    return [name]


# Running the workflow


def _run_workflow(settings: dict[str, Any], targets: list[str]) -> None:
    """Run Snakemake, and show its messages without the routine lines. ``--quiet all`` would hide its errors too."""
    options = ["--workflow-profile", str(WORKFLOW / "profiles/default"), "--quiet", "rules", "progress", "host"]
    with TemporaryDirectory() as folder:
        configfile = Path(folder, "curve.json")
        configfile.write_text(json.dumps(settings))
        command = snakemake_command(*targets, "--configfile", str(configfile), *options)
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            assert process.stderr
            lines = TextIOWrapper(process.stderr, errors="replace", newline="")  # a progress bar's lines end in \r
            try:
                _relay(lines)
            except KeyboardInterrupt:  # Snakemake is interrupted too, and reports on stopping its jobs
                _relay(lines)
                raise
    if process.returncode:
        raise Exit(1)


def _relay(lines: Iterable[str]) -> None:
    for line in lines:
        if not ROUTINE_LINES.match(line):
            print(line, end="", file=sys.stderr, flush=True)


# Printing the results


def _print_results(out: Path, loss_by_system: dict[str, str], has_comparisons: bool) -> None:
    from icldyn.store.formats.frames import read_frame

    _print_exponents(read_frame(out / "fits.csv"), loss_by_system)
    if has_comparisons:
        _print_ratios(read_frame(out / "comparisons.csv"))
    print(f"\nOpen {out / 'figures/curves.png'}. The exponents are in fits.csv.")
    if has_comparisons:
        print("The paired comparisons are in comparisons.csv and figures/paired.png.")


def _print_exponents(fits: "pd.DataFrame", loss_by_system: dict[str, str]) -> None:
    """Print one exponent for each model, system and setup: that of the log-log fit to the system's main loss."""
    fits = fits[(fits.method == "loglog") & (fits.loss == fits.system.map(loss_by_system))]
    # A system of several variables has a row for each variable, and a row with no variable for the whole state.
    has_several_rows = fits.duplicated(["model", "system", *MAIN_SETUP_COLUMNS, *OTHER_SETUP_COLUMNS], keep=False)
    fits = fits[fits.variable.isna() | ~has_several_rows]
    varying = [column for column in OTHER_SETUP_COLUMNS if fits[column].nunique() > 1]
    columns = ["model", "system", *MAIN_SETUP_COLUMNS, *varying, "alpha", "lo", "hi"]
    print("\nThe loss is fitted as context ** alpha. The 95% confidence interval of alpha runs from lo to hi:")
    _print_table(fits[columns], lambda number: f"{DisplayedNumber(number):.2f}")


def _print_ratios(comparisons: "pd.DataFrame") -> None:
    table = comparisons.rename(columns={"late_ratio": "ratio", "late_ratio_lo": "lo", "late_ratio_hi": "hi"})
    swept = ["swept_value"] if table.swept_value.notna().any() else []
    print("\nThe ratio is a's loss divided by b's, in the second half of the series. Above 1, b predicts better.")
    print("Its 95% confidence interval runs from lo to hi:")
    _print_table(table[["system", *swept, "a", "b", "ratio", "lo", "hi"]], "{:#.3g}".format)


def _print_table(table: "pd.DataFrame", format_number: Callable[[float], str]) -> None:
    formatters = {"swept_value": "{:g}".format}
    print(table.to_string(index=False, float_format=format_number, formatters=formatters, na_rep=""))
