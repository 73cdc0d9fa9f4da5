"""Refinement on made-up features, where the truth is known."""

from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

pytest.importorskip("scipy")

from natvocab.errors import InputError
from natvocab.vision.features import Features, Points, unit
from natvocab.vision.refinement.evaluation import accuracy_figure, evaluate_refinement
from natvocab.vision.refinement.kinds import Names
from natvocab.vision.refinement.refiner import Refiner

ANIMAL, DOG, CAT, PUG, HUSKY, CORGI = range(6)
HIERARCHY = {DOG: ANIMAL, CAT: ANIMAL, PUG: DOG, HUSKY: DOG}
_AXES = np.random.default_rng(0).normal(size=(6, 48))
LOOKS = {CAT: _AXES[CAT], **{breed: _AXES[DOG] + _AXES[breed] for breed in (PUG, HUSKY, CORGI)}}


def photos(truths, *, called=None, noise=0.4, seed=1):
    vectors = np.array([LOOKS[truth] for truth in truths]) + np.random.default_rng(seed).normal(
        0, noise, (len(truths), 48)
    )
    entity = np.array(truths if called is None else [called] * len(truths), np.int32)
    image = 100_000 * seed + np.arange(len(truths), dtype=np.int32)
    return Points(Features(vectors.astype(np.float16), (16, 16, 16)), entity, image)


def on_a_line(places, entity, image):
    vectors = np.zeros((len(places), 3), np.float16)
    vectors[:, 0] = places
    return Points(Features(vectors, (1, 1, 1)), np.array(entity, np.int32), np.array(image, np.int32))


@pytest.fixture(scope="module")
def refiner():
    return Refiner(photos([PUG, HUSKY, CAT] * 40), HIERARCHY)


def test_the_paper_takes_the_nearest_child_in_another_image_with_its_distance_ratio():
    examples = on_a_line([0, 10, 2], [PUG, HUSKY, HUSKY], image=[0, 1, 2])

    found = Refiner(examples, HIERARCHY, "paper").suggest(on_a_line([2], [DOG], image=[2]))

    assert found.select("suggested", "confidence").row(0) == (PUG, 1 - 2 / 8)


def test_an_animal_is_refined_through_dog_to_its_breed(refiner):
    found = refiner.suggest(photos([PUG, HUSKY, CAT], called=ANIMAL, noise=0.1, seed=2))

    assert found.select("suggested", "accepted").rows() == [(PUG, True), (HUSKY, True), (CAT, True)]


def test_the_confidence_after_two_levels_is_the_product_of_both(refiner):
    def confidence(called, **options):
        pugs = photos([PUG] * 10, called=called, noise=0.3, seed=2)
        return refiner.suggest(pugs, precision=0.8, **options)["confidence"].to_numpy()

    assert confidence(ANIMAL) == pytest.approx(confidence(ANIMAL, descend=False) * confidence(DOG), abs=2e-4)


def test_few_true_members_are_taken_for_strangers():
    refiner = Refiner(photos([PUG, HUSKY] * 100), HIERARCHY)

    found = refiner.suggest(photos([PUG, HUSKY] * 200, called=DOG, seed=2))

    assert (found["reason"] == "unlike-known-kinds").mean() < 0.08


def test_a_new_series_is_judged_by_holding_out_whole_series():
    shelves = photos([PUG] * 20)._replace(entity=np.array([PUG, HUSKY] * 10, np.int32))
    twins = shelves.at(np.repeat(np.arange(20), 10))
    jitter = np.random.default_rng(2).normal(0, 0.02, (200, 48)).astype(np.float16)
    features = Features(twins.features.vectors + jitter, twins.features.widths)
    refiner = Refiner(Points(features, twins.entity, np.arange(200, dtype=np.int32)), HIERARCHY)

    found = refiner.suggest(photos([PUG] * 40, called=DOG, seed=3))

    assert (found["reason"] == "unsure").mean() > 0.5 and not found["accepted"].any()


def test_a_breed_without_examples_is_declined(refiner):
    found = refiner.suggest(photos([PUG] * 30 + [CORGI] * 10, called=DOG, seed=2))

    assert found["accepted"][:30].mean() > 0.8
    assert set(found["reason"][30:]) == {"unlike-known-kinds"}


@pytest.mark.parametrize(
    ("kinds", "others", "expected"),
    [
        ([PUG, HUSKY], [], (PUG, True)),
        ([PUG, HUSKY], [CORGI], (PUG, False)),
        ([PUG, HUSKY, CORGI], [], (CORGI, True)),
    ],
    ids=["unnamed", "only in the ontology", "listed"],
)
def test_a_breed_that_looks_like_another_is_told_by_its_name(kinds, others, expected):
    def name(breed):
        return 100 * unit(LOOKS[PUG][:16]) if breed == CORGI else 20 * unit(LOOKS[breed][:16])

    corgis = photos([PUG] * 10, called=DOG, noise=0.1, seed=2)
    named = (np.array([name(one) for one in some]).reshape(-1, 16) for some in (kinds, others))
    names = {DOG: Names(np.array(kinds, np.int32), next(named), name(CAT), next(named))}

    found = Refiner(photos([PUG, HUSKY] * 40), dict.fromkeys(kinds, DOG), names=names).suggest(corgis)

    assert set(found.select("suggested", "accepted").rows()) == {expected}


def test_chunks_get_what_all_the_points_get_at_once(refiner):
    points = photos([PUG, HUSKY, CAT, CORGI] * 15, called=ANIMAL, noise=1, seed=2)
    chunks = (points.at(rows) for rows in np.split(np.arange(60), 4))

    assert_frame_equal(refiner.suggest(points, chunks), refiner.suggest(points), abs_tol=2e-4)


def test_descent_stops_at_the_last_level_that_is_sure():
    examples = photos([PUG, PUG, CAT] * 60)
    alike = examples._replace(entity=np.array([PUG, HUSKY, CAT] * 60, np.int32))

    found = Refiner(alike, HIERARCHY).suggest(photos([PUG] * 20, called=ANIMAL, noise=0.2, seed=2))

    assert set(found["suggested"]) == {DOG}


@pytest.mark.parametrize(("method", "noise"), [("default", 3.5), ("paper", 1.4)])
@pytest.mark.parametrize("precision", [0.85, 0.95])
def test_what_is_accepted_has_the_requested_precision(method, noise, precision):
    truths = [PUG, HUSKY] * 500
    refiner = Refiner(photos(truths[:500], noise=noise), HIERARCHY, method)

    found = refiner.suggest(photos(truths, called=DOG, noise=noise, seed=2), precision=precision)

    is_right = found["suggested"].to_numpy() == truths
    assert found["accepted"].mean() > 0.2
    assert is_right[found["accepted"]].mean() > precision - 0.03
    assert is_right.mean() < 0.93


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize(
    ("examples", "reason"),
    [
        ([PUG, HUSKY], "precision-unproven"),
        ([PUG, HUSKY] * 8, "precision-unproven"),
        ([PUG] * 30, "one-known-kind"),
        ([CAT], "no-known-kinds"),
    ],
)
def test_too_few_examples_prove_nothing(method, examples, reason):
    found = Refiner(photos(examples), HIERARCHY, method).suggest(photos([PUG], called=DOG, noise=0, seed=2))

    assert found.select("accepted", "reason").row(0) == (False, reason)


def test_a_parent_with_one_example_of_each_kind_cannot_borrow_anothers_proof():
    examples = photos([PUG] * 40 + [CAT] * 40 + [HUSKY])
    entity = np.array([PUG] + [DOG] * 39 + [CAT] * 40 + [HUSKY], np.int32)
    refiner = Refiner(examples._replace(entity=entity), HIERARCHY)

    dogs = refiner.suggest(photos([PUG, CORGI] * 10, called=DOG, seed=2))
    animals = refiner.suggest(photos([PUG] * 10, called=ANIMAL, noise=0.2, seed=2))

    assert set(dogs.select("accepted", "reason").rows()) == {(False, "precision-unproven")}
    assert set(animals.select("suggested", "accepted").rows()) == {(DOG, True)}


def test_a_precision_in_percent_is_refused(refiner):
    with pytest.raises(InputError, match=r"such as 0\.95"):
        refiner.suggest(photos([PUG], called=DOG), precision=95)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_evaluation_compares_with_the_most_frequent_child(method):
    evaluation = evaluate_refinement(photos([PUG, PUG, PUG, HUSKY] * 20), HIERARCHY, method, 0.95)

    assert (evaluation.summary["points"], evaluation.summary["accuracy"]) == (80, 1)
    assert evaluation.summary["baseline_accuracy"] == evaluation.curve["baseline"][-1] == 0.75


def test_the_figure_has_a_line_for_the_method_and_one_for_the_baseline():
    curve = pl.DataFrame({"share": [0.5, 1], "accuracy": [1.0, 0.9], "baseline": [0.6, 0.5]})

    picture = ElementTree.fromstring(accuracy_figure(curve))

    assert sum("mark-line" in group.get("class", "") for group in picture.iter()) == 2
    assert {"From the patches", "Most frequent child"} <= set(picture.itertext())


@pytest.mark.parametrize("method", ["default", "paper"])
def test_evaluation_never_lets_an_image_vouch_for_itself(method):
    by_chance = photos([PUG] * 100)._replace(entity=np.array([PUG, HUSKY] * 50, np.int32))
    five_annotators = by_chance.at(np.repeat(np.arange(100), 5))

    assert evaluate_refinement(five_annotators, HIERARCHY, method, 0.95).summary["accuracy"] < 0.7


def test_evaluation_needs_twenty_points_of_a_class():
    with pytest.raises(InputError, match="nothing to evaluate"):
        evaluate_refinement(photos([PUG, HUSKY] * 9), HIERARCHY, "default", 0.95)
