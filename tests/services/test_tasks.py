"""Saving a task's marks, and tasks that their annotators will not finish."""

import random

import pytest
import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.rpc.errors import NotFound
from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab_vocab.store.sql.database import migrate

IMAGE = "a.jpg"
BOXES = [{"object": f"b{n}", "x_max": n / 4, "y_max": 0.5} for n in (1, 2, 3)]


def offer(client, boxes=(), annotators=1):
    client.call(
        "AddImages", folder="/photos", tasks=[{"image": IMAGE, "boxes": boxes}], annotators=annotators
    )


def take(client, name="ann"):
    client.call("CreateLink", name=name, role="annotator")
    return client.call("TakeTask", annotator=name)


def made(mark_id, text, version=1, **fields):
    versions = dict.fromkeys(("name_version", "place_version", "presence_version"), version)
    return {"id": mark_id, "text": text, "x": 0.5, "y": 0.5, **versions, **fields}


def save(client, *marks, name="ann", **fields):
    return client.call("SaveTask", annotator=name, image=IMAGE, marks=marks, **fields).work


def stored(client):
    return sorted((mark for one in client.submissions() for mark in one.marks), key=lambda mark: mark.text)


def stranded(client):
    return [
        (one.annotator, one.cause, one.marks, one.holders, one.has_taker)
        for one in client.items("ListStranded")
    ]


def progress(client):
    found = client.call("GetProgress")
    return found.finished, found.wanted


@pytest.mark.parametrize("seed", range(3))
def test_saves_give_the_same_marks_in_any_order_and_however_often(client, seed):
    offer(client)
    take(client)
    dog, cat, cow = made("1", "dgo"), made("2", "cat"), made("3", "cow")
    saves = 2 * [
        *(dog, cat, cow),
        dog | {"text": "dog", "name_version": 2},
        dog | {"x": 0.1, "place_version": 3},
        cat | {"deleted": True, "presence_version": 2},
        cat | {"text": "kitten", "name_version": 3},
        cow | {"deleted": True, "presence_version": 2},
        cow | {"presence_version": 3},
    ]
    random.Random(seed).shuffle(saves)

    for mark in saves:
        save(client, mark)

    assert [(mark.text, mark.x) for mark in stored(client)] == [("cow", 0.5), ("dog", 0.1)]


def test_a_point_keeps_its_id_until_it_is_edited_and_marks_that_are_alike_stay_apart(client):
    offer(client)
    take(client)
    save(client, made("1", "cat"), made("2", "dog"))
    cat, dog = stored(client)

    save(client, made("2", "puppy", name_version=2))
    assert stored(client)[0] == cat and stored(client)[1].id != dog.id
    save(client, made("3", "cat"))
    work = save(client, made("1", "cat", deleted=True, presence_version=2))

    assert [mark.id for mark in work.marks if not mark.deleted] == ["2", "3"]
    assert [mark.text for mark in stored(client)] == ["cat", "puppy"]


def test_marks_that_came_through_submit_can_be_edited_and_submit_keeps_the_last_word(client):
    offer(client)
    take(client)
    marks = [
        Mark(text="cat", x=0.1, y=0.1, id="own", attributes={"mood": "calm"}),
        Mark(text="dgo", x=0, y=0),
    ]
    client.submit([Submission(image=IMAGE, annotator="ann", marks=[*marks, Mark(text="park")])])
    cat, dog = sorted(take(client).work.marks, key=lambda mark: mark.text)

    save(client, dog | {"text": "dog", "name_version": 5})
    assert [mark.text for mark in stored(client)] == ["cat", "dog", "park"]
    assert (stored(client)[0].id, stored(client)[0].attributes) == ("own", {"mood": "calm"})

    client.delete([Deletion(image=IMAGE, annotator="ann")])
    save(client, cat | {"x": 0.9, "place_version": 6}, made("new", "cow"))
    assert [mark.text for mark in stored(client)] == ["cow"]


@pytest.mark.parametrize(
    "bad", [{"id": ""}, {"x": float("nan")}, {"flag": "odd"}, {"text": "x" * 1001}, {"name_version": 2**60}]
)
def test_a_bad_mark_is_refused_and_nothing_of_its_save_is_kept(client, bad):
    offer(client)
    take(client)

    with pytest.raises(InputError, match="cannot be saved"):
        save(client, made("1", "dog"), made("2", "cat") | bad)

    assert take(client).work.marks == stored(client) == []


def test_a_task_is_finished_only_while_each_box_has_an_answer(client):
    offer(client, BOXES)
    take(client)

    assert not save(client, made("b1", "dog"), made("b2", "", flag="occluded"), finish=True).finished
    assert save(client, made("b3", "cat"), finish=True).finished
    assert not save(client, made("b3", "cat", deleted=True, presence_version=2)).finished
    assert (progress(client), take(client).task.image) == ((0, 1), IMAGE)


@pytest.mark.parametrize("boxes", [(), BOXES])
@pytest.mark.parametrize(
    ("rpc", "fields", "cause"),
    [
        ("RevokeLink", {"name": "ann"}, "revoked"),
        ("CreateLink", {"name": "ann", "role": "reviewer"}, "other_role"),
        ("SkipTask", {"annotator": "ann", "image": IMAGE}, "skipped"),
    ],
)
def test_a_task_that_is_given_up_is_listed_and_goes_to_someone_else(client, boxes, rpc, fields, cause):
    offer(client, boxes)
    take(client)
    save(client, made("b1", "dog"))

    client.call(rpc, **fields)

    assert (progress(client), stranded(client)) == ((0, 1), [("ann", cause, 1, [], False)])
    with pytest.raises(NotFound):
        save(client, finish=True)
    client.call("CreateLink", name="bob", role="annotator")
    assert stranded(client) == [("ann", cause, 1, [], True)]
    assert take(client, "bob").work.marks == []
    assert stranded(client) == [("ann", cause, 1, ["bob"], False)]
    assert save(client, *(made(f"b{n}", "cat") for n in (1, 2, 3)), name="bob", finish=True).finished
    assert (progress(client), stranded(client), len(stored(client))) == ((1, 1), [], 4)
    client.erase("ann")
    assert take(client, "eve").task is None


def test_someone_who_comes_back_goes_on_and_with_every_box_named_has_finished(client):
    offer(client, BOXES)
    take(client)
    save(client, made("b1", "dog"))
    client.revoke_link("ann")

    assert [mark.text for mark in take(client).work.marks] == ["dog"]
    save(client, made("b2", "cat"), made("b3", "cow"))
    client.revoke_link("ann")

    assert (progress(client), stranded(client)) == ((1, 1), [])


def test_a_skipped_image_comes_back_only_once_it_is_added_again(client):
    offer(client)
    take(client)
    for _ in range(2):  # as when the first answer is lost
        client.call("SkipTask", annotator="ann", image=IMAGE)
    assert take(client).task is None

    offer(client)

    assert take(client).task.image == IMAGE
    assert take(client, "bob").task is None


def test_an_open_task_of_someone_without_a_link_is_listed_and_can_be_freed(client):
    offer(client)
    client.call("TakeTask", annotator="ann")
    assert stranded(client) == [("ann", "no_link", 0, [], False)]

    client.revoke_link("ann")

    assert take(client, "bob").task.image == IMAGE


def test_another_annotators_own_turn_does_not_pass_for_taking_over(client):
    offer(client, annotators=2)
    take(client)
    take(client, "bob")

    client.revoke_link("ann")

    assert stranded(client) == [("ann", "revoked", 0, [], False)]


def test_upgrading_frees_the_task_of_someone_who_had_got_another_role(location):
    url = (
        location.replace("postgresql:", "postgresql+psycopg:")
        if "://" in location
        else f"sqlite:///{location}"
    )
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        run = connection.exec_driver_sql
        migrate(connection, "0006")
        run("INSERT INTO tasks (dataset, image, wanted, taken, document) VALUES (1, 'a', 3, 3, '{}')")
        for name, role, finished in [
            ("ann", "reader", False),
            ("bob", "annotator", False),
            ("eve", "reader", True),
        ]:
            run(f"INSERT INTO links (dataset, name, role, digest) VALUES (1, '{name}', '{role}', '{name}')")
            run(f"INSERT INTO assignments VALUES (1, '{name}', 'a', {finished})")

        migrate(connection)

        assert run("SELECT annotator FROM assignments WHERE given_up = 'other_role'").all() == [("ann",)]
        assert run("SELECT taken FROM tasks").scalar() == 2
