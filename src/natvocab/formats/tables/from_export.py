"""A platform's shapes as submissions, from a file or from a connection."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.sources import Origin
from natvocab.formats.options import SIZE, ReadOptions
from natvocab.formats.platforms.texts import LABEL, chosen_fields, column_of, listed, text_columns
from natvocab.formats.platforms.work import PREDICTIONS, Boxes, Clicks, Export, Listing, Shape, Work
from natvocab.formats.sheet import as_numbers, as_text
from natvocab.formats.tables.image_sizes import file_beside, with_sizes
from natvocab.formats.tables.predictions import ON_REQUEST, chosen_works, name_by_labels
from natvocab.formats.tables.scores import LOW, score_notes
from natvocab.formats.tables.units import guess_units
from natvocab.marks import BOX, CROWD, FIXED, MARK_SCHEMA, OUTLINE, SCORE, SYNSET
from natvocab.plurals import counted
from natvocab.submissions.addresses import is_url
from natvocab.submissions.model import (
    EXPORT,
    LISTING_SCHEMA,
    UNNAMED,
    Submissions,
    all_but,
    as_emptiness,
    with_composed_images,
)
from natvocab.submissions.rules import (
    COORDINATES,
    DECIMALS,
    POINT,
    Rule,
    breaches,
    conforming,
    content_rules,
    geometry_rules,
    has_repeats,
    settle_geometry,
)
from natvocab.submissions.versions import digest

# A mark on an image of unknown size keeps its place in these attributes.
PIXELS = ("pixel_x", "pixel_y")
OTHER_NAMES = "other_names"

_SIDES = ("width", "height")


def submissions_from_file(
    export: Export, origin: Origin, options: ReadOptions, *, alone: bool
) -> Submissions:
    """With everything that the file's reader should be told. Unless `alone`, it may only withdraw work."""
    source = origin.name
    for work in export.works:
        if work.is_prediction and not work.annotator:
            work.annotator = f"{origin.stand_in} (model)"
    fields = chosen_fields(export.fields, options.text_fields, source)
    read, reasons = submissions_from(export, fields, origin.folder, options, source)
    marks = read.marks
    left_out = "; ".join(f"{reason}: {count:,}" for reason, count in sorted(reasons.items()))
    withdraws = not alone and (export.listings or read.headers["key"].count())
    is_unasked = PREDICTIONS in reasons and not options.wants_predictions
    if marks.is_empty() and not export.unreadable and not withdraws and LOW not in reasons:
        raise InputError(
            f"{source}: this {export.platform} export has no marks. "
            + (f"Left out were {left_out}. " if left_out else "")
            + (
                ON_REQUEST
                if is_unasked
                else "Export it again once people have drawn shapes, or leave it out."
            )
        )
    if options.text_fields and len(marks) and (marks["text"] == "").all():
        offered = {field for work in export.works for shape in work.shapes for field in shape.texts}
        offered |= {work.clicks.field for work in export.works if work.clicks}
        raise InputError(
            f"{source}: no shape has anything in {listed(fields)}. "
            f"Give --text-field one of {listed({*offered, LABEL})}."
        )
    notes = [*_remarks(export, marks, fields, asked=bool(options.text_fields)), *export.notes]
    notes += [f"left out {left_out}." + f" {ON_REQUEST}" * is_unasked] * bool(left_out)
    if SCORE in marks:
        notes += score_notes([scores := as_numbers(marks[SCORE])], options)
        if odd := (~scores.is_between(0, 1)).sum():
            notes.append(f"scores outside 0 to 1, which count as a person's vote: {odd:,}.")
    if unnamed := marks["annotator"].null_count():
        notes.append(f"it does not say who made {unnamed:,} of its marks, so they count as one person's.")
    owned = origin.own(read, export.unreadable).noting(*(f"{source}: {one}" for one in notes))
    return owned.rejecting(breaches(owned.marks, content_rules()))


def submissions_from(
    export: Export,
    fields: Sequence[str],
    folder: Path | None = None,
    options: ReadOptions | None = None,
    source: str = "",
) -> tuple[Submissions, Counter[str]]:
    """A header for each of the export's works, and how many things were left out for each reason.

    Images are looked for in `folder`, if there is one. An annotator that the platform omits is null.
    """
    options = options or ReadOptions()
    works, unread = chosen_works(export.works, options)
    name_by_labels(works, fields)
    shapes = list(chain.from_iterable([work.shapes for work in works]))
    clicks = {at: work.clicks for at, work in enumerate(works) if work.clicks}
    boxes = [one for work in works for one in work.boxes]
    places = [*range(len(works)), *clicks, *(at for at, work in enumerate(works) for _ in work.boxes)]
    counts = [len(work.shapes) for work in works] + [len(one.xs) for one in clicks.values()]
    counts += [len(one.labels) for one in boxes]
    owners = pl.Series(np.repeat(np.array(places, np.int64), np.array(counts, np.int64)))
    drawn = pl.concat(
        [_shapes_table(export, shapes, fields), _clicks_table([*clicks.values()], fields)], how="diagonal"
    )
    if boxes:
        drawn = pl.concat([drawn, _boxes_table(export, boxes, fields)], how="diagonal")
    described = _works_table(works, folder, options, needs_sizes=export.units != "fractions")
    filled = [column.name for column in described if column.count() or column.name in _SIDES]
    table = described[filled][owners].hstack(drawn)
    rows = pl.Series([work.row for work in works], dtype=pl.Int64).gather(owners)
    table = _in_fractions(table, _whole_side(export, table, rows, options, source))
    if len(outside := breaches(table, _on_the_image(has_boxes=BOX[0] in table))["index"]):
        kept = all_but(outside, len(table))
        table, owners, rows = table.filter(kept), owners.filter(kept), rows.filter(kept)

    marks = settle_geometry(conforming(table, MARK_SCHEMA))
    if has_repeats(marks["id"]):  # they are the platform's, and not the user's to mend
        marks = marks.with_columns(pl.when(pl.col("id").is_unique()).then("id"))
    names = (*SIZE, "file_name", LABEL, OTHER_NAMES, CROWD, OUTLINE, FIXED, SCORE, SYNSET, *PIXELS)
    attributes = {name: table[name] for name in names if name in table and table[name].count()}

    platform = pl.lit(export.platform)
    keys = pl.Series([work.identity for work in works], dtype=pl.String)
    projects = pl.Series([work.project for work in works], dtype=pl.String)
    headers = described["image", "annotator"].with_columns(
        key=keys,
        version=pl.Series([work.version for work in works], dtype=pl.Int64),
        source=EXPORT + platform + projects.replace("/", UNNAMED + digest(str(keys.min()))),
        platform=platform,
    )
    if any(is_empty := [work.is_empty for work in works]):
        headers = headers.with_columns(empty=pl.when(pl.Series(is_empty)).then(as_emptiness(described)))
    listings = pl.DataFrame(
        export.listings, {name: LISTING_SCHEMA[name] for name in Listing._fields}, orient="row"
    )
    read = replace(
        Submissions.of(headers, marks, owners, attributes, rows),
        listings=conforming(with_composed_images(listings).with_columns(platform=platform), LISTING_SCHEMA),
    )
    return read, export.left_out + unread + Counter({"shapes that lie outside their image": len(outside)})


def _remarks(export: Export, marks: pl.DataFrame, fields: Sequence[str], *, asked: bool) -> Iterator[str]:
    named = (marks["text"] != "").sum()
    where = "their label" if list(fields) == [LABEL] else f"the field {listed(fields)}"
    yield f"read as {export.platform}: {counted(len(marks), 'mark')}, {named:,} named by {where}."
    others = {*export.fields, *export.other_fields, *([LABEL] if LABEL in marks else [])} - set(fields)
    if others and not asked:
        yield f"the text could also be {listed(others)}. To choose, pass --text-field NAME."
    if OUTLINE in marks:
        yield f"outlines, read as the boxes around them: {marks[OUTLINE].count():,}."
    if OTHER_NAMES in marks:
        count = marks[OTHER_NAMES].count()
        yield f"marks with several names: {count:,}. The first is the text; see {OTHER_NAMES}."
    if PIXELS[0] in marks:
        yield (
            f"marks on an image of unknown size: {marks[PIXELS[0]].count():,}. "
            f"They have {' and '.join(PIXELS)} "
            "but no x and y, so they cannot be grouped by place. Put the images (for Visual Genome, "
            "image_data.json) beside the file, or pass --image-size WIDTHxHEIGHT."
        )


@cache
def _on_the_image(*, has_boxes: bool) -> list[Rule]:
    return geometry_rules(COORDINATES if has_boxes else POINT, outside="")


def _works_table(
    works: Sequence[Work], folder: Path | None, options: ReadOptions, *, needs_sizes: bool
) -> pl.DataFrame:
    uris = {uri: _reachable(uri, folder) for uri in {work.uri for work in works if not work.picture}}
    table = pl.DataFrame(
        [
            pl.Series("image", [work.image for work in works], pl.String).str.strip_chars(),
            pl.Series("annotator", [work.annotator for work in works], pl.String),
            pl.Series("image_uri", [work.picture or uris[work.uri] for work in works], pl.String),
            pl.Series("file_name", [work.file_name for work in works], pl.String),
            pl.Series("width", [work.width for work in works], pl.Float64),
            pl.Series("height", [work.height for work in works], pl.Float64),
        ]
    )
    sides = pl.col(_SIDES)
    table = table.with_columns(pl.when(pl.all_horizontal(sides.is_finite() & (sides > 0))).then(sides))
    if folder is not None and table["width"].has_nulls():
        table = table.with_columns(sides.fill_null(sides.max().over("image")))
        opened = table if needs_sizes else table.with_columns(image_uri=pl.lit(None, pl.String))
        table = with_sizes(opened, options.allowing(folder)).with_columns(table["image_uri"])
    return table.with_columns(as_text(table[name.removeprefix("image_")]).alias(name) for name in SIZE)


def _reachable(uri: str | None, folder: Path | None) -> str | None:
    if not uri or is_url(uri):
        return uri or None
    return None if folder is None else file_beside(uri.lstrip("/"), folder)


def _shapes_table(export: Export, shapes: Sequence[Shape], fields: Sequence[str]) -> pl.DataFrame:
    text, others = text_columns(shapes, fields)
    right = column_of([shape.right for shape in shapes], pl.Float64())
    columns = {
        "id": column_of([shape.id for shape in shapes], pl.String()),
        "text": text,
        OTHER_NAMES: others,
        SYNSET: column_of([shape.synset or None for shape in shapes], pl.String()),
        SCORE: as_text(column_of([shape.score for shape in shapes], pl.Float64())),
        "left": column_of([shape.left for shape in shapes], pl.Float64()),
        "top": column_of([shape.top for shape in shapes], pl.Float64()),
        "right": right,
        "bottom": column_of([shape.bottom for shape in shapes], pl.Float64()) if right.count() else right,
    }
    flags = {OUTLINE: [shape.is_outlined for shape in shapes], CROWD: [shape.is_crowd for shape in shapes]}
    for name, flag in flags.items():
        if any(flag):
            columns[name] = pl.select(pl.when(pl.Series(flag)).then(pl.lit("1"))).to_series()
    labels = column_of([shape.label or None for shape in shapes], pl.String())
    return pl.DataFrame(columns | _label_columns(export, labels, text, fields))


def _boxes_table(export: Export, boxes: Sequence[Boxes], fields: Sequence[str]) -> pl.DataFrame:
    labels = pl.Series(list(chain.from_iterable(one.labels for one in boxes)), dtype=pl.String)
    text = labels if LABEL in fields else pl.repeat("", len(labels), eager=True)
    edges = np.fromiter(chain.from_iterable(one.edges for one in boxes), float, 4 * len(labels)).reshape(
        -1, 4
    )
    counts = [len(one.labels) for one in boxes]
    by_size = np.repeat([one.by_size for one in boxes], counts)[:, None]
    np.add(edges[:, 2:], edges[:, :2], out=edges[:, 2:], where=by_size)
    columns = {name: pl.Series(edges[:, at]) for at, name in enumerate(("left", "top", "right", "bottom"))}
    if any(are_outlined := [one.are_outlined for one in boxes]):
        flags = pl.Series(np.repeat(are_outlined, counts))
        columns[OUTLINE] = pl.select(pl.when(flags).then(pl.lit("1"))).to_series()
    return pl.DataFrame(
        {"text": text} | columns | _label_columns(export, labels.replace("", None), text, fields)
    )


def _label_columns(
    export: Export, labels: pl.Series, text: pl.Series, fields: Sequence[str]
) -> dict[str, pl.Series]:
    columns = {}
    if LABEL in fields and export.has_fixed_labels:
        columns[FIXED] = pl.select(pl.when(labels == text).then(pl.lit("1"))).to_series()
    if list(fields) != [LABEL]:
        columns[LABEL] = labels
    return columns


def _clicks_table(clicks: Sequence[Clicks], fields: Sequence[str]) -> pl.DataFrame:
    names = (one.names if one.field in fields else [""] * len(one.xs) for one in clicks)
    return pl.DataFrame(
        {
            "text": list(chain.from_iterable(names)),
            "left": list(chain.from_iterable(one.xs for one in clicks)),
            "top": list(chain.from_iterable(one.ys for one in clicks)),
        },
        {"text": pl.String, "left": pl.Float64, "top": pl.Float64},
    )


def _whole_side(
    export: Export, table: pl.DataFrame, rows: pl.Series, options: ReadOptions, source: str
) -> float | None:
    """The coordinate of an image's far edge, or None where coordinates are pixels."""
    if export.in_percent:
        return 100.0
    edges = table.select("left", "top", "right", "bottom")
    units = export.units or options.units or guess_units([edges], [rows], source, sizes_offered=True)
    return 1.0 if units == "fractions" else None


def _in_fractions(table: pl.DataFrame, whole_side: float | None) -> pl.DataFrame:
    width, height = (pl.lit(whole_side),) * 2 if whole_side else (pl.col("width"), pl.col("height"))
    left, top, right, bottom = (pl.col(name) for name in ("left", "top", "right", "bottom"))
    is_box = right.is_not_null()
    edges = zip(BOX, (left, top, right, bottom), (width, height) * 2, strict=True)
    corners = edges if table["right"].count() else ()
    table = table.with_columns(
        pl.when(~is_box).then(left / width).round(DECIMALS).alias("x"),
        pl.when(~is_box).then(top / height).round(DECIMALS).alias("y"),
        *(pl.when(is_box).then(edge / side).round(DECIMALS).alias(name) for name, edge, side in corners),
    )
    if whole_side or not table["width"].has_nulls():
        return table
    # Without a place, an image's marks would all count as names for one object.
    unplaced = width.is_null()
    centres = [(low + high.fill_null(low)) / 2 for low, high in ((left, right), (top, bottom))]
    x, y = (as_text(table.select(pl.when(unplaced).then(centre.round(2))).to_series()) for centre in centres)
    return table.with_columns(x.alias(PIXELS[0]), y.alias(PIXELS[1]), object="at " + x + " " + y)
