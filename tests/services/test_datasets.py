import polars as pl
import pytest
import sqlalchemy as sa

from benchmarks.inputs.traffic import live_marks
from natvocab import load_ontology
from natvocab.errors import InputError
from natvocab.rpc.errors import AlreadyExists, NotFound
from natvocab.rpc.messages import recipes
from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.common_pb2 import Ontology, OntologyEntry, Settings
from natvocab_vocab.store import datasets
from natvocab_vocab.store.schema import OF_AN_EPOCH
from tests.services.rig import Rig, assert_exports_what_build_writes, said

SHOP = pl.DataFrame(
    {
        "entity": ["shop:fixture", "shop:endcap"],
        "name": ["Shop fixture", "Endcap"],
        "parent": ["furniture", "shop fixture"],
        "synonyms": [None, "gondola|aisle end"],
    }
)


@pytest.mark.slow
def test_datasets_keep_their_own_submissions_and_ontology(rig, client, tmp_path):
    shops, work = rig.connect("shops"), [said("ann", "aisle end", "dog")]
    shops.create_dataset(ontology=SHOP)

    shops.submit(work)
    client.submit([said("ann", "cat")])
    rig.settle()

    assert rig.counts(shops) == {"Endcap": 1, "dog": 1}
    assert rig.counts(client) == {"cat": 1}
    assert [one.name for one in client.list_datasets()] == ["default", "shops"]
    assert_exports_what_build_writes(shops, live_marks(work), tmp_path, ontology=SHOP)


@pytest.mark.parametrize("name", ["typo", "nul\0"])
def test_an_unknown_dataset_is_not_found_by_any_call(rig, name):
    stranger = rig.connect(name)

    for call in (
        lambda: stranger.submit([said("ann", "dog")]),
        lambda: stranger.delete([Deletion(key="a")]),
        lambda: next(stranger.submissions()),
        lambda: stranger.wait(0),
        lambda: stranger.reduce(1),
        lambda: stranger.image("one.jpg"),
        lambda: next(stranger.watch()),
        stranger.status,
        stranger.vocabulary,
        stranger.snapshot,
        stranger.configure_dataset,
        stranger.delete_dataset,
    ):
        with pytest.raises(NotFound, match="There is no dataset"):
            call()


@pytest.mark.parametrize(
    ("name", "given", "error"),
    [
        ("default", {}, AlreadyExists),
        ("two words", {}, InputError),
        ("new", {"settings": Settings(method="guess")}, InputError),
        (
            "new",
            {"ontology": Ontology(entries=[OntologyEntry(entity="a", name="a", parent="b:c")])},
            InputError,
        ),
        ("new", {"ontology": Ontology(entries=[OntologyEntry(entity="a\0", name="a")])}, InputError),
    ],
)
def test_a_dataset_that_cannot_be_made_leaves_no_trace(rig, client, name, given, error):
    with pytest.raises(error):
        rig.connect(name).call("CreateDataset", **given)

    assert [one.name for one in client.list_datasets()] == ["default"]


def test_the_last_result_is_served_until_the_new_one_is_complete(location, stateless):
    with Rig(location, stateless, batch_points=1, batches_in_flight=1) as rig:
        rig.client.submit(said("ann", "aisle end", image=image) for image in "ab")
        rig.settle()
        before = rig.counts()

        rig.client.configure_dataset(ontology=SHOP)
        list(*rig.chains())
        assert rig.client.status().recomputing
        assert rig.counts() == before != {"Endcap": 2}

        rig.settle()
        assert not rig.client.status().recomputing
        assert rig.counts() == {"Endcap": 2}


def test_a_chain_of_the_last_epoch_adds_nothing_to_the_new_one(rig, client):
    client.submit([said("ann", "aisle end")])
    (chain,) = rig.chains()
    while next(chain) != "weigh":
        pass

    client.configure_dataset(ontology=SHOP)

    assert list(chain) == []
    rig.settle()
    assert rig.counts() == {"Endcap": 1}


def test_an_epoch_that_is_given_up_half_way_leaves_no_rows(location, stateless):
    with Rig(location, stateless, batch_points=1, batches_in_flight=1) as rig:
        rig.client.submit(said("ann", "dog", image=image) for image in "ab")
        rig.settle()
        rig.client.configure_dataset(ontology=SHOP)
        list(*rig.chains())

        rig.client.configure_dataset(method="paper")
        rig.settle()

        with rig.state.reading("default") as (connection, dataset):
            kept = {epoch for table in OF_AN_EPOCH for epoch in connection.scalars(sa.select(table.c.epoch))}
    assert kept == {dataset.epoch}


def test_configuring_changes_only_what_is_given(rig, client):
    client.submit([said("ann", "dog")])
    digest = client.configure_dataset(ontology=SHOP).recipe.ontology_digest
    recipe = client.configure_dataset(method="paper").recipe
    assert (recipe.settings.method, recipe.ontology_digest) == ("paper", digest)
    rig.settle()

    client.configure_dataset(ontology=SHOP)
    assert client.status().stale_images == 0

    recipe = client.configure_dataset(builtin_ontology=True).recipe
    assert (recipe.settings.method, recipe.ontology_digest) == ("paper", load_ontology().digest)


def test_a_new_algorithm_version_recomputes_on_start(location, stateless, monkeypatch):
    with Rig(location, stateless) as rig:
        rig.client.submit([said("ann", "dog")])
        rig.settle()
    for module in (datasets, recipes):
        monkeypatch.setattr(module, "ALGORITHM_VERSION", recipes.ALGORITHM_VERSION + 1)

    with Rig(location, stateless) as upgraded:
        assert upgraded.client.status().recomputing
        assert upgraded.counts() == {"dog": 1}
        upgraded.settle()

        assert upgraded.client.snapshot().recipe.algorithm_version == recipes.ALGORITHM_VERSION


def test_a_dataset_made_again_starts_empty_whatever_was_in_flight(rig):
    shops = rig.connect("shops")
    shops.create_dataset()
    shops.submit([said("ann", "dog", version=9)])
    (chain,) = rig.chains()
    while next(chain) != "weigh":
        pass

    shops.delete_dataset()
    shops.create_dataset()
    list(chain)

    assert rig.counts(shops) == {}
    assert shops.submit([said("ann", "cat", version=1)]).counts == {"new": 1}


def test_deleting_the_default_dataset_empties_it(rig, client):
    client.submit([said("ann", "dog")])
    rig.settle()

    client.delete_dataset()

    assert (client.status().points, rig.counts()) == (0, {})
