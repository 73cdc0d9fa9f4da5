import pytest

import natvocab
from benchmarks.inputs.traffic import live_marks
from natvocab.errors import InputError
from natvocab.v1.annotations_pb2 import Deletion
from tests.services.rig import said


def changes(response):
    return {count.name: count.points for count in response.counts}


def named_together(word, image):
    return [said("ann", "crane", "giraffe", image=image), said("bob", word, "giraffe", image=image)]


def test_a_reduction_is_the_one_that_build_finds(rig, client):
    work = [said("ann", "dog", "cat", "chair"), said("bob", "puppy", "animal", "chair"), said("eve", "dog")]
    client.submit(work)
    rig.settle()

    reduced, expected = client.reduce(2, alpha=0.8), natvocab.build(live_marks(work)).reduce(2, 0.8)

    assert [(term.entity, term.cast_points) for term in reduced.terms] == expected.table[
        "entity", "cast_points"
    ].rows()
    assert (reduced.coverage, reduced.specificity) == (expected.coverage, expected.specificity)
    with pytest.raises(InputError, match="has 5 classes"):
        client.reduce(6)


def test_an_image_has_its_points_and_its_objects(rig, client):
    client.submit([said("ann", "dog"), said("bob", "Dogs"), said("eve", "cat", image="other.jpg")])
    rig.settle()

    image = client.image("one.jpg")

    assert {(point.text, point.entity, point.object) for point in image.points} == {
        ("dog", "n02084071", "o1"),
        ("Dogs", "n02084071", "o1"),
    }
    assert [(one.name, one.support, one.x) for one in image.objects] == [("dog", 1.0, 0.1)]


def test_evidence_from_another_image_changes_what_a_lone_word_means(rig, client):
    client.configure_dataset(method="paper")
    client.submit([said("ann", "mouse", image="alone.jpg")])
    rig.settle()
    assert client.image("alone.jpg").points[0].entity != "n02330245"

    client.submit([said("ann", "mouse", "giraffe"), said("bob", "rodent", "giraffe")])
    rig.settle()

    assert client.image("alone.jpg").points[0].entity == "n02330245"


def test_a_slow_chain_does_not_publish_over_a_meaning_from_later_evidence(rig, client):
    client.configure_dataset(method="paper")
    client.submit(named_together("bird", "first.jpg"))
    (slow,) = rig.chains()
    while next(slow) != "resolve":
        pass
    client.submit(named_together("device", "second.jpg") + named_together("device", "third.jpg"))
    _, quick = rig.chains()
    list(quick)

    list(slow)

    assert {term.entity: term.points for term in client.vocabulary().terms}.get("n03126707") == 3  # machines


def test_a_slow_chain_does_not_forget_a_string_that_has_come_back(rig, client):
    client.submit([said("ann", "crane")])
    rig.settle()
    client.delete([Deletion(image="one.jpg", annotator="ann")])
    (slow,) = rig.chains()
    while next(slow) != "resolve":
        pass
    client.submit([said("ann", "crane", image="two.jpg")])
    _, later = rig.chains()
    while next(later) != "resolve":
        pass

    list(slow)
    list(later)

    assert rig.counts() == {"crane": 1}


def test_a_replaced_submission_is_no_longer_evidence(rig, client):
    client.configure_dataset(method="paper")
    client.submit(named_together("device", "first.jpg") + named_together("device", "second.jpg"))
    client.submit([said("ann", "crane", image="alone.jpg")])
    rig.settle()
    assert client.image("alone.jpg").points[0].entity == "n03126707"  # the machine

    client.submit([*named_together("bird", "first.jpg"), said("bob", image="second.jpg")])
    rig.settle()

    assert client.image("alone.jpg").points[0].entity == "n02012849"  # the bird


def test_a_watcher_gets_every_count_and_then_only_the_changes(rig, client):
    client.submit([said("ann", "dog", "cat")])
    rig.settle()
    watching = client.watch()
    first = next(watching)

    client.submit([said("ann", "dog")])
    rig.settle()
    second = next(watching)

    assert (first.reset, changes(first)) == (True, {"dog": 1, "cat": 1})
    assert (second.reset, changes(second)) == (False, {"cat": 0})


def test_a_watcher_resumes_from_its_cursor(rig, client):
    client.submit([said("ann", "dog", "cat")])
    rig.settle()
    cursor = client.vocabulary().cursor
    for annotator in ("bob", "eve"):
        client.submit([said(annotator, "dog")])
        rig.settle()

    resumed = next(client.watch(cursor))

    assert (resumed.reset, changes(resumed)) == (False, {"dog": 3})


def test_a_cursor_from_before_a_recomputation_starts_afresh(rig, client):
    client.submit([said("ann", "giraffe")])
    rig.settle()
    cursor = client.vocabulary().cursor
    client.configure_dataset(method="paper")
    rig.settle()

    resumed = next(client.watch(cursor))

    assert (resumed.reset, changes(resumed)) == (True, {"giraffe": 1})
    with pytest.raises(InputError, match="cursor is malformed"):
        next(client.watch("yesterday"))
