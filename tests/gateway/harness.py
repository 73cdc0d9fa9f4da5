"""The gateway in this process, on a real socket."""

from contextlib import ExitStack

import requests
from click.testing import CliRunner

from natvocab.cli import main
from natvocab.rpc.server import Listen
from natvocab_gateway.server import running

TOKEN = "5ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2"


class Gateway(ExitStack):
    def __init__(self, vocab, folder):
        super().__init__()
        self.vocab, self.folder = vocab, folder
        self.start()

    def start(self):
        self.address = self.enter_context(running(Listen(), vocab=self.vocab, folder=self.folder))
        self.url = f"http://{self.address}"

    def post(self, path, **arguments):
        return requests.post(self.url + path, timeout=60, **arguments)

    def run(self, *arguments, code=0, token=TOKEN):
        """A command's output."""
        environment = {
            "NATVOCAB_GATEWAY_ADDRESS": self.address,
            "NATVOCAB_SERVER": self.vocab,
            "NATVOCAB_PLATFORM_TOKEN": token,
        }
        result = CliRunner().invoke(main, list(map(str, arguments)), env=environment, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output


def texts(client):
    return sorted(mark.text for submission in client.submissions() for mark in submission.marks)
