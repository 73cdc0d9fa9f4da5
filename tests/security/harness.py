"""Servers that demand tokens, in this process and on loopback."""

import secrets
from contextlib import ExitStack, contextmanager

from prometheus_client import REGISTRY

from natvocab.rpc.channels import natvocab_errors
from natvocab.rpc.client import Client
from natvocab.rpc.security.credentials import Credentials
from natvocab.rpc.security.settings import Security
from natvocab.rpc.serving.server import Listen, running
from natvocab.v1.normalizer_pb2 import NormalizeRequest, NormalizeResponse
from natvocab.v1.normalizer_pb2_grpc import NormalizerServiceServicer, NormalizerServiceStub
from natvocab.v1.tokens_pb2 import CreateTokenRequest, RevokeTokenRequest
from natvocab_vocab.api.tokens import token_finder
from natvocab_vocab.limits import Limits
from natvocab_vocab.server import servicers
from natvocab_vocab.state import State
from tests.databases import opened

SERVICE_TOKEN, ADMIN_TOKEN = "service-" + "0123456789abcdef" * 2, "admin-" + "0123456789abcdef" * 2


class Vocab(ExitStack):
    """A replica of the vocab service. A `dataset` of None means all datasets."""

    def __init__(self, location, **settings):
        super().__init__()
        self.location = location
        self.security = Security(
            **{"service_tokens": (SERVICE_TOKEN,), "admin_tokens": (ADMIN_TOKEN,), **settings}
        )
        self.state = State(self.enter_context(opened(location)), Limits())
        find = token_finder(self.state, self.security.admin_tokens)
        served = running(servicers(self.state, find), Listen(security=self.security), find_token=find)
        self.address = self.enter_context(served).address
        self.callback(self.state.changes.close)
        self.service = self.client(self.security.service_tokens[0])

    def client(self, token, dataset="default", *, patience=0):
        credentials = Credentials(token, self.security.tls)
        return self.enter_context(
            Client(self.address, dataset=dataset, patience=patience, credentials=credentials)
        )

    def beside(self, *others):
        """The address of another process's services, which ask this one about tokens."""
        listen = Listen(security=self.security, vocab=self.address)
        return self.enter_context(running(others, listen)).address

    def new_dataset(self, **configuration):
        return self.service.of(f"d{secrets.token_hex(4)}").call("CreateDataset", **configuration).dataset.name

    def mint(self, scope, dataset, *, by=None, name=None, **fields):
        client = (self.service.with_token(by) if by else self.service).of(dataset or "")
        request = CreateTokenRequest(
            name=name or secrets.token_hex(4),
            scope=f"SCOPE_{scope.upper()}",
            all_datasets=not dataset,
            **fields,
        )
        return client.ask(client.tokens.CreateToken, request)

    def revoke(self, token, *, by=None):
        client = (self.service.with_token(by) if by else self.service).of(token.dataset)
        client.ask(
            client.tokens.RevokeToken, RevokeTokenRequest(name=token.name, all_datasets=not token.dataset)
        )


class Quiet(NormalizerServiceServicer):
    def Normalize(self, request, context):
        return NormalizeResponse()


@contextmanager
def quiet_server(**security):
    with running([Quiet()], Listen(security=Security(**security))) as server:
        yield server.address


def call(channel):
    with natvocab_errors("the server"):
        return NormalizerServiceStub(channel).Normalize(NormalizeRequest(), timeout=30)


def counted(method, code):
    return REGISTRY.get_sample_value("natvocab_rpc_calls_total", {"method": method, "code": code}) or 0
