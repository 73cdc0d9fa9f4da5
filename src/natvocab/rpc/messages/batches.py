"""A batch's marks and readings, as they pass from one stateless service to the next."""

from dataclasses import fields

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.errors import InputError
from natvocab.marks import MARK_SCHEMA, STAGE_ATTRIBUTES, Marks, arrays_of
from natvocab.normalize.readings import NO_ENTITY, Candidates, Readings
from natvocab.ontology import Ontology
from natvocab.rpc.messages.tables import decode_table, encode_table
from natvocab.v1.common_pb2 import Table

# The columns that the stages look at.
STAGE_SCHEMA = pl.Schema(
    {name: kind for name, kind in MARK_SCHEMA.items() if name not in ("image_uri", "flag", "reference")}
    | dict.fromkeys(STAGE_ATTRIBUTES, pl.String())
)

_STRINGS = [field.name for field in fields(Readings) if field.name != "candidates"]


def decode_marks(table: Table) -> pl.DataFrame:
    ordered = decode_table(table, STAGE_SCHEMA)
    if any(ordered[name].has_nulls() for name in ("image", "annotator", "text")):
        raise InputError("A mark has no image, annotator or text. Send the marks as ReadBatch gives them.")
    return ordered


def encode_readings(readings: Readings, of_marks: Ints) -> Table:
    """One row, with a list for each of the arrays, which differ in length."""
    columns = [pl.Series(name, getattr(readings, name), pl.String) for name in _STRINGS]
    columns += [
        pl.Series(f"candidates.{name}", array) for name, array in readings.candidates._asdict().items()
    ]
    columns.append(pl.Series("of_marks", of_marks))
    return encode_table(pl.DataFrame([pl.Series(column.name, [column]) for column in columns]))


def decode_batch(marks: Table, readings: Table, ontology: Ontology) -> tuple[Marks, Readings]:
    ordered, lists = decode_marks(marks), decode_table(readings)
    try:
        of_marks = lists["of_marks"][0].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)
        arrays = {name: lists[f"candidates.{name}"][0].to_numpy(writable=True) for name in Candidates._fields}
        strings = {name: lists[name][0].to_list() for name in _STRINGS}
    except (pl.exceptions.PolarsError, IndexError, AttributeError):
        raise _not_their_readings() from None
    candidates = Candidates(**arrays)
    # Kernels do not check bounds, so readings of other marks or of another ontology could crash the process.
    is_known = (candidates.entity >= NO_ENTITY) & (candidates.entity < len(ontology.entities))
    are_all_used = np.array_equal(np.unique(of_marks), np.arange(len(candidates.starts) - 1))
    if len(of_marks) != len(ordered) or not are_all_used or not is_known.all():
        raise _not_their_readings()
    return arrays_of(ordered, of_marks), Readings(**strings, candidates=candidates)


def encode_objects(objects: Ints) -> Table:
    return encode_table(pl.DataFrame({"object": objects}))


def decode_objects(table: Table, marks: Marks) -> Ints:
    objects: Ints = (
        decode_table(table, {"object": pl.Int32()})["object"].fill_null(-1).to_numpy(writable=True)
    )
    sizes = np.diff(marks.image_starts)
    if len(objects) != sizes.sum() or ((objects < 0) | (objects >= np.repeat(sizes, sizes))).any():
        raise InputError("The objects are not those of these marks. Send what ClusterBatch gave for them.")
    return objects


def _not_their_readings() -> InputError:
    return InputError(
        "The readings are not those of these marks and recipe. Send what NormalizeBatch gave for them."
    )
