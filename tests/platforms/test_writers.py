import csv
import json
from xml.etree import ElementTree

import polars as pl
import pytest
import rdflib
from click.testing import CliRunner
from pycocotools.coco import COCO
from rdflib.namespace import SKOS

import natvocab
from benchmarks.inputs.exports import write_export
from natvocab.cli import main
from natvocab.formats import read_marks
from natvocab.formats.writers.labels import as_cvat, as_label_studio
from natvocab.formats.writers.skos import as_skos

MARKS = """image,annotator,text,x_min,y_min,x_max,y_max,x,y,image_width,image_height
a.jpg,ann,dog,20,10,120,60,,,200,100
a.jpg,bob,dog,20,10,120,60,,,200,100
a.jpg,ann,???,150,70,190,90,,,200,100
b.jpg,ann,poodle,,,,,100,100,400,200
b.jpg,ann,bicycle,,,,,300,50,400,200
"""
ODD_NAMES = pl.DataFrame(
    {"entity": ["a b>", "n2", "n3"], "name": ['<b>"x" & \\y', "bat", "bat"], "parent": [None, "a b>", None],
     "gloss": ["two\nlines", None, "$5"]}
)  # fmt: skip


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("writers")
    (folder / "marks.csv").write_text(MARKS)
    run("build", folder / "marks.csv", "--out", folder / "out")
    return folder / "out"


def instances(path):
    coco = COCO(path)
    return sorted(
        (coco.imgs[one["image_id"]]["file_name"], coco.cats[one["category_id"]]["name"], one["bbox"])
        for one in coco.anns.values()
    )


def test_coco_names_a_numbered_image_by_its_file(tmp_path):
    dog = {"x": 1, "y": 2, "w": 3, "h": 4, "names": ["dog"]}
    image = {"image_id": 7, "url": "https://example.com/7.jpg", "width": 10, "height": 10, "objects": [dog]}
    (tmp_path / "objects.json").write_text(json.dumps([image]))
    run("build", tmp_path / "objects.json", "--out", tmp_path / "out")

    run("convert", tmp_path / "out", "--to", "coco")

    assert instances(tmp_path / "out/coco.json") == [("7.jpg", "dog", [1, 2, 3, 4])]


def test_coco_loads_in_pycocotools_with_one_instance_an_object(out):
    assert "objects with no class: 1" in run("convert", out, "--to", "coco")

    assert instances(out / "coco.json") == [
        ("a.jpg", "dog", [20, 10, 100, 50]),
        ("b.jpg", "bicycle", [290, 45, 20, 10]),
        ("b.jpg", "poodle", [90, 95, 20, 10]),
    ]
    assert sorted(one["area"] for one in COCO(out / "coco.json").anns.values()) == [200, 200, 5000]
    assert sorted(read_marks([out / "coco.json"]).marks["text"]) == ["bicycle", "dog", "poodle"]


def test_a_reduced_vocabulary_casts_objects_to_its_classes(out):
    run(
        "convert", out, "--size", 1, *(f"--to={name}" for name in ("coco", "parquet", "label-studio", "cvat"))
    )

    assert [name for _, name, _ in instances(out / "coco-1.json")] == ["dog", "dog"]
    points = pl.read_parquet(out / "points-1.parquet")
    assert dict(points.select("text", "cast").rows()) == {
        "dog": "n02084071",
        "poodle": "n02084071",
        "bicycle": None,
        "???": None,
    }
    assert [label.get("value") for label in ElementTree.parse(out / "label-studio-1.xml").iter("Label")] == [
        "dog"
    ]
    assert [label["name"] for label in json.loads((out / "cvat-labels-1.json").read_text())] == ["dog"]


def test_coco_asks_for_the_size_of_an_image_that_has_none(save, tmp_path):
    run(
        "build",
        save("image,annotator,text,x,y\na.jpg,ann,dog,0.5,0.25\n", "a.csv"),
        "--out",
        tmp_path / "out",
    )

    assert (
        "--image-size" in CliRunner().invoke(main, ["convert", str(tmp_path / "out"), "--to", "coco"]).output
    )
    run("convert", tmp_path / "out", "--to", "coco", "--image-size", "200x100")
    assert instances(tmp_path / "out/coco.json") == [("a.jpg", "dog", [95, 22.5, 10, 5])]


def test_skos_has_the_hierarchy(out):
    run("convert", out, "--to", "skos")

    graph = rdflib.Graph().parse(out / "vocabulary.ttl")
    pairs = [tuple(str(graph.value(end, SKOS.prefLabel)) for end in pair) for pair in graph[: SKOS.broader :]]
    assert pairs == [("poodle", "dog")]


def test_odd_names_stay_text_and_equal_names_are_told_apart():
    names = ['<b>"x" & \\y', "bat (n2)", "bat (n3)"]

    assert [
        one.get("value") for one in ElementTree.fromstring(as_label_studio(ODD_NAMES)).iter("Label")
    ] == names
    assert [label["name"] for label in json.loads(as_cvat(ODD_NAMES))] == names
    graph = rdflib.Graph().parse(data=as_skos(ODD_NAMES), format="turtle")
    assert {names[0], "two\nlines"} <= set(map(str, graph.objects()))


def test_a_formula_typed_on_a_platform_stays_text_in_a_spreadsheet(clicks, tmp_path):
    run("build", write_export("label-studio-json", clicks, tmp_path), "--out", tmp_path / "out")

    cells = [
        cell
        for path in (tmp_path / "out").glob("*.csv")
        for row in csv.reader(path.read_text().splitlines())
        for cell in row
    ]
    assert "'=1+1" in cells
    assert not any(cell.startswith("=") for cell in cells)


def test_the_library_converts_a_result_without_a_folder_to_read(tmp_path):
    result = natvocab.build(pl.DataFrame({"image": "a.jpg", "annotator": ["ann", "bob"], "text": "dog"}))

    converted = natvocab.convert(result, "skos", tmp_path)

    assert converted.paths == [tmp_path / "vocabulary.ttl"]
    assert "n02084071" in converted.paths[0].read_text()
    with pytest.raises(natvocab.InputError, match="no format 'voc'"):
        natvocab.convert(result, ["skos", "voc"], tmp_path)
