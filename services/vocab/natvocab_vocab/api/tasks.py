"""TasksService."""

from pathlib import PurePath

import grpc
from google.protobuf.json_format import MessageToDict, ParseDict

from natvocab.errors import InputError
from natvocab.rpc.client.offers import fits
from natvocab.rpc.errors import NotFound
from natvocab.settings import MAX_MARKS_PER_IMAGE
from natvocab.v1 import tasks_pb2 as pb
from natvocab.v1.tasks_pb2_grpc import TasksServiceServicer
from natvocab.vision.sources import is_remote
from natvocab_vocab.api.paging import Page
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets
from natvocab_vocab.store.annotators import links, tasks

_MOST_ANNOTATORS = 1_000
_LONGEST_FOLDER, _MOST_TASK_BYTES = 4_096, 2 * 2**20


class Tasks(TasksServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def AddImages(self, request: pb.AddImagesRequest, context: grpc.ServicerContext) -> pb.AddImagesResponse:
        folder = request.folder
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
        return pb.TakeTaskResponse(task=ParseDict(task, pb.Task()) if task else None, finished=finished)

    def FinishTask(
        self, request: pb.FinishTaskRequest, context: grpc.ServicerContext
    ) -> pb.FinishTaskResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            links.check_name(connection, dataset, request.annotator)
            tasks.finish(connection, dataset, request.annotator, request.image)
        return pb.FinishTaskResponse()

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
            if not request.name.isprintable() or not links.remove(connection, dataset, request.name):
                raise NotFound(f"{request.name[:80]!r} has no link.\nSee who has with `natvocab links list`.")
            tasks.withdraw_unmarked(connection, dataset, request.name)
        return pb.RevokeLinkResponse()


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
