"""Computing a dataset again from its submissions, in one transaction, and comparing every derived row.

Work in flight does not count as a difference. A stale image is computed from the submissions that its stored
result was computed from, and a vertex that waits to be published keeps its stored meaning.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
import polars as pl
import sqlalchemy as sa

from natvocab.disambiguate import EVIDENCE_SCHEMA, MEANING_SCHEMA, resolve
from natvocab.ontology import Ontology
from natvocab.parts import Sorter, Sum
from natvocab.pipeline import find_objects
from natvocab.settings import Settings
from natvocab.v1 import backups_pb2 as pb
from natvocab_vocab.store import documents, schema
from natvocab_vocab.store.backup import audit
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.stream import strings, tallies
from natvocab_vocab.store.stream.reads import marks_as_of

_PAGE_BYTES = 4 * 2**20
_EXAMPLES = 5
_STRING = ("id", "key", "text", *strings.WORDING, "vertex", "entity")
_STRING_SUMS = ("points", "doubtful", "errors")
_EVIDENCE = ("vertex", "kind", "target")
_EXAMPLE = pl.Schema({"string": pl.Int64, "image": pl.String, "points": pl.Int64})

Describe = Callable[[dict[str, Any]], str]


class Verification:
    def __init__(
        self, connection: sa.Connection, dataset: Dataset, ontology: Ontology, settings: Settings
    ) -> None:
        self._connection, self._dataset = connection, dataset
        self._recipe = (ontology, settings)
        self._report = pb.VerifyResponse()
        self._evidence, self._strings = Sum(*_EVIDENCE), Sum(*_STRING)
        self._examples = Sorter("image")  # nearly as many as points, so they are compared in parts

    def reports(self) -> Iterator[pb.VerifyResponse]:
        """What has been found after each page of images, and then in all."""
        images = self._check_ledger()
        pages = images.with_columns(page=pl.col("bytes").cum_sum() // _PAGE_BYTES).partition_by("page")
        for page in pages or [images]:
            self._check_images(page)
            yield self._report
        self._check_sums()
        yield self._report

    def _check_ledger(self) -> pl.DataFrame:
        """Gives each `image`, its `bytes`, and the position `as_of` which it should have a result, if any."""
        ledger = audit.ledger(self._connection, self._dataset)
        submitted = audit.submitted(self._connection, self._dataset)
        sizes = ledger.select(submitted.columns).filter((pl.col("marks") != 0) | (pl.col("bytes") != 0))
        self._compare("ledger", sizes, submitted, ["image"], _image)

        computed = self._stored(schema.results, "image", "position").rename({"position": "computed"})
        images = ledger.select("image", "position", "since", "error")
        for other in (submitted, computed):
            images = images.join(other, on="image", how="full", coalesce=True)
        is_stale = pl.col("since").is_not_null()
        self._report.stale_images = len(images.filter(is_stale))
        behind = images.filter(~is_stale, pl.col("computed") < pl.col("position"))
        self._note("verdicts", behind.sort("image"), lambda row: f"{_image(row)}: from before its last write")
        as_of = (
            pl.when(is_stale).then("computed").when(pl.col("error").is_null()).then(self._dataset.position)
        )
        return images.select("image", pl.col("bytes").fill_null(0), as_of=as_of).sort("image")

    def _check_images(self, page: pl.DataFrame) -> None:
        wanted = page.select("image", "as_of").drop_nulls()
        marks = marks_as_of(self._connection, self._dataset, wanted, with_attributes=False)
        clustered = find_objects(marks, *self._recipe)
        table, weighing = clustered.table, clustered.weigh()
        right = tallies.contribution(table["image"], weighing.verdicts, weighing.evidence(by_image=True))

        stored = audit.results_of(self._connection, self._dataset, page["image"])
        both = stored.join(right.results, on="image", how="full", coalesce=True).sort("image")
        for kind, column, order in (("verdicts", "verdicts", list), ("image evidence", "evidence", sorted)):
            unlike = both.filter(pl.col(column).ne_missing(pl.col(f"{column}_right")))
            pairs = unlike.select(column, f"{column}_right").iter_rows()
            faults = pl.Series("fault", [_fault(has, due, order) for has, due in pairs], pl.String)
            found = unlike.select("image", faults).drop_nulls()
            self._note(kind, found, lambda row: f"{_image(row)}: {row['fault']}")

        tally = strings.tally(table, weighing.verdicts)
        self._evidence.add(right.evidence.group_by(_EVIDENCE).sum())
        self._strings.add(tally.rows.select(*_STRING, *_STRING_SUMS))
        self._examples.add(tally.images.select(_EXAMPLE.names()).cast(_EXAMPLE).with_columns(is_stored=False))
        self._report.images += len(right.results)
        self._report.points += len(table)

    def _check_sums(self) -> None:
        evidence, by_string = self._evidence.total(), self._strings.total()

        def vertex(row: dict[str, Any]) -> str:
            texts = by_string.filter(pl.col("vertex") == row["vertex"]).sort("points", "text")["text"]
            return _text(texts[-1]) if len(texts) else f"the vertex {row['vertex']}"

        stored = self._stored(schema.evidence, *EVIDENCE_SCHEMA)
        self._compare("evidence sums", stored, evidence.cast(stored.schema), _EVIDENCE, vertex)
        stored = self._stored(schema.strings, *_STRING, *_STRING_SUMS)
        self._compare("strings", stored, by_string, ["id", "text"], lambda row: _text(row["text"]))
        self._check_examples()

        vertices = self._stored(schema.vertices, *MEANING_SCHEMA, "followers", "revision", "published")
        followers = by_string.drop_nulls("vertex").group_by("vertex").agg(followers=pl.sum("points"))
        stored = vertices.select(followers.columns).filter(pl.col("followers") != 0)
        self._compare("followers", stored, followers, ["vertex"], vertex)

        stored = vertices.select(MEANING_SCHEMA.names()).drop_nulls("reason")
        meanings = resolve(evidence, *self._recipe).cast(stored.schema)
        if self._report.stale_images:
            waiting = vertices.filter(pl.col("revision") > pl.col("published"))
            kept = stored.join(waiting, on="vertex", how="semi")
            meanings = meanings.join(waiting, on="vertex", how="anti").vstack(kept)
        self._compare("meanings", stored, meanings, ["vertex"], vertex)

        meant = by_string.join(meanings.select("vertex", followed="entity"), on="vertex", how="left")
        counts = meant.group_by(entity=pl.coalesce("entity", "followed")).agg(pl.sum("points")).drop_nulls()
        stored = self._stored(schema.counts, "entity", "points").filter(pl.col("points") != 0)
        self._compare("counts", stored, counts, ["entity"], self._entity)

    def _check_examples(self) -> None:
        for page in audit.derived_pages(self._connection, self._dataset, schema.examples, _EXAMPLE):
            self._examples.add(page.with_columns(is_stored=True))
        for part in self._examples:
            stored, right = (part.filter(is_stored=side).drop("is_stored") for side in (True, False))
            self._compare("examples", stored, right, ["image", "string"], _image)

    def _stored(self, table: sa.Table, *columns: str) -> pl.DataFrame:
        return audit.derived(self._connection, self._dataset, table, *columns)

    def _entity(self, row: dict[str, Any]) -> str:
        ontology, _ = self._recipe
        name = ontology.column("name", ontology.rows(pl.Series([row["entity"]])))[0]
        return f"{name or 'the entity'} ({row['entity']})"

    def _compare(
        self, kind: str, stored: pl.DataFrame, right: pl.DataFrame, key: Sequence[str], name: Describe
    ) -> None:
        columns = [column for column in stored.columns if column not in key]
        both = stored.join(right, on=key, how="full", coalesce=True)
        is_unlike = pl.any_horizontal(pl.col(one).ne_missing(pl.col(f"{one}_right")) for one in columns)

        def described(row: dict[str, Any]) -> str:
            pairs = ((one, row[one], row[f"{one}_right"]) for one in columns)
            faults = (f"{one} {_value(has)} should be {_value(due)}" for one, has, due in pairs if has != due)
            return f"{name(row)}: {', '.join(faults)}"

        self._note(kind, both.filter(is_unlike).sort(key), described)

    def _note(self, kind: str, rows: pl.DataFrame, describe: Describe) -> None:
        if len(rows):
            drifts = self._report.drifts
            drift = next((one for one in drifts if one.kind == kind), None) or drifts.add(kind=kind)
            drift.rows += len(rows)
            drift.examples.extend(map(describe, rows.head(_EXAMPLES - len(drift.examples)).to_dicts()))


def _fault(stored: str | None, right: str | None, order: Callable[[Iterator[Any]], list[Any]]) -> str | None:
    """How two JSON documents of `pack_rows` differ, or None if they hold the same rows."""
    if stored is None or right is None:
        return "missing" if stored is None else "stored, though it should have none"
    try:
        has, due = (msgspec.json.decode(one, type=dict[str, list[Any]]) for one in (stored, right))
        if order(zip(*has.values(), strict=True)) == order(zip(*due.values(), strict=True)):
            return None
    except (ValueError, TypeError, msgspec.DecodeError):
        return "unreadable"
    columns = (name for name in due | has if order(iter(has.get(name, ()))) != order(iter(due.get(name, ()))))
    return f"wrong {', '.join(columns) or 'rows'}"


def _image(row: dict[str, Any]) -> str:
    return f"the image {documents.shown_name(row['image'])!r}"


def _text(stored: str) -> str:
    return f"the string {documents.shown_name(stored)[:80]!r}"


def _value(value: object) -> str:
    return "none" if value is None else str(value)[:80]
