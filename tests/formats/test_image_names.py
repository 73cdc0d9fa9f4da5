import json
import unicodedata

import pytest
from PIL import Image

import natvocab
from natvocab.formats import ReadOptions, read_marks

NFC, NFD = (unicodedata.normalize(form, "café 한.jpg") for form in ("NFC", "NFD"))


def coco(*names):
    return json.dumps(
        {
            "images": [{"id": at, "file_name": one, "width": 9, "height": 9} for at, one in enumerate(names)],
            "categories": [{"id": 1, "name": "dog"}],
            "annotations": [
                {"image_id": at, "category_id": 1, "bbox": [1, 1, 4, 4]} for at in range(len(names))
            ],
        }
    )


def test_two_spellings_of_an_accent_are_one_image_in_tables_exports_and_overrides(save):
    table = save(f"image,annotator,text\n{NFC},ann,dog\n{NFD},bob,dog\n")
    overrides = save(f"text,image,entity\ndog,{NFD},n02121620\n", "overrides.csv")

    points = natvocab.build([table, save(coco(NFD), "coco.json")], overrides=overrides).points

    assert points.select("image", "name").rows() == [(NFC, "cat")] * 3


def test_a_converted_dataset_names_the_file_as_the_disk_does(save, tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / NFD)

    natvocab.convert(natvocab.build(save(coco(NFD), "coco.json")), "coco", tmp_path / "out")

    (written,) = (tmp_path / "out").glob("*.json")
    assert json.loads(written.read_bytes())["images"][0]["file_name"] == NFD


@pytest.mark.parametrize(
    ("exported", "plain", "images"),
    [
        (["images/9f3c01ab-park.jpg"], "park.jpg", ["park.jpg"]),
        (["images\\2\\9f3c01ab__park.jpg", "12345678-yard.jpg"], "x/park.jpg", ["park.jpg", "yard.jpg"]),
        (["12345678-park.jpg"], "park.jpg", ["park.jpg"]),
        (["20240501-park.jpg"], "20240502-park.jpg", ["20240501-park.jpg", "20240502-park.jpg"]),
        (["9f3c01ab-a.jpg", "0000aaaa-a.jpg"], "a.jpg", ["0000aaaa-a.jpg", "9f3c01ab-a.jpg", "a.jpg"]),
        (["9f3c01ab-1234-4abc-9def-0.jpg"], "a.jpg", ["9f3c01ab-1234-4abc-9def-0.jpg", "a.jpg"]),
    ],
)
def test_file_names_match_without_label_studios_prefix(save, exported, plain, images):
    sources = [save(coco(*exported), "result.json"), save(f"image,text\n{plain},dog")]

    read = read_marks(sources, ReadOptions(match_file_names=True))

    assert read.marks["image"].unique().sort().to_list() == images


def test_an_export_given_twice_shares_its_images_and_annotators(save):
    point = {"id": "a", "type": "keypointlabels", "value": {"x": 5, "y": 5, "keypointlabels": ["dog"]}}
    annotation = {"id": 4, "completed_by": 2, "created_at": "2025-03-01T00:00:00Z", "result": [point]}
    export = json.dumps([{"id": 3, "data": {"image": "b.png"}, "annotations": [annotation]}])

    read = read_marks([save(export, "may.json"), save(export, "june.json")])

    assert len(read.marks) == 1
    assert "The inputs share 1 image ('b.png') and 1 annotator ('2')." in read.notes
