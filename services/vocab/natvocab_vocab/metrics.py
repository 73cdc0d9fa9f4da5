"""What the service tells Prometheus. Everything is summed over the datasets, whose names are users' text."""

import time
from collections.abc import Iterator

import numpy as np
import polars as pl
from prometheus_client import Counter, Summary
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from natvocab.normalize import Match
from natvocab.rpc.errors import Unavailable
from natvocab_vocab.limits import Limits
from natvocab_vocab.store.sql.database import Database
from natvocab_vocab.store.stream import gauges

TURN_SECONDS = Summary("natvocab_turn_seconds", "How long writers held a dataset's turn.", ["work"])
_COMPUTED = Counter("natvocab_computed_points", "Points computed, by how their string was found.", ["match"])
_BY_MATCH = {match.value: _COMPUTED.labels(match.name.lower()) for match in Match}

_GAUGES = {
    "backlog_points": "Points not yet reflected.",
    "stale_images": "Images waiting to be computed.",
    "oldest_stale_seconds": "The longest wait of an image, outside datasets that are being recomputed.",
    "parked_images": "Images that cannot be computed.",
    "datasets": "Datasets.",
    "recomputing_datasets": "Datasets whose new epoch is being computed.",
    "full_datasets": "Datasets whose backlog is over the limit, so that writes are held back.",
    "database_bytes": "The database's size.",
}


def count_computed(verdicts: pl.DataFrame) -> None:
    for match, points in enumerate(np.bincount(verdicts["match"].to_numpy()).tolist()):
        if points:
            _BY_MATCH[match].inc(points)


class LedgerCollector(Collector):
    """Reads the database when it is scraped, so every replica reports the same."""

    def __init__(self, database: Database, limits: Limits) -> None:
        self._database, self._limits = database, limits

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            with self._database.reading() as connection:
                values = gauges.read(connection, self._limits, time.time())
        except Unavailable:
            values = {}  # so that the other metrics are still served in an outage
        yield GaugeMetricFamily("natvocab_database_up", "Whether the database answers.", value=bool(values))
        for name, value in values.items():
            yield GaugeMetricFamily(f"natvocab_{name}", _GAUGES[name], value=value)
