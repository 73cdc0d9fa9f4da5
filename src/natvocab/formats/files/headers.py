"""Which header is which column."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from natvocab.errors import InputError
from natvocab.formats.files.usual_headers import USUAL, plain, usual_place
from natvocab.formats.table import Table
from natvocab.marks import COUNT
from natvocab.submissions.rules import VERDICT_COLUMNS

HEAD_ROWS = 30  # the header is one of a table's first rows
_HEADERS_SHOWN = 30

# The headers that give a platform's table away.
_PLATFORMS = (
    ("Zooniverse", ("classification_id", "subject_ids", "annotations")),
    ("VIA", ("filename", "region_shape_attributes", "region_attributes")),
    ("Label Studio", ("annotation_id", "annotator", "lead_time")),
    ("MTurk", ("HITId", "WorkerId")),
    ("ManyNames", ("vg_object_id", "responses")),
    ("ManyNames", ("vg_image_id", "responses")),
)


@dataclass(frozen=True)
class Wanted:
    """The columns that a caller looks for. `renamed` is None where `--column` is not on offer.

    With `short_rows`, a row may leave off its last cells, as one that was typed in an editor does.
    """

    required: Sequence[str]
    optional: Sequence[str]
    renamed: Mapping[str, str] | None = None
    short_rows: bool = False

    def header_of(self, column: str) -> str:
        return (self.renamed or {}).get(column, column)

    @cached_property
    def _keys(self) -> set[str]:
        of_lists = () if self.renamed is None else (COUNT,)
        return {_key(self.header_of(column)) for column in (*self.required, *self.optional, *of_lists)}

    def header_score(self, cells: Sequence[str]) -> tuple[int, int]:
        """How much a row looks like the header: by its known words, or else by its number of cells."""
        bare = [cell.strip(' "') for cell in cells]
        keys = {*map(_key, bare)}
        if self.renamed is not None:
            keys |= {_key(USUAL[key]) for key in map(plain, bare) if key in USUAL}
        known = len(self._keys if self.platform_of(bare) else self._keys & keys)
        # One known word may be a title or an answer, unless it heads a list of names.
        is_list = self.renamed is not None and [*map(_key, bare)] == [_key(self.header_of("text"))]
        return (known, 0) if known > 1 or is_list else (0, sum(map(bool, cells)))

    def platform_of(self, headers: Iterable[str]) -> str | None:
        """The platform that wrote these headers, if the caller reads marks and they are not points.csv's."""
        keys = {_key(header).removeprefix("#") for header in headers}
        if self.renamed is None or keys >= {"image", "text", "x", "y"}:
            return None
        return next((name for name, telling in _PLATFORMS if keys.issuperset(map(_key, telling))), None)

    def locate(self, table: Table, source: str) -> dict[str, int]:
        """The position of each column that is there: by its exact header, a loose one, or another tool's."""
        headers, renamed = table.headers, self.renamed or {}
        keys = [_key(header) for header in headers]
        found: dict[str, int] = {}
        for column in dict.fromkeys((*renamed, *self.required, *self.optional)):
            header = self.header_of(column)
            key = _key(header)
            places = [place for place, each in enumerate(headers) if each.strip() == header.strip()]
            places = places or [place for place, each in enumerate(keys) if each == key]
            if column not in renamed:
                places = [place for place in places if place not in found.values()]
            if len(places) > 1:
                raise InputError(
                    f"{source}: columns {places[0] + 1} and {places[1] + 1} are both headed {header!r}. "
                    "Rename or remove one."
                )
            if places:
                found[column] = places[0]
            elif column in renamed:
                raise self.missing(column, headers, source)
        takes_usual = self.renamed is not None and not is_our_output(headers)
        for column in dict.fromkeys((*self.required, *self.optional)):
            if column in found:
                continue
            if takes_usual and (place := usual_place(column, table, found.values(), source)) is not None:
                found[column] = place
            elif column in self.required:
                raise self.missing(column, headers, source)
        return found

    def missing(self, column: str, headers: Sequence[str], source: str) -> InputError:
        named = [header.strip() for header in headers if header.strip()]
        listed = ", ".join(repr(header[:40]) for header in named[:_HEADERS_SHOWN]) or "empty"
        more = f" and {len(named) - _HEADERS_SHOWN} more" if len(named) > _HEADERS_SHOWN else ""
        fix = (
            f"The file needs the headers {', '.join(self.required)}."
            if self.renamed is None
            else f"Add it, or say which header holds it with --column {column}=HEADER."
        )
        header = self.header_of(column)
        return InputError(
            f"{source}: the column {header!r} is missing. The headers are {listed}{more}. {fix}"
        )


def is_our_output(headers: Sequence[str]) -> bool:
    return set(VERDICT_COLUMNS) <= set(headers)


def _key(header: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]", "", header).casefold()
