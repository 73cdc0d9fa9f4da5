"""Where each dataset's images may be. A source that ends in /{dataset} gives each a part of its own."""

from collections.abc import Sequence
from pathlib import Path

from natvocab.vision.sources import ImageSources, is_source

_OWN = "/{dataset}"


class DatasetSources:
    def __init__(self, sources: Sequence[str | Path]) -> None:
        self._given = [str(source).rstrip("/") or "/" for source in sources]
        self.of_all = ImageSources(source.removesuffix(_OWN) for source in self._given)

    def of(self, dataset: str) -> ImageSources:
        """A folder that is not there yet allows nothing."""
        own = (source.replace(_OWN, f"/{dataset}") for source in self._given)
        return ImageSources(source for source in own if is_source(source))
