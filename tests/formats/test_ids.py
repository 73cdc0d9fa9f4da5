from hashlib import blake2b

import polars as pl

from natvocab.formats import read_marks
from natvocab.submissions.ids import with_mark_ids

MARKS = pl.DataFrame(
    {
        "image": ["a", "a", "a", "a", "b", "ann"],
        "annotator": ["ann", "ann", "ann", "bob", "ann", "b"],
        "text": "dog",
        "x": [0.25, 0.25, 0.25, 0.25, None, None],
        "y": [0.5, 0.5, 0.5, 0.5, None, None],
        "note": ["late", "early", "early", None, None, None],
    }
)


def test_ids_follow_the_published_recipe():
    def mix(word):
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        return word ^ word >> 31

    def of(text):
        return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")

    digest = 0
    for place, word in {2: of("a"), 3: of("bob"), 4: of("dog"), 8: 250_000_000, 9: 500_000_000}.items():
        digest = mix(mix(digest + place) ^ word)

    assert read_marks([MARKS]).marks["id"][3] == f"m{digest:016x}"


def test_identical_rows_are_kept_apart():
    ids = read_marks([MARKS]).marks["id"].to_list()

    assert ids[:3] == [f"{ids[1]}-3", ids[1], f"{ids[1]}-2"]
    assert len(set(ids)) == 6


def test_ids_depend_on_neither_order_nor_files_nor_other_submissions():
    expected = read_marks([MARKS]).marks.sort("id")

    assert read_marks([MARKS.reverse()]).marks.sort("id").equals(expected)
    assert read_marks([MARKS[2:], MARKS[:2]]).marks.sort("id").equals(expected)
    assert read_marks([MARKS[4].select("image", "annotator", "text")]).marks["id"][0] in expected["id"]


def test_given_ids_stay_and_a_platform_key_tells_submissions_apart():
    table = MARKS[[3, 3, 3, 3]].with_columns(
        id=pl.Series(["mine", None, None, None]), key=pl.Series(["1", "1", "2", None])
    )

    given, first, second, default = with_mark_ids(table, table["key"])["id"]

    assert given == "mine"
    assert len({first[:17], second[:17], default}) == 3
    assert default == read_marks([MARKS]).marks["id"][3]
    assert table["id"].null_count() == 3
