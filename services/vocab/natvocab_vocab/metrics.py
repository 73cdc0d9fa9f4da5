"""The ledger as Prometheus gauges, read when they are scraped and summed over the datasets."""

import time
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from natvocab.rpc.errors import Unavailable
from natvocab_vocab.store import datasets, ledger
from natvocab_vocab.store.database import Database


class LedgerCollector(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            with self._database.reading() as connection:
                every = [ledger.status(connection, one, time.time()) for one in datasets.every(connection)]
        except Unavailable:
            return  # the other metrics matter most just then
        for name, meaning, value in (
            ("points", "Live points.", sum(one.points for one in every)),
            (
                "backlog_points",
                "Points not yet reflected.",
                sum(one.position - one.reflected for one in every),
            ),
            ("stale_images", "Images waiting to be computed.", sum(one.stale_images for one in every)),
            ("oldest_stale_seconds", "The longest wait.", max(one.oldest_stale_seconds for one in every)),
            ("parked_images", "Images that cannot be computed.", sum(one.parked.count for one in every)),
        ):
            yield GaugeMetricFamily(f"natvocab_{name}", meaning, value=value)
