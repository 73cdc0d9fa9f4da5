"""Submit and Delete. Unlike the RPCs, they take more at once than one transaction should hold."""

from typing import Any

from fastapi import Response

from natvocab.rpc.client import Sent
from natvocab.rpc.messages.records import as_message
from natvocab.v1.annotations_pb2 import DeleteRequest, Receipt, Refusal, SubmitRequest
from natvocab_gateway.api.tokens import Deleter, Submitter, dataset_router
from natvocab_gateway.messages import answer_of, as_json, body_of

router = dataset_router("submissions")

_Submissions: Any = body_of(SubmitRequest)
_Deletions: Any = body_of(DeleteRequest)


@router.post("/submissions", response_model=answer_of(Receipt))
def submit(body: _Submissions, client: Submitter) -> Response:
    """A submission is one annotator's whole work on one image. One with a bad mark is refused by itself.

    `key` is your id for it; without one, the image and annotator are the key. The highest `version` wins:
    give microseconds since 1970, or none for now. A click has `x` and `y`, and a box the four corners, as
    fractions of the image from its top left. The answer comes once the submissions are on disk.
    """
    return _receipt(client.submit(as_message(SubmitRequest, body).submissions))


@router.post("/deletions", response_model=answer_of(Receipt))
def delete(body: _Deletions, client: Deleter) -> Response:
    """Each names a submission by its key or, if it has none, by its image and annotator."""
    return _receipt(client.delete(as_message(DeleteRequest, body).deletions))


def _receipt(sent: Sent) -> Response:
    refusals = [Refusal(index=index, cause=cause) for index, cause in sent.refusals.items()]
    return as_json(Receipt(outcomes=sent.outcomes, refusals=refusals, position=sent.position))
