"""What YAML would take silently, and not as it was meant."""

from pathlib import Path

import yaml

from icldyn.errors import InputError

# Keys whose values are names, though they may look like numbers.
NAMES = ("revision", "id", "name", "sweep", "file", "column", "time", "time_format", "where", "sheet")


def check_yaml(path: Path) -> None:
    """Refuse a key that is given twice, and a name that would be read as another, such as 1.10 as 1.1."""
    try:
        if root := yaml.compose(path.read_bytes(), yaml.SafeLoader):
            _check(root, (), path)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def _check(node: yaml.Node, keys: tuple[str, ...], path: Path) -> None:
    if isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines:
                raise InputError(
                    f"{path}, line {line}: {'.'.join((*keys, name))} is given twice, first on line {lines[name]}"
                )
            lines[name] = line
            _check(value, (*keys, name), path)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check(item, keys, path)
    elif (
        node.tag.endswith((":int", ":float"))
        and _is_name(keys)
        and str(read := yaml.safe_load(node.value)) != node.value
    ):
        place = f"{path}, line {node.start_mark.line + 1}"
        raise InputError(f"{place}: {keys[-1]} {node.value} would be read as {read}; put it in quotes")


def _is_name(keys: tuple[str, ...]) -> bool:
    return keys == ("outdir",) or (
        "dynamics" in keys and "parameters" not in keys and (keys[-1] in NAMES or keys[-2:-1] == ("where",))
    )


def nested(setting: str) -> str:
    """``a.b=1`` as Snakemake takes it: ``a={b: 1}``."""
    key, _, value = setting.partition("=")
    if "." not in key or "=" not in setting:
        return setting
    first, *inner = key.split(".")
    return f"{first}={''.join(f'{{{part}: ' for part in inner)}{value}{'}' * len(inner)}"
