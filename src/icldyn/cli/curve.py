"""``icldyn curve``."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from io import TextIOWrapper
from itertools import filterfalse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from icldyn.cli.workflow import snakemake_command
from icldyn.errors import InputError
from icldyn.locations import WORKFLOW
from icldyn.store.formats.tables import Shown

if TYPE_CHECKING:
    import pandas as pd

# Sized to give each exponent to within 0.15, in under a minute on two cores.
SYSTEMS = ["markov", "noisy_logistic"]
SEEDS, STATES = 10, 150
READING = ("prompt_format", "digits", "swept_value", "view", "scaling")
# The routine lines that Snakemake's --quiet leaves, and the preset, whose sizes this command replaces.
CHATTER = re.compile(
    "Using workflow specific profile|Assuming unrestricted shared filesystem|Building DAG of jobs|Using shell:"
    r"|Provided cores:|Rules claiming more threads|Select jobs to execute|Execute \d+ jobs|Nothing to be done"
    "|Conda environments: ignored|Touching output file|Elapsed time:|Complete log|icldyn: preset "
)


def _several(text: str, *names: str) -> Any:
    return Option(*names, help=f"{text} It can be repeated.", show_default=False)


def curve(
    model: Annotated[list[str] | None, _several("A hub id or a folder. By default SmolLM2-135M.")] = None,
    system: Annotated[list[str] | None, _several(f"A name or a Python file. By default {', '.join(SYSTEMS)}.")] = None,
    seeds: Annotated[int | None, Option(min=1, max=1000, help=f"Series of each system. By default {SEEDS}.")] = None,
    states: Annotated[int | None, Option(help=f"In each series. By default {STATES}.")] = None,
    digits: Annotated[list[int] | None, _several("Digits to a value. By default 2, and 3 for gbm.")] = None,
    prompt_format: Annotated[list[str] | None, _several("auto, paper, commas, spaced, or one of your file's.")] = None,
    configfile: Annotated[Path | None, Option(help="Further settings. The options above override them.")] = None,
    out: Annotated[Path | None, Option(help="The results folder. By default results/curve.")] = None,
) -> None:
    """Draw each model's loss against context on each system, beside the best baseline, and fit the exponents."""
    from icldyn.config.load import load_config, merge, merged_config, read_yaml
    from icldyn.store.workflow_run import refuse_unusable_folder
    from icldyn.study.start import download_what_the_study_reads
    from icldyn.study.study import Study

    usual = load_config({}).dynamics.checkpoints[0].model_dump(include={"id", "revision"})
    dynamics: dict[str, Any] = {"checkpoints": [usual], "systems": SYSTEMS, "seeds": [*range(SEEDS)], "states": STATES}
    settings: dict[str, Any] = {
        "outdir": "results/curve",
        "dynamics": dynamics | {"markov_sizes": []},
        "ode": {"equations": []},
    }
    settings = merge(settings, read_yaml(configfile) if configfile else {})
    given = {"seeds": seeds and [*range(seeds)], "states": states, "digits": digits, "prompt_format": prompt_format}
    settings = merge(settings, {"dynamics": {name: value for name, value in given.items() if value is not None}})
    dynamics = settings["dynamics"]
    if not isinstance(dynamics, dict):
        load_config(settings)  # which says so
    if model:
        dynamics["checkpoints"] = _checkpoints(model, dynamics["checkpoints"], usual)
    for option, key in ((states, "system_states"), (digits, "system_digits")):
        if option:  # it holds for every system
            dynamics[key] = dict.fromkeys(merged_config(settings | {"dynamics": {}})["dynamics"][key])
    settings |= {"outdir": str(out)} if out else {}
    if system:
        settings = _with_systems(system, settings)
    config = load_config(settings)
    refuse_unusable_folder(Path(config.outdir).expanduser())
    download_what_the_study_reads(config)
    study = Study(config)
    targets = ["curves", "comparisons"] if study.products.has("comparisons") else ["curves"]
    _run_workflow(settings, targets)
    _summarise(study.outdir, {run.system: run.headline_loss for run in study.dynamics.runs}, targets)


def _run_workflow(settings: dict[str, Any], targets: list[str]) -> None:
    """Run Snakemake, and show what it says but for its routine lines. ``--quiet all`` would hide its errors too."""
    options = ["--workflow-profile", str(WORKFLOW / "profiles/default"), "--quiet", "rules", "progress", "host"]
    with TemporaryDirectory() as folder:
        file = Path(folder, "curve.json")
        file.write_text(json.dumps(settings))
        command = snakemake_command(*targets, "--configfile", str(file), *options)
        with subprocess.Popen(command, stderr=subprocess.PIPE) as run:
            assert run.stderr
            lines = TextIOWrapper(run.stderr, errors="replace", newline="")  # a progress bar ends its lines with \r
            try:
                _show(lines)
            except KeyboardInterrupt:  # Snakemake has it too, and is stopping its jobs
                _show(lines)
                raise
    if run.returncode:
        raise Exit(1)


def _show(lines: Iterable[str]) -> None:
    for line in filterfalse(CHATTER.match, lines):
        print(line, end="", file=sys.stderr, flush=True)


def _same_place(configured: Any, asked: str) -> bool:
    if not isinstance(configured, str):
        return False
    first, second = (os.path.expanduser(path) for path in (configured, asked))  # noqa: PTH111 (Path's own may raise)
    return os.path.realpath(first) == os.path.realpath(second)


def _checkpoints(models: list[str], configured: Any, usual: dict[str, Any]) -> list[dict[str, Any]]:
    """Give each model the settings' entries for it. Ids whose last parts are alike are named by the whole id."""
    from icldyn.config.sweeps import safe_name

    listed = [entry for entry in configured if isinstance(entry, dict)] if isinstance(configured, list) else []
    names = [safe_name(model).lower() for model in models]
    checkpoints = []
    for model, name in zip(models, names, strict=True):
        entries = [entry for entry in listed if _same_place(entry.get("id"), model)]
        if not entries:
            entries = [usual if model == usual["id"] else {"id": model}]
        if names.count(name) > 1:
            entries = [{"name": safe_name(model.replace("/", "-")[-64:])} | entry for entry in entries]
        checkpoints += entries
    return checkpoints


def _names_of_file(file: str, defined: dict[str, Any]) -> list[str]:
    """Give the names that the settings have for a system's file, or else name it after itself."""
    from icldyn.dynamics.systems import SYSTEMS as BUILT_IN

    files = {name: entry.get("file") if isinstance(entry, dict) else entry for name, entry in defined.items()}
    if names := [name for name in files if _same_place(files[name], file)]:
        return names
    name = re.sub("[^a-z0-9]+", "_", Path(file).stem.lower())[:32]
    if name in BUILT_IN or not name[:1].isalpha():
        name = f"own_{name}"
    if files.get(name):
        raise InputError(f"two systems would be named {name}, {files[name]} and {file}; rename one's file")
    return [name]


def _with_systems(asked: list[str], settings: dict[str, Any]) -> dict[str, Any]:
    """Have every checkpoint read only these systems and their controls. The settings' other systems stay defined."""
    from icldyn.config.load import load_config, merge

    defined = settings["dynamics"].get("own_systems") or {}
    if not isinstance(defined, dict):
        load_config(settings)  # which says so
    names = []
    for word in asked:
        if word.endswith(".py"):
            of_file = _names_of_file(word, defined)
            defined = merge(defined, {name: {"file": word} for name in of_file})
            names += of_file
        else:
            names.append(word)
    others = [name for name in names if name not in defined]
    added = {"systems": [name for name in others if not name[:1].isupper()]}
    added["dysts"] = [name for name in others if name[:1].isupper()]
    lists = {key: [*dict.fromkeys([*more, *(settings["dynamics"].get(key) or [])])] for key, more in added.items()}
    settings = merge(settings, {"dynamics": lists | {"own_systems": defined}})
    dynamics = load_config(settings).dynamics
    controls = [dynamics.own_systems[name].control for name in names if name in dynamics.own_systems]
    run = [name for name in dynamics.all_systems if name in (*names, *controls)]
    checkpoints = [
        checkpoint.model_dump(mode="json", exclude_defaults=True) | {"systems": list(filter(checkpoint.reads, run))}
        for checkpoint in dynamics.checkpoints
    ]
    return merge(settings, {"dynamics": {"checkpoints": checkpoints}})


def _summarise(out: Path, losses: dict[str, str], targets: list[str]) -> None:
    from icldyn.store.formats.frames import read_frame

    fits = read_frame(out / "fits.csv")
    shown = fits[(fits.method == "loglog") & (fits.loss == fits.system.map(losses))]
    shown = shown[shown.variable.isna() | ~shown.duplicated(["model", "system", *READING], keep=False)]  # whole states
    varied = [name for name in READING[2:] if shown[name].nunique() > 1]
    columns = ["model", "system", *READING[:2], *varied, "alpha", "lo", "hi"]
    _print_table(shown[columns], lambda number: f"{Shown(number):.2f}")
    if "comparisons" in targets:
        _print_ratios(read_frame(out / "comparisons.csv"))
    print(f"Open {out / 'figures/curves.png'}. The exponents are in fits.csv.")
    if "comparisons" in targets:
        print("The paired comparisons are in comparisons.csv and figures/paired.png.")


def _print_ratios(comparisons: "pd.DataFrame") -> None:
    shown = comparisons.rename(columns={"late_ratio": "ratio", "late_ratio_lo": "lo", "late_ratio_hi": "hi"})
    swept = ["swept_value"] if shown.swept_value.notna().any() else []
    print("\nThe loss of a over that of b, in the second half of the series, with its 95% interval:")
    _print_table(shown[["system", *swept, "a", "b", "ratio", "lo", "hi"]], "{:#.3g}".format)


def _print_table(table: "pd.DataFrame", write: Callable[[float], str]) -> None:
    print(table.to_string(index=False, float_format=write, formatters={"swept_value": "{:g}".format}, na_rep=""))
