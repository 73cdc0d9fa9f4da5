"""BrowseService."""

from collections.abc import Callable, Iterable, Mapping

import grpc
import polars as pl

from natvocab.errors import InputError
from natvocab.languages import AUTO, ENGLISH
from natvocab.normalize import NO_ENTITY, languages_of, normalize
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import grown
from natvocab.result.overrides import text_key, text_keys
from natvocab.rpc.errors import NotFound
from natvocab.rpc.messages.tables import as_messages
from natvocab.settings import MAX_TEXT_LENGTH, Settings
from natvocab.v1 import browse_pb2 as pb
from natvocab.v1.browse_pb2_grpc import BrowseServiceServicer
from natvocab.v1.common_pb2 import Point
from natvocab.vocabulary import frontier
from natvocab_vocab.api.paging import Page
from natvocab_vocab.live import Live, reading
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets
from natvocab_vocab.store.stream import snapshots, strings

_EXAMPLES, _STRINGS, _IMAGES_A_PAGE, _CORNERS = 12, 100, 50, 12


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
            if not (found := senses(live.used, [request.entity])):
                raise NotFound(f"There is no entity {request.entity[:80]!r}.\nSearch the vocabulary for it.")
            rows = live.tallies.filter(entity=request.entity)
            sample = _sample(live, rows).filter(pl.col("entity") == request.entity)
        found[0].points = int(rows["points"].sum())
        typed = _ranked(rows, "text").head(_STRINGS)
        return pb.GetEntityResponse(
            sense=found[0],
            strings=[pb.Tally(name=text, points=points) for text, points in typed.rows()],
            examples=_examples(sample),
            annotators=as_messages(
                _ranked(sample.select(name="annotator", points=pl.lit(1)), "name"), pb.Tally
            ),
            sampled_points=len(sample),
        )

    def GetString(self, request: pb.GetStringRequest, context: grpc.ServicerContext) -> pb.GetStringResponse:
        check_text(request.text)
        with reading(self._state, request.dataset) as live:
            rows = live.tallies.filter(key=strings.stored_key(request.text))
            sample = _sample(live, rows)
            points = dict(_ranked(rows.drop_nulls("entity"), "entity").rows())
            offered = senses(live.used, [*points, *_candidates(live, request.text, sample)], points)
        sample = sample.filter(text_keys(sample["text"]) == text_key(request.text))
        return pb.GetStringResponse(
            points=int(rows["points"].sum()), senses=offered, examples=_examples(sample)
        )

    def FindSenses(
        self, request: pb.FindSensesRequest, context: grpc.ServicerContext
    ) -> pb.FindSensesResponse:
        check_text(request.text)
        with reading(self._state, request.dataset) as live:
            return pb.FindSensesResponse(senses=senses(live.used, _candidates(live, request.text)))

    def ListImages(
        self, request: pb.ListImagesRequest, context: grpc.ServicerContext
    ) -> pb.ListImagesResponse:
        page = Page(request, ("",), default_size=_IMAGES_A_PAGE)
        with self._state.reading(request.dataset) as (connection, dataset):
            found = snapshots.marked_images(connection, dataset, request.containing, *page.after, page.limit)
            images, token = page.take(((key,), pb.Tally(name=name, points=n)) for key, name, n in found)
        return pb.ListImagesResponse(images=images, next_page_token=token)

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


def _candidates(live: Live, text: str, sample: pl.DataFrame | None = None) -> list[str]:
    """The text as an id, as the name of an entity that a decision made, and as the normalizer reads it.

    That is in the languages that it has in a `sample` of points, or else in the dataset's and in English.
    """
    ontology, languages = live.computed_with, [live.settings.language.replace(AUTO, ENGLISH), ENGLISH]
    if sample is not None and len(sample):
        found = languages_of(sample, ontology, live.settings.language)
        languages = (
            found.filter(text_keys(sample["text"]) == text_key(text)).unique().sort().to_list() or languages
        )
    made = [entity for entity, name, _ in live.made.values() if text_key(name) == text_key(text)]
    rows = normalize(
        [text] * len(languages), ontology, Settings(method=live.settings.method), languages
    ).candidates.entity
    return [text, *made, *ontology.column("entity", rows[rows != NO_ENTITY])]


def _ranked(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    summed = rows.group_by(column).agg(pl.sum("points")).filter(pl.col("points") > 0)
    return summed.sort("points", column, descending=[True, False])


def _sample(live: Live, rows: pl.DataFrame) -> pl.DataFrame:
    """The points of some images that have these rows of strings."""
    pinned = rows.filter(pl.col("points") > 0)["image"].drop_nulls().head(strings.ENOUGH_EXAMPLES)
    shown = strings.example_images(live.connection, live.dataset, rows.drop_nulls("id"))
    return live.points_in(pl.concat([pinned, shown]))


def examples_of(live: Live, rows: pl.DataFrame, chosen: Callable[[pl.DataFrame], pl.DataFrame]) -> list[Point]:
    """Of the points in some images that have these rows of strings, those that are `chosen`."""
    return _examples(chosen(_sample(live, rows)))


def _examples(sample: pl.DataFrame) -> list[Point]:
    """One point an object, from as many images as there are."""
    distinct = sample.unique(["image", "object"], keep="first", maintain_order=True)
    interleaved = distinct.sort(pl.int_range(pl.len()).over("image"), maintain_order=True)
    return as_messages(interleaved.head(_EXAMPLES), Point)
