"""YOLO's data.yaml. Reading nodes, not values, keeps a class called `no` or `007` as it is written."""

from collections.abc import Mapping
from typing import NamedTuple

import yaml

from natvocab.errors import InputError

_LARGEST = 4_000_000  # characters, which PyYAML reads in seconds

Members = Mapping[str, tuple[yaml.Node, yaml.Node]]


class Name(NamedTuple):
    line: int
    number: str
    name: str


def parsed_yaml(text: str, source: str) -> yaml.Node | None:
    if len(text) > _LARGEST:
        raise InputError(f"{source}: it has over {_LARGEST:,} characters.\nGive the names as a CSV file.")
    try:
        root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        line = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        cause = getattr(error, "problem", None) or "it is nested too deeply, or is not text"
        raise InputError(f"{source}{line}: the YAML is broken ({cause}).\nMend it.") from None
    return root


def members_of(root: yaml.Node | None) -> Members:
    """The nodes of each key and its value."""
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return {key.value: (key, value) for key, value in pairs if isinstance(key, yaml.ScalarNode)}


def scalars(node: yaml.Node) -> list[str]:
    nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [one.value for one in nodes if isinstance(one.value, str) and one.value not in ("", "~", "null")]


def class_names(root: yaml.Node | None, source: str) -> list[Name]:
    """Those under `names`, or in a document that is only a list."""
    members = members_of(root)
    names = members["names"][1] if "names" in members else None if members else root
    if isinstance(names, yaml.SequenceNode):
        numbered = [(str(number), node) for number, node in enumerate(names.value)]
    elif isinstance(names, yaml.MappingNode):
        numbered = [
            (key.value if isinstance(key, yaml.ScalarNode) else "?", node) for key, node in names.value
        ]
    else:
        raise InputError(
            f"{source}: it has no list of `names`.\nAdd one as YOLO has it: names: [person, car]."
        )
    found = []
    for number, node in numbered:
        line = node.start_mark.line + 1
        if not isinstance(node, yaml.ScalarNode) or not node.value.strip():
            raise InputError(
                f"{source}, line {line}: this is not a name.\nGive each class one name, in quotes."
            )
        found.append(Name(line, number, node.value.strip()))
    return found
