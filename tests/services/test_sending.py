"""What `send` replaces, what it asks about, and what it says."""

# ruff: noqa: F811  (the fixtures are imported)

import time

import polars as pl
import pytest

from natvocab import InputError
from natvocab.formats import read_marks
from natvocab.rpc.errors import NotFound
from natvocab.submissions.model import Submissions
from tests.gateway.harness import texts
from tests.platforms.conftest import save  # noqa: F401
from tests.platforms.histories import annotation, short, task
from tests.platforms.test_training_sets import CROWDED
from tests.platforms.test_versions import send  # noqa: F401
from tests.services.rig import assert_exports_what_build_writes, said


def table(*words, first=1, annotator="ann", image="a.jpg"):
    rows = (f"{image},{annotator},{word},0.{place},0.5" for place, word in enumerate(words, first))
    return "\n".join(["image,annotator,text,x,y", *rows])


@pytest.fixture
def days(save):
    return save(table("cat", "cow", "dog"), "monday.csv"), save(table("fox", first=4), "tuesday.csv")


def test_another_files_marks_by_the_same_person_on_the_same_image_stop_a_send(days, send, client):
    send(days[0])

    refusal = send(days[1], code=1)

    assert all(word in refusal for word in ("monday.csv", "tuesday.csv", "'ann'", "--add", "--replace"))
    assert texts(client) == ["cat", "cow", "dog"]


def test_added_files_give_what_build_gives_and_each_replaces_only_its_own_marks(
    days, save, send, rig, tmp_path
):
    send(days[0])
    send(days[1], "--add")
    rig.settle()
    assert_exports_what_build_writes(rig.client, days, tmp_path)

    assert "Removed 2 marks" in send(save(table("cat"), "monday.csv"))
    assert texts(rig.client) == ["cat", "fox"]


def test_replacing_says_how_many_marks_went(days, send, client):
    send(days[0])

    assert "Removed 3 marks" in send(days[1], "--replace")
    assert texts(client) == ["fox"]


def test_a_send_of_several_requests_is_refused_before_the_first_is_stored(save, send, client):
    client.submit([said("ann", "dog", image="z.jpg")])
    rows = (f"{image}.jpg,ann,cat" for image in (*(number // 10 for number in range(30_000)), "z"))

    assert "--add" in send(save("\n".join(["image,annotator,text", *rows]), "large.csv"), code=1)
    assert texts(client) == ["dog"]


def test_what_a_newer_export_lacks_is_counted_and_goes_only_if_it_is_complete(save, send, client):
    kept, other_project = task(1, annotation(1, "dog")), task(3, annotation(3, "fox")) | {"project": 2}
    send(save([kept, task(2, annotation(2, "cat", "cow"))], "old"), save([other_project], "other"))
    new = save([kept], "new")

    assert "keeps 1 submission from the same file or project that this send lacks (2 marks)" in send(new)
    assert texts(client) == ["cat", "cow", "dog", "fox"]
    assert "Removed 2 marks" in send(new, "--complete")
    assert texts(client) == ["dog", "fox"]


def test_an_outdated_export_lacks_neither_its_own_work_nor_later_work(save, send, client):
    old = [task(1, annotation(1, "dog")), task(2)]
    first = task(1, annotation(1, "dog"), annotation(2, "cat", by=2))
    send(save([first, task(2, annotation(3, "fox")), task(3, annotation(4, "hen"))], "new"))

    assert "send lacks" not in send(save(old, "old"))
    send(save(old, "old"), "--complete")
    assert texts(client) == ["cat", "dog", "fox", "hen"]


@pytest.mark.parametrize("shortened", ["first", "other", "last", "first other last"])
def test_a_short_export_is_complete_for_its_own_project_alone(shortened, save, send, client):
    kept, gone = task(2, annotation(2, "dog")), task(1, annotation(1, "cat"))
    exports = {
        "first": [gone, kept],
        "other": [task(3, annotation(3, "fox")) | {"project": 2}],
        "last": [kept],
    }

    for name, tasks in exports.items():
        rows = [row for one in tasks for row in short(one)] if name in shortened else tasks
        send(save(rows, name), "--complete")

    assert texts(client) == ["dog", "fox"]


def test_an_export_in_which_all_was_deleted_withdraws_it(save, send, client):
    paths = [save([task(1, annotation(1, "dog"))], "old"), save([task(1, updated=5)], "new")]
    send(paths[0])

    assert "Removed 1 mark" in send(paths[1])
    assert texts(client) == []
    assert read_marks([*paths, save(table("cat"), "own.csv")]).marks["text"].to_list() == ["cat"]


def test_a_file_of_the_same_name_in_another_folder_is_another_until_it_replaces(save, send, client):
    def marks(folder, *rows):
        return save("\n".join(["image,annotator,text", *rows]), f"{folder}/marks.csv")

    send(marks("ann", "a.jpg,ann,dog"))
    send(marks("bob", "a.jpg,bob,cat", "b.jpg,bob,cow"), "--complete")
    send(marks("more", "a.jpg,ann,fox"), "--add")
    assert texts(client) == ["cat", "cow", "dog", "fox"]

    send(marks("mended", "a.jpg,bob,pug"), "--complete")
    assert texts(client) == ["dog", "fox", "pug"]


def test_a_moved_file_replaces_its_own_marks_beside_added_ones(days, save, send, client):
    send(*days)

    send(save(table("hen"), "moved/monday.csv"))

    assert texts(client) == ["fox", "hen"]


def test_adding_a_file_does_not_double_the_marks_that_have_no_file_yet(save, send, client):
    client.send(pl.DataFrame({"image": "a.jpg", "annotator": "ann", "text": "cat", "x": 0.1, "y": 0.5}))

    send(save(table("cat"), "own.csv"), "--add")

    assert texts(client) == ["cat"]


def test_a_table_replaces_its_own_marks_whatever_clock_stamped_them(save, send, client):
    client.submit([said("ann", "dog", image="a.jpg", version=4 * 10**15)])
    send(save(table("cat"), "own.csv"), "--replace")

    send(save(table("cow"), "own.csv"))

    assert texts(client) == ["cow"]


def test_an_account_and_a_tables_annotator_of_one_number_are_erased_apart(save, send, rig):
    send(save([task(1, annotation(1, "dog"))]), save(table("cat", annotator=1, image="b.jpg"), "own.csv"))

    with pytest.raises(InputError, match='origin="platform"'):
        rig.client.erase("1")
    rig.client.erase_wholly("1", lambda position: rig.settle(), origin="platform")

    send(save(table("cow", annotator=1, image="c.jpg"), "more.csv"))
    assert "1 erased" in send(save([task(2, annotation(2, "fox"))]))
    assert texts(rig.client) == ["cat", "cow"]


def test_two_files_with_one_mark_id_export_what_they_build(save, send, rig, tmp_path):
    paths = [save(f"id,image,annotator,text\np0,{name}.jpg,ann,dog", f"{name}.csv") for name in "ab"]
    for path in paths:
        send(path)
    rig.settle()

    points = assert_exports_what_build_writes(rig.client, paths, tmp_path).points

    assert (points["id"].n_unique(), points["input_id"].to_list()) == (2, ["p0", "p0"])


def test_a_version_in_nanoseconds_is_refused_and_freezes_nothing(client):
    refused = client.submit([said("ann", "dog", version=time.time_ns())])

    assert "microseconds" in refused.refusals[0]
    assert client.submit([said("ann", "cat")]).counts == {"new": 1}


def test_a_send_that_is_all_stale_does_not_claim_to_be_reflected(save, send, rig):
    send(save([task(1, annotation(1, "pug", updated=9))], "new"))
    rig.settle()

    output = send(save([task(1, annotation(1, "dog"))], "old"), "--wait")

    assert "none was stored" in output
    assert "reflects" not in output


def test_a_dataset_that_is_made_again_during_a_send_fails_it(rig):
    (pets := rig.connect("pets")).create_dataset()

    def submissions():
        for number in range(10_002):
            if number == 6_000:  # after the first request
                pets.delete_dataset()
                pets.create_dataset()
            yield said("ann", "dog", image=f"{number}.jpg")

    with pytest.raises(NotFound, match="deleted and made again"):
        pets.submit(submissions())
    assert texts(pets) == []


def test_a_dataset_that_is_made_again_before_a_sends_tables_arrive_fails_it(rig):
    (pets := rig.connect("pets")).create_dataset()
    started = pets.start_send()
    pets.delete_dataset()
    pets.create_dataset()

    with pytest.raises(NotFound, match="deleted and made again"):
        pets.store(Submissions.of_frame(pl.DataFrame({"image": "a", "annotator": "b", "text": "c"})), started)


def test_crowds_and_empty_images_reach_an_export_until_the_file_lacks_them(save, send, rig, tmp_path):
    send(path := save(CROWDED, "coco.json"))
    rig.settle()

    assert_exports_what_build_writes(rig.client, [path], tmp_path)
    result = rig.client.snapshot().result()
    assert result.empty_images.rows() == [("empty.jpg", "640", "480", None)]
    assert result.points["iscrowd"].count() == 1
    assert len(list(rig.client.submissions())) == 2

    send(save(CROWDED | {"images": CROWDED["images"][:1]}, "coco.json"), "--complete")
    rig.settle()
    assert rig.client.snapshot().result().empty_images.is_empty()
