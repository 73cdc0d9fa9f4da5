"""Which of a table's columns say where a mark is, under whatever headers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from natvocab.formats.files.usual_headers import plain
from natvocab.formats.options import BBOX, BOX_SIZE, SIZE, BoxFormat, ReadOptions
from natvocab.formats.sheet import Sheet, as_numbers, as_text, sample_of
from natvocab.formats.tables.place_headers import NUMBER, is_numeric, list_formats, role_of
from natvocab.marks import BOX
from natvocab.submissions.rules import POINT

_CENTRE, _SHORT_SIZE, _BARE_SIZE = ("cx", "cy"), ("w", "h"), ("width", "height")
_OWN_SIZE = ("box_width", "box_height")
_MOST = 0.9  # of the rows, so that a few bad ones change no column's meaning
_REPEATS = 10  # marks that repeat their image's width and height, to show that those are not a box's
_OUTLINES = re.compile(r"poly(gon)?s?(points|coords)?|segmentation|contours?|outline|vertices|points|wkt")
_EMPTY_LIST = r"(?i)^[\s\[\](){},]*(?:(?:null|none|nan)[\s\[\](){},]*)*$"


class _Column(NamedTuple):
    place: int
    header: str
    cells: pl.Series
    others: Sequence[int] = ()  # the places of further columns that went into it


@dataclass
class Places:
    """`cells` and their `headers` go by input column. Until its format is settled, BOX is any four numbers.

    `formats` are those that the box may be in, and `used` has the positions of the columns that were read.
    """

    cells: dict[str, pl.Series] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    formats: Sequence[BoxFormat] = ("xyxy",)
    used: set[int] = field(default_factory=set)
    are_outlines: bool = False

    def take(self, names: Sequence[str], columns: Sequence[_Column]) -> None:
        for name, (place, header, cells, others) in zip(names, columns, strict=True):
            self.cells[name], self.headers[name] = cells.alias(name), header.strip()
            self.used |= {place, *others}

    def take_box(
        self, columns: Sequence[_Column], formats: Sequence[BoxFormat], named: BoxFormat | None = None
    ) -> None:
        """The format that the user `named` wins over those that the headers allow."""
        self.formats = [named] if named and named != "none" else formats
        if list(self.formats) == ["yxyx"]:
            columns, self.formats = [columns[at] for at in (1, 0, 3, 2)], ["xyxy"]
        self.take(BOX, columns)


def find_places(sheet: Sheet, found: Mapping[str, int], options: ReadOptions, *, exact: bool) -> Places:
    """`found` has the positions of the input columns. With `exact`, no other column is looked at."""
    given = {name: _Column(at, sheet.headers[at], sheet.columns[at]) for name, at in found.items()}
    free = [
        _Column(place, *column)
        for place, column in enumerate(zip(sheet.headers, sheet.columns, strict=True))
        if place not in found.values() and not exact
    ]
    lists = [given[BBOX]] if BBOX in given else [one for one in free if list_formats(one.header)]
    pairs = [one for one in free if role_of(one.header) == "point"]
    roles = _roles([*free, *(part for one in (*lists, *pairs) for part in _members(one))])
    roles |= {name: given[name] for name in (*POINT, *BOX) if name in given}
    roles |= {role: given[name] for role, name in zip(_OWN_SIZE, BOX_SIZE, strict=True) if name in given}

    places, images = Places(), sheet.columns[found["image"]]
    point = _pick(roles, *POINT) or _pick(roles, *_CENTRE)
    if not point and (pair := next((one for one in pairs if _holds(one, 2)), None)):
        point = _numbers_in(pair, 2)
    # These may be the box's size or the image's.
    bare = [size for names in (_SHORT_SIZE, _BARE_SIZE) if (size := _pick(roles, *names))]
    size, lacks_size = _pick(roles, *_OWN_SIZE) or next(iter(bare), []), not found.keys() & SIZE
    if point and size in bare and _is_no_box(point, size, given, images, options):
        size = []
    listed = next((one for one in lists if _holds(one, 4)), None)
    # A box beside a click may be a reference's or a crop's, so it must not move the click.
    if size or not (listed or _pick(roles, *BOX)) or not _are_all_points(given, options):
        _take_box(places, roles, listed, size, options)
    if point and point[0].place not in places.used and (given.keys() >= {*POINT} or not places.cells):
        places.take(POINT, point)
    if not places.cells and "object" not in found and (outline := next(filter(_is_outline, free), None)):
        places.take_box(_around_outlines(outline), ["xyxy"])
        places.are_outlines = True
    for size in reversed(bare if lacks_size and places.cells else []):
        if size[0].place not in places.used and _is_images_size(size, places, images):
            places.take(SIZE, size)
            break
    return places


def _are_all_points(given: Mapping[str, _Column], options: ReadOptions) -> bool:
    """Whether natvocab's own headers give every row a point, and neither they nor the user speak of a box."""
    has_points = given.keys() >= {*POINT} and not given["x"].cells.has_nulls()
    return has_points and not options.box_format and not given.keys() & {*BOX, BBOX}


def _pick(roles: Mapping[str, _Column], *names: str) -> list[_Column]:
    return [roles[name] for name in names] if roles.keys() >= {*names} else []


def _take_box(
    places: Places,
    roles: Mapping[str, _Column],
    listed: _Column | None,
    size: list[_Column],
    options: ReadOptions,
) -> None:
    """From the plainest columns that give one, if any do. `listed` has four numbers in each cell."""
    named = options.box_format
    if corners := _pick(roles, *BOX):
        places.take_box(corners, ["xyxy"], named if options.columns.keys() & BOX else None)
    elif listed:
        places.take_box(_numbers_in(listed, 4), list_formats(listed.header) or list_formats(BBOX), named)
    elif corners := _pick(roles, *POINT, *BOX[2:]):
        places.take_box(corners, ["xyxy"])
    elif size and (corner := _pick(roles, *BOX[:2])):
        places.take_box(corner + size, ["xywh"])
    elif size and (centre := _pick(roles, *_CENTRE)):
        places.take_box(_apart_from_points(places, centre, size), ["cxcywh"])
    elif size and (anchor := _pick(roles, *POINT)):
        places.take_box(_apart_from_points(places, anchor, size), ["xywh", "cxcywh"], named)


def _roles(columns: Sequence[_Column]) -> dict[str, _Column]:
    """The one column of numbers for each role. `cx` wins over `cx_norm`, and neither of two alike."""
    rivals: dict[str, list[_Column]] = {}
    for one in columns:
        if (role := role_of(one.header)) and is_numeric(one.cells):
            rivals.setdefault(role, []).append(one)
    roles = {}
    for role, some in rivals.items():
        first, *others = sorted(some, key=lambda one: len(plain(one.header)))
        keys = [plain(one.header) for one in others]
        if all(plain(first.header) in key and key != plain(first.header) for key in keys):
            roles[role] = first
    numbers = sorted(
        int(role[1:]) for role in roles if re.fullmatch(r"x\d+", role) and f"y{role[1:]}" in roles
    )
    xs, ys = ([roles[f"{axis}{number}"] for number in numbers] for axis in POINT)
    if len(numbers) > 2:  # the corners of a turned box
        return dict(zip(BOX, _around(xs, ys), strict=True)) | roles
    names = BOX[2:] if numbers == [2] else BOX
    return dict(zip(names, (one for pair in zip(xs, ys, strict=True) for one in pair), strict=False)) | roles


def _around(xs: Sequence[_Column], ys: Sequence[_Column]) -> Iterator[_Column]:
    for extreme in (pl.min_horizontal, pl.max_horizontal):
        for axis in (xs, ys):
            numbers = [as_numbers(one.cells).alias(str(one.place)) for one in axis]
            has_word = pl.any_horizontal(one.is_nan() for one in numbers)
            edge = pl.select(pl.when(has_word).then(float("nan")).otherwise(extreme(numbers))).to_series()
            yield _Column(
                axis[0].place, f"{axis[0].header} to {axis[-1].header}", edge, [one.place for one in axis]
            )


def _members(column: _Column) -> Iterator[_Column]:
    """The numbers in cells such as {"xmin": 1, "ymin": 2}, as columns of their own."""
    for key in dict.fromkeys(re.findall(r"""["'](\w+)["']\s*:""", "".join(sample_of(column.cells)))):
        member = rf"""["']{key}["']\s*:\s*["']?([^"',}}]*)"""
        cells = column.cells.str.extract(member).str.strip_chars().replace(["null", "None"], None)
        # A cell with several boxes stays whole, and so is refused as no number.
        cells = cells.zip_with(column.cells.str.count_matches(member).fill_null(0) < 2, column.cells)
        header = f"{column.header}.{key}"
        yield _Column(column.place, header if role_of(header) else f"{BBOX}.{key}", cells)


def _holds(column: _Column, count: int) -> bool:
    counts = [len(re.findall(NUMBER, cell)) for cell in sample_of(column.cells) if ":" not in cell]
    return 2 * counts.count(count) > len(counts) - counts.count(0)


def _numbers_in(column: _Column, count: int) -> list[_Column]:
    """A cell that has another count of numbers stays whole, and so is refused as no number."""
    cells = (
        as_text(column.cells)
        .to_frame("cell")
        .with_columns(pl.col("cell").str.extract_all(NUMBER).alias("all"))
    )
    numbers, is_empty = pl.col("all").list, pl.col("cell").str.contains(_EMPTY_LIST)
    whole = pl.when(~is_empty).then(pl.col("cell").str.replace(r"^([^\[(].*)$", "[${1}]"))
    parts = cells.select(
        pl.when(numbers.len() == count)
        .then(numbers.get(at, null_on_oob=True))
        .otherwise(whole)
        .alias(str(at))
        for at in range(count)
    )
    return [column._replace(cells=part) for part in parts]


def _is_outline(column: _Column) -> bool:
    """Whether its cells list x and y in turn. COCO's run lengths have keys."""
    cells = sample_of(column.cells) if _OUTLINES.fullmatch(plain(column.header)) else []
    if plain(column.header) == "segmentation":  # under which Kaggle has bare run lengths
        cells = [cell * cell.startswith("[") for cell in cells]
    return 2 * sum(len(re.findall(NUMBER, cell)) >= 6 and ":" not in cell for cell in cells) > len(cells)


def _around_outlines(column: _Column) -> list[_Column]:
    """A cell that is no outline gives NaN, and so is refused."""
    cell, numbers = pl.col("cell"), pl.col("numbers").list
    cells = column.cells.to_frame("cell").with_columns(
        numbers=cell.str.extract_all(NUMBER).cast(pl.List(pl.Float64), strict=False)
    )
    is_outline = (numbers.len() % 2 == 0) & (numbers.len() >= 6) & ~cell.str.contains(":")
    xs, ys = (numbers.gather_every(2, offset).list for offset in (0, 1))
    odd = pl.when(~cell.str.contains(_EMPTY_LIST)).then(float("nan"))
    edges = zip(BOX, (xs.min(), ys.min(), xs.max(), ys.max()), strict=True)
    boxes = cells.select(pl.when(is_outline).then(edge).otherwise(odd).alias(name) for name, edge in edges)
    return [column._replace(cells=edge) for edge in boxes]


def _apart_from_points(places: Places, anchor: Sequence[_Column], size: Sequence[_Column]) -> list[_Column]:
    """The columns of the boxes. A row without a size is taken as a point."""
    is_point = as_numbers(size[0].cells).is_null() & as_numbers(size[1].cells).is_null()
    if is_point.any():
        places.take(POINT, [one._replace(cells=one.cells.set(~is_point, None)) for one in anchor])
    return [*(one._replace(cells=one.cells.set(is_point, None)) for one in anchor), *size]


def _is_no_box(
    point: Sequence[_Column],
    size: Sequence[_Column],
    given: Mapping[str, _Column],
    images: pl.Series,
    options: ReadOptions,
) -> bool:
    """Whether a width and a height beside x and y are surely another thing's: the image's, or a screen's."""
    if options.box_format:
        return False
    x, y, width, height = (as_numbers(one.cells) for one in (*point, *size))
    are_fractions = _mostly((x <= 1) & (y <= 1)) and options.units != "pixels"
    if are_fractions and x.is_between(0, 1, closed="none").any() and _mostly((width > 2) & (height > 2)):
        return True
    if whole := [as_numbers(one.cells) for one in _pick(given, *SIZE)] or options.image_size:
        return _mostly((width >= whole[0]) & (height >= whole[1]) & ((x > 0) | (y > 0)) & (2 * x != width))
    as_points = Places()
    as_points.take(POINT, point)
    distinct = pl.DataFrame({"image": images, "x": x}).n_unique()
    are_many = distinct >= images.n_unique() + _REPEATS
    return (are_fractions or are_many) and _is_images_size(size, as_points, images)


def _is_images_size(size: Sequence[_Column], places: Places, images: pl.Series) -> bool:
    """Whether they are pixels, the same all over an image, hold its marks, and are not the marks' size."""
    numbers = [as_numbers(one.cells) for one in size]
    # A cell that is no size is a bad row later, and says nothing here.
    sides = [one.set(~one.is_between(2, 1e9, closed="right").fill_null(False), None) for one in numbers]
    if any(2 * side.count() < given.count() for side, given in zip(sides, numbers, strict=True)):
        return False
    pairs = pl.DataFrame({"image": images, "width": sides[0], "height": sides[1]}).drop_nulls().unique()
    if pairs["image"].n_unique() < _MOST * len(pairs):
        return False
    are_own = []
    for axis, side in zip(POINT, sides, strict=True):
        names = [name for name in (f"{axis}_min", f"{axis}_max") if name in places.cells] or [axis]
        low, high = (as_numbers(places.cells[name]).fill_nan(None) for name in (names[0], names[-1]))
        if not _mostly((low <= side * 1.05) & (high <= side * 1.5)):
            return False
        is_own = ((high - low).abs() - side).abs() <= 1
        are_own.append(_mostly(is_own | (high == side) if len(places.formats) > 1 else is_own))
    return not all(are_own)


def _mostly(holds: pl.Series) -> bool:
    return holds.sum() >= _MOST * holds.count() > 0
