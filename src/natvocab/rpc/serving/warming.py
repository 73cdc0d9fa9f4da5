"""Getting compiled code and indexes ready before a service says that it is healthy."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from natvocab.settings import Method
from natvocab.v1 import common_pb2 as pb

# Clicks and boxes, with a word that is ambiguous, one that is misspelt, one that is unknown, and an idiom.
TEXTS = ("mouse", "rodent", "black mouze", "qwxzzy", "blue jeans")
SAMPLE = [
    pb.Submission(image=image, annotator=text, marks=[mark])
    for text in TEXTS
    for image, mark in (
        ("clicks", pb.Mark(text=text, x=0.5, y=0.5)),
        ("boxes", pb.Mark(text=text, x_min=0.1, y_min=0.1, x_max=0.4, y_max=0.4)),
    )
]
RECIPES = [pb.Recipe(settings=pb.Settings(method=method)) for method in get_args(Method)]


@contextmanager
def one_process_at_a_time() -> Iterator[None]:
    """So that on a first run each kernel is compiled once, and the others load it from Numba's cache."""
    with Path(__file__).open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
