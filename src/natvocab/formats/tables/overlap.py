"""What several inputs have in common: submissions, images and annotators."""

from collections.abc import Iterator, Sequence

import polars as pl

from natvocab.formats.messages import quoted
from natvocab.formats.platforms.addresses import file_name
from natvocab.formats.tables.part import Part
from natvocab.formats.tables.versions import current_works
from natvocab.plurals import counted

_PLACE_DECIMALS = 4
_SHOWN = 3


def without_outdated(whole: Part) -> Part:
    """Of a submission that several exports have, keep the latest version."""
    if whole.works["file"].n_unique() < 2:
        return whole
    current = current_works(whole.works).select("file", "key", is_current=True).unique()
    found = whole.places.join(current, on=["file", "key"], how="left", maintain_order="left")
    kept = found["key"].is_null() | found["is_current"].is_not_null()
    if kept.all():
        return whole
    note = f"Left out {counted(int((~kept).sum()), 'mark')} that another input repeats, changes or deletes."
    return whole.keeping(kept).noting(note)


def matched_by_file_name(whole: Part) -> Part:
    """Know each image by its bare file name, unless one input has two images of that name."""
    marks, files = whole.marks, whole.places["file"]
    images = _file_names(marks, files)
    clashing = pl.len().over("file", "name").max().over("name") > 1
    renamed = images.filter(~clashing)
    pairs = pl.DataFrame([files, marks["image"]]).join(
        renamed, on=["file", "image"], how="left", maintain_order="left"
    )
    kept = images.filter(clashing)["name"].unique()
    notes = [f"{_listed(kept, 'file name')} stand for several images in one input, so those are not matched."]
    matched = pairs["name"].fill_null(pairs["image"]).alias("image")
    return whole.with_columns(matched).noting(*notes * bool(len(kept)))


def overlap_notes(whole: Part, names: Sequence[str], *, matched: bool) -> Iterator[str]:
    marks, files = whole.marks, whole.places["file"]
    table = marks.select("image", "annotator", "text", "object", pl.col("x", "y").round(_PLACE_DECIMALS))
    table = table.with_columns(files)
    images, annotators = (_shared(table.select("file", column), column) for column in ("image", "annotator"))
    yield (f"The inputs share {_listed(images, 'image')} and {_listed(annotators, 'annotator')}.")
    # Two people may well type the same name, but hardly at the same place to four decimals.
    who = pl.when(pl.col("x").is_null()).then(pl.struct("annotator", "object"))
    candidates = table.filter(pl.col("image").is_in(images.implode()))
    repeats = candidates.with_columns(first=pl.col("file").min().over("image", "text", "x", "y", who))
    pairs = repeats.filter(pl.col("file") != pl.col("first")).group_by("file", "first").len()
    pairs = pairs.sort("len", "file", "first", descending=[True, False, False])
    for file, first, count in pairs.head(_SHOWN).iter_rows():
        yield (
            f"{names[file]} looks like a duplicate of {names[first]} in {counted(count, 'mark')}, "
            "with the same image, place and text. All are counted; leave out a file that repeats another."
        )
    if len(pairs) > _SHOWN:
        yield f"{len(pairs) - _SHOWN:,} more pairs of inputs have such duplicates."
    if not matched:
        spelled = _file_names(marks, files).filter(pl.col("image").n_unique().over("name") > 1)
        if len(alike := _shared(spelled.select("file", "name"), "name")):
            yield (
                f"The inputs reach {_listed(alike, 'file name')} by different paths. "
                "If those are the same images, pass --match-file-names."
            )


def _file_names(marks: pl.DataFrame, files: pl.Series) -> pl.DataFrame:
    """Each input's images: `file`, `image` and `name`. A platform that numbers images gives `file_name`."""
    given = marks.get_column("file_name", default=marks["image"]).fill_null(marks["image"]).alias("name")
    images = pl.DataFrame([files, marks["image"], given]).group_by("file", "image").min()
    bare = pl.Series([file_name(name) or name for name in images["name"]], dtype=pl.String)
    return images.with_columns(name=bare)


def _shared(table: pl.DataFrame, column: str) -> pl.Series:
    values = table.unique()[column]
    return values.filter(values.is_duplicated()).unique()


def _listed(values: pl.Series, noun: str) -> str:
    if values.is_empty():
        return f"no {noun}s"
    shown = pl.select(quoted(pl.lit(values.sort().head(_SHOWN)))).to_series().to_list()
    shown += ["…"] * (len(values) > _SHOWN)
    return f"{counted(len(values), noun)} ({', '.join(shown)})"
