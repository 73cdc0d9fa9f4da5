"""JSON: a platform's export, known by its keys, or else a list of marks."""

import re
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from itertools import chain, islice, tee

import msgspec

from natvocab.errors import InputError
from natvocab.formats.files.json_lines import read_json_lines, read_json_records
from natvocab.formats.platforms import coco, label_studio, label_studio_short, via, visual_genome, zooniverse
from natvocab.formats.platforms.work import Export, malformed
from natvocab.formats.sheet import Sheet

Records = Iterable[tuple[int, msgspec.Raw]]

_decode = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw]).decode
_decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode

# The keys that give a format's records away.
_READERS: list[tuple[Set[str], Callable[[Records], Export]]] = [
    ({"action", "project"}, label_studio.read_events),
    ({"subject_id", "annotations"}, zooniverse.read_caesar),
    ({"data", "annotations"}, label_studio.read_tasks),
    ({"data", "predictions"}, label_studio.read_tasks),
    ({"annotation_id", "annotator", "lead_time"}, label_studio_short.read_json_min),
    ({"filename", "regions"}, via.read_json),
]
# Files from the same platforms that cannot be read alone, and what to give instead.
_PARTIAL: list[tuple[Set[str], str]] = [
    ({"shapes", "tracks"}, "a reply of CVAT's API, which names no labels or images. Export the job as "
        '"CVAT for images", or use `natvocab connect cvat`'),
    ({"event", "webhook_id"}, "a CVAT webhook, which holds no shapes. Use `natvocab connect cvat`"),
    ({"image_id", "category_id", "score"}, "a list of model predictions. Give people's annotations"),
    ({"image_id", "coco_id", "width"}, "Visual Genome's list of images. Give objects.json with it"),
    ({"shapes", "imagePath"}, "from the labelme program, not LabelMe's XML. Convert it to COCO"),
    ({"project", "file", "metadata"}, "a VIA 3 project, and only VIA 1 and 2 are read. Convert it to COCO"),
    ({"marks"}, 'an object around a list of "marks". Give the list by itself, with an image in each mark'),
]  # fmt: skip
_RECORDS_SNIFFED = 1_000


def read_json(data: bytes, source: str, image_data: Callable[[], bytes | None]) -> Export | Sheet:
    """`image_data` fetches Visual Genome's file of that name."""
    try:
        document = _decode(data)
    except RecursionError:
        raise InputError(f"{source}: the JSON is nested too deeply. Export it again.") from None
    except msgspec.DecodeError as error:
        return _read_lines(data, source, image_data, error)
    try:
        if isinstance(document, dict) and document.keys() >= {"images", "annotations", "categories"}:
            return coco.read_coco(document)
        records = list(enumerate(document if isinstance(document, list) else _records_in(document, data), 1))
        if not records:
            raise InputError(f"{source}: the list is empty. Export it again, or leave it out.")
        texts = ((row, bytes(record).decode()) for row, record in records)
        return _recognised(records, source, image_data) or read_json_records(texts, source)
    except InputError:
        raise
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"{source}: {malformed('its platform', error)}") from None


def _read_lines(
    data: bytes, source: str, image_data: Callable[[], bytes | None], error: msgspec.DecodeError
) -> Export | Sheet:
    numbered = enumerate(re.finditer(rb"([^\r\n]*)(?:\r\n?|\n|$)", data), 1)
    lines = ((row, msgspec.Raw(line[1])) for row, line in numbered if line[1].strip())
    # The first line may be the bad one.
    first = list(islice(lines, 2))
    if any(_keys(line) for _, line in first) and not re.match(rb"\s*\[", data):
        return _recognised(chain(first, lines), source, image_data) or read_json_lines(data, source)
    at = re.search(r"byte (\d+)", str(error))
    line = data.count(b"\n", 0, int(at[1]) if at else len(data.rstrip())) + 1
    raise InputError(
        f"{source}, line {line}: the JSON is broken or cut off ({error}). Mend it, or export it again."
    )


def _records_in(document: Mapping[str, msgspec.Raw], data: bytes) -> list[msgspec.Raw]:
    if "tasks" in document and "action" not in document:  # a page of Label Studio's API
        return msgspec.json.decode(document["tasks"], type=list[msgspec.Raw])
    if "_via_img_metadata" in document:
        return list(_decode_members(document["_via_img_metadata"]).values())
    if any("regions" in _keys(value) for value in list(document.values())[:2]):
        return [value for value in document.values() if _keys(value)]
    return [msgspec.Raw(data)]


def _recognised(records: Records, source: str, image_data: Callable[[], bytes | None]) -> Export | None:
    records, ahead = tee(records)
    # JSON-MIN gives a task without annotations nothing but its data.
    for _, record in islice(ahead, _RECORDS_SNIFFED):
        keys = _keys(record)
        if keys >= {"image", "text"} and "lead_time" not in keys:
            return None  # a mark, whatever its other keys
        for telling, read in _READERS:
            if telling <= keys:
                return read(records)
        if "objects" in keys and keys & {"image_id", "id"}:
            return visual_genome.read_objects(records, image_data())
        for telling, cause in _PARTIAL:
            if telling <= keys:
                raise InputError(f"{source}: this is {cause}.")
    return None


def _keys(record: msgspec.Raw) -> Set[str]:
    with suppress(msgspec.DecodeError, RecursionError):
        return _decode_members(record).keys()
    return set()
