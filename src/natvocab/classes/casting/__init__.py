"""Casting: each string goes to the best class of a list, or to none.

Rules settle what is plain: a string that spells a class, and an entity under one that a row states. A fitted
scorer weighs the rest. A cast depends on its own row, the list and shipped tables, and never on other rows.
"""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Flags
from natvocab.classes.casting.evidence import NO_ALIAS
from natvocab.classes.casting.matching import Matcher
from natvocab.classes.casting.scorer import Scorer, shipped_scorer
from natvocab.classes.casting.senses import (
    are_kin,
    entities_of_rows,
    in_own_language,
    is_catch_all,
    near_synonyms,
    read_aliases,
)
from natvocab.classes.casting.terms import Cutter, Name
from natvocab.classes.model import CAST_SCHEMA, ClassList
from natvocab.disambiguate.model import shipped_model
from natvocab.normalize import NO_ENTITY, Match
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import word_key
from natvocab.settings import DOUBTFUL
from natvocab.vocabulary.forest import nearest_kept

_NO_ROW = -1
_SAME, _NARROWER, _RELATED = range(3)
_CAST = {"row": pl.Int32, "relation": pl.Int32, "confidence": pl.Float64}
_RELATIONS = pl.Series("cast_relation", ["same", "narrower", "related"])

# All that a class may depend on of a point's confidence, since a server's counts know no more.
_IN_DOUBT, _SURE, _PINNED = range(3)

_AS_THE_POINT = -1.0  # in place of a confidence
_SPELLED = 0.99  # the confidence of a string that spells a class
_IN_ANOTHER_SENSE = 0.6  # ... but may not mean it
_WITHOUT_MEANING = 0.5  # ... but got no entity though it is a known word, as in another language
_NEAR_SYNONYM = 0.75
_OF_ANOTHER_KIND = 0.5
_AT_MOST = 0.999  # since a confidence of 1 is a person's decision
_USUAL = 0.9  # the chance of a word's sense from which the word is a synonym of that entity


class _Cast(NamedTuple):
    row: int = _NO_ROW
    relation: int = _RELATED
    confidence: float = _AS_THE_POINT


class Word(NamedTuple):
    """A string with what the build made of it."""

    text: str
    entity: int
    certainty: int = _IN_DOUBT


class Caster:
    """`rows` are the list's rows, with `entity` filled in where the name can be read."""

    def __init__(self, classes: ClassList, ontology: Ontology, scorer: Scorer | None = None) -> None:
        self._ontology, self._scorer, self._cutter = ontology, scorer, Cutter(ontology)
        translated = in_own_language(classes, ontology)
        classes = translated or classes
        self._aliases = read_aliases(classes, ontology)
        self.rows = classes.rows.with_columns(entity=entities_of_rows(self._aliases, classes, ontology))
        self._names: list[str] = self.rows["name"].to_list()
        self._is_stated: Flags = classes.rows["entity"].is_not_null().to_numpy()
        # The scorer knows only English words.
        self._is_exact = bool(self._is_stated.all()) or translated is not None
        self._entity: list[int] = ontology.rows(self.rows["entity"]).tolist()
        self._catch_all = next(
            (row for row, name in enumerate(self._names) if not self._is_stated[row] and is_catch_all(name)),
            _NO_ROW,
        )

    def cast(self, words: pl.DataFrame) -> pl.DataFrame:
        """CAST_SCHEMA for each row of `text`, `entity` and `confidence`, all null where no class fits.

        A confidence of 1 says that a person chose the entity.
        """
        confidence = words["confidence"].cast(pl.Float64).fill_null(0)
        keys = words.select(
            pl.col("text").cast(pl.String).fill_null(""),
            pl.col("entity").cast(pl.String),
            certainty=(confidence >= DOUBTFUL).cast(pl.UInt8) + (confidence >= 1).cast(pl.UInt8),
        )
        groups = keys.with_row_index().group_by(keys.columns).agg("index")
        place = np.empty(len(keys), np.int64)
        place[groups["index"].explode().drop_nulls().to_numpy()] = np.repeat(
            np.arange(len(groups)), groups["index"].list.len().to_numpy()
        )
        distinct = groups.select("text", entity=self._ontology.rows(groups["entity"]), certainty="certainty")
        casts = pl.DataFrame(self._cast_distinct(list(map(Word._make, distinct.rows()))), _CAST, orient="row")

        is_left = (pl.col("row") == _NO_ROW) & (distinct["text"].str.strip_chars() != "")
        left = pl.when(is_left).then(self._catch_all).otherwise("row")
        row = casts.select(left.replace(_NO_ROW, None)).to_series()
        outcomes = self.rows.select(pl.col("entity", "name").gather(row)).select(
            cast="entity",
            cast_name="name",
            cast_relation=pl.when(row.is_not_null()).then(_RELATIONS.gather(casts["relation"])),
            cast_confidence=pl.when(row.is_not_null()).then(
                casts["confidence"].round(3).clip(None, _AT_MOST)
            ),
        )
        own = pl.col("cast_confidence")
        sure = pl.when(own == _AS_THE_POINT).then(confidence).otherwise(own)
        return outcomes[place].with_columns(cast_confidence=sure).cast(CAST_SCHEMA)

    def _cast_distinct(self, words: list[Word]) -> list[_Cast]:
        outcomes = list(map(self.by_rule, words))
        left = dict.fromkeys(
            (name, word.entity) for name, word in zip(outcomes, words, strict=True) if isinstance(name, Name)
        )
        matches = {}
        if left and self._aliases:
            found = self.matcher.match(
                [name for name, _ in left],
                np.array([entity for _, entity in left], np.int32),
                self._scorer or shipped_scorer(),
                is_stated=self._is_stated[[alias.row for alias in self._aliases]],
                has_catch_all=self._catch_all != _NO_ROW,
            )
            matches = dict(zip(left, zip(*(column.tolist() for column in found), strict=True), strict=True))
        return [
            self._matched(word, outcome, *matches.get((outcome, word.entity), (NO_ALIAS, _SPELLED, False)))
            if isinstance(outcome, Name)
            else outcome
            for outcome, word in zip(outcomes, words, strict=True)
        ]

    def by_rule(self, word: Word) -> _Cast | Name:
        """The cast if a rule gives one, and otherwise the string's terms for the scorer."""
        (key, forms), entity = self._cutter.spellings(word.text), word.entity
        above = self._row_above[entity]
        is_decisive = above != _NO_ROW and self._entity[above] not in self._shared
        if word.certainty == _PINNED and (entity == NO_ENTITY or is_decisive):
            return self._by_tree(entity)
        row = self._spelled(forms)
        if row is None and above == _NO_ROW and entity in self._row_beside:
            return _Cast(self._row_beside[entity], _RELATED, _NEAR_SYNONYM)
        if row is None and (self._is_stated[above] if is_decisive else self._is_exact and above == _NO_ROW):
            return self._by_tree(entity)
        name = self._cutter.cut(key, entity)
        if row is not None and (name.is_as_typed or word.certainty != _PINNED):
            return self._as_spelled(word, name, row)
        is_synonym = is_decisive and self._entity[above] == entity and len(name.terms) == 1
        if is_synonym and self._cutter.chance(name, entity) >= _USUAL:
            return self._by_tree(entity)
        return _Cast(confidence=_WITHOUT_MEANING) if self._was_refused(name, entity) else name

    def _by_tree(self, entity: int) -> _Cast:
        row = self._row_above[entity]
        return _Cast() if row == _NO_ROW else _Cast(row, _SAME if self._entity[row] == entity else _NARROWER)

    def _spelled(self, forms: tuple[str, ...]) -> int | None:
        spellings = self._spellings
        for form in forms:
            if form in spellings:
                return spellings[form]
        return None

    def _as_spelled(self, word: Word, name: Name, row: int) -> _Cast:
        entity, rows = word.entity, self._rows_of[self._names[row]]
        if self._was_refused(name, entity):
            return _Cast(row, _SAME, _WITHOUT_MEANING)
        row = next((one for one in rows if self._entity[one] == entity), row)
        is_false_friend = not name.is_as_typed and self._cutter.noun(word_key(word.text))
        if self._fits(entity, rows) or not (name.is_as_typed or is_false_friend):
            return _Cast(row, _SAME, _SPELLED)
        # A list that has both Mouse and Computer mouse tells the senses apart, so the sense decides.
        by_tree = self._by_tree(entity)
        if is_false_friend:  # Spanish "pan" is no pan, though the list may be in Spanish too
            may_be = by_tree.row == _NO_ROW and word.text.isascii() == self._names[row].isascii()
            return _Cast(row, _SAME, _IN_ANOTHER_SENSE) if may_be else by_tree
        has_its_own_class = by_tree.relation == _SAME and word.text != self._names[row]
        head = self._cutter.noun(name.terms[name.head])
        is_misnomer = (
            self._is_stated[row] and head and {self._entity[one] for one in rows}.isdisjoint(head.entities)
        )
        if has_its_own_class or is_misnomer or self._is_surely(word, name):
            return by_tree
        return _Cast(row, _SAME, _IN_ANOTHER_SENSE)

    def _matched(self, word: Word, name: Name, alias: int, probability: float, is_kind: bool) -> _Cast:
        if alias == NO_ALIAS:
            return _Cast(confidence=probability)
        row, phrase, senses, _, is_whole, is_member = self._aliases[alias]
        # A class such as "metal chair" has only some chairs, and the string does not say that it is one.
        *modifiers, head = map(self._cutter.singular, phrase.split() or [""])
        said = {self._cutter.singular(one) for one in f"{word_key(word.text)} {' '.join(name.terms)}".split()}
        is_general = word.entity in senses and not is_whole
        if modifiers and said.isdisjoint(modifiers) and (is_general or (head in said and not is_kind)):
            if word.entity in self._divided:  # one of its kinds would be a guess
                return _Cast(confidence=_OF_ANOTHER_KIND)
            return _Cast(row, _RELATED, min(probability, _OF_ANOTHER_KIND))
        if not is_kind:
            return _Cast(row, _RELATED, probability)
        if word.certainty != _IN_DOUBT and not self._fits(word.entity, [row]) and self._is_surely(word, name):
            return self._by_tree(word.entity)
        is_same = is_whole and not is_member and word.entity in senses and len(name.terms) == 1
        return _Cast(row, _SAME if is_same else _NARROWER, probability)

    def _fits(self, entity: int, rows: list[int]) -> bool:
        """Whether the entity is one that the rows stand for, or close to one. It is if either is unknown."""
        senses = [sense for row in rows for sense in self._likely_senses[row]]
        if entity == NO_ENTITY or not senses or entity in senses:
            return True
        return any(are_kin(self._ontology.graph, entity, sense) for sense in senses)

    def _is_surely(self, word: Word, name: Name) -> bool:
        """Whether a person or the point's context chose its entity, and not just the word's usual sense."""
        alone = shipped_model().confidence(self._cutter.chance(name, word.entity), Match.WHOLE)
        return word.certainty == _PINNED or (word.certainty == _SURE and alone < DOUBTFUL)

    def _was_refused(self, name: Name, entity: int) -> bool:
        entry = self._cutter.noun(name.terms[0]) if entity == NO_ENTITY and len(name.terms) == 1 else None
        return bool(entry and entry.penalties)

    @cached_property
    def matcher(self) -> Matcher:
        first_row = [self._rows_of[self._names[alias.row]][0] for alias in self._aliases]
        return Matcher(self._aliases, np.array(first_row), self._ontology)

    @cached_property
    def alias_names(self) -> list[str]:
        return [self._names[alias.row] for alias in self._aliases]

    @cached_property
    def _rows_of(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, name in enumerate(self._names):
            rows[name].append(row)
        return rows

    @cached_property
    def _likely_senses(self) -> dict[int, list[int]]:
        senses: dict[int, list[int]] = defaultdict(list)
        for alias in self._aliases:
            senses[alias.row] += [
                sense for sense, chance in zip(alias.senses, alias.chances, strict=True) if chance > 0.3
            ]
        return senses

    @cached_property
    def _spellings(self) -> dict[str, int]:
        """The row of each form of a name or synonym. Closer forms win, then names, then earlier rows."""
        texts = list(enumerate(self._names))
        texts += [
            (row, word) for row, words in enumerate(self.rows["synonyms"].to_list()) for word in words or ()
        ]
        spellings: dict[str, int] = {}
        for forms in zip(*(self._cutter.spellings(text).forms for _, text in texts), strict=True):
            for (row, _), form in zip(texts, forms, strict=True):
                spellings.setdefault(form, row)
        spellings.pop("", None)
        return spellings

    @cached_property
    def _shared(self) -> set[int]:
        """The entities that several classes have, as glass bottle and plastic bottle do."""
        pairs = self.rows.select("name", entity=pl.Series(self._entity)).unique()
        return set(pairs.filter(pl.col("entity").is_duplicated())["entity"])

    @cached_property
    def _divided(self) -> set[int]:
        """The entities that have no class, but whose kinds have several, as beer bottle and wine bottle."""
        classes = defaultdict(set)
        for alias in self._aliases:
            for sense in alias.senses[:1]:
                whole = int(self._ontology.parent[sense]) if alias.is_whole else sense
                classes[whole].add(self._names[alias.row])
        return {one for one, names in classes.items() if len(names) > 1 and self._row_above[one] == _NO_ROW}

    @cached_property
    def _row_beside(self) -> dict[int, int]:
        """The row of each near-synonym of a row's entity. A draft has no rows for these to delete."""
        rows = {entity: row for row, entity in reversed(list(enumerate(self._entity)))}
        return {
            one: rows[own] for group in near_synonyms() for own in group[::-1] if own in rows for one in group
        }

    @cached_property
    def _row_above(self) -> list[int]:
        """For each entity, and last for NO_ENTITY, the row of the nearest class at or above it."""
        row_of = np.full(len(self._ontology.entities) + 1, _NO_ROW, np.int32)
        whole = [
            (one.senses[0], one.row)
            for one in self._aliases
            if one.is_whole and one.senses and not one.is_member
        ]
        # A row's own entity wins over a synonym's, and a stated one over one that was read.
        for entity, row in sorted(
            whole, key=lambda one: (self._is_stated[one[1]], self._entity[one[1]] == one[0], -one[1])
        ):
            row_of[entity] = row
        nearest = nearest_kept(self._ontology.parent, row_of[:-1] != _NO_ROW)
        return list(row_of[np.append(nearest, NO_ENTITY)].tolist())
