"""Reading an image's bytes from the configured folders, hosts and buckets, and from nowhere else."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import url2pathname

from natvocab.errors import InputError
from natvocab.submissions.addresses import LABEL_STUDIO_SCHEME, label_studio_file

MAX_IMAGE_BYTES = 64 << 20
TIMEOUT_SECONDS = 30
_MAX_REDIRECTS = 5
_CONNECTIONS = 32
_BUCKETS = ("s3", "gs", "azure-blob")
_DEFAULT_PORTS = {"http": 80, "https": 443, **dict.fromkeys(_BUCKETS)}
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://|file:|data:")
_OUTSIDE = "It is outside the allowed sources. Allow its folder, host or bucket with --images."
_NOT_UPLOADED = (
    "It is one of Label Studio's files. Connect its project, or allow Label Studio's media folder or the "
    "root of its local files, with --images or `natvocab images add`."
)
_OWN = "/{dataset}"
_NOT_GRANTED = (
    "It is outside the dataset's sources. Grant its folder, host or bucket with `natvocab images add`, "
    "and allow that with the embedder's --images."
)


class UnusableImage(InputError):
    """One image cannot be used. The message says why, and never repeats a URL, which may hold a secret."""


class Unreachable(UnusableImage):
    """The image's server did not answer properly, and may later."""


class _NotHere(UnusableImage):
    """None of the sources has the image, though a platform may."""


class _Remote(NamedTuple):
    scheme: str
    host: str
    port: int | None
    segments: tuple[str, ...]

    def is_relative_to(self, other: "_Remote") -> bool:
        return self[:3] == other[:3] and self.segments[: len(other.segments)] == other.segments


_Place = TypeVar("_Place", Path, _Remote)
# Asks a dataset's platform for an image. It gives None if the platform has no such image.
Platform = Callable[[str], bytes | None]


class ImageSources:
    """Each of `allowed` is a folder, `http(s)://host[:port][/path]` or `s3://bucket[/prefix]`.

    A bucket may also be `gs://` or `azure-blob://`. Each takes its endpoint and credentials from its cloud's
    usual settings, such as AWS_ENDPOINT_URL. `platform` is asked for a URL that none of them has.
    """

    def __init__(self, allowed: Iterable[str | Path] = (), *, refusal: str = _OUTSIDE) -> None:
        self._refusal = refusal
        self.platform: Platform | None = None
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
                    "Give a folder that exists, https://HOST[/PATH], or s3://BUCKET[/PREFIX] or the "
                    "like with gs:// or azure-blob://."
                )

    def allow(self, granted: "ImageSources", *, within: "ImageSources") -> None:
        """Add what both of them allow."""
        self._folders += _common(granted._folders, within._folders)
        self._remotes += _common(granted._remotes, within._remotes)
        self._clients, self._connecting = within._clients, within._connecting

    def read(self, uri: str) -> bytes:
        """Raises UnusableImage for an image that is not allowed, not there or too large."""
        if (path := local_path(uri)) is not None:
            return self._read_file(path)
        try:
            if uri.startswith(LABEL_STUDIO_SCHEME):
                return self._read_upload(uri)
            scheme = self._check_allowed(uri, _NotHere).scheme
        except _NotHere:
            if self.platform and (content := self.platform(uri)) is not None:
                return content
            raise
        if scheme in _BUCKETS:
            return self._read_object(uri) if scheme == "s3" else self._read_blob(uri)
        return self._read_url(uri)

    def _read_upload(self, uri: str) -> bytes:
        if found := label_studio_file(uri):
            for folder in self._folders:
                for path in _places_in(folder, *found):
                    if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises for a name that is too long)
                        return self._read_file(path)
        raise _NotHere(_NOT_UPLOADED)

    def add_folders(self, folders: Iterable[str]) -> None:
        """Those that are not there allow nothing."""
        self._folders += (path.resolve() for path in map(Path, folders) if path.is_dir())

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
                response = self._client("http", _http_client).request(
                    "GET", url, redirect=False, preload_content=False
                )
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
        try:
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError:
            raise UnusableImage("Reading from S3 needs boto3, which the vision extra has.") from None

        bucket = self._check_allowed(uri).host
        try:
            found = self._client("s3", _s3_client).get_object(
                Bucket=bucket, Key="".join(uri.split("/", 3)[3:])
            )
            with closing(found["Body"]) as body:
                _check_size(found["ContentLength"])
                return _drain(body.iter_chunks(1 << 16))
        except ClientError as error:
            raise _refusal(error.response["ResponseMetadata"]["HTTPStatusCode"]) from None
        except BotoCoreError as error:
            raise Unreachable(f"Its bucket cannot be reached ({type(error).__name__}).") from None

    def _read_blob(self, uri: str) -> bytes:
        from obstore import exceptions

        scheme, bucket, *_ = self._check_allowed(uri)
        try:
            store = self._client(f"{scheme}://{bucket}", partial(_blob_store, scheme, bucket))
            found = store.get("".join(uri.split("/", 3)[3:]))
            _check_size(found.meta["size"])
            return _drain(found.stream(min_chunk_size=1 << 16))
        except UnusableImage:
            raise
        except (FileNotFoundError, exceptions.NotFoundError, ValueError):
            raise _refusal(404) from None
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
            raise _refusal(403) from None
        except exceptions.BaseError:  # whose message has the URL
            raise Unreachable("Its bucket cannot be reached. Check the cloud's credentials.") from None

    def _check_allowed(self, url: str, refusal: type[UnusableImage] = UnusableImage) -> _Remote:
        remote = _remote(url)
        if remote is None or not any(map(remote.is_relative_to, self._remotes)):
            raise refusal(self._refusal)
        return remote

    def _client(self, kind: str, make: Callable[[], Any]) -> Any:
        with self._connecting:
            if kind not in self._clients:
                self._clients[kind] = make()
            return self._clients[kind]


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def is_remote(source: str) -> bool:
    return _remote(source) is not None


def is_source(source: str) -> bool:
    return os.path.isdir(path) if (path := local_path(source)) else is_remote(source)  # noqa: PTH112


def is_within_reach(source: str) -> bool:
    """Whether this machine has the folder, host or bucket of one of `DatasetSources`' sources."""
    return is_source(source.rstrip("/").removesuffix(_OWN) or "/")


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


def _places_in(folder: Path, route: str, path: str) -> list[Path]:
    """Where a file of Label Studio's would be, if the folder is its own, a part of that, or an export's."""
    steps = Path("upload" if route == "/data/upload/" else "", path.lstrip("/")).parts
    # The folder may be where the path starts, or anywhere along it.
    places = [
        folder.joinpath(*steps[known:])
        for known in range(len(steps))
        if known == 0 or folder.parts[-known:] == steps[:known]
    ]
    if steps[:1] == ("upload",) and "local-files" not in route:  # whose names are unique
        places += [folder.joinpath("media", *steps), folder / "images" / steps[-1], folder / steps[-1]]
    return places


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
    if parts.scheme in _BUCKETS:  # a key is literal: ?, # and % are characters like any other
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


def _blob_store(scheme: str, bucket: str) -> Any:
    from obstore.store import AzureStore, GCSStore

    limit = timedelta(seconds=TIMEOUT_SECONDS)
    options: dict[str, Any] = {"retry_config": {"max_retries": 2, "retry_timeout": limit}}
    return GCSStore(bucket, **options) if scheme == "gs" else AzureStore(bucket, **options)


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
    `platforms` is a Platform that takes the dataset first.
    """

    def __init__(
        self,
        sources: Sequence[str | Path],
        *,
        secured: bool = False,
        platforms: Callable[[str, str], bytes | None] | None = None,
    ) -> None:
        self._platforms = platforms
        self._given, self._secured = [str(source).rstrip("/") or "/" for source in sources], secured
        self.of_all = ImageSources(source.removesuffix(_OWN) for source in self._given)

    def of(self, dataset: str, granted: Iterable[str] = ()) -> ImageSources:
        """A folder that is not there yet allows nothing."""
        given = (source for source in self._given if _OWN in source or not self._secured)
        own = filter(is_source, (source.replace(_OWN, f"/{dataset}") for source in given))
        sources = ImageSources(own, refusal=_NOT_GRANTED) if self._secured else ImageSources(own)
        sources.allow(ImageSources(one for one in granted if is_source(one)), within=self.of_all)
        sources.platform = self._platforms and partial(self._platforms, dataset)
        return sources
