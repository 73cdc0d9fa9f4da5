"""The headers that tools give to coordinates, and telling other columns that look like coordinates."""

import re
from collections.abc import Collection, Mapping, Sequence

from natvocab.errors import InputError
from natvocab.formats.files.usual_headers import plain
from natvocab.formats.options import BoxFormat
from natvocab.formats.table import Column

NUMBER = r"-?(?:\b\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"  # but not the 64 of np.float64(1.5)

_SIDES = ("w", "h", "width", "height")
_SPELLINGS = {
    "x_min": "xmin minx left xleft leftx xtl tlx topleftx xtopleft upperleftx xstart startx",
    "y_min": "ymin miny top ytop topy ytl tly toplefty ytopleft upperlefty ystart starty",
    "x_max": "xmax maxx right xright rightx xbr brx bottomrightx xbottomright lowerrightx xend endx",
    "y_max": "ymax maxy bottom ybottom bottomy ybr bry bottomrighty ybottomright lowerrighty yend endy",
    "cx": "cx xc xcenter centerx xcentre centrex centroidx xcentroid xmid midx",
    "cy": "cy yc ycenter centery ycentre centrey centroidy ycentroid ymid midy",
    "x": "x pointx clickx posx xpos positionx xposition coordx xcoord xcoordinate pixelx",
    "y": "y pointy clicky posy ypos positiony yposition coordy ycoord ycoordinate pixely",
    "point": "point xy click position coordinates coords center centre centroid",  # both numbers in one cell
    **{side: side for side in _SIDES},
}
_ROLES = {header: role for role, headers in _SPELLINGS.items() for header in headers.split()}
_BOX = "bbox|bndbox|boundingbox|box|bb|rectangle|rect"
_UNIT = "px|pixels?|norm|normali[sz]ed|rel|relative|abs"
_HEADER = re.compile(rf"({_BOX})?(?:{_UNIT})??([xy]\d\d?|{'|'.join(_ROLES)})(?:{_UNIT})?")

_ANY: tuple[BoxFormat, ...] = ("xyxy", "xywh", "cxcywh")
_LISTS: dict[str, tuple[BoxFormat, ...]] = {
    "": _ANY,
    "xyxy": ("xyxy",), "ltrb": ("xyxy",), "x1y1x2y2": ("xyxy",), "voc": ("xyxy",), "yxyx": ("yxyx",),
    "ltwh": ("xywh",), "tlwh": ("xywh",), "coco": ("xywh",), "cxcywh": ("cxcywh",), "yolo": ("cxcywh",),
    "xywh": ("xywh", "cxcywh"),  # COCO means a corner by it, and Ultralytics a centre
}  # fmt: skip
_LIST = re.compile(rf"(?=.)(?:(?:{_BOX})(?:es|s)?)?({'|'.join(_LISTS)})n?(?:{_UNIT})?")

_SHAPE = re.compile(
    r"\b(b?box|bndbox|rect|poly|segment|mask|rle|contour|coord|geometry|(key)?point|region|roi|location|position"
    r"|loc\b|pos\b|pts?\b|bound|vertices|outline|prediction string|encoded pixels)"
)
_SOME_NUMBERS = re.compile(r"""\d\.?[\s,;]+[\[(]?-?\.?\d(?!\d?:)|["']\s*:\s*-?\d|["']counts["']""")
_A_SHAPE = re.compile(  # whatever its header
    rf"""^[\[(]+\s*(?:{NUMBER}[\s,;\[\]()]+){{4}}$|^(?:{NUMBER}(?:[\s,;]+|$)){{4}}$"""
    r"""|["'](x_?min|x1?|left|bbox|box)["']\s*:|^POLYGON|^POINT ?\("""
)
_NUMERIC = re.compile(r"[-+\u2212]?[\d.,]*\d\.?([eE][-+]?\d+)?\s*(%|px)?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ACROSS = r"\bx|x\b|\b(left|right|col|column)\b"
_DOWN = r"\by|y\b|\b(top|bottom|row)\b"
_EXTENT = re.compile(rf"({_BOX})?(w|h|width|height|angle|rotation|theta|radius)")
_TERSE = ("l t r b", "l t w h", "u v", "u1 v1 u2 v2", "r1 c1 r2 c2", "r0 c0 r1 c1", "rmin cmin rmax cmax")
_SHOWN = 8


def role_of(header: str) -> str | None:
    """One of _SPELLINGS, a numbered x or y, or box_width or box_height."""
    if "%" in header or not (found := _HEADER.fullmatch(plain(header))):
        return None
    role = _ROLES.get(found[2], found[2])
    return {"w": "box_width", "h": "box_height"}[role[0]] if found[1] and role[0] in "wh" else role


def list_formats(header: str) -> Sequence[BoxFormat]:
    """What four numbers in one cell can mean under this header. Nothing, if it is not a box's."""
    found = _LIST.fullmatch(plain(header))
    return _LISTS[found[1]] if found else ()


def is_numeric(column: Column) -> bool:
    return 2 * sum(bool(_NUMERIC.fullmatch(cell)) for cell in column.sample) >= len(column.sample) > 0


def unread_places(columns: Mapping[int, tuple[str, Column]], source: str, *, is_needed: bool) -> list[str]:
    """What to say of those columns, each a header and its cells, that look like geometry and were not read.

    If marks have no other place, it `is_needed`: things far apart would pass for one object. So this asks.
    """
    numeric = {at: header for at, (header, cells) in columns.items() if is_numeric(cells)}
    placing = {*_coordinates(numeric), *(at for at, column in columns.items() if _holds_shapes(*column))}
    if placing and is_needed:
        raise InputError(
            f"{source}: {_listed(columns, placing)} may say where the marks are, but not in a way that is "
            "known. Name the columns: --column x=HEADER and y for a point; x_min, y_min, x_max and y_max, or "
            "x, y, width and height for a box; or bbox for four numbers in one cell.\n"
            "To read the marks without a place, pass --box-format none."
        )
    placing |= {at for at, header in numeric.items() if _EXTENT.fullmatch(plain(header))}
    return [f"{_listed(columns, placing)}: kept as given, and not read as geometry."] if placing else []


def _listed(columns: Mapping[int, tuple[str, Column]], chosen: Collection[int]) -> str:
    headers = [repr(columns[at][0].strip()[:40]) for at in sorted(chosen)]
    return ", ".join(headers[:_SHOWN] + ["…"] * (len(headers) > _SHOWN))


def _coordinates(numeric: Mapping[int, str]) -> list[int]:
    """Coordinates come at least in pairs, whose headers differ only in the axis."""
    words = {at: _words(header) for at, header in numeric.items()}
    across, down, of_boxes = (
        {at: re.sub(pattern, "", one) for at, one in words.items() if re.search(pattern, one)}
        for pattern in (_ACROSS, _DOWN, rf"\b({_BOX})\b")
    )
    twins = {*across.values()} & {*down.values()}
    known = [at for at, header in numeric.items() if role_of(header) not in (None, "point", *_SIDES)]
    paired = [at for at, stem in (*across.items(), *down.items()) if stem in twins]
    keys = {plain(header): at for at, header in numeric.items()}
    paired += [keys[key] for group in map(str.split, _TERSE) if keys.keys() >= {*group} for key in group]
    return paired + [*of_boxes] * (len(of_boxes) > 3) + known * (len(known) > 1)


def _words(header: str) -> str:
    return " ".join(_WORD.findall(header)).lower()


def _holds_shapes(header: str, column: Column) -> bool:
    cells = column.sample
    telling = _SOME_NUMBERS if _SHAPE.search(_words(header)) or role_of(header) == "point" else _A_SHAPE
    shapes = [cell for cell in cells if telling.search(cell) and not re.fullmatch(r"-?\d+,\d+", cell)]
    return 3 * len(shapes) > len(cells)
