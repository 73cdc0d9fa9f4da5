"""What Label Studio, CVAT and Zooniverse write besides a named shape on one image."""

import csv
import io
import json

import pytest

from natvocab.formats import read_marks

SHORT = {"id": 1, "annotator": 1, "annotation_id": 1, "lead_time": 1.5, "created_at": "2027-01-02T10:00:00Z"}


def box(id, *labels, control="box", tag="image", kind="rectanglelabels", **more):
    value = {"x": 10, "y": 10, "width": 20, "height": 20, kind: list(labels)}
    value |= {"original_width": 200, "original_height": 100}
    return {"id": id, "from_name": control, "to_name": tag, "value": value} | more


def task(*result, data=None, **more):
    annotation = {"id": 1, "completed_by": 1, "result": result} | more
    return {"id": 1, "data": data or {"image": "a.jpg"}, "annotations": [annotation]}


def read(loaded, *columns):
    return sorted(loaded.marks.select(columns or ("image", "text")).rows())


@pytest.mark.parametrize(
    ("data", "tags"),
    [
        ({"left": "a.jpg", "right": "b.jpg"}, ("left", "right")),
        ({"image1": "a.jpg", "image2": "b.jpg"}, ("img-1", "img-2")),
        ({"image": "a.jpg", "image2": "b.jpg"}, ("img", "img2")),
        ({"before_url": "a.jpg", "after_url": "b.jpg"}, ("imageBefore", "imageAfter")),
    ],
)
def test_tags_that_are_named_like_their_values_find_their_images(load, data, tags):
    given = task(box("a", "dog", tag=tags[0]), box("b", "cat", tag=tags[1]), data=data)

    assert read(load([given])) == [("a.jpg", "dog"), ("b.jpg", "cat")]


@pytest.mark.parametrize("data", [{"left": "a.jpg", "right": "b.jpg"}, {"pages": ["a.jpg", "b.jpg"]}])
def test_other_tags_keep_their_shapes_apart_and_say_so(load, data):
    loaded = load([task(box("a", "dog", tag="img1"), box("b", "cat", tag="img2"), data=data)])

    assert read(loaded) == [("a.jpg or b.jpg#img1", "dog"), ("a.jpg or b.jpg#img2", "cat")]
    assert "only the project's configuration says" in " ".join(loaded.notes)


def test_the_configuration_in_a_webhook_decides(load):
    given = task(box("a", "dog", tag="img1"), box("b", "cat", tag="img2"), task=1)
    given["data"] = {"left": "a.jpg", "right": ["c.jpg", "b.jpg"]}
    tags = '<View><Image name="img1" value="$right[1]"/><Image name="img2" value="$left"/></View>'
    event = {"action": "ANNOTATION_CREATED", "annotation": given.pop("annotations")[0], "task": given}

    assert read(load([event | {"project": {"id": 1, "label_config": tags}}])) == [
        ("a.jpg", "cat"),
        ("b.jpg", "dog"),
    ]


@pytest.mark.parametrize(
    "data", [{"image": "a.jpg", "small": "b.jpg"}, {"photo_url": "a.jpg", "icon": "b.jpg"}]
)
def test_a_thumbnail_is_not_a_second_image(load, data):
    assert read(load([task(box("a", "dog", tag="img"), data=data)])) == [("a.jpg", "dog")]


@pytest.mark.parametrize("keys", [("left", "right"), ("image", "image2")])
def test_a_short_export_of_two_images_is_refused(refusal, keys):
    row = SHORT | {"box": [box("a", "dog")["value"]]}

    assert "Export as JSON" in refusal([row | dict(zip(keys, ("a.jpg", "b.jpg"), strict=True))])


@pytest.mark.parametrize(
    ("kind", "answer"), [("taxonomy", ["bird", "duck"]), ("choices", "duck"), ("labels", "duck")]
)
def test_any_control_of_a_region_can_be_the_text(load, kind, answer):
    entries = box("a", "animal"), box("a", answer, control="species", kind=kind)
    row = SHORT | {"image": "a.jpg"}

    for given in (task(*entries), row | {one["from_name"]: [one["value"]] for one in entries}):
        assert read(load([given], text_fields=["species"]), "text", "label") == [("duck", "animal")]
        assert read(loaded := load([given]), "text") == [("animal",)]
        assert "could also be 'species'" in " ".join(loaded.notes)


def test_a_rejected_annotation_is_no_vote_and_withdraws_its_earlier_self(load, save):
    def export(action, minute):
        given = task(box("a", "cat"), last_action=action, updated_at=f"2027-01-02T10:0{minute}:00Z")
        given["annotations"].append(
            {"id": 2, "completed_by": 2, "result": [box("b", "dog")], "last_action": "accepted"}
        )
        return save([given], f"{action}.json")

    loaded = read_marks([export("rejected", 2), export("submitted", 1)])

    assert read(loaded) == [("a.jpg", "dog")]
    assert "that a reviewer rejected: 1" in " ".join(loaded.notes)


def test_label_studios_predictions_are_each_models_work_on_request(load):
    given = task(box("a", "dog", score=0.4), box("a", "pug", control="name", kind="text"))
    given["predictions"] = [
        {"model_version": "yolo", "score": 0.1, "result": [box("old", "cow")]},
        {"model_version": "yolo", "score": 0.5, "result": [box("a", "dog", score=0.9), box("b", "cat")]},
        {"model_version": "1", "result": [box("a", "fox", score=0.2)]},
        7,
    ]

    assert read(load([given]), "annotator", "text") == [("1", "pug")]
    assert read(loaded := load([given], read_predictions=True), "annotator", "text", "score") == [
        ("1", "pug", None),
        ("model-1", "fox", "0.2"),
        ("yolo", "cat", "0.5"),
        ("yolo", "dog", "0.9"),
    ]
    assert "whose shapes the export lacks" in " ".join(loaded.notes)
    assert read(load([given], min_score=0.6), "text") == [("dog",), ("pug",)]


FIELDS = "".join(
    f"<attribute><name>{name}</name><input_type>text</input_type><default_value>?</default_value></attribute>"
    for name in ("name", "score")
)
LABELS = f"<labels><label><name>dog</name><attributes>{FIELDS}</attributes></label></labels>"


def test_cvats_detections_are_a_models_work_on_request(load):
    shapes = "".join(
        f'<points label="dog" source="{source}" points="{10 * place},5">'
        f'<attribute name="name">{name}</attribute><attribute name="score">{score}</attribute></points>'
        for place, (source, name, score) in enumerate(
            [("auto", "?", 0.7), ("auto", "pug", 0.8), ("semi-auto", "cur", 0.9)]
        )
    )
    document = f'<annotations><meta><task>{LABELS}</task></meta><image name="a.jpg" width="200" height="100">{shapes}</image></annotations>'  # noqa: E501

    assert read(load(document, "a.xml", read_predictions=True), "text", "annotator", "score") == [
        ("cur", "a", None),
        ("dog", "a (model)", "0.7"),
        ("pug", "a", None),
    ]


SIZE = "<original_size><width>1000</width><height>500</height></original_size>"


def track(first=0, about=""):
    corners = 'xtl="{}" ytl="100" xbr="300" ybr="200"'
    boxes = "".join(
        f'<box frame="{first + frame}" {corners.format(100 + 100 * frame)} outside="{int(frame == 2)}"/>'
        for frame in range(3)
    )
    return f'<track id="0" label="dog" {about}>{boxes}</track>'


@pytest.mark.parametrize(
    ("meta", "names"),
    [
        (f"<task>{SIZE}</task>", ["frame_000000", "frame_000001"]),
        (f"<job><id>3</id></job>{SIZE}", ["frame_000000", "frame_000001"]),
        (f"<task>{SIZE}<source>park.mp4</source></task>", ["park.mp4#0", "park.mp4#1"]),
    ],
)
def test_a_videos_tracks_are_read_by_frame(load, meta, names):
    loaded = load(f"<annotations><meta>{meta}</meta>{track()}</annotations>", "a.xml")

    assert read(loaded, "image", "text", "x", "y") == [
        (names[0], "dog", 0.2, 0.3),
        (names[1], "dog", 0.25, 0.3),
    ]


def test_a_projects_videos_each_count_their_frames_from_the_start(load):
    tasks = "".join(f"<task><id>{n}</id><size>3</size>{SIZE}<source>{n}.mp4</source></task>" for n in (1, 2))
    tracks = track(0, 'task_id="1"') + track(3, 'task_id="2"')

    loaded = load(
        f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{tracks}</annotations>", "a.xml"
    )

    assert sorted(loaded.marks["image"]) == ["1.mp4#0", "1.mp4#1", "2.mp4#0", "2.mp4#1"]


def test_tracks_on_nameless_images_ask_for_the_other_export(refusal):
    assert '"CVAT for images"' in refusal(
        f"<annotations><meta><task/></meta>{track()}</annotations>", "a.xml"
    )


def classification(details, more=()):
    mark = {"x": 100, "y": 100, "tool": 0, "tool_label": "Animal", "details": details}
    size = {"subject_dimensions": [{"naturalWidth": 1000, "naturalHeight": 500}]}
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["classification_id", "user_name", "metadata", "annotations", "subject_ids"])
    writer.writerow([1, "ann", json.dumps(size), json.dumps([{"task": "T0", "value": [mark]}, *more]), 7])
    return text.getvalue()


@pytest.mark.parametrize(
    "answer",
    [
        [{"value": "duck", "option": False}],
        [{"value": "duck", "option": True}],
        [{"value": "3a9b7c7d53d6f", "option": True, "label": "duck"}],
        [{"value": "bird", "option": False}, {"value": "duck", "option": False}, {"value": None}],
        {"selection": "duck", "option": True},
    ],
)
def test_a_zooniverse_dropdown_names_its_mark(load, answer):
    later = classification([{"task": "T0.0.0"}], [{"task": "T0.0.0", "markIndex": 0, "value": answer}])

    for table in (classification([{"value": answer}]), later):
        assert read(load(table, "a.csv"), "text", "label") == [("duck", "Animal")]


@pytest.mark.parametrize(
    "answer", [[{"value": "3a9b7c7d53d6f", "option": True}], {"selection": 2, "option": True}, 0, [1, 2]]
)
def test_an_answer_that_is_only_a_code_is_counted(load, answer):
    loaded = load(classification([{"value": answer}]), "a.csv")

    assert read(loaded, "text") == [("Animal",)] and "a number or a code: 1" in loaded.notes[-1]


def test_a_typed_name_stays_the_text_beside_a_dropdown(load):
    table = classification([{"value": [{"value": "duck"}]}, {"value": "mallard"}])

    assert read(load(table, "a.csv"), "text") == [("mallard",)]
    assert read(load(table, "a.csv", text_fields=["dropdown-1"]), "text") == [("duck",)]
