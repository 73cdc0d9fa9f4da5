"""Images of connected platforms. The gateway fetches them, so that their tokens stay there."""

from collections.abc import Callable
from dataclasses import replace

from natvocab.errors import NatvocabError
from natvocab.rpc.client.gateway import Gateway
from natvocab.rpc.errors import Unavailable
from natvocab.rpc.security.credentials import Credentials
from natvocab.vision.sources import Unreachable, UnusableImage


def platforms_behind(address: str, credentials: Credentials) -> Callable[[str, str], bytes | None]:
    """Gives a function of a dataset and an image's URI."""
    gateway = Gateway.at("", address, credentials=credentials)

    def picture(dataset: str, uri: str) -> bytes | None:
        try:
            return replace(gateway, dataset=dataset).picture(uri)
        except NatvocabError as error:
            raise (Unreachable if isinstance(error, Unavailable) else UnusableImage)(str(error)) from None

    return picture
