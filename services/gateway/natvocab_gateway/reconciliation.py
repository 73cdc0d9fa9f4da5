"""Bringing a platform's work into a dataset: what a webhook carries, or all that a pull finds.

The marks are those that `build --skip-bad` reads from the platform's export. The vocab service decides what
they replace.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from threading import Event
from typing import Literal, Protocol

import polars as pl

from natvocab.formats.platforms.texts import chosen_fields
from natvocab.formats.platforms.work import Export, Work
from natvocab.formats.tables.from_export import submissions_from
from natvocab.rpc.client import Client
from natvocab.rpc.errors import Unavailable
from natvocab.submissions.model import CONNECTION, Submissions, all_but
from natvocab.submissions.rules import breaches, content_rules
from natvocab.submissions.sends import Outcome
from natvocab_gateway.connections import Connection

Kind = Literal["new", "changed", "deleted", "stray"]

_KINDS: dict[int, Kind] = {Outcome.NEW: "new", Outcome.REPLACED: "changed", Outcome.DELETED: "deleted"}
_UNITS_PER_DELETION = 100


class Source(Protocol):
    """A *unit* is what a platform can be asked for by id. A work's key is `UNIT` or `UNIT.N`."""

    record: str  # the platform's word for what an unreadable row's number is the id of
    exported: str  # how the keys start that its pages may cover

    def listing(self) -> Iterator[Export]:
        """All of the project's work, a page at a time. It may miss what moves meanwhile."""

    def fetch(self, unit: str) -> Export:
        """A unit's work as it is now. It is empty only if the platform itself says that there is none."""


@dataclass(frozen=True)
class Difference:
    """`kind` is what happened on the platform. A stray was sent from an export, and is not there as such."""

    kind: Kind
    key: str
    image: str


@dataclass
class Report:
    submissions: int = 0  # on the platform
    differences: list[Difference] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)  # what could not be compared or stored


def submissions_of(export: Export, connection: Connection) -> tuple[Submissions, Counter[str]]:
    """Work with an id of its server's is the connection's. Any other shares its key with the exports."""
    read, left_out = submissions_from(
        export, chosen_fields(export.fields, connection.text_fields, connection.name)
    )
    keys = (work.key for work in export.works if not work.is_prediction)
    own = pl.Series([f"{connection.name}/{key}" if key else None for key in keys], dtype=pl.String)
    read = read.with_headers(
        key=pl.coalesce(own, "key"),
        replaces=pl.when(own.is_not_null()).then("key"),
        source=pl.when(own.is_not_null()).then(pl.lit(CONNECTION + connection.name)).otherwise("source"),
        annotator=pl.col("annotator").fill_null(connection.name),
    )
    read = read.with_marks(read.each("annotator"))
    broken = breaches(read.content, content_rules())
    sound = replace(read, content=read.content.filter(all_but(broken["index"], len(read.content))))
    return sound.grouped(), left_out + Counter({"marks with no image or too long a text": len(broken)})


def deleted(keys: Iterable[str]) -> list[Work]:
    """Work that withdraws what its platform no longer has. It takes the present as its version."""
    return [Work(key=key, image="", shapes=[]) for key in keys]


def reconcile(
    connection: Connection, source: Source, client: Client, *, check: bool, stopping: Event
) -> Report:
    """Compare everything and, unless this is a `check`, mend it. A failed listing deletes nothing."""
    pull = _Pull(connection, source, client, prefix="", check=check)
    exported = client.submissions(key_prefix=source.exported) if source.exported else ()
    sent = {one.key: one.image for one in exported}
    for page in source.listing():
        if stopping.is_set():
            raise Unavailable("The connection was changed or removed, or the gateway is stopping.")
        pull.send(page)
    unseen = pull.unseen_units()
    for start in range(0, len(unseen), _UNITS_PER_DELETION):
        pull.confirm(unseen[start : start + _UNITS_PER_DELETION])
    pull.drop_strays(sent)
    return pull.report


def reconcile_unit(connection: Connection, source: Source, client: Client, unit: str) -> Report:
    """For a unit whose works all have keys of the form `UNIT.N`."""
    pull = _Pull(connection, source, client, prefix=f"{unit}.", check=False)
    pull.confirm([unit])
    return pull.report


class _Pull:
    def __init__(
        self, connection: Connection, source: Source, client: Client, *, prefix: str, check: bool
    ) -> None:
        self.report = Report()
        self._connection, self._source, self._client, self._check = connection, source, client, check
        self._started = client.start_send()
        stored = client.submissions(key_prefix=f"{connection.name}/{prefix}")
        self._images = {one.key: one.image for one in stored}
        self._outcomes: dict[str, int] = {}
        self._covered: set[str] = set()
        self._taken_over: set[str] = set()
        self._units = defaultdict(list)
        for key in self._images:
            self._units[key.rpartition("/")[2].partition(".")[0]].append(key)

    def send(self, export: Export) -> None:
        report = self.report
        unreadable = (f"{self._source.record} {number}: {cause}" for number, cause in export.unreadable)
        report.problems += [problem for problem in unreadable if problem not in report.problems]
        given, left_out = submissions_of(export, self._connection)
        receipt = self._client.store(given, self._started, check=self._check)
        self._covered.add(export.covers)
        if export.covers:
            self._taken_over.update(given.headers["replaces"].filter(given.counts > 0))
        described = zip(
            given.headers["key"], given.headers["image"], given.counts, receipt.outcomes, strict=True
        )
        for key, image, marks, outcome in described:
            if key in self._outcomes:  # it was in the listing too
                continue
            self._outcomes[key] = outcome
            if outcome == Outcome.ERASED:
                left_out["marks by people who were erased"] += marks
            elif outcome in _KINDS:
                report.differences.append(
                    Difference(_KINDS[outcome], key, image or self._images.get(key, ""))
                )
            report.submissions += marks > 0 and outcome != Outcome.ERASED
        report.left_out += left_out
        report.problems += (
            f"{given.headers['key'][index]}: {cause}" for index, cause in receipt.refusals.items()
        )

    def drop_strays(self, sent: Mapping[str, str]) -> None:
        """Of the keys and images that were `sent` from exports, those of the project that no work replaced.

        They were deleted since, or the export knew them by another key, so that they would count twice.
        """
        lengths = {len(start) for start in self._covered if start}
        strays = [
            key
            for key in sent
            if key not in self._taken_over and any(key[:length] in self._covered for length in lengths)
        ]
        if strays and not self.report.problems:
            self.report.differences += (Difference("stray", key, sent[key]) for key in strays)
            if not self._check:
                self._client.delete({"key": key} for key in strays)

    def unseen_units(self) -> list[str]:
        return [unit for unit, keys in self._units.items() if any(key not in self._outcomes for key in keys)]

    def confirm(self, units: Iterable[str]) -> None:
        """Ask for each unit by its id, and delete only what that answer lacks."""
        gone: list[str] = []
        for unit in units:
            self.send(export := self._source.fetch(unit))
            if not export.unreadable:
                gone += (key.rpartition("/")[2] for key in self._units[unit] if key not in self._outcomes)
        self.send(Export(self._connection.platform, works=deleted(gone)))
