"""ReleasesService."""

import math
from collections.abc import Iterable

import grpc
import sqlalchemy as sa

from natvocab.classes.releases import Release, check_choice, freeze, freeze_classes
from natvocab.errors import InputError
from natvocab.plurals import counted
from natvocab.releases import diff
from natvocab.result.casts import with_entity_parents
from natvocab.rpc.messages.classes import checked_classes
from natvocab.rpc.messages.releases import encode_release, summarize
from natvocab.rpc.messages.tables import as_messages
from natvocab.settings import DEFAULT_ALPHA
from natvocab.v1 import releases_pb2 as pb
from natvocab.v1.releases_pb2_grpc import ReleasesServiceServicer
from natvocab_vocab import limits
from natvocab_vocab.api.paging import Page
from natvocab_vocab.live import Live
from natvocab_vocab.live_casts import LiveCasts
from natvocab_vocab.state import State
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.review import class_lists, releases
from natvocab_vocab.store.stream import ledger


class Releases(ReleasesServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def CreateRelease(
        self, request: pb.CreateReleaseRequest, context: grpc.ServicerContext
    ) -> pb.CreateReleaseResponse:
        # Under the dataset's lock, so that two releases never give one number away.
        with self._state.writing(request.dataset) as (connection, dataset):
            if request.HasField("classes_version"):
                class_lists.check_version(connection, dataset, request.classes_version)
            if (parked := ledger.parked(connection, dataset))["count"]:
                raise InputError(
                    f"The release would for ever miss the {counted(parked['count'], 'parked image')}.\n"
                    f"Correct or delete each, such as {parked['images'][0]['image']!r}, as the status says."
                )
            earlier = _summaries(connection, dataset)
            limits.RELEASES.check(len(earlier) + 1)
            limits.RELEASED_CLASSES.check(sum(one.classes for one in earlier) + 1)
            release = _frozen(
                Live(self._state, connection, dataset),
                request,
                (releases.find(connection, dataset, one.name) for one in earlier),
            )
            releases.add(connection, dataset, release, summarize(release).SerializeToString())
        return pb.CreateReleaseResponse(release=encode_release(release))

    def GetRelease(
        self, request: pb.GetReleaseRequest, context: grpc.ServicerContext
    ) -> pb.GetReleaseResponse:
        with self._state.reading(request.dataset) as (connection, dataset):
            return pb.GetReleaseResponse(
                release=encode_release(releases.find(connection, dataset, request.name))
            )

    def ListReleases(
        self, request: pb.ListReleasesRequest, context: grpc.ServicerContext
    ) -> pb.ListReleasesResponse:
        with self._state.reading(request.dataset) as (connection, dataset):
            found = _summaries(connection, dataset)
        listed, token = Page(request, (-math.inf, "")).take(
            ((one.created_time, one.name), one) for one in found
        )
        return pb.ListReleasesResponse(releases=listed, next_page_token=token)

    def DiffReleases(
        self, request: pb.DiffReleasesRequest, context: grpc.ServicerContext
    ) -> pb.DiffReleasesResponse:
        with self._state.reading(request.dataset) as (connection, dataset):
            old, new = (
                releases.find(connection, dataset, name) for name in (request.old_name, request.new_name)
            )
        return pb.DiffReleasesResponse(changes=as_messages(diff(old, new), pb.ClassChange))


def _frozen(live: Live, request: pb.CreateReleaseRequest, earlier: Iterable[Release]) -> Release:
    size = request.size if request.HasField("size") else None
    check_choice(size, request.HasField("classes"))
    classes = checked_classes(request.classes, live.ontology) if request.HasField("classes") else live.classes
    if classes and size is None:
        counts = with_entity_parents(LiveCasts(live, classes).counts())
        return freeze_classes(classes, counts, request.name, earlier=earlier)
    alpha = request.alpha if request.HasField("alpha") else DEFAULT_ALPHA
    return freeze(live.vocabulary(), request.name, earlier=earlier, size=size, alpha=alpha)


def _summaries(connection: sa.Connection, dataset: Dataset) -> list[pb.ReleaseSummary]:
    stored = map(pb.ReleaseSummary.FromString, releases.summaries(connection, dataset))
    return sorted(stored, key=lambda one: (one.created_time, one.name))
