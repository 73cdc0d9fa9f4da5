"""Seeded streams of submissions, edits and deletions, and the live data that they must end in."""

import random
import string
from collections.abc import Iterable, Iterator
from itertools import count, islice

import polars as pl

from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.common_pb2 import Mark, Submission

Write = Submission | Deletion

# What people might call each thing: synonyms, ambiguous words, slips, brands and non-answers.
THINGS = (
    ("mouse", "rodent", "rat", "Mice", "mousse"),
    ("mouse", "computer mouse", "logitech", "clicker"),
    ("keyboard", "keybord", "keys", "qwertz"),
    ("bat", "baseball bat", "club", "slugger"),
    ("bat", "animal", "flying fox", "idk"),
    ("dog", "puppy", "dogs", "doggo", "wuffel"),
    ("crane", "bird", "heron", "wuffel"),
    ("crane", "machine", "liebherr", ""),
    ("table", "desk", "wooden table", "tabel"),
    ("glasses", "glass", "cup or mug", "verre"),
    ("plant", "flower", "pot", "\N{POTTED PLANT}"),
)


def traffic(seed: int, *, images: int, annotators: int = 5, novelty: float = 0) -> Iterator[Write]:
    """Without end. Versions are distinct but out of order, so some writes are stale when they arrive.

    Some submissions have a platform's key and move between images. The others go by image and annotator.
    `novelty` is the share of marks with a string that nobody has typed before.
    """
    rng = random.Random(seed)
    for number in count(1):
        version = (number + rng.randrange(images * annotators)) * 10**7 + number
        image, annotator = f"image-{rng.randrange(images)}", f"annotator-{rng.randrange(annotators)}"
        key = f"task-{rng.randrange(images)}" if rng.random() < 0.2 else ""
        if rng.random() < 0.15:
            yield Deletion(key=key, version=version, image=image, annotator=annotator)
        else:
            marks = list(_marks(rng, image, ids=f"{key}-{number}" if key or rng.random() < 0.5 else ""))
            for mark in marks if novelty else ():
                if rng.random() < novelty:
                    mark.text = _novel(rng, mark.text)
            yield Submission(key=key, version=version, image=image, annotator=annotator, marks=marks)


def shared_out(writers: int, seed: int, *, images: int, novelty: float) -> list[Iterator[Write]]:
    """One stream dealt to several writers, who so race for the same submissions."""
    return [
        islice(traffic(seed, images=images, novelty=novelty), turn, None, writers) for turn in range(writers)
    ]


def live_marks(writes: Iterable[Write]) -> pl.DataFrame:
    """The table that `build` would be given: each submission's highest version, unless that deletes it."""
    by_version = sorted(writes, key=lambda write: write.version)
    latest = {write.key or (write.image, write.annotator): write for write in by_version}
    rows = [
        {"image": write.image, "annotator": write.annotator, "text": "", **mark.attributes}
        | {field.name: value for field, value in mark.ListFields() if field.name != "attributes"}
        for write in latest.values()
        if isinstance(write, Submission)
        for mark in write.marks
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _novel(rng: random.Random, text: str) -> str:
    word = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(6, 12)))
    return rng.choice([word, f"{word} {text}"])


def _marks(rng: random.Random, image: str, *, ids: str) -> Iterator[Mark]:
    scene = random.Random(image)
    has_boxes = scene.random() < 0.3
    for number, names in enumerate(scene.sample(THINGS, 5)):
        x, y = (scene.uniform(0.1, 0.8) + rng.gauss(0, 0.01) for _ in "xy")
        place = (
            {"x_min": x, "y_min": y, "x_max": x + 0.1, "y_max": y + 0.1} if has_boxes else {"x": x, "y": y}
        )
        if rng.random() < 0.7:
            attributes = {"device": rng.choice(["phone", "laptop"])} if rng.random() < 0.3 else {}
            yield Mark(id=ids and f"{ids}-{number}", text=rng.choice(names), attributes=attributes, **place)
