"""The gateway in this process, on a real socket."""

import csv
from contextlib import ExitStack
from dataclasses import replace

import requests
from click.testing import CliRunner

from natvocab.cli import main
from natvocab.rpc.serving.server import Listen
from natvocab_gateway.server import Options, running

TOKEN = "5ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2"
KEY = "0123456789abcdef" * 2


class Gateway(ExitStack):
    def __init__(self, vocab, listen=None, **options):
        super().__init__()
        self.vocab, self.listen = vocab, replace(listen or Listen(), vocab=vocab)
        self.options, self.environment = Options(**{"connections_key": KEY} | options), {}
        self.start()

    def start(self):
        self.address = self.enter_context(running(self.listen, self.options))
        self.url = f"{'https' if self.listen.security.tls.cert else 'http'}://{self.address}"

    def post(self, path, **arguments):
        return requests.post(self.url + path, timeout=60, **arguments)

    def run(self, *arguments, code=0, token=TOKEN):
        """A command's output."""
        environment = {
            "NATVOCAB_GATEWAY_ADDRESS": self.address,
            "NATVOCAB_SERVER": self.vocab,
            "NATVOCAB_PLATFORM_TOKEN": token,
            **self.environment,
        }
        result = CliRunner().invoke(main, list(map(str, arguments)), env=environment, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    def connections(self):
        return list(csv.DictReader(self.run("connect", "list", "--csv").splitlines(keepends=True)))


def texts(client):
    return sorted(mark.text for submission in client.submissions() for mark in submission.marks)
