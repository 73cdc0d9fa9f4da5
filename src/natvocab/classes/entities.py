"""A class list as rows of an ontology, for `--ontology`."""

import polars as pl

from natvocab.classes.casting import Caster
from natvocab.classes.files import open_listing
from natvocab.classes.model import ClassList, name_key
from natvocab.classes.reading import checked
from natvocab.formats import Source
from natvocab.ontology import ONTOLOGY_COLUMNS, Ontology, builtin_ontology
from natvocab.ontology.lexicon import regular_singulars, word_key

_SCHEMA = dict.fromkeys((*ONTOLOGY_COLUMNS, "place"), pl.String)


def ontology_rows(source: Source) -> pl.DataFrame:
    """ONTOLOGY_COLUMNS, and each row's `place` in the file."""
    listing = open_listing(source)
    entries = [entry for entry in listing.entries if any(entry[1:])]
    keys = {entry.key for entry in entries if entry.key}
    if not listing.is_draft and all(
        entry.entity and not entry.has_several_ids and entry.parent not in keys for entry in entries
    ):
        rows = [(one.entity, one.name, one.parent, "|".join(one.synonyms), one.place) for one in entries]
        return pl.DataFrame(rows, _SCHEMA, orient="row")
    return _as_entities(checked(listing), {name_key(one.name or ""): one.place for one in entries[::-1]})


def _as_entities(classes: ClassList, places: dict[str, str]) -> pl.DataFrame:
    """A name that the ontology has stays that entity, with all its kinds. Any other becomes a new one.

    That goes under its parent in the list, or else under its reading: a glass bottle is a bottle.
    """
    base = builtin_ontology()
    given, read = classes.rows, Caster(classes, base).rows["entity"]
    taken = set(given["entity"].drop_nulls())
    ids: dict[str, str] = {}
    rows: list[tuple[str, str | None, str | None, str | None, str | None, str]] = []
    for row, meant in zip(given.iter_rows(named=True), read, strict=True):
        name, entity = row["name"], row["entity"]
        if name in ids:  # a merged class's other entities become kinds of its first
            rows += [(entity, None, name, None, None, name)] if entity else []
            continue
        if not entity and meant not in taken and _is_sense(meant, name, base):
            taken.add(entity := meant)
        ids[name] = entity or f"own:{name_key(name).replace(' ', '_')}"
        rows.append(
            (ids[name], name, row["parent"], "|".join(row["synonyms"]), None if entity else meant, name)
        )

    def parent_of(entity: str, parent: str | None, meant: str | None) -> str | None:
        if parent in ids:
            return (
                None
                if _lies_under(ids[parent], entity, base) or _lies_under(entity, ids[parent], base)
                else ids[parent]
            )
        # A heading such as COCO's "kitchen" is no reason to move the cup that the ontology has.
        headings = base.named(parent) if parent and base.row(entity) < 0 else []
        return str(base.entities["entity"][headings[0]]) if len(headings) == 1 else meant

    table = [
        (
            entity,
            name,
            parent_of(entity, parent, meant),
            synonyms,
            places.get(name_key(owner), f"class {owner!r}"),
        )
        for entity, name, parent, synonyms, meant, owner in rows
    ]
    return pl.DataFrame(table, _SCHEMA, orient="row").unique("entity", keep="first", maintain_order=True)


def _is_sense(entity: str | None, name: str, ontology: Ontology) -> bool:
    """Of the whole name, and not only of its head."""
    key = word_key(name)
    words = filter(None, map(ontology.lexicon.noun, (key, *regular_singulars(key))))
    return any(ontology.row(entity or "") in word.entities for word in words)


def _lies_under(entity: str, other: str, ontology: Ontology) -> bool:
    """Moving one of two such entities under the other would skip the levels between, or make a cycle."""
    row, above = ontology.row(entity), ontology.row(other)
    while row >= 0 and row != above:
        row = ontology.parent[row]
    return row >= 0
