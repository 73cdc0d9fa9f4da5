"""What the service's calls and its dispatcher share."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.normalize.phrases import SPACY_MODEL
from natvocab.ontology import Ontology
from natvocab.rpc.defaults import DEFAULT_DATASET
from natvocab.rpc.errors import AlreadyExists, Busy, NotFound, Unfinished
from natvocab.rpc.messages.recipes import Recipes, decode_settings
from natvocab.rpc.security.limits import Quota
from natvocab.rpc.serving.presence import Presence
from natvocab.settings import Settings
from natvocab.v1 import common_pb2 as pb
from natvocab_vocab.changes import Changes
from natvocab_vocab.limits import Limits
from natvocab_vocab.metrics import TURN_SECONDS
from natvocab_vocab.store import datasets, identities
from natvocab_vocab.store.datasets import Configuration, Dataset
from natvocab_vocab.store.review.decisions import PinnedPoints
from natvocab_vocab.store.sql.database import LOCKED, Database
from natvocab_vocab.store.sql.purge import LARGEST_UNASKED_BYTES, purge

T = TypeVar("T")

log = logging.getLogger("natvocab.vocab")

_PURGE_SECONDS = 10  # how long a deletion waits for reads to end
_KEPT_TALLIES = 8
_LONGEST_ID = 200  # ids are indexed


class Kept:
    """The last value that was computed. Callers who want it at the same time wait for one computation."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: tuple[object, Any] | None = None

    def get(self, key: object, compute: Callable[[], T]) -> T:
        with self._lock:
            if self._last is None or self._last[0] != key:
                self._last = (key, compute())
            value: T = self._last[1]
            return value


class State:
    """Making one creates the default dataset, and starts recomputing whatever another release computed."""

    def __init__(self, database: Database, limits: Limits) -> None:
        self.database, self.limits = database, limits
        self.changes = Changes(database.notifier)
        self.work = threading.Event()  # set to wake the dispatcher
        self.presence = Presence()
        self.pinned_points = PinnedPoints()
        # Each recently read dataset's tallies, with the state of the dataset that they are of.
        self.kept_tallies: Callable[[int], Kept] = lru_cache(_KEPT_TALLIES)(lambda _dataset_id: Kept())
        self._recipes = Recipes()
        self._streams = Quota("exports and backups under way", each=5, total=10)  # of 20 connections
        self._write_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._making_lock = threading.Lock()
        with suppress(AlreadyExists), database.writing() as connection:
            datasets.create(connection, DEFAULT_DATASET, datasets.default_configuration())
        with database.reading() as connection:
            outdated = [
                one
                for one in datasets.every(connection)
                if not datasets.is_of_this_release(connection, one.epoch)
            ]
        for dataset in outdated:
            try:
                self.configure(dataset.name)
            except InputError as error:
                log.error(
                    "Cannot recompute until configured anew",
                    extra={"dataset": dataset.name, "cause": str(error)},
                )

    @contextmanager
    def reading(self, name: str) -> Iterator[tuple[sa.Connection, Dataset]]:
        with self.database.reading() as connection:
            yield connection, datasets.find(connection, name)

    @contextmanager
    def streaming(self, name: str) -> Iterator[tuple[sa.Connection, Dataset]]:
        """A reading that holds its connection for as long as the caller takes to receive it."""
        with self._streams.taken(name or DEFAULT_DATASET), self.reading(name) as opened:
            yield opened

    @contextmanager
    def writing(
        self, name: str, *, patience: float = 30, work: str = "other", alone: bool = False
    ) -> Iterator[tuple[sa.Connection, Dataset]]:
        """A dataset's writers queue here, holding none of the connections that other datasets need.

        One that withdraws the batches must be `alone`, or it would deadlock over the rows that they have
        written ahead.
        """
        with self._making_lock:
            lock = self._write_locks.setdefault(name or DEFAULT_DATASET, threading.Lock())
        if not lock.acquire(timeout=patience):
            raise Busy(LOCKED)
        try:
            with self._transaction(name, patience, work) as (connection, take_turn):
                if alone:
                    datasets.hold_epochs(connection, name, shared=False)
                yield connection, take_turn()
        finally:
            lock.release()

    @contextmanager
    def writing_ahead(
        self, name: str, *, patience: float = 30, work: str
    ) -> Iterator[tuple[sa.Connection, Callable[[], Dataset]]]:
        """A transaction that runs beside the dataset's other writers until it takes its turn.

        It waits for that in the database, not in `writing`'s queue, so that a deadlock is found and undone.
        """
        with self._transaction(name, patience, work) as (connection, take_turn):
            datasets.hold_epochs(connection, name, shared=True)
            yield connection, take_turn

    @contextmanager
    def _transaction(
        self, name: str, patience: float, work: str
    ) -> Iterator[tuple[sa.Connection, Callable[[], Dataset]]]:
        """Whatever it changes in its turn moves the revision that open pages follow."""
        with (
            ExitStack() as timing,
            self.database.writing(patience=patience) as connection,
            ExitStack() as turn,
        ):

            def take_turn() -> Dataset:
                dataset = datasets.find(connection, name, lock=True)
                timing.enter_context(TURN_SECONDS.labels(work).time())
                turn.enter_context(datasets.counting_changes(connection, dataset))
                return dataset

            yield connection, take_turn

    def check_backlog(self, dataset: Dataset) -> None:
        if (backlog := dataset.position - dataset.reflected) > self.limits.backlog_points:
            raise Busy(
                f"{backlog:,} points are waiting to be reflected, which is over the limit.\n"
                "Try again shortly. If it lasts, check that the workers and services are running."
            )

    def identity_key(self, name: str) -> bytes:
        """The dataset's key for pseudonyms, which is made when it is first needed."""
        with self.reading(name) as (connection, dataset):
            if key := identities.key_of(connection, dataset):
                return key
        with self.writing(name) as (connection, dataset):
            return identities.made_key(connection, dataset)

    def purge_after(self, done: str) -> None:
        """Finish a deletion by taking its rows out of the database's files, or say what is left to do."""
        if left := purge(self.database, patience=_PURGE_SECONDS, largest=LARGEST_UNASKED_BYTES):
            raise Unfinished(f"{done}, but the database's files still hold the deleted rows.\n{left}")

    def announce(self, dataset: Dataset) -> None:
        """After a commit that may have moved the vocabulary or left work to do."""
        self.work.set()
        self.changes.announce(dataset.name)

    def configuration(self, settings: Settings, ontology: pb.Ontology) -> Configuration:
        # Otherwise the normalizer would find out, and every image would be parked in turn.
        if settings.tagger == "spacy" and not all(map(find_spec, ("spacy", SPACY_MODEL))):
            raise InputError(
                f"The server lacks spaCy or its model {SPACY_MODEL}.\n"
                "Install both, or use the lexicon tagger."
            )
        for entry in ontology.entries:
            if len(entry.entity) > _LONGEST_ID or "\0" in entry.entity:
                raise InputError(
                    f"The entity {entry.entity[:40]!r} cannot be stored.\n"
                    f"Give it an id of at most {_LONGEST_ID} characters, none of them NUL."
                )
        digest = self._recipes.ontology(pb.Recipe(ontology=ontology)).digest
        return Configuration(settings, ontology.SerializeToString(), digest)

    def configuration_of(
        self,
        connection: sa.Connection,
        dataset: Dataset,
        settings: pb.Settings | None = None,
        ontology: pb.Ontology | None = None,
    ) -> Configuration:
        """What is not given stays as it is."""
        old = recipe_of(connection, dataset.epoch, with_ontology=True)
        merged = decode_settings(settings or pb.Settings(), base=decode_settings(old.settings))
        return self.configuration(merged, ontology or old.ontology)

    def configure(
        self, name: str, settings: pb.Settings | None = None, ontology: pb.Ontology | None = None
    ) -> None:
        with self.writing(name, alone=True) as (connection, dataset):
            configuration = self.configuration_of(connection, dataset, settings, ontology)
            datasets.configure(connection, dataset, configuration)
        self.announce(dataset)

    def served(self, connection: sa.Connection, dataset: Dataset) -> tuple[Ontology, Settings]:
        """After an upgrade the served epoch's ontology may be gone, and the next epoch's stands in."""
        epoch = dataset.served if datasets.is_of_this_release(connection, dataset.served) else dataset.epoch
        try:
            return self._recipes.open(recipe_of(connection, epoch, with_ontology=False))
        except NotFound:
            return self._recipes.open(recipe_of(connection, epoch, with_ontology=True))


def recipe_of(connection: sa.Connection, epoch: int, *, with_ontology: bool) -> pb.Recipe:
    row = datasets.epoch_row(connection, epoch, with_ontology=with_ontology)
    return pb.Recipe(
        settings=pb.Settings(method=row.method, tagger=row.tagger, language=row.language),
        ontology=pb.Ontology.FromString(row.ontology) if with_ontology else None,
        ontology_digest=row.ontology_digest,
        algorithm_version=row.algorithm_version,
    )
