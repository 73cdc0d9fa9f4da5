"""Edits of a class list, each as it could be made in the list's table.

A class that is renamed or merged keeps its earlier names as synonyms. So it keeps its points, the strings
that people cast to it, and its number in releases.
"""

from collections.abc import Collection, Iterable, Sequence

from natvocab.classes.files import Entry, Listing
from natvocab.classes.model import ClassList, name_key
from natvocab.classes.reading import checked
from natvocab.errors import InputError


def drop(classes: ClassList, names: Collection[str]) -> ClassList:
    """The classes under a dropped one move up."""
    gone, parents = set(_spelled(classes, names)), _parents(classes)

    def lifted(parent: str | None) -> str | None:
        while parent and parent in gone:
            parent = parents[parent]
        return parent

    kept = [one._replace(parent=lifted(one.parent)) for one in _entries(classes) if one.name not in gone]
    if not kept:
        raise InputError("A list needs at least one class.\nDraft or upload another in its place.")
    return _listed(kept)


def keep(classes: ClassList, names: Collection[str]) -> ClassList:
    """Drop all the others."""
    others = set(classes.classes["name"]) - set(_spelled(classes, names))
    return drop(classes, others) if others else classes


def merge(classes: ClassList, names: Sequence[str], name: str) -> ClassList:
    """These classes become one, together with any that has the new name. Merging one class renames it."""
    name, parents = _usable(name), _parents(classes)
    members = dict.fromkeys(filter(None, [classes.spelled(name), *_spelled(classes, names)]))

    def line_above(one: str) -> list[str]:
        return [parent, *line_above(parent)] if (parent := parents.get(one)) else []

    # That of the first which lies under none of the others. A heading of the new name becomes the class.
    line = next(line for line in map(line_above, members) if members.keys().isdisjoint(line))
    above = line[0] if line and name_key(line[-1]) != name_key(name) else None
    entries = _without_synonym(_entries(classes), name)
    rank = {member: place for place, member in enumerate(members)}
    rows = sorted((one for one in entries if one.name in members), key=lambda one: rank[one.name or ""])
    earlier = tuple(one for one in members if name_key(one) != name_key(name))
    merged = [one._replace(name=name, parent=above, synonyms=one.synonyms + earlier) for one in rows]
    edited = []
    for one in entries:
        if one is rows[0]:
            edited += merged
        elif one.name not in members:
            edited.append(one._replace(parent=name) if one.parent in members else one)
    return _listed(edited)


def add(classes: ClassList, name: str, entity: str | None = None) -> ClassList:
    """A last class. Another that had taken in this name or this entity gives it up."""
    if known := classes.spelled(name := _usable(name)):
        raise InputError(f"The list already has {known!r}.\nChoose another name, or file this under it.")
    return _listed([*_given_up(classes, name, entity), Entry("the new class", name, entity)])


def file_under(classes: ClassList, name: str, word: str, entity: str | None = None) -> ClassList:
    """The class takes in an entity with its kinds or, where a word has none, the word as a synonym."""
    [name], word = _spelled(classes, [name]), _usable(word)
    if not entity and (known := classes.spelled(word)):
        raise InputError(f"{known!r} is a class itself.\nMerge the two instead.")
    entries = _given_up(classes, word, entity)
    first = next(one for one in entries if one.name == name)
    return _listed([*entries, first._replace(entity=entity) if entity else first._replace(synonyms=(word,))])


def define(classes: ClassList, name: str, entity: str) -> ClassList:
    """Say which sense of its name a class has."""
    [name], entries = _spelled(classes, [name]), _entries(classes)
    first = next(one for one in entries if one.name == name)
    return _listed(one._replace(entity=entity) if one is first else one for one in entries)


def without_numbers(classes: ClassList) -> ClassList:
    """Numbered by their places, so that a release may give them the numbers of earlier ones."""
    return _listed(one._replace(number=None) for one in _entries(classes))


def _entries(classes: ClassList) -> list[Entry]:
    return [
        Entry(
            f"class {number}",
            name,
            entity,
            parent,
            str(number) if classes.has_own_numbers else None,
            synonyms=tuple(synonyms),
        )
        for number, name, entity, parent, synonyms in classes.rows.iter_rows()
    ]


def _listed(entries: Iterable[Entry]) -> ClassList:
    return checked(Listing("The class list", list(entries)), merges_all=True)


def _parents(classes: ClassList) -> dict[str, str | None]:
    return dict(classes.classes.select("name", "parent").iter_rows())


def _spelled(classes: ClassList, names: Collection[str]) -> list[str]:
    if not names:
        raise InputError("No class is named.\nChoose at least one.")
    if unknown := [name for name in names if not classes.spelled(name)]:
        raise InputError(f"The class list has no {unknown[0][:80]!r}.\nIt may have been renamed or dropped.")
    return [classes.spelled(name) or name for name in names]


def _usable(name: str) -> str:
    if not (name := " ".join(name.split())):
        raise InputError("The name is empty.\nGive the class a name.")
    if name.startswith("```"):  # a file's reader would pass over its row
        raise InputError("A name cannot start with ```.\nLeave those out.")
    return name


def _without_synonym(entries: list[Entry], word: str) -> list[Entry]:
    key = name_key(word)
    return [
        one._replace(synonyms=tuple(other for other in one.synonyms if name_key(other) != key))
        if one.synonyms
        else one
        for one in entries
    ]


def _given_up(classes: ClassList, word: str, entity: str | None) -> list[Entry]:
    entries = _without_synonym(_entries(classes), word)
    kept = [one for one in entries if not entity or one.entity != entity]
    if emptied := {one.name for one in entries} - {one.name for one in kept}:
        raise InputError(
            f"That is all that the class {min(map(str, emptied))!r} stands for.\nRename or merge it instead."
        )
    return kept
