"""Images and patches, from the dataset's folders, hosts, buckets and platforms, and from nowhere else.

Each is decoded and written anew. So every browser gets the same upright pixels that the embedder sees, and
no metadata, such as where a photo was taken, leaves the server.
"""

import io
import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http import HTTPStatus
from typing import Annotated

from fastapi import Query, Response
from PIL import Image, ImageDraw

from natvocab.rpc.defaults import ANNOTATOR
from natvocab.vision.patches import decode
from natvocab.vision.sources import Unreachable, UnusableImage, is_remote, local_path
from natvocab_gateway.access import Gateway
from natvocab_gateway.console.access import Anyone, Reader, Visitor, visitors_router
from natvocab_gateway.console.annotating import task_of
from natvocab_gateway.platform_pictures import platform_picture
from natvocab_gateway.state import State

log = logging.getLogger("natvocab.http")

_PATCH_SIDE, _RING = 240, 9
_LEAST_CONTEXT, _MARGIN = 0.36, 1.25  # of the image's shorter side, and of a box
_LONGEST_JPEG_SIDE = 65_500
_decoding = threading.Semaphore(2)  # a decoded photo can take hundreds of MB

Name = Annotated[str, Query(min_length=1)]
Fraction = Annotated[float, Query(ge=0, le=1)]

router = visitors_router()


@router.get("/picture")
def picture(image: Name, visitor: Anyone, gateway: Gateway) -> Response:
    if visitor.role == ANNOTATOR:
        task_of(visitor, image)  # which refuses an image that they were not given
    with _opened(gateway, visitor, image) as whole:
        return _as_jpeg(whole)


@router.get("/patch")
def patch(
    image: Name, x: Fraction, y: Fraction, visitor: Reader, gateway: Gateway,
    width: Fraction = 0, height: Fraction = 0,
) -> Response:  # fmt: skip
    """The surroundings of a point, or of a box with that centre, with the mark drawn in."""
    with _opened(gateway, visitor, image) as whole:
        return _as_jpeg(
            whole
            and _around(whole, x * whole.width, y * whole.height, width * whole.width, height * whole.height)
        )


@contextmanager
def _opened(gateway: State, visitor: Visitor, image: str) -> Iterator[Image.Image | None]:
    place, dataset = visitor.client.call("LocateImage", image=image), visitor.client.dataset
    sources = gateway.images.of(dataset, filter(is_remote, place.folders))
    sources.platform = partial(platform_picture, gateway, dataset)
    sources.add_folders(place.folders)
    uri, whole = place.image_uri, None
    with ExitStack() as turn:
        try:
            # A slow server must not keep other pictures from their turn.
            fetched = sources.read(uri) if local_path(uri) is None else None
            turn.enter_context(_decoding)
            if uri:
                whole = decode(sources.read(uri) if fetched is None else fetched)
        except UnusableImage as error:
            level = logging.WARNING if isinstance(error, Unreachable) else logging.DEBUG
            log.log(level, "Cannot show an image", extra={"dataset": dataset, "cause": str(error)})
        yield whole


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
