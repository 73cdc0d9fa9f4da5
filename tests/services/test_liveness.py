import os
import signal
import time
from contextlib import closing

import pytest

from benchmarks.servers import Suite, free_ports, redis_server, until
from natvocab.rpc.client import Client
from natvocab.rpc.queue import redis_client
from natvocab_worker.liveness import Liveness
from tests.services.rig import said

pytestmark = pytest.mark.servers


def test_a_worker_that_stands_still_while_redis_answers_is_hung_until_it_moves():
    with (
        redis_server() as port,
        closing(Liveness(redis_client(f"redis://127.0.0.1:{port}"), hung_seconds=3)) as worker,
    ):
        assert worker.is_alive()

        until(lambda: not worker.is_alive(), "it to count as hung", 30)

        worker.beat()
        assert worker.is_alive()


def test_an_outage_of_redis_is_no_hang():
    with closing(Liveness(redis_client(f"redis://127.0.0.1:{free_ports()}"), hung_seconds=3)) as worker:
        time.sleep(4)

        assert worker.is_alive()


def test_up_starts_again_whatever_freezes_and_nothing_else(tmp_path):
    frozen = {"worker-1", "redis"}
    with Suite(tmp_path / "data", "--hung-seconds", 8) as suite, Client(suite.server) as client:
        before = suite.pids()

        for name in frozen:
            os.kill(before[name], signal.SIGSTOP)
        client.wait(client.submit([said("ann", "dog")]).position, timeout=120)

        assert {name for name, pid in suite.pids().items() if pid != before[name]} == frozen
        assert "worker-1 has stood still for 8 s." in suite.output()
