"""Every stored change moves the revision that open pages follow."""

import re
from pathlib import Path

import sqlalchemy as sa

import natvocab_vocab
from natvocab_vocab.store import schema
from tests.services.rig import Rig, said


def revision(client):
    return client.call("GetRevision").revision


def test_each_change_moves_the_revision_on_another_replica_and_no_read_does(
    rig, location, stateless, tmp_path
):
    client = rig.client
    client.of("other").create_dataset()
    decision = {"text": "dog", "entity": "none", "decided_by": "ida"}
    changes = {
        "marks": lambda: client.submit([said("ann", "dog", "cat")]),
        "their result": rig.settle,
        "images": lambda: client.call("AddImages", folder=str(tmp_path), tasks=[{"image": "a.jpg"}]),
        "a person": lambda: client.call("CreateLink", name="bob", role="annotator"),
        "a task": lambda: client.call("TakeTask", annotator="bob"),
        "a revoked person": lambda: client.call("RevokeLink", name="bob"),
        "a decision": lambda: client.call("Decide", decision=decision),
        "a class list": lambda: client.set_classes(["animal"]),
        "a release": lambda: client.call("CreateRelease", name="v1"),
        "a connection": lambda: client.call("SaveConnection", name="one", sealed=b"sealed"),
        "a new dataset of that name": lambda: client.call("DeleteDataset"),
    }
    with Rig(location, stateless) as replica:
        seen = [revision(replica.client)]
        for name, change in changes.items():
            change()
            assert revision(replica.client) not in seen, name
            seen.append(revision(replica.client))
            client.call("GetProgress")  # which takes the lock for writing
            client.of("other").submit([said("ann", name)])
            assert revision(replica.client) == seen[-1], name


def test_a_write_moves_it_without_a_word_about_that(rig, client):
    table = schema.attributes
    before = revision(client)
    with rig.state.writing("default") as (connection, dataset):
        connection.execute(sa.delete(table))
    assert revision(client) == before

    with rig.state.writing("default") as (connection, dataset):
        connection.execute(
            sa.insert(table).values(dataset=dataset.id, name="a", submissions=1).returning(table)
        )
    assert revision(client) != before


def test_only_what_no_page_follows_by_the_revision_is_written_past_it():
    root = Path(natvocab_vocab.__file__).parent
    writers = {
        file.relative_to(root).as_posix(): count
        for file in root.rglob("*.py")
        if (count := len(re.findall(r"database\.writing\(", file.read_text(encoding="utf-8"))))
    }
    assert writers == {
        "state.py": 2,  # the default dataset, and `State.writing` itself
        "api/datasets.py": 1,  # a new dataset
        "api/tokens.py": 1,  # those of all datasets
        "api/connections.py": 4,  # leases, whose outcome is in each pulse
        "store/backup/restores.py": 5,  # a hidden dataset, whose id is part of its revision
    }, "Change a dataset in `State.writing`, or open pages will not hear of it."
