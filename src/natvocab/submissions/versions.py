"""Which version of a platform's work counts, when exports overlap each other or what a dataset holds.

`build` decides here among its files, and the server between a request and the stored submissions, which it
passes as one more file. So files give the same marks together and one after another, in any order.
"""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import combinations, product

import polars as pl

LABEL_STUDIO, ZOONIVERSE, CVAT = "label-studio/", "zooniverse/", "cvat/"
MERGE = "merge-"  # before a CVAT job's number, for a frame that holds a merge of other jobs' shapes
UNSIGNED = "file/"  # starts the key of work that has neither an id nor an annotator

# The year 2100. A higher version is in another unit than microseconds, and nothing could ever replace it.
LATEST_VERSION = 4_102_444_800_000_000
# Platforms' times are compared to the millisecond, since their formats round differently.
_TICK, _SECOND = 1_000, 1_000_000

_ANNOTATION = pl.col("key").str.extract_groups(
    rf"(?s)^{LABEL_STUDIO}(?<task>[^/]*)/(?<number>[^/.]+)[^/]*/(?<created>.*)"
)


def label_studio_key(task: object, annotation: object, created: object) -> str:
    """Every server counts from 1, so the time of creation tells their annotations apart."""
    return f"{LABEL_STUDIO}{task}/{annotation}/{created}"


def zooniverse_key(volunteer: object, subject: object, workflow: object) -> str:
    """Not the classification's id: doing a subject again is still one vote. Keys outlast an erasure."""
    return f"{ZOONIVERSE}{digest(str(volunteer))}/{subject}" + (f"@{workflow}" if workflow else "")


def unsigned_key(file: str) -> pl.Expr:
    """The file's name is hashed, since it may be a person's and keys outlast their erasure."""
    return f"{UNSIGNED}{digest(file)}/" + pl.col("image")


def digest(name: str) -> str:
    return blake2b(name.encode(), digest_size=8).hexdigest()


def annotation_numbers(headers: pl.DataFrame) -> pl.Series:
    """Label Studio's number for each, by which its versions under other keys are found. Null elsewhere."""
    return headers.select(_ANNOTATION.struct.field("number")).to_series()


def are_current(
    headers: pl.DataFrame, listings: pl.DataFrame, servers: dict[int, int] | None = None
) -> pl.Series:
    """For each header, that no other file has a later version of it, or shows that it was deleted since.

    Of equal versions, the later file's counts. With `servers`, a file speaks only for its own server's tasks.
    """
    file, key, version = pl.col("file"), pl.col("key"), pl.col("version")
    server = file.replace_strict(servers or {}, default=-1, return_dtype=pl.Int64)
    table = headers.with_columns(_ANNOTATION.struct.unnest(), server=server, time=version // _TICK)
    # An annotation stays the same one when it moves to another task. A classification whose workflow is not
    # known is the one that its volunteer made of that subject in that second.
    in_any_workflow = key.str.replace(rf"^({ZOONIVERSE}[^@]*)@[^#]*", "${1}")
    in_its_workflow = pl.when(key != in_any_workflow).then(key)
    table = table.with_columns(
        same=pl.coalesce(
            pl.concat_str("number", "created", separator="/"),
            in_its_workflow,
            in_its_workflow.min().over(in_any_workflow, version // _SECOND),
            key.str.replace(rf"^({CVAT}\d+/){MERGE}", "${1}"),
        )
    )
    listed = listings.with_columns(server=server)
    for name, scope, rows in (
        ("by_anyone", ["server", "task", "image"], listed.filter(pl.col("annotator").is_null())),
        ("by_them", ["server", "task", "image", "annotator"], listed),
    ):
        latest = rows.group_by(scope).agg((version.max() // _TICK).alias(name))
        table = table.join(latest, on=scope, how="left", maintain_order="left")
    is_deleted = pl.max_horizontal("by_anyone", "by_them", -1) > pl.col("time").max().over("same")
    is_latest = file == file.last().over("same", order_by=("time", "task", "file"))
    return table.select(is_latest & ~is_deleted & ~_repeat_their_replicas(headers["key"])).to_series()


def _repeat_their_replicas(keys: pl.Series) -> pl.Series | pl.Expr:
    """For each key, that it is a merge on a frame that another job of its task has too."""
    if not keys.str.contains(f"/{MERGE}", literal=True).any():
        return pl.lit(False)
    pattern = rf"(?s)^{CVAT}(?<task>\d+)/(?<merge>{MERGE})?(?<job>\d+)/(?<frame>.*)"
    is_merge, parts = pl.col("merge").is_not_null(), keys.str.extract_groups(pattern).struct.unnest()
    parts = parts.with_columns(is_replica=~is_merge.any().over("task", "frame", "job"))
    return parts.select(is_merge & pl.col("is_replica").any().over("task", "frame")).to_series()


def label_studio_servers(headers: pl.DataFrame, listings: pl.DataFrame) -> dict[int, int]:
    """Empty unless the files contradict each other. Then each of those, with the first file of its server.

    Exports do not name their server. Two are from one server if a task or an annotation of the same number
    was created at the same time, and from two if it was not. Failing both, so are two that give a task other
    images.
    """
    works = headers.select("file", _ANNOTATION.struct.unnest())
    facts = (
        works.select("file", subject="annotation " + pl.col("number"), value="created"),
        listings.select("file", subject="task " + pl.col("task"), value="created"),
    )
    agreeing, differing = _compared(pl.concat(facts))
    same = {file: file for file in {*headers["file"].unique(), *listings["file"].unique()}}
    for first, second in sorted(agreeing - differing):
        joined = {same[first], same[second]}
        same = {file: min(joined) if server in joined else server for file, server in same.items()}
    _, other_images = _compared(listings.select("file", subject="task", value="image"))
    rivals = {
        same[file] for pair in differing | other_images if same[pair[0]] != same[pair[1]] for file in pair
    }
    return {file: server for file, server in same.items() if server in rivals}


def _compared(facts: pl.DataFrame) -> tuple[set[tuple[int, int]], set[tuple[int, int]]]:
    """The pairs of files that agree on some subject, and those that share no value for some subject."""
    shared = facts.drop_nulls().unique().filter(pl.col("file").n_unique().over("subject") > 1)
    sides = shared.group_by("subject", "value").agg(pl.col("file").sort().cast(pl.String).str.join(" "))
    patterns = sides.group_by("subject").agg(pl.col("file").unique().sort().str.join(","))["file"].unique()
    agreeing: set[tuple[int, int]] = set()
    differing: set[tuple[int, int]] = set()
    for pattern in patterns:  # few, however many subjects there are
        groups = [[int(file) for file in side.split()] for side in pattern.split(",")]
        alike = {pair for group in groups for pair in combinations(group, 2)}
        agreeing |= alike
        differing |= _pairs(pair for two in combinations(groups, 2) for pair in product(*two)) - alike
    return agreeing, differing


def _pairs(pairs: Iterable[tuple[int, ...]]) -> set[tuple[int, int]]:
    return {(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}
