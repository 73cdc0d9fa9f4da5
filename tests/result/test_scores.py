import json

import polars as pl
import pytest

import natvocab
from natvocab.formats import ReadOptions, read_marks
from natvocab.pipeline import find_objects
from natvocab.settings import Settings

COLUMNS = ["annotator", "text", "score", "x_min"]


def boxes(*rows):
    table = pl.DataFrame([(*row, 0.1)[:4] for row in rows], COLUMNS, orient="row")
    return table.with_columns(image=pl.lit("a.jpg"), y_min=0.1, x_max=0.6, y_max=0.6)


def labels(table, **options):
    return natvocab.build(table, **options).objects.select("name", "support").rows()


def test_weak_guesses_do_not_outvote_a_sure_one():
    table = boxes(("a", "horse", 0.8), ("b", "cow", 0.1), ("c", "cow", 0.1))

    assert labels(table) == [("horse", 0.8)]
    assert labels(table.drop("score")) == [("cow", 0.667)]


def test_a_person_has_a_whole_vote():
    assert labels(boxes(("ann", "horse", None), ("b", "cow", 0.3), ("c", "cow", 0.3))) == [("horse", 0.625)]


def test_one_models_guesses_at_one_box_are_one_object_and_one_vote():
    table = boxes(("a", "dog", 0.9), ("a", "poodle", 0.4, 0.11), ("a", "dog", 0.2, 0.2), ("b", "cat", 0.6))

    assert labels(table) == [("dog", 0.6)]


def test_one_models_boxes_around_different_things_stay_apart():
    assert len(labels(boxes(("a", "man", 0.9), ("a", "jacket", 0.8, 0.22), ("a", "man", 0.7, 0.4)))) == 3


def test_an_objects_box_leans_to_the_surer_one():
    objects = natvocab.build(boxes(("a", "dog", 0.9, 0.1), ("b", "dog", 0.1, 0.2))).objects

    assert objects["x_min"].to_list() == [0.11]


def test_a_models_word_is_no_slip_of_the_keyboard():
    table = boxes(("a", "hose", 0.2), *((one, "horse", 0.9) for one in "bcdef"))

    assert natvocab.build(table.drop("score")).points["reason"].to_list().count("slip") == 1
    assert "slip" not in natvocab.build(table).points["reason"]


def test_a_weak_guess_says_little_of_what_a_word_means_elsewhere():
    def evidence(score):
        marks = read_marks([boxes(("a", "crane", score), ("ann", "bird", None))]).marks
        found = find_objects(marks, natvocab.load_ontology(), Settings()).weigh().evidence()
        return found.filter(kind=natvocab.disambiguate.Evidence.SENSE, target="n02012849")["weight"].item()

    assert evidence(0.1) == round(evidence(1.0) / 10) > 0


def test_the_least_score_leaves_out_and_counts():
    table = boxes(("a", "dog", 0.5), ("b", "cat", 0.1), ("ann", "dog", None))

    read = read_marks([table], ReadOptions(min_score=0.5))

    assert read.marks["text"].to_list() == ["dog", "dog"] and "least score: 1." in read.notes[0]
    assert "under 0.25: 1. To leave such out, pass --min-score" in read_marks([table]).notes[0]
    assert len(natvocab.build([table[:1], table[1:2]], min_score=0.5).points) == 1
    with pytest.raises(natvocab.InputError, match="No mark scores"):
        natvocab.build(table[:2], min_score=0.6)


def test_ratings_are_no_scores():
    table = boxes(("a", "horse", 5), ("b", "cow", 1), ("c", "cow", 0))

    result = natvocab.build(table)

    assert result.objects["name"].to_list() == ["cow"] and "input_score" in result.points
    assert "votes are not weighed" in result.notes[0]
    with pytest.raises(natvocab.InputError, match="does not run from 0 to 1"):
        natvocab.build(table, read_predictions=True)


def test_a_score_that_is_no_number_is_a_bad_row():
    with pytest.raises(natvocab.InputError, match="row 3: the score is 'high'"):
        natvocab.build(boxes(("a", "dog", "0,5"), ("b", "dog", " "), ("c", "dog", "high")))


def test_models_files_are_read_on_request_and_each_is_an_annotator(tmp_path):
    for model, (name, score) in {"a": ("horse", 0.8), "b": ("cow", 0.1), "c": ("cow", 0.1)}.items():
        document = {
            "images": [{"id": 1, "file_name": "a.jpg", "width": 9, "height": 9}],
            "categories": [{"id": 1, "name": name}],
            "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5], "score": score}],
        }
        (tmp_path / f"{model}.json").write_text(json.dumps(document))
    files = sorted(tmp_path.iterdir())

    result = natvocab.build(files, read_predictions=True)

    assert result.objects.select("name", "support", "annotators").rows() == [("horse", 0.8, 3)]
    assert any("Marks under 0.25: 1" in note for note in result.notes)
    assert labels(files, min_score=0.5) == [("horse", 1.0)]
    with pytest.raises(natvocab.InputError, match="read_predictions=True or min_score=S"):
        natvocab.build(files)
