"""BrowseService."""

from collections.abc import Callable, Iterable, Mapping

import grpc
import numpy as np
import polars as pl

from natvocab.errors import InputError
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import grown
from natvocab.result.overrides import text_key, text_keys
from natvocab.rpc.errors import NotFound
from natvocab.rpc.messages.tables import as_messages
from natvocab.settings import MAX_TEXT_LENGTH
from natvocab.v1 import browse_pb2 as pb
from natvocab.v1.browse_pb2_grpc import BrowseServiceServicer
from natvocab.v1.common_pb2 import Point
from natvocab.vocabulary import frontier, natural_vocabulary, nearest_classes
from natvocab.vocabulary.forest import subtree_sums
from natvocab_vocab.api.paging import Page
from natvocab_vocab.live import Live, reading
from natvocab_vocab.search import candidates, search
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets, documents
from natvocab_vocab.store.stream import examples, snapshots, strings

_EXAMPLES, _STRINGS, _IMAGES_A_PAGE, _CORNERS = 12, 100, 50, 12
_HITS, _HIT_STRINGS, _UNKNOWN = 100, 3, 20


class Browse(BrowseServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def GetRevision(
        self, request: pb.GetRevisionRequest, context: grpc.ServicerContext
    ) -> pb.GetRevisionResponse:
        with self._state.reading(request.dataset) as (connection, dataset):
            return pb.GetRevisionResponse(revision=f"{dataset.id}.{datasets.changes(connection, dataset)}")

    def GetEntity(self, request: pb.GetEntityRequest, context: grpc.ServicerContext) -> pb.GetEntityResponse:
        with reading(self._state, request.dataset) as live:
            rows, counts = _of_its_kinds(live, request.entity), live.counts()
            others = counts.filter(pl.col("entity") != request.entity)
            below = natural_vocabulary(others.join(rows, on="entity", how="semi"), live.used)
            kinds = below.filter(pl.col("parent").is_null()).sort(-pl.col("total_points"), "entity")["entity"]
            above = nearest_classes(others["entity"], pl.Series([request.entity]), live.used)[0]
            found = {one.entity: one for one in _with_totals(live, [request.entity, above or "", *kinds])}
            if request.entity not in found:
                raise NotFound(f"There is no entity {request.entity[:80]!r}.\nSearch the vocabulary for it.")
            own = rows.filter(entity=request.entity)
            shown = own if found[request.entity].points else rows
            sample = _sample(live, shown).join(shown, on="entity", how="semi", maintain_order="left")
        own_sample = sample.filter(entity=request.entity).select(name="annotator", points=pl.lit(1))
        return pb.GetEntityResponse(
            sense=found[request.entity],
            kinds=[found[kind] for kind in kinds],
            above=found.get(above),
            strings=_typed(own, _STRINGS),
            examples=_examples(sample),
            annotators=as_messages(_ranked(own_sample, "name"), pb.Tally),
            sampled_points=len(own_sample),
        )

    def GetString(self, request: pb.GetStringRequest, context: grpc.ServicerContext) -> pb.GetStringResponse:
        check_text(request.text)
        with reading(self._state, request.dataset) as live:
            rows = live.tallies.filter(key=strings.stored_key(request.text))
            sample = _sample(live, rows)
            points = dict(_ranked(rows.drop_nulls("entity"), "entity").rows())
            offered = senses(live.used, [*points, *candidates(live, request.text, sample)], points)
        sample = sample.filter(text_keys(sample["text"]) == text_key(request.text))
        return pb.GetStringResponse(
            points=int(rows["points"].sum()), senses=offered, examples=_examples(sample)
        )

    def FindSenses(
        self, request: pb.FindSensesRequest, context: grpc.ServicerContext
    ) -> pb.FindSensesResponse:
        check_text(request.text)
        with reading(self._state, request.dataset) as live:
            typed = live.tallies.filter(key=strings.stored_key(request.text)).drop_nulls("entity")
            found = [*candidates(live, request.text), *_ranked(typed, "entity")["entity"]]
            return pb.FindSensesResponse(senses=senses(live.used, found))

    def SearchVocabulary(
        self, request: pb.SearchVocabularyRequest, context: grpc.ServicerContext
    ) -> pb.SearchVocabularyResponse:
        check_text(request.text)
        with reading(self._state, request.dataset) as live:
            ids, typed = search(live, request.text)
            found = [one for one in _with_totals(live, ids) if one.total_points]
        spellings = (
            _ranked(typed, "entity", "text").group_by("entity", maintain_order=True).head(_HIT_STRINGS)
        )
        hits = {one.entity: pb.Hit(sense=one) for one in found[:_HITS]}
        for entity, text, points in spellings.filter(pl.col("entity").is_in(list(hits))).rows():
            hits[entity].strings.add(name=text, points=points)
        unknown = _typed(typed.filter(pl.col("entity").is_null()), _UNKNOWN)
        return pb.SearchVocabularyResponse(hits=hits.values(), total=len(found), unknown=unknown)

    def ListImages(
        self, request: pb.ListImagesRequest, context: grpc.ServicerContext
    ) -> pb.ListImagesResponse:
        page = Page(request, ("",), default_size=_IMAGES_A_PAGE)
        with reading(self._state, request.dataset) as live:
            connection, dataset, total = live.connection, live.dataset, 0
            found: Iterable[tuple[str, str, int]]
            if request.entity:
                part = documents.whole_text(request.containing.lower())[1:-1]
                every = _images_with(live, request.entity)
                every = every.filter(pl.col("image").str.to_lowercase().str.contains(part, literal=True))
                total, later = len(every), every.filter(pl.col("image") > page.after[0]).head(page.limit)
                found = ((key, snapshots.whole_name(connection, dataset, key), n) for key, n in later.rows())
            else:
                found = snapshots.marked_images(
                    connection, dataset, request.containing, *page.after, page.limit
                )
            images, token = page.take(((key,), pb.Tally(name=name, points=n)) for key, name, n in found)
        return pb.ListImagesResponse(images=images, next_page_token=token, total=total)

    def GetFrontier(
        self, request: pb.GetFrontierRequest, context: grpc.ServicerContext
    ) -> pb.GetFrontierResponse:
        with reading(self._state, request.dataset) as live:
            vocabulary = live.vocabulary()
        corners = frontier(vocabulary, request.size, most=_CORNERS)
        return pb.GetFrontierResponse(corners=as_messages(corners, pb.Corner))


def check_text(text: str) -> None:
    if not text.strip() or len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The text is empty or too long.\nGive from 1 to {MAX_TEXT_LENGTH:,} characters.")


def senses(ontology: Ontology, ids: Iterable[str], points: Mapping[str, int] = {}) -> list[pb.Sense]:
    """The entities with these ids, each once, less those that the ontology lacks."""
    ontology = grown(ontology, ids := list(dict.fromkeys(ids)))
    rows = ontology.rows(pl.Series(ids, dtype=pl.String))
    entities = ontology.entities[rows[rows >= 0]]
    described = entities.with_columns(
        parent_name=ontology.column("name", entities["parent"].to_numpy()),
        points=pl.Series([points.get(entity, 0) for entity in entities["entity"]], dtype=pl.Int64),
    )
    return as_messages(described, pb.Sense)


def _with_totals(live: Live, ids: Iterable[str]) -> list[pb.Sense]:
    counts = live.counts()
    found = senses(live.used, ids, dict(counts.rows()))
    own = np.zeros(len(live.used.entities), np.int64)
    own[live.used.rows(counts["entity"])] = counts["points"].to_numpy()
    totals = subtree_sums(live.used.parent, own)
    for sense in found:
        if (row := live.used.row(sense.entity)) >= 0:
            sense.total_points = totals[row]
    return found


def _of_its_kinds(live: Live, entity: str) -> pl.DataFrame:
    """The rows of tallies that mean the entity or any kind of it."""
    rows = live.tallies
    return rows.filter(nearest_classes(pl.Series([entity]), rows["entity"], live.used).is_not_null())


def _images_with(live: Live, entity: str) -> pl.DataFrame:
    """Each `image`, as stored and in order, with its `points` of the entity and its kinds."""
    rows = _of_its_kinds(live, entity)
    typed = examples.points_by_image(live.connection, live.dataset, rows["id"])
    pinned = rows.select("image", "points").drop_nulls()
    summed = pl.concat([typed, pinned]).group_by("image").agg(pl.sum("points"))
    return summed.filter(pl.col("points") > 0).sort("image")


def _ranked(rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
    summed = rows.group_by(columns).agg(pl.sum("points")).filter(pl.col("points") > 0)
    return summed.sort(-pl.col("points"), *columns)


def _typed(rows: pl.DataFrame, most: int) -> list[pb.Tally]:
    return [pb.Tally(name=text, points=points) for text, points in _ranked(rows, "text").head(most).rows()]


def _sample(live: Live, rows: pl.DataFrame) -> pl.DataFrame:
    """The points of some images that have these rows of strings, each with whether it `is_pictured`."""
    pinned = rows.filter(pl.col("points") > 0)["image"].drop_nulls().head(examples.SAMPLED)
    shown = examples.sample(live.connection, live.dataset, rows.drop_nulls("id"), pinned)
    points = live.points_in(shown["image"])
    pictured = shown.filter("is_pictured")["image"].implode()
    is_pictured = documents.stored_names(points["image"]).is_in(pictured)
    return points.with_columns(is_pictured=is_pictured)


def examples_of(
    live: Live, rows: pl.DataFrame, chosen: Callable[[pl.DataFrame], pl.DataFrame]
) -> list[Point]:
    """Of the points in some images that have these rows of strings, those that are `chosen`."""
    return _examples(chosen(_sample(live, rows)))


def _examples(sample: pl.DataFrame) -> list[Point]:
    """One point an object, from as many images as there are. Those that have a picture come first."""
    distinct = sample.unique(["image", "object"], keep="first", maintain_order=True)
    interleaved = distinct.sort(
        ~pl.col("is_pictured"), pl.int_range(pl.len()).over("image"), maintain_order=True
    )
    return as_messages(interleaved.head(_EXAMPLES), Point)
