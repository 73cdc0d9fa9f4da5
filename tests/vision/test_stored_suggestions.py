"""The vocab service's side, with rounds written by hand. It needs no extra."""

import polars as pl
import pytest

from natvocab.errors import InputError
from natvocab.rpc.client.offers import add_images
from natvocab.rpc.errors import Superseded
from natvocab.rpc.messages.suggestions import ROUND_SCHEMA
from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.review_pb2 import DecideRequest, Decision, UndoRequest
from natvocab.vision.features import SKIPPED_SCHEMA
from natvocab_vocab.dispatcher import due_rounds
from tests.services.rig import said

POODLE, CAT = "n02113335", "n02121620"


def store_round(client, state=None, *, skipped=(), **changed):
    """Suggests a poodle for every point."""
    state, snapshot = state or client.suggestion_round(), client.snapshot()
    vertex = snapshot.verdicts.whole().select(pl.when("follows").then("vertex")).to_series()
    rows = snapshot.result().points.with_columns(
        vertex,
        suggested=pl.lit(POODLE),
        confidence=0.99,
        accepted=True,
        pinned=False,
        reason=pl.lit("accepted"),
    )
    skipped = pl.DataFrame(list(skipped), schema=SKIPPED_SCHEMA, orient="row")
    rows = rows.with_columns(**changed).select(ROUND_SCHEMA.names())
    client.call("StoreRound", basis=state.now, suggestions=rows, skipped=skipped)


def suggested_images(client):
    return client.suggestions()["image"].to_list()


@pytest.fixture
def suggested(rig, client):
    client.submit([said("ann", "dog", image="a"), said("ann", "dog", image="b")])
    rig.settle()
    store_round(client)
    assert suggested_images(client) == ["a", "b"]


def test_a_round_is_due_until_it_has_seen_every_reflected_write(rig, client):
    store_round(client)
    assert due_rounds(rig.state) == []
    client.submit([said("ann", "dog")])
    rig.settle()
    assert due_rounds(rig.state) == ["default"]
    store_round(client)
    assert due_rounds(rig.state) == []
    assert client.suggestions(image="one.jpg").select("suggested", "accepted").rows() == [(POODLE, True)]


@pytest.mark.usefixtures("suggested")
def test_an_edit_or_a_deletion_withdraws_its_images_suggestions_at_once(client):
    client.submit([said("ann", "cat", image="a")])
    assert suggested_images(client) == ["b"]
    client.delete([Deletion(image="b", annotator="ann")])
    assert suggested_images(client) == []


@pytest.mark.usefixtures("suggested")
def test_a_repeated_delivery_withdraws_nothing(client):
    client.submit([said("ann", "dog", image="a")])

    assert suggested_images(client) == ["a", "b"]


@pytest.mark.usefixtures("suggested")
def test_new_settings_withdraw_everything(client):
    client.configure_dataset(method="paper")

    assert suggested_images(client) == []


@pytest.mark.usefixtures("suggested")
def test_a_decision_or_its_undoing_withdraws_the_points_suggestion_and_asks_for_a_round(client):
    late = client.suggestion_round()
    decision = Decision(point=client.image("a").points[0].id, image="a", entity=CAT, decided_by="ida")

    client.ask(client.review.Decide, DecideRequest(decision=decision))
    assert (suggested_images(client), client.suggestion_round().due) == (["b"], True)
    with pytest.raises(Superseded):
        store_round(client, late)

    store_round(client, vertex=pl.lit(None, pl.Int64), pinned=pl.col("image") == "a")
    assert (suggested_images(client), client.suggestion_round().due) == (["a", "b"], False)

    client.ask(client.review.Undo, UndoRequest(number=1, undone_by="ida"))
    assert (suggested_images(client), client.suggestion_round().due) == (["b"], True)


def test_a_point_that_other_images_give_another_meaning_loses_its_suggestion(rig, client):
    client.submit(
        [said("ann", "mouse", image="a"), said("ann", "mouse", image="b"), said("bob", "rodent", image="b")]
    )
    rig.settle()
    store_round(client)
    [before] = client.suggestions(image="a")["entity"]

    others = [("ann", "mouse"), ("bob", "computer mouse"), ("eve", "computer mouse")]
    client.submit([said(who, text, image=f"desk{n}") for n in range(5) for who, text in others])
    rig.settle()

    assert client.image("a").points[0].entity != before
    assert client.suggestions(image="a").is_empty()


@pytest.mark.usefixtures("suggested")
def test_an_image_that_changed_during_a_round_gets_nothing_from_it(rig, client):
    state = client.suggestion_round()
    client.submit([said("bob", "dog", image="a")])
    rig.settle()

    store_round(client, state)

    assert suggested_images(client) == ["b"]
    assert client.suggestion_round().due


@pytest.mark.usefixtures("suggested")
def test_a_late_round_cannot_replace_a_newer_one_or_reach_a_new_dataset(rig, client):
    late = client.suggestion_round()
    client.submit([said("ann", "dog", image="c")])
    rig.settle()
    store_round(client)
    with pytest.raises(Superseded):
        store_round(client, late)

    client.delete_dataset()
    client.submit([said("ann", "dog", image=name) for name in "abcd"])
    rig.settle()
    with pytest.raises(Superseded):
        store_round(client, late)
    assert suggested_images(client) == []


@pytest.mark.usefixtures("suggested")
@pytest.mark.parametrize("temporary", [False, True])
def test_a_round_stays_due_while_an_images_server_is_down(client, temporary):
    store_round(client, skipped=[("https://host/a.jpg", 3, "Why.", temporary)])

    state = client.suggestion_round()
    assert (state.due, state.skipped[0].points) == (temporary, 3)


def test_a_new_grant_of_images_asks_for_a_round_and_ends_the_one_under_way(rig, client, suggested):
    before, settled = client.suggestion_round(), set()
    assert due_rounds(rig.state, settled) == []

    add_images(client, "https://photos.test/shops?signature=secret")

    assert client.suggestion_round().now.image_sources == ["https://photos.test/shops"]
    assert due_rounds(rig.state, settled) == ["default"]
    with pytest.raises(Superseded):
        store_round(client, before)
    store_round(client)
    add_images(client, "https://photos.test/shops")
    assert due_rounds(rig.state, settled) == []


@pytest.mark.parametrize(
    ("source", "options"),
    [("ftp://photos.test", {}), ("s3://photos/a/..", {}), ("s3://photos", {"annotators": 3})],
)
def test_a_grant_that_cannot_work_is_refused(client, source, options):
    with pytest.raises(InputError):
        add_images(client, source, **options)

    assert not client.suggestion_round().now.image_sources


def store_findings(client, **changed):
    store_round(client, **{"suggested": pl.lit(CAT), "reason": pl.lit("mismatch"), **changed})


def findings(client, **fields):
    return [(one.point.image, one.finding) for one in client.items("ListFindings", **fields)]


def test_findings_come_surest_first_and_apart_from_refinements(rig, client):
    client.submit([said("ann", "zqxv" if image == "b" else "dog", image=image) for image in "abcd"])
    rig.settle()
    reasons = {"a": "mismatch", "b": "unknown-word", "c": "accepted", "d": "mismatch"}
    store_findings(
        client,
        reason=pl.col("image").replace_strict(reasons),
        confidence=pl.col("image").replace_strict({"a": 0.6, "b": 0.9, "c": 1.0, "d": 0.6}),
    )

    expected = [("b", "unknown-word"), ("a", "mismatch"), ("d", "mismatch")]
    assert findings(client) == findings(client, page_size=1) == expected
    assert client.call("ListFindings", page_size=1).total == 3
    assert suggested_images(client) == [one.point.image for one in client.items("ListRefinements")] == ["c"]
    assert client.suggestions(findings=True)["image"].to_list() == ["a", "b", "d"]


@pytest.mark.parametrize(("entity", "counts"), [(CAT, {"dog": 1, "cat": 1}), ("", {"dog": 2})])
def test_a_finding_changes_nothing_until_accepted_and_is_back_after_an_undo(rig, client, entity, counts):
    client.submit([said("ann", "dog", image=image) for image in "ab"])
    rig.settle()
    store_findings(client)
    assert rig.counts() == {"dog": 2}

    decision = client.decide(entity, by="ida", point=client.image("a").points[0].id, image="a")
    assert (rig.counts(), findings(client)) == (counts, [("b", "mismatch")])

    client.undo(decision.number, by="ida")
    assert (rig.counts(), len(findings(client))) == ({"dog": 2}, 2)


def test_a_decision_on_a_string_withdraws_the_findings_of_its_points(rig, client):
    client.submit([said("ann", "zqxv", image="a"), said("ann", "dog", image="b")])
    rig.settle()
    store_findings(client)

    client.decide(POODLE, by="ida", text="zqxv")

    assert (findings(client), client.call("ListFindings").total) == ([("b", "mismatch")], 1)
