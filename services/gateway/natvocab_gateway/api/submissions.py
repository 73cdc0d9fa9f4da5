"""Submit and Delete as plain JSON. The fields are those of the gRPC messages."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NotRequired, TypeVar

from pydantic import BaseModel, Field, with_config
from typing_extensions import TypedDict  # pydantic refuses that of Python 3.11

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


# Dictionaries and not models, which take five times as long to make and to turn into messages.
_strict = with_config(extra="forbid", coerce_numbers_to_str=True)


@_strict
class Mark(TypedDict, total=False):
    """A click has x and y, and a box the four corners: fractions of the image, from its top left."""

    id: str
    text: str
    x: float | None
    y: float | None
    x_min: float | None
    y_min: float | None
    x_max: float | None
    y_max: float | None
    object: str
    image_uri: str
    flag: str
    reference: str
    attributes: dict[str, str]


@_strict
class Submission(TypedDict):
    """One annotator's whole work on one image."""

    key: NotRequired[Key]
    version: NotRequired[Version]
    image: str
    annotator: str
    marks: list[Mark]


@_strict
class Deletion(TypedDict, total=False):
    key: Key
    version: Version
    image: str
    annotator: str


class Submissions(BaseModel, extra="forbid"):
    submissions: list[Submission]


class Deletions(BaseModel, extra="forbid"):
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
    return _receipt(client.submit(_as_messages(body.submissions, common_pb2.Submission)))


@router.post("/deletions")
def delete(body: Deletions, client: Deleter) -> Receipt:
    return _receipt(client.delete(_as_messages(body.deletions, annotations_pb2.Deletion)))


def _as_messages(given: Sequence[Mapping[str, Any]], kind: type[M]) -> list[M]:
    try:
        return [kind(**fields) for fields in given]
    except (TypeError, ValueError) as error:
        raise InputError(f"A value cannot be stored: {str(error)[:200]!a}.") from None


def _receipt(sent: Sent) -> Receipt:
    return Receipt(
        outcomes=[
            annotations_pb2.Outcome.Name(one).removeprefix("OUTCOME_").lower() for one in sent.outcomes
        ],
        refusals=[Refusal(index=index, cause=cause) for index, cause in sent.refusals.items()],
        position=sent.position,
    )
