"""The head noun of a phrase and its modifiers, found with the lexicon or with spaCy's tags (NV 3.2)."""

from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from natvocab.errors import InputError
from natvocab.normalize import grammar
from natvocab.ontology import Ontology
from natvocab.ontology.graph import is_a
from natvocab.ontology.lexicon import Entry, Role

if TYPE_CHECKING:
    from spacy.language import Language

SPACY_MODEL = "en_core_web_sm"

_UNFAMILIAR = 120  # a word that costs this much is seldom typed
_FAMILIAR_TERM = 100  # a brand or trade word is kept whole if it costs less


class Parse(NamedTuple):
    """One way to read a phrase. No `head` means that it may be a term that the ontology lacks."""

    head: Entry | None
    modifiers: list[str]
    penalty: int = 0
    is_whole: bool = False


def _as_part(parses: list[Parse], penalty: int = 0) -> list[Parse]:
    """The parses of part of a phrase, as parses of all of it."""
    return [Parse(parse.head, parse.modifiers, parse.penalty + penalty) for parse in parses]


class HeadFinder:
    def __init__(self, ontology: Ontology, *, every_sense: bool = False) -> None:
        self._lexicon = ontology.lexicon
        self._noun = cache(ontology.lexicon.noun)
        self._graph = ontology.graph
        self._every_sense = every_sense
        self.thing = cache(self._thing)

    def _thing(self, phrase: str) -> Entry | None:
        """The phrase's entry, if it names something visible."""
        entry = self._noun(phrase)
        return entry if entry and (entry.entities if self._every_sense else entry.penalties) else None

    def parse(self, words: list[str]) -> list[Parse]:
        """A phrase's readings, best first. The whole comes before its head: a sea lion is no lion."""
        if not words:
            return []
        if len(words) > 1 and words[0] in grammar.OPENERS and len(words[1]) > 1:
            whole = self.thing(" ".join(words))
            if not whole or (" " not in whole.word and not whole.roles & Role.EVERYDAY) or words[0] == "a":
                return self.parse(words[1:])
        if whole := self.thing(" ".join(words)):
            return self._literal_or_idiom(words, Parse(whole, [], is_whole=True))
        if len(words) > 1 and self._is_a_term(" ".join(words)):
            return []
        for place in range(1, len(words)):
            if self._starts_a_clause(words, place) and not self.thing(" ".join(words[place - 1 :])):
                before, after = words[:place], words[place + 1 :]
                if words[place] == "of":
                    return self._parse_of(before, after)
                return _as_part(self.parse(before) or self.parse(after))
        return self._rightmost_thing(words)

    def _is_a_term(self, phrase: str) -> bool:
        """Whether the lexicon lists this as a brand or a trade word, which its head would misread."""
        entry = self._noun(phrase)
        return entry is not None and not entry.penalties and " " in entry.word and entry.cost < _FAMILIAR_TERM

    def _starts_a_clause(self, words: list[str], place: int) -> bool:
        word, previous = words[place], words[place - 1]
        if word in grammar.PREPOSITIONS:
            # "walk in closet" and "drive through window" have no noun before the preposition.
            is_verb = self._lexicon.roles(previous) & (Role.VERB | Role.EVERYDAY) == Role.VERB
            return word == "of" or not (is_verb and place == 1 and word in ("in", "on", "through", "over"))
        return self._is_action(word, previous)

    def _is_action(self, word: str, previous: str) -> bool:
        """Whether somebody does this, as in "man feeding giraffe" and unlike "wall painting"."""
        is_participle = word.endswith("ing") and not self._lexicon.roles(word) & (Role.EVERYDAY | Role.CUSTOM)
        if not (is_participle or word in grammar.ACTIONS):
            return False
        doer = self.thing(previous)
        return doer is not None and self._graph.kind[doer.entities[0]] in (grammar.PERSON, grammar.ANIMAL)

    def _parse_of(self, before: list[str], after: list[str]) -> list[Parse]:
        part, whole = self.parse(before), self.parse(after)
        part_word = part[0].head.word if part and part[0].head else before[-1]
        if not whole or not whole[0].head:
            return _as_part(part)
        if self._is_portion(before[-1], whole[0].head) or not part:
            return _as_part(whole) + _as_part(part, 25)
        if compound := self.thing(f"{whole[0].head.word} {part_word}"):
            return [Parse(compound, before[:-1])]
        is_creature = self._graph.kind[whole[0].head.entities[0]] in (grammar.PERSON, grammar.ANIMAL)
        if before[-1] in grammar.PLACES and not is_creature:
            return _as_part(whole) + _as_part(part, 15)
        described = [
            Parse(parse.head, [*parse.modifiers, whole[0].head.word], parse.penalty) for parse in part
        ]
        return described + _as_part(whole, 15)

    def _is_portion(self, word: str, whole: Entry) -> bool:
        if word not in grammar.PORTIONS and word.removesuffix("s") not in grammar.PORTIONS:
            return False
        # A head of lettuce is lettuce, but the head of a dog is a head.
        is_creature = self._graph.kind[whole.entities[0]] in (grammar.PERSON, grammar.ANIMAL)
        return not (is_creature and word.removesuffix("s") in ("head", "ear", "body"))

    def _rightmost_thing(self, words: list[str]) -> list[Parse]:
        unknown_last = False
        for stop in range(len(words), 0, -1):
            last = words[stop - 1]
            is_note = stop > 1 and (
                last in grammar.AFTERTHOUGHTS
                or last.isdigit()
                or len(last) == 1
                or self._is_action(last, words[stop - 2])
            )
            for start in range(max(stop - 4, 0), stop - is_note):
                head = self.thing(" ".join(words[start:stop]))
                # Only a familiar word is taken for the head when more words follow it.
                if head and (stop == len(words) or head.cost < _UNFAMILIAR or words[stop].isdigit()):
                    parses = self._with_alternatives(words[:start], words[start:stop], head)
                    return [Parse(None, words[:-1]), *_as_part(parses, 5)] if unknown_last else parses
            unknown_last |= len(last) > 3 and last.isalpha() and not self._lexicon.roles(last)
        return []

    def _with_alternatives(self, before: list[str], words: list[str], head: Entry) -> list[Parse]:
        parses = self._literal_or_idiom(words, Parse(head, before))
        modifier = self.thing(before[-1]) if before and before[-1] not in grammar.DESCRIPTIVE else None
        if modifier is None:
            return parses
        if head.cost >= _UNFAMILIAR and self._graph.kind[head.entities[0]] == grammar.PERSON:
            return [Parse(None, before), *_as_part(parses, 10)]  # a "shelf talker" is a sign, not a person
        if head.word in grammar.TRAILING_PORTIONS:
            return [*parses, Parse(modifier, before[:-1], 5)]
        return parses

    def _literal_or_idiom(self, words: list[str], idiom: Parse) -> list[Parse]:
        """A blue bottle is a bottle more often than a fly; a brown bear is a bear either way."""
        if len(words) < 2 or words[0] not in grammar.DESCRIPTIVE or not idiom.head:
            return [idiom]
        plain = self.thing(" ".join(words[1:]))
        if not plain or idiom.head.roles & (Role.EVERYDAY | Role.CUSTOM) or plain.cost > _UNFAMILIAR:
            return [idiom]
        literal = Parse(plain, [*idiom.modifiers, words[0]])
        if idiom.head.roles & Role.LABELLED or is_a(self._graph, idiom.head.entities[0], plain.entities[0]):
            return [idiom]
        return [literal, *_as_part([idiom], 15)]


@cache
def _spacy_model() -> "Language":
    try:
        import spacy

        return spacy.load(SPACY_MODEL, exclude=["parser", "ner", "lemmatizer"])
    except (ImportError, OSError) as error:
        raise InputError(
            f"The spacy tagger needs spaCy and its model {SPACY_MODEL}.\n"
            f"Install natvocab's spacy extra and run `python -m spacy download {SPACY_MODEL}`, "
            "or use --tagger lexicon."
        ) from error


class SpacyHeadFinder(HeadFinder):
    """Takes the last noun before any preposition, and asks the lexicon where the tags find no thing."""

    def __init__(self, ontology: Ontology, phrases: Iterable[str], *, every_sense: bool = False) -> None:
        super().__init__(ontology, every_sense=every_sense)
        self._tags: dict[str, list[str]] = {}
        self._tag([phrase for phrase in phrases if " " in phrase and not self.thing(phrase)])

    def parse(self, words: list[str]) -> list[Parse]:
        phrase = " ".join(words)
        if len(words) > 1 and not self.thing(phrase):
            if phrase not in self._tags:
                self._tag([phrase])
            tags = takewhile(lambda tag: tag != "ADP", self._tags[phrase])
            stop = max((place + 1 for place, tag in enumerate(tags) if tag in ("NOUN", "PROPN")), default=0)
            for start in range(stop):
                if head := self.thing(" ".join(words[start:stop])):
                    return [Parse(head, words[:start])]
        return super().parse(words)

    def _tag(self, phrases: list[str]) -> None:
        pipeline = _spacy_model()
        from spacy.tokens import Doc

        documents = pipeline.pipe(Doc(pipeline.vocab, words=phrase.split()) for phrase in phrases)
        for phrase, document in zip(phrases, documents, strict=True):
            self._tags[phrase] = [token.pos_ for token in document]
