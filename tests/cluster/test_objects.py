from pathlib import Path

import numpy as np
import polars as pl
import pytest

from natvocab.cluster import cluster
from natvocab.cluster.names import EXTENTS_FILE
from natvocab.cluster.pairs import NEVER, ODDS_SCALE
from natvocab.cluster.votes import Linkage, linked_groups
from natvocab.errors import InputError
from natvocab.marks import BOX, MARK_SCHEMA, as_arrays, in_canonical_order
from natvocab.normalize import normalize
from natvocab.ontology import builtin_ontology, extend_ontology
from natvocab.settings import Settings

DATA = Path(__file__).parents[3] / "shared" / "data"


def mark(annotator, text, *place, image="a.jpg", given=None):
    """`place` is nothing, a point or a box."""
    row = {"image": image, "annotator": annotator, "text": text, "object": given}
    if len(place) == 4:
        row |= dict(zip(BOX, place, strict=True))
        place = (place[0] + place[2]) / 2, (place[1] + place[3]) / 2
    return row | dict(zip("xy", place, strict=False))


def table_of(rows):
    return pl.DataFrame([{"id": f"{n:05}", **row} for n, row in enumerate(rows)], schema=MARK_SCHEMA)


def with_objects(table, method="default", ontology=None):
    ordered, settings, ontology = (
        in_canonical_order(table),
        Settings(method=method),
        ontology or builtin_ontology(),
    )
    marks, texts = as_arrays(ordered)
    candidates = normalize(texts, ontology, settings).candidates
    return ordered.with_columns(found=cluster(marks, candidates, ontology, settings))


def objects(*rows, **options):
    """The objects of one image, each as the positions of its marks among `rows`."""
    found = with_objects(table_of(rows), **options).sort("id").with_row_index()
    return sorted(found.group_by("found").agg("index")["index"].to_list())


def crowded_images(count, seed=0):
    rng = np.random.default_rng(seed)
    words = ["dog", "Dog", "puppy", "doog", "cup", "mug", "sky", "eye", "", "qzxv", "mouse", "man"]
    return table_of(
        mark(
            f"a{annotator}",
            rng.choice(words),
            *(centre + rng.normal(0, 0.03, 2)).round(2),
            image=f"{image:03}",
        )
        for image in range(count)
        for centre in rng.uniform(0.15, 0.85, (rng.integers(1, 9), 2))
        for annotator in rng.choice(6, rng.integers(1, 6), replace=False)
    )


@pytest.mark.parametrize(
    "names",
    [
        ("dog", "doog"),
        ("bun", "bread", "food"),
        ("spects", "glasses"),
        ("mouse", "rodent"),
        ("dog", "retriever"),
        ("dog", "qzxv"),
        ("dog", ""),
        ("dog", "Dog", "dogs", "puppy", "cat", "cat"),
    ],
)
def test_clicks_a_few_percent_apart_with_compatible_names_are_one_object(names):
    clicks = [mark(f"a{n}", name, 0.5 + 0.03 * (n % 2), 0.5 + 0.015 * n) for n, name in enumerate(names)]

    assert objects(*clicks) == [list(range(len(names)))]


def test_two_far_apart_dogs_marked_by_different_annotators_are_two():
    assert objects(mark("ann", "dog", 0.2, 0.5), mark("bob", "dog", 0.8, 0.5)) == [[0], [1]]


def test_a_dog_and_its_collar_are_two_things():
    assert objects(mark("ann", "dog", 0.5, 0.5), mark("bob", "collar", 0.53, 0.53)) == [[0], [1]]


def test_a_dog_joins_the_retriever_and_not_the_nearer_collar():
    clicks = (
        mark("ann", "dog", 0.5, 0.5),
        mark("bob", "collar", 0.51, 0.5),
        mark("bob", "retriever", 0.58, 0.55),
    )

    assert objects(*clicks) == [[0, 2], [1]]


def test_sky_is_wide_and_an_eye_is_small():
    def far_apart(name):
        return objects(mark("ann", name, 0.25, 0.1), mark("bob", name, 0.75, 0.1))

    assert far_apart("sky") == [[0, 1]]
    assert far_apart("eye") == [[0], [1]]


def test_a_custom_entity_is_as_large_as_its_parent():
    custom = pl.DataFrame(
        {"entity": ["x:1", "x:2"], "name": ["zenith", "ocellus"], "parent": ["sky", "n05311054"]}
    )
    ontology = extend_ontology(builtin_ontology(), custom)

    def far_apart(name):
        return objects(mark("ann", name, 0.3, 0.1), mark("bob", name, 0.75, 0.1), ontology=ontology)

    assert far_apart("zenith") == [[0, 1]]
    assert far_apart("ocellus") == [[0], [1]]


def test_an_annotator_gives_an_object_one_vote():
    sheep = [
        mark(name, "sheep", x + shift, 0.5)
        for x in (0.45, 0.5)
        for name, shift in (("ann", 0), ("bob", 0.01))
    ]

    assert objects(*sheep) == [[0, 1], [2, 3]]


def test_no_object_has_two_of_an_annotators_marks_unless_they_are_a_repeat():
    found = with_objects(crowded_images(200))

    votes = found.group_by("image", "found", "annotator").agg(pl.col("x", "y").max() - pl.col("x", "y").min())

    assert max(votes["x"].max(), votes["y"].max()) < 0.025
    assert found.n_unique(["image", "found"]) < 0.6 * len(found)


def test_a_double_click_is_one_object():
    clicks = mark("ann", "dog", 0.5, 0.5), mark("ann", "Dog", 0.504, 0.497), mark("bob", "dog", 0.55, 0.5)

    assert objects(*clicks) == [[0, 1, 2]]


def test_a_box_drawn_twice_is_one_object():
    assert objects(mark("ann", "car", 0.1, 0.1, 0.5, 0.4), mark("ann", "car", 0.105, 0.1, 0.5, 0.405)) == [
        [0, 1]
    ]


def test_two_names_on_one_spot_by_one_annotator_are_two_things():
    assert objects(mark("ann", "man", 0.5, 0.5), mark("ann", "shirt", 0.5, 0.5)) == [[0], [1]]


def test_whoever_counts_a_tight_crowd_means_every_click():
    crowd = [
        mark("ann", "person", 0.4 + column / 100, 0.4 + row / 100)
        for column in range(10)
        for row in range(10)
    ]

    assert len(objects(*crowd)) == 100


def test_boxes_join_by_overlap_and_not_by_their_centres():
    boxes = (0.1, 0.1, 0.9, 0.9), (0.15, 0.1, 0.9, 0.8), (0.45, 0.45, 0.55, 0.55)

    assert objects(*(mark(f"a{n}", "box", *box) for n, box in enumerate(boxes))) == [[0, 1], [2]]


def test_a_point_joins_the_box_that_holds_it_and_not_the_box_with_the_nearer_centre():
    wide, small = mark("ann", "car", 0.05, 0.3, 0.65, 0.7), mark("ann", "car", 0.7, 0.45, 0.8, 0.55)

    assert objects(wide, small, mark("bob", "car", 0.58, 0.5)) == [[0, 2], [1]]


def test_rows_without_geometry_join_by_the_same_or_kin_meaning_across_annotators():
    rows = ("ann", "dog"), ("bob", "puppy"), ("eve", "Dogs"), ("bob", "tree"), ("ann", "car"), ("ann", "car")

    assert objects(*(mark(*row) for row in rows)) == [[0, 1, 2], [3], [4], [5]]


def test_a_general_name_does_not_bridge_unrelated_rows_without_geometry():
    found = objects(mark("ann", "dog"), mark("bob", "animal"), mark("eve", "animal"), mark("joe", "cat"))

    assert found in ([[0, 1, 2], [3]], [[0], [1, 2, 3]])


def test_rows_with_neither_geometry_nor_a_meaning_join_only_on_the_same_word():
    rows = ("ann", ""), ("bob", ""), ("eve", "qzxv"), ("joe", "QZXV"), ("kim", "wvkj")

    assert objects(*(mark(*row) for row in rows)) == [[0], [1], [2, 3], [4]]


@pytest.mark.parametrize("method", ["default", "paper"])
def test_given_objects_win_over_geometry_and_the_rest_cluster_among_themselves(method):
    given = mark("ann", "dog", 0.1, 0.1, given="7"), mark("ann", "sky", 0.9, 0.9, given="7")
    other = mark("bob", "dog", 0.1, 0.1, given="8")
    free = mark("eve", "dog", 0.1, 0.1), mark("joe", "dog", 0.11, 0.1), mark("eve", "cup", 0.8, 0.2)

    assert objects(*given, other, *free, method=method) == [[0, 1], [2], [3, 4], [5]]


def test_objects_are_numbered_within_each_image_in_the_order_of_their_first_marks():
    rows = [
        mark("ann", "dog", x, 0.5, image=image, given=given)
        for image in ("a", "b")
        for x, given in ((0.1, "z"), (0.2, None), (0.3, "y"), (0.4, "z"))
    ]

    assert with_objects(table_of(rows))["found"].to_list() == [0, 1, 2, 0] * 2


@pytest.mark.parametrize("method", ["default", "paper"])
def test_an_image_has_the_same_objects_in_any_batch_and_under_any_pseudonyms(method):
    table = crowded_images(300)  # enough to be cut into slices for threads
    together = with_objects(table, method)

    renamed = table.with_columns(pl.col("annotator").hash(1).cast(pl.String)).reverse()
    apart = pl.concat(
        with_objects(part, method) for part in renamed.sort("image").partition_by("image")[::10]
    )

    assert apart["found"].equals(together.join(apart, on="id", how="semi", maintain_order="left")["found"])


@pytest.mark.parametrize("method", ["default", "paper"])
def test_no_marks_give_no_objects(method):
    assert with_objects(table_of([]), method).is_empty()


def test_hundreds_of_annotators_on_a_few_objects_are_not_split():
    rng = np.random.default_rng(0)
    centres = (0.25, 0.25), (0.75, 0.25), (0.5, 0.75)
    clicks = [mark(f"a{n}", "penguin", *rng.normal(centre, 0.04)) for centre in centres for n in range(300)]

    assert objects(*clicks) == [list(range(first, first + 300)) for first in (0, 300, 600)]


def test_an_image_past_the_limit_is_refused():
    with pytest.raises(InputError, match="10,001 marks, but the limit is 10,000"):
        objects(*[mark("ann", "dog", 0.5, 0.5)] * 10_001)


def test_every_listed_extent_belongs_to_one_entity_of_the_ontology():
    entities = pl.read_csv(EXTENTS_FILE)["entity"]

    assert entities.is_unique().all()
    assert (builtin_ontology().rows(entities) >= 0).all()


def test_figure_2a_a_tight_group_far_from_the_rest_is_one_object():
    places = (0.5, 0.5), (0.52, 0.5), (0.51, 0.52), (0.75, 0.5), (0.27, 0.5)
    clicks = [mark(f"a{n}", "bun", *place) for n, place in enumerate(places)]

    assert objects(*clicks, method="paper") == [[0, 1, 2], [3], [4]]


def test_figure_2b_a_group_as_wide_as_its_distance_to_the_rest_is_discarded():
    in_a_row = [mark(f"a{n}", "bun", n / 8, 0.5) for n in range(1, 6)]

    assert objects(*in_a_row, method="paper") == [[0], [1], [2], [3], [4]]


def test_the_papers_method_keeps_the_outermost_of_all_subsets_with_a_ratio_above_1():
    rng = np.random.default_rng(0)
    for _ in range(40):
        places = rng.random((rng.integers(3, 9), 2))
        distance, count = np.linalg.norm(places[:, None] - places, axis=2), len(places)
        subsets = [np.array([bits >> n & 1 for n in range(count)], bool) for bits in range(1, 2**count - 1)]
        above = [
            set(np.flatnonzero(inside).tolist())
            for inside in subsets
            if distance[inside][:, ~inside].min() > distance[inside][:, inside].max()
        ]

        found = objects(*(mark("ann", "dog", *place) for place in places), method="paper")

        assert found == sorted(sorted(group) for group in above if not any(group < other for other in above))


def test_the_papers_method_compares_boxes_by_overlap():
    boxes = (0.1, 0.1, 0.9, 0.9), (0.15, 0.1, 0.9, 0.8), (0.45, 0.45, 0.55, 0.55)

    assert objects(*(mark("ann", "box", *box) for box in boxes), method="paper") == [[0, 1], [2]]


@pytest.mark.skipif(not DATA.exists(), reason="needs the measuring data")
@pytest.mark.parametrize(
    ("name", "eq_1", "target"),
    [("clicks", 0.719, 0.96), ("centres", 0.838, 0.97), ("boxes", 0.921, 0.98), ("dense", 0.593, 0.83)],
)
def test_f1_on_public_annotations(name, eq_1, target):
    pytest.importorskip("sklearn")
    from scripts.fit_clusterer import GoldSet, read_set

    data = GoldSet.from_table(read_set(DATA, name))

    assert data.f1(data.objects(Settings(method="paper"))) == pytest.approx(eq_1, abs=0.005)
    assert data.f1(data.objects(Settings())) >= target


def test_a_mark_leaves_its_first_partner_for_a_group_that_fits_it_better():
    odds = np.full((4, 16), NEVER, np.int16)
    for (first, second), nats in {
        (0, 1): 3,
        (2, 3): 2.9,
        (1, 2): 2.8,
        (1, 3): 2.8,
        (0, 2): -6,
        (0, 3): -6,
    }.items():
        odds[first, second] = odds[second, first] = nats * ODDS_SCALE

    group = linked_groups(odds, np.arange(4, dtype=np.int32), 4, Linkage(0.0, -6.0, 0.0, 0.0))

    assert group[0] != group[1] == group[2] == group[3]
