"""Time `relabel` against parsing and writing the same dataset with the usual library.

    python -m benchmarks.relabelling DATA SCRATCH_FOLDER [COPIES...]

The datasets are DATA/taco.json.gz, repeated, in each format. Times are processor seconds, the least of a few
rounds in one process, so the imports and the ontology are loaded already; the last line has what they cost.
"""

import csv
import gc
import gzip
import json
import resource
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import msgspec
import polars as pl

import natvocab

_CLASSES = ["bottle", "can", "cup", "bag", "carton", "lid", "wrapper", "straw", "cigarette", "paper"]
_ROUNDS = 3

Copy = Callable[[Path, Path], object]


def repeated(coco: dict[str, Any], copies: int) -> dict[str, Any]:
    step = max(image["id"] for image in coco["images"]) + 1
    images = [
        image | {"id": image["id"] + copy * step, "file_name": f"{image['id'] + copy * step}.jpg"}
        for copy in range(copies)
        for image in coco["images"]
    ]
    shifted = (
        one | {"image_id": one["image_id"] + copy * step}
        for copy in range(copies)
        for one in coco["annotations"]
    )
    return coco | {"images": images, "annotations": [one | {"id": n} for n, one in enumerate(shifted)]}


def datasets(coco: dict[str, Any], folder: Path) -> Iterator[tuple[str, Path, dict[str, Copy]]]:
    """Each format's name, its dataset, and the ways to parse and write it."""
    names = {one["id"]: one["name"] for one in coco["categories"]}
    boxes = [
        {key: value for key, value in one.items() if key != "segmentation"} for one in coco["annotations"]
    ]
    for name, annotations in (("COCO, masks", coco["annotations"]), ("COCO, boxes", boxes)):
        (path := folder / "coco.json").write_text(json.dumps(coco | {"annotations": annotations}))
        yield name, path, {"json": _json, "msgspec": _msgspec}

    on_image = defaultdict(list)
    for one in boxes:
        on_image[one["image_id"]].append(one)
    rows, voc, yolo = [], folder / "voc", folder / "yolo"
    voc.mkdir(), (yolo / "labels").mkdir(parents=True)
    for image in coco["images"]:
        objects, lines, sides = [], [], (image["width"], image["height"]) * 2
        for one in on_image[image["id"]]:
            left, top, width, height = one["bbox"]
            name, edges = names[one["category_id"]], (left, top, left + width, top + height)
            box = "".join(
                f"<{tag}>{edge:.0f}</{tag}>"
                for tag, edge in zip(("xmin", "ymin", "xmax", "ymax"), edges, strict=True)
            )
            objects.append(f"<object><name>{escape(name)}</name><bndbox>{box}</bndbox></object>\n")
            centred = [
                round(n / side, 6)
                for n, side in zip((left + width / 2, top + height / 2, width, height), sides, strict=True)
            ]
            lines.append(" ".join(map(str, [one["category_id"], *centred])) + "\n")
            rows.append((image["file_name"], "ann", name, *centred[:2]))
        start = f"<annotation><filename>{image['file_name']}</filename>\n"
        (voc / f"{image['id']}.xml").write_text(start + "".join(objects) + "</annotation>\n")
        (yolo / f"labels/{image['id']}.txt").write_text("".join(lines))
    (yolo / "data.yaml").write_text(f"train: images\nval: images\nnames: {json.dumps(names)}\n")
    yield "Pascal VOC", voc, {"ElementTree": _voc}
    yield "YOLO", yolo, {"split, join": _yolo}
    pl.DataFrame(rows, ["image", "annotator", "text", "x", "y"], orient="row").write_csv(
        path := folder / "marks.csv"
    )
    yield "CSV", path, {"csv": _csv, "Polars": lambda old, new: pl.read_csv(old).write_csv(new)}


def _json(old: Path, new: Path) -> None:
    new.write_text(json.dumps(json.loads(old.read_bytes())))


def _msgspec(old: Path, new: Path) -> None:
    new.write_bytes(msgspec.json.encode(msgspec.json.decode(old.read_bytes())))


def _voc(old: Path, new: Path) -> None:
    new.mkdir()
    for path in old.iterdir():
        ElementTree.parse(path).write(new / path.name)


def _yolo(old: Path, new: Path) -> None:
    new.mkdir()
    for path in (old / "labels").iterdir():
        rows = [line.split() for line in path.read_text().splitlines()]
        (new / path.name).write_text("".join(" ".join(row) + "\n" for row in rows))


def _csv(old: Path, new: Path) -> None:
    with old.open(newline="") as reading, new.open("w", newline="") as writing:
        csv.writer(writing).writerows(list(csv.reader(reading)))


def seconds(copy: Copy, old: Path, folder: Path) -> float:
    times = []
    for _ in range(_ROUNDS):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        gc.collect()
        started = time.process_time()
        copy(old, folder / old.name)
        times.append(time.process_time() - started)
    return min(times)


def main(data: str, scratch: str, *copies: str) -> None:
    gc.set_threshold(100_000)  # as the command does
    taco = Path(data, "taco.json.gz")
    coco = json.loads(gzip.decompress(taco.read_bytes()))
    print(f"{'format':14}{'annotations':>12}{'relabel':>9}  against")
    for count in map(int, copies or (1, 100)):
        shutil.rmtree(folder := Path(scratch, f"relabelling-{count}"), ignore_errors=True)
        folder.mkdir(parents=True)
        for name, path, baselines in datasets(repeated(coco, count), folder):
            ours = seconds(partial(natvocab.relabel, classes=_CLASSES), path, folder / "out")
            theirs = {library: seconds(copy, path, folder / "out") for library, copy in baselines.items()}
            against = ", ".join(f"{library} {one:.3f} ({ours / one:.1f}x)" for library, one in theirs.items())
            print(f"{name:14}{count * len(coco['annotations']):12,}{ours:9.2f}  {against}", flush=True)
    (listed := folder / "classes.txt").write_text("\n".join(_CLASSES))
    command = ["relabel", taco, "--classes", listed, "--out", folder / "taco.json"]
    subprocess.run([sys.executable, "-m", "natvocab", *command], check=True, capture_output=True)
    print(f"The whole command on {taco.name}: {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
