"""Class lists to and from messages."""

import polars as pl

from natvocab.classes.files import Entry, Listing
from natvocab.classes.model import ROW_SCHEMA, ClassList
from natvocab.classes.reading import checked
from natvocab.errors import InputError
from natvocab.ontology import Ontology
from natvocab.rpc.messages.tables import as_fields
from natvocab.v1 import common_pb2 as pb


def encode_classes(classes: ClassList) -> pb.ClassList:
    rows = as_fields(classes.rows, pb.ClassRow)
    return pb.ClassList(rows=rows, may_renumber=not classes.has_own_numbers, by_tree=classes.by_tree)


def decode_classes(message: pb.ClassList) -> ClassList:
    """For a list that was checked before it was encoded."""
    rows = [
        (row.number, row.name, row.entity or None, row.parent or None, list(row.synonyms))
        for row in message.rows
    ]
    return ClassList(pl.DataFrame(rows, ROW_SCHEMA, orient="row"), not message.may_renumber, message.by_tree)


def checked_classes(message: pb.ClassList, ontology: Ontology) -> ClassList:
    """For a list from any caller, by the rules for a file."""
    entries = [
        Entry(
            f"row {place}",
            row.name.strip() or None,
            row.entity.strip() or None,
            row.parent.strip() or None,
            number=str(row.number) if row.HasField("number") else None,
            synonyms=tuple(row.synonyms),
        )
        for place, row in enumerate(message.rows, 1)
    ]
    classes = checked(Listing("The class list", entries, by_tree=message.by_tree), ontology)
    entities = classes.rows["entity"]
    if classes.by_tree and not entities.drop_nulls().n_unique() == len(entities) == len(classes):
        raise InputError(
            "With by_tree, each class needs one entity of its own.\nGive those, or leave by_tree out."
        )
    return ClassList(classes.rows, classes.has_own_numbers and not message.may_renumber, classes.by_tree)
