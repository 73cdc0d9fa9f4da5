"""HTTP calls on the gateway, which keeps a dataset's connections to platforms."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from natvocab.errors import InputError, NatvocabError
from natvocab.rpc.client.connection import wait_out
from natvocab.rpc.defaults import DEFAULT_DATASET, DEFAULT_PORT, default_port
from natvocab.rpc.errors import FailedHandshake, Unavailable
from natvocab.rpc.messages.records import Record
from natvocab.rpc.security.credentials import Certificates, Credentials, host_of, is_loopback

if TYPE_CHECKING:
    import requests

_PICTURE_SECONDS = 300


@dataclass(frozen=True)
class Gateway:
    """One dataset's connections."""

    url: str
    dataset: str
    credentials: Credentials

    @classmethod
    def at(
        cls, server: str, gateway: str | None = None, dataset: str = DEFAULT_DATASET,
        credentials: Credentials | None = None,
    ) -> "Gateway":  # fmt: skip
        """Without `gateway`, it is where `natvocab up` puts it beside the vocab service `server`."""
        host, _, port = server.rpartition(":")
        if not (gateway or port.isdecimal()):
            raise InputError(f"{server!r} is not a server's address.\nWrite HOST:PORT.")
        given = gateway or f"{host}:{int(port) + default_port('gateway') - DEFAULT_PORT}"
        scheme, _, address = given.rstrip("/").rpartition("://")
        credentials = credentials or Credentials.from_environment()
        scheme = scheme.lower() or ("https" if credentials.encrypts(address) else "http")
        is_private = scheme == "https" or credentials.tls.plaintext or is_loopback(host_of(address))
        if credentials.token and not is_private:
            raise InputError(
                f"The token would travel to {address} unencrypted.\n"
                "Write https://, or set NATVOCAB_PLAINTEXT=true if the network is private."
            )
        return cls(f"{scheme}://{address}", dataset, credentials)

    def call(self, method: str, *path: str, **arguments: Any) -> Any:
        """A restart is waited out with the listing, which is safe to repeat and calls no platform."""
        listed = wait_out(lambda: self._request("GET"), float("inf"))
        return listed if (method, path) == ("GET", ()) else self._request(method, *path, **arguments)

    def sync(self, name: str, *, check: bool = False) -> Any:
        """Reconcile a connection now, and give the report. With `check`, nothing changes."""
        return self.call("POST", name, "sync", params={"check": check})

    def picture(self, uri: str) -> bytes | None:
        """An image that only a connection's token can fetch, or None if the dataset's platforms lack it."""
        content: bytes = self._request("POST", "picture", json={"uri": uri}, seconds=_PICTURE_SECONDS)
        return content or None

    def _request(self, method: str, *path: str, seconds: float | None = None, **arguments: Any) -> Any:
        """A back-fill takes as long as the platform does, so by default only connecting has a time limit."""
        import requests
        from urllib3.exceptions import ConnectTimeoutError

        steps = "/".join(quote(step, safe="") for step in (self.dataset, "connections", *path))
        try:
            with self._session() as session:
                response = session.request(
                    method, f"{self.url}/v1/datasets/{steps}", timeout=(5, seconds), **arguments
                )
            is_file = response.headers.get("Content-Type") == "application/octet-stream"
            answer: Any = response.content if is_file else response.json(object_hook=Record)
        except requests.exceptions.SSLError:
            raise NatvocabError(
                f"The gateway at {self.url} has no TLS, or a certificate that is not trusted.\n"
                "Set NATVOCAB_TLS_CA to its authority, and NATVOCAB_TLS_NAME to a name in its certificate."
            ) from None
        except requests.RequestException as error:
            # urllib3 counts a refused connection as one that timed out.
            is_down = isinstance(getattr(error.__context__, "reason", None), ConnectTimeoutError)
            raise (Unavailable if is_down else FailedHandshake)(
                f"The gateway at {self.url} does not answer.\n"
                "Check the address, and NATVOCAB_TLS_CA if it has TLS, or start it with `natvocab up`."
            ) from None
        if response.ok:
            return answer
        detail = answer["detail"]
        if not isinstance(detail, str):
            detail = "\n".join(f"The {one['loc'][-1]} cannot be used: {one['msg']}." for one in detail)
        raise (Unavailable if response.status_code == 503 else NatvocabError)(detail)

    def _session(self) -> "requests.Session":
        import requests
        from urllib3.util import Retry

        tls, session = self.credentials.tls, requests.Session()
        Certificates(tls)  # which says what is wrong with a file
        session.trust_env = False  # no proxy may see a token
        session.max_redirects = 0
        session.verify = str(tls.ca) if tls.ca else True
        if self.credentials.token:
            session.headers["Authorization"] = f"Bearer {self.credentials.token}"
        # Only after a 429, which has done nothing. A 503 from a platform has been tried again already.
        retry = Retry(
            4, connect=0, read=0, other=0, status_forcelist=[429], allowed_methods=None,
            backoff_factor=0.5, respect_retry_after_header=False, raise_on_status=False,
        )  # fmt: skip
        adapter = requests.adapters.HTTPAdapter(max_retries=retry)
        adapter.init_poolmanager(1, 1, server_hostname=tls.name)
        for scheme in ("http://", "https://"):
            session.mount(scheme, adapter)
        return session
