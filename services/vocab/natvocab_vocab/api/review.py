"""ReviewService."""

import sys
import time

import grpc
import polars as pl
import sqlalchemy as sa

from natvocab.analysis.display import as_csv
from natvocab.errors import InputError
from natvocab.ontology import ONTOLOGY_COLUMNS
from natvocab.ontology.compounds import head_of
from natvocab.ontology.custom import MAX_DEPTH, PINNED_ONLY
from natvocab.result.overrides import NONE, OVERRIDE_COLUMNS, class_named, text_key
from natvocab.rpc.errors import NotFound, Superseded
from natvocab.submissions.ids import ids_in_results
from natvocab.v1 import review_pb2 as pb
from natvocab.v1.review_pb2_grpc import ReviewServiceServicer
from natvocab_vocab import limits, live_suggestions
from natvocab_vocab.api.browse import check_text, senses
from natvocab_vocab.api.paging import Page
from natvocab_vocab.live import Live, decisions_of, reading
from natvocab_vocab.live_casts import doubts_of
from natvocab_vocab.search import has_text
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets, documents
from natvocab_vocab.store.annotators import links
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.review import decisions
from natvocab_vocab.store.stream import snapshots

_DOUBTS, _REFINEMENTS, _LONGEST_NAME = 100, 20, 80


class Review(ReviewServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def ListDoubts(
        self, request: pb.ListDoubtsRequest, context: grpc.ServicerContext
    ) -> pb.ListDoubtsResponse:
        with reading(self._state, request.dataset) as live:
            doubts = doubts_of(live).filter(has_text(request.containing))
        rows = doubts.select("harm", "errors", "key", "text", "points", "cast_name").iter_rows()
        listed, token = Page(request, (-sys.maxsize, ""), default_size=_DOUBTS).take(
            (
                (-harm, key),
                pb.Doubt(
                    text=text,
                    points=points,
                    expected_errors=errors / 1000,
                    class_name=cast,
                ),
            )
            for harm, errors, key, text, points, cast in rows
        )
        return pb.ListDoubtsResponse(doubts=listed, total=len(doubts), next_page_token=token)

    def ListRefinements(
        self, request: pb.ListRefinementsRequest, context: grpc.ServicerContext
    ) -> pb.ListRefinementsResponse:
        page = Page(request, ("", ""), default_size=_REFINEMENTS)
        with reading(self._state, request.dataset) as live:
            listed, token = page.take(
                ((documents.stored_name(one.point.image), one.point.id), one)
                for one in live_suggestions.open_refinements(live, first_image=page.after[0])
            )
        return pb.ListRefinementsResponse(refinements=listed, next_page_token=token)

    def ListFindings(
        self, request: pb.ListFindingsRequest, context: grpc.ServicerContext
    ) -> pb.ListFindingsResponse:
        page = Page(request, (-2.0, "", ""), default_size=_REFINEMENTS)
        with reading(self._state, request.dataset) as live:
            rows = live_suggestions.open_findings(live)
            listed, token = page.take(
                ((-one.confidence, documents.stored_name(one.point.image), one.point.id), one)
                for one in live_suggestions.described(
                    live, rows.filter(-pl.col("confidence") >= page.after[0])
                )
            )
        return pb.ListFindingsResponse(findings=listed, total=len(rows), next_page_token=token)

    def Decide(self, request: pb.DecideRequest, context: grpc.ServicerContext) -> pb.DecideResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            links.check_name(connection, dataset, request.decision.decided_by)
            live = Live(self._state, connection, dataset)
            decision = _checked(live, request.decision)
            if request.HasField("seen"):
                _check_seen(live, decision, request.seen)
            decision.number, decision.decided_time = len(live.decisions) + 1, time.time()
            limits.DECISIONS.check(decision.number)
            limits.DECISION_BYTES.check(sum(one.ByteSize() for one in (*live.decisions, decision)))
            _save(connection, dataset, decision)
        self._state.changes.announce(dataset.name)
        return pb.DecideResponse(decision=decision)

    def Undo(self, request: pb.UndoRequest, context: grpc.ServicerContext) -> pb.UndoResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            links.check_name(connection, dataset, request.undone_by)
            decision = next(
                (one for one in decisions_of(connection, dataset) if one.number == request.number), None
            )
            if decision is None:
                raise NotFound(
                    f"There is no decision {request.number}.\nTake a number from the list of decisions."
                )
            if not decision.undone_time:
                decision.undone_by, decision.undone_time = request.undone_by, time.time()
                _save(connection, dataset, decision)
        self._state.changes.announce(dataset.name)
        return pb.UndoResponse(decision=decision)

    def ListDecisions(
        self, request: pb.ListDecisionsRequest, context: grpc.ServicerContext
    ) -> pb.ListDecisionsResponse:
        with reading(self._state, request.dataset) as live:
            wanted = live.holding(pb.Decision(text=request.text)) if request.text else live.decisions
            latest_first = (((-one.number,), one) for one in reversed(wanted))
            listed, token = Page(request, (-sys.maxsize,)).take(latest_first)
            pinned = {one.entity for one in listed}
            names = {one.entity: one.name for one in senses(live.used, pinned)}
        names |= {entity: name for entity, name, _ in live.made.values() if entity in pinned}
        return pb.ListDecisionsResponse(decisions=listed, names=names, next_page_token=token)

    def ExportDecisions(
        self, request: pb.ExportDecisionsRequest, context: grpc.ServicerContext
    ) -> pb.ExportDecisionsResponse:
        with reading(self._state, request.dataset) as live:
            return pb.ExportDecisionsResponse(
                overrides=_csv(live.overrides.as_table() if live.overrides else None, OVERRIDE_COLUMNS),
                ontology=_csv(live.ontology.custom, ONTOLOGY_COLUMNS),
            )


def _save(connection: sa.Connection, dataset: Dataset, decision: pb.Decision) -> None:
    decisions.save(connection, dataset, decision.number, decision.SerializeToString())
    datasets.update(connection, dataset, revision=dataset.revision + 1)


def _check_seen(live: Live, decision: pb.Decision, seen: int) -> None:
    if later := [one for one in live.holding(decision) if one.number > seen]:
        raise Superseded(
            f"{later[-1].decided_by or 'Someone'} has just decided this, so your decision was not stored.\n"
            "Look at theirs first."
        )


def _csv(table: pl.DataFrame | None, columns: tuple[str, ...]) -> str:
    return as_csv(pl.DataFrame(schema=dict.fromkeys(columns, pl.String)) if table is None else table).decode()


def _checked(live: Live, given: pb.Decision) -> pb.Decision:
    """A decision with only the fields that a caller may set, and an id for any new entity."""
    if bool(given.text) == bool(given.point):
        raise InputError(
            "A decision is about a string or a point.\nGive a text, or else a point and its image."
        )
    decision = pb.Decision(entity=given.entity, decided_by=given.decided_by)
    if given.text:
        check_text(given.text)
        decision.text = given.text
    else:
        marks, _ = snapshots.one_image(live.connection, live.dataset, given.image)
        if given.point not in pl.concat(ids_in_results(marks).get_columns()):
            raise NotFound(f"The image has no point {given.point[:80]!r}.\nIt may have been edited since.")
        decision.point, decision.image = given.point, marks["image"][0]

    if given.class_name:
        decision.class_name = _class_of(live, given)
    elif given.name and not given.entity:
        _make_entity(live, decision, " ".join(given.name.split()), given.parent)
    elif given.name or not (
        given.entity == NONE or live.can_pin(given.entity) or (given.point and not given.entity)
    ):
        raise InputError(
            f"The entity {given.entity[:80]!r} cannot be pinned.\n"
            "Give an id from the ontology, or none, or only the name and parent of a new entity."
        )
    return decision


def _class_of(live: Live, given: pb.Decision) -> str:
    if given.entity or given.name:
        raise InputError("A decision pins an entity or a class.\nMake a decision for each.")
    if not live.classes:
        raise InputError("The dataset has no class list.\nGive it one first, or pin an entity.")
    if not (name := class_named(given.class_name, live.classes)):
        raise InputError(f"The class list has no {given.class_name[:80]!r}.\nUse one of its names, or none.")
    return name


def _make_entity(live: Live, decision: pb.Decision, name: str, parent: str) -> None:
    if not name or len(name) > _LONGEST_NAME or "\0" in name:
        raise InputError(f"The new entity's name cannot be used.\nGive from 1 to {_LONGEST_NAME} characters.")
    parent = head_of(parent, live.computed_with) or parent  # a compound lasts only while people use it
    if not live.can_pin(parent):
        raise InputError(f"The parent {parent[:80]!r} is not in the ontology.\nGive an entity's id.")
    same = [entity for entity, *rest in live.made.values() if rest == [name, parent]]
    if not same:
        limits.NEW_ENTITIES.check(len(live.made) + 1)
    if live.depth(parent) >= MAX_DEPTH:
        raise InputError(
            f"The parent lies {MAX_DEPTH} levels deep, which is the limit.\nChoose a higher one."
        )
    entity = same[0] if same else PINNED_ONLY + text_key(name).replace(" ", "_")[:_LONGEST_NAME]
    while not same and (entity in live.made or live.can_pin(entity)):
        entity += f"-{len(live.decisions) + 1}"
    decision.entity, decision.name, decision.parent = entity, name, parent
