"""Head nouns by spaCy's part-of-speech tags, as in NV 3.2."""

from collections.abc import Iterable
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

from natvocab.errors import InputError
from natvocab.normalize.phrases import HeadFinder, Parse
from natvocab.ontology import Ontology

if TYPE_CHECKING:
    from spacy.language import Language

MODEL = "en_core_web_sm"


@cache
def _pipeline() -> "Language":
    try:
        import spacy

        return spacy.load(MODEL, exclude=["parser", "ner", "lemmatizer"])
    except (ImportError, OSError) as error:
        raise InputError(
            f"The spacy tagger needs spaCy and its model {MODEL}.\n"
            f"Install natvocab's spacy extra and run `python -m spacy download {MODEL}`, "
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
        pipeline = _pipeline()
        from spacy.tokens import Doc

        documents = pipeline.pipe(Doc(pipeline.vocab, words=phrase.split()) for phrase in phrases)
        for phrase, document in zip(phrases, documents, strict=True):
            self._tags[phrase] = [token.pos_ for token in document]
