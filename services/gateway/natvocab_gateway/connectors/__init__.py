"""The platforms that can be pulled from, and making and ending a connection to a project on one."""

import hashlib
import secrets
from collections.abc import Collection

from msgspec.structs import replace

from natvocab.errors import InputError, NatvocabError
from natvocab.formats.platforms.texts import LABEL, chosen_fields, listed
from natvocab.rpc.errors import AlreadyExists
from natvocab_gateway.connections import Connection, Registry, WrongKey
from natvocab_gateway.connectors.cvat import Cvat
from natvocab_gateway.connectors.hosts import AllowedHosts
from natvocab_gateway.connectors.label_studio import LabelStudio

CONNECTORS: dict[str, type[LabelStudio | Cvat]] = {"label-studio": LabelStudio, "cvat": Cvat}


def connect(
    wanted: Connection, registry: Registry, hosts: AllowedHosts, *, title: str, public_url: str | None
) -> Connection:
    """Settle the project, the name and the secret. Connecting again updates the connection."""
    sealed = {registry.open(stored): stored.sealed for stored in registry.listed(wanted.dataset)}
    _check_one_label_studio(wanted, sealed)
    if connector := CONNECTORS.get(wanted.platform):
        wanted = replace(wanted, project=connector(wanted, hosts).adopt(title))
        _check_text_fields(wanted, hosts)
    earlier = _earlier(wanted, sealed)
    connection = replace(
        wanted,
        name=earlier.name if earlier else wanted.name or _default_name(wanted),
        secret=earlier.secret if earlier else secrets.token_urlsafe(32),
        text_fields=wanted.text_fields or (earlier.text_fields if earlier else ()),
        workflows=wanted.workflows or (earlier.workflows if earlier else ()),
        every=wanted.every if connector else 0,
    )
    if connector and public_url:
        connector(connection, hosts).register(public_url + connection.webhook_path)
    registry.save(connection, replaces=sealed[earlier] if earlier else b"")
    return connection


def disconnect(dataset: str, name: str, registry: Registry, hosts: AllowedHosts) -> str | None:
    """Forget the token and the secret. Gives a warning if the webhook is still on the platform."""
    stored = registry.get(dataset, name)
    registry.remove(dataset, name)
    try:
        connection = registry.open(stored)
        if connector := CONNECTORS.get(connection.platform):
            connector(connection, hosts).unregister()
    except WrongKey:
        return "It was sealed with another key, so remove its webhook on the platform yourself."
    except NatvocabError as error:
        return f"Remove its webhook on the platform yourself. {error}"
    return None


def _earlier(wanted: Connection, others: Collection[Connection]) -> Connection | None:
    """The connection that this one takes the place of. Under its name, a server may have moved."""
    for one in others:
        is_alike = (one.platform, one.project) == (wanted.platform, wanted.project)
        if one.name == wanted.name and not is_alike:
            raise AlreadyExists(f"The name {one.name} stands for another project.\nChoose another --name.")
        if is_alike and (one.name == wanted.name or one.url == wanted.url):
            return one
    return None


def _check_one_label_studio(wanted: Connection, others: Collection[Connection]) -> None:
    """Account numbers are per server, so two servers' annotators would be taken for each other."""
    urls = {one.name: one.url for one in others if one.platform == wanted.platform == "label-studio"}
    if urls and wanted.url not in urls.values() and wanted.name not in urls:
        raise AlreadyExists(
            f"The dataset already follows the Label Studio at {min(urls.values())}.\n"
            "Give each server a dataset of its own. If that one has moved, give its connection's --name."
        )


def _check_text_fields(connection: Connection, hosts: AllowedHosts) -> None:
    """A field that the project lacks would leave every mark unnamed."""
    platform, project = CONNECTORS[connection.platform](connection, hosts), f"Project {connection.project}"
    offered = {*platform.all_fields(), LABEL}
    if unknown := set(chosen_fields(platform.fields(), connection.text_fields, project)) - offered:
        raise InputError(
            f"{project} has no field {listed(unknown)}.\nGive --text-field one of {listed(offered)}."
        )


def _default_name(connection: Connection) -> str:
    """The name starts its submissions' keys, so two servers' projects must never get the same one."""
    where = hashlib.sha256(f"{connection.url} {connection.dataset}".encode()).hexdigest()[:6]
    return "-".join(str(part) for part in (connection.platform, connection.project, where) if part)
