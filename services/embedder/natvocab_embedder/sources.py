"""Where each dataset's images may be. A source that ends in /{dataset} gives each a part of its own."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from natvocab.vision.sources import ImageSources, is_source

_OWN = "/{dataset}"
_NOT_GRANTED = (
    "It is outside the dataset's sources. Grant its folder, host or bucket with `natvocab images add`, "
    "and allow that with the embedder's --images."
)


class DatasetSources:
    """All datasets share the other sources. When `secured`, those only bound what can be granted."""

    def __init__(self, sources: Sequence[str | Path], *, secured: bool = False) -> None:
        self._given, self._secured = [str(source).rstrip("/") or "/" for source in sources], secured
        self.of_all = ImageSources(source.removesuffix(_OWN) for source in self._given)

    def of(self, dataset: str, granted: Iterable[str] = ()) -> ImageSources:
        """A folder that is not there yet allows nothing."""
        given = (source for source in self._given if _OWN in source or not self._secured)
        own = filter(is_source, (source.replace(_OWN, f"/{dataset}") for source in given))
        sources = ImageSources(own, refusal=_NOT_GRANTED) if self._secured else ImageSources(own)
        sources.allow(ImageSources(one for one in granted if is_source(one)), within=self.of_all)
        return sources
