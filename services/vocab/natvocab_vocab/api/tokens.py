"""TokensService."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import grpc
import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.rpc.security.authentication import FindToken
from natvocab.rpc.security.policy import caller, digest_of
from natvocab.v1 import tokens_pb2 as pb
from natvocab.v1.tokens_pb2_grpc import TokensServiceServicer
from natvocab_vocab.api.paging import Page
from natvocab_vocab.state import State
from natvocab_vocab.store.access import tokens
from natvocab_vocab.store.datasets import Dataset

_LONGEST_LIFE_SECONDS = 100 * 365 * 86_400


class Tokens(TokensServiceServicer):
    def __init__(self, state: State, find: FindToken) -> None:
        self._state, self._find = state, find

    def CreateToken(
        self, request: pb.CreateTokenRequest, context: grpc.ServicerContext
    ) -> pb.CreateTokenResponse:
        if request.scope not in (pb.SCOPE_READ, pb.SCOPE_WRITE, pb.SCOPE_ADMIN):
            raise InputError("The token has no known scope.\nChoose read, write or admin.")
        if not 0 <= request.lifetime_seconds <= _LONGEST_LIFE_SECONDS:
            raise InputError("The lifetime is negative, or over 100 years.\nFor no end, leave it out.")
        maker, now = caller.get(), int(time.time())
        ends = (maker.expires, request.lifetime_seconds and now + request.lifetime_seconds)
        expires = min(filter(None, ends), default=None)
        fields: dict[str, Any] = {
            "scope": request.scope,
            "created": now,
            "created_by": maker.name,
            "expires": expires,
        }
        with self._writing(request) as (connection, dataset):
            secret = tokens.create(connection, dataset, request.name, **fields)
        token = pb.Token(name=request.name, dataset=dataset.name if dataset else "", **fields)
        return pb.CreateTokenResponse(token=token, secret=secret)

    def ListTokens(
        self, request: pb.ListTokensRequest, context: grpc.ServicerContext
    ) -> pb.ListTokensResponse:
        page = Page(request, ("", ""))
        with self._state.database.reading() as connection:
            found = [
                pb.Token(**row)
                for row in tokens.every(connection, caller.get().dataset, page.after, page.limit)
            ]
        listed, token = page.take(((one.dataset, one.name), one) for one in found)
        return pb.ListTokensResponse(tokens=listed, next_page_token=token)

    def RevokeToken(
        self, request: pb.RevokeTokenRequest, context: grpc.ServicerContext
    ) -> pb.RevokeTokenResponse:
        with self._writing(request) as (connection, dataset):
            tokens.revoke(connection, dataset, request.name)
        return pb.RevokeTokenResponse()

    def FindToken(self, request: pb.FindTokenRequest, context: grpc.ServicerContext) -> pb.FindTokenResponse:
        return pb.FindTokenResponse(token=self._find(request.digest) if request.digest.isalnum() else None)

    @contextmanager
    def _writing(
        self, request: pb.CreateTokenRequest | pb.RevokeTokenRequest
    ) -> Iterator[tuple[sa.Connection, Dataset | None]]:
        if not request.all_datasets:
            with self._state.writing(request.dataset) as opened:
                yield opened
        elif request.dataset:
            raise InputError("The request names a dataset, and all datasets too.\nChoose one or the other.")
        else:
            with self._state.database.writing() as connection:
                yield connection, None


def token_finder(state: State, admin_tokens: Sequence[str] = ()) -> FindToken:
    """Looks among the admin tokens of the environment, and then in the database."""
    first = {digest_of(token) for token in admin_tokens}

    def find(digest: str) -> pb.Token | None:
        if digest in first:
            return pb.Token(name="NATVOCAB_ADMIN_TOKEN", scope=pb.SCOPE_ADMIN)
        with state.database.reading() as connection:
            row = tokens.find(connection, digest)
        return pb.Token(**row) if row else None

    return find
