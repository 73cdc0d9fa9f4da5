"""From an image's bytes to the square patches that its marks point at."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from natvocab.vision import INPUT_SIZE
from natvocab.vision.sources import UnusableImage

MAX_IMAGE_PIXELS = 80_000_000
# Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_TOO_LARGE = f"It has more than {MAX_IMAGE_PIXELS // 10**6} million pixels. Save a smaller copy."
_LEAST_SIDE = 64  # pixels around a point; a network makes out little in fewer
_ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations
_FINE_ENOUGH = INPUT_SIZE * 3 // 4  # pixels across a patch, for a photo to be decoded at a smaller scale

Patches = NDArray[np.uint8]  # patches, rows, columns, RGB
# A box in fractions of the image, which for a point has no extent; then the side of a point's patch, as a
# share of the root of the image's area.
Region = tuple[float, float, float, float, float]
WHOLE_IMAGE: Region = (0.0, 0.0, 1.0, 1.0, 0.0)
Window = tuple[int, int, int, int]


def decode(content: bytes) -> Image.Image:
    """The picture as a browser shows it: upright, in RGB, with white behind what is transparent."""
    with _opened(content) as image:
        return _shown(image)


def cut(
    content: bytes, regions: Sequence[Region], *, point_size: int | None = None
) -> Iterator[tuple[list[int], Patches]]:
    """The regions' patches, in stacks of one size, each with the places of its regions.

    `point_size` gives every point's patch so many pixels. It keeps them, since the device enlarges it faster.
    Other patches are INPUT_SIZE a side. It also turns off the short cuts for speed, since the paper's method
    and saved models count on the very pixels that they have always had.
    """
    with _opened(content) as image:
        size = image.size[:: -1 if image.getexif().get(ExifTags.Base.Orientation) in _ON_ITS_SIDE else 1]
        windows = np.array([_window(region, size, point_size) for region in regions])
        sides = windows[:, 2:] - windows[:, :2]
        # A JPEG decodes several times faster at a half, a quarter or an eighth of its size.
        if not point_size and (spare := sides.min() // _FINE_ENOUGH) > 1:
            image.draft(None, (image.width // spare, image.height // spare))
        shown = _shown(image)
    if shown.size != size:
        windows = np.rint(windows * np.tile(np.divide(shown.size, size), 2)).astype(int)
    is_kept = (sides == point_size).all(axis=1) & (sides[:, 0] <= INPUT_SIZE)
    if point_size and len(kept := np.flatnonzero(is_kept)):
        rows = np.asarray(shown).reshape(shown.height, -1)
        patches = sliding_window_view(rows, (point_size, 3 * point_size))[
            windows[kept, 1], 3 * windows[kept, 0]
        ]
        yield kept.tolist(), patches.reshape(-1, point_size, point_size, 3)
    if len(resized := np.flatnonzero(~is_kept)):
        resize = _resized if point_size else _quickly_resized
        yield resized.tolist(), np.stack([resize(shown.crop(one)) for one in windows[resized].tolist()])


@contextmanager
def _opened(content: bytes) -> Iterator[Image.Image]:
    try:
        image = Image.open(io.BytesIO(content), formats=_FORMATS)
        if image.width * image.height > MAX_IMAGE_PIXELS:
            raise Image.DecompressionBombError
        yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnusableImage(_TOO_LARGE) from None
    except Exception:  # Pillow's decoders raise nearly every kind on a damaged file
        raise UnusableImage(f"It is damaged, or is not one of {', '.join(_FORMATS)}.") from None


def _resized(crop: Image.Image) -> NDArray[np.uint8]:
    return np.asarray(crop.resize((INPUT_SIZE, INPUT_SIZE), Image.Resampling.BICUBIC, reducing_gap=3))


def _quickly_resized(crop: Image.Image) -> NDArray[np.uint8]:
    """Torch has Pillow's bicubic filter, but for rounding, at four times its speed."""
    import torch

    pixels = torch.from_numpy(np.array(crop)[None]).permute(0, 3, 1, 2)
    resized = torch.nn.functional.interpolate(pixels, INPUT_SIZE, mode="bicubic", antialias=True)
    return np.asarray(resized[0].permute(1, 2, 0).numpy())


def _shown(image: Image.Image) -> Image.Image:
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):  # convert() would clip these to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _window(region: Region, size: tuple[int, ...], point_size: int | None) -> Window:
    x_min, y_min, x_max, y_max, share = region
    if x_min == x_max and y_min == y_max:
        side = point_size or min(max(round(share * math.sqrt(size[0] * size[1])), _LEAST_SIDE), *size)
        (left, right), (top, bottom) = _around(x_min, size[0], side), _around(y_min, size[1], side)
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
