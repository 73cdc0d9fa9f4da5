"""Opening a class list, and choosing its reader by what it holds."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from natvocab.classes.files.documents import read_json, read_yaml
from natvocab.classes.files.entries import Entry, Listing
from natvocab.classes.files.tables import has_header, read_lines, read_names, read_rows
from natvocab.classes.model import ClassList
from natvocab.classes.releases import is_release, read_release
from natvocab.errors import InputError
from natvocab.formats import Source
from natvocab.formats.files.frames import PandasFrame
from natvocab.formats.files.sources import contents, is_packed
from natvocab.formats.files.text import as_utf8
from natvocab.formats.messages import shown

__all__ = ["Entry", "Listing", "open_listing"]

_RDF_SUFFIXES = (".ttl", ".n3", ".nt", ".rdf", ".rdfs", ".owl", ".owx", ".skos", ".xml", ".jsonld")
_RDF_START = re.compile(
    rb"(?i)(\s*#.*\n)*\s*(@prefix|@base|prefix \w*: *<|<\?xml|<rdf:|<!doctype rdf|<(https?|urn):)"
)


def open_listing(source: Source | Iterable[str] | ClassList) -> Listing:
    if isinstance(source, ClassList):
        return listing_of(source, "the class list")
    if isinstance(source, str | os.PathLike):
        return _open_file(Path(source))
    if isinstance(source, pl.DataFrame | pl.LazyFrame | PandasFrame):
        return read_rows(source, "the table")
    names = list(source) if isinstance(source, Iterable) and not isinstance(source, dict) else [source]
    if odd := [name for name in names if not isinstance(name, str)]:
        raise InputError(
            f"A class list cannot be made of a {type(odd[0]).__name__}.\n"
            "Give a path, a data frame or a list of names."
        )
    return read_names(enumerate(map(str, names), 1), "the list", "name")


def listing_of(classes: ClassList, source: str) -> Listing:
    entries = [
        Entry(f"class {number}", name, entity, parent, str(number), synonyms=tuple(synonyms))
        for number, name, entity, parent, synonyms in classes.rows.iter_rows()
    ]
    return Listing(source, entries, is_ours=True, by_tree=classes.by_tree)


def _open_file(path: Path) -> Listing:
    name = shown(path)
    if is_release(path):
        return listing_of(read_release(path).class_list, name)
    data, suffix = contents(path), Path(name.lower().removesuffix(".gz")).suffix
    if is_packed(data) or suffix in (".jsonl", ".ndjson"):
        return read_rows(path, name)
    text = as_utf8(data, name)
    start = text[:10_000]
    is_json = suffix == ".json" or re.match(rb'\s*(\{\s*"|\[\s*["{])', start)
    if (
        suffix in _RDF_SUFFIXES
        or _RDF_START.match(start)
        or (is_json and re.search(rb'"@(context|id)"', start))
    ):
        from natvocab.classes.files.rdf import read_rdf

        return read_rdf(text, name)
    if is_json:
        return read_json(text, path)
    if suffix in (".yaml", ".yml"):
        return read_yaml(text.decode(), name)
    is_table = suffix in (".csv", ".tsv")
    if has_header(start.decode(errors="replace"), is_table):
        return read_rows(path, name)
    return read_lines(text.decode(), name, is_table)
