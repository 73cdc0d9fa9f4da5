"""The platforms' projects that the gateway follows."""

from typing import Literal

import msgspec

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

    def __repr__(self) -> str:
        return f"<Connection {self.name}>"

    @property
    def webhook_path(self) -> str:
        return f"/webhooks/{self.platform}/{self.dataset}/{self.name}"
