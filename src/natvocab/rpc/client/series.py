"""A server's series of releases."""

from dataclasses import dataclass

from natvocab.releases import Release
from natvocab.rpc.client import Client
from natvocab.rpc.messages.releases import decode_release
from natvocab.settings import DEFAULT_ALPHA
from natvocab.v1 import releases_pb2 as pb


@dataclass(frozen=True)
class ServerSeries:
    client: Client

    def every(self) -> list[Release]:
        pages = self.client.pages(self.client.releases.ListReleases, pb.ListReleasesRequest())
        return [self.get(one.name) for page in pages for one in page.releases]

    def get(self, name: str) -> Release:
        request = pb.GetReleaseRequest(name=name)
        return decode_release(self.client.ask(self.client.releases.GetRelease, request).release)

    def create(self, name: str, size: int | None = None, alpha: float = DEFAULT_ALPHA) -> Release:
        """Of what is computed now, so call `Client.wait` first."""
        request = pb.CreateReleaseRequest(name=name, size=size, alpha=alpha)
        return decode_release(self.client.ask(self.client.releases.CreateRelease, request).release)
