"""The one reader of `--classes` and `--against`: from any file of classes to a checked class list."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

import polars as pl

from natvocab.classes.files import Entry, Listing, open_listing
from natvocab.classes.model import MAX_CLASSES, ROW_SCHEMA, ClassList, name_key, with_distinct_names
from natvocab.errors import InputError
from natvocab.formats import Source
from natvocab.formats.files.text import taking_encoding
from natvocab.ontology import Ontology, builtin_ontology
from natvocab.ontology.compounds import grown
from natvocab.ontology.custom import MAX_DEPTH
from natvocab.ontology.lexicon import word_key
from natvocab.settings import MAX_TEXT_LENGTH
from natvocab.vocabulary.forest import nearest_kept

Classes = Source | Iterable[str] | ClassList

_ID = r"[^\s,;|]+"
_TO_MERGE = "Give one of them another name. To make them one class, "


@taking_encoding
def read_classes(
    source: Classes, ontology: Ontology | None = None, *, encoding: str | None = None
) -> ClassList:
    """A file, a data frame or a list of names. Raises InputError with the row and the fix.

    With an `ontology`, an id that it lacks is refused.
    """
    if isinstance(source, ClassList):
        return source
    return checked(open_listing(source), ontology)


def checked(listing: Listing, ontology: Ontology | None = None, *, merges_all: bool = False) -> ClassList:
    """With `merges_all`, rows that have one name are one class even where they seem to be two."""
    if len(listing.entries) > MAX_CLASSES:
        raise InputError(
            f"{listing.source} has {len(listing.entries):,} classes, over the limit of {MAX_CLASSES:,}.\n"
            "Check that it is the right file, or keep the part that you need."
        )
    ids = (one for entry in listing.entries for one in re.findall(_ID, entry.entity or ""))
    known = grown(ontology or builtin_ontology(), ids)
    listing = listing._replace(
        entries=list(_named(listing, known, is_strict=ontology is not None and not listing.by_tree))
    )
    if listing.is_vocabulary:
        listing = listing._replace(entries=_namesakes_apart(listing.entries, known))
    if not listing.entries:
        raise InputError(
            f"{listing.source} lists no classes.\n"
            "Give one name or id a line, or a table with a `name` column."
        )
    classes: dict[str, list[Entry]] = defaultdict(list)
    for entry in _with_parents_named(listing, known):
        classes[name_key(entry.name or "")].append(entry)
    if not merges_all and not listing.is_ours:
        for entries in classes.values():
            _refuse_two_meanings(listing, entries, known)
    numbers, parents = _numbers(listing, classes), _parents(listing, classes)
    rows = []
    for key, entries in classes.items():
        synonyms = list(dict.fromkeys(word for entry in entries for word in entry.synonyms))
        for entity in dict.fromkeys(entry.entity for entry in entries):
            rows.append((numbers[key], entries[0].name, entity, parents[key], synonyms))
    has_own_numbers = any(entry.number is not None for entry in listing.entries)
    return ClassList(pl.DataFrame(rows, ROW_SCHEMA, orient="row"), has_own_numbers, listing.by_tree)


def _named(listing: Listing, ontology: Ontology, *, is_strict: bool) -> Iterator[Entry]:
    """An entry with a name for each entity. A cell may hold several ids, and an id may stand for a name."""
    for entry in listing.entries:
        if any(len(cell or "") > MAX_TEXT_LENGTH for cell in (entry.name, entry.parent, *entry.synonyms)):
            raise listing.error(
                entry, f"a name has over {MAX_TEXT_LENGTH:,} characters.\nCheck that it is the right file."
            )
        if re.search(r"[\x00-\x1f\x7f]", entry.name or ""):
            raise listing.error(
                entry, f"the name {entry.name!a:.60} has a control character.\nType it again."
            )
        if (entry.name or entry.entity or "").startswith("```"):
            continue  # the fence around a list that was copied from Markdown
        cell = entry.entity or ""
        ids = re.findall(_ID, cell)
        if ontology.row(cell) >= 0 or not (is_strict or entry.has_several_ids):
            ids = [cell] if cell else []
        unknown = [one for one in ids if ontology.row(one) < 0]
        if unknown and not entry.name and not re.search(r"[\d:]", cell):
            yield entry._replace(name=cell, entity=None)  # a name, typed in a vocabulary's first column
            continue
        if unknown and is_strict:
            raise listing.error(
                entry,
                f"{unknown[0][:40]!r} is not an entity's id.\n"
                "Use an id such as n02084071, or leave the cell empty. An id of your own needs its ontology.",
            )
        if not entry.name and not ids:
            if entry.parent or entry.synonyms or entry.key:
                raise listing.error(entry, "the class has no name.\nGive it one, or delete the row.")
            continue
        own = [ontology.entities["name"][row] for one in ids[:1] if (row := ontology.row(one)) >= 0]
        name = entry.name or (own[0] if own else cell)
        yield from (entry._replace(name=name, entity=one) for one in ids or [None])


def _namesakes_apart(entries: list[Entry], ontology: Ontology) -> list[Entry]:
    """A vocabulary can have two entities called mouse, which nobody merged. They stay two."""
    table = pl.DataFrame(
        [one[1:3] for one in entries], {"name": pl.String, "entity": pl.String}, orient="row"
    )
    is_unedited = (ontology.column("name", ontology.rows(table["entity"])) == table["name"]).fill_null(False)
    names = iter(with_distinct_names(table.filter(is_unedited))["name"])
    return [
        entry._replace(name=next(names)) if unedited else entry
        for entry, unedited in zip(entries, is_unedited, strict=True)
    ]


def _with_parents_named(listing: Listing, ontology: Ontology) -> Iterator[Entry]:
    """A parent goes by a class's id or name. In natvocab's own table, any other was renamed or dropped."""
    entries = listing.entries[::-1]  # so that the first of several wins
    by_id = {id_: entry.name for entry in entries for id_ in (entry.entity, entry.key) if id_}
    by_name = {name_key(entry.name or ""): entry.name for entry in entries}
    rows = ontology.rows(pl.Series([entry.entity for entry in entries], dtype=pl.String))
    is_listed = pl.int_range(len(ontology.entities), eager=True).is_in(rows.tolist()).to_numpy()
    nearest = nearest_kept(ontology.parent, is_listed) if listing.is_ours else None
    for entry, row in zip(listing.entries, rows[::-1].tolist(), strict=True):
        given = entry.parent or ""
        parent = by_id.get(given) or by_name.get(name_key(given)) or _first_of(given, by_id)
        if given and not parent and nearest is not None and row >= 0:
            above = int(nearest[over]) if (over := ontology.parent[row]) >= 0 else -1
            parent = by_id[ontology.entities["entity"][above]] if above >= 0 else None
        elif given and not parent:
            parent = ontology.entities["name"][over] if (over := ontology.row(given)) >= 0 else given
        yield entry._replace(parent=parent)


def _first_of(cell: str, by_id: dict[str, str | None]) -> str | None:
    """A cell may hold the ids of several parents."""
    ids = cell.split()
    return by_id[ids[0]] if ids and all(one in by_id for one in ids) else None


def _refuse_two_meanings(listing: Listing, entries: list[Entry], ontology: Ontology) -> None:
    """Rows of one name merge, as dog and cat do under pet, unless the name shows two meanings."""
    first = entries[0]
    word = ontology.lexicon.noun(word_key(first.name or "")) if entries[1:] else None
    senses = set(word.entities) if word else set()
    for entry in entries[1:]:
        if entry.place == first.place and entry.number == first.number:
            continue  # ids in one cell
        numbers = [listing.number_of(one) for one in (first, entry)]
        rows = [ontology.row(one.entity or "") for one in (first, entry)]
        if None not in numbers and len(set(numbers)) == 1:
            continue
        if None not in numbers:
            cause, fix = f"the numbers {numbers[0]} and {numbers[1]}", "give them one number"
        elif first.key != entry.key and first.key and entry.key:
            cause, fix = f"the ids {first.key[-60:]} and {entry.key[-60:]}", "keep only one"
        elif rows[0] != rows[1] and senses.issuperset(rows):
            cause, fix = f"the senses {first.entity} and {entry.entity}", "put both ids in one cell"
        elif first.parent != entry.parent and first.parent and entry.parent and -1 in rows:
            cause, fix = f"the parents {first.parent!r} and {entry.parent!r}", "keep only one"
        else:
            continue
        raise listing.error(
            entry, f"{entry.name!r} is also in {first.place}, with another meaning: they have {cause}.\n"
            f"{_TO_MERGE}{fix}.",
        )  # fmt: skip


def _numbers(listing: Listing, classes: dict[str, list[Entry]]) -> dict[str, int]:
    """A merged class has its first row's number, and a class without one follows the highest."""
    owners: dict[int, Entry] = {}
    numbers: dict[str, int] = {}
    for key, entries in classes.items():
        for entry in entries:
            if key not in numbers and (number := listing.number_of(entry)) is not None:
                if (owner := owners.setdefault(number, entry)) is not entry:
                    raise listing.error(
                        entry,
                        f"{entry.name!r} has the number {number}, as {owner.name!r} in {owner.place} has.\n"
                        "Give each class a number of its own, or to merge the two, one name.",
                    )
                numbers[key] = number
    if listing.is_plain:  # a trainer numbers such a list by its lines
        places = {
            name_key(entry.name or ""): place for place, entry in [*enumerate(listing.entries, 1)][::-1]
        }
        return {key: places[key] for key in classes}
    free = count(max(owners, default=0) + 1)
    return {key: numbers[key] if key in numbers else next(free) for key in classes}


def _parents(listing: Listing, classes: dict[str, list[Entry]]) -> dict[str, str | None]:
    """A merged class takes the first of its rows' parents that does not lie below it."""
    parents: dict[str, str | None] = {}

    def way_up(name: str | None) -> Iterator[str]:
        for _ in range(MAX_DEPTH + 1):
            if name:
                yield name
                name = parents.get(name_key(name))

    def is_merged(key: str) -> bool:
        return len({entry.place for entry in classes[key]}) > 1

    for key in sorted(classes, key=is_merged):
        given = [entry for entry in classes[key] if entry.parent]
        fitting = [entry for entry in given if key not in map(name_key, way_up(entry.parent))]
        if given and not fitting and not (is_merged(key) and all(entry.entity for entry in given)):
            names = [given[0].name or "", *way_up(given[0].parent)]
            raise listing.error(
                given[0],
                f"the parents form a cycle, {' -> '.join(names[:12])}.\n"
                "Give one of these classes another parent, or none.",
            )
        parents[key] = fitting[0].parent if fitting else None
    for key, entries in classes.items():
        if sum(1 for _ in way_up(parents[key])) >= MAX_DEPTH:
            raise listing.error(
                entries[0],
                f"the class lies over {MAX_DEPTH} levels deep.\n"
                "Check that the parent column names each row's parent, and not the row before.",
            )
    return parents
