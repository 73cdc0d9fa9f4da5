"""Telling apart annotators whom platforms know only by a number, and keeping names out of a dataset."""

import hmac
from collections.abc import Callable, Collection, Mapping
from functools import partial

import polars as pl

from natvocab.submissions.model import Submissions

_PERSON = ("file", "platform", "annotator")

Rename = Callable[[pl.DataFrame], pl.Series]


def pseudonym(key: bytes, name: str) -> str:
    return f"p-{keyed_hash(key, 'pseudonym', name)[:16]}"


def keyed_hash(key: bytes, purpose: str, name: str) -> str:
    return hmac.new(key, f"{purpose}:{name}".encode(), "sha256").hexdigest()


def distinct_annotators(platforms: Collection[str], servers: Mapping[int, str]) -> Rename | None:
    """For files read together. `servers` names the Label Studio server of each file, if there are several."""
    are_mixed = len(platforms) > 1

    def name(file: int, platform: str, annotator: str) -> str:
        if file in servers and annotator.isdecimal():
            return f"{servers[file]}/{annotator}"
        return _beside_others(platform, annotator) if are_mixed else annotator

    return partial(_renamed, name) if servers or are_mixed else None


def with_pseudonyms(given: Submissions, key: bytes) -> Submissions:
    """For a dataset, where other platforms' work may come later. Only an account's bare number stays."""

    def name(_file: int, platform: str, annotator: str) -> str:
        distinct = _beside_others(platform, annotator)
        return distinct if distinct.isdecimal() or not distinct else pseudonym(key, distinct)

    return given.renamed("annotator", partial(_renamed, name))


def _beside_others(platform: str, annotator: str) -> str:
    """An annotator's name where several platforms can meet. Label Studio's numbers alone stay bare."""
    needs_platform = annotator.isdecimal() and platform != "Label Studio"
    return f"{platform.lower()}-{annotator}" if needs_platform else annotator


def _renamed(name: Callable[[int, str, str], str], table: pl.DataFrame) -> pl.Series:
    people = table.select(_PERSON).unique().drop_nulls(["platform", "annotator"])
    names = people.with_columns(name=pl.Series([name(*person) for person in people.rows()], dtype=pl.String))
    found = table.select(_PERSON).join(names, on=_PERSON, how="left", maintain_order="left", nulls_equal=True)
    return found["name"].fill_null(found["annotator"]).alias("annotator")
