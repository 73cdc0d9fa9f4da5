"""How a chain's steps are shared out among its tasks."""

import pytest

from benchmarks.rigs.servers import redis_server
from natvocab.rpc.errors import Superseded, Unavailable
from natvocab.rpc.serving.queue import STEPS
from natvocab.rpc.serving.redis_address import redis_client
from natvocab_worker.tasks import Outputs, run_from

pytestmark = pytest.mark.servers


@pytest.fixture
def redis():
    with redis_server() as port, redis_client(f"redis://127.0.0.1:{port}") as client:
        yield client


def run_chain(redis, special):
    """The steps that each task ran. `special` has a step's output or error, where that is not its name."""
    tasks = []

    def run(step):
        tasks[-1].append(step)
        assert all(outputs.get(earlier) for earlier in STEPS[: STEPS.index(step)])
        if isinstance(output := special.get(step, step.encode()), Exception):
            raise output
        return output

    for first in STEPS:
        tasks.append([])
        if run_from(first, run, outputs := Outputs(redis, "batch")):
            break
    return [tuple(steps) for steps in tasks if steps]


def test_a_small_batch_takes_one_task_and_leaves_nothing(redis):
    assert (run_chain(redis, {}), redis.dbsize()) == ([STEPS], 0)


def test_a_large_output_ends_a_task(redis):
    large = dict.fromkeys(("read", "weigh"), bytes(2**21))

    assert (run_chain(redis, large), redis.dbsize()) == ([STEPS[:1], STEPS[1:4], STEPS[4:]], 0)


def test_a_chain_that_is_sent_again_goes_on_at_the_step_that_failed(redis):
    with pytest.raises(Unavailable):
        run_chain(redis, {"weigh": Unavailable("down")})

    assert run_chain(redis, {}) == [STEPS[3:]]


def test_a_batch_that_is_withdrawn_leaves_no_marks_in_redis(redis):
    with pytest.raises(Superseded):
        run_chain(redis, {"read": bytes(2**21), "apply": Superseded("withdrawn")})

    assert redis.dbsize() == 0
