"""A picture's size, turned as its EXIF orientation says."""

import warnings
from pathlib import Path
from typing import IO

_ORIENTATION = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)


def displayed_size(file: Path | IO[bytes]) -> tuple[int, int] | tuple[None, None]:
    from PIL import Image

    try:
        # Pillow warns of large pictures and odd metadata, but no pixel is decoded here.
        with warnings.catch_warnings(action="ignore"), Image.open(file) as image:
            width, height = image.size
            # PNG's own getexif() decodes the whole picture.
            turned = Image.Image.getexif(image).get(_ORIENTATION) in _QUARTER_TURNS
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None, None
    return (height, width) if turned else (width, height)
