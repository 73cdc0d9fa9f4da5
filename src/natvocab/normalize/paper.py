"""NV 3.2 as written: respell, match the whole string or its head, and keep every depictable sense."""

from natvocab.normalize.phrases import HeadFinder
from natvocab.normalize.reader import MOST_WORDS
from natvocab.normalize.readings import Match, Reading
from natvocab.normalize.spelling import Speller, cost_as_new_word
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import Role


class PaperReader:
    def __init__(self, ontology: Ontology, finder: HeadFinder, speller: Speller) -> None:
        self._lexicon = ontology.lexicon
        self._finder = finder
        self._speller = speller

    def read(self, items: tuple[str, ...]) -> Reading:
        typed = items[0].split()[:MOST_WORDS]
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
