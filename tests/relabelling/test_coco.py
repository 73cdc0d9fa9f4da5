import gzip
import json
from pathlib import Path

import pytest
from pycocotools.coco import COCO

import natvocab

TACO = Path(__file__).parents[3] / "shared/data/taco.json.gz"
POSE = {"keypoints": ["head", "foot"], "skeleton": [[1, 2]]}
BEFORE = """{
  "info": {"note": "caf\\u00e9", "scale": 1.50},
  "annotations": [
    {"id": 90, "image_id": 7, "category_id": 11, "bbox": [1.0, 2e0, 3.10, 4], "segmentation": [[1,2,4,2,4,6]]},
    {"id": 91, "image_id": 7, "category_id": 13, "bbox": [0, 0, 1, 1]},
    {"extra": {"category_id": 5}, "id": 92, "image_id": "7", "category_id" : "12", "keypoints": [1,1,2,3,3,2]},
    {"id": 93, "image_id": 7, "category_id": 14, "iscrowd": 1, "segmentation": {"counts": [0, 100], "size": [10, 10]}}
  ],
  "images": [{"id": 7, "file_name": "a.jpg", "width": 10, "height": 10}, {"id": 8, "file_name": "empty.jpg"}],
  "categories": [
    {"id": 11, "name": "poodle", "supercategory": "pets", "color": "red", "isthing": 1},
    {"id": 12, "name": "woman", "keypoints": ["head", "foot"], "skeleton": [[1, 2]]},
    {"id": 13, "name": "banana"},
    {"id": 14, "name": "beagle", "color": "blue", "isthing": 1}
  ],
  "ours": [1,2 ,3]
}
"""  # noqa: E501
AFTER = """{
  "info": {"note": "caf\\u00e9", "scale": 1.50},
  "annotations": [
    {"id": 90, "image_id": 7, "category_id": 2, "bbox": [1.0, 2e0, 3.10, 4], "segmentation": [[1,2,4,2,4,6]]},
    {"extra": {"category_id": 5}, "id": 92, "image_id": "7", "category_id" : 3, "keypoints": [1,1,2,3,3,2]},
    {"id": 93, "image_id": 7, "category_id": 2, "iscrowd": 1, "segmentation": {"counts": [0, 100], "size": [10, 10]}}
  ],
  "images": [{"id": 7, "file_name": "a.jpg", "width": 10, "height": 10}, {"id": 8, "file_name": "empty.jpg"}],
  "categories": [
    {"id": 1, "name": "Vehicle", "supercategory": "Vehicle"},
    {"id": 2, "name": "Dog", "supercategory": "Dog", "isthing": 1},
    {"id": 3, "name": "Person", "supercategory": "Person", "keypoints": ["head", "foot"], "skeleton": [[1, 2]]}
  ],
  "ours": [1,2 ,3]
}
"""  # noqa: E501
RELABEL = "relabel in.json --classes classes.txt --out out.json"


def save(*names, categories=(), **image):
    """A file with an annotation for each name, all on one image."""
    listed = [*categories, *({"name": name} for name in dict.fromkeys(names) if not categories)]
    ids = {one["name"]: number for number, one in enumerate(listed, 1)}
    document = {
        "images": [{"id": 1, "file_name": "a.jpg", **image}],
        "categories": [{"id": ids[one["name"]], **one} for one in listed],
        "annotations": [{"id": n, "image_id": 1, "category_id": ids[one]} for n, one in enumerate(names, 1)],
    }
    Path("in.json").write_text(json.dumps(document))


def labels(path="out.json"):
    coco = COCO(path)
    return [coco.cats[one["category_id"]]["name"] for one in coco.dataset["annotations"]]


def test_only_the_labels_change_and_what_had_no_class_is_counted_and_named(run):
    Path("in.json").write_text(BEFORE)

    output = run(RELABEL)

    assert Path("out.json").read_text() == AFTER
    assert "Dog 2: beagle 1, poodle 1\n" in output
    assert "Classes with no annotation: Vehicle\n" in output
    assert "No class: 1 annotation (25.0%), left out of the new file\n  banana 1\n" in output


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_encoding_stays_and_gzip_goes_by_the_new_name(run, encoding):
    Path("in.json.gz").write_bytes(gzip.compress(BEFORE.encode(encoding)))

    run("relabel in.json.gz --classes classes.txt --out out.json")
    run("relabel in.json.gz --classes classes.txt --out out.json.gz")

    assert Path("out.json").read_bytes() == AFTER.encode(encoding)
    assert gzip.decompress(Path("out.json.gz").read_bytes()) == AFTER.encode(encoding)


def test_the_lists_names_order_and_numbers_are_kept(run):
    save("poodle", "truck")
    listed = [{"id": 18, "name": "DOG", "supercategory": "animal"}, {"id": 0, "name": "vehicle"}]
    Path("list.json").write_text(json.dumps({"categories": listed}))

    run("relabel in.json --classes list.json --out out.json")

    new = json.loads(Path("out.json").read_text())
    assert new["categories"] == [listed[0], listed[1] | {"supercategory": "vehicle"}]
    assert [one["category_id"] for one in new["annotations"]] == [18, 0]


def test_one_more_class_can_take_what_no_other_fits(run):
    save("poodle", "banana")

    assert "1 annotation (50.0%), labelled rest" in run(f"{RELABEL} --other rest")
    assert labels() == ["Dog", "rest"]
    run(f"{RELABEL} --other vehicle")
    assert labels() == ["Dog", "Vehicle"]


def test_the_best_size_weighs_a_category_by_its_annotations(run):
    save(*["banana"] * 50, "car", "car")

    run("relabel in.json --size 1 --out out.json")

    assert labels() == ["banana"] * 50


def test_a_release_gives_its_numbers(run):
    Path("marks.csv").write_text("image,text\na,car\nb,car\nc,dog\n")
    run("build marks.csv --out built")
    run("release create v1 built")
    save("poodle", "taxi")

    run("relabel in.json --release built/releases/v1.json --out out.json")

    assert [one["category_id"] for one in COCO("out.json").dataset["annotations"]] == [2, 1]


def test_overrides_decide_a_category_or_one_annotation(run):
    save("poodle", "poodle", "banana", "banana", "man")
    Path("pins.csv").write_text("text,id,class\nbanana,,Person\n,2,Vehicle\n,4,none\nman,,none\n")

    run(f"{RELABEL} --overrides pins.csv")

    assert labels() == ["Dog", "Vehicle", "Person"]


def test_the_mapping_can_be_filled_in_and_given_back(run):
    save("poodle", "banana")
    run(f"{RELABEL} --mapping mapping.csv")
    Path("pins.csv").write_text(Path("mapping.csv").read_text().replace("banana,,", "banana,Person,"))

    run(f"{RELABEL} --overrides pins.csv")

    assert labels() == ["Dog", "Person"]


def test_an_ontology_gives_meaning_to_the_users_own_words():
    save("zx-9")
    Path("own.csv").write_text("entity,name,parent,synonyms\nour:zx,zx-9,n02958343,\n")

    done = natvocab.relabel("in.json", "out.json", classes=["dog", "vehicle"], ontology="own.csv")

    assert (labels(), done.without_class) == (["vehicle"], 0)


def test_a_label_takes_its_sense_from_the_others_on_its_images():
    save("mouse", "keyboard", "monitor", "laptop")
    Path("classes.csv").write_text("name,entity\nanimal,n00015388\ndevice,n03278248\n")

    natvocab.relabel("in.json", "out.json", classes="classes.csv")

    assert labels()[0] == "device"


def test_categories_with_different_keypoints_are_not_merged(run):
    save(
        "poodle", "beagle", categories=[{"name": "poodle", **POSE}, {"name": "beagle", "keypoints": ["tail"]}]
    )

    assert "different keypoints" in run(RELABEL, 1)
    assert not Path("out.json").exists()


def test_lvis_says_a_class_is_absent_only_if_all_its_categories_are(run):
    names = [{"name": name} for name in ("man", "poodle", "beagle", "truck", "banana")]
    save("man", categories=names, neg_category_ids=[2, 4, 5], not_exhaustive_category_ids=[1])

    run(RELABEL)

    (image,) = COCO("out.json").imgs.values()
    assert (image["neg_category_ids"], image["not_exhaustive_category_ids"]) == ([1], [3])


def test_a_file_without_annotations_gets_the_new_categories(run):
    save()

    run(RELABEL)

    assert [one["name"] for one in COCO("out.json").cats.values()] == ["Vehicle", "Dog", "Person"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"category_id": 13', '"category_id": 99', "annotation 2: no image or category"),
        ('"category_id": 13', '"segments_info": []', "panoptic"),
        ('{"id": 13,', '{"id": 14,', "two categories have the id '14'"),
        ('"ours": [1,2 ,3]\n}', "", "broken or cut off"),
    ],
)
def test_a_bad_file_is_explained(run, old, new, cause):
    Path("in.json").write_text(BEFORE.replace(old, new))

    assert cause in run(RELABEL, 1)


def test_neither_an_input_nor_a_file_of_the_users_is_overwritten(run):
    save("poodle")
    run(RELABEL)
    run(RELABEL)
    Path("mine.json").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}

    assert "is an input" in run("relabel out.json --classes classes.txt --out out.json", 1)
    assert "is an input" in run("relabel in.json --classes classes.txt --out classes.txt", 1)
    assert "not natvocab's" in run("relabel in.json --classes classes.txt --out mine.json", 1)
    assert "not natvocab's" in run("relabel in.json --size 1 --out new.json --mapping mine.json", 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_exactly_one_list_is_needed(run):
    save("poodle")

    assert "Say which classes" in run("relabel in.json --out out.json", 2)
    assert "not both" in run(f"{RELABEL} --size 2", 2)
    with pytest.raises(natvocab.InputError, match="one of classes, size and release"):
        natvocab.relabel("in.json", "out.json")


@pytest.mark.skipif(not TACO.exists(), reason="the public data is not here")
def test_taco_keeps_every_mask_under_ten_classes():
    ten = ["bottle", "can", "cup", "bag", "carton", "lid", "wrapper", "straw", "cigarette", "paper"]

    done = natvocab.relabel(TACO, "out.json", classes=ten)

    old, new = json.loads(gzip.decompress(TACO.read_bytes())), COCO("out.json")
    classes = dict(done.mapping.select("text", "cast_name").rows())
    casts = {one["id"]: classes.get(one["name"]) for one in old["categories"]}
    kept = [one for one in old["annotations"] if casts[one["category_id"]]]
    assert new.dataset == old | {
        "categories": new.dataset["categories"],
        "annotations": [one | {"category_id": ten.index(casts[one["category_id"]]) + 1} for one in kept],
    }
    assert len(kept) == len(old["annotations"]) - done.without_class > 1000
    assert new.annToMask(new.dataset["annotations"][0]).any()
