"""Taking one person's work out of a dataset, earlier versions included.

People are named as `identities.person` gives them.
"""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any, NamedTuple

import polars as pl
import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.rpc.errors import NotFound
from natvocab.submissions.model import EXPORT
from natvocab_vocab.store import documents, identities, schema
from natvocab_vocab.store.annotators import links, tasks
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.identities import name_of, person
from natvocab_vocab.store.review import class_lists
from natvocab_vocab.store.schema import listings, replaced_submissions, submissions, suggestions
from natvocab_vocab.store.sql.bulk import execute_among, fetch_among
from natvocab_vocab.store.stream import writes

_SEARCHED_CHARACTERS = 64  # fewer than make `stored_name` cut a name short


class Erased(NamedTuple):
    submissions: int
    versions: int
    position: int
    complete: bool


def find(connection: sa.Connection, dataset: Dataset, annotator: str, origin: str, known: set[str]) -> str:
    """Which of the `known` people is meant.

    A name that the dataset has never had is far more often mistyped than early.
    """
    meant = identities.namesakes(annotator)
    if origin and origin not in meant:
        raise InputError(f"There is no origin {origin[:20]!r}.\nGive {' or '.join(meant)}.")
    candidates = {meant[origin]} if origin else set(meant.values())
    key = identities.key_of(connection, dataset)
    present = {who for who in candidates if known & (identities.aliases(key, who) if key else {who})}
    erased = identities.erased_among(connection, dataset, candidates)
    if present and len(present | erased) > 1:
        raise InputError(
            f"{annotator} is both a platform's account and an annotator in your own tables or calls, so "
            "nothing was erased.\nSay which with --origin platform or --origin own."
        )
    if present or erased:
        return min(present or erased)
    spellings = {name_of(who).casefold(): name_of(who) for who in known - set(meant.values())}
    close = get_close_matches(annotator.casefold()[:200], spellings, n=1)
    hint = f"Did you mean {spellings[close[0]][:80]!r}?" if close else "Check the name and --dataset."
    raise NotFound(
        f"The dataset {dataset.name} has nobody named {annotator[:80]!r}, so nothing was erased.\n{hint}"
    )


def people(connection: sa.Connection, dataset: Dataset) -> set[str]:
    """Everyone whose name is stored: as an annotator, the owner of a link or an editor of the class list."""

    def rows(*columns: sa.Column[Any]) -> Iterable[sa.Row[*tuple[Any, ...]]]:
        query = sa.select(*columns).filter_by(dataset=dataset.id)
        return connection.execute(query.execution_options(yield_per=1_000))

    named = (schema.links.c.name, schema.assignments.c.annotator, schema.class_list_changes.c.changed_by)
    own = {name for column in named for (name,) in rows(column) if name}
    found = {person(documents.shown_name(name), EXPORT) for (name,) in rows(listings.c.annotator) if name}
    for table in (submissions, replaced_submissions):
        for key, source, document in rows(table.c.key, table.c.source, table.c.document):
            found.add(
                person(
                    documents.annotator_of(document) if document else documents.annotator_in(key) or "",
                    source,
                )
            )
    return (found | {person(name, None) for name in own}) - {""}


def erase(connection: sa.Connection, dataset: Dataset, who: str, *, is_computed: bool) -> Erased:
    key = identities.made_key(connection, dataset)
    aliases = identities.aliases(key, who)
    identities.mark_erased(connection, dataset, key, aliases)
    own, accounts = (
        {name for name in map(name_of, aliases) if person(name, source) in aliases}
        for source in (None, EXPORT)
    )
    for name in filter(str.isprintable, own):  # other names are refused for links
        links.remove(connection, dataset, name)
        tasks.withdraw(connection, dataset, name)
        class_lists.forget_editor(connection, dataset, name)
    theirs = listings.c.annotator.in_([documents.stored_name(name) for name in accounts])
    connection.execute(sa.delete(listings).filter_by(dataset=dataset.id).where(theirs))

    # Their keys are closed, so that the work cannot come back under another name.
    live = pl.Series(
        [row.key for row in _versions_by(connection, dataset, submissions, aliases)], dtype=pl.String
    )
    position = writes.commit(connection, dataset, writes.closing(live, writes.ERASED)).position
    _drop_named_tombstones(connection, dataset, own)

    # An image's result is read with the marks that it was computed from, so those must outlive it.
    reflected = dataset.reflected if dataset.served == dataset.epoch else -1
    earlier = _versions_by(connection, dataset, replaced_submissions, aliases)
    destroyed = [row for row in earlier if row.replaced <= reflected or not is_computed]
    images = pl.Series([row.image for row in destroyed], dtype=pl.String)
    execute_among(
        connection, sa.delete(suggestions).filter_by(dataset=dataset.id), suggestions.c.image, images
    )
    for row in destroyed:
        place = {column.name: getattr(row, column.name) for column in replaced_submissions.primary_key}
        connection.execute(sa.delete(replaced_submissions).filter_by(**place))
    return Erased(len(live), len(destroyed), position, complete=len(destroyed) == len(earlier))


def erased_keys(connection: sa.Connection, dataset: Dataset, keys: Collection[str]) -> list[str]:
    given = {documents.stored_name(key): key for key in keys}
    closed = sa.select(submissions.c.key).filter_by(dataset=dataset.id, version=writes.ERASED)
    found = fetch_among(connection, closed, submissions.c.key, pl.Series(list(given), dtype=pl.String))
    return [given[key] for key in found["key"]]


def _versions_by(
    connection: sa.Connection, dataset: Dataset, table: sa.Table, aliases: Collection[str]
) -> list[sa.Row[*tuple[Any, ...]]]:
    """Erasure is too rare to be worth an index, so this searches the documents."""
    starts = [
        f'"annotator":{documents.stored_name(name_of(who)[:_SEARCHED_CHARACTERS])[:-1]}' for who in aliases
    ]
    mentions = sa.or_(*(table.c.document.contains(start, autoescape=True) for start in starts))
    rows = connection.execute(sa.select(table).where(table.c.dataset == dataset.id, mentions))
    return [row for row in rows if person(documents.annotator_of(row.document), row.source) in aliases]


def _drop_named_tombstones(connection: sa.Connection, dataset: Dataset, names: Collection[str]) -> None:
    """A key that is an image and an annotator holds the name. So its deletion's row goes too.

    The erasure's marker keeps the work out from now on.
    """
    ours = submissions.c.dataset == dataset.id
    stored = {documents.shown_name(documents.stored_name(name)) for name in names}
    keys = connection.scalars(sa.select(submissions.c.key).where(ours, submissions.c.document.is_(None)))
    named = pl.Series([key for key in keys if documents.annotator_in(key) in stored], dtype=pl.String)
    execute_among(connection, sa.delete(submissions).where(ours), submissions.c.key, named)
