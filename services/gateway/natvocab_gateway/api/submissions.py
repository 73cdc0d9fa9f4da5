"""Submit and Delete as plain JSON. The fields are those of the gRPC messages."""

from typing import Annotated, TypeVar

from google.protobuf.json_format import ParseDict, ParseError
from pydantic import BaseModel, Field

from natvocab.errors import InputError
from natvocab.rpc.client import Sent
from natvocab.v1 import annotations_pb2, common_pb2
from natvocab_gateway.api.tokens import Deleter, Submitter, dataset_router

M = TypeVar("M", common_pb2.Submission, annotations_pb2.Deletion)

router = dataset_router("submissions")

Key = Annotated[
    str, Field(description="Your id for the work. Without one, the image and annotator are the key.")
]
Version = Annotated[int, Field(description="The highest wins. Microseconds since 1970, or 0 for now.")]


class _Strict(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    pass


class Mark(_Strict):
    """A click has x and y, and a box the four corners: fractions of the image, from its top left."""

    id: str = ""
    text: str = ""
    x: float | None = None
    y: float | None = None
    x_min: float | None = None
    y_min: float | None = None
    x_max: float | None = None
    y_max: float | None = None
    object: str = ""
    image_uri: str = ""
    flag: str = ""
    reference: str = ""
    attributes: dict[str, str] = {}


class Submission(_Strict):
    """One annotator's whole work on one image."""

    key: Key = ""
    version: Version = 0
    image: str
    annotator: str
    marks: list[Mark]


class Deletion(_Strict):
    key: Key = ""
    version: Version = 0
    image: str = ""
    annotator: str = ""


class Submissions(_Strict):
    submissions: list[Submission]


class Deletions(_Strict):
    deletions: list[Deletion]


class Refusal(BaseModel):
    index: int
    cause: str


class Receipt(BaseModel):
    outcomes: list[str] = Field(
        description="new, replaced, unchanged, stale, refused, deleted or erased, in order."
    )
    refusals: list[Refusal]
    position: int


@router.post("/submissions")
def submit(body: Submissions, client: Submitter) -> Receipt:
    """Answers once they are on disk. One with a bad mark is refused by itself."""
    messages = [_as_message(one, common_pb2.Submission()) for one in body.submissions]
    return _receipt(client.submit(messages))


@router.post("/deletions")
def delete(body: Deletions, client: Deleter) -> Receipt:
    messages = [_as_message(one, annotations_pb2.Deletion()) for one in body.deletions]
    return _receipt(client.delete(messages))


def _as_message(model: BaseModel, message: M) -> M:
    try:
        return ParseDict(model.model_dump(exclude_defaults=True), message)
    except (ParseError, ValueError) as error:
        raise InputError(f"A value cannot be stored: {str(error)[:200]!a}.") from None


def _receipt(sent: Sent) -> Receipt:
    return Receipt(
        outcomes=[
            annotations_pb2.Outcome.Name(one).removeprefix("OUTCOME_").lower() for one in sent.outcomes
        ],
        refusals=[Refusal(index=index, cause=cause) for index, cause in sent.refusals.items()],
        position=sent.position,
    )
