"""The service, and its rounds: a Celery task that fits to a dataset as it stands and stores suggestions."""

import logging
import os

import polars as pl
from celery import Celery, signals
from prometheus_client import Histogram

from natvocab.errors import NatvocabError
from natvocab.rpc.client import Client
from natvocab.rpc.messages.suggestions import ROUND_SCHEMA
from natvocab.rpc.serving.queue import EMBEDDER_QUEUE, SUGGEST_TASK, celery_app, consume
from natvocab.rpc.serving.server import Listen, running, wait_for_signal
from natvocab.vision.refinement.refiner import check_precision
from natvocab_embedder.datasets import FittedDatasets
from natvocab_embedder.models import Models
from natvocab_embedder.service import EmbedderServicer

_NICENESS = 10
log = logging.getLogger("natvocab.embedder")

_SECONDS = Histogram("natvocab_suggestion_round_seconds", "How long rounds of suggestions took.")
# A snapshot keeps the vocab service busy. After a round, rest so many times as long, to let it ingest.
_REST = 9
_REST_AFTER_FAILURE_SECONDS = 5


def serve(listen: Listen, models: Models, *, redis: str | None, precision: float) -> None:
    """Without `redis` it only answers calls. It is healthy either way, since calls do not need the queue."""
    check_precision(precision)
    # Ingest may be on this machine. The network would take every core, and its threads spin while they wait.
    os.nice(_NICENESS)
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    _ = models.for_method("default").network  # so that a service that is ready has a working device
    datasets = FittedDatasets(models)
    with (
        Client(listen.vocab, patience=0, credentials=listen.security.credentials) as vocab,
        running([EmbedderServicer(models, datasets, vocab=vocab, precision=precision)], listen),
    ):
        if redis is None:
            wait_for_signal()
        else:
            app = celery_app(redis)
            register_task(app, vocab, models, datasets, precision)
            signals.worker_shutting_down.connect(lambda **_: models.stopping.set(), weak=False)
            consume(app, EMBEDDER_QUEUE, threads=1, on_connection=lambda is_connected: None)


def run_round(client: Client, datasets: FittedDatasets, precision: float) -> float:
    """Gives the seconds to rest afterwards. Does nothing when the suggestions are up to date."""
    state = client.suggestion_round()
    if not state.due:
        return 0
    with _SECONDS.time():
        fitted = datasets.fit(client, state.now)
        tables = [fitted.refining.suggestions(precision)]
        skipped = fitted.refining.collection.skipped
        if found := fitted.audit():
            tables.append(found.table.rename({"sure": "accepted", "finding": "reason"}))
            skipped = found.skipped  # it looks at every point
        rows = pl.concat(
            table.join(fitted.meanings, on="id", maintain_order="left")
            .select(ROUND_SCHEMA.names())
            .cast(ROUND_SCHEMA)
            for table in tables
        )
        client.call("StoreRound", basis=fitted.basis, suggestions=rows, skipped=skipped)
    if len(unusable := skipped.filter(pl.col("image_uri").is_not_null())):
        example = unusable.row(0, named=True)
        log.warning(
            "Images were skipped", extra={"dataset": client.dataset, "images": len(unusable), **example}
        )
    return max(_REST * fitted.fetch_seconds, _REST_AFTER_FAILURE_SECONDS if skipped["temporary"].any() else 0)


def register_task(
    app: Celery, vocab: Client, models: Models, datasets: FittedDatasets, precision: float
) -> None:
    @app.task(name=SUGGEST_TASK, shared=False)
    def suggest(dataset: str) -> None:
        """A round that fails stays due, and is asked for again."""
        rest: float = _REST_AFTER_FAILURE_SECONDS
        try:
            rest = run_round(vocab.of(dataset), datasets, precision)
        except NatvocabError as error:
            log.warning("The round is put off", extra={"dataset": dataset, "cause": str(error)})
        finally:
            models.stopping.wait(rest)
