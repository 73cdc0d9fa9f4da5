"""The service's pretrained models, each opened when it is first needed."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import polars as pl

from natvocab.rpc.errors import Busy, Unavailable
from natvocab.rpc.serving.grouping import Groups
from natvocab.settings import Method
from natvocab.vision import IMAGE_MODELS, POINT_PATCH, TEXT_MODEL
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Embeddings
from natvocab.vision.sources import DatasetSources
from natvocab.vision.zero_shot.classes import SentenceEncoder
from natvocab.vision.zero_shot.model import ZeroShotModel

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


class ImageModel(NamedTuple):
    embedder: Embedder
    batcher: Batcher


class Models(ExitStack):
    """Making one finds the default weights, so that a wrong name stops the service at once."""

    def __init__(
        self,
        *,
        images: Sequence[str | Path],
        secured: bool = False,
        platforms: Callable[[str, str], bytes | None] | None = None,
        image_model: str | None = None,
        patch_size: int = POINT_PATCH,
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
            patch_size=patch_size,
            cache=cache,
            device=device,
            on_progress=self._stop_if_asked,
        )
        self._image_model, self._text_model = image_model, text_model
        self._opened: dict[str, ImageModel] = {}
        self._lock = threading.Lock()
        self.zero_shot = ZeroShotModel.load(zero_shot_model) if zero_shot_model else None
        self.for_method("default")
        if self.zero_shot:
            self.zero_shot.check_fits(self.for_method(self.zero_shot.card.method).embedder, self.encoder)

    def for_method(self, method: Method) -> ImageModel:
        name = self._image_model or IMAGE_MODELS[method]
        with self._lock:
            if name not in self._opened:
                embedder = self.enter_context(self._open(model=name))
                self._opened[name] = ImageModel(embedder, Batcher(embedder.embed))
            return self._opened[name]

    @cached_property
    def encoder(self) -> SentenceEncoder:
        return SentenceEncoder(
            self._text_model or (self.zero_shot.card.text_model if self.zero_shot else TEXT_MODEL)
        )

    def _stop_if_asked(self, done: int, total: int) -> None:
        """A round can take hours. What it has computed is in the cache, so it may stop anywhere."""
        if self.stopping.is_set():
            raise Unavailable("The embedder is stopping.")
