"""Where releases are kept: in a build's folder, or on a server, as `rpc.client.series.ServerSeries`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import natvocab
from natvocab.errors import InputError
from natvocab.releases import SERIES, Release, add_to_series, check_name, freeze, read_release, read_series
from natvocab.settings import DEFAULT_ALPHA


class Series(Protocol):
    def every(self) -> list[Release]: ...

    def get(self, name: str) -> Release: ...

    def create(self, name: str, size: int | None = None, alpha: float = DEFAULT_ALPHA) -> Release: ...


@dataclass(frozen=True)
class FolderSeries:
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

    def create(self, name: str, size: int | None = None, alpha: float = DEFAULT_ALPHA) -> Release:
        release = freeze(
            natvocab.load(self.build).vocabulary, name, earlier=self.every(), size=size, alpha=alpha
        )
        add_to_series(self._folder, release)
        return release


def find_release(given: str | None, series: Series) -> Release | None:
    return None if given is None else release_named(given, series)


def release_named(given: str, series: Series) -> Release:
    """A release's file, or else its name in the series."""
    return read_release(Path(given)) if given.endswith(".json") else series.get(given)
