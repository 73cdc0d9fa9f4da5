"""Releases to and from messages, and a server's series of them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from natvocab.releases import Release, ReleasedClass
from natvocab.rpc.messages.tables import as_messages
from natvocab.settings import DEFAULT_ALPHA
from natvocab.v1 import releases_pb2 as pb

if TYPE_CHECKING:
    from natvocab.rpc.client import Client


@dataclass(frozen=True)
class ServerSeries:
    client: "Client"

    def every(self) -> list[Release]:
        listed = self.client.ask(self.client.releases.ListReleases, pb.ListReleasesRequest())
        return [self.get(one.name) for one in listed.releases]

    def get(self, name: str) -> Release:
        request = pb.GetReleaseRequest(name=name)
        return decode_release(self.client.ask(self.client.releases.GetRelease, request).release)

    def create(self, name: str, size: int | None = None, alpha: float = DEFAULT_ALPHA) -> Release:
        """Of what is computed now, so call `Client.wait` first."""
        request = pb.CreateReleaseRequest(name=name, size=size, alpha=alpha)
        return decode_release(self.client.ask(self.client.releases.CreateRelease, request).release)


def encode_release(release: Release) -> pb.Release:
    classes = as_messages(release.table, pb.ReleasedClass)
    return pb.Release(
        name=release.name, created_time=release.created_time, alpha=release.alpha, classes=classes
    )


def decode_release(message: pb.Release) -> Release:
    return Release(
        name=message.name,
        created_time=message.created_time,
        alpha=message.alpha if message.HasField("alpha") else None,
        classes=[
            ReleasedClass(
                one.number,
                one.entity,
                one.name,
                one.parent or None,
                one.points,
                one.wordnet or None,
                one.gloss or None,
            )
            for one in message.classes
        ],
    )


def summarize(release: Release) -> pb.ReleaseSummary:
    return pb.ReleaseSummary(
        name=release.name,
        created_time=release.created_time,
        alpha=release.alpha,
        classes=len(release.classes),
        points=release.points,
    )
