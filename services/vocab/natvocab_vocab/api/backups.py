"""BackupsService."""

import io
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any

import grpc
import msgspec
import sqlalchemy as sa
from google.protobuf.message import DecodeError

from natvocab import __version__
from natvocab.errors import InputError
from natvocab.rpc import backup_file
from natvocab.rpc.backup_file import Page
from natvocab.rpc.defaults import DEFAULT_DATASET, PAGE_BYTES
from natvocab.rpc.errors import Busy, Unavailable, Unfinished
from natvocab.settings import Settings
from natvocab.v1 import backups_pb2 as pb
from natvocab.v1.backups_pb2_grpc import BackupsServiceServicer
from natvocab.v1.common_pb2 import Ontology
from natvocab_vocab.api.annotators import erase, people
from natvocab_vocab.api.suggestions import last_round
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets, identities
from natvocab_vocab.store.backup import audit, backups, restores
from natvocab_vocab.store.datasets import Configuration, Dataset
from natvocab_vocab.store.sql.database import current_migration, known_migrations
from natvocab_vocab.store.sql.purge import purge
from natvocab_vocab.store.stream import ledger
from natvocab_vocab.verification import Verification

_PURGE_SECONDS = 60  # how long it waits for reads to end


class Backups(BackupsServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state
        self._verifying = threading.Lock()  # each takes a core and much memory from the service
        restores.discard_unfinished(state.database)

    def Backup(self, request: pb.BackupRequest, context: grpc.ServicerContext) -> Iterator[pb.BackupResponse]:
        self._state.identity_key(request.dataset)  # made now, as a restore needs it to find later erasures
        with self._state.streaming(request.dataset) as (connection, dataset):
            if current_migration(connection) != known_migrations()[0]:  # it has tables that we would miss
                raise Unavailable("The database is newer than this server.\nTry again after the upgrade.")
            header = backup_file.Header(
                natvocab_backup=backup_file.FORMAT,
                release=__version__,
                schema=known_migrations()[0],
                dataset=dataset.name,
                time=datetime.now(UTC).isoformat(timespec="seconds"),
            )
            for data in backup_file.encode(header, backups.pages(connection, dataset.id)):
                for start in range(0, len(data), PAGE_BYTES):
                    yield pb.BackupResponse(data=data[start : start + PAGE_BYTES])

    def Restore(
        self, requests: Iterator[pb.RestoreRequest], context: grpc.ServicerContext
    ) -> pb.RestoreResponse:
        if (first := next(requests, None)) is None:
            raise InputError("The stream is empty. Send a backup file.")
        upload = _Upload(request.data for request in chain([first], requests))
        response = _restore(self._state, first, io.BufferedReader(upload))
        with self._state.reading(first.dataset) as (connection, dataset):
            response.points = ledger.status(connection, dataset)["points"]
        response.position = dataset.position
        self._state.announce(dataset)
        return response

    def Purge(self, request: pb.PurgeRequest, context: grpc.ServicerContext) -> pb.PurgeResponse:
        if left := purge(self._state.database, patience=_PURGE_SECONDS):
            raise Unfinished(f"The database's files still hold deleted rows.\n{left}")
        return pb.PurgeResponse()

    def Verify(self, request: pb.VerifyRequest, context: grpc.ServicerContext) -> Iterator[pb.VerifyResponse]:
        if not self._verifying.acquire(blocking=False):
            raise Busy("The server is verifying for another caller.\nTry again when that is done.")
        try:
            with self._state.reading(request.dataset) as (connection, dataset):
                if dataset.served != dataset.epoch:
                    raise Busy(
                        "The dataset is being recomputed.\nTry again once `natvocab status` has caught up."
                    )
                yield from Verification(
                    connection, dataset, *self._state.served(connection, dataset)
                ).reports()
        finally:
            self._verifying.release()

    def Recompute(self, request: pb.RecomputeRequest, context: grpc.ServicerContext) -> pb.RecomputeResponse:
        with self._state.writing(request.dataset, alone=True) as (connection, dataset):
            audit.recount(connection, dataset)
            datasets.start_epoch(connection, dataset, self._state.configuration_of(connection, dataset))
            position = datasets.find(connection, dataset.name).position
        self._state.announce(dataset)
        return pb.RecomputeResponse(position=position)


class _Upload(io.RawIOBase):
    """A stream's bytes as a file."""

    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts = filter(None, parts)
        self._part = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._part.readinto(buffer):
            return count
        self._part = io.BytesIO(next(self._parts, b""))
        return self._part.readinto(buffer)


def _restore(state: State, request: pb.RestoreRequest, file: io.BufferedIOBase) -> pb.RestoreResponse:
    """Turn a backup file into a dataset. The answer says what was left out."""
    name = request.dataset or DEFAULT_DATASET
    header, pages = backup_file.decode(file)
    if header.schema not in known_migrations():
        raise backup_file.too_new(header.release)
    if header.schema != known_migrations()[0]:
        pages = backups.migrated(pages, header.schema)
    if request.with_credentials and header.dataset != name:
        raise InputError(
            f"The backup's credentials were given for {header.dataset[:64]}, and not for {name[:64]}.\n"
            "Restore it under its own name, or without --with-credentials."
        )
    with state.database.reading() as connection:
        restores.empty_dataset(connection, name)

    left_out: Counter[str] = Counter()
    credentials: dict[sa.Table, restores.Rows] = {}
    with _refusing_bad_rows():
        dataset, epoch = (_only_row(pages, table) for table in backups.SETTINGS)
        configuration = (
            _present_configuration(state, name)
            if request.keep_settings
            else _backed_up_configuration(state, epoch)
        )
        same_algorithms = datasets.identity(configuration).items() <= epoch.items()
        with restores.staging(state.database, configuration, dataset["position"]) as staged:
            for page in pages:
                table, columns = backups.typed(page, (*backups.CONTENT, *backups.CREDENTIALS))
                if table in backups.CONTENT:
                    staged.add(table, columns, same_algorithms=same_algorithms)
                elif request.with_credentials:
                    credentials.setdefault(table, []).extend(backups.as_rows(columns))
                else:
                    left_out[table.name] += len(columns["dataset"])
            with staged.finishing(name, credentials) as (connection, restored):
                # This is read for all datasets in one loop, which one unreadable dataset would stop.
                last_round(connection, restored)
                erased = _erase_again(connection, restored, backed_up_as=header.dataset)
    response = pb.RestoreResponse(left_out=left_out, erased=sum(erased))
    if erased:
        try:
            state.purge_after("Whoever was erased on this server is left out")
        except Unfinished as error:
            response.unpurged = str(error)
    return response


@contextmanager
def _refusing_bad_rows() -> Iterator[None]:
    try:
        yield
    except (
        msgspec.ValidationError,
        DecodeError,
        sa.exc.IntegrityError,
        sa.exc.DataError,
        sa.exc.InvalidRequestError,
        OverflowError,
    ):
        raise backup_file.damaged("not laid out as its schema says") from None


def _erase_again(connection: sa.Connection, dataset: Dataset, *, backed_up_as: str) -> list[int]:
    """Whoever was erased on this server since the backup. Gives how many submissions each had."""
    names, known = (dataset.name, backed_up_as), partial(people, connection, dataset)
    return [
        erase(connection, datasets.find(connection, dataset.name), who, is_computed=False).submissions
        for who in identities.inherit_erasures(connection, dataset, names, known)
    ]


def _only_row(pages: Iterator[Page], table: sa.Table) -> dict[str, Any]:
    _, columns = backups.typed(next(pages, Page("", {})), [table])
    return backups.as_rows(columns)[0]


def _present_configuration(state: State, name: str) -> Configuration:
    with state.reading(name) as (connection, dataset):
        return state.configuration_of(connection, dataset)


def _backed_up_configuration(state: State, epoch: dict[str, Any]) -> Configuration:
    try:
        settings = Settings(method=epoch["method"], tagger=epoch["tagger"], language=epoch["language"])
        return state.configuration(settings, Ontology.FromString(epoch["ontology"]))
    except InputError as error:
        raise InputError(
            f"This server cannot use the backup's settings: {error}\n"
            "Or create the dataset with others, and restore with --keep-settings."
        ) from None
