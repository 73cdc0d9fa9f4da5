"""A result in the formats of other tools."""

import io
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from operator import attrgetter, methodcaller
from pathlib import Path
from typing import NamedTuple, get_args
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import polars as pl

from natvocab.analysis.display import as_csv
from natvocab.classes.model import CAST_SCHEMA, ClassList
from natvocab.classes.reading import Classes, read_classes
from natvocab.classes.releases import Release
from natvocab.errors import InputError
from natvocab.formats import Content, Output, ReadOptions
from natvocab.formats.files.text import taking_encoding
from natvocab.formats.writers.coco import as_coco
from natvocab.formats.writers.folder import Files
from natvocab.formats.writers.instances import instances_of
from natvocab.formats.writers.labels import as_cvat, as_label_studio
from natvocab.formats.writers.parquet import as_parquet
from natvocab.formats.writers.skos import CLASS_KEY, as_skos
from natvocab.formats.writers.yolo import YOLO_FILES, as_yolo, yolo_numbers
from natvocab.output import Result, cast_in_parts
from natvocab.settings import DEFAULT_ALPHA, DEFAULT_CLICK_BOX, Target

_LABEL_SETS = {
    "skos": ("vocabulary{}.ttl", as_skos),
    "label-studio": ("label-studio{}.xml", as_label_studio),
    "cvat": ("cvat-labels{}.json", as_cvat),
}
MAX_DOWNLOAD_BYTES = 250_000_000  # which a server and a gateway each hold several times


class Converted(NamedTuple):
    """`left_out` counts, by reason, what COCO or YOLO cannot hold, and `notes` say what else differs."""

    paths: list[Path]
    left_out: dict[str, int]
    notes: list[str]


@taking_encoding
def convert(
    result: Result,
    to: Target | Collection[Target],
    folder: str | os.PathLike[str],
    *,
    classes: Classes | None = None,
    size: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    release: Release | None = None,
    image_size: tuple[int, int] | None = None,
    click_box: float = DEFAULT_CLICK_BOX,
    encoding: str | None = None,
) -> Converted:
    """Write the files, all or none, under `classes`, the best of a `size` or a `release`.

    Without one of those, it is under the result's own class list, or else its whole vocabulary.
    In COCO and YOLO a click gets a box of `click_box` of the image's sides, or with 0 is left out.
    """
    formats = {to} if isinstance(to, str) else set(to)
    if unknown := sorted(formats - set(get_args(Target))):
        raise InputError(f"There is no format {unknown[0]!r}.\nChoose from {', '.join(get_args(Target))}.")
    if sum(one is not None for one in (classes, size, release)) > 1:
        raise InputError("There can be only one list of classes.\nGive classes, a size or a release.")
    suffix = f"-{release.name}" if release else "" if size is None else f"-{size}"
    vocabulary = release.table if release else None if size is None else result.reduce(size, alpha).table
    listed = result.classes if classes is None else read_classes(classes, result.ontology)
    if vocabulary is not None:
        listed = release.class_list if release else ClassList.of_vocabulary(vocabulary)
    is_vocabulary = listed is None or (listed.by_tree and vocabulary is not None)
    if is_vocabulary and formats <= _LABEL_SETS.keys():
        cast = result  # since casting would read every point
    else:
        cast = result.with_classes(listed or ClassList.of_vocabulary(result.vocabulary))

    files, left_out, notes = _for_training(
        cast, formats, suffix, Path(folder), release, ReadOptions(image_size=image_size), click_box
    )
    if "parquet" in formats:
        tables = _tables(cast if listed else result, vocabulary, release)
        files |= {f"{name}{suffix}.parquet": as_parquet(table) for name, table in tables.items()}
    for target in sorted(formats & _LABEL_SETS.keys()):
        name, write = _LABEL_SETS[target]
        whole = result.vocabulary if vocabulary is None else vocabulary
        files[name.format(suffix)] = write(whole if is_vocabulary else _as_vocabulary(cast))
    keep = [classes] if isinstance(classes, str | os.PathLike) else []
    Output(Path(folder), stale=YOLO_FILES if "yolo" in formats else (), keep=keep).write(files)
    paths = [Path(folder, name) for name in dict.fromkeys(name.partition("/")[0] for name in files)]
    return Converted(paths, left_out, notes)


def as_one_file(
    result: Result, to: str, *, release: Release | None, sizing: ReadOptions, click_box: float
) -> tuple[str, bytes, list[str]]:
    """The name and content of `convert`'s COCO file, or of its YOLO files as a ZIP archive; and notes."""
    if to not in ("coco", "yolo"):
        raise InputError(f"There is no format {to[:40]!r} to download.\nChoose coco or yolo.")
    suffix, listed = (f"-{release.name}", release.class_list) if release else ("", result.classes)
    cast = result.with_classes(listed or ClassList.of_vocabulary(result.vocabulary))
    files, left_out, notes = _for_training(cast, {to}, suffix, None, release, sizing, click_box)
    notes = [*(f"Left out {reason}: {count:,}" for reason, count in left_out.items()), *notes]
    if to == "coco":
        [(name, content)] = files.items()
        return name, _whole(content), notes
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            member = ZipInfo(name)  # with no date, so that the same files make the same archive
            member.external_attr = 0o644 << 16
            archive.writestr(member, _whole(content), ZIP_DEFLATED)
            _check_download(packed)
    return f"yolo{suffix}.zip", packed.getvalue(), notes


def _whole(given: Content | Callable[[], Content]) -> bytes:
    content = given() if callable(given) else given
    assert not isinstance(content, Path)  # there are no links without a folder
    whole = io.BytesIO()
    for piece in content if isinstance(content, Iterator) else [content]:
        data = as_csv(piece) if isinstance(piece, pl.DataFrame) else piece
        whole.write(data.encode() if isinstance(data, str) else data)
        _check_download(whole)
    return whole.getvalue()


def _check_download(file: io.BytesIO) -> None:
    if file.tell() > MAX_DOWNLOAD_BYTES:
        raise InputError(
            f"The download would be over {MAX_DOWNLOAD_BYTES // 10**6} MB.\n"
            "Run `natvocab export`, and then `natvocab convert` on the folder."
        )


def _for_training(
    cast: Result,
    formats: Collection[str],
    suffix: str,
    folder: Path | None,
    release: Release | None,
    sizing: ReadOptions,
    click_box: float,
) -> tuple[Files, dict[str, int], list[str]]:
    """The files of COCO and YOLO, if those are among the formats, with what `Converted` says of them."""
    if not 0 <= click_box <= 1:
        raise InputError(f"A click's box is {click_box} of the image.\nGive a share from 0 to 1.")
    files: Files = {}
    if "coco" not in formats and "yolo" not in formats:
        return files, {}, []
    counts, parts = cast.class_counts, map(attrgetter("objects", "points"), cast.parts())
    instances = instances_of(parts, cast.empty_images, counts["name"], click_box)
    left_out, notes = instances.left_out, list(_about_boxes(instances.flagged, click_box))
    if "coco" in formats:
        files[f"coco{suffix}.json"], unsized = as_coco(instances, counts, sizing)
        left_out["images of unknown size with no object, in COCO"] = unsized
    if "yolo" in formats:
        if not any(instances.tables.heights):
            raise InputError(
                "No object has both a class and a place, so YOLO would have nothing to train on.\n"
                "Build from points or boxes, on images of known size, with classes that fit them."
            )
        dataset, advice = as_yolo(instances, yolo_numbers(counts, are_lasting=release is not None), folder)
        files, notes = files | dataset, notes + advice
        left_out["crowds, in YOLO"] = instances.flagged["is_crowd"]
    return files, {reason: count for reason, count in left_out.items() if count}, notes


def _about_boxes(flagged: Mapping[str, int], click_box: float) -> Iterator[str]:
    if outlined := flagged["is_outlined"]:
        yield (
            f"Outlines that became boxes: {outlined:,}. To keep the masks of a COCO, VOC or YOLO file, "
            "relabel that file instead."
        )
    if clicked := flagged["is_clicked"]:
        yield (
            f"Clicks that became boxes of {100 * click_box:g}% of the image's width and height: {clicked:,}. "
            "These mark places, not extents."
        )


def _tables(
    cast: Result, vocabulary: pl.DataFrame | None, release: Release | None
) -> dict[str, Iterable[pl.DataFrame]]:
    """Each table in parts."""
    if release:
        classes, points, objects = cast_in_parts(cast, release)
        return {"points": points, "objects": objects, "vocabulary": [classes()]}
    tables: dict[str, Iterable[pl.DataFrame]] = {
        name: map(attrgetter(name), cast.parts()) for name in ("points", "objects")
    }
    if vocabulary is not None:  # whose classes are told by their entities alone
        plain = methodcaller("drop", CAST_SCHEMA.names()[1:])
        return {**{name: map(plain, parts) for name, parts in tables.items()}, "vocabulary": [vocabulary]}
    tables["vocabulary"] = [cast.vocabulary]
    if cast.classes:
        tables["class-counts"] = [cast.class_counts]
    return tables


def _as_vocabulary(cast: Result) -> pl.DataFrame:
    """A class of a list may have no entity, several, or another's too, so it needs a `key`."""
    assert cast.classes is not None
    given = cast.classes.rows.group_by("name").agg(
        pl.first("synonyms"), entities=pl.col("entity").drop_nulls()
    )
    is_told = (
        pl.col("entity").is_not_null() & pl.col("entity").is_unique() & (pl.col("entities").list.len() < 2)
    )
    keyed = cast.class_counts.join(given, on="name", maintain_order="left").with_columns(
        key=pl.when(is_told).then("entity").otherwise(pl.format(f"{CLASS_KEY}{{}}", "number"))
    )
    table = keyed.with_columns(pl.col("parent").replace_strict(keyed["name"], keyed["key"], default=None))
    return table if cast.classes.has_own_numbers else table.drop("number")
