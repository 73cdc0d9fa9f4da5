"""A vocabulary as a SKOS concept scheme, in Turtle."""

import json
from urllib.parse import quote

import polars as pl

_HEAD = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .

<urn:natvocab:vocabulary> a skos:ConceptScheme ;
    skos:prefLabel "Natural vocabulary"@en .
"""


def as_skos(vocabulary: pl.DataFrame) -> bytes:
    concepts = []
    for row in vocabulary.iter_rows(named=True):
        entity, name, parent, gloss = (row[column] for column in ("entity", "name", "parent", "gloss"))
        facts = [
            f"{_concept(entity)} a skos:Concept",
            "skos:inScheme <urn:natvocab:vocabulary>",
            f"skos:broader {_concept(parent)}" if parent else "skos:topConceptOf <urn:natvocab:vocabulary>",
            f"skos:notation {_literal(entity)}",
            *([f"skos:notation {row['number']}"] if "number" in row else []),
            f"skos:prefLabel {_literal(name)}@en",
            *([f"skos:definition {_literal(gloss)}@en"] if gloss else []),
        ]
        concepts.append(" ;\n    ".join(facts) + " .\n")
    return "\n".join([_HEAD, *concepts]).encode()


def _concept(entity: str) -> str:
    return f"<urn:natvocab:entity:{quote(entity, safe='')}>"


def _literal(text: str) -> str:
    """Turtle has every escape that JSON writes."""
    return json.dumps(text, ensure_ascii=False)
