"""Where a command finds and keeps releases: in a build's folder, or on a server."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from natvocab import embedded
from natvocab.errors import InputError
from natvocab.releases import SERIES, Release, add_to_series, check_name, freeze, read_release, read_series

if TYPE_CHECKING:
    from natvocab.rpc.client import Client


@dataclass(frozen=True)
class FolderSeries:
    """`releases` is for a series that several builds share."""

    build: Path
    releases: Path | None = None

    @property
    def _folder(self) -> Path:
        return self.releases or self.build / SERIES

    def every(self) -> list[Release]:
        return read_series(self._folder)

    def get(self, name: str) -> Release:
        check_name(name)
        if not (path := self._folder / f"{name}.json").exists():
            raise InputError(
                f"{self._folder} has no release {name}.\nGive one of its names, or a release's file."
            )
        return read_release(path)

    def create(self, name: str, size: int | None, alpha: float) -> Release:
        release = freeze(
            embedded.load(self.build).vocabulary, name, earlier=self.every(), size=size, alpha=alpha
        )
        add_to_series(self._folder, release)
        return release


@dataclass(frozen=True)
class ServerSeries:
    """Its imports wait until they are needed, since a build must not load gRPC."""

    client: "Client"

    def every(self) -> list[Release]:
        from natvocab.v1.releases_pb2 import ListReleasesRequest

        listed = self.client.ask(self.client.releases.ListReleases, ListReleasesRequest())
        return [self.get(one.name) for one in listed.releases]

    def get(self, name: str) -> Release:
        from natvocab.rpc.releases import decode_release
        from natvocab.v1.releases_pb2 import GetReleaseRequest

        return decode_release(
            self.client.ask(self.client.releases.GetRelease, GetReleaseRequest(name=name)).release
        )

    def create(self, name: str, size: int | None, alpha: float) -> Release:
        from natvocab.cli.backlog import fail_if_parked, wait_for
        from natvocab.rpc.releases import decode_release
        from natvocab.v1.releases_pb2 import CreateReleaseRequest

        fail_if_parked(wait_for(self.client, self.client.status().position, None))
        request = CreateReleaseRequest(name=name, size=size, alpha=alpha)
        return decode_release(self.client.ask(self.client.releases.CreateRelease, request).release)


Series = FolderSeries | ServerSeries


def find_release(given: str | None, series: Series) -> Release | None:
    return None if given is None else release_named(given, series)


def release_named(given: str, series: Series) -> Release:
    """A release's file, or else its name in the series."""
    return read_release(Path(given)) if given.endswith(".json") else series.get(given)
