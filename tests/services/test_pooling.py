import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from polars.exceptions import PanicException

from benchmarks.rigs.servers import until
from natvocab.rpc.errors import StorageFull
from natvocab.v1 import annotations_pb2 as pb
from natvocab_vocab.pooling import Pool
from tests.services.rig import said


def submit_while_busy(store, requests):
    """The futures of requests that queue up, in order, behind one that is being stored."""
    released = threading.Event()
    busy = threading.Event()

    def held_store(request):
        if not busy.is_set():
            busy.set()
            released.wait()
            return pb.Receipt()
        return store(request.submissions)

    pool, futures = Pool(held_store), []
    with ThreadPoolExecutor(len(requests) + 1) as threads:
        threads.submit(pool.submit, pb.SubmitRequest())
        assert busy.wait(60)
        for submissions in requests:
            futures.append(threads.submit(pool.submit, pb.SubmitRequest(submissions=submissions)))
            until(lambda: len(pool._groups.waiting()) == len(futures), "the request to queue")
        released.set()
    return futures


def test_queued_requests_share_a_write_but_each_gets_its_own_receipt(rig):
    sizes = []

    def store(submissions):
        sizes.append(len(submissions))
        sent = rig.client.submit(submissions)
        refusals = [pb.Refusal(index=index, cause=cause) for index, cause in sent.refusals.items()]
        return pb.Receipt(outcomes=sent.outcomes, refusals=refusals)

    requests = [[said("ann", "dog")], [said("bob", "dog"), said("", "dog")], [said("ann", "cat")]]

    first, second, third = (future.result() for future in submit_while_busy(store, requests))

    assert sizes == [3, 1]
    assert (first.outcomes, third.outcomes) == ([pb.OUTCOME_NEW], [pb.OUTCOME_REPLACED])
    assert second.outcomes == [pb.OUTCOME_NEW, pb.OUTCOME_REFUSED]
    assert [refusal.index for refusal in second.refusals] == [1]


@pytest.mark.parametrize("error", [StorageFull, PanicException])
def test_a_write_that_fails_acknowledges_none_of_those_that_shared_it(error):
    def store(submissions):
        raise error("Full.")

    for future in submit_while_busy(store, [[said("ann", "dog")], [said("bob", "dog")]]):
        with pytest.raises(error):
            future.result()


def test_a_request_shares_nothing_with_those_of_another_dataset():
    released, stored = threading.Event(), []

    def store(request):
        stored.append((request.dataset, len(request.submissions)))
        assert request.dataset == "quick" or released.wait(60)
        return pb.Receipt()

    pool = Pool(store)
    slow, quick = (pb.SubmitRequest(dataset=name, submissions=[said(name)]) for name in ("slow", "quick"))
    with ThreadPoolExecutor(2) as threads:
        for _ in range(2):
            threads.submit(pool.submit, slow)
        until(lambda: stored and pool._groups.waiting(), "a request to queue")
        pool.submit(quick)
        released.set()

    assert stored == [("slow", 1), ("quick", 1), ("slow", 1)]
