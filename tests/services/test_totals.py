"""What is small in each request or row, but would be too much in all."""

import json
import resource
import subprocess
import sys

import pytest

from natvocab.errors import InputError
from natvocab.ontology.custom import MAX_DEPTH
from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab_vocab import limits
from natvocab_vocab.store.stream import totals
from tests.services.rig import Rig, said

DOG = "n02084071"


def attributed(number, names):
    marks = [Mark(text="dog", attributes={f"note-{name}": "1"}) for name in names]
    return Submission(image=f"{number}.jpg", annotator="ann", marks=marks)


@pytest.mark.slow
def test_a_dataset_takes_so_many_names_of_attributes_and_deleting_frees_them(rig, client):
    sent = [client.submit([attributed(n, range(500 * n, 500 * n + 500))]) for n in range(30)]
    rig.settle()

    assert [one.counts for one in sent] == [{"new": 1}] * 2 + [{"refused": 1}] * 28
    assert "1,000 differently named attributes" in sent[-1].refusals[0]
    assert client.snapshot().marks.whole()["note-999"].count() == 1
    assert client.submit([attributed(40, range(10)), attributed(41, [5000])]).counts == {
        "new": 1,
        "refused": 1,
    }
    client.delete([Deletion(image="1.jpg", annotator="ann")])
    assert client.submit([attributed(41, [5000])]).counts == {"new": 1}


@pytest.mark.slow
def test_a_dataset_from_before_the_limit_is_exported_unless_that_would_exhaust_memory(
    rig, client, monkeypatch
):
    monkeypatch.setattr(totals, "MAX_ATTRIBUTES", 10**6)
    client.submit([attributed(0, range(1_200))])
    rig.settle()
    assert client.snapshot().marks.whole()["note-1199"].count() == 1

    for n in range(1, 6):
        client.submit([attributed(n, range(1_200 * n, 1_200 * n + 1_200))])
    with pytest.raises(InputError, match="nearly all empty"):
        client.snapshot()


def test_attributes_count_towards_what_the_server_loads_for_an_analysis(location, stateless):
    with Rig(location, stateless, analysis_points=1_000) as rig:
        rig.client.submit([attributed(0, range(500))])

        with pytest.raises(InputError, match="analyses at most 50"):
            rig.client.analyze("funnel")


@pytest.mark.slow
def test_an_image_stops_growing_at_its_limits_and_can_still_shrink(client):
    def full(annotator, marks, note=""):
        mark = Mark(text="dog", attributes={"note": note})
        return Submission(image="one.jpg", annotator=annotator, marks=[mark] * marks)

    many = [client.submit([full(f"a{n}", 10_000)]).counts for n in range(11)]
    assert many == [{"new": 1}] * 10 + [{"refused": 1}]
    assert client.submit([said("a0", "dog")]).counts == {"replaced": 1}

    large = [client.submit([full(f"b{n}", 1, "x" * 15 * 2**20)]) for n in range(5)]
    assert [one.counts for one in large] == [{"new": 1}] * 4 + [{"refused": 1}]
    assert "64 MB in all" in large[-1].refusals[0]


def records(count, names):
    return [
        {"image": f"{n}.jpg", "annotator": "a", "text": "dog", f"note-{n % names}": "1"} for n in range(count)
    ]


def lines(given):
    return "\n".join(map(json.dumps, given))


WIDE = {
    "a name for each mark": (lambda: {"a.jsonl": lines(records(20_000, 20_000))}, "limit of 1,000"),
    "the same in a list": (lambda: {"a.json": json.dumps(records(20_000, 20_000))}, "limit of 1,000"),
    "few marks for each name": (lambda: {"a.jsonl": lines(records(400_000, 999))}, "nearly all empty"),
    "short rows under a long header": (
        lambda: {"a.csv": "image,text" + "," * 30_000 + "\n" + "a,dog\n" * 30_000},
        "nearly all empty",
    ),
    "other names in each file": (
        lambda: {f"{n}.csv": f"image,text,{n}-a,{n}-b,{n}-c\n{n},dog,1,1,1\n" for n in range(400)},
        "limit of 1,000",
    ),
    "a wide file beside a long one": (
        lambda: {
            "wide.jsonl": lines(records(999, 999)),
            "long.csv": "image,text\n" + "".join(f"{n},dog\n" for n in range(400_000)),
        },
        "nearly all empty",
    ),
}


@pytest.mark.parametrize("name", WIDE)
@pytest.mark.slow
def test_a_build_refuses_a_table_far_larger_than_its_files_within_a_cap_on_memory_and_time(name, tmp_path):
    contents, cause = WIDE[name]
    for file, content in contents().items():
        (tmp_path / file).write_text(content)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [sys.executable, "-m", "natvocab", "build", *tmp_path.iterdir(), "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, check=False)

    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr[-500:]


MAKERS = {
    "DATASETS": lambda client, n: client.of(f"set-{n}").create_dataset(),
    "CONNECTIONS": lambda client, n: client.call("SaveConnection", name=f"platform-{n}", sealed=b"sealed"),
    "TOKENS": lambda client, n: client.create_token(f"token-{n}", "read"),
    "LINKS": lambda client, n: client.call("CreateLink", name=f"person-{n}", role="annotator"),
    "IMAGE_FOLDERS": lambda client, n: client.call("AddImages", folder=f"/photos/{n}"),
    "DECISIONS": lambda client, n: client.decide("none", text=f"word {n}", by="ida"),
    "NEW_ENTITIES": lambda client, n: client.decide(text="dog", name=f"breed {n}", parent=DOG, by="ida"),
    "RELEASES": lambda client, n: client.series.create(f"v{n}"),
}


@pytest.mark.parametrize("name", MAKERS)
def test_what_many_requests_make_stops_at_its_total(name, rig, client, monkeypatch):
    client.submit([said("ann", "dog")])
    rig.settle()
    total = getattr(limits, name)
    monkeypatch.setattr(total, "most", 3 if name == "DATASETS" else 2)  # the default dataset counts
    MAKERS[name](client, 1)
    MAKERS[name](client, 2)

    with pytest.raises(InputError, match=f"over {total.most} {total.of}"):
        MAKERS[name](client, 3)


@pytest.mark.parametrize(
    ("name", "maker"), [("DECISION_BYTES", "DECISIONS"), ("RELEASED_CLASSES", "RELEASES")]
)
def test_the_size_of_decisions_and_releases_has_a_total_too(name, maker, rig, client, monkeypatch):
    client.submit([said("ann", "dog")])
    rig.settle()
    MAKERS[maker](client, 1)
    monkeypatch.setattr(getattr(limits, name), "most", 1)

    with pytest.raises(InputError, match=getattr(limits, name).of):
        MAKERS[maker](client, 2)


@pytest.mark.slow
def test_entities_that_decisions_make_stop_at_the_depth_that_an_ontology_may_have(rig, client):
    parent = DOG
    with pytest.raises(InputError, match="levels deep"):
        for level in range(MAX_DEPTH):
            parent = client.decide(text="dog", name=f"kind {level}", parent=parent, by="ida").entity
    client.submit([said("ann", "dog")])
    rig.settle()

    assert rig.counts()[f"kind {level - 1}"] == 1
