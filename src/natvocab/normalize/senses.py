"""A head noun's senses, weighed by the other words of its own string."""

from functools import cache
from math import exp, log
from typing import NamedTuple

import numpy as np

from natvocab.arrays import Ints
from natvocab.normalize import grammar
from natvocab.normalize.phrases import HeadFinder
from natvocab.normalize.readings import NO_ENTITY, PENALTY_PER_NAT, Slots
from natvocab.ontology import Ontology
from natvocab.ontology.graph import ANYWHERE, VECTOR_SCALE
from natvocab.ontology.lexicon import Entry, Role, regular_singulars, word_key

MOST_CANDIDATES = 8
WORST_PENALTY = 60

# Each pull is taken off the penalty of a sense. Those for likeness count for each unit of cosine.
_LIKE_MODIFIER, _LIKE_CONTEXT, _LIKE_KIND = 60, 40, 100
_PART_PULL = 20  # it is a part of its modifier: a chair's arm
_MADE_PULL = 40  # it is made, and its modifier is a material: a wool coat
_SUBJECT_PULL = 20  # it belongs to one subject with another word: a mouse by a keyboard
_KIND_PULL, _GLOSS_PULL = 80, 35  # it is of the kind that a bracket or a path names, or its gloss says so
_NEW_SENSE = 0.5  # the odds of a sense that the ontology lacks, where there may be one
_UNUSUAL = 45  # the penalty of a sense that only such a kind brings up


class Clues(NamedTuple):
    """What a string says of its head. `kinds` are phrases, and the others are dictionary forms."""

    modifier: str = ""
    context: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()


NO_CLUES = Clues()


def chance(penalty: float) -> float:
    return exp(-penalty / PENALTY_PER_NAT)


def ranked(chances: dict[int, float]) -> Slots:
    total = sum(chances.values())
    slots = [(round(PENALTY_PER_NAT * log(total / own)), entity) for entity, own in chances.items()]
    slots.sort()
    worst = max(WORST_PENALTY, slots[0][0])
    return tuple([(entity, penalty) for penalty, entity in slots[:MOST_CANDIDATES] if penalty <= worst])


class SenseWeigher:
    def __init__(self, ontology: Ontology, finder: HeadFinder) -> None:
        self._graph, self._finder = ontology.graph, finder
        self._names, self._glosses = ontology.entities["name"], ontology.entities["gloss"]
        self._subjects, self._kind = ontology.graph.subjects.data, ontology.graph.kind.data
        self.senses, self._about = cache(self._senses), cache(self._words_about)
        self._vector, self._wholes = cache(self._vector_of), cache(self._wholes_of)

    def _senses(self, head: str, clues: Clues) -> Slots:
        entry = self._finder.thing(head)
        if entry is None:
            return ((NO_ENTITY, 0),)
        usual = tuple(zip(entry.entities, entry.penalties, strict=False))
        may_be_new = self._may_be_new(entry, clues)
        if not may_be_new and (clues == NO_CLUES or len(entry.entities if clues.kinds else usual) == 1):
            return usual[:MOST_CANDIDATES]
        penalties: dict[int, float] = dict(usual)
        for kind in clues.kinds:
            self._draw_to_kind(penalties, entry, kind)
        if clues.modifier in grammar.MATERIALS:
            for sense, penalty in usual:
                penalties[sense] -= _MADE_PULL * (
                    self._kind[sense] == grammar.ARTIFACT and penalty < _UNUSUAL
                )
        if other := self._finder.thing(clues.modifier):
            self._draw_to_modifier(
                penalties, other, is_anywhere=self._subjects[entry.entities[0]] == ANYWHERE
            )
        if others := [other.entities[0] for other in map(self._finder.thing, clues.context) if other]:
            for sense in penalties:
                penalties[sense] -= max(self._pull(sense, other, _LIKE_CONTEXT) for other in others)
        chances = {sense: chance(penalty) for sense, penalty in penalties.items()}
        return ranked(chances | {NO_ENTITY: _NEW_SENSE * max(chances.values())} if may_be_new else chances)

    def _may_be_new(self, entry: Entry, clues: Clues) -> bool:
        """Any trade may name a machine for what it does, while WordNet has only the person: a grader."""
        if entry.roles & (Role.LABELLED | Role.EVERYDAY) or not entry.word.endswith(
            ("er", "or", "ers", "ors")
        ):
            return False
        is_open = clues.modifier or self._kind[entry.entities[0]] == grammar.PERSON
        return bool(is_open and self._finder.verb(entry.word.removesuffix("s")[:-2] + "ed"))

    def _draw_to_modifier(self, penalties: dict[int, float], modifier: Entry, *, is_anywhere: bool) -> None:
        other = modifier.entities[0]
        # What an adjective or a material names as a noun says little of the subject: a flat stone.
        says_subject = not (
            is_anywhere or modifier.roles & Role.ADJECTIVE or modifier.word in grammar.MATERIALS
        )
        for sense in penalties:
            pull = _LIKE_MODIFIER * self._likeness(sense, other) + _PART_PULL * (other in self._wholes(sense))
            penalties[sense] -= pull + _SUBJECT_PULL * (says_subject and self._share_a_subject(sense, other))

    def _draw_to_kind(self, penalties: dict[int, float], entry: Entry, kind: str) -> None:
        """`kind` may say what the head is, as in bow (weapon), or where it belongs, as in bow (ship)."""
        named = [parse.head for parse in self._finder.parse(kind.split())[:1] if parse.head]
        things = dict(pair for head in named for pair in zip(head.entities, head.penalties, strict=False))
        words = {form for word in kind.split() for form in (word, *regular_singulars(word))}
        words -= grammar.OPENERS | grammar.PREPOSITIONS
        for sense in entry.entities:
            above = self._finder.ancestors(sense)
            pulls = [_KIND_PULL - 2 * min(things[other], _KIND_PULL // 4) for other in things.keys() & above]
            pull: float = max(pulls, default=_GLOSS_PULL * (not words.isdisjoint(self._about(sense))))
            if pull or sense in penalties:
                pull += max((self._pull(sense, other, _LIKE_KIND) for other in list(things)[:2]), default=0)
                is_food = "food" in words and self._kind[sense] == grammar.FOOD
                penalties[sense] = penalties.get(sense, _UNUSUAL) - pull - _GLOSS_PULL * is_food

    def _words_about(self, sense: int) -> frozenset[str]:
        """Those of its gloss, and of its ancestors' names."""
        names = (self._names[above] for above in self._finder.ancestors(sense))
        return frozenset(word_key(" ".join([self._glosses[sense], *names])).split())

    def _pull(self, sense: int, other: int, for_likeness: int) -> float:
        return for_likeness * self._likeness(sense, other) + _SUBJECT_PULL * self._share_a_subject(
            sense, other
        )

    def _share_a_subject(self, sense: int, other: int) -> bool:
        return self._subjects[other] != ANYWHERE and bool(self._subjects[sense] & self._subjects[other])

    def _likeness(self, first: int, second: int) -> float:
        return int(self._vector(first).dot(self._vector(second))) / VECTOR_SCALE**2

    def _vector_of(self, entity: int) -> Ints:
        return np.array(self._graph.vectors[self._graph.vector_row[entity]], np.int32)

    def _wholes_of(self, entity: int) -> frozenset[int]:
        """A sense is linked to its ancestors too. They must not count, or "dog toy" would be the breed."""
        first, stop = self._graph.link_starts[entity : entity + 2].tolist()
        return frozenset(self._graph.links[first:stop].tolist()) - self._finder.ancestors(entity)
