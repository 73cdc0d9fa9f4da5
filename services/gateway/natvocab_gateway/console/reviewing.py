"""What is doubtful, and the decisions on it. A decision always bears the name of the link that made it."""

from typing import Annotated, Literal

from fastapi import Path, Response
from pydantic import BaseModel

from natvocab.v1 import browse_pb2
from natvocab.v1 import review_pb2 as pb
from natvocab_gateway.console.access import Reader, Reviewer, visitors_router
from natvocab_gateway.console.answers import as_download, as_json, merged

router = visitors_router()


class Choice(BaseModel, extra="forbid", str_max_length=10_000):
    text: str = ""
    point: str = ""
    image: str = ""
    entity: str = ""
    name: str = ""
    parent: str = ""


@router.get("/doubts")
def doubts(visitor: Reader) -> Response:
    return as_json(visitor.client.ask(visitor.client.review.ListDoubts, pb.ListDoubtsRequest()))


@router.get("/refinements")
def refinements(visitor: Reader) -> Response:
    return as_json(visitor.client.ask(visitor.client.review.ListRefinements, pb.ListRefinementsRequest()))


@router.get("/string")
def string(text: str, visitor: Reader) -> Response:
    return as_json(
        visitor.client.ask(visitor.client.browse.GetString, browse_pb2.GetStringRequest(text=text))
    )


@router.get("/senses")
def senses(text: str, visitor: Reader) -> Response:
    return as_json(
        visitor.client.ask(visitor.client.browse.FindSenses, browse_pb2.FindSensesRequest(text=text))
    )


@router.get("/decisions")
def decisions(visitor: Reader) -> Response:
    return as_json(
        merged(visitor.client.pages(visitor.client.review.ListDecisions, pb.ListDecisionsRequest()))
    )


@router.get("/decisions/{file}.csv")
def decisions_file(file: Literal["overrides", "ontology"], visitor: Reader) -> Response:
    files = visitor.client.ask(visitor.client.review.ExportDecisions, pb.ExportDecisionsRequest())
    return as_download(f"{file}.csv", getattr(files, file))


@router.post("/decisions")
def decide(choice: Choice, visitor: Reviewer) -> Response:
    decision = pb.Decision(**choice.model_dump(), decided_by=visitor.name)
    return as_json(visitor.client.ask(visitor.client.review.Decide, pb.DecideRequest(decision=decision)))


@router.delete("/decisions/{number}")
def undo(number: Annotated[int, Path(ge=1, lt=2**31)], visitor: Reviewer) -> Response:
    return as_json(
        visitor.client.ask(visitor.client.review.Undo, pb.UndoRequest(number=number, undone_by=visitor.name))
    )
