"""More submissions than fit in memory, as a row of blocks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from natvocab.marks import EMPTY_IMAGE_SCHEMA
from natvocab.parts import Parts, compacted, joined, part_points
from natvocab.progress import reported
from natvocab.submissions.model import LISTING_SCHEMA, REJECTED_SCHEMA, Submissions, as_marks, empty_images


class Rejected:
    """The rows that were left out. Unless they `are_listed`, only their count and the first are kept."""

    def __init__(self, *, are_listed: bool) -> None:
        self.count, self._are_listed, self._tables = 0, are_listed, [REJECTED_SCHEMA.to_frame()]

    def add(self, rows: pl.DataFrame) -> None:
        if len(rows):
            self.count += len(rows)
            self._tables.append(rows)
            if not self._are_listed:
                self._tables = [self.table().head(1)]

    def table(self) -> pl.DataFrame:
        return pl.concat(self._tables).sort("file", "row", maintain_order=True)


class SubmissionBlocks:
    """Submissions in the order they came in. A block has only headers and marks, and there is at least one.

    One submission may have headers in several blocks, as in `Submissions` that are not `grouped`.
    """

    def __init__(self, blocks: Iterable[Submissions], rejected: Rejected) -> None:
        self.rejected, self.notes = rejected, list[str]()
        self.headers, self.content = Parts(), Parts()
        listings, waiting, size = [LISTING_SCHEMA.to_frame()], list[Submissions](), 0
        for block in blocks:
            self.notes += block.notes
            listings += [block.listings] * bool(len(block.listings))
            rejected.add(block.rejected)
            size += (own := max(len(block.content), len(block.headers)))
            if waiting and (size > part_points() or block.content.columns != waiting[0].content.columns):
                self._store(waiting)
                size = own
            waiting.append(Submissions(block.headers, block.content))
            del block  # before the next one is made
        self._store(waiting)
        self.listings = pl.concat(listings)

    def _store(self, waiting: list[Submissions]) -> None:
        block = Submissions.joined(waiting)
        waiting.clear()
        self.headers.append(block.headers)
        self.content.append(block.content)

    def __iter__(self) -> Iterator[Submissions]:
        return reported(map(Submissions, self.headers, self.content), len(self.content))

    @property
    def mark_count(self) -> int:
        return sum(self.content.heights)

    def columns(self, *names: str, of_headers: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
        """Some columns of each block's marks, and some that they take from their headers."""
        for at in reported(range(len(self.content)), len(self.content)):
            marks = self.content.read(at, [*names, *["owner"] * bool(of_headers)])
            if of_headers:
                marks = marks.drop("owner").hstack(self.headers.read(at, of_headers)[marks["owner"]])
            yield marks

    def header_columns(self, *names: str) -> Iterator[pl.DataFrame]:
        return (self.headers.read(at, names) for at in range(len(self.headers)))

    def marks(self, row: str | None = None) -> Iterator[pl.DataFrame]:
        """Each block's `Submissions.marks`, with the attributes of all, and their `row` under this name."""
        columns = pl.DataFrame(schema=self.content.columns)
        for content in reported(self.content, len(self.content)):
            marks = as_marks(content if content.width == columns.width else joined([columns, content]))
            yield marks.hstack([content["row"].alias(row)] if row else [])

    def empty_images(self) -> pl.DataFrame:
        if "empty" not in self.headers.filled:
            return EMPTY_IMAGE_SCHEMA.to_frame()
        return empty_images(
            pl.concat(compacted(some.drop_nulls()) for some in self.header_columns("image", "empty"))
        )

    def map(self, change: Callable[..., Submissions], *others: Iterable[object]) -> "SubmissionBlocks":
        changed = SubmissionBlocks(map(change, self, *others), self.rejected)
        changed.listings, changed.notes = self.listings, [*self.notes]
        return changed

    def renamed(self, column: str, rename: Callable[[pl.DataFrame], pl.Series]) -> "SubmissionBlocks":
        renamed = self.map(lambda block: block.renamed(column, rename))
        renamed.listings = self.listings.with_columns(rename(self.listings).alias(column))
        return renamed

    def whole(self) -> Submissions:
        return replace(
            Submissions.joined(list(self)),
            listings=self.listings,
            rejected=self.rejected.table(),
            notes=self.notes,
        )
