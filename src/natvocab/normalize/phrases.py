"""The head noun of a phrase and its modifiers, found with the lexicon or with spaCy's tags (NV 3.2)."""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from natvocab.errors import InputError
from natvocab.normalize import grammar
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import Entry, Role

if TYPE_CHECKING:
    from spacy.language import Language

SPACY_MODEL = "en_core_web_sm"

_SENTENCE = 4  # words
_UNFAMILIAR = 120  # a word that costs this much is seldom typed
_RARE_NOUN = 143  # and one with no entity that costs this much may be a trade's
_FAMILIAR_TERM = 100  # a brand or trade word is kept whole if it costs less
_VEHICLES = ("n04524313", "n04019101")  # and public transport, which WordNet keeps apart
_CREATURES = ("person", "people", "animal", "human", "someone", "somebody")  # WordNet files them apart
_IMPLEMENTS = ("n03563967", "n03183080")  # and devices
_FUNCTION_WORDS = grammar.PREPOSITIONS | grammar.PARTICLES | grammar.DETERMINERS
_DESCRIBING = grammar.DESCRIPTIVE | grammar.SHADES | {"and"}
_OF_FRUIT = ("slice", "wedge", "half", "segment")  # before any other portion, orange is a colour
_ALIVE = frozenset((grammar.PERSON, grammar.ANIMAL, grammar.PLANT))
_CURATED = Role.LABELLED | Role.EVERYDAY | Role.CUSTOM


class Parse(NamedTuple):
    """One way to read a phrase. No `head` means that it may be a term that the ontology lacks.

    `modifiers` stand before the head in its own noun phrase, and `rest` is the clause that follows that.
    """

    head: Entry | None
    modifiers: list[str]
    penalty: int = 0
    is_whole: bool = False
    rest: tuple[str, ...] = ()


def _as_part(parses: list[Parse], penalty: int = 0, rest: Iterable[str] = ()) -> list[Parse]:
    """The parses of part of a phrase, as parses of all of it."""
    return [
        Parse(one.head, one.modifiers, one.penalty + penalty, False, (*one.rest, *rest)) for one in parses
    ]


class HeadFinder:
    def __init__(self, ontology: Ontology, *, every_sense: bool = False) -> None:
        self._lexicon = ontology.lexicon
        self._noun = cache(ontology.lexicon.noun)
        self._graph, self._kind = ontology.graph, ontology.graph.kind.data
        self._vehicles = {ontology.row(entity) for entity in _VEHICLES}
        self._implements = {ontology.row(entity) for entity in _IMPLEMENTS}
        self._every_sense = every_sense
        self.thing, self.ancestors = cache(self._thing), cache(self._ancestors)
        self.verb = cache(self._verb)

    def _thing(self, phrase: str) -> Entry | None:
        """The phrase's entry, if it names something visible."""
        entry = self._noun(phrase)
        return entry if entry and (entry.entities if self._every_sense else entry.penalties) else None

    def _ancestors(self, entity: int) -> frozenset[int]:
        first, stop = self._graph.ancestor_starts[entity : entity + 2].tolist()
        return frozenset(self._graph.ancestors[first:stop].tolist())

    def _verb(self, word: str) -> tuple[str, str] | None:
        """The plain form and the ending of a word that can be a verb."""
        for ending in ("ing", "ed", "s"):
            if word.endswith(ending) and len(stem := word.removesuffix(ending)) > 1:
                forms = (
                    (stem, True),
                    (stem + "e", ending != "s"),  # riding
                    (stem[:-1], stem[-1] in (stem[-2], "e")),  # sitting, catches
                    (stem[:-1] + "y", stem[-1] == "i"),  # carried
                    (stem[:-2] + "y", stem.endswith("ie")),  # flies
                    (stem[:-1] + "ie", stem[-1] == "y"),  # lying
                )
                verbs = [form for form, fits in forms if fits and self._lexicon.roles(form) & Role.VERB]
                if verbs:
                    return max(verbs, key=grammar.ACTIONS.__contains__), ending
        return (word, "") if self._lexicon.roles(word) & Role.VERB else None

    def is_creature(self, entry: Entry) -> bool:
        return self._kind[entry.entities[0]] in (grammar.PERSON, grammar.ANIMAL) or entry.word in _CREATURES

    def _is_an_animal(self, entry: Entry | None) -> bool:
        return entry is not None and self._kind[entry.entities[0]] == grammar.ANIMAL

    def parse(self, words: list[str], opener: str = "") -> list[Parse]:
        """A phrase's readings, best first. The whole comes before its head: a sea lion is no lion."""
        if len(words) < 2:
            whole = self.thing(words[0]) if words and not self._describes(words) else None
            return [Parse(whole, [], 0, True)] if whole else []
        whole = self.thing(" ".join(words))
        if words[0] in grammar.OPENERS and (len(words[1]) > 1 or words[1] == "a"):
            if not whole or (" " not in whole.word and not whole.roles & Role.EVERYDAY) or words[0] == "a":
                return self.parse(words[1:], opener if opener in grammar.SINGULAR else words[0])
        elif words[:2] == ["can", "see"]:
            return self.parse(words[2:])
        if self._describes(words) and not (whole and whole.roles & Role.CUSTOM):
            return []
        may_be_a_sentence = whole and whole.plural and not whole.roles & _CURATED  # the cat sleeps
        if whole and not (may_be_a_sentence and self._is_verb(words, len(words) - 1, opener)):
            return self._literal_or_idiom(words, Parse(whole, [], 0, True))
        if self._is_a_term(" ".join(words)):
            return []
        if words[0] in grammar.LOCATIVES and (words[1] in grammar.OPENERS or words[1] in grammar.POSITIONS):
            return self._after_a_place(words)
        for place in range(1, len(words)):
            if self._starts_a_clause(words, place, opener) and not self._is_in_a_compound(words, place):
                return self._parse_clause(words[:place], words[place], words[place + 1 :])
        return self._rightmost_thing(words)

    def _describes(self, words: list[str]) -> bool:
        """Whether the words only say what something is like, or where: light blue, top right."""
        last = words[-1]
        if last in grammar.DESCRIPTIVE and last not in grammar.ALSO_THINGS and not self._every_sense:
            is_description = _DESCRIBING.issuperset(words)
            return is_description and not self._lexicon.roles(" ".join(words)) & Role.CUSTOM
        if last in grammar.ALSO_THINGS:
            return len(words) == 2 and (words[0] in grammar.SHADES or words[0] == "dark")
        return len(words) > 1 and last in grammar.POSITIONS and not _without_position(words)

    def _is_a_term(self, phrase: str) -> bool:
        """Whether the lexicon lists this as a brand or a trade word, which its head would misread."""
        entry = self._noun(phrase)
        return entry is not None and not entry.penalties and " " in entry.word and entry.cost < _FAMILIAR_TERM

    def _after_a_place(self, words: list[str]) -> list[Parse]:
        """The subject comes late: on the left is a lamp; in this photo a dog runs."""
        for place in range(2, len(words)):
            if words[place - 1] in grammar.COPULAS or (
                words[place] in grammar.SINGULAR and words[place - 1] not in grammar.PREPOSITIONS
            ):
                return _as_part(self.parse(words[place:]))
        return []

    def _is_in_a_compound(self, words: list[str], place: int) -> bool:
        for start in range(max(place - 2, 0), place):
            for stop in range(place + 1, min(place + 3, len(words)) + 1):
                compound = self.thing(" ".join(words[start:stop]))
                if compound and (compound.roles & _CURATED or (stop > place + 1 and " " in compound.word)):
                    return True
        return False

    def _starts_a_clause(self, words: list[str], place: int, opener: str) -> bool:
        word, previous = words[place], words[place - 1]
        if word in ("and", "or"):
            return False
        if word in grammar.PREPOSITIONS:
            # "walk in closet" and "drive through window" have no noun before the preposition.
            if place > 1 or word not in ("in", "on", "through", "over") or opener == "the":
                return True
            is_verb = self._lexicon.roles(previous) & (Role.VERB | Role.EVERYDAY) == Role.VERB
            is_verb &= previous in grammar.ACTIONS or not self.thing(previous)
            return not is_verb or not grammar.DETERMINERS.isdisjoint(words[2:3])
        if word in grammar.SHOWING and previous in grammar.PICTURES:
            return True
        if word == "close":
            return words[place + 1 : place + 2] in (["to"], ["up"], ["by"])
        if word in grammar.PARTICLES or word in grammar.DETERMINERS:
            subject, following = self.thing(previous), words[place + 1 : place + 2]
            if word == "can" or subject is None:
                return subject is not None and following in (["be"], ["see"])
            is_followed = not following or following[0] in _FUNCTION_WORDS
            return word in grammar.DETERMINERS or is_followed or self.is_creature(subject)
        return self._is_verb(words, place, opener)

    def _is_verb(self, words: list[str], place: int, opener: str) -> bool:
        """Whether the thing before does this: man feeding giraffe, the cat sleeps; not wall painting."""
        word = words[place]
        if not (verb := self.verb(word)) or words[place - 1] in grammar.DESCRIPTIVE:
            return False
        (plain, ending), noun, subject = verb, self.thing(word), self.thing(words[place - 1])
        following = words[place + 1] if place + 1 < len(words) else ""
        if following and word in grammar.RELATIONS:
            return True
        if subject is None:
            return bool(ending) and following in grammar.DETERMINERS and not noun
        if following in grammar.DIRECTIONS and plain in grammar.ACTIONS:
            return place + 2 == len(words) or words[place + 2] in _FUNCTION_WORDS or self.is_creature(subject)
        is_plural = subject.plural or (words[place - 1] in grammar.PLURALS and not ending)
        if ending == ("s" if is_plural else "") and noun:
            return False  # the two would disagree in number
        if ending == "s" and opener in grammar.SEVERAL and noun:
            return False
        if following in grammar.DETERMINERS:
            return True
        if noun is None and (not following or following in _FUNCTION_WORDS):
            return bool(ending) or plain in grammar.ACTIONS
        is_action, is_familiar = plain in grammar.ACTIONS, bool(noun and noun.roles & Role.EVERYDAY)
        is_creature = self.is_creature(subject)
        moves = is_creature or not self._vehicles.isdisjoint(self.ancestors(subject.entities[0]))
        if ending == "ing":
            if is_familiar:
                return bool(following) and self._kind[subject.entities[0]] == grammar.PERSON
            return is_creature or (is_action and (moves or bool(opener))) or following in _FUNCTION_WORDS
        if ending == "s" and opener in grammar.SINGULAR:
            return is_action or moves or bool(following) or not is_familiar
        if ending == "ed" or not (ending or is_plural):
            return False
        if is_action and is_creature:
            # Without its apostrophe, a boy's ski pole looks like boys who ski.
            is_no_owner = words[place - 1] in grammar.PLURALS or opener not in ("", "a", "the")
            is_followed = following in _FUNCTION_WORDS or (following and is_no_owner)
            return bool(ending or is_followed or not (following or is_familiar))
        if is_action:
            return bool(opener and (moves or following or not is_familiar)) or (
                following in grammar.LOCATIVES and (moves or not is_familiar)
            )
        if not opener or not noun:
            return bool(opener and is_creature)
        if not noun.roles & _CURATED:
            return True  # the candle flickers
        is_person = is_creature and subject.roles & Role.EVERYDAY and not self._is_an_animal(subject)
        return bool(following) and is_creature and bool(is_person or following not in _FUNCTION_WORDS)

    def _parse_clause(self, before: list[str], joint: str, after: list[str]) -> list[Parse]:
        if (shown := self.parse(_framed(before[-1], [joint, *after]))) and shown[0].head:
            return _as_part(shown) + _as_part(self.parse(before), 40)
        if joint == "of" or (before[-1] == "half" and joint in grammar.DETERMINERS):
            return self._parse_of(before, after)
        if joint in grammar.DETERMINERS and len(before) == 1 and before[0].endswith(("ing", "s")):
            return []  # it has no subject: facing the viewer
        subject = self.parse(before)
        is_late = joint in grammar.COPULAS or after[-1:] == ["sign"]  # do not enter sign
        if not subject and (is_late or (before[-1] in grammar.OPENERS and before[-1] != "one")):
            return _as_part(self.parse(after))
        return _as_part(subject, 0, (joint, *after))

    def _parse_of(self, before: list[str], after: list[str]) -> list[Parse]:
        part, whole = self.parse(before), self.parse(after)
        part_word = part[0].head.word if part and part[0].head else before[-1]
        if not whole or not whole[0].head or before == ["out"]:
            return _as_part(part)
        if self._is_portion(before[-1], whole[0].head) or not part:
            return _as_part(whole) + _as_part(part, 25)
        compound = self.thing(f"{whole[0].head.word} {part_word}")
        # A cup of coffee is a coffee cup, but a glass of milk is not the mineral milk glass.
        if compound and self._kind[compound.entities[0]] != grammar.SUBSTANCE:
            return [Parse(compound, before[:-1])]
        if before[-1] in grammar.PLACES and not self.is_creature(whole[0].head):
            return _as_part(whole) + _as_part(part, 15)
        described = [
            Parse(parse.head, [*parse.modifiers, whole[0].head.word], parse.penalty) for parse in part
        ]
        return described + _as_part(whole, 15)

    def _is_portion(self, word: str, whole: Entry) -> bool:
        if word not in grammar.PORTIONS and word.removesuffix("s") not in grammar.PORTIONS:
            return False
        # A head of lettuce is lettuce, but the head of a dog is a head.
        return not (self.is_creature(whole) and word.removesuffix("s") in ("head", "ear", "body"))

    def _rightmost_thing(self, words: list[str]) -> list[Parse]:
        if not _DESCRIBING.issuperset(unplaced := _without_position(words)):
            words = unplaced
        may_be_a_term, ends_in_notes = False, True
        for stop in range(len(words), 0, -1):
            last = words[stop - 1]
            is_note = stop > 1 and self._is_a_note(words, stop - 1)
            for start in range(max(stop - 4, 0), stop - is_note):
                head = self.thing(" ".join(words[start:stop]))
                # Only a familiar word is taken for the head when more than a note follows it.
                is_alone = ends_in_notes or (not may_be_a_term and self._is_an_animal(head))
                if head and (is_alone or head.cost < _UNFAMILIAR):
                    if start == stop - 1 and self._describes(words[:stop]):
                        return []
                    parses = self._with_alternatives(words[:start], words[start:stop], head)
                    return [Parse(None, words[:-1]), *_as_part(parses, 5)] if may_be_a_term else parses
            may_be_a_term |= not is_note and self._may_name_a_thing(last)
            ends_in_notes &= is_note or (last.endswith("ed") and not may_be_a_term)
        return []

    def _is_a_note(self, words: list[str], place: int) -> bool:
        word, previous = words[place], words[place - 1]
        if word == "number":
            return words[-1].isdigit()
        if word in grammar.AFTERTHOUGHTS or len(word) == 1 or word[0].isdigit():
            return True
        if word in grammar.SEX_AND_AGE:
            return self._is_an_animal(self.thing(previous))
        return place > 1 and previous.isdigit() and word in ("pack", "count", "piece", "pieces", "inch")

    def _may_name_a_thing(self, word: str) -> bool:
        """For a word with no entity: one that is rare, or names a doer, as in vessel sealer."""
        roles = self._lexicon.roles(word)
        if not roles or len(word) < 5:
            return not roles and len(word) > 3 and word.isalpha()
        if roles & Role.ADJECTIVE or word.endswith(("ed", "ing", "ly")):
            return False
        is_doer = word.endswith(("er", "or", "ers", "ors")) and not roles & Role.VERB
        return is_doer or (self._lexicon.cost(word) or 0) >= _RARE_NOUN

    def _with_alternatives(self, before: list[str], words: list[str], head: Entry) -> list[Parse]:
        parses = self._literal_or_idiom(words, Parse(head, before))
        modifier = self.thing(before[-1]) if before and before[-1] not in grammar.DESCRIPTIVE else None
        is_portion = head.word in grammar.TRAILING_PORTIONS or head.word in grammar.PLANT_PORTIONS
        whole = (
            self.parse(before)
            if is_portion and (modifier or (before[-1:] == ["orange"] and head.word in _OF_FRUIT))
            else []
        )
        if whole and whole[0].head:
            if self._is_cut_up(whole[0].head, head.word):
                return _as_part(whole) + _as_part(parses, 20)
            if head.word in grammar.TRAILING_PORTIONS:
                return parses + _as_part(whole, 15)
        if modifier and self._kind[head.entities[0]] == grammar.PERSON:
            # A shelf talker is a sign, and a needle driver a tool.
            is_used = not self._implements.isdisjoint(self.ancestors(modifier.entities[0]))
            is_also_made = any(self._kind[sense] == grammar.ARTIFACT for sense in head.entities)
            is_doer = head.word.endswith(("er", "or")) and head.word != "player"
            if head.cost >= _UNFAMILIAR or (is_doer and is_used and is_also_made):
                return [Parse(None, before), *_as_part(parses, 10)]
        return parses

    def _is_cut_up(self, whole: Entry, portion: str) -> bool:
        """Whether a portion is still that thing, as a pizza slice is, and unlike a chess piece."""
        kinds = [self._kind[sense] for sense in whole.entities]
        if portion in grammar.PLANT_PORTIONS:
            return grammar.FOOD in kinds[:2] and {grammar.ANIMAL, grammar.PERSON}.isdisjoint(kinds[:3])
        is_stuff = grammar.FOOD in kinds[:2] or kinds[0] == grammar.SUBSTANCE
        return is_stuff and portion not in ("area", "set", "section")

    def _literal_or_idiom(self, words: list[str], idiom: Parse) -> list[Parse]:
        """A blue bottle is a bottle more often than a fly, and brass buttons are seldom the herb."""
        if len(words) < 2 or not idiom.head or idiom.head.roles & _CURATED:
            return [idiom]
        plain = self.thing(" ".join(words[1:]))
        if (
            not plain
            or plain.cost > _UNFAMILIAR
            or plain.entities[0] in self.ancestors(idiom.head.entities[0])
        ):
            return [idiom]
        is_made = words[0] in grammar.MATERIALS and self._kind[plain.entities[0]] == grammar.ARTIFACT
        is_made &= self._kind[idiom.head.entities[0]] != grammar.ARTIFACT
        # Two everyday words may spell an obscure one by chance: a dog face is no soldier.
        is_by_chance = " " not in idiom.head.word and idiom.head.cost > _UNFAMILIAR
        is_by_chance &= bool(self._lexicon.roles(words[0]) & Role.EVERYDAY) and not words[-1].endswith("er")
        is_by_chance &= self._kind[idiom.head.entities[0]] in _ALIVE - {self._kind[plain.entities[0]]}
        if is_made or is_by_chance or words[0] in grammar.DESCRIPTIVE:
            return [Parse(plain, [*idiom.modifiers, words[0]]), *_as_part([idiom], 15)]
        return [idiom]


def _framed(noun: str, clause: list[str]) -> list[str]:
    """The words that name the subject, where the noun before the clause only introduces it."""
    if noun in grammar.VAGUE and "is" in clause:
        return clause[clause.index("is") + 1 :]
    if noun.removesuffix("s") not in grammar.PICTURES:
        return []
    if clause[0] in ("appears", "seems"):
        return clause[3:]  # to show
    return clause[1:] if clause[0] in ("of", "is") or clause[0] in grammar.SHOWING else []


def _without_position(words: list[str]) -> list[str]:
    stop = len(words)
    while stop and words[stop - 1] in grammar.POSITIONS:
        stop -= 1
    return words if grammar.SIDES.isdisjoint(words[stop:]) else words[:stop]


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
    """Asks spaCy's tags whether a word is a verb, in a phrase that is long enough to have a grammar."""

    def __init__(self, ontology: Ontology, *, every_sense: bool = False) -> None:
        super().__init__(ontology, every_sense=every_sense)
        self._model, self._tags = _spacy_model(), cache(self._tags_of)

    def _is_verb(self, words: list[str], place: int, opener: str) -> bool:
        sentence = (opener, *words) if opener else tuple(words)
        if (
            len(sentence) < _SENTENCE
            or not self.verb(words[place])
            or not any(map(self.thing, words[:place]))
        ):
            return super()._is_verb(words, place, opener)
        return self._tags(sentence)[place + bool(opener)] == "VERB"

    def _tags_of(self, words: tuple[str, ...]) -> list[str]:
        from spacy.tokens import Doc

        return [token.pos_ for token in self._model(Doc(self._model.vocab, words=list(words)))]
