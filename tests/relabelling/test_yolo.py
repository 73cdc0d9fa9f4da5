from pathlib import Path

import pytest
import yaml

NAMES = "names: [poodle, banana, truck]\n"
BEFORE = "0 0.50 .5 1e-1 0.2\r\n1 0.1 0.1 0.1 0.1\r\n\r\n2.0\t0.1 0.1 0.9 0.1 0.9 0.9"
AFTER = "1 0.50 .5 1e-1 0.2\r\n\r\n0\t0.1 0.1 0.9 0.1 0.9 0.9"
RELABEL = "relabel old/data.yaml --classes classes.txt --out new/data.yaml"


def save(**files):
    for name, text in files.items():
        Path("old", name).parent.mkdir(parents=True, exist_ok=True)
        Path("old", name).write_bytes(text.encode())


def written():
    paths = (path for path in Path("new").rglob("[!.]*") if path.is_file())
    return {path.relative_to("new").as_posix(): path.read_bytes().decode() for path in paths}


def test_only_class_numbers_change_and_nothing_leads_back_to_the_old_labels(run):
    old = Path("old").absolute()
    rest = {"images/train/a.jpg": "a", "images/val/b.jpg": "b", "labels/val/b.txt": ""}
    data = f"""# Ours
path: {old}
train: images/train  # most
val: [{old}/images/val]
kpt_shape: [1, 3]
names:
  0: poodle
  1: banana
  2: truck

# Each class's
kpt_names:
  0: [nose]
  2: [wheel]
nc: 3
"""
    save(**{"data.yaml": data, "labels/train/a.txt": BEFORE, "labels/train/classes.txt": "poodle\n"}, **rest)

    output = run(RELABEL)

    data = """# Ours

train: images/train  # most
val: ["images/val"]
kpt_shape: [1, 3]
names:
  0: "Vehicle"
  1: "Dog"
  2: "Person"

# Each class's
kpt_names:
  0: ["wheel"]
  1: ["nose"]
nc: 3
"""
    names = {"data.yaml": data, "labels/train/classes.txt": "Vehicle\nDog\nPerson\n"}
    assert written() == {"labels/train/a.txt": AFTER, **names, **rest}
    assert Path("new/images/train/a.jpg").is_symlink() and not Path("new/images/train").is_symlink()
    assert "Linked 2 images" in output and "banana 1" in output


@pytest.mark.parametrize(
    ("stated", "label", "train"),
    [
        ("train: ../train/images\n", "train/labels/a.txt", "train/images"),
        ("path: /no/such/folder\ntrain: images/train\n", "labels/train/a.txt", "images/train"),
        ("path: ../datasets/old\ntrain: images\n", "labels/a.txt", "images"),
        ("train: photos\n", "photos/a.txt", "photos"),
        ("", "labels/train/a.txt", None),
    ],
)
def test_labels_are_found_in_the_usual_layouts_even_without_images(run, stated, label, train):
    save(**{"data.yaml": stated + NAMES, label: BEFORE})

    assert "Copy the images" in run("relabel old --classes classes.txt --out new")

    assert written()[label] == AFTER
    assert yaml.safe_load(written()["data.yaml"]).get("train") == train


def test_a_list_of_images_leads_to_the_new_dataset(run):
    listed = f"{Path('old/images/a.jpg').absolute()}\n./images/b.jpg\n"
    save(**{"data.yaml": "train: train.txt\n" + NAMES, "train.txt": listed, "labels/a.txt": BEFORE})

    run(RELABEL)

    assert written()["train.txt"] == "./images/a.jpg\n./images/b.jpg\n"
    assert written()["labels/a.txt"] == AFTER


def test_a_label_file_that_went_from_the_old_dataset_goes_from_the_new_one(run):
    save(**{"data.yaml": NAMES, "labels/a.txt": BEFORE, "labels/b.txt": BEFORE})
    run(RELABEL)
    Path("old/labels/b.txt").unlink()

    run(RELABEL)

    assert sorted(written()) == ["data.yaml", "labels/a.txt"]


def test_the_old_labels_are_not_overwritten_by_a_yaml_beside_the_old_one(run):
    save(**{"data.yaml": "train: images\n" + NAMES, "labels/a.txt": BEFORE})

    assert "is an input" in run("relabel old/data.yaml --classes classes.txt --out old/new.yaml", 1)
    assert Path("old/labels/a.txt").read_bytes().decode() == BEFORE


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"labels/a.txt": "0 1 1 1 1\n\n7 1 1 1 1"}, "a.txt, line 3: '7' is not the number of a name"),
        ({}, "there are no label files"),
        ({"data.yaml": "names: [a"}, "YAML is broken"),
    ],
)
def test_a_bad_dataset_is_explained(run, files, cause):
    save(**{"data.yaml": "train: images\n" + NAMES, **files})

    assert cause in run(RELABEL, 1)
    assert not Path("new").exists()
