"""A backup file, turned back into a dataset."""

from collections import Counter
from collections.abc import Iterator
from io import BufferedIOBase
from typing import Any

import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.rpc import backup_file
from natvocab.rpc.backup_file import Page
from natvocab.rpc.defaults import DEFAULT_DATASET
from natvocab.rpc.errors import Unfinished
from natvocab.settings import Settings
from natvocab.v1 import backups_pb2 as pb
from natvocab.v1.common_pb2 import Ontology
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets
from natvocab_vocab.store.backup import backups, restores
from natvocab_vocab.store.datasets import Configuration
from natvocab_vocab.store.sql import revisions


def restore(state: State, request: pb.RestoreRequest, file: BufferedIOBase) -> pb.RestoreResponse:
    """Gives what was left out."""
    name = request.dataset or DEFAULT_DATASET
    header, pages = backup_file.decode(file)
    if header.schema not in revisions.known():
        raise backup_file.too_new(header.release)
    if header.schema != revisions.known()[0]:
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
    with restores.refusing_bad_rows():
        dataset, epoch = (_only_row(pages, table) for table in backups.SETTINGS)
        configuration = _own(state, name) if request.keep_settings else _backed_up(state, epoch)
        same_algorithms = datasets.identity(configuration).items() <= epoch.items()
        with restores.staging(state.database, configuration, dataset["position"], header.dataset) as staged:
            for page in pages:
                table, columns = backups.typed(page, (*backups.CONTENT, *backups.CREDENTIALS))
                if table in backups.CONTENT:
                    staged.add(table, columns, same_algorithms=same_algorithms)
                elif request.with_credentials:
                    credentials.setdefault(table, []).extend(backups.as_rows(columns))
                else:
                    left_out[table.name] += len(columns["dataset"])
            erased = staged.finish(name, credentials)
    response = pb.RestoreResponse(left_out=left_out, erased=erased or 0)
    if erased is not None:
        try:
            state.purge_after("Whoever was erased on this server is left out")
        except Unfinished as error:
            response.unpurged = str(error)
    return response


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
