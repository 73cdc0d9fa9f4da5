"""Small exports whose ids and times are under a test's control."""

import json

from benchmarks.inputs.clicks import Click
from benchmarks.inputs.exports import label_studio_result


def at(minute):
    return f"2027-01-02T10:{minute:02}:00.000123Z"


def annotation(id, *names, by=1, created=None, updated=None, **more):
    """Made at the minute of its id, unless told otherwise."""
    clicks = (Click(id * 10 + place, "", 0, name, 100 + 100 * place, 100) for place, name in enumerate(names))
    created = created or id
    return {"id": id, "completed_by": by, "result": label_studio_result(clicks), "created_at": at(created),
            "updated_at": at(updated or created)} | more  # fmt: skip


def task(id, *annotations, updated=0):
    times = [at(updated), *(one["updated_at"] for one in annotations)]
    return {"id": id, "project": 1, "data": {"image": "a.jpg"}, "updated_at": max(times),
            "annotations": [one | {"task": id} for one in annotations]}  # fmt: skip


def short(given):
    """A task as JSON-MIN has it."""
    return [
        {"image": "a.jpg", "id": given["id"], "annotator": one["completed_by"], "annotation_id": one["id"],
         "created_at": one["created_at"], "updated_at": one["updated_at"], "lead_time": 1,
         "point": [entry["value"] for entry in one["result"][::2]],
         "name": [entry["value"]["text"][0] for entry in one["result"][1::2]]}
        for one in given["annotations"]
    ]  # fmt: skip


def cvat_export(*frames, job=1, created=1, dumped=1, kind="task", assignee=""):
    """A point for each text of each frame, in an export of a task with one job, or of that job."""
    segment = f"<segments><segment><id>{job}</id><start>0</start><stop>9</stop></segment></segments>"
    time = f"2027-01-02 11:{created:02}:00.000123+01:00"
    about = f"<id>{job if kind == 'job' else 99}</id><created>{time}</created>"
    images = "".join(
        f'<image id="{frame}" name="{frame}.png" width="200" height="100">'
        + "".join(f'<points label="{text}" points="{20 + 40 * n},50"/>' for n, text in enumerate(texts))
        + "</image>"
        for frame, texts in enumerate(frames)
    )
    meta = f"<{kind}>{about}{segment}<assignee>{assignee}</assignee></{kind}><dumped>{at(dumped)}</dumped>"
    return f"<annotations><meta>{meta}</meta>{images}</annotations>"


def classifications(*given, workflow=""):
    """Zooniverse's CSV of subject 5, from each classification's id, user and text."""
    size = {"subject_dimensions": [{"naturalWidth": 200, "naturalHeight": 100}]}
    header = "classification_id user_name user_id created_at metadata annotations subject_ids workflow_id"
    lines = [header.replace(" ", "\t")]
    for id, user, text in given:
        marks = [{"task": "T0", "value": [{"tool": 0, "x": 50, "y": 25, "details": [{"value": text}]}]}]
        name, time = f"user-{user}" if user else "not-logged-in-1f", f"2027-01-02 10:00:{id:02} UTC"
        lines.append(
            "\t".join(
                map(str, [id, name, user or "", time, json.dumps(size), json.dumps(marks), 5, workflow])
            )
        )
    return "\n".join(lines)


def caesar(id, user, text):
    marks = [{"task": "T0", "value": [{"tool": 0, "x": 50, "y": 25, "details": [{"value": text}]}]}]
    return {"id": id, "subject_id": 5, "user_id": user, "created_at": f"2027-01-02T10:00:{id:02}.250Z",
            "metadata": {"subject_dimensions": [{"naturalWidth": 200, "naturalHeight": 100}]},
            "annotations": marks}  # fmt: skip
