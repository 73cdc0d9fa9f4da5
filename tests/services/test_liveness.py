import os
import signal
import time
from contextlib import contextmanager

import pytest

from benchmarks.rigs.servers import Suite, free_ports, redis_server, until
from natvocab.rpc.client import Client
from natvocab.rpc.errors import Superseded
from natvocab.rpc.serving.redis_address import redis_client
from natvocab.rpc.serving.repeating import repeating
from natvocab_worker import tasks
from natvocab_worker.server import Liveness
from tests.services.rig import said

pytestmark = pytest.mark.servers


@contextmanager
def worker_of(port):
    liveness = Liveness(redis_client(f"redis://127.0.0.1:{port}"), hung_seconds=3)
    with repeating("liveness", liveness.beat_if_redis_is_down):
        yield liveness


def test_a_worker_that_stands_still_while_redis_answers_is_hung_until_it_moves():
    with redis_server() as port, worker_of(port) as worker:
        assert worker.is_alive()

        until(lambda: not worker.is_alive(), "it to count as hung", 30)

        worker.beat()
        assert worker.is_alive()


def test_an_outage_of_redis_is_no_hang():
    with worker_of(free_ports()) as worker:
        time.sleep(4)

        assert worker.is_alive()


def test_a_step_stays_claimed_while_its_worker_lives_and_no_longer(monkeypatch):
    monkeypatch.setattr(tasks, "LEASE_SECONDS", 2)
    with redis_server() as port, redis_client(f"redis://127.0.0.1:{port}") as redis:
        slow, other = tasks.Claims(redis), tasks.Claims(redis)
        with slow.holding("batch", "apply"):
            with repeating("claims", slow.renew):
                time.sleep(2.5)
                with pytest.raises(Superseded), other.holding("batch", "apply"):
                    pass

            until(lambda: not redis.dbsize(), "the claim to run out", 30)


def test_up_starts_again_whatever_freezes_and_nothing_else(tmp_path):
    frozen = {"worker-1", "redis"}
    with Suite(tmp_path / "data", "--hung-seconds", 8) as suite, Client(suite.server) as client:
        before = suite.pids()

        for name in frozen:
            os.kill(before[name], signal.SIGSTOP)
        client.wait(client.submit([said("ann", "dog")]).position, timeout=120)

        assert {name for name, pid in suite.pids().items() if pid != before[name]} == frozen
        assert "worker-1 has stood still for 8 s." in suite.output()
