"""Checking labels against their pixels, with an image-text model and the collection's own examples."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from natvocab.arrays import Flags
from natvocab.errors import InputError
from natvocab.formats import Content, Output
from natvocab.result import Tables
from natvocab.result.overrides import Overrides
from natvocab.vision.audit.evidence import Evidence, Weigher
from natvocab.vision.audit.examples import Examples
from natvocab.vision.audit.findings import SENSE, findings_of
from natvocab.vision.audit.labels import labels_of
from natvocab.vision.audit.sheet import contact_sheet
from natvocab.vision.collection import Collection
from natvocab.vision.embedder import Embedder
from natvocab.vision.pairing import paired, partner_of

__all__ = ["AUDIT_COLUMNS", "Audit", "audit", "audit_collection", "check_folder", "collection_of"]

AUDIT_COLUMNS = ("id", "entity", "finding", "suggested", "confidence")
AUDIT_FILE, OVERRIDES_FILE = "audit.csv", "audit-overrides.csv"
AUDIT_SKIPPED_FILE = "audit-skipped.csv"  # not refine's name, since the two may share a folder
_EXPLAINED_FILE = "audit-explained.csv"
_SHEET_FILE = "audit.html"

_MOST_EXAMPLES = 4_096
_ANYTHING = "^(thing|object|item|stuff|part|piece|background|foreground)s?$"  # true of any patch
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(AUDIT_COLUMNS, pl.String()),
        "confidence": pl.Float64(),
        **dict.fromkeys(("image", "text", "name", "suggested_name"), pl.String()),
        "sure": pl.Boolean(),
        **dict.fromkeys(("gloss", "suggested_gloss"), pl.String()),
    }
)


@dataclass(frozen=True)
class Audit:
    """`table` has AUDIT_COLUMNS, then `image`, `text`, `name`, `suggested_name`, `sure` and both glosses.

    Its rows are in order of confidence. `checked` counts the marks that were looked at, `given` are the
    overrides that the result had, and `sheet` is a page of the findings' pictures.
    """

    table: pl.DataFrame
    skipped: pl.DataFrame
    checked: int
    given: Overrides | None = None
    sheet: str | None = None

    @property
    def overrides(self) -> pl.DataFrame:
        """The sure corrections and the given overrides, since a build takes one file of them."""
        sure = self.table.filter("sure").select("id", entity="suggested")
        return pl.concat([self.given.as_table(), sure], how="diagonal") if self.given else sure

    def write(self, folder: str | os.PathLike[str], *, keep: Iterable[str | os.PathLike[str]] = ()) -> None:
        files: dict[str, Content] = {
            AUDIT_FILE: self.table.select(AUDIT_COLUMNS),
            OVERRIDES_FILE: self.overrides,
            _EXPLAINED_FILE: self.table,
        }
        if self.sheet:
            files[_SHEET_FILE] = self.sheet
        if len(self.skipped):
            files[AUDIT_SKIPPED_FILE] = self.skipped
        _output(Path(folder), list(keep)).write(files)


def check_folder(folder: Path, *, keep: Sequence[Path]) -> None:
    """Refuse a folder that `Audit.write` would refuse, before any image is read."""
    _output(folder, keep).check((AUDIT_FILE, OVERRIDES_FILE, _EXPLAINED_FILE, _SHEET_FILE))


def _output(folder: Path, keep: Sequence[str | os.PathLike[str]]) -> Output:
    # Lasting, so that a build into the same folder, with these overrides, leaves them there.
    return Output(folder, "lasting", stale=[AUDIT_SKIPPED_FILE, _SHEET_FILE], keep=keep)


def audit(result: Tables, embedder: Embedder, *, sheet: bool = False) -> Audit:
    """Find names whose other sense fits the pixels, labels that do not fit, and what unknown words show."""
    collection = collection_of(result, embedder, contents={})
    found = audit_collection(result, collection, embedder)
    collection.require_some()
    page = contact_sheet(found.table, collection.marks, embedder.sources) if sheet else None
    return replace(found, sheet=page)


def collection_of(result: Tables, embedder: Embedder, **options: Any) -> Collection:
    """`options` are for `Embedder.embed`."""
    return Collection.of(result, paired(embedder, _partner(result, embedder), **options))


def _partner(result: Tables, embedder: Embedder) -> Embedder | None:
    """A second network helps with whole photos. With clicks and boxes in crowded scenes it does not."""
    return partner_of(embedder) if 2 * result.points["x"].null_count() > len(result.points) else None


def audit_collection(result: Tables, collection: Collection, embedder: Embedder) -> Audit:
    """As `audit`, with the marks' features from `collection_of`, even if none can be had."""
    if not embedder.reads_text:
        raise InputError(
            f"An audit needs an image-text model, and {embedder.weights.name} cannot read text.\n"
            "Use one of the SigLIP or CLIP families, or leave out --image-model."
        )
    is_vague = result.points["phrase"].str.contains(_ANYTHING).fill_null(False)
    wanted = ~(is_vague | result.points["status"].is_in(["no-answer", "excluded"])).to_numpy()
    has_picture = collection.marks["image_uri"].is_not_null().to_numpy()
    labels = labels_of(result, wanted & has_picture)

    sample = collection.examples(wanted & has_picture & (result.whole.entity_rows >= 0), most=_MOST_EXAMPLES)
    columns = np.searchsorted(labels.entities, sample.entity)
    is_paired = _partner(result, embedder) is not None
    examples = Examples(
        sample.features, columns, sample.image, columns=len(labels.entities), paired=is_paired
    )
    weigher: Weigher | None = None
    found: list[Evidence] = []
    for rows, points in collection.chunks(wanted):
        if len(rows):
            weigher = weigher or Weigher(result, labels, examples, embedder)
            found += weigher.weigh(rows, points.features, points.image)
    if not found:
        return Audit(_SCHEMA.to_frame(), collection.skipped, 0, result.overrides)

    evidence = Evidence(*map(pl.concat, zip(*found, strict=True)))
    findings = findings_of(result, labels, evidence)
    is_decided, has_decided_word = (flags[findings["mark"]] for flags in _decided(result))
    findings = findings.remove(is_decided | has_decided_word & (findings["finding"] == SENSE).to_numpy())
    suggested = labels.entities[findings["column"]]
    table = findings.hstack(result.points[findings["mark"]].select("id", "entity", "image", "text", "name"))
    table = table.with_columns(
        pl.col("confidence").round(3),
        suggested=result.ontology.column("entity", suggested),
        suggested_name=result.ontology.column("name", suggested),
        gloss=result.ontology.column("gloss", result.whole.entity_rows[findings["mark"]]),
        suggested_gloss=result.ontology.column("gloss", suggested),
    )
    table = table.sort("confidence", "mark", descending=[True, False]).select(_SCHEMA.names())
    return Audit(table, collection.skipped, len(evidence.fits), result.overrides)


def _decided(result: Tables) -> tuple[Flags, Flags]:
    """The marks that a reviewer has looked at, and those of which only the string's meaning is pinned."""
    is_pinned = (result.points["reason"] == "override").to_numpy()
    if not result.overrides:
        return is_pinned, is_pinned
    in_an_image = pl.col("id").is_not_null() | pl.col("image").is_not_null()
    narrow = Overrides(result.overrides.table.filter(in_an_image), result.overrides.casts.filter(in_an_image))
    is_seen = narrow.own_and_covered(result.marks, result.ontology)[1].is_not_null()
    if (classes := narrow.classes_of(result.marks)) is not None:
        is_seen |= classes.is_not_null()
    return is_seen.to_numpy(), is_pinned
