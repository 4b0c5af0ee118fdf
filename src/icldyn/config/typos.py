"""Catching mistakes in a settings file that YAML would accept without a word."""

from pathlib import Path

import yaml

from icldyn.errors import InputError

# The keys under `dynamics` whose values are names, though they may look like numbers.
NAME_KEYS = ("revision", "id", "name", "sweep", "file", "column", "time", "time_format", "where", "sheet")


def check_yaml(path: Path) -> None:
    """Refuse a key that is given twice, and a name that YAML would change by reading it as a number.

    For example, ``revision: 1.10`` would be read as the revision 1.1.
    """
    try:
        if root := yaml.compose(path.read_bytes(), yaml.SafeLoader):
            _check_node(root, (), path)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def _check_node(node: yaml.Node, keys: tuple[str, ...], path: Path) -> None:
    """Check a node and everything under it. ``keys`` lead from the top of the file to the node."""
    if isinstance(node, yaml.MappingNode):
        _check_mapping(node, keys, path)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_node(item, keys, path)
    elif node.tag.endswith((":int", ":float")) and _holds_a_name(keys):
        number = yaml.safe_load(node.value)
        if str(number) != node.value:
            place = f"{path}, line {node.start_mark.line + 1}"
            raise InputError(f"{place}: {keys[-1]} {node.value} would be read as {number}; put it in quotes")


def _check_mapping(node: yaml.MappingNode, keys: tuple[str, ...], path: Path) -> None:
    first_lines: dict[str, int] = {}
    for key, value in node.value:
        name = str(key.value)
        line = key.start_mark.line + 1
        if name in first_lines:
            dotted_key = ".".join((*keys, name))
            raise InputError(
                f"{path}, line {line}: {dotted_key} is given twice, first on line {first_lines[name]}; "
                "merge the two, or delete one"
            )
        first_lines[name] = line
        _check_node(value, (*keys, name), path)


def _holds_a_name(keys: tuple[str, ...]) -> bool:
    """Say whether the value under these nested keys is text, even if it looks like a number."""
    if keys == ("outdir",):
        return True
    if "dynamics" not in keys or "parameters" in keys:
        return False
    is_condition = len(keys) > 1 and keys[-2] == "where"  # as in where: {shop: 007}
    return keys[-1] in NAME_KEYS or is_condition
