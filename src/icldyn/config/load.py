"""Defaults, then a preset, then the user's overrides, validated as one."""

import difflib
import reprlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from icldyn.analysis.catalogue import catalogue
from icldyn.config.schema import Config
from icldyn.config.slips import check_yaml
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.locations import WORKFLOW

FOLDER = WORKFLOW / "config"


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key; anything else is replaced."""
    merged = dict(base)
    for key, value in overrides.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both else value
    return merged


def read_yaml(path: Path) -> dict[str, Any]:
    check_yaml(path)
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold keys and values, not a {type(content).__name__}")
    return content


def _defaults() -> dict[str, Any]:
    defaults = merge(read_yaml(FOLDER / "defaults.yaml"), read_yaml(FOLDER / "recipes.yaml"))
    defaults["figure_settings"] = {name: asdict(product.settings) for name, (_, product) in catalogue().items()}
    defaults["dynamics"]["parameters"] = {name: asdict(system()) for name, system in SYSTEMS.items()}
    return defaults


def merged_config(overrides: Mapping[str, Any], defaults: dict[str, Any] | None = None) -> dict[str, Any]:
    """Merge the defaults, the preset and the overrides, without validating them."""
    defaults = defaults or _defaults()
    preset, presets = overrides.get("preset", defaults["preset"]), sorted(p.stem for p in FOLDER.glob("presets/*.yaml"))
    if preset not in presets:
        raise InputError(f"preset must be one of {', '.join(presets)}, not {preset!r}")
    chosen = merge(read_yaml(FOLDER / "presets" / f"{preset}.yaml"), _nulls_read(overrides))
    values = merge(defaults, chosen)
    if values["outdir"] is None:
        values["outdir"] = f"results/{preset}"
    if "on_request" not in overrides:
        values["on_request"] = [*values["on_request"], *_unmentioned_study(overrides)]
    return values


def _unmentioned_study(overrides: Mapping[str, Any]) -> list[str]:
    """Name the study that the overrides say nothing of, if they choose the other study's systems or equations."""
    dynamics, ode = overrides.get("dynamics"), overrides.get("ode")
    if ode is None and isinstance(dynamics, Mapping) and "systems" in dynamics:
        runs_some = any(dynamics.get(key) for key in ("systems", "own_systems", "dysts", "data"))
        return ["ode"] if runs_some else []
    if dynamics is None and not overrides.get("published") and isinstance(ode, Mapping) and "equations" in ode:
        runs_some = any(ode.get(key) for key in ("equations", "own_families"))
        return ["dynamics"] if runs_some else []
    return []


def load_config(overrides: Mapping[str, Any]) -> Config:
    defaults = _defaults()
    values = merged_config(overrides, defaults)
    try:
        return Config.model_validate(values, context=_defined(values["dynamics"]) | _defined(values["ode"]))
    except ValidationError as error:
        problems = [_explain(dict(problem), defaults) for problem in error.errors()]
        raise InputError("the configuration is not valid:\n  " + "\n  ".join(problems)) from None


def load_workflow_config(overrides: Mapping[str, Any], workflow: Any) -> Config:
    """Load a Snakefile's ``config``, refusing what Snakemake would take in silence."""
    for file in map(Path, workflow.configfiles):
        if file.suffix != ".json" and file.is_file():
            check_yaml(file)  # Snakemake keeps the last of two equal keys
    config = load_config(overrides)
    outdir = str(Path(config.outdir).expanduser())
    if workflow.modifier.path_modifier.replace_prefix(outdir, "output") != outdir:
        raise InputError("a module's prefix cannot move the results; set outdir in its config instead")
    return config


def _defined(study: Any) -> dict[str, list[str]]:
    """The names that the user defines, which other keys may refer to."""
    sections = study.items() if isinstance(study, Mapping) else ()
    return {
        key: list(map(str, section))
        for key, section in sections
        if key in ("own_systems", "dysts", "data", "prompt_formats", "own_families")
        and isinstance(section, Mapping | list)
    }


def _nulls_read(value: Any) -> Any:
    """Turn the text ``null``, as ``--config`` gives it, into None. Matplotlib's ``rc`` keeps ``None`` as a word."""
    if isinstance(value, Mapping):
        return {key: item if key == "rc" else _nulls_read(item) for key, item in value.items()}
    return None if value in ("null", "None") else value


def _explain(problem: dict[str, Any], defaults: dict[str, Any]) -> str:
    place = [part for part in problem["loc"] if part != "[key]"]
    key = ".".join(map(str, place))
    if problem["type"] not in ("extra_forbidden", "unexpected_keyword_argument"):
        given = "" if isinstance(problem["input"], Mapping) else f" (it is {reprlib.repr(problem['input'])})"
        return f"{key or 'config'}: {problem['msg'].removeprefix('Value error, ')}{given}"
    known: Any = defaults
    for part in place[:-1]:
        known = known.get(part, {}) if isinstance(known, dict) else {}
    if close := difflib.get_close_matches(str(place[-1]), known, n=1):
        return f"{key}: unknown key; did you mean {close[0]}?"
    return f"{key}: unknown key" + (f"; the keys here are {', '.join(known)}" if known else "")
