"""The platforms' projects that the gateway follows.

They hold tokens, so they live in a file that only its owner can read, and never in the database.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from natvocab.errors import InputError
from natvocab.rpc.errors import StorageFull

Platform = Literal["label-studio", "cvat", "caesar"]

_FILE = "connections.json"


class Connection(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    platform: Platform
    dataset: str
    secret: str  # the webhook's
    url: str = ""
    token: str = ""
    project: int = 0
    text_fields: tuple[str, ...] = ()
    every: float = 0  # seconds between reconciliations

    def __repr__(self) -> str:
        return f"<Connection {self.name}>"

    @property
    def webhook_path(self) -> str:
        return f"/webhooks/{self.platform}/{self.name}"


def load_connections(folder: Path) -> list[Connection]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / _FILE
        return msgspec.json.decode(path.read_bytes(), type=list[Connection]) if path.exists() else []
    except OSError as error:
        raise InputError(
            f"Cannot use {folder}: {error.strerror}.\nGive a folder that you can write to."
        ) from None
    except msgspec.DecodeError as error:
        raise InputError(
            f"{path} is damaged ({error}).\nRemove it, and run `natvocab connect` again."
        ) from None


def save_connections(folder: Path, connections: Iterable[Connection]) -> None:
    draft = folder / f"{_FILE}.new"
    try:
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(msgspec.json.format(msgspec.json.encode(list(connections))))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / _FILE)
    except OSError as error:
        raise StorageFull(
            f"Cannot write in {folder}: {error.strerror}.\nFree some space, and try again."
        ) from None
