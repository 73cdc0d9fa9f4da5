import natvocab
from benchmarks.inputs.exports import write_export
from natvocab.formats import ReadOptions, read_marks

HEADER = "image,annotator,text,x,y\n"


def test_the_notes_say_what_inputs_share_and_repeat(save):
    first = save(HEADER + "a.jpg,ann,dog,0.1,0.1\nb.jpg,bob,cat,0.2,0.2\n", "first.csv")
    second = save(HEADER + "a.jpg,ann,dog,0.1,0.1\na.jpg,eve,dog,0.3,0.1\n", "second.csv")

    shared, repeated = read_marks([first, second]).notes

    assert shared == "The inputs share 1 image ('a.jpg') and 1 annotator ('ann')."
    assert repeated.startswith(f"{second} looks like a duplicate of {first} in 1 mark,")


def test_images_are_matched_by_file_name_only_when_asked(save):
    spellings = ["https://example.com/my%20dog.jpg?v=2", "/data/upload/3/0a1b2c3d-my dog.jpg",
                 "C:\\photos\\my dog.jpg",
                 "/data/local-files/?d=pets/my%20dog.jpg", "my dog.jpg"]  # fmt: skip
    paths = [save(f"{HEADER}{image},a{n},dog,0.{n},0.1\n", f"{n}.csv") for n, image in enumerate(spellings)]

    apart, matched = read_marks(paths), read_marks(paths, ReadOptions(match_file_names=True))

    assert apart.marks["image"].to_list() == spellings
    assert "pass --match-file-names" in apart.notes[-1]
    assert set(matched.marks["image"]) == {"my dog.jpg"}


def test_two_images_of_one_name_in_one_input_are_never_merged(save):
    first = save(HEADER + "train/1.jpg,ann,dog,0.1,0.1\ntest/1.jpg,ann,cat,0.2,0.2\n", "first.csv")
    second = save(HEADER + "1.jpg,bob,dog,0.1,0.2\n", "second.csv")

    loaded = read_marks([first, second], ReadOptions(match_file_names=True))

    assert loaded.marks["image"].to_list() == ["train/1.jpg", "test/1.jpg", "1.jpg"]
    assert "'1.jpg'" in loaded.notes[0]


def test_two_peoples_exports_with_one_file_name_and_the_same_ids_are_two_annotators(clicks, tmp_path):
    marks = natvocab.build([write_export("coco", clicks, tmp_path / name) for name in ("ann", "bob")]).marks

    assert set(marks["annotator"]) == {"ann/instances", "bob/instances"}
    assert marks["id"].n_unique() == 8
