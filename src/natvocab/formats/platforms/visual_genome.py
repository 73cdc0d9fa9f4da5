"""Visual Genome's objects.json, with the sizes that image_data.json holds."""

from collections.abc import Iterable

import msgspec

from natvocab.formats.platforms.work import NO_TEXTS, Export, Shape, Work
from natvocab.submissions.addresses import file_name

_FIELD = "names"


class _Object(msgspec.Struct, gc=False):
    x: float
    y: float
    w: float
    h: float
    names: list[str] = []
    name: str | None = None
    synsets: list[str] | None = None
    object_id: int | None = None


class _Image(msgspec.Struct, gc=False):
    """An entry of either file. Version 1.0 says `id`."""

    image_id: int | None = None
    id: int | None = None
    objects: list[_Object] = []
    width: float | None = None
    height: float | None = None
    url: str | None = None
    image_url: str | None = None

    def number(self) -> int:
        if (number := self.id if self.image_id is None else self.image_id) is None:
            raise ValueError("an image has no image_id")
        return number


_decode_image = msgspec.json.Decoder(_Image, strict=False).decode


def read_objects(records: Iterable[tuple[int, msgspec.Raw]], image_data: bytes | None) -> Export:
    export = Export("Visual Genome", fields={_FIELD})
    described = msgspec.json.decode(image_data or b"[]", type=list[_Image], strict=False)
    known = {image.number(): image for image in described}

    def add(record: msgspec.Raw) -> None:
        image = _decode_image(record)
        about = known.get(image.number(), image)
        url = about.url or image.image_url
        shapes = []
        for one in image.objects:
            number = None if one.object_id is None else str(one.object_id)
            shapes.append(shape := Shape(number, NO_TEXTS, None, one.x, one.y, one.x + one.w, one.y + one.h))
            shape.name(_FIELD, one.names or one.name or "")
            if one.synsets and len(one.synsets) == 1 and len(one.names) < 2:  # else they are several words'
                shape.synset = one.synsets[0] + "?"  # a program chose it, and mostly took the first sense
        export.works.append(
            Work(
                image=str(image.number()),
                uri=url,
                file_name=url and file_name(url),
                width=about.width,
                height=about.height,
                shapes=shapes,
            )
        )

    export.add_each(records, add)
    return export
