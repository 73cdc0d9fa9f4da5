"""An annotator's marks on one task, which several pages may change, in any order and more than once.

A mark has a lasting id and three parts: its name, its place, and whether it is deleted. Each part has a
version, and the highest wins. All this is kept beside the submission, whose own ids must change with a mark's
content, so that a decision on a point ends when the point is edited.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.languages import LANGUAGE
from natvocab.settings import MAX_TEXT_LENGTH
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import assignments, submissions

# A mark of a submission, with the fields as the API names them.
Fields = dict[str, Any]

_OPT_OUTS = ("occluded", "unclear box")
_PARTS = {"name_version": ("text", "flag"), "place_version": ("x", "y"), "presence_version": ("deleted",)}
_CORNERS = {"x_min": "xMin", "y_min": "yMin", "x_max": "xMax", "y_max": "yMax"}
# Far below an image's limit, so that one annotator cannot get it parked.
_MOST_CLICKS, _MOST_IDS = 1_000, 5_000
_LONGEST_ID, _HIGHEST_VERSION = 100, 2**52  # a browser must be able to count on from it


class TaskMark(msgspec.Struct, omit_defaults=True):
    id: str
    text: str = ""
    flag: str = ""
    x: float = 0
    y: float = 0
    deleted: bool = False
    name_version: int = 0
    place_version: int = 0
    presence_version: int = 0


class Work:
    """The submission has the last word, since any client may have replaced or deleted it."""

    def __init__(
        self, connection: sa.Connection, dataset: Dataset, annotator: str, task: dict[str, Any]
    ) -> None:
        image = documents.stored_name(task["image"])
        self._task, self.boxes = task, {box["object"]: box for box in task.get("boxes", ())}
        self._row = {"dataset": dataset.id, "annotator": annotator, "image": image}
        query = sa.select(assignments.c.marks, assignments.c.finished).filter_by(**self._row)
        kept, self.is_finished = connection.execute(query).one()
        self.marks = {one.id: one for one in msgspec.json.decode(kept or "[]", type=list[TaskMark])}

        key = f"{image},{documents.stored_name(annotator)}"
        query = sa.select(submissions.c.document, submissions.c.version).filter_by(
            dataset=dataset.id, key=key
        )
        row = connection.execute(query).first()
        self.submission_version: int = row.version if row else 0
        self._submitted: dict[str, Fields] = {}  # by the id here
        self._others: list[Fields] = []  # which this kind of task cannot show
        self._adopt(documents.as_fields(row.document, 0)["marks"] if row and row.document else [])

    @property
    def live(self) -> list[TaskMark]:
        return [one for one in self.marks.values() if not one.deleted]

    @property
    def has_marks(self) -> bool:
        return bool(self.live or self._others)

    @property
    def lacks_answers(self) -> bool:
        return len(self.live) < len(self.boxes)

    def merge(self, changed: Iterable[TaskMark]) -> bool:
        """Gives whether any part was newer."""
        is_changed, had_live, had_ids = False, len(self.live), len(self.marks)
        for new in changed:
            self._check(new)
            # Without a version it came from the submission, which has lost it since.
            if new.id not in self.marks and not new.presence_version:
                continue
            mark = self.marks.setdefault(new.id, TaskMark(new.id))
            for version, fields in _PARTS.items():
                if getattr(new, version) > getattr(mark, version):
                    is_changed = True
                    for field in (version, *fields):
                        setattr(mark, field, getattr(new, field))
        if len(self.live) > max(_MOST_CLICKS, len(self.boxes), had_live):
            raise InputError(f"An image takes {_MOST_CLICKS:,} marks at most.\nDelete some.")
        if len(self.marks) > max(_MOST_IDS, len(self.boxes), had_ids):
            raise InputError(f"An image takes {_MOST_IDS:,} marks at most, counting the deleted ones.")
        return is_changed

    def as_submitted(self, language: str) -> list[Fields]:
        """A mark that did not change stays exactly as it was stored."""
        live = self.live
        alike = Counter(map(self._content, live))
        marks = list(self._others)
        for mark in live:
            old = self._submitted.get(mark.id)
            if old is None or self._content(self._as_mark(old)) != self._content(mark):
                marks.append(self._as_fields(mark, language))
            else:  # marks that are alike are numbered together
                marks.append(old | {"id": ""} if alike[self._content(mark)] > 1 else old)
        return marks

    def store(self, connection: sa.Connection, **columns: object) -> None:
        marks = msgspec.json.encode(list(self.marks.values())).decode()
        connection.execute(sa.update(assignments).filter_by(**self._row).values(marks=marks, **columns))

    def _adopt(self, submitted: list[Fields]) -> None:
        """Match the submission's marks to those here by their content. The rest are new, or gone."""
        unmatched, strangers = defaultdict(list), []
        for mark in self.live:
            unmatched[self._content(mark)].append(mark.id)
        for fields in submitted:
            if not self._can_show(fields):
                self._others.append(fields)
            elif ids := unmatched[self._content(self._as_mark(fields))]:
                self._submitted[ids.pop(0)] = fields
            else:
                strangers.append(fields)
        for fields in strangers:
            mark = self._as_mark(fields)
            if self.boxes and mark.id in self._submitted:
                self._others.append(fields)
                continue
            while mark.id in self._submitted:
                mark.id += "+"
            versions = {version: getattr(self.marks.get(mark.id), version, 0) for version in _PARTS}
            self.marks[mark.id] = msgspec.structs.replace(mark, **versions)
            self._submitted[mark.id] = fields
        for mark in self.marks.values():
            mark.deleted = mark.id not in self._submitted

    def _can_show(self, fields: Fields) -> bool:
        return fields.get("object") in self.boxes if self.boxes else "x" in fields and "object" not in fields

    def _content(self, mark: TaskMark) -> tuple[object, ...]:
        return (mark.text, mark.flag, mark.id if self.boxes else (mark.x, mark.y))

    def _as_mark(self, fields: Fields) -> TaskMark:
        name = fields.get("text", ""), fields.get("flag", "")
        if self.boxes:
            return TaskMark(fields["object"], *name)
        return TaskMark(fields["id"][:_LONGEST_ID], *name, fields["x"], fields["y"])

    def _as_fields(self, mark: TaskMark, language: str) -> Fields:
        place: Fields = {"x": mark.x, "y": mark.y}
        if box := self.boxes.get(mark.id):
            place = {name: box.get(key, 0) for name, key in _CORNERS.items()}
            place |= {"object": mark.id, "reference": box.get("reference", "")}
        return place | {
            "text": mark.text,
            "flag": mark.flag,
            "image_uri": self._task.get("imageUri", ""),
            "attributes": {LANGUAGE: language} if language else {},
        }

    def _check(self, mark: TaskMark) -> None:
        known = self.marks.get(mark.id)
        if not known and not (mark.id in self.boxes if self.boxes else 0 < len(mark.id) <= _LONGEST_ID):
            cause = f"its id must be its box's object or, for a click, 1 to {_LONGEST_ID} characters"
        elif len(mark.text) > MAX_TEXT_LENGTH:
            cause = f"a name has {MAX_TEXT_LENGTH:,} characters at most"
        elif mark.flag not in ("", *_OPT_OUTS, known and known.flag):
            cause = f"a flag is {' or '.join(_OPT_OUTS)}"
        elif not (0 <= mark.x <= 1 and 0 <= mark.y <= 1):
            cause = "its place must be in fractions of the image"
        elif not all(0 <= getattr(mark, version) <= _HIGHEST_VERSION for version in _PARTS):
            cause = "its versions must be milliseconds since 1970"
        else:
            return
        raise InputError(f"The mark {mark.id[:40]!r} cannot be saved: {cause}.")
