"""The platforms' projects that the gateway follows. The vocab service stores them, but cannot read them.

Nothing is cached, so what one replica changes holds on the others at their next request.
"""

import base64
from typing import Literal

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from natvocab.formats.platforms.zooniverse_workflows import Workflow
from natvocab.rpc.client import Client
from natvocab.rpc.errors import Unavailable
from natvocab.rpc.messages.records import Record

Platform = Literal["label-studio", "cvat", "caesar"]


class Connection(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    platform: Platform
    dataset: str
    secret: str  # the webhook's
    url: str = ""
    token: str = ""
    project: int = 0
    text_fields: tuple[str, ...] = ()
    every: float = 0  # seconds between reconciliations, or 0 when there is nothing to pull
    workflows: tuple[Workflow, ...] = ()  # Caesar's

    def __repr__(self) -> str:
        return f"<Connection {self.name}>"

    @property
    def webhook_path(self) -> str:
        return f"/webhooks/{self.platform}/{self.dataset}/{self.name}"


class WrongKey(Unavailable):
    """A connection does not open with this gateway's key."""


class Registry:
    """A stored connection is a record with the fields of `StoredConnection`, which `open` unseals."""

    def __init__(self, client: Client, key: str) -> None:
        self._client, self._key = client, key

    def get(self, dataset: str, name: str) -> Record:
        return Record(self._client.of(dataset).call("GetConnection", name=name).connection)

    def listed(self, dataset: str | None = None) -> list[Record]:
        """Without a dataset, those of all."""
        return list(self._client.of(dataset or "").items("ListConnections", all_datasets=dataset is None))

    def open(self, stored: Record) -> Connection:
        try:
            content = self._cipher(stored.dataset, stored.name).decrypt(stored.sealed)
        except InvalidToken:
            raise WrongKey(
                f"The connection {stored.name} was sealed with another NATVOCAB_CONNECTIONS_KEY.\n"
                "Give every gateway the key that it was made with: nothing is lost. If that key is gone, "
                f"run `natvocab connect remove {stored.name}`, and connect again under that name."
            ) from None
        return msgspec.json.decode(content, type=Connection)

    def save(self, connection: Connection, *, replaces: bytes) -> None:
        dataset, name, due = connection.dataset, connection.name, connection.every or None
        sealed = self._cipher(dataset, name).encrypt(msgspec.json.encode(connection))
        self._client.of(dataset).call(
            "SaveConnection", name=name, sealed=sealed, replaces=replaces, due_seconds=due
        )

    def remove(self, dataset: str, name: str) -> None:
        self._client.of(dataset).call("DeleteConnection", name=name)

    def _cipher(self, dataset: str, name: str) -> Fernet:
        """Each has a key of its own, so a row that is copied into another dataset does not open there."""
        derivation = HKDF(SHA256(), 32, salt=None, info=f"natvocab connection {dataset}/{name}".encode())
        return Fernet(base64.urlsafe_b64encode(derivation.derive(self._key.encode())))
