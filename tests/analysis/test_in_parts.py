"""However a corpus is cut into parts, its analyses are the same."""

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import natvocab
from natvocab.analysis import ANALYSES
from natvocab.analysis.drafts import draft_classes
from natvocab.cli import main
from natvocab.parts import joined
from natvocab.report import render_report
from natvocab.result import Tables
from tests.analysis.samples import frame

NAMES = {
    "dog": "dog,dog,Dog,puppy,poodle,dogs,animal,zorblat,dgo,",
    "sandwich": "sandwich,sandwich,burger,basket,food,bun,sarnie",
    "bottle": "bottle,glass bottle,glass bottle,glass,flask,unknown",
    "sofa": "sofa,couch,couch,chair,furniture,mouse,qzxv",
}
FILES = {
    "against": pl.DataFrame({"name": ["animal", "sofa", "bottle", "zebra"]}),
    "labels": pl.DataFrame({"image": [f"{n:02}" for n in range(3, 27)], "name": ["animal", "sofa"] * 12}),
    "predictions": pl.DataFrame(
        {"image": f"{n:02}", "object": "o0", "name": name}
        for n in range(8, 30)
        for name in ("puppy", "couch", "bottle")[n % 3 :]
    ),
}
OPTIONS = [
    {"by": "country", "cap": 2},
    {"by": "shift", "names": "entity", "where": ["shift=late"], "min_count": 1, "std": True, "size": 3},
]


def marks():
    """Shuffled. Annotators come and go, the first images have no answers, and only the last have flags."""
    rng, rows = np.random.default_rng(0), []
    for image in range(30):
        for place in range(rng.integers(1, 4)):
            kind = str(rng.choice(list(NAMES)))
            box = {"x_min": 0.1, "y_min": 0.1, "x_max": 0.4 + place / 5, "y_max": 0.9}
            rows += [
                {"image": f"{image:02}", "object": f"o{place}", "annotator": f"a{who}", **box}
                | {"text": str(rng.choice(NAMES[kind].split(","))) if image > 5 else ""}
                | {"reference": kind if image % 15 > 6 else None, "country": ("US", "IN")[who % 2]}
                | {"flag": "occluded" if image > 24 and rng.random() < 0.2 else None}
                | {"shift": "late" if image > 15 else "early" if image > 9 else None}
                for who in range(image // 8, image // 8 + 5)
            ]
    return frame(rows).sample(fraction=1, shuffle=True, seed=0)


@pytest.fixture(scope="module")
def results():
    whole = natvocab.build(marks())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NATVOCAB_PART_POINTS", "40")
        cut = natvocab.build(marks())
    assert len(list(whole.parts())) == 1 and len(list(cut.parts())) > 5
    return whole, cut


@pytest.fixture
def both(results, monkeypatch):
    """Gives what a function makes of one part, and of many that it may not take all at once."""

    def of_both(function):
        expected = function(results[0])
        with monkeypatch.context() as patch:
            patch.setenv("NATVOCAB_PART_POINTS", "40")
            patch.setattr(Tables, "whole", property(lambda _: pytest.fail("every part was read at once")))
            return expected, function(results[1])

    return of_both


@pytest.mark.parametrize("each", ANALYSES.values(), ids=ANALYSES)
def test_every_analysis_gives_the_same_table(both, each):
    for options in OPTIONS if each.own(OPTIONS[1]) else OPTIONS[:1]:
        own = each.own(FILES | options)
        expected, found = both(lambda result, own=own: joined(list(each.parts(result, own))))

        assert len(expected) and found.schema == expected.schema
        assert found.write_csv() == expected.write_csv()


@pytest.mark.slow
def test_the_report_is_the_same(both):
    expected, found = both(lambda result: render_report(result, **FILES))

    assert all(f'"name":"{name}"' in expected for name in ("word-choice", "prune", "verdicts"))
    assert found == expected


@pytest.mark.parametrize("draft", [lambda result: draft_classes(result, 5), lambda one: one.draft_ontology])
def test_drafts_are_the_same(both, draft):
    expected, found = both(draft)

    assert len(expected) and found.equals(expected)


@pytest.mark.parametrize(
    "command", ["naming --by shift", "naming --table responses --csv", "analyze prune --rows 30"]
)
def test_commands_print_the_same(tmp_path, command):
    marks().write_csv(tmp_path / "marks.csv")
    arguments = [*command.split(), str(tmp_path / "marks.csv")]

    expected, found = (
        CliRunner().invoke(main, arguments, env={"NATVOCAB_PART_POINTS": size}) for size in (None, "40")
    )

    assert (expected.exit_code, found.exit_code) == (0, 0)
    assert found.stdout == expected.stdout


@pytest.mark.parametrize("name", ["hierarchy", "frequency", "reduce", "scores", "frontier"])
def test_the_vocabularys_analyses_read_no_points(results, name):
    def unread():
        pytest.fail("the points were read")

    result = results[0]
    bare = Tables(unread, unread, pl.DataFrame(), ontology=result.ontology, settings=result.settings)
    bare.ontology, bare.vocabulary = result.ontology, result.vocabulary
    options = ANALYSES[name].own({"size": 3, "keep": ["dog"], "bar": ["n07695965"]})

    assert ANALYSES[name].run(bare, options).equals(ANALYSES[name].run(result, options))
