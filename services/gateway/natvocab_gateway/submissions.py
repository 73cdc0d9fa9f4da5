"""A platform's work as submissions: the marks that `build --skip-bad` reads from its export."""

from collections import Counter
from dataclasses import dataclass, field

from natvocab.formats.platforms.texts import chosen_fields
from natvocab.formats.platforms.work import Export, Work
from natvocab.formats.tables.annotators import beside_others, is_personal
from natvocab.formats.tables.rules import breaches, content_rules
from natvocab.formats.tables.shapes import marks_table
from natvocab.rpc.client import Client
from natvocab.rpc.messages.submissions import OWN_SCHEMA
from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab_gateway.connections import Connection

_AFTER_ANY_FILE = 2**62


@dataclass
class Converted:
    submissions: list[Submission] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)


def full_key(connection: Connection, key: str) -> str:
    """A platform's ids are unique only on one server."""
    return f"{connection.name}/{key}"


def take_over(export: Export, client: Client) -> None:
    """Withdraw what `send` stored of this work from a file, and let no later file bring it in again."""
    client.delete(
        Deletion(key=work.identity, version=_AFTER_ANY_FILE)
        for work in export.works
        if work.key and work.identity
    )


def convert(export: Export, connection: Connection, client: Client) -> Converted:
    """Names become pseudonyms, and the work of whoever was erased is left out."""
    if not export.works:
        return Converted([], +export.left_out)
    marked = marks_table(export, chosen_fields(export.fields, connection.text_fields, connection.name))
    given = marked.marks["annotator"].fill_null(connection.name)
    names = {name: beside_others(export.platform, name) for name in given.unique()}
    marks = marked.marks.with_columns(given.replace(names))
    converted = Converted([], marked.left_out)
    broken = set(breaches(marks, content_rules())["index"])
    identities = client.identify(marks["annotator"].unique())
    keys = [_key(connection, work) for work in export.works]
    erased_keys = client.erased_keys([key for key in keys if key])

    submissions: dict[int, Submission] = {}
    for index, (owner, row) in enumerate(zip(marked.owners, marks.iter_rows(named=True), strict=True)):
        image, name = row.pop("image"), row.pop("annotator")
        if identities[name].erased or keys[owner] in erased_keys:
            converted.left_out["marks by people who were erased"] += 1
        elif index in broken:
            converted.left_out["marks with no image or too long a text"] += 1
        else:
            if owner not in submissions:
                submissions[owner] = Submission(
                    key=keys[owner],
                    version=export.works[owner].version,
                    image=image,
                    annotator=identities[name].pseudonym if is_personal(name) else name,
                )
            own = {column: row.pop(column) for column in OWN_SCHEMA}
            attributes = {column: value for column, value in row.items() if value}
            submissions[owner].marks.append(Mark(**own, attributes=attributes))
    converted.submissions += submissions.values()
    return converted


def _key(connection: Connection, work: Work) -> str:
    """What is never pulled or deleted needs no key of the connection's, and shares one with the exports."""
    return full_key(connection, work.key) if work.key else work.identity or ""
