"""Formats as tools other than their makers' write them."""

import base64
import io
import json

import pytest
from PIL import Image

from natvocab.marks import BOX

A_BOX = (0.1, 0.2, 0.3, 0.4)


def coco(category="dog", **fields):
    annotation = {"image_id": 1, "category_id": 1, "bbox": [100, 100, 200, 100], **fields}
    images = [{"id": 1, "file_name": "a.jpg", "width": 1000, "height": 500}]
    return json.dumps(
        {"images": images, "categories": [{"id": 1, "name": category}], "annotations": [annotation]}
    )


def batch(header, answer):
    cell = json.dumps(answer).replace('"', '""')
    return f'HITId,WorkerId,Input.image_url,Answer.{header}\nH,W,a.jpg,"{cell}"\n'


def test_coco_with_its_attributes_beside_the_box(load, refusal):
    assert load(coco(rotation=90), "a.json").marks.select(BOX).rows() == [(0.15, 0.1, 0.25, 0.5)]
    for fields in ({"name": "puppy"}, {"extra": {"name": "puppy"}}):
        assert load(coco(**fields), "a.json", text_fields=["name"]).marks["text"].to_list() == ["puppy"]
    assert "--read-predictions" in refusal(coco(confidence=0.3), "a.json")
    assert load(coco(confidence=0.3), "a.json", read_predictions=True).marks["score"].to_list() == ["0.3"]


def test_a_coco_category_may_be_named_by_a_number(load):
    assert load(coco(category=7), "a.json").marks["text"].to_list() == ["7"]


def test_a_voc_object_with_several_boxes_loses_none(load):
    box = "<bndbox><xmin>{}</xmin><ymin>100</ymin><xmax>300</xmax><ymax>200</ymax></bndbox>".format
    size = "<size><width>1000</width><height>500</height></size>"

    read = load(
        f"<annotation>{size}<object><name>dog</name>{box(100)}{box(0)}</object></annotation>", "a.xml"
    )

    assert read.marks.select("text", "x_min").rows() == [("dog", 0.1), ("dog", 0.0)]


def test_old_labelme_has_its_size_only_in_the_embedded_picture(load):
    Image.new("L", (1000, 500)).save(picture := io.BytesIO(), "PNG")
    shapes = [{"label": "dog", "points": [[100, 100], [300, 100], [300, 200]]}]
    file = {
        "shapes": shapes,
        "imagePath": "a.png",
        "imageData": base64.b64encode(picture.getvalue()).decode(),
    }

    assert load(json.dumps(file), "a.json").marks.select(BOX).rows() == [A_BOX]


def test_mturks_answer_is_taken_out_of_its_form(load, refusal):
    assert load(batch("taskAnswers", [{"category": {"label": "dog"}}]), "a.csv").marks["text"].to_list() == [
        "dog"
    ]
    several = batch("taskAnswers", [{"tag": "dog", "remark": "nice"}])
    assert "'Answer.tag', 'Answer.remark'" in refusal(several, "a.csv")
    assert load(several, "a.csv", columns={"text": "Answer.tag"}).marks["text"].to_list() == ["dog"]


def test_a_box_of_an_mturk_form_is_not_taken_for_a_point(refusal):
    assert "has no marks" in refusal(
        batch("box", [{"x": 100, "y": 100, "w": 200, "h": 100, "label": "dog"}]), "a.csv"
    )


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.txt", "dog 100 100 300 200\n", "names with boxes"),
        ("a.jsonl", '{"file_name": "a.jpg", "objects": {"bbox": [[1, 2, 3, 4]]}}', "Hugging Face"),
    ],
)
def test_those_that_are_not_read_are_named(refusal, name, content, named):
    assert named in refusal(content, name)
