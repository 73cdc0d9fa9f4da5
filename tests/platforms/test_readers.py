import gzip
import json
import math
import subprocess
import sys

import polars as pl
import pytest

from benchmarks.inputs.clicks import HEIGHT, WIDTH
from benchmarks.inputs.exports import FORMATS, write_export
from natvocab.errors import InputError
from natvocab.formats import ReadOptions, read_marks
from natvocab.submissions.addresses import without_secrets
from natvocab.submissions.annotators import pseudonym, with_pseudonyms


def region(id, value, text=None, **more):
    shape = {
        "id": id,
        "from_name": "shape",
        "to_name": "image",
        "value": value,
        "original_width": 200,
        "original_height": 100,
    } | more
    return (
        [shape] if text is None else [shape, shape | {"from_name": "name", "value": value | {"text": [text]}}]
    )


def task(result, image="a.jpg", **more):
    return {
        "id": 1,
        "data": {"image": image},
        "annotations": [{"id": 7, "completed_by": 3, "result": result}],
    } | more


def cvat(shapes, fields=()):
    declared = "".join(
        f"<attribute><name>{name}</name><input_type>text</input_type></attribute>" for name in fields
    )
    return (
        f"<annotations><meta><task><labels><label><attributes>{declared}</attributes></label></labels></task></meta>"
        f'<image name="a.jpg" width="200" height="100">{shapes}</image></annotations>'
    )


def classification(id, user, marks, more=()):
    size = {"naturalWidth": 200, "naturalHeight": 100}
    answers = {"T0": [{"task": "T0", "value": [{"tool": 0} | mark for mark in marks]}], **dict(more)}
    return {
        "id": id,
        "subject_id": 5,
        "user_id": user,
        "annotations": answers,
        "metadata": {"subject_dimensions": [size]},
    }


def boxes(loaded):
    return loaded.marks.select(pl.col("x_min", "y_min", "x_max", "y_max").round(6)).rows()


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"manynames"}))
def test_every_format_gives_the_same_clicks_without_a_flag(name, clicks, tmp_path):
    size = (WIDTH, HEIGHT) if name.startswith(("via", "createml")) else None

    marks = read_marks([write_export(name, clicks, tmp_path)], ReadOptions(image_size=size)).marks

    assert sorted(marks.select("text", "x", "y").rows()) == sorted(
        (click.text, click.x / WIDTH, click.y / HEIGHT) for click in clicks
    )
    assert marks["image"].n_unique() == 2


@pytest.mark.parametrize("name", ["label-studio-json", "cvat", "zooniverse", "coco"])
def test_a_format_is_known_by_content_even_gzipped_under_another_name(name, clicks, load):
    (content,) = FORMATS[name](clicks).values()

    assert len(load(gzip.compress(content.encode()), "download").marks) == 4


def test_manynames_gives_a_mark_for_each_answer(load):
    loaded = load(
        "vg_object_id\tvg_image_id\tvg_obj_name\tdomain\tresponses\tincorrect\n"
        "11\t1\tdog\tanimals_plants\t{'dog': 2, \"man's friend\": 1}\t{'cat': 1}\n"
        "12\t2\tcar\tvehicles\tCounter({'taxi': 1})\t{}\n",
        "manynames.tsv",
    )

    assert loaded.marks.select("image", "object", "annotator", "text", "reference", "domain").rows() == [
        ("1", "11", "answer-1", "dog", "dog", "animals_plants"),
        ("1", "11", "answer-2", "dog", "dog", "animals_plants"),
        ("1", "11", "answer-3", "man's friend", "dog", "animals_plants"),
        ("2", "12", "answer-1", "taxi", "car", "vehicles"),
    ]
    assert "incorrect, on 1 object" in loaded.notes[1]


def test_label_studio_turns_shapes_in_pixels_and_a_box_about_its_corner(load):
    box = region("a", {"x": 50, "y": 20, "width": 10, "height": 40, "rotation": 90})  # 20 by 40 pixels
    ellipse = region("b", {"x": 50, "y": 50, "radiusX": 10, "radiusY": 10, "rotation": 90})  # 20 by 10
    polygon = region("c", {"points": [[10, 10], [30, 20], [20, 50]]})

    assert boxes(load([task(box + ellipse + polygon)])) == [
        (0.3, 0.2, 0.5, 0.4),
        (0.45, 0.3, 0.55, 0.7),
        (0.1, 0.1, 0.3, 0.5),
    ]


@pytest.mark.parametrize("control", ["choices", "taxonomy"])
def test_a_nested_choice_is_labelled_by_its_last_step(load, control):
    point = {"x": 5, "y": 5}

    loaded = load([task(region("a", point) + region("a", point | {control: [["animal", "dog"]]}))])

    assert loaded.marks["text"].to_list() == ["dog"]


def test_cvat_turns_a_box_about_its_centre(load):
    shapes = (
        '<box label="a" xtl="80" ytl="40" xbr="120" ybr="60" rotation="90"/>'
        '<ellipse label="a" cx="100" cy="50" rx="20" ry="10"/>'
    )

    assert boxes(load(cvat(shapes), "a.xml")) == [(0.45, 0.3, 0.55, 0.7), (0.4, 0.4, 0.6, 0.6)]


def test_zooniverse_reads_each_tools_shape(load):
    marks = [
        {"x": 80, "y": 40, "width": 40, "height": 20},
        {"x_center": 100, "y_center": 50, "width": 40, "height": 20},
        {"x": 100, "y": 50, "rx": 10, "ry": 20, "angle": -90},
        {"points": [{"x": 80, "y": 60}, {"x": 120, "y": 40}]},
        {"pathX": [80, 120], "pathY": [40, 60]},
    ]

    assert boxes(load(classification(1, 9, marks))) == [(0.4, 0.4, 0.6, 0.6)] * 5


def test_a_volunteer_who_did_an_image_twice_is_one_vote(load):
    def named(id, user, text):
        return json.dumps(classification(id, user, [{"x": 9, "y": 9, "details": [{"value": text}]}]))

    loaded = load(
        "\n".join([named(10, 1, "later"), named(9, 1, "earlier"), named(11, 2, "other")]), "a.jsonl"
    )

    assert sorted(loaded.marks["text"]) == ["later", "other"]
    assert "by the same volunteer: 1" in loaded.notes[-1]


def test_what_is_left_out_is_counted_with_its_reason(load):
    given = task(
        region("a", {"x": 5, "y": 5}, "dog")
        + region("b", {"format": "rle", "rle": [1]})
        + region("c", {"x": 500, "y": 5})
        + [{"id": "d", "from_name": "comment", "value": {"text": ["blurry"]}}],
        predictions=[{"result": region("e", {"x": 5, "y": 5}, "cat")}],
        drafts=[{}],
    )
    given["annotations"].append(
        {"id": 8, "was_cancelled": True, "result": region("f", {"x": 5, "y": 5}, "cow")}
    )

    loaded = load([given])

    assert loaded.marks["text"].to_list() == ["dog"]
    assert loaded.notes[-1].partition("left out ")[2].split("; ") == [
        "answers about a whole image, not a shape: 1",
        "cancelled annotations: 1",
        "drafts that were never submitted: 1",
        "model predictions: 1",
        "shapes that lie outside their image: 1",
        "shapes without a point, box or outline: 1. "
        "To read predictions, pass --read-predictions or --min-score S.",
    ]


def test_shapes_that_a_model_drew_are_left_out(load):
    drawn = (
        '<points label="dog" points="1,1" source="manual"/><points label="cat" points="2,2" source="auto"/>'
    )
    coco = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 9, "height": 9}],
        "categories": [{"id": 1, "name": "dog"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": [1, 1, 2, 2]} | more for more in ({}, {"score": 0.9})
        ],
    }

    for loaded in (load(cvat(drawn), "a.xml"), load(coco)):
        assert loaded.marks["text"].to_list() == ["dog"]
        assert "model predictions: 1" in loaded.notes[1]


TWO_FIELDS = cvat(
    '<points label="animal" points="1,1"><attribute name="kind">pug</attribute>'
    '<attribute name="note">cute</attribute></points>'
    '<points label="plant" points="9,9"/>',
    fields=("kind", "note"),
)


def test_two_fields_that_could_be_the_text_stop_the_run_and_name_the_way_out(refusal):
    assert "'kind', 'note' could be the text. Say which with --text-field" in refusal(TWO_FIELDS, "a.xml")


@pytest.mark.parametrize(
    ("fields", "texts"),
    [(["kind"], ["pug", ""]), (["label"], ["animal", "plant"]), (["note", "label"], ["cute", "plant"])],
)
def test_the_text_comes_from_the_first_named_field_that_is_filled_in(load, fields, texts):
    assert load(TWO_FIELDS, "a.xml", text_fields=fields).marks["text"].to_list() == texts


def test_a_mistyped_field_is_refused_with_the_real_ones(refusal):
    assert "one of 'kind', 'label', 'note'" in refusal(TWO_FIELDS, "a.xml", text_fields=["knid"])


def test_a_short_export_never_guesses_which_shape_a_name_is_for(load):
    row = {"image": "a.jpg", "annotator": 1, "annotation_id": 1, "lead_time": 1, "name": ["dog", "cat"]}

    loaded = load([row | {"point": [{"x": x, "y": 5} for x in (10, 20, 30)]}])

    assert loaded.marks["text"].to_list() == ["", "", ""]
    assert "cannot pair with their shapes (export as JSON instead, which can): 2" in loaded.notes[-1]


def test_a_short_export_takes_labels_and_not_the_tasks_own_data(load):
    row = {
        "image": "a.jpg",
        "caption": "a park",
        "tags": [1],
        "annotator": 1,
        "annotation_id": 1,
        "lead_time": 1,
    }

    loaded = load([row | {"shape": [{"x": 5, "y": 5, "keypointlabels": ["dog"]}]}])

    assert loaded.marks["text"].to_list() == ["dog"]


def short_export(kind, **cells):
    row = {"image": "a.jpg", "annotator": 1, "annotation_id": 1, "lead_time": 1} | cells
    if kind == "json":
        return [row]
    flat = {key: json.dumps(cell) if isinstance(cell, list | dict) else cell for key, cell in row.items()}
    return pl.DataFrame([flat]).write_csv()


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_a_short_export_reads_an_only_shape_with_two_names(load, kind):
    point = {"x": 5, "y": 5}

    loaded = load(short_export(kind, point=[point], name=point | {"text": ["dog", "pug"]}), f"a.{kind}")

    assert loaded.marks.select("text", "other_names").rows() == [("dog", "pug")]


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_in_a_short_export_ratings_and_the_tasks_own_objects_are_no_shapes(load, kind):
    points = [{"x": 5, "y": 5}, {"x": 50, "y": 5}]
    others = {"grade": [points[1] | {"rating": 3}], "credits": [{"by": "ann"}], "about": {"text": "a park"}}

    loaded = load(short_export(kind, **others, point=points, name=["dog", "cat"]), f"a.{kind}")

    assert loaded.marks.select("text", "x").rows() == [("dog", 0.05), ("cat", 0.5)]


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_a_short_export_counts_every_label_after_a_shapes_first(load, kind):
    first, second = {"x": 5, "y": 5}, {"x": 50, "y": 5}
    controls = {
        "animal": [first | {"keypointlabels": ["dog", "pet"]}, second | {"keypointlabels": ["cat"]}],
        "colour": [first | {"labels": ["brown"]}],
        "again": [second | {"labels": ["cat"]}],
    }

    loaded = load(short_export(kind, **controls), f"a.{kind}")

    assert loaded.marks["text"].to_list() == ["dog", "cat"]
    assert "labels after a shape's first: 1" in loaded.notes[-1] and "could also be" in " ".join(loaded.notes)


def test_a_short_export_mixes_rows_of_clicks_with_rows_of_other_shapes(load, refusal):
    box, circle = {"x": 10, "y": 10, "width": 20, "height": 20}, {"x": 30, "y": 5, "radiusX": 1, "radiusY": 1}
    given = [([{"x": 5, "y": 7}], "dog"), ([box], "cat"), ([circle], "sun"), ([{"x": 9, "y": 1}], "fox")]
    rows = [short_export("json", shape=shapes, name=name, annotator=name)[0] for shapes, name in given]

    assert sorted(load(rows).marks.select("annotator", "text", "x", "y", "x_min").rows()) == [
        ("cat", "cat", 0.2, 0.2, 0.1),
        ("dog", "dog", 0.05, 0.07, None),
        ("fox", "fox", 0.09, 0.01, None),
        ("sun", "sun", 0.3, 0.05, 0.29),
    ]
    assert "one of 'label', 'name'" in refusal(rows[:1], text_fields=["nmae"])


def test_a_bad_first_row_of_a_via_image_spoils_no_other(load):
    outlines = [{"all_points_x": [1, 2], "all_points_y": [1]}, {"cx": 5, "cy": 5}]
    table = pl.DataFrame({"region_shape_attributes": map(json.dumps, outlines)}).with_columns(
        filename=pl.lit("a.jpg"), region_attributes=pl.lit('{"name": "dog"}')
    )

    loaded = load(table.write_csv(), "a.csv", skip_bad=True)

    assert (loaded.marks["text"].to_list(), loaded.rejected["row"].to_list()) == (["dog"], [2])


COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}],
    "categories": [{"id": 1, "name": "dog"}],
    "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 2, 2]}],
}


@pytest.mark.parametrize(
    ("part", "twin"),
    [("images", {"id": "1", "file_name": "b.jpg"}), ("categories", {"id": 1, "name": "cat"})],
)
def test_a_coco_id_that_stands_for_two_things_is_refused(refusal, part, twin):
    assert f"two {part} have the id '1'" in refusal(COCO | {part: [*COCO[part], twin]})


def test_coco_polygons_need_no_box(load):
    outlines = [[[20, 10, 60, 20, 40, 30], [30, 50, 31, 50, 30, 49]], {"counts": "a", "size": [100, 200]}]
    annotations = [{"image_id": 1, "category_id": 1, "segmentation": one} for one in outlines]

    loaded = load(COCO | {"annotations": annotations})

    assert boxes(loaded) == [(0.1, 0.1, 0.3, 0.5)]
    assert "without a point, box or outline: 1" in loaded.notes[2]


def test_a_bad_record_is_named_and_can_be_skipped(load, refusal):
    tasks = [task(region("a", {"x": 5, "y": 5}, "dog")), task(region("b", {"x": "left", "y": 5}))]

    assert "export.json, row 2: this is not as Label Studio writes it" in refusal(tasks)
    loaded = load(tasks, skip_bad=True)
    assert (loaded.marks["text"].to_list(), loaded.rejected["row"].to_list()) == (["dog"], [2])


@pytest.mark.parametrize(
    ("address", "kept"),
    [
        ("https://ann:pw@example.com/a.jpg", "https://example.com/a.jpg"),
        ("https://example.com/a.jpg?X-Amz-Signature=s&X-Amz-Date=1", "https://example.com/a.jpg"),
        ("https://example.com/a.jpg?sv=1&se=2&sig=s", "https://example.com/a.jpg"),
        ("https://example.com/a.jpg?page=2&token=s&exp=9", "https://example.com/a.jpg?page=2"),
        ("https://example.com/a.jpg?sp=r&st=1&se=2&spr=https&sv=3&sr=b&sig=s", "https://example.com/a.jpg"),
        ("https://example.com/a.jpg?GoogleAccessId=me&Expires=1&Signature=s", "https://example.com/a.jpg"),
        ("https://example.com/a.jpg?sp=2", "https://example.com/a.jpg?sp=2"),
        ("https://example.com/get?id=4&access_token=s", "https://example.com/get?id=4"),
        ("https://example.com/get?author=4&authorization=s", "https://example.com/get?author=4"),
        ("/data/local-files/?d=me@home/a.jpg", "/data/local-files/?d=me@home/a.jpg"),
    ],
)
def test_an_images_address_loses_its_secrets_and_keeps_its_identity(address, kept):
    assert without_secrets(address) == kept


def test_only_annotators_that_a_platform_names_are_personal(clicks, tmp_path):
    paths = [
        write_export(name, clicks, tmp_path / name) for name in ("zooniverse", "label-studio-json", "coco")
    ]

    marks = with_pseudonyms(read_marks(paths, for_dataset=True), b"key").marks

    hidden = {name for name in marks["annotator"] if name.startswith("p-")}
    assert hidden == {pseudonym(b"key", name) for name in ("user-1", "user-2")}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", ["label-studio-json", "label-studio-csv", "cvat", "visual-genome"])
def test_an_export_saved_in_any_unicode_encoding_gives_the_same_marks(save, clicks, name, encoding):
    files = FORMATS[name](clicks)
    clean, saved = ([save(text.encode(one), f"{one}/{file}") for file, text in files.items()]
                    for one in ("utf-8", encoding))  # fmt: skip

    assert read_marks(saved[:1]).marks.equals(read_marks(clean[:1]).marks)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1252", "café"), ("cp1252", "man\u2019s £5 hat"), ("cp1252", "Straße"),
     ("cp1251", "большая собака"), ("cp932", "犬と猫のおもちゃ")],
)  # fmt: skip
def test_the_code_pages_that_excel_saves_are_read(load, encoding, text):
    content = f"image,annotator,text\r\na,ann,dog\r\na,bob,{text}\r\n".encode(encoding)
    loaded = load(content, "a.csv", encoding=encoding)

    assert loaded.marks["text"].to_list() == ["dog", text]


def test_utf8_is_never_guessed_at_even_when_damaged(load, refusal):
    content = "image,annotator,text\na,ann,Ã©\na,bob,crème brûlée\n".encode()

    assert load(content, "a.csv").marks["text"].to_list() == ["Ã©", "crème brûlée"]
    assert "line 3: the text is not UTF-8" in refusal(content[:-3], "a.csv")


def test_xml_is_read_in_the_code_page_that_it_declares_and_in_no_other(load, refusal):
    document = cvat('<points label="kočka" points="1,1"/>').encode("cp1250")

    assert load(b'<?xml version="1.0" encoding="cp1250"?>' + document, "a.xml").marks["text"][0] == "kočka"
    assert "code page" in refusal(document, "a.xml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
def test_deep_xml_is_refused_in_any_encoding_and_long_xml_is_not(load, refusal, encoding):
    long = cvat('<tag label="a"/><tag label="b"></tag>' * 10_000 + '<points label="dog" points="1,1"/>')

    assert "nested too deeply" in refusal(cvat("<a>" * 99_000 + "</a>" * 99_000).encode(encoding), "a.xml")
    assert len(load(long.encode(encoding), "a.xml").marks) == 1


def test_utf_16_behind_plain_spaces_does_not_slip_past_the_checks(refusal):
    document = '<!DOCTYPE annotations [<!ENTITY e "dog">]>' + cvat('<points label="&e;" points="1,1"/>')

    assert "defines entities" in refusal(b"    " + document.encode("utf-16-le"), "a.xml")


def test_a_workbooks_table_is_found_on_a_later_sheet_below_a_title(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Read me")
        sheet = book.add_worksheet("Marks")
        rows = [
            ["Clicks"],
            [],
            ["Image", "Annotator", "Text", "x", "y"],
            [7, "ann", "NA", 0.25, 0.5],
            [7, "bob", "dog", "left", 1],
        ]
        for number, row in enumerate(rows, 2):
            sheet.write_row(number, 1, row)

    loaded = read_marks([tmp_path / "a.xlsx"], ReadOptions(skip_bad=True))

    assert loaded.marks.select("image", "text", "x").rows() == [("7", "NA", 0.25)]
    assert loaded.rejected["row"].to_list() == [7]


def test_a_bad_file_in_a_labelme_folder_is_named(clicks, tmp_path):
    (write_export("labelme", clicks, tmp_path) / "cut.xml").write_text("<annotation><obj")

    with pytest.raises(InputError, match=r"cut\.xml: the XML is broken"):
        read_marks([tmp_path])
    assert len(read_marks([tmp_path], ReadOptions(skip_bad=True)).marks) == 4


def test_plain_csv_imports_no_platforms_parser(save):
    script = "import sys, natvocab.formats as f; f.read_marks(sys.argv[1:]); print(*sys.modules)"
    path = save("image,annotator,text\na,ann,café\n", "a.csv")

    modules = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()

    assert not {"natvocab.formats.platforms", "fastexcel", "xml.etree"} & set(modules)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_entities_are_refused_in_utf_16_too(refusal, encoding):
    document = '<!DOCTYPE annotations [<!ENTITY e "dog">]>' + cvat('<points label="&e;" points="1,1"/>')

    assert "defines entities" in refusal(document.encode(encoding), "export.xml")


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        ([task(region("r", {"x": 1, "y": 1, "keypointlabels": ["dog", "pet"]}))], "labels after"),
        (
            {"a": {"filename": "a.jpg", "regions": [
                {"shape_attributes": {"cx": 1, "cy": 1}, "region_attributes": {"name": "dog", "age": 3}}]}},
            "attributes that are not text",
        ),
        (
            {"images": [{"id": 1, "width": 9, "height": 9}], "categories": [{"id": 1, "name": "dog"}],
             "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 2, 2], "attributes": [1]}]},
            "attributes that are not text",
        ),
    ],
)  # fmt: skip
def test_what_a_shape_cannot_hold_is_counted(load, document, reason):
    loaded = load(document)

    assert loaded.marks["text"].to_list() == ["dog"]
    assert reason in " ".join(loaded.notes)


def test_a_list_of_marks_inside_an_object_is_refused_with_the_fix(refusal):
    assert "the list by itself" in refusal({"marks": [{"image": "a.jpg", "text": "dog"}]})


def test_a_workbooks_error_cells_are_counted(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["image", "annotator", "text"])
        sheet.write_row(1, 0, ["a.jpg", "ann"])
        sheet.write_formula(1, 2, "=1/0", None, "#DIV/0!")

    loaded = read_marks([tmp_path / "a.xlsx"])

    assert loaded.marks["text"].to_list() == [""]
    assert "which count as empty: 1." in loaded.notes[0]


def test_a_cvat_mask_is_the_box_of_its_pixels(load):
    mask = '<mask label="a" rle="1" left="80" top="40" width="40" height="20"/>'

    assert boxes(load(cvat(mask), "a.xml")) == [(0.4, 0.4, 0.6, 0.6)]


def test_via_turns_an_ellipse_in_radians(load):
    ellipse = {"cx": 100, "cy": 50, "rx": 10, "ry": 20, "theta": math.pi / 2}
    image = {"filename": "a.jpg", "regions": [{"shape_attributes": ellipse}]}

    assert boxes(load({"a": image}, image_size=(200, 100))) == [(0.4, 0.4, 0.6, 0.6)]


def test_labelmes_deleted_shapes_are_left_out(load):
    objects = "".join(
        f"<object><name>{name}</name><deleted>{deleted}</deleted><polygon><pt><x>1</x><y>1</y></pt></polygon></object>"
        for deleted, name in enumerate(["dog", "cat"])
    )

    loaded = load(f"<annotation><filename>a.jpg</filename>{objects}</annotation>", "a.xml")

    assert loaded.marks["text"].to_list() == ["dog"]
    assert "deleted shapes: 1" in " ".join(loaded.notes)


def test_each_frame_of_a_zooniverse_subject_is_an_image_of_its_own_size(load):
    given = classification(1, 9, [{"x": 50, "y": 50}, {"x": 50, "y": 50, "frame": 1}])
    given["metadata"]["subject_dimensions"].append({"naturalWidth": 100, "naturalHeight": 500})

    assert load(given).marks.select("image", "x", "y").rows() == [("5", 0.25, 0.5), ("5#1", 0.5, 0.1)]
