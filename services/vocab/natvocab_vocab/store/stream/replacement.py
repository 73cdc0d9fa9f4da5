"""What a write replaces besides its own keys, and what of it the dataset already knows to be outdated.

Several files can each hold a part of one person's work on an image. The first has the submission's own key,
and each other one that key with a hash of the file's name.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.plurals import counted
from natvocab.submissions.collection import TWO_SERVERS
from natvocab.submissions.ids import DERIVED
from natvocab.submissions.model import EXPORT, FILE, UNNAMED
from natvocab.submissions.sends import Overlap, Send
from natvocab.submissions.versions import (
    LABEL_STUDIO,
    UNSIGNED,
    annotation_numbers,
    are_current,
    digest,
    label_studio_servers,
)
from natvocab_vocab.store import documents, identities
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import listings, submissions
from natvocab_vocab.store.sql.bulk import among, fetch, fetch_among, upsert

Row = dict[str, Any]

_STORED, _SENT = -1, 0  # as files, for `submissions.versions`
_WHOLE_KEY = pl.col("key").str.replace(documents.PART_SUFFIX, "")
_IS_UNSIGNED = pl.col("key").str.starts_with(f'"{UNSIGNED}')
_NOTHING = pl.Schema({"key": pl.String(), "version": pl.Int64()}).to_frame()
_LISTED = ("task", "image", "annotator")
_PARTS = sa.select(submissions.c.key, submissions.c.version).where(
    submissions.c.dataset == sa.bindparam("dataset"),
    among(submissions.c.image),
    submissions.c.key.not_like('%"'),
)


@dataclass
class Plan:
    """`rows` go on under their final keys, and the stored `key` and `version` in `displaced` are deleted.

    `unchanged` has the index of each row whose content the dataset has from another file. `later` has the
    stored keys that the write is too old to speak for, so that they are not missing from it.
    """

    rows: pl.DataFrame
    displaced: pl.DataFrame = field(default_factory=lambda: _NOTHING)
    unchanged: list[int] = field(default_factory=list)
    later: pl.Series = field(default_factory=lambda: _NOTHING["key"])
    listings: pl.DataFrame | None = None

    def displace(self, stored: pl.DataFrame) -> None:
        self.displaced = self.displaced.vstack(stored.select("key", "version"))

    def store_listings(self, connection: sa.Connection, dataset: Dataset) -> None:
        if self.listings is not None:
            upsert(
                connection,
                listings,
                self.listings.with_columns(pl.col("annotator").fill_null(""), dataset=dataset.id),
            )


def plan(
    connection: sa.Connection,
    dataset: Dataset,
    rows: pl.DataFrame,
    listed: pl.DataFrame | None,
    send: Send | None,
) -> Plan:
    planned, sources = Plan(rows), set(rows["source"].to_list())
    if None in sources:
        _supersede_parts(connection, dataset, planned)
    if any(one and one.startswith(FILE) for one in sources):
        _place_files(connection, dataset, planned, send or Send())
    if listed is not None and (len(listed) or any(one and one.startswith(EXPORT) for one in sources)):
        _settle_exports(connection, dataset, planned, listed, send or Send())
    return planned


def numbers_in(stored_keys: pl.Series) -> pl.Series:
    return annotation_numbers(_unquoted(stored_keys).to_frame())


def numbers_of(stored_keys: Sequence[str]) -> list[str | None]:
    """`numbers_in`, at no cost where no key is Label Studio's."""
    if any(LABEL_STUDIO in key for key in stored_keys):
        return numbers_in(pl.Series("key", stored_keys)).to_list()
    return [None] * len(stored_keys)


def may_be_refused(connection: sa.Connection, dataset: Dataset, send: Send) -> bool:
    """Whether the dataset holds anything but what the same files put there."""
    own = [source for source in send.sources if source.startswith(FILE)]
    is_other = submissions.c.source.is_(None) | submissions.c.source.not_in(own)
    return bool(
        connection.scalar(sa.select(sa.exists().where(submissions.c.dataset == dataset.id, is_other)))
    )


def missing(connection: sa.Connection, dataset: Dataset, send: Send) -> pl.DataFrame:
    """The `key`, `version` and `marks` of what came from the send's files or projects, and is not in it.

    An export that does not name its project is of the one that its work is stored under.
    """
    source, scopes = submissions.c.source, {one for one in send.sources if "/" in one}
    for platform in {one.partition("/")[0] for one in scopes if one.startswith(EXPORT) and UNNAMED in one}:
        met = sa.select(source).distinct().filter_by(dataset=dataset.id, sent=send.time)
        scopes.update(connection.scalars(met.where(source.startswith(f"{platform}/", autoescape=True))))
    query = sa.select(submissions.c.key, submissions.c.version, submissions.c.marks).filter_by(
        dataset=dataset.id
    )
    found = (fetch(connection, query.where(source == one, submissions.c.sent < send.time)) for one in scopes)
    return pl.concat([_NOTHING.with_columns(marks=pl.lit(0, pl.Int64)), *found]).unique("key").sort("key")


def follow_sources(
    connection: sa.Connection, dataset: Dataset, changes: Iterable[tuple[str, str]], send: Send
) -> None:
    """A file that replaces a namesake's work is its later version, and an export names an unnamed project.

    So the rest of the earlier source's work is then the later one's too. `changes` has such pairs.
    """
    for old, new in sorted(changes):
        is_named = old.startswith(EXPORT) and UNNAMED in old and new.startswith(old.partition("/")[0] + "/")
        if old != new and old not in send.sources and (is_named or _are_namesakes(old, new)):
            renaming = sa.update(submissions).filter_by(dataset=dataset.id, source=old)
            connection.execute(renaming.values(source=new))


def _are_namesakes(source: str | None, other: str) -> bool:
    files = [one for one in (source, other) if one and one.startswith(FILE)]
    return len(files) == 2 and len({one.rpartition("/")[2] for one in files}) == 1


def _stored(
    connection: sa.Connection, dataset: Dataset, column: str, values: pl.Series, *conditions: Any
) -> pl.DataFrame:
    columns = (submissions.c[name] for name in ("key", "version", "image", "source", "document"))
    query = sa.select(*columns).filter_by(dataset=dataset.id).where(*conditions)
    return fetch_among(connection, query, submissions.c[column], values)


def _supersede_parts(connection: sa.Connection, dataset: Dataset, planned: Plan) -> None:
    """What comes through the API is a person's whole work, so it replaces every file's part."""
    touched = [image for image, source in planned.rows["image", "source"].rows() if source is None]
    if found := connection.execute(_PARTS, {"dataset": dataset.id, "among": touched}).all():
        direct = planned.rows.filter(pl.col("source").is_null())
        parts = pl.DataFrame(list(map(tuple, found)), _NOTHING.schema, orient="row")
        parts = parts.join(
            direct.select("index", whole="key", given="version"), left_on=_WHOLE_KEY, right_on="whole"
        )
        outdated = parts.filter(pl.col("version") >= pl.col("given"))["index"]
        planned.rows = planned.rows.filter(~pl.col("index").is_in(outdated.implode()))
        planned.displace(parts.filter(~pl.col("index").is_in(outdated.implode())))


def _place_files(connection: sa.Connection, dataset: Dataset, planned: Plan, send: Send) -> None:
    files = planned.rows.filter(pl.col("source").str.starts_with(FILE))
    stored = _stored(connection, dataset, "image", files["image"]).with_columns(whole=_WHOLE_KEY)
    _settle_namesakes(planned, files, stored, send)
    foreign = stored.join(files, on=["key", "source"], how="anti")
    shared = files.filter(pl.col("key").is_in(foreign["whole"].implode()) | pl.col("key").is_duplicated())
    if shared.is_empty():
        return
    given, held = defaultdict[str, list[Row]](list), defaultdict[str, list[Row]](list)
    for row in shared.to_dicts():
        given[row["key"]].append(row)
    for row in stored.to_dicts():
        held[row["whole"]].append(row)

    keys: dict[int, str] = {}
    gone: list[str] = []
    unsettled, sums = [], []
    for whole, ours in given.items():
        own = _own_parts(ours, held[whole], send)
        new = [row for row in ours if row["source"] not in own]
        staying = [one for one in held[whole] if one not in own.values() and not _gives_way(one, send)]
        if new and staying:
            is_same = sorted(one["document"] for one in staying) == sorted(
                row["document"] or "" for row in new
            )
            if is_same and not any(one["source"] for one in staying):
                staying = []  # it is now known what file they are from
            elif send.overlap != Overlap.ADD and is_same:
                planned.unchanged += (row["index"] for row in new)
                continue
            elif send.overlap != Overlap.ADD:
                unsettled.append((new[0], staying[0]))
        taken = {one["key"] for one in (*staying, *own.values())}
        for row in ours:
            key = f"{whole}+{digest(row['source'])}" if whole in taken else whole
            taken.add(
                keys.setdefault(row["index"], own[row["source"]]["key"] if row["source"] in own else key)
            )
        gone += (one["key"] for one in held[whole] if one["key"] not in taken)
        sums += [one["document"] for one in (*staying, *ours)] * bool(staying)
    if unsettled:
        raise _overlap_error(unsettled)
    _check_ids(pl.Series(sums, dtype=pl.String).drop_nulls())
    placed = pl.col("index").replace_strict(keys, default=pl.col("key"), return_dtype=pl.String)
    planned.rows = planned.rows.filter(~pl.col("index").is_in(planned.unchanged)).with_columns(key=placed)
    planned.displace(stored.filter(pl.col("key").is_in(gone)))


def _own_parts(ours: Sequence[Row], held: Sequence[Row], send: Send) -> dict[str, Row]:
    """What each file stored earlier, or else, unless it is to be added, its namesake in another folder."""
    sources = [row["source"] for row in ours]
    own = {one["source"]: one for one in held if one["source"] in sources}
    for one in held:
        if send.overlap != Overlap.ADD and one["source"] not in send.sources and one["source"] not in own:
            heirs = [
                source for source in sources if source not in own and _are_namesakes(one["source"], source)
            ]
            own |= dict.fromkeys(heirs[:1], one)
    return own


def _gives_way(stored: Row, send: Send) -> bool:
    """Work with no annotator has its file in its key, so that file is known even where `source` is not."""
    is_own = stored["source"] in send.sources or (
        not stored["source"] and stored["key"].startswith(f'"{UNSIGNED}')
    )
    return is_own or send.overlap == Overlap.REPLACE


def _overlap_error(pairs: Sequence[tuple[Row, Row]]) -> InputError:
    row, stored = pairs[0]
    origin = (
        repr(stored["source"].removeprefix(FILE)) if stored["source"] else "the API or an earlier release"
    )
    more = f", and so it is with {counted(len(pairs) - 1, 'more submission')}" * (len(pairs) > 1)
    return InputError(
        f"{row['source'].removeprefix(FILE)!r} has marks by {row['annotator'][:80]!r} on "
        f"{documents.shown_name(row['image'])[:80]!r}, where the dataset has others by them from "
        f"{origin}{more}. Nothing was sent.\n"
        "Pass --add to keep both, or --replace to keep only the file's."
    )


def _check_ids(parts: pl.Series) -> None:
    """As in `build`: one person's work on an image that has an id twice has the same row twice."""
    marks = documents.marks_in(parts, with_attributes=False).filter(~pl.col("id").str.contains(DERIVED))
    if len(repeated := marks.filter(pl.len().over("image", "annotator", "id") > 1)):
        id, image, annotator = (cell[:80] for cell in repeated.row(0)[:3])
        raise InputError(
            f"The dataset already has a mark {id!r} by {annotator!r} on {image!r}, from another file. "
            "Nothing was sent.\nIf this is a later version of that file, pass --replace. Else give other ids."
        )


def _settle_namesakes(planned: Plan, files: pl.DataFrame, stored: pl.DataFrame, send: Send) -> None:
    """Where a file's name stands in for the annotator, another file of that name could be anyone's."""
    others = stored.filter(_IS_UNSIGNED, ~pl.col("whole").is_in(files["key"].implode()))
    stem = pl.col("annotator").str.extract("([^/]*)$")
    ours = files.filter(_IS_UNSIGNED).select("image", stem)
    namesakes = _with_annotators(others).with_columns(stem).join(ours, on=["image", "annotator"], how="semi")
    if len(namesakes) and send.overlap != Overlap.REPLACE:
        image, name = namesakes.select("image", "annotator").row(0)
        raise InputError(
            f"The file {name[:80]!r} names no annotator, and the dataset has marks on "
            f"{documents.shown_name(image)[:80]!r} from another file of that name. Nothing was sent.\n"
            "If this is someone else's work, rename the file. If it is a later version, pass --replace."
        )
    planned.displace(namesakes)


def _settle_exports(
    connection: sa.Connection, dataset: Dataset, planned: Plan, listed: pl.DataFrame, send: Send
) -> None:
    given = planned.rows.filter(pl.col("source").str.starts_with(EXPORT))
    erased = identities.erased_among(
        connection, dataset, (identities.person(name, EXPORT) for name in listed["annotator"].drop_nulls())
    )
    listed = listed.filter(
        ~pl.col("annotator").is_in([identities.name_of(one) for one in erased]).fill_null(False)
    )
    listed = listed.select(
        "version", *(documents.stored_names(listed[name]) for name in (*_LISTED, "created")), file=_SENT
    )
    earlier = fetch_among(
        connection,
        sa.select(listings).filter_by(dataset=dataset.id),
        listings.c.task,
        pl.concat([listed["task"], _tasks_of(given)]),
    )
    earlier = earlier.with_columns(pl.col("annotator").replace("", None), file=_STORED).select(listed.columns)
    images = pl.concat([given["image"], listed["image"]])
    neighbours = (
        _stored(connection, dataset, "image", images, submissions.c.key.like('%"')),
        _stored(connection, dataset, "number", numbers_in(given["key"])),
    )
    stored = _with_annotators(pl.concat(neighbours).unique("key"))

    def as_file(rows: pl.DataFrame, file: int) -> pl.DataFrame:
        names = documents.stored_names(rows["annotator"])
        return rows.select(_unquoted(rows["key"]), "version", "image", names, file=pl.lit(file, pl.Int64))

    both = pl.concat([as_file(stored, _STORED), as_file(given, _SENT)])
    lists = pl.concat([earlier, listed]).cast({"file": pl.Int64})
    if label_studio_servers(both, lists):
        raise InputError(
            f"The export and the dataset give Label Studio's numbers to different work. {TWO_SERVERS}"
        )
    if send.overlap == Overlap.REPLACE:  # as if all that is stored were older
        both = both.with_columns(version=pl.when(pl.col("file") == _SENT).then("version").otherwise(-1))
        lists = lists.filter(file=_SENT)
    is_current = are_current(both, lists.with_columns(_unquoted(lists["task"])))
    outdated = given.filter(~is_current.slice(len(stored)))
    planned.later = _later_work(connection, dataset, stored, given, outdated, listed, send)
    # Emptied work is stored just under its version, so that the same export can be read again otherwise.
    is_emptied = pl.col("document").is_null() & pl.col("source").str.starts_with(EXPORT).fill_null(False)
    planned.rows = planned.rows.filter(~pl.col("index").is_in(outdated["index"].implode())).with_columns(
        pl.col("version") - is_emptied.cast(pl.Int64)
    )
    planned.displace(stored.filter(~is_current.head(len(stored))).drop_nulls("document"))
    latest = lists.sort("version").group_by(_LISTED).last()
    planned.listings = latest.filter(file=_SENT).sort(_LISTED)


def _later_work(
    connection: sa.Connection, dataset: Dataset, stored: pl.DataFrame, given: pl.DataFrame,
    outdated: pl.DataFrame, listed: pl.DataFrame, send: Send,
) -> pl.Series:  # fmt: skip
    """Later versions of an export's work and tasks, and if it is outdated, all that came after it."""
    tasks = pl.concat([_tasks_of(outdated), listed.filter(pl.col("annotator").is_null())["task"]])
    met = stored.filter(
        stored["key"].is_in(outdated["key"].implode())
        | numbers_in(stored["key"]).is_in(numbers_in(outdated["key"]).implode())
        | _tasks_of(stored).is_in(tasks.implode())
    )
    if outdated.is_empty():
        return met["key"]
    is_after = (submissions.c.version > given["version"].max()) & (submissions.c.sent < send.time)
    query = sa.select(submissions.c.key).filter_by(dataset=dataset.id).where(is_after)
    sources = pl.concat([met["source"], outdated["source"]]).drop_nulls()
    return pl.concat([met["key"], fetch_among(connection, query, submissions.c.source, sources)["key"]])


def _tasks_of(rows: pl.DataFrame) -> pl.Series:
    return '"' + rows["key"].str.extract(rf'^"{LABEL_STUDIO}([^/]*)/').alias("task") + '"'


def _with_annotators(stored: pl.DataFrame) -> pl.DataFrame:
    names = [document and documents.annotator_of(document) for document in stored["document"]]
    return stored.with_columns(annotator=pl.Series(names, dtype=pl.String))


def _unquoted(stored_names: pl.Series) -> pl.Series:
    return stored_names.str.strip_prefix('"').str.strip_suffix('"')
