"""The marks and answers that a build wrote, read back as they are."""

from pathlib import Path

import polars as pl

from natvocab.disambiguate import Reason
from natvocab.errors import InputError
from natvocab.formats import ADDED_COLUMNS, unguarded
from natvocab.marks import MARK_SCHEMA
from natvocab.ontology import Ontology
from natvocab.result.codes import object_numbers


def read_points(path: Path, ontology: Ontology) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The marks of a points.csv, and a final verdict for each."""
    try:
        points = pl.read_csv(path, infer_schema=False, glob=False)
        headers = unguarded(pl.Series(points.columns))
        # Renamed, since Polars would read a header like ^a$ as a pattern.
        columns = (unguarded(column.alias("cells")) for column in points)
        points = pl.DataFrame(dict(zip(headers, columns, strict=True)))
        points = points.with_columns(pl.col("text", "phrase").fill_null(""))
        if points["image"].rle().len() > points["image"].n_unique():  # sorted another way in a spreadsheet
            points = points.sort("image", maintain_order=True)
        marks = points.select(
            *(
                (pl.col(name) if name in points else pl.lit(None).alias(name)).cast(kind)
                for name, kind in MARK_SCHEMA.items()
            ),
            *(points[name] for name in points.columns if name not in (*MARK_SCHEMA, *ADDED_COLUMNS)),
        )
        verdicts = points.select(
            "phrase",
            "entity",
            pl.col("confidence").cast(pl.Float64),
            pl.col("reason").cast(pl.Enum(reason.label for reason in Reason)).to_physical(),
            object=object_numbers(marks),
            vertex=pl.lit(0, pl.Int64),
            follows=False,
        )
    except (OSError, pl.exceptions.PolarsError) as error:
        raise _unusable(path, str(error).partition("\n")[0]) from None
    if any(
        points[name].has_nulls() for name in ("id", "image", "annotator", "object", "confidence", "reason")
    ):
        raise _unusable(path, "a cell that every point has is empty")
    if (ontology.rows(points["entity"].drop_nulls().unique()) < 0).any():
        raise _unusable(path, "it has an entity that the ontology lacks")
    return marks, verdicts


def _unusable(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is not as natvocab wrote it: {cause}.\nRun `natvocab build` again.")
