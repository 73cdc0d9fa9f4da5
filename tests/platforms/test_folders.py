"""Datasets that are folders, zips or many files, and formats that are not read."""

import io
import json
import shutil
import zipfile

import pytest
from PIL import Image

from benchmarks.inputs.exports import FORMATS, write_export
from natvocab.errors import InputError
from natvocab.formats import ReadOptions, read_marks
from tests.platforms.test_dataset_formats import BNDBOX, coco, labelme, voc

LINE, NAMES = "0 0.2 0.3 0.2 0.2\n", "names: [dog]\n"
VOC, COCO = voc(BNDBOX), coco({"bbox": [100, 100, 200, 100]})
LABELME = labelme({"points": [[100, 100], [300, 200]]})
CREATEML = [
    {
        "image": "a.jpg",
        "annotations": [{"label": "dog", "coordinates": {"x": 200, "y": 150, "width": 200, "height": 100}}],
    }
]
Image.new("L", (1000, 500)).save(_file := io.BytesIO(), "JPEG")
PHOTO = _file.getvalue()

# Each layout's files, the place of its picture, and what can be given besides its folder.
LAYOUTS = {
    "VOC": ({"Annotations/a.xml": VOC, "SegmentationClass/a.png": PHOTO, "ImageSets/Main/train.txt": "a -1"},
            "JPEGImages/a.jpg", ["Annotations", "Annotations/a.xml"]),
    "labelImg": ({"a.txt": LINE, "classes.txt": "dog\n", "._a.txt": b"\0\5"}, "a.jpg", ["a.txt"]),
    "Ultralytics": ({"data.yaml": "path: ../datasets/pets\ntrain: images/train\n" + NAMES,
                     "labels/train/a.txt": LINE}, "images/train/a.jpg", ["data.yaml", "labels/train"]),
    "Roboflow": ({"data.yaml": "train: ../train/images\n" + NAMES, "train/labels/a.txt": LINE,
                  "README.roboflow.txt": "Pets"}, "train/images/a.jpg", ["data.yaml", "train"]),
    "moved": ({"pets.yaml": "train: /content/train/images\n" + NAMES, "train/labels/a.txt": LINE},
              "train/images/a.jpg", ["pets.yaml"]),
    "Darknet": ({"obj.names": "dog\n", "obj.data": "names = data/obj.names", "obj_train_data/a.txt": LINE,
                 "train.txt": "data/obj_train_data/a.jpg"}, "obj_train_data/a.jpg", ["obj_train_data"]),
    "Label Studio": ({"classes.txt": "dog\n", "notes.json": {"categories": []}, "labels/a.txt": LINE},
                     "images/a.jpg", ["labels"]),
    "labelme": ({"labels/a.json": LABELME}, "photos/a.jpg", ["labels", "labels/a.json"]),
    "COCO": ({"annotations/instances_val2017.json": COCO, "annotations/captions.json":
              {"images": [], "annotations": []}}, "val2017/a.jpg", ["annotations/instances_val2017.json"]),
    "CreateML": ({"train/_annotations.createml.json": CREATEML}, "train/a.jpg", ["train"]),
}  # fmt: skip


@pytest.fixture
def folder(save, tmp_path):
    def folder(files, name="pets"):
        for path, content in files.items():
            save(content, f"{name}/{path}")
        return tmp_path / name

    return folder


def zipped(folder):
    return shutil.make_archive(str(folder), "zip", folder.parent, folder.name)


def rows(source, *columns, **options):
    sources = source if isinstance(source, list) else [source]
    return sorted(read_marks(sources, ReadOptions(**options)).marks[list(columns)].rows())


def refused(*sources, **options):
    with pytest.raises(InputError) as caught:
        read_marks(sources, ReadOptions(**options))
    return str(caught.value)


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_usual_layout_gives_its_marks_and_their_pictures(folder, name):
    files, picture, parts = LAYOUTS[name]
    root = folder({**files, picture: PHOTO})

    for part in ("", *parts):
        found = rows(root / part, "image", "text", "x", "y", "image_uri")
        assert found == [("a.jpg", "dog", 0.2, 0.3, str(root / picture))]
    found = rows(zipped(root), "image", "annotator", "x", "y", "image_width", "image_uri")
    assert found == [("a.jpg", "pets", 0.2, 0.3, "1000", None)]


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"xlsx"}))
def test_a_zip_of_any_export_gives_the_same_marks(name, clicks, tmp_path):
    path = write_export(name, clicks, tmp_path / "export")
    columns = ("image", "text", "x", "y")

    assert rows(zipped(tmp_path / "export"), *columns, image_size=(800, 600)) == rows(
        path, *columns, image_size=(800, 600)
    )


@pytest.mark.parametrize(
    ("name", "pattern"), [("voc", "*.xml"), ("yolo", "*.txt"), ("labelme-json", "*.json")]
)
def test_the_files_that_a_shell_lists_are_their_folders_work(name, pattern, clicks, tmp_path):
    paths = sorted(write_export(name, clicks, tmp_path).rglob(pattern))

    assert read_marks(paths).marks.equals(read_marks([paths[0].parent]).marks)


def test_two_peoples_files_on_one_image_stay_two_annotators(folder):
    root = folder({"ann.xml": VOC, "bob.xml": VOC})

    assert rows(sorted(root.iterdir()), "image", "annotator") == [("a.jpg", "ann"), ("a.jpg", "bob")]


@pytest.mark.parametrize(
    "files",
    [
        {"classes.txt": "dog", "train/labels/a.txt": LINE, "val/labels/a.txt": LINE,
         "train/images/a.jpg": PHOTO, "val/images/a.jpg": PHOTO},
        {"train/_annotations.coco.json": COCO, "val/_annotations.coco.json": COCO},
    ],
)  # fmt: skip
def test_images_of_one_name_in_two_splits_stay_apart(folder, files):
    assert rows(folder(files), "image") == [("train/a.jpg",), ("val/a.jpg",)]


@pytest.mark.parametrize("pictures", [{}, {"b.jpg": PHOTO, "c.jpg": PHOTO}])
def test_copied_label_files_are_about_the_images_that_they_are_called_after(folder, pictures):
    assert rows(folder({"b.xml": VOC, "c.xml": VOC, **pictures}), "image") == [("b.jpg",), ("c.jpg",)]


def test_an_empty_label_file_is_an_image_with_nothing_in_it(folder):
    loaded = read_marks([folder({"classes.txt": "dog", "a.txt": LINE, "b.txt": "", "b.jpg": PHOTO})])

    assert loaded.headers.drop_nulls("empty")["image"].to_list() == ["b.jpg"]


def test_labels_that_the_yaml_does_not_lead_to_are_counted(folder):
    root = folder({"data.yaml": "train: images\n" + NAMES, "labels/a.txt": LINE, "runs/labels/a.txt": LINE})

    assert (
        len((loaded := read_marks([root])).marks) == 1
        and "its data.yaml does not lead to: 1" in loaded.notes[1]
    )


def test_a_builds_output_inside_the_folder_is_not_read(folder):
    root = folder({"a.xml": VOC, "out/summary.json": {}, "out/points.csv": "", "out/coco.json": COCO})

    assert rows(root, "text") == [("dog",)]


@pytest.mark.parametrize(
    ("files", "bad"),
    [
        ({"a.xml": VOC, "b.xml": VOC[:50]}, "b.xml: the XML is broken"),
        ({"a.json": LABELME, "b.json": json.dumps(LABELME)[:50]}, "b.json, line 1: the JSON is broken"),
        ({"classes.txt": "dog", "a.txt": LINE, "b.txt": "\n7 1 1 1 1"}, "b.txt, line 2: '7' is not"),
        ({"ann/a.xml": VOC, "bob/a.xml": VOC, "images/a.jpg": PHOTO}, "each person's as an input"),
    ],
)
def test_a_bad_file_is_named_and_can_be_skipped(folder, files, bad):
    for source in (root := folder(files), zipped(root)):
        assert bad in refused(source)
        assert rows(source, "text", skip_bad=True) == [("dog",)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.xml": VOC, "all.json": COCO}, "both COCO"),
        ({"instances.json": COCO, "keypoints.json": COCO}, "would count twice"),
        ({"labels/a.txt": LINE}, "nothing says what their numbers mean"),
        ({"a.txt": LINE, "classes.txt": "dog\n\ncat"}, "line 2: the line is empty"),
        ({"masks/a.png": PHOTO}, "Masks and folders named after classes are not read"),
        ({"train.tfrecord": b"\0"}, "TFRecord"),
        ({"label_2/0.txt": "Car 0.00 0 -1.5 587 173 614 200 1.6 1.6 3.6 -0.6 1.7 46.7 -1.5\n"}, "KITTI"),
        ({"a.txt": "imagesource:GoogleEarth\n"}, "DOTA"),
        ({"ann/a.jpg.json": {"size": {}, "objects": [], "id": 1}}, "Supervisely"),
        ({"a.ndjson": '{"data_row": {}, "projects": {}}\n' * 2}, "Labelbox"),
        ({"a.json": {"item": {}, "annotations": []}}, "V7"),
        ({"annotations/default.json": {"info": {}, "categories": {}, "items": []}}, "Datumaro"),
    ],
)  # fmt: skip
def test_what_cannot_be_read_is_named(folder, files, cause):
    for source in (root := folder(files), zipped(root)):
        assert cause in refused(source)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(PHOTO, "a picture"), (bytes(257) + b"ustar", "only zips"), ("<dataset/>", "dlib")],
    ids=["picture", "tar", "dlib"],
)
def test_a_file_that_is_not_read_is_named(refusal, content, cause):
    assert cause in refusal(content, "file.xml")


def test_a_zip_from_windows_or_macos_gives_its_names_and_nothing_outside_it(save):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("classes.txt", "dog")
        archive.writestr("labels\\caf__.txt", LINE)
        for other in ("__MACOSX/labels/b.txt", "../labels/c.txt"):
            archive.writestr(other, LINE)
    data = file.getvalue().replace(b"caf__", "café".encode())

    assert rows(save(data, "pets.zip"), "image") == [("café",)]
    assert "cut off or damaged" in refused(save(data[:-30], "cut.zip"))
