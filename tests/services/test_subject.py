"""The collection's subject, and a mark's own synset, in a stream."""

from natvocab.v1.common_pb2 import Mark, Submission
from natvocab_vocab.store.stream import tallies
from tests.clicks import COMPUTER_MOUSE, RODENT_MOUSE

ANIMALS = ["zebra", "owl", "fox", "deer", "lion", "warthog"]


def send(rig, texts, first=0):
    rig.client.submit(
        Submission(image=str(number), annotator="ann", marks=[Mark(text=text)])
        for number, text in enumerate(texts, first)
    )
    rig.settle()


def live(rig):
    return {term.entity for term in rig.client.vocabulary().terms if term.points}


def test_an_early_point_changes_with_the_subject_and_changes_back(rig):
    send(rig, ["mouse"])
    assert COMPUTER_MOUSE in live(rig)

    send(rig, ANIMALS, first=1)
    assert live(rig) & {COMPUTER_MOUSE, RODENT_MOUSE} == {RODENT_MOUSE}

    send(rig, ["laptop"] * len(ANIMALS), first=1)
    assert live(rig) & {COMPUTER_MOUSE, RODENT_MOUSE} == {COMPUTER_MOUSE}


def test_a_marks_own_synset_decides_on_a_server_too(rig):
    marks = [Mark(text="mouse", attributes={"synset": "mouse.n.01"}), Mark(text="laptop")]
    rig.client.submit([Submission(image="a", annotator="ann", marks=marks)])
    rig.settle()

    assert live(rig) & {COMPUTER_MOUSE, RODENT_MOUSE} == {RODENT_MOUSE}
    assert not rig.client.verify().drifts


def test_a_vote_that_leaves_the_subject_as_it_is_resolves_no_other_vertex(rig, monkeypatch):
    send(rig, ["mouse", "bat", "crane", *["zebra"] * 40])
    resolved, publish = [], tallies.publish

    def counting(connection, dataset, as_of, stale, meanings):
        resolved.append(len(stale))
        publish(connection, dataset, as_of, stale, meanings)

    monkeypatch.setattr(tallies, "publish", counting)
    send(rig, ["zebra", "seal"], first=100)

    assert sum(resolved) == 1
