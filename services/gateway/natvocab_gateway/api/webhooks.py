"""Webhooks. A 204 means that the change is on disk, and a 202 that a reconciliation will fetch it."""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, HTTPException, Response

from natvocab.errors import InputError, NatvocabError
from natvocab.formats.platforms import label_studio, zooniverse
from natvocab.formats.platforms.work import Export, malformed, version_at
from natvocab.rpc.client import Client
from natvocab.v1.annotations_pb2 import Deletion
from natvocab_gateway.api.dependencies import Gateway, RawBody
from natvocab_gateway.connections import Connection, Platform
from natvocab_gateway.connectors.cvat import Cvat
from natvocab_gateway.connectors.label_studio import SECRET_HEADER, typed_fields
from natvocab_gateway.follower import Follower
from natvocab_gateway.reconciliation import reconcile_unit
from natvocab_gateway.state import State
from natvocab_gateway.submissions import convert, full_key

PREFIX = "/webhooks"

router = APIRouter(
    prefix=PREFIX,
    tags=["webhooks"],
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


@router.post("/label-studio/{name}", status_code=HTTPStatus.NO_CONTENT)
def from_label_studio(
    name: str, body: RawBody, gateway: Gateway, secret: Annotated[str, Header(alias=SECRET_HEADER)] = ""
) -> Response:
    connection = _connection(gateway, "label-studio", name)
    _authenticate(secret, connection.secret)
    client, follower = gateway.client(connection.dataset), gateway.follower(name)
    export = label_studio.new_export()
    with _made_up_for_by(follower):
        with _decoding("Label Studio"):
            event = label_studio.decode_event(body)
            if event.project is None or event.project.id != connection.project:
                raise InputError(f"This webhook is for project {connection.project} alone.")
            versions = {
                str(annotation.id): version_at(annotation.updated_at) for _, annotation in event.saved()
            }
            for task, annotation in event.saved():
                label_studio.add_annotation(export, task, annotation)
        export.fields = typed_fields(event.project)
        stored = _store(export, connection, client)
        # An edit may leave no mark. A deletion carries no time, and takes the present.
        versions |= {str(number): 0 for number in event.deleted_annotations()}
        emptied = {full_key(connection, key): version for key, version in versions.items()}
        client.delete(
            Deletion(key=key, version=version) for key, version in emptied.items() if key not in stored
        )
    # A deleted task's annotations may have moved, and a new task may bring some: only a pull tells.
    return Response(status_code=HTTPStatus.NO_CONTENT) if versions else _hinted(follower)


@router.post("/cvat/{name}", status_code=HTTPStatus.NO_CONTENT)
def from_cvat(
    name: str, body: RawBody, gateway: Gateway, x_signature_256: Annotated[str, Header()] = ""
) -> Response:
    """CVAT says which job changed but not how, so the job is pulled before the answer."""
    connection = _connection(gateway, "cvat", name)
    _authenticate(
        x_signature_256, f"sha256={hmac.new(connection.secret.encode(), body, 'sha256').hexdigest()}"
    )
    with _decoding("CVAT"):
        event = msgspec.json.decode(body, type=_CvatEvent)
    if event.job:
        with _made_up_for_by(gateway.follower(name)):
            reconcile_unit(
                connection, Cvat(connection), gateway.client(connection.dataset), str(event.job.id)
            )
    elif event.event != "ping":
        return _hinted(gateway.follower(name))
    return Response(status_code=HTTPStatus.NO_CONTENT)


@router.post("/caesar/{name}/{secret}", status_code=HTTPStatus.NO_CONTENT)
def from_caesar(name: str, secret: str, body: RawBody, gateway: Gateway) -> None:
    """Caesar can send no header, so the secret is in the path."""
    connection = _connection(gateway, "caesar", name)
    _authenticate(secret, connection.secret)
    export = zooniverse.new_export()
    with _decoding("Caesar"):
        zooniverse.add_classification(export, zooniverse.decode_classification(body))
    export.fields = {zooniverse.subtask_field(1)}  # one classification cannot tell what the workflow has
    for work in export.works:
        work.key = ""  # by image and volunteer, so that doing an image again is still one vote
    _store(export, connection, gateway.client(connection.dataset))


def _store(export: Export, connection: Connection, client: Client) -> set[str]:
    """Gives the keys."""
    submissions = convert(export, connection, client).submissions
    for cause in client.submit(submissions).refusals.values():
        raise InputError(f"A submission is refused: {cause}")
    return {submission.key for submission in submissions}


def _connection(gateway: State, platform: Platform, name: str) -> Connection:
    connection = gateway.connections.get(name)
    if connection is None or connection.platform != platform:
        raise _unauthorized()
    return connection


def _authenticate(given: str, expected: str) -> None:
    if not hmac.compare_digest(given.encode(errors="replace"), expected.encode()):
        raise _unauthorized()


def _unauthorized() -> HTTPException:
    return HTTPException(
        HTTPStatus.UNAUTHORIZED, "The connection or its secret is wrong. Run `natvocab connect` again."
    )


def _hinted(follower: Follower) -> Response:
    follower.hint()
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
def _made_up_for_by(follower: Follower) -> Iterator[None]:
    """Platforms seldom deliver twice."""
    try:
        yield
    except NatvocabError:
        follower.hint()
        raise
