"""A Zooniverse project's export of its workflows, which names what classifications give only as numbers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

COLUMNS = ("workflow_id", "version", "tasks", "strings")


@dataclass(frozen=True)
class Workflow:
    """`names` are of tools, under `TASK.NUMBER`, and of dropdowns' options, under their codes.

    It holds from `version` to `last_version`. `has_text` is whether any tool asks for a typed name.
    """

    id: int
    version: int
    last_version: int
    names: tuple[tuple[str, str], ...]
    has_text: bool


class _Option(msgspec.Struct):
    value: Any = None
    label: str = ""


class _Select(msgspec.Struct):
    options: dict[str, list[_Option]] = {}


class _Subtask(msgspec.Struct):
    type: str = ""
    selects: list[_Select] = []


class _Tool(msgspec.Struct):
    label: str = ""
    details: list[_Subtask] | None = None


class _Task(msgspec.Struct):
    tools: list[_Tool] = []


def read_workflows(rows: Iterable[Sequence[str | None]]) -> list[Workflow]:
    """Each row has COLUMNS and then its minor version, of which the last has the latest wording."""
    latest = {}
    for number, version, tasks, strings, _ in sorted(rows, key=lambda row: int(row[4] or 0)):
        latest[int(number or ""), int(version or "")] = tasks, strings
    workflows: list[Workflow] = []
    for (id, first), (tasks, strings) in sorted(latest.items()):
        drawing = msgspec.json.decode(tasks or "{}", type=dict[str, _Task])
        wording = msgspec.json.decode(strings or "{}", type=dict[str, Any])
        names = tuple((key, str(wording.get(label, label))) for key, label in _labels(drawing))
        subtasks = (one for task in drawing.values() for tool in task.tools for one in tool.details or ())
        new = Workflow(id, first, first, names, any(one.type == "text" for one in subtasks))
        if workflows and replace(workflows[-1], version=first, last_version=first) == new:
            new = replace(workflows.pop(), last_version=first)
        workflows.append(new)
    return workflows


def _labels(tasks: Mapping[str, _Task]) -> Iterator[tuple[str, str]]:
    for key, task in tasks.items():
        for number, tool in enumerate(task.tools):
            yield f"{key}.{number}", tool.label
            for select in (select for subtask in tool.details or () for select in subtask.selects):
                for options in select.options.values():
                    yield from ((str(option.value), option.label) for option in options)


def workflow_of(workflows: Iterable[Workflow], id: object, version: object) -> Workflow | None:
    """None for a later version than the export has, whose tools may be in another order."""
    major = str(version).partition(".")[0]
    theirs = (one for one in workflows if str(one.id) == str(id))
    return next(
        (one for one in theirs if major.isdecimal() and one.version <= int(major[:9]) <= one.last_version),
        None,
    )
