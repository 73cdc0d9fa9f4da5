"""Images and patches, from the folders that were added and from nowhere else.

Each is decoded and written anew. So every browser gets the same upright pixels that the embedder sees, and
no metadata, such as where a photo was taken, leaves the server.
"""

import io
import threading
from http import HTTPStatus
from pathlib import Path
from typing import Annotated

from fastapi import Query, Response
from PIL import Image, ImageDraw

from natvocab.rpc.defaults import ANNOTATOR
from natvocab.vision.patches import decode
from natvocab.vision.sources import ImageSources, UnusableImage
from natvocab_gateway.console.access import Anyone, Reader, Visitor, visitors_router
from natvocab_gateway.console.annotating import task_of

_PATCH_SIDE, _RING = 240, 9
_LEAST_CONTEXT, _MARGIN = 0.36, 1.25  # of the image's shorter side, and of a box
_LONGEST_JPEG_SIDE = 65_500
_decoding = threading.Semaphore(2)  # a decoded photo can take hundreds of MB

Name = Annotated[str, Query(min_length=1)]
Fraction = Annotated[float, Query(ge=0, le=1)]

router = visitors_router()


@router.get("/picture")
def picture(image: Name, visitor: Anyone) -> Response:
    if visitor.role == ANNOTATOR:
        task_of(visitor, image)  # which refuses an image that they were not given
    with _decoding:
        return _as_jpeg(_opened(visitor, image))


@router.get("/patch")
def patch(
    image: Name, x: Fraction, y: Fraction, visitor: Reader, width: Fraction = 0, height: Fraction = 0
) -> Response:
    """The surroundings of a point, or of a box with that centre, with the mark drawn in."""
    with _decoding:
        whole = _opened(visitor, image)
        return _as_jpeg(
            whole
            and _around(whole, x * whole.width, y * whole.height, width * whole.width, height * whole.height)
        )


def _opened(visitor: Visitor, image: str) -> Image.Image | None:
    place = visitor.client.call("LocateImage", image=image)
    sources = ImageSources(folder for folder in map(Path, place.folders) if folder.is_dir())
    try:
        return decode(sources.read(place.image_uri)) if place.image_uri else None
    except UnusableImage:
        return None


def _around(whole: Image.Image, x: float, y: float, width: float, height: float) -> Image.Image:
    side = max(_LEAST_CONTEXT * min(whole.size), _MARGIN * width, _MARGIN * height, 1)
    across, down = min(side, whole.width), min(side, whole.height)
    left, top = (
        min(max(x - across / 2, 0), whole.width - across),
        min(max(y - down / 2, 0), whole.height - down),
    )
    scale = _PATCH_SIDE / max(across, down)
    size = (max(round(across * scale), 1), max(round(down * scale), 1))
    window = (left, top, min(left + across, whole.width), min(top + down, whole.height))
    cut = whole.resize(size, box=window, reducing_gap=2)

    pen, x, y = ImageDraw.Draw(cut), (x - left) * scale, (y - top) * scale
    outline, right, below = (
        (pen.rectangle, width * scale / 2, height * scale / 2) if width else (pen.ellipse, _RING, _RING)
    )
    for colour, rim, thickness in (("black", 1, 5), ("white", 0, 3)):
        outline(
            (x - right - rim, y - below - rim, x + right + rim, y + below + rim),
            outline=colour,
            width=thickness,
        )
    return cut


def _as_jpeg(image: Image.Image | None) -> Response:
    """Many datasets have marks and no files, which is no error."""
    if image is None:
        return Response(status_code=HTTPStatus.NO_CONTENT)
    image.thumbnail((_LONGEST_JPEG_SIDE, _LONGEST_JPEG_SIDE))
    image.save(buffer := io.BytesIO(), "JPEG", quality=92, comment=b"")
    return Response(
        buffer.getvalue(), media_type="image/jpeg", headers={"Cache-Control": "private, max-age=300"}
    )
