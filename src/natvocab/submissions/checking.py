"""Checking each submission by itself, as a server does, and filling in what its marks lack."""

import polars as pl

from natvocab.arrays import starts_of
from natvocab.languages import LANGUAGE
from natvocab.marks import MARK_SCHEMA
from natvocab.settings import MAX_MARKS_PER_IMAGE
from natvocab.submissions.ids import with_mark_ids
from natvocab.submissions.model import CONNECTION, EXPORT, FILE, OWN_SCHEMA, Submissions
from natvocab.submissions.rules import (
    ADDED_COLUMNS,
    check_marks,
    has_repeats,
    quoted,
    settle_geometry,
    unknown_languages,
)
from natvocab.submissions.versions import LATEST_VERSION

_SOURCE = rf"^(?:{FILE}|{EXPORT}|{CONNECTION})[^\x00]{{0,520}}$"


def refusals(given: Submissions) -> dict[int, str]:
    """The cause for each bad submission. The marks must be those of each in turn.

    A rule that looked at other submissions would make the result depend on their order.
    """
    headers, owners, counts = given.headers, given.content["owner"], given.counts
    alone = given.content[OWN_SCHEMA.names()].with_columns(
        id=pl.lit(None, pl.String), image=owners.cast(pl.String), annotator=pl.lit("anyone")
    )
    firsts = starts_of(counts.to_numpy())
    found: dict[int, str] = {}
    for index, cause in check_marks(alone).iter_rows():
        found.setdefault(owners[index], f"mark {index - firsts[owners[index]]}: {cause}")
    if has_repeats(given.content["id"]):
        ids = given.content.select("owner", "id").drop_nulls()
        for owner, shown in ids.filter(ids.is_duplicated()).select("owner", quoted(pl.col("id"))).iter_rows():
            found[owner] = f"the id {shown} is repeated. Give each mark its own id, or none."
    for name, cells in given.attributes.items():
        if name in ADDED_COLUMNS:
            cause = f"an attribute is named {name!r}, like a column of the result. Name it 'input_{name}'."
        elif name in MARK_SCHEMA or not name:
            cause = f"an attribute is named {name!r}. Use the field itself, or another name."
        else:
            continue
        found |= dict.fromkeys(owners.filter(cells.is_not_null()), cause)
    if LANGUAGE in given.attributes:
        # A platform's attribute of that name may say anything, such as what a sign is written in.
        is_ours = given.each("source").str.starts_with(FILE).fill_null(True)
        for index, cause in unknown_languages(given.attributes[LANGUAGE].set(~is_ours, None)).iter_rows():
            found.setdefault(owners[index], f"mark {index - firsts[owners[index]]}: {cause}")
    # What a platform withdraws is known by its key alone.
    is_work = counts > 0
    if not is_work.all():
        is_work |= headers["source"].is_null() | headers["key"].is_null() | headers["empty"].is_not_null()
    rules = {f"it has over {MAX_MARKS_PER_IMAGE:,} marks. Split the image.": counts > MAX_MARKS_PER_IMAGE}
    for name in ("annotator", "image"):  # a file's are trimmed, so `build` would read another name
        rules[f"the {name} has spaces around it. Remove them."] = (
            headers[name] != headers[name].str.strip_chars()
        )
        rules[f"the {name} is empty. Fill it in."] = (headers[name] == "") & is_work
    if headers["source"].count():
        rules["its source is none that natvocab gives. Leave it out."] = ~headers["source"].str.contains(
            _SOURCE
        )
    return found | _broken(rules | _version_rules(headers))


def deletion_refusals(given: Submissions) -> dict[int, str]:
    headers = given.headers
    is_unnamed = headers["key"].is_null() & ((headers["image"] == "") | (headers["annotator"] == ""))
    return _broken(
        _version_rules(headers)
        | {"it names no submission. Give a key, or an image and an annotator.": is_unnamed}
    )


def completed(given: Submissions) -> pl.DataFrame:
    """The marks as `build` would have read them. Their ids depend on a key only where no file had them."""
    keys, owners = given.headers["key"], given.content["owner"]
    if given.headers["source"].count():
        keys = keys.set(~given.headers["source"].fill_null(CONNECTION).str.starts_with(CONNECTION), None)
    return with_mark_ids(settle_geometry(given.marks), keys[owners], owners)


def _version_rules(headers: pl.DataFrame) -> dict[str, pl.Series]:
    versions, fix = headers["version"], "Use microseconds since 1970, or 0 for now."
    return {
        f"the version is negative. {fix}": versions < 0,
        f"the version is after the year 2100, so it may be in nanoseconds. {fix}": versions > LATEST_VERSION,
    }


def _broken(rules: dict[str, pl.Series]) -> dict[int, str]:
    return {index: cause for cause, broken in rules.items() if broken.any() for index in broken.arg_true()}
