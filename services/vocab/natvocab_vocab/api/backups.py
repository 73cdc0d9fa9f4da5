"""BackupsService."""

import io
import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import grpc

from natvocab import __version__
from natvocab.errors import InputError
from natvocab.rpc import backup_file
from natvocab.rpc.errors import Busy, Unavailable, Unfinished
from natvocab.rpc.messages.parts import PART_BYTES
from natvocab.v1 import backups_pb2 as pb
from natvocab.v1.backups_pb2_grpc import BackupsServiceServicer
from natvocab_vocab.restoring import restore
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets
from natvocab_vocab.store.backup import audit, backups, restores
from natvocab_vocab.store.sql.database import current_migration, known_migrations
from natvocab_vocab.store.sql.purge import purge
from natvocab_vocab.store.stream import ledger
from natvocab_vocab.verification import Verification

_PURGE_SECONDS = 60  # how long it waits for reads to end
_DATA_BYTES = PART_BYTES // 2  # clients in other languages take 4 MB unless told otherwise


class Backups(BackupsServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state
        self._verifying = threading.Lock()  # each takes a core and much memory from the service
        restores.discard_unfinished(state.database)

    def Backup(self, request: pb.BackupRequest, context: grpc.ServicerContext) -> Iterator[pb.BackupResponse]:
        self._state.identity_key(request.dataset)  # by which a restore finds who was erased since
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
                for start in range(0, len(data), _DATA_BYTES):
                    yield pb.BackupResponse(data=data[start : start + _DATA_BYTES])

    def Restore(
        self, requests: Iterator[pb.RestoreRequest], context: grpc.ServicerContext
    ) -> pb.RestoreResponse:
        if (first := next(requests, None)) is None:
            raise InputError("The stream is empty. Send a backup file.")
        upload = _Upload(request.data for request in chain([first], requests))
        response = restore(self._state, first, io.BufferedReader(upload))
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
        with self._state.writing(request.dataset) as (connection, dataset):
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
