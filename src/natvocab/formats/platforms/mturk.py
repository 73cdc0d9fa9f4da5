"""MTurk's batch results: a row an assignment, which is one worker's answers about one image."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import polars as pl

from natvocab.errors import InputError
from natvocab.formats.platforms.crowd_elements import (
    MASKS,
    SHAPE_LISTS,
    Form,
    Size,
    decode_drawn,
    plain_boxes,
    read_form,
    shapes_of,
)
from natvocab.formats.platforms.texts import listed
from natvocab.formats.platforms.work import Boxes, Export, Work
from natvocab.formats.sheet import Sheet, as_text
from natvocab.submissions.addresses import is_picture, is_url, without_secrets

MTURK = "MTurk"

_REJECTED = "rejected assignments"
# A later download can only show an assignment further on: a rejection can be overturned, and an approval not.
# They are a millisecond apart, since versions are compared to that.
_SUBMITTED_AT, _REJECTED_AT, _APPROVED_AT = 1_000, 2_000, 3_000
_SHAPES = r'^\s*\[\s*\{[^\[\]]*"(left|x|vertices)"\s*:'
_LIST = re.compile(rf"(?i)\.({'|'.join(SHAPE_LISTS)})$")
_FORMS = "taskanswers"  # a whole form's answers in one cell
_FIELDS_KEPT = 20

_decode_forms = msgspec.json.Decoder(list[Form] | Form).decode


class _Batch:
    """Columns by their headers. Those that users do not name go by a key in lower case."""

    def __init__(self, sheet: Sheet, renamed: Mapping[str, str], source: str) -> None:
        self.columns = {
            header.strip(): as_text(column)
            for header, column in zip(sheet.headers, sheet.columns, strict=True)
        }
        self._headers = {_key(header): header for header in self.columns}
        self._renamed, self._source, self._length = renamed, source, len(sheet.rows)
        self.answers = [header for header in self.columns if header.lower().startswith("answer.")]

    def __getitem__(self, key: str) -> pl.Series:
        if key in self._headers:
            return self.columns[self._headers[key]].str.strip_chars().replace("", None)
        return pl.repeat(None, self._length, dtype=pl.String, eager=True)

    def header(self, key: str) -> str | None:
        return self._headers.get(key)

    def versions(self) -> pl.Series:
        """A requester's own `Reject` counts before it is uploaded too."""
        status = self["assignmentstatus"].str.to_lowercase()
        return pl.select(
            pl.when(status == "approved")
            .then(_APPROVED_AT)
            .when((status == "rejected") | self["reject"].is_not_null())
            .then(_REJECTED_AT)
            .otherwise(_SUBMITTED_AT)
        ).to_series()

    def image_header(self) -> str:
        inputs = [header for header in self.columns if header.lower().startswith("input.")]
        if given := self._renamed.get("image"):
            found = [header for header in self.columns if _key(header) == _key(given)]
        else:
            firsts = {header: self.columns[header].drop_nulls().head(1).to_list() for header in inputs}
            found = [header for header in inputs if any(map(is_picture, firsts[header]))]
            found = found or [header for header in inputs if any(map(is_url, firsts[header]))] or inputs
        if len(found) != 1:
            raise InputError(
                f"{self._source}: this is an MTurk batch, but its image could be in any of "
                f"{listed(found or inputs or self.columns)}. Say which with --column image=HEADER."
            )
        return found[0]


def read_batch(sheet: Sheet, renamed: Mapping[str, str], source: str) -> Export | Sheet:
    """`renamed` is what the user gave as --column."""
    batch = _Batch(sheet, renamed, source)
    forms = [
        header
        for header in batch.answers
        if header.lower().endswith(_FORMS)
        and batch.columns[header].str.contains("inputImageProp|" + "|".join(SHAPE_LISTS)).any()
    ]
    lists = [
        header
        for header in batch.answers
        if _LIST.search(header)
        or (header not in forms and batch.columns[header].head(1000).str.contains(_SHAPES).any())
    ]
    if forms or lists:
        export = _read_shapes(batch, forms, lists, sheet.rows)
        export.unreadable += sheet.unreadable
        return export
    if "text" not in renamed and any(header.endswith("pngImageData") for header in batch.answers):
        raise InputError(f"{source}: this MTurk batch has only {MASKS}. Convert them to COCO.")
    sheet = _with_forms_spread(sheet, renamed)
    return _as_table(_Batch(sheet, renamed, source), sheet, renamed)


def _read_shapes(batch: _Batch, forms: Sequence[str], lists: Sequence[str], rows: pl.Series) -> Export:
    # A worker who could not choose a label typed one, as in the forms from before Crowd HTML Elements.
    export = Export(MTURK, has_fixed_labels=bool(forms) or any(map(_LIST.search, lists)))
    sides = [
        next((one for one in batch.answers if one.lower().endswith(f"inputimageproperties.{side}")), "")
        for side in ("width", "height")
    ]
    typed = [
        one for one in batch.answers if one not in (*forms, *lists) and "inputimageprop" not in one.lower()
    ]
    typed = typed[:_FIELDS_KEPT]
    fields = [one.partition(".")[2] for one in typed]
    are_outlines = [one.lower().endswith("polygons") for one in lists]

    def add(record: tuple[Any, ...]) -> None:
        image, worker, assignment, version, width, height, *cells = record
        shapes, size = [], Size(width, height)
        boxes: tuple[Boxes, ...] = ()
        for cell, is_outline in zip(cells, are_outlines, strict=False):
            if cell and cell != "{}":  # which is how MTurk writes an empty answer
                if not fields and (plain := plain_boxes(cell)):
                    boxes += (plain,)
                else:
                    shapes += shapes_of(decode_drawn(cell), export.left_out, are_outlines=is_outline)
        for cell in filter(None, cells[len(lists) : len(lists) + len(forms)]) if forms else ():
            answered = _decode_forms(cell)
            for form in answered if isinstance(answered, list) else [answered]:
                drawn, stated = read_form(form, export.left_out)
                shapes, size = shapes + drawn, stated if stated.width else size
        if fields:
            texts = dict(zip(fields, cells[-len(fields) :], strict=True))
            for shape in shapes:
                export.add_attributes(shape, texts)
        if version == _REJECTED_AT:
            export.left_out[_REJECTED] += 1
            shapes, boxes = [], ()
        image = without_secrets(image or "")
        export.works.append(
            Work(
                image=image,
                uri=image,
                annotator=worker,
                width=size.width,
                height=size.height,
                shapes=shapes,
                boxes=boxes,
                identity=assignment and f"mturk/{assignment}",
                version=version if assignment else 0,
            )
        )

    columns = [
        batch[_key(batch.image_header())],
        batch["workerid"],
        batch["assignmentid"],
        batch.versions(),
        *(batch[_key(side) or "?"].cast(pl.Float64, strict=False) for side in sides),
        *(batch.columns[header] for header in (*lists, *forms, *typed)),
    ]
    export.add_each(zip(rows, zip(*(one.to_list() for one in columns), strict=True), strict=True), add)
    return export


def _with_forms_spread(sheet: Sheet, renamed: Mapping[str, str]) -> Sheet:
    """A column for each answer in `Answer.taskAnswers`, headed as in batches that have them apart."""
    keys = [_key(header) for header in sheet.headers]
    if (key := f"answer.{_FORMS}") not in keys or key in map(_key, renamed.values()):
        return sheet
    at = keys.index(key)
    forms = [_answers_in(cell) for cell in as_text(sheet.columns[at])]
    names = list(dict.fromkeys(name for form in forms for name in form))
    if not 0 < len(names) <= _FIELDS_KEPT:
        return sheet
    columns = [pl.Series([form.get(name) for form in forms], dtype=pl.String) for name in names]
    return replace(
        sheet,
        headers=[*sheet.headers[:at], *names, *sheet.headers[at + 1 :]],
        columns=[*sheet.columns[:at], *columns, *sheet.columns[at + 1 :]],
    )


def _answers_in(cell: str | None) -> dict[str, str]:
    try:
        return dict(_flattened("Answer", msgspec.json.decode(cell or "[]", type=list[object])[0]))
    except (msgspec.DecodeError, IndexError, RecursionError):
        return {f"Answer.{_FORMS}": cell} if cell and cell not in ("[]", "{}") else {}


def _flattened(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, one in value.items():
            yield from _flattened(f"{name}.{key}", one)
    elif value is not None:
        yield name, value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _as_table(batch: _Batch, sheet: Sheet, renamed: Mapping[str, str]) -> Sheet:
    """Answers with no shapes are a plain table, in which MTurk's headers stand for ours."""
    ours = {}
    if "annotator" not in renamed and not batch.header("annotator"):
        ours[batch.header("workerid")] = "annotator"
    if "image" not in renamed and not batch.header("image"):
        ours[batch.image_header()] = "image"
    if "text" not in renamed and not batch.header("text") and len(batch.answers) == 1:
        ours[batch.answers[0]] = "text"
    kept = batch.versions() != _REJECTED_AT
    left_out = f"left out {_REJECTED}: {len(kept) - kept.sum():,}."
    return replace(
        sheet,
        headers=[ours.get(header.strip(), header) for header in sheet.headers],
        columns=[column.filter(kept) for column in sheet.columns],
        rows=sheet.rows.filter(kept),
        notes=[*sheet.notes, f"read as {MTURK}.", *[left_out] * (not kept.all())],
    )


def _key(header: str) -> str:
    return re.sub(r"[\s_]", "", header.lower())
