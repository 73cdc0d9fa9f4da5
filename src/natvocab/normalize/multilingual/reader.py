"""The reading of one string in a language other than English."""

import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from natvocab.normalize.grammar import NON_ANSWERS
from natvocab.normalize.multilingual.lexicon import Lexicon, Noun, lexicon_of
from natvocab.normalize.readings import NO_ENTITY, PENALTY_PER_NAT, Match, Reading, Slots
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import Role, word_key

_ITEM_BREAKS = re.compile("[,;/|()\n\u060c\u3001\uff08\uff09\uff0c]| - ")
_HAN = re.compile("[\u3400-\u9fff]")
_MOST_ITEMS, _MOST_WORDS, _LONGEST_NAME, _MOST_LETTERS = 4, 16, 4, 60
_MOST_SENSES, _WORST_PENALTY = 6, 50

# Percentages off the confidence. Languages agree on kinds of animal, but divide other things up differently.
# A guess, be it of the language, the head or the link to an entity, always goes to review.
_TRANSLATED, _GUESSED = 10, 20
_ANIMALS = 5  # WordNet's number for that kind of noun

# Costs, in tenths of a nat.
_UNKNOWN = 200
_LEFT_OUT = 45  # for each word that a head leaves unexplained
_PASSED_OVER = 35  # more, if that word stands where the head should
_COMPOUND = 45
_RARITY = 0.5  # how much of a noun's own cost counts against choosing it
_ALSO_IN_BRACKETS = 30
_LINKING_LETTERS = ("", "s", "n", "e", "en", "es", "er")


class _Option(NamedTuple):
    cost: float
    noun: Noun
    modifiers: str


def read_foreign(
    text: str, code: str, ontology: Ontology, in_english: Callable[[], Reading], *, every_sense: bool,
    is_detected: bool,
) -> Reading:  # fmt: skip
    """The user's own names come first, and English where the language has no such word: laptop, pickup."""
    whole = ontology.lexicon.noun(word_key(text))
    if whole and whole.roles & Role.CUSTOM:
        return in_english()
    reading = _Reader(lexicon_of(code), ontology).read(text)
    is_familiar = whole and whole.roles & (Role.EVERYDAY | Role.LABELLED) and text.isascii()
    if (
        is_familiar
        and reading.match != Match.WHOLE
        and lexicon_of(code).grammar.key(text) not in lexicon_of(code)
    ):
        reading = in_english()._replace(discount=_GUESSED)
    elif reading.match == Match.UNKNOWN and word_key(text) in NON_ANSWERS:
        return Reading(reading.phrase, Match.NO_ANSWER)
    if every_sense:
        senses = sorted((entity, 0) for entity, _ in reading.candidates if entity != NO_ENTITY)
        return reading._replace(candidates=tuple(senses), discount=0)
    return reading._replace(discount=_GUESSED) if is_detected and reading.match != Match.UNKNOWN else reading


class _Reader:
    """Finds the head noun by the language's word order, and each word by its forms in the lexicon."""

    def __init__(self, lexicon: Lexicon, ontology: Ontology) -> None:
        self._lexicon, self._grammar, self._ontology = lexicon, lexicon.grammar, ontology

    def read(self, text: str) -> Reading:
        text = text.rstrip("> ").rpartition(">")[2]  # a path ends in its narrowest name
        phrase = self._grammar.key(text)
        if self._grammar.plain(phrase) in self._grammar.non_answers or not any(map(str.isalpha, phrase)):
            return Reading(phrase, Match.NO_ANSWER)
        parts = [key for key in map(self._grammar.key, _ITEM_BREAKS.split(text)[:_MOST_ITEMS]) if key]
        items = [phrase] if len(parts) < 2 or self._lexicon.exactly(phrase) else parts
        found = [options for options in map(self._options, items) if options]
        if not found and self._grammar.joins == "all" and " " in text.strip():
            items = [self._grammar.key(word) for word in text.split()[::-1][:2]]  # Korean does have spaces
            found = [options for options in map(self._options, items[:1]) if options]
        # A second name says which sense the first has, as a kanji does for kana.
        hinted = {entity for options in found[1:] for entity in options[0].noun.entities}
        if not found or not (candidates := self._senses(found[0], hinted)):
            return Reading(phrase, Match.UNKNOWN, ((NO_ENTITY, 0),), _UNKNOWN, phrase)
        _, noun, modifiers = found[0][0]
        if noun.is_respelled:
            match, phrase = Match.RESPELLED, phrase if modifiers else noun.word
        else:
            match = Match.HEAD if modifiers or len(items) > 1 else Match.WHOLE
        if match != Match.WHOLE or not noun.is_sure:
            discount = _GUESSED
        else:
            discount = 0 if self._ontology.graph.kind[candidates[0][0]] == _ANIMALS else _TRANSLATED
        return Reading(
            phrase, match, candidates, noun.cost + noun.edits, noun.word, modifiers, False, discount
        )

    def _options(self, phrase: str) -> list[_Option]:
        """The likeliest first."""
        if self._grammar.stem(phrase) in self._grammar.adjectives and not self._is_sure(phrase):
            return []
        heads = self._in_letters if self._grammar.joins == "all" else self._in_words
        options = [
            _Option(cost + noun.edits + _RARITY * noun.cost, noun, modifiers)
            for cost, nouns, modifiers in heads(phrase)
            for noun in nouns
        ]
        options.sort(key=lambda option: (option.cost, option.noun.word))
        # Another choice of head is a different parse, and no other sense of this one.
        return [option for option in options if option.modifiers == options[0].modifiers]

    def _in_words(self, phrase: str) -> Iterator[tuple[int, list[Noun], str]]:
        grammar, words = self._grammar, [word[:_MOST_LETTERS] for word in phrase.split()[:_MOST_WORDS]]
        first, stop = 0, len(words)
        while first < stop - 1 and (words[first] in grammar.openers or words[first].isdigit()):
            first += 1
        while first < stop - 1 and (words[stop - 1] in grammar.closers or words[stop - 1].isdigit()):
            stop -= 1
        end = next((place for place in range(first + 1, stop) if words[place] in grammar.links), stop)
        is_telling = [
            first <= place < end and (end - first == 1 or grammar.stem(word) not in grammar.adjectives)
            for place, word in enumerate(words)
        ]
        if not any(is_telling):
            is_telling[end - 1] = True  # un vieux noir
        for start in range(end):
            for after in range(max(start, first) + 1, min(start + _LONGEST_NAME, len(words)) + 1):
                if not any(is_telling[start:after]):
                    continue
                before, behind = sum(is_telling[:start]), sum(is_telling[after:])
                # A longer name is better even where it takes in words that tell nothing: pomme de terre.
                cost = _LEFT_OUT * (start + len(words) - after)
                cost += _PASSED_OVER * (before if grammar.head == "first" else behind)
                name, rest = " ".join(words[start:after]), [*words[first:start], *words[after:end]]
                nouns = self._lexicon.forms(name)
                if not nouns and after - start == 2 and start >= first:  # catalogues put the noun first
                    nouns = self._lexicon.exactly(f"{words[start + 1]} {words[start]}")
                if not nouns and (after - start == 1 or not before + behind):
                    nouns = self._lexicon.respellings(name)
                yield cost, nouns, " ".join(rest)
                if grammar.joins and after - start == 1 and not self._lexicon.exactly(name):
                    for extra, heads, part in self._in_compound(name):
                        yield cost + extra, heads, " ".join([*rest, part])

    def _in_compound(self, word: str) -> Iterator[tuple[int, list[Noun], str]]:
        """The last part names the thing: a Küchentisch is a Tisch."""
        for cut in range(2, len(word) - 2):
            part, head = word[:cut], word[cut:]
            if self._ends_in_a_word(part):
                nouns = self._lexicon.forms(head) if len(head) > 3 else self._lexicon.exactly(head)
                yield _COMPOUND + 3 * cut, nouns, part

    def _ends_in_a_word(self, part: str) -> bool:
        """Less its linking letters. It may be a compound itself, and have lost an ending of its own."""
        stems = [part.removesuffix(ending) for ending in _LINKING_LETTERS]
        lasts = [stem[start:] for stem in stems if len(stem) > 2 for start in (0, *range(3, len(stem) - 3))]
        return any(
            last + lost in self._lexicon for last in dict.fromkeys(lasts) for lost in ("", "e", "en", "a")
        )

    def _in_letters(self, phrase: str) -> Iterator[tuple[int, list[Noun], str]]:
        """Without spaces, the head is the longest noun at the end, or before a word such as "is" or "in"."""
        grammar, phrase = self._grammar, phrase[-_MOST_LETTERS:]
        if nouns := self._lexicon.forms(phrase):
            yield 0, nouns, ""
            if nouns[0].is_sure:
                return
        shorter = [phrase.removesuffix(closer) for closer in grammar.closers]
        shorter += [re.sub(r"\d+\D{0,2}$", "", phrase)]
        shorter += [phrase[:place] for link in grammar.links if (place := _last_clause(phrase, link)) > 0]
        for text in dict.fromkeys([phrase, *shorter]):
            for start in range(len(text)):
                head, part = text[start:], text[:start]
                is_opened = not part or part in grammar.openers
                # Syllables end words by chance far more often than characters with a meaning do.
                is_loose = not is_opened and not _HAN.search(head) and not _HAN.match(part[-1])
                if is_loose and len(head) < 2 + (grammar.code == "ja") and not self._is_phrase(part):
                    continue
                if (nouns := self._lexicon.exactly(head)) and head != phrase:
                    cost = 10 if is_opened else 70 + 35 * is_loose - 20 * min(len(head), 3)
                    yield cost - 10 * (len(phrase) - len(text) > 1), nouns, "" if is_opened else part
        if not _HAN.search(phrase):
            yield 0, self._lexicon.respellings(phrase), ""

    def _is_phrase(self, part: str) -> bool:
        return part in self._grammar.adjectives or (len(part) > 1 and part in self._lexicon)

    def _is_sure(self, word: str) -> bool:
        return any(noun.is_sure for noun in self._lexicon.exactly(word))

    def _senses(self, options: list[_Option], hinted: set[str]) -> Slots:
        chances: dict[int, float] = {}
        for cost, noun, _ in options:
            for entity, penalty in zip(noun.entities, noun.penalties, strict=True):
                if (row := self._ontology.row(entity)) >= 0:
                    total = cost - options[0].cost + penalty - _ALSO_IN_BRACKETS * (entity in hinted)
                    chances[row] = chances.get(row, 0) + math.exp(-total / PENALTY_PER_NAT)
        whole = sum(chances.values())
        ranked = sorted((round(PENALTY_PER_NAT * math.log(whole / one)), row) for row, one in chances.items())
        return tuple((row, penalty) for penalty, row in ranked[:_MOST_SENSES] if penalty <= _WORST_PENALTY)


def _last_clause(phrase: str, link: str) -> int:
    """Where the link is, unless all that follows it describes a later noun, as it does before 的."""
    place = phrase.find(link)
    is_relative = "的" in phrase[place:] or (link == "を" and bool(_HAN.match(phrase[-1])))
    return -1 if is_relative else place
