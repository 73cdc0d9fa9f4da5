"""The pages of every List call.

A token holds the sort key of a page's last item. So items that come or go meanwhile make no other item repeat
or go missing.
"""

import base64
from collections.abc import Iterable
from typing import Any, Generic, Protocol, TypeVar

import msgspec
from google.protobuf.message import Message

from natvocab.errors import InputError
from natvocab.rpc.defaults import PAGE_BYTES

Key = TypeVar("Key", bound=tuple[Any, ...])
M = TypeVar("M", bound=Message)

_MOST_ITEMS = 10_000


class ListRequest(Protocol):
    page_size: int
    page_token: str


class Page(Generic[Key]):
    """`start` sorts before every key. A query need only give `limit` rows, from those `after` that key."""

    def __init__(self, request: ListRequest, start: Key, *, default_size: int = _MOST_ITEMS) -> None:
        if not 0 <= request.page_size <= _MOST_ITEMS:
            raise InputError(f"The page size cannot be used.\nGive from 1 to {_MOST_ITEMS:,}, or none.")
        self._size = request.page_size or default_size
        self.limit = self._size + 1  # one more shows that there is a next page
        self.after = _decode(request.page_token, start) if request.page_token else start

    def take(self, items: Iterable[tuple[Key, M]]) -> tuple[list[M], str]:
        """This page of items, which come in the order of their keys, and the next page's token or nothing."""
        page: list[M] = []
        last, room = self.after, PAGE_BYTES
        for key, item in items:
            if key > self.after:
                room -= item.ByteSize()
                if len(page) == self._size or (page and room < 0):
                    return page, base64.urlsafe_b64encode(msgspec.json.encode(last)).decode()
                page.append(item)
                last = key
        return page, ""


def _decode(token: str, like: Key) -> Key:
    try:
        key: Any = msgspec.json.decode(base64.urlsafe_b64decode(token), type=tuple)
    except (ValueError, RecursionError, msgspec.DecodeError):
        key = ()
    # PostgreSQL would refuse a NUL.
    if [*map(type, key)] != [*map(type, like)] or any("\0" in str(part) for part in key):
        raise InputError("The page token is malformed.\nGive the previous page's, or none.")
    return key  # type: ignore[no-any-return]
