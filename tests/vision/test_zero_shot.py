"""The real sentence encoder and ontology, with made-up features in which a class looks like its group."""

import numpy as np
import pytest

from natvocab.errors import InputError
from natvocab.ontology import builtin_ontology
from natvocab.vision import IMAGE_MODELS
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Features, Points, unit
from natvocab.vision.sources import ImageSources
from natvocab.vision.zero_shot.classes import classes_named
from natvocab.vision.zero_shot.evaluation import compare_labels, evaluate_model
from natvocab.vision.zero_shot.looks import Looks
from natvocab.vision.zero_shot.model import ZeroShotModel, train_model
from natvocab.vision.zero_shot.networks import networks_for
from tests.vision.pictures import needs_extra

pytestmark = needs_extra

GROUPS = {
    "dog": ("poodle", "beagle", "dalmatian", "collie"),
    "fruit": ("mango", "papaya", "apricot", "pear"),
    "musical instrument": ("violin", "cello", "flute", "trombone"),
}
SEEN = [name for names in GROUPS.values() for name in names[:-1]]
UNSEEN = [names[-1] for names in GROUPS.values()]


def entities(names):
    return np.array([builtin_ontology().named(name)[0] for name in names], np.int32)


def photos(names):
    random = np.random.default_rng(0)
    looks = {}
    for members in GROUPS.values():
        shared = random.normal(size=34)
        looks |= {name: shared + random.normal(0, 0.5, 34) for name in members}
    vectors = np.array([looks[name] for name in names]) + random.normal(0, 0.3, (len(names), 34))
    features = Features(vectors.astype(np.float16), (32, 1, 1))
    return Points(features, entities(names), np.arange(len(names), dtype=np.int32))


@pytest.fixture(scope="module")
def tools(cache):
    with Embedder(ImageSources(), model=IMAGE_MODELS["paper"], cache=cache) as embedder:
        yield builtin_ontology(), networks_for(embedder, "default")


@pytest.mark.parametrize("method", ["default", "paper"])
def test_unseen_classes_are_told_apart_by_their_names(tools, method):
    table = compare_labels(photos((SEEN + UNSEEN) * 11), *tools, method=method, unseen=entities(UNSEEN))

    assert table.select("among", "classes", "points").rows() == [
        ("unseen", 3, 33),
        ("unseen and seen", 12, 33),
    ]
    assert table["hit@1"][0] == table["hit@5"][1] == 1


def test_table_3_has_specific_labels_and_labels_cast_to_the_vocabulary(tools):
    points = photos((SEEN + UNSEEN) * 11)

    table = compare_labels(points, *tools, unseen=entities(UNSEEN), vocabulary=entities(["dog", "fruit"]))

    assert table.select("labels", "classes").rows() == [
        ("specific", 2),
        ("specific", 4),
        ("cast", 2),
        ("cast", 4),
    ]


def test_hits_are_averaged_over_classes_and_not_over_points(tools):
    ontology, (_, _, encoder) = tools
    model = train_model(photos(SEEN * 10), *tools)
    all_like_collies = photos(["collie"] * 10)._replace(entity=entities(["collie"] * 9 + ["pear"]))

    assert evaluate_model(model, all_like_collies, ontology, encoder)["hit@1"][0] == 0.5


def test_a_saved_model_ranks_as_before_even_a_class_that_the_ontology_lacks(tools, tmp_path):
    ontology, (_, _, encoder) = tools
    model = train_model(photos(SEEN * 10), *tools)
    model.save(tmp_path / "model.safetensors")
    features = photos(["pear", "collie"]).features
    asked = (classes_named(["a fluffy sheep-herding puppy", "pear"], ontology), encoder, features)

    best, scores = ZeroShotModel.load(tmp_path / "model.safetensors").ranking(*asked, top=1)(features)

    assert best.tolist() == [[1], [0]]
    assert (scores == model.ranking(*asked, top=1)(features)[1]).all()


def test_one_class_is_too_few_to_train_on(tools):
    with pytest.raises(InputError, match="at least two classes"):
        train_model(photos(["pear"] * 5), *tools)


def test_photos_that_a_name_finds_tell_where_the_rest_of_its_class_is():
    random = np.random.default_rng(0)
    truth = np.arange(300) % 3
    vectors = unit(np.eye(3, 20)[truth] + random.normal(0, 0.2, (300, 20))).astype(np.float32)
    by_name = (0.1 * np.eye(3)[truth] + random.normal(0, 0.1, (300, 3))).astype(np.float32)

    learned = Looks(np.zeros((3, 20), np.float32), np.zeros(3, np.float32)).with_photos(vectors, by_name)

    assert (by_name.argmax(axis=1) == truth).mean() < 0.7
    assert ((by_name + learned.fit(vectors)).argmax(axis=1) == truth).mean() > 0.95
