"""What a token allows."""

import hashlib
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum

from natvocab.rpc.defaults import DEFAULT_DATASET
from natvocab.rpc.errors import Forbidden


class Scope(IntEnum):
    """Each includes those before it. The first three have the numbers of the API's `Scope`."""

    READ = 1
    WRITE = 2
    ADMIN = 3
    SERVICE = 4


@dataclass(frozen=True)
class Grant:
    """No `dataset` means all of them. `expires` is in seconds since 1970."""

    name: str
    scope: Scope
    dataset: str | None = None
    expires: int | None = None

    def covers(self, dataset: str | None) -> bool:
        """None asks for all datasets, and an empty name for the default one."""
        return self.dataset is None or (dataset is not None and self.dataset == (dataset or DEFAULT_DATASET))

    def require(self, scope: Scope, dataset: str | None) -> None:
        """The refusal is the same whether or not that dataset exists."""
        if self.scope < scope:
            if scope is Scope.SERVICE:
                raise Forbidden("This call is for natvocab's own processes, and takes the service token.")
            raise Forbidden(
                f"This needs the {scope.name.lower()} scope, and the token has {self.scope.name.lower()}.\n"
                f"Ask an admin for one made with `natvocab token create NAME --scope {scope.name.lower()}`."
            )
        if not self.covers(dataset):
            fix = (
                "Use one made with --all-datasets." if dataset is None else f"Pass --dataset {self.dataset}."
            )
            raise Forbidden(f"The token is for the dataset {self.dataset!r} only.\n{fix}")


# The suite's own processes, and everybody while authentication is off.
SERVICE = Grant("service", Scope.SERVICE)

# Who made the call that this thread is answering.
caller: ContextVar[Grant] = ContextVar("caller")


def digest_of(token: str) -> str:
    """A token is random and long, so a plain hash keeps it safe."""
    return hashlib.sha256(token.encode()).hexdigest()
