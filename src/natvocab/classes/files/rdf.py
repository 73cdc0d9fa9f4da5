"""SKOS concepts and OWL classes. Oxigraph only parses: it follows no import, context or entity."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from urllib.parse import unquote

from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from natvocab.classes.files.entries import Entry, Listing
from natvocab.errors import InputError
from natvocab.formats.writers.skos import CLASS_KEY

_SKOS, _RDFS = "http://www.w3.org/2004/02/skos/core#", "http://www.w3.org/2000/01/rdf-schema#"
_OWL, _XSD = "http://www.w3.org/2002/07/owl#", "http://www.w3.org/2001/XMLSchema#"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_OBO_SYNONYM = "http://www.geneontology.org/formats/oboInOwl#hasExactSynonym"
_CLASSES = {f"{_SKOS}Concept", f"{_OWL}Class", f"{_RDFS}Class"}
_OURS = "urn:natvocab:entity:"
_BASE = "urn:natvocab:file/"  # for a file whose ids are relative

# Protégé abbreviates namespaces with entities. Any other kind could unpack to gigabytes, or name a file.
_ODD_ENTITY = re.compile(rb"""<!ENTITY(?!\s+[\w.-]+\s+("[^"&%<]{0,200}"|'[^'&%<]{0,200}')\s*>)""")

# What opens a level and what closes one. Oxigraph runs out of stack or memory on thousands of levels.
_MAX_NESTING = 500
_NESTING = {
    "JSON-LD": rb'(?s)"(?:[^"\\]++|\\.)*+"?|([{\[])|([}\]])',
    "RDF/XML": rb"(<[^/?!])|(</|/>)",
    "Turtle": rb"(<<)|(>>)",
}


def read_rdf(data: bytes, source: str) -> Listing:
    """The classes come in the order in which the file first describes them."""
    texts: dict[tuple[str, str], list[Literal]] = defaultdict(list)
    parents: dict[str, list[str]] = defaultdict(list)
    described: dict[str, None] = {}
    classes: set[str] = set()
    for subject, predicate, value in _facts(data, source):
        described[subject] = None
        if isinstance(value, Literal):
            texts[subject, predicate].append(value)
        elif predicate == _TYPE and value.value in _CLASSES:
            classes.add(subject)
        elif predicate in (f"{_SKOS}broader", f"{_RDFS}subClassOf"):
            classes.add(subject)
            parents[subject].append(value.value)
        elif predicate == f"{_SKOS}narrower":
            classes |= {subject, value.value}
            parents[value.value].append(subject)
    classes -= {f"{_OWL}Thing", f"{_OWL}Nothing"}
    classes -= {key for key in classes if any(one.value == "true" for one in texts[key, f"{_OWL}deprecated"])}

    def entry(key: str) -> Entry:
        labels = _english_first([*texts[key, f"{_SKOS}prefLabel"], *texts[key, f"{_RDFS}label"]])
        others = [one.value for kind in (f"{_SKOS}altLabel", _OBO_SYNONYM) for one in texts[key, kind]]
        numbers = [
            one.value for one in texts[key, f"{_SKOS}notation"] if one.datatype.value == f"{_XSD}integer"
        ]
        ids = (one.value for one in texts[key, f"{_SKOS}notation"] if one.value not in numbers)
        merged = " ".join(sorted(ids)) if key.startswith(CLASS_KEY) else ""
        return Entry(
            f"<{key.removeprefix(_BASE)[-100:]}>",
            labels[0] if labels else _name_in(key),
            entity=unquote(key.removeprefix(_OURS)) if key.startswith(_OURS) else merged or None,
            parent=next((parent for parent in parents[key] if parent in classes and parent != key), None),
            number=next(iter(numbers), None),
            key=key,
            synonyms=tuple(others),
        )

    entries = [entry(key) for key in (*described, *sorted(classes - described.keys())) if key in classes]
    is_ours = any(one.entity for one in entries)
    return Listing(source, entries, is_ours, is_vocabulary=is_ours)


def _facts(data: bytes, source: str) -> Iterator[tuple[str, str, NamedNode | Literal]]:
    """Those about named things. The rest are OWL's restrictions and the like."""
    if data.lstrip()[:1] in (b"{", b"["):
        kind = RdfFormat.JSON_LD
    elif re.match(rb"\s*<([?!]|[\w:]+\s)", data) or source.lower().endswith(".xml"):
        kind = RdfFormat.RDF_XML
        data = re.sub(rb"^\s*<\?xml[^>]*>", b"", data)  # it names the encoding that the text was in
        if _ODD_ENTITY.search(data):
            raise InputError(f"{source}: it defines entities that are not plain text.\nSave it as Turtle.")
        if not re.search(rb"<(\w+:)?RDF\b", data):
            raise InputError(f"{source}: this XML is not RDF.\nSave the classes as RDF/XML, Turtle or CSV.")
    else:
        kind = RdfFormat.TURTLE
    steps = (1 if token[1] else -1 if token[2] else 0 for token in re.finditer(_NESTING[kind.name], data))
    if any(depth > _MAX_NESTING for depth in accumulate(steps, lambda depth, step: max(depth + step, 0))):
        raise InputError(f"{source}: it is nested over {_MAX_NESTING} levels deep.\nSave it as N-Triples.")
    try:
        for fact in parse(data.strip(), kind, base_iri=_BASE, lenient=True):
            if isinstance(fact.subject, NamedNode) and isinstance(fact.object, NamedNode | Literal):
                yield fact.subject.value, fact.predicate.value, fact.object
    except (SyntaxError, ValueError, OSError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        cause = getattr(error, "msg", str(error))[:200]
        raise InputError(
            f"{source}{line}: the {kind.name} cannot be read ({cause}).\n"
            "Mend it, or save it as Turtle. Nothing that it refers to is fetched."
        ) from None


def _english_first(labels: list[Literal]) -> list[str]:
    ranked = sorted(labels, key=lambda label: (label.language or "en").partition("-")[0] != "en")
    return [label.value.strip() for label in ranked if label.value.strip()]


def _name_in(iri: str) -> str:
    """OWL files often have no labels, but ids such as #FireHydrant."""
    last = unquote(re.split(r"[#/:]", iri.rstrip("#/"))[-1])
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", last).strip()
