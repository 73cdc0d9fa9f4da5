"""The service's pretrained models, each opened when it is first needed."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import polars as pl

from natvocab.rpc.errors import Busy, Unavailable
from natvocab.rpc.serving.grouping import Groups
from natvocab.settings import Method
from natvocab.vision import IMAGE_MODELS, PATCH_SIZES
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Embeddings
from natvocab.vision.sources import DatasetSources
from natvocab.vision.zero_shot.classes import Encoder, SentenceEncoder, encoder_for
from natvocab.vision.zero_shot.model import Card, ZeroShotModel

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
        self.encoder_for = lru_cache(partial(encoder_for, text_model=text_model))
        self._sentence_encoder = lru_cache(SentenceEncoder)
        self._opened: dict[tuple[str, int | None], ImageModel] = {}
        self._lock = threading.Lock()
        self.zero_shot = ZeroShotModel.load(zero_shot_model) if zero_shot_model else None
        self.for_method("default")
        if self.zero_shot:
            embedder = self.for_card(self.zero_shot.card).embedder
            self.zero_shot.check_fits(embedder, self.encoder_of(self.zero_shot))

    def for_method(self, method: Method) -> ImageModel:
        patch_size = PATCH_SIZES[method] if self._patch_size is None else self._patch_size
        return self._model(self._image_model or IMAGE_MODELS[method], patch_size)

    def for_card(self, card: Card) -> ImageModel:
        """The weights that a zero-shot model names, or the service's own if they are the same."""
        ours = self.for_method(card.method).embedder.weights
        return self._model(
            ours.name if ours.digest == card.image_digest else card.image_model, card.patch_size
        )

    def encoder_of(self, model: ZeroShotModel) -> Encoder:
        card = model.card
        if card.reads_text:
            return self.for_card(card).embedder
        return self._sentence_encoder(self._text_model or card.text_model)

    def _model(self, name: str, patch_size: int | None) -> ImageModel:
        with self._lock:
            if (name, patch_size) not in self._opened:
                embedder = self.enter_context(self._open(model=name, patch_size=patch_size))
                self._opened[name, patch_size] = ImageModel(embedder, Batcher(embedder.embed))
            return self._opened[name, patch_size]

    def _stop_if_asked(self, done: int, total: int) -> None:
        """A round can take hours. What it has computed is in the cache, so it may stop anywhere."""
        if self.stopping.is_set():
            raise Unavailable("The embedder is stopping.")
