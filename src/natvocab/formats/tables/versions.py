"""Which version of each submission counts, when exports overlap each other or what a dataset holds.

`build` and `send` both decide here, so files give the same marks together and one after another.
"""

from hashlib import blake2b

import polars as pl

from natvocab.formats.platforms.addresses import file_name

_LABEL_STUDIO = "label-studio/"  # then TASK/ANNOTATION/CREATED, as platforms.label_studio writes them
_UNSIGNED = "file/"  # for work that has neither an id nor an annotator
# Versions count to the millisecond. The digits below that are for sending one version again, read otherwise.
_TICK = 1_000

# A row for each Work of each export, whose identity is the `key`, and for each image of a table that is
# `unsigned`: one where the file's name stands in for the annotator.
WORK_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("file", "version", "listed"), pl.Int64()),
        **dict.fromkeys(("platform", "key", "image", "annotator"), pl.String()),
        "unsigned": pl.Boolean(),
    }
)

_PARTS = pl.col("key").str.extract_groups(
    rf"(?s)^{_LABEL_STUDIO}(?<task>[^/]*)/(?<number>[^/.]+)?[^/]*/(?<created>.*)"
)


def unsigned_key(file: str) -> pl.Expr:
    """The file's name is hashed, since it may be a person's and keys outlast their erasure."""
    return f"{_UNSIGNED}{blake2b(file.encode(), digest_size=8).hexdigest()}/" + pl.col("image")


def from_rival_servers(works: pl.DataFrame) -> pl.DataFrame:
    """The works whose Label Studio `number` stands for another annotation in another file."""
    numbered = works.with_columns(_PARTS.struct.unnest()).drop_nulls("number")
    return numbered.filter(pl.all_horizontal(pl.col("created", "file").n_unique().over("number") > 1))


def current_works(works: pl.DataFrame) -> pl.DataFrame:
    """Those that no other file has a later version of, or shows to have been deleted since.

    Of equal versions, the later file's counts.
    """
    file, key, listed = pl.col("file"), pl.col("key"), pl.col("listed")
    images = works["image"].unique()
    table = works.drop_nulls("key").with_columns(
        _PARTS.struct.unnest(),
        name=pl.col("image").replace(images, [file_name(image) for image in images]),
        server=pl.when(file.is_in(from_rival_servers(works)["file"].implode())).then(file),
        time=pl.col("version") // _TICK,
    )
    # An annotation stays the same one when it moves to another task. A file's name is no proof of sameness.
    same = pl.coalesce(
        pl.concat_str("number", "created", separator="/"),
        pl.when(key.str.starts_with(_UNSIGNED)).then(pl.concat_str(file, key)),
        key,
    )
    # An export has all of a person's annotations of a task, and a full one has everybody's.
    task = ("server", "task", "name")
    table = table.with_columns(
        same=same,
        as_of=pl.max_horizontal(listed // _TICK, pl.col("time").max().over(file, *task, "annotator")),
    )
    last_look = pl.max_horizontal(
        listed.max().over(task) // _TICK, pl.col("as_of").max().over(*task, "annotator")
    )
    is_deleted = pl.col("task").is_not_null() & (last_look > pl.col("as_of").max().over("same"))
    is_latest = file == file.last().over("same", order_by=("time", "task", "file"))
    return table.filter(is_latest & ~is_deleted).select(works.columns)
