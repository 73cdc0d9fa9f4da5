"""What the routes share: the vocab service, and the connections with their followers."""

import hashlib
import secrets
import threading
from pathlib import Path

from msgspec.structs import replace

from natvocab.errors import InputError
from natvocab.formats.platforms.texts import LABEL, chosen_fields, listed
from natvocab.rpc.client import Client
from natvocab.rpc.errors import AlreadyExists, NotFound
from natvocab_gateway.connections import Connection, load_connections, save_connections
from natvocab_gateway.follower import CONNECTORS, Follower

_PATIENCE_SECONDS = 60


class State:
    def __init__(self, vocab: str, folder: Path) -> None:
        self._folder = folder
        self.connections = {connection.name: connection for connection in load_connections(folder)}
        self.followers: dict[str, Follower] = {}
        # A request fails at once when the vocab service is away, while a reconciliation waits for it.
        self._client = Client(vocab, patience=0)
        self._patient_client = Client(vocab, patience=_PATIENCE_SECONDS)
        self._changing = threading.Lock()

    def start(self) -> None:
        for connection in self.connections.values():
            self._follow(connection, at_once=True)

    def close(self) -> None:
        for follower in self.followers.values():
            follower.stop()
        self._client.close()
        self._patient_client.close()

    def client(self, dataset: str) -> Client:
        return self._client.of(dataset)

    def connect(self, wanted: Connection, *, title: str, public_url: str | None) -> Connection:
        """Settle the project, the name and the secret. Connecting again updates the connection."""
        self.client(wanted.dataset).dataset_info()
        connector = CONNECTORS.get(wanted.platform)
        with self._changing:
            if connector:
                wanted = replace(wanted, project=connector(wanted).adopt(title))
                _check_text_fields(wanted)
            earlier = self._earlier(wanted)
            connection = replace(
                wanted,
                name=earlier.name if earlier else wanted.name or _default_name(wanted),
                secret=earlier.secret if earlier else secrets.token_urlsafe(32),
                text_fields=wanted.text_fields or (earlier.text_fields if earlier else ()),
            )
            if connector and public_url:
                connector(connection).register(public_url + connection.webhook_path)
            self._save(self.connections | {connection.name: connection})
            self._follow(connection, at_once=False)
        return connection

    def disconnect(self, name: str) -> Connection:
        """Forget the token and the secret. The submissions stay."""
        with self._changing:
            connection = self.find(name)
            self._save({key: value for key, value in self.connections.items() if key != name})
            if follower := self.followers.pop(name, None):
                follower.stop()
        return connection

    def find(self, name: str) -> Connection:
        if (connection := self.connections.get(name)) is None:
            raise NotFound(f"There is no connection {name[:64]!r}.\nSee them with `natvocab connect list`.")
        return connection

    def follower(self, name: str) -> Follower:
        if self.find(name).platform not in CONNECTORS:
            raise InputError(f"{name} only receives webhooks: its platform has nothing to pull.")
        return self.followers[name]

    def _earlier(self, wanted: Connection) -> Connection | None:
        """The connection that this one takes the place of. Under its name, a server may have moved."""
        for one in self.connections.values():
            is_alike = (one.platform, one.project, one.dataset) == (
                wanted.platform,
                wanted.project,
                wanted.dataset,
            )
            if one.name == wanted.name and not is_alike:
                raise AlreadyExists(
                    f"The name {one.name} stands for another project.\nChoose another --name."
                )
            if is_alike and (one.name == wanted.name or one.url == wanted.url):
                return one
        return None

    def _save(self, connections: dict[str, Connection]) -> None:
        save_connections(self._folder, connections.values())
        self.connections = connections

    def _follow(self, connection: Connection, *, at_once: bool) -> None:
        if connection.platform in CONNECTORS:
            if earlier := self.followers.get(connection.name):
                earlier.stop()
            self.followers[connection.name] = Follower(
                connection, self._patient_client.of(connection.dataset)
            )
            self.followers[connection.name].start(at_once=at_once)


def _check_text_fields(connection: Connection) -> None:
    """A field that the project lacks would leave every mark unnamed."""
    platform, project = CONNECTORS[connection.platform](connection), f"Project {connection.project}"
    offered = {*platform.all_fields(), LABEL}
    if unknown := set(chosen_fields(platform.fields(), connection.text_fields, project)) - offered:
        raise InputError(
            f"{project} has no field {listed(unknown)}.\nGive --text-field one of {listed(offered)}."
        )


def _default_name(connection: Connection) -> str:
    """The name starts its submissions' keys, so two servers' projects must never get the same one."""
    where = hashlib.sha256(f"{connection.url} {connection.dataset}".encode()).hexdigest()[:6]
    return "-".join(str(part) for part in (connection.platform, connection.project, where) if part)
