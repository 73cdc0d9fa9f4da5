"""Images that are named by a path or a URL."""

import re
import unicodedata
from urllib.parse import unquote, unquote_plus

_PICTURE = re.compile(r"\.(jpe?g|png|gif|webp|bmp|tiff?|avif|heic|svg)$", re.IGNORECASE)
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_LOGIN = re.compile(rf"^({_URL.pattern})[^/?#]*@")
_SECRET = re.compile(
    r"(x-amz-|x-goog-|sig=|expires=|policy=|key-pair-id=)"
    r"|[^=]*(signature|token|secret|passw|auth(?!or(?!i[sz]))|api.?key|access.?key)",  # but not an author
    re.IGNORECASE,
)
# What comes with a signature: Azure's fields, and others' accounts and times. Alone, they may name the image.
_SIGNING = re.compile(
    r"(s[eiprstv]|sdd|spr|srt|sip|ses|sk(oid|tid|[estv])|s[au]oid|scid|googleaccessid|keyname"
    r"|exp|expir[a-z_-]*|nonce|timestamp)=|x-oss-(credential|date|expires)|q-(ak|sign|key)",
    re.IGNORECASE,
)
# Label Studio puts eight random digits before the name of an upload, and a local file in `?d=`.
_UPLOAD = re.compile(r"(/upload/\d+/)[0-9a-f]{8}-")
_UPLOADED_FILE = re.compile(r"^[0-9a-f]{8}(?:-(?![0-9a-f]{4}-[0-9a-f]{4}-)|__)(?=[^.])")  # but no UUID
_LOCAL_FILE = re.compile(r"/local-files/?\?d=")
_SERVED = re.compile(r"/(data/upload/|data/local-files/?\?d=|storage-data/uploaded/?\?filepath=)")

LABEL_STUDIO_SCHEME = "label-studio://"


def served_by_label_studio(address: str) -> str | None:
    """The URI of an upload or a local file. It names no server, as exports do not, and a server can move."""
    return LABEL_STUDIO_SCHEME + address if address.startswith("/") and _SERVED.search(address) else None


def label_studio_file(uri: str) -> tuple[str, str] | None:
    """The route by which Label Studio serves the file at this URI or URL, and the file's path after it."""
    found = _SERVED.search(uri)
    if found is None:
        return None
    rest = uri[found.end() :]
    path = unquote_plus(rest.partition("&")[0]) if "?" in found[0] else unquote(rest.partition("?")[0])
    return None if ".." in re.split(r"[/\\]", path) else (found[0], path)


def is_url(address: str) -> bool:
    return _URL.match(address) is not None


def is_picture(address: str) -> bool:
    return _PICTURE.search(file_name(address)) is not None


def without_secrets(address: str) -> str:
    """Drop a URL's login and signature. They are secret, and a signature changes with every export."""
    if "?" not in address and "@" not in address:
        return address
    path, _, query = _LOGIN.sub(r"\1", address).partition("?")
    parameters = [parameter for parameter in query.split("&") if parameter]
    kept = [parameter for parameter in parameters if not _SECRET.match(parameter)]
    if len(kept) < len(parameters):
        kept = [parameter for parameter in kept if not _SIGNING.match(parameter)]
    return f"{path}?{'&'.join(kept)}" if kept else path


def composed(name: str) -> str:
    """macOS spells é in a file's name as e and an accent. An image goes by the composed spelling (NFC)."""
    return unicodedata.normalize("NFC", name)


def spellings(name: str) -> list[str]:
    """Those to look an image up by. Version 0.1 stored names as they came."""
    return list(dict.fromkeys((name, composed(name), unicodedata.normalize("NFD", name))))


def without_upload_prefix(name: str) -> str:
    """A file's name, less the eight random digits that Label Studio's COCO, YOLO and VOC put before it."""
    return _UPLOADED_FILE.sub("", name)


def file_name(address: str) -> str:
    if is_url(address) or address.startswith("/data/"):
        address = unquote(_LOCAL_FILE.sub("/", _UPLOAD.sub(r"\1", address)).partition("?")[0])
    return address.replace("\\", "/").rpartition("/")[2]
