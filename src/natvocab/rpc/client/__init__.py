"""The Python client of the vocab service, and what its commands send with it."""

from natvocab.rpc.client.administering import Administering
from natvocab.rpc.client.reading import Reading
from natvocab.rpc.client.receipts import Sent
from natvocab.rpc.client.writing import Writing

__all__ = ["Client", "Sent"]


class Client(Writing, Reading, Administering):
    """One dataset on one server. It may be shared between threads.

    Writes are cut into requests and stamped once, so that repeating them is safe. Once the server has
    answered, an outage or a full backlog is waited out for `patience` seconds; a server that has never
    answered gets a minute at most, since the address may be wrong. What it waits for is logged as a warning.
    Errors are those of `rpc.errors`. Without `credentials`, it takes NATVOCAB_TOKEN and the NATVOCAB_TLS_
    variables.
    """
