"""ClassesService."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import grpc
import polars as pl

from natvocab.analysis.drafts import draft_classes
from natvocab.classes import editing
from natvocab.classes.model import ClassList
from natvocab.classes.reading import read_classes
from natvocab.conversion import as_one_file
from natvocab.errors import InputError
from natvocab.formats import ReadOptions
from natvocab.ontology.compounds import is_entity
from natvocab.output import Result
from natvocab.plurals import counted
from natvocab.rpc.errors import NotFound
from natvocab.rpc.messages.classes import checked_classes, encode_classes
from natvocab.rpc.messages.tables import as_fields
from natvocab.settings import DEFAULT_ALPHA, DEFAULT_CLICK_BOX
from natvocab.v1 import classes_pb2 as pb
from natvocab.v1.classes_pb2_grpc import ClassesServiceServicer
from natvocab.v1.common_pb2 import ClassList as ClassListMessage
from natvocab_vocab.api.browse import examples_of
from natvocab_vocab.live import Live, cursor_of, reading
from natvocab_vocab.live_casts import LiveCasts, groups_of
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets
from natvocab_vocab.store.annotators import links
from natvocab_vocab.store.review import class_lists, releases

_GROUPS, _MOST_GROUPS, _NAMED, _LONGEST_SUMMARY = 100, 10_000, 3, 300


class Classes(ClassesServiceServicer):
    """`result_of` gives a dataset's whole result."""

    def __init__(self, state: State, result_of: Callable[[str, grpc.ServicerContext], Result]) -> None:
        self._state, self._result_of = state, result_of

    def SetClasses(
        self, request: pb.SetClassesRequest, context: grpc.ServicerContext
    ) -> pb.SetClassesResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            message, summary = None, "Removed the list"
            if request.HasField("classes"):
                classes = self._checked(Live(self._state, connection, dataset), request.classes)
                message, summary = encode_classes(classes), f"Set a list of {counted(len(classes), 'class')}"
            class_lists.replace(
                connection, dataset, message.SerializeToString() if message else None, summary
            )
        self._state.changes.announce(dataset.name)
        return pb.SetClassesResponse(classes=message)

    def GetClasses(
        self, request: pb.GetClassesRequest, context: grpc.ServicerContext
    ) -> pb.GetClassesResponse:
        with reading(self._state, request.dataset) as live:
            return pb.GetClassesResponse(classes=encode_classes(live.classes) if live.classes else None)

    def CountClasses(
        self, request: pb.CountClassesRequest, context: grpc.ServicerContext
    ) -> pb.CountClassesResponse:
        with reading(self._state, request.dataset) as live:
            casts = LiveCasts(live, _list_of(live))
        return pb.CountClassesResponse(
            classes=as_fields(casts.counts(), pb.ClassCount),
            points_without_class=casts.points_without_class(),
            cursor=cursor_of(live.dataset),
        )

    def DescribeClasses(
        self, request: pb.DescribeClassesRequest, context: grpc.ServicerContext
    ) -> pb.DescribeClassesResponse:
        with reading(self._state, request.dataset) as live:
            changes = class_lists.changes(live.connection, live.dataset)
            response = pb.DescribeClassesResponse(
                version=changes[0].version if changes else 0,
                changes=[pb.ListChange(**one._asdict()) for one in changes],
            )
            if not live.classes:
                response.points_without_class = int(live.tallies["points"].sum())
                return response
            casts = LiveCasts(live, live.classes)
        response.MergeFrom(
            pb.DescribeClassesResponse(
                classes=as_fields(casts.counts(), pb.ClassCount),
                points_without_class=casts.points_without_class(),
                outside=casts.outside()["group"].n_unique(),
                doubtful=casts.doubtful()["group"].n_unique(),
                has_own_numbers=live.classes.has_own_numbers,
            )
        )
        return response

    def EditClasses(
        self, request: pb.EditClassesRequest, context: grpc.ServicerContext
    ) -> pb.EditClassesResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            links.check_name(connection, dataset, request.changed_by)
            class_lists.check_version(connection, dataset, request.version)
            if request.HasField("undo"):
                encoded, undone = class_lists.before(connection, dataset, request.undo)
                summary = f"Went back to before version {request.undo} ({undone})"
            else:
                classes, summary = self._edited(Live(self._state, connection, dataset), request)
                encoded = encode_classes(classes).SerializeToString()
            summary = "".join(filter(str.isprintable, summary[:_LONGEST_SUMMARY]))
            change = class_lists.replace(connection, dataset, encoded, summary, request.changed_by)
        self._state.changes.announce(dataset.name)
        return pb.EditClassesResponse(change=pb.ListChange(**change._asdict()))

    def GetCasts(self, request: pb.GetCastsRequest, context: grpc.ServicerContext) -> pb.GetCastsResponse:
        if not request.WhichOneof("of") or not 0 <= request.limit <= _MOST_GROUPS:
            raise InputError(
                f"Give a class_name, outside or doubtful, and a limit of at most {_MOST_GROUPS:,}."
            )
        with reading(self._state, request.dataset) as live:
            casts = LiveCasts(live, _list_of(live))
            if request.HasField("class_name"):
                rows = casts.of_class(request.class_name)
            else:
                rows = casts.outside() if request.HasField("outside") else casts.doubtful()
            groups = groups_of(rows, live.used, request.containing)
            if request.group:
                groups = groups.filter(pl.coalesce("entity", "name") == request.group)
            response = pb.GetCastsResponse(
                groups=as_fields(groups.head(request.limit or _GROUPS), pb.CastGroup),
                total=len(groups),
                last_decision=len(live.decisions),
            )
            if request.with_examples:
                rows = rows.join(groups, on="group", how="semi")
                alike = rows.select("text", "entity", "cast_name")
                response.examples.extend(
                    examples_of(
                        live, rows, lambda points: points.join(
                            alike, on=alike.columns, how="semi", nulls_equal=True, maintain_order="left"
                        ),
                    )
                )  # fmt: skip
        return response

    def DraftClasses(
        self, request: pb.DraftClassesRequest, context: grpc.ServicerContext
    ) -> pb.DraftClassesResponse:
        result = self._result(request.dataset, context)
        table = draft_classes(
            result,
            request.size,
            min_count=request.min_count if request.HasField("min_count") else None,
            alpha=request.alpha if request.HasField("alpha") else DEFAULT_ALPHA,
            keep=list(request.keep),
            bar=list(request.bar),
            bar_under=list(request.bar_under),
        )
        return pb.DraftClassesResponse(classes=encode_classes(read_classes(table, result.ontology)))

    def ConvertObjects(
        self, request: pb.ConvertObjectsRequest, context: grpc.ServicerContext
    ) -> pb.ConvertObjectsResponse:
        size = (request.image_width, request.image_height)
        if any(size) and min(size) < 1:
            raise InputError(
                "The images' size is not whole.\nGive a width and a height in pixels, or neither."
            )
        with self._state.reading(request.dataset) as (connection, dataset):
            release = releases.find(connection, dataset, request.release) if request.release else None
            folders = datasets.image_sources(connection, dataset)
        name, content, notes = as_one_file(
            self._result(request.dataset, context),
            request.format,
            release=release,
            # A mark may name any file of this machine as its image.
            sizing=ReadOptions(image_size=size if any(size) else None, image_folders=folders),
            click_box=request.click_box if request.HasField("click_box") else DEFAULT_CLICK_BOX,
        )
        return pb.ConvertObjectsResponse(file_name=name, content=content, notes=notes)

    def _result(self, name: str, context: grpc.ServicerContext) -> Result:
        if not (result := self._result_of(name, context)).mark_count:
            raise InputError("The dataset has no computed annotations.\nAdd some first.")
        return result

    def _checked(self, live: Live, given: ClassListMessage) -> ClassList:
        # Its ids may be those of an ontology with which the dataset is still being recomputed.
        coming = Live(self._state, live.connection, replace(live.dataset, served=live.dataset.epoch))
        return checked_classes(given, coming.ontology)

    def _edited(self, live: Live, request: pb.EditClassesRequest) -> tuple[ClassList, str]:
        """The new list, and what was done in words."""
        if not (edit := request.WhichOneof("edit")):
            raise InputError("There is no edit.\nGive one, such as drop or merge.")
        if edit == "replace":
            classes = self._checked(live, request.replace.classes)
            return (
                classes,
                f"{request.replace.summary or 'Set a list'}, with {counted(len(classes), 'class')}",
            )
        classes, given = _list_of(live), getattr(request, edit)
        entity = getattr(given, "entity", None) or None
        if (entity or edit == "define") and not is_entity(entity or "", live.ontology):
            raise InputError(f"{given.entity[:80]!r} is not an entity's id.\nUse an id such as n02084071.")
        match edit:
            case "drop":
                return editing.drop(classes, given.names), f"Dropped {_some(given.names)}"
            case "keep":
                return editing.keep(classes, given.names), f"Kept only {_some(given.names)}"
            case "merge":
                merged = editing.merge(classes, given.names, given.name)
                done = "Merged {} into {}" if len(merged) < len(classes) else "Renamed {} to {}"
                return merged, done.format(_some(given.names), given.name.strip())
            case "add":
                return editing.add(classes, given.class_name, entity), f"Added {given.class_name.strip()}"
            case "file":
                filed = editing.file_under(classes, given.class_name, given.word, entity)
                return filed, f"Filed {given.word} under {given.class_name}"
            case "define":
                defined = editing.define(classes, given.class_name, given.entity)
                return defined, f"Chose the meaning of {given.class_name}"
        return editing.without_numbers(classes), "Forgot the list's own numbers"


def _list_of(live: Live) -> ClassList:
    if not live.classes:
        raise NotFound(
            f"The dataset {live.dataset.name} has no class list.\n"
            f"Give it one with `natvocab dataset configure {live.dataset.name} --classes LIST`."
        )
    return live.classes


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
