"""Calling a platform's REST API: retries, rate limits, and errors that never show a token."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
import requests
from urllib3.util import Retry

from natvocab.errors import InputError, NatvocabError
from natvocab.rpc.errors import Unavailable
from natvocab_gateway.connections import Connection
from natvocab_gateway.connectors.hosts import AllowedHosts

T = TypeVar("T")

_TIMEOUT_SECONDS = (10, 120)
_LARGEST_ANSWER = 128 * 2**20
_LONGEST_EXPLANATION = 400
_TRANSIENT = (408, 429, 500, 502, 503, 504)
# Backing off for 7 seconds in all, or as Retry-After says. A POST is repeated only if it was never sent.
_RETRY = Retry(
    total=4, backoff_factor=0.5, status_forcelist=_TRANSIENT, raise_on_status=False, retry_after_max=120
)


class Gone(NatvocabError):
    """The platform's API, and not a proxy in front of it, says that there is no such thing."""


class NotPermitted(InputError):
    """The platform knows the token, but does not allow the call."""


class _Session(requests.Session):
    def __init__(self, hosts: AllowedHosts) -> None:
        super().__init__()
        for scheme in ("http://", "https://"):  # not the URL, which requests may spell another way
            self.mount(scheme, hosts.adapter(_RETRY))

    def fetch(
        self, where: str, method: str, url: str, largest: int, **arguments: Any
    ) -> tuple[requests.Response, bytearray]:
        content = bytearray()
        try:
            with self.request(method, url, timeout=_TIMEOUT_SECONDS, stream=True, **arguments) as response:
                for chunk in response.iter_content(2**16):
                    content += chunk
                    if len(content) > largest:
                        raise InputError(
                            f"{where} answered with over {largest >> 20} MB.\nMake jobs or images smaller."
                        )
        except requests.RequestException as error:
            raise Unavailable(f"Cannot reach {where} ({type(error).__name__}).\nCheck its address.") from None
        return response, content

    def get_redirect_target(self, resp: requests.Response) -> None:
        """A redirect could take the token elsewhere, or pass a login page off as an answer."""


class Api:
    """`authorization` gives the header's value."""

    def __init__(
        self, platform: str, connection: Connection, hosts: AllowedHosts,
        authorization: Callable[[], str] | None = None,
    ) -> None:  # fmt: skip
        self._platform, self._url, self._authorization = platform, connection.url, authorization
        self._secrets = {connection.token, connection.secret}
        self._hosts, self._session = hosts, _Session(hosts)

    def get(self, path: str, kind: type[T], **parameters: Any) -> T:
        return self.call("GET", path, kind, params=parameters)

    def download(self, path: str, largest: int) -> bytes:
        """A redirect to a signed link is followed by a session that has neither the token nor its cookies."""
        where, url = f"{self._platform} at {self._url}", self._url + path
        response, content = self._session.fetch(where, "GET", url, largest, auth=self._sign)
        if response.is_redirect:
            where = f"the storage of {where}"
            with _Session(self._hosts) as stranger:
                link = response.headers["Location"]
                response, content = stranger.fetch(
                    where, "GET", link, largest, auth=lambda unsigned: unsigned
                )
        if not HTTPStatus.OK <= response.status_code < HTTPStatus.MULTIPLE_CHOICES:
            kind = Unavailable if response.status_code in _TRANSIENT else InputError
            raise kind(f"Asked for the image, {where} answered {response.status_code}.")
        return bytes(content)

    def call(self, method: str, path: str, kind: type[T], **arguments: Any) -> T:
        where, url = f"{self._platform} at {self._url}", self._url + path
        response, content = self._session.fetch(
            where, method, url, _LARGEST_ANSWER, auth=self._sign, **arguments
        )
        status, answered = response.status_code, f"{where} answered {response.status_code} to {method} {path}"
        is_json = "json" in response.headers.get("Content-Type", "")
        says = self._explanation(content) if is_json and status >= HTTPStatus.BAD_REQUEST else ""
        if status == HTTPStatus.UNAUTHORIZED:
            raise InputError(f"{answered}: it refuses the token.\nRun `natvocab connect` with a new one.")
        if status == HTTPStatus.FORBIDDEN:
            raise NotPermitted(f"{answered}{says}.\nUse the token of someone who may manage the project.")
        if status == HTTPStatus.NOT_FOUND and is_json:
            raise Gone(f"{answered}.\nCheck the project's number.")
        if status in _TRANSIENT:
            raise Unavailable(f"{answered}, even when tried again.")
        if says:
            raise InputError(f"{answered}{says}.")
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            raise InputError(f"{answered}.\nGive the address of its front page, as it is after any redirect.")
        try:
            return msgspec.json.decode(content or b"null", type=kind, strict=False)
        except (ValueError, RecursionError) as error:
            raise Unavailable(f"{answered}, but not as its API does: {str(error)[:200]}.") from None

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._authorization:
            request.headers["Authorization"] = header = self._authorization()
            self._secrets.add(header.partition(" ")[2])
        return request

    def _explanation(self, content: bytearray) -> str:
        """The platform's own words for a refusal, less any secret that it repeats from the request."""
        try:
            said = _words(msgspec.json.decode(content))
        except (ValueError, RecursionError):
            return ""
        for secret in filter(None, self._secrets):
            said = said.replace(secret, "...")
        said = "".join(filter(str.isprintable, " ".join(said.split())))[:_LONGEST_EXPLANATION].rstrip(".")
        return said and f": {said}"


def _words(said: object) -> str:
    """Both platforms give a `detail`, a list of messages, or such lists under the fields that they fault."""
    if isinstance(said, list):
        return " ".join(map(_words, said))
    if isinstance(said, dict):
        if "detail" in said:
            return _words([said["detail"], said.get("validation_errors")])
        return " ".join(f"{field}: {_words(cause)}" for field, cause in said.items())
    return said if isinstance(said, str) else ""
