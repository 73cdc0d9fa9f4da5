"""Each dataset's last snapshot, and the classifiers that are fitted to it."""

import threading
import time
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from natvocab.disambiguate import Reason
from natvocab.result import Tables
from natvocab.rpc.client import Client
from natvocab.rpc.messages.records import Record
from natvocab.vision.audit import Audit, audit_collection, collection_of
from natvocab.vision.collection import Collection
from natvocab.vision.features import Embeddings
from natvocab.vision.pairing import paired
from natvocab.vision.refinement import Refining
from natvocab.vision.zero_shot.model import ZeroShotModel, train_model, untrained_model
from natvocab_embedder.models import Models

_KEPT = 4  # datasets
_REREAD_SECONDS = 3_600  # an image that is replaced at its URL is noticed after this long


@dataclass(frozen=True)
class FittedDataset:
    """A dataset as of `basis`. It keeps a sample's features, and fetches the others' from the cache.

    `meanings` says whether each `id` is `pinned` by an override, or else follows a `vertex`.
    `reading` has the options of `Embedder.embed` for its images.
    """

    basis: Record
    result: Tables
    meanings: pl.DataFrame
    reading: dict[str, Any]
    refining: Refining
    models: Models
    fetch_seconds: float
    fitted_time: float = field(default_factory=time.monotonic)

    @cached_property
    def collection(self) -> Collection:
        """Unlike refinement's, it has the features of one network alone."""
        return Collection.of(self.result, self._embed)

    def _embed(self, marks: pl.DataFrame) -> Embeddings:
        return self.models.for_method(self.refining.method).embed(marks, **self.reading)

    def audit(self) -> Audit | None:
        """Nothing, with a model that cannot read text."""
        embedder = self.models.for_method(self.refining.method)
        if not embedder.reads_text:
            return None
        return audit_collection(self.result, collection_of(self.result, embedder, **self.reading), embedder)

    @cached_property
    def zero_shot(self) -> ZeroShotModel:
        """An image-text model needs no examples, though it learns from any."""
        method, result = self.refining.method, self.result
        networks = self.models.networks_for(method)
        embed = paired(networks.embedder, networks.partner, **self.reading)
        collection = Collection(result.marks, result.whole.entity_rows, embed)
        points = collection.examples(collection.entity >= 0, method)
        if networks.encoder is networks.embedder and len(np.unique(points.entity)) < 2:
            return untrained_model(networks.embedder)
        return train_model(points, result.ontology, networks, method)


class FittedDatasets:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._latest: OrderedDict[str, FittedDataset] = OrderedDict()
        self._fitting: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()
        # Images' digests. A known image is not checked against the sources again, so they are kept by the
        # dataset's id: its name can pass to another dataset.
        self._contents: dict[int, dict[str, bytes]] = {}
        self._contents_time = time.monotonic()

    def recent(self, client: Client, *, seconds: float) -> FittedDataset:
        """The last fit if nothing has changed, it is at most `seconds` old, or a new one is under way."""
        now = client.suggestion_round().now
        fitted = self._latest.get(client.dataset)
        if fitted and fitted.basis.dataset_id == now.dataset_id:
            is_being_replaced = self._fitting[client.dataset].locked()
            is_young = time.monotonic() - fitted.fitted_time < seconds
            if fitted.basis == now or is_young or is_being_replaced:
                return fitted
        return self.fit(client, now)

    def fit(self, client: Client, basis: Record) -> FittedDataset:
        """A fit that holds at least `basis`, which is from before this call. Callers who wait share one."""
        asked_time = time.monotonic()
        with self._fitting[client.dataset]:
            fitted = self._latest.get(client.dataset)
            if fitted is None or fitted.fitted_time < asked_time or fitted.basis != basis:
                fitted = self._embed(client, basis)
            with self._lock:
                self._latest[client.dataset] = fitted
                self._latest.move_to_end(client.dataset)
                if len(self._latest) > _KEPT:
                    self._latest.popitem(last=False)
            return fitted

    def _embed(self, client: Client, basis: Record) -> FittedDataset:
        started = time.monotonic()
        if started - self._contents_time > _REREAD_SECONDS:
            self._contents, self._contents_time = {}, started
        snapshot = client.snapshot()
        fetch_seconds = time.monotonic() - started
        result = snapshot.result()
        is_pinned = result.points["reason"] == Reason.OVERRIDE.label
        vertex = snapshot.verdicts.whole().select(pl.when("follows", ~is_pinned).then("vertex")).to_series()
        embedder = self._models.for_method(result.settings.method)
        reading = {
            "contents": self._contents.setdefault(basis.dataset_id, {}),
            "sources": self._models.sources.of(client.dataset, basis.image_sources),
        }
        refining = Refining(result, embedder, **reading)
        _ = refining.refiner  # now, while calls can still use the last fit
        meanings = result.marks.select("id", vertex, pinned=is_pinned)
        return FittedDataset(basis, result, meanings, reading, refining, self._models, fetch_seconds)
