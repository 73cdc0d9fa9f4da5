"""The worked examples of Pont-Tuset et al. 2019, by the paper's own method."""

import polars as pl

import natvocab
from tests.clicks import BREAD_BUN, COMPUTER_MOUSE, DOG, GLASSES, RODENT_MOUSE, answers, images, objects


def paper(table, column="entity", **options):
    return answers(table, column, method="paper", **options)


def test_figure_1_doog_is_a_dog_and_the_bun_near_bread_is_bread():
    clicks = pl.DataFrame(
        [
            ("1", "red", "doog", 0.20, 0.60),
            ("2", "blue", "retriever", 0.22, 0.62),
            ("3", "red", "bun", 0.80, 0.30),
            ("4", "blue", "bread", 0.81, 0.31),
        ],
        schema=["id", "annotator", "text", "x", "y"],
        orient="row",
    ).with_columns(image=pl.lit("picnic"))

    assert paper(clicks)[0:3:2] == [DOG, BREAD_BUN]
    assert paper(clicks, "object") == ["o1", "o1", "o2", "o2"]
    assert paper(clicks, "reason")[2] == "co-occurrence"


def test_a_bun_that_others_call_hair_is_the_hairdo():
    assert paper(objects(["bun", "hairdo"]), "name")[0] == "chignon"


def test_a_sea_lion_is_no_lion():
    assert paper(objects(["sea lion"])) == ["n02077923"]


def test_figure_3_spects_are_glasses():
    assert paper(objects(["spects", "glasses"], ["spects", "eyeglasses"]))[0] == GLASSES


def test_an_unrecognized_string_takes_its_strongest_neighbours_meaning():
    table = objects(["zorblax", "zebra"], ["zorblax", "zebra"], ["zorblax", "giraffe"], ["qqxzzy"])

    assert paper(table, "name")[0] == "zebra"
    assert paper(table, "reason")[::6] == ["discovered", "unknown-word"]


def test_equation_2_counts_clusters_and_gives_a_string_one_meaning():
    table = objects(
        ["mouse", "rodent"], ["mouse", "rodent"], ["mouse", "electronic device", "electronic device"]
    )

    assert paper(table)[::2][:3] == [RODENT_MOUSE] * 3
    assert paper(table, "confidence")[0] == 0.667
    assert answers(table)[4] == COMPUTER_MOUSE


def test_an_ambiguous_string_drops_the_more_specific_meaning_and_then_keeps_the_exact_name():
    ontology = pl.DataFrame(
        [
            ("phone", "cell phone", None, "mobile"),
            ("iphone", "iPhone", "phone", "mobile"),
            ("house", "house", None, None),
            ("doctor", "Dr. House", None, "house"),
            ("left", "left tie", None, "tie"),
            ("right", "right tie", None, "tie"),
        ],
        schema=["entity", "name", "parent", "synonyms"],
        orient="row",
    )
    table = objects(["mobile"], ["house"], ["tie"])

    assert paper(table, ontology=ontology) == ["phone", "house", None]
    assert paper(table, "reason", ontology=ontology) == ["most-general", "exact-name", "ambiguous"]


def test_table_1_follows_each_step():
    table = images([["giraffe", "zorblax"], ["mouse", "rodent"], ["qqxzzy", ""]])

    funnel = natvocab.build(table, method="paper").funnel

    assert funnel.drop("step").rows() == [
        (0.4, 0.2, 0.4, 2, 2),
        (0.6, 0.0, 0.4, 3, 3),
        (0.8, 0.0, 0.2, 4, 3),
        (0.8, 0.0, 0.2, 4, 3),
    ]
