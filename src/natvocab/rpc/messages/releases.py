"""Releases to and from messages."""

import msgspec

from natvocab.classes.releases import Release
from natvocab.rpc.messages.records import Record
from natvocab.rpc.messages.tables import as_fields
from natvocab.v1 import releases_pb2 as pb


def encode_release(release: Release) -> pb.Release:
    classes = as_fields(release.table, pb.ReleasedClass)
    return pb.Release(
        name=release.name, created_time=release.created_time, alpha=release.alpha, classes=classes
    )


def decode_release(record: Record) -> Release:
    """A message has an empty string where a class has None."""
    classes = [{name: value for name, value in one.items() if value != ""} for one in record.classes]
    return msgspec.convert(record | {"classes": classes}, Release)


def summarize(release: Release) -> pb.ReleaseSummary:
    return pb.ReleaseSummary(
        name=release.name,
        created_time=release.created_time,
        alpha=release.alpha,
        classes=len(release.classes),
        points=release.points,
    )
