"""Objects as a YOLO dataset: data.yaml, a label file an image, lists to train and validate on, and links."""

import json
import os
import sys
import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from natvocab.formats.files.pictures import PICTURES
from natvocab.formats.writers.folder import Files
from natvocab.formats.writers.instances import Instances, distinct
from natvocab.marks import BOX
from natvocab.progress import report

CAN_LINK = sys.platform != "win32"
# What an earlier conversion may have written.
YOLO_FILES = ("labels/*", "images/*", "image-files.csv")

_VALIDATED = 10  # one image in this many
_MOST_UNUSED = 10_000


class Numbering(NamedTuple):
    """YOLO's `names`, and for each class its number, which is its place among them."""

    names: list[str]
    numbers: list[int]
    notes: list[str]


def yolo_numbers(classes: pl.DataFrame, *, are_lasting: bool) -> Numbering:
    """YOLO counts from 0 without gaps. Numbers that `are_lasting`, as a release's, have their gaps filled."""
    names, given = classes["name"].to_list(), classes["number"].to_list()
    first = 0 if 0 in given else 1
    unused = max(given, default=0) + 1 - first - len(given)
    if unused > (_MOST_UNUSED if are_lasting else 0):
        note = "The list's numbers have gaps, and YOLO's cannot. Its classes are numbered in order, from 0."
        return Numbering(names, list(range(len(names))), [note])
    numbers = [number - first for number in given]
    named = dict(zip(numbers, names, strict=True))
    notes = [f"YOLO's numbers can have no gaps, so {unused:,} of its names are 'unused N'."] * bool(unused)
    return Numbering([named.get(at, f"unused {at}") for at in range(len(names) + unused)], numbers, notes)


def names_entry(names: Sequence[str]) -> str:
    return "names:" + "".join(f"\n  {number}: {_quoted(name)}" for number, name in enumerate(names))


def _quoted(text: str) -> str:
    """JSON's strings are YAML's, but YAML takes no pairs of surrogates, and fewer characters as they are."""
    spelled = json.dumps(text, ensure_ascii=False)
    return "".join(one if one.isprintable() else f"\\U{ord(one):08x}" for one in spelled)


def _labels(instances: Instances, numbers: Sequence[int]) -> list[str | Callable[[], str]]:
    """The content of each image's label file. Read in order, they hold one part in memory."""
    left, top, right, bottom = map(pl.col, BOX)
    sides = ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
    line = pl.concat_str(
        pl.lit(pl.Series(numbers, dtype=pl.Int64)).gather("place"),
        *(side.cast(pl.Decimal(7, 6)) for side in sides),
        separator=" ",
    )

    @lru_cache(1)
    def of_part(index: int) -> dict[str, str]:
        if len(instances.tables) > 1:
            report(index / len(instances.tables))
        lines = instances.tables[index].filter(~pl.col("is_crowd")).select("image", line=line + "\n")
        return dict(lines.group_by("image").agg(pl.col("line").str.join("")).iter_rows())

    def of_image(index: int, image: str) -> str:
        return of_part(index).get(image, "")

    places = {
        image: index
        for index in range(len(instances.tables))
        for image in instances.tables.read(index, ["image"]).to_series().unique()
    }
    return [partial(of_image, places[one], one) if one in places else "" for one in instances.images["image"]]


def as_yolo(instances: Instances, numbering: Numbering, folder: Path | None) -> tuple[Files, list[str]]:
    """The files, and what the user must know to train on them.

    Without a `folder` that they are written in, no image is looked for or linked.
    """
    table = instances.images
    names = _image_names(table["file_name"].to_list(), table["image_uri"].to_list())
    files: Files = {
        f"labels/{name.rpartition('.')[0]}.txt": label
        for name, label in zip(names, _labels(instances, numbering.numbers), strict=True)
    }

    # By its name, an image stays on its side as the dataset grows.
    hashes = [zlib.crc32(name.encode()) % _VALIDATED for name in names]
    least = min(hashes)
    validated = [name for name, one in zip(names, hashes, strict=True) if one == least]
    trained = sorted(set(names) - set(validated)) or validated
    # Trainers resolve a folder that is a link, and would look for labels beside its target; not so in a list.
    for split, chosen in (("train", trained), ("val", validated)):
        files[f"{split}.txt"] = "".join(f"./images/{name}\n" for name in chosen)
    files["data.yaml"] = (
        f"train: train.txt\nval: val.txt\nnc: {len(numbering.names)}\n{names_entry(numbering.names)}\n"
    )

    notes = list(numbering.notes)
    if folder is None:
        notes.append(f"YOLO needs the images in images/ beside data.yaml, such as images/{names[0]}.")
    else:
        links, advice = _image_links(names, table["image_uri"].to_list(), folder)
        files, notes = files | links, notes + advice
    if names != table["image"].to_list():
        files["image-files.csv"] = pl.DataFrame(
            {"image": table["image"], "file": [f"images/{one}" for one in names]}
        )
        notes.append(f"Some images have other names in YOLO; see {Path(folder or '', 'image-files.csv')}.")
    return files, notes


def _image_links(names: Sequence[str], uris: Sequence[str | None], folder: Path) -> tuple[Files, list[str]]:
    """A link to each image that the folder lacks and that is a local file, and a note on the others."""
    links: Files = {}
    notes, lacking = [], []
    is_users = (folder / "images").is_symlink() or not CAN_LINK
    for name, uri in zip(names, uris, strict=True):
        place = folder / "images" / name
        if _is_file(place) and (is_users or not place.is_symlink()):
            continue
        if not is_users and uri and uri.lower().endswith(PICTURES) and _is_file(uri):
            links[f"images/{name}"] = Path(uri).resolve()
        else:
            lacking.append(name)
    if lacking:
        notes.append(
            f"YOLO needs the images in {folder / 'images'}, and {len(lacking):,} of {len(names):,} are not "
            f"there, such as {lacking[0]}. Copy them in, or make that a link to their folder."
        )
    return links, notes


def _is_file(path: str | Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  (Path.is_file raises for a name that is too long)


def _image_names(file_names: Sequence[str], uris: Sequence[str | None]) -> list[str]:
    """Paths under images/ that each lead to a label file of their own, in any file system.

    A trainer takes an image's path, changes its last `images` to `labels`, and its extension to `.txt`.
    """
    wanted = []
    for name, uri in zip(file_names, uris, strict=True):
        *folders, file = name.removeprefix("images/").split("/")
        folders = [
            one + "_" * (one == "images" or one.lower().endswith((".txt", *PICTURES))) for one in folders
        ]
        if not file.lower().endswith(PICTURES):
            file += next((one for one in PICTURES if (uri or "").lower().endswith(one)), ".jpg")
        wanted.append("/".join([*folders, file]))
    return distinct(wanted, lambda name: name.rpartition(".")[0])
