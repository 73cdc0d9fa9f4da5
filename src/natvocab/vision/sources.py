"""Reading an image's bytes from the configured folders, hosts and buckets, and from nowhere else."""

import os
import re
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import url2pathname

from natvocab.errors import InputError

MAX_IMAGE_BYTES = 64 << 20
TIMEOUT_SECONDS = 30
_MAX_REDIRECTS = 5
_CONNECTIONS = 32
_DEFAULT_PORTS = {"http": 80, "https": 443, "s3": None}
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|file:|data:")
_OUTSIDE = "It is outside the allowed sources. Allow its folder, host or bucket with --images."
_OWN = "/{dataset}"
_NOT_GRANTED = (
    "It is outside the dataset's sources. Grant its folder, host or bucket with `natvocab images add`, "
    "and allow that with the embedder's --images."
)


class UnusableImage(InputError):
    """One image cannot be used. The message says why, and never repeats a URL, which may hold a secret."""


class Unreachable(UnusableImage):
    """The image's server did not answer properly, and may later."""


class _Remote(NamedTuple):
    scheme: str
    host: str
    port: int | None
    segments: tuple[str, ...]

    def is_relative_to(self, other: "_Remote") -> bool:
        return self[:3] == other[:3] and self.segments[: len(other.segments)] == other.segments


_Place = TypeVar("_Place", Path, _Remote)


class ImageSources:
    """Each of `allowed` is a folder, `http(s)://host[:port][/path]` or `s3://bucket[/prefix]`.

    S3 takes its endpoint and credentials from the usual AWS settings, such as AWS_ENDPOINT_URL.
    """

    def __init__(self, allowed: Iterable[str | Path] = (), *, refusal: str = _OUTSIDE) -> None:
        self._refusal = refusal
        self._folders: list[Path] = []
        self._remotes: list[_Remote] = []
        self._clients: dict[str, Any] = {}
        self._connecting = threading.Lock()
        for source in map(str, allowed):
            if (path := local_path(source)) is not None and path.is_dir():
                self._folders.append(path.resolve())
            elif remote := _remote(source):
                self._remotes.append(remote)
            else:
                raise InputError(
                    f"{without_secrets(source)} is not a source of images.\n"
                    "Give a folder that exists, https://HOST[/PATH] or s3://BUCKET[/PREFIX]."
                )

    def allow(self, granted: "ImageSources", *, within: "ImageSources") -> None:
        """Add what both of them allow."""
        self._folders += _common(granted._folders, within._folders)
        self._remotes += _common(granted._remotes, within._remotes)

    def read(self, uri: str) -> bytes:
        """Raises UnusableImage for an image that is not allowed, not there or too large."""
        if (path := local_path(uri)) is not None:
            return self._read_file(path)
        return self._read_object(uri) if uri.lower().startswith("s3:") else self._read_url(uri)

    def _read_file(self, path: Path) -> bytes:
        try:
            path = Path(os.path.realpath(path))
            if not any(map(path.is_relative_to, self._folders)):
                raise UnusableImage(self._refusal)
            if not path.is_file():
                raise UnusableImage("There is no such file.")
            _check_size(path.stat().st_size)
            return path.read_bytes()
        except UnusableImage:
            raise
        except (OSError, ValueError) as error:
            raise UnusableImage(f"It cannot be read: {getattr(error, 'strerror', error)}.") from None

    def _read_url(self, url: str) -> bytes:
        from urllib3.exceptions import HTTPError

        try:
            for _ in range(_MAX_REDIRECTS + 1):
                self._check_allowed(url)
                response = self._client("http").request("GET", url, redirect=False, preload_content=False)
                with closing(response):
                    if not (location := response.get_redirect_location()):
                        _check_status(response.status)
                        _check_size(response.length_remaining or 0)
                        return _drain(iter(partial(response.read1, 1 << 16), b""))
                url = _redirected(url, location)
        except HTTPError as error:
            raise Unreachable(f"Its server cannot be reached ({type(error).__name__}).") from None
        raise UnusableImage("Its server redirects too many times.")

    def _read_object(self, uri: str) -> bytes:
        from botocore.exceptions import BotoCoreError, ClientError

        bucket = self._check_allowed(uri).host
        try:
            found = self._client("s3").get_object(Bucket=bucket, Key="".join(uri.split("/", 3)[3:]))
            with closing(found["Body"]) as body:
                _check_size(found["ContentLength"])
                return _drain(body.iter_chunks(1 << 16))
        except ClientError as error:
            raise _refusal(error.response["ResponseMetadata"]["HTTPStatusCode"]) from None
        except BotoCoreError as error:
            raise Unreachable(f"Its bucket cannot be reached ({type(error).__name__}).") from None

    def _check_allowed(self, url: str) -> _Remote:
        remote = _remote(url)
        if remote is None or not any(map(remote.is_relative_to, self._remotes)):
            raise UnusableImage(self._refusal)
        return remote

    def _client(self, kind: str) -> Any:
        with self._connecting:
            if kind not in self._clients:
                self._clients[kind] = _s3_client() if kind == "s3" else _http_client()
            return self._clients[kind]


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def is_remote(source: str) -> bool:
    return _remote(source) is not None


def is_source(source: str) -> bool:
    return os.path.isdir(path) if (path := local_path(source)) else is_remote(source)  # noqa: PTH112


def version_of(uri: str) -> str:
    """A text that changes whenever the file does. For a URL it is the URL, as asking would cost a request."""
    with suppress(OSError, ValueError):
        if path := local_path(uri):
            found = path.stat()
            return f"{found.st_ino} {found.st_size} {found.st_ctime_ns} {uri}"
    return uri


def without_secrets(uri: str) -> str:
    """A URL less its password and its query, where a signed link keeps its signature."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", uri, flags=re.DOTALL) if is_url(uri) else uri


def local_path(uri: str) -> Path | None:
    if uri.startswith("file:"):
        return Path(url2pathname(re.sub("^file:(//(localhost)?)?", "", uri)))
    return None if is_url(uri) else Path(uri)


def _common(some: list[_Place], others: list[_Place]) -> list[_Place]:
    inner = [one for one in some if any(map(one.is_relative_to, others))]
    return inner + [other for other in others if any(map(other.is_relative_to, some))]


def _remote(url: str) -> _Remote | None:
    """None for a URL that a client or a server might take to mean another place than it seems to."""
    try:
        parts = urlsplit(url)
        port = parts.port or _DEFAULT_PORTS[parts.scheme]
    except (ValueError, KeyError):
        return None
    segments = tuple(filter(None, re.split(r"[/\\]", unquote(parts.path))))
    climbs = any(segment.split(";")[0] == ".." for segment in segments)
    if parts.scheme == "s3":  # a key is literal: ?, # and % are characters like any other
        segments = tuple(url.rstrip("/").split("/")[3:])
        climbs |= ".." in segments
    if not parts.hostname or climbs or re.search(r"[@\\]", parts.netloc) or not url.isprintable():
        return None
    return _Remote(parts.scheme, parts.hostname, port, segments)


def _redirected(url: str, location: str) -> str:
    try:
        return urljoin(url, location)
    except ValueError:
        raise UnusableImage("Its server redirects to something that is not a URL.") from None


def _http_client() -> Any:
    import urllib3

    retries = urllib3.Retry(2, backoff_factor=0.2, respect_retry_after_header=False)
    return urllib3.PoolManager(maxsize=_CONNECTIONS, timeout=TIMEOUT_SECONDS, retries=retries)


def _s3_client() -> Any:
    import boto3
    from botocore.config import Config

    config = Config(
        connect_timeout=TIMEOUT_SECONDS,
        read_timeout=TIMEOUT_SECONDS,
        retries={"max_attempts": 2},
        max_pool_connections=_CONNECTIONS,
    )
    return boto3.Session().client("s3", config=config)


def _drain(chunks: Iterable[bytes]) -> bytes:
    """A body may be longer than it says, or trickle for ever."""
    deadline = time.monotonic() + 4 * TIMEOUT_SECONDS
    body = bytearray()
    for chunk in chunks:
        body += chunk
        _check_size(len(body))
        if time.monotonic() > deadline:
            raise Unreachable("Its server sends it too slowly.")
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_IMAGE_BYTES:
        raise UnusableImage(f"It is larger than {MAX_IMAGE_BYTES >> 20} MB. Save a smaller copy.")


def _check_status(status: int) -> None:
    if status != 200:
        raise _refusal(status)


def _refusal(status: int) -> UnusableImage:
    kind = Unreachable if status >= 500 or status in (408, 429) else UnusableImage
    return kind(f"Its server answers with status {status}.")


class DatasetSources:
    """Where each dataset's images may be. A source that ends in /{dataset} gives each a part of its own.

    All datasets share the other sources, unless `secured`: then a dataset needs a grant within them.
    """

    def __init__(self, sources: Sequence[str | Path], *, secured: bool = False) -> None:
        self._given, self._secured = [str(source).rstrip("/") or "/" for source in sources], secured
        self.of_all = ImageSources(source.removesuffix(_OWN) for source in self._given)

    def of(self, dataset: str, granted: Iterable[str] = ()) -> ImageSources:
        """A folder that is not there yet allows nothing."""
        given = (source for source in self._given if _OWN in source or not self._secured)
        own = filter(is_source, (source.replace(_OWN, f"/{dataset}") for source in given))
        sources = ImageSources(own, refusal=_NOT_GRANTED) if self._secured else ImageSources(own)
        sources.allow(ImageSources(one for one in granted if is_source(one)), within=self.of_all)
        return sources
