"""A vocab service and gateways with tokens and TLS, and the datasets `ours` and `theirs`."""

import secrets
from contextlib import ExitStack
from unittest.mock import patch

import requests

from natvocab.rpc.client import Client
from natvocab.rpc.security.credentials import Tls
from natvocab.rpc.security.policy import Scope
from natvocab.rpc.security.settings import Security
from natvocab.rpc.serving.server import Listen, running
from natvocab.suite.secrets import new_key, self_signed
from natvocab.v1.tasks_pb2 import CreateLinkRequest, RevokeLinkRequest
from natvocab.v1.tokens_pb2 import CreateTokenRequest, RevokeTokenRequest
from natvocab_vocab.api.tokens import token_finder
from natvocab_vocab.limits import Limits
from natvocab_vocab.server import servicers
from natvocab_vocab.state import State
from tests.databases import opened
from tests.gateway.harness import Gateway

SERVICE_TOKEN = "fedcba9876543210" * 2


def write_certificate(folder, *hosts):
    key, cert = folder / "key.pem", folder / "cert.pem"
    key.write_bytes(new_key())
    cert.write_bytes(self_signed(key.read_bytes(), hosts))
    return Tls(cert=cert, key=key, ca=cert)


class Secured(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.tls = write_certificate(folder, "127.0.0.1", "natvocab.test")
        security = Security(service_tokens=(SERVICE_TOKEN,), tls=self.tls)
        state = State(self.enter_context(opened(str(folder / "natvocab.db"))), Limits())
        find = token_finder(state)
        server = running(servicers(state, find), Listen(security=security), find_token=find)
        self.server = self.enter_context(server).address
        self.callback(state.changes.close)
        self.client = self.enter_context(
            Client(self.server, dataset="ours", credentials=security.credentials)
        )
        for dataset in ("ours", "theirs"):
            self.client.of(dataset).create_dataset()

    def gateway(self, *, rate_limit=0, tls=None, **options):
        security = Security(service_tokens=(SERVICE_TOKEN,), tls=tls or self.tls, rate_limit=rate_limit)
        # Or a stop would wait for each idle client to answer the end of TLS.
        with patch("natvocab_gateway.server._GRACE_SECONDS", 0):
            return Gateway(self.server, Listen(security=security), **options)

    def session(self):
        session = requests.Session()
        session.verify, session.trust_env = str(self.tls.ca), False
        return session

    def token(self, scope, dataset="ours", *, revoked=False):
        client, name = self.client.of(dataset), secrets.token_hex(4)
        made = client.ask(
            client.tokens.CreateToken, CreateTokenRequest(name=name, scope=Scope[scope.upper()])
        )
        if revoked:
            client.ask(client.tokens.RevokeToken, RevokeTokenRequest(name=name))
        return made.secret

    def link(self, role, dataset="ours", *, revoked=False):
        client, name = self.client.of(dataset), secrets.token_hex(4)
        made = client.ask(client.tasks.CreateLink, CreateLinkRequest(name=name, role=role))
        if revoked:
            client.ask(client.tasks.RevokeLink, RevokeLinkRequest(name=name))
        return made.token


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
