"""The service, wired together."""

import os

from celery import signals

from natvocab.rpc.client import Client
from natvocab.rpc.serving.queue import EMBEDDER_QUEUE, celery_app, consume
from natvocab.rpc.serving.server import Listen, running, wait_for_signal
from natvocab.vision.refinement import check_precision
from natvocab_embedder.lessons import Lessons
from natvocab_embedder.models import Models
from natvocab_embedder.rounds import register_task
from natvocab_embedder.service import EmbedderServicer

_NICENESS = 10


def serve(listen: Listen, models: Models, *, redis: str | None, precision: float) -> None:
    """Without `redis` it only answers calls. It is healthy either way, since calls do not need the queue."""
    check_precision(precision)
    # Ingest may be on this machine. The network would take every core, and its threads spin while they wait.
    os.nice(_NICENESS)
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    lessons = Lessons(models)
    with (
        Client(listen.vocab, patience=0, credentials=listen.security.credentials) as vocab,
        running([EmbedderServicer(models, lessons, vocab=vocab, precision=precision)], listen),
    ):
        if redis is None:
            wait_for_signal()
        else:
            app = celery_app(redis)
            register_task(app, vocab, models, lessons, precision)
            signals.worker_shutting_down.connect(lambda **_: models.stopping.set(), weak=False)
            consume(app, EMBEDDER_QUEUE, threads=1, on_connection=lambda is_connected: None)
