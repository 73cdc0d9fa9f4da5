"""A series of releases: what differs between two, and keeping them in a folder."""

from pathlib import Path

import polars as pl

from natvocab.classes.releases import Release, earlier_numbers, read_release
from natvocab.errors import InputError
from natvocab.formats import Output

SERIES = "releases"  # the folder, in a build's, that has its releases


def diff(old: Release, new: Release) -> pl.DataFrame:
    """A row a change: classes that were added, removed, renamed or moved, then changes of points."""
    kept, _ = earlier_numbers(new, [old])

    def as_before(column: str) -> pl.Expr:
        """A number of the new release as the old one has it, or else a negative one."""
        return pl.col(column).replace_strict(kept, default=-1 - pl.col(column), return_dtype=pl.Int64)

    both = _side(old, "old").join(
        _side(new, "new").with_columns(key=as_before("key"), new_above=as_before("new_above")),
        on="key",
        how="full",
    )
    was, stays = pl.col("old_number").is_not_null(), pl.col("new_number").is_not_null()
    changes = {
        "added": ~was,
        "removed": ~stays,
        "renamed": (pl.col("old_name") != pl.col("new_name")) & bool(new.rows),
        "moved": was & stays & pl.col("old_above").ne_missing(pl.col("new_above")),
        "points": pl.col("old_points") != pl.col("new_points"),
    }
    return pl.concat(
        both.filter(applies)
        .select(
            pl.lit(change).alias("change"),
            *(pl.coalesce(f"new_{name}", f"old_{name}").alias(name) for name in ("number", "entity", "name")),
            "old_parent",
            "new_parent",
            pl.col("old_points", "new_points").fill_null(0),
        )
        .sort(-(pl.col("new_points") - pl.col("old_points")).abs(), "number")
        for change, applies in changes.items()
    )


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
    """`above` is the number of the parent, and `parent` its name."""
    listed, table = (
        release.class_list.classes,
        release.table.with_columns(key=pl.col("number").cast(pl.Int64)),
    )
    above = pl.col("parent").replace_strict(listed["name"], listed["number"], default=None)
    named = table.drop("parent").join(listed.select(key="number", above=above), on="key")
    named = named.join(table.select(above="key", parent="name"), on="above", how="left")
    return named.select(
        "key", pl.col("number", "entity", "name", "above", "parent", "points").name.prefix(f"{side}_")
    )
