"""A folder of images, and perhaps a file of boxes, as tasks for annotators."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from natvocab.errors import InputError
from natvocab.submissions.addresses import composed
from natvocab.v1.tasks_pb2 import GivenBox, Task

if TYPE_CHECKING:
    from natvocab.rpc.client import Client

_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif")
_TASKS_A_REQUEST = 500


class Added(NamedTuple):
    new: int
    known: int
    unreadable: list[str]


def add_images(
    client: "Client", folder: Path | str, *,
    annotators: int | None = None, boxes: Path | str | None = None, prefix: str = "", moved: bool = False,
) -> Added:  # fmt: skip
    """Hand the images in and below a folder to annotators. A URL cannot be listed, so it is only granted."""
    from natvocab.vision.sources import is_url, local_path, without_secrets

    if is_url(source := str(folder)):
        if annotators or boxes or prefix or moved:
            raise InputError(
                "A URL cannot be listed, so it gives annotators no tasks.\nGive it with no options."
            )
        granted = str(local_path(source) or without_secrets(source))
        client.call("AddImages", folder=granted)
        return Added(0, 0, [])
    tasks, unreadable = _find_tasks(Path(folder), boxes, prefix)
    new, root = 0, str(Path(folder).resolve())
    for start in range(0, len(tasks), _TASKS_A_REQUEST):
        part = tasks[start : start + _TASKS_A_REQUEST]
        new += client.call(
            "AddImages", folder=root, tasks=part, annotators=annotators, moved=moved
        ).new_images
    return Added(new, len(tasks) - new, unreadable)


def _find_tasks(folder: Path, boxes: Path | str | None, prefix: str) -> tuple[list[Task], list[str]]:
    """The tasks, and the names of the files that are damaged or lead out of the folder."""
    import polars as pl

    from natvocab.formats import header_sizes

    root = folder.resolve()
    paths = {
        path.relative_to(root).as_posix(): path
        for path in sorted(root.rglob("*"))
        if path.suffix.lower() in _SUFFIXES
        and not any(part[0] == "." for part in path.relative_to(root).parts)
    }
    inside = {
        name: str(path)
        for name, path in paths.items()
        if name.isprintable() and name == name.strip() and path.resolve().is_relative_to(root)
    }
    widths, _ = header_sizes(pl.Series(list(inside.values()), dtype=pl.String))
    tasks = {
        composed(name): Task(image=composed(prefix + name), image_uri=uri)
        for (name, uri), width in zip(inside.items(), widths, strict=True)
        if width
    }
    if not tasks:
        raise InputError(
            f"{folder} has no images.\nGive a folder with files that end in {', '.join(_SUFFIXES)}."
        )
    if boxes:
        _add_boxes(tasks, boxes)
    unreadable = [name for name in paths if composed(name) not in tasks]
    return [task for task in tasks.values() if task.boxes or not boxes], unreadable


def _add_boxes(tasks: dict[str, Task], file: Path | str) -> None:
    import polars as pl

    from natvocab.formats import read_table
    from natvocab.marks import BOX

    table = read_table(file, required=("image", *BOX), optional=("object", "reference"))
    if table.is_empty():
        raise InputError(f"{file} has no boxes.\nAdd a row for each, or leave --boxes out.")
    for row in table.with_columns(pl.col(BOX).cast(pl.Float64, strict=False).fill_null(-1)).to_dicts():
        place = f"{file}, row {row['row']}"
        if (task := tasks.get(row["image"])) is None:
            raise InputError(
                f"{place}: the folder has no image {row['image']!r}.\nGive its path within the folder."
            )
        corners = {name: row[name] for name in BOX}
        box = GivenBox(
            object=row["object"] or f"b{len(task.boxes) + 1}", reference=row["reference"], **corners
        )
        if not fits(box):
            raise InputError(
                f"{place}: the corners must run from 0 to 1, each minimum below its maximum.\n"
                "If these are pixels, divide x by the image's width and y by its height."
            )
        if any(box.object == other.object for other in task.boxes):
            raise InputError(
                f"{place}: the image already has the object {box.object!r}.\nGive each box its own."
            )
        task.boxes.append(box)


def fits(box: GivenBox) -> bool:
    return 0 <= box.x_min < box.x_max <= 1 and 0 <= box.y_min < box.y_max <= 1
