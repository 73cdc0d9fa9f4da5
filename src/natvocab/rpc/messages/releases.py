"""Releases to and from messages."""

from natvocab.releases import Release, ReleasedClass
from natvocab.rpc.messages.tables import as_fields
from natvocab.v1 import releases_pb2 as pb


def encode_release(release: Release) -> pb.Release:
    classes = as_fields(release.table, pb.ReleasedClass)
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
