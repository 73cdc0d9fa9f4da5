import json

import pytest
from PIL import Image, ImageOps

from natvocab.formats import read_marks
from natvocab.marks import BOX


def table(columns, *rows):
    return f"image;annotator;text;{columns}\n" + "".join(f"a;ann;dog;{row}\n" for row in rows)


def points(loaded):
    return loaded.marks.select("x", "y").rows()


def test_points_boxes_and_bare_answers_mix(load):
    content = table(
        "x;y;X Min;ymin;x_max;y-max", "0.5;1.01;;;;", ";;0.4;1.3;0.2;-0.1", "9;9;0;0;0.5;0.5", ";;;;;"
    )

    assert load(content, units="fractions").marks.select("x", "y", *BOX).rows() == [
        (0.5, 1.0, None, None, None, None),
        (0.3, 0.5, 0.2, 0.0, 0.4, 1.0),
        (0.25, 0.25, 0.0, 0.0, 0.5, 0.5),
        (None,) * 6,
    ]


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ("1.1;0;1.2;1", "x_min is 1.1"),
        ("0;-0.2;1;-0.1", "y_min is -0.2"),
        ("0;0;1;", "y_max is empty"),
        ("0;0;40;1", "x_max is 40"),
    ],
)
def test_a_box_off_the_image_or_without_a_corner_is_bad(refusal, box, cause):
    assert f"row 3: {cause}" in refusal(table(";".join(BOX), "0.1;0.1;0.2;0.2", box))


def test_pixels_are_sized_by_the_row_then_the_image_then_the_option(load, tmp_path):
    Image.new("RGB", (400, 200)).save(tmp_path / "a.png")
    content = table(
        "x;y;image_width;image_height;image_uri",
        "100;50;200;100;a.png",
        "100;50;;;a.png",
        f"100;50;;;{(tmp_path / 'a.png').as_uri()}",
        "100;50;;;absent.png",
        "100;50;;;marks.csv",
        "1;0;;;",
    )

    found = points(load(content, image_size=(1000, 500)))

    assert found == [(0.5, 0.5), (0.25, 0.25), (0.25, 0.25), (0.1, 0.1), (0.1, 0.1), (0.001, 0.0)]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_as_large_as_it_is_displayed(load, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", (400, 200)).save(tmp_path / "turned.jpg", exif=exif)
    width, height = ImageOps.exif_transpose(Image.open(tmp_path / "turned.jpg")).size

    assert points(load(table("x;y;image_uri", "100;150;turned.jpg"))) == [(100 / width, 150 / height)]


def test_a_box_in_pixels_is_clipped(load):
    marks = load(table(";".join(BOX), "-10;50;230;25"), image_size=(200, 100)).marks

    assert marks.select(BOX).row(0) == (0.0, 0.25, 1.0, 0.5)


def test_units_are_settled_for_each_file(save):
    columns = "x;y;image_width;image_height"
    files = [
        save(table(columns, "50;25;100;100"), "a.csv"),
        save(table(columns, "0.5;0.25;100;100"), "b.csv"),
    ]

    assert points(read_marks(files)) == [(0.5, 0.25)] * 2


@pytest.mark.parametrize("skip_bad", [False, True])
def test_pixels_need_a_size(refusal, skip_bad):
    message = refusal(table("x;y", "10;20", "412;80"), skip_bad=skip_bad)

    assert "row 3: the coordinates are pixels" in message
    assert "--image-size" in message


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("50;50;;", "the coordinates are pixels, but the image's size is unknown"),
        ("50;50;0;100", "image_width is '0'"),
        ("50;50;100;tall", "image_height is 'tall'"),
        ("500;50;100;100", "x is 500, which is outside the image"),
        ("1,234;50;2000;100", "x is '1,234', which may be thousands or decimals"),
        ("1.234;50;2000;100", "x is '1.234', which may be thousands or decimals"),
        ("50;50;1.600;100", "image_width is '1.600'. Give a plain number"),
    ],
)
def test_a_row_in_pixels_needs_a_clear_place_and_size(refusal, row, cause):
    assert f"row 3: {cause}" in refusal(table("x;y;image_width;image_height", "50;50;100;100", row))


def test_three_decimals_are_read_when_they_cannot_be_thousands(load):
    assert points(load(table("x;y", "1,250;10,5"), image_size=(2000, 100))) == [(0.000625, 0.105)]
    assert points(load(table("x;y", "12.500;25.000"), image_size=(50, 50))) == [(0.25, 0.5)]


@pytest.mark.parametrize(
    "rows",
    [["0.5;0.5", "250;100"], ["1;1", "0;1"], [f"{n};50" for n in range(5, 100)]],
    ids=["mixed", "whole", "%"],
)
def test_doubtful_units_are_asked_for(load, refusal, rows):
    content = table("x;y", *rows)

    assert "--units pixels" in refusal(content, image_size=(500, 500))
    assert (
        points(load(content, image_size=(500, 500), units="pixels"))[0][0]
        == float(rows[0].split(";")[0]) / 500
    )


def test_one_click_in_the_corner_pixel_raises_no_doubt(load):
    content = table("x;y", "0.5;0.5", *["250;100"] * 99)

    assert points(load(content, image_size=(500, 500)))[:2] == [(0.001, 0.001), (0.5, 0.2)]


def test_given_image_folders_no_header_outside_them_is_read(load, refusal, tmp_path):
    for folder in ("input", "photos", "photos-private"):
        (tmp_path / folder).mkdir()
        Image.new("L", (200, 100)).save(tmp_path / folder / "a.png")
    (tmp_path / "photos/link.png").symlink_to(tmp_path / "photos-private/a.png")
    allowed = {"image_folders": ["https://example.com", tmp_path / "photos"]}

    def given(uri):
        return f"image,annotator,text,x,y,image_uri\na,ann,dog,50,50,{uri}\n", "input/marks.csv"

    for uri in ("a.png", "../photos/a.png"):
        assert load(*given(uri), **allowed).marks["x"][0] == 0.25
    for uri in ("../photos-private/a.png", "../photos/link.png", f"file://{tmp_path}/photos-private/a.png"):
        assert "a folder that --images allows" in refusal(*given(uri), **allowed)
        assert load(*given(uri)).marks["x"][0] == 0.25
    via = {
        "a": {"filename": "../photos-private/a.png", "regions": [{"shape_attributes": {"cx": 50, "cy": 5}}]}
    }
    assert load(json.dumps(via), "input/via.json", **allowed).marks["x"][0] is None


def test_a_point_is_clipped_within_five_percent_of_an_edge_and_bad_beyond(load):
    loaded = load(table("x;y", "1.05;-0.05", "1.051;0.5", "0.5;-0.051"), skip_bad=True)

    assert (points(loaded), loaded.rejected["row"].to_list()) == ([(1.0, 0.0)], [3, 4])


def test_three_rows_in_a_hundred_of_the_other_kind_are_a_doubt(refusal):
    assert "looks like pixels" in refusal(
        table("x;y", *["0.5;0.5"] * 3, *["250;100"] * 97), image_size=(500, 500)
    )


def test_as_many_large_values_as_fractions_are_bad_rows_and_not_pixels(load):
    assert points(load(table("x;y", "0.5;0.25", "250;100"), skip_bad=True)) == [(0.5, 0.25)]


def test_small_pixels_in_a_narrow_image_do_not_pass_for_percentages(load):
    content = table("x;y", *(f"{n};50" for n in range(5, 100)))

    assert points(load(content, image_size=(100, 500)))[0] == (0.05, 0.1)
