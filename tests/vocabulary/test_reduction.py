from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest

from natvocab.errors import InputError
from natvocab.vocabulary import frontier, reduce_vocabulary
from tests.seeds import seeds


def vocabulary_of(rows):
    schema = {"entity": pl.String, "parent": pl.String, "points": pl.Int64}
    return pl.DataFrame(list(rows), schema=schema, orient="row")


PETS = vocabulary_of(
    [
        ("animal", None, 5),
        ("dog", "animal", 50),
        ("puppy", "dog", 10),
        ("cat", "animal", 30),
        ("car", None, 20),
    ]
)


def random_forest(rng, count, most_points):
    names = [f"e{number:05}" for number in rng.permutation(count)]
    parents = [names[rng.integers(node)] if node and rng.random() < 0.8 else None for node in range(count)]
    return vocabulary_of(zip(names, parents, rng.integers(1, most_points + 1, count).tolist(), strict=True))


def covered_and_exact(rows, chosen):
    """Eq. 4 to 6 as the paper writes them."""
    parent = {entity: above for entity, above, _ in rows}

    def is_covered(entity):
        return entity is not None and (entity in chosen or is_covered(parent[entity]))

    return (
        sum(points for entity, _, points in rows if is_covered(entity)),
        sum(points for entity, _, points in rows if entity in chosen),
    )


def every_choice(vocabulary, size):
    rows = vocabulary.rows()
    return {covered_and_exact(rows, chosen) for chosen in combinations(vocabulary["entity"].to_list(), size)}


def objective(covered, exact, total, alpha):
    return Fraction(alpha) * Fraction(covered, total) + (1 - Fraction(alpha)) * Fraction(exact, covered)


@seeds(4)
@pytest.mark.slow
def test_reduction_equals_brute_force_on_random_forests(seed):
    rng = np.random.default_rng(seed)
    needed_a_negative_weight = 0
    for _ in range(75):
        vocabulary = random_forest(rng, rng.integers(1, 12), rng.choice([3, 50, 10_000]))
        size, total = int(rng.integers(len(vocabulary))) + 1, vocabulary["points"].sum()
        choices = every_choice(vocabulary, size)
        for alpha in (0, 0.5, 1, rng.random()):
            best = max(choices, key=lambda choice: (objective(*choice, total, alpha), choice))

            reduced = reduce_vocabulary(vocabulary, size=size, alpha=alpha)

            assert reduced.table["entity"].n_unique() == len(reduced.table) == size
            assert covered_and_exact(vocabulary.rows(), set(reduced.table["entity"])) == best
            assert (reduced.coverage, reduced.specificity) == (best[0] / total, best[1] / best[0])
            needed_a_negative_weight += any(
                covered > best[0] and exact > best[1] for covered, exact in choices
            )
    assert needed_a_negative_weight > 5


@pytest.mark.slow
def test_the_frontier_is_convex_and_holds_the_best_vocabulary_for_every_alpha():
    rng = np.random.default_rng(1)
    for _ in range(100):
        vocabulary = random_forest(rng, 11, rng.choice([3, 100]))
        size, total = int(rng.integers(1, 8)), vocabulary["points"].sum()
        choices = every_choice(vocabulary, size)

        hull = frontier(vocabulary, size)

        corners = hull.select("covered_points", "exact_points").rows()
        assert corners == [covered_and_exact(vocabulary.rows(), set(chosen)) for chosen in hull["entities"]]
        slopes = [Fraction(right[1] - left[1], right[0] - left[0]) for left, right in pairwise(corners)]
        assert slopes == sorted(set(slopes), reverse=True)
        for alpha in np.linspace(0, 1, 6):
            assert max(objective(*corner, total, alpha) for corner in corners) == max(
                objective(*choice, total, alpha) for choice in choices
            )


def test_the_pruned_search_finds_the_best_of_a_large_frontier():
    vocabulary = random_forest(np.random.default_rng(2), 500, 1_000)
    hull = frontier(vocabulary, 40)

    for alpha in (0.05, 0.3, 0.5, 0.8):
        reduced = reduce_vocabulary(vocabulary, size=40, alpha=alpha)

        best = (alpha * hull["coverage"] + (1 - alpha) * hull["specificity"]).max()
        assert alpha * reduced.coverage + (1 - alpha) * reduced.specificity == pytest.approx(best, abs=1e-12)


def test_alpha_trades_specific_classes_for_wide_ones():
    def chosen(alpha):
        return reduce_vocabulary(PETS, size=2, alpha=alpha).table["entity"].to_list()

    assert chosen(0) == ["dog", "puppy"]
    assert chosen(0.5) == ["dog", "cat"]
    assert chosen(1) == ["car", "animal"]


def test_each_entity_is_cast_to_its_nearest_chosen_ancestor():
    reduced = reduce_vocabulary(PETS, size=3, alpha=1)

    assert reduced.table.select("entity", "parent", "points", "depth", "cast_points").rows() == [
        ("dog", "animal", 50, 1, 60),
        ("car", None, 20, 0, 20),
        ("animal", None, 5, 0, 35),
    ]


def test_an_entity_under_no_chosen_class_is_cast_to_nothing():
    reduced = reduce_vocabulary(PETS, size=2, alpha=0.5)

    assert reduced.table["cast_points"].sum() == PETS["points"].sum() - 25  # the animals and the cars


def test_ties_go_to_the_lower_ids():
    equals = vocabulary_of((name, None, 7) for name in "dbeac")

    assert reduce_vocabulary(equals, size=2, alpha=0.5).table["entity"].to_list() == ["a", "b"]


def test_the_order_of_the_rows_changes_nothing():
    vocabulary = random_forest(np.random.default_rng(3), 300, 2)
    shuffled = vocabulary.sample(fraction=1, shuffle=True, seed=0)

    assert reduce_vocabulary(shuffled, size=30).table.equals(reduce_vocabulary(vocabulary, size=30).table)


def test_a_chain_of_fifty_thousand_classes_is_covered_from_its_root():
    chain = vocabulary_of((f"e{n:05}", f"e{n - 1:05}" if n else None, 1 + n) for n in range(50_000))

    reduced = reduce_vocabulary(chain, size=3, alpha=1)

    assert reduced.table.select("entity", "parent").rows() == [
        ("e49999", "e49998"),
        ("e49998", "e00000"),
        ("e00000", None),
    ]


@pytest.mark.parametrize("size", [0, -1, 6, 2.5])
def test_an_impossible_size_is_refused_with_the_range(size):
    with pytest.raises(InputError, match="from 1 to 5"):
        reduce_vocabulary(PETS, size=size, alpha=0.5)


@pytest.mark.parametrize("alpha", [-0.1, 1.5, float("nan"), "half"])
def test_an_alpha_outside_0_to_1_is_refused(alpha):
    with pytest.raises(InputError, match="runs from 0 to 1"):
        reduce_vocabulary(PETS, size=2, alpha=alpha)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "no classes"),
        ([("a", None, 1), ("a", None, 2)], "repeated"),
        ([("a", None, 0)], "no points"),
        ([("a", "b", 1)], "parent is missing"),
        ([("a", "b", 1), ("b", "a", 1), ("c", None, 1)], "cycle"),
    ],
)
def test_a_table_that_is_no_vocabulary_is_refused(rows, cause):
    with pytest.raises(InputError, match=cause):
        reduce_vocabulary(vocabulary_of(rows), size=1)


@seeds(4)
@pytest.mark.slow
def test_keeping_and_barring_classes_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    for _ in range(75):
        vocabulary = random_forest(rng, rng.integers(2, 12), rng.choice([3, 50, 10_000]))
        rows, total = vocabulary.rows(), vocabulary["points"].sum()
        first, *others = vocabulary["entity"].to_list()
        keep = {entity for entity in (first, *others) if rng.random() < 0.2}
        bar = {entity for entity in others if rng.random() < 0.25} - keep
        free = sorted({first, *others} - keep - bar)
        size = int(rng.integers(max(len(keep), 1), len(keep) + len(free) + 1))
        choices = {covered_and_exact(rows, keep | set(rest)) for rest in combinations(free, size - len(keep))}
        corners = (
            frontier(vocabulary, size, keep=keep, bar=bar).select("covered_points", "exact_points").rows()
        )
        for alpha in (0, 0.5, 1, rng.random()):
            best = max(choices, key=lambda choice: (objective(*choice, total, alpha), choice))

            reduced = reduce_vocabulary(vocabulary, size=size, alpha=alpha, keep=keep, bar=bar)

            chosen = set(reduced.table["entity"])
            assert len(chosen) == size and keep <= chosen and not bar & chosen
            assert covered_and_exact(rows, chosen) == best
            assert (reduced.coverage, reduced.specificity) == (best[0] / total, best[1] / best[0])
            assert best in corners


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 2, "keep": ["horse"]}, "horse, so it cannot be kept"),
        ({"size": 2, "keep": ["dog"], "bar": ["dog"]}, "both kept and barred"),
        ({"size": 1, "keep": ["dog", "cat"]}, "2 classes are kept"),
        ({"size": 5, "bar": ["dog"]}, "4 are not barred"),
    ],
)
def test_impossible_wishes_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        reduce_vocabulary(PETS, **options)


def test_an_outline_of_the_frontier_has_its_ends_and_only_its_vocabularies():
    vocabulary = random_forest(np.random.default_rng(3), 300, 10_000)

    whole, outline = (frontier(vocabulary, 20, most=most).rows() for most in (None, 5))

    assert len(outline) == 5 < len(whole)
    assert (outline[0], outline[-1]) == (whole[0], whole[-1])
    assert all(row in whole for row in outline)
