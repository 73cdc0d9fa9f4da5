"""The headers under which other tools write natvocab's input columns."""

import re
from collections.abc import Collection, Sequence

from natvocab.errors import InputError
from natvocab.formats.table import Column, Table
from natvocab.marks import SCORE

# For each column, groups of headers from the likeliest to the least. They are spelled as `plain` gives them.
_GROUPS = {
    "image": (
        "imagepath imgpath filepath path",
        "filename imagename imagefile imagefilename imgname imgfile fname img imagefn",
        "imageid imgid photoid",
        "file photo picture images",
        "imageurl imgurl photourl imageuri url",
    ),
    "text": (
        "labelname classname categoryname objectname labeltext classlabel objectlabel",
        "label labels class category name tag objectclass answer response",
    ),
    "annotator": (
        "annotatorid annotatorname",
        "worker workerid labeler labeller labelerid labellerid rater raterid radid coder",
        "username user userid participant participantid createdby annotatedby",
    ),
    SCORE: ("confidence conf confidencescore detectionscore detscore scores", "probability prob"),
    "image_width": ("imgwidth imagew imgw originalwidth origwidth framewidth",),
    "image_height": ("imgheight imageh imgh originalheight origheight frameheight",),
}
_MODELS = "model modelname modelversion detector"  # only beside scores, since a car has a model too
# Beside one of these, a file holds many images.
_PARTS = {"frame", "frameid", "frameindex", "framenumber", "page", "pagenumber", "slice"}
_NUMBER = re.compile(r"\s*-?\d+(\.0)?\s*")

USUAL = {header: column for column, groups in _GROUPS.items() for header in " ".join(groups).split()}


def plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header).casefold()


def usual_place(column: str, table: Table, taken: Collection[int], source: str) -> int | None:
    """Where the table has a column under another tool's header. Two for the text are a question."""
    keys = {place: plain(header) for place, header in enumerate(table.headers) if place not in taken}
    groups = list(_GROUPS.get(column, ()))
    if column == "image" and _PARTS & {*keys.values()}:
        return None
    if column == "annotator" and any(SCORE in (key, USUAL.get(key)) for key in map(plain, table.headers)):
        groups.append(_MODELS)
    ranked = [
        [place for header in group.split() for place, key in keys.items() if key == header]
        for group in groups
    ]
    if column == "text":
        return _label_among(ranked, table, source)
    if column == "image" and len(ranked[0] + ranked[1]) > 1:  # a path may be only the folder
        ranked[0] = sorted(ranked[0] + ranked[1], key=lambda place: -table.columns[place].n_unique())
    needs_every_row = column in ("image", "annotator")
    found = [place for group in ranked for place in group if table.columns[place].count()]
    whole = [place for place in found if not needs_every_row or not table.columns[place].null_count()]
    return next(iter(whole or found), None)


def _label_among(ranked: Sequence[Sequence[int]], table: Table, source: str) -> int | None:
    """Words win over the numbers of classes, which detectors write beside them."""
    worded = [[place for place in group if _has_words(table.columns[place])] for group in ranked]
    places = next(filter(None, (*worded, *ranked)), None)
    if places and len(places) > 1:
        first, second = (table.headers[place].strip() for place in sorted(places)[:2])
        raise InputError(
            f"{source}: the names could be under {first!r} or {second!r}. "
            "Say which with --column text=HEADER."
        )
    return places[0] if places else None


def _has_words(column: Column) -> bool:
    return not all(map(_NUMBER.fullmatch, column.sample))
