"""The reading of one string, by the default method or the paper's."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from natvocab.arrays import Ints
from natvocab.normalize import grammar
from natvocab.normalize.phrases import HeadFinder, Parse
from natvocab.normalize.readings import NO_ENTITY, PENALTY_PER_NAT, Match, Reading, Slots
from natvocab.normalize.spelling import Speller, cost_as_new_word, is_keyboard_mash
from natvocab.ontology import Ontology
from natvocab.ontology.graph import VECTOR_SCALE, is_a
from natvocab.ontology.lexicon import Role

MOST_CANDIDATES = 8
_MOST_WORDS = 16  # a longer text is a description, which names its subject early

_BEAM = 4
_WORST_PENALTY = 60
_LATER_IN_A_LIST = 7
_MISSING_SPACE = 35
_RARE = 132  # from this cost on, a real word may be a slip
_FOREIGN_WORD = 100  # the cost of a listed foreign word, as itself
_TRUST_IN_A_REAL_WORD = 20
_TRUST_IN_A_NON_NOUN = 20
_COMMON_ADJECTIVE = 135
_HOMOPHONE = 15
_MODIFIER_SHARE = 0.6  # a word is less surprising as a modifier than as the name
_UNKNOWN_MODIFIER_RELIEF = 40
_COMPOUND_LEAD = 25  # how much better than the phrase as typed a respelled compound must be
_WORST_COMPOUND = 200
_PART_PULL = 20  # taken off the penalty of a sense that is a part of its modifier: a chair's arm
_MODIFIER_PULL = 60  # taken off a sense's penalty for each unit of similarity to its modifier


class Spelling(NamedTuple):
    words: list[str]
    edits: int


class _Option(NamedTuple):
    cost: int
    parse: Parse
    spelling: Spelling


class Reader:
    """Every plausible spelling and parse. Each costs its words' rarity plus the slips needed to type it."""

    def __init__(self, ontology: Ontology, finder: HeadFinder, speller: Speller) -> None:
        self._lexicon = ontology.lexicon
        self._graph = ontology.graph
        self._finder = finder
        self._speller = speller
        self._respellings = cache(self._respell_word)
        self._senses = cache(self._senses_of)
        self._vector, self._links = cache(self._vector_of), cache(self._links_of)
        self._is_rare = cache(self._is_rare_word)
        self._cost_as_modifier = cache(self._modifier_cost)

    def read(self, items: tuple[str, ...]) -> Reading:
        """`items` is the cleaned string, followed by its parts if it is a list."""
        phrase = items[0]
        whole = self._finder.thing(phrase)
        is_custom = whole and whole.roles & Role.CUSTOM
        if not is_custom and _is_no_answer(items, is_noun=whole is not None):
            return Reading(phrase, Match.NO_ANSWER)
        is_familiar = whole and whole.roles & (Role.LABELLED | Role.EVERYDAY)
        if whole and is_familiar and " " not in phrase and phrase not in grammar.HOMOPHONES:
            match = Match.CUSTOM if is_custom else Match.WHOLE
            return Reading(
                phrase, match, self._senses(whole.word, ""), whole.cost, whole.word, "", whole.plural
            )
        options = self._options(phrase) if whole or len(items) == 1 else self._list_options(items[1:])
        return self._reading(phrase, options or self._options(phrase))

    def _list_options(self, items: tuple[str, ...]) -> list[_Option]:
        options: list[_Option] = []
        for place, item in enumerate(items):
            is_adjective = place < len(items) - 1 and item in grammar.DESCRIPTIVE - {"orange"}
            found = [] if is_adjective or _is_no_answer((item,)) else self._options(item)
            if found and (head := found[0].parse.head):
                if len(options) == 1 and not options[0].parse.modifiers:
                    # The second item says which sense the first has: mouse (animal).
                    options[0] = options[0]._replace(parse=options[0].parse._replace(modifiers=[head.word]))
                shift = _LATER_IN_A_LIST * place + options[0].cost - found[0].cost if options else 0
                options += [
                    _Option(cost + shift, parse._replace(is_whole=False), how) for cost, parse, how in found
                ]
        return options

    def _options(self, phrase: str) -> list[_Option]:
        words = phrase.split()[:_MOST_WORDS]
        options = self._parsed(Spelling(words, 0))
        as_typed = options[0]
        is_known = as_typed.parse.head is not None and as_typed.parse.is_whole
        if is_known and len(words) > 1:
            return options
        # A real word gets respellings too, but they stay behind it, so that only context can choose one.
        floor = as_typed.cost + _TRUST_IN_A_REAL_WORD if is_known else 0
        for spelling in self._spellings(words, as_typed):
            for cost, parse, _ in self._parsed(spelling):
                if parse.head or not is_known:
                    # A correction to a word that names nothing is believed less: "bilow" to "below".
                    names_nothing = parse.head is None and " ".join(spelling.words) not in grammar.NON_ANSWERS
                    cost += _TRUST_IN_A_REAL_WORD * is_known + 2 * _TRUST_IN_A_NON_NOUN * names_nothing
                    options.append(_Option(max(cost, floor), parse, spelling))
        return sorted(options, key=lambda option: option.cost)

    def _parsed(self, spelling: Spelling) -> list[_Option]:
        words = spelling.words
        parses = self._finder.parse(words) or [Parse(None, words[:-1])]
        head = parses[0].head
        cost = spelling.edits + sum(map(self._cost_as_modifier, words))
        if head and parses[0].is_whole:
            cost = spelling.edits + head.cost
        elif head:
            cost += head.cost - sum(map(self._cost_as_modifier, head.word.split()))
        else:
            cost += self._cost_as_no_thing(words[-1]) - self._cost_as_modifier(words[-1])
        return [_Option(cost + parse.penalty, parse, spelling) for parse in parses]

    def _modifier_cost(self, word: str) -> int:
        if self._lexicon.roles(word) & (Role.ENGLISH | Role.CUSTOM):
            return int((self._lexicon.cost(word) or 0) * _MODIFIER_SHARE)
        return self._cost_as_no_thing(word) - _UNKNOWN_MODIFIER_RELIEF

    def _cost_as_no_thing(self, word: str) -> int:
        roles = self._lexicon.roles(word)
        if roles & (Role.ENGLISH | Role.CUSTOM):
            return (self._lexicon.cost(word) or 0) - _TRUST_IN_A_NON_NOUN
        return min(cost_as_new_word(word), _FOREIGN_WORD) if roles else cost_as_new_word(word)

    def _spellings(self, words: list[str], as_typed: _Option) -> list[Spelling]:
        """Each doubtful word put right by itself, and the phrase taken for one compound."""
        if len(words) == 1:
            return self._respellings(words[0])
        if not any(map(self._is_rare, words)):
            return []
        beam = [Spelling([], 0)]
        for place, word in enumerate(words):
            is_lost_head = place == len(words) - 1 and not self._finder.thing(word) and self._is_rare(word)
            others = self._respellings(word) if is_lost_head or not self._is_english(word) else []
            # The order of the respellings is kept, since their edits alone leave out how common each is.
            choices = [*others[: _BEAM - 1], Spelling([word], 0)]
            beam = [Spelling(a.words + b.words, a.edits + b.edits) for a in beam for b in choices][:_BEAM]
        found = [spelling for spelling in beam if spelling.edits]
        if len(words) <= 3:
            to_beat = min(as_typed.cost, _WORST_COMPOUND) - _COMPOUND_LEAD
            for word, edits, _ in self._speller.suggest("".join(words), to_beat=to_beat):
                if entry := self._finder.thing(word):
                    found.append(Spelling([word], edits + _MISSING_SPACE * (" " not in entry.word) // 3))
        return found

    def _is_english(self, word: str) -> bool:
        return bool(self._lexicon.roles(word) & (Role.ENGLISH | Role.CUSTOM) or self._finder.thing(word))

    def _is_rare_word(self, word: str) -> bool:
        return not self._is_english(word) or (self._lexicon.cost(word) or 0) >= _RARE

    def _respell_word(self, word: str) -> list[Spelling]:
        if word in grammar.HOMOPHONES:
            return [Spelling([grammar.HOMOPHONES[word]], _HOMOPHONE)]
        if (
            self._lexicon.roles(word) & Role.ADJECTIVE
            and (self._lexicon.cost(word) or 0) <= _COMMON_ADJECTIVE
        ):
            return []  # "sad" is not a typo of "sand"
        bare = word.strip("0123456789")
        if bare != word:
            return [Spelling([bare], 10), *self._respellings(bare)] if len(bare) > 2 else []
        to_beat = self._cost_as_no_thing(word)
        ranked = [
            (total, Spelling([other], edits))
            for other, edits, total in self._speller.suggest(word, to_beat=to_beat)
        ]
        if not self._is_english(word):
            for cut in range(3, min(len(word) - 2, 15)):
                left, right = word[:cut], self._finder.thing(word[cut:])
                # A short word is too often part of another: "endcap" is not "end cap".
                is_common = cut > 3 and not self._is_rare(left)
                if right and (
                    is_common or self._lexicon.roles(left) & Role.EVERYDAY or left in grammar.DESCRIPTIVE
                ):
                    total = _MISSING_SPACE + self._cost_as_modifier(left) + right.cost
                    ranked.append((total, Spelling([left, word[cut:]], _MISSING_SPACE)))
        return [spelling for _, spelling in sorted(ranked)]

    def _reading(self, phrase: str, options: list[_Option]) -> Reading:
        best = options[0]
        kept = self._senses(*_sense_key(best.parse)) if len(options) == 1 else self._blend(options)
        head, respelled = best.parse.head, " ".join(best.spelling.words)
        if head is None:
            if respelled in grammar.NON_ANSWERS or (
                not self._is_english(phrase) and all(map(is_keyboard_mash, phrase.split()))
            ):
                return Reading(phrase, Match.NO_ANSWER)
            return Reading(phrase, Match.UNKNOWN, kept, best.cost, phrase)
        if head.roles & Role.CUSTOM and not best.spelling.edits:
            match = Match.CUSTOM
        elif best.spelling.edits and not any(o.parse.head == head and not o.spelling.edits for o in options):
            match = Match.RESPELLED
        else:
            match = Match.WHOLE if best.parse.is_whole else Match.HEAD
        if best.spelling.edits:
            phrase = head.word if best.parse.is_whole and not head.plural else respelled
        return Reading(phrase, match, kept, best.cost, head.word, " ".join(best.parse.modifiers), head.plural)

    def _blend(self, options: list[_Option]) -> Slots:
        costs: dict[int, list[float]] = {}
        for cost, parse, _ in options:
            if cost - options[0].cost <= _WORST_PENALTY:
                for entity, penalty in self._senses(*_sense_key(parse)):
                    costs.setdefault(entity, []).append(cost - options[0].cost + penalty)
        return _ranked({entity: sum(map(_chance, penalties)) for entity, penalties in costs.items()})

    def _senses_of(self, head: str, modifier: str) -> Slots:
        """The head's senses, drawn toward a noun that modifies it: a wireless mouse, a field mouse."""
        entry = self._finder.thing(head)
        if entry is None:
            return ((NO_ENTITY, 0),)
        senses = entry.entities[: len(entry.penalties)]
        other = self._finder.thing(modifier) if len(senses) > 1 else None
        if other is None:
            return tuple(zip(senses, entry.penalties, strict=True))[:MOST_CANDIDATES]
        return _ranked(
            {
                sense: _chance(self._penalty_with_modifier(penalty, sense, other.entities[0]))
                for sense, penalty in zip(senses, entry.penalties, strict=True)
            }
        )

    def _penalty_with_modifier(self, penalty: int, sense: int, modifier: int) -> float:
        alike = int(self._vector(sense).dot(self._vector(modifier))) / VECTOR_SCALE**2
        # A sense is linked to its ancestors too. They must not count, or "dog toy" would be the breed.
        is_part = modifier in self._links(sense) and not is_a(self._graph, sense, modifier)
        return penalty - _MODIFIER_PULL * alike - _PART_PULL * is_part

    def _vector_of(self, entity: int) -> Ints:
        return np.array(self._graph.vectors[self._graph.vector_row[entity]], np.int32)

    def _links_of(self, entity: int) -> list[int]:
        first, stop = self._graph.link_starts[entity : entity + 2].tolist()
        return list(self._graph.links[first:stop].tolist())


def _is_no_answer(items: tuple[str, ...], *, is_noun: bool = False) -> bool:
    phrase = items[0]
    if phrase in grammar.NON_ANSWERS or not (is_noun or phrase.strip("0123456789 ")):
        return True
    if (is_noun and " " in phrase) or not grammar.REFUSAL.search(phrase) or grammar.GUESS.search(phrase):
        return False
    return all(_is_no_answer((item,)) for item in items[1:])


def _sense_key(parse: Parse) -> tuple[str, str]:
    modifier = parse.modifiers[-1] if parse.modifiers else ""
    return parse.head.word if parse.head else "", "" if modifier in grammar.DESCRIPTIVE else modifier


def _chance(penalty: float) -> float:
    return math.exp(-penalty / PENALTY_PER_NAT)


def _ranked(chances: dict[int, float]) -> Slots:
    total = sum(chances.values())
    ranked = sorted(
        (round(PENALTY_PER_NAT * math.log(total / chance)), entity) for entity, chance in chances.items()
    )
    worst = max(_WORST_PENALTY, ranked[0][0])
    return tuple((entity, penalty) for penalty, entity in ranked[:MOST_CANDIDATES] if penalty <= worst)


class PaperReader:
    """NV 3.2 as written: respell, match the whole string or its head, and keep every depictable sense."""

    def __init__(self, ontology: Ontology, finder: HeadFinder, speller: Speller) -> None:
        self._lexicon = ontology.lexicon
        self._finder = finder
        self._speller = speller

    def read(self, items: tuple[str, ...]) -> Reading:
        typed = items[0].split()[:_MOST_WORDS]
        if not typed:
            return Reading("", Match.NO_ANSWER)
        words = typed if self._finder.thing(items[0]) else [self._corrected(word) for word in typed]
        phrase = " ".join(words)
        whole = self._finder.thing(phrase)
        parse = None if whole else next((parse for parse in self._finder.parse(words) if parse.head), None)
        head = parse.head if parse else whole
        if head is None:
            return Reading(items[0], Match.UNKNOWN, head=items[0])
        match = Match.RESPELLED if words != typed else Match.WHOLE if whole else Match.HEAD
        modifiers = " ".join(parse.modifiers) if parse else ""
        candidates = tuple((entity, 0) for entity in sorted(head.entities))
        return Reading(phrase, match, candidates, head.cost, head.word, modifiers, head.plural)

    def _corrected(self, word: str) -> str:
        if self._lexicon.roles(word) & Role.ENGLISH or self._finder.thing(word):
            return word
        to_beat = cost_as_new_word(word)
        return next(
            (s.word for s in self._speller.suggest(word, to_beat=to_beat) if s.total <= to_beat), word
        )
