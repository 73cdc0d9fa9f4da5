"""Releases to and from messages."""

import msgspec

from natvocab.classes.releases import Release
from natvocab.rpc.messages.classes import encode_classes
from natvocab.rpc.messages.records import Record
from natvocab.rpc.messages.tables import as_fields
from natvocab.v1 import releases_pb2 as pb


def encode_release(release: Release) -> pb.Release:
    classes = as_fields(release.table, pb.ReleasedClass)
    rows = encode_classes(release.class_list).rows if release.rows else None
    return pb.Release(
        name=release.name, created_time=release.created_time, alpha=release.alpha, classes=classes, rows=rows
    )


def decode_release(record: Record) -> Release:
    """A message has an empty string where a class has None."""
    classes, rows = (
        [{name: value for name, value in one.items() if value != ""} for one in listed]
        for listed in (record.classes, record.rows)
    )
    fields = {name: record[name] for name in ("name", "created_time", "alpha")} | {"classes": classes}
    return msgspec.convert(fields | ({"format": 2, "rows": rows} if rows else {}), Release)


def summarize(release: Release) -> pb.ReleaseSummary:
    return pb.ReleaseSummary(
        name=release.name,
        created_time=release.created_time,
        alpha=release.alpha,
        classes=len(release.classes),
        points=release.points,
    )
