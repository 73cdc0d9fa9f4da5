"""Names alone, row for row: the one call for a list or a Series of strings."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from natvocab.classes.model import CAST_SCHEMA
from natvocab.classes.reading import Classes
from natvocab.embedded import build
from natvocab.errors import InputError
from natvocab.formats import Source
from natvocab.formats.files.frames import cell_text
from natvocab.formats.files.text import taking_encoding
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import base_of
from natvocab.settings import MAX_TEXT_LENGTH

_COLUMNS = ("text", "entity", "name", "wordnet", "status", "confidence")


@taking_encoding
def map_names(
    names: Iterable[object],
    classes: Classes | None = None,
    *,
    language: str | None = None,
    ontology: Source | Ontology | None = None,
    overrides: Source | None = None,
    encoding: str | None = None,
) -> Any:
    """A row for each name, in the order given, with what `build` gives it as part of a list.

    A pandas Series gives a pandas frame with its index, and anything else a Polars frame.
    """
    texts = _as_texts(names)
    if len(long := (texts.str.len_chars() > MAX_TEXT_LENGTH).arg_true()):
        raise InputError(f"names[{long[0]}] has over {MAX_TEXT_LENGTH:,} characters.\nShorten it.")
    # The count keeps a row without text from being passed over as blank.
    distinct = pl.concat([pl.Series("text", [""]), texts]).unique().drop_nulls().sort().to_frame()
    result = build(
        distinct.with_columns(count=1),
        classes=classes,
        language=language,
        ontology=ontology,
        overrides=overrides,
    )
    # Each row has the caller's own word already, so `name` says what that was read as.
    known, points = base_of(result.ontology), result.points
    points = points.with_columns(known.column("name", known.rows(points["entity"])).fill_null(points["name"]))
    found = points.select(name for name in (*_COLUMNS, *CAST_SCHEMA) if name in points)
    table = texts.fill_null("").to_frame().join(found, on="text", how="left", maintain_order="left")
    table = table.with_columns(texts)
    return table.to_pandas().set_axis(names.index) if _is_pandas(names) else table  # type: ignore[attr-defined]


def _as_texts(names: Any) -> pl.Series:
    if isinstance(names, str | bytes) or not isinstance(names, Iterable) or hasattr(names, "columns"):
        raise InputError(f"`names` is a {type(names).__name__}.\nGive a list or a Series of strings.")
    if isinstance(names, pl.Series) and not names.dtype.is_float():
        return names.cast(pl.String).alias("text")
    cells: Any = names
    if _is_pandas(cells):
        cells = cells.astype(object).to_numpy(na_value=None, copy=True)
    try:
        return pl.Series("text", [cell_text(cell) for cell in cells], pl.String)
    except UnicodeError:
        raise InputError("`names` has a string that is not valid Unicode.\nDecode it again.") from None


def _is_pandas(names: object) -> bool:
    return hasattr(names, "iloc")
