"""Commands that start while a service is down."""

import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from benchmarks.rigs.servers import NATVOCAB, free_ports
from natvocab.rpc.client import Client
from natvocab.rpc.errors import Unavailable
from natvocab.rpc.security.credentials import Credentials, Tls
from natvocab.rpc.serving.server import Listen, running
from natvocab_vocab.limits import Limits
from natvocab_vocab.server import servicers
from natvocab_vocab.state import State
from natvocab_vocab.store.sql.database import Database
from tests.gateway.harness import Gateway

pytestmark = pytest.mark.slow

CLICKS = Path(__file__).parents[2] / "examples" / "clicks.csv"


@contextmanager
def vocab_service(folder, port=0):
    with (
        closing(Database(str(folder / "natvocab.db"))) as database,
        running(servicers(State(database, Limits())), Listen(port=port)) as server,
    ):
        yield server.address


def test_commands_say_what_they_wait_for_and_ride_out_a_restart(tmp_path):
    port, late_port = free_ports(), free_ports()
    server, late = f"127.0.0.1:{port}", f"127.0.0.1:{late_port}"
    with Gateway(server) as gateway:
        commands = [
            (["send", CLICKS], server, "Sent 102 points"),
            (["connect", "caesar", "--gateway", gateway.address], server, "/webhooks/caesar"),
            (["connect", "list", "--csv", "--gateway", late], late, "name,"),
        ]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes = [
            subprocess.Popen([*NATVOCAB, *one, "--server", server], **pipes) for one, _, _ in commands
        ]
        for process, (_, awaited, _) in zip(processes, commands, strict=True):
            assert awaited in process.stderr.readline()
            assert "Check the address" in process.stderr.readline()
            assert "Trying again for up to 60 s" in process.stderr.readline()
        time.sleep(7)

        with vocab_service(tmp_path, port), Gateway(server, Listen(port=late_port)):
            for process, (_, _, printed) in zip(processes, commands, strict=True):
                assert printed in process.communicate(timeout=60)[0]
                assert process.returncode == 0


def test_a_wrong_setting_of_tls_is_not_taken_for_a_restart(tmp_path):
    credentials = Credentials(tls=Tls(name="localhost"))
    with vocab_service(tmp_path) as server, Client(server, credentials=credentials) as client:
        began = time.monotonic()
        with pytest.raises(Unavailable, match="does not use TLS"):
            client.status()

    assert time.monotonic() - began < 30
