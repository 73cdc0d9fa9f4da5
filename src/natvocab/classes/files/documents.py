"""Class lists in JSON and YAML: COCO's categories, YOLO's names, Open Images' hierarchy, and releases."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from natvocab.classes.files.entries import Entry, Listing, is_number
from natvocab.classes.files.tables import has_header, read_lines, read_rows
from natvocab.errors import InputError
from natvocab.formats import decoded
from natvocab.formats.files.sources import contents
from natvocab.formats.messages import shown

_LARGEST_DESCRIPTIONS = 8_000_000  # bytes
_OPEN_IMAGES_ROOT = "/m/0bl9f"


def read_json(data: bytes, path: Path) -> Listing:
    source = shown(path)
    try:
        # Members stay unparsed, since nearly all of a COCO file is annotations.
        document: Any = msgspec.json.decode(data, type=list[Any] | dict[str, msgspec.Raw])
        if isinstance(document, list):
            return Listing(source, list(_records(document, "item", source)))
        if "LabelName" in document:
            return _open_images(msgspec.json.decode(data, type=_Branch), path)
        if "categories" in document:
            categories = msgspec.json.decode(document["categories"], type=list[Any])
            return Listing(source, list(_records(categories, "category", source)))
        if document and all(map(is_number, document)):
            names = msgspec.json.decode(data, type=dict[str, str])
            return Listing(source, [Entry(f"class {key}", name, number=key) for key, name in names.items()])
    except (msgspec.DecodeError, RecursionError) as error:
        at = re.search(r"byte (\d+)", str(error))
        line = f", line {len(data[: int(at[1]) + 1].splitlines())}" if at else ""
        raise InputError(
            f"{source}{line}: the JSON is broken ({error}).\nMend it, or export it again."
        ) from None
    raise InputError(
        f"{source}: this is neither COCO JSON nor a JSON list of names.\n"
        "It needs `categories`, each with a `name`."
    )


def _records(records: list[Any], unit: str, source: str) -> Iterator[Entry]:
    for place, record in enumerate(records, 1):
        fields = record if isinstance(record, dict) else {"name": record}
        name, entity, parent, above, key = (
            None if isinstance(cell := fields.get(field), list | dict | None) else str(cell).strip() or None
            for field in ("name", "entity", "parent", "supercategory", "id")
        )
        if not name and not entity:
            raise InputError(f"{source}, {unit} {place}: there is no name.\nGive every {unit} a `name`.")
        synonyms = fields.get("synonyms")
        yield Entry(
            f"{unit} {place}",
            name,
            entity,
            # Tools fill in `supercategory` with the name itself, or with a word for nothing.
            parent or (above if above and above.lower() not in ("none", (name or "").lower()) else None),
            number=key if key and (unit == "category" or is_number(key)) else None,
            key=key if parent or unit != "category" else None,
            synonyms=tuple(map(str, synonyms)) if isinstance(synonyms, list) else (),
        )


class _Branch(msgspec.Struct, rename="pascal"):
    label_name: str
    subcategory: list["_Branch"] = []
    part: list["_Branch"] = []


def _open_images(root: _Branch, path: Path) -> Listing:
    """A class that stands in several places goes under the first. A part is no kind of its whole."""
    parents: dict[str, str | None] = {}
    waiting: list[tuple[_Branch, str | None]] = [(root, None)]
    while waiting:
        branch, parent = waiting.pop()
        parents[branch.label_name] = parents.get(branch.label_name) or parent
        above = None if branch.label_name == _OPEN_IMAGES_ROOT else branch.label_name
        waiting += [(part, None) for part in reversed(branch.part)]
        waiting += [(kind, above) for kind in reversed(branch.subcategory)]
    parents.pop(_OPEN_IMAGES_ROOT, None)
    ids = {key for key in parents if re.match("/[mg]/", key)}
    names = _descriptions(path, ids) if ids else {}
    if unnamed := sorted(ids - names.keys()):
        raise InputError(
            f"{shown(path)}: the hierarchy has only ids, and no CSV file beside it names {unnamed[0][:40]}.\n"
            "Put Open Images' class descriptions, such as class-descriptions-boxable.csv, in the same folder."
        )
    entries = [
        Entry(key[:40], names.get(key, key), parent=parent, key=key) for key, parent in parents.items()
    ]
    return Listing(shown(path), entries)


def _descriptions(hierarchy: Path, ids: set[str]) -> dict[str, str]:
    """Names from the tables in the hierarchy's folder. The smallest come first: annotations have ids too."""
    names: dict[str, str] = {}
    tables = (path for path in hierarchy.parent.glob("*.csv") if path.is_file())
    for path in sorted(
        tables, key=lambda path: ("descriptions" not in path.name, path.stat().st_size, path.name)
    ):
        if ids <= names.keys() or path.stat().st_size > _LARGEST_DESCRIPTIONS:
            continue
        with suppress(InputError):
            text, source = decoded(contents(path), shown(path)), shown(path)
            listing = (
                read_rows(path, source) if has_header(text[:10_000], True) else read_lines(text, source, True)
            )
            names = {entry.key: entry.name for entry in listing.entries if entry.key and entry.name} | names
    return names


def read_yaml(text: str, source: str) -> Listing:
    from natvocab.formats.files.yaml_documents import class_names, parsed_yaml

    names = class_names(parsed_yaml(text, source), source)
    return Listing(source, [Entry(f"line {one.line}", one.name, number=one.number) for one in names])
