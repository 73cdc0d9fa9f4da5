"""Tasks that their annotators will not finish. They go to others, and the marks made so far stay."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from natvocab.rpc.defaults import ANNOTATOR
from natvocab_vocab.store import documents
from natvocab_vocab.store.annotators import tasks
from natvocab_vocab.store.annotators.tasks import Cause
from natvocab_vocab.store.annotators.work import Work
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import IS_UNFINISHED, assignments, links
from natvocab_vocab.store.schema import tasks as offers
from natvocab_vocab.store.sql.bulk import count


def give_up_all(connection: sa.Connection, dataset: Dataset, annotator: str, cause: Cause) -> bool:
    """Gives whether they had an open task."""
    query = sa.select(assignments.c.image).filter_by(dataset=dataset.id, annotator=annotator, **tasks.OPEN)
    images = connection.scalars(query).all()
    for image in images:
        _give_up(connection, dataset, annotator, tasks.stored_task(connection, dataset, image), cause)
    return bool(images)


def skip(connection: sa.Connection, dataset: Dataset, annotator: str, image: str) -> None:
    """Skipping twice does no harm."""
    row = {"dataset": dataset.id, "annotator": annotator, "image": documents.stored_name(image)}
    if not count(connection, assignments, **row, given_up=Cause.SKIPPED.value):
        task = tasks.given(connection, dataset, annotator, image)
        _give_up(connection, dataset, annotator, task, Cause.SKIPPED)


def _give_up(
    connection: sa.Connection, dataset: Dataset, annotator: str, task: tasks.Task, cause: Cause
) -> None:
    """A task whose boxes all have an answer is finished. Clicks never show that they are all there."""
    work = Work(connection, dataset, annotator, task)
    if work.is_finished or (work.boxes and not work.lacks_answers):
        work.store(connection, finished=True)
    else:
        work.store(connection, given_up=cause.value, was_marked=work.has_marks)
        tasks.count_taken(connection, dataset, [documents.stored_name(task["image"])], -1)


def every(
    connection: sa.Connection, dataset: Dataset, after: tuple[str, str], most: int
) -> Iterator[tuple[tuple[str, str], dict[str, Any]]]:
    """Those on images that are not yet finished often enough, each with its stored image and its annotator.

    An open task of someone without a link is among them, as after a restore that left the links out.
    """
    ours, other = assignments.c, assignments.alias()
    on_image = (other.c.dataset == ours.dataset) & (other.c.image == ours.image)
    finished = sa.select(sa.func.count()).where(on_image, other.c.finished).scalar_subquery()
    has_link = sa.exists().where(links.c.dataset == ours.dataset, links.c.name == ours.annotator)
    query = (
        sa.select(ours.image, ours.annotator, ours.given_up, offers.c.taken + offers.c.sent < offers.c.wanted)
        .join(offers, (offers.c.dataset == ours.dataset) & (offers.c.image == ours.image))
        .where(ours.dataset == dataset.id, IS_UNFINISHED, ours.given_up.is_not(None) | ~has_link)
        .where(finished + offers.c.sent < offers.c.wanted, sa.tuple_(ours.image, ours.annotator) > after)
    )
    annotators = connection.scalars(
        sa.select(links.c.name).filter_by(dataset=dataset.id, role=ANNOTATOR)
    ).all()
    rows = connection.execute(query.order_by(ours.image, ours.annotator).limit(most)).all()
    for image, annotator, cause, is_on_offer in rows:
        task = tasks.stored_task(connection, dataset, image)
        work = Work(connection, dataset, annotator, task)
        theirs = sa.select(ours.annotator).filter_by(dataset=dataset.id, image=image, **tasks.OPEN)
        holders = theirs.where(has_link).order_by(ours.annotator)
        takers = (tasks.may_get(connection, dataset, name, sa.literal(image)) for name in annotators)
        found = {
            "image": task["image"],
            "annotator": annotator,
            "cause": cause or "no_link",
            "marks": len(work.live),
            "boxes": len(work.boxes),
            "holders": [] if is_on_offer else connection.scalars(holders).all(),
            "has_taker": any(connection.scalar(sa.select(one)) for one in takers),
        }
        yield (image, annotator), found
