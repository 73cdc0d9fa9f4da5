"""What a frame is called, and the key that its work has in every export and in the API."""

import re

from natvocab.submissions.versions import CVAT, MERGE


def keys_of_task(created: int) -> str:
    """Every server counts jobs from 1, so the time at which the task was created tells them apart."""
    return f"{CVAT}{created}/"


def identity(created: int, job: object, frame: str, *, is_merge: bool = False) -> str | None:
    return f"{keys_of_task(created)}{MERGE * is_merge}{job}/{frame}" if created else None


def video_frame(number: int) -> str:
    """As exports name it. `number` counts all the video's frames, also those that a task skips."""
    return f"frame_{number:06d}"


def number_in(text: str) -> int:
    found = re.search(r"\d{1,18}", text)
    return int(found[0]) if found else 0


def stem_of(name: str) -> tuple[str, str]:
    """The name up to its last dot, and the rest."""
    stem, dot, extension = name.rpartition(".")
    return (stem, dot + extension) if dot else (name, "")
