"""Calls that arrive together go through the network together."""

from collections.abc import Callable
from itertools import accumulate, pairwise

import polars as pl

from natvocab.rpc.errors import Busy
from natvocab.rpc.serving.grouping import Groups
from natvocab.vision.embedded import Embedded

_MOST_WAITING = 20_000  # patches


class Batcher:
    def __init__(self, embed: Callable[[pl.DataFrame], Embedded]) -> None:
        self._embed = embed
        self._groups = Groups(self._embed_together)

    def embed(self, patches: pl.DataFrame) -> Embedded:
        if sum(map(len, self._groups.waiting())) > _MOST_WAITING:
            raise Busy("Too many patches are waiting. Try again shortly.")
        return self._groups.ask(patches)

    def _embed_together(self, calls: list[pl.DataFrame]) -> list[Embedded]:
        embedded = self._embed(pl.concat(calls))
        return [embedded[start:stop] for start, stop in pairwise(accumulate(map(len, calls), initial=0))]
