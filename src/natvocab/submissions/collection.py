"""Several inputs as one collection: the submissions, images, annotators and ids that they have in common."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from natvocab.errors import InputError
from natvocab.plurals import counted
from natvocab.submissions.addresses import composed, file_name, without_upload_prefix
from natvocab.submissions.annotators import with_distinct_annotators
from natvocab.submissions.model import EXPORT, FILE, Submissions
from natvocab.submissions.rules import crowded_images, has_repeats, quoted, repeated_ids
from natvocab.submissions.versions import are_current, label_studio_servers

_PLACE_DECIMALS = 4
_SHOWN = 3

TWO_SERVERS = (
    "They come from two servers, whose account numbers would pass for the same people. Nothing was sent.\n"
    "Send each server's exports to a dataset of its own, with --dataset."
)


def collected(
    parts: Sequence[Submissions],
    names: Sequence[str],
    stand_ins: Sequence[str],
    *,
    match_file_names: bool,
    for_dataset: bool,
) -> Submissions:
    """The latest version of each submission, less the marks that are bad only beside others.

    `names` are the inputs' for messages, and `stand_ins` as annotators. A dataset names annotators itself.
    """
    whole = Submissions.joined(parts)
    exported = whole.headers.filter(pl.col("source").str.starts_with(EXPORT))
    overlap = len({*exported["file"].unique(), *whole.listings["file"].unique()}) > 1
    servers = label_studio_servers(exported, whole.listings) if overlap else {}
    if for_dataset:
        _check_sendable(exported, [names[file] for file in sorted(set(servers.values()))])
    else:
        named = {
            file: min(stand_ins[one] for one in servers if servers[one] == servers[file]) for file in servers
        }
        whole = with_distinct_annotators(whole, named)
    if servers:
        whole = whole.noting(
            "The inputs come from several Label Studio servers, so account numbers follow their file's name."
        )
    if match_file_names:
        whole = _matched_by_file_name(whole)
    given = whole
    if overlap:
        whole = _without_outdated(whole, servers)
    whole = _without_repeated_ids(whole, names)
    whole = whole.rejecting(crowded_images(whole.marks))
    if len(names) > 1 and len(whole.marks):
        whole = whole.noting(*_overlap_notes(given, whole, names, matched=match_file_names))
    return whole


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


def _without_outdated(whole: Submissions, servers: dict[int, int]) -> Submissions:
    is_export = whole.headers["source"].str.starts_with(EXPORT)
    current = are_current(whole.headers.filter(is_export), whole.listings, servers)
    kept = whole.only((~is_export).scatter(is_export.arg_true(), current))
    if outdated := len(whole.marks) - len(kept.marks):
        return kept.noting(
            f"Left out {counted(outdated, 'mark')} that another input repeats, changes or deletes."
        )
    return kept


def _without_repeated_ids(whole: Submissions, names: Sequence[str]) -> Submissions:
    """An id is unique in its file, and in one person's work on an image. A result tells others apart."""
    if not has_repeats(whole.marks["id"]):
        return whole
    scopes: list[Callable[[Submissions], list[pl.Series]]] = [
        lambda some: [some.each("file")],
        lambda some: [
            some.marks["image"],
            some.marks["annotator"],
            some.each("source").str.extract(f"^({FILE})"),
        ],
    ]
    for scope in scopes:
        repeats = repeated_ids(whole.marks, *scope(whole))
        places = pl.DataFrame([whole.marks["id"], *scope(whole)]).to_struct("place").to_frame()
        holders = places.with_columns(whole.content["row"], name=pl.Series(names).gather(whole.each("file")))
        kept = (
            holders.with_row_index()
            .join(repeats.cast({"index": pl.UInt32}), on="index", how="anti")
            .drop("index")
        )
        located = repeats.hstack(places[repeats["index"]]).join(kept, on="place")
        cause = pl.format("{} It is also in {}, row {}.", "cause", "name", "row")
        whole = whole.rejecting(located.select("index", cause=cause))
    return whole


def _matched_by_file_name(whole: Submissions) -> Submissions:
    """Know each image by its bare file name, unless one input has two images of that name."""
    images = _file_names(whole)
    clashing = pl.len().over("file", "name").max().over("name") > 1
    renamed = images.filter(~clashing)

    def rename(table: pl.DataFrame) -> pl.Series:
        found = table.join(renamed, on=["file", "image"], how="left", maintain_order="left")
        return found["name"].fill_null(found["image"])

    kept = images.filter(clashing)["name"].unique()
    notes = [f"{_listed(kept, 'file name')} stand for several images in one input, so those are not matched."]
    return whole.renamed("image", rename).noting(*notes * bool(len(kept)))


def _overlap_notes(
    given: Submissions, whole: Submissions, names: Sequence[str], *, matched: bool
) -> Iterator[str]:
    """`given` still has the work that another input repeats, which the inputs share too."""
    marks, files = whole.marks, whole.each("file")
    table = marks.select("image", "annotator", "text", "object", pl.col("x", "y").round(_PLACE_DECIMALS))
    table = table.with_columns(files)
    marked = given.headers.filter(given.counts > 0)
    images, annotators = (_shared(marked.select("file", column), column) for column in ("image", "annotator"))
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
        spelled = _file_names(whole).filter(pl.col("image").n_unique().over("name") > 1)
        if len(alike := _shared(spelled.select("file", "name"), "name")):
            yield (
                f"The inputs reach {_listed(alike, 'file name')} by different paths. "
                "If those are the same images, pass --match-file-names."
            )


def _file_names(whole: Submissions) -> pl.DataFrame:
    """Each input's images: `file`, `image` and `name`. A platform that numbers images gives `file_name`."""
    given = whole.attributes.get("file_name", whole.marks["image"]).alias("name")
    marked = pl.DataFrame([whole.each("file"), whole.marks["image"], given])
    named = pl.concat(
        [marked, whole.headers["file", "image"], whole.listings["file", "image"]], how="diagonal"
    )
    images = named.drop_nulls("image").group_by("file", "image").agg(pl.col("name").min())
    images = images.with_columns(pl.coalesce("name", "image"))
    bare = [composed(file_name(name) or name) for name in images["name"]]
    images = images.with_columns(
        name=pl.Series(bare, dtype=pl.String),
        short=pl.Series(map(without_upload_prefix, bare), dtype=pl.String),
    )
    # A date has eight digits too. So the prefixes must show a letter, or another input the name without one.
    name, short = pl.col("name"), pl.col("short")
    are_random = ((name != short) & name.str.contains(r"^\d{0,7}[a-f]")).any().over("file")
    is_alone = name.n_unique().over("file", "short") == 1
    is_upload = is_alone & (are_random | short.is_in(name.implode()))
    return images.select("file", "image", name=pl.when(is_upload).then(short).otherwise(name))


def _shared(table: pl.DataFrame, column: str) -> pl.Series:
    values = table.unique()[column]
    return values.filter(values.is_duplicated()).unique()


def _listed(values: pl.Series, noun: str) -> str:
    if values.is_empty():
        return f"no {noun}s"
    shown = pl.select(quoted(pl.lit(values.sort().head(_SHOWN)))).to_series().to_list()
    shown += ["…"] * (len(values) > _SHOWN)
    return f"{counted(len(values), noun)} ({', '.join(shown)})"
