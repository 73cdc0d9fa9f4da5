"""From an image's bytes to the square patches that its marks point at."""

import io
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageOps

from natvocab.vision.sources import UnusableImage

MAX_IMAGE_PIXELS = 80_000_000
# Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_TOO_LARGE = f"It has more than {MAX_IMAGE_PIXELS // 10**6} million pixels. Save a smaller copy."

Patches = NDArray[np.uint8]  # patches, rows, columns, RGB
Region = tuple[float, float, float, float]  # a box in fractions of the image; a point has no extent
WHOLE_IMAGE: Region = (0.0, 0.0, 1.0, 1.0)


def decode(content: bytes) -> Image.Image:
    """The picture as a browser shows it: upright, in RGB, with white behind what is transparent."""
    try:
        image: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
        if image.width * image.height > MAX_IMAGE_PIXELS:
            raise Image.DecompressionBombError
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return _as_rgb(image)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnusableImage(_TOO_LARGE) from None
    except Exception:  # Pillow's decoders raise nearly every kind on a damaged file
        raise UnusableImage(f"It is damaged, or is not one of {', '.join(_FORMATS)}.") from None


def cut(
    image: Image.Image, regions: Sequence[Region], *, point_size: int, input_size: int
) -> Iterator[tuple[list[int], Patches]]:
    """The regions' patches, in stacks of one size, each with the places of its regions.

    A point's patch keeps its size, since the device enlarges it faster. Others are `input_size` a side.
    """
    windows = [_window(region, image.size, point_size) for region in regions]
    as_they_are: list[int] = []
    resized: list[int] = []
    for place, (left, top, right, bottom) in enumerate(windows):
        (as_they_are if right - left == bottom - top == point_size <= input_size else resized).append(place)
    if as_they_are:
        lefts, tops, _, _ = np.array(windows)[as_they_are].T
        rows = np.asarray(image).reshape(image.height, -1)
        patches = sliding_window_view(rows, (point_size, 3 * point_size))[tops, 3 * lefts]
        yield as_they_are, patches.reshape(-1, point_size, point_size, 3)
    if resized:
        shape, bicubic = (input_size, input_size), Image.Resampling.BICUBIC
        crops = (image.crop(windows[place]).resize(shape, bicubic, reducing_gap=3) for place in resized)
        yield resized, np.stack([np.asarray(crop) for crop in crops])


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # convert() would clip these to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _window(region: Region, size: tuple[int, int], point_size: int) -> tuple[int, int, int, int]:
    x_min, y_min, x_max, y_max = region
    if x_min == x_max and y_min == y_max:
        (left, right), (top, bottom) = (
            _around(x_min, size[0], point_size),
            _around(y_min, size[1], point_size),
        )
    else:
        (left, right), (top, bottom) = _between(x_min, x_max, size[0]), _between(y_min, y_max, size[1])
    return left, top, right, bottom


def _around(centre: float, length: int, side: int) -> tuple[int, int]:
    """Near an edge the window slides inwards, so that it holds nothing but real pixels."""
    start = max(min(round(centre * length - side / 2), length - side), 0)
    return start, min(start + side, length)


def _between(low: float, high: float, length: int) -> tuple[int, int]:
    start = min(math.floor(low * length), length - 1)
    return start, max(math.ceil(high * length), start + 1)
