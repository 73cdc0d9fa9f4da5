"""Webhooks. A 204 means that the change is on disk, and a 202 that a reconciliation will fetch it."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

import msgspec
from fastapi import APIRouter, Depends, Response

from natvocab.errors import InputError, NatvocabError
from natvocab.formats.platforms import label_studio, zooniverse
from natvocab.formats.platforms.work import Export, malformed
from natvocab.rpc.client import Client
from natvocab_gateway.access import AdmittingRoute, Gateway, RawBody
from natvocab_gateway.api.senders import FromCaesar, FromCvat, FromLabelStudio
from natvocab_gateway.connections import Connection
from natvocab_gateway.connectors.cvat import Cvat
from natvocab_gateway.connectors.label_studio import typed_fields
from natvocab_gateway.reconciliation import deleted, reconcile_unit, submissions_of
from natvocab_gateway.state import State

PREFIX = "/webhooks"
_CVAT_EVENT_BYTES = 2**20  # it has to be read before its signature can be checked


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
    with _made_up_for(connection, gateway):
        with _decoding("Label Studio"):
            event = label_studio.decode_event(body)
            if event.project is None or event.project.id != connection.project:
                raise InputError(f"This webhook is for project {connection.project} alone.")
            for task, annotation in event.saved():
                label_studio.add_annotation(export, task, annotation)
        export.fields = typed_fields(event.project)
        export.works += deleted(map(str, event.deleted_annotations()))
        _store(export, connection, client)
    # A deleted task's annotations may have moved, and a new task may bring some: only a pull tells.
    return Response(status_code=HTTPStatus.NO_CONTENT) if export.works else _hinted(connection, gateway)


@router.post("/cvat/{dataset}/{name}", status_code=HTTPStatus.NO_CONTENT, max_body_size=_CVAT_EVENT_BYTES)
def from_cvat(connection: FromCvat, body: RawBody, gateway: Gateway) -> Response:
    """Signed in X-Signature-256. CVAT says which job changed but not how, so the job is pulled at once."""
    with _decoding("CVAT"):
        event = msgspec.json.decode(body, type=_CvatEvent)
    if event.job:
        source, client = Cvat(connection, gateway.hosts), gateway.client.of(connection.dataset)
        with _made_up_for(connection, gateway), gateway.platform_calls.taken(connection.dataset):
            reconcile_unit(connection, source, client, str(event.job.id))
    elif event.event != "ping":
        return _hinted(connection, gateway)
    return Response(status_code=HTTPStatus.NO_CONTENT)


@router.post("/caesar/{dataset}/{name}/{secret}", status_code=HTTPStatus.NO_CONTENT)
def from_caesar(connection: FromCaesar, secret: str, body: RawBody, gateway: Gateway) -> None:
    """Caesar can send no header, so the secret is in the path."""
    export = zooniverse.new_export()
    with _decoding("Caesar"):
        zooniverse.add_classification(export, zooniverse.decode_classification(body))
    export.fields = {zooniverse.subtask_field(1)}  # one classification cannot tell what the workflow has
    for work in export.works:
        work.key = ""  # by image and volunteer, so that doing an image again is still one vote
    _store(export, connection, gateway.client.of(connection.dataset))


def _store(export: Export, connection: Connection, client: Client) -> None:
    for cause in client.store(submissions_of(export, connection)[0]).refusals.values():
        raise InputError(f"A submission is refused: {cause}")


def _hinted(connection: Connection, gateway: State) -> Response:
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
def _made_up_for(connection: Connection, gateway: State) -> Iterator[None]:
    """Platforms seldom deliver twice, so a reconciliation follows a failure."""
    try:
        yield
    except NatvocabError:
        gateway.follower.hint(connection)
        raise
