import time
from contextlib import closing

import pytest

from benchmarks.servers import free_ports, redis_server, until
from natvocab.rpc.queue import redis_client
from natvocab_worker.liveness import Liveness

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
