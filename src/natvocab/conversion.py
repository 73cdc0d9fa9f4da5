"""A result in the formats of other tools."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, get_args

from natvocab.classes.releases import Release
from natvocab.errors import InputError
from natvocab.formats import Output
from natvocab.formats.writers.coco import as_coco
from natvocab.formats.writers.labels import as_cvat, as_label_studio
from natvocab.formats.writers.parquet import as_parquet
from natvocab.formats.writers.skos import as_skos
from natvocab.output import Result
from natvocab.settings import DEFAULT_ALPHA, Target
from natvocab.vocabulary import nearest_classes


class Converted(NamedTuple):
    """`left_out` counts, by reason, the objects that COCO cannot hold."""

    paths: list[Path]
    left_out: dict[str, int]


def convert(
    result: Result,
    to: Target | Collection[Target],
    folder: str | os.PathLike[str],
    *,
    size: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    release: Release | None = None,
    image_size: tuple[int, int] | None = None,
) -> Converted:
    """Write the files, all or none, under the full vocabulary, the best of a `size`, or a release's."""
    formats = {to} if isinstance(to, str) else set(to)
    if unknown := sorted(formats - set(get_args(Target))):
        raise InputError(f"There is no format {unknown[0]!r}.\nChoose from {', '.join(get_args(Target))}.")
    if release and size is not None:
        raise InputError("A release has its own classes.\nGive a size or a release, not both.")
    vocabulary, points, objects = result.vocabulary, result.points, result.objects
    classes, suffix = "entity", ""
    if release:
        vocabulary, points, objects = result.cast(release)
        classes, suffix = "cast", f"-{release.name}"
    elif size is not None:
        reduced = result.reduce(size, alpha)
        vocabulary, classes, suffix = reduced.table, "cast", f"-{size}"
        points, objects = (
            table.with_columns(cast=nearest_classes(vocabulary["entity"], table["entity"], result.ontology))
            for table in (points, objects)
        )
    files: dict[str, bytes] = {}
    left_out: dict[str, int] = {}
    if "coco" in formats:
        # An object's label can be an ancestor that nobody typed, and so no class of the full vocabulary.
        labelled = objects.with_columns(
            entity=nearest_classes(vocabulary["entity"], objects[classes], result.ontology)
        )
        files[f"coco{suffix}.json"], left_out = as_coco(labelled, points, vocabulary, image_size=image_size)
    if "parquet" in formats:
        tables = {"points": points, "objects": objects, "vocabulary": vocabulary}
        files |= {f"{name}{suffix}.parquet": as_parquet(table) for name, table in tables.items()}
    if "skos" in formats:
        files[f"vocabulary{suffix}.ttl"] = as_skos(vocabulary)
    if "label-studio" in formats:
        files[f"label-studio{suffix}.xml"] = as_label_studio(vocabulary)
    if "cvat" in formats:
        files[f"cvat-labels{suffix}.json"] = as_cvat(vocabulary)
    Output(Path(folder)).write(files)
    return Converted([Path(folder, name) for name in files], left_out)
