"""JSON: a platform's export, known by its keys, or else a list of marks."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from functools import partial
from itertools import islice, tee

import msgspec

from natvocab.errors import InputError
from natvocab.formats.files import unread
from natvocab.formats.files.json_lines import read_json_lines, read_json_records
from natvocab.formats.files.streams import CHUNK, File, blocks_of, bytes_of
from natvocab.formats.platforms import (
    coco,
    createml,
    label_studio,
    label_studio_short,
    labelme_json,
    sagemaker,
    via,
    visual_genome,
    zooniverse,
)
from natvocab.formats.platforms.work import Export, malformed
from natvocab.formats.table import Table

Records = Iterable[tuple[int, msgspec.Raw]]
# Gives the source and the text of each file, beside this one or among the inputs, whose name passes a test.
Neighbours = Callable[[Callable[[str], bool]], Iterable[tuple[str, bytes]]]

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
    ({"source-ref"}, sagemaker.read_manifest),
]
_RESULT = {"image_id", "category_id"}
_RECORDS_SNIFFED = 1_000


def read_json(file: File, source: str, beside: Neighbours) -> Export | Table:
    read = _read_lines(file, source, beside) if are_lines(file) else _read(bytes_of(file), source, beside)
    return read if isinstance(read, Export) else read()


def are_lines(file: File) -> bool:
    """An object that fills the first of several lines starts no single document, so no more is loaded."""
    first, _, rest = bytes_of(file, 0, CHUNK).lstrip().partition(b"\n")
    return bool(rest.strip() and _keys(msgspec.Raw(first)))


def read_export(data: bytes, source: str, beside: Neighbours) -> Export | None:
    """None for any other JSON."""
    read = _read(data, source, beside)
    return read if isinstance(read, Export) else None


def _read(data: bytes, source: str, beside: Neighbours) -> Export | Callable[[], Table]:
    if (export := labelme_json.read_usual(data)) is not None:
        return export
    try:
        document = _decode(data)
    except RecursionError:
        raise InputError(f"{source}: the JSON is nested too deeply. Export it again.") from None
    except msgspec.DecodeError as error:
        # The first line may be the bad one.
        if any(_keys(line) for _, line in islice(_lines(io.BytesIO(data)), 2)) and not re.match(
            rb"\s*\[", data
        ):
            return _read_lines(io.BytesIO(data), source, beside)
        raise _broken(data, source, error) from None
    try:
        if isinstance(document, dict):
            if "shapes" in document and not document.keys().isdisjoint(
                ("imagePath", "imageHeight", "imageData")
            ):
                return labelme_json.read_labelme(data)
            if document.keys() >= {"images", "annotations", "categories"}:
                return coco.read_coco(document)
        records = list(enumerate(document if isinstance(document, list) else _records_in(document, data), 1))
        if not records:
            raise unread.UnreadError(source, "an empty list. Export it again, or leave it out")
        texts = ((row, bytes(record).decode()) for row, record in records)
        return _recognised(records, source, beside) or partial(read_json_records, texts, source)
    except InputError:
        raise
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"{source}: {malformed('its platform', error)}") from None


def _read_lines(file: File, source: str, beside: Neighbours) -> Export | Callable[[], Table]:
    return _recognised(_lines(file), source, beside) or partial(read_json_lines, file, source)


def _broken(data: bytes, source: str, error: msgspec.DecodeError) -> InputError:
    at = re.search(r"byte (\d+)", str(error))
    line = data.count(b"\n", 0, int(at[1]) if at else len(data.rstrip())) + 1
    return InputError(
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


def _recognised(records: Records, source: str, beside: Neighbours) -> Export | None:
    records, ahead = tee(records)
    # JSON-MIN gives a task without annotations nothing but its data.
    for _, record in islice(ahead, _RECORDS_SNIFFED):
        keys = _keys(record)
        if keys >= {"image", "text"} and "lead_time" not in keys:
            return None  # a mark, whatever its other keys
        for telling, read in _READERS:
            if telling <= keys:
                return read(records)
        if "objects" in keys and keys & {"image_id", "id"} and "size" not in keys:
            sizes = (text for _, text in beside(lambda name: name.removesuffix(".gz") == "image_data.json"))
            return visual_genome.read_objects(records, next(sizes, None))
        if keys >= _RESULT and "score" in keys:
            return _read_results(records, source, beside)
        unread.refuse_json(keys, source)
        if (
            keys & {*createml.BOX_KEYS}
            and keys & {*createml.IMAGE_KEYS}
            and b'"coordinates"' in bytes(record)
        ):
            return createml.read_createml(records)
    return None


def _read_results(records: Records, source: str, beside: Neighbours) -> Export:
    """A model's results on COCO have only numbers for images and classes. The dataset's file has names."""
    results = b"[" + b",".join(bytes(record) for _, record in records) + b"]"
    found: dict[tuple[object, ...], tuple[str, Export]] = {}
    for name, text in beside(lambda name: name.lower().endswith((".json", ".json.gz"))):
        with suppress(msgspec.DecodeError, ValueError, RecursionError, KeyError):
            if coco.describes(dataset := _decode_members(text), results):
                export = coco.read_coco({**dataset, "annotations": msgspec.Raw(results)}, are_results=True)
                named = ((work.image, shape.label) for work in export.works for shape in work.shapes)
                found.setdefault(tuple(named), (name, export))
    if len(found) != 1:
        rivals = " and ".join(name for name, _ in islice(found.values(), 2))
        raise unread.UnreadError(
            source,
            "a list of model predictions for COCO, with numbers for its images and classes. "
            + (f"{rivals} give those different names. Put only" if found else "Put")
            + " the COCO file that names them beside it, and pass --read-predictions",
        )
    ((name, export),) = found.values()
    export.notes.append(f"took the names of its images and classes from {name}.")
    return export


def _lines(file: File) -> Iterator[tuple[int, msgspec.Raw]]:
    """Those that are not blank, split only as far as they are asked for."""
    lines = (line for block in blocks_of(file, size=CHUNK) for line in block.splitlines())
    return ((row, msgspec.Raw(line)) for row, line in enumerate(lines, 1) if line.strip())


def _keys(record: msgspec.Raw) -> Set[str]:
    with suppress(msgspec.DecodeError, RecursionError):
        return _decode_members(record).keys()
    return set()
