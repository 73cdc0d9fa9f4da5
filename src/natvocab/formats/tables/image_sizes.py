"""Where an image is, and its size in pixels according to its own header."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl

from natvocab.formats.options import ReadOptions
from natvocab.formats.picture_headers import displayed_size

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:[/\\]|data:")  # a Windows drive too


def resolved_uris(uris: pl.Series, folder: Path) -> pl.Series:
    """Make relative paths absolute, starting from `folder`."""
    relative = [uri for uri in uris.drop_nulls().unique() if not _SCHEME.match(uri)]
    if not relative:
        return uris
    return uris.replace(relative, [os.path.normpath(folder / uri) for uri in relative])


def file_beside(name: str, folder: Path) -> str | None:
    """Where an image that an input only names lies: beside the input, or in `images` there."""
    for place in (folder / name, f"{folder}/images/{name}"):
        if os.path.isfile(place):  # noqa: PTH113  (Path.is_file raises for a name that is too long)
            return os.path.normpath(place)
    return None


def files_named(images: pl.Series, folder: Path) -> pl.Series:
    found = {name: file_beside(name, folder) for name in images.drop_nulls().unique()}
    return images.replace_strict(found, default=None, return_dtype=pl.String)


def with_sizes(table: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """Fill a null `width` or `height` from the header of the image at `image_uri`, else from the options."""
    sides = pl.col("width", "height")
    unsized = table.select(pl.when(pl.any_horizontal(sides.is_null())).then("image_uri")).to_series()
    found = header_sizes(unsized, options.image_folders)
    return table.with_columns(
        pl.coalesce(side.name, side, pl.lit(given, pl.Float64))
        for side, given in zip(found, options.image_size or (None, None), strict=True)
    )


def header_sizes(
    uris: pl.Series, folders: Sequence[str | os.PathLike[str]] | None = None
) -> tuple[pl.Series, pl.Series]:
    """The width and height of each image as displayed; null unless it is a readable local file.

    Given `folders`, no file outside them is opened, even through a link.
    """
    roots = None if folders is None else [os.path.realpath(folder) for folder in folders]
    sizes = pl.DataFrame(
        [(uri, *_size(uri, roots)) for uri in uris.drop_nulls().unique()],
        schema={"uri": pl.String, "width": pl.Float64, "height": pl.Float64},
        orient="row",
    )
    joined = uris.to_frame("uri").join(sizes, on="uri", how="left", maintain_order="left")
    return joined["width"], joined["height"]


def _size(uri: str, roots: Sequence[str] | None) -> tuple[int, int] | tuple[None, None]:
    from urllib.request import url2pathname

    try:
        path = Path(url2pathname(urlsplit(uri).path) if uri.startswith("file:") else uri)
        if not path.is_file() or not (roots is None or any(map(path.resolve().is_relative_to, roots))):
            return None, None
    except (OSError, ValueError):
        return None, None
    return displayed_size(path)
