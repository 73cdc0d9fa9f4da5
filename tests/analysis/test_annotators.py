from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest

import natvocab
from natvocab import analysis
from tests.analysis.samples import answers, built, work

THINGS = ["dog", "chair", "tree", "car", "pizza", "lamp", "door", "shirt", "horse", "bottle", "sky", "piano"]


@pytest.fixture(scope="module")
def street():
    return built(
        work("a", "ann", "dog,car,tree,dog"),
        work("a", "bob", "puppy,car,-,-"),
        work("a", "eve", "piano,car,tree,-"),
        work("b", "ann", "chair"),
    )


def test_classes_per_image_fall_as_more_annotators_must_agree(street):
    table = dict(analysis.classes_per_image(street).rows())

    assert table == {"any": 3, "25%": 3, "50%": 1.5, "75%": 1, "all": 1, "one annotator": 2.25}


def test_annotators_are_measured_against_their_peers(street):
    table = analysis.annotators(street)["annotator", "images", "answers", "exhaustiveness", "agreement"]

    assert table.rows() == [("ann", 2, 5, 1, 0.75), ("eve", 1, 3, 0.75, 0.66667), ("bob", 1, 2, 0.5, 1)]


def test_the_counts_equal_plain_counting_on_random_clicks():
    rng = np.random.default_rng(0)
    picks = {
        "image": list("abcdefgh"),
        "annotator": list("uvwxyz"),
        "text": [*THINGS[:5], "puppy", "qzxv", ""],
    }
    columns = {name: rng.choice(values, 250) for name, values in picks.items()}
    result = natvocab.build(pl.DataFrame(columns | {"x": rng.random(250), "y": rng.random(250)}))
    named = result.points.drop_nulls("entity")

    on_objects = named.group_by("image", "object").agg(pl.col("entity").unique())["entity"]
    pairs = Counter(frozenset(pair) for entities in on_objects for pair in combinations(entities, 2))
    present = result.points.group_by("image").agg(present=pl.n_unique("annotator"))
    votes = named.group_by("image", "entity").agg(pl.n_unique("annotator")).join(present, on="image")
    expected = [
        (votes["annotator"] >= share * votes["present"]).sum() / 8 for share in (0, 0.25, 0.5, 0.75, 1)
    ]

    found = analysis.co_occurrence(result)["entity", "other_entity", "objects"].rows()
    assert {frozenset(pair): objects for *pair, objects in found} == pairs
    assert analysis.classes_per_image(result)["classes_per_image"].to_list()[:5] == expected


def test_agreement_equals_comparing_every_pair_of_answers():
    rng = np.random.default_rng(1)
    above = {"puppy": {"dog", "animal"}, "dog": {"animal"}, "cat": {"animal"}}
    picks = {
        "image": range(20),
        "object": list("xyz"),
        "annotator": list("uvw"),
        "text": ["puppy", "dog", "cat", "animal", "chair", "qzxv"],
    }
    marks = pl.DataFrame({name: rng.choice(values, 200).astype(str) for name, values in picks.items()})
    pinned = pl.DataFrame({"text": ["qzxv"], "entity": ["none"]})

    rows, backed = marks.rows(), {who: [] for who in "uvw"}
    for image, thing, who, text in rows:
        if peers := [row for row in rows if row[0] == image and row[2] != who]:
            others = {row[3] for row in peers if row[1] == thing}
            is_broader = any(text in above.get(other, ()) for other in others)
            backed[who].append(is_broader or bool(others & {text, *above.get(text, ())}))

    table = analysis.annotators(natvocab.build(marks, overrides=pinned))
    expected = {who: np.mean(flags) for who, flags in backed.items()}
    assert dict(table["annotator", "agreement"].rows()) == pytest.approx(expected, abs=1e-5)


def test_few_answers_or_the_backing_of_peers_spare_an_annotator():
    marks = [work("0", "newcomer", "boat,boat,boat")]
    for image in map(str, range(12)):
        marks += [work(image, name, ",".join(THINGS[:6])) for name in ("ann", "bob", "eve")]
        marks.append(work(image, "dog lover", "dog"))

    assert not analysis.annotators(built(*marks))["likely_spam"].any()


def test_one_answer_for_everything_is_no_spam_where_everyone_gives_it():
    result = built(*(work(f"{name}{image}", name, "dog") for name in ("ann", "bob") for image in range(10)))

    assert not analysis.annotators(result)["likely_spam"].any()


def test_three_kinds_of_spam_are_flagged_and_a_thorough_annotator_is_not():
    honest, marks = ",".join(THINGS[:3]), []
    for image in map(str, range(8)):
        marks += [work(image, name, honest) for name in ("ann", "bob", "eve", "joe", "kim")]
        marks += [
            work(image, "thorough", ",".join(THINGS)),
            work(image, "masher", ",".join(f"qzx{letter}jw{'k' * int(image)}" for letter in "vbp")),
            work(image, "parrot", "-,boat,boat"),
            work(image, "guesser", ",".join(np.roll(THINGS[3:], int(image))[:3])),
        ]

    table = analysis.annotators(built(*marks)).filter("likely_spam")

    assert dict(table["annotator", "reason"].rows()) == {
        "masher": "mostly unrecognized words",
        "parrot": "one answer for nearly everything",
        "guesser": "rarely backed by a peer",
    }


def test_the_annotator_who_knows_breeds_is_the_specialist_in_dogs():
    result = built(
        *(answers(str(image), f"dog,dog,{'beagle' if image < 4 else 'poodle'}") for image in range(6))
    )

    table = analysis.specialists(result)

    assert table["name", "annotator", "specific", "peers_specific", "kinds"].rows() == [
        ("dog", "a2", 1, 0, "beagle, poodle"),
        ("dog", "a0", 0, 0.5, None),
        ("dog", "a1", 0, 0.5, None),
    ]
    assert table["score"][0] > 3


def test_groups_differ_in_their_words_for_one_class():
    result = built(
        *(work(str(image), "ann", "sofa,dog", country="UK") for image in range(5)),
        *(work(str(image), "bob", "couch,dog" if image else "sofa,dog", country="US") for image in range(5)),
    )

    table = analysis.word_choice(result, by="Country")

    assert table["group", "word", "points", "share", "others_share"].rows() == [
        ("UK", "sofa", 5, 1, 0.2),
        ("US", "couch", 4, 0.8, 0),
    ]


def test_a_discovered_word_is_counted_in_each_group():
    marks = [answers(str(image), "dog,dog,dog,zorblat", site="AB"[image > 3]) for image in range(6)]

    table = analysis.discovered_words(built(*marks), by="site")

    assert table["group", "word", "name", "points"].rows() == [
        ("A", "zorblat", "dog", 4),
        ("B", "zorblat", "dog", 2),
    ]


def test_the_hierarchy_and_the_co_occurrences_are_graphs(street):
    tree, meetings = analysis.hierarchy_graph(street), analysis.co_occurrence_graph(street)

    def named(graph):
        return {(graph.nodes[one]["name"], graph.nodes[other]["name"]) for one, other in graph.edges}

    assert nx.is_branching(tree) and named(tree) == {("dog", "puppy")}
    assert sum(points for _, points in tree.nodes(data="points")) == 10
    assert set(map(frozenset, named(meetings))) == set(
        map(frozenset, combinations(["dog", "puppy", "piano"], 2))
    )
