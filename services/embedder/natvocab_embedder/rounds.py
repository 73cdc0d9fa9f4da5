"""The Celery task that follows the stream: learn from a dataset as it stands, and store the suggestions."""

import logging

import polars as pl
from celery import Celery
from prometheus_client import Histogram

from natvocab.errors import NatvocabError
from natvocab.rpc.client import Client
from natvocab.rpc.messages.suggestions import ROUND_SCHEMA
from natvocab.rpc.serving.queue import SUGGEST_TASK
from natvocab.vision.refinement import suggestions_table
from natvocab_embedder.lessons import Lessons
from natvocab_embedder.models import Models

log = logging.getLogger("natvocab.embedder")

_SECONDS = Histogram("natvocab_suggestion_round_seconds", "How long rounds of suggestions took.")
# A snapshot is the vocab service's work. Resting so many times as long leaves that service to ingest.
_REST = 9
_REST_AFTER_FAILURE_SECONDS = 5


def run_round(client: Client, lessons: Lessons, precision: float) -> float:
    """Gives the seconds to rest afterwards. Does nothing when the suggestions are up to date."""
    state = client.suggestion_round()
    if not state.due:
        return 0
    with _SECONDS.time():
        lesson = lessons.learn(client, state.now)
        marks, skipped = lesson.looked.marks, lesson.looked.skipped
        table = suggestions_table(lesson.refiner, lesson.looked, lesson.hierarchy, lesson.ontology, precision)
        rows = table.join(marks.select("id", "vertex", "pinned"), on="id", maintain_order="left")
        client.store_round(lesson.basis, rows.select(ROUND_SCHEMA.names()), skipped)
    if len(unusable := skipped.filter(pl.col("image_uri").is_not_null())):
        example = unusable.row(0, named=True)
        log.warning(
            "Images were skipped", extra={"dataset": client.dataset, "images": len(unusable), **example}
        )
    return max(_REST * lesson.fetch_seconds, _REST_AFTER_FAILURE_SECONDS if skipped["temporary"].any() else 0)


def register_task(app: Celery, vocab: Client, models: Models, lessons: Lessons, precision: float) -> None:
    @app.task(name=SUGGEST_TASK, shared=False)
    def suggest(dataset: str) -> None:
        """A round that fails stays due, and is asked for again."""
        rest: float = _REST_AFTER_FAILURE_SECONDS
        try:
            rest = run_round(vocab.of(dataset), lessons, precision)
        except NatvocabError as error:
            log.warning("The round is put off", extra={"dataset": dataset, "cause": str(error)})
        finally:
            models.stopping.wait(rest)
