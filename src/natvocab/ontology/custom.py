"""A user's own entities and names, laid over another ontology."""

import hashlib
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import polars as pl

from natvocab.errors import InputError
from natvocab.ontology.graph import NO_PARENT
from natvocab.ontology.lexicon import WORD_SCHEMA, Role, with_joined_forms, word_key
from natvocab.ontology.model import ENTITY_SCHEMA, Ontology

ONTOLOGY_COLUMNS = ("entity", "name", "parent", "synonyms")
# An entity whose id has this prefix gets no words. Only overrides lead to it, so it changes no verdict.
PINNED_ONLY = "review:"

MAX_DEPTH = 100
WORDNET_ID = r"n\d{8}"

_CUSTOM_WORD_COST = 60
_ARTIFACT = 6


@dataclass(frozen=True)
class _Row:
    entity: str
    name: str
    parent: str
    words: tuple[str, ...]
    place: str


def extend_ontology(base: Ontology, table: pl.DataFrame, *, source: str = "the ontology") -> Ontology:
    """Add the entities of a table with ONTOLOGY_COLUMNS. Its names win over those of `base`.

    A row whose id is in `base` renames that entity, moves it or gives it synonyms. A parent is an id or a
    name. An optional `place` column says where each row stood, for messages.
    """
    rows = _read_rows(table, source)
    if not rows:
        return base
    ids: list[str] = base.entities["entity"].to_list()
    number = dict(zip(ids, range(len(ids)), strict=True))
    for row in rows:
        if row.entity not in number:
            if re.fullmatch(WORDNET_ID, row.entity):
                raise InputError(
                    f"{row.place}: WordNet 3.0 has no noun {row.entity}.\n"
                    "Check the id with `natvocab explain WORD`, or give a new entity an id of another form."
                )
            number[row.entity] = len(ids)
            ids.append(row.entity)
    senses: dict[str, list[int]] = defaultdict(list)
    for row in rows:
        for word in row.words:
            senses[word].append(number[row.entity])

    parent: list[int] = base.entities["parent"].to_list() + [NO_PARENT] * (len(ids) - len(base.entities))
    for row in rows:
        if row.parent:
            parent[number[row.entity]] = _find_parent(row, number, senses, base)
    by_number = {number[row.entity]: row for row in rows}
    downwards = _from_the_roots(parent, by_number, ids)
    _check_depth(parent, by_number, downwards)

    content = [(row.entity, row.name, row.parent, "|".join(row.words)) for row in rows]
    return Ontology(
        _entities(base, rows, number, parent, downwards),
        _words(base, senses),
        hashlib.sha256(json.dumps([base.digest, content]).encode()).hexdigest()[:16],
        pl.DataFrame(content, schema=ONTOLOGY_COLUMNS, orient="row"),
    )


def split_synonyms(cell: str) -> list[str]:
    return [word.strip() for word in re.split(r"[|;]|,(?!\d)", cell) if word.strip()]


def _read_rows(table: pl.DataFrame, source: str) -> list[_Row]:
    rows: dict[str, _Row] = {}
    for index, cells in enumerate(table.iter_rows(named=True), start=1):
        entity, name, parent, synonyms = (str(cells.get(key) or "").strip() for key in ONTOLOGY_COLUMNS)
        place = f"{source}, {cells.get('place') or f'row {index}'}"
        if not entity:
            raise InputError(
                f"{place}: the entity is empty.\nGive it an id of your own, such as shop:endcap."
            )
        if entity.lower() == "none":
            raise InputError(
                f"{place}: the id {entity!r} stands for no entity in overrides.\nChoose another id."
            )
        if entity in rows:
            raise InputError(
                f"{place}: the entity {entity!r} is also in {rows[entity].place}.\n"
                "Keep one row for each entity, and put its other names under synonyms, separated by |."
            )
        words = {word_key(word) for word in (name, *split_synonyms(synonyms))} - {""}
        if entity.startswith(PINNED_ONLY):
            words.clear()
        rows[entity] = _Row(entity, name, parent, tuple(sorted(words)), place)
    return [rows[entity] for entity in sorted(rows)]


def _find_parent(row: _Row, number: dict[str, int], senses: dict[str, list[int]], base: Ontology) -> int:
    if row.parent in number:
        return number[row.parent]
    own = number[row.entity]
    named = [entity for entity in senses.get(word_key(row.parent), []) if entity != own] or base.named(
        row.parent
    )
    if len(named) == 1:
        return named[0]
    cause = "has several meanings" if named else "is neither an entity's id nor its name"
    raise InputError(
        f"{row.place}: the parent {row.parent!r} {cause}.\n"
        "Use the id of another row, or a built-in id, which `natvocab explain WORD` shows."
    )


def _from_the_roots(parent: list[int], rows: dict[int, _Row], ids: list[str]) -> list[int]:
    """The given entities and their ancestors, parents first."""
    above: dict[int, list[int]] = {}
    for entity in rows:
        while entity != NO_PARENT and entity not in above:
            above[entity] = [parent[entity]]
            entity = parent[entity]
    try:
        return [entity for entity in TopologicalSorter(above).static_order() if entity != NO_PARENT]
    except CycleError as error:
        cycle = error.args[1][::-1]
        place = next(rows[entity].place for entity in cycle if entity in rows)
        raise InputError(
            f"{place}: the parents form a cycle, {' -> '.join(ids[entity] for entity in cycle[:12])}.\n"
            "Give one of these entities another parent, or none."
        ) from None


def _check_depth(parent: list[int], rows: dict[int, _Row], downwards: list[int]) -> None:
    """Every entity keeps a list of its ancestors, so a long chain would take memory by the square."""
    depth = {NO_PARENT: 0}
    for entity in downwards:
        depth[entity] = depth[parent[entity]] + 1
        if depth[entity] > MAX_DEPTH and entity in rows:
            raise InputError(
                f"{rows[entity].place}: the entity lies {depth[entity]} levels deep, but the limit is "
                f"{MAX_DEPTH}.\nCheck that the parent column names each row's parent, and not the row before."
            )


def _entities(
    base: Ontology, rows: list[_Row], number: dict[str, int], parent: list[int], downwards: list[int]
) -> pl.DataFrame:
    first_new = len(base.entities)
    new = [row for row in rows if number[row.entity] >= first_new]
    wordnet = base.entities["wordnet"].to_list() + [None] * len(new)
    kind = base.entities["kind"].to_list() + [_ARTIFACT] * len(new)
    subjects = base.entities["subjects"].to_list() + [0] * len(new)
    for entity in downwards:
        if entity >= first_new and parent[entity] != NO_PARENT:
            wordnet[entity], kind[entity] = wordnet[parent[entity]], kind[parent[entity]]
            subjects[entity] = subjects[parent[entity]]
    added = pl.DataFrame({"entity": [row.entity for row in new]}, schema={"entity": pl.String}).with_columns(
        name="entity",
        wordnet=None,
        parent=NO_PARENT,
        other_parents=[],
        links=[],
        kind=0,
        subjects=0,
        depictable=~pl.col("entity").str.starts_with(PINNED_ONLY),
        gloss=pl.lit(""),
    )
    names = {row.entity: row.name for row in rows if row.name}
    return pl.concat([base.entities, added.cast(ENTITY_SCHEMA)], rechunk=True).with_columns(
        name=pl.col("entity").replace_strict(names, default=pl.col("name"), return_dtype=pl.String),
        wordnet=pl.Series(wordnet, dtype=pl.String),
        parent=pl.Series(parent, dtype=pl.Int32),
        kind=pl.Series(kind, dtype=pl.UInt8),
        subjects=pl.Series(subjects, dtype=pl.Int64),
    )


def _words(base: Ontology, senses: dict[str, list[int]]) -> pl.DataFrame:
    roles = Role.CUSTOM | Role.LABELLED | Role.EVERYDAY
    pairs = [(word, entity) for word, entities in senses.items() for entity in entities]
    custom = (
        pl.DataFrame(pairs, schema={"word": pl.String, "entities": pl.Int32}, orient="row")
        .with_columns(penalties=0)
        .group_by("word", maintain_order=True)
        .all()
        .with_columns(
            singular=None,
            spaced=None,
            cost=_CUSTOM_WORD_COST,
            roles=roles + Role.COMPOUND * pl.col("word").str.contains(" ").cast(pl.Int32),
        )
        .cast(WORD_SCHEMA)
    )
    # A user's synonym that is a listed foreign word stays foreign, so that it still shows the language.
    layered = pl.concat([with_joined_forms(custom), base.words])
    foreign = (pl.col("roles") & Role.FOREIGN).max().over("word")
    layered = layered.with_columns(roles=pl.col("roles") | foreign)
    return layered.unique("word", keep="first", maintain_order=True).rechunk()
