import random
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa

import natvocab
from natvocab.errors import InputError
from natvocab.result.overrides import text_key
from natvocab.rpc.errors import NotFound
from natvocab.v1 import browse_pb2, review_pb2
from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.common_pb2 import Ontology, OntologyEntry
from natvocab_vocab.store import schema
from natvocab_vocab.store.sql.database import migrate
from tests.seeds import cases
from tests.services.rig import Rig, assert_exports_what_build_writes, pages_of, said
from tests.vision.test_stored_suggestions import POODLE, store_round

DOG, CAT, RODENT_MOUSE, TOY = "n02084071", "n02121620", "n02330245", "n03964744"
WORDS = [
    "dog",
    "Dog!",
    "puppy",
    "mouse",
    "bat",
    "rodent",
    "cat",
    "glasses",
    "zorblat",
    "",
    "<b>🐕</b>",
    "a\0b",
]


def decide(client, by="ida", **fields):
    request = review_pb2.DecideRequest(decision=review_pb2.Decision(decided_by=by, **fields))
    return client.ask(client.review.Decide, request).decision


def undo(client, decision, by="ida"):
    return client.ask(client.review.Undo, review_pb2.UndoRequest(number=decision.number, undone_by=by))


def history(client):
    return client.ask(client.review.ListDecisions, review_pb2.ListDecisionsRequest()).decisions


def doubts(client):
    return client.ask(client.review.ListDoubts, review_pb2.ListDoubtsRequest()).doubts


def entity(client, entity):
    return client.ask(client.browse.GetEntity, browse_pb2.GetEntityRequest(entity=entity))


def exported_files(client, folder):
    files = client.ask(client.review.ExportDecisions, review_pb2.ExportDecisionsRequest())
    for name in ("overrides", "ontology"):
        (folder / f"{name}.csv").write_bytes(getattr(files, name).encode())
    return {name: folder / f"{name}.csv" for name in ("overrides", "ontology")}


def live_marks(client):
    return pl.DataFrame(
        {"image": one.image, "annotator": one.annotator, "text": mark.text, "x": mark.x, "y": mark.y}
        for one in client.submissions()
        for mark in one.marks
    )


@pytest.fixture
def dogs(rig, client):
    client.submit([said("ann", "dog", "cat"), said("bob", "Dog!"), said("ann", "dog", image="two.jpg")])
    rig.settle()


@pytest.mark.usefixtures("dogs")
def test_counts_follow_a_decision_at_once_and_undo_brings_back_the_one_before(rig, client):
    first = decide(client, text="DOG", entity=POODLE)
    assert rig.counts() == {"poodle": 3, "cat": 1}
    second = decide(client, by="joe", text="dog", entity="none")
    assert rig.counts() == {"cat": 1}

    undo(client, second)
    assert rig.counts() == {"poodle": 3, "cat": 1}
    undo(client, first)
    assert rig.counts() == {"dog": 3, "cat": 1}
    assert [(one.decided_by, one.undone_by) for one in history(client)] == [("joe", "ida"), ("ida", "ida")]
    assert 0 < history(client)[0].decided_time <= history(client)[0].undone_time


@pytest.mark.usefixtures("dogs")
def test_an_undoing_is_a_change_once_and_keeps_its_first_author(client):
    decision = decide(client, text="dog", entity=POODLE)
    decided = client.vocabulary().cursor

    undo(client, decision, by="joe")
    undone = client.vocabulary().cursor
    undo(client, decision, by="eve")

    assert decided != undone == client.vocabulary().cursor
    assert history(client)[0].undone_by == "joe"


@pytest.mark.usefixtures("dogs")
def test_a_decision_holds_for_later_points_and_through_a_recomputation(rig, client):
    decide(client, text="dog", entity=POODLE)
    client.submit([said("eve", "dog")])
    client.configure_dataset(method="paper")
    rig.settle()

    assert rig.counts()["poodle"] == 4
    assert {point.reason for point in client.image("two.jpg").points} == {"override"}


@pytest.mark.usefixtures("dogs")
@pytest.mark.slow
def test_a_pin_on_a_point_wins_over_one_on_its_string_and_ends_with_the_point(rig, client):
    decide(client, point=client.image("two.jpg").points[0].id, image="two.jpg", entity=POODLE)
    decide(client, text="dog", entity=CAT)
    assert rig.counts() == {"cat": 3, "poodle": 1}
    assert [point.image for point in entity(client, POODLE).examples] == ["two.jpg"]

    client.submit([said("bob", "cat", image="two.jpg")])
    rig.settle()
    assert rig.counts() == {"cat": 4, "poodle": 1}
    client.delete([Deletion(image="two.jpg", annotator="ann")])
    rig.settle()
    assert rig.counts() == {"cat": 4}


@pytest.mark.usefixtures("dogs")
def test_a_watcher_hears_of_decisions_and_of_changes_that_they_hide(rig, client):
    changes = client.watch()
    next(changes)
    decide(client, text="dog", entity=POODLE)
    assert {one.name: one.points for one in next(changes).counts} == {"poodle": 3, "dog": 0}

    client.submit([said("bob", "domestic dog")])  # a dog as well, so no stored count changes
    rig.settle()
    change = next(changes)
    assert ({one.name: one.points for one in change.counts}, change.reset) == (
        {"poodle": 2, "domestic dog": 1},
        False,
    )
    changes.close()


def test_a_new_entity_needs_no_recomputation_and_only_its_string_leads_to_it(rig, client):
    client.submit([said("ann", "zorblat", "toy"), said("ann", "zorblet", image="two.jpg")])
    rig.settle()
    position = client.status().position

    made = decide(client, text="zorblat", name="Zorblat", parent=TOY)

    terms = {term.entity: (term.name, term.parent, term.points) for term in client.vocabulary().terms}
    assert terms[made.entity] == ("Zorblat", TOY, 1)
    assert (made.entity, client.status().position) == ("review:zorblat", position)
    decide(client, text="zorblet", entity=made.entity)
    undo(client, made)
    assert rig.counts()["Zorblat"] == 1


@cases("method", ["default", "paper"])
@pytest.mark.slow
def test_after_any_edits_and_decisions_everything_equals_a_build_with_the_exported_files(
    rig, client, tmp_path, method
):
    chance = random.Random(3)
    own = Ontology(entries=[OntologyEntry(entity="shop:specs", name="specs", parent=TOY, synonyms="glasses")])
    client.call("ConfigureDataset", settings={"method": method}, ontology=own)
    for _ in range(6):
        client.submit(
            said(
                chance.choice("abcd"),
                *chance.sample(WORDS, chance.randint(1, 5)),
                image=f"{chance.randrange(6)}.jpg",
            )
            for _ in range(8)
        )
        rig.settle()
        point = chance.choice(client.snapshot().result().points.to_dicts())
        decide(client, point=point["id"], image=point["image"], entity=chance.choice([POODLE, "none"]))
    parent = decide(client, text="zorblat", name='=zorb, "blat"', parent="shop:specs")
    decide(client, text="<b>🐕</b>", name="mouse", parent=parent.entity)
    decide(client, text="dog", entity=RODENT_MOUSE)
    undo(client, decide(client, text="bat", entity="none"))

    built = assert_exports_what_build_writes(
        client, live_marks(client), tmp_path, method=method, **exported_files(client, tmp_path)
    )

    assert [(term.entity, term.points) for term in client.vocabulary().terms] == built.vocabulary.select(
        "entity", "points"
    ).rows()
    listed = [(text_key(one.text), one.points) for one in doubts(client)]
    undecided = built.points.filter(
        pl.col("reason") == "override", ~pl.col("text").is_in(["zorblat", "<b>🐕</b>", "dog", "Dog!"])
    )
    pinned_alone = set(map(text_key, undecided["text"]))
    assert [one for one in listed if one[0] not in pinned_alone] == [
        one for one in built.review.select("text", "points").rows() if one[0] not in pinned_alone
    ]
    for term in client.vocabulary().terms:
        described, points = entity(client, term.entity), built.points.filter(entity=term.entity)
        assert {one.name: one.points for one in described.strings} == dict(
            points["text"].value_counts().rows()
        )
        assert {one.name: one.points for one in described.annotators} == dict(
            points["annotator"].value_counts().rows()
        )


def test_doubts_come_in_the_order_of_the_review_file_until_they_are_decided(rig, client):
    examples = Path(__file__).parents[2] / "examples" / "clicks.csv"
    client.send(natvocab.build(examples).marks)
    rig.settle()
    expected = natvocab.build(examples).review["text"].to_list()
    assert len(expected) > 1
    assert [text_key(one.text) for one in doubts(client)] == expected

    decide(client, text=expected[0], entity="none")

    assert [text_key(one.text) for one in doubts(client)] == expected[1:]


def test_an_entity_still_has_examples_after_every_image_is_edited(rig, client):
    for texts in (["dog"], ["cat", "dog"]):
        for start in (0, 30):
            client.submit(said("ann", *texts, image=f"{number}.jpg") for number in range(start, start + 30))
            rig.settle()

    described = entity(client, DOG)
    assert (described.sense.points, described.sampled_points) == (60, 24)
    assert {point.x for point in described.examples} == {0.2}


def test_the_rows_that_a_decision_moves_do_not_grow_with_its_points(rig, client):
    client.submit(said("ann", "dog", image=f"{number}.jpg") for number in range(300))
    rig.settle()
    decide(client, text="dog", entity=POODLE)
    statements = []
    sa.event.listen(rig.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    assert rig.counts() == {"poodle": 300}

    assert not [one for one in statements if "results" in one or "submissions" in one]
    with rig.database.reading() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(schema.strings)) == 1


@pytest.mark.usefixtures("dogs")
def test_a_suggestion_leaves_the_queue_once_accepted_or_declined(rig, client):
    def offered():
        return client.ask(client.review.ListRefinements, review_pb2.ListRefinementsRequest()).refinements

    store_round(client)
    first, second, *rest = offered()
    decide(client, point=first.point.id, image=first.point.image, entity=first.suggested.entity)
    declined = decide(client, point=second.point.id, image=second.point.image)

    assert list(offered()) == rest
    assert (rig.counts()["poodle"], sum(rig.counts().values())) == (1, 4)
    undo(client, declined)
    assert list(offered()) == [second, *rest]
    pages = pages_of(client, client.review.ListRefinements, review_pb2.ListRefinementsRequest(page_size=1))
    assert [list(page.refinements) for page in pages] == [[one] for one in offered()]


@pytest.mark.usefixtures("dogs")
def test_an_overrides_file_given_to_export_wins_over_a_decision(client):
    decide(client, text="dog", entity=POODLE)
    decide(client, text="cat", entity=POODLE)

    result = client.snapshot().result(overrides=pl.DataFrame({"text": ["dog"], "entity": [CAT]}))

    assert dict(result.vocabulary.select("name", "points").rows()) == {"cat": 3, "poodle": 1}


@pytest.mark.usefixtures("dogs")
@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"text": "dog"}, InputError),
        ({"text": " ", "entity": CAT}, InputError),
        ({"text": "dog", "entity": "n0"}, InputError),
        ({"text": "dog", "name": "zorblat", "parent": "nowhere"}, InputError),
        ({"text": "dog", "entity": CAT, "by": ""}, InputError),
        ({"text": "dog", "point": "p", "entity": CAT}, InputError),
        ({"point": "p", "image": "one.jpg", "entity": CAT}, NotFound),
    ],
)
def test_a_malformed_decision_is_refused_and_not_stored(client, fields, error):
    with pytest.raises(error):
        decide(client, **fields)
    assert not history(client)


def test_erasing_a_person_leaves_their_decisions_but_not_their_name_or_strings(rig, client):
    client.submit([said("ann", "dog"), said("Ida Q", "a secret of mine")])
    rig.settle()
    decide(client, by="Ida Q", text="dog", entity=POODLE)
    undo(client, decide(client, by="joe", text="dog", entity=CAT), by="Ida Q")

    client.erase("Ida Q")
    rig.settle()
    assert client.erase("Ida Q").complete

    assert rig.counts() == {"poodle": 1}
    with rig.database.reading() as connection:
        stored = str(
            [connection.execute(sa.select(table)).all() for table in schema.metadata.tables.values()]
        )
    assert "joe" in stored
    assert "Ida Q" not in stored
    assert "secret" not in stored


def test_a_database_from_before_the_console_is_computed_again_so_that_decisions_count(location, stateless):
    with Rig(location, stateless) as rig:
        rig.client.submit([said("ann", "dog")])
        rig.settle()
        with rig.database.writing() as connection:
            then = sa.MetaData()
            with sa.create_engine("sqlite://").connect() as scratch:
                migrate(scratch, "0003")
                then.reflect(scratch)
            for name in set(schema.metadata.tables) - set(then.tables):
                schema.metadata.tables[name].drop(connection)
            for change in (
                *(f"DROP INDEX submissions_by_{name}" for name in ("source", "number")),
                *(f"ALTER TABLE submissions DROP COLUMN {name}" for name in ("source", "sent", "number")),
                "ALTER TABLE replaced_submissions DROP COLUMN source",
                "ALTER TABLE datasets DROP COLUMN changes",
                "ALTER TABLE epochs DROP COLUMN language",
                "ALTER TABLE suggestions DROP COLUMN findings",
            ):
                connection.execute(sa.text(change))
            connection.execute(sa.text("UPDATE alembic_version SET version_num = '0003'"))

    with Rig(location, stateless) as rig:
        decide(rig.client, text="dog", entity=POODLE)
        rig.settle()
        assert rig.counts() == {"poodle": 1}
