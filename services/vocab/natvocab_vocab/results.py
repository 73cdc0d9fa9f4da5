"""The result last analysed, kept while it is in use, since one analysis is usually followed by more."""

import threading
from collections.abc import Callable

from natvocab.result import Tables
from natvocab_vocab.store.datasets import Dataset

# It holds every mark of its dataset, so it should not outstay its use.
_KEPT_SECONDS = 120


class LatestResult:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Dataset, Tables] = {}
        self._expiry = threading.Timer(0, self._kept.clear)

    def of(self, dataset: Dataset, read: Callable[[], Tables]) -> Tables:
        """A dataset's row changes with every write and every step of computing, so it serves as the key."""
        with self._lock:
            if (result := self._kept.get(dataset)) is None:
                self._kept.clear()
                result = read()
                self._kept = {dataset: result}
            self._expiry.cancel()
            self._expiry = threading.Timer(_KEPT_SECONDS, self._kept.clear)
            self._expiry.daemon = True
            self._expiry.start()
            return result
