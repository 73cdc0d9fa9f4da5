"""Images by their bare file names, which inputs reach by different paths."""

from collections.abc import Iterator

import polars as pl

from natvocab.parts import Sorter
from natvocab.submissions.addresses import composed, file_name, without_upload_prefix
from natvocab.submissions.blocks import SubmissionBlocks

# Names that differ only by the prefixes of uploads have the same end.
_END = pl.col("name").str.replace(r"^(?:[0-9a-f]{8}(?:-|__))+", "")


def file_names(blocks: SubmissionBlocks) -> Iterator[pl.DataFrame]:
    """Each input's images: `file`, `image` and `name`. Those of one name are in one table."""
    name, short = pl.col("name"), pl.col("short")
    by_name, random = Sorter("end"), set[int]()
    for part in Sorter("image", map(_first_names, _given_names(blocks))):
        images = _first_names(part)
        given = images["name"].fill_null(images["image"])
        distinct = given.unique()
        bare = [composed(file_name(one) or one) for one in distinct.to_list()]
        images = images.with_columns(
            name=given.replace(distinct, pl.Series(bare, dtype=pl.String)),
            short=given.replace(distinct, pl.Series(map(without_upload_prefix, bare), dtype=pl.String)),
        )
        random.update(images.filter(name != short, name.str.contains(r"^\d{0,7}[a-f]"))["file"].unique())
        by_name.add(images.with_columns(end=_END))
    # A date has eight digits too. So the prefixes must show a letter, or another input the name without one.
    is_alone = name.n_unique().over("file", "short") == 1
    is_upload = is_alone & (pl.col("file").is_in(random) | short.is_in(name.implode()))
    for images in by_name:
        yield images.select("file", "image", name=pl.when(is_upload).then(short).otherwise(name))


def _given_names(blocks: SubmissionBlocks) -> Iterator[pl.DataFrame]:
    """A platform that numbers images gives `file_name`."""
    unnamed = pl.lit(None, pl.String)
    for block in blocks:
        if (given := block.attributes.get("file_name")) is not None:
            yield pl.DataFrame([block.each("file"), block.content["image"], given.alias("name")])
        yield block.headers.select("file", "image", name=unnamed)
    yield blocks.listings.select("file", "image", name=unnamed)


def _first_names(named: pl.DataFrame) -> pl.DataFrame:
    return named.drop_nulls("image").group_by("file", "image").agg(pl.col("name").min())
