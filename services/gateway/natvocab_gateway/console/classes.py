"""The routes that change the class list, and the files that it and its objects are downloaded as."""

import json
import os
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import Base64Bytes, Field

from natvocab.analysis.display import as_csv
from natvocab.classes.model import ClassList
from natvocab.classes.reading import read_classes
from natvocab.errors import InputError
from natvocab.rpc.errors import NotFound
from natvocab.rpc.messages.classes import decode_classes, encode_classes
from natvocab.rpc.messages.releases import decode_release
from natvocab.v1 import classes_pb2 as pb
from natvocab_gateway.access import Gateway
from natvocab_gateway.console.access import Reader, Reviewer, Visitor, visitors_router
from natvocab_gateway.console.routes import catch_up, download, reduced_table
from natvocab_gateway.messages import Body, answer_of, as_json, body_of, query_of

_Edit: Any = body_of(pb.EditClassesRequest)
_Draft: Any = body_of(pb.DraftClassesRequest)
_Conversion: Any = Annotated[query_of(pb.ConvertObjectsRequest), Query()]
_EDITED = answer_of(pb.EditClassesResponse)

router = visitors_router()


class UploadedFile(Body):
    name: str = Field(pattern=r"^[^/\\\x00]*[^/\\\x00.][^/\\\x00]*$", max_length=255)
    content: Base64Bytes


class Upload(Body):
    files: list[UploadedFile] = Field(min_length=1, max_length=2)


@router.post("/classes", response_model=_EDITED)
def edit_classes(fields: _Edit, visitor: Reviewer) -> Response:
    return as_json(visitor.client.call("EditClasses", **fields, changed_by=visitor.name))


@router.post("/classes/draft", response_model=_EDITED)
def draft_classes(version: int, fields: _Draft, visitor: Reviewer, gateway: Gateway) -> Response:
    catch_up(visitor, gateway)
    with gateway.file_work.taken(visitor.client.dataset):
        classes = visitor.client.call("DraftClasses", **fields).classes
    return _replace(visitor, version, classes, "Drafted a list")


@router.post("/classes/reduced", response_model=_EDITED)
def adopt_reduced(version: int, size: int, alpha: float, visitor: Reviewer) -> Response:
    classes = ClassList.of_vocabulary(reduced_table(size, alpha, visitor))
    return _replace(visitor, version, encode_classes(classes), "Took a reduced vocabulary")


@router.post("/classes/upload", response_model=_EDITED)
def upload_classes(version: int, upload: Upload, visitor: Reviewer, gateway: Gateway) -> Response:
    """One file, as for `--classes`; or Open Images' hierarchy together with its CSV file of names."""
    listed, *beside = sorted(upload.files, key=lambda file: file.name.lower().endswith(".csv"))
    if beside and not (listed.name.lower().endswith(".json") and beside[0].name.lower().endswith(".csv")):
        raise InputError(
            "A class list is one file.\nOnly Open Images' hierarchy comes with its class descriptions."
        )
    with gateway.file_work.taken(visitor.client.dataset):
        classes = _read(listed, beside)
    return _replace(visitor, version, encode_classes(classes), f"Uploaded {listed.name}")


@router.get("/classes.csv")
def classes_file(visitor: Reader, release: str = "") -> Response:
    """The list or a release's classes, as `export` writes used-classes.csv."""
    if release:
        classes = decode_release(visitor.client.call("GetRelease", name=release).release).class_list
    elif found := visitor.client.call("GetClasses").classes:
        classes = decode_classes(found)
    else:
        raise NotFound("The dataset has no class list.\nDraft or upload one first.")
    return download(f"classes-{release}.csv" if release else "classes.csv", as_csv(classes.table))


@router.get("/objects")
def objects_file(fields: _Conversion, visitor: Reader, gateway: Gateway) -> Response:
    """COCO or YOLO. The header Natvocab-Notes has what `convert` would print, as a JSON list."""
    parked = catch_up(visitor, gateway).parked.count
    with gateway.file_work.taken(visitor.client.dataset):
        made = visitor.client.call("ConvertObjects", **dict(fields))
    response = download(made.file_name, made.content)
    response.headers["Natvocab-Notes"] = json.dumps(
        [f"Left out parked images: {parked:,}"] * bool(parked) + made.notes
    )
    return response


def _replace(visitor: Visitor, version: int, classes: object, summary: str) -> Response:
    edit = {"classes": classes, "summary": summary}
    return as_json(visitor.client.call("EditClasses", version=version, changed_by=visitor.name, replace=edit))


def _read(listed: UploadedFile, beside: list[UploadedFile]) -> ClassList:
    """The readers take paths, so the files lie in a folder of their own meanwhile."""
    with tempfile.TemporaryDirectory(prefix="natvocab-upload-") as folder:
        try:
            for file in (listed, *beside):
                Path(folder, file.name).write_bytes(file.content)
            return read_classes(Path(folder, listed.name))
        except (OSError, UnicodeEncodeError) as error:
            cause = getattr(error, "strerror", "its name is not text")
            raise InputError(f"The file cannot be stored: {cause}.\nRename it, and try again.") from None
        except InputError as error:
            raise InputError(str(error).replace(folder + os.sep, "")) from None
