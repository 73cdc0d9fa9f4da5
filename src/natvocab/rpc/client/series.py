"""A server's series of releases."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from natvocab.classes.reading import Classes
from natvocab.classes.releases import Release
from natvocab.rpc.messages.releases import decode_release
from natvocab.series import Series
from natvocab.settings import DEFAULT_ALPHA

if TYPE_CHECKING:
    from natvocab.rpc.client import Client


@dataclass(frozen=True)
class ServerSeries(Series):
    client: "Client"

    def every(self) -> list[Release]:
        return [self.get(one.name) for one in self.client.items("ListReleases")]

    def get(self, name: str) -> Release:
        return decode_release(self.client.call("GetRelease", name=name).release)

    def create(
        self,
        name: str,
        size: int | None = None,
        alpha: float = DEFAULT_ALPHA,
        *,
        classes: Classes | None = None,
    ) -> Release:
        """Of what is computed now, so call `Client.wait` first."""
        return decode_release(self.client.call("CreateRelease", name=name, size=size, alpha=alpha).release)
