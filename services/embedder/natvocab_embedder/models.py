"""The service's pretrained models, each opened when it is first needed."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import polars as pl

from natvocab.rpc.errors import Busy, Unavailable
from natvocab.rpc.serving.grouping import Groups
from natvocab.settings import Method
from natvocab.vision import IMAGE_MODELS, PATCH_SIZES
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Embeddings
from natvocab.vision.pairing import paired, partner_of
from natvocab.vision.sources import DatasetSources
from natvocab.vision.zero_shot.model import ZeroShotModel
from natvocab.vision.zero_shot.networks import Networks, networks_for

_MOST_WAITING = 20_000  # patches


class Batcher:
    """Calls that arrive together go through the network together."""

    def __init__(self, embed: Callable[[pl.DataFrame], Embeddings]) -> None:
        self._embed = embed
        self._groups = Groups(self._embed_together)

    def embed(self, patches: pl.DataFrame) -> Embeddings:
        if sum(map(len, self._groups.waiting())) > _MOST_WAITING:
            raise Busy("Too many patches are waiting. Try again shortly.")
        return self._groups.ask(patches)

    def _embed_together(self, calls: list[pl.DataFrame]) -> list[Embeddings]:
        embedded = self._embed(pl.concat(calls))
        return [embedded[start:stop] for start, stop in pairwise(accumulate(map(len, calls), initial=0))]


class Models(ExitStack):
    """Making one finds the default weights, so that a wrong name stops the service at once."""

    def __init__(
        self,
        *,
        images: Sequence[str | Path],
        secured: bool = False,
        platforms: Callable[[str, str], bytes | None] | None = None,
        image_model: str | None = None,
        patch_size: int | None = None,
        cache: Path | None = None,
        device: str | None = None,
        zero_shot_model: Path | None = None,
        text_model: str | None = None,
    ) -> None:
        super().__init__()
        self.stopping = threading.Event()
        self.sources = DatasetSources(images, secured=secured, platforms=platforms)
        self._open = partial(
            Embedder,
            self.sources.of_all,
            cache=cache,
            device=device,
            on_progress=self._stop_if_asked,
        )
        self._image_model, self._text_model, self._patch_size = image_model, text_model, patch_size
        self._opened: dict[Method, Embedder] = {}
        self._batchers: dict[tuple[Embedder, Embedder | None], Batcher] = {}
        self._lock = threading.Lock()
        self.zero_shot = ZeroShotModel.load(zero_shot_model) if zero_shot_model else None
        partner_of(self.for_method("default"))
        if self.zero_shot:
            self.networks_of(self.zero_shot)

    def for_method(self, method: Method) -> Embedder:
        with self._lock:
            if method not in self._opened:
                patch_size = PATCH_SIZES[method] if self._patch_size is None else self._patch_size
                model = self._image_model or IMAGE_MODELS[method]
                self._opened[method] = self.enter_context(self._open(model=model, patch_size=patch_size))
            return self._opened[method]

    def networks_for(self, method: Method) -> Networks:
        return networks_for(self.for_method(method), method, self._text_model)

    def networks_of(self, model: ZeroShotModel) -> Networks:
        return model.networks(self.for_method(model.card.method), self._text_model)

    def embed(self, patches: pl.DataFrame, embedder: Embedder, partner: Embedder | None = None) -> Embeddings:
        with self._lock:
            if (embedder, partner) not in self._batchers:
                self._batchers[embedder, partner] = Batcher(paired(embedder, partner))
        return self._batchers[embedder, partner].embed(patches)

    def _stop_if_asked(self, done: int, total: int) -> None:
        """A round can take hours. What it has computed is in the cache, so it may stop anywhere."""
        if self.stopping.is_set():
            raise Unavailable("The embedder is stopping.")
