"""Which of a table's columns say where a mark is, under whatever headers."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import polars as pl

from natvocab.formats.files.usual_headers import plain
from natvocab.formats.options import BBOX, BOX_SIZE, SIZE, BoxFormat, ReadOptions
from natvocab.formats.sheet import as_numbers, as_text
from natvocab.formats.table import Column, Table, by_image, mapped, side_by_side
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
    cells: Column
    others: Sequence[int] = ()  # the places of further columns that went into it


@dataclass
class Places:
    """`cells` and their `headers` go by input column. Until its format is settled, BOX is any four numbers.

    `formats` are those that the box may be in, and `used` has the positions of the columns that were read.
    """

    cells: dict[str, Column] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    formats: Sequence[BoxFormat] = ("xyxy",)
    used: set[int] = field(default_factory=set)
    are_outlines: bool = False

    def take(self, names: Sequence[str], columns: Sequence[_Column]) -> None:
        for name, (place, header, cells, others) in zip(names, columns, strict=True):
            self.cells[name], self.headers[name] = cells, header.strip()
            self.used |= {place, *others}

    def take_box(
        self, columns: Sequence[_Column], formats: Sequence[BoxFormat], named: BoxFormat | None = None
    ) -> None:
        """The format that the user `named` wins over those that the headers allow."""
        self.formats = [named] if named and named != "none" else formats
        if list(self.formats) == ["yxyx"]:
            columns, self.formats = [columns[at] for at in (1, 0, 3, 2)], ["xyxy"]
        self.take(BOX, columns)


def find_places(table: Table, found: Mapping[str, int], options: ReadOptions, *, exact: bool) -> Places:
    """`found` has the positions of the input columns. With `exact`, no other column is looked at."""
    given = {name: _Column(at, table.headers[at], table.columns[at]) for name, at in found.items()}
    free = [
        _Column(place, *column)
        for place, column in enumerate(zip(table.headers, table.columns, strict=True))
        if place not in found.values() and not exact
    ]
    lists = [given[BBOX]] if BBOX in given else [one for one in free if list_formats(one.header)]
    pairs = [one for one in free if role_of(one.header) == "point"]
    roles = _roles([*free, *(part for one in (*lists, *pairs) for part in _members(one))])
    roles |= {name: given[name] for name in (*POINT, *BOX) if name in given}
    roles |= {role: given[name] for role, name in zip(_OWN_SIZE, BOX_SIZE, strict=True) if name in given}

    places, images = Places(), table.columns[found["image"]]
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
        edges = outline.cells.spread(_around_outlines, len(BOX))
        places.take_box([outline._replace(cells=edge) for edge in edges], ["xyxy"])
        places.are_outlines = True
    for size in reversed(bare if lacks_size and places.cells else []):
        if size[0].place not in places.used and _is_images_size(size, places, images):
            places.take(SIZE, size)
            break
    return places


def _are_all_points(given: Mapping[str, _Column], options: ReadOptions) -> bool:
    """Whether natvocab's own headers give every row a point, and neither they nor the user speak of a box."""
    has_points = given.keys() >= {*POINT} and not given["x"].cells.null_count()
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
            first, *others = (one.cells for one in axis)
            edge = first.map(partial(_extreme, extreme), *others)
            yield _Column(
                axis[0].place, f"{axis[0].header} to {axis[-1].header}", edge, [one.place for one in axis]
            )


def _extreme(extreme: Callable[..., pl.Expr], *cells: pl.Series) -> pl.Series:
    numbers = [as_numbers(one).alias(str(at)) for at, one in enumerate(cells)]
    has_word = pl.any_horizontal(one.is_nan() for one in numbers)
    return pl.select(pl.when(has_word).then(float("nan")).otherwise(extreme(numbers))).to_series()


def _members(column: _Column) -> Iterator[_Column]:
    """The numbers in cells such as {"xmin": 1, "ymin": 2}, as columns of their own."""
    for key in dict.fromkeys(re.findall(r"""["'](\w+)["']\s*:""", "".join(column.cells.sample))):
        header, cells = f"{column.header}.{key}", column.cells.map(partial(_member, key))
        yield _Column(column.place, header if role_of(header) else f"{BBOX}.{key}", cells)


def _member(key: str, cells: pl.Series) -> pl.Series:
    member = rf"""["']{key}["']\s*:\s*["']?([^"',}}]*)"""
    values = cells.str.extract(member).str.strip_chars().replace(["null", "None"], None)
    # A cell with several boxes stays whole, and so is refused as no number.
    return values.zip_with(cells.str.count_matches(member).fill_null(0) < 2, cells)


def _holds(column: _Column, count: int) -> bool:
    counts = [len(re.findall(NUMBER, cell)) for cell in column.cells.sample if ":" not in cell]
    return 2 * counts.count(count) > len(counts) - counts.count(0)


def _numbers_in(column: _Column, count: int) -> list[_Column]:
    return [column._replace(cells=one) for one in column.cells.spread(partial(_listed_numbers, count), count)]


def _listed_numbers(count: int, given: pl.Series) -> pl.DataFrame:
    """A cell that has another count of numbers stays whole, and so is refused as no number."""
    cells = as_text(given).to_frame("cell").with_columns(all=pl.col("cell").str.extract_all(NUMBER))
    numbers, is_empty = pl.col("all").list, pl.col("cell").str.contains(_EMPTY_LIST)
    whole = pl.when(~is_empty).then(pl.col("cell").str.replace(r"^([^\[(].*)$", "[${1}]"))
    return cells.select(
        pl.when(numbers.len() == count)
        .then(numbers.get(at, null_on_oob=True))
        .otherwise(whole)
        .alias(str(at))
        for at in range(count)
    )


def _is_outline(column: _Column) -> bool:
    """Whether its cells list x and y in turn. COCO's run lengths have keys."""
    cells = column.cells.sample if _OUTLINES.fullmatch(plain(column.header)) else []
    if plain(column.header) == "segmentation":  # under which Kaggle has bare run lengths
        cells = [cell * cell.startswith("[") for cell in cells]
    return 2 * sum(len(re.findall(NUMBER, cell)) >= 6 and ":" not in cell for cell in cells) > len(cells)


def _around_outlines(outlines: pl.Series) -> pl.DataFrame:
    """A cell that is no outline gives NaN, and so is refused."""
    cell, numbers = pl.col("cell"), pl.col("numbers").list
    cells = outlines.to_frame("cell").with_columns(
        numbers=cell.str.extract_all(NUMBER).cast(pl.List(pl.Float64), strict=False)
    )
    is_outline = (numbers.len() % 2 == 0) & (numbers.len() >= 6) & ~cell.str.contains(":")
    xs, ys = (numbers.gather_every(2, offset).list for offset in (0, 1))
    odd = pl.when(~cell.str.contains(_EMPTY_LIST)).then(float("nan"))
    edges = zip(BOX, (xs.min(), ys.min(), xs.max(), ys.max()), strict=True)
    return cells.select(pl.when(is_outline).then(edge).otherwise(odd).alias(name) for name, edge in edges)


def _apart_from_points(places: Places, anchor: Sequence[_Column], size: Sequence[_Column]) -> list[_Column]:
    """The columns of the boxes. A row without a size is taken as a point."""
    is_point = size[0].cells.map(
        lambda w, h: as_numbers(w).is_null() & as_numbers(h).is_null(), size[1].cells
    )

    def without(unwanted: Column) -> list[_Column]:
        emptied = (one.cells.map(lambda cells, mask: cells.set(mask, None), unwanted) for one in anchor)
        return [one._replace(cells=cells) for one, cells in zip(anchor, emptied, strict=True)]

    if any(one.any() for one in is_point):
        places.take(POINT, without(is_point.map(pl.Series.not_)))
    return [*without(is_point), *size]


def _is_no_box(
    point: Sequence[_Column],
    size: Sequence[_Column],
    given: Mapping[str, _Column],
    images: Column,
    options: ReadOptions,
) -> bool:
    """Whether a width and a height beside x and y are surely another thing's: the image's, or a screen's."""
    if options.box_format:
        return False
    names, (x, y, width, height) = (*POINT, *_BARE_SIZE), map(pl.col, (*POINT, *_BARE_SIZE))
    numbers = {name: one.cells.map(as_numbers) for name, one in zip(names, (*point, *size), strict=True)}
    are_fractions = _mostly((x <= 1) & (y <= 1), numbers) and options.units != "pixels"
    if (
        are_fractions
        and any(one.is_between(0, 1, closed="none").any() for one in numbers["x"])
        and _mostly((width > 2) & (height > 2), numbers)
    ):
        return True
    sizes = {name: one.cells.map(as_numbers) for name, one in zip(SIZE, _pick(given, *SIZE), strict=False)}
    if whole := [pl.col(name) for name in sizes] or options.image_size:
        is_larger = (width >= whole[0]) & (height >= whole[1]) & ((x > 0) | (y > 0)) & (2 * x != width)
        return _mostly(is_larger, numbers | sizes)
    as_points = Places()
    as_points.take(POINT, point)
    return (are_fractions or _share_images(numbers["x"], images)) and _is_images_size(size, as_points, images)


def _share_images(xs: Column, images: Column) -> bool:
    parts = by_image(side_by_side({"image": images, "x": xs}))
    return sum(len(part) - part["image"].n_unique() for part in parts) >= _REPEATS


def _is_images_size(size: Sequence[_Column], places: Places, images: Column) -> bool:
    """Whether they are pixels, the same all over an image, hold its marks, and are not the marks' size."""
    numbers = [one.cells.map(as_numbers) for one in size]
    sides = [one.map(_only_sizes) for one in numbers]
    if any(2 * side.count() < given.count() for side, given in zip(sides, numbers, strict=True)):
        return False
    pairs = mapped(pl.DataFrame.drop_nulls, side_by_side({"image": images, "w": sides[0], "h": sides[1]}))
    counts = [(part["image"].n_unique(), len(part)) for part in by_image(pairs)]
    if sum(named for named, _ in counts) < _MOST * sum(sized for _, sized in counts):
        return False
    are_own, (low, high, side) = [], (pl.col(name).fill_nan(None) for name in ("low", "high", "side"))
    for axis, one in zip(POINT, sides, strict=True):
        names = [name for name in (f"{axis}_min", f"{axis}_max") if name in places.cells] or [axis]
        first, last = (places.cells[name].map(as_numbers) for name in (names[0], names[-1]))
        edges = {"low": first, "high": last, "side": one}
        if not _mostly((low <= side * 1.05) & (high <= side * 1.5), edges):
            return False
        is_own = ((high - low).abs() - side).abs() <= 1
        are_own.append(_mostly(is_own | (high == side) if len(places.formats) > 1 else is_own, edges))
    return not all(are_own)


def _only_sizes(numbers: pl.Series) -> pl.Series:
    """A cell that is no size is a bad row later, and says nothing here."""
    return numbers.set(~numbers.is_between(2, 1e9, closed="right").fill_null(False), None)


def _mostly(holds: pl.Expr, columns: Mapping[str, Column]) -> bool:
    blocks = side_by_side({name: columns[name] for name in holds.meta.root_names()})
    true, known = pl.concat(one.select(true=holds.sum(), known=holds.count()) for one in blocks).sum().row(0)
    return bool(true >= _MOST * known > 0)
