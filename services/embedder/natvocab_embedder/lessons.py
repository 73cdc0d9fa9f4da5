"""What the service has learned from each dataset's points."""

import threading
import time
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field
from functools import cached_property, partial

import polars as pl

from natvocab.disambiguate import Reason
from natvocab.ontology import Ontology
from natvocab.rpc.client import Client
from natvocab.settings import Method
from natvocab.v1.suggestions_pb2 import Basis
from natvocab.vision.points import Looked, look_at
from natvocab.vision.refinement import Hierarchy, Refiner, natural_hierarchy
from natvocab.vision.zero_shot import ZeroShotModel, train_model
from natvocab_embedder.models import Models

_KEPT = 4  # datasets; a point takes about 2 kB
_REREAD_SECONDS = 3_600  # an image that is replaced at its URL is noticed after this long


@dataclass(frozen=True)
class Lesson:
    """A dataset as of `basis`. Each mark says if it is `pinned`, and else what `vertex` it follows."""

    basis: Basis
    ontology: Ontology
    method: Method
    hierarchy: Hierarchy
    looked: Looked
    models: Models
    fetch_seconds: float
    learned_time: float = field(default_factory=time.monotonic)

    @cached_property
    def refiner(self) -> Refiner:
        return Refiner(self.looked.points, self.hierarchy, self.method)

    @cached_property
    def zero_shot(self) -> ZeroShotModel:
        embedder = self.models.for_method(self.method).embedder
        return train_model(self.looked.points, self.ontology, embedder, self.models.encoder, self.method)


class Lessons:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._latest: OrderedDict[str, Lesson] = OrderedDict()
        self._learning: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()
        # By a dataset's id, since they spare the check of a URI, and a name can pass to another dataset.
        self._contents: dict[int, dict[str, bytes]] = {}
        self._contents_time = time.monotonic()

    def recent(self, client: Client, *, seconds: float) -> Lesson:
        """The last lesson, if nothing has changed since or it is at most so old."""
        now = client.suggestion_round().now
        lesson = self._latest.get(client.dataset)
        if lesson and lesson.basis.dataset_id == now.dataset_id:
            is_being_replaced = self._learning[client.dataset].locked()
            is_young = time.monotonic() - lesson.learned_time < seconds
            if lesson.basis == now or is_young or is_being_replaced:
                return lesson
        return self.learn(client, now)

    def learn(self, client: Client, basis: Basis) -> Lesson:
        """`basis` is from before this call, so the lesson holds at least that. Callers who wait share one."""
        asked_time = time.monotonic()
        with self._learning[client.dataset]:
            lesson = self._latest.get(client.dataset)
            if lesson is None or lesson.learned_time < asked_time or lesson.basis != basis:
                lesson = self._study(client, basis)
            with self._lock:
                self._latest[client.dataset] = lesson
                self._latest.move_to_end(client.dataset)
                if len(self._latest) > _KEPT:
                    self._latest.popitem(last=False)
            return lesson

    def _study(self, client: Client, basis: Basis) -> Lesson:
        started = time.monotonic()
        if started - self._contents_time > _REREAD_SECONDS:
            self._contents, self._contents_time = {}, started
        snapshot = client.snapshot()
        fetch_seconds = time.monotonic() - started
        result = snapshot.result()
        is_pinned = result.points["reason"] == Reason.OVERRIDE.label
        vertex = snapshot.verdicts.select(pl.when("follows", ~is_pinned).then("vertex")).to_series()
        embed = partial(
            self._models.for_method(result.settings.method).embedder.embed,
            contents=self._contents.setdefault(basis.dataset_id, {}),
            sources=self._models.sources.of(client.dataset, basis.image_sources),
        )
        entity = result.entity_rows
        return Lesson(
            basis,
            result.ontology,
            result.settings.method,
            natural_hierarchy(entity, result.ontology),
            look_at(result.marks.with_columns(vertex, pinned=is_pinned), entity, entity >= 0, embed),
            self._models,
            fetch_seconds,
        )
