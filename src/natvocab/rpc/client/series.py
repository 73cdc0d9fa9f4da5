"""A server's series of releases."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from natvocab.classes.reading import Classes, read_classes
from natvocab.classes.releases import Release
from natvocab.rpc.messages.classes import encode_classes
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
        listed = None if classes is None else encode_classes(read_classes(classes))
        made = self.client.call("CreateRelease", name=name, size=size, alpha=alpha, classes=listed)
        return decode_release(made.release)
