"""Loading the settings: the defaults, a preset and the user's overrides are merged in that order, then validated."""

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
from icldyn.config.typos import check_yaml
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.locations import WORKFLOW

CONFIG_FOLDER = WORKFLOW / "config"
# The sections in which a user defines names. Other keys may refer to those names.
DEFINING_SECTIONS = ("own_systems", "dysts", "data", "prompt_formats", "own_families")


def load_config(overrides: Mapping[str, Any]) -> Config:
    """Merge and validate the settings. If any are wrong, raise one ``InputError`` that lists them all."""
    defaults = _read_defaults()
    settings = _merge_with_preset(defaults, overrides)
    user_names = _names_defined_in(settings["dynamics"]) | _names_defined_in(settings["ode"])
    try:
        return Config.model_validate(settings, context=user_names)
    except ValidationError as error:
        problems = [_explain(dict(problem), defaults) for problem in error.errors()]
        raise InputError("the configuration is not valid:\n  " + "\n  ".join(problems)) from None


def load_workflow_config(overrides: Mapping[str, Any], workflow: Any) -> Config:
    """Load the ``config`` of a Snakefile, and refuse the mistakes that Snakemake itself lets through."""
    for file in map(Path, workflow.configfiles):
        if file.suffix != ".json" and file.is_file():
            check_yaml(file)  # Snakemake keeps the last of two equal keys
    config = load_config(overrides)
    outdir = str(Path(config.outdir).expanduser())
    # A Snakefile that imports this workflow as a `module` may give a `prefix`, which Snakemake puts before paths.
    if workflow.modifier.path_modifier.replace_prefix(outdir, "output") != outdir:
        raise InputError("a module's prefix cannot move the results; set outdir in its config instead")
    return config


def merged_config(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merge the defaults, the preset and the overrides, without validating them."""
    return _merge_with_preset(_read_defaults(), overrides)


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return ``base`` with the overrides applied. Mappings merge key by key, and anything else is replaced."""
    merged = dict(base)
    for key, value in overrides.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            merged[key] = merge(base[key], value)
        else:
            merged[key] = value
    return merged


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a file of settings, after checking it for typos. An empty file has no settings."""
    check_yaml(path)
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if not content:
        return {}
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold keys and values, not a {type(content).__name__}")
    return content


def _read_defaults() -> dict[str, Any]:
    """Read the files of defaults, and add the defaults that the code defines for each figure and system."""
    defaults = merge(read_yaml(CONFIG_FOLDER / "defaults.yaml"), read_yaml(CONFIG_FOLDER / "recipes.yaml"))
    defaults["figure_settings"] = {name: asdict(product.settings) for name, (_, product) in catalogue().items()}
    defaults["dynamics"]["parameters"] = {name: asdict(system()) for name, system in SYSTEMS.items()}
    return defaults


def _merge_with_preset(defaults: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    preset = overrides.get("preset", defaults["preset"])
    presets = sorted(file.stem for file in CONFIG_FOLDER.glob("presets/*.yaml"))
    if preset not in presets:
        raise InputError(f"preset must be one of {', '.join(presets)}, not {preset!r}")
    preset_settings = read_yaml(CONFIG_FOLDER / "presets" / f"{preset}.yaml")
    settings = merge(defaults, merge(preset_settings, _parse_nulls(overrides)))
    if settings["outdir"] is None:
        settings["outdir"] = f"results/{preset}"
    if "on_request" not in overrides:
        settings["on_request"] = [*settings["on_request"], *_unmentioned_studies(overrides)]
    return settings


def _unmentioned_studies(overrides: Mapping[str, Any]) -> list[str]:
    """List the study, if any, that the overrides show no interest in, so that it is made only on request.

    A user who chooses ``dynamics.systems`` and says nothing under ``ode`` does not expect solvers to be trained. The
    same goes for the first study, if the user chooses ``ode.equations`` and says nothing under ``dynamics``.
    """
    dynamics, ode = overrides.get("dynamics"), overrides.get("ode")
    if ode is None and isinstance(dynamics, Mapping) and "systems" in dynamics:
        has_series = any(dynamics.get(key) for key in ("systems", "own_systems", "dysts", "data"))
        return ["ode"] if has_series else []
    if dynamics is None and not overrides.get("published") and isinstance(ode, Mapping) and "equations" in ode:
        has_equations = any(ode.get(key) for key in ("equations", "own_families"))
        return ["dynamics"] if has_equations else []
    return []


def _names_defined_in(study_settings: Any) -> dict[str, list[str]]:
    """List, by section, the names that the user defines in one study's settings, which are not yet validated."""
    if not isinstance(study_settings, Mapping):
        return {}
    return {
        key: [str(name) for name in section]
        for key, section in study_settings.items()
        if key in DEFINING_SECTIONS and isinstance(section, Mapping | list)
    }


def _parse_nulls(value: Any) -> Any:
    """Turn the text ``null`` or ``None``, as ``--config`` gives it, into None.

    The settings under ``rc`` are left alone, since Matplotlib takes ``None`` as a word.
    """
    if isinstance(value, Mapping):
        return {key: item if key == "rc" else _parse_nulls(item) for key, item in value.items()}
    return None if value in ("null", "None") else value


def _explain(problem: dict[str, Any], defaults: dict[str, Any]) -> str:
    """Put one of pydantic's errors into a line that starts with the dotted key."""
    keys = [part for part in problem["loc"] if part != "[key]"]
    dotted_key = ".".join(map(str, keys)) if keys else "config"
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{dotted_key}: unknown key{_suggest_keys(keys, defaults)}"
    line = f"{dotted_key}: {problem['msg'].removeprefix('Value error, ')}"
    if not isinstance(problem["input"], Mapping):
        line += f" (it is {reprlib.repr(problem['input'])})"
    return line


def _suggest_keys(keys: list[Any], defaults: dict[str, Any]) -> str:
    """End the message about an unknown key with the nearest key of its section, or else with all of them."""
    section: Any = defaults
    for key in keys[:-1]:
        section = section.get(key, {}) if isinstance(section, dict) else {}
    if nearest := difflib.get_close_matches(str(keys[-1]), section, n=1):
        return f"; did you mean {nearest[0]}?"
    return f"; the keys here are {', '.join(section)}" if section else ""
