"""The errors that a server answers with. `channels.py` has the gRPC status of each."""

from natvocab.errors import NatvocabError


class Unauthenticated(NatvocabError):
    """There is no token, or it is wrong, expired or revoked."""


class Forbidden(NatvocabError):
    """The token's scope is too small, or it is for another dataset."""


class NotFound(NatvocabError):
    """No such dataset, image or ontology."""


class AlreadyExists(NatvocabError):
    """A dataset has that name."""


class Incompatible(NatvocabError):
    """The two sides are different releases."""


class Superseded(NatvocabError):
    """What the call builds on has changed since: a batch was finished or withdrawn, or a list was edited."""


class StorageFull(NatvocabError):
    """The database could not write, and nothing of the request was kept."""


class Unfinished(NatvocabError):
    """Rows are deleted, but the database's files still hold them. The message says what is left to do."""


class ServerBug(NatvocabError):
    """The server failed in a way that it did not expect. The same request would fail again."""


class Unavailable(NatvocabError):
    """Something is down. Trying again may help."""


class Busy(Unavailable):
    """The server is up, but takes no more for `retry_after` seconds."""

    def __init__(self, message: str, *, retry_after: float = 0.2) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(Busy):
    """This caller has asked too much. Others are still served."""


class TimedOut(Unavailable):
    """The call's deadline passed."""


class FailedHandshake(Unavailable):
    """Something listens at the address, but TLS is set otherwise there, or it closed the connection."""
