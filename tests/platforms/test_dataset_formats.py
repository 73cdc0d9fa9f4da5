"""What each format of training sets and crowds says, in its several spellings."""

import csv
import io
import json
import math

import polars as pl
import pytest

from natvocab.formats import ReadOptions, read_marks

DOG = ("dog", 0.1, 0.2, 0.3, 0.4)  # on an image of 1000 by 500
TURNED = ("dog", 0.45, 0.1, 0.55, 0.9)
SIZE = {"width": 1000, "height": 500}
BOX = {"left": 100, "top": 100, "width": 200, "height": 100}


def boxes(loaded):
    return loaded.marks.select("text", pl.col("x_min", "y_min", "x_max", "y_max").round(6)).rows()


def told(loaded):
    return " ".join(loaded.notes)


def coco(*annotations):
    return {
        "images": [{"id": 1, "file_name": "a.jpg", **SIZE}],
        "categories": [{"id": 1, "name": "dog"}],
        "annotations": [{"image_id": 1, "category_id": 1, **one} for one in annotations],
    }


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"bbox": [0.1, 0.2, 0.2, 0.2]}, DOG),
        ({"segmentation": [[0.1, 0.2, 0.3, 0.2, 0.3, 0.4]]}, DOG),
        ({"bbox": [0, 0, 0, 0], "segmentation": [[100, 100, 300, 100, 300, 200]]}, DOG),
        ({"bbox": [-1, -1, -1, -1], "segmentation": [100, 100, 300, 100, 300, 200]}, DOG),
        ({"bbox": [], "segmentation": {"size": [500, 1000], "counts": [50100, 1, 99598, 1, 350300]}}, DOG),
        ({"bbox": [0, 0, 0, 0], "keypoints": [100, 100, 2, 0, 0, 0, 300, 200, 1]}, DOG),
        ({"bbox": [300, 200, 400, 100], "attributes": {"rotation": 90, "occluded": False}}, TURNED),
        ({"bbox": [300, 200, 400, 100], "attributes": [{"name": "rotation", "value": "-270"}]}, TURNED),
        ({"bbox": [100, 100, 200, 100], "attributes": {"rotation": "upright"}}, DOG),
        ({"bbox": [150, 50, 100, 200], "attributes": {"rotation": 90},
          "segmentation": [[100, 100, 300, 100, 300, 200, 100, 200]]}, DOG),
        ({"segments_info": [{"id": 3, "category_id": "1", "bbox": [100, 100, 200, 100]}]}, DOG),
        ({"bbox": [100, 100, 200, 100], "score": 1.0}, DOG),
    ],
)  # fmt: skip
def test_a_coco_annotation_is_where_its_tool_meant(load, given, expected):
    assert boxes(load(coco(given))) == [expected]


def test_cocos_units_can_be_said_and_a_mixture_is_a_question(load, refusal):
    mixed = coco({"bbox": [0.5, 0.5, 1, 1]}, {"bbox": [100, 100, 200, 100]})

    assert "--units pixels or --units fractions" in refusal(mixed)
    assert boxes(load(mixed, units="pixels")) == [("dog", 0.0005, 0.001, 0.0015, 0.003), DOG]


def test_a_coco_box_of_no_size_is_a_point_and_one_of_zeros_is_nothing(load):
    loaded = load(coco({"bbox": [200, 150, 0, 0]}, {"bbox": [0, 0, 0, 0], "segmentation": [[]]}))

    assert loaded.marks["x", "y", "x_min"].rows() == [(0.2, 0.3, None)]
    assert "without a point, box or outline: 1" in told(loaded)


@pytest.mark.parametrize(
    "typed",
    [
        {"attributes": {"breed": "pug"}},
        {"attributes": {"breed": ["pug", "mops"]}},
        {"attributes": [{"name": "breed", "value": "pug"}]},
        {"metadata": {"breed": "pug"}},
    ],
)
def test_a_coco_attribute_is_offered_as_the_text(load, typed):
    document = coco({"bbox": [100, 100, 200, 100], **typed})

    assert boxes(plain := load(document)) == [DOG] and "could also be 'breed'" in told(plain)
    assert load(document, text_fields=["breed"]).marks["text", "label"].rows() == [("pug", "dog")]


def test_a_models_coco_boxes_are_an_annotator_of_their_own(load):
    document = coco(*({"bbox": [100, 100, 200, 100], "score": score} for score in (None, 0.9, 0.1)))

    marks = load(document, min_score=0.5).marks

    assert marks["annotator", "score"].rows() == [("export", None), ("export (model)", "0.9")]


def test_a_list_of_coco_results_takes_its_names_from_the_dataset_beside_it(save, load, refusal):
    results = coco({"bbox": [100, 100, 200, 100], "score": 1.0})["annotations"]
    assert "Put the COCO file that names them beside it" in refusal(results, "owl.json")

    save(coco(), "instances.json")
    save(coco() | {"images": []}, "another.json")
    assert "pass --read-predictions" in refusal(results, "owl.json")
    marks = load(results, "owl.json", read_predictions=True).marks
    assert marks["image", "annotator", "text", "x"].rows() == [("a.jpg", "owl (model)", "dog", 0.2)]

    save(coco() | {"categories": [{"id": 1, "name": "cat"}]}, "rival.json")
    assert "give those different names" in refusal(results, "owl.json", read_predictions=True)


def tags(**values):
    return "".join(f"<{name}>{value}</{name}>" for name, value in values.items())


def voc(inside, size=SIZE):
    drawn = f"<object><name> dog </name>{inside}</object>"
    return tags(annotation=tags(filename="a.jpg", size=tags(**size)) + drawn)


BNDBOX = tags(bndbox=tags(ymax=200, xmin=100.0, xmax=300, ymin=100))


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        (tags(part=tags(name="head", bndbox=tags(xmin=1, ymin=1, xmax=9, ymax=9))) + BNDBOX, DOG),
        (tags(bndbox=tags(xmin="0,1", ymin="0,2", xmax="0,3", ymax="0,4")), DOG),
        (tags(polygon=tags(x1=100, y1=100, x2=300, y2=100, x3=300, y3=200)), DOG),
        (tags(robndbox=tags(cx=500, cy=250, w=400, h=100, angle=math.pi / 2)), TURNED),
        (tags(bndbox=tags(xmin=300, ymin=200, xmax=700, ymax=300),
              attributes=tags(attribute=tags(name="rotation", value="90.0"))), TURNED),
    ],
)  # fmt: skip
def test_a_voc_object_is_where_its_tool_meant(load, inside, expected):
    assert boxes(load(voc(inside), "a.xml")) == [expected]


def test_a_voc_image_of_size_zero_takes_the_size_that_is_given(load):
    assert boxes(load(voc(BNDBOX, {"width": 0, "height": 0}), "a.xml", image_size=(1000, 500))) == [DOG]


@pytest.mark.parametrize(
    ("line", "score"),
    [
        ("1 0.2 0.3 0.2 0.2", None),
        ("\ufeff1.0\t.2\t3e-1\t0.2\t0.2 \r\n\r\n", None),
        ("1 0,2 0,3 0,2 0,2", None),
        ("1,0.2,0.3,0.2,0.2", None),
        ("1 0.2 0.3 0.2 0.2 7", None),
        ("1 0.2 0.3 0.2 0.2 0.75", "0.75"),
        ("1 0.2 0.3 0.2 0.2 0.75 1", "0.75"),
        ("1 0.1 0.2 0.3 0.2 0.3 0.4", None),
        ("1 0.2 0.2 0.3 0.3 0.2 0.4 0.1 0.3", None),
        ("1 0.2 0.2 0.3 0.3 0.2 0.4 0.1 0.3 0.75", "0.75"),
        ("1 0.2 0.2 0.3 0.3 0.2 0.4 0.1 0.3 0.75 12", "0.75"),
        ("1 0.2 0.3 0.2 0.2 0.15 0.25 2 0 0 0", None),
    ],
)
def test_a_yolo_line_is_a_box_a_polygon_or_a_pose_and_may_have_a_confidence(save, load, line, score):
    save("cat\ndog\n", "classes.txt")

    loaded = load(line, "a.txt", read_predictions=True)

    assert boxes(loaded) == [DOG]
    assert loaded.marks.to_dicts()[0].get("score") == score


def test_yolo_keypoints_without_visibility_are_known_by_the_yaml(save, load):
    save("names: {0: dog}\nkpt_shape: [2, 2]\n", "data.yaml")

    assert boxes(load("0 0.2 0.3 0.2 0.2 0.9 0.9 0.8 0.8", "labels/a.txt")) == [DOG]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 200 150 200 100", "not fractions of the image"),
        ("5 0.2 0.3 0.2 0.2", "'5' is not the number of a name"),
        ("0 0.2 0.3", "too short"),
        ("0 0.2 left 0.2 0.2", "not a number"),
        ("0 0.2 0.3 0.2 0.2 1.57", "no confidence"),
    ],
)
def test_a_bad_yolo_line_is_named_and_can_be_skipped(save, load, refusal, line, cause):
    save("dog", "obj.names")
    text = f"0 0.2 0.3 0.2 0.2\n{line}\n"

    assert "a.txt, row 2" in (message := refusal(text, "a.txt")) and cause in message
    assert boxes(load(text, "a.txt", skip_bad=True)) == [DOG]


def labelme(*shapes):
    listed = [{"label": "dog", **one} for one in shapes]
    return {"shapes": listed, "imagePath": "..\\photos\\a.jpg", "imageWidth": 1000, "imageHeight": 500}


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([{"shape_type": "rectangle", "points": [[300, 200], [100, 100]]}], [DOG]),
        ([{"points": [[100, 100], [300, 100], [200, 200]]}], [DOG]),
        ([{"shape_type": "circle", "points": [[500, 250], [530, 290]]}], [("dog", 0.45, 0.4, 0.55, 0.6)]),
        ([{"shape_type": "point", "points": [[200, 150]]}], [("dog", None, None, None, None)]),
        ([{"group_id": 0, "points": [[100, 100], [110, 110]]},
          {"group_id": 0, "points": [[290, 190], [300, 200]]}], [DOG]),
        ([{"group_id": at, "points": [[100, 100], [300, 200]]} for at in (1, 2)], [DOG, DOG]),
    ],
)  # fmt: skip
def test_a_labelme_shape_becomes_the_box_around_its_pieces(load, shapes, expected):
    loaded = load(labelme(*shapes))

    assert boxes(loaded) == expected and set(loaded.marks["image"]) == {"a.jpg"}


@pytest.mark.parametrize(("image", "shapes"), [("image", "annotations"), ("imagefilename", "annotation")])
def test_createml_gives_centres(load, image, shapes):
    dog = {"label": "dog", "coordinates": {"x": 200, "y": 150, "width": 200, "height": 100}}

    loaded = load([{image: "b.jpg", shapes: []}, {image: "a.jpg", shapes: [dog]}], image_size=(1000, 500))

    assert boxes(loaded) == [DOG] and loaded.headers["empty"].count() == 1


def batch(*rows):
    """As MTurk writes it: every cell in quotes, and none under its last two headers."""
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    usual = {"HITId": "H", "AssignmentId": "A1", "WorkerId": "W1", "AssignmentStatus": "Submitted"}
    writer.writerow([*(usual | rows[0]), "Approve", "Reject"])
    for row in rows:
        writer.writerow(one if isinstance(one, str) else json.dumps(one) for one in (usual | row).values())
    return file.getvalue()


PHOTO = {"Input.hint": "pets", "Input.photo": "https://example.com/a.jpg?X-Amz-Signature=secret"}
SIZED = PHOTO | {f"Answer.r.inputImageProperties.{side}": value for side, value in SIZE.items()}
LABELLED = [{"label": "dog", **BOX}]
POLYGON = [{"label": "dog", "vertices": [{"x": 100, "y": 100}, {"x": 300, "y": 100}, {"x": 300, "y": 200}]}]
ANSWER = {"r": {"boundingBoxes": LABELLED, "inputImageProperties": SIZE}}


@pytest.mark.parametrize(
    "row",
    [
        SIZED | {"Answer.r.boundingBoxes": LABELLED},
        SIZED | {"Answer.r.polygons": POLYGON},
        SIZED | {"Answer.r.keypoints": [{"label": "dog", "x": 200, "y": 150}]},
        SIZED | {"Answer.annotation_data": LABELLED},
        PHOTO | {"Answer.taskAnswers": [ANSWER]},
    ],
)
def test_an_mturk_batch_gives_each_workers_shapes(load, row):
    marks = load(batch(row), "batch.csv").marks

    assert marks["image", "annotator", "text", "x", "y"].rows() == [
        ("https://example.com/a.jpg", "W1", "dog", 0.2, 0.3)
    ]


def test_a_rejection_withdraws_an_assignment_whatever_the_order_of_downloads(save):
    first = SIZED | {"Answer.r.boundingBoxes": LABELLED}
    second = first | {"AssignmentId": "A2", "WorkerId": "W2"}
    early = save(batch(first, second), "early.csv")
    late = save(batch(first, second | {"AssignmentStatus": "Rejected"}), "late.csv")

    for paths in ([late], [early, late], [late, early]):
        loaded = read_marks(paths)
        assert loaded.marks["annotator"].to_list() == ["W1"] and "rejected assignments: 1" in told(loaded)


def test_an_mturk_batch_with_two_images_asks_which(load, refusal):
    text = batch(SIZED | {"Input.example": "b.jpg", "Answer.r.boundingBoxes": LABELLED})

    assert "--column image=HEADER" in refusal(text, "batch.csv")
    assert load(text, "batch.csv", columns={"image": "Input.example"}).marks["image"].to_list() == ["b.jpg"]


def test_mturk_answers_without_shapes_are_names_for_the_image(load):
    rows = (
        {"Input.image_url": "a.jpg", "Answer.name": name, "AssignmentStatus": status}
        for name, status in (("dog", "Approved"), ("asdf", "Rejected"))
    )

    assert load(batch(*rows), "b.csv").marks["image", "annotator", "text"].rows() == [("a.jpg", "W1", "dog")]


def job(name, label="dog", **about):
    return {
        name: {"image_size": [SIZE], "annotations": [{"class_id": 3, **BOX}]},
        f"{name}-metadata": {"class-map": {"3": label}, "objects": [{"confidence": 0.4}], **about},
    }


def manifest(*lines):
    return "".join(
        json.dumps({"source-ref": f"s3://b/{at}.jpg", **one}) + "\n" for at, one in enumerate(lines)
    )


def test_a_manifest_gives_the_latest_boxes_that_people_drew(load):
    text = manifest(
        job("fix", **{"adjustment-status": "adjusted", "creation-date": "2027-01-02"})
        | job("first", "cat", **{"creation-date": "2027-01-01"}),
        job("first", "cow", **{"human-annotated": "no"}),
        {"first-metadata": {"failure-reason": "ClientError"}},
        {},
    )

    assert boxes(loaded := load(text, "output.manifest")) == [DOG]
    for count in ("adjusted: 1", "model predictions: 1", "labelling failed: 1", "labelled yet: 1"):
        assert count in told(loaded)
    marks = load(text, "output.manifest", read_predictions=True).marks
    assert sorted(marks["text", "score"].rows()) == [("cow", "0.4"), ("dog", None)]


def test_a_custom_job_gives_each_workers_answers(load):
    answers = [{"workerId": "w1", "annotationData": {"content": json.dumps(ANSWER)}}]
    text = manifest({"job": {"annotationsFromAllWorkers": answers}, "job-metadata": {}})

    assert load(text, "output.manifest").marks["annotator", "text", "x"].rows() == [("w1", "dog", 0.2)]


def test_a_jobs_folder_gives_the_workers_responses_in_place_of_their_merger(save, tmp_path):
    save(manifest(job("job", "cow"), job("job", "cat")), "job/manifests/output/output.manifest")
    answers = [{"workerId": worker, "answerContent": ANSWER} for worker in ("w1", "w2")]
    save({"answers": answers}, "job/annotations/worker-response/iteration-1/1/2027-01-02.json")

    marks = read_marks([tmp_path / "job"], ReadOptions()).marks

    assert sorted(marks["image", "annotator", "text"].rows()) == [
        ("s3://b/0.jpg", "job", "cow"),
        ("s3://b/1.jpg", "w1", "dog"),
        ("s3://b/1.jpg", "w2", "dog"),
    ]
