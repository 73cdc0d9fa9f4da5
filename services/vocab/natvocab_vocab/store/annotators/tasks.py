"""Images on offer, and who has had which. Writers hold the dataset's lock, so no image goes out too often."""

import json
from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import polars as pl
import sqlalchemy as sa

from natvocab.rpc.defaults import DEFAULT_ANNOTATORS
from natvocab.rpc.errors import AlreadyExists, NotFound
from natvocab.rpc.security.policy import digest_of
from natvocab.submissions.annotators import pseudonym
from natvocab_vocab import limits
from natvocab_vocab.store import documents, identities
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.review import suggestions
from natvocab_vocab.store.schema import IS_UNFINISHED, assignments, image_folders, images, submissions, tasks
from natvocab_vocab.store.sql.bulk import count, execute_among, fetch, fetch_among, upsert
from natvocab_vocab.store.stream import reads

# A task's JSON: `image`, and where it has them `imageUri` and `boxes`.
Task = dict[str, Any]


class Cause(StrEnum):
    """Why a task was given up."""

    REVOKED = "revoked"
    OTHER_ROLE = "other_role"
    SKIPPED = "skipped"
    ADDED_AGAIN = "added_again"  # since it was skipped, so its picture may show now


OPEN = {"finished": False, "given_up": None}

# Marks that come after such a task were sent from elsewhere.
_GIVEN_UP_UNMARKED = assignments.c.was_marked.is_(False)
_IMAGES_AT_ONCE = 2_000


def grant_folder(connection: sa.Connection, dataset: Dataset, folder: str) -> None:
    row = {"dataset": dataset.id, "digest": digest_of(folder)}
    if not count(connection, image_folders, **row):
        limits.IMAGE_FOLDERS.check(count(connection, image_folders, dataset=dataset.id) + 1)
        connection.execute(sa.insert(image_folders).values(**row, folder=folder))
        suggestions.ask_for_round(connection, dataset)


def add(
    connection: sa.Connection,
    dataset: Dataset,
    offered: Sequence[Task],
    annotators: int | None,
    *,
    moved: bool,
) -> int:
    """Gives how many are new. Without `annotators`, a known image keeps its number of them."""
    by_name = {documents.stored_name(task["image"]): task for task in offered}
    encoded = [json.dumps(task) for task in by_name.values()]
    rows = pl.DataFrame([list(by_name), encoded], {"image": pl.String, "document": pl.String}, orient="col")
    query = sa.select(tasks.c.image, tasks.c.document, tasks.c.taken).filter_by(dataset=dataset.id)
    known = fetch_among(connection, query, tasks.c.image, rows["image"])
    for image, document, taken in known.rows():
        old, new = json.loads(document), by_name[image]
        name = old["image"][:80]
        if old.get("imageUri") != new.get("imageUri") and not moved:
            raise AlreadyExists(
                f"The name {name!r} already stands for {old.get('imageUri', '')}.\n"
                "Tell the two apart with --prefix, or pass --moved if it is the same image."
            )
        if taken and old.get("boxes") != new.get("boxes"):
            raise AlreadyExists(
                f"{name!r} was already handed out, with {'other' if 'boxes' in old else 'no'} boxes.\n"
                "Give --boxes as before, or offer it as a second task with --prefix."
            )
    wanted, keeping = (
        (DEFAULT_ANNOTATORS, ["taken", "wanted"]) if annotators is None else (annotators, ["taken"])
    )
    upsert(connection, tasks, rows.with_columns(dataset=dataset.id, wanted=wanted, taken=0), keeping=keeping)
    skipped = sa.update(assignments).filter_by(dataset=dataset.id, given_up=Cause.SKIPPED.value)
    again = skipped.values(given_up=Cause.ADDED_AGAIN.value)
    execute_among(connection, again, assignments.c.image, known["image"])
    return len(rows) - len(known)


def locate(connection: sa.Connection, dataset: Dataset, image: str) -> str:
    """Its URI, from its task or else its marks. Empty if neither has one."""
    if task := stored_task(connection, dataset, documents.stored_name(image)):
        return str(task.get("imageUri", ""))
    page, _ = reads.page_of_submissions(
        connection, dataset, image=image, key="", prefix="", after="", size=20
    )
    uris = (mark["image_uri"] for submission in page for mark in submission["marks"] if "image_uri" in mark)
    return next(uris, "")


def take(connection: sa.Connection, dataset: Dataset, annotator: str) -> Task | None:
    """Their open task, else one that they gave up and that nobody took over, else a new one."""
    whose = {"dataset": dataset.id, "annotator": annotator}
    theirs = sa.select(assignments.c.image).filter_by(**whose)
    if image := connection.scalar(theirs.filter_by(**OPEN).limit(1)):
        return stored_task(connection, dataset, image)
    count_sent(connection, dataset)
    lacking = sa.select(tasks.c.image).where(
        tasks.c.dataset == dataset.id,
        tasks.c.taken + tasks.c.sent < tasks.c.wanted,
        may_get(connection, dataset, annotator, tasks.c.image),
    )
    first = lacking.order_by(tasks.c.image).limit(1)
    if image := connection.scalar(first.where(tasks.c.image.in_(theirs.where(IS_UNFINISHED)))):
        resumed = sa.update(assignments).filter_by(**whose, image=image)
        connection.execute(resumed.values(given_up=None, was_marked=None))
    elif image := connection.scalar(first):
        connection.execute(sa.insert(assignments).values(**whose, image=image, finished=False))
    else:
        return None
    count_taken(connection, dataset, [image], 1)
    return stored_task(connection, dataset, image)


def may_get(
    connection: sa.Connection, dataset: Dataset, annotator: str, image: sa.ColumnElement[str]
) -> sa.ColumnElement[bool]:
    """Whether they have had no turn on a stored image, or one that they may take up again."""
    theirs = sa.select(assignments.c.image).filter_by(dataset=dataset.id, annotator=annotator, image=image)
    is_over = assignments.c.given_up.is_(None) | (assignments.c.given_up == Cause.SKIPPED.value)
    is_unmarked = ~_is_marked_by(connection, dataset, annotator, image)
    return ~theirs.where(is_over).exists() & (theirs.where(~_GIVEN_UP_UNMARKED).exists() | is_unmarked)


def given(connection: sa.Connection, dataset: Dataset, annotator: str, image: str) -> Task:
    stored = documents.stored_name(image)
    if not count(
        connection, assignments, dataset=dataset.id, annotator=annotator, image=stored, given_up=None
    ):
        raise NotFound("That image is not one of this annotator's tasks.\nTake the next task instead.")
    return stored_task(connection, dataset, stored)


def finish(connection: sa.Connection, dataset: Dataset, annotator: str, image: str) -> None:
    stored = documents.stored_name(given(connection, dataset, annotator, image)["image"])
    statement = sa.update(assignments).filter_by(dataset=dataset.id, annotator=annotator, image=stored)
    connection.execute(statement.values(finished=True))


def finished(connection: sa.Connection, dataset: Dataset, **whose: str) -> int:
    return count(connection, assignments, dataset=dataset.id, finished=True, **whose)


def progress(connection: sa.Connection, dataset: Dataset) -> dict[str, int]:
    count_sent(connection, dataset)
    had = tasks.c.taken + tasks.c.sent
    most = sa.case((had > tasks.c.wanted, had), else_=tasks.c.wanted)
    query = sa.select(sa.func.count(), sa.func.sum(most), sa.func.sum(tasks.c.sent))
    offered, wanted, sent = connection.execute(query.where(tasks.c.dataset == dataset.id)).one()
    done = finished(connection, dataset) + (sent or 0)
    return {"images": offered, "wanted": wanted or 0, "finished": done}


def withdraw(connection: sa.Connection, dataset: Dataset, annotator: str) -> None:
    """Forget that an annotator had tasks, so that others get them."""
    statement = sa.delete(assignments).filter_by(dataset=dataset.id, annotator=annotator)
    rows = connection.execute(statement.returning(assignments.c.image, assignments.c.given_up)).all()
    count_taken(connection, dataset, [image for image, given_up in rows if not given_up], -1)


def count_taken(connection: sa.Connection, dataset: Dataset, names: Sequence[str], change: int) -> None:
    statement = sa.update(tasks).filter_by(dataset=dataset.id).values(taken=tasks.c.taken + change)
    execute_among(connection, statement, tasks.c.image, pl.Series(names, dtype=pl.String))


def stored_task(connection: sa.Connection, dataset: Dataset, stored: str) -> Task:
    """Empty if the image is not on offer."""
    document = connection.scalar(sa.select(tasks.c.document).filter_by(dataset=dataset.id, image=stored))
    return json.loads(document) if document else {}


def count_sent(connection: sa.Connection, dataset: Dataset) -> None:
    """Bring each task's `sent` up to date: how many marked its image outside the console.

    It is counted when tasks are asked for, and only for images written to since, so writes pay nothing.
    """
    written = (images.c.dataset == tasks.c.dataset) & (images.c.image == tasks.c.image)
    columns = (tasks.c.dataset, tasks.c.image, tasks.c.wanted, tasks.c.taken, tasks.c.document)
    query = sa.select(*columns, images.c.position.label("counted")).join(images, written)
    outdated = query.where(tasks.c.dataset == dataset.id, tasks.c.counted != images.c.position)
    for rows in fetch(connection, outdated.where(tasks.c.wanted > 0)).iter_slices(_IMAGES_AT_ONCE):
        sent = pl.Series(_senders(connection, dataset, rows["image"]))
        upsert(connection, tasks, rows.with_columns(sent=sent))


def _is_marked_by(
    connection: sa.Connection, dataset: Dataset, annotator: str, image: sa.ColumnElement[str]
) -> sa.Exists:
    """Whether a submission on the image has the annotator, by a search of its JSON.

    A quote inside a JSON string is escaped, so no text can pass for the field. LIKE would ignore case.
    """
    document = submissions.c.document
    fields = (
        f'"annotator":{documents.whole_text(name)}'
        for name in _names_of(identities.key_of(connection, dataset), annotator)
    )
    return sa.exists().where(
        submissions.c.dataset == dataset.id,
        submissions.c.image == image,
        submissions.c.marks > 0,
        sa.or_(*(sa.func.replace(document, field, "") != document for field in fields)),
    )


def _senders(connection: sa.Connection, dataset: Dataset, stored: pl.Series) -> list[int]:
    """For each image, how many have marked it and were never given it."""
    marked = sa.select(submissions.c.image, submissions.c.document).where(
        submissions.c.dataset == dataset.id, submissions.c.marks > 0
    )
    given = sa.select(assignments.c.image, assignments.c.annotator).filter_by(dataset=dataset.id)
    given = given.where(~_GIVEN_UP_UNMARKED)
    found, key = defaultdict[str, set[str]](set), identities.key_of(connection, dataset)
    for image, document in fetch_among(connection, marked, submissions.c.image, stored).rows():
        found[image].add(documents.annotator_of(document))
    for image, annotator in fetch_among(connection, given, assignments.c.image, stored).rows():
        found[image] -= _names_of(key, annotator)
    return [len(found[image]) for image in stored]


def _names_of(key: bytes | None, annotator: str) -> set[str]:
    """A platform's work is stored under a pseudonym."""
    return {annotator, pseudonym(key, annotator)} if key else {annotator}
