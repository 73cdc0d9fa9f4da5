"""Releases: vocabularies frozen under a name, whose class numbers never change."""

import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
import polars as pl

from natvocab.errors import InputError
from natvocab.formats import Output
from natvocab.ontology import Ontology
from natvocab.settings import DEFAULT_ALPHA
from natvocab.vocabulary import nearest_classes, reduce_vocabulary

SERIES = "releases"  # the folder, in a build's, that has its releases

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_CLASS_SCHEMA = pl.Schema(
    {
        "number": pl.Int32(),
        **dict.fromkeys(("entity", "name", "parent"), pl.String()),
        "points": pl.Int64(),
        **dict.fromkeys(("wordnet", "gloss"), pl.String()),
    }
)


class ReleasedClass(msgspec.Struct, frozen=True):
    """`parent` is the nearest ancestor in the release, and `points` all that were cast to the class."""

    number: Annotated[int, msgspec.Meta(ge=1, lt=2**31)]
    entity: str
    name: str
    parent: str | None = None
    points: Annotated[int, msgspec.Meta(ge=0, le=2**53)] = 0
    wordnet: str | None = None
    gloss: str | None = None


class Release(msgspec.Struct, frozen=True, kw_only=True):
    """`alpha` is None for a full vocabulary."""

    format: Literal[1] = 1
    name: str
    created_time: float
    alpha: float | None = None
    classes: list[ReleasedClass]

    @property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame(list(map(msgspec.structs.astuple, self.classes)), _CLASS_SCHEMA, orient="row")

    @property
    def points(self) -> int:
        return sum(one.points for one in self.classes)

    def as_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


class Cast(NamedTuple):
    """Data under a release. Points and objects gain `cast` and `class_number`, null if none covers them."""

    classes: pl.DataFrame
    points: pl.DataFrame
    objects: pl.DataFrame


def freeze(
    vocabulary: pl.DataFrame,
    name: str,
    *,
    earlier: Iterable[Release] = (),
    size: int | None = None,
    alpha: float = DEFAULT_ALPHA,
) -> Release:
    """An entity keeps the number that any earlier release gave it. New ones follow, most points first."""
    check_name(name)
    if vocabulary.is_empty():
        raise InputError("The vocabulary is empty, so there is nothing to release.\nAdd annotations first.")
    if size is not None:
        vocabulary = reduce_vocabulary(vocabulary, size=size, alpha=alpha).table.with_columns(
            points="cast_points"
        )
    numbers = {one.entity: one.number for release in earlier for one in release.classes}
    last = max(numbers.values(), default=0)
    ranked = vocabulary.sort("points", "entity", descending=[True, False])
    new = [entity for entity in ranked["entity"] if entity not in numbers]
    numbers |= {entity: number for number, entity in enumerate(new, last + 1)}
    rows = ranked.select(_CLASS_SCHEMA.names()[1:]).with_columns(pl.col("gloss").replace("", None))
    classes = [ReleasedClass(numbers[row[0]], *row) for row in rows.iter_rows()]
    return Release(
        name=name,
        created_time=time.time(),
        alpha=None if size is None else alpha,
        classes=sorted(classes, key=lambda one: one.number),
    )


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name) or name.endswith(".json"):  # which --release takes for a file
        raise InputError(
            f"A release cannot be named {name[:80]!r}.\n"
            "Use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit."
        )


def diff(old: Release, new: Release) -> pl.DataFrame:
    """A row a change: classes that were added, removed or moved to another parent, then changes of points."""
    both = _side(old, "old").join(_side(new, "new"), on="entity", how="full", coalesce=True)
    was, stays = pl.col("old_number").is_not_null(), pl.col("new_number").is_not_null()
    changes = {
        "added": ~was,
        "removed": ~stays,
        "moved": was & stays & pl.col("old_parent_id").ne_missing(pl.col("new_parent_id")),
        "points": pl.col("old_points") != pl.col("new_points"),
    }
    return pl.concat(
        both.filter(applies)
        .select(
            pl.lit(change).alias("change"),
            pl.coalesce("new_number", "old_number").alias("number"),
            "entity",
            pl.coalesce("new_name", "old_name").alias("name"),
            "old_parent",
            "new_parent",
            pl.col("old_points", "new_points").fill_null(0),
        )
        .sort(-(pl.col("new_points") - pl.col("old_points")).abs(), "number")
        for change, applies in changes.items()
    )


def cast_to(release: Release, points: pl.DataFrame, objects: pl.DataFrame, ontology: Ontology) -> Cast:
    """Each entity takes the nearest class at or above it, even one that no release ever saw."""
    classes = release.table
    numbers = classes.select(cast="entity", class_number="number")
    points, objects = (with_classes(table, numbers, ontology) for table in (points, objects))
    counted = points.group_by(entity="cast").agg(points=pl.len().cast(pl.Int64))
    now = classes.drop("points").join(counted, on="entity", how="left", maintain_order="left")
    return Cast(now.with_columns(pl.col("points").fill_null(0)).select(classes.columns), points, objects)


def with_classes(table: pl.DataFrame, classes: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    """Add to each row that of the nearest of `classes`, whose ids are in `cast`, at or above its `entity`.

    An attribute that is named like an added column, as when cast points are read again, becomes input_NAME.
    """
    for name in set(classes.columns) & set(table.columns):
        free = name
        while free in table:
            free = f"input_{free}"
        table = table.rename({name: free})
    cast = nearest_classes(classes["cast"], table["entity"], ontology)
    return table.with_columns(cast=cast).join(classes, on="cast", how="left", maintain_order="left")


def read_release(path: Path) -> Release:
    try:
        release = msgspec.json.decode(path.read_bytes(), type=Release)
    except (OSError, msgspec.DecodeError, UnicodeError) as error:
        raise InputError(
            f"{path} cannot be read as a release: {getattr(error, 'strerror', error)}.\n"
            "Give a file that `natvocab release` wrote, or a name from `natvocab release list`."
        ) from None
    check_name(release.name)
    table = release.table
    if table.is_empty() or min(table["number"].n_unique(), table["entity"].n_unique()) < len(table):
        raise InputError(
            f"{path} has no classes, or has a number or an entity twice.\nUse the file as it was written."
        )
    return release


def read_series(folder: Path) -> list[Release]:
    """The releases in a folder, the oldest first."""
    return sorted(map(read_release, folder.glob("*.json")), key=lambda release: release.created_time)


def add_to_series(folder: Path, release: Release) -> Path:
    path = folder / f"{release.name}.json"
    if path.is_file() and path.read_bytes() != release.as_json():
        raise InputError(f"{path} exists, and a release never changes.\nChoose another name.")
    Output(folder, "final").write({path.name: release.as_json()})
    return path


def _side(release: Release, side: str) -> pl.DataFrame:
    table = release.table
    parents = table.select(parent="entity", parent_name="name")
    named = table.join(parents, on="parent", how="left").rename(
        {"parent": "parent_id", "parent_name": "parent"}
    )
    return named.select(
        "entity", pl.col("number", "name", "parent_id", "parent", "points").name.prefix(f"{side}_")
    )
