"""Webhooks. A 204 means that the change is on disk, and a 202 that a reconciliation will fetch it."""

import hmac
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from natvocab.errors import InputError, NatvocabError
from natvocab.formats.platforms import label_studio
from natvocab.formats.platforms.label_studio_images import image_tags
from natvocab.formats.platforms.work import Export, malformed
from natvocab.rpc.client import Client
from natvocab.rpc.errors import NotFound
from natvocab_gateway.access import Admission, AdmittingRoute, Gateway, RawBody, peer_of
from natvocab_gateway.connections import Connection, Platform
from natvocab_gateway.connectors.caesar import read_classification
from natvocab_gateway.connectors.label_studio import SECRET_HEADER, typed_fields
from natvocab_gateway.reconciliation import deleted, reconcile_unit, submissions_of
from natvocab_gateway.state import State

PREFIX = "/webhooks"
_REFUSAL = "The connection or its secret is wrong.\nRun `natvocab connect` again."
_CVAT_EVENT_BYTES = 2**20  # it has to be read before its signature can be checked


def _sent_by(platform: Platform, knows: Callable[[Request, str], Awaitable[bool]]) -> Any:
    """A route's connection, once `knows` has found its secret in the request."""

    async def sender(request: Request, gateway: State) -> Connection:
        dataset, name = request.path_params["dataset"], request.path_params["name"]
        with gateway.secret_limits.checking(f"{dataset}/{name}", peer_of(request), _REFUSAL):
            connection = gateway.registry.open(await run_in_threadpool(gateway.registry.get, dataset, name))
            if connection.platform != platform or not await knows(request, connection.secret):
                raise NotFound
        return connection

    return Depends(Admission(sender))


async def _in_a_header(request: Request, secret: str) -> bool:
    return _is_same(request.headers.get(SECRET_HEADER, ""), secret)


async def _as_a_signature(request: Request, secret: str) -> bool:
    signature = hmac.new(secret.encode(), await request.body(), "sha256").hexdigest()
    return _is_same(request.headers.get("X-Signature-256", ""), f"sha256={signature}")


async def _in_the_path(request: Request, secret: str) -> bool:
    return _is_same(request.path_params["secret"], secret)


def _is_same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


FromLabelStudio = Annotated[Connection, _sent_by("label-studio", _in_a_header)]
FromCvat = Annotated[Connection, _sent_by("cvat", _as_a_signature)]
FromCaesar = Annotated[Connection, _sent_by("caesar", _in_the_path)]


async def _described(dataset: str, name: str) -> None:
    """For OpenAPI only."""


router = APIRouter(
    prefix=PREFIX,
    tags=["webhooks"],
    route_class=AdmittingRoute,
    dependencies=[Depends(_described)],
    responses={
        202: {"description": "A reconciliation is due."},
        401: {"description": "The secret is wrong."},
    },
)


class _Job(msgspec.Struct):
    id: int


class _CvatEvent(msgspec.Struct):
    event: str
    job: _Job | None = None


@router.post("/label-studio/{dataset}/{name}", status_code=HTTPStatus.NO_CONTENT)
def from_label_studio(connection: FromLabelStudio, body: RawBody, gateway: Gateway) -> Response:
    """The secret is in the header X-Natvocab-Secret."""
    client = gateway.client.of(connection.dataset)
    export = label_studio.new_export()
    with _reconciled_on_failure(connection, gateway):
        with _decoding("Label Studio"):
            event = label_studio.decode_event(body)
            if event.project is None or event.project.id != connection.project:
                raise InputError(f"This webhook is for project {connection.project} alone.")
            for task, annotation in event.saved():
                label_studio.add_annotation(export, task, annotation, image_tags(event.project.label_config))
        export.fields = typed_fields(event.project)
        export.works += deleted(map(str, event.deleted_annotations()))
        _store(export, connection, client)
    # A deleted task's annotations may have moved, and a new task may bring some: only a pull tells.
    return (
        Response(status_code=HTTPStatus.NO_CONTENT) if export.works else _reconcile_later(connection, gateway)
    )


@router.post("/cvat/{dataset}/{name}", status_code=HTTPStatus.NO_CONTENT, max_body_size=_CVAT_EVENT_BYTES)
def from_cvat(connection: FromCvat, body: RawBody, gateway: Gateway) -> Response:
    """Signed in X-Signature-256. CVAT says which job changed but not how, so the job is pulled at once."""
    with _decoding("CVAT"):
        event = msgspec.json.decode(body, type=_CvatEvent)
    if event.job:
        source, client = gateway.follower.source(connection), gateway.client.of(connection.dataset)
        with _reconciled_on_failure(connection, gateway), gateway.platform_calls.taken(connection.dataset):
            reconcile_unit(connection, source, client, str(event.job.id))
    elif event.event != "ping":
        return _reconcile_later(connection, gateway)
    return Response(status_code=HTTPStatus.NO_CONTENT)


@router.post("/caesar/{dataset}/{name}/{secret}", status_code=HTTPStatus.NO_CONTENT)
def from_caesar(connection: FromCaesar, secret: str, body: RawBody, gateway: Gateway) -> None:
    """Caesar can send no header, so the secret is in the path.

    An error from one extractor holds up all that Caesar does for the workflow. So a classification that could
    never be stored is accepted too, and the connection's `error` tells of it.
    """
    try:
        with _decoding("Caesar"):
            export, trouble = read_classification(body, connection)
        _store(export, connection, gateway.client.of(connection.dataset))
    except InputError as error:
        trouble = f"A classification was dropped. {error}"
    if trouble:
        gateway.follower.report(connection, trouble)


def _store(export: Export, connection: Connection, client: Client) -> None:
    for cause in client.store(submissions_of(export, connection)[0]).refusals.values():
        raise InputError(f"A submission is refused: {cause}")


def _reconcile_later(connection: Connection, gateway: State) -> Response:
    gateway.follower.hint(connection)
    return Response(status_code=HTTPStatus.ACCEPTED)


@contextmanager
def _decoding(platform: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"The body cannot be used: {malformed(platform, error)}") from None


@contextmanager
def _reconciled_on_failure(connection: Connection, gateway: State) -> Iterator[None]:
    """Platforms seldom deliver twice, so a reconciliation follows a failure."""
    try:
        yield
    except NatvocabError:
        gateway.follower.hint(connection)
        raise
