"""TasksService."""

import time
from pathlib import PurePath

import grpc
import msgspec
from google.protobuf.json_format import MessageToDict, ParseDict

from natvocab.errors import InputError
from natvocab.rpc.client.offers import fits
from natvocab.rpc.defaults import ANNOTATOR
from natvocab.rpc.errors import NotFound
from natvocab.rpc.messages.records import as_record
from natvocab.rpc.messages.submissions import from_messages
from natvocab.settings import MAX_MARKS_PER_IMAGE
from natvocab.submissions.addresses import composed
from natvocab.submissions.checking import refusals
from natvocab.submissions.sends import now
from natvocab.v1 import tasks_pb2 as pb
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab.v1.tasks_pb2_grpc import TasksServiceServicer
from natvocab.vision.sources import is_remote
from natvocab_vocab.api.paging import Page
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets
from natvocab_vocab.store.annotators import links, stranded, tasks
from natvocab_vocab.store.annotators.tasks import Cause
from natvocab_vocab.store.annotators.work import TaskMark, Work
from natvocab_vocab.store.stream import writes

_MOST_ANNOTATORS = 1_000
_STRANDED_A_PAGE = 50
_LONGEST_FOLDER, _MOST_TASK_BYTES = 4_096, 2 * 2**20


class Tasks(TasksServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def AddImages(self, request: pb.AddImagesRequest, context: grpc.ServicerContext) -> pb.AddImagesResponse:
        folder = request.folder
        for task in request.tasks:
            task.image = composed(task.image)
        if (
            not (PurePath(folder).is_absolute() or is_remote(folder))
            or "\0" in folder
            or len(folder) > _LONGEST_FOLDER
        ):
            raise InputError(
                "The folder cannot be used.\n"
                "Give its absolute path, as the gateway sees it, https://HOST[/PATH] or s3://BUCKET[/PREFIX]."
            )
        if not 0 <= request.annotators <= _MOST_ANNOTATORS:
            raise InputError(f"An image can go to from 0 to {_MOST_ANNOTATORS:,} annotators.")
        offered = [_checked(index, task) for index, task in enumerate(request.tasks)]
        annotators = request.annotators if request.HasField("annotators") else None
        with self._state.writing(request.dataset) as (connection, dataset):
            tasks.grant_folder(connection, dataset, folder)
            new = tasks.add(connection, dataset, offered, annotators, moved=request.moved)
        return pb.AddImagesResponse(new_images=new)

    def LocateImage(
        self, request: pb.LocateImageRequest, context: grpc.ServicerContext
    ) -> pb.LocateImageResponse:
        if not request.image:
            raise InputError("The image is empty. Give its name.")
        with self._state.reading(request.dataset) as (connection, dataset):
            uri = tasks.locate(connection, dataset, request.image)
            return pb.LocateImageResponse(image_uri=uri, folders=datasets.image_sources(connection, dataset))

    def TakeTask(self, request: pb.TakeTaskRequest, context: grpc.ServicerContext) -> pb.TakeTaskResponse:
        transaction = self._state.reading if request.image else self._state.writing
        with transaction(request.dataset) as (connection, dataset):
            links.check_name(connection, dataset, request.annotator)
            task = (
                tasks.given(connection, dataset, request.annotator, request.image)
                if request.image
                else tasks.take(connection, dataset, request.annotator)
            )
            finished = tasks.finished(connection, dataset, annotator=request.annotator)
            if not task:
                return pb.TakeTaskResponse(finished=finished)
            work = Work(connection, dataset, request.annotator, task)
        return pb.TakeTaskResponse(task=ParseDict(task, pb.Task()), finished=finished, work=_encode(work))

    def SaveTask(self, request: pb.SaveTaskRequest, context: grpc.ServicerContext) -> pb.SaveTaskResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            links.check_name(connection, dataset, request.annotator)
            task = tasks.given(connection, dataset, request.annotator, request.image)
            work = Work(connection, dataset, request.annotator, task)
            # Finishing stores even no marks: the annotator found nothing.
            if work.merge(TaskMark(**as_record(one)) for one in request.marks) or request.finish:
                self._state.check_backlog(dataset)
                if refused := writes.commit(connection, dataset, _submitting(request, work)).refusals:
                    raise InputError(f"The marks cannot be saved: {refused[0]}")
                work.is_finished = (work.is_finished or request.finish) and not work.lacks_answers
                work.store(connection, finished=work.is_finished)
        self._state.work.set()
        return pb.SaveTaskResponse(work=_encode(work))

    def FinishTask(
        self, request: pb.FinishTaskRequest, context: grpc.ServicerContext
    ) -> pb.FinishTaskResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            links.check_name(connection, dataset, request.annotator)
            tasks.finish(connection, dataset, request.annotator, request.image)
        return pb.FinishTaskResponse()

    def SkipTask(self, request: pb.SkipTaskRequest, context: grpc.ServicerContext) -> pb.SkipTaskResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            links.check_name(connection, dataset, request.annotator)
            stranded.skip(connection, dataset, request.annotator, request.image)
        return pb.SkipTaskResponse()

    def ListStranded(
        self, request: pb.ListStrandedRequest, context: grpc.ServicerContext
    ) -> pb.ListStrandedResponse:
        page = Page(request, ("", ""), default_size=_STRANDED_A_PAGE)
        with self._state.writing(request.dataset) as (connection, dataset):
            tasks.count_sent(connection, dataset)
        with self._state.reading(request.dataset) as (connection, dataset):
            found = stranded.every(connection, dataset, page.after, page.limit)
            listed, token = page.take((key, pb.StrandedTask(**one)) for key, one in found)
        return pb.ListStrandedResponse(stranded=listed, next_page_token=token)

    def GetProgress(
        self, request: pb.GetProgressRequest, context: grpc.ServicerContext
    ) -> pb.GetProgressResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            return pb.GetProgressResponse(**tasks.progress(connection, dataset))

    def CreateLink(
        self, request: pb.CreateLinkRequest, context: grpc.ServicerContext
    ) -> pb.CreateLinkResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            token = links.create(connection, dataset, request.name, request.role, request.language)
            if request.role != ANNOTATOR:
                stranded.give_up_all(connection, dataset, request.name, Cause.OTHER_ROLE)
        return pb.CreateLinkResponse(token=token)

    def FindLink(self, request: pb.FindLinkRequest, context: grpc.ServicerContext) -> pb.FindLinkResponse:
        with self._state.database.reading() as connection:
            return pb.FindLinkResponse(link=pb.Link(**links.find(connection, request.token)))

    def ListLinks(self, request: pb.ListLinksRequest, context: grpc.ServicerContext) -> pb.ListLinksResponse:
        page = Page(request, ("",))
        with self._state.reading(request.dataset) as (connection, dataset):
            found = links.every(connection, dataset, *page.after, page.limit)
        listed, token = page.take(((one["name"],), pb.Link(**one)) for one in found)
        return pb.ListLinksResponse(links=listed, next_page_token=token)

    def RevokeLink(
        self, request: pb.RevokeLinkRequest, context: grpc.ServicerContext
    ) -> pb.RevokeLinkResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            is_known = request.name.isprintable() and (
                links.remove(connection, dataset, request.name)
                | stranded.give_up_all(connection, dataset, request.name, Cause.REVOKED)
            )
            if not is_known:
                raise NotFound(f"{request.name[:80]!r} has no link.\nSee who has with `natvocab links list`.")
        return pb.RevokeLinkResponse()


def _encode(work: Work) -> pb.TaskWork:
    marks = [pb.TaskMark(**msgspec.structs.asdict(one)) for one in work.marks.values()]
    return pb.TaskWork(marks=marks, finished=work.is_finished, time=time.time_ns() // 10**6)


def _submitting(request: pb.SaveTaskRequest, work: Work) -> writes.Write:
    submission = Submission(
        image=request.image,
        annotator=request.annotator,
        version=max(now(), work.submission_version + 1),
        marks=[Mark(**fields) for fields in work.as_submitted(request.language)],
    )
    given = from_messages([submission])
    return writes.prepare(given, refusals(given))


def _checked(index: int, task: pb.Task) -> tasks.Task:
    if not task.image.strip():
        raise InputError(f"Task {index} has no image.\nGive the name that its marks will have.")
    if task.image != task.image.strip():
        raise InputError(f"The name {task.image[:80]!r} has spaces around it.\nRemove them.")
    if len(task.boxes) > MAX_MARKS_PER_IMAGE or task.ByteSize() > _MOST_TASK_BYTES:
        raise InputError(
            f"{task.image[:80]!r} has over {MAX_MARKS_PER_IMAGE:,} boxes or {_MOST_TASK_BYTES >> 20} MB.\n"
            "Offer it as several tasks, with --prefix."
        )
    objects = {box.object for box in task.boxes} - {""}
    if not all(map(fits, task.boxes)) or len(objects) < len(task.boxes):
        raise InputError(
            f"The boxes of {task.image[:80]!r} cannot be used.\n"
            "Give each an object of its own, and its corners in order, as fractions of the image."
        )
    return MessageToDict(task)
