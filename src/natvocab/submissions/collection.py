"""Several inputs as one collection: the submissions, images, annotators and ids that they have in common."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import polars as pl

from natvocab.errors import InputError
from natvocab.parts import Sorter, compacted, summed
from natvocab.plurals import counted
from natvocab.submissions.annotators import distinct_annotators
from natvocab.submissions.blocks import SubmissionBlocks
from natvocab.submissions.file_names import file_names
from natvocab.submissions.model import (
    EXPORT,
    FILE,
    HEADER_SCHEMA,
    Submissions,
    all_but,
    as_marks,
    attribute_names,
)
from natvocab.submissions.rules import (
    check_attributes,
    check_density,
    crowded_images,
    has_equal_hashes,
    on_crowded_images,
    quoted,
    repeated_ids,
)
from natvocab.submissions.versions import are_current, label_studio_servers

_TOGETHER = "the inputs together"
_IS_EXPORT = pl.col("source").str.starts_with(EXPORT)
# An id is unique in its file, and in one person's work on an image in files. A result tells others apart.
_SCOPES = (("file",), ("image", "annotator", "source"))
_PLACE_DECIMALS = 4
_SHOWN = 3

TWO_SERVERS = (
    "They come from two servers, whose account numbers would pass for the same people. Nothing was sent.\n"
    "Send each server's exports to a dataset of its own, with --dataset."
)


def collected(
    blocks: SubmissionBlocks,
    names: Sequence[str],
    stand_ins: Sequence[str],
    *,
    match_file_names: bool,
    for_dataset: bool,
) -> SubmissionBlocks:
    """The latest version of each submission, less the marks that are bad only beside others.

    `names` are the inputs' for messages, and `stand_ins` as annotators. A dataset names annotators itself.
    """
    if are_several := len(names) > 1:
        _check_width(blocks)
    exported = _exported(blocks)
    overlap = len({*exported["file"].unique(), *blocks.listings["file"].unique()}) > 1
    servers = label_studio_servers(exported, blocks.listings) if overlap else {}
    if for_dataset:
        _check_sendable(exported, [names[file] for file in sorted(set(servers.values()))])
    else:
        named = {
            file: min(stand_ins[one] for one in servers if servers[one] == servers[file]) for file in servers
        }
        each = (some["platform"].drop_nulls().unique() for some in blocks.header_columns("platform"))
        if rename := distinct_annotators({one for some in each for one in some}, named):
            blocks = blocks.renamed("annotator", rename)
    if servers:
        blocks.notes.append(
            "The inputs come from several Label Studio servers, so account numbers follow their file's name."
        )
    if match_file_names:
        blocks = _matched_by_file_name(blocks)
    given = blocks
    if overlap:
        blocks = _without_outdated(blocks, servers)
    for scope in _SCOPES[: 1 + are_several]:
        blocks = _without_repeated_ids(blocks, scope, names)
    blocks = _without_crowded_images(blocks)
    if are_several and blocks.mark_count:
        blocks.notes += _overlap_notes(given, blocks, names, matched=match_file_names)
    return blocks


def _check_width(blocks: SubmissionBlocks) -> None:
    content = blocks.content
    check_attributes(_TOGETHER, width := len(attribute_names(content.columns)))
    check_density(_TOGETHER, blocks.mark_count, width, lambda: sum(one.height * one.width for one in content))


def _exported(blocks: SubmissionBlocks) -> pl.DataFrame:
    """The headers of platforms' work, which was read whole anyway."""
    sources = enumerate(blocks.header_columns("source"))
    some = [
        blocks.headers[at].filter(_IS_EXPORT) for at, one in sources if one.select(_IS_EXPORT.any()).item()
    ]
    return pl.concat([HEADER_SCHEMA.to_frame(), *some])


def _check_sendable(exported: pl.DataFrame, rivals: Sequence[str]) -> None:
    if rivals:
        raise InputError(
            f"{rivals[0]} and {rivals[1]} give Label Studio's numbers to different work. {TWO_SERVERS}"
        )
    distinct = exported.unique(["file", "key", "image", "annotator"])
    if len(shared := distinct.filter(pl.len().over("file", "key") > 1)):
        raise InputError(
            f"One export gives the id {shared['key'][0][:120]!r} to work on two images or by two people. "
            "Nothing was sent.\nSend exports as the platform wrote them, not merged."
        )


def _without_outdated(blocks: SubmissionBlocks, servers: dict[int, int]) -> SubmissionBlocks:
    current = are_current(_exported(blocks), blocks.listings, servers)

    def without(block: Submissions) -> Submissions:
        nonlocal current
        is_export = block.headers.select(_IS_EXPORT).to_series()
        places = is_export.arg_true()
        own, current = current.head(len(places)), current.slice(len(places))
        return block.only((~is_export).scatter(places, own))

    kept = blocks.map(without)
    if outdated := blocks.mark_count - kept.mark_count:
        kept.notes.append(
            f"Left out {counted(outdated, 'mark')} that another input repeats, changes or deletes."
        )
    return kept


def _without_repeated_ids(
    blocks: SubmissionBlocks, scope: Sequence[str], names: Sequence[str]
) -> SubmissionBlocks:
    own = [name for name in scope if name in blocks.content.columns]
    kind = pl.col("^source$").str.extract(f"^({FILE})")

    def places() -> Iterator[pl.DataFrame]:
        columns = blocks.columns("id", *own, of_headers=[name for name in scope if name not in own])
        return (some.with_columns(kind) for some in columns)

    hashes = (some.drop_nulls().hash_rows() for some in places())
    if "id" not in blocks.content.filled or not has_equal_hashes(hashes):
        return blocks

    def placed(at: int, block: Submissions) -> pl.DataFrame:
        table = block.content.with_columns(block.each("file"), block.each("source"), block=at)
        return table.with_columns(kind).with_row_index("place").drop_nulls("id")

    found = Sorter("block")
    for part in Sorter("id", map(placed, count(), blocks)):
        repeats = repeated_ids(as_marks(part), *part[list(scope)])
        holders = part.filter(all_but(repeats["index"], len(part))).select("id", *scope, "row", holder="file")
        losers = part[repeats["index"]].select("id", *scope, "block", "place", repeats["cause"])
        name = pl.lit(pl.Series(names)).gather(pl.col("holder"))
        cause = pl.format("{} It is also in {}, row {}.", "cause", name, "row")
        found.add(losers.join(holders, on=["id", *scope]).select("block", index="place", cause=cause))
    return blocks.map(Submissions.rejecting, _for_each_block(found, len(blocks.content)))


def _for_each_block(found: Sorter, blocks: int) -> Iterator[pl.DataFrame]:
    done = 0
    for part in found:
        for (at,), rows in part.sort("block", "index").group_by("block", maintain_order=True):
            yield from [rows.clear()] * (at - done) + [rows]
            done = at + 1
    yield from [pl.DataFrame()] * (blocks - done)


def _without_crowded_images(blocks: SubmissionBlocks) -> SubmissionBlocks:
    crowded = crowded_images(lambda: (some["image"] for some in blocks.columns("image")), blocks.mark_count)
    if crowded.is_empty():
        return blocks
    return blocks.map(lambda block: block.rejecting(on_crowded_images(block.content, crowded)))


def _matched_by_file_name(blocks: SubmissionBlocks) -> SubmissionBlocks:
    """Know each image by its bare file name, unless one input has two images of that name."""
    clashing = pl.len().over("file", "name").max().over("name") > 1
    changes, kept = [], _Listed("file name")
    for images in file_names(blocks):
        changes.append(compacted(images.filter(~clashing, pl.col("name") != pl.col("image"))))
        kept.add(images.filter(clashing)["name"].unique())
    renamed = pl.concat(changes)

    def rename(table: pl.DataFrame) -> pl.Series:
        found = table.join(renamed, on=["file", "image"], how="left", maintain_order="left")
        return found["name"].fill_null(found["image"])

    matched = blocks.renamed("image", rename)
    if kept.count:
        matched.notes.append(f"{kept} stand for several images in one input, so those are not matched.")
    return matched


def _overlap_notes(
    given: SubmissionBlocks, blocks: SubmissionBlocks, names: Sequence[str], *, matched: bool
) -> Iterator[str]:
    """`given` still has the work that another input repeats, which the inputs share too."""
    images, annotators = (_shared_in(given, column) for column in ("image", "annotator"))
    yield f"The inputs share {images} and {annotators}."
    pairs = _duplicates(blocks) if images.count else pl.DataFrame()
    for file, first, marks in pairs.head(_SHOWN).iter_rows():
        yield (
            f"{names[file]} looks like a duplicate of {names[first]} in {counted(marks, 'mark')}, "
            "with the same image, place and text. All are counted; leave out a file that repeats another."
        )
    if len(pairs) > _SHOWN:
        yield f"{len(pairs) - _SHOWN:,} more pairs of inputs have such duplicates."
    if not matched:
        spelled = (some.filter(pl.col("image").n_unique().over("name") > 1) for some in file_names(blocks))
        if (alike := _shared(spelled, "name", "file name")).count:
            yield (
                f"The inputs reach {alike} by different paths. "
                "If those are the same images, pass --match-file-names."
            )


def _duplicates(blocks: SubmissionBlocks) -> pl.DataFrame:
    """Each `file` with the `first` that has some of its marks, and how many, the most first."""
    # Two people may well type the same name, but hardly at the same place to four decimals.
    who = pl.when(pl.col("x").is_null()).then(pl.struct("annotator", "object"))
    mark = pl.struct("text", pl.col("x", "y").round(_PLACE_DECIMALS), who=who)
    columns = blocks.columns("image", "annotator", "text", "object", "x", "y", of_headers=["file"])
    hashed = (some.select("file", hash=pl.struct("image", mark=mark).hash()) for some in columns)
    firsts = (
        part.filter(pl.col("hash").is_duplicated()).with_columns(first=pl.col("file").min().over("hash"))
        for part in Sorter("hash", hashed)
    )
    counts = (
        some.filter(pl.col("file") != pl.col("first")).group_by("file", "first").len() for some in firsts
    )
    return summed(counts, "file", "first").sort("len", "file", "first", descending=[True, False, False])


def _shared_in(blocks: SubmissionBlocks, column: str) -> "_Listed":
    """The images or the annotators that several inputs have marks of."""
    each = (some.unique() for some in blocks.columns(column, of_headers=["file"]))
    return _shared(Sorter(column, each), column, column)


def _shared(parts: Iterable[pl.DataFrame], column: str, noun: str) -> "_Listed":
    shared = _Listed(noun)
    for part in parts:
        values = part.select("file", column).unique()[column]
        shared.add(values.filter(values.is_duplicated()).unique())
    return shared


class _Listed:
    """How many distinct values there are, and the first few."""

    def __init__(self, noun: str) -> None:
        self.count, self._noun, self._first = 0, noun, list[str]()

    def add(self, values: pl.Series) -> None:
        self.count += len(values)
        self._first = sorted([*self._first, *values.bottom_k(_SHOWN)])[:_SHOWN]

    def __str__(self) -> str:
        if not self.count:
            return f"no {self._noun}s"
        shown = pl.select(quoted(pl.lit(pl.Series(self._first)))).to_series().to_list()
        return f"{counted(self.count, self._noun)} ({', '.join(shown + ['…'] * (self.count > _SHOWN))})"
