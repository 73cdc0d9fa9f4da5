import random
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import polars as pl
import pytest

import natvocab
from benchmarks.inputs.traffic import live_marks, traffic
from natvocab.formats import ReadOptions, read_marks
from natvocab.v1.common_pb2 import Mark, Submission
from tests.seeds import seeds
from tests.services.rig import Rig, assert_exports_what_build_writes, said


def deliver_in_disorder(rig, writes, rng, on_pause=lambda: None):
    """Shuffled and partly repeated, while chains overtake each other, run twice, die and lose outputs."""
    deliveries = writes + rng.sample(writes, len(writes) // 4)
    rng.shuffle(deliveries)
    chains = []
    while deliveries:
        request = [deliveries.pop() for _ in range(min(rng.randint(1, 14), len(deliveries)))]
        rig.client.submit(write for write in request if isinstance(write, Submission))
        rig.client.delete(write for write in request if not isinstance(write, Submission))
        if rng.random() < 0.5:
            chains += rig.chains()
        for _ in range(rng.randrange(30)):
            if chains and (not next(chain := rng.choice(chains), None) or rng.random() < 0.02):
                chains.remove(chain)
        if rng.random() < 0.05:
            rig.outputs.clear()
        on_pause()
    rig.settle()
    for straggler in chains:
        list(straggler)


@pytest.mark.parametrize("method", ["default", "paper"])
@seeds(4)
def test_any_order_of_writes_and_steps_ends_in_the_files_of_a_build(
    location, stateless, tmp_path, seed, method
):
    writes = list(islice(traffic(seed, images=10), 120))
    with Rig(location, stateless, batch_points=40, batches_in_flight=3) as rig:
        rig.client.configure_dataset(method=method)

        deliver_in_disorder(rig, writes, random.Random(seed))

        built = assert_exports_what_build_writes(rig.client, live_marks(writes), tmp_path, method=method)
        live = [(term.entity, term.points) for term in rig.client.vocabulary().terms]
        assert live == built.vocabulary.select("entity", "points").rows()
        assert rig.client.status().points == len(built.points) > 100


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.slow
def test_a_snapshot_in_mid_stream_is_a_build_of_the_marks_in_it(location, stateless, method):
    sizes = []
    with Rig(location, stateless, batch_points=40) as rig:
        rig.client.configure_dataset(method=method)

        def check():
            snapshot = rig.client.snapshot()
            sizes.append(len(snapshot.marks.whole()))
            if len(snapshot.marks.whole()):
                assert snapshot.result().points.equals(
                    natvocab.build(snapshot.marks.whole(), method=method).points
                )

        deliver_in_disorder(rig, list(islice(traffic(7, images=6), 100)), random.Random(7), check)

    assert len(set(sizes)) > 3


@pytest.mark.slow
def test_settings_that_change_in_mid_stream_leave_nothing_of_the_old_ones(location, stateless, tmp_path):
    writes, rng = list(islice(traffic(9, images=8), 100)), random.Random(9)
    with Rig(location, stateless, batch_points=40) as rig:

        def reconfigure():
            rig.client.configure_dataset(method=rng.choice(["paper", "default", "", ""]))

        deliver_in_disorder(rig, writes, rng, reconfigure)

        method = rig.client.dataset_info().recipe.settings.method
        assert_exports_what_build_writes(rig.client, live_marks(writes), tmp_path, method=method)


def test_awkward_names_and_text_come_out_as_build_writes_them(rig, client, tmp_path):
    long = "https://example.org/" + "".join(random.Random(0).choices("abcdef\N{SNOWMAN}", k=5000))
    marks = pl.DataFrame(
        {
            "image": ["a\0b", "a\0b", long + "1", long + "0", 'q"uote\\', "Z", "\N{DOG}"],
            "annotator": ["ann\0", "bob", long, "bob", "null", "'; DROP TABLE images; --", "eve"],
            "text": ["d\0og", 'a,":null', "=1+1", "line\nbreak", "null", "", "\N{DOG}"],
            "x": [0.1 + 0.2, 1e-7, 1.0, 0.0, None, 0.5, 1 / 3],
            "y": [0.5, 0.5, 1.0, 0.0, None, 0.5, 2 / 3],
            'odd "name"': ["kept", None, None, "null", None, None, None],
            "^pattern$": ["a", None, "b", None, None, None, None],
            "*": [None, "a", "b", None, None, None, None],
            "key": [None, "a\0", None, None, "x", None, None],
            "unused": pl.Series([None] * 7, dtype=pl.String),
        }
    )

    client.send(read_marks([marks], ReadOptions()).marks)
    rig.settle()

    assert_exports_what_build_writes(client, marks, tmp_path)
    assert natvocab.load(tmp_path / "exported").marks["^pattern$"].count() == 2
    assert [point.text for point in client.image(long + "0").points] == ["line\nbreak"]


@pytest.mark.slow
def test_an_image_at_every_limit_passes_though_it_outgrows_a_request(rig, client):
    rng = random.Random(0)
    # Three bytes each, in a script that no lexicon has and that is therefore quick to read.
    letters = "".join(rng.choices([chr(code) for code in range(0xA000, 0xA48D)], k=11_000))
    marks = pl.DataFrame(
        {
            "image": "full.jpg",
            "annotator": "ann",
            "text": [letters[start : start + 1000] for start in range(10_000)],
            "object": [str(number) for number in range(10_000)],
        }
    )

    assert client.send(marks).counts == {"new": 1}
    rig.settle()

    assert client.status().parked.count == 0
    assert client.snapshot().marks.whole()["text"].sort().equals(marks["text"].sort())


def test_one_id_in_two_submissions_is_told_apart_while_both_have_it(rig, client):
    for annotator in ("ann", "bob"):
        client.submit([Submission(image="one.jpg", annotator=annotator, marks=[Mark(id="7", text="dog")])])
    rig.settle()

    points = client.snapshot().result().points
    assert (points["id"].n_unique(), points["input_id"].to_list()) == (2, ["7", "7"])

    client.submit([said("bob", "dog")])
    rig.settle()
    assert "7" in client.snapshot().result().points["id"]


@pytest.mark.slow
def test_two_vocab_services_on_one_database_agree_with_a_build(location, stateless, tmp_path):
    writes = list(islice(traffic(11, images=8), 160))
    with (
        Rig(location, stateless, batch_points=40) as first,
        Rig(location, stateless, batch_points=40) as second,
        ThreadPoolExecutor(2) as pool,
    ):
        halves = (writes[::2], writes[1::2])
        list(pool.map(deliver_in_disorder, (first, second), halves, map(random.Random, "ab")))

        built = assert_exports_what_build_writes(first.client, live_marks(writes), tmp_path)
        live = [(term.entity, term.points) for term in second.client.vocabulary().terms]
        assert live == built.vocabulary.select("entity", "points").rows()
