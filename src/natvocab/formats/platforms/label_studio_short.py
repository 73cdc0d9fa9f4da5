"""Label Studio's JSON-MIN and CSV exports.

They list a control's shapes and a field's names apart, without the ids that join them. Order pairs them only
if one control drew everything and every shape has a name.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import polars as pl

from natvocab.errors import InputError
from natvocab.formats.platforms.label_studio import (
    Value,
    add_labels,
    list_by_annotator,
    new_export,
    shape_of,
    work_on,
)
from natvocab.formats.platforms.label_studio_images import image_keys
from natvocab.formats.platforms.texts import USUAL_FIELDS, listed
from natvocab.formats.platforms.work import WHOLE_IMAGE, Clicks, Export, Shape, records_of, version_or_zero
from natvocab.submissions.versions import label_studio_key

_IDENTIFYING = ("id", "annotator", "annotation_id", "created_at", "updated_at")
_BOOKKEEPING = (*_IDENTIFYING, "lead_time", "agreement")
# It knows less than the JSON export of the same moment, so it counts as this many microseconds older.
_HANDICAP = 2_000
_UNPAIRED = "names that this short export cannot pair with their shapes (export as JSON instead, which can)"
_SECOND_IMAGES = frozenset(("image1", "image2", "image_1", "image_2"))
_JSON_STARTS = ('["', "[{", '{"')

Item = Value | str
Labelling = list[tuple[str, Value]]  # each control's name, and its entry for one shape
_decode_items = msgspec.json.Decoder(list[Item] | Value, strict=False).decode
_decode_plain_row = msgspec.json.Decoder(dict[str, list[Item] | str | int | float | None]).decode
_decode_row = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def read_json_min(records: Iterable[tuple[int, msgspec.Raw]]) -> Export:
    reader = _Reader()

    def add(record: msgspec.Raw) -> None:
        cells = _json_cells(record)
        about = [cells.pop(name, None) for name in _BOOKKEEPING]
        reader.add(cells, about[: len(_IDENTIFYING)])

    reader.export.add_each(records, add)
    return reader.finished()


def read_csv(table: pl.DataFrame, rows: Iterable[int]) -> Export:
    names = [*_IDENTIFYING, *(name for name in table.columns if name not in _BOOKKEEPING)]
    reader, data = _Reader(), list(enumerate(names))[len(_IDENTIFYING) :]

    def add(row: tuple[str | None, ...]) -> None:
        cells: dict[str, Any] = {}
        for place, name in data:
            if cell := row[place]:
                cells[name] = _items(cell) if cell.startswith(_JSON_STARTS) else cell
        reader.add(cells, row[: len(_IDENTIFYING)])

    reader.export.add_each(records_of(table, names, rows), add)
    return reader.finished()


def _json_cells(record: msgspec.Raw) -> dict[str, Any]:
    try:
        return _decode_plain_row(record)
    except msgspec.ValidationError:  # cell by cell, to tell a bad shape from odd data of the task's
        return {
            key: _items(raw) if memoryview(raw)[0] in b"[{" else msgspec.json.decode(raw)
            for key, raw in _decode_row(record).items()
        }


def _items(cell: str | msgspec.Raw) -> list[Item] | None:
    try:
        items = _decode_items(cell)
    except msgspec.ValidationError:
        given = msgspec.json.decode(cell)
        entries = given if isinstance(given, list) else [given]
        if any(isinstance(entry, dict) and "original_width" in entry for entry in entries):
            raise
        return None  # the task's own data, which can be anything
    if isinstance(items, Value):  # a field's only entry stands outside a list
        return [items] if _is_region(items) else None
    return items


def _is_region(value: Value) -> bool:
    return value.x is not None or value.points is not None or value.original_width is not None


class _Reader:
    def __init__(self) -> None:
        self.export = new_export()
        self._single: set[str] = set()  # one name is a bare string, like the task's own data
        self._unpaired: Counter[str] = Counter()
        self._labelled = False
        self._tasks: dict[int, object] = {}

    def add(self, cells: dict[str, Any], identifying: Sequence[Any]) -> None:
        task, annotator, number, created, updated = identifying
        keys = list({*image_keys(cells), *_SECOND_IMAGES.intersection(cells)})
        if len(keys) > 1:
            raise InputError(
                f"Task {str(task)[:20]} has an image in each of {listed(keys)}, and "
                "Label Studio's short exports do not say which one a shape is on. Export as JSON instead."
            )
        work = work_on(cells.pop(keys[0]) if keys else None, task, annotator)
        if number:
            work.identity = label_studio_key(task, number, created or work.image)
            work.project = "/"
            work.version = max(version_or_zero(str(updated)) - _HANDICAP, 0)
        self.export.works.append(work)
        self._tasks[id(work)] = task
        named, fields = self._sorted_out(cells)
        controls, labelling = _without_repeats(named) if len(named) > 1 else ([*named.values()], {})
        values = controls[0] if len(controls) == 1 else [value for control in controls for value in control]
        if values:
            work.width, work.height = values[0].original_width, values[0].original_height
        has_labels = len(named) > 1 or (values and values[0].all_labels())
        if len(fields) == 1 and not has_labels and (clicks := _as_clicks(values, *fields.items())):
            work.clicks = clicks
            return
        shapes = [shape_of(self.export, value, value) for value in values]
        if has_labels:
            for shape, value in zip(shapes, values, strict=True):
                self._label(shape, labelling.get(id(value)) or [(next(iter(named)), value)])
        for field, names in fields.items():
            if len(controls) == 1 and len(names) == len(shapes):
                for shape, name in zip(shapes, names, strict=True):
                    if shape is not None:
                        shape.name(field, name if isinstance(name, str) else name.text or "")
            else:
                self._unpaired[field] += len(names)
        work.shapes = list(filter(None, shapes))

    def _sorted_out(self, cells: dict[str, Any]) -> tuple[dict[str, list[Value]], dict[str, list[Item]]]:
        """Each control's shapes, and each field's names."""
        controls: dict[str, list[Value]] = {}
        fields: dict[str, list[Item]] = {}
        for key, cell in cells.items():
            if not cell:
                continue
            if isinstance(cell, str):
                fields[key] = [cell]
                self._single.add(key)
            elif not isinstance(cell, list):
                continue
            elif isinstance(cell[0], str) or cell[0].text is not None or str in map(type, cell):
                fields[key] = cell
                self.export.fields.add(key)
            elif _is_region(cell[0]):
                controls[key] = cell
            elif cell[0].all_labels():
                self.export.left_out[WHOLE_IMAGE] += 1
        return controls, fields

    def _label(self, shape: Shape | None, labelling: Labelling) -> None:
        for control, value in labelling:
            if shape is not None and value.all_labels():
                add_labels(self.export, shape, value, control)
                self._labelled = True

    def finished(self) -> Export:
        export = self.export
        list_by_annotator(export, ((self._tasks[id(work)], work) for work in export.works))
        if not export.fields:
            export.fields = {key for key in self._single if not self._labelled or key.lower() in USUAL_FIELDS}
        export.left_out[_UNPAIRED] += sum(self._unpaired[key] for key in export.fields)
        return export


def _as_clicks(values: list[Value], field: tuple[str, list[Any]]) -> Clicks | None:
    xs = [one.x for one in values if one.x is not None and one.height is None and one.radiusX is None]
    ys = [one.y for one in values if one.y is not None]
    is_plain = len(xs) == len(ys) == len(values) == len(field[1]) and Value not in map(type, field[1])
    return Clicks(*field, xs, ys) if is_plain else None


def _without_repeats(controls: dict[str, list[Value]]) -> tuple[list[list[Value]], dict[int, Labelling]]:
    """A control that labels or rates another's shapes repeats their places.

    Gives each control's own shapes, and by the `id()` of each, what all controls say of it.
    """

    def rank(control: tuple[str, list[Value]]) -> tuple[bool, bool, int]:
        first = control[1][0]
        return not first.all_labels(), bool(first.choices or first.taxonomy), -len(control[1])

    kept: list[list[Value]] = []
    seen: dict[object, Value] = {}
    labelling: dict[int, Labelling] = {}
    for name, control in sorted(controls.items(), key=rank):
        fresh = []
        for value in control:
            place = value.x, value.y, value.width, value.height, value.radiusX, str(value.points)
            labelling.setdefault(id(seen.get(place, value)), []).append((name, value))
            if place not in seen:
                fresh.append((place, value))
        seen.update(fresh)
        kept += [[value for _, value in fresh]] * bool(fresh)
    return kept, labelling
