import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image

import natvocab
from natvocab.formats import ReadOptions, read_marks
from natvocab.marks import BOX

SIZE = {"image_size": (1000, 500)}
BOXES = [(0.0, 0.0, 0.1, 0.1), (0.9, 0.8, 1.0, 1.0)]
CORNERS = ["0,0,100,50", "900,400,1000,500"]
CORNER_AND_SIZE = ["0,0,100,50", "900,400,100,100"]
CENTRE_AND_SIZE = ["50,25,100,50", "950,450,100,100"]


def table(headers, places):
    return "\n".join([f"image,annotator,text,{headers}", *(f"a.jpg,ann,dog,{one}" for one in places)])


def keyed(keys, places):
    return [
        f'"{dict(zip(keys.split(), json.loads(box), strict=True))}"' for box in map("[{}]".format, places)
    ]


def boxes(read):
    return read.marks.select(BOX).rows()


@pytest.mark.parametrize(
    ("headers", "places"),
    [
        *((one, CORNERS) for one in (
            "x1,y1,x2,y2", "X0,Y0,X1,Y1", "left,top,right,bottom", "xtl,ytl,xbr,ybr",
            "min_x,min_y,max_x,max_y",
            "bbox.x1,bbox.y1,bbox.x2,bbox.y2", "Left (px),Top (px),Right (px),Bottom (px)", "x,y,x2,y2",
            "box_xmin,box_ymin,box_xmax,box_ymax", "top_left_x,top_left_y,bottom_right_x,bottom_right_y",
        )),
        ("ymin,xmin,ymax,xmax", ["0,0,50,100", "400,900,500,1000"]),
        ("x1,y1,x2,y2,x3,y3,x4,y4", ["50,0,100,25,50,50,0,25", "900,400,1000,400,1000,500,900,500"]),
        *((one, CORNER_AND_SIZE) for one in (
            "left,top,width,height", "x_min,y_min,w,h", "x1,y1,w,h", "x,y,w,h", "x,y,width,height",
            "bbox_x,bbox_y,bbox_width,bbox_height", "bb_left,bb_top,bb_width,bb_height",
        )),
        *((one, CENTRE_AND_SIZE) for one in ("cx,cy,w,h", "x_center,y_center,width,height", "x,y,w,h")),
        ("xc,yc,w,h", ["0.05,0.05,0.1,0.1", "0.95,0.9,0.1,0.2"]),
        *(("bbox", [form.format(*one.split(",")) for one in places])
          for places in (CORNERS, CORNER_AND_SIZE, CENTRE_AND_SIZE)
          for form in ('"[{}, {}, {}, {}]"', '"({}.0,{}.0,{}.0,{}.0)"', "{} {} {} {}", "[ {}. {}. {}. {}.]")),
        ("Bounding Box", ['"[[0, 0], [100, 50]]"', '"[[900, 400], [1000, 500]]"']),
        ("yxyx", ["0 0 50 100", "400 900 500 1000"]),
        ("box", keyed("xmin ymin xmax ymax", CORNERS)),
        ("bbox", keyed("x y w h", CORNER_AND_SIZE)),
    ],
)  # fmt: skip
def test_boxes_under_usual_headers_are_read(load, headers, places):
    read = load(table(headers, places * 3), **SIZE)

    assert boxes(read) == BOXES * 3
    assert not read.attributes
    assert "not read" not in " ".join(read.notes)


@pytest.mark.parametrize("kind", ["jsonl", "json", "parquet", "polars", "pandas", "numpy"])
@pytest.mark.parametrize("as_box", [list, lambda box: dict(zip(("x", "y", "w", "h"), box, strict=True))])
def test_a_box_in_one_value_is_read_from_every_kind_of_table(tmp_path, kind, as_box):
    records = [
        {"file_name": "a.jpg", "label": "dog", "bbox": as_box(box)}
        for box in ([0, 0, 100, 50], [900, 400, 100, 100])
    ]
    source = tmp_path / f"a.{kind}"
    if kind == "parquet":
        pl.DataFrame(records).write_parquet(source)
    elif kind.startswith("json"):
        source.write_text(json.dumps(records) if kind == "json" else "\n".join(map(json.dumps, records)))
    else:
        source = pl.DataFrame(records) if kind == "polars" else pd.DataFrame(records)
        if kind == "numpy":
            source["bbox"] = [np.array(one) for one in source["bbox"]]

    assert boxes(read_marks([source], ReadOptions(**SIZE))) == BOXES


@pytest.mark.parametrize(
    ("headers", "place"), [("bbox", "200 100 400 200"), ("x,y,width,height", "200,100,400,200")]
)
def test_a_box_that_fits_in_several_ways_is_a_question_with_its_answers(load, refusal, headers, place):
    content = table(headers, [place])

    assert "--box-format xywh for the top left corner" in refusal(content, **SIZE)
    assert boxes(load(content, box_format="xywh", **SIZE)) == [(0.2, 0.2, 0.6, 0.6)]
    assert boxes(load(content, box_format="cxcywh", **SIZE)) == [(0.0, 0.0, 0.4, 0.4)]


def test_one_box_over_the_edge_does_not_make_corners_centres(refusal):
    assert "--box-format" in refusal(table("bbox", ["900 450 150 80"]), **SIZE)


def test_other_answers_to_the_question(load):
    assert boxes(load(table("bbox", ["100 200 200 400"]), box_format="yxyx", **SIZE)) == [
        (0.2, 0.2, 0.4, 0.4)
    ]
    points = load(table("x,y,w,h", ["200,100,400,200"]), box_format="none", **SIZE)
    assert points.marks.select("x", "y", "x_min", "w").rows() == [(0.2, 0.2, None, "400")]


@pytest.mark.parametrize("meant", ["xyxy", "xywh", "cxcywh"])
@pytest.mark.parametrize("largest", [0.05, 0.3, 1.0])
@pytest.mark.parametrize("count", [1, 4, 300])
def test_random_boxes_are_read_right_or_asked_about(load, meant, largest, count):
    random = np.random.default_rng(count)
    size = random.uniform(0.02, largest, (count, 2))
    corner = random.uniform(0, 1 - size)
    given = {"xyxy": (corner, corner + size), "xywh": (corner, size), "cxcywh": (corner + size / 2, size)}
    try:
        read = load(table("bbox", [" ".join(map(str, row)) for row in np.hstack(given[meant])]))
    except natvocab.InputError as error:
        assert f"--box-format {meant}" in str(error) and (count < 300 or largest < 0.3)
    else:
        assert np.allclose(boxes(read), np.hstack([corner, corner + size]))


@pytest.mark.parametrize(
    "content",
    [
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,1000,500,dog,100,100,300,200",  # TensorFlow
        "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax\na.jpg,xclick,dog,1,0.1,0.3,0.2,0.4",
        "label_name,left,top,width,height,image_name,img_w,img_h\ndog,100,100,200,100,a.jpg,1000,500",
        'image_id,width,height,xyxy,category\na.jpg,1000,500,"[100, 100, 300, 200]",dog',
        "file,class,name,x1,y1,x2,y2\na.jpg,16,dog,0.1,0.2,0.3,0.4",  # a detector's numbers beside its names
        "path,tag,left,top,w,h,width,height\na.jpg,dog,100,100,200,100,1000,500",
        "Boxes from May\n\nFile Name;Class Name;X1;Y1;X2;Y2\na.jpg;dog;0,1;0,2;0,3;0,4",
    ],
)
def test_other_tools_tables_are_read_and_the_output_says_how(load, content):
    read = load(content)

    assert read.marks.select("image", "text", *BOX).rows() == [("a.jpg", "dog", 0.1, 0.2, 0.3, 0.4)]
    assert "took the image from" in read.notes[0]


def test_retinanets_table_has_no_header_and_its_images_give_the_size(load, refusal, tmp_path):
    Image.new("RGB", (1000, 500)).save(tmp_path / "a.jpg")
    content = "a.jpg,100,100,300,200,dog\nb.jpg,,,,,\n"

    read = load(content)

    assert read.marks.select("image", "text", "x").rows() == [("a.jpg", "dog", 0.2), ("b.jpg", "", None)]
    assert "row 3: x_min is 'near'" in refusal(content + "a.jpg,near,1,20,20,cat\n")


def test_a_width_and_height_are_not_the_images_if_they_are_the_boxs(load):
    read = load(table("x1,y1,x2,y2,width,height", ["100,100,300,250,200,150"]), **SIZE)

    assert boxes(read) == [(0.1, 0.2, 0.3, 0.5)]
    assert "'width', 'height': kept as given" in read.notes[-1]


def test_a_size_beside_many_points_on_one_image_is_the_images(load):
    read = load(table("x,y,width,height", [f"{50 * at},100,1000,500" for at in range(1, 15)]))

    assert read.marks.select("x", "y", "x_min").row(1) == (0.1, 0.2, None)


def test_rows_without_a_size_are_points(load):
    read = load(table("cx,cy,w,h", ["200,100,,", "200,100,100,100"]), **SIZE)

    assert read.marks.select("x", "y", "x_min").rows() == [(0.2, 0.2, None), (0.2, 0.2, 0.15)]


@pytest.mark.parametrize(
    ("headers", "place"),
    [("click_x,click_y", "200,100"), ("point", '"[200, 100]"'), ("position", "\"{'x': 200, 'y': 100}\"")],
)
def test_points_under_usual_headers_are_read(load, headers, place):
    assert load(table(headers, [place]), **SIZE).marks.select("x", "y").rows() == [(0.2, 0.2)]


@pytest.mark.parametrize(
    ("headers", "place"),
    [
        ("gt_x1,gt_y1,gt_x2,gt_y2", "1,2,3,4"), ("nose_x,nose_y", "1,2"), ("x %,y %", "10,20"),
        ("keypoints", '"[1, 2, 2, 3, 4, 2]"'), ("box_2d", '"[1, 2, 3, 4]"'), ("where", '"[1, 2, 3, 4]"'),
        ("bbox_0,bbox_1,bbox_2,bbox_3", "1,2,3,4"), ("EncodedPixels", "1 3 10 5"), ("left,top", "1,2"),
        ("bbox", '"[[1, 2, 3, 4], [5, 6, 7, 8]]"'), ("row,col", "1,2"), ("shape", "POINT (1 2)"),
        ("px,py", "1,2"), ("headx,heady", "1,2"), ("l,t,r,b", "1,2,3,4"), ("u,v", "1,2"), ("loc", '"(1, 2)"'),
        ("target", "1 2 3 4"), ("segmentation", "1 3 10 5 20 4"),
        ("x1,y1,x2,y2,X 1,Y 1,X 2,Y 2", "1,2,3,4,5,6,7,8"),
    ],
)  # fmt: skip
def test_what_looks_like_geometry_is_never_passed_over_in_silence(load, refusal, headers, place):
    first = repr(headers.split(",")[0])

    message = refusal(table(headers, [place]), **SIZE)
    beside = load(table(f"x_min,y_min,x_max,y_max,{headers}", [f"0,0,0.5,0.5,{place}"]))

    assert first in message and "--column x=HEADER" in message and "--box-format none" in message
    assert first in beside.notes[-1]
    assert load(table(headers, [place]), box_format="none").marks["x"].to_list() == [None]


@pytest.mark.parametrize(
    ("header", "outline"),
    [
        ("polygon", "[[100, 100], [300, 150], [200, 200]]"), ("segmentation", "[[100,100,300,150,200,200]]"),
        ("points", "100,100;300,150;200,200"), ("WKT", "POLYGON ((100 100, 300 150, 200 200, 100 100))"),
    ],
)  # fmt: skip
def test_an_outline_gives_the_box_around_it(load, header, outline):
    read = load(table(header, [f'"{outline}"'] * 3 + ["", "[1 2 3]"]), skip_bad=True, **SIZE)

    assert sorted(boxes(read), key=str) == [(0.1, 0.2, 0.3, 0.4)] * 3 + [(None,) * 4]
    assert read.marks["outlined"].count() == 3 and read.rejected["row"].to_list() == [6]


@pytest.mark.parametrize(
    ("headers", "cells", "options"),
    [
        ("width,height", ["0.2,0.3,1920,1080", "0.2,0.3,1366,768"], {}),  # of each person's screen
        ("width,height", ["200,150,1920,1080", "200,150,1366,768"], SIZE),
        ("image_width,image_height,width,height", ["200,150,1000,500,1000,500"], {}),
        ("bbox", ["0.2,0.3,10 20 300 400"], {}), ("x1,y1,x2,y2", ["200,150,10,20,300,400"], SIZE),
        ("confidence", ["0.2,0.3,1"] * 60 + ["0.2,0.3,2"], {}),
        ("score", ["0.2,0.3,0.5", "0.2,0.3,0.5", "0.2,0.3,NA"], {}),
    ],
)  # fmt: skip
def test_clicks_stay_clicks_beside_columns_that_mean_something_else(load, headers, cells, options):
    read = load(table(f"x,y,{headers}", cells), **options)

    assert read.marks.select("x", "y", "x_min").rows() == [(0.2, 0.3, None)] * len(cells)


def test_a_row_may_lack_an_annotator_under_another_tools_header(load, refusal):
    assert load("image,text,worker\na,dog,w1\na,cat,").marks["annotator"].sort().to_list() == ["marks", "w1"]
    assert "the annotator is empty" in refusal("image,text,annotator\na,dog,w1\na,cat,")


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.csv", "image_id,PredictionString\nabc,0.9 10 20 30 40\n", "Kaggle submission"),
        ("a.csv", "TRAIN,gs://b/a.jpg,Tomato,0.1,0.2,,,0.3,0.4,,\n", "AutoML"),
        ("a.csv", "a.jpg,dog,0.1,0.2,0.3,0.4\n", "without a header"),
        ("a.txt", "a.jpg 100,100,300,200,0 5,5,20,20,1\n", "Keras YOLO"),
    ],
)
def test_tables_that_are_not_read_are_named_and_the_advice_works(load, refusal, name, content, named):
    message = refusal(content, name)

    assert named in message
    if header := message.partition("such as ")[2].removesuffix("."):
        assert boxes(load(f"{header}\n{content}")) == [(0.1, 0.2, 0.3, 0.4)]


def test_columns_that_only_sound_like_geometry_are_attributes(load):
    cells = {
        "location": "Paris 12", "left": "yes", "top": "shirt", "mask": "m/1/2.png", "max": "3", "day": "4",
        "points": '"1,5"', "boxed_at": "2025-01-02 10:30", "size_px": "9", "top_k": "5", "shape": "3 224 224",
    }  # fmt: skip

    read = load(table(",".join(cells), [",".join(cells.values())]))

    assert len(read.attributes) == len(cells) and not read.notes


def test_any_columns_can_be_named(load):
    named = {"x": "a", "y": "b", "width": "c", "height": "d"}

    assert boxes(load(table("a,b,c,d", CORNER_AND_SIZE), columns=named, **SIZE)) == BOXES
    assert boxes(load(table("e", [f'"{one}"' for one in CORNERS]), columns={"bbox": "e"}, **SIZE)) == BOXES


def test_a_bad_row_is_named_by_the_files_own_header(refusal):
    good = [f'"{one}"' for one in CORNERS]

    assert "row 4: width is 'wide'" in refusal(
        table("left,top,width,height", [*CORNERS, "9,9,wide,9"]), **SIZE
    )
    assert "row 4: bbox is '[1 2 3]', which is not one box" in refusal(
        table("bbox", [*good, "1 2 3"]), **SIZE
    )


@pytest.mark.parametrize("width", ["N/A", '"1,000"'])
def test_one_bad_size_spoils_only_its_row(load, width):
    content = f"file,label,width,height,x1,y1,x2,y2\na,dog,1000,500,0,0,100,50\nb,cat,{width},500,0,0,100,50"

    read = load(content, skip_bad=True)

    assert boxes(read) == BOXES[:1] and read.rejected["cause"][0].startswith("width is")


def test_two_columns_that_could_hold_the_names_are_a_question(load, refusal):
    content = "filename,label,category\na.jpg,poodle,animal"

    assert "'label' or 'category'. Say which with --column text=HEADER" in refusal(content)
    assert load(content, columns={"text": "label"}).marks["text"].to_list() == ["poodle"]


def test_a_path_that_is_only_a_folder_is_not_the_image(load):
    assert load("path,filename,label\nx,a.jpg,dog\nx,b.jpg,dog").marks["image"].to_list() == [
        "a.jpg",
        "b.jpg",
    ]


def test_a_videos_name_is_not_taken_for_an_image(refusal):
    assert "--column image=HEADER" in refusal("filename,frame,label\na.mp4,1,dog\na.mp4,2,cat")


@pytest.mark.parametrize(
    ("headers", "cells", "annotator"),
    [("Worker ID", "w1", "w1"), ("model,conf", "owl,0.5", "owl"), ("model", "Corolla", "marks")],
)
def test_annotators_under_usual_headers(load, headers, cells, annotator):
    assert load(f"image,text,{headers}\na.jpg,car,{cells}").marks["annotator"].to_list() == [annotator]


@pytest.mark.parametrize(
    "form",
    [
        "file,class,name,x1,y1,x2,y2\na.jpg,16,{},0.1,0.2,0.3,0.4\n",
        "a.jpg,1,2,300,400,{0}\nb.jpg,1,2,3,4,{0}\n",
    ],
)
@pytest.mark.slow
def test_relabel_changes_the_column_that_build_reads(save, tmp_path, form):
    natvocab.relabel(save(form.format("poodle")), tmp_path / "new.csv", classes=["dog"], **SIZE)

    assert (tmp_path / "new.csv").read_text() == form.format("dog")
