"""Where releases are kept: in a build's folder, or on a server, as `Client.series`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import polars as pl

import natvocab
from natvocab.classes.reading import Classes, read_classes
from natvocab.classes.releases import Release, check_choice, check_name, freeze, freeze_classes, read_release
from natvocab.errors import InputError
from natvocab.releases import SERIES, add_to_series, diff, read_series
from natvocab.result.casts import with_entity_parents
from natvocab.settings import DEFAULT_ALPHA


class Series(Protocol):
    """The releases of one dataset or build, which share their class numbers."""

    def every(self) -> list[Release]: ...

    def get(self, name: str) -> Release: ...

    def create(
        self,
        name: str,
        size: int | None = None,
        alpha: float = DEFAULT_ALPHA,
        *,
        classes: Classes | None = None,
    ) -> Release:
        """Freeze `classes`, or the best of a `size`, or else the result's own list or full vocabulary."""
        ...

    def find(self, given: str) -> Release:
        """A release's file, or else its name in the series."""
        return read_release(Path(given)) if given.endswith(".json") else self.get(given)

    def diff(self, old: str, new: str) -> pl.DataFrame:
        return diff(self.find(old), self.find(new))

    def save(self, name: str, folder: str | Path) -> Path:
        """Write a release as NAME.json."""
        return add_to_series(Path(folder), self.get(name))


@dataclass(frozen=True)
class FolderSeries(Series):
    """`releases` is for a series that several builds share."""

    build: Path
    releases: Path | None = None

    @property
    def _folder(self) -> Path:
        return self.releases or self.build / SERIES

    def every(self) -> list[Release]:
        if not self.build.is_dir():
            raise InputError(
                f"{self.build} is no folder.\nGive the folder that `natvocab build --out` wrote."
            )
        return read_series(self._folder)

    def get(self, name: str) -> Release:
        check_name(name)
        if not (path := self._folder / f"{name}.json").exists():
            raise InputError(
                f"{self._folder} has no release {name}.\nGive one of its names, or a release's file."
            )
        return read_release(path)

    def create(
        self,
        name: str,
        size: int | None = None,
        alpha: float = DEFAULT_ALPHA,
        *,
        classes: Classes | None = None,
    ) -> Release:
        check_choice(size, classes is not None)
        result = natvocab.load(self.build)
        if classes is not None:
            result = result.with_classes(read_classes(classes, result.ontology))
        if result.classes and size is None:
            counts = with_entity_parents(result.class_counts)
            release = freeze_classes(result.classes, counts, name, earlier=self.every())
        else:
            release = freeze(result.vocabulary, name, earlier=self.every(), size=size, alpha=alpha)
        add_to_series(self._folder, release)
        return release
