"""Making a dataset hold what a platform holds.

Our side is read first, so whatever the platform says afterwards is at least as new, and may replace it even
where the platform's own time did not move. A webhook for a still later change carries a later time, and wins.
"""

import hashlib
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Literal, NamedTuple

from natvocab.formats.platforms.work import Export
from natvocab.rpc.client import Client
from natvocab.rpc.errors import Unavailable
from natvocab.v1.annotations_pb2 import OUTCOME_STALE, Deletion
from natvocab.v1.common_pb2 import Submission
from natvocab_gateway.connections import Connection
from natvocab_gateway.connectors.source import Source
from natvocab_gateway.submissions import convert, full_key, take_over

Kind = Literal["new", "changed", "deleted"]

_UNITS_PER_DELETION = 100


@dataclass(frozen=True)
class Difference:
    """`kind` is what happened on the platform."""

    kind: Kind
    key: str
    image: str


@dataclass
class Report:
    submissions: int = 0  # on the platform
    differences: list[Difference] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)  # what could not be compared or stored


class _Stored(NamedTuple):
    version: int
    image: str
    digest: bytes


def reconcile(
    connection: Connection, source: Source, client: Client, *, check: bool, stopping: Event
) -> Report:
    """Compare everything and, unless this is a `check`, mend it. A failed listing deletes nothing."""
    run = _Run(connection, source, client, prefix="", check=check)
    for page in source.listing():
        if stopping.is_set():
            raise Unavailable("The connection was changed or removed, or the gateway is stopping.")
        run.compare(page)
    unseen = run.unseen_units()
    for start in range(0, len(unseen), _UNITS_PER_DELETION):
        run.confirm(unseen[start : start + _UNITS_PER_DELETION])
    return run.report


def reconcile_unit(connection: Connection, source: Source, client: Client, unit: str) -> Report:
    """For a unit whose works all have keys of the form `UNIT.N`."""
    run = _Run(connection, source, client, prefix=f"{unit}.", check=False)
    run.confirm([unit])
    return run.report


class _Run:
    def __init__(
        self, connection: Connection, source: Source, client: Client, *, prefix: str, check: bool
    ) -> None:
        self.report = Report()
        self._connection, self._source, self._client, self._check = connection, source, client, check
        self._started = time.time_ns() // 1000
        self._ours = {
            one.key: _Stored(one.version, one.image, _digest(one))
            for one in client.submissions(key_prefix=full_key(connection, prefix))
        }
        self._seen: set[str] = set()
        self._units = defaultdict(list)
        for key in self._ours:
            self._units[key.rpartition("/")[2].partition(".")[0]].append(key)

    def compare(self, export: Export) -> None:
        converted = convert(export, self._connection, self._client)
        self.report.left_out += converted.left_out
        unreadable = (f"{self._source.record} {number}: {cause}" for number, cause in export.unreadable)
        self.report.problems += [problem for problem in unreadable if problem not in self.report.problems]
        differing = []
        for theirs in converted.submissions:
            self._seen.add(theirs.key)
            ours = self._ours.get(theirs.key)
            if ours is None or ours.digest != _digest(theirs):
                self.report.differences.append(
                    Difference("changed" if ours else "new", theirs.key, theirs.image)
                )
                theirs.version = max(theirs.version, ours.version + 1 if ours else 1)
                differing.append(theirs)
        self.report.submissions = len(self._seen)
        if not self._check:
            take_over(export, self._client)
            # What is stale even so met a deletion, perhaps from before this run, that has since been undone.
            stale = self._submit(differing)
            for submission in stale:
                submission.version = max(submission.version, self._started)
            self._submit(stale)

    def unseen_units(self) -> list[str]:
        return [unit for unit, keys in self._units.items() if not self._seen.issuperset(keys)]

    def confirm(self, units: Iterable[str]) -> None:
        """Ask for each unit by its id, and delete only what that answer lacks."""
        gone: list[str] = []
        for unit in units:
            self.compare(export := self._source.fetch(unit))
            if not export.unreadable:
                gone += (key for key in self._units[unit] if key not in self._seen)
        self.report.differences += (Difference("deleted", key, self._ours[key].image) for key in gone)
        if not self._check:
            deletions = (
                Deletion(key=key, version=max(self._started, self._ours[key].version + 1)) for key in gone
            )
            self._client.delete(deletions)

    def _submit(self, submissions: Sequence[Submission]) -> list[Submission]:
        """Gives those that were stale."""
        sent = self._client.submit(submissions)
        self.report.problems += (
            f"{submissions[index].key}: {cause}" for index, cause in sent.refusals.items()
        )
        return [
            one for one, outcome in zip(submissions, sent.outcomes, strict=True) if outcome == OUTCOME_STALE
        ]


def _digest(submission: Submission) -> bytes:
    """Of the content alone, in whatever order the marks are."""
    marks = sorted(submission.marks, key=lambda mark: mark.id)
    content = Submission(image=submission.image, annotator=submission.annotator, marks=marks)
    return hashlib.blake2b(content.SerializeToString(deterministic=True), digest_size=16).digest()
