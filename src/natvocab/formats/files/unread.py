"""Formats that natvocab knows and does not read, so that a message can name each and the way out."""

import re
from collections.abc import Set

from natvocab.errors import InputError

_AS_COCO = "which is not read. Export it as COCO"
_BY_DATUMARO = "which is not read. Convert it to COCO, as Datumaro's `datum convert` does"
_AS_ROWS = "which is not read. Convert it to a table with a row for each box"
_ADD_HEADER = "Add a first row that names its columns, such as"
MASK_PICTURES = "Masks and folders named after classes are not read: convert them to COCO, as Datumaro does"

# The keys that give a JSON record away.
_JSON: list[tuple[Set[str], str]] = [
    ({"shapes", "tracks"}, "a reply of CVAT's API or its backup, which names no labels or images. Export the "
        'job as "CVAT for images", or use `natvocab connect cvat`'),
    ({"event", "webhook_id"}, "a CVAT webhook, which holds no shapes. Use `natvocab connect cvat`"),
    ({"image_id", "coco_id", "width"}, "Visual Genome's list of images. Give objects.json with it"),
    ({"project", "file", "metadata"}, "a VIA 3 project, and only VIA 1 and 2 are read. Convert it to COCO"),
    ({"marks"}, 'an object around a list of "marks". Give the list by itself, with an image in each mark'),
    ({"objects", "size"}, f"Supervisely's JSON, {_AS_COCO}"),
    ({"classes", "tags"}, f"Supervisely's JSON, {_AS_COCO}"),
    ({"data_row", "projects"}, "a Labelbox export, which is not read. Convert it to COCO"),
    ({"Labeled Data", "Label"}, "a Labelbox export, which is not read. Convert it to COCO"),
    ({"item", "annotations"}, f"V7's Darwin JSON, {_AS_COCO}"),
    ({"dataset", "image", "annotations"}, f"V7's Darwin JSON, {_AS_COCO}"),
    ({"metadata", "instances"}, f"SuperAnnotate's JSON, {_AS_COCO}"),
    ({"label_hash", "data_units"}, f"an Encord export, {_AS_COCO}"),
    ({"samples"}, f"a FiftyOne dataset, {_AS_COCO}"),
    ({"items", "categories"}, f"Datumaro's JSON, {_BY_DATUMARO}"),
    ({"asset", "regions"}, "VoTT's JSON, which is not read. Export it as Pascal VOC"),
    ({"assets", "tags"}, "VoTT's JSON, which is not read. Export it as Pascal VOC"),
    ({"imgHeight", "objects"}, "Cityscapes' polygons, which are not read. Convert them to COCO"),
    ({"name", "labels", "attributes"}, "Scalabel's or BDD100K's JSON, which is not read. Convert it to COCO"),
    ({"imageGcsUri"}, "a Vertex AI dataset, which is not read. Convert it to COCO or a table"),
    ({"task_id", "response", "params"}, "a Scale AI task, which is not read. Convert it to COCO"),
    ({"type", "class_names"}, "Ultralytics' NDJSON, which is not read. Convert it to a YOLO dataset"),
    ({"images", "annotations"}, "COCO without categories, such as its captions. Give the instances"),
    ({"images", "categories"}, "COCO without annotations. Give the instances, or a model's results"),
    ({"file_name", "objects"}, f"Hugging Face's metadata with lists of objects, {_AS_ROWS}"),
    ({"answers"}, "one image's responses from SageMaker Ground Truth, which do not name the image. Give the "
        "job's whole folder, with manifests/output/output.manifest in it"),
    ({"datasetObjectId"}, "a working file of SageMaker Ground Truth. Give the job's whole folder, or its "
        "output.manifest"),
]  # fmt: skip

_ALONE = ({"samples"}, {"answers"})  # which could be columns of a table too

_NUMBER = rb"[ \t]+-?\d[\d.e+-]*+"
_STARTS = [
    (rb"\s*[A-Za-z_]+(%s){14,15}[ \t]*(\r|\n|$)" % _NUMBER, f"KITTI's labels, {_BY_DATUMARO}"),
    (rb"imagesource:|\s*-?\d[\d.]*+(%s){7} [A-Za-z]" % _NUMBER, f"DOTA's labels, {_BY_DATUMARO}"),
    (rb"[A-Za-z]\S*+(%s){4,5}[ \t]*(\r|\n|$)" % _NUMBER, f"a list of names with boxes, {_AS_ROWS}"),
    (rb"(?i)\S+\.(jpe?g|png|bmp)( (-?[\d.]+,){4}\d+)+ *(\r|\n|$)", f"Keras YOLO's list of boxes, {_AS_ROWS}"),
]  # fmt: skip
# The first lines of tables that have no row for each mark under a header.
_TABLES = [
    (rb'(?i)[^\r\n]{0,80}[,;\t]"?Prediction_?String"?[\r\n]', f"a Kaggle submission, {_AS_ROWS}"),
    (rb"(?i)((train(ing)?|validat(e|ion)|test|unassigned)?,)?gs://[^,\r\n]+,",
        f"an AutoML or Vertex AI import file. {_ADD_HEADER} set,image,text,x_min,y_min,,,x_max,y_max,,"),
    (rb"(?i)[^,\r\n]{0,999}\.(jpe?g|png|bmp),([^,\r\n]*,)?(-?[\d.]+,){3}-?[\d.]+",
        f"a table of boxes without a header. {_ADD_HEADER} image,text,x_min,y_min,x_max,y_max"),
]  # fmt: skip
_BINARY_STARTS = [
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*", f"a picture. {MASK_PICTURES}"),
    (rb"(?s).{257}ustar|7z\xbc\xaf|Rar!\x1a", "an archive, and only zips are opened. Unpack it"),
    (rb"(?s)MATLAB \d.{120}", "a MATLAB file, which is not read. Convert it to COCO or a table"),
]
TFRECORD = (".tfrecord", ".tfrecords", ".tfrec", ".record")


class UnreadError(InputError):
    """A file of a known format. In a folder that also has labels which are read, it is only counted."""

    def __init__(self, source: str, what: str) -> None:
        super().__init__(f"{source}: this is {what}.")


def refuse_json(keys: Set[str], source: str) -> None:
    for telling, what in _JSON:
        if telling <= keys and (len(keys) == 1 or telling not in _ALONE):
            raise UnreadError(source, what)


def refuse_text(text: bytes, source: str) -> None:
    for start, what in _STARTS:
        if re.match(start, text):
            raise UnreadError(source, what)


def refuse_table(text: bytes, source: str) -> None:
    for start, what in _TABLES:
        if re.match(start, text):
            raise UnreadError(source, what)


def refuse_binary(data: bytes, source: str) -> None:
    # A TFRecord starts with a length, a checksum and then an Example's first field.
    if source.lower().endswith(TFRECORD) or re.match(rb"(?s).{4}\0{4}.{4}\n.{1,5}\n", data):
        raise UnreadError(source, f"a TFRecord, {_BY_DATUMARO}")
    for start, what in _BINARY_STARTS:
        if re.match(start, data):
            raise UnreadError(source, what)
