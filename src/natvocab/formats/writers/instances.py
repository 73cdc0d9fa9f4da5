"""What COCO and YOLO both hold: images that have file names, and objects that have a class and a box."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import count, takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

import polars as pl

from natvocab.formats.options import SIZE
from natvocab.marks import BOX, CROWD, EMPTY_IMAGE_SCHEMA, OUTLINE
from natvocab.parts import Parts, compacted
from natvocab.submissions.addresses import file_name, is_url, spellings

_ROOTED = re.compile(r"/|[A-Za-z]:/|(.*/)?\.\.(/|$)")
_UNFIT = re.compile(
    r'[\x00-\x1f\x7f\x85\u2028\u2029<>:"|?*]|^[. ]|[. ]$'
)  # on some system, or in a list of files
_LONGEST_PART, _LONGEST_PATH = 200, 700  # in bytes


class Instances(NamedTuple):
    """`tables` have whole images, as `_instances` makes them, and `images` is as `_named` makes it.

    `left_out` counts the rest by reason, and `flagged` the instances that have each flag.
    """

    tables: Parts
    images: pl.DataFrame
    left_out: dict[str, int]
    flagged: dict[str, int]


def instances_of(
    parts: Iterable[tuple[pl.DataFrame, pl.DataFrame]],
    empty_images: pl.DataFrame,
    names: pl.Series,
    click_box: float,
) -> Instances:
    """From the objects and points of each part of a result, cast to the classes with these `names`."""
    tables, left_out, flagged = Parts(), Counter[str](), Counter[str]()
    images, lost = [_images(empty_images)], []
    for objects, points in parts:
        found, others = _instances(objects, points, names, click_box)
        tables.append(found)
        left_out.update(others)
        flagged.update({name: int(found[name].sum()) for name in ("is_crowd", "is_outlined", "is_clicked")})
        images.append(compacted(_images(points)))
        # Without its objects, an image would teach that it has none.
        classed = objects.drop_nulls("cast_name").select("image").unique()
        lost.append(compacted(classed.join(found, on="image", how="anti")))
        del objects, points, found  # before the next ones are made
    left_out["images on which no object with a class is left"] = len(gone := pl.concat(lost))
    kept = _named(pl.concat(images).sort("image")).join(gone, on="image", how="anti", maintain_order="left")
    return Instances(tables, kept, dict(left_out), flagged)


def _images(marks: pl.DataFrame) -> pl.DataFrame:
    facts = marks.select(
        name if name in marks else pl.lit(None, pl.String).alias(name)
        for name in (*EMPTY_IMAGE_SCHEMA, "file_name")
    )
    return (
        facts.group_by("image")
        .agg(pl.col(SIZE).cast(pl.Float64, strict=False).max(), pl.col("image_uri", "file_name").min())
        .rename(dict(zip(SIZE, ("width", "height"), strict=True)))
    )


def _named(images: pl.DataFrame) -> pl.DataFrame:
    """Each `image` with its `width`, `height`, `image_uri`, and a relative `file_name` of its own."""
    # A platform that numbers its images gives their file names apart.
    named = images["file_name"].fill_null(images["image"]).str.replace_all("\\", "/", literal=True)
    given = list(map(_as_on_disk, named, images["image_uri"]))
    bare = {one: file_name(one) for one in given if is_url(one) or _ROOTED.match(one)}
    uses = Counter(bare.get(one, one) for one in given)
    # Where bare names repeat, the folders that tell them apart stay.
    parts = {one: one.partition("?")[0].split("/") for one, name in bare.items() if uses[name] > 1}
    levels = zip(*(one[:-1] for one in parts.values()), strict=False)
    shared = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, levels))
    bare |= {one: "/".join(path[shared:]) for one, path in parts.items()}
    names = [_fit(bare.get(one, one)) for one in given]
    return images.with_columns(file_name=pl.Series(distinct(names), dtype=pl.String))


def _as_on_disk(name: str, uri: str | None) -> str:
    """An image's name has composed accents, and its file's may not."""
    return (
        name if name.isascii() else next((one for one in spellings(name) if (uri or "").endswith(one)), name)
    )


def _fit(path: str) -> str:
    parts = [
        _UNFIT.sub("_", _tail(one, _LONGEST_PART))
        for one in _tail(path, _LONGEST_PATH).split("/")
        if one not in ("", ".", "..")
    ]
    return "/".join(parts) or "image"


def _tail(text: str, size: int) -> str:
    return text.encode()[-size:].decode(errors="ignore")


def distinct(paths: Sequence[str], key: Callable[[str], str] = str) -> list[str]:
    """With -2, -3 and so on where two paths have one key, even if only on a system that ignores case."""

    def folded(path: str) -> str:
        return unicodedata.normalize("NFC", key(path)).casefold()

    wanted, copies, result = set(map(folded, paths)), dict[str, "count[int]"](), []
    for path in paths:
        if numbers := copies.get(folded(path)):
            suffix = PurePosixPath(path).suffix
            others = (f"{path.removesuffix(suffix)}-{number}{suffix}" for number in numbers)
            path = next(one for one in others if folded(one) not in wanted)
        copies[folded(path)] = count(2)
        result.append(path)
    return result


def _instances(
    objects: pl.DataFrame, points: pl.DataFrame, names: pl.Series, click_box: float
) -> tuple[pl.DataFrame, dict[str, int]]:
    """The objects whose `cast_name` is in `names`, and by reason how many others there are.

    Each has its class's `place` in `names` and a box, and says whether it `is_crowd`, `is_outlined` or
    `is_clicked`. A click, or a side of no length, gets `click_box` of the image.
    """
    absent = [pl.lit(None, pl.Float64).alias(name) for name in BOX if name not in objects]
    known = objects.with_columns(*absent, place=pl.col("cast_name").cast(pl.Enum(names)).to_physical())
    known = known.drop_nulls("place")
    placed = known.drop_nulls("x")
    facts = points.select("image", "object", *(name for name in (CROWD, OUTLINE) if name in points))
    if facts.width == 2:
        facts = facts.clear()
    facts = facts.with_columns(
        pl.lit(None, pl.String).alias(name) for name in (CROWD, OUTLINE) if name not in facts
    )
    flags = facts.group_by("image", "object").agg(
        is_crowd=pl.col(CROWD).str.to_lowercase().is_in(["1", "true"]).sum() * 2 >= pl.len(),
        is_outlined=pl.col(OUTLINE).eq("1").any(),
    )
    placed = placed.join(flags, on=["image", "object"], how="left", maintain_order="left")
    placed = placed.with_columns(pl.col("is_crowd", "is_outlined").fill_null(False))

    has_length = {axis: (pl.col(f"{axis}_max") > pl.col(f"{axis}_min")).fill_null(False) for axis in "xy"}
    sides = (
        pl.when(has_length[name[0]])
        .then(name)
        .otherwise((pl.col(name[0]) + sign * click_box / 2).clip(0, 1))
        .alias(name)
        for name, sign in zip(BOX, (-1, -1, 1, 1), strict=True)
    )
    boxed = placed.with_columns(*sides, is_clicked=~(has_length["x"] & has_length["y"]))
    boxed = boxed if click_box else boxed.filter(~pl.col("is_clicked"))
    left_out = {
        "objects with no class": len(objects) - len(known),
        "objects with no place": len(known) - len(placed),
        "objects that were only clicked": len(placed) - len(boxed),
    }
    return boxed, left_out
