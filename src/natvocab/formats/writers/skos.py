"""A vocabulary as a SKOS concept scheme, in Turtle."""

import json
import re
from urllib.parse import quote

import polars as pl

CLASS_KEY = "urn:natvocab:class:"  # then its number, for a class that no one entity stands for

_HEAD = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .

<urn:natvocab:vocabulary> a skos:ConceptScheme ;
    skos:prefLabel "Natural vocabulary"@en .
"""


def as_skos(vocabulary: pl.DataFrame) -> bytes:
    """A class list's table also has each class's `key`, by which `parent` goes, `entities` and `synonyms`."""
    concepts = []
    for row in vocabulary.iter_rows(named=True):
        entity, name, parent, gloss = (row[column] for column in ("entity", "name", "parent", "gloss"))
        facts = [
            f"{_concept(row.get('key', entity))} a skos:Concept",
            "skos:inScheme <urn:natvocab:vocabulary>",
            f"skos:broader {_concept(parent)}" if parent else "skos:topConceptOf <urn:natvocab:vocabulary>",
            *(f"skos:notation {_literal(one)}" for one in row.get("entities", [entity])),
            *([f"skos:notation {row['number']}"] if "number" in row else []),
            f"skos:prefLabel {_literal(name)}@en",
            *(f"skos:altLabel {_literal(one)}@en" for one in row.get("synonyms", ())),
            *([f"skos:definition {_literal(gloss)}@en"] if gloss else []),
        ]
        concepts.append(" ;\n    ".join(facts) + " .\n")
    return "\n".join([_HEAD, *concepts]).encode()


def _concept(key: str) -> str:
    return (
        f"<{key}>"
        if re.fullmatch(f"{CLASS_KEY}[0-9]+", key)
        else f"<urn:natvocab:entity:{quote(key, safe='')}>"
    )


def _literal(text: str) -> str:
    """Turtle has every escape that JSON writes."""
    return json.dumps(text, ensure_ascii=False)
