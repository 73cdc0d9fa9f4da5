"""A backup file, turned back into a dataset."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase
from typing import Any

import msgspec
import sqlalchemy as sa
from google.protobuf.message import DecodeError

from natvocab.errors import InputError
from natvocab.rpc import backup_file
from natvocab.rpc.backup_file import Page
from natvocab.rpc.defaults import DEFAULT_DATASET
from natvocab.rpc.errors import Unfinished
from natvocab.settings import Settings
from natvocab.v1 import backups_pb2 as pb
from natvocab.v1.common_pb2 import Ontology
from natvocab_vocab.api.annotators import erase, people
from natvocab_vocab.api.suggestions import last_round
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets, identities
from natvocab_vocab.store.backup import backups, restores
from natvocab_vocab.store.datasets import Configuration, Dataset
from natvocab_vocab.store.sql.database import known_migrations


def restore(state: State, request: pb.RestoreRequest, file: BufferedIOBase) -> pb.RestoreResponse:
    """Gives what was left out."""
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
        restores.vacancy(connection, name)

    left_out: Counter[str] = Counter()
    credentials: dict[sa.Table, restores.Rows] = {}
    with _refusing_bad_rows():
        dataset, epoch = (_only_row(pages, table) for table in backups.SETTINGS)
        configuration = _own(state, name) if request.keep_settings else _backed_up(state, epoch)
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


def _own(state: State, name: str) -> Configuration:
    with state.reading(name) as (connection, dataset):
        return state.configuration_of(connection, dataset)


def _backed_up(state: State, epoch: dict[str, Any]) -> Configuration:
    try:
        settings = Settings(method=epoch["method"], tagger=epoch["tagger"])
        return state.configuration(settings, Ontology.FromString(epoch["ontology"]))
    except InputError as error:
        raise InputError(
            f"This server cannot use the backup's settings: {error}\n"
            "Or create the dataset with others, and restore with --keep-settings."
        ) from None
