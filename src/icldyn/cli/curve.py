"""``icldyn curve``."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from icldyn.errors import InputError

SYSTEMS = ["markov", "noisy_logistic", "ou"]
SEEDS, STATES = 3, 200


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
    from icldyn.running.direct import run_here
    from icldyn.running.messages import say, show_log
    from icldyn.running.summary import closing_lines
    from icldyn.stages.shared.stage import plan_study
    from icldyn.store.records import ResultsFolder

    usual = load_config({}).dynamics.checkpoints[0].model_dump(include={"id", "revision"})
    dynamics: dict[str, Any] = {"checkpoints": [usual], "systems": SYSTEMS, "seeds": [*range(SEEDS)], "states": STATES}
    settings: dict[str, Any] = {
        "outdir": "results/curve",
        "dynamics": dynamics | {"markov_sizes": []},
        "ode": {"equations": []},
    }
    settings = merge(settings, read_yaml(configfile) if configfile else {})
    given = {"seeds": seeds and [*range(seeds)], "states": states, "digits": digits, "prompt_format": prompt_format}
    given["checkpoints"] = model and _checkpoints(model, usual)
    settings = merge(settings, {"dynamics": {name: value for name, value in given.items() if value is not None}})
    dynamics = settings["dynamics"]
    for option, key in ((states, "system_states"), (digits, "system_digits")):
        if option:  # it holds for every system
            dynamics[key] = dict.fromkeys(merged_config(settings)["dynamics"][key])
    dynamics |= _systems(system, dynamics) if system else {}
    study = plan_study(load_config(settings | ({"outdir": str(out)} if out else {})), online=True)
    say(*study.notices, prefix="icldyn: ")
    show_log("icldyn")
    targets = ["curves", *["comparisons"] * bool(study.tables["comparisons"])]
    run_here(study, tasks := study.plan.needed(path for target in targets for path in study.outputs(target)))
    say(*list(closing_lines(study, tasks, ResultsFolder(study.outdir)))[:-1])
    _summarise(study.outdir, {run.system: run.headline_loss for run in study.runs}, targets)


def _checkpoints(models: list[str], usual: dict[str, Any]) -> list[dict[str, Any]]:
    """Where the last parts of two ids are alike, the whole ids are their names."""
    from icldyn.config.sweeps import safe_name

    names = [safe_name(model).lower() for model in models]
    return [
        (usual if model == usual["id"] else {"id": model})
        | ({"name": safe_name(model.replace("/", "-")[-64:])} if names.count(name) > 1 else {})
        for model, name in zip(models, names, strict=True)
    ]


def _systems(asked: list[str], dynamics: dict[str, Any]) -> dict[str, Any]:
    """A file is named after itself. One that the settings define is asked for by its name there."""
    from icldyn.dynamics.systems import SYSTEMS as BUILT_IN

    defined, own = dynamics.get("own_systems") or {}, {}
    for word in (word for word in asked if word.endswith(".py") or word in defined):
        name = word if word in defined else re.sub("[^a-z0-9]+", "_", Path(word).stem.lower())[:32]
        name = f"own_{name}" if word not in defined and (name in BUILT_IN or not name[:1].isalpha()) else name
        if name in own:
            raise InputError(f"two systems would be named {name}; rename one's file")
        own[name] = defined.get(word, word)
    names = [word for word in asked if not word.endswith(".py") and word not in defined]
    flows = [name for name in names if name[:1].isupper()]
    return {"systems": [name for name in names if name not in flows], "own_systems": own, "dysts": flows}


def _summarise(out: Path, losses: dict[str, str], targets: list[str]) -> None:
    from icldyn.store.formats.frames import read_frame

    fits = read_frame(out / "fits.csv")
    shown = fits[(fits.method == "loglog") & (fits.loss == fits.system.map(losses))]
    columns = ["model", "system", "prompt_format", "digits", "alpha", "lo", "hi"]
    print(shown[columns].to_string(index=False, float_format="{:.2f}".format, na_rep=""))
    compared = " The paired comparisons are in comparisons.csv and figures/paired.png." * ("comparisons" in targets)
    print(f"Open {out / 'figures/curves.png'}. The exponents are in fits.csv.{compared}")
