import time

import polars as pl
import pytest

from natvocab.errors import InputError
from natvocab.rpc.errors import Unavailable
from natvocab.rpc.serving.queue import LEASE_SECONDS
from natvocab.rpc.serving.server import Listen, running
from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.releases_pb2 import CreateReleaseRequest
from natvocab_normalizer.service import Normalizer
from natvocab_vocab.dispatcher import due_batches
from tests.services.rig import Rig, said


class AllergicNormalizer(Normalizer):
    """Has a bug that one word sets off."""

    allergen = b"peanut"

    def NormalizeBatch(self, requests, context):
        requests = list(requests)
        if self.allergen in requests[0].marks.parts[0] and requests[0].recipe.settings.method == "default":
            raise ZeroDivisionError
        return super().NormalizeBatch(iter(requests), context)


@pytest.fixture
def allergic(location, stateless):
    with (
        running([AllergicNormalizer()], Listen()) as server,
        Rig(location, stateless | {"normalizer": server.address}) as rig,
    ):
        yield rig


def test_batches_are_cut_by_size_and_only_a_few_are_in_flight(location, stateless):
    with Rig(location, stateless, batch_points=4, batches_in_flight=2) as rig:
        rig.client.submit(said("ann", "dog", "cat", image=f"{number}.jpg") for number in range(10))

        for chain in rig.chains():
            list(chain)

        assert rig.counts() == {"dog": 4, "cat": 4}
        assert rig.client.status().stale_images == 6


def test_a_small_batch_goes_at_once_when_idle_and_otherwise_waits_for_its_age(location, stateless):
    with Rig(location, stateless, batch_age=2) as rig:
        rig.client.submit([said("ann", "dog", image="first.jpg")])
        assert len(due_batches(rig.state, time.time())) == 1

        rig.client.submit([said("ann", "dog", image="second.jpg")])
        now = time.time()

        assert due_batches(rig.state, now) == []
        assert len(due_batches(rig.state, now + 2)) == 1


def test_a_chain_that_vanishes_is_sent_again_when_its_lease_ends(rig, client):
    client.submit([said("ann", "dog")])
    now = time.time()
    lost = due_batches(rig.state, now)

    assert due_batches(rig.state, now + LEASE_SECONDS - 1) == []
    assert due_batches(rig.state, now + LEASE_SECONDS) == lost


def test_a_long_outage_does_not_flood_the_queue(rig, client):
    client.submit([said("ann", "dog")])
    start = time.time()

    sendings = [second for second in range(0, 3_600, 10) if due_batches(rig.state, start + second)]

    assert len(sendings) < 80
    assert sendings[-1] >= 3_600 - 70


def test_an_outage_parks_nothing_however_often_it_is_met(location, stateless):
    with running([Normalizer()], Listen()) as gone:
        pass
    with Rig(location, stateless | {"normalizer": gone.address}) as rig:
        rig.client.submit([said("ann", "dog")])
        for _ in range(20):
            with pytest.raises(Unavailable):
                rig.settle()
        status = rig.client.status()

    assert (status.stale_images, status.parked.count) == (1, 0)


def test_a_repeatable_error_parks_only_the_image_that_causes_it(allergic):
    words = ["dog"] * 5 + ["peanut"] + ["dog"] * 5
    sent = allergic.client.submit(said("ann", word, image=f"{n}.jpg") for n, word in enumerate(words))

    allergic.settle()

    (parked,) = allergic.client.wait(sent.position).parked.images
    assert parked.image == "5.jpg"
    assert "ZeroDivisionError" in parked.cause
    assert allergic.counts() == {"dog": 10}


def test_a_parked_image_counts_for_nothing_until_its_next_revision(allergic):
    allergic.client.submit([said("ann", "dog")])
    allergic.settle()

    allergic.client.submit([said("bob", "peanut")])
    allergic.settle()
    assert allergic.counts() == {}
    assert allergic.client.snapshot().parked.count == 1

    allergic.client.submit([said("bob", "dog")])
    allergic.settle()
    assert allergic.counts() == {"dog": 2}
    assert allergic.client.status().parked.count == 0


def test_an_image_that_is_mended_while_it_fails_is_not_parked(allergic):
    allergic.client.submit([said("ann", "peanut")])
    list(*allergic.chains())
    (parking,) = allergic.chains()
    allergic.client.submit([said("ann", "dog")])

    list(parking)

    assert allergic.client.status().parked.count == 0
    allergic.settle()
    assert allergic.counts() == {"dog": 1}


def test_a_new_epoch_gives_a_parked_image_another_try(allergic):
    allergic.client.submit([said("ann", "dog", "peanut")])
    allergic.settle()

    allergic.client.configure_dataset(method="paper")
    allergic.settle()

    assert allergic.client.status().parked.count == 0
    assert len(allergic.client.image("one.jpg").points) == 2


def test_configuring_nothing_tries_parked_images_again(allergic, monkeypatch):
    allergic.client.submit([said("ann", "peanut"), said("ann", "dog", image="fine.jpg")])
    allergic.settle()
    monkeypatch.setattr(AllergicNormalizer, "allergen", b"mended")

    allergic.client.configure_dataset()

    assert allergic.client.status().stale_images == 1
    allergic.settle()
    assert allergic.counts() == {"dog": 1, "peanut": 1}


def test_an_image_that_passes_the_limit_across_submissions_is_parked_until_one_goes(rig, client):
    marks = pl.DataFrame({"image": "full.jpg", "annotator": ["ann"] * 10_000 + ["bob"] * 2, "text": "dog"})
    assert client.send(marks).counts == {"new": 2}
    rig.settle()
    assert "10,002 marks" in client.status().parked.images[0].cause

    client.delete([Deletion(image="full.jpg", annotator="ann")])
    rig.settle()

    assert client.status().parked.count == 0
    assert rig.counts() == {"dog": 2}


def test_no_release_is_made_while_an_image_is_parked(allergic):
    client, request = allergic.client, CreateReleaseRequest(name="v1")
    client.submit([said("ann", "dog"), said("ann", "peanut", image="bad.jpg")])
    allergic.settle()

    with pytest.raises(InputError, match=r"parked.*\n.*bad.jpg"):
        client.ask(client.releases.CreateRelease, request)

    client.submit([said("ann", "cat", image="bad.jpg")])
    allergic.settle()
    assert len(client.ask(client.releases.CreateRelease, request).release.classes) == 2
