"""How a phrase names its entity: by which word, and with which modifiers that tell a kind of it."""

from functools import cache, lru_cache
from typing import NamedTuple

from natvocab.normalize import grammar
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import Role, regular_singulars, word_key

_MOST_WORDS, _LONGEST_NOUN, _MOST_MODIFIERS = 12, 4, 3
_FUNCTION_WORDS = grammar.OPENERS | grammar.PREPOSITIONS
_DESCRIBING = _FUNCTION_WORDS | grammar.DESCRIPTIVE | grammar.POSITIONS | grammar.SHADES | grammar.STATES
SPELLINGS = {
    "wooden": "wood", "woolen": "wool", "woollen": "wool", "metallic": "metal", "aluminium": "aluminum",
    "grey": "gray",
}  # fmt: skip


class Naming(NamedTuple):
    """`word` is in its dictionary form. `kind` has the modifiers that tell a kind, and `rest` all others."""

    word: str
    kind: tuple[str, ...] = ()
    rest: tuple[str, ...] = ()


class Wording:
    """All of it depends on the phrase and the English lexicon alone."""

    def __init__(self, ontology: Ontology) -> None:
        self._ontology, self._lexicon = ontology, ontology.lexicon
        self._noun = lru_cache(2**16)(ontology.lexicon.noun)
        self._found, self.naming = lru_cache(2**18)(self._find), lru_cache(2**18)(self._naming)
        self.broader = lru_cache(2**18)(self._broader)
        self._line = cache(self._line_of)

    def word(self, phrase: str, entity: int) -> str | None:
        """That of `naming`, without reading the modifiers."""
        found = self._found(phrase, entity)
        return found[0] if found else None

    def _naming(self, phrase: str, entity: int) -> Naming | None:
        """None if no words of the phrase are a name of the entity, as in another language."""
        if not (found := self._found(phrase, entity)):
            return None
        (word, start, stop), words = found, phrase.split()[:_MOST_WORDS]
        rest = [one for one in (*words[:start], *words[stop:]) if not self._repeats(one, entity)]
        return Naming(word, self._kind(words[:start], entity), tuple(rest))

    def _find(self, phrase: str, entity: int) -> tuple[str, int, int] | None:
        """The entity's name in the phrase, and the places of its first word and after its last."""
        words = phrase.split()[:_MOST_WORDS]
        for length in range(min(len(words), _LONGEST_NOUN), 0, -1):
            for start in range(len(words) - length, -1, -1):
                # Phrases seldom come again, and would crowd the words out of the cache.
                noun = self._noun if length == 1 else self._lexicon.noun
                entry = noun(" ".join(words[start : start + length]))
                if entry and entity in entry.entities and not self._has_a_needless_colour(entry.word, entity):
                    is_a_pair = entry.plural and self._ontology.entities["name"][entity].endswith("sses")
                    word = " ".join(words[start : start + length]) if is_a_pair else entry.word  # eyeglasses
                    return word, start, start + length
        return None

    def _has_a_needless_colour(self, name: str, entity: int) -> bool:
        """The lexicon's blue bottle is a fly, or else just a bottle."""
        first, _, rest = name.partition(" ")
        plain = self._noun(rest) if first in grammar.COLOURS else None
        return bool(plain and entity in plain.entities)

    def _broader(self, key: str) -> tuple[str, ...]:
        """The strings that this one qualifies or puts in the plural, longest first: bat for wooden bats."""
        words, found = key.split(), []
        for start in range(len(words) if len(words) <= _MOST_WORDS else 0):
            if start and not self._may_qualify(words, start - 1):
                break
            tail = " ".join(words[start:])
            entry = self._noun(tail)
            is_portion = start and words[-1].removesuffix("s") in grammar.PORTIONS
            if not is_portion or _DESCRIBING.issuperset(words[:start]):  # a pizza slice is pizza
                found += [tail, *([entry.word] if entry else regular_singulars(tail))]
            if entry and entry.entities:  # a fruit bat is not just any bat
                break
        return tuple(one for one in dict.fromkeys(found) if one != key)

    def _may_qualify(self, words: list[str], place: int) -> bool:
        word = words[place]
        if word in _FUNCTION_WORDS:
            return word in grammar.OPENERS and grammar.OPENERS.issuperset(words[:place])
        is_verb = word.endswith(("ing", "s")) and not _DESCRIBING.issuperset(words[:place])
        return word.isdigit() or (len(word) > 2 and self._is_english(word) and not is_verb)

    def _kind(self, before: list[str], entity: int) -> tuple[str, ...]:
        kind: list[str] = []
        for word in reversed(before[-_MOST_MODIFIERS:]):
            if not self._tells_a_kind(word, entity):
                break
            kind.insert(0, word)
        return tuple(kind)

    def _tells_a_kind(self, word: str, entity: int) -> bool:
        if word in grammar.CLASSIFYING:
            return True
        if word in _DESCRIBING or len(word) < 2 or not word.isalpha() or self._repeats(word, entity):
            return False
        noun, roles = self._noun(word), self._lexicon.roles(word)
        if noun and noun.plural:  # an owner, without the apostrophe
            return False
        if noun and noun.roles & (Role.EVERYDAY | Role.CUSTOM):
            return True
        if word.endswith("ing"):  # a serving tray is for serving, but a sleeping cat only sleeps
            return self._is_english(word) and self._ontology.graph.kind[entity] == grammar.ARTIFACT
        if word.endswith(("al", "ic")):
            return self._is_english(word)
        return bool(noun and (noun.penalties or not roles & Role.ADJECTIVE)) and not word.endswith("ed")

    def _repeats(self, word: str, entity: int) -> bool:
        """Whether the word is another name of the entity, or of what it is: puppy dog, animal/dog."""
        noun = self._noun(word)
        return bool(noun and noun.penalties and noun.entities[0] in self._line(entity))

    def _is_english(self, word: str) -> bool:
        return bool(self._lexicon.roles(word) & (Role.ENGLISH | Role.CUSTOM))

    def _line_of(self, entity: int) -> frozenset[int]:
        line = [entity]
        while (above := int(self._ontology.graph.parent[line[-1]])) >= 0:
            line.append(above)
        return frozenset(line)


def one_spelling(words: tuple[str, ...]) -> list[str]:
    """A wooden spoon is a wood spoon."""
    return [SPELLINGS.get(word, word) for word in words]


@lru_cache(2**16)
def is_same_word(word: str, name: str) -> bool:
    """In any case, spacing and number."""
    word, name = word.replace(" ", ""), word_key(name).replace(" ", "")
    return word == name or word in regular_singulars(name) or name in regular_singulars(word)


wording_of = lru_cache(maxsize=8)(Wording)
